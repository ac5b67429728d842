"""The loop soup inside Wilson's algorithm, weighed at many complex z at once.

The excursions from each node of a loop-erased path, cut at random, are the loops of a Poisson
process. At z = q + iω a loop weighs the product over its steps of (q + rate) / (z + rate),
and of the signs of its edges.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from .graph cimport CompiledGraph
from .interrupt cimport poll_between
from .intrinsics cimport bits_of, mulhi, vectorised
from .splitmix cimport splitmix
from .stacks cimport Itinerary, end_of_excursion, next_start, walk

cpdef enum:
    N_FREQUENCIES = 32

cdef enum:
    N_OCTAVES = 48  # of a loop's duration, which is Σ 1 / (q + rate)
    TOP_OCTAVE = 4  # they count down from 2⁴ / q
    N_SLOW = 8      # the first octaves, which reach down to 1 / 8q
    N_KEPT = 24     # loops in each octave that stand for the others in the covariance


@cython.final
cdef class LoopSoup(Itinerary):
    """Adds up the weights of the loops of successive forests: real parts, then imaginary ones."""

    cdef float omega[N_FREQUENCIES]  # in units of q
    cdef float weight[2 * N_FREQUENCIES]
    cdef double total[2 * N_FREQUENCIES]
    cdef int64_t[::1] n_loops
    cdef float[:, :, ::1] kept
    cdef uint64_t n_draws

    def __init__(self, CompiledGraph graph, int64_t max_popped, omega):
        super().__init__(graph, max_popped)
        self.omega = omega
        self.n_loops = np.zeros(N_OCTAVES, np.int64)
        self.kept = np.empty((N_OCTAVES, N_KEPT, 2 * N_FREQUENCIES), np.float32)

    def add_forest(self, uint64_t key, double q):
        """Sample a forest and take in its loops."""
        cdef int32_t x, length
        with nogil:
            self.read_tops(key, q)
            self.n_draws = 0
            while (x := next_start(self)) >= 0:
                length = walk(<Itinerary> self, x)
                if self.n_steps > length:
                    self.cut_into_loops(length)

    def totals(self):
        """Return the summed weights, and the number of loops that lasted at least 1 / 8q."""
        return np.array(self.total), int(np.sum(self.n_loops[:N_SLOW]))

    def sample_of_loops(self):
        """Return the weights of the kept loops, and the numbers kept and seen in their octaves."""
        n_loops = np.asarray(self.n_loops)
        n_kept = np.minimum(n_loops, N_KEPT)
        octave, slot = np.nonzero(np.arange(N_KEPT) < n_kept[:, None])
        return np.asarray(self.kept)[octave, slot].astype(float), n_kept[octave], n_loops[octave]

    cdef inline int64_t draw_below(self, int64_t bound) noexcept nogil:
        self.n_draws += 1
        return <int64_t> mulhi(splitmix(~self.key, self.n_draws), bound)

    cdef int cut_into_loops(self, int32_t length) except -1 nogil:
        """Group the excursions from each node as the cycles of a uniform random permutation.

        So each loop in turn takes a uniform number of those that are left.
        """
        cdef int32_t i
        cdef int64_t left, taken, step = 0
        for i in range(length):
            left = self.returns[i]
            while left:
                taken = 1 + self.draw_below(left)
                step = self.add_loop(step, taken)
                left -= taken
            step += 1
        return 0

    cdef int64_t add_loop(self, int64_t first, int64_t n_excursions) except -1 nogil:
        """Take in the loop that starts at steps[first], and return where it ends."""
        cdef int64_t last = first
        cdef double duration
        cdef int j, sign = 1
        while n_excursions:
            last, n_excursions = end_of_excursion(self, last, &sign), n_excursions - 1
        _weigh(self, first, last, sign, &duration)

        # Reservoir sampling within each octave, so that the rare long loops are all kept.
        cdef int exponent = <int> (bits_of(duration) >> 52) - 1023  # ⌊log₂⌋
        cdef int octave = min(max(TOP_OCTAVE - exponent, 0), N_OCTAVES - 1)
        cdef int64_t slot = self.n_loops[octave]
        self.n_loops[octave] += 1
        if slot >= N_KEPT:
            slot = self.draw_below(slot + 1)
        if slot < N_KEPT:
            for j in range(2 * N_FREQUENCIES):
                self.kept[octave, slot, j] = self.weight[j]
        poll_between(first, last)
        return last


cdef vectorised _weigh(
    LoopSoup self, int64_t first, int64_t last, int sign, double* duration
) noexcept nogil:
    """Set `weight` to sign / Π (1 + iωτ), with τ = 1 / (q + rate), and add it to `total`.

    The product only grows, so it meets no denormals; where it overflows, the weight is 0.
    """
    cdef float real[N_FREQUENCIES]
    cdef float imag[N_FREQUENCIES]
    cdef float tau, angle, turned, norm, elapsed = 0
    cdef int64_t step
    cdef int j
    for j in range(N_FREQUENCIES):
        real[j], imag[j] = sign, 0
    for step in range(first, last):
        tau = <float> (self.q / (self.q + self.graph.diagonal[self.steps[step]]))
        elapsed += tau
        for j in range(N_FREQUENCIES):
            angle = self.omega[j] * tau
            turned = real[j] - imag[j] * angle
            imag[j] += real[j] * angle
            real[j] = turned
    for j in range(N_FREQUENCIES):
        norm = <float> 1 / (real[j] * real[j] + imag[j] * imag[j])
        self.weight[j] = real[j] * norm if norm > <float> 1e-30 else <float> 0
        self.weight[N_FREQUENCIES + j] = -imag[j] * norm if norm > <float> 1e-30 else <float> 0
    for j in range(2 * N_FREQUENCIES):
        self.total[j] += self.weight[j]
    duration[0] = elapsed
