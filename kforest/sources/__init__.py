"""The one door through which anything becomes a Graph."""

from typing import Any, get_args

import scipy.sparse as sp

from kforest._support.typing import Laplacian, Symmetrize
from kforest.graph import Graph
from kforest.graph.canonical import check_symmetrize
from kforest.sources import files, igraph, matrices, networkx, pygsp
from kforest.sources.registry import find_reader, register_source

__all__ = ["as_graph", "borrow_graph", "register_source"]


def as_graph(
    source: Any,
    *,
    weight: str | None = "weight",
    symmetrize: Symmetrize | None = None,
    laplacian: Laplacian | None = None,
) -> Graph:
    """Read and validate a graph once, for any number of later calls.

    Parallel edges add up. Self-loops and edges of weight zero are dropped; their nodes stay.

    Parameters
    ----------
    source : object
        A networkx, igraph or PyGSP graph; a SciPy sparse matrix or a NumPy array, holding
        weights or a Laplacian; a path; a name such as ``"pygsp:Minnesota"``; a `Graph`; or
        anything added by `register_source`. It is never changed, and may change afterwards.
    weight : str or None
        The edge attribute or the file's column that holds the weights. A graph without the
        default one is unweighted; any other name must exist. None ignores the weights.
    symmetrize : {"sum", "mean", "max"}, optional
        Replace the weights W of a directed source by W + Wᵀ, (W + Wᵀ)/2 or max(W, Wᵀ). Without
        it, asymmetry is an error. A matrix counts as directed, so "sum" doubles a symmetric
        one; a source that declares itself undirected is left as it is.
    laplacian : {"combinatorial", "normalized"}, optional
        Whether later calls study D − W or I − D^(−1/2) W D^(−1/2). The default is
        "combinatorial", except that a `Graph` keeps the one it has.

    Returns
    -------
    Graph

    Examples
    --------
    >>> import numpy as np
    >>> import kforest as kf
    >>> arcs = np.array([[0, 2, 0], [1, 0, 4], [0, 0, 0]])
    >>> kf.as_graph(arcs, symmetrize="sum").degrees
    array([3., 7., 4.])
    """
    check_symmetrize(symmetrize)
    if laplacian is not None and laplacian not in get_args(Laplacian):
        raise ValueError(f"laplacian must be 'combinatorial' or 'normalized', not {laplacian!r}")
    if not isinstance(source, Graph):
        graph = find_reader(source)(source, weight=weight, symmetrize=symmetrize)
        if not isinstance(graph, Graph):
            raise TypeError(f"a source's reader must return a Graph, not {type(graph).__name__}")
    elif weight == "weight":
        graph = source
    else:
        graph = matrices.read(source.adjacency, weight=weight, symmetrize=None, nodes=source.nodes)
        laplacian = laplacian or source.laplacian
    if laplacian is None or laplacian == graph.laplacian:
        return graph
    return Graph(graph.adjacency, nodes=graph.nodes, laplacian=laplacian, borrow=True)


def borrow_graph(source: Any) -> Graph:
    """`as_graph` for the length of one call: the result may share a matrix's arrays."""
    if isinstance(source, Graph):
        return source
    return Graph(source, borrow=True) if sp.issparse(source) else as_graph(source)


register_source("paths", accepts=files.accepts, read=files.read)
register_source("SciPy and NumPy matrices", accepts=matrices.accepts, read=matrices.read)
register_source("networkx", accepts=networkx.accepts, read=networkx.read)
register_source("igraph", accepts=igraph.accepts, read=igraph.read)
register_source("PyGSP", accepts=pygsp.accepts, read=pygsp.read)
register_source("'pygsp:NAME'", accepts=pygsp.accepts_name, read=pygsp.read_name)
