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
from scipy.sparse.csgraph import connected_components

import kforest as kf
from benchmarks import graphs
from benchmarks.harness import Row, Settings, Table, duration, ratio, size, timed
from benchmarks.peers import Timing, measure, to_networkit, value_of

REFERENCE_RTOL = 0.01  # a third of networkit's least error, and it adds alike to both sides' errors
SOLVER_EPS = 0.03  # networkit's default eps × kappa, which is kept whatever the eps
N_RUNS = 3


def tables(settings: Settings) -> Iterator[Table]:
    nk.setNumberOfThreads(settings.n_threads)
    yield Table(f"Resistances against networkit. Threads: {settings.n_threads}.", rows(settings))


def rows(settings: Settings) -> Iterator[Row]:
    n = settings.pick(20_000, quick=500)
    social = graphs.social(n // 10)
    components = connected_components(social)[1]  # networkit never ends if there are several
    kept = components == np.argmax(np.bincount(components))
    social = graphs.diagonalised(graphs.canonical(social[kept][:, kept]))
    # With networkit's eps for the nodes. At its default of 0.1 it takes from minutes to hours.
    cases = {
        "mesh": (graphs.mesh(n), 5),
        "power law": (graphs.from_networkx(nx.barabasi_albert_graph(n, 5, seed=0)), 0.5),
        "social": (graphs.product(social, graphs.ring(30)).adjacency, 4),
    }
    for name, (adjacency, eps) in cases.items():
        for row in compare(adjacency, eps, settings):
            yield {"graph": name} | size(adjacency) | row


def compare(adjacency: sp.csr_array, node_eps: float, settings: Settings) -> Iterator[Row]:
    peer = to_networkit(adjacency)
    peer.indexEdges()
    ids = [peer.edgeId(x, y) for x, y in kf.as_graph(adjacency).edges.tolist()]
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
        ours = partial(value_of, function, adjacency, **settings.options)
        truth = ours(seed=N_RUNS, rtol=REFERENCE_RTOL, max_steps=1e10)  # a seed of its own
        nk.setSeed(0, True)
        seconds, _ = timed(algorithm.run)
        error = float(np.mean(np.abs(read(algorithm) / truth - 1)))
        row = {"of": name, "networkit": f"{duration(seconds)}, {error:.1%}"}
        for label, found in (
            ("by rtol", measure(partial(ours, rtol=error), truth, N_RUNS)),
            ("by n_samples", fewest_trees(ours, truth, error)),
        ):
            row[label] = f"{duration(found.seconds)}, {found.error:.1%}"
            row[f"{label}, speed-up"] = ratio(seconds / found.seconds)
        yield row


def fewest_trees(ours: Any, truth: np.ndarray, error: float) -> Timing:
    """Errors fall as the square root of the trees, which tells how many to try next."""
    n_trees = 1
    while (found := measure(partial(ours, n_samples=n_trees), truth, N_RUNS)).error > error:
        n_trees = int(n_trees * (found.error / error) ** 2) + 1
    return found
