"""The entries of A: as dense blocks, and as what they say of each node's eigenvalues."""

from functools import partial

import numpy as np

from kforest._kernels.scan import are_equal
from kforest._support.threads import in_parts, part_size

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, int64_t

from .graph cimport CompiledGraph, inverse_mass, weight_at
from .interrupt cimport poll_between


cdef inline double _squared(CompiledGraph graph, double inverse, int64_t entry) noexcept nogil:
    """A(x, y)², from the inverse mass of x. This order keeps extreme weights in range."""
    cdef double weight = weight_at(graph, entry)
    return (weight * inverse) * (weight * inverse_mass(graph, graph.neighbours[entry]))


def squared_couplings(CompiledGraph graph):
    """Return Σ A(x, y)² over the neighbours y of each x."""
    n, result = graph.n_nodes, np.zeros(graph.n_nodes)
    inverses = np.zeros(n)
    np.divide(graph.diagonal, graph.degrees, inverses, where=np.greater(graph.diagonal, 0))
    # Equal masses need not be looked up.
    task = partial(_square_rows, graph, inverses, not are_equal(inverses), result)
    in_parts(task, n, part_size(n, graph.neighbours.shape[0]))
    return result


def _square_rows(
    CompiledGraph graph, const double[::1] inverses, bint vary, double[::1] squares, int x, int last
):
    cdef double total, weight
    cdef int64_t entry, start, end
    with nogil:
        for x in range(x, last):
            start, end, total = graph.offsets[x], graph.offsets[x + 1], 0
            for entry in range(start, end if vary or graph.weighted else 0):
                weight = weight_at(graph, entry)
                total += (weight * inverses[x]) * (weight * inverses[graph.neighbours[entry]])
            if not (vary or graph.weighted):
                total = (end - start) * (graph.common_weight * inverses[x]) ** 2
            squares[x] = total
            poll_between(start, end)


def total_mass(CompiledGraph graph):
    """That of the active nodes."""
    cdef double total = 0
    cdef int32_t x
    with nogil:
        for x in range(graph.n_nodes):
            total += graph.degrees[x] / graph.diagonal[x] if graph.diagonal[x] > 0 else 0
    return np.float64(total)


def heaviest_coupling(CompiledGraph graph):
    """Return the largest w(x, y) / max(m(x), m(y))."""
    cdef double weight, own, other, heaviest = 0
    cdef int64_t entry
    cdef int32_t x
    with nogil:
        for x in range(graph.n_nodes):
            if graph.diagonal[x] > heaviest:
                own = inverse_mass(graph, x)
                for entry in range(graph.offsets[x], graph.offsets[x + 1]):
                    if (weight := fabs(weight_at(graph, entry))) * own > heaviest:
                        other = inverse_mass(graph, graph.neighbours[entry])
                        heaviest = max(heaviest, weight * min(own, other))
            poll_between(graph.offsets[x], graph.offsets[x + 1])
    return heaviest


def local_peaks(CompiledGraph graph, const int32_t[::1] nodes, const double[::1] squares):
    """Return the mean and variance of the main peak of each node's local density of states.

    A neighbour whose centre is near the node's own mixes with it and widens the peak. A far one
    only pushes the peak away, as in second-order perturbation theory. Two nodes bound mostly to
    each other share their two eigenvalues.
    """
    result = np.empty((2, nodes.shape[0]))
    cdef double[:, ::1] peaks = result
    cdef const double[::1] centres = graph.diagonal
    cdef double inverse, own, shift, variance, coupling, other, gap, split, reach, share
    cdef int64_t i, entry
    cdef int32_t x, y
    with nogil:
        for i in range(nodes.shape[0]):
            x, shift, variance = nodes[i], 0, 0
            inverse, own = inverse_mass(graph, x), squares[x]
            for entry in range(graph.offsets[x], graph.offsets[x + 1]):
                y = graph.neighbours[entry]
                coupling = _squared(graph, inverse, entry)
                other, gap = squares[y], centres[y] - centres[x]
                if coupling > 0.7 * max(own, other):
                    split = sqrt(gap * gap / 4 + coupling)
                    split *= 1 if (gap < 0 if gap else x > y) else -1
                    peaks[0, i] = max(centres[x] + gap / 2 + split, 1e-12 * centres[x])
                    peaks[1, i] = max((own + other) / 2 - coupling, 0)
                    break
                reach = (own + other) / 4 + 1e-300
                share = 1 / (gap * gap + reach)
                shift += coupling * gap * share
                variance += coupling * (reach * share) * (reach * share)
            else:
                peaks[0, i], peaks[1, i] = max(centres[x] - shift, centres[x] / 10), variance
    return result


def dense_blocks(CompiledGraph graph, const int64_t[::1] nodes, int32_t[::1] position, int size):
    """Return a block for each run of `size` nodes, which is a component. `position` is scratch."""
    result = np.zeros((nodes.shape[0], size))
    cdef double[:, ::1] rows = result
    cdef int64_t i, entry
    cdef int32_t x, y
    with nogil:
        for i in range(nodes.shape[0]):
            position[nodes[i]] = i % size
        for i in range(nodes.shape[0]):
            x = <int32_t> nodes[i]
            rows[i, position[x]] = graph.diagonal[x]
            for entry in range(graph.offsets[x], graph.offsets[x + 1]):
                y = graph.neighbours[entry]
                rows[i, position[y]] = -weight_at(graph, entry) * sqrt(inverse_mass(graph, x))
                rows[i, position[y]] *= sqrt(inverse_mass(graph, y))
    return result.reshape(-1, size, size)
