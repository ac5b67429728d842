"""What the popped cycles say about (q + A)⁻¹ and det(q + A), added up over forests.

Each tally samples a forest for every key. It returns the number of items popped, and its sums
in two rows: of all loops, and of all but the backtracks.

The backtracks of x are its first returns, for as long as each is a step to one same neighbour y and
straight back. There are at least j of them with chance ρ^j, where ρ = P(x, y) P(y, x), and only the
earlier of x and y to join the forest can have any. So they have the law of the loops that stay on
one edge, whose sums `edge_loops` gives exactly.

With signed weights, the j-th excursion from a node counts with the product of the signs of the
first j. A backtrack's sign is positive.
"""

import numpy as np

cimport cython
from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint64_t

from .graph cimport CompiledGraph, sign_of, weight_at
from .interrupt cimport poll_between
from .stacks cimport Backtracks, Itinerary, end_of_excursion, next_start, walk

cdef double LEAST_PRODUCT = 1e-200  # at which its logarithm is taken, well before it underflows

cdef enum:
    HELD_STEPS = 1 << 18  # of one walk: a megabyte, which stays in the cache


def edge_loops(CompiledGraph graph, double q):
    """Return −Σ log(1 − ρ) over all edges, and in two rows Σ c and Σ c² over those of each node.

    c = ρ / (1 − ρ) is the mean number of backtracks on an edge.
    """
    rates, degrees = np.asarray(graph.diagonal), np.asarray(graph.degrees)
    result = np.zeros((graph.n_nodes, 2))
    cdef double[::1] moving = rates / (q + rates) / np.where(degrees > 0, degrees, 1)
    cdef double[:, ::1] sums = result
    cdef int32_t x, y
    cdef int64_t entry
    cdef double weight, chance, mean, own, squares, product = 1, total = 0
    with nogil:
        for x in range(graph.n_nodes):
            own, squares = sums[x, 0], sums[x, 1]
            for entry in range(graph.offsets[x + 1] - 1, graph.offsets[x] - 1, -1):
                if (y := graph.neighbours[entry]) < x:
                    break
                weight = weight_at(graph, entry)
                chance = (weight * moving[x]) * (weight * moving[y])
                mean, product = chance / (1 - chance), product * (1 - chance)
                if product < LEAST_PRODUCT:
                    total, product = total - log(product), 1
                own, squares = own + mean, squares + mean * mean
                sums[y, 0] += mean
                sums[y, 1] += mean * mean
            sums[x, 0], sums[x, 1] = own, squares
            poll_between(graph.offsets[x], graph.offsets[x + 1])
    return total - log(product), result.T


def tally_returns(CompiledGraph graph, const uint64_t[::1] keys, double q, int64_t max_popped):
    """Sum 1/j and 1/j², for j up to the number of returns to each node of a loop-erased path.

    That number is geometric, say with ratio p. The first sum then has mean −log(1 − p), and the
    second has the variance of the first as its mean. Without backtracks it errs a little high.
    """
    cdef Backtracks stacks = Backtracks(graph, max_popped)
    cdef int64_t sample, j, n_popped = 0
    cdef int32_t i, x
    cdef double term, tail, total = 0, variance = 0, known = 0, saved = 0
    if graph.is_signed:
        return _signed_returns(stacks, keys, q)
    with nogil:
        for sample in range(keys.shape[0]):
            stacks.read_tops(keys[sample], q)
            while (x := next_start(stacks)) >= 0:
                for i in range(walk(stacks, x)):
                    tail = 0
                    for j in range(stacks.returns[i]):
                        term = 1 / <double> (j + 1)
                        total += term
                        variance += term * term
                        if j < stacks.backtracks[i]:
                            # Leaving them out saves twice their covariance with the whole sum,
                            # less their own variance.
                            tail += 1 / <double> (stacks.returns[i] - j)
                            known += term
                            saved += term * (2 * tail - term)
            poll_between(n_popped, n_popped + stacks.n_popped)
            n_popped += stacks.n_popped
    return n_popped, np.array([[total, variance], [total - known, max(variance - saved, 0.0)]])


cdef _signed_returns(Backtracks stacks, const uint64_t[::1] keys, double q):
    """Sum X = Σ S_j / j, where S_j is the sign of the first j excursions.

    If one excursion has the mean sign s, X has mean −log(1 − s), and Σ 2 S_j H(j − 1) / j has the
    square of that mean. Without backtracks, X² itself bounds the variance.
    """
    cdef int64_t sample, j, step, n_popped = 0
    cdef int32_t i, x
    cdef int sign
    cdef double term, harmonic, own, rest, total = 0, variance = 0, rests = 0, squares = 0
    with nogil:
        for sample in range(keys.shape[0]):
            stacks.read_tops(keys[sample], q)
            while (x := next_start(stacks)) >= 0:
                step = 0
                for i in range(walk(stacks, x)):
                    sign, harmonic, own, rest = 1, 0, 0, 0
                    for j in range(stacks.returns[i]):
                        step, term = end_of_excursion(stacks, step, &sign), 1 / <double> (j + 1)
                        own += sign * term
                        rest += sign * term * (j >= stacks.backtracks[i])
                        variance -= 2 * sign * term * harmonic
                        harmonic += term
                    total, variance = total + own, variance + own * own
                    rests, squares, step = rests + rest, squares + rest * rest, step + 1
            poll_between(n_popped, n_popped + stacks.n_popped)
            n_popped += stacks.n_popped
    return n_popped, np.array([[total, variance], [rests, min(variance, squares)]])


def tally_nodes(CompiledGraph graph, const uint64_t[::1] keys, double q, int64_t max_popped):
    """Count the items popped at each node. A third row counts the times that it is a root.

    With signed weights, a fourth counts the popped items whose sign is negative.
    """
    cdef Backtracks stacks = Backtracks(graph, max_popped)
    cdef int64_t sample, step, first, k, n_popped = 0
    cdef int32_t i, x
    cdef int sign
    result = np.zeros((3 + graph.is_signed, graph.n_nodes))
    cdef double[:, ::1] counts = result
    with nogil:
        for sample in range(keys.shape[0]):
            stacks.read_tops(keys[sample], q)
            while (x := next_start(stacks)) >= 0:
                step = 0
                for i in range(walk(stacks, x)):
                    sign = 1
                    for _ in range(stacks.returns[i] if graph.is_signed else 0):
                        first, step = step, end_of_excursion(stacks, step, &sign)
                        for k in range(first, step if sign < 0 else first):
                            counts[3, stacks.steps[k]] += 1
                    step += 1
                    if stacks.backtracks[i]:
                        counts[1, stacks.path[i]] -= stacks.backtracks[i]
                        counts[1, stacks.partners[i]] -= stacks.backtracks[i]
            for x in range(graph.n_nodes):
                counts[0, x] += stacks.pops[x]
                counts[2, x] += stacks.parent[x] < 0
                poll_between(x, x + 1)
            poll_between(n_popped, n_popped + stacks.n_popped)
            n_popped += stacks.n_popped
    result[1] += result[0]
    return n_popped, result


def tally_durations(
    CompiledGraph graph,
    const uint64_t[::1] keys,
    double q,
    int64_t max_popped,
    int64_t max_held=HELD_STEPS,
    double own=0,
):
    """Sum the popped cycles' duration, an estimate of its variance, the root count and its square.

    A step from x lasts (q + own) / (q + rate). Without signs, at most `max_held` steps are held.
    """
    cdef Durations stacks = Durations(graph, max_popped, max_held)
    cdef int64_t sample, n_popped = 0
    cdef int32_t x, length
    cdef double roots = 0, squares = 0
    stacks.unit = q + own
    with nogil:
        for sample in range(keys.shape[0]):
            stacks.read_tops(keys[sample], q)
            while (x := next_start(stacks)) >= 0:
                length = walk(<Backtracks> stacks, x)
                if stacks.overflowed:
                    stacks.time_whole_walk(length)
                elif stacks.n_steps > length and graph.is_signed:
                    stacks.time_excursions(length, True)
                elif stacks.n_steps > length:  # compiled apart, with no work on signs
                    stacks.time_excursions(length, False)
            roots += stacks.n_roots
            squares += <double> stacks.n_roots * stacks.n_roots
            poll_between(n_popped, n_popped + stacks.n_popped)
            n_popped += stacks.n_popped
    whole = np.array([stacks.duration, stacks.variance, roots, squares])
    rest = whole - [stacks.known_duration, stacks.known_variance, 0, 0]
    return n_popped, np.array([whole, rest if graph.is_signed else np.maximum(rest, 0)])


@cython.final
cdef class Durations(Backtracks):
    """Times the cycles of successive walks, holding a bounded number of steps."""

    cdef double unit, duration, variance
    cdef double known_duration, known_variance  # the backtracks' part of those
    cdef bint overflowed    # whether `steps` has lost the start of the walk under way
    cdef double forgotten   # how long that start lasted

    def __init__(self, CompiledGraph graph, int64_t max_popped, int64_t max_held):
        super().__init__(graph, max_popped)
        self.steps, self.keeps_steps = np.empty(max_held, np.int32), True

    cdef inline double holding_time(self, int32_t x) noexcept nogil:
        return self.unit / (self.q + self.graph.diagonal[x])

    cdef int grow(self) except -1 nogil:
        """Forget the steps instead, and keep only how long they lasted."""
        cdef int64_t step
        if self.graph.is_signed:
            return Itinerary.grow(self)
        for step in range(self.n_steps):
            self.forgotten += self.holding_time(self.steps[step])
        self.overflowed, self.n_steps = True, 0
        return 0

    cdef inline void time_backtracks(self, int32_t i) noexcept nogil:
        cdef double each, count = self.backtracks[i]
        if count:
            each = self.holding_time(self.path[i]) + self.holding_time(self.partners[i])
            self.known_duration += each * count
            self.known_variance += each * each * count * (count + 1) / 2

    cdef inline void time_excursions(self, int32_t length, bint is_signed) noexcept nogil:
        """The loops are a Poisson process, so their squared durations estimate the variance.

        Two excursions from one node share a loop with chance 1/2, which gives Σ_(i ≤ j) t_i t_j.
        With signs S_j, that is (Σ S_j t_j)² − Σ_(i < j) S_j t_i t_j.
        """
        cdef int32_t i
        cdef int64_t left, step = 0
        cdef int sign
        cdef double excursion, elapsed, signed_sum, earlier
        for i in range(length):
            left, excursion, elapsed, signed_sum, sign = self.returns[i], 0, 0, 0, 1
            while left:
                if is_signed:
                    sign *= sign_of(self.graph, self.steps[step], self.steps[step + 1])
                step += 1
                excursion += self.holding_time(self.steps[step])
                if self.steps[step] == self.path[i]:
                    earlier = sign * (2 * signed_sum - elapsed) if is_signed else elapsed
                    self.variance += excursion * (excursion + earlier)
                    elapsed, signed_sum = elapsed + excursion, signed_sum + sign * excursion
                    left, excursion = left - 1, 0
            self.duration += signed_sum
            self.time_backtracks(i)
            step += 1

    cdef int time_whole_walk(self, int32_t length) except -1 nogil:
        """Take all cycles of the walk for one loop, which can only overstate the variance."""
        cdef int32_t i
        self.grow()
        for i in range(length):
            self.forgotten -= self.holding_time(self.path[i])
            self.time_backtracks(i)
        self.duration += self.forgotten
        self.variance += self.forgotten * self.forgotten
        self.overflowed, self.forgotten = False, 0
        return 0
