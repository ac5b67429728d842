"""libpysal's spatial weights, as they are transformed at the time."""

from typing import Any

from kforest._support.typing import Symmetrize
from kforest.sources import matrices
from kforest.sources.edges import is_instance
from kforest.sources.reading import Reading


def accepts(source: object) -> bool:
    return is_instance(source, "libpysal.weights.W", "libpysal.weights.WSP", "libpysal.graph.Graph")


def read(weights: Any, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    ids = weights.unique_ids if hasattr(weights, "unique_ids") else weights.id_order
    nodes = None if ids is None else list(ids)
    return matrices.read(weights.sparse, weight=weight, symmetrize=symmetrize, nodes=nodes)
