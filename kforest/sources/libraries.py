"""The graph objects of networkx, igraph, rustworkx, NetworKit and libpysal."""

from collections.abc import Mapping
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kforest._kernels.edges import unzip_pairs, unzip_rows
from kforest._support.typing import Symmetrize
from kforest.sources import matrices
from kforest.sources.edges import (
    Edges,
    as_weights,
    attribute_weights,
    graph_from_edges,
    is_weighted,
    missing_weight,
)
from kforest.sources.reading import Reading
from kforest.sources.registry import instance_of


def read_networkx(graph: Any, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    """Straight from the adjacency dictionaries, without building a tuple for each edge."""
    nodes, directed = list(graph), graph.is_directed()
    rows = list(map(dict(graph.adjacency()).__getitem__, nodes))
    is_numbered = set(map(type, nodes)) == {int} and nodes == list(range(len(nodes)))
    ends, attributes = unzip_rows(
        rows, None if is_numbered else dict(zip(nodes, count())), directed
    )
    if graph.is_multigraph():
        ends = np.repeat(ends, np.fromiter(map(len, attributes), np.intp), axis=1)
        attributes = [edge for parallel in attributes for edge in parallel.values()]
    edges = Edges(ends[0], ends[1], nodes)
    weights = attribute_weights(edges, attributes, weight)
    return graph_from_edges(edges, weights, symmetrize, directed=directed, loop_factor=1)


def read_igraph(graph: Any, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    edges, directed = igraph_edges(graph, first_id=0), graph.is_directed()
    if weight in graph.edge_attributes():
        weights = as_weights(edges, graph.es[weight])
    elif weight in (None, "weight") or not graph.ecount():
        weights = None
    else:
        raise missing_weight(weight, graph.edge_attributes())
    loop_factor = 1 if directed else 2  # both ends of an undirected loop count
    return graph_from_edges(edges, weights, symmetrize, directed=directed, loop_factor=loop_factor)


def igraph_edges(graph: Any, first_id: int) -> Edges:
    """The vertices are labelled by their names if these tell them apart, or else numbered."""
    n, names = graph.vcount(), graph.vs["name"] if "name" in graph.vertex_attributes() else []
    tails, heads = unzip_pairs(graph.get_edgelist())
    is_named = len(set(names) - {None}) == n
    return Edges(tails, heads, names if is_named else range(first_id, first_id + n))


def read_rustworkx(graph: Any, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    """An edge's payload is its weight, a dictionary that holds it, or None."""
    edges = _between_indices(np.array(graph.edge_list()), sorted(graph.node_indices()))
    attributes = [
        payload if isinstance(payload, Mapping) else {} if payload is None else {"weight": payload}
        for payload in graph.edges()
    ]
    weights = attribute_weights(edges, attributes, weight)
    directed = instance_of("rustworkx.PyDiGraph")(graph)
    return graph_from_edges(edges, weights, symmetrize, directed=directed)


def read_networkit(graph: Any, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    rows = np.fromiter(chain.from_iterable(graph.iterEdgesWeights()), np.float64).reshape(-1, 3)
    edges = _between_indices(rows[:, :2], list(graph.iterNodes()))
    weights = rows[:, 2] if is_weighted(weight) else None
    return graph_from_edges(edges, weights, symmetrize, directed=graph.isDirected())


def read_libpysal(weights: Any, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    """Spatial weights, as they are transformed at the time."""
    ids = weights.unique_ids if hasattr(weights, "unique_ids") else weights.id_order
    nodes = None if ids is None else list(ids)
    return matrices.read(weights.sparse, weight=weight, symmetrize=symmetrize, nodes=nodes)


def _between_indices(pairs: NDArray[Any], indices: list[int]) -> Edges:
    """The nodes' `indices` ascend, but a node that was removed leaves a gap in them."""
    tails, heads = np.searchsorted(indices, pairs.reshape(-1, 2)).astype(np.int32).T
    return Edges(tails, heads, indices)
