"""The entries of a square matrix, dense or in any of SciPy's sparse formats.

SciPy's conversions trust the index arrays, and some add duplicates in place or in a dtype that
wraps, so each format is checked and unpacked here with NumPy alone.
"""

from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Entries: TypeAlias = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]  # rows, columns, values


def stored_entries(matrix: Any) -> Entries:
    """The indices are in range. Duplicates and stored zeros are kept."""
    if not hasattr(matrix, "format"):
        return _dense(matrix)
    rows, columns, values = _UNPACKERS[matrix.format](matrix)
    _require(rows.shape == columns.shape == values.shape == (values.size,), "its arrays differ")
    for indices in rows, columns:
        _check_indices(indices, matrix.shape[0])
    return rows, columns, values


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(f"malformed sparse matrix: {fault}")


def _check_indices(indices: NDArray[Any], n: int) -> None:
    _require(indices.dtype.kind in "iu", f"its indices have dtype {indices.dtype}")
    for index in (indices.min(), indices.max()) if indices.size else ():
        _require(0 <= index < n, f"index {index} is out of range for size {n}")


def _compressed(matrix: Any, n: int) -> Entries:
    """Expand the `indptr` of n rows into a row index for each entry."""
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
