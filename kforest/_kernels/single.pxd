cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from .graph cimport CompiledGraph

cdef enum:
    WINDOW = 256  # rows that a step takes together. The arrays of nodes are padded to whole windows


# Equal weights are never read, so the vectors carry the masses: they are M^(−1/2) times those of A.
# With unequal weights, `entries` carries the masses, and those here are 1.
@cython.final
cdef class SingleGraph:
    cdef CompiledGraph graph
    cdef readonly int32_t n_nodes
    cdef readonly int32_t n_components   # that are active, and have a zero eigenvalue
    cdef const int32_t[::1] components   # counted among those; any of them at an inactive node
    cdef float[::1] entries              # beside the neighbours, if the weights are unequal
    cdef float[::1] diagonal             # 0 at an inactive node
    cdef float[::1] mass
    cdef float[::1] null                 # a node's entry in its component's unit eigenvector for 0
    cdef float[::1] radius               # empty until `prepare_radii` has run
    cdef const uint8_t[::1] order        # in which to read each window's rows; empty for their own
    cdef tuple arguments

    cdef inline double squared(self, int64_t x, int64_t entry) noexcept nogil
