cimport cython
from libc.stdint cimport int32_t, int64_t

from .graph cimport CompiledGraph


# A front is a dense block of the graph that elimination has left. Its nodes are numbered down the
# order of elimination from 1, so that the pivots come last, and 0 is the ground. Row i holds the
# weights to the nodes before i, and so the block that the pivots leave is a prefix of the front.
cdef packed struct Front:
    int64_t start        # in the work space, in entries
    int64_t targets      # where the numbers of its kept nodes in its parent's front begin
    int32_t first_pivot  # in the order of elimination
    int32_t size         # the ground included
    int32_t n_kept       # its nodes that are not pivots, and pass to its parent
    int32_t first_child, sibling  # or -1


@cython.final
cdef class Fronts:
    cdef CompiledGraph graph
    cdef readonly object order           # the nodes, in the order of elimination
    cdef tuple tree                      # each one's parent and column count
    cdef readonly int32_t n_nodes        # that are eliminated
    cdef readonly int64_t n_factor       # entries of the factor, if it is kept
    cdef readonly int64_t n_work         # entries of work space
    cdef readonly double n_updates       # multiply-adds in one factorisation
    cdef readonly double n_moves         # entries that it clears, or passes on to a parent
    cdef Front[::1] fronts               # children before parents
    cdef int32_t[::1] targets            # see `Front.targets`
    cdef int64_t[::1] offsets            # each pivot's edges to later nodes ...
    cdef int32_t[::1] columns            # ... by their numbers in its front
    cdef double[::1] weights, masses     # both over the largest degree
    cdef double unit                     # that degree

    cdef int lay_out(self, int32_t[::1] parent, int32_t[::1] count, int32_t[::1] owner) except -1


cdef inline int64_t row_start(int64_t i) noexcept nogil:
    """Where row i of a front begins, which is also the size of a front of i nodes."""
    return i * (i - 1) >> 1
