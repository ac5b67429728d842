"""Passes over the entries of A: sums and maxima, local densities of states, and dense blocks."""

from functools import partial

import numpy as np

from kforest._kernels.scan import are_equal
from kforest._support.threads import in_parts, part_size

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, int64_t

from .graph cimport CompiledGraph, inverse_mass, weight_at
from .interrupt cimport poll_between

# Two nodes are taken for an isolated pair if their edge holds this share of each one's Σ A(x, y)².
# Any share above one half gives a node one partner at most.
cdef double PAIR_SHARE = 0.7
# Floors on a peak's mean, which must be positive. A pair's lower eigenvalue may truly be near 0.
# For any other node, a large fall below A(x, x) means that perturbation theory has failed.
cdef double LEAST_PAIRED = 1e-12  # times A(x, x)
cdef double MAX_FALL = 10  # a factor
cdef double TINY = 1e-300  # keeps a denominator positive


def squared_couplings(CompiledGraph graph):
    """Return Σ A(x, y)² over the neighbours y of each x."""
    n, result = graph.n_nodes, np.zeros(graph.n_nodes)
    inverses = np.zeros(n)
    np.divide(graph.diagonal, graph.degrees, inverses, where=np.greater(graph.diagonal, 0))
    is_uniform = not graph.weighted and are_equal(inverses)  # then no entry need be read
    task = partial(_square_rows, graph, inverses, is_uniform, result)
    in_parts(task, n, part_size(n, graph.neighbours.shape[0]))
    return result


def _square_rows(
    CompiledGraph graph,
    const double[::1] inverses,
    bint is_uniform,
    double[::1] squares,
    int32_t first,
    int32_t last,
):
    cdef double total, weight
    cdef int64_t x, entry, start, end
    with nogil:
        for x in range(first, last):
            start, end, total = graph.offsets[x], graph.offsets[x + 1], 0
            if is_uniform:
                total = (end - start) * (graph.common_weight * inverses[x]) ** 2
            else:
                for entry in range(start, end):
                    weight = weight_at(graph, entry)  # whose own square could overflow
                    total += (weight * inverses[x]) * (weight * inverses[graph.neighbours[entry]])
            squares[x] = total
            poll_between(start, end)


def component_masses(
    CompiledGraph graph, const int32_t[::1] components, int32_t n_components, double unit
):
    """Return the mass of each component's active nodes, over `unit`."""
    result = np.zeros(n_components)
    cdef double[::1] totals = result
    cdef const double[::1] degrees = graph.degrees, diagonal = graph.diagonal
    cdef double total = 0, inverse = 1 / unit
    cdef int64_t x
    with nogil:
        for x in range(graph.n_nodes):
            total += degrees[x] * inverse / diagonal[x] if diagonal[x] > 0 else 0
            if x + 1 == graph.n_nodes or components[x + 1] != components[x]:
                totals[components[x]] += total
                total = 0
    return result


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
    each other share their two eigenvalues. `squares` is from `squared_couplings`.
    """
    result = np.empty((2, nodes.shape[0]))
    cdef double[:, ::1] peaks = result
    cdef const double[::1] centres = graph.diagonal
    cdef double inverse, weight, coupling, gap, half_split, squared_width, damping, shift, variance
    cdef int64_t i, entry
    cdef int32_t x, y
    with nogil:
        for i in range(nodes.shape[0]):
            x, shift, variance = nodes[i], 0, 0
            inverse = inverse_mass(graph, x)
            for entry in range(graph.offsets[x], graph.offsets[x + 1]):
                y, weight = graph.neighbours[entry], weight_at(graph, entry)
                coupling = (weight * inverse) * (weight * inverse_mass(graph, y))  # A(x, y)²
                gap = centres[y] - centres[x]
                if coupling > PAIR_SHARE * max(squares[x], squares[y]):
                    # The node with the larger diagonal takes the larger eigenvalue of the two.
                    half_split = sqrt(gap * gap / 4 + coupling)
                    half_split *= 1 if (gap < 0 if gap else x > y) else -1
                    peaks[0, i] = max(centres[x] + gap / 2 + half_split, LEAST_PAIRED * centres[x])
                    peaks[1, i] = max((squares[x] + squares[y]) / 2 - coupling, 0)
                    break
                # The peaks' own widths keep the term coupling / gap finite where the gap closes.
                squared_width = (squares[x] + squares[y]) / 4 + TINY
                damping = 1 / (gap * gap + squared_width)
                shift += coupling * gap * damping
                variance += coupling * (squared_width * damping) * (squared_width * damping)
            else:
                peaks[0, i], peaks[1, i] = max(centres[x] - shift, centres[x] / MAX_FALL), variance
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
