"""Lanczos steps in single precision, on several vectors of random signs side by side.

A lane with a shift t steps on S (A − t) S, which has as many negative eigenvalues as A has below t
(Sylvester). S is diagonal, with S(x)⁻² = |A(x, x) − t| + min(r(x), t) / 2, where r(x) is the
width of the node's own share of the spectrum. Hubs then do not set the resolution. Without shifts,
the lanes step on A itself.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabsf, sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from .graph cimport CompiledGraph, inverse_mass
from .interrupt cimport poll_between
from .intrinsics cimport cache_aligned, float1, float4, float16, vectorised
from .splitmix cimport splitmix

cpdef enum:
    FEW_LANES = 4    # for vectors that outgrow the cache; a single lane is also allowed
    MANY_LANES = 16  # a cache line

cdef enum:
    ROWS = 1024  # in one call of a pass
    RUN = 16     # rows whose products are summed in single precision; more would shift the nodes

cdef float NEGLIGIBLE = 1e-18  # a smaller entry changes nothing, and its square could be denormal
cdef float LEAST_SCALE = 1 / 64.0  # times t, added to S⁻²
cdef double RADIUS = 2.5  # the brackets on real networks are narrowest between 2 and 4
cdef float HALF = 0.5, QUARTER = 0.25

ctypedef fused Lanes:
    float1
    float4
    float16


# Equal weights are never read, so the vectors carry the masses: they are M^(−1/2) times those of A.
# With unequal weights, `entries` carries the masses, and those here are 1.
cdef packed struct Node:  # all 0 where a node is inactive
    float diagonal
    float mass, inverse_mass
    float radius       # r(x)
    float null         # its entry in its component's unit eigenvector for 0
    int32_t component  # counted among the active ones


@cython.final
cdef class SingleGraph:
    """An operator whose spectrum lies in [0, 1], rounded to single precision."""

    cdef CompiledGraph graph
    cdef readonly int32_t n_nodes
    cdef int32_t n_components
    cdef double mean_positive  # of the eigenvalues
    cdef bint has_radii
    cdef Node[::1] nodes
    cdef float[::1] entries
    cdef tuple arguments

    def __init__(self, CompiledGraph graph, const int32_t[::1] components):
        self.arguments = graph, np.asarray(components)
        self.graph, self.n_nodes = graph, graph.n_nodes
        self.n_components = np.max(components) + 1
        n_positive = np.count_nonzero(graph.diagonal) - self.n_components
        self.mean_positive = np.sum(graph.diagonal) / n_positive
        self.nodes = np.zeros(graph.n_nodes, "f4, f4, f4, f4, f4, i4")
        self.entries = np.ones(graph.weights.shape[0] + 1, np.float32)
        cdef double[::1] totals = np.zeros(self.n_components), roots = np.zeros(graph.n_nodes)
        cdef double value, unit = np.max(graph.degrees)
        cdef int64_t x, entry
        cdef Node* node
        with nogil:
            for x in range(graph.n_nodes):
                if graph.diagonal[x] > 0:
                    roots[x] = sqrt(inverse_mass(graph, x))
                    totals[components[x]] += graph.degrees[x] / unit / graph.diagonal[x]
            for x in range(graph.n_nodes):
                if graph.diagonal[x] == 0:
                    continue
                node = &self.nodes[x]
                for entry in range(graph.offsets[x], graph.offsets[x + 1] if graph.weighted else 0):
                    value = graph.weights[entry] * roots[x] * roots[graph.neighbours[entry]]
                    self.entries[entry] = value if value > NEGLIGIBLE else 0
                node.diagonal = max(graph.diagonal[x], NEGLIGIBLE)
                node.inverse_mass = 1 if graph.weighted else graph.common_weight * roots[x] ** 2
                node.mass, node.component = 1 / node.inverse_mass, components[x]
                value = graph.degrees[x] / unit / graph.diagonal[x] / totals[components[x]]
                node.null = max(sqrt(value * node.inverse_mass), NEGLIGIBLE)
                poll_between(graph.offsets[x], graph.offsets[x + 1])

    def prepare_radii(self):
        """Work out r(x) = c Σ A(x, y)² / (2 |A(x, x) − A(y, y)| + ρ(y)), with ρ(y)² = Σ A(y, z)².

        As in second-order perturbation theory, that is about how far the neighbours of x spread its
        eigenvalue: c ρ(x) among equals, and next to nothing for a leaf at a hub.
        """
        if self.has_radii:
            return
        cdef CompiledGraph graph = self.graph
        cdef double[::1] norms = np.zeros(graph.n_nodes)
        cdef double total, gap
        cdef int64_t x, y, entry
        with nogil:
            for x in range(graph.n_nodes):
                total = 0
                for entry in range(graph.offsets[x], self.row_end(x)):
                    total += self.squared(x, entry)
                norms[x] = sqrt(total) + NEGLIGIBLE
            for x in range(graph.n_nodes):
                total = 0
                for entry in range(graph.offsets[x], self.row_end(x)):
                    y = graph.neighbours[entry]
                    gap = fabsf(self.nodes[x].diagonal - self.nodes[y].diagonal)
                    total += self.squared(x, entry) / (2 * gap + norms[y])
                self.nodes[x].radius = RADIUS * total
                poll_between(graph.offsets[x], graph.offsets[x + 1])
        self.has_radii = True

    cdef inline double squared(self, int64_t x, int64_t entry) noexcept nogil:
        if self.graph.weighted:
            return <double> self.entries[entry] * self.entries[entry]
        cdef int32_t y = self.graph.neighbours[entry]
        return <double> self.nodes[x].inverse_mass * self.nodes[y].inverse_mass

    cdef inline int64_t row_end(self, int64_t x) noexcept nogil:
        """An inactive node's row counts as empty."""
        return self.graph.offsets[x + 1] if self.nodes[x].mass else 0

    def __reduce__(self):
        return SingleGraph, self.arguments


def tridiagonalise(
    SingleGraph graph, uint64_t key, int n_lanes, int n_steps, shifts=None, tolerances=None
):
    """Return α and β, each as [step, lane], and each probe's squared length.

    The zero eigenvalues are left out: they are lifted above the shift, or else into the spectrum,
    where plain probes start orthogonal to them. A lane's β is 0 once it is exhausted. With
    `tolerances`, the steps end when each lane's bracket at 0 is that narrow, in eigenvalues.
    """
    cdef _Recurrence state = _Recurrence(graph, key, n_lanes, shifts)
    result, lengths = np.zeros((2, n_steps, n_lanes)), np.array(state.norm)[:n_lanes] ** 2
    cdef double[:, ::1] alpha = result[0], beta = result[1]
    # A bracket's width is the Christoffel function 1 / Σ p_k(0)², of the orthonormal polynomials.
    cdef double[::1] goal = np.ones(n_lanes) if tolerances is None else lengths / tolerances
    cdef double[::1] total = np.ones(n_lanes), newest = np.ones(n_lanes), older = np.zeros(n_lanes)
    cdef int lane, step = 0, n_open = n_lanes
    cdef bint has_goal = tolerances is not None
    cdef double following
    with nogil:
        while step < n_steps and n_open:
            state.advance()
            n_open = 0
            for lane in range(n_lanes):
                alpha[step, lane], beta[step, lane] = state.alpha[lane], state.norm[lane]
                if has_goal and state.norm[lane] > 0 and total[lane] <= goal[lane]:
                    following = -(state.alpha[lane] * newest[lane] + older[lane]) / state.norm[lane]
                    newest[lane], older[lane] = following, state.norm[lane] * newest[lane]
                    total[lane] += following * following
                n_open += state.norm[lane] > 0 and total[lane] <= goal[lane]
            step += 1
    return result[0, :step], result[1, :step], lengths


cdef enum Pass:
    DRAW           # current = random signs
    PROJECT        # other = the part of current along the null vectors
    APPLY          # other = keep × the operator on current − drop × other
    ORTHOGONALISE  # current −= drop × other


@cython.final
cdef class _Recurrence:
    """Steps on S² (A − t), which is self-adjoint for the weights S⁻². No vector is normalised."""

    cdef SingleGraph matrix
    cdef uint64_t key
    cdef int n_lanes
    cdef bint is_scaled
    cdef float[::1] memory
    cdef float* current
    cdef float* other
    cdef double[:, ::1] overlaps  # of `current` with each null vector
    cdef double[:, ::1] lifts     # where each zero is moved to
    cdef float shift[MANY_LANES]
    cdef float keep[MANY_LANES]
    cdef float drop[MANY_LANES]
    cdef double product[MANY_LANES]  # the inner product that the last pass summed
    cdef double alpha[MANY_LANES]
    cdef double norm[MANY_LANES]
    cdef double other_norm[MANY_LANES]

    def __init__(self, SingleGraph matrix, uint64_t key, int n_lanes, shifts):
        cdef int64_t lane, size = matrix.n_nodes * <int64_t> n_lanes
        self.matrix, self.key, self.n_lanes = matrix, key, n_lanes
        self.is_scaled = shifts is not None
        if self.is_scaled:
            matrix.prepare_radii()
        self.memory = np.zeros(2 * size + MANY_LANES, np.float32)
        self.current = <float*> cache_aligned(&self.memory[0])
        self.other = self.current + size
        self.overlaps, self.lifts = np.zeros((2, matrix.n_components, n_lanes))
        for lane in range(n_lanes):
            self.shift[lane] = shifts[lane] if self.is_scaled else 0
            self.drop[lane], self.other_norm[lane] = 1, INFINITY
        with nogil:
            self.sweep(DRAW)
        if self.is_scaled:  # a lift of this size adds a term of norm about 1 to S (A − t) S
            self.lifts = shifts + 1 / np.maximum(self.overlaps, NEGLIGIBLE)
        else:
            self.lifts[:, :] = matrix.mean_positive
        with nogil:
            self.orthogonalise()
            if not self.is_scaled:
                self.sweep(PROJECT)
                self.orthogonalise()

    cdef int advance(self) except -1 nogil:
        """Take one step. Its β is the new `norm`."""
        cdef int lane
        for lane in range(self.n_lanes):
            self.keep[lane] = 1 / self.norm[lane] if self.norm[lane] else 0
            self.drop[lane] = self.norm[lane] / self.other_norm[lane] if self.norm[lane] else 0
        self.sweep(APPLY)
        for lane in range(self.n_lanes):
            self.alpha[lane] = self.product[lane] * self.keep[lane]
            self.drop[lane] = self.alpha[lane] * self.keep[lane]
            self.other_norm[lane] = self.norm[lane]
        self.current, self.other = self.other, self.current
        return self.orthogonalise()

    cdef int orthogonalise(self) except -1 nogil:
        cdef int lane
        self.overlaps[:, :] = 0
        self.sweep(ORTHOGONALISE)
        for lane in range(self.n_lanes):
            self.norm[lane] = sqrt(self.product[lane]) if self.product[lane] > NEGLIGIBLE else 0
        return 0

    cdef int sweep(self, Pass kind) except -1 nogil:
        cdef int64_t first, last = 0
        memset(self.product, 0, sizeof(self.product))
        while last < self.matrix.n_nodes:
            first, last = last, min(last + ROWS, self.matrix.n_nodes)
            _pass_over(self, kind, first, last)
            poll_between(self.matrix.graph.offsets[first], self.matrix.graph.offsets[last])
        return 0


cdef vectorised _pass_over(_Recurrence self, Pass kind, int64_t first, int64_t last) noexcept nogil:
    """Compile each pass for each width, with and without shifts."""
    if kind == DRAW or kind == PROJECT:
        _start(self, kind, first, last)
    elif self.n_lanes == MANY_LANES and self.is_scaled:
        _step[float16](self, <float16*> self.current, kind, True, first, last)
    elif self.n_lanes == MANY_LANES:
        _step[float16](self, <float16*> self.current, kind, False, first, last)
    elif self.n_lanes == 1:
        _step[float1](self, <float1*> self.current, kind, self.is_scaled, first, last)
    elif self.is_scaled:
        _step[float4](self, <float4*> self.current, kind, True, first, last)
    else:
        _step[float4](self, <float4*> self.current, kind, False, first, last)


cdef inline float _scale(const Node* node, float t) noexcept nogil:
    """S(x)⁻². The minimum is written with absolute values, which vectorise."""
    cdef float excess = t - node.radius
    return fabsf(node.diagonal - t) + (HALF + LEAST_SCALE) * t - QUARTER * (fabsf(excess) + excess)


cdef inline void _start(_Recurrence self, Pass kind, int64_t first, int64_t last) noexcept nogil:
    """As it draws, this leaves in `overlaps` the squared length of S times each null vector."""
    cdef int64_t x, lane, n_lanes = self.n_lanes
    cdef uint64_t bits
    cdef float scale, sign
    cdef Node node
    cdef double* overlaps
    for x in range(first, last):
        node, bits = self.matrix.nodes[x], splitmix(self.key, x) >> 32
        overlaps = &self.overlaps[node.component, 0]
        for lane in range(n_lanes if node.mass else 0):
            if kind == PROJECT:
                self.other[x * n_lanes + lane] = node.null * <float> overlaps[lane]
            else:
                scale = _scale(&node, self.shift[lane]) if self.is_scaled else <float> 1
                sign = 2 * <int> (bits >> lane & 1) - 1
                self.current[x * n_lanes + lane] = sign / sqrtf(node.mass * scale)
                overlaps[lane] += node.mass * node.null * node.null / scale


cdef inline void _step(
    _Recurrence self, Lanes* current, Pass kind, bint is_scaled, int64_t first, int64_t last
) noexcept nogil:
    cdef Lanes* other = <Lanes*> self.other
    cdef Lanes shift = (<Lanes*> self.shift)[0], keep = (<Lanes*> self.keep)[0]
    cdef Lanes drop = (<Lanes*> self.drop)[0], zero = shift - shift
    cdef Lanes product, overlap, lift = zero, scale = zero, value, second
    cdef const int64_t* offsets = &self.matrix.graph.offsets[0]
    cdef const int32_t* neighbours = &self.matrix.graph.neighbours[0]
    cdef const float* entries = &self.matrix.entries[0]
    cdef const Node* nodes = &self.matrix.nodes[0]
    cdef bint weighted = self.matrix.graph.weighted
    cdef int64_t x = first, entry, end, stop, lane, c, n_lanes = sizeof(Lanes) // sizeof(float)
    cdef Node node
    while x < last:
        c, stop = nodes[x].component, min(x + RUN, last)
        product = overlap = zero
        for lane in range(n_lanes if kind == APPLY else 0):
            (<float*> &lift)[lane] = self.lifts[c, lane] * self.overlaps[c, lane]
        while x < stop and nodes[x].component == c:
            node = nodes[x]
            for lane in range(n_lanes if is_scaled else 0):
                (<float*> &scale)[lane] = _scale(&node, (<float*> &shift)[lane])
            if kind == APPLY:
                value = second = zero
                entry, end = offsets[x], offsets[x + 1] if node.mass else 0
                while entry + 3 < end:  # one sum alone would wait for each of its additions
                    if weighted:
                        value += (
                            current[neighbours[entry]] * entries[entry]
                            + current[neighbours[entry + 1]] * entries[entry + 1]
                        )
                        second += (
                            current[neighbours[entry + 2]] * entries[entry + 2]
                            + current[neighbours[entry + 3]] * entries[entry + 3]
                        )
                    else:
                        value += current[neighbours[entry]] + current[neighbours[entry + 1]]
                        second += current[neighbours[entry + 2]] + current[neighbours[entry + 3]]
                    entry += 4
                while entry < end:
                    value += current[neighbours[entry]] * entries[entry * weighted]
                    entry += 1
                value += second
                value = current[x] * node.diagonal - value * node.inverse_mass + lift * node.null
                if is_scaled:
                    value = (value - shift * current[x]) / scale
                value = keep * value - drop * other[x]
                other[x] = value
            else:
                value = current[x] - drop * other[x]
                current[x] = value
                overlap += value * (node.mass * node.null)
            if is_scaled:
                value *= scale
            product += value * node.mass * current[x]
            x += 1
        for lane in range(0 if kind == APPLY else n_lanes):
            self.overlaps[c, lane] += (<float*> &overlap)[lane]
        for lane in range(n_lanes):
            self.product[lane] += (<float*> &product)[lane]
