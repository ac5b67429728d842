"""What the sources that list edges share: checked weights, and the way from edges to a Graph."""

import struct
import sys
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from kforest._kernels.edges import mirrored_rows
from kforest._support.typing import FloatArray, NodeArray, Symmetrize
from kforest.graph import Graph
from kforest.graph.canonical import assemble, check_size, check_weights, edge_name


def is_graph_of(module: str, source: object) -> bool:
    """Whether `source` is a `module`.Graph. If it is, the module is already imported."""
    graph_class = getattr(sys.modules.get(module), "Graph", None)
    return graph_class is not None and isinstance(source, graph_class)


def missing_weight(weight: str, known: Iterable[object]) -> ValueError:
    """The error for a weight that was asked for by a name that no edge has."""
    names = ", ".join(sorted(map(repr, known))) or "none"
    return ValueError(f"no edge has the attribute {weight!r}; the edges' attributes are: {names}")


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
        if tails[0] == heads[0]:
            return np.zeros(1)
        raise ValueError(
            f"the edge {edge_name(tails[0], heads[0], nodes)} has weight {values[0]!r:.100}, "
            "which is not a real number within the range of float64"
        ) from None


def graph_from_edges(
    tails: NodeArray,
    heads: NodeArray,
    weights: FloatArray,
    nodes: Sequence[Hashable],
    *,
    directed: bool,
    symmetrize: Symmetrize | None,
) -> Graph:
    """The graph with these edges, each listed once. `symmetrize` concerns only directed ones."""
    check_size(len(nodes))
    if not (proper := tails != heads).all():
        tails, heads, weights = tails[proper], heads[proper], weights[proper]
    # Before parallel edges add up, since a sum can hide a negative weight.
    check_weights(tails, heads, weights, nodes)
    n = len(nodes)
    if directed:
        matrix = assemble(tails, heads, weights, n)
        return Graph(matrix, nodes=nodes, symmetrize=symmetrize, borrow=True)
    matrix = sp.csr_array(mirrored_rows(tails, heads, weights, n), shape=(n, n))
    matrix.sum_duplicates()
    return Graph(matrix, nodes=nodes, borrow=True)
