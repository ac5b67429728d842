"""Spanning trees of a graph with very heavy edges, by rejection from one in which they are capped.

Lowering w(e) to c(e) multiplies the relative chance of the trees without e by w(e) / c(e). So it is
exact to sample with the caps, and to accept a tree with chance Π c(e) / w(e) over the edges that it
lacks. A walk then crosses e about c(e) / b(e) times before it leaves, where b(e) is the weight of
the other edges at both ends, and a tree lacks e with chance under b(e) / 2 c(e).
"""

from typing import NamedTuple

import numpy as np

from kforest._support.typing import FloatArray, NodeArray
from kforest.graph import Graph, Operator
from kforest.sampling.driver import draw_key
from kforest.sampling.forest import pop_cycles
from kforest.sampling.limits import TREE_Q


class Capped(NamedTuple):
    """An operator with some edges capped, their ends, and c(e) / w(e) for each."""

    operator: Operator
    tails: NodeArray
    heads: NodeArray
    shares: FloatArray

    def pop_cycles(self, key: int) -> tuple[NodeArray, NodeArray, int]:
        """As `forest.pop_cycles`, with the law of the uncapped trees. Rejected ones count too."""
        rng, n_popped = np.random.default_rng(key), 0
        while True:
            parent, root, count = pop_cycles(self.operator, TREE_Q, draw_key(rng))
            n_popped += count
            lacking = (parent[self.tails] != self.heads) & (parent[self.heads] != self.tails)
            if rng.random() < self.shares[lacking].prod():
                return parent, root, n_popped


def cap_heavy_edges(operator: Operator) -> Capped | None:
    """Cap the edges that outweigh all others at both ends, if that saves a step for each entry.

    The cap is k b(e), for the least k that caps fewer than k edges, so that over half the trees are
    accepted.
    """
    n_entries = 2 * operator.n_edges
    with np.errstate(divide="ignore", over="ignore"):
        if not (n_entries and operator.compiled.weighted) or _most_saved(operator) < n_entries:
            return None
        tails, heads, weights, boundary = _dominant_edges(operator)
        ratios = weights / boundary
        k = 1 + np.count_nonzero(np.sort(ratios)[::-1] > np.arange(1, len(ratios) + 1))
        chosen = ratios > k
        if np.sum(ratios[chosen] - k) < n_entries:
            return None
    tails, heads, caps = tails[chosen], heads[chosen], k * boundary[chosen]
    matrix = operator.adjacency.copy()
    matrix[tails, heads] = matrix[heads, tails] = caps
    whole = Graph(matrix, borrow=True).operator
    rooted = whole.with_diagonal(operator.diagonal, active=operator.active)
    return Capped(rooted, tails, heads, caps / weights[chosen])


def _most_saved(operator: Operator) -> float:
    """A quick upper bound on Σ w(e) / b(e). Nodes of two neighbours are left to the reductions."""
    offsets, _, weights = operator.couplings
    heaviest = np.maximum.reduceat(weights, offsets[:-1])
    return float(np.sum(heaviest / (operator.degrees - heaviest), where=np.diff(offsets) > 2))


def _dominant_edges(operator: Operator) -> tuple[NodeArray, NodeArray, FloatArray, FloatArray]:
    """The ends, w(e) and b(e) of the edges with over half the degree of both ends.

    One at the root holds no walk, and is left out.
    """
    edges = operator.adjacency.tocoo(copy=False)
    tails, heads, weights = edges.row, edges.col, edges.data
    dominant = 2 * weights > np.maximum(operator.degrees[tails], operator.degrees[heads])
    others = np.bincount(tails[~dominant], weights[~dominant], operator.n_nodes)
    active = operator.diagonal > 0
    chosen = dominant & (tails < heads) & active[tails] & active[heads]
    tails, heads = tails[chosen], heads[chosen]
    return tails, heads, weights[chosen], others[tails] + others[heads]
