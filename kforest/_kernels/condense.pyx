"""Static condensation with lumped masses, and cliques sampled as by Kyng and Sachdeva (2016)."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport qsort

from .graph cimport CompiledGraph, weight_at
from .interrupt cimport poll_between
from .splitmix cimport splitmix, uniform

cdef enum:
    # The most edges drawn from a neighbour to the heavier ones. With one, low eigenvalues fall by
    # up to a half.
    MAX_DRAWS = 3
    # A neighbour gets one draw, and one more for each 1 / DRAWS_PER_SHARE of the node's weight that
    # it holds. Light edges would otherwise multiply for ever, and double the time.
    DRAWS_PER_SHARE = 100
    # A node may be eliminated if its effective number of neighbours, (Σ w)² / Σ w², is at most
    # this. With more, the draws triple its edges, and it slows neither walks nor Lanczos steps.
    MAX_NEIGHBOURS = 16
    HUB_ROW = 128  # a longer row is a hub's
    INSERTION_SORT = 128  # the longest row that is sorted without `qsort`

# The least Σ w² / (Σ w)² at a hub that may be eliminated. Unless one edge takes nearly every draw,
# the draws would rewire the hub's light neighbours at random.
cdef double HUB_CONCENTRATION = 0.98


def eliminable_diagonal(CompiledGraph graph):
    """The diagonal where a node's weight lies on few enough neighbours, and 0 elsewhere."""
    result = np.empty(graph.n_nodes)
    cdef double[::1] diagonal = result
    cdef double concentration, least
    cdef int64_t x, entry, start, end
    with nogil:
        for x in range(graph.n_nodes):
            start, end, diagonal[x] = graph.offsets[x], graph.offsets[x + 1], graph.diagonal[x]
            if end - start > MAX_NEIGHBOURS:
                concentration = 0
                for entry in range(start, end):
                    concentration += (weight_at(graph, entry) / graph.degrees[x]) ** 2
                least = HUB_CONCENTRATION if end - start > HUB_ROW else 1.0 / MAX_NEIGHBOURS
                diagonal[x] *= concentration >= least
            poll_between(start, end)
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
    cdef Edge[::1] edges = np.empty(MAX_DRAWS * sizes[np.less(labels, 0)].sum() + 1, "i4, i4, f8")
    cdef Edge[::1] star = np.empty(sizes.max(), "i4, i4, f8")
    cdef double[::1] beyond = np.empty(sizes.max() + 1)
    cdef int64_t x, i, start, size, n_edges = 0
    cdef double variance = 0
    cdef int32_t y
    with nogil:
        for x in range(graph.n_nodes):
            start, size = graph.offsets[x], graph.offsets[x + 1] - graph.offsets[x]
            if labels[x] < 0 and graph.diagonal[x] > 0:
                for i in range(size):
                    y = graph.neighbours[start + i]
                    star[i] = Edge(0, labels[y], weight_at(graph, start + i))
                    masses[y] += masses[x] * (star[i].weight / graph.degrees[x])
                _sort(&star[0], size)
                n_edges += _clique(
                    &star[0], size, &beyond[0], splitmix(key, x), &edges[n_edges], &variance
                )
            poll_between(start, start + size)
    return *_merged_rows(graph, labels, &edges[0], n_edges), variance


cdef tuple _merged_rows(
    CompiledGraph graph, const int32_t[::1] labels, const Edge* edges, int64_t n_edges
):
    """The rows and degrees of the nodes that stay, with `edges` added. Parallel edges add up."""
    cdef int64_t x, entry, i, n_kept = np.max(labels) + 1
    cdef int64_t[::1] ends = np.zeros(n_kept + 1, np.int64)
    cdef int32_t y
    with nogil:
        for x in range(graph.n_nodes):
            if labels[x] >= 0:
                ends[labels[x] + 1] = graph.offsets[x + 1] - graph.offsets[x]
        for i in range(n_edges):
            ends[edges[i].tail + 1] += 1
            ends[edges[i].head + 1] += 1
        for x in range(n_kept):
            ends[x + 1] += ends[x]

    # Each row has room for its old edges and its new ones. They are merged leftwards, in place,
    # and slots[y] is where the latest edge to y went.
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
    return rows[0], rows[1][:used], rows[2][:used], np.asarray(degrees)


cdef int64_t _clique(
    const Edge* star, int64_t size, double* beyond, uint64_t key, Edge* edges, double* variance
) noexcept nogil:
    """Write edges whose mean is the star-mesh transform, and return their number.

    Each neighbour joins all the heavier ones if they are few, and else stratified draws of them.
    `star` is sorted by weight, and `beyond` is scratch for the sums of its tails.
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
    if size > INSERTION_SORT:
        qsort(star, size, sizeof(Edge), _compare)
    for i in range(1, size):
        edge, j = star[i], i
        while j and star[j - 1].weight > edge.weight:
            star[j], j = star[j - 1], j - 1
        star[j] = edge


cdef int _compare(const void* a, const void* b) noexcept nogil:
    cdef Edge x = (<Edge*> a)[0], y = (<Edge*> b)[0]
    return (x.weight > y.weight) - (x.weight < y.weight) or x.head - y.head
