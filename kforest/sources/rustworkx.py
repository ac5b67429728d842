"""rustworkx graphs. An edge's payload is its weight, a dictionary that holds it, or None."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kforest._support.typing import Symmetrize
from kforest.sources.edges import attribute_weights, graph_from_edges, is_instance
from kforest.sources.reading import Reading


def accepts(source: object) -> bool:
    return is_instance(source, "rustworkx.PyGraph", "rustworkx.PyDiGraph")


def read(graph: Any, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    nodes = sorted(graph.node_indices())  # a removed node leaves a gap
    pairs = np.array(graph.edge_list()).reshape(-1, 2)
    tails, heads = np.searchsorted(nodes, pairs).astype(np.int32).T
    edges = [
        payload if isinstance(payload, Mapping) else {} if payload is None else {"weight": payload}
        for payload in graph.edges()
    ]
    weights = attribute_weights(edges, weight, tails, heads, nodes)
    directed = is_instance(graph, "rustworkx.PyDiGraph")
    return graph_from_edges(tails, heads, weights, nodes, directed=directed, symmetrize=symmetrize)
