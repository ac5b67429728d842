# The stacks and the one walk that pops their cycles (Wilson 1996; Diaconis and Fulton 1991).
#
# No stack is stored. Item i under node x is a mark U and an arrow, both pure functions of
# (key, x, i), so every order of popping and every q sees the same stacks. At q the item reads
# "stop" if U < q / (q + rate), that is, if its threshold rate U / (1 - U) is below q. The
# rate at which the walk leaves x is the diagonal entry A(x, x). If a share c of that rate is the
# node's own q, the threshold is rate (U - c) / (1 - U). Arrows follow the absolute weights.

from libc.stdint cimport int32_t, int64_t, uint64_t

from .graph cimport Alias, CompiledGraph, diagonal_at, sign_of
from .intrinsics cimport mulhi, prefetch
from .splitmix cimport scramble, splitmix, uniform

cdef enum:
    FREE = -1       # in `root`: not yet in the forest
    ON_PATH = -2    # in `root`: ON_PATH - i marks path[i]
    BLOCK = 64      # nodes screened at a time
    SHORT_PATH = 4  # nodes: most loop-erased paths have no more


cdef class Stacks:
    cdef CompiledGraph graph
    cdef uint64_t key
    cdef readonly double q
    cdef int64_t[::1] pops      # how many items have left each stack
    cdef int32_t[::1] parent    # the top arrow, or negative for a stop
    cdef int32_t[::1] root      # a settled node's root, else FREE or below
    cdef int32_t[::1] path      # the loop-erased walk under way
    cdef readonly int64_t n_popped
    cdef int64_t max_popped
    cdef int64_t checkpoint     # the value of `n_popped` at which to call `check_limits`
    cdef int64_t many_popped    # the value above which pops are common enough to prefetch for
    cdef readonly tuple arrays  # parent, root and pops, for NumPy
    cdef int32_t[::1] roots     # the first `n_roots`, as they were found
    cdef readonly int32_t n_roots
    cdef uint64_t highest_stop  # no greater mark stops an active node, so its rate need not be read

    # The nodes to settle are the first `n_unsettled` of `unsettled`, or of all if that is empty.
    cdef int32_t[::1] unsettled
    cdef int32_t n_unsettled, n_screened
    cdef int32_t look_ahead     # how far ahead of the walks to prefetch
    cdef int32_t starts[BLOCK]  # those of the last block that still need a walk
    cdef int n_starts, n_started

    cdef int read_tops(self, uint64_t key, double q) except -1 nogil
    cdef void set_q(self, double q) noexcept nogil
    cdef void begin(self, int32_t n_unsettled) noexcept nogil
    cdef int screen(self) except -1 nogil
    cdef int check_limits(self) except -1 nogil


cdef class Itinerary(Stacks):
    cdef int64_t[::1] returns   # times that the walk has come back to path[i] since taking it
    cdef int32_t[::1] steps     # every node that the walk under way has visited, in order
    cdef int64_t n_steps

    cdef int grow(self) except -1 nogil


cdef class Backtracks(Itinerary):
    # The first backtracks[i] returns to path[i] were each a step to partners[i] and straight back.
    cdef int64_t[::1] backtracks
    cdef int32_t[::1] partners
    cdef bint keeps_steps


ctypedef fused Walker:  # how much a walk remembers
    Stacks
    Itinerary
    Backtracks


cdef inline uint64_t top_bits(Stacks self, int64_t x) noexcept nogil:
    """Times the number of neighbours, these bits are a slot in the row and a fraction, the mark."""
    return splitmix(self.key, <uint64_t> self.pops[x] * self.graph.n_nodes + x)


cdef inline uint64_t top_mark(Stacks self, int64_t x) noexcept nogil:
    return top_bits(self, x) * <uint64_t> (self.graph.offsets[x + 1] - self.graph.offsets[x])


cdef inline double stop_threshold(Stacks self, int64_t x) noexcept nogil:
    """The top item of x is a stop for q above this, and an arrow from there down."""
    cdef double mark = uniform(top_mark(self, x))
    if self.graph.diagonal_is_row_size or not self.graph.largest_stop_chance:
        return diagonal_at(self.graph, x) * (mark / (1 - mark))
    return self.graph.diagonal[x] * ((mark - self.graph.stop_chances[x]) / (1 - mark))


cdef inline int32_t top_arrow(Stacks self, int64_t x) noexcept nogil:
    cdef uint64_t bits = top_bits(self, x)
    cdef int64_t first = self.graph.offsets[x]
    cdef int64_t entry = first + <int64_t> mulhi(bits, self.graph.offsets[x + 1] - first)
    cdef int32_t own = self.graph.neighbours[entry]
    if not self.graph.weighted:
        return own
    cdef Alias alias = self.graph.aliases[entry]
    return own + (alias.other - own) * (uniform(scramble(bits)) >= alias.keep)  # without a branch


cdef inline void read_top(Stacks self, int64_t x, bint may_stop) noexcept nogil:
    if may_stop and stop_threshold(self, x) < self.q:
        self.parent[x], self.root[x] = -1, <int32_t> x
        self.roots[self.n_roots] = <int32_t> x
        self.n_roots += 1
    else:
        self.parent[x], self.root[x] = top_arrow(self, x), FREE


cdef inline void pop(Stacks self, int32_t x) noexcept nogil:
    self.pops[x] += 1
    read_top(self, x, top_mark(self, x) <= self.highest_stop)


cdef inline void prefetch_stack(Stacks self, int32_t x) noexcept nogil:
    """Fetch what a pop will read. The graph must have an edge, though x need not."""
    prefetch(&self.pops[x])
    if not self.graph.diagonal_is_row_size:
        prefetch(&self.graph.diagonal[x])
    prefetch(&self.graph.neighbours[0] + self.graph.offsets[x])
    if self.graph.weighted:
        prefetch(&self.graph.aliases[0] + self.graph.offsets[x])


cdef inline int32_t next_start(Stacks self) except -2 nogil:
    """The next node that needs a walk, or -1 once all are in the forest."""
    while self.n_started == self.n_starts:
        if self.n_screened == self.n_unsettled:
            return -1
        self.screen()
    self.n_started += 1
    return self.starts[self.n_started - 1]


cdef inline int64_t end_of_excursion(Itinerary self, int64_t step, int* sign) noexcept nogil:
    """The step at which the walk is back at steps[step]. `sign` is multiplied by each edge's."""
    cdef int32_t base = self.steps[step]
    while True:
        if self.graph.is_signed:
            sign[0] *= sign_of(self.graph, self.steps[step], self.steps[step + 1])
        step += 1
        if self.steps[step] == base:
            return step


cdef inline void note_backtrack(Backtracks self, int32_t base, int32_t length) noexcept nogil:
    """The walk has come back to path[base] from the end of the path."""
    if self.returns[base] == 0:
        self.partners[base] = self.path[base + 1]
    self.backtracks[base] += (
        (length == base + 2)
        & (self.returns[base + 1] == 0)
        & (self.backtracks[base] == self.returns[base])
        & (self.partners[base] == self.path[base + 1])
    )


cdef inline int32_t walk(Walker self, int32_t x) except -1 nogil:
    """Follow top arrows from x to the forest, popping each cycle as it closes.

    What is left joins the forest. It stays in `path`, and its length is returned.
    """
    cdef int32_t i, base, length = 0, state = self.root[x]
    cdef bint keeps_steps = Walker is Itinerary
    if Walker is Backtracks:
        keeps_steps = self.keeps_steps
    if Walker is not Stacks:
        self.n_steps = 0

    while state < 0:
        if Walker is not Stacks:
            if keeps_steps:
                if self.n_steps == self.steps.shape[0]:
                    self.grow()
                self.steps[self.n_steps] = x
                self.n_steps += 1

        if state == FREE:
            self.path[length] = x
            if Walker is not Stacks:
                self.returns[length] = 0
            if Walker is Backtracks:
                self.backtracks[length] = 0
            base = length
            if self.n_popped > self.many_popped:
                prefetch_stack(self, x)
        else:
            base = ON_PATH - state
            for i in range(base, length):
                pop(self, self.path[i])
            if Walker is Backtracks:
                note_backtrack(self, base, length)
            if Walker is not Stacks:
                self.returns[base] += 1
            self.n_popped += length - base
            if self.n_popped > self.checkpoint:
                self.check_limits()

        length = base + 1
        if self.parent[x] < 0:
            state = x
        else:
            self.root[x] = ON_PATH - base
            x = self.parent[x]
            state = self.root[x]

    for i in range(SHORT_PATH if length else 0):  # a fixed count, so that no branch is missed
        self.root[self.path[min(i, length - 1)]] = state
    for i in range(SHORT_PATH, length):
        self.root[self.path[i]] = state
    return length
