"""Turn any matrix into a clean adjacency matrix, or say what is wrong with it."""

from collections.abc import Hashable, Sequence
from itertools import chain
from typing import Any, TypeAlias, get_args

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from kforest._support.memory import require_memory
from kforest._support.typing import FloatArray, Symmetrize

Labels: TypeAlias = Sequence[Hashable] | None
Entries: TypeAlias = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]  # rows, columns, values

MAX_NODES = 2**31 - 1
_BYTES_PER_NODE = 64  # offsets, degrees, components and their temporaries
_CANCELLATION = 8  # roundings, which the few terms of an assembled entry may add up to


def canonical_adjacency(matrix: Any, nodes: Labels, symmetrize: Symmetrize | None) -> sp.csr_array:
    """Return `matrix` as sorted, exactly symmetric float64 CSR with positive finite entries.

    Duplicates add up, loops and zeros are dropped, and a Laplacian gives its graph. The result
    shares no memory with `matrix`. `nodes` serves only to name edges in errors.
    """
    check_symmetrize(symmetrize)
    rows, columns, values = matrix_entries(matrix)
    n = matrix.shape[0]
    if nodes is not None and len(nodes) != n:
        raise ValueError(f"there are {len(nodes)} labels for {n} nodes")
    precision = _precision(values.dtype)
    with np.errstate(over="ignore", invalid="ignore"):  # what overflows is refused by name
        values = values.astype(np.float64)
        loops = rows == columns
        diagonal = np.bincount(rows[loops].astype(np.intp), values[loops], n)
        weights = assemble(rows[~loops], columns[~loops], values[~loops], n)
        if _is_laplacian(weights, diagonal, precision):
            weights = -weights
        arcs = weights.tocoo(copy=False)
        check_weights(arcs.row, arcs.col, arcs.data, nodes)
        weights = _symmetric(weights, nodes, symmetrize, precision)
        _check_degrees(weights, nodes)
    return weights


def canonical_matrix(matrix: Any, nodes: Labels, symmetrize: Symmetrize | None) -> sp.csr_array:
    """As `canonical_adjacency`, but the signs and the diagonal stay as they are."""
    rows, columns, values = matrix_entries(matrix)
    with np.errstate(over="ignore", invalid="ignore"):
        entries = assemble(rows, columns, values.astype(np.float64), matrix.shape[0])
        arcs = entries.tocoo(copy=False)
        check_weights(arcs.row, arcs.col, arcs.data, nodes, signed=True)
        entries = _symmetric(entries, nodes, symmetrize, _precision(values.dtype), signed=True)
        _check_degrees(abs(entries), nodes)
    return entries


def assemble(
    rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any], n: int
) -> sp.csr_array:
    """Sorted CSR from entries that are in range: duplicates add up and zeros are dropped."""
    indices = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    matrix = sp.csr_array((values, indices), shape=(n, n))
    matrix.eliminate_zeros()
    return matrix


def matrix_entries(matrix: Any) -> Entries:
    """The stored entries of a square real matrix, possibly as views of its arrays.

    SciPy's conversions trust the index arrays, and some add duplicates in place or in a dtype
    that wraps, so each format is unpacked here with NumPy alone.
    """
    shape = matrix.shape
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"the matrix must be square, but this one has shape {shape}")
    check_size(shape[0])
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"weights must be real numbers, but the matrix has dtype {matrix.dtype}")
    if not hasattr(matrix, "format"):
        return _dense(matrix)
    rows, columns, values = _UNPACKERS[matrix.format](matrix)
    _require(rows.shape == columns.shape == values.shape == (values.size,), "its arrays differ")
    for indices in rows, columns:
        _check_indices(indices, shape[0])
    return rows, columns, values


def check_size(n_nodes: int) -> None:
    """Refuse a number of nodes that no graph can have, or that this machine cannot hold."""
    if n_nodes < 1:
        raise ValueError("the graph has no nodes")
    if n_nodes > MAX_NODES:
        raise ValueError(f"the graph has {n_nodes:,} nodes, and the limit is {MAX_NODES:,}")
    require_memory(_BYTES_PER_NODE * int(n_nodes), f"a graph of {n_nodes:,} nodes")


def check_symmetrize(symmetrize: object) -> None:
    """Refuse an unknown way to symmetrize."""
    if symmetrize is not None and symmetrize not in get_args(Symmetrize):
        raise ValueError(f"symmetrize must be 'sum', 'mean', 'max' or None, not {symmetrize!r}")


def check_weights(
    tails: NDArray[Any],
    heads: NDArray[Any],
    weights: FloatArray,
    nodes: Labels,
    *,
    signed: bool = False,
) -> None:
    """Refuse a weight that is NaN, infinite, or negative unless `signed`, naming its edge."""
    if signed and not (valid := np.isfinite(weights)).all():
        i = np.argmin(valid)
        raise ValueError(
            f"the entry {edge_name(tails[i], heads[i], nodes)} is {weights[i]}: "
            "a matrix must be finite"
        )
    if not signed and weights.size and not (weights.min() >= 0 and weights.max() < np.inf):
        i = np.argmin((weights >= 0) & (weights < np.inf))
        raise ValueError(
            f"the edge {edge_name(tails[i], heads[i], nodes)} has weight {weights[i]}: "
            f"a weight cannot be negative, NaN or infinite{signed_advice(weights[i])}"
        )


def signed_advice(weight: float) -> str:
    return " (as_operator takes a signed matrix as it stands)" if -np.inf < weight < 0 else ""


def unequal_pair(
    weights: sp.csr_array, precision: float = 2.0**-52, *, signed: bool = False
) -> tuple[int, int] | None:
    """The first (x, y) whose weight exceeds that of (y, x) by more than rounding, if any."""
    if signed:
        # Terms that cancel leave a remainder, whose error is in proportion to the rest of its row.
        sizes = abs(weights - sp.diags_array(weights.diagonal()))
        gaps = (weights - weights.T - _tolerance(precision) * sizes.maximum(sizes.T)).tocoo()
        noise = _CANCELLATION * precision * sizes.sum(axis=1)
        (odd,) = np.nonzero(gaps.data > np.minimum(noise[gaps.row], noise[gaps.col]))
        return (int(gaps.row[odd[0]]), int(gaps.col[odd[0]])) if len(odd) else None
    excess = (weights * (1 - _tolerance(precision)) > weights.T).tocoo()
    return (int(excess.row[0]), int(excess.col[0])) if excess.nnz else None


def asymmetry_message(
    weights: sp.csr_array, x: int, y: int, nodes: Labels, *, signed: bool = False
) -> str:
    """Say that x and y disagree about their weight, and what to do about it."""
    fault = "the matrix is not symmetric" if signed else "the graph is directed or asymmetric"
    return (
        f"{fault}: {edge_name(x, y, nodes)} has weight "
        f"{weights[x, y]} but {edge_name(y, x, nodes)} has {weights[y, x]}. "
        "Choose symmetrize='sum', 'mean' or 'max' to combine the two directions"
    )


def edge_name(x: int, y: int, nodes: Labels) -> str:
    """An edge as its owner knows it."""
    return f"({node_name(x, nodes)}, {node_name(y, nodes)})"


def node_name(x: int, nodes: Labels) -> str:
    label = x if nodes is None else nodes[x]
    return repr(label.item() if isinstance(label, np.generic) else label)


def _precision(dtype: np.dtype[Any]) -> float:
    """The relative rounding error of a value of this dtype, once it is a float64."""
    return float(np.finfo(dtype if dtype in (np.float16, np.float32) else np.float64).eps)


def _tolerance(precision: float) -> float:
    """Two values are equal but for rounding if two thirds of their digits agree."""
    return float(precision ** (2 / 3))


def _is_laplacian(off_diagonal: sp.csr_array, diagonal: NDArray[Any], precision: float) -> bool:
    if not off_diagonal.nnz or not off_diagonal.data.max() < 0:
        return False
    degrees = -off_diagonal.sum(axis=1)
    tolerance = _tolerance(precision) + precision * np.diff(off_diagonal.indptr)
    balanced = np.abs(diagonal - degrees) <= tolerance * degrees
    return bool(np.all(balanced & np.isfinite(degrees)))


def _symmetric(
    weights: sp.csr_array,
    nodes: Labels,
    symmetrize: Symmetrize | None,
    precision: float,
    *,
    signed: bool = False,
) -> sp.csr_array:
    reverse = weights.T.tocsr()
    if symmetrize == "sum":
        return sp.csr_array(weights + reverse)
    if symmetrize == "max":
        return sp.csr_array(weights.maximum(reverse))
    if not (weights - reverse).nnz:
        return weights
    if symmetrize is None and (pair := unequal_pair(weights, precision, signed=signed)):
        raise ValueError(asymmetry_message(weights, *pair, nodes, signed=signed))
    return sp.csr_array(weights / 2 + reverse / 2)


def _check_degrees(weights: sp.csr_array, nodes: Labels) -> None:
    # Eigenvalues reach twice the largest degree.
    finite = np.isfinite(2 * weights.sum(axis=1))
    if not finite.all():
        node = node_name(int(np.argmin(finite)), nodes)
        raise ValueError(f"the degree of node {node} overflows float64: scale the weights down")


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(f"malformed sparse matrix: {fault}")


def _check_indices(indices: NDArray[Any], n: int) -> None:
    _require(indices.dtype.kind in "iu", f"its indices have dtype {indices.dtype}")
    for index in (indices.min(), indices.max()) if indices.size else ():
        _require(0 <= index < n, f"index {index} is out of range for size {n}")


def _compressed(matrix: Any, n: int) -> Entries:
    indptr, indices, data = matrix.indptr, matrix.indices, matrix.data
    _require(indptr.dtype.kind in "iu", f"indptr has dtype {indptr.dtype}")
    _require(indptr.shape == (n + 1,), f"indptr has shape {indptr.shape}, not ({n + 1},)")
    _require(indptr[0] == 0 and np.all(indptr[:-1] <= indptr[1:]), "indptr must rise from 0")
    _require(indices.ndim == 1 and indices.shape == data.shape[:1], "indices and data differ")
    _require(indptr[-1] <= len(indices), "indptr points past the end of indices")
    major = np.repeat(np.arange(n, dtype=np.int32), np.diff(indptr).astype(np.intp))
    return major, indices[: len(major)], data[: len(major)]


def _csr(matrix: Any) -> Entries:
    return _compressed(matrix, matrix.shape[0])


def _csc(matrix: Any) -> Entries:
    columns, rows, values = _csr(matrix)
    return rows, columns, values


def _bsr(matrix: Any) -> Entries:
    n, block = matrix.shape[0], matrix.data.shape[1:]
    _require(len(block) == 2 and all(s and n % s == 0 for s in block), "its blocks do not tile it")
    rows, columns, blocks = _compressed(matrix, n // block[0])
    _check_indices(columns, n // block[1])
    k, i, j = np.nonzero(blocks)
    return rows[k] * block[0] + i, columns[k].astype(np.intp) * block[1] + j, blocks[k, i, j]


def _dia(matrix: Any) -> Entries:
    n, offsets, data = matrix.shape[0], matrix.offsets, matrix.data
    _require(data.ndim == 2 and offsets.shape == data.shape[:1], "offsets and data differ")
    k, columns = np.nonzero(data[:, :n])
    rows = columns - offsets[k]
    inside = (rows >= 0) & (rows < n)
    return rows[inside], columns[inside], data[k, columns][inside]


def _lil(matrix: Any) -> Entries:
    lengths = list(map(len, matrix.rows))
    _require(lengths == list(map(len, matrix.data)), "rows and data differ")
    return (
        np.repeat(np.arange(len(lengths)), lengths),
        np.fromiter(chain.from_iterable(matrix.rows), np.int64),
        np.fromiter(chain.from_iterable(matrix.data), matrix.dtype),
    )


def _dok(matrix: Any) -> Entries:
    rows, columns = np.array(list(matrix.keys()), dtype=np.int64).reshape(-1, 2).T
    return rows, columns, np.fromiter(matrix.values(), matrix.dtype)


def _coo(matrix: Any) -> Entries:
    return matrix.row, matrix.col, matrix.data


def _dense(matrix: Any) -> Entries:
    array = np.asarray(np.ma.filled(matrix, 0))  # a masked entry is no edge
    # NumPy searches a flat array of booleans several times faster than any other.
    rows, columns = np.divmod(array.astype(bool, "C", copy=False).ravel().nonzero()[0], len(array))
    return rows, columns, array[rows, columns]


_UNPACKERS = {
    "csr": _csr,
    "csc": _csc,
    "bsr": _bsr,
    "dia": _dia,
    "lil": _lil,
    "dok": _dok,
    "coo": _coo,
}
