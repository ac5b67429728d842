"""One Kirchhoff forest, by cycle popping."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kforest._kernels.stacks import Stacks
from kforest._support.optional import require
from kforest._support.typing import IntArray, NodeArray, Seed
from kforest.graph import Operator
from kforest.sampling.driver import draw_key
from kforest.sampling.limits import MAX_STEPS, check_forests, checked_q
from kforest.sources import borrow_operator


@dataclass(frozen=True, eq=False)
class Forest:
    """A rooted spanning forest. Its arrays hold positions in `nodes`.

    Attributes
    ----------
    q : float
        The parameter that it was drawn at; 0 for a spanning tree.
    parent : ndarray
        The next node on the way to the root, or -1 at a root.
    root : ndarray
        The root of each node's tree.
    n_arrows : int
        S_q, the number of stack items read, stops included. For a spanning tree, one for each node
        and one for each item popped on what the reductions left of the graph.
    nodes : sequence
        The graph's labels.
    """

    q: float
    parent: NodeArray
    root: NodeArray
    n_arrows: int
    nodes: Sequence[Hashable]

    @property
    def roots(self) -> IntArray:
        """The roots, ascending."""
        return np.flatnonzero(self.parent < 0)

    def to_networkx(self) -> Any:
        """Return a `networkx.DiGraph` on the graph's labels, with edges from child to parent."""
        forest = require("networkx").DiGraph()
        forest.add_nodes_from(self.nodes)
        forest.add_edges_from((self.nodes[x], self.nodes[y]) for x, y in self._edges())
        return forest

    def to_igraph(self) -> Any:
        """Return a directed `igraph.Graph`, child to parent, with any labels as ``name``."""
        forest = require("igraph").Graph(len(self.nodes), self._edges(), directed=True)
        if not isinstance(self.nodes, range):
            forest.vs["name"] = list(self.nodes)
        return forest

    def _edges(self) -> list[tuple[int, int]]:
        children = np.flatnonzero(self.parent >= 0)
        return list(zip(children.tolist(), self.parent[children].tolist(), strict=True))

    def __repr__(self) -> str:
        return f"<Forest at q={self.q:g}: {len(self.nodes):,} nodes, {len(self.roots):,} roots>"


def sample_forest(graph: object, q: float, *, rng: Seed = None) -> Forest:
    """Draw a Kirchhoff forest: φ has probability w(φ) Π_(roots x) q m(x) / det(q M + D − W).

    w(φ) is the product of its edges' weights. The masses m, on the diagonal of M, are 1 for the
    combinatorial Laplacian and the degrees for the normalized one. The root of x is y with chance
    (q M + D − W)⁻¹(x, y) q m(y), which is K(x, y) √(m(y) / m(x)) for K = q (q + A)⁻¹.
    Where nodes have a q of their own, D includes it, and a root x weighs (q + q(x)) m(x).

    Parameters
    ----------
    graph : graph-like or Operator
        Anything that `as_graph` accepts, or `as_operator` of a matrix with off-diagonal entries
        ≤ 0 and row sums ≥ 0. A row's sum, over its mass, is that node's own q.
    q : float
        Positive, or 0 if every component has some q of its own. A smaller q gives fewer, larger
        trees, and takes longer.
    rng : seed-like, optional
        Anything that `numpy.random.default_rng` accepts.

    Returns
    -------
    Forest

    Examples
    --------
    >>> import kforest as kf, networkx as nx
    >>> forest = kf.sample_forest(nx.path_graph(5), 0.5, rng=0)
    >>> nx.is_forest(forest.to_networkx())
    True

    On a normalized star of 3 leaves at q = 1, a leaf's root is the centre with chance 1/3.

    >>> star = kf.as_graph(nx.star_graph(3), laplacian="normalized")
    >>> roots = [kf.sample_forest(star, 1, rng=seed).root[1] for seed in range(3000)]
    >>> print(f"{roots.count(0) / 3000:.1f}")
    0.3
    """
    operator = check_forests(borrow_operator(graph))
    q = checked_q(operator, q)
    parent, root, n_popped = pop_cycles(operator, q, draw_key(rng))
    return Forest(q, parent, root, len(root) + n_popped, operator.nodes)


def pop_cycles(operator: Operator, q: float, key: int) -> tuple[NodeArray, NodeArray, int]:
    """Return the parents and roots that the stacks `key` leave, and the number of items popped."""
    stacks = Stacks(operator.compiled, MAX_STEPS)
    stacks.sample(key, q)
    parent, root, _ = stacks.arrays
    return parent, root, stacks.n_popped
