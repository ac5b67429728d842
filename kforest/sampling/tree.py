"""Spanning trees: forests in which one chosen node stops every walk, and no other stops any."""

import sys
from dataclasses import replace

import numpy as np

from kforest._support.typing import Seed
from kforest.graph import Graph, Operator
from kforest.sampling.forest import Forest, draw_forest
from kforest.sampling.limits import check_tree_cost
from kforest.sources import borrow_graph

TREE_Q = sys.float_info.min  # so small that only an inactive node stops


def sample_spanning_tree(graph: object, *, rng: Seed = None) -> Forest:
    """Draw a spanning tree T with probability proportional to Π_(e∈T) w(e), by Wilson's algorithm.

    Without weights, all trees are equally likely. The graph's kind of Laplacian plays no part.

    Parameters
    ----------
    graph : graph-like
        Anything that `as_graph` accepts. It must be connected.
    rng : seed-like, optional
        Anything that `numpy.random.default_rng` accepts.

    Returns
    -------
    Forest
        With q = 0 and one root, the first node of the largest weighted degree.

    Examples
    --------
    >>> import kforest as kf, networkx as nx
    >>> tree = kf.sample_spanning_tree(nx.grid_2d_graph(3, 3), rng=0).to_networkx()
    >>> nx.is_tree(tree), (2, 2) in tree
    (True, True)
    """
    prepared = borrow_graph(graph)
    return replace(draw_forest(rooted(prepared, 1), TREE_Q, rng, prepared.nodes), q=0.0)


def rooted(graph: Graph, n_trees: int) -> Operator:
    """D − W without a root that walks find soon. Its forests at `TREE_Q` are trees."""
    if graph.n_components > 1:
        stranger = graph.nodes[int(np.argmax(graph.components > 0))]
        raise ValueError(
            f"a disconnected graph has no spanning tree: this one has {graph.n_components:,} "
            f"components, and no path joins {graph.nodes[0]!r} to {stranger!r}"
        )
    root = int(graph.degrees.argmax())
    check_tree_cost(graph.operator, root, n_trees)
    return graph.operator.with_diagonal(graph.degrees).restricted(np.arange(graph.n_nodes) != root)
