"""Spanning trees: forests in which one chosen node stops every walk, and no other stops any."""

import numpy as np

from kforest._support.typing import Seed
from kforest.sampling.core import core_of
from kforest.sampling.driver import draw_key
from kforest.sampling.forest import Forest, pop_cycles
from kforest.sampling.limits import TREE_Q, check_tree_cost
from kforest.sources import borrow_graph


def sample_spanning_tree(graph: object, *, rng: Seed = None) -> Forest:
    """Draw a spanning tree T with probability proportional to Π_(e∈T) w(e), by Wilson's algorithm.

    Without weights, all trees are equally likely. The graph's kind of Laplacian plays no part.
    Nodes with one or two neighbours are first reduced away, exactly, so a series-parallel graph
    needs no walk whatever its weights. A prepared `Graph` is reduced only once.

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
    core, key = core_of(prepared), draw_key(rng)
    check_tree_cost((core.capped or core).operator, 1)
    parent, root, n_popped = (
        core.capped.pop_cycles(key) if core.capped else pop_cycles(core.operator, TREE_Q, key)
    )
    if len(parent) < prepared.n_nodes:
        parent, root = core.lift(parent, key), np.full(prepared.n_nodes, core.root, np.int32)
    return Forest(0.0, parent, root, len(root) + n_popped, prepared.nodes)
