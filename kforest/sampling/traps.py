"""Lower bounds on the steps of a forest, from the sets of nodes that a walk is slow to leave.

Give node x the mass m(x) = w(x) / rate(x), and let G = (q m + D − W)⁻¹. A forest takes
Σ_x w(x) G(x, x) steps on average. For any f with f(x) = 1, Dirichlet's principle gives

    G(x, x) ≥ 1 / (q Σ_y m(y) f(y)² + Σ_edges w(y, z) (f(y) − f(z))²).
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from kforest._kernels.components import label_components
from kforest._kernels.graph import CompiledGraph
from kforest._support.blas import load_scipy_solvers
from kforest._support.memory import require_memory
from kforest._support.typing import BoolArray, FloatArray, IntArray, NodeArray
from kforest.graph import Graph

_N_THRESHOLDS = 4


class Traps(NamedTuple):
    """Disjoint sets of nodes, each with an f that is 1 on it."""

    volume: FloatArray  # Σ w(x) over the set
    mass: FloatArray  # at least Σ m f²
    leak: FloatArray  # Σ w (Δf)²

    def steps(self, q: float) -> float:
        """At least this many steps are expected at q."""
        return float(np.sum(self.volume / (q * self.mass + self.leak)))

    def deep(self) -> Traps:
        """Drop the sets that a walk leaves within a few steps, which are most of them."""
        kept = self.volume > 4 * self.leak
        return Traps(self.volume[kept], self.mass[kept], self.leak[kept])


def forest_traps(graph: Graph, budget: float) -> list[Traps]:
    """The families of traps that could hold the walks of a forest for `budget` steps."""
    components = _sets(graph, graph.components, np.zeros(graph.n_nodes))
    clusters = (_sets(graph, *cluster) for cluster in _clusters(graph, budget))
    firsts = np.unique(graph.components, return_index=True)[1]
    stretches = _stretches(_levels(graph, firsts))
    return [traps.deep() for traps in (components, *clusters, *stretches)]


def tree_steps(graph: Graph, root: int, budget: float) -> float:
    """A lower bound on the steps of a tree. Here q is 0, and f must vanish at the root."""
    levels = _levels(graph, np.array([root]))
    bounds = [float(levels.volume[1:] @ np.cumsum(1 / levels.leak[:-1]))]
    for labels, leaks in _clusters(graph, budget):
        leaks[root] = np.inf
        bounds.append(_sets(graph, labels, leaks).steps(0))
    return max(bounds)


def pieces(graph: Graph, threshold: float) -> NodeArray:
    """Label the components that are left when the edges lighter than `threshold` are cut."""
    if threshold <= lightest_weight(graph):
        return graph.components
    adjacency = graph.adjacency
    heavy = adjacency.data >= threshold
    offsets = np.concatenate([[0], np.cumsum(heavy)])[adjacency.indptr]
    neighbours = adjacency.indices[heavy].astype(np.int32, copy=False)
    return label_components(CompiledGraph(offsets, neighbours, 1.0, graph.degrees, graph.rates))[1]


def lightest_weight(graph: Graph) -> float:
    compiled = graph.compiled
    return float(graph.adjacency.data.min()) if compiled.weighted else compiled.common_weight


def _sets(graph: Graph, labels: NodeArray | IntArray, leaks: FloatArray) -> Traps:
    masses = np.ones(graph.n_nodes) if graph.laplacian == "combinatorial" else graph.degrees
    sums = (np.bincount(labels, values) for values in (graph.degrees, masses, leaks))
    return Traps(*(np.asarray(total, float) for total in sums))


def _clusters(graph: Graph, budget: float) -> Iterator[tuple[NodeArray, FloatArray]]:
    """Cut ever fewer light edges. Yield each node's piece, and the weight that it loses."""
    edges = graph.adjacency.tocoo(copy=False)
    threshold = float(graph.degrees.sum()) / budget  # sets that leak more cannot spend the budget
    for _ in range(_N_THRESHOLDS):
        light = edges.data[edges.data < threshold]
        if not light.size:
            return
        labels = pieces(graph, threshold)
        yield labels, _row_sums(edges, labels[edges.row] != labels[edges.col])
        threshold = light.max() / 100


def _depths(adjacency: csr_array, starts: IntArray) -> IntArray:
    """The number of edges from each node to the nearest start."""
    load_scipy_solvers()
    require_memory(32 * adjacency.nnz, "bounding the steps of the walks")
    from scipy.sparse.csgraph import breadth_first_order

    n = adjacency.shape[0]
    indices = np.concatenate([adjacency.indices, starts.astype(np.int32)])
    indptr = np.append(adjacency.indptr.astype(np.int64), len(indices))
    with_source = csr_array((np.ones(len(indices)), indices, indptr), shape=(n + 1, n + 1))
    ancestor = breadth_first_order(with_source, n)[1]
    ancestor[n] = n
    depth = (ancestor != n).astype(np.int64)
    while (ancestor != n).any():  # each round doubles the length of the jumps
        depth, ancestor = depth + depth[ancestor], ancestor[ancestor]
    return np.asarray(depth[:n])


def _levels(graph: Graph, starts: IntArray) -> Traps:
    """Breadth-first levels, one component after another. Each leaks only into the next one."""
    adjacency = graph.adjacency
    depth = _depths(adjacency, starts)
    n_levels = np.zeros(graph.n_components, np.int64)
    np.maximum.at(n_levels, graph.components, depth + 1)
    labels = (np.cumsum(n_levels) - n_levels)[graph.components] + depth
    edges = adjacency.tocoo(copy=False)
    return _sets(graph, labels, _row_sums(edges, depth[edges.row] < depth[edges.col]))


def _stretches(levels: Traps) -> Iterator[Traps]:
    """Runs of 1, 2, 4, ... levels, with an f that falls to 0 across the run on either side."""
    volume, mass, resistance = levels.volume, levels.mass, 1 / levels.leak
    while len(volume) > 2:
        # A run's resistance ends with the edges into the next run, or is infinite without any.
        near_mass = np.convolve(mass, np.ones(3), "same")
        leak = np.convolve(1 / resistance, [1, 0, 1], "same")
        yield Traps(volume, near_mass, leak)
        pairs = np.arange(0, len(volume), 2)
        volume, mass, resistance = (np.add.reduceat(x, pairs) for x in (volume, mass, resistance))


def _row_sums(edges: coo_array, chosen: BoolArray) -> FloatArray:
    return np.asarray(np.bincount(edges.row[chosen], edges.data[chosen], edges.shape[0]), float)
