"""A validated graph as the kernels see it, with the alias tables that draw its arrows."""

import numpy as np

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from .interrupt cimport poll_between

ALIAS = np.dtype([("keep", np.float32), ("other", np.int32)])


@cython.final
cdef class CompiledGraph:
    """Typed views of a graph's arrays. `weights` is an array, or one number for all edges."""

    def __init__(self, offsets, neighbours, weights, degrees, diagonal, excess=None, sibling=None):
        self.arguments = (offsets, neighbours, weights, degrees, diagonal, excess)
        self.n_nodes = len(degrees)
        self.weighted = isinstance(weights, np.ndarray)
        self.common_weight = 0 if self.weighted else weights
        self.weights = weights if self.weighted else np.empty(0)
        self.offsets, self.neighbours = offsets, neighbours
        self.degrees, self.diagonal = degrees, diagonal
        self.diagonal_is_row_size = diagonal is degrees and not self.weighted and excess is None
        self.sibling, self.aliases = sibling, np.empty(0, ALIAS)

    def __reduce__(self):
        return CompiledGraph, self.arguments

    cpdef prepare_arrows(self):
        """Work out what walks need and nothing else does, if that is still to do."""
        if self.least_diagonal == 0:
            _, _, weights, degrees, diagonal, excess = self.arguments
            if excess is not None:
                self.stop_chances = chances = excess / np.where(degrees > 0, degrees, 1)
                self.largest_stop_chance = chances.max()
                self.is_signed = np.min(weights, initial=0) < 0
            least = diagonal.min()
            self.has_inactive = least == 0
            self.least_diagonal = least or diagonal.min(where=diagonal > 0, initial=np.inf)
        if not self.weighted or self.alias_table is not None:
            return
        if self.sibling is not None:
            self.sibling.prepare_arrows()
            self.aliases, self.alias_table = self.sibling.aliases, self.sibling.alias_table
            return
        table = np.empty(self.weights.shape[0], ALIAS)
        widest = np.diff(self.offsets).max()
        cdef Alias[::1] aliases = table
        cdef double[::1] share = np.empty(widest)
        cdef int32_t[::1] order = np.empty(widest, np.int32)
        cdef int32_t x
        with nogil:
            for x in range(self.n_nodes):
                _fill_row(self, x, aliases, share, order)
                poll_between(self.offsets[x], self.offsets[x + 1])
        if self.alias_table is None:  # or another thread's walk is reading that one
            self.aliases, self.alias_table = aliases, table


cdef inline void _fill_row(
    CompiledGraph graph, int32_t x, Alias[::1] aliases, double[::1] share, int32_t[::1] order
) noexcept nogil:
    """Walker's alias method: top up each light slot from a heavy one, in one sweep."""
    cdef int64_t first = graph.offsets[x]
    cdef int32_t size = <int32_t> (graph.offsets[x + 1] - first)
    cdef int32_t i, slot, donor, light = 0, heavy = size
    cdef double mean, left
    cdef bint is_light
    if size == 0:
        return

    # Light slots fill `order` from the front and heavy ones from the back, without a branch.
    mean = graph.degrees[x] / size
    if graph.largest_stop_chance:  # subtracting the excess could cancel every digit
        mean = 0
        for slot in range(size):
            mean += fabs(graph.weights[first + slot]) / size
    for slot in range(size):
        share[slot] = fabs(graph.weights[first + slot]) / mean
        aliases[first + slot] = Alias(1, graph.neighbours[first + slot])
        is_light = share[slot] < 1
        order[light] = order[heavy - 1] = slot
        light += is_light
        heavy -= 1 - is_light

    # A donor that falls below 1 is light from then on, and stands where `i` will reach it.
    i = 0
    for heavy in range(light, size):
        donor = order[heavy]
        left = share[donor]
        while i < heavy and left >= 1:
            slot = order[i]
            aliases[first + slot] = Alias(<float> share[slot], graph.neighbours[first + donor])
            left -= 1 - share[slot]
            i += 1
        share[donor] = left
