"""The core of a connected graph: what pendant, series and parallel reductions leave of it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp

from kforest._kernels.graph import CompiledGraph
from kforest._kernels.reduction import Reducer, Removals
from kforest._support.memory import require_memory
from kforest._support.typing import IntArray, NodeArray
from kforest.graph import Graph, Operator
from kforest.sampling.heavy import Capped, cap_heavy_edges
from kforest.sampling.steps import lightest_weight

# Building the core pays once it saves a step for this many of its entries. `Reducer.steps_saved`
# leaves out the returns to the core's nodes, which multiply it several times on meshes and roads.
ENTRIES_PER_STEP = 4
# Binary exponents. A weight above the first stays a normal float through 2³¹ edges in series, and
# a degree below the second is one that a `Graph` may have.
LEAST_EXPONENT, GREATEST_EXPONENT = -960, 1003
CUT_RANGE = 1e12  # of the total degree over a cut, which then keeps four digits at worst
BYTES_PER_ENTRY = 20  # a neighbour, a weight and an alias


@dataclass(frozen=True, eq=False)
class Core:
    """The graph that Wilson's algorithm walks on, and the way back to the whole graph.

    Attributes
    ----------
    operator : Operator
        The core's normalized Laplacian without the node of the largest degree. With a diagonal of
        1, no other node stops a walk at a tiny q, however light its edges.
    graph : CompiledGraph
        The whole graph.
    root : int
        The whole graph's first node of the largest degree.
    log_factor : float
        The logarithm of the whole graph's total weight of trees over the core's.
    nodes, removals
        Where the core's nodes are in the whole graph, and how the others went. None if the core
        is the whole graph.
    """

    operator: Operator
    graph: CompiledGraph
    root: int
    log_factor: float = 0.0
    nodes: NodeArray | None = None
    removals: Removals | None = None

    @property
    def n_nodes(self) -> int:
        return self.graph.n_nodes

    @cached_property
    def capped(self) -> Capped | None:
        return cap_heavy_edges(self.operator)

    def lift(self, parent: NodeArray, key: int) -> NodeArray:
        """Turn a random spanning tree of a smaller core into one of the whole graph."""
        assert self.nodes is not None
        assert self.removals is not None
        lifted = np.empty(self.n_nodes, np.int32)
        lifted[self.nodes] = np.where(parent < 0, -1, self.nodes[parent])
        self.removals.lift(lifted, key, self.root)
        return lifted


_cores: WeakKeyDictionary[Graph, Core] = WeakKeyDictionary()


def core_of(graph: Graph) -> Core:
    """Return the graph's core, which is kept for as long as the graph is."""
    return _cores.get(graph) or _cores.setdefault(graph, _reduce(graph))


def core_for_cuts(graph: Graph, roots: IntArray) -> Core:
    """The core where reductions help, and else the graph itself with a root in each component.

    A cut is computed as a difference of sums of degrees, and loses the digits of their ratio to it.
    Walks on the graph itself take about that ratio in steps, so their limit bounds the loss. Walks
    on a core may skip the light edges, so a core is used only where the weights bound it.
    """
    if graph.n_components == 1 and graph.n_edges:
        is_safe = graph.degrees.sum() / CUT_RANGE < lightest_weight(graph.operator)
        if is_safe and (core := core_of(graph)).nodes is not None:
            return core
    return _unreduced(graph, roots)


def require_connected(graph: Graph, lacking: str) -> None:
    if graph.n_components > 1:
        stranger = graph.nodes[int(np.argmax(graph.components > 0))]
        raise ValueError(
            f"a disconnected graph has no {lacking}: this one has {graph.n_components:,} "
            f"components, and no path joins {graph.nodes[0]!r} to {stranger!r}"
        )


def _reduce(graph: Graph) -> Core:
    require_connected(graph, "spanning tree")
    root = int(graph.degrees.argmax())
    scale = _scale_against_underflow(lightest_weight(graph.operator), graph.degrees[root])
    reducer = Reducer(graph.operator.compiled, scale)
    # A root that can be removed may lie beyond a light edge, which the walks would have to find.
    if reducer.steps_saved * ENTRIES_PER_STEP < reducer.n_entries and not reducer.removes(root):
        del reducer  # and its memory
        return _unreduced(graph, root)

    require_memory(BYTES_PER_ENTRY * reducer.n_entries, "reducing the graph")
    nodes, arrays = reducer.core()
    weights = sp.csr_array(arrays, shape=(len(nodes), len(nodes)))
    weights.sum_duplicates()
    log_factor = reducer.log_factor - (graph.n_nodes - 1) * math.log(scale)
    left = Graph(weights, borrow=True).operator
    walked = _rooted(left, int(left.degrees.argmax()))
    return Core(walked, graph.operator.compiled, root, log_factor, nodes, reducer.removals)


def _scale_against_underflow(lightest: float, largest_degree: float) -> float:
    """A power of two, so that it rounds nothing. It is 1 unless a weight is below 10⁻²⁸⁹."""
    wanted = LEAST_EXPONENT - math.frexp(lightest)[1]
    return 2.0 ** max(0, min(wanted, GREATEST_EXPONENT - math.frexp(largest_degree)[1]))


def _unreduced(graph: Graph, roots: int | IntArray) -> Core:
    walked = _rooted(graph.operator, roots)
    return Core(walked, walked.compiled, int(np.min(roots)))


def _rooted(operator: Operator, roots: int | IntArray) -> Operator:
    """The normalized Laplacian without these nodes. Its forests at `TREE_Q` are spanning trees."""
    active = np.ones(operator.n_nodes, bool)
    active[roots] = False
    return operator.with_diagonal(active.astype(float), active=active)


def heaviest_nodes(operator: Operator) -> IntArray:
    """A node of the largest degree in each component, which walks find soonest.

    Ties are shuffled, because the first node of a mesh tends to lie in a corner.
    """
    labels, largest = operator.components, np.zeros(len(operator.component_sizes))
    np.maximum.at(largest, labels, operator.degrees)
    tied = np.flatnonzero(operator.degrees == largest[labels])
    tied = np.random.default_rng(0).permutation(tied)
    return tied[np.unique(labels[tied], return_index=True)[1]]
