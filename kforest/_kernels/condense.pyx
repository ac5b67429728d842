"""Static condensation with lumped masses, and cliques sampled as by Kyng and Sachdeva (2016)."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport qsort

from .graph cimport CompiledGraph, weight_at
from .interrupt cimport poll_between
from .splitmix cimport splitmix, uniform

cdef enum:
    # From each neighbour to the heavier ones. With one, low eigenvalues fall by up to a half.
    MAX_DRAWS = 3
    # A neighbour gets one more for each such fraction of the weight that it holds. Light edges
    # would otherwise multiply for ever, and double the time.
    DRAWS_PER_SHARE = 100
    # (Σ w)² / Σ w² at a node that may be eliminated. Beyond it the draws triple the edges, and the
    # node is no trap for a walk or a Lanczos step, since no few neighbours hold it.
    MAX_SPREAD = 16
    SHORT_ROW = 128  # up to here a row is sorted by insertion, and is no hub's

# Σ w² / (Σ w)² at a hub that may be eliminated. Unless one edge takes nearly every draw, they would
# rewire the hub's light neighbours at random.
cdef double DOMINANT = 0.98


def eliminable_diagonal(CompiledGraph graph):
    """The diagonal where a node's weight lies on few enough neighbours, and 0 elsewhere."""
    result = np.empty(graph.n_nodes)
    cdef double[::1] diagonal = result
    cdef double square
    cdef bint is_hub
    cdef int64_t x, entry
    with nogil:
        for x in range(graph.n_nodes):
            square = 1 if graph.offsets[x + 1] - graph.offsets[x] <= MAX_SPREAD else 0
            for entry in range(graph.offsets[x], 0 if square else graph.offsets[x + 1]):
                square += (weight_at(graph, entry) / graph.degrees[x]) ** 2
            is_hub = graph.offsets[x + 1] - graph.offsets[x] > SHORT_ROW
            diagonal[x] = graph.diagonal[x] * (square >= (DOMINANT if is_hub else 1.0 / MAX_SPREAD))
            poll_between(graph.offsets[x], graph.offsets[x + 1])
    return result


def independent_set(CompiledGraph graph, const int32_t[::1] candidates):
    """Take each of `candidates` in turn, unless a neighbour has been taken."""
    result = np.zeros(graph.n_nodes, np.int8)
    cdef signed char[::1] state = result
    cdef int64_t i, entry
    with nogil:
        for i in range(candidates.shape[0]):
            if state[candidates[i]] == 0:
                state[candidates[i]] = 1
                for entry in range(graph.offsets[candidates[i]], graph.offsets[candidates[i] + 1]):
                    state[graph.neighbours[entry]] = -1
            poll_between(i, i + 1)
    return result > 0


cdef packed struct Edge:
    int32_t tail, head
    double weight


def eliminate(CompiledGraph graph, const int32_t[::1] labels, double[::1] masses, uint64_t key):
    """Eliminate the active nodes labelled -1, no two of them neighbours, and renumber the others.

    A node's mass goes to its neighbours in proportion to their weights, in `masses` itself. Return
    the new offsets, unsorted neighbours, weights and degrees, and the variance of the sampled
    cliques, each relative to its node's degree squared, added up.
    """
    sizes = np.diff(graph.offsets)
    cdef int64_t x, entry, i, n_edges = 0, n_kept = np.max(labels) + 1
    cdef Edge[::1] edges = np.empty(MAX_DRAWS * sizes[np.less(labels, 0)].sum() + 1, "i4, i4, f8")
    cdef Edge[::1] star = np.empty(sizes.max(), "i4, i4, f8")
    cdef double[::1] beyond = np.empty(sizes.max() + 1)
    cdef int64_t[::1] ends = np.zeros(n_kept + 1, np.int64)
    cdef double variance = 0
    cdef uint64_t bits
    cdef int32_t y
    with nogil:
        for x in range(graph.n_nodes):
            if labels[x] >= 0:
                ends[labels[x] + 1] = graph.offsets[x + 1] - graph.offsets[x]
            elif graph.diagonal[x] > 0:
                for entry in range(graph.offsets[x], graph.offsets[x + 1]):
                    y, i = graph.neighbours[entry], entry - graph.offsets[x]
                    star[i] = Edge(0, labels[y], weight_at(graph, entry))
                    masses[y] += masses[x] * (star[i].weight / graph.degrees[x])
                i = graph.offsets[x + 1] - graph.offsets[x]
                _sort(&star[0], i)
                bits = splitmix(key, x)
                n_edges += _clique(&star[0], i, &beyond[0], bits, &edges[n_edges], &variance)
            poll_between(graph.offsets[x], graph.offsets[x + 1])
        for i in range(n_edges):
            ends[edges[i].tail + 1] += 1
            ends[edges[i].head + 1] += 1
        for x in range(n_kept):
            ends[x + 1] += ends[x]

    # Each row has room for its old edges and its new ones. They are merged leftwards, in place.
    rows = np.zeros(n_kept + 1, np.int64), np.empty(ends[n_kept], np.int32), np.empty(ends[n_kept])
    cdef int64_t[::1] offsets = rows[0], slots = np.full(n_kept, -1, np.int64)
    cdef int64_t[::1] firsts = np.array(ends)
    cdef int32_t[::1] neighbours = rows[1]
    cdef double[::1] weights = rows[2], degrees = np.zeros(n_kept)
    cdef int64_t used = 0, row
    with nogil:
        for i in range(n_edges):
            x, y = edges[i].tail, edges[i].head
            neighbours[ends[x]], weights[ends[x]] = y, edges[i].weight
            neighbours[ends[y]], weights[ends[y]] = <int32_t> x, edges[i].weight
            ends[x], ends[y] = ends[x] + 1, ends[y] + 1
            poll_between(i, i + 1)
        for x in range(graph.n_nodes):
            if (row := labels[x]) < 0:
                continue
            i = ends[row]
            for entry in range(graph.offsets[x], graph.offsets[x + 1]):
                neighbours[i], weights[i] = labels[graph.neighbours[entry]], weight_at(graph, entry)
                i += neighbours[i] >= 0
            for entry in range(firsts[row], i):
                y = neighbours[entry]
                degrees[row] += weights[entry]
                if slots[y] >= offsets[row]:
                    weights[slots[y]] += weights[entry]
                else:
                    neighbours[used], weights[used], slots[y] = y, weights[entry], used
                    used += 1
            offsets[row + 1] = used
            poll_between(graph.offsets[x], graph.offsets[x + 1])
    return rows[0], rows[1][:used], rows[2][:used], np.asarray(degrees), variance


cdef int64_t _clique(
    const Edge* star, int64_t size, double* beyond, uint64_t key, Edge* edges, double* variance
) noexcept nogil:
    """Write edges whose mean is the star-mesh transform, and return their number.

    Each neighbour joins all the heavier ones if they are few, and else stratified draws of them.
    """
    cdef int64_t i, j, draw, n_draws, count = 0
    cdef double level, share, offset
    beyond[size] = 0
    for i in range(size - 1, -1, -1):
        beyond[i] = beyond[i + 1] + star[i].weight
    for i in range(size - 1):
        n_draws = min(1 + <int64_t> (DRAWS_PER_SHARE * star[i].weight / beyond[0]), MAX_DRAWS)
        share = beyond[i + 1] / beyond[0] / n_draws
        j, offset = size - 1, uniform(splitmix(key, i))
        if size - 1 - i > n_draws:
            variance[0] += (star[i].weight / beyond[0]) ** 2 * (1 - star[j].weight / beyond[i + 1])
        for draw in range(min(n_draws, size - 1 - i)):
            if size - 1 - i <= n_draws:
                j, share = i + 1 + draw, star[i + 1 + draw].weight / beyond[0]
            else:
                level = beyond[i + 1] * ((draw + offset) / n_draws)
                while beyond[j] < level:
                    j -= 1
            edges[count] = Edge(star[i].head, star[j].head, star[i].weight * share)
            count += edges[count].weight > 0
    return count


cdef inline void _sort(Edge* star, int64_t size) noexcept nogil:
    """By weight, ascending. Most rows are so short that `qsort` would double the kernel's time."""
    cdef int64_t i, j
    cdef Edge edge
    if size > SHORT_ROW:
        qsort(star, size, sizeof(Edge), _compare)
    for i in range(1, size):
        edge, j = star[i], i
        while j and star[j - 1].weight > edge.weight:
            star[j], j = star[j - 1], j - 1
        star[j] = edge


cdef int _compare(const void* a, const void* b) noexcept nogil:
    cdef Edge x = (<Edge*> a)[0], y = (<Edge*> b)[0]
    return (x.weight > y.weight) - (x.weight < y.weight) or x.head - y.head
