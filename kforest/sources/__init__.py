"""`as_graph` and `as_operator`, which turn any source into a Graph or an Operator."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from kforest._support.typing import FloatArray, Laplacian, Symmetrize
from kforest.graph import Graph, Operator
from kforest.graph.canonical import check_symmetrize
from kforest.graph.symmetric import checked_masses, operator_of, symmetric
from kforest.sources import files, frames, libraries, matrices, pygsp, torch
from kforest.sources.reading import Reading, as_matrix
from kforest.sources.registry import call_reader, instance_of, read_source, register_source

__all__ = ["as_graph", "as_operator", "borrow_graph", "borrow_operator", "register_source"]


def as_graph(
    source: Any,
    *,
    weight: str | int | None = "weight",
    symmetrize: Symmetrize | None = None,
    laplacian: Laplacian | None = None,
    ends: Sequence[str | int] | None = None,
    header: bool | None = None,
    bipartite: bool = False,
) -> Graph:
    """Read and validate a graph once, for any number of later calls.

    Parallel edges add up. Self-loops and edges of weight zero are dropped; their nodes stay. In
    the normalized Laplacian, loops count in the degrees as networkx, igraph or PyGSP counts them.

    Parameters
    ----------
    source : object
        A graph of networkx, igraph, PyGSP, rustworkx, NetworKit, PyTorch Geometric or libpysal; a
        square matrix of weights, or a Laplacian; a data frame or a list of edges; a path; a name
        such as ``"pygsp:Minnesota"``; a `Graph`; or anything added by `register_source`. It is
        never changed, and may change afterwards.
    weight : str, int or None
        The edge attribute or the table's column that holds the weights. A graph without the
        default one is unweighted; any other must exist. None ignores the weights.
    symmetrize : {"sum", "mean", "max"}, optional
        Replace the weights W of a directed source by W + Wᵀ, (W + Wᵀ)/2 or max(W, Wᵀ). Without
        it, asymmetry is an error. A matrix counts as directed, so "sum" doubles a symmetric
        one; a source that declares itself undirected is left as it is.
    laplacian : {"combinatorial", "normalized"}, optional
        Whether later calls study D − W or I − D^(−1/2) W D^(−1/2). The default is
        "combinatorial", except that a `Graph` or a PyGSP graph keeps the one it has.
    ends : pair of str or int, optional
        The two columns of a table that hold the ends of each edge, by name or by position from 0.
        By default they are found if there is no doubt.
    header : bool, optional
        Whether the first row of a file is a header or an edge, or whether a data frame's labels
        name its columns or are ignored. By default, as for `ends`.
    bipartite : bool
        Whether a table's two ends are different kinds of node, such as users and items, even
        where their ids are equal. The nodes are then ``("left", id)`` and ``("right", id)``.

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
    >>> kf.as_graph([(1, 1), (1, 2), (2, 2)], bipartite=True).nodes
    (('left', 1), ('left', 2), ('right', 1), ('right', 2))
    """
    if isinstance(source, Operator):
        raise TypeError(
            "this needs a graph, with weights that are positive, and an Operator is a matrix: "
            "pass the graph itself, without as_operator"
        )
    if laplacian is not None and laplacian not in get_args(Laplacian):
        raise ValueError(f"laplacian must be 'combinatorial' or 'normalized', not {laplacian!r}")
    graph = _read(source, weight, symmetrize, ends, header, bipartite, is_matrix=False)
    assert isinstance(graph, Graph)
    if laplacian is None or laplacian == graph.laplacian:
        return graph
    return _like(graph, graph.adjacency, laplacian, graph.loops)


def as_operator(
    source: Any,
    mass: ArrayLike | sp.sparray | sp.spmatrix | None = None,
    weight: str | int | None = "weight",
    symmetrize: Symmetrize | None = None,
    *,
    ends: Sequence[str | int] | None = None,
    header: bool | None = None,
    bipartite: bool = False,
) -> Operator:
    """Take a real symmetric matrix A as it stands, with its signs and its diagonal.

    Functions of a spectrum, a trace or a determinant study a graph's Laplacian, but an operator
    itself. With masses m, it is diag(m)^(−1/2) A diag(m)^(−1/2), whose eigenvalues are those of
    the generalised problem A v = λ diag(m) v.

    Parameters
    ----------
    source : object
        A square matrix in any format, a nested list, a tensor or a matrix file. Anything else that
        `as_graph` accepts gives its adjacency matrix, with negative weights and self-loops kept.
        It is never changed, and may change afterwards.
    mass : array_like or sparse matrix, optional
        A positive number for each node, in the order of `Operator.nodes`: a vector, or a diagonal
        matrix.
    weight, symmetrize, ends, header, bipartite
        As in `as_graph`.

    Returns
    -------
    Operator

    Raises
    ------
    ValueError
        If the matrix is not symmetric, real and finite, or the masses do not suit it.

    Examples
    --------
    >>> import kforest as kf, networkx as nx
    >>> kf.exact_spectrum(kf.as_operator(nx.cycle_graph(4))).eigenvalues()
    array([-2.,  0.,  0.,  2.])
    >>> kf.as_operator([[8, -2], [-2, 1]], mass=[4, 1]).matrix.toarray()
    array([[ 2., -1.],
           [-1.,  1.]])
    """
    if isinstance(source, Operator) and mass is None and weight == "weight":
        return source
    matrix = _read(source, weight, symmetrize, ends, header, bipartite, is_matrix=True)
    if isinstance(matrix, Graph):
        matrix = symmetric(matrix.adjacency, matrix.nodes)
    return operator_of(matrix, None if mass is None else checked_masses(mass, matrix))


def borrow_operator(source: Any) -> Operator:
    """What a call analyses: an `Operator` itself, and the Laplacian of anything else."""
    return source if isinstance(source, Operator) else borrow_graph(source).operator


def borrow_graph(source: Any) -> Graph:
    """`as_graph` for the length of one call: the result may share a matrix's arrays."""
    if isinstance(source, Graph):
        return source
    return Graph(source, borrow=True) if sp.issparse(source) else as_graph(source)


def _read(
    source: Any,
    weight: str | int | None,
    symmetrize: Symmetrize | None,
    ends: Sequence[str | int] | None,
    header: bool | None,
    bipartite: bool,
    *,
    is_matrix: bool,
) -> Reading:
    check_symmetrize(symmetrize)
    if ends is not None and (np.isscalar(ends) or len(ends := tuple(ends)) != 2):
        raise ValueError(f"ends must be a pair of columns, not {ends!r}")
    if header not in (None, True, False) or type(header) is int:  # pandas' header=0 means True
        raise ValueError(f"header must be True, False or None, not {header!r}")
    for_tables = {"ends": ends, "header": header, "bipartite": bipartite or None}
    options: dict[str, Any] = {name: x for name, x in for_tables.items() if x is not None}
    options |= {"weight": weight, "symmetrize": symmetrize}
    before = as_matrix.set(is_matrix)
    try:
        if isinstance(source, Graph | Operator):
            return call_reader(_read_again, source, **options)
        return read_source(source, **options)
    finally:
        as_matrix.reset(before)


def _read_again(graph: Graph | Operator, *, weight: object, symmetrize: object) -> Reading:
    """What was read before is symmetric and has one kind of weight, which None sets to 1."""
    if isinstance(graph, Operator):
        return matrices.read(graph.matrix, weight=weight, symmetrize=None, nodes=graph.nodes)
    if weight == "weight":
        return graph
    found = matrices.read(graph.adjacency, weight=weight, symmetrize=None, nodes=graph.nodes)
    if not isinstance(found, Graph):
        return found
    loops = None if graph.loops is None else (graph.loops != 0) * float(graph.loop_factor)
    return _like(graph, found.adjacency, graph.laplacian, loops)


def _like(
    graph: Graph, adjacency: sp.csr_array, laplacian: Laplacian, loops: FloatArray | None
) -> Graph:
    """A graph on the same nodes, whose loops count in the same way."""
    return Graph(
        adjacency,
        nodes=graph.nodes,
        laplacian=laplacian,
        loops=loops,
        loop_factor=graph.loop_factor,
        borrow=True,
    )


register_source("paths", accepts=files.accepts, read=files.read)
register_source("SciPy and NumPy matrices", accepts=matrices.accepts, read=matrices.read)
register_source("lists of edges", accepts=frames.accepts_rows, read=frames.read_rows)
for _name, _classes, _reader in (
    ("pandas and polars", "pandas.DataFrame polars.DataFrame", frames.read),
    ("tensors", "torch.Tensor", torch.read_tensor),
    ("PyTorch Geometric", "torch_geometric.data.Data", torch.read_data),
    ("rustworkx", "rustworkx.PyGraph rustworkx.PyDiGraph", libraries.read_rustworkx),
    ("NetworKit", "networkit.Graph", libraries.read_networkit),
    (
        "libpysal",
        "libpysal.weights.W libpysal.weights.WSP libpysal.graph.Graph",
        libraries.read_libpysal,
    ),
    ("networkx", "networkx.Graph", libraries.read_networkx),
    ("igraph", "igraph.Graph", libraries.read_igraph),
    ("PyGSP", "pygsp.graphs.Graph", pygsp.read),
):
    register_source(_name, accepts=instance_of(*_classes.split()), read=_reader)
register_source("'pygsp:NAME'", accepts=pygsp.accepts_name, read=pygsp.read_name)
