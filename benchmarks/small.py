"""Fixed costs: calls on the karate club's 34 nodes, on many tiny graphs, and the import."""

from collections.abc import Iterator

import networkx as nx
import numpy as np
from numpy.linalg import eigvalsh

import kforest as kf
from benchmarks import graphs
from benchmarks.harness import Row, Settings, Table, best_time, duration, python, timed

TURN = 100  # graphs that one call gets before the next has its turn

IMPORT = """
import time, numpy, scipy.sparse
start = time.perf_counter()
import kforest
print(time.perf_counter() - start)
"""


def tables(settings: Settings) -> Iterator[Table]:
    graph = kf.as_graph(graphs.karate())
    n_imports = settings.pick(5, quick=2)
    times = {
        "sample_forest": best_time(kf.sample_forest, graph, 1.0),
        "sample_forest, with a seed": best_time(kf.sample_forest, graph, 1.0, rng=0),
        "estimate_spectrum": best_time(kf.estimate_spectrum, graph),
        "import kforest": min(float(python("-c", IMPORT)) for _ in range(n_imports)),
    }
    yield Table(
        "Calls on a prepared graph of 34 nodes, and the import on top of NumPy and scipy.sparse.",
        ({"call": call, "time": duration(seconds)} for call, seconds in times.items()),
    )
    n_graphs = settings.pick(2000, quick=50)
    yield Table(
        f"The mean time of one call for each of {n_graphs:,} graphs of 10 to 100 nodes, and its"
        " ratio to networkx's ``laplacian_spectrum`` or, for a matrix, to NumPy's ``eigvalsh`` on"
        " the ready dense Laplacian.",
        many_graphs(graphs.tiny(n_graphs)),
    )


def many_graphs(networks: list[nx.Graph]) -> Iterator[Row]:
    calls = {
        "estimate_spectrum": kf.estimate_spectrum,
        "with eigenvalues()": lambda graph: kf.estimate_spectrum(graph).eigenvalues(),
        "exact_spectrum": kf.exact_spectrum,
    }
    sources = {"networkx": nx.Graph, "CSR": nx.to_scipy_sparse_array, "dense": nx.to_numpy_array}
    kf.as_graph(networks[0])  # the first call looks for plugins
    for name, convert in sources.items():
        totals = np.zeros(1 + len(calls))
        # The calls take turns, so that a change in the machine's load falls on all of them.
        for first in range(0, len(networks), TURN):
            some = networks[first : first + TURN]
            inputs, rival = list(map(convert, some)), nx.laplacian_spectrum
            if name != "networkx":
                some, rival = [nx.laplacian_matrix(g).toarray() * 1.0 for g in some], eigvalsh
            turns = [map(rival, some), *(map(call, inputs) for call in calls.values())]
            totals += [timed(list, turn)[0] for turn in turns]
        theirs, *ours = totals / len(networks)
        cells = (f"{duration(seconds)} ({seconds / theirs:.2f}x)" for seconds in ours)
        yield {"source": name, "rival": duration(theirs), **dict(zip(calls, cells, strict=True))}
