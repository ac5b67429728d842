"""The command ``kforest``: estimate a graph's spectrum, then print, plot or save it."""

import argparse
import io
import json
import os
import secrets
import sys
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kforest import __version__
from kforest._support.options import positive
from kforest._support.typing import FloatArray
from kforest.analysis import exact_spectrum
from kforest.cli import outputs, report
from kforest.cli.arguments import parse, with_flags
from kforest.estimate.plan import estimate_spectrum
from kforest.graph import Graph, Operator
from kforest.sources import as_graph, as_operator


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command on `argv`, and return its exit status."""
    options = parse(argv, __version__)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name can be anything
    try:
        print(_run(options), flush=True)
    except KeyboardInterrupt:
        print("kforest: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader has left; Python's last flush must not complain of it
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ImportError, MemoryError, OSError, ValueError) as error:
        print(f"kforest: error: {_message(error)}", file=sys.stderr)
        return 1
    return 0


def _run(options: argparse.Namespace) -> str:
    """Do the work, write the files and return the text to print."""
    inputs = {"graph": options.source, "masses": options.mass}
    if options.output:
        outputs.check(options.output, outputs.DATA_FORMATS, inputs)
    if options.plot:
        outputs.check(options.plot, outputs.plot_formats(), inputs)
    positive("--effort", options.effort)
    seed = secrets.randbits(32) if options.seed is None else options.seed
    if seed < 0:
        raise ValueError(f"--seed cannot be negative, and is {seed}")
    if options.jobs == 0:
        raise ValueError("--jobs cannot be 0")
    graph = _read(options)
    operator = graph.operator if isinstance(graph, Graph) else graph
    # The exact one first: a graph that is too large for it is refused at once.
    start = time.perf_counter()
    exact = exact_spectrum(graph) if options.exact else None
    middle = time.perf_counter()
    spectrum = estimate_spectrum(
        graph, method=options.method, effort=options.effort, rng=seed, n_jobs=options.jobs
    )
    facts = {
        "source": options.source,
        "n_nodes": graph.n_nodes,
        "n_edges": graph.n_edges,
        "total_weight": None if options.matrix else float(np.sum(operator.degrees / 2)),
        "n_components": len(operator.component_sizes),
        "laplacian": spectrum.laplacian,
        "method": options.method,
        "effort": options.effort,
        "seed": seed,
        "q_min": spectrum.q_min,
        "measurements": spectrum.measurements,
        **report.extremes(spectrum),
        "seconds": time.perf_counter() - middle,
    }
    curves = report.curves(spectrum, exact)
    if exact is not None:
        facts |= {"exact_seconds": middle - start, **report.errors(spectrum, exact, curves)}

    if options.output:
        outputs.save(options.output, spectrum, curves)
    if options.plot:
        outputs.plot(options.plot, spectrum, exact, title=Path(options.source).name)
    if options.json:
        return json.dumps(facts | {name: curve.tolist() for name, curve in curves.items()})
    return report.summary(facts, spectrum, exact)


def _read(options: argparse.Namespace) -> Graph | Operator:
    how = {name: getattr(options, name) for name in ("symmetrize", "ends", "header", "bipartite")}
    how["weight"] = None if options.unweighted else options.weight
    if not options.matrix:
        return as_graph(options.source, laplacian=options.laplacian, **how)
    return as_operator(options.source, _masses(options.mass) if options.mass else None, **how)


def _masses(path: str) -> FloatArray:
    with open(path, encoding="utf-8-sig") as file, warnings.catch_warnings(action="ignore"):
        try:
            return np.loadtxt(file, ndmin=1)
        except ValueError as error:
            raise ValueError(f"{path}: expected one mass on each line ({error})") from None


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return with_flags(str(error) or type(error).__name__)
