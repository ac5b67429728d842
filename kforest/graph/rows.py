"""A matrix's rows as read-only arrays in the kernels' types."""

from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from kforest._kernels.scan import are_equal
from kforest._support.memory import require_memory
from kforest.graph.canonical import matrix_entries
from kforest.graph.operator import Couplings

ArrayT = TypeVar("ArrayT", bound=NDArray[Any])

_BYTES_PER_NODE = 24  # an offset, and the degree and the fingerprint that `scan` gives it


def rows_of(matrix: Any, *, copy: bool, merge: bool = True) -> Couplings | None:
    """Return arrays that are safe to scan, or None if `matrix` is not plain CSR or dense.

    Only their shapes and types are checked here; `scan` checks their contents. Without `copy` they
    may be views of the matrix's own. With `merge`, weights that are all equal become one number.
    """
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
        # A wide index that is out of range could wrap into it as an int32.
        and (indices.itemsize <= 4 or 0 <= indices.min(initial=0) <= indices.max(initial=0) < n)
    ):
        return None
    require_memory(_BYTES_PER_NODE * n, f"a graph of {n:,} nodes")

    def typed(array: NDArray[Any], dtype: type) -> NDArray[Any]:
        return read_only(array.astype(dtype, order="C", copy=copy or not array.flags.aligned))

    common = common_value(data) if merge else None
    weights = typed(data, np.float64) if common is None else common
    return Couplings(typed(indptr, np.int64), typed(indices, np.int32), weights)


def common_value(data: NDArray[Any]) -> float | None:
    """The one value that all of `data` has, if there is one."""
    if not len(data):
        return 1.0
    is_plain = data.dtype == np.float64 and data.flags.c_contiguous and data.flags.aligned
    return float(data[0]) if (are_equal(data) if is_plain else data.min() == data.max()) else None


def read_only(array: ArrayT) -> ArrayT:
    view = array.view()
    view.setflags(write=False)
    return view
