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
from kforest.sources import borrow_graph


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
    """Draw a Kirchhoff forest: φ has probability q^(number of roots) w(φ) / det(q + A).

    Where nodes have a q of their own, a root x weighs q + q(x) instead of q.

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
    """
    source = graph if isinstance(graph, Operator) else borrow_graph(graph)
    operator = check_forests(source) if isinstance(source, Operator) else source.operator
    q = checked_q(operator, q)
    parent, root, n_popped = pop_cycles(operator, q, draw_key(rng))
    return Forest(q, parent, root, len(root) + n_popped, source.nodes)


def pop_cycles(operator: Operator, q: float, key: int) -> tuple[NodeArray, NodeArray, int]:
    """Return the parents and roots that the stacks `key` leave, and the number of items popped."""
    stacks = Stacks(operator.compiled, MAX_STEPS)
    stacks.sample(key, q)
    parent, root, _ = stacks.arrays
    return parent, root, stacks.n_popped
