"""NetworKit graphs."""

from itertools import chain
from typing import Any

import numpy as np

from kforest._support.typing import Symmetrize
from kforest.sources.edges import graph_from_edges, is_instance, is_weighted
from kforest.sources.reading import Reading


def accepts(source: object) -> bool:
    return is_instance(source, "networkit.Graph")


def read(graph: Any, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    nodes = list(graph.iterNodes())  # ascending, and a removed node leaves a gap
    edges = np.fromiter(chain.from_iterable(graph.iterEdgesWeights()), np.float64).reshape(-1, 3)
    tails, heads = np.searchsorted(nodes, edges[:, :2]).astype(np.int32).T
    weights = edges[:, 2] if is_weighted(weight) else None
    return graph_from_edges(
        tails, heads, weights, nodes, directed=graph.isDirected(), symmetrize=symmetrize
    )
