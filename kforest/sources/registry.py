"""The list of graph sources, and the plugins that add to it."""

import inspect
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from kforest.graph import Graph
from kforest.graph.symmetric import Symmetric
from kforest.sources.reading import Reading

ENTRY_POINT_GROUP = "kforest.sources"

Reader: TypeAlias = Callable[..., Reading]


class _Source(NamedTuple):
    accepts: Callable[[Any], bool]
    read: Reader


_sources: dict[str, _Source] = {}
_lock = threading.RLock()  # reentrant, since a plugin registers while it is being loaded
_plugins_loaded = False


def register_source(name: str, *, accepts: Callable[[Any], bool], read: Reader) -> None:
    """Teach `as_graph`, and so every function that takes a graph, a new kind of source.

    Parameters
    ----------
    name : str
        What error messages call this kind of source. A name that is taken is replaced.
    accepts : callable
        ``accepts(source)`` tells whether `read` understands `source`. The latest registration
        is asked first.
    read : callable
        ``read(source, *, weight, symmetrize)`` returns a `Graph`. It receives the options of
        `as_graph`, and will often end by calling it on a simpler source. ``ends``, ``header``
        and ``bipartite`` are passed only when they are set, and refused if it does not take them.
        `as_operator` gives that graph's adjacency matrix.

    Notes
    -----
    An installed package registers its sources through the entry-point group
    ``kforest.sources``, by naming a function without arguments that calls this one.

    Examples
    --------
    >>> import numpy as np
    >>> import kforest as kf
    >>> kf.register_source(
    ...     "'clique:N'",
    ...     accepts=lambda source: isinstance(source, str) and source.startswith("clique:"),
    ...     read=lambda name, **options: kf.as_graph(np.ones([int(name[7:])] * 2), **options),
    ... )
    >>> kf.as_graph("clique:5").n_edges
    10
    """
    if not (callable(accepts) and callable(read)):
        raise TypeError("accepts and read must be callable")
    with _lock:
        _sources.pop(name, None)
        _sources[name] = _Source(accepts, read)


def instance_of(*classes: str) -> Callable[[object], bool]:
    """A test for classes such as "igraph.Graph", which imports nothing.

    No object can be of a class whose module has not been imported.
    """
    paths = [path.rpartition(".") for path in classes]
    return lambda source: any(
        isinstance(source, getattr(sys.modules.get(module), name, ())) for module, _, name in paths
    )


def read_source(source: object, **options: Any) -> Reading:
    """Read `source` as the latest registration that accepts it does."""
    graph = call_reader(_find_reader(source), source, **options)
    if not isinstance(graph, Graph | Symmetric):
        raise TypeError(f"a source's reader must return a Graph, not {type(graph).__name__}")
    return graph


def call_reader(read: Reader, source: object, **options: Any) -> Reading:
    """Every reader takes `weight` and `symmetrize`. Refuse any other option that it does not."""
    for name in sorted(options.keys() - {"weight", "symmetrize"}):
        try:
            inspect.signature(read).bind_partial(**{name: None})
        except TypeError:
            raise ValueError(f"the option {name} does not apply to this kind of source") from None
    return read(source, **options)


def _find_reader(source: object) -> Reader:
    with _lock:
        _load_plugins()
        sources = _sources.copy()
    for name, (accepts, read) in reversed(sources.items()):
        try:
            if accepts(source):
                return read
        except Exception as error:
            _skip(name, error)
    raise TypeError(
        f"cannot read a graph from an object of type {type(source).__name__}; "
        f"the known sources are: {', '.join(sources)}. kforest.register_source adds others"
    )


def _load_plugins() -> None:
    global _plugins_loaded
    if _plugins_loaded:
        return
    from importlib.metadata import entry_points

    plugins = entry_points(group=ENTRY_POINT_GROUP)
    _plugins_loaded = True
    for plugin in plugins:
        try:
            plugin.load()()
        except Exception as error:
            _skip(plugin.name, error)


def _skip(name: str, error: Exception) -> None:
    warnings.warn(f"skipping the broken graph source {name!r}: {error!r}", stacklevel=2)
