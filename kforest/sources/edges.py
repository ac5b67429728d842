"""What the sources that list edges share: checked weights, and the way from edges to a Graph."""

import struct
import sys
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from kforest._kernels.edges import look_up, mirrored_rows
from kforest._support.typing import FloatArray, NodeArray, Symmetrize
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


class RowError(ValueError):
    """A fault in one row of a table, which its reader knows how to point at."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(fault)
        self.row = row


def is_instance(source: object, *classes: str) -> bool:
    """Whether `source` is of a class such as "igraph.Graph". If so, its module is imported."""
    for path in classes:
        module, _, name = path.rpartition(".")
        if module in sys.modules and isinstance(source, getattr(sys.modules[module], name, ())):
            return True
    return False


def missing_weight(weight: object, known: Iterable[object]) -> ValueError:
    """The error for a weight that was asked for by a name that no edge has."""
    names = ", ".join(sorted(map(repr, known))) or "none"
    return ValueError(f"no edge has the attribute {weight!r}; the edges' attributes are: {names}")


def is_weighted(weight: object) -> bool:
    """Whether to use the weights of a source that has only one kind, and no name for them."""
    if weight not in (None, "weight"):
        raise missing_weight(weight, ["weight"])
    return weight is not None


def as_weights(
    values: list[Any], tails: NDArray[Any], heads: NDArray[Any], nodes: Sequence[Hashable]
) -> FloatArray:
    """Python numbers as float64. NumPy's own cast would let None and "1" through."""
    try:
        return np.frombuffer(struct.pack(f"{len(values)}d", *values))
    except (struct.error, OverflowError):
        if len(values) > 1:  # halve the list until the culprit stands alone
            halves = slice(len(values) // 2), slice(len(values) // 2, None)
            return np.concatenate(
                [as_weights(values[s], tails[s], heads[s], nodes) for s in halves]
            )
        if tails[0] == heads[0]:  # refused only where a loop counts
            return np.full(1, np.nan)
        raise ValueError(
            f"the edge {edge_name(tails[0], heads[0], nodes)} has weight {values[0]!r:.100}, "
            "which is not a real number within the range of float64"
        ) from None


def attribute_weights(
    edges: list[Any],
    weight: Hashable,
    tails: NDArray[Any],
    heads: NDArray[Any],
    nodes: Sequence[Hashable],
) -> FloatArray | None:
    """One attribute of each edge, or 1 where it is absent. None if no edge has the default one."""
    if weight is not None and any(edges) and any(weight in edge for edge in edges):
        return as_weights(look_up(edges, weight, 1.0), tails, heads, nodes)
    if weight not in (None, "weight") and edges:
        raise missing_weight(weight, set(chain.from_iterable(edges)))
    return None


def graph_from_edges(
    tails: NodeArray,
    heads: NodeArray,
    weights: FloatArray | None,
    nodes: Sequence[Hashable],
    *,
    directed: bool,
    symmetrize: Symmetrize | None,
    loop_factor: int = 0,
) -> Reading:
    """The graph with these edges, each listed once. `symmetrize` concerns only directed ones.

    The source's library counts a self-loop `loop_factor` times in its node's degree.
    """
    n = len(nodes)
    check_size(n)
    weights = np.ones(len(tails)) if weights is None else weights
    if as_matrix.get():  # where every library puts a loop's weight once
        check_weights(tails, heads, weights, nodes, signed=True)
        arcs = assemble(tails, heads, weights, n)
        if directed:
            return symmetric(arcs, nodes, symmetrize)
        return symmetric(arcs + assemble(heads, tails, weights * (tails != heads), n), nodes)
    loops = None
    if not (proper := tails != heads).all():
        if loop_factor:
            own = weights[~proper] * (loop_factor * (2 if directed and symmetrize == "sum" else 1))
            loops = np.bincount(tails[~proper], np.where(own < 0, np.nan, own), n).astype(float)
        tails, heads, weights = tails[proper], heads[proper], weights[proper]
    # Before parallel edges add up, since a sum can hide a negative weight.
    check_weights(tails, heads, weights, nodes)
    if directed:
        matrix = assemble(tails, heads, weights, n)
        return Graph(matrix, nodes=nodes, symmetrize=symmetrize, loops=loops, borrow=True)
    matrix = sp.csr_array(mirrored_rows(tails, heads, weights, n), shape=(n, n))
    matrix.sum_duplicates()
    return Graph(matrix, nodes=nodes, loops=loops, loop_factor=loop_factor or 1, borrow=True)


def graph_from_rows(
    tails: NodeArray,
    heads: NodeArray,
    weights: FloatArray | None,
    nodes: Sequence[Hashable],
    symmetrize: Symmetrize | None,
    *,
    undirected: bool = False,
) -> Reading:
    """The graph of a list that may give an edge in one direction or in both.

    Without weights, a pair is one edge however often it is listed. With weights, repeats add up,
    and two equal directions are one edge. `symmetrize` reads the rows as arcs instead, unless
    the list says that it is `undirected` and bears that out.
    """
    check_size(len(nodes))
    signed = as_matrix.get()
    proper, build = (tails != heads) | signed, symmetric if signed else partial(Graph, borrow=True)
    if weights is None:
        arcs = assemble(tails, heads, proper, len(nodes))  # as booleans, repeats add up to True
        return build(arcs + arcs.T, nodes=nodes)
    check_rows(weights)
    arcs = assemble(tails, heads, weights * proper, len(nodes))
    if symmetrize is None or undirected:
        reverse = arcs.T.tocsr()
        merged = (
            arcs + (reverse - reverse.multiply(arcs.astype(bool)))
            if signed
            else arcs.maximum(reverse)
        )
        is_one_way = merged.nnz == 2 * arcs.nnz
        pair = (
            None if is_one_way else unequal_pair(arcs.multiply(reverse.astype(bool)), signed=signed)
        )
        if pair is None:
            return build(merged, nodes=nodes)
        if symmetrize is None:
            row = int(np.argmax((tails == pair[0]) & (heads == pair[1])))
            raise RowError(row, asymmetry_message(arcs, *pair, nodes, signed=signed))
    return build(arcs, nodes=nodes, symmetrize=symmetrize)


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
