"""Aggregation multigrid for D − W, with positive weights (Vaněk, Mandel and Brezina 1996)."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from .graph cimport CompiledGraph, weight_at
from .interrupt cimport poll_between

# An edge is strong for a node if it has this share of the node's heaviest weight: the usual choice.
cdef double STRONG = 0.25
# A row this many times the mean length is a hub's. An edge between two hubs is a weak cut.
cdef double HUB = 4


def aggregate(CompiledGraph graph):
    """Label the active nodes by their aggregates, and the others -1.

    Each hub starts one. So does a node whose strong neighbours are all free, and it takes those for
    which the edge is strong. The rest follow their heaviest edge, so that none crosses a weak cut.
    """
    result = np.full(graph.n_nodes, -1, np.int32)
    cdef int32_t[::1] labels = result
    cdef double[::1] least = np.zeros(graph.n_nodes)  # weight that is strong for each node
    cdef signed char[::1] is_follower = np.zeros(graph.n_nodes, np.int8)
    cdef int32_t x, y, best, count = 0
    cdef int64_t entry, start, end
    cdef double weight, heaviest
    cdef double hub_row = HUB * graph.neighbours.shape[0] / max(np.count_nonzero(graph.degrees), 1)
    with nogil:
        for x in range(graph.n_nodes):
            start, end = graph.offsets[x], graph.offsets[x + 1]
            if end - start > hub_row and graph.diagonal[x] > 0:
                labels[x], count = count, count + 1
            for entry in range(start, end if graph.weighted else 0):
                least[x] = max(least[x], STRONG * graph.weights[entry])
        for x in range(graph.n_nodes):
            start, end = graph.offsets[x], graph.offsets[x + 1]
            poll_between(start, end)
            if labels[x] >= 0 or graph.diagonal[x] == 0:
                continue
            for entry in range(start, end):
                if labels[graph.neighbours[entry]] >= 0 and weight_at(graph, entry) >= least[x]:
                    break
            else:
                for entry in range(start, end):
                    y = graph.neighbours[entry]
                    if labels[y] < 0 and weight_at(graph, entry) >= least[y]:
                        labels[x] = labels[y] = count
                count += labels[x] >= 0
        for x in range(graph.n_nodes):
            start, end = graph.offsets[x], graph.offsets[x + 1]
            poll_between(start, end)
            if labels[x] >= 0 or graph.diagonal[x] == 0:
                continue
            best, heaviest = graph.neighbours[start], 0
            for entry in range(start, end):
                y = graph.neighbours[entry]
                weight = weight_at(graph, entry)
                if labels[y] < 0 or is_follower[y]:  # following those would make long chains
                    weight *= STRONG
                if weight > heaviest:
                    best, heaviest = y, weight
            if labels[best] < 0:
                labels[best], count = count, count + 1
            labels[x], is_follower[x] = labels[best], True
    return result


def contract(CompiledGraph graph, const int32_t[::1] labels):
    """The weights between the classes of equal labels: unsorted CSR arrays, and the rows' sums.

    A component may be labelled -1, and is then dropped.
    """
    cdef int32_t x, y, row, size = np.max(labels) + 1
    cdef int64_t entry, used = 0, n_entries = graph.neighbours.shape[0]
    # Pages that stay untouched take no memory.
    rows = np.zeros(size + 1, np.int64), np.empty(n_entries, np.int32), np.empty(n_entries)
    cdef int64_t[::1] offsets = rows[0], slots = np.full(size, -1, np.int64)
    cdef int32_t[::1] neighbours = rows[1], first = np.full(size, -1, np.int32)
    cdef int32_t[::1] following = np.empty(graph.n_nodes, np.int32)  # in the node's class
    cdef double[::1] weights = rows[2], degrees = np.zeros(size)
    with nogil:
        for x in range(graph.n_nodes - 1, -1, -1):
            if labels[x] >= 0:
                following[x], first[labels[x]] = first[labels[x]], x
        for row in range(size):
            x = first[row]
            while x >= 0:
                for entry in range(graph.offsets[x], graph.offsets[x + 1]):
                    y = labels[graph.neighbours[entry]]
                    if slots[y] >= offsets[row]:
                        weights[slots[y]] += weight_at(graph, entry)
                    elif y != row:
                        neighbours[used], weights[used], slots[y] = y, weight_at(graph, entry), used
                        used += 1
                poll_between(graph.offsets[x], graph.offsets[x + 1])
                x = following[x]
            offsets[row + 1] = used
            for entry in range(offsets[row], used):
                degrees[row] += weights[entry]
    return rows[0], rows[1][:used], rows[2][:used], np.asarray(degrees)


cdef inline double _applied(CompiledGraph graph, const double* v, int32_t x) noexcept nogil:
    """Row x of (D − W) v. Taking differences first keeps the digits of a smooth vector."""
    cdef int64_t entry
    cdef double total = 0
    if graph.weighted:
        for entry in range(graph.offsets[x], graph.offsets[x + 1]):
            total += graph.weights[entry] * (v[x] - v[graph.neighbours[entry]])
        return total
    for entry in range(graph.offsets[x], graph.offsets[x + 1]):
        total += v[x] - v[graph.neighbours[entry]]
    return total * graph.common_weight


def subtract_product(CompiledGraph graph, const double[::1] v, double[::1] b):
    """Return b − (D − W) v, in b's place."""
    cdef int32_t x
    with nogil:
        for x in range(graph.n_nodes):
            b[x] -= _applied(graph, &v[0], x)
            poll_between(graph.offsets[x], graph.offsets[x + 1])
    return b.base


def class_sums(const int32_t[::1] labels, const double[::1] values, int32_t size):
    """`np.bincount`, without its 64-bit copy of the labels, and without those of -1."""
    result = np.zeros(size + 1)
    cdef double[::1] sums = result
    cdef int32_t x
    with nogil:
        for x in range(labels.shape[0]):
            sums[labels[x] + 1] += values[x]
    return result[1:]


def prolong_and_relax(
    CompiledGraph graph,
    const int32_t[::1] labels,
    const double[::1] coarse,
    const double[::1] b,
    double[::1] v,
):
    """Give v each aggregate's `coarse` value, then one Gauss-Seidel sweep on (D − W) v = b."""
    cdef int32_t x
    with nogil:
        for x in range(graph.n_nodes):
            v[x] = coarse[labels[x]] if labels[x] >= 0 else 0
        for x in range(graph.n_nodes):
            if labels[x] >= 0:
                v[x] += (b[x] - _applied(graph, &v[0], x)) * (1 / graph.degrees[x])
            poll_between(graph.offsets[x], graph.offsets[x + 1])
