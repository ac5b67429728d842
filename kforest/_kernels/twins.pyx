"""Twins: nodes joined to every other node by the same weights."""

import numpy as np

from libc.math cimport NAN, fabs
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from .graph cimport CompiledGraph, inverse_mass, weight_at
from .interrupt cimport poll_between
from .intrinsics cimport mulhi
from .scan cimport second_hash
from .splitmix cimport scramble

cdef enum:
    # Rows that differ by a permutation of their weights share a fingerprint. A node is compared
    # with at most this many such classes, which keeps the time linear.
    MAX_TRIES = 8


def find_twins(CompiledGraph graph, const uint64_t[::1] fingerprints):
    """Return the nodes with an earlier twin, the first twin of each, and −A between the two.

    Twins that are not adjacent have equal fingerprints, and adjacent ones do once each counts
    itself as a neighbour. Every match is checked on the rows. Inactive nodes are left out.
    """
    cdef int32_t x, leader, count = 0, n = graph.n_nodes
    cdef int32_t[::1] followers = np.empty(n, np.int32), leaders = np.empty(n, np.int32)
    cdef double[::1] between = np.empty(n)
    cdef const int32_t[::1] candidates
    cdef int32_t[::1] table  # of the classes' first nodes, by open addressing
    cdef Py_ssize_t i, slot
    cdef uint64_t key
    cdef int adjacent, tries
    cdef double weight
    for adjacent in range(2):
        candidates = _candidates(fingerprints, adjacent)
        table = np.full(2 * candidates.shape[0] + 1, -1, np.int32)
        with nogil:
            for i in range(candidates.shape[0]):
                x = candidates[i]
                key = _key(fingerprints[x], x, adjacent)
                slot = mulhi(scramble(key), table.shape[0])
                tries = MAX_TRIES if graph.diagonal[x] > 0 else 0
                while tries and (leader := table[slot]) >= 0:
                    if _key(fingerprints[leader], leader, adjacent) == key:
                        weight, tries = _weight_between(graph, x, leader), tries - 1
                        if fabs(weight) > 0 if adjacent else weight == 0:
                            followers[count], leaders[count] = x, leader
                            between[count] = weight * inverse_mass(graph, x)
                            count, tries = count + 1, 0
                    slot = (slot + 1) % table.shape[0]
                if tries:
                    table[slot] = x
                poll_between(graph.offsets[candidates[max(i - 1, 0)]], graph.offsets[x])
    return np.array(followers[:count]), np.array(leaders[:count]), np.array(between[:count])


cdef inline uint64_t _key(uint64_t fingerprint, int32_t x, bint adjacent) noexcept nogil:
    """The fingerprint of x, or the one that it would have as its own neighbour."""
    if not adjacent:
        return fingerprint
    return min(fingerprint >> 32, <uint64_t> x) << 32 | <uint32_t> (fingerprint + second_hash(x))


cdef _candidates(const uint64_t[::1] fingerprints, bint adjacent):
    """The nodes that share their first neighbour, and five bits of hash, with another.

    This filter is indexed by that neighbour, so it has the graph's own locality in memory, which a
    hash table lacks.
    """
    cdef int32_t x, count = 0, n = <int32_t> fingerprints.shape[0]
    cdef uint32_t[::1] once = np.zeros(n, np.uint32), twice = np.zeros(n, np.uint32)
    cdef uint64_t key
    cdef uint32_t bit
    result = np.empty(n, np.int32)
    cdef int32_t[::1] candidates = result
    with nogil:
        for x in range(n):
            key = _key(fingerprints[x], x, adjacent)
            bit = 1U << (<uint32_t> key >> 27)
            twice[key >> 32] |= once[key >> 32] & bit
            once[key >> 32] |= bit
            poll_between(x, x + 1)
        for x in range(n):
            key = _key(fingerprints[x], x, adjacent)
            candidates[count] = x
            count += (twice[key >> 32] >> (<uint32_t> key >> 27)) & 1
            poll_between(x, x + 1)
    return result[:count]


cdef double _weight_between(CompiledGraph graph, int32_t x, int32_t y) noexcept nogil:
    """The weight between x and y if they are twins, and NaN if they are not."""
    cdef int64_t i = graph.offsets[x], end_x = graph.offsets[x + 1]
    cdef int64_t j = graph.offsets[y], end_y = graph.offsets[y + 1]
    cdef double weight = 0
    while i < end_x or j < end_y:
        if i < end_x and graph.neighbours[i] == y:
            weight = weight_at(graph, i)
            i += 1
        elif j < end_y and graph.neighbours[j] == x:
            j += 1
        elif i == end_x or j == end_y or graph.neighbours[i] != graph.neighbours[j]:
            return NAN
        elif weight_at(graph, i) != weight_at(graph, j):
            return NAN
        else:
            i, j = i + 1, j + 1
    return weight
