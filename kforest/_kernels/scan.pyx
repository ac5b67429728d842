"""One pass that decides whether CSR arrays are a clean graph, and sums their rows."""

from functools import partial

import numpy as np

from kforest._support.threads import in_parts, part_size

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from .interrupt cimport poll_between
from .intrinsics cimport bits_of, vectorised
from .splitmix cimport scramble

cdef enum:
    BLOCK = 1024  # rows or values, between two checks for an early exit


def scan(const int64_t[::1] offsets, const int32_t[::1] neighbours, weights, bint any_sign=False):
    """Return each node's degree and fingerprint, or None unless the arrays are a clean graph.

    Clean means all that `graph.pxd` states. `weights` is an array as long as `neighbours`, or one
    number for all edges. A fingerprint holds a node's first neighbour in its high half, and in its
    low half the sum of `second_hash` over the neighbours plus a hash of each weight.
    With `any_sign`, weights may be negative, and a degree is the sum of their absolute values.

    Symmetry is Freivalds' test: with two hashes a and b of the nodes, and each weight hashed too,
    aᵀWb equals bᵀWa. An asymmetric matrix passes with a chance of the order of 2⁻⁵⁰.
    """
    cdef int64_t n = offsets.shape[0] - 1
    cdef _Scan state = _Scan()
    state.offsets, state.neighbours = offsets, neighbours
    state.weighted = isinstance(weights, np.ndarray)
    state.weights = weights if state.weighted else np.empty(0)
    state.common_weight = 1 if state.weighted else weights
    state.floor = -INFINITY if any_sign else 0
    state.clean = offsets[0] == 0 and offsets[n] == len(neighbours)
    state.clean &= state.common_weight > state.floor
    state.degrees, state.fingerprints = sums = np.empty(n), np.empty(n, np.uint64)
    asymmetry = sum(in_parts(state.run, n, part_size(n, neighbours.shape[0])))
    return sums if state.clean and asymmetry % 2**64 == 0 else None


def split_diagonal(const int64_t[::1] offsets, const int32_t[::1] columns, const double[::1] data):
    """Return a CSR matrix's negated off-diagonal, without zeros, and its diagonal.

    The result is None if the offsets are malformed. The columns are left for `scan` to judge.
    """
    cdef int64_t x, entry, kept = 0, n = offsets.shape[0] - 1, size = data.shape[0]
    result = np.zeros(n + 1, np.int64), np.empty(size, np.int32), np.empty(size), np.zeros(n)
    cdef int64_t[::1] ends = result[0]
    cdef int32_t[::1] neighbours = result[1]
    cdef double[::1] weights = result[2], diagonal = result[3]
    if offsets[0] != 0 or offsets[n] != size or np.less(offsets[1:], offsets[:n]).any():
        return None
    with nogil:
        for x in range(n):
            for entry in range(offsets[x], offsets[x + 1]):
                if columns[entry] == x:
                    diagonal[x] += data[entry]
                elif data[entry] != 0:
                    neighbours[kept], weights[kept] = columns[entry], -data[entry]
                    kept += 1
            ends[x + 1] = kept
            poll_between(offsets[x], offsets[x + 1])
    return result[0], result[1][:kept], result[2][:kept], result[3]


def are_equal(const double[::1] values):
    """Whether all have the first one's bits."""
    return all(in_parts(partial(_are_equal, values), len(values), part_size(len(values), 0)))


def _are_equal(const double[::1] values, int64_t first, int64_t last):
    cdef uint64_t differences = 0
    with nogil:
        while first < last and not differences:
            _differing_bits(&values[0], first, min(first + BLOCK, last), &differences)
            first += BLOCK
    return not differences


cdef vectorised _differing_bits(
    const double* values, int64_t first, int64_t last, uint64_t* differences
) noexcept nogil:
    cdef int64_t i, bits = 0
    for i in range(first, last):
        bits |= bits_of(values[i]) ^ bits_of(values[0])
    differences[0] = bits


@cython.final
cdef class _Scan:
    cdef const int64_t[::1] offsets
    cdef const int32_t[::1] neighbours
    cdef const double[::1] weights
    cdef double common_weight, floor  # every weight must exceed `floor`
    cdef bint weighted, clean  # any thread may clear `clean`, and none sets it
    cdef double[::1] degrees
    cdef uint64_t[::1] fingerprints

    def run(self, int64_t first, int64_t end):
        """Return these rows' share of aᵀWb − bᵀWa."""
        cdef uint64_t asymmetry = 0
        cdef int64_t last
        with nogil:
            while self.clean and first < end:
                last = min(first + BLOCK, end)
                _scan_rows(self, <int32_t> first, <int32_t> last, &asymmetry)
                poll_between(first + self.offsets[first], last + self.offsets[last])
                first = last
        return asymmetry


cdef vectorised _scan_rows(
    _Scan self, int32_t first_row, int32_t last_row, uint64_t* total_asymmetry
) noexcept nogil:
    cdef int64_t entry, first, last = 0, start = self.offsets[first_row], n_descents = 0
    cdef uint64_t weight_hash, sum_a, sum_b, total, asymmetry = 0
    cdef int32_t x, y, n = <int32_t> self.degrees.shape[0]
    cdef int faults = 0
    cdef double degree, floor = self.floor
    for x in range(first_row, last_row):
        first, last = self.offsets[x], self.offsets[x + 1]
        if not 0 <= first <= last <= self.neighbours.shape[0]:
            faults = 1
            break
        if first == last:
            self.degrees[x] = self.fingerprints[x] = 0
            continue
        faults |= (self.neighbours[first] < 0) | (self.neighbours[last - 1] >= n)
        degree, sum_a, sum_b, total = 0, 0, 0, 0
        for entry in range(first, last):
            y, weight_hash = self.neighbours[entry], 1
            faults |= y == x
            if self.weighted:
                faults |= not self.weights[entry] > floor
                degree += fabs(self.weights[entry])
                weight_hash = scramble(bits_of(self.weights[entry])) | 1
                total += second_hash(y) + weight_hash
            sum_a += first_hash(y) * weight_hash
            sum_b += second_hash(y) * weight_hash
        if not self.weighted:
            degree, total = (last - first) * fabs(self.common_weight), sum_b
        faults |= not 2 * degree < INFINITY  # which eigenvalues may reach
        asymmetry += first_hash(x) * sum_b - second_hash(x) * sum_a
        self.degrees[x] = degree
        self.fingerprints[x] = <uint64_t> self.neighbours[first] << 32 | <uint32_t> total
        n_descents -= first > start and self.neighbours[first] <= self.neighbours[first - 1]
    # Rows are sorted if the neighbours fall only where a row starts, and those falls were taken off
    # above. Counted in one long loop, they cost next to nothing.
    for entry in range(start + 1, 0 if faults else last):
        n_descents += self.neighbours[entry] <= self.neighbours[entry - 1]
    total_asymmetry[0] += asymmetry
    if faults or n_descents:
        self.clean = False
