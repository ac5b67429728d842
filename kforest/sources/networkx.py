"""networkx graphs, read straight from their adjacency dictionaries."""

from itertools import chain, count
from typing import Any

import numpy as np

from kforest._kernels.edges import look_up, unzip_rows
from kforest._support.typing import Symmetrize
from kforest.graph import Graph
from kforest.sources.edges import as_weights, graph_from_edges, is_graph_of, missing_weight


def accepts(source: object) -> bool:
    return is_graph_of("networkx", source)


def read(graph: Any, *, weight: str | None, symmetrize: Symmetrize | None) -> Graph:
    nodes, directed = list(graph), graph.is_directed()
    rows = list(map(dict(graph.adjacency()).__getitem__, nodes))
    is_numbered = set(map(type, nodes)) == {int} and nodes == list(range(len(nodes)))
    ends, edges = unzip_rows(rows, None if is_numbered else dict(zip(nodes, count())), directed)
    if graph.is_multigraph():
        ends = np.repeat(ends, np.fromiter(map(len, edges), np.intp), axis=1)
        edges = [edge for parallel in edges for edge in parallel.values()]
    tails, heads = ends
    if weight not in (None, "weight") and edges and not any(weight in edge for edge in edges):
        raise missing_weight(str(weight), set(chain.from_iterable(edges)))
    if weight is None or not any(edges):
        weights = np.ones(len(edges))
    else:
        weights = as_weights(look_up(edges, weight, 1.0), tails, heads, nodes)
    return graph_from_edges(tails, heads, weights, nodes, directed=directed, symmetrize=symmetrize)
