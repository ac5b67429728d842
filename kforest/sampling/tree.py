"""Spanning trees: forests in which one chosen node stops every walk, and no other stops any."""

import sys

import numpy as np

from kforest._kernels.graph import CompiledGraph
from kforest._kernels.stacks import Stacks
from kforest._support.typing import Seed
from kforest.graph import Graph
from kforest.sampling.forest import Forest
from kforest.sampling.limits import MAX_STEPS, check_tree_cost
from kforest.sampling.parallel import draw_key
from kforest.sources import borrow_graph

TREE_Q = sys.float_info.min  # so small that only a node of rate 0 stops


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
    _, compiled = rooted(prepared, 1)
    stacks = Stacks(compiled, MAX_STEPS)
    stacks.sample(draw_key(rng), TREE_Q)
    parent, root, _ = stacks.arrays
    return Forest(0.0, parent, root, len(root) + stacks.n_popped, prepared.nodes)


def rooted(graph: Graph, n_trees: int) -> tuple[int, CompiledGraph]:
    """Return a root that walks find soon, and a graph whose forests at `TREE_Q` are trees to it."""
    if graph.n_components > 1:
        stranger = graph.nodes[int(np.argmax(graph.components > 0))]
        raise ValueError(
            f"a disconnected graph has no spanning tree: this one has {graph.n_components:,} "
            f"components, and no path joins {graph.nodes[0]!r} to {stranger!r}"
        )
    root = int(graph.degrees.argmax())
    check_tree_cost(graph, root, n_trees)
    rates = np.ones(graph.n_nodes)
    rates[root] = 0
    return root, graph.compiled.with_rates(rates)
