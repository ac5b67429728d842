# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""The recurrence of the kernel polynomial method, in single precision. `krylov` builds it."""

from libc.stdint cimport int32_t
from libc.string cimport memset

cdef extern from *:
    """
    typedef float eight_floats __attribute__((vector_size(32), aligned(4)));
    """
    ctypedef double eight_floats  # to Cython, just a number that is not a float

ctypedef fused lanes:
    float
    eight_floats

cdef enum:
    SUMMED_ROWS = 1024  # in single precision, before their sum joins one in double precision

N_LANES = sizeof(eight_floats) // sizeof(float)


def step(matrix, const float[:, ::1] a, float[:, ::1] b):
    """Replace b by `matrix` @ a − b, and return ⟨b, a⟩ and ⟨b, b⟩, summed over the columns.

    `matrix` is CSR with 32-bit entries and indices. `a` and `b` have 1 or `N_LANES` columns.
    """
    cdef const int32_t[::1] offsets = matrix.indptr, columns = matrix.indices
    cdef const float[::1] entries = matrix.data
    cdef const void *old = &a[0, 0]
    cdef void *new = &b[0, 0]
    if a.shape[1] == 1:
        return _step(offsets, &columns[0], &entries[0], <float *> old, <float *> new)
    return _step(offsets, &columns[0], &entries[0], <eight_floats *> old, <eight_floats *> new)


cdef (double, double) _step(
    const int32_t[::1] offsets, const int32_t *columns, const float *entries, lanes *a, lanes *b
) noexcept nogil:
    cdef Py_ssize_t block, x, entry, n = offsets.shape[0] - 1
    cdef size_t lane
    cdef lanes value, mixed, square
    cdef double all_mixed = 0, all_squares = 0
    for block in range(n // SUMMED_ROWS + 1):
        memset(&mixed, 0, sizeof(lanes))
        square = mixed
        for x in range(block * SUMMED_ROWS, min((block + 1) * SUMMED_ROWS, n)):
            value = -b[x]
            for entry in range(offsets[x], offsets[x + 1]):
                value += entries[entry] * a[columns[entry]]
            b[x] = value
            mixed += value * a[x]
            square += value * value
        for lane in range(sizeof(lanes) // sizeof(float)):
            all_mixed += (<float *> &mixed)[lane]
            all_squares += (<float *> &square)[lane]
    return all_mixed, all_squares
