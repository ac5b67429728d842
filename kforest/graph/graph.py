"""The validated graph that every sampler and estimator reads."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, TypeVar, get_args

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from kforest._kernels.scan import are_equal, scan
from kforest._support.memory import require_memory
from kforest._support.typing import FloatArray, Laplacian, NodeArray, Symmetrize
from kforest.graph.canonical import Labels, canonical_adjacency, check_weights, matrix_entries
from kforest.graph.operator import Couplings, Operator

ArrayT = TypeVar("ArrayT", bound=NDArray[Any])


class Graph:
    """An immutable undirected graph with positive weights. Make one with `as_graph`.

    Preparing a graph once saves the work of reading and checking it at every call.

    Attributes
    ----------
    n_nodes, n_edges, n_components : int
    nodes : sequence
        The labels, in the order of every array that kforest returns.
    edges : ndarray
        Of shape (n_edges, 2): the positions in `nodes` of each edge's ends, the smaller first. They
        are in the order of the upper triangle of `adjacency`, row by row.
    degrees : ndarray
        The weighted degrees w(x).
    adjacency : scipy.sparse.csr_array
        The weight matrix W, read-only.
    laplacian : {"combinatorial", "normalized"}
        Whether the spectrum is that of D − W or of D^(−1/2) (D − W) D^(−1/2).
    loops : ndarray or None
        What self-loops add to each degree in the two factors D^(−1/2), if the source counts any.
    loop_factor : int
        How many times the source counts a loop's weight in `loops`.
    rates : ndarray
        The Laplacian's diagonal. All eigenvalues lie between 0 and twice its maximum.
    components : ndarray
        The number of each node's connected component.

    Examples
    --------
    >>> import kforest as kf, numpy as np
    >>> kf.as_graph(np.array([[0, 2], [2, 0]]))
    <Graph: 2 nodes, 1 edges, combinatorial Laplacian>
    """

    nodes: Sequence[Hashable]
    laplacian: Laplacian
    loops: FloatArray | None
    loop_factor: int
    operator: Operator

    def __init__(
        self,
        matrix: Any,
        *,
        nodes: Sequence[Hashable] | None = None,
        symmetrize: Symmetrize | None = None,
        laplacian: Laplacian = "combinatorial",
        loops: FloatArray | None = None,
        loop_factor: int = 1,
        borrow: bool = False,
    ) -> None:
        if laplacian not in get_args(Laplacian):
            raise ValueError(f"laplacian must be one of {get_args(Laplacian)}, not {laplacian!r}")
        rows = _rows_of(matrix, copy=not borrow) if symmetrize is None else None
        if rows is None or (sums := scan(*rows)) is None:
            rows = _rows_of(canonical_adjacency(matrix, nodes, symmetrize), copy=False)
            assert rows is not None
            sums = scan(*rows)
            assert sums is not None
        degrees, fingerprints = _read_only(sums[0]), _read_only(sums[1])
        if nodes is not None and len(nodes) != len(degrees):
            raise ValueError(f"there are {len(nodes)} labels for {len(degrees)} nodes")
        _check_range(degrees, laplacian)
        loops = _read_only(loops.astype(np.float64)) if loops is not None and loops.any() else None
        diagonal = degrees if laplacian == "combinatorial" else _normalized(degrees, loops, nodes)
        vars(self).update(
            nodes=range(len(degrees)) if nodes is None else _frozen(nodes),
            laplacian=laplacian,
            loops=loops,
            loop_factor=loop_factor,
            operator=Operator(rows, degrees, diagonal, fingerprints),
        )

    @property
    def n_nodes(self) -> int:
        return self.operator.n_nodes

    @property
    def n_edges(self) -> int:
        return self.operator.n_edges

    @cached_property
    def edges(self) -> NodeArray:
        offsets, heads, _ = self.operator.couplings
        tails = np.repeat(np.arange(self.n_nodes, dtype=np.int32), np.diff(offsets))
        is_upper = tails < heads
        return _read_only(np.column_stack([tails[is_upper], heads[is_upper]]))

    @property
    def n_components(self) -> int:
        return len(self.operator.component_sizes)

    @property
    def components(self) -> NodeArray:
        return self.operator.components

    @property
    def degrees(self) -> FloatArray:
        return self.operator.degrees

    @property
    def rates(self) -> FloatArray:
        return self.operator.diagonal

    @property
    def adjacency(self) -> sp.csr_array:
        return self.operator.adjacency

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Graph is immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.adjacency, self.nodes, self.laplacian, self.loops, self.loop_factor)

    def __repr__(self) -> str:
        sizes = f"{self.n_nodes:,} nodes, {self.n_edges:,} edges"
        return f"<Graph: {sizes}, {self.laplacian} Laplacian>"


def _rows_of(matrix: Any, *, copy: bool) -> Couplings | None:
    """Return arrays that are safe to scan, or None if `matrix` is not plain CSR or dense."""
    indptr: NDArray[Any]
    if isinstance(matrix, sp.csr_array | sp.csr_matrix):
        indptr, indices, data = matrix.indptr, matrix.indices, matrix.data
    elif isinstance(matrix, np.ndarray):
        rows, columns, data = matrix_entries(matrix)
        indptr, indices = rows.searchsorted(np.arange(len(matrix) + 1)), columns.astype(np.int32)
        copy = False
    else:
        return None
    n = matrix.shape[0]
    if not (
        0 < n < 2**31
        and (matrix.shape, indptr.shape, indices.shape) == ((n, n), (n + 1,), (data.size,))
        and data.ndim == 1
        and indptr.dtype.kind == indices.dtype.kind == "i"
        and np.can_cast(data.dtype, np.float64)
        and (indices.itemsize <= 4 or 0 <= indices.min(initial=0) <= indices.max(initial=0) < n)
    ):
        return None
    require_memory(24 * n, f"a graph of {n:,} nodes")

    def typed(array: NDArray[Any], dtype: type) -> NDArray[Any]:
        return _read_only(array.astype(dtype, order="C", copy=copy or not array.flags.aligned))

    common = _common_value(data)
    weights = typed(data, np.float64) if common is None else common
    return Couplings(typed(indptr, np.int64), typed(indices, np.int32), weights)


def _normalized(degrees: FloatArray, loops: FloatArray | None, nodes: Labels) -> FloatArray:
    """The normalized Laplacian's diagonal: each degree over its mass, which includes the loops."""
    if loops is None:
        return _read_only(np.sign(degrees))
    everyone = np.arange(len(degrees))
    check_weights(everyone, everyone, loops, nodes)
    masses = degrees + loops
    diagonal = np.divide(degrees, masses, out=np.zeros_like(degrees), where=degrees > 0)
    _check_range(masses, "normalized")
    if np.count_nonzero(diagonal) < np.count_nonzero(degrees):
        raise ValueError("a self-loop outweighs its node's edges beyond the range of float64")
    return _read_only(diagonal)


def _check_range(degrees: FloatArray, laplacian: Laplacian) -> None:
    """Leave float64 room for the sums of degrees, and for their reciprocals."""
    extremes = [degrees.max()]
    if laplacian == "normalized":
        extremes.append(degrees.min(where=degrees > 0, initial=1))
    for degree in extremes:
        if degree and not 1e-300 <= degree <= 1e302:
            raise ValueError(
                f"a degree of {degree:g} is outside 1e-300 to 1e302: rescale the weights"
            )


def _common_value(data: NDArray[Any]) -> float | None:
    if not len(data):
        return 1.0
    is_plain = data.dtype == np.float64 and data.flags.c_contiguous and data.flags.aligned
    return float(data[0]) if (are_equal(data) if is_plain else data.min() == data.max()) else None


def _read_only(array: ArrayT) -> ArrayT:
    view = array.view()
    view.setflags(write=False)
    return view


def _frozen(nodes: Sequence[Hashable]) -> Sequence[Hashable]:
    return tuple(nodes) if isinstance(nodes, list) else nodes


def _restore(
    adjacency: sp.csr_array,
    nodes: Labels,
    laplacian: Laplacian,
    loops: FloatArray | None = None,
    loop_factor: int = 1,
) -> Graph:
    return Graph(
        adjacency,
        nodes=nodes,
        laplacian=laplacian,
        loops=loops,
        loop_factor=loop_factor,
        borrow=True,
    )
