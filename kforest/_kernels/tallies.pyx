"""What the popped cycles say about (q + A)⁻¹ and det(q + A), added up over forests.

Each tally samples a forest for every key. It returns the number of items popped, and its sums.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from .graph cimport CompiledGraph
from .interrupt cimport poll_between
from .stacks cimport Returns, Stacks, Itinerary, next_start, walk


def tally_returns(CompiledGraph graph, const uint64_t[::1] keys, double q, int64_t max_popped):
    """Sum 1/j and 1/j², for j up to the number of returns to each node of a loop-erased path.

    That number is geometric, say with ratio p. The first sum then has mean −log(1 − p), and the
    second has the variance of the first as its mean.
    """
    cdef Returns stacks = Returns(graph, max_popped)
    cdef int64_t sample, j, n_popped = 0
    cdef int32_t i, x
    cdef double term, total = 0, variance = 0
    with nogil:
        for sample in range(keys.shape[0]):
            stacks.read_tops(keys[sample], q)
            while (x := next_start(stacks)) >= 0:
                for i in range(walk(stacks, x)):
                    for j in range(stacks.returns[i]):
                        term = 1 / <double> (j + 1)
                        total += term
                        variance += term * term
            poll_between(n_popped, n_popped + stacks.n_popped)
            n_popped += stacks.n_popped
    return n_popped, np.array([total, variance])


def tally_nodes(CompiledGraph graph, const uint64_t[::1] keys, double q, int64_t max_popped):
    """Count, in two rows, the items popped at each node and the times that it is a root."""
    cdef Stacks stacks = Stacks(graph, max_popped)
    cdef int64_t sample, n_popped = 0
    cdef int32_t x
    result = np.zeros((2, graph.n_nodes))
    cdef double[:, ::1] counts = result
    with nogil:
        for sample in range(keys.shape[0]):
            stacks.read_tops(keys[sample], q)
            while (x := next_start(stacks)) >= 0:
                walk(stacks, x)
            for x in range(graph.n_nodes):
                counts[0, x] += stacks.pops[x]
                counts[1, x] += stacks.parent[x] < 0
                poll_between(x, x + 1)
            poll_between(n_popped, n_popped + stacks.n_popped)
            n_popped += stacks.n_popped
    return n_popped, result


def tally_durations(
    CompiledGraph graph,
    const uint64_t[::1] keys,
    double q,
    int64_t max_popped,
    int64_t max_held=1 << 18,
):
    """Sum the popped cycles' duration, an estimate of its variance, the root count and its square.

    A step from x lasts q / (q + rate). No more than `max_held` steps are ever held.
    """
    cdef Durations stacks = Durations(graph, max_popped, max_held)
    cdef int64_t sample, n_popped = 0
    cdef int32_t x, length
    cdef double roots = 0, squares = 0
    with nogil:
        for sample in range(keys.shape[0]):
            stacks.read_tops(keys[sample], q)
            while (x := next_start(stacks)) >= 0:
                length = walk(<Itinerary> stacks, x)
                if stacks.overflowed:
                    stacks.time_whole_walk(length)
                elif stacks.n_steps > length:
                    stacks.time_excursions(length)
            roots += stacks.n_roots
            squares += <double> stacks.n_roots * stacks.n_roots
            poll_between(n_popped, n_popped + stacks.n_popped)
            n_popped += stacks.n_popped
    return n_popped, np.array([stacks.duration, stacks.variance, roots, squares])


@cython.final
cdef class Durations(Itinerary):
    """Times the cycles of successive walks, holding a bounded number of steps."""

    cdef double duration, variance
    cdef bint overflowed    # whether `steps` has lost the start of the walk under way
    cdef double forgotten   # how long that start lasted

    def __init__(self, CompiledGraph graph, int64_t max_popped, int64_t max_held):
        super().__init__(graph, max_popped)
        self.steps = np.empty(max_held, np.int32)

    cdef inline double holding_time(self, int32_t x) noexcept nogil:
        return self.q / (self.q + self.graph.diagonal[x])

    cdef int grow(self) except -1 nogil:
        """Forget the steps instead, and keep only how long they lasted."""
        cdef int64_t step
        for step in range(self.n_steps):
            self.forgotten += self.holding_time(self.steps[step])
        self.overflowed, self.n_steps = True, 0
        return 0

    cdef void time_excursions(self, int32_t length) noexcept nogil:
        """The loops are a Poisson process, so their squared durations estimate the variance.

        Two excursions from one node share a loop with chance 1/2, which gives Σ_(i ≤ j) t_i t_j.
        """
        cdef int32_t i
        cdef int64_t left, step = 0
        cdef double excursion, elapsed
        for i in range(length):
            left, excursion, elapsed = self.returns[i], 0, 0
            while left:
                step += 1
                excursion += self.holding_time(self.steps[step])
                if self.steps[step] == self.path[i]:
                    elapsed += excursion
                    self.variance += excursion * elapsed
                    left, excursion = left - 1, 0
            self.duration += elapsed
            step += 1

    cdef int time_whole_walk(self, int32_t length) except -1 nogil:
        """Take all cycles of the walk for one loop, which can only overstate the variance."""
        cdef int32_t i
        self.grow()
        for i in range(length):
            self.forgotten -= self.holding_time(self.path[i])
        self.duration += self.forgotten
        self.variance += self.forgotten * self.forgotten
        self.overflowed, self.forgotten = False, 0
        return 0
