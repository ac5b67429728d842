"""Narrow logarithmic bins of (0, 1], which let a few thousand numbers stand for millions."""

import numpy as np

from libc.math cimport ceil
from libc.stdint cimport int32_t, int64_t

from .interrupt cimport poll_between
from .intrinsics cimport bits_of, mulhi
from .splitmix cimport scramble

cdef enum:
    BIN_BITS = 7  # 128 bins to the octave
    N_BINS = 64 << BIN_BITS  # the lowest also takes all that is below 2⁻⁶³
    SPARE_PICKS = 2  # in each bin, beyond its share, so that rare values such as hubs' are seen


cdef inline int _bin(double value) noexcept nogil:
    """The leading bits of a double are close to its logarithm."""
    cdef int64_t above_two = (bits_of(value) >> (52 - BIN_BITS)) - (1024 << BIN_BITS)
    return <int> min(max(N_BINS + above_two, 0), N_BINS - 1)


def histogram(const double[::1] values):
    """Return the mean and the size of each bin that holds positive `values`, ascending."""
    result = np.zeros((N_BINS, 2))
    cdef double[:, ::1] bins = result
    cdef Py_ssize_t i
    cdef int b
    with nogil:
        for i in range(values.shape[0]):
            b = _bin(values[i])
            bins[b, 0] += values[i]
            bins[b, 1] += values[i] > 0
            poll_between(i, i + 1)
    total, size = result[result[:, 1] > 0].T
    return total / size, size


def stratified_sample(const double[::1] values, double fraction):
    """Pick about `fraction` of the positive `values`, and a few in every bin, without a seed.

    Return their positions, and how many values each stands for.
    """
    cdef int64_t[::1] n_left = np.zeros(N_BINS, np.int64), n_wanted = np.empty(N_BINS, np.int64)
    cdef double[::1] stands_for = np.empty(N_BINS)
    cdef int32_t x, count = 0
    cdef int b
    with nogil:
        for x in range(values.shape[0]):
            n_left[_bin(values[x])] += values[x] > 0
            poll_between(x, x + 1)
        for b in range(N_BINS):
            n_wanted[b] = min(n_left[b], <int64_t> ceil(fraction * n_left[b]) + SPARE_PICKS)
            stands_for[b] = n_left[b] / <double> max(n_wanted[b], 1)
    result = np.empty(np.sum(n_wanted), np.int32), np.empty(np.sum(n_wanted))
    cdef int32_t[::1] positions = result[0]
    cdef double[::1] weights = result[1]
    with nogil:
        for x in range(values.shape[0]):
            if values[x] > 0:
                b = _bin(values[x])
                # Selection sampling: take it with the chance n_wanted / n_left.
                if <int64_t> mulhi(scramble(x), n_left[b]) < n_wanted[b]:
                    positions[count], weights[count] = x, stands_for[b]
                    n_wanted[b] -= 1
                    count += 1
                n_left[b] -= 1
            poll_between(x, x + 1)
    return result
