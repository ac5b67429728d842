"""An operator whose spectrum lies in [0, 1], rounded to single precision for Lanczos steps."""

from functools import partial

import numpy as np

from kforest._kernels.local import component_masses
from kforest._support.threads import in_parts, part_size

cimport cython
from libc.math cimport fabs, fabsf, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from .graph cimport CompiledGraph
from .interrupt cimport poll_between
from .splitmix cimport splitmix

cdef double LEAST_ENTRY = 1e-18  # a smaller one changes nothing, and its square could be denormal
cdef double RADIUS_FACTOR = 2.5  # c in `prepare_radii`: real networks' brackets are best at 2 to 4


@cython.final
cdef class SingleGraph:
    """The operator must take each component whole, or not at all.

    Each of `n_components` has a zero eigenvalue. That is 0 unless the operator is a Laplacian.
    With `by_length`, each window's rows are read in order of length, so that the processor
    predicts where each ends.
    """

    def __init__(
        self, CompiledGraph graph, const int32_t[::1] components, int n_components, bint by_length
    ):
        self.arguments = graph, np.asarray(components), n_components, by_length
        self.graph, self.components, self.n_components = graph, components, n_components
        self.n_nodes = n = graph.n_nodes
        n_entries, n_padded = graph.neighbours.shape[0], -(-n // WINDOW) * WINDOW
        self.diagonal, self.mass, self.null = arrays = np.empty((3, n_padded), np.float32)
        arrays[:, n:] = np.c_[[0, 1, 0]]
        self.entries = np.empty(graph.weights.shape[0] + 1, np.float32)
        self.radius, self.order = np.empty(0, np.float32), np.empty(0, np.uint8)
        if by_length:  # the padding must sort last
            sizes = np.pad(np.diff(graph.offsets).clip(0, 254), (0, n_padded - n), "maximum")
            order = sizes.astype(np.uint8).reshape(-1, WINDOW).argsort(kind="stable")
            self.order = order.astype(np.uint8).ravel()
        roots, scales = np.zeros(n if graph.weighted else 0), np.empty(0)
        if graph.weighted:
            np.divide(graph.diagonal, graph.degrees, roots, where=np.greater(graph.diagonal, 0))
            np.sqrt(roots, roots)
        if n_components:
            unit = np.max(graph.degrees)  # keeps the sums of masses in range
            masses = component_masses(graph, components, n_components, unit)
            scales = 1 / np.sqrt(unit) / np.sqrt(masses)
        in_parts(partial(self._round, scales, roots), n, part_size(n, n_entries))

    def _round(self, const double[::1] scales, const double[::1] roots, int first, int last):
        """`scales` are the components' total masses, and `roots` the nodes', to the power −1/2."""
        cdef CompiledGraph graph = self.graph
        cdef double value, weight = fabs(graph.common_weight), root_weight = sqrt(weight)
        cdef int64_t x, entry, start, end
        with nogil:
            for x in range(first, last):
                start, end = graph.offsets[x], graph.offsets[x + 1]
                if graph.diagonal[x] == 0:
                    self.diagonal[x], self.mass[x], self.null[x] = 0, 1, 0
                    if graph.weighted:
                        self.entries[start:end] = 0
                    continue
                self.diagonal[x] = max(graph.diagonal[x], LEAST_ENTRY)
                value = 1 if graph.weighted else graph.degrees[x] / weight / self.diagonal[x]
                self.mass[x] = max(value, LEAST_ENTRY)
                # With equal weights the vectors carry the masses, so the null vector is constant.
                value = 1 / roots[x] if graph.weighted else root_weight
                if self.n_components:
                    self.null[x] = max(value * scales[self.components[x]], LEAST_ENTRY)
                if graph.weighted:
                    for entry in range(start, end):
                        value = graph.weights[entry] * roots[x] * roots[graph.neighbours[entry]]
                        self.entries[entry] = value if fabs(value) > LEAST_ENTRY else 0
                poll_between(start, end)

    def prepare_radii(self):
        """Work out r(x) = c Σ A(x, y)² / (2 |A(x, x) − A(y, y)| + ρ(y)), with ρ(y)² = Σ A(y, z)².

        As in second-order perturbation theory, that is about how far the neighbours of x spread its
        eigenvalue: c ρ(x) among equals, and next to nothing for a leaf at a hub.
        """
        if self.radius.shape[0]:
            return
        n, size = self.n_nodes, part_size(self.n_nodes, self.graph.neighbours.shape[0])
        norms, radius = np.zeros((2, self.diagonal.shape[0]), np.float32)
        in_parts(partial(self._row_norms, norms), n, size)
        in_parts(partial(self._radii, norms, radius), n, size)
        self.radius = radius

    def _row_norms(self, float[::1] norms, int64_t first, int64_t last):
        cdef const int64_t[::1] offsets = self.graph.offsets
        cdef double total
        cdef int64_t x, entry
        with nogil:
            for x in range(first, last):
                total = 0
                for entry in range(offsets[x], offsets[x + 1]):
                    total += self.squared(x, entry)
                norms[x] = sqrt(total) + LEAST_ENTRY

    def _radii(self, const float[::1] norms, float[::1] radius, int64_t first, int64_t last):
        cdef const int64_t[::1] offsets = self.graph.offsets
        cdef double total, gap
        cdef int64_t x, y, entry
        with nogil:
            for x in range(first, last):
                total = 0
                for entry in range(offsets[x], offsets[x + 1]):
                    y = self.graph.neighbours[entry]
                    gap = fabsf(self.diagonal[x] - self.diagonal[y])
                    total += self.squared(x, entry) / (2 * gap + norms[y])
                radius[x] = RADIUS_FACTOR * total
                poll_between(offsets[x], offsets[x + 1])

    def colours(self, int n_colours, uint64_t key):
        """Colour the nodes greedily with 2, 4, 8 or 16 colours, for probing.

        Each node takes the colour whose nodes so far have the least Σ A(x, y)² with it. Equal sums
        are decided at random.
        """
        result = np.empty(self.n_nodes, np.uint8)
        cdef uint8_t[::1] colours = result
        cdef const int64_t[::1] offsets = self.graph.offsets
        cdef double sums[16]
        cdef int64_t x, y, entry
        cdef int c, start, best
        with nogil:
            for x in range(self.n_nodes):
                memset(sums, 0, sizeof(sums))
                for entry in range(offsets[x], offsets[x + 1]):
                    if (y := self.graph.neighbours[entry]) < x:
                        sums[colours[y]] += self.squared(x, entry)
                best = start = splitmix(key, x) & (n_colours - 1)
                for c in range(n_colours):
                    best = start ^ c if sums[start ^ c] < sums[best] else best
                colours[x] = best
                poll_between(offsets[x], offsets[x + 1])
        return result

    cdef inline double squared(self, int64_t x, int64_t entry) noexcept nogil:
        """A(x, y)², for an entry of row x."""
        if self.graph.weighted:
            return <double> self.entries[entry] * self.entries[entry]
        return 1 / (<double> self.mass[x] * self.mass[self.graph.neighbours[entry]])

    def __reduce__(self):
        return SingleGraph, self.arguments
