"""Each public function through each kind of source, on a small graph and a large one."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import igraph as ig
import networkx as nx
import numpy as np
import pygsp
import scipy.sparse as sp
from scipy.io import mmwrite

import kforest as kf
from benchmarks import graphs
from benchmarks.harness import Row, Settings, Table, best_time, duration, python, timed

MAX_DENSE = 1000  # nodes, for the calls and the source that need a dense matrix
SLOW_READ = 0.5  # seconds; past this, parsing is all that a further column would show

Calls = dict[str, Callable[..., Any]]


def tables(settings: Settings) -> Iterator[Table]:
    options = {"rng": 0, **settings.options}
    for adjacency in graphs.karate(), graphs.mesh(settings.pick(50_000, quick=1100)):
        n = adjacency.shape[0]
        where = f"{n:,} nodes and {adjacency.nnz // 2:,} edges, ``n_jobs={settings.n_threads}``"
        with TemporaryDirectory() as folder:
            sources = in_memory(adjacency) | on_disk(adjacency, Path(folder))
            if settings.quick:
                sources = {name: sources[name] for name in ("Graph", "networkx", "edge list")}
            yield Table(
                f"Each function by source, on {where}, at q = 0.1. ``estimate_moments`` takes 10"
                " samples, and the rest their defaults. A source that is slow to read is only read."
                " The command is ``kforest FILE``, from start to exit.",
                by_source(sources, functions(n, options), settings.n_threads),
            )
            yield Table(
                f"Other calls, on a prepared graph of {where}.",
                (
                    {"call": name, "time": duration(best_time(call, repeats=1))}
                    for name, call in others(sources["Graph"], Path(folder), options).items()
                ),
            )


def in_memory(adjacency: sp.csr_array) -> dict[str, Any]:
    n, edges = adjacency.shape[0], graphs.edges(adjacency).tolist()
    return {
        "Graph": kf.as_graph(adjacency),
        "CSR": adjacency,
        "COO": adjacency.tocoo(),
        **({"ndarray": adjacency.toarray()} if n <= MAX_DENSE else {}),
        "networkx": nx.Graph(edges),
        "igraph": ig.Graph(edges),
        "PyGSP": pygsp.graphs.Graph(sp.csr_matrix(adjacency)),
    }


def on_disk(adjacency: sp.csr_array, folder: Path) -> dict[str, Path]:
    edges = graphs.edges(adjacency)
    graph = ig.Graph(edges.tolist())
    named = partial(np.savetxt, X=edges, fmt="n%d,n%d", header="source,target", comments="")
    writers = {
        "edge list": ("txt", partial(np.savetxt, X=edges, fmt="%d")),
        "gzipped CSV of names": ("csv.gz", named),
        "SciPy .npz": ("npz", partial(sp.save_npz, matrix=adjacency)),
        "Matrix Market": ("mtx", partial(mmwrite, a=adjacency, symmetry="symmetric")),
        "Pajek": ("net", graph.write_pajek),
        "GraphML": ("graphml", graph.write_graphml),
        "GML": ("gml", graph.write_gml),
    }
    paths = {}
    for name, (suffix, write) in writers.items():
        paths[name] = folder / f"graph.{suffix}"
        write(str(paths[name]))
    return paths


def functions(n_nodes: int, options: dict[str, Any]) -> Calls:
    calls = [
        partial(kf.estimate_spectrum, **options),
        partial(kf.estimate_moments, q=0.1, n_samples=10, **options),
        partial(kf.sample_forest, q=0.1, rng=0),
        partial(kf.sample_spanning_tree, rng=0),
        partial(kf.resolvent_trace, q=0.1, **options),
        partial(kf.resolvent_diagonal, q=0.1, **options),
        partial(kf.logdet, q=0.1, **options),
        partial(kf.log_spanning_trees, **options),
        partial(kf.edge_resistances, **options),
        *([partial(kf.exact_spectrum)] if n_nodes <= MAX_DENSE else []),
    ]
    return {call.func.__name__: call for call in calls}


def by_source(sources: dict[str, Any], calls: Calls, n_threads: int) -> Iterator[Row]:
    for name, source in sources.items():
        times = {"as_graph": timed(kf.as_graph, source)[0]}
        if times["as_graph"] < SLOW_READ:  # the first call may have imported the source's reader
            times["as_graph"] = best_time(kf.as_graph, source)
            times |= {column: best_time(call, source, repeats=1) for column, call in calls.items()}
            if isinstance(source, Path):
                command = "-m", "kforest", source, "--jobs", n_threads
                times["command"] = best_time(python, *command, repeats=2)
        yield {"source": name} | {column: duration(time) for column, time in times.items()}


def others(graph: kf.Graph, folder: Path, options: dict[str, Any]) -> Calls:
    """The calls that start from a result, and those whose source makes no difference."""
    t, path = np.geomspace(0.1, 10, 30), folder / "spectrum.npz"
    moments = kf.estimate_moments(graph, t, n_samples=10, **options)
    spectrum = kf.estimate_spectrum(graph, **options)
    forest = kf.sample_forest(graph, 0.1, rng=0)

    def descend() -> None:
        coupled = kf.CoupledForest(graph, t[-1], rng=0)
        for q in t[::-1]:
            coupled.advance(q)

    calls = {
        'estimate_spectrum, "loops"': partial(
            kf.estimate_spectrum, graph, method="loops", **options
        ),
        'estimate_spectrum, "roots"': partial(
            kf.estimate_spectrum, graph, method="roots", **options
        ),
        "CoupledForest, 30 values of q": descend,
        "markov_bounds, 30 values of q": partial(kf.markov_bounds, moments),
        "maxent_cdf, 30 values of q": partial(kf.maxent_cdf, moments),
        "Forest.to_networkx": forest.to_networkx,
        "Forest.to_igraph": forest.to_igraph,
        **{
            f"Spectrum.{name}, 30 points": partial(getattr(spectrum, name), t)
            for name in ("cdf", "cdf_interval", "density", "heat_trace")
        },
        "Spectrum.eigenvalues": spectrum.eigenvalues,
        "Spectrum.entropy": spectrum.entropy,
        "Spectrum.save": partial(spectrum.save, path),
        "load_spectrum": partial(kf.load_spectrum, path),
    }
    if graph.n_nodes <= MAX_DENSE:
        calls["validate"] = partial(kf.validate, graph, **options)
    return calls
