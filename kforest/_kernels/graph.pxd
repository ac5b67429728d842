cimport cython
from libc.stdint cimport int32_t, int64_t


cdef struct Alias:
    float keep       # the chance that a draw of this slot takes the slot's own neighbour
    int32_t other    # the neighbour that it takes otherwise


@cython.final
cdef class CompiledGraph:
    cdef readonly int32_t n_nodes
    cdef readonly bint weighted          # false when all edges weigh `common_weight`
    cdef readonly double common_weight
    cdef const int64_t[::1] offsets      # row x is offsets[x]:offsets[x + 1]
    cdef const int32_t[::1] neighbours   # in range, ascending in a row, never x itself
    cdef const double[::1] weights       # not 0, finite, symmetric; empty unless `weighted`
    cdef const double[::1] degrees       # the row's sum of absolute weights, and its excess
    cdef const double[::1] diagonal      # degree / mass; 0 at a node that is isolated or inactive
    cdef const Alias[::1] aliases        # beside `weights`, once `prepare_arrows` has run
    cdef double least_diagonal           # the rest are 0 or at least this, once it has run
    cdef const double[::1] stop_chances  # at q = 0: excess / degree. Set if any is positive
    cdef double largest_stop_chance      # once it has run
    cdef bint is_signed                  # whether a weight is negative, once it has run
    cdef bint has_inactive
    cdef bint diagonal_is_row_size       # times `common_weight`
    cdef tuple arguments
    cdef object alias_table
    cdef CompiledGraph sibling           # None, or one with the same arrows, for its table
    cdef object __weakref__

    cpdef prepare_arrows(self)


cdef inline double weight_at(CompiledGraph graph, int64_t entry) noexcept nogil:
    return graph.weights[entry] if graph.weighted else graph.common_weight


cdef inline int sign_of(CompiledGraph graph, int32_t x, int32_t y) noexcept nogil:
    """That of the weight of an edge, which is found by bisection."""
    cdef int64_t entry = graph.offsets[x], size = graph.offsets[x + 1] - entry, half
    while graph.weighted and (half := size >> 1):
        entry += half * (graph.neighbours[entry + half] <= y)
        size -= half
    return 1 - 2 * (weight_at(graph, entry) < 0)


cdef inline double diagonal_at(CompiledGraph graph, int64_t x) noexcept nogil:
    """For a walk, which has the row's offsets at hand and would miss the cache on `diagonal`."""
    if graph.diagonal_is_row_size:
        return (graph.offsets[x + 1] - graph.offsets[x]) * graph.common_weight
    return graph.diagonal[x]


cdef inline double inverse_mass(CompiledGraph graph, int32_t x) noexcept nogil:
    """A(x, y) = −w(x, y) / √(mass(x) mass(y)). x must have an edge."""
    return graph.diagonal[x] / graph.degrees[x]
