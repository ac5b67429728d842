"""What a graph's pattern says about its fill, before any ordering is paid for."""

import numpy as np

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t

from .graph cimport CompiledGraph
from .interrupt cimport poll_between
from .intrinsics cimport vectorised


cdef extern from * nogil:
    int popcount "__builtin_popcountll" (uint64_t bits)
    int lowest_bit "__builtin_ctzll" (uint64_t bits)


def peel_trees(CompiledGraph graph):
    """Remove nodes of degree 1 until there is none. Return them in order, and the degrees left.

    Removed and inactive nodes are left with degree -1.
    """
    result = np.empty(graph.n_nodes + 1, np.int32), np.empty(graph.n_nodes, np.int32)
    cdef int32_t[::1] queue = result[0], degree = result[1]
    cdef int32_t x, y, n_removed = 0, n_queued = 0
    cdef int64_t entry
    with nogil:
        for x in range(graph.n_nodes):
            degree[x] = graph.offsets[x + 1] - graph.offsets[x] if graph.diagonal[x] > 0 else -1
            queue[n_queued] = x
            n_queued += degree[x] == 1
        while n_removed < n_queued:
            x = queue[n_removed]
            degree[x], n_removed = -1, n_removed + 1
            for entry in range(graph.offsets[x], graph.offsets[x + 1]):
                y = graph.neighbours[entry]
                degree[y] -= degree[y] > 0
                queue[n_queued] = y
                n_queued += degree[y] == 1
            poll_between(n_removed - 1, n_removed)
    return result[0][:n_removed], result[1]


def nearest_sources(CompiledGraph graph, const int32_t[::1] sources):
    """Give each node the position of a nearest source, or -1 if it reaches none.

    The nodes that share a source are connected, so contracting them gives a minor of the graph.
    """
    result = np.full(graph.n_nodes, -1, np.int32)
    cdef int32_t[::1] labels = result, queue = np.empty(graph.n_nodes, np.int32)
    cdef int32_t x, y, n_done = 0, n_queued = <int32_t> sources.shape[0]
    cdef int64_t entry
    with nogil:
        for x in range(n_queued):
            queue[x], labels[sources[x]] = sources[x], x
        while n_done < n_queued < graph.n_nodes:
            x, n_done = queue[n_done], n_done + 1
            for entry in range(graph.offsets[x], graph.offsets[x + 1]):
                y = graph.neighbours[entry]
                if labels[y] < 0:
                    labels[y], queue[n_queued] = labels[x], y
                    n_queued += 1
            poll_between(n_done - 1, n_done)
    return result


def minor_operations(CompiledGraph graph, const int32_t[::1] labels, int32_t size, double limit):
    """Return Σ (column count)² for the minor that `labels` contract to, or stop above `limit`.

    The minor has under 2¹⁵ nodes, so it is eliminated by minimum degree on a dense matrix of bits.
    """
    cdef uint64_t[:, ::1] rows = np.zeros((size, (size + 63) // 64), np.uint64)
    cdef int32_t[::1] degree = np.empty(size, np.int32)
    cdef int32_t x, y, word, left, least
    cdef uint64_t bits
    cdef int64_t entry, work = 0
    cdef double total = 0
    with nogil:
        for x in range(graph.n_nodes):
            for entry in range(graph.offsets[x], graph.offsets[x + 1] if labels[x] >= 0 else 0):
                y = labels[graph.neighbours[entry]]
                rows[labels[x], y >> 6] |= 1ULL << (y & 63)
        for x in range(size):
            rows[x, x >> 6] |= 1ULL << (x & 63)
            _unite(&rows[x, 0], &rows[x, 0], rows.shape[1], &degree[x])
        for left in range(size, 0, -1):
            _find_least(&degree[0], size, &x)
            least = degree[x]
            # Degrees seldom fall again until the rest is a clique, which gives the work to come.
            if least == left - 1 or total + least * <double> least * (left - least) > limit:
                total += least * <double> least * (left - least * 2 / 3.0)
                break
            total += least * <double> least
            degree[x] = size  # so that it is never the least again
            rows[x, x >> 6] &= ~(1ULL << (x & 63))
            for word in range(rows.shape[1]):
                bits = rows[x, word]
                while bits:
                    y, bits = 64 * word + lowest_bit(bits), bits & (bits - 1)
                    rows[y, x >> 6] &= ~(1ULL << (x & 63))
                    _unite(&rows[y, 0], &rows[x, 0], rows.shape[1], &degree[y])
            poll_between(work, work + size)
            work += size
    return total


cdef vectorised _find_least(const int32_t* degree, int32_t size, int32_t* node) noexcept nogil:
    """The first node of least degree. A degree and a node each fit in 15 bits."""
    cdef int32_t y, least = INT32_MAX
    for y in range(size):
        least = min(least, degree[y] << 15 | y)
    node[0] = least & 0x7FFF


cdef vectorised _unite(
    uint64_t* row, const uint64_t* other, int64_t n_words, int32_t* degree
) noexcept nogil:
    """Join `other` to `row`, and count the row's bits but its own."""
    cdef int64_t i, total = 0
    for i in range(n_words):
        row[i] |= other[i]
        total += popcount(row[i])
    degree[0] = <int32_t> total - 1
