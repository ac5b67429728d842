"""Connected components, usually without reading most edges."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from .graph cimport CompiledGraph
from .interrupt cimport poll_between
from .intrinsics cimport prefetch

cdef enum:
    AHEAD = 64  # rows, by which prefetching leads their use


def label_components(CompiledGraph graph):
    """Return the number of components and each node's, numbered in order of their first nodes.

    A union-find in which links point to smaller nodes. An edge can be read from either end, so
    the rows of one set may be skipped: that of a typical edge, which is usually the giant.
    """
    labels = np.empty(graph.n_nodes, np.int32)
    cdef int32_t[::1] link = labels
    cdef int64_t entry, work = 0, n_entries = graph.neighbours.shape[0]
    cdef int32_t x, own, other, count = 0
    cdef int32_t giant = graph.neighbours[n_entries // 2] if n_entries else 0
    cdef const int32_t* neighbours = &graph.neighbours[0] if n_entries else NULL
    with nogil:
        # Each node's first edge alone already joins most of a giant component.
        for x in range(graph.n_nodes):
            link[x] = x
            prefetch(neighbours + graph.offsets[min(<int64_t> x + AHEAD, graph.n_nodes)])
            if graph.offsets[x] < graph.offsets[x + 1]:
                link[x] = link[min(x, graph.neighbours[graph.offsets[x]])]
            poll_between(x, x + 1)

        giant = link[giant]
        for x in range(graph.n_nodes):
            own, entry = _find(link, link[x]), graph.offsets[x]
            while own != giant and entry < graph.offsets[x + 1]:
                other = _find(link, graph.neighbours[entry])
                link[max(own, other)] = min(own, other)
                own, giant = min(own, other), _find(link, giant)
                entry += 1
                work += 1
                poll_between(work - 1, work)
            poll_between(x, x + 1)

        # The links become labels. A node's link is smaller than itself, so it has one already.
        for x in range(graph.n_nodes):
            if link[x] == x:
                link[x] = count
                count += 1
            else:
                link[x] = link[link[x]]
    return count, labels


cdef inline int32_t _find(int32_t[::1] link, int32_t x) noexcept nogil:
    while link[x] != x:
        link[x] = link[link[x]]
        x = link[x]
    return x
