"""The cycle-popping stack sampler. The walk itself is in `stacks.pxd`."""

import numpy as np

from libc.math cimport ldexp
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint64_t

from .graph cimport CompiledGraph
from .interrupt cimport POLL_INTERVAL, poll, poll_between
from .intrinsics cimport prefetch

# How far ahead to prefetch, in nodes. These change only the speed.
cdef enum:
    SWEEP_AHEAD = 256       # of the sweep that reads the tops
    WALKS_AHEAD = 1 << 14   # of the walks' starts: far, since a walk strays from its start


class TooManySteps(ValueError):
    """A forest popped more items than it was allowed to."""


cdef class Stacks:
    """Room for one forest at a time, which may pop `max_popped` items. For one thread."""

    def __init__(self, CompiledGraph graph, int64_t max_popped):
        cdef Py_ssize_t n = graph.n_nodes
        graph.prepare_arrows()
        self.graph, self.max_popped = graph, max_popped
        memory = np.empty(4 * n, np.int32)  # in one piece, it is more often given huge pages
        self.arrays = memory[:n], memory[n : 2 * n], memory[2 * n :].view(np.int64)
        self.parent, self.root, self.pops = self.arrays
        self.path, self.roots = np.empty(n, np.int32), np.empty(n, np.int32)
        self.unsettled, self.look_ahead = self.path[:0], WALKS_AHEAD

    def sample(self, uint64_t key, double q, const int32_t[::1] order=None):
        """Pop all cycles of the stacks `key` at q, walking from the nodes in `order` first."""
        cdef int32_t x
        cdef Py_ssize_t i
        with nogil:
            self.read_tops(key, q)
            for i in range(0 if order is None else order.shape[0]):
                walk(self, order[i])
            while (x := next_start(self)) >= 0:
                walk(self, x)

    cdef int read_tops(self, uint64_t key, double q) except -1 nogil:
        """Turn up every first item. In one sweep their cache misses overlap; in a walk, none do."""
        cdef int64_t x
        self.key, self.n_popped, self.n_roots = key, 0, 0
        self.set_q(q)
        self.begin(self.graph.n_nodes)
        self.checkpoint = min(POLL_INTERVAL, self.max_popped)
        for x in range(self.graph.n_nodes):
            self.pops[x] = 0
            if not self.graph.diagonal_is_row_size:  # read too rarely for the hardware to prefetch
                prefetch(&self.graph.diagonal[0] + x + SWEEP_AHEAD)
            read_top(self, x, self.graph.has_inactive or top_mark(self, x) <= self.highest_stop)
            poll_between(x, x + 1)
        return 0

    cdef void set_q(self, double q) noexcept nogil:
        """Also bound the marks that can stop a walk at q."""
        cdef double chance = 1 / (1 + self.graph.least_diagonal / q) if q > 0 else 0
        chance = 1.001 * (chance + self.graph.largest_stop_chance) + 1e-15  # safe from rounding
        self.highest_stop = <uint64_t> ldexp(chance, 64) if chance < 1 else UINT64_MAX
        self.q = q

    cdef void begin(self, int32_t n_unsettled) noexcept nogil:
        """Begin a round of walks, which `next_start` hands out."""
        self.n_unsettled, self.n_screened, self.n_starts, self.n_started = n_unsettled, 0, 0, 0

    cdef int screen(self) except -1 nogil:
        """Settle those of the next nodes that point into the forest, and list the others.

        Most walks would be this one step, which pops nothing and here takes no branch.
        """
        cdef int32_t i, x, root, first = self.n_screened
        cdef int32_t last = first + min(BLOCK, self.n_unsettled - first)
        cdef int n_starts = 0
        for i in range(first, last):
            x = _unsettled_at(self, i)
            root = x if self.parent[x] < 0 else self.root[self.parent[x]]
            self.root[x], self.starts[n_starts] = root, x
            n_starts += root < 0
        self.n_screened, self.n_starts, self.n_started = last, n_starts, 0

        # Fetch the stacks that the walks will soon reach: they have left the cache since their tops
        # were read. That pays above about one pop in 8 nodes, once there are enough to judge by.
        self.many_popped = first // 8 + self.n_unsettled // 32
        if self.n_popped > self.many_popped and last < self.n_unsettled - 2 * self.look_ahead:
            for i in range(first, last if self.unsettled.shape[0] else first):
                x = self.unsettled[i + 2 * self.look_ahead]  # scattered: its offset is a miss too
                prefetch(&self.graph.offsets[x])
                prefetch(&self.parent[x])
                x = self.unsettled[i + self.look_ahead]
                prefetch(&self.graph.offsets[max(self.parent[x], 0)])
            for i in range(first + self.look_ahead, last + self.look_ahead, 2):
                x = _unsettled_at(self, i)
                prefetch(&self.root[x])
                prefetch(&self.parent[x])
                prefetch_stack(self, x)
        return poll_between(first, last)

    cdef int check_limits(self) except -1 nogil:
        if self.n_popped > self.max_popped:
            with gil:
                raise TooManySteps(
                    f"a forest took more than {self.max_popped:.3g} steps, the limit; a larger q, "
                    "or weights that differ less, would shorten its walks"
                )
        self.checkpoint = min(self.n_popped + POLL_INTERVAL, self.max_popped)
        return poll()


cdef inline int32_t _unsettled_at(Stacks self, int32_t i) noexcept nogil:
    return self.unsettled[i] if self.unsettled.shape[0] else i


cdef class Itinerary(Stacks):
    """Stacks whose walks keep their steps, and count their returns to each node of the path."""

    def __init__(self, CompiledGraph graph, int64_t max_popped):
        super().__init__(graph, max_popped)
        self.returns = np.empty(graph.n_nodes, np.int64)
        self.steps = np.empty(graph.n_nodes, np.int32)

    cdef int grow(self) except -1 nogil:
        with gil:
            longer = np.empty(2 * self.n_steps, np.int32)
            longer[: self.n_steps] = self.steps
            self.steps = longer
        return 0


cdef class Backtracks(Itinerary):
    """Stacks whose walks also count the first returns that go to and fro on one edge.

    They keep their steps only if there are signs to read from them.
    """

    def __init__(self, CompiledGraph graph, int64_t max_popped):
        super().__init__(graph, max_popped)
        self.backtracks = np.empty(graph.n_nodes, np.int64)
        self.partners = np.empty(graph.n_nodes, np.int32)
        self.keeps_steps = graph.is_signed
