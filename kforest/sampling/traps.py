"""Lower bounds on the steps of a forest, from the sets of nodes that a walk is slow to leave.

With the masses m, let G = (q m + D − W)⁻¹. A forest takes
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
from kforest.graph import Operator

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


def forest_traps(operator: Operator, budget: float) -> list[Traps]:
    """The families of traps that could hold the walks of a forest for `budget` steps."""
    components = _sets(operator, operator.components, np.zeros(operator.n_nodes))
    clusters = (_sets(operator, *cluster) for cluster in _clusters(operator, budget))
    firsts = np.unique(operator.components, return_index=True)[1]
    stretches = _stretches(_levels(operator, firsts))
    return [traps.deep() for traps in (components, *clusters, *stretches)]


def tree_steps(operator: Operator, root: int, budget: float) -> float:
    """A lower bound on the steps of a tree. Here q is 0, and f must vanish at the root."""
    levels = _levels(operator, np.array([root]))
    bounds = [float(levels.volume[1:] @ np.cumsum(1 / levels.leak[:-1]))]
    for labels, leaks in _clusters(operator, budget):
        leaks[root] = np.inf
        bounds.append(_sets(operator, labels, leaks).steps(0))
    return max(bounds)


def pieces(operator: Operator, threshold: float) -> NodeArray:
    """Label the components that are left when the edges lighter than `threshold` are cut."""
    if threshold <= lightest_weight(operator):
        return operator.components
    adjacency = operator.adjacency
    heavy = adjacency.data >= threshold
    offsets = np.concatenate([[0], np.cumsum(heavy)])[adjacency.indptr]
    neighbours = adjacency.indices[heavy].astype(np.int32, copy=False)
    kept = CompiledGraph(offsets, neighbours, 1.0, operator.degrees, operator.diagonal)
    return label_components(kept)[1]


def lightest_weight(operator: Operator) -> float:
    compiled = operator.compiled
    return float(operator.adjacency.data.min()) if compiled.weighted else compiled.common_weight


def _sets(operator: Operator, labels: NodeArray | IntArray, leaks: FloatArray) -> Traps:
    sums = (np.bincount(labels, values) for values in (operator.degrees, operator.masses, leaks))
    return Traps(*(np.asarray(total, float) for total in sums))


def _clusters(operator: Operator, budget: float) -> Iterator[tuple[NodeArray, FloatArray]]:
    """Cut ever fewer light edges. Yield each node's piece, and the weight that it loses."""
    edges = operator.adjacency.tocoo(copy=False)
    threshold = float(operator.degrees.sum()) / budget  # sets that leak more cannot spend it
    for _ in range(_N_THRESHOLDS):
        light = edges.data[edges.data < threshold]
        if not light.size:
            return
        labels = pieces(operator, threshold)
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


def _levels(operator: Operator, starts: IntArray) -> Traps:
    """Breadth-first levels, one component after another. Each leaks only into the next one."""
    adjacency = operator.adjacency
    depth = _depths(adjacency, starts)
    n_levels = np.zeros(len(operator.component_sizes), np.int64)
    np.maximum.at(n_levels, operator.components, depth + 1)
    labels = (np.cumsum(n_levels) - n_levels)[operator.components] + depth
    edges = adjacency.tocoo(copy=False)
    return _sets(operator, labels, _row_sums(edges, depth[edges.row] < depth[edges.col]))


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
