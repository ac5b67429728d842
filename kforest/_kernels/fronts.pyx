"""Symbolic factorisation for the multifrontal method (Duff and Reid 1983; Liu 1992)."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t

from .graph cimport CompiledGraph, weight_at
from .interrupt cimport poll_between

FRONT = np.dtype(
    [(name, np.int64) for name in ("start", "targets")]
    + [(name, np.int32) for name in ("first_pivot", "size", "n_kept", "first_child", "sibling")]
)


def elimination_tree(CompiledGraph graph, const int32_t[::1] order, double limit):
    """Return a postorder with the same fill, and in it each node's parent and column count.

    Return None as soon as Σ (column count)² passes `limit`. `order` holds whole components.
    """
    cdef int32_t i, k, above, n = <int32_t> order.shape[0], n_left = n
    cdef int32_t[::1] position = _positions(graph, order), mark = np.empty(n, np.int32)
    arrays = np.full(n, -1, np.int32), np.zeros(n, np.int32), np.empty(n, np.int32)
    cdef int32_t[::1] parent = arrays[0], count = arrays[1], rank = arrays[2]
    cdef int32_t[::1] size = np.ones(n, np.int32), widest = np.full(n, -1, np.int32)
    cdef int64_t entry, total = 0, before
    with nogil:
        for k in range(n):  # row k of the factor is the union of its neighbours' paths to k
            mark[k], before = k, total
            for entry in range(graph.offsets[order[k]], graph.offsets[order[k] + 1]):
                i = position[graph.neighbours[entry]]
                while i < k and mark[i] != k:
                    parent[i] = k if parent[i] < 0 else parent[i]
                    total += 2 * count[i] + 1
                    mark[i], count[i] = k, count[i] + 1
                    i = parent[i]
            if total > limit:
                break
            poll_between(before >> 4, total >> 4)  # the total grows far faster than the work
    if total > limit:
        return None

    with nogil:
        for k in range(n):
            if (above := parent[k]) >= 0:
                size[above] += size[k]
                if widest[above] < 0 or count[k] >= count[widest[above]]:
                    widest[above] = k
        # The widest child goes just before its parent, where it can share the parent's front.
        # mark[k] is where the ranks of the children of k that are still to be placed end.
        for k in range(n - 1, -1, -1):
            if (above := parent[k]) < 0:
                rank[k], n_left = n_left - 1, n_left - size[k]
            elif widest[above] == k:
                rank[k] = rank[above] - 1
            else:
                rank[k], mark[above] = mark[above] - 1, mark[above] - size[k]
            mark[k] = rank[k] - (size[widest[k]] if widest[k] >= 0 else 0)
    result = np.empty((3, n), np.int32)
    parent_ranks = np.append(arrays[2], np.int32(-1))[arrays[0]]
    for row, values in zip(result, (order, parent_ranks, arrays[1])):
        row[arrays[2]] = values
    return tuple(result)


cdef _positions(CompiledGraph graph, order):
    positions = np.empty(graph.n_nodes, np.int32)
    positions[np.asarray(order)] = np.arange(len(order))
    return positions


@cython.final
cdef class Fronts:
    """Where each entry goes in each front, from the results of `elimination_tree`."""

    def __init__(self, CompiledGraph graph, int32_t[::1] order, parent, count):
        cdef int32_t i, j, f, above, n = <int32_t> order.shape[0]
        cdef int32_t[::1] position = _positions(graph, order), owner = np.empty(n, np.int32)
        cdef int32_t[::1] parents = parent
        cdef int64_t entry, slot
        cdef double unit = np.max(graph.degrees)
        self.graph, self.order, self.tree = graph, np.asarray(order), (parent, count)
        self.n_nodes, self.unit = n, unit
        self.lay_out(parent, count, owner)
        # For each front: how many of its nodes have a number so far, and the last that got one.
        cdef int32_t[::1] n_listed = np.ones(self.fronts.shape[0], np.int32)
        cdef int32_t[::1] newest = np.full(self.fronts.shape[0], -1, np.int32)
        self.offsets, self.masses = np.zeros(n + 1, np.int64), np.empty(n)
        self.columns = np.empty(graph.neighbours.shape[0] // 2, np.int32)
        self.weights = np.empty(graph.neighbours.shape[0] // 2)
        with nogil:
            slot = 0
            for i in range(n):
                for entry in range(graph.offsets[order[i]], graph.offsets[order[i] + 1]):
                    slot += position[graph.neighbours[entry]] > i
                self.offsets[i] = slot  # its end, until the edges are filled in backwards
                self.masses[i] = graph.degrees[order[i]] / unit / graph.diagonal[order[i]]
            self.offsets[n] = slot

            # Each node, from the last, joins the fronts on the paths from its earlier neighbours.
            for i in range(n - 1, -1, -1):
                newest[owner[i]] = i
                n_listed[owner[i]] += 1
                for entry in range(graph.offsets[order[i]], graph.offsets[order[i] + 1]):
                    if (j := position[graph.neighbours[entry]]) > i:
                        continue
                    f, slot = owner[j], self.offsets[j] - 1
                    self.offsets[j], self.weights[slot] = slot, weight_at(graph, entry) / unit
                    self.columns[slot] = n_listed[f] - (newest[f] == i)
                    while newest[f] != i:
                        above = owner[parents[_last_pivot(self.fronts[f])]]
                        slot = self.fronts[f].targets + n_listed[f]
                        self.targets[slot] = n_listed[above] - (newest[above] == i)
                        newest[f], n_listed[f] = i, n_listed[f] + 1
                        f = above
                poll_between(i, i + 1)

    def __reduce__(self):
        return Fronts, (self.graph, self.order, *self.tree)

    def with_values(self, CompiledGraph graph):
        """The same fronts for another matrix, which must have the same pattern."""
        return Fronts(graph, self.order, *self.tree)

    cdef int lay_out(self, int32_t[::1] parent, int32_t[::1] count, int32_t[::1] owner) except -1:
        """Group the nodes into relaxed supernodes, and give each front its place in memory.

        `owner` receives the front in which each node is a pivot.
        """
        cdef int32_t k, f = -1, above, child, n_pivots = 0, n = self.n_nodes
        cdef Front[::1] fronts = np.empty(n, FRONT)
        cdef unsigned char[::1] side = np.empty(n, np.uint8)
        cdef int64_t n_targets = 0, size, kept
        cdef int64_t[2] top = [0, 0], peak = [0, 0]
        with nogil:
            for k in range(n):
                # Sharing a front pads the earlier pivots' rows with zeros, and saves moving it.
                if not (
                    k and parent[k - 1] == k
                    and n_pivots * <int64_t> (count[k] + 1 - count[k - 1]) <= count[k] + 1
                ):
                    f, n_pivots = f + 1, 0
                    fronts[f] = Front(0, 0, k, 0, 0, -1, -1)
                owner[k], n_pivots = f, n_pivots + 1
                fronts[f].n_kept, fronts[f].size = count[k] + 1, count[k] + 1 + n_pivots
            fronts = fronts[: f + 1]
            for f in range(fronts.shape[0] - 1, -1, -1):
                side[f] = 0
                if (k := parent[_last_pivot(fronts[f])]) >= 0:
                    above = owner[k]
                    side[f], fronts[f].sibling = 1 - side[above], fronts[above].first_child
                    fronts[above].first_child = f

            # There are two stacks. A front is built on one from its children on the other, and
            # then shrinks to its kept nodes, so nothing is ever copied to close a gap.
            for f in range(fronts.shape[0]):
                size, kept = fronts[f].size, fronts[f].n_kept
                fronts[f].start, fronts[f].targets = top[side[f]], n_targets
                peak[side[f]] = max(peak[side[f]], top[side[f]] + row_start(size))
                top[side[f]] += row_start(kept)
                if (child := fronts[f].first_child) >= 0:
                    top[1 - side[f]] = fronts[child].start
                n_targets += kept
                self.n_factor += row_start(size) - row_start(kept)
                self.n_moves += row_start(size) + row_start(kept)
                self.n_updates += ((size - 1.0) ** 3 - (kept - 1.0) ** 3) / 6
            for f in range(fronts.shape[0]):
                fronts[f].start += peak[0] * side[f]
        self.fronts, self.n_work = fronts, peak[0] + peak[1]
        self.targets = np.zeros(n_targets, np.int32)
        return 0


cdef inline int32_t _last_pivot(Front front) noexcept nogil:
    return front.first_pivot + front.size - front.n_kept - 1
