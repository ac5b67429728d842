"""networkx graphs, read straight from their adjacency dictionaries."""

from itertools import count
from typing import Any

import numpy as np

from kforest._kernels.edges import unzip_rows
from kforest._support.typing import Symmetrize
from kforest.sources.edges import attribute_weights, graph_from_edges, is_instance
from kforest.sources.reading import Reading


def accepts(source: object) -> bool:
    return is_instance(source, "networkx.Graph")


def read(graph: Any, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    nodes, directed = list(graph), graph.is_directed()
    rows = list(map(dict(graph.adjacency()).__getitem__, nodes))
    is_numbered = set(map(type, nodes)) == {int} and nodes == list(range(len(nodes)))
    ends, edges = unzip_rows(rows, None if is_numbered else dict(zip(nodes, count())), directed)
    if graph.is_multigraph():
        ends = np.repeat(ends, np.fromiter(map(len, edges), np.intp), axis=1)
        edges = [edge for parallel in edges for edge in parallel.values()]
    tails, heads = ends
    weights = attribute_weights(edges, weight, tails, heads, nodes)
    return graph_from_edges(
        tails, heads, weights, nodes, directed=directed, symmetrize=symmetrize, loop_factor=1
    )
