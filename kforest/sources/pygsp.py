"""PyGSP graphs, and names such as "pygsp:Minnesota" for those that it builds."""

import inspect
import warnings
from typing import Any

from kforest._support.optional import require
from kforest._support.typing import Symmetrize
from kforest.graph import Graph
from kforest.sources import matrices
from kforest.sources.reading import Reading

_PREFIX = "pygsp:"
_SEED = 0  # a name stands for one graph, in every run


def read(graph: Any, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    # W, never L: that may be normalized, and it has already symmetrized a directed graph.
    symmetrize = symmetrize if symmetrize and graph.is_directed() else None
    found = matrices.read(graph.W, weight=weight, symmetrize=symmetrize)
    if not isinstance(found, Graph):
        return found
    loops = graph.W.diagonal() != 0 if weight is None else graph.W.diagonal()
    loops = loops * (2.0 if symmetrize == "sum" else 1.0)
    return Graph(found.adjacency, laplacian=graph.lap_type, loops=loops, borrow=True)


def accepts_name(source: object) -> bool:
    return isinstance(source, str) and source.startswith(_PREFIX)


def read_name(source: str, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    graphs = require("pygsp.graphs")
    builders: dict[str, Any] = {
        name: builder
        for name, builder in inspect.getmembers(graphs, inspect.isclass)
        if issubclass(builder, graphs.Graph) and _needs_no_arguments(builder)
    }
    for name, builder in builders.items():
        if name.lower() == source.removeprefix(_PREFIX).lower():
            # PyGSP's use of SciPy is nothing that our caller could mend.
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                is_random = "seed" in inspect.signature(builder).parameters
                graph = builder(seed=_SEED) if is_random else builder()
            return read(graph, weight=weight, symmetrize=symmetrize)
    raise ValueError(f"there is no graph {source!r}; PyGSP has: {', '.join(builders)}")


def _needs_no_arguments(builder: type) -> bool:
    try:
        inspect.signature(builder).bind()
    except TypeError:
        return False
    return True
