"""Bounds on the expected number of steps of Wilson's algorithm.

With the masses m, let G = (q m + D − W)⁻¹, where q m includes any excess. A forest takes
Σ_x w(x) G(x, x) steps on average. For a spanning tree q is 0, and G(x, x) is the effective
resistance from x to the root.

The upper bound cuts edges, which can only raise G (Rayleigh's monotonicity). The lower bounds come
from Dirichlet's principle: for any f that is 1 at x, and 0 at the root if there is one,

    G(x, x) ≥ 1 / (q Σ_y m(y) f(y)² + Σ_edges w(y, z) (f(y) − f(z))²).
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from kforest._kernels.components import label_components
from kforest._kernels.graph import CompiledGraph
from kforest._support.blas import load_scipy_solvers
from kforest._support.memory import require_memory
from kforest._support.typing import BoolArray, FloatArray, IntArray, NodeArray
from kforest.graph import Operator

# Between successive thresholds on the weights. A larger ratio takes fewer passes over the edges,
# and may miss a cluster whose own edges outweigh its boundary by less.
THRESHOLD_RATIO = 100
BYTES_PER_ENTRY = 32  # of the copies that a search by levels makes


class LowerBound(NamedTuple):
    """Dirichlet's principle on disjoint sets of nodes, each with an f that is 1 on it."""

    volume: FloatArray  # Σ w(x) over the set
    mass: FloatArray  # at least Σ m f²
    energy: FloatArray  # Σ w (Δf)²
    excess: FloatArray  # at least Σ excess f²

    def steps(self, q: float) -> float:
        return float(np.sum(self.volume / (q * self.mass + self.excess + self.energy)))


def null_space_steps(operator: Operator, labels: NodeArray) -> float:
    """q times the steps that the zero eigenvalues would cost, were these the components."""
    if not labels.any():
        return float(operator.diagonal.mean())
    return float((np.bincount(labels, operator.diagonal) / np.bincount(labels)).sum())


def forest_fits(operator: Operator, q: float, budget: float) -> bool:
    """Whether an upper bound on the steps of a forest is within the budget.

    In a cluster C whose edges weigh at least t and whose masses are at least m, the end of a path
    is worst: G(x, x) ≤ √(2 / q m t) + 1 / q m(C). t is set so that the first terms take half the
    budget, and the second must fit in the other half.
    """
    if operator.mean_eigenvalue * operator.n_nodes <= q * budget:  # every node a cluster
        return True
    if operator.excess is not None:
        stops = operator.excess + q * operator.masses
        with np.errstate(over="ignore"):
            return bool(stops.min() > 0 and np.sum(operator.degrees / stops) <= budget)
    scale = 2 * float(operator.degrees.sum()) / budget * math.sqrt(2 / q)  # √(m t) must reach this
    # In a cluster, m is at least the least mass, and at least t over the largest diagonal entry.
    least_mass = float(operator.masses.min())
    by_mass = scale * scale / least_mass if least_mass else math.inf
    threshold = min(by_mass, scale * math.sqrt(operator.upper_edge / 2))
    return null_space_steps(operator, _clusters(operator, threshold)) <= q * budget / 2


def tree_fits(operator: Operator, budget: float) -> bool:
    """The same for a tree: no resistance exceeds that of n of the lightest edges in series."""
    return float(operator.degrees.sum()) / budget * operator.n_nodes <= lightest_weight(operator)


def forest_bounds(operator: Operator, budget: float) -> Iterator[LowerBound]:
    """Lower bounds for a forest: from its components, its heavy clusters and its long paths."""
    yield _sum_by(operator.components, operator, np.zeros(operator.n_nodes))
    # The components rule out a smaller q, and beside q m a lighter edge makes little difference.
    least_q = null_space_steps(operator, operator.components) / budget
    yield from _cluster_bounds(operator, budget, least_q * float(operator.masses.min()))

    # f is 1 on a run of 1, 2, 4, ... levels, and harmonic across the run on either side.
    firsts = np.unique(operator.components, return_index=True)[1]
    volume, mass, cut, excess = _levels(operator, firsts)
    resistance = 1 / cut  # up to the next run, and infinite at the end of a component
    while len(volume) > 2:
        energy = np.convolve(1 / resistance, [1, 0, 1], "same")
        masses, excesses = (np.convolve(x, [1, 1, 1], "same") for x in (mass, excess))
        yield LowerBound(volume, masses, energy, excesses)
        pairs = np.arange(0, len(volume), 2)
        sums = (np.add.reduceat(x, pairs) for x in (volume, mass, resistance, excess))
        volume, mass, resistance, excess = sums


def tree_bounds(operator: Operator, budget: float) -> Iterator[LowerBound]:
    """Lower bounds for trees, whose roots are the one node of each component that is not active."""
    yield from _cluster_bounds(operator, budget, 0)
    # Nash-Williams: the resistances of disjoint cuts between x and the root add up.
    volume, mass, cut, excess = _levels(operator, np.flatnonzero(operator.diagonal == 0))
    is_inner = cut > 0  # else the next level is a root
    total = np.cumsum(np.where(is_inner, 1 / cut, 0))
    resistance = total - np.maximum.accumulate(np.where(is_inner, 0, total))
    yield LowerBound(volume[1:], mass[1:], 1 / resistance[:-1], excess[1:])


def lightest_weight(operator: Operator) -> float:
    return float(np.min(operator.couplings.weights))


def _cluster_bounds(operator: Operator, budget: float, negligible: float) -> Iterator[LowerBound]:
    """The indicators of ever larger clusters, until only negligible edges run between them."""
    threshold = float(operator.degrees.sum()) / budget  # a heavier boundary keeps within the budget
    edges = operator.adjacency.tocoo(copy=False)
    while (labels := _clusters(operator, threshold)).max() > operator.components.max():
        boundary = labels[edges.row] != labels[edges.col]
        energy = _row_sums(edges, boundary)
        if operator.active is not None:
            energy[~operator.active] = np.inf  # f must be 0 at a root
        yield _sum_by(labels, operator, energy)
        if threshold <= negligible:
            return
        threshold = float(edges.data[boundary].max()) / THRESHOLD_RATIO


def _clusters(operator: Operator, threshold: float) -> NodeArray:
    """Label the components that are left when the edges lighter than `threshold` are cut."""
    if threshold <= lightest_weight(operator):
        return operator.components
    adjacency = operator.adjacency
    heavy = adjacency.data >= threshold
    offsets = np.concatenate([[0], np.cumsum(heavy)])[adjacency.indptr]
    neighbours = adjacency.indices[heavy].astype(np.int32, copy=False)
    kept = CompiledGraph(offsets, neighbours, 1.0, operator.degrees, operator.diagonal)
    return label_components(kept)[1]


def _levels(operator: Operator, starts: IntArray) -> LowerBound:
    """Breadth-first levels, one component after another, each with its cut to the next level."""
    load_scipy_solvers()
    require_memory(BYTES_PER_ENTRY * 2 * operator.n_edges, "bounding the steps of the walks")
    from scipy.sparse.csgraph import dijkstra

    adjacency = operator.adjacency
    depth = dijkstra(adjacency.sign(), indices=starts, min_only=True).astype(np.int64)
    n_levels = np.zeros(len(starts), np.int64)
    np.maximum.at(n_levels, operator.components, depth + 1)
    labels = (np.cumsum(n_levels) - n_levels)[operator.components] + depth
    edges = adjacency.tocoo(copy=False)
    return _sum_by(labels, operator, _row_sums(edges, depth[edges.row] < depth[edges.col]))


def _sum_by(labels: NodeArray | IntArray, operator: Operator, energy: FloatArray) -> LowerBound:
    excess = np.zeros(operator.n_nodes) if operator.excess is None else operator.excess
    sums = (np.bincount(labels, x) for x in (operator.degrees, operator.masses, energy, excess))
    return LowerBound(*(np.asarray(total, float) for total in sums))


def _row_sums(edges: coo_array, chosen: BoolArray) -> FloatArray:
    return np.asarray(np.bincount(edges.row[chosen], edges.data[chosen], edges.shape[0]), float)
