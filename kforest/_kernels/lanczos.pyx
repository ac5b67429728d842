"""Lanczos steps from one vector of random signs."""

import numpy as np

cimport cython
from libc.math cimport sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t, uint64_t

from .graph cimport CompiledGraph
from .interrupt cimport poll_between
from .intrinsics cimport vectorised
from .splitmix cimport splitmix


cdef enum:
    LANES = 8     # partial sums, so that a sum vectorises
    ROWS = 1024   # at a time: their vectors stay in cache, and their sums within single precision


def tridiagonalise(CompiledGraph graph, uint64_t key, int n_steps, double cap):
    """Return Lanczos' α and β for the Laplacian whose rates, at most 1, are cut off at `cap`.

    Nodes of rate 0 take no part. The steps stop short if they exhaust the vector's spectrum.
    Single precision is ample for polynomials of a few hundred degrees.
    """
    cdef _Recurrence state = _Recurrence(graph, key, cap)
    cdef double[::1] alpha = np.empty(n_steps), beta = np.empty(n_steps)
    cdef int step = 0
    with nogil:
        while step < n_steps and state.norm > 1e-5 * cap:
            alpha[step] = state.advance()
            beta[step] = state.norm
            step += 1
    return np.asarray(alpha[:step]), np.asarray(beta[:step])


@cython.final
cdef class _Recurrence:
    """Steps on rate (1 − W / degree), which is self-adjoint for the masses degree / rate."""

    cdef CompiledGraph graph
    cdef double unit                 # of weights
    cdef float[::1] rate, mass       # 0 and 1 where a node takes no part, as in the padding
    cdef float[::1] current, other   # not normalised: that is done as they are read
    cdef double norm, other_norm

    def __init__(self, CompiledGraph graph, uint64_t key, double cap):
        cdef int32_t x
        vectors = np.zeros((4, (graph.n_nodes // ROWS + 1) * ROWS), np.float32)
        vectors[1] = 1
        self.graph, (self.rate, self.mass, self.current, self.other) = graph, vectors
        self.unit = np.max(graph.degrees) if graph.weighted else graph.common_weight
        with nogil:
            for x in range(graph.n_nodes):
                if graph.diagonal[x] > 0:
                    self.rate[x] = <float> min(max(graph.diagonal[x], 1e-20), cap)
                    self.mass[x] = <float> max(graph.degrees[x] / self.unit / self.rate[x], 1e-20)
                    self.current[x] = (2 * <int> (splitmix(key, x) >> 63) - 1) / sqrtf(self.mass[x])
                    self.norm += 1
                poll_between(x, x + 1)
        self.norm, self.other_norm = sqrt(self.norm), 1

    cdef double advance(self) except? -1 nogil:
        """Take one step, and return its α. Its β is the new `norm`."""
        cdef float sums[ROWS]
        cdef double product = 0, square = 0
        cdef int64_t block, n_blocks = self.rate.shape[0] // ROWS
        for block in range(n_blocks):
            self.sum_neighbours(block * ROWS, sums)
            _combine(self, block * ROWS, sums, &product)
        for block in range(n_blocks):
            _subtract(self, block * ROWS, <float> (product / self.norm**2), &square)
        self.current, self.other = self.other, self.current
        self.norm, self.other_norm = sqrt(square), self.norm
        return product / self.other_norm

    cdef int sum_neighbours(self, int64_t first, float* sums) except -1 nogil:
        cdef int64_t x, entry, last = min(first + ROWS, self.graph.n_nodes)
        cdef double per_unit = 1 / self.unit
        cdef float total
        for x in range(first, last):
            total = 0
            if self.graph.weighted:
                for entry in range(self.graph.offsets[x], self.graph.offsets[x + 1]):
                    total += <float> (self.graph.weights[entry] * per_unit) * self.at(entry)
            else:
                for entry in range(self.graph.offsets[x], self.graph.offsets[x + 1]):
                    total += self.at(entry)
            sums[x - first] = total
        for x in range(last, first + ROWS):
            sums[x - first] = 0
        return poll_between(first + self.graph.offsets[first], last + self.graph.offsets[last])

    cdef inline float at(self, int64_t entry) noexcept nogil:
        return self.current[self.graph.neighbours[entry]]


cdef vectorised _combine(_Recurrence s, int64_t first, float* sums, double* product) noexcept nogil:
    """Replace the previous vector by A v − β v_previous, and add up its product with `current`."""
    cdef float applied, scale = 1 / s.norm, beta = s.norm / s.other_norm
    cdef int64_t x
    for x in range(first, first + ROWS):
        applied = s.rate[x] * s.current[x] - sums[x - first] / s.mass[x]
        s.other[x] = scale * applied - beta * s.other[x]
    product[0] += _inner(s, s.other, s.current, first)


cdef vectorised _subtract(_Recurrence s, int64_t first, float times, double* square) noexcept nogil:
    """Take a multiple of `current` from the new vector, and add up its squared norm."""
    cdef int64_t x
    for x in range(first, first + ROWS):
        s.other[x] -= times * s.current[x]
    square[0] += _inner(s, s.other, s.other, first)


cdef inline double _inner(_Recurrence s, float[::1] u, float[::1] v, int64_t first) noexcept nogil:
    cdef float lanes[LANES]
    cdef int64_t i, j, x
    cdef double total = 0
    for j in range(LANES):
        lanes[j] = 0
    for i in range(ROWS // LANES):
        for j in range(LANES):
            x = first + i * LANES + j
            lanes[j] += u[x] * s.mass[x] * v[x]
    for j in range(LANES):
        total += lanes[j]
    return total
