"""What spanning trees say about effective resistances, added up over trees.

Removing an edge e from a tree leaves a forest of two trees. With c(e) the graph's weight between
the two, R(x, y) is the mean of Σ 1 / c(e) along the tree's path from x to y: Kirchhoff's formula
sums over the forests that part x from y, and each comes from trees of c(e) times its own weight.
No term exceeds R(x, y), whatever the weights. An edge's resistance is also read from the arrows
at its ends: see `Tree.read_edges`.

Each tally draws its trees from a `sampling.core.Core`. It returns the number of items popped, and
in two rows the sums of its readings and of their squares, with resistances in units of
1 / `middle_degree`.
"""

import numpy as np

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t

from .graph cimport CompiledGraph
from .interrupt cimport poll_between
from .intrinsics cimport floor_log2
from .stacks cimport Stacks, next_start, walk

cdef enum:
    RUN = 4  # log₂ of the places in a run, which leaves `Tree.least` about one entry for each node

# An edge with less than this share of the degree at both ends is light, and is read from the cuts
# too. The arrows alone are less noisy on meshes, and a smaller share let their errors fail on
# social networks and on log-normal weights.
cdef double LIGHT = 0.125
# A cut of up to this many times the lightest edge is left to the arrows, since on a ring of
# clusters rare long paths carry the cuts' mean. At 10 the arrows' own rare readings began to show.
cdef double SMALL_CUT = 4


cdef struct Span:       # of a node's subtree, in preorder
    int32_t place, size
    int32_t before      # the least place of a parent, in its run up to and with it
    int32_t after       # and in the rest of its run


SPAN = np.dtype("i4, i4, i4, i4")


def middle_degree(degrees):
    """A power of two midway between the extremes, so that the readings' squares stay in range."""
    _, exponents = np.frexp([np.min(degrees, where=degrees > 0, initial=np.inf), degrees.max()])
    return 2.0 ** int(exponents.sum() // 2)


def tally_edges(core, const uint64_t[::1] keys, double q, int64_t max_popped):
    """Read the resistance of each edge of the upper triangle."""
    cdef Tree tree = Tree(core, max_popped)
    cdef CompiledGraph graph = tree.graph
    result = np.zeros((2, graph.neighbours.shape[0] // 2))
    cdef double[:, ::1] sums = result
    cdef double[:, ::1] readings = np.empty((2, graph.n_nodes))
    cdef double[::1] volumes = np.empty(graph.n_nodes)
    cdef double lightest = np.min(graph.weights) if graph.weighted else graph.common_weight
    cdef uint8_t[::1] is_light = np.empty(sums.shape[1], np.uint8)
    cdef bint needs_cuts = tree.mark_light(is_light)
    cdef int64_t sample
    with nogil:
        for sample in range(keys.shape[0]):
            tree.draw(keys[sample], q)
            tree.lay_out()
            tree.read_arrows(readings[0])
            if needs_cuts:
                tree.weigh_cuts()
                tree.blend(lightest, readings[0], readings[1], volumes)
            tree.read_edges(is_light, readings, sums)
    return tree.total_popped, result


def tally_centred(
    core,
    const uint64_t[::1] keys,
    double q,
    int64_t max_popped,
    const double[::1] shares,
    bint summed,
):
    """Read (1_x − π)ᵀ L⁺ (1_x − π) at each node x, where π is `shares` in its component.

    If `summed`, read only their mean under π, and the largest term that one cut adds to it.
    """
    cdef Tree tree = Tree(core, max_popped)
    cdef CompiledGraph graph = tree.graph
    result = np.zeros((2, 2 if summed else graph.n_nodes))
    cdef double[:, ::1] sums = result, work = np.empty((3, graph.n_nodes))
    cdef int64_t sample, x
    cdef double total, largest
    with nogil:
        for sample in range(keys.shape[0]):
            tree.draw(keys[sample], q)
            tree.lay_out()
            tree.weigh_cuts()
            tree.read_grounded(work[0])
            total, largest = 0, tree.centre(shares, work[0], work[1], work[2])
            for x in range(graph.n_nodes):
                total += shares[x] * work[0, x]
                if not summed:
                    _add(&sums[0, x], &sums[1, x], work[0, x])
            if summed:
                _add(&sums[0, 0], &sums[1, 0], total)
                _add(&sums[0, 1], &sums[1, 1], largest)
    return tree.total_popped, result


cdef inline void _add(double* total, double* squares, double value) noexcept nogil:
    total[0] += value
    squares[0] += value * value


@cython.final
cdef class Tree:
    """A spanning tree of each component. A node's place is its rank in preorder."""

    cdef object core
    cdef CompiledGraph graph
    cdef Stacks stacks              # of the core
    cdef int32_t[::1] parent        # by node
    cdef int32_t[::1] node_at       # by place
    cdef int32_t[:, ::1] work
    cdef int64_t total_popped
    cdef double unit                # `middle_degree`
    # By edge of the upper triangle. One loop over these is quicker than a loop for each short row.
    cdef int32_t[::1] tails, heads
    cdef double[::1] weights        # empty if all are equal
    cdef int32_t[::1] meetings      # the place of the ends' lowest common ancestor
    cdef Span[::1] spans            # by node
    cdef int32_t[::1] above         # by place: the parent's, or a root's own
    cdef int32_t[:, ::1] least      # [k, i] is the least of `above` in the 2^k runs from run i
    cdef double[::1] terms, depths  # by place: 1 / c(e) of the edge above, and its sum to the root

    def __init__(self, core, int64_t max_popped):
        cdef CompiledGraph graph = core.graph
        self.core, self.graph, self.stacks = core, graph, Stacks(core.operator.compiled, max_popped)
        cdef int64_t x, entry, edge = 0, n = graph.n_nodes, n_runs = (n >> RUN) + 1
        self.unit = middle_degree(np.asarray(graph.degrees))
        self.tails, self.heads, self.meetings = np.zeros((3, len(graph.neighbours) // 2), np.int32)
        self.weights = np.empty(len(self.tails) * graph.weighted)
        self.spans, self.above = np.empty(n, SPAN), np.empty(n, np.int32)
        self.least = np.empty((floor_log2(n_runs) + 1, n_runs), np.int32)
        self.parent, self.node_at = np.empty((2, n), np.int32)
        self.work = np.empty((2, n), np.int32)
        self.terms, self.depths = np.zeros((2, n))
        with nogil:
            for x in range(n):
                entry = graph.offsets[x + 1]
                while entry > graph.offsets[x] and graph.neighbours[entry - 1] > x:
                    entry -= 1
                for entry in range(entry, graph.offsets[x + 1]):
                    self.tails[edge], self.heads[edge] = x, graph.neighbours[entry]
                    if graph.weighted:
                        self.weights[edge] = graph.weights[entry]
                    edge += 1
                self.poll_row(x)

    cdef inline double weight(self, int64_t edge) noexcept nogil:
        return self.weights[edge] if self.graph.weighted else self.graph.common_weight

    cdef bint mark_light(self, uint8_t[::1] is_light) noexcept nogil:
        """Return whether any edge is light."""
        cdef int64_t edge, count = 0
        cdef double degree
        for edge in range(is_light.shape[0]):
            degree = min(self.graph.degrees[self.tails[edge]], self.graph.degrees[self.heads[edge]])
            is_light[edge] = self.weight(edge) < LIGHT * degree
            count += is_light[edge]
        return count > 0

    cdef inline int poll_row(self, int32_t x) except -1 nogil:
        return poll_between(self.graph.offsets[x], self.graph.offsets[x + 1])

    cdef int draw(self, uint64_t key, double q) except -1 nogil:
        """Sample the core's tree, and set `parent` to its lift to the whole graph."""
        cdef int32_t x
        self.stacks.read_tops(key, q)
        while (x := next_start(self.stacks)) >= 0:
            walk(self.stacks, x)
        poll_between(self.total_popped, self.total_popped + self.stacks.n_popped)
        self.total_popped += self.stacks.n_popped
        if self.stacks.graph.n_nodes < self.graph.n_nodes:
            with gil:
                self.parent = self.core.lift(self.stacks.arrays[0], key)
        else:
            for x in range(self.graph.n_nodes):
                self.parent[x] = self.stacks.parent[x]
        return 0

    cdef int lay_out(self) except -1 nogil:
        """Add up the subtrees' sizes from the leaves, then hand out the places from the roots."""
        cdef int32_t i, x, y, n = self.graph.n_nodes, n_listed = 0, n_placed = 0
        cdef int32_t* waiting = &self.work[0, 0]  # children unlisted; later the next free place
        cdef int32_t* upwards = &self.work[1, 0]
        for x in range(n):
            waiting[x], self.spans[x].size = 0, 1
        for x in range(n):
            if self.parent[x] >= 0:
                waiting[self.parent[x]] += 1
        for x in range(n):
            upwards[n_listed] = x
            n_listed += waiting[x] == 0
        for i in range(n):
            x = upwards[i]
            if (y := self.parent[x]) >= 0:
                self.spans[y].size += self.spans[x].size
                waiting[y] -= 1
                upwards[n_listed] = y  # y is not listed yet, so there is room
                n_listed += waiting[y] == 0
            poll_between(i, i + 1)
        for i in range(n - 1, -1, -1):
            x = upwards[i]
            if (y := self.parent[x]) >= 0:
                self.spans[x].place = waiting[y]
                waiting[y] += self.spans[x].size
            else:
                y, self.spans[x].place, n_placed = x, n_placed, n_placed + self.spans[x].size
            waiting[x] = self.spans[x].place + 1
            self.node_at[self.spans[x].place] = x
            self.above[self.spans[x].place] = self.spans[y].place
            poll_between(i, i + 1)
        return 0

    cdef int read_arrows(self, double[::1] arrows) except -1 nogil:
        """Set 1 / w(x, outside its subtree) at each node x, and 0 at a root.

        Times w(x, y), it is the chance that x points to such a y, given all other arrows.
        """
        cdef int32_t x, is_outside, n_outside
        cdef int64_t entry
        cdef const int32_t* neighbours = &self.graph.neighbours[0]
        cdef const Span* spans = &self.spans[0]
        cdef Span own
        cdef double outside
        for x in range(self.graph.n_nodes):
            own, outside = spans[x], self.graph.degrees[x]
            if own.size > 1:
                outside = n_outside = 0
                if self.graph.weighted:
                    for entry in range(self.graph.offsets[x], self.graph.offsets[x + 1]):
                        is_outside = _excludes(own, spans[neighbours[entry]])
                        outside += self.graph.weights[entry] * is_outside
                else:
                    for entry in range(self.graph.offsets[x], self.graph.offsets[x + 1]):
                        n_outside += _excludes(own, spans[neighbours[entry]])
                    outside = n_outside * self.graph.common_weight
            arrows[x] = self.unit / outside if outside else 0
            self.poll_row(x)
        return 0

    cdef void blend(
        self, double lightest, const double[::1] arrows, double[::1] blended, double[::1] volumes
    ) noexcept nogil:
        """Give a share of each cut to the arrow that crosses it, and keep the rest in `depths`.

        Both readings count the same forests of two trees, so any share that depends only on that
        forest adds no bias. With equal weights it is the subtree's conductance, cut / volume, which
        is small where the subtree holds most of a cluster and an arrow would read far too much.
        `blended` gets each node's depth plus its share of `arrows`.
        """
        cdef int32_t i, up
        cdef double share, depth
        for i in range(self.graph.n_nodes):
            volumes[i] = self.graph.degrees[self.node_at[i]]
        for i in range(self.graph.n_nodes - 1, -1, -1):
            volumes[self.above[i]] += volumes[i]
        for i in range(self.graph.n_nodes):
            share = depth = 0
            if (up := self.above[i]) != i:
                share = SMALL_CUT * (lightest * (self.terms[i] / self.unit))
                if not self.graph.weighted:
                    share = max(share, self.unit / volumes[i] / self.terms[i])
                share = min(share, 1.0)
                depth = self.depths[up] + (1 - share) * self.terms[i]
            self.depths[i] = depth
            blended[self.node_at[i]] = depth + share * arrows[self.node_at[i]]

    cdef int read_edges(
        self, const uint8_t[::1] is_light, const double[:, ::1] readings, double[:, ::1] sums
    ) except -1 nogil:
        """An edge is in the tree with chance w R, so the arrows' readings at its ends add up to R.

        One of them may be as large as 1 / w, and R as small as 1 / degree. So on a light edge a
        rare tree could carry much of the mean, and the second row, from `blend`, is taken instead.
        """
        cdef int32_t x, y
        cdef int64_t edge, row
        cdef double value, common
        for edge in range(is_light.shape[0]):
            x, y, row = self.tails[edge], self.heads[edge], is_light[edge]
            common = self.depths[row * self.meetings[edge]]  # 0 at place 0, which is a root
            value = (readings[row, x] - common) * _excludes(self.spans[x], self.spans[y])
            value += (readings[row, y] - common) * _excludes(self.spans[y], self.spans[x])
            _add(&sums[0, edge], &sums[1, edge], value)
            poll_between(edge, edge + 1)
        return 0

    cdef void index_runs(self) noexcept nogil:
        """Prepare `meeting`: the least of `above` between two places (Bender and Farach-Colton).

        The places are cut into runs. `least` covers whole runs, and `spans` the two partial ones.
        """
        cdef int64_t i, k, run, first, last, n_runs = self.least.shape[1]
        cdef int32_t low
        for run in range(n_runs):
            first, last, low = run << RUN, min((run + 1) << RUN, self.graph.n_nodes), INT32_MAX
            for i in range(last - 1, first - 1, -1):
                self.spans[self.node_at[i]].after, low = low, min(low, self.above[i])
            self.least[0, run], low = low, INT32_MAX
            for i in range(first, last):
                self.spans[self.node_at[i]].before = low = min(low, self.above[i])
        for k in range(self.least.shape[0] - 1):
            for run in range(n_runs + 1 - (2 << k)):
                self.least[k + 1, run] = min(self.least[k, run], self.least[k, run + (1 << k)])

    cdef inline int32_t meeting(self, int64_t x, int64_t y) noexcept nogil:
        """The place of the lowest common ancestor of two nodes."""
        cdef int64_t swap = (y - x) * (self.spans[x].place > self.spans[y].place)  # with no branch
        cdef const Span* early = &self.spans[x + swap]
        cdef const Span* late = &self.spans[y - swap]
        cdef int32_t k, place = late.place
        cdef int32_t first = (early.place >> RUN) + 1, last = place >> RUN
        if first >= last:
            while place > early.place:
                place = self.above[place]
            return place
        k = floor_log2(last - first)
        place = min(self.least[k, first], self.least[k, last - (1 << k)])
        return min(place, min(early.after, late.before))

    cdef int weigh_cuts(self) except -1 nogil:
        """A subtree's cut is its degrees, less twice the edges whose ends meet within it.

        This sets `meetings`, `terms` and `depths`. A cut loses the digits of degrees / cut, which
        `sampling.core.core_for_cuts` bounds.
        """
        cdef int32_t i, n = self.graph.n_nodes
        cdef int64_t edge
        cdef double* cuts = &self.terms[0]
        self.index_runs()
        for i in range(n):
            cuts[i] = self.graph.degrees[self.node_at[i]]
        for edge in range(self.tails.shape[0]):
            i = self.meeting(self.tails[edge], self.heads[edge])
            self.meetings[edge] = i
            cuts[i] -= 2 * self.weight(edge)
            poll_between(edge, edge + 1)
        for i in range(n - 1, -1, -1):
            cuts[self.above[i]] += cuts[i]
        for i in range(n):
            self.terms[i] = self.depths[i] = 0 if self.above[i] == i else self.unit / cuts[i]
            self.depths[i] += self.depths[self.above[i]]
        return 0

    cdef int read_grounded(self, double[::1] values) except -1 nogil:
        """G(x, x) = (1 + Σ_y w(x, y) G(x, y)) / w(x), for the inverse G without the roots.

        G(x, y) is read as the depth at which x and y meet. That spares the noisy small cuts at x.
        """
        cdef int32_t x
        cdef int64_t edge = 0
        cdef double term, total
        values[:] = self.unit
        for x in range(self.graph.n_nodes):
            total = values[x]
            while edge < self.tails.shape[0] and self.tails[edge] == x:
                term = self.weight(edge) * self.depths[self.meetings[edge]]
                values[self.heads[edge]] += term
                total, edge = total + term, edge + 1
            values[x] = 0 if self.parent[x] < 0 else total / self.graph.degrees[x]
            self.poll_row(x)
        return 0

    cdef double centre(
        self, const double[::1] shares, double[::1] values, double[::1] below, double[::1] shifts
    ) noexcept nogil:
        """Add πᵀ G π − 2 (G π)(x) to the values. Return the largest π (1 − π) / c(e) of a cut."""
        cdef int32_t i, up
        cdef double largest = 0
        for i in range(self.graph.n_nodes):
            below[i], shifts[i] = shares[self.node_at[i]], 0
        for i in range(self.graph.n_nodes - 1, -1, -1):
            if (up := self.above[i]) != i:
                below[up] += below[i]
                shifts[up] += shifts[i] + below[i] * below[i] * self.terms[i]
                largest = max(largest, below[i] * (1 - below[i]) * self.terms[i])
        for i in range(self.graph.n_nodes):
            shifts[i] = shifts[self.above[i]] - 2 * below[i] * self.terms[i]
            values[self.node_at[i]] += shifts[i]
        return largest


cdef inline int _excludes(Span subtree, Span node) noexcept nogil:
    return <uint32_t> (node.place - subtree.place) >= <uint32_t> subtree.size
