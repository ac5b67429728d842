"""igraph graphs. Vertices are labelled by their names if these tell them apart, else by id."""

from collections.abc import Hashable, Sequence
from typing import Any

from kforest._kernels.edges import unzip_pairs
from kforest._support.typing import Symmetrize
from kforest.sources.edges import as_weights, graph_from_edges, is_instance, missing_weight
from kforest.sources.reading import Reading


def accepts(source: object) -> bool:
    return is_instance(source, "igraph.Graph")


def read(graph: Any, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    nodes = labels(graph) or range(graph.vcount())
    tails, heads = unzip_pairs(graph.get_edgelist())
    if weight in graph.edge_attributes():
        weights = as_weights(graph.es[weight], tails, heads, nodes)
    elif weight in (None, "weight") or not graph.ecount():
        weights = None
    else:
        raise missing_weight(weight, graph.edge_attributes())
    directed = graph.is_directed()
    # Both ends of an undirected loop count.
    return graph_from_edges(
        tails,
        heads,
        weights,
        nodes,
        directed=directed,
        symmetrize=symmetrize,
        loop_factor=2 - directed,
    )


def labels(graph: Any) -> Sequence[Hashable] | None:
    names = graph.vs["name"] if "name" in graph.vertex_attributes() else []
    return names if len(set(names) - {None}) == graph.vcount() else None
