"""The command ``kforest``: estimate a graph's spectrum, then print, plot or save it."""

import argparse
import contextlib
import csv
import io
import json
import os
import re
import secrets
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn, get_args

import numpy as np

from kforest import __version__
from kforest._support.atomic import atomic_write
from kforest._support.optional import require
from kforest._support.options import positive
from kforest._support.typing import FloatArray, Laplacian, Method, Symmetrize
from kforest.analysis import exact_spectrum
from kforest.estimate.plan import estimate_spectrum
from kforest.graph import Graph, Operator
from kforest.sources import as_graph, as_operator
from kforest.spectrum import Spectrum

_TABLE_FRACTIONS = [0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99]
_UNRESOLVED = 2  # the ratio of the ends of an interval that locates no eigenvalue
_COLUMNS = {
    "t": "t",
    "cdf": "estimate",
    "cdf_lower": "95% lower",
    "cdf_upper": "95% upper",
    "exact_cdf": "exact",
}
# The library's advice, in the command's own terms.
_FLAGS: dict[str, str | Callable[[re.Match[str]], str]] = {
    "symmetrize='sum', 'mean' or 'max'": "--symmetrize sum, mean or max",
    r"weight='(\w+)'": r"--weight \1",
    r"weight=(\d+)": lambda position: f"--weight {int(position[1]) + 1}",
    "weight=None": "--unweighted",
    r"ends=\(A, B\)": "--ends A,B",
    "header=True": "--header",
    "header=False": "--no-header",
    "bipartite=True": "--bipartite",
    "as_operator": "--matrix",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command on `argv`, and return its exit status."""
    parser = _parser()
    options = parser.parse_args(argv)
    if options.mass and not options.matrix:
        parser.error("argument --mass: needs --matrix")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name can be anything
    try:
        _check_outputs(options)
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


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"kforest: error: {message} (see kforest --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="kforest",
        description="Estimate the eigenvalues of a graph's Laplacian or of a symmetric matrix.",
        epilog="example: kforest pygsp:Minnesota --exact --plot minnesota.png",
    )
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="an edge list or a matrix as text; a Matrix Market, MATLAB, SciPy .npz, GML, GraphML, "
        "GEXF, Pajek, KONECT, DIMACS, METIS or LGL file; or a name such as pygsp:Minnesota",
    )
    parser.add_argument("--version", action="version", version=f"kforest {__version__}")

    graph = parser.add_argument_group("reading the graph")
    add = graph.add_mutually_exclusive_group().add_argument
    add(
        "--weight",
        metavar="NAME",
        default="weight",
        help="the weights' attribute, or their column's name or position from 1",
    )
    add("--unweighted", action="store_true", help="ignore the weights")
    add = graph.add_argument
    add("--ends", metavar="A,B", type=_pair, help="the two ends' columns, by name or position")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row is one")
    add("--bipartite", action="store_true", help="the two ends are different kinds of node")
    add("--symmetrize", choices=get_args(Symmetrize), help="combine an edge's two directions")
    add = graph.add_mutually_exclusive_group().add_argument
    add("--laplacian", choices=get_args(Laplacian), help="default: combinatorial")
    add("--matrix", action="store_true", help="a matrix as it stands, or a graph's adjacency")
    graph.add_argument("--mass", metavar="FILE", help="with --matrix: a line for each node's mass")

    add = parser.add_argument_group("estimating").add_argument
    add("--method", choices=get_args(Method), default="auto", help="default: auto")
    add("--effort", type=float, default=1.0, help="scales the work (default: 1)")
    add("--seed", type=int, help="repeat a run (default: a fresh seed, which is reported)")
    add("--jobs", type=int, default=-1, help="number of threads (default: all cores)")
    add("--exact", action="store_true", help="also diagonalise, and report the error")

    add = parser.add_argument_group("results").add_argument
    add("--plot", metavar="FILE", type=Path, help="draw the CDF (.png, .pdf, .svg, ...)")
    add("--output", metavar="FILE", type=Path, help="save the spectrum (.npz) or its CDF (.csv)")
    add("--json", action="store_true", help="print one JSON object instead of the summary")
    return parser


def _pair(text: str) -> list[str]:
    if len(columns := next(csv.reader([text], skipinitialspace=True), [])) != 2:
        raise argparse.ArgumentTypeError(f"expected two columns, as in 2,3 or from,to: {text!r}")
    return columns


def _check_outputs(options: argparse.Namespace) -> None:
    """Refuse, before any work, a file that could not or should not be written."""
    if options.output:
        _check_output(options.output, ["npz", "csv"], options)
    if options.plot:
        formats = require("matplotlib.backend_bases").FigureCanvasBase.get_supported_filetypes()
        _check_output(options.plot, list(formats), options)


def _check_output(path: Path, formats: Sequence[str], options: argparse.Namespace) -> None:
    if _format(path) not in formats:
        raise ValueError(f"{path}: the name must end in one of .{', .'.join(formats)}")
    for name, source in ("graph", options.source), ("masses", options.mass):
        if source and path.exists() and os.path.exists(source) and path.samefile(source):
            raise ValueError(f"{path}: writing there would overwrite the {name}")
    with contextlib.suppress(_Rehearsal), atomic_write(path):
        raise _Rehearsal


class _Rehearsal(Exception):
    """Abandons a write that was begun only to see whether it can be."""


def _run(options: argparse.Namespace) -> str:
    """Do the work, write the files and return the text to print."""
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
        **_ends(spectrum),
        "seconds": time.perf_counter() - middle,
    }
    curves = _curves(spectrum, exact, _grid(spectrum))
    if exact is not None:
        facts |= {"exact_seconds": middle - start, **_errors(spectrum, exact, curves)}

    if options.output:
        _save(options.output, spectrum, curves)
    if options.plot:
        _plot(options.plot, spectrum, exact, title=Path(options.source).name)
    if options.json:
        return json.dumps(facts | {name: curve.tolist() for name, curve in curves.items()})
    table = _curves(spectrum, exact, _quantiles(spectrum, _TABLE_FRACTIONS))
    return _summary(facts, table, is_exact=not len(spectrum.knots))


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


def _ends(spectrum: Spectrum) -> dict[str, list[float]]:
    """The least eigenvalue, but for a Laplacian's zeros, and the largest, with their intervals."""
    least = "least_positive" if spectrum.laplacian else "least"
    ranks = [min(int(spectrum.count(0, 0)), spectrum.n_nodes - 1) if spectrum.laplacian else 0, -1]
    rows = np.c_[spectrum.eigenvalues(ranks), *spectrum.interval(lambda s: s.eigenvalues(ranks))]
    return dict(zip((least, "largest"), rows.tolist(), strict=True))


def _end(value: float, lower: float, upper: float) -> str:
    if lower == upper:
        return f"{value:.7g}"
    is_wide = upper > _UNRESOLVED * lower if upper > 0 else lower < _UNRESOLVED * upper
    advice = "; not resolved, so raise --effort" if is_wide else ""
    return f"{value:.5g} (95%: {lower:.5g} to {upper:.5g}{advice})"


def _quantiles(spectrum: Spectrum, fractions: Sequence[float]) -> FloatArray:
    ranks = np.round(np.multiply(fractions, spectrum.n_nodes - 1)).astype(int)
    return np.unique(spectrum.eigenvalues(ranks))


def _grid(spectrum: Spectrum) -> FloatArray:
    """Points that are dense along both axes of the CDF, however skewed it is."""
    steps = np.linspace(0, 1, 101)
    least, most = spectrum.eigenvalues([0, -1])
    return np.union1d(least + steps * (most - least), _quantiles(spectrum, steps.tolist()))


def _curves(spectrum: Spectrum, exact: Spectrum | None, t: FloatArray) -> dict[str, FloatArray]:
    t = t + 1e-9 * abs(t)  # clear of the jump at an eigenvalue, which rounding may have moved
    lower, upper = spectrum.cdf_interval(t)
    curves = {"t": t, "cdf": spectrum.cdf(t), "cdf_lower": lower, "cdf_upper": upper}
    return curves if exact is None else curves | {"exact_cdf": exact.cdf(t)}


def _errors(spectrum: Spectrum, exact: Spectrum, curves: dict[str, FloatArray]) -> dict[str, float]:
    gaps = np.abs(curves["cdf"] - curves["exact_cdf"])
    truth = exact.eigenvalues()
    scale = truth if exact.laplacian else np.full(len(truth), abs(truth).max())
    relative = np.abs(spectrum.eigenvalues() - truth)[scale > 0] / scale[scale > 0]
    return {
        "mean_cdf_error": float(gaps.mean()),
        "max_cdf_error": float(gaps.max()),
        "eigenvalue_error": float(relative.mean()) if relative.size else 0.0,
    }


def _summary(facts: dict[str, Any], table: dict[str, FloatArray], *, is_exact: bool) -> str:
    is_graph = facts["laplacian"] is not None
    depth = "; resolved down to {q_min:.3g}" if facts["q_min"] else ""
    lines = [
        "source    {source}",
        "graph     nodes {n_nodes:,}, edges {n_edges:,}, total weight {total_weight:,.10g}, "
        "components {n_components:,}"
        if is_graph
        else "matrix    rows {n_nodes:,}, coupled pairs {n_edges:,}, components {n_components:,}",
        f"estimate  {_subject(facts['laplacian'])}, "
        + "method {method}, seed {seed}, in {seconds:.3f} s"
        + ("; every eigenvalue is exact" if is_exact else depth),
        "used      {measurements}",
        f"least > 0 {_end(*facts['least_positive'])}"
        if is_graph
        else f"least     {_end(*facts['least'])}",
        f"largest   {_end(*facts['largest'])}",
    ]
    headings = [_COLUMNS[name] for name in table]
    columns = list(table.values())
    if "exact_cdf" in table:
        lines += [
            "exact     by diagonalisation, in {exact_seconds:.3f} s",
            "error     CDF {mean_cdf_error:.4f} on average, {max_cdf_error:.4f} at most; "
            "eigenvalues {eigenvalue_error:.2%} on average",
        ]
        headings.append("error")
        columns.append(np.abs(table["cdf"] - table["exact_cdf"]))
    lines += ["", "fraction of the eigenvalues <= t", "".join(f"{h:>11}" for h in headings)]
    for t, *values in zip(*columns, strict=True):
        lines.append(f"{t:11.4g}" + "".join(f"{value:11.4f}" for value in values))
    return "\n".join(lines).format(**facts)


def _subject(laplacian: str | None) -> str:
    return f"{laplacian} Laplacian" if laplacian else "symmetric matrix"


def _save(path: Path, spectrum: Spectrum, curves: dict[str, FloatArray]) -> None:
    if _format(path) == "npz":
        spectrum.save(path)
        return
    rows = [list(curves), *np.column_stack(list(curves.values())).tolist()]
    with atomic_write(path) as file:
        file.writelines(f"{','.join(map(str, row))}\n".encode() for row in rows)


def _plot(path: Path, spectrum: Spectrum, exact: Spectrum | None, *, title: str) -> None:
    # A bare Figure needs no display.
    figure = require("matplotlib.figure").Figure(figsize=(10, 4.2), layout="constrained")
    for ax, log in zip(figure.subplots(1, 2), (False, True), strict=True):
        spectrum.plot(ax, log=log, exact=exact)
    title = "".join(c if c.isprintable() else "?" for c in title)
    figure.suptitle(f"{title}: {_subject(spectrum.laplacian)}", parse_math=False, usetex=False)
    with atomic_write(path) as file:
        figure.savefig(file, format=_format(path), dpi=150)


def _format(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    message = str(error) or type(error).__name__
    for advice, flag in _FLAGS.items():
        message = re.sub(f"(?<=[ (]){advice}", flag, message)
    return message
