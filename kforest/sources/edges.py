"""What the sources that list edges share: checked weights, and the way from edges to a Graph."""

import struct
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from kforest._kernels.edges import mirrored_rows
from kforest._support.typing import BoolArray, FloatArray, NodeArray, Symmetrize
from kforest.graph import Graph
from kforest.graph.canonical import (
    assemble,
    asymmetry_message,
    check_size,
    check_weights,
    edge_name,
    signed_advice,
    unequal_pair,
)
from kforest.graph.symmetric import symmetric
from kforest.sources.reading import Reading, as_matrix


class Edges(NamedTuple):
    """The two ends of each edge, as positions in `nodes`."""

    tails: NodeArray
    heads: NodeArray
    nodes: Sequence[Hashable]

    def select(self, which: slice | BoolArray) -> "Edges":
        return Edges(self.tails[which], self.heads[which], self.nodes)


class RowError(ValueError):
    """A fault in one row of a table, which its reader knows how to point at."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(fault)
        self.row = row


def missing_weight(weight: object, known: Iterable[object]) -> ValueError:
    """The error for a weight that was asked for by a name that no edge has."""
    names = ", ".join(sorted(map(repr, known))) or "none"
    return ValueError(f"no edge has the attribute {weight!r}; the edges' attributes are: {names}")


def is_weighted(weight: object) -> bool:
    """Whether to use the weights of a source that has only one kind, and no name for them."""
    if weight not in (None, "weight"):
        raise missing_weight(weight, ["weight"])
    return weight is not None


def as_weights(edges: Edges, values: list[Any]) -> FloatArray:
    """Python numbers as float64. NumPy's own cast would let None and "1" through."""
    try:
        return np.frombuffer(struct.pack(f"{len(values)}d", *values))
    except (struct.error, OverflowError):
        if len(values) > 1:  # bisect for the first value that is no number
            halves = slice(len(values) // 2), slice(len(values) // 2, None)
            return np.concatenate([as_weights(edges.select(half), values[half]) for half in halves])
        (x,), (y,), nodes = edges
        if x == y:  # a loop is refused later, and only if its weight is used
            return np.full(1, np.nan)
        raise ValueError(
            f"the edge {edge_name(x, y, nodes)} has weight {values[0]!r:.100}, "
            "which is not a real number within the range of float64"
        ) from None


def attribute_weights(edges: Edges, attributes: list[Any], weight: Hashable) -> FloatArray | None:
    """One attribute of each edge, or 1 where it is absent. None if no edge has the default one."""
    if weight is not None and any(attributes) and any(weight in each for each in attributes):
        return as_weights(edges, [each.get(weight, 1.0) for each in attributes])
    if weight not in (None, "weight") and attributes:
        raise missing_weight(weight, set(chain.from_iterable(attributes)))
    return None


def graph_from_edges(
    edges: Edges,
    weights: FloatArray | None,
    symmetrize: Symmetrize | None,
    *,
    directed: bool,
    loop_factor: int = 0,
) -> Reading:
    """The graph with these edges, each listed once. `symmetrize` concerns only directed ones.

    The source's library counts a self-loop `loop_factor` times in its node's degree.
    """
    tails, heads, nodes = edges
    check_size(n := len(nodes))
    weights = np.ones(len(tails)) if weights is None else weights
    if as_matrix.get():  # every library puts a loop's weight on the diagonal once
        check_weights(tails, heads, weights, nodes, signed=True)
        arcs = assemble(tails, heads, weights, n)
        if directed:
            return symmetric(arcs, nodes, symmetrize)
        return symmetric(arcs + assemble(heads, tails, weights * (tails != heads), n), nodes)
    loops = None
    if (is_loop := tails == heads).any():
        if loop_factor:
            own = weights[is_loop] * (loop_factor * (2 if directed and symmetrize == "sum" else 1))
            loops = np.bincount(tails[is_loop], np.where(own < 0, np.nan, own), n).astype(float)
        tails, heads, weights = tails[~is_loop], heads[~is_loop], weights[~is_loop]
    # Before parallel edges add up, since a sum can hide a negative weight.
    check_weights(tails, heads, weights, nodes)
    if directed:
        matrix = assemble(tails, heads, weights, n)
        return Graph(matrix, nodes=nodes, symmetrize=symmetrize, loops=loops, borrow=True)
    matrix = sp.csr_array(mirrored_rows(tails, heads, weights, n), shape=(n, n))
    matrix.sum_duplicates()
    return Graph(matrix, nodes=nodes, loops=loops, loop_factor=loop_factor or 1, borrow=True)


def graph_from_rows(
    edges: Edges,
    weights: FloatArray | None,
    symmetrize: Symmetrize | None,
    *,
    undirected: bool = False,
) -> Reading:
    """The graph of a list that may give an edge in one direction or in both.

    Without weights, a pair is one edge however often it is listed. With weights, repeats add up,
    and two equal directions are one edge. `symmetrize` reads the rows as arcs instead, unless
    the list says that it is `undirected` and bears that out.
    """
    tails, heads, nodes = edges
    check_size(len(nodes))
    signed = as_matrix.get()
    validated = symmetric if signed else partial(Graph, borrow=True)
    is_kept = (tails != heads) | signed  # only a matrix keeps its diagonal
    if weights is None:
        arcs = assemble(tails, heads, is_kept, len(nodes))  # as booleans, repeats add up to True
        return validated(arcs + arcs.T, nodes=nodes)
    check_rows(weights)
    arcs = assemble(tails, heads, weights * is_kept, len(nodes))
    if symmetrize is None or undirected:
        merged, conflict = _merge_directions(arcs, signed)
        if conflict is None:
            return validated(merged, nodes=nodes)
        if symmetrize is None:
            row = int(np.argmax((tails == conflict[0]) & (heads == conflict[1])))
            raise RowError(row, asymmetry_message(arcs, *conflict, nodes, signed=signed))
    return validated(arcs, nodes=nodes, symmetrize=symmetrize)


def check_rows(weights: FloatArray) -> None:
    """Refuse a weight that is NaN, infinite, or negative in a graph, naming its row."""
    signed = as_matrix.get()
    if not (valid := np.isfinite(weights) & (signed or weights >= 0)).all():
        row = int(valid.argmin())
        raise RowError(
            row,
            f"the weight is {weights[row]:g}, and cannot be {'' if signed else 'negative, '}NaN or "
            f"infinite; weight=None ignores the weights{signed_advice(weights[row])}",
        )


def _merge_directions(
    arcs: sp.csr_array, signed: bool
) -> tuple[sp.csr_array, tuple[int, int] | None]:
    """`arcs` with their missing reverses, and a pair whose two directions differ, if any."""
    reverse = arcs.T.tocsr()
    if signed:
        merged = arcs + (reverse - reverse.multiply(arcs.astype(bool)))
    else:
        merged = arcs.maximum(reverse)
    if merged.nnz == 2 * arcs.nnz:  # no pair is listed both ways
        return merged, None
    return merged, unequal_pair(arcs.multiply(reverse.astype(bool)), signed=signed)
