"""The inertia of D − W − t M, by multifrontal LDLᵀ at eight shifts t side by side.

The edge to the ground weighs −t m. Heavy weights never cancel, so small eigenvalues keep their
digits: see `frontal.pxd`.
"""

import numpy as np

cimport cython
from libc.math cimport M_LN2, NAN, fabs, log
from libc.stdint cimport int32_t, int64_t

from .frontal cimport PANEL, assemble, eliminate, pivot_at
from .fronts cimport Front, Fronts, row_start
from .interrupt cimport POLL_INTERVAL, poll
from .intrinsics cimport bits_of, cache_aligned, double8, from_bits, vectorised

cpdef enum:
    LANES = 8

# There is no pivoting. A pivot this many times smaller than its node's edge to the ground costs
# nine of the sixteen digits, and voids the count.
cdef double MAX_PIVOT_GROWTH = 1e9


def inertia(Fronts fronts, const double[::1] shifts, ground=None):
    """Return, in two rows, the number of eigenvalues below each shift and log |det| there.

    Both are NaN where the pivots grew too much. The determinant is up to a constant factor.
    `ground` holds the row sums of D − W, unless they are 0.
    """
    cdef _Factorisation state = _Factorisation()
    cdef char[::1] memory = np.empty((fronts.n_work + 1) * sizeof(double8), np.int8)
    state.symbolic, state.work = fronts, <double8*> cache_aligned(&memory[0])
    state.ground = np.empty(0) if ground is None else ground[fronts.order] / fronts.unit
    result = np.empty((2, shifts.shape[0]))
    cdef double[:, ::1] found = result
    cdef int64_t i, block
    with nogil:
        for block in range((shifts.shape[0] + LANES - 1) // LANES):
            state.current = state.size = 0
            for i in range(LANES):
                (<double*> &state.shifts)[i] = shifts[min(block * LANES + i, shifts.shape[0] - 1)]
                state.mantissa[i] = 1
                (<double*> &state.ones)[i] = 1
                state.exponent[i] = state.n_negative[i] = state.n_unstable[i] = 0
            while state.current < fronts.fronts.shape[0]:
                _advance(state)
                poll()
            for i in range(min(LANES, shifts.shape[0] - block * LANES)):
                found[0, block * LANES + i] = state.n_negative[i]
                found[1, block * LANES + i] = log(state.mantissa[i]) + M_LN2 * state.exponent[i]
                if state.n_unstable[i]:
                    found[0, block * LANES + i] = found[1, block * LANES + i] = NAN
    return result


@cython.final
cdef class _Factorisation:
    cdef Fronts symbolic
    cdef const double[::1] ground  # in the order of elimination, or empty
    cdef double8* work
    cdef double8 shifts, ones
    cdef int32_t current, size  # the front under way, and its nodes left; 0 before it is assembled
    cdef double mantissa[LANES]  # with `exponent`, |det| so far, which would overflow a double
    cdef int64_t exponent[LANES]
    cdef int64_t n_negative[LANES]
    cdef int64_t n_unstable[LANES]


cdef vectorised _advance(_Factorisation self) noexcept nogil:
    """Go on until it is time to poll."""
    cdef int64_t k, work = 0
    cdef double8 pivots[PANEL]
    cdef double8 scale = -self.shifts
    cdef double8* rows
    cdef Front* front
    while work < POLL_INTERVAL and self.current < self.symbolic.fronts.shape[0]:
        front = &self.symbolic.fronts[self.current]
        rows = self.work + front.start
        if self.size == 0:
            assemble(self.symbolic, front, self.work, &self.symbolic.masses[0], &scale)
            self.size = front.size
            for k in range(front.n_kept, front.size if self.ground.shape[0] else 0):
                rows[row_start(k)] += self.ones * self.ground[pivot_at(front, k)]
        work += row_start(self.size)
        for k in range(eliminate(rows, self.size, front.n_kept, &self.ones, &pivots[0])):
            self.size -= 1
            _record(self, <double*> &pivots[k], <double*> (rows + row_start(self.size)))
        if self.size == front.n_kept:
            self.current, self.size = self.current + 1, 0


cdef inline void _record(
    _Factorisation self, const double* pivot, const double* to_ground
) noexcept nogil:
    """Add one pivot to each lane's count and determinant."""
    cdef double ground[LANES]  # a copy, which the compiler knows to overlap nothing
    cdef int64_t lane, bits
    for lane in range(LANES):
        ground[lane] = to_ground[lane]
    for lane in range(LANES):
        self.n_negative[lane] += pivot[lane] < 0
        self.n_unstable[lane] += not fabs(pivot[lane]) * MAX_PIVOT_GROWTH > fabs(ground[lane])
        # This is frexp, written so that it vectorises.
        bits = bits_of(self.mantissa[lane] * fabs(pivot[lane]))
        self.exponent[lane] += (bits >> 52) - 1023
        self.mantissa[lane] = from_bits(bits & ((1LL << 52) - 1) | 1023LL << 52)
