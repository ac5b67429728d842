"""Resistances of all edges and L⁺(x, x) at all nodes, beside networkit at no greater error.

networkit gets its own graph off the clock, and kforest starts from a SciPy matrix. Errors are mean
relative ones, against a call with an `rtol` of `REFERENCE_RTOL`: it is exact on the mesh.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import networkit as nk
import networkx as nx
import numpy as np
import scipy.sparse as sp

import kforest as kf
from benchmarks import graphs
from benchmarks.harness import Row, Settings, duration, print_table, size, timed
from benchmarks.peers import measure, value_of

REFERENCE_RTOL = 0.006
SOLVER_EPS = 0.03  # networkit's default eps × kappa, which is kept whatever the eps
N_RUNS = 3


def run(settings: Settings) -> None:
    nk.setNumberOfThreads(settings.n_threads)
    print_table(f"Resistances against networkit. Threads: {settings.n_threads}.", rows(settings))


def rows(settings: Settings) -> Iterator[Row]:
    n = settings.pick(20_000, quick=500)
    social = graphs.social(n // 10)
    has_edges = social.sum(axis=1) > 0  # networkit needs a connected graph
    social = graphs.diagonalised(social[has_edges][:, has_edges])
    # With networkit's eps for the nodes. At its default of 0.1 it takes from minutes to hours.
    cases = {
        "mesh": (graphs.mesh(n), 5),
        "power law": (graphs.from_networkx(nx.barabasi_albert_graph(n, 5, seed=0)), 0.5),
        "social": (graphs.product(social, graphs.ring(30)).adjacency, 4),
    }
    for name, (adjacency, eps) in cases.items():
        for row in compare(adjacency, eps, settings.n_threads):
            yield {"graph": name} | size(adjacency) | row


def compare(adjacency: sp.csr_array, node_eps: float, n_threads: int) -> Iterator[Row]:
    edges = kf.as_graph(adjacency).edges
    peer = nk.GraphFromCoo(tuple(np.array(edges.T, np.uint64, order="C")), n=adjacency.shape[0])
    peer.indexEdges()
    ids = [peer.edgeId(x, y) for x, y in edges.tolist()]
    for name, function, algorithm, read in (
        (
            "edges",
            kf.edge_resistances,
            nk.centrality.ApproxSpanningEdge(peer, 0.1),
            lambda done: np.array(done.scores())[ids],
        ),
        (
            "nodes",
            kf.pseudoinverse_diagonal,
            nk.centrality.ApproxElectricalCloseness(peer, node_eps, SOLVER_EPS / node_eps),
            lambda done: np.array(done.getDiagonal()),
        ),
    ):
        ours = partial(value_of, function, adjacency, n_jobs=n_threads)
        truth = ours(N_RUNS, rtol=REFERENCE_RTOL, max_steps=1e10)
        nk.setSeed(0, True)
        seconds, _ = timed(algorithm.run)
        error = float(np.mean(np.abs(read(algorithm) / truth - 1)))
        row = {"of": name, "networkit": f"{duration(seconds)}, {error:.1%}"}
        for label, found in (
            ("by rtol", measure(partial(ours, rtol=error), truth, N_RUNS)),
            ("by n_samples", fewest_trees(ours, truth, error)),
        ):
            row[label] = f"{duration(found.seconds)}, {found.error:.1%}"
            row[f"{label}, speed-up"] = f"{seconds / found.seconds:,.0f}x"
        yield row


def fewest_trees(ours: Any, truth: np.ndarray, error: float) -> Any:
    """Errors fall as the square root of the trees, which tells how many to try next."""
    n_trees = 1
    while (found := measure(partial(ours, n_samples=n_trees), truth, N_RUNS)).error > error:
        n_trees = int(n_trees * (found.error / error) ** 2) + 1
    return found
