"""Pendant, series and parallel reductions of a connected graph, and their inverse on its trees.

Removing a node that is joined to a and b by the weights α and β adds αβ / (α + β) to the edge ab,
and divides the total weight of the spanning trees by α + β. A pendant node is the case β = 0.
"""

import numpy as np

cimport cython
from libc.math cimport log, nextafter
from libc.stdint cimport int32_t, int64_t, uint64_t

from .graph cimport CompiledGraph, weight_at
from .interrupt cimport poll_between
from .intrinsics cimport mulhi
from .splitmix cimport scramble, splitmix, uniform


cdef struct Removal:
    int32_t node
    int32_t a, b        # its last neighbours; the same one twice if it was pendant
    double to_a         # α / (α + β)
    double through      # the share of αβ / (α + β) in the weight that ab then had


cdef struct Fill:       # what series reductions have added to one edge
    int32_t ends[2]     # ascending
    int32_t older[2]    # the previous fill at each end
    int32_t collision   # the previous fill in the same bucket
    double weight


cdef struct Change:     # what the reductions have done to a node; all 0 if nothing
    int32_t n_lost      # neighbours, or REMOVED
    int32_t last_fill
    double lost_weight
    double volume       # Σ w(x) over removed x, times the chance that a walk from x leaves by here


cdef enum:
    REMOVED = -1
    NO_FILL = 0         # so fills count from 1
    MOST_ENTRIES = 4    # of a node with two neighbours: an edge and a fill to each


REMOVAL = np.dtype("i4, i4, i4, f8, f8", align=True)
FILL = np.dtype("(2,)i4, (2,)i4, i4, f8", align=True)
CHANGE = np.dtype([("n_lost", "i4"), ("last_fill", "i4"), ("lost_weight", "f8"), ("volume", "f8")])


@cython.final
cdef class Removals:
    """The nodes that were removed, in order. They lift a tree of the core to one of the graph."""

    cdef Removal[::1] steps
    cdef readonly int32_t count

    def __init__(self, steps, int32_t count):
        self.steps, self.count = steps, count

    def __reduce__(self):
        return Removals, (self.steps.base[: self.count].copy(), self.count)

    def lift(self, int32_t[::1] parent, uint64_t key, int32_t root):
        """Extend a tree that `parent` holds at the core's nodes to all, and turn it to `root`.

        If the tree holds ab, the node goes back into that edge with chance `through`. Otherwise it
        hangs from a or b, in proportion to their weights.
        """
        cdef int64_t i
        cdef int32_t above, child = -1, length = 0
        cdef Removal step
        cdef bint passes
        key = scramble(key)  # the core's stacks have used it
        with nogil:
            for i in range(self.count - 1, -1, -1):
                step = self.steps[i]
                passes = uniform(splitmix(key, 2 * i)) < step.through
                if passes and parent[step.a] == step.b:
                    parent[step.a], parent[step.node] = step.node, step.b
                elif passes and parent[step.b] == step.a:
                    parent[step.b], parent[step.node] = step.node, step.a
                elif uniform(splitmix(key, 2 * i + 1)) < step.to_a:
                    parent[step.node] = step.a
                else:
                    parent[step.node] = step.b
                poll_between(i, i + 1)
            while root >= 0:
                above, parent[root] = parent[root], child
                child, root = root, above
                length += 1
                poll_between(length - 1, length)


@cython.final
cdef class Reducer:
    """Reduces a connected graph, with its weights times `scale`, until nothing is left to reduce.

    The graph is not copied. Changes are kept beside it, so that past one sweep over its offsets
    the work is in proportion to the edges of the nodes that go.
    """

    cdef CompiledGraph graph
    cdef double scale
    cdef Change[::1] changes
    cdef Fill[::1] fills
    cdef int32_t[::1] buckets   # a hash table of the fills, by their ends
    cdef int32_t n_fills
    cdef Removal[::1] queue     # the nodes with at most two neighbours, removed or still to be
    cdef int32_t n_queued
    cdef readonly Removals removals
    cdef readonly int64_t n_entries     # of the core, before its edges and fills are merged
    cdef readonly double log_factor     # Σ log(α + β)
    # The steps of Wilson's algorithm that the reductions save, if no walk came back to a node of
    # the core by way of another. It is infinite if what is left of a degree is lost in rounding.
    cdef readonly double steps_saved

    def __init__(self, CompiledGraph graph, double scale):
        cdef int32_t x, n = graph.n_nodes
        self.graph, self.scale, self.n_entries = graph, scale, graph.neighbours.shape[0]
        self.changes, self.fills = np.zeros(n, CHANGE), np.empty(n, FILL)
        self.buckets, self.queue = np.zeros(n, np.int32), np.empty(n, REMOVAL)
        self.removals = Removals(self.queue.base, 0)
        with nogil:
            for x in range(n):
                if self.row_size(x) <= 2:
                    self.enqueue(x)
                poll_between(x, x + 1)
            x = 0
            while x < min(self.n_queued, n - 1):
                self.remove(&self.queue[x])
                x += 1
                poll_between(x - 1, x)
            self.removals.count = x
            for x in range(self.removals.count):
                self.count_visits(self.queue[x].a)
                self.count_visits(self.queue[x].b)
                poll_between(x, x + 1)

    def removes(self, int32_t x):
        return self.changes[x].n_lost == REMOVED

    def core(self):
        """Return the nodes that are left, and their weights as CSR arrays with duplicates."""
        kept = self.changes.base["n_lost"] != REMOVED
        nodes = np.flatnonzero(kept).astype(np.int32)
        arrays = np.empty(self.n_entries), np.empty(self.n_entries, np.int32)
        starts = np.zeros(len(nodes) + 1, np.int64)
        cdef const int32_t[::1] node = nodes, rank = np.cumsum(kept, dtype=np.int32)
        cdef double[::1] weights = arrays[0]
        cdef int32_t[::1] neighbours = arrays[1]
        cdef int64_t[::1] offsets = starts
        cdef int64_t i, entry, first
        with nogil:
            for i in range(node.shape[0] if self.n_entries else 0):
                first = offsets[i]
                offsets[i + 1] = first + self.gather(node[i], &neighbours[first], &weights[first])
                for entry in range(first, offsets[i + 1]):
                    neighbours[entry] = rank[neighbours[entry]] - 1
                poll_between(first, offsets[i + 1])
        return nodes, (*arrays, starts)

    cdef inline int64_t row_size(self, int32_t x) noexcept nogil:
        return self.graph.offsets[x + 1] - self.graph.offsets[x]

    cdef inline void enqueue(self, int32_t x) noexcept nogil:
        self.queue[self.n_queued].node = x
        self.n_queued += 1

    cdef int64_t gather(self, int32_t x, int32_t* neighbours, double* weights) noexcept nogil:
        """List the edges and fills from x to the nodes that are left, and return their number."""
        cdef int64_t entry, count = 0
        cdef int32_t y, fill = self.changes[x].last_fill
        cdef bint side
        for entry in range(self.graph.offsets[x], self.graph.offsets[x + 1]):
            y = self.graph.neighbours[entry]
            if self.changes[y].n_lost != REMOVED:
                neighbours[count], weights[count] = y, self.scale * weight_at(self.graph, entry)
                count += 1
        while fill != NO_FILL:
            side = self.fills[fill].ends[1] == x
            y = self.fills[fill].ends[1 - side]
            if self.changes[y].n_lost != REMOVED:
                neighbours[count], weights[count] = y, self.fills[fill].weight
                count += 1
            fill = self.fills[fill].older[side]
        return count

    cdef void remove(self, Removal* step) noexcept nogil:
        cdef int32_t neighbours[MOST_ENTRIES]
        cdef double weights[MOST_ENTRIES]
        cdef int32_t x = step.node
        cdef int64_t i, count = self.gather(x, neighbours, weights)
        cdef int32_t a = neighbours[0], b = a
        cdef double alpha = 0, beta = 0, series, parallel = 0
        for i in range(count):
            if neighbours[i] == a:
                alpha += weights[i]
            else:
                b, beta = neighbours[i], beta + weights[i]

        cdef double pivot = alpha + beta
        cdef double volume = self.scale * self.graph.degrees[x] + self.changes[x].volume
        self.changes[x].n_lost = REMOVED
        self.n_entries -= 2 * count
        self.log_factor += log(pivot)
        self.steps_saved += volume / pivot
        step[0] = Removal(x, a, b, alpha / pivot, 0)
        if a != b:
            # In this order nothing overflows, and only a subnormal weight can underflow.
            series = max(min(alpha, beta) * (max(alpha, beta) / pivot), nextafter(0, 1))
            parallel = self.edge_weight(a, b) + self.add_fill(min(a, b), max(a, b), series)
            step.through = series / (series + parallel)
            self.detach(b, beta, beta / pivot, volume, parallel > 0)
        self.detach(a, alpha, step.to_a, volume, a == b or parallel > 0)

    cdef inline void detach(
        self, int32_t x, double weight, double chance, double volume, bint loses_neighbour
    ) noexcept nogil:
        """Record at x the removal of a neighbour, whose walks went to x with this chance."""
        cdef Change* change = &self.changes[x]
        change.lost_weight += chance * weight
        change.volume += chance * volume
        if loses_neighbour:
            change.n_lost += 1
            if self.row_size(x) - change.n_lost == 2:
                self.enqueue(x)

    cdef double edge_weight(self, int32_t a, int32_t b) noexcept nogil:
        """The weight of ab before any reduction, by bisection in the shorter row."""
        if self.row_size(a) > self.row_size(b):
            a, b = b, a
        cdef int64_t middle, low = self.graph.offsets[a], high = self.graph.offsets[a + 1]
        while low < high:
            middle = (low + high) // 2
            if self.graph.neighbours[middle] == b:
                return self.scale * weight_at(self.graph, middle)
            if self.graph.neighbours[middle] < b:
                low = middle + 1
            else:
                high = middle
        return 0

    cdef double add_fill(self, int32_t a, int32_t b, double weight) noexcept nogil:
        """Add to the fill between a < b, and return what it weighed before."""
        cdef uint64_t bucket = mulhi(scramble(<uint64_t> a << 32 | b), self.graph.n_nodes)
        cdef int32_t index = self.buckets[bucket]
        cdef double before
        cdef Fill* fill
        while index != NO_FILL:
            fill = &self.fills[index]
            if fill.ends[0] == a and fill.ends[1] == b:
                before = fill.weight
                fill.weight += weight
                return before
            index = fill.collision

        self.n_fills += 1
        self.n_entries += 2
        fill = &self.fills[self.n_fills]
        fill.ends[0], fill.older[0] = a, self.changes[a].last_fill
        fill.ends[1], fill.older[1] = b, self.changes[b].last_fill
        fill.collision, fill.weight = self.buckets[bucket], weight
        self.buckets[bucket] = self.changes[a].last_fill = self.changes[b].last_fill = self.n_fills
        return 0

    cdef inline void count_visits(self, int32_t x) noexcept nogil:
        """Count, once, the steps into removed nodes that a walk takes before it leaves x."""
        cdef Change* change = &self.changes[x]
        if change.n_lost != REMOVED and change.volume > 0:
            self.steps_saved += change.volume / max(
                self.scale * self.graph.degrees[x] - change.lost_weight, 0.0
            )
            change.volume = 0
