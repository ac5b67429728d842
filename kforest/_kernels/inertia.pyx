"""The inertia of D − W − t M, by multifrontal LDLᵀ at eight shifts t side by side.

No diagonal is stored. Each node has an edge of weight −t m to a ground node, a pivot is the sum of
a node's weights, and eliminating it is the star-mesh transform. As in the algorithm of Grassmann,
Taksar and Heyman (1985), heavy weights then never cancel, so small eigenvalues keep their digits.
"""

import numpy as np

cimport cython
from libc.math cimport M_LN2, NAN, fabs, log
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from .fronts cimport Front, Fronts, row_start
from .interrupt cimport POLL_INTERVAL, poll
from .intrinsics cimport bits_of, cache_aligned, double8, from_bits, vectorised

cpdef enum:
    LANES = 8

cdef enum:
    PANEL = 8  # pivots applied in one pass over a front; their multipliers stay in registers

# There is no pivoting. A pivot this many times smaller than its node's edge to the ground costs
# nine of the sixteen digits, and voids the count.
cdef double MAX_GROWTH = 1e9


def inertia(Fronts fronts, const double[::1] shifts):
    """Return, in two rows, the number of eigenvalues below each shift and log |det| there.

    Both are NaN where the pivots grew too much. The determinant is up to a constant factor.
    """
    cdef _Factorisation state = _Factorisation()
    cdef char[::1] memory = np.empty((fronts.n_work + 1) * sizeof(double8), np.int8)
    state.symbolic, state.work = fronts, <double8*> cache_aligned(&memory[0])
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
    cdef double8* work
    cdef double8 shifts, ones
    cdef int32_t current, size  # the front under way, and its nodes left; 0 before it is assembled
    cdef double mantissa[LANES]
    cdef int64_t exponent[LANES]
    cdef int64_t n_negative[LANES]
    cdef int64_t n_unstable[LANES]


cdef vectorised _advance(_Factorisation self) noexcept nogil:
    """Go on until it is time to poll."""
    cdef int64_t work = 0
    cdef Front* front
    while work < POLL_INTERVAL and self.current < self.symbolic.fronts.shape[0]:
        front = &self.symbolic.fronts[self.current]
        if self.size == 0:
            _assemble(self, front)
        work += row_start(self.size)
        if self.size - front.n_kept >= PANEL:
            _eliminate(self, self.work + front.start, PANEL)
        elif self.size - front.n_kept >= PANEL // 2:
            _eliminate(self, self.work + front.start, PANEL // 2)
        elif self.size - front.n_kept >= 2:
            _eliminate(self, self.work + front.start, 2)
        else:
            _eliminate(self, self.work + front.start, 1)
        if self.size == front.n_kept:
            self.current, self.size = self.current + 1, 0


cdef inline void _assemble(_Factorisation self, Front* front) noexcept nogil:
    """Add up the pivots' own edges and what the children's pivots left."""
    cdef double8* rows = self.work + front.start
    cdef double8* row
    cdef const double8* update
    cdef const int32_t* targets
    cdef Front* child
    cdef int64_t i, j, entry, pivot, following = front.first_child
    self.size = front.size
    memset(rows, 0, row_start(front.size) * sizeof(double8))
    for i in range(front.n_kept, front.size):
        row, pivot = rows + row_start(i), front.first_pivot + front.size - 1 - i
        row[0] = -self.shifts * self.symbolic.masses[pivot]
        for entry in range(self.symbolic.offsets[pivot], self.symbolic.offsets[pivot + 1]):
            row[self.symbolic.columns[entry]] += self.symbolic.weights[entry]
    while following >= 0:
        child = &self.symbolic.fronts[following]
        update, targets = self.work + child.start, &self.symbolic.targets[child.targets]
        for i in range(1, child.n_kept):
            row = rows + row_start(targets[i])
            for j in range(i):
                row[targets[j]] += update[j]
            update += i
        following = child.sibling


cdef inline void _eliminate(_Factorisation self, double8* rows, int width) noexcept nogil:
    """Eliminate the front's last `width` nodes: w(i, j) gains w(i, k) w(j, k) / Σ w(·, k)."""
    cdef double8* panel[PANEL]
    cdef double8 inverse[PANEL]
    cdef double8 upper[PANEL]
    cdef double8 lower[PANEL]
    cdef double8 first, second
    cdef double8* row
    cdef int64_t i, j, k, size = self.size - width
    for k in range(width):
        i = self.size - 1 - k
        panel[k] = row = rows + row_start(i)
        for j in range(k):
            _add_multiple(row, panel[j], &inverse[j], i)
        first = row[0]
        for j in range(1, i):
            first += row[j]
        _record(self, <double*> &first, <double*> row)
        inverse[k] = self.ones / first

    # Two rows at a time halve the reads of the panel. Row 0, the ground's, is empty.
    for i in range(size - 1, 0, -2):
        row = rows + row_start(i)
        for k in range(width):
            lower[k] = panel[k][i] * inverse[k]
            upper[k] = panel[k][i - 1] * inverse[k]
            row[i - 1] += lower[k] * panel[k][i - 1]
        for j in range(i - 1):
            first = row[j]
            second = row[j + 1 - i]
            for k in range(width):
                first += lower[k] * panel[k][j]
                second += upper[k] * panel[k][j]
            row[j] = first
            row[j + 1 - i] = second
    self.size = <int32_t> size


cdef inline void _add_multiple(
    double8* row, const double8* pivot_row, const double8* inverse, int64_t i
) noexcept nogil:
    cdef double8 multiplier = pivot_row[i] * inverse[0]
    cdef int64_t j
    for j in range(i):
        row[j] += multiplier * pivot_row[j]


cdef inline void _record(
    _Factorisation self, const double* pivot, const double* to_ground
) noexcept nogil:
    cdef double ground[LANES]
    cdef int64_t lane, bits
    for lane in range(LANES):
        ground[lane] = to_ground[lane]
    for lane in range(LANES):
        self.n_negative[lane] += pivot[lane] < 0
        self.n_unstable[lane] += not fabs(pivot[lane]) * MAX_GROWTH > fabs(ground[lane])
        bits = bits_of(self.mantissa[lane] * fabs(pivot[lane]))
        self.exponent[lane] += (bits >> 52) - 1023
        self.mantissa[lane] = from_bits(bits & ((1LL << 52) - 1) | 1023LL << 52)
