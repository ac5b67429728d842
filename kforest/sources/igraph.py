"""igraph graphs. Vertices are labelled by their names if these tell them apart, else by id."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from kforest._kernels.edges import unzip_pairs
from kforest._support.typing import Symmetrize
from kforest.graph import Graph
from kforest.sources.edges import as_weights, graph_from_edges, is_graph_of, missing_weight


def accepts(source: object) -> bool:
    return is_graph_of("igraph", source)


def read(graph: Any, *, weight: str | None, symmetrize: Symmetrize | None) -> Graph:
    nodes = _labels(graph)
    tails, heads = unzip_pairs(graph.get_edgelist())
    if weight in graph.edge_attributes():
        weights = as_weights(graph.es[weight], tails, heads, nodes)
    elif weight in (None, "weight") or not graph.ecount():
        weights = np.ones(graph.ecount())
    else:
        raise missing_weight(str(weight), graph.edge_attributes())
    return graph_from_edges(
        tails, heads, weights, nodes, directed=graph.is_directed(), symmetrize=symmetrize
    )


def _labels(graph: Any) -> Sequence[Hashable]:
    names = graph.vs["name"] if "name" in graph.vertex_attributes() else []
    return names if len(set(names) - {None}) == graph.vcount() else range(graph.vcount())
