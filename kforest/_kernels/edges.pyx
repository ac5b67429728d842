"""From the edges in Python's containers to sorted rows."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t

from .interrupt cimport poll_between


def unzip_pairs(list pairs):
    """Return the first members of these pairs of integers, and the second, as two rows."""
    result = np.empty((2, len(pairs)), np.int32)
    cdef int32_t[:, ::1] ends = result
    cdef Py_ssize_t i
    for i in range(ends.shape[1]):
        ends[0, i], ends[1, i] = <tuple?> pairs[i]
    return result


def unzip_rows(list rows, dict positions, bint directed):
    """Read mappings from a neighbour's label to anything, one for each node.

    Return the ends of the edges as two rows, and a list of what they map to. An undirected edge is
    listed once. Without `positions`, a label is its node's position.
    """
    result = np.empty((2, sum(map(len, rows))), np.int32)
    cdef int32_t[:, ::1] ends = result
    cdef list values = []
    cdef int32_t x, y
    for x in range(len(rows)):
        for label, value in rows[x].items():
            y = <int32_t> (label if positions is None else positions[label])
            if not 0 <= y < len(rows):
                raise ValueError(f"the graph has an edge to {label!r}, which is not a node")
            if directed or y >= x:
                if len(values) == ends.shape[1]:
                    raise RuntimeError("the graph changed while it was read")
                ends[0, len(values)], ends[1, len(values)] = x, y
                values.append(value)
        PyErr_CheckSignals()
    return result[:, : len(values)], values


def mirrored_rows(const int32_t[:] tails, const int32_t[:] heads, const double[:] weights, int n):
    """Return CSR data, indices and offsets with each edge both ways. The ends must be below n.

    Two counting sorts: the first groups the entries by row, and the second transposes that, which
    leaves each row in order.
    """
    cdef Py_ssize_t m = tails.shape[0]
    result = np.empty(2 * m), np.empty(2 * m, np.int32), np.zeros(n + 1, np.int64)
    cdef double[::1] data = result[0], unsorted_data = np.empty(2 * m)
    cdef int32_t[::1] indices = result[1], unsorted = np.empty(2 * m, np.int32)
    cdef int64_t[::1] offsets = result[2], end = np.empty(n + 1, np.int64)
    cdef int64_t i
    cdef int32_t x, y
    with nogil:
        for i in range(m):
            offsets[tails[i] + 1] += 1
            offsets[heads[i] + 1] += 1
            poll_between(i, i + 1)
        for x in range(n):
            offsets[x + 1] += offsets[x]

        end[:] = offsets
        for i in range(m):
            x, y = tails[i], heads[i]
            unsorted[end[x]], unsorted_data[end[x]] = y, weights[i]
            end[x] += 1
            unsorted[end[y]], unsorted_data[end[y]] = x, weights[i]
            end[y] += 1
            poll_between(i, i + 1)

        end[:] = offsets
        for x in range(n):
            for i in range(offsets[x], offsets[x + 1]):
                y = unsorted[i]
                indices[end[y]], data[end[y]] = x, unsorted_data[i]
                end[y] += 1
                poll_between(i, i + 1)
    # SciPy would widen the indices to match the offsets.
    return result[0], result[1], result[2].astype(np.int32 if 2 * m < 2**31 else np.int64)
