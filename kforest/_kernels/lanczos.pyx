"""Lanczos steps in single precision, on several vectors of random signs side by side.

Each vector is a lane of a SIMD register. Without shifts, the lanes step on A itself.

A lane with a shift t steps on S (A − t) S, which has as many negative eigenvalues as A has below t
(Sylvester). S is diagonal, with S(x)⁻² = |A(x, x) − t| + min(r(x), t) / 2 + t / 64, where r(x) is
the width of the node's local density of states. Hubs then do not set the resolution.

A step is two passes over the rows. Threads share a pass in parts, and each part goes through its
rows a window at a time. Cython cannot assign a number to a SIMD vector, so v − v stands for 0.
"""

import numpy as np

from kforest._support.threads import in_parts, part_size

cimport cython
from libc.math cimport INFINITY, fabs, fabsf, sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from .interrupt cimport poll_between
from .intrinsics cimport cache_aligned, float1, float4, float16, prefetch, vectorised
from .single cimport WINDOW, SingleGraph
from .splitmix cimport splitmix

cpdef enum:
    FEW_LANES = 4    # for vectors that outgrow the cache; a single plain lane is also allowed
    MANY_LANES = 16  # a cache line

cdef enum:
    SHORT_SUM = 16  # terms that are added in single precision; more would shift the Ritz values
    AHEAD = 512     # entries, by which prefetching leads their use

cdef float NEGLIGIBLE = 1e-18  # a squared norm, below which a lane has exhausted its Krylov space
cdef float LEAST_SCALE = 1 / 64.0  # times t, added to S⁻²
cdef float HALF = 0.5, QUARTER = 0.25  # as literals, they would be doubles
cdef double MAX_NULL_GROWTH = 1e3  # of rounding errors along a null vector, before a projection
cdef unsigned int HADAMARD[MANY_LANES]  # the rows of Hadamard's matrix, with a bit for each sign
HADAMARD = [sum(((i & j).bit_count() & 1) << j for j in range(16)) for i in range(16)]

ctypedef fused Lanes:
    float1
    float4
    float16

ctypedef fused PerRow:  # beside `Lanes`: one row's number, or those of the 16 rows of a single lane
    float1
    float16


def tridiagonalise(
    SingleGraph graph,
    uint64_t key,
    int n_lanes,
    int n_steps,
    shifts=None,
    tolerances=None,
    colours=None,
):
    """Return α and β, each as [step, lane], and each probe's squared length.

    The zero eigenvalues are left out: deflation moves them above the shift, or without shifts they
    are projected out. A lane's β is 0 once its Krylov space is exhausted.

    With `tolerances`, the steps end when each lane's Gauss-Radau bounds on the count below its
    shift are that many eigenvalues apart. With `colours`, a node's signs are a row of Hadamard's
    matrix times one random sign, so that the noise between nodes of different colours cancels over
    the lanes.
    """
    cdef _Recurrence state = _Recurrence(graph, key, n_lanes, shifts, colours)
    result, lengths = np.zeros((2, n_steps, n_lanes)), np.array(state.norm)[:n_lanes] ** 2
    cdef double[:, ::1] alpha = result[0], beta = result[1]
    # The bounds differ by the Christoffel function 1 / Σ p_k(0)², of the orthonormal polynomials.
    cdef double[::1] goal = np.ones(n_lanes) if tolerances is None else lengths / tolerances
    cdef double[::1] total = np.ones(n_lanes)
    cdef int lane, step = 0, n_open = n_lanes
    with nogil:
        while step < n_steps and n_open:
            state.advance()
            n_open = 0
            for lane in range(n_lanes):
                alpha[step, lane], beta[step, lane] = state.alpha[lane], state.norm[lane]
                if state.is_scaled and total[lane] <= goal[lane]:
                    total[lane] += state.at_zero[lane] ** 2
                n_open += state.norm[lane] > 0 and total[lane] <= goal[lane]
            step += 1
    return result[0, :step], result[1, :step], lengths


cdef enum Pass:
    DRAW           # current = random signs
    SCALE_NULL     # current = S² times the null vectors
    ORTHOGONALISE  # current −= multiple × other
    OVERLAP        # nothing but the overlaps, which all of the above may take too
    PROJECT        # current −= its part along the null vectors
    APPLY          # other = inverse_norm × the operator on current − multiple × other


@cython.final
cdef class _Recurrence:
    """Steps on S² (A − t), which is self-adjoint for the weights S⁻². No vector is normalised."""

    cdef SingleGraph matrix
    cdef uint64_t key
    cdef int n_lanes
    cdef bint is_scaled
    cdef const uint8_t[::1] colours       # or empty
    cdef float[::1] memory
    cdef float* current                   # the newest Lanczos vector, as [node, lane]
    cdef float* other                     # the one before, which the next one overwrites
    cdef Pass kind                        # of the pass that is running
    cdef int64_t part_size
    cdef int n_projections                # that are due, one in each step
    cdef double[:, ::1] products          # [part, lane]: the inner product that a pass sums
    cdef double[:, :, ::1] overlaps       # [part, component, lane]: of `current` and a null vector
    cdef double[:, ::1] null_factors      # [component, lane]: where deflation moves its zero, or −1
    cdef float[:, ::1] along_null         # `null_factors` times the overlaps
    cdef float shift[MANY_LANES]
    cdef float inverse_norm[MANY_LANES]   # this and `multiple` repeat, to fill 16 lanes
    cdef float multiple[MANY_LANES]       # of `other`, that a pass subtracts
    cdef double product[MANY_LANES]       # `products`, added up over the parts
    cdef double alpha[MANY_LANES]
    cdef double norm[MANY_LANES]
    cdef double other_norm[MANY_LANES]
    cdef double at_zero[MANY_LANES]       # p_k(0), which is 1 again after a projection
    cdef double older_at_zero[MANY_LANES]

    def __init__(self, SingleGraph matrix, uint64_t key, int n_lanes, shifts, colours):
        cdef int64_t lane, n = matrix.n_nodes, size = matrix.diagonal.shape[0] * n_lanes
        self.matrix, self.key, self.n_lanes = matrix, key, n_lanes
        self.is_scaled = shifts is not None
        self.colours = np.empty(0, np.uint8) if colours is None else colours
        self.memory = np.zeros(2 * size + MANY_LANES, np.float32)
        self.current = <float*> cache_aligned(&self.memory[0])
        self.other = self.current + size
        # Each part holds `overlaps` for every component, so many components mean few parts.
        rows = max(part_size(n, matrix.graph.neighbours.shape[0]), MANY_LANES * matrix.n_components)
        self.part_size = (rows + WINDOW - 1) // WINDOW * WINDOW
        n_parts = (n + self.part_size - 1) // self.part_size
        self.products = np.zeros((n_parts, MANY_LANES))
        self.overlaps = np.zeros((n_parts, max(matrix.n_components, 1), n_lanes))
        self.null_factors = np.full((matrix.n_components, n_lanes), 1.0 if self.is_scaled else -1.0)
        self.along_null = np.zeros_like(self.null_factors, np.float32)
        for lane in range(n_lanes):
            self.shift[lane] = shifts[lane] if self.is_scaled else 0
            self.other_norm[lane], self.at_zero[lane] = INFINITY, 1
        if self.is_scaled:
            matrix.prepare_radii()
        if self.is_scaled and matrix.n_components:
            # Moving a zero eigenvalue this far adds a term of norm about 1 to S (A − t) S.
            with nogil:
                self.sweep(SCALE_NULL)
            self.null_factors = shifts + 1 / np.maximum(self.along_null, NEGLIGIBLE, dtype=float)
        self.n_projections = matrix.n_components and not self.is_scaled
        with nogil:
            self.sweep_and_norm(DRAW)

    cdef int advance(self) except -1 nogil:
        """Take one step. Its β is the new `norm`."""
        cdef int i, lane
        cdef double following, growth = 0
        for i in range(MANY_LANES):
            lane = i % self.n_lanes
            self.inverse_norm[i] = 1 / self.norm[lane] if self.norm[lane] else 0
            self.multiple[i] = self.norm[lane] / self.other_norm[lane] if self.norm[lane] else 0
        self.sweep(APPLY)
        for i in range(MANY_LANES):
            lane = i % self.n_lanes
            self.alpha[lane] = self.product[lane] * self.inverse_norm[lane]
            self.multiple[i] = self.alpha[lane] * self.inverse_norm[lane]
            self.other_norm[lane] = self.norm[lane]
        self.current, self.other = self.other, self.current
        self.sweep_and_norm(ORTHOGONALISE)
        for lane in range(self.n_lanes):
            following = -(self.alpha[lane] * self.at_zero[lane] + self.older_at_zero[lane])
            self.older_at_zero[lane] = self.norm[lane] * self.at_zero[lane]
            self.at_zero[lane] = following / self.norm[lane] if self.norm[lane] else 0
            growth = max(growth, fabs(self.at_zero[lane]))
        # What rounding leaves along a null vector grows as p_k(0). Two projections in a row remove
        # it: the selective orthogonalisation of Parlett and Scott (1979).
        if growth > MAX_NULL_GROWTH and self.matrix.n_components and not self.is_scaled:
            for lane in range(self.n_lanes):
                self.at_zero[lane], self.older_at_zero[lane] = 1, 0
            self.n_projections = 2
            self.sweep_and_norm(OVERLAP)
        return 0

    cdef int sweep_and_norm(self, Pass kind) except -1 nogil:
        """Make a pass, then a projection if one is due, and take the norm."""
        cdef int lane
        self.sweep(kind)
        if self.n_projections:
            self.n_projections -= 1
            self.sweep(PROJECT)
        for lane in range(self.n_lanes):
            self.norm[lane] = sqrt(self.product[lane]) if self.product[lane] > NEGLIGIBLE else 0
        return 0

    cdef inline bint needs_overlaps(self) noexcept nogil:
        if self.is_scaled:
            return self.matrix.n_components and self.kind < APPLY
        return self.n_projections and self.kind < PROJECT

    cdef int sweep(self, Pass kind) except -1 nogil:
        """Make a pass over all rows, and add up the parts' `products` and `overlaps`."""
        cdef int64_t part, c, lane, n = self.matrix.n_nodes
        cdef double total
        self.kind = kind
        # Other threads would gain less than they cost on the brief second pass of a single lane.
        if n > self.part_size and (self.n_lanes > 1 or kind != ORTHOGONALISE):
            with gil:
                in_parts(self.run, n, self.part_size)
        else:
            for part in range(self.products.shape[0]):
                self.pass_over(part)
        for lane in range(self.n_lanes):
            self.product[lane] = 0
            for part in range(self.products.shape[0]):
                self.product[lane] += self.products[part, lane]
        for c in range(self.matrix.n_components if self.needs_overlaps() else 0):
            for lane in range(self.n_lanes):
                total = 0
                for part in range(self.products.shape[0]):
                    total += self.overlaps[part, c, lane]
                self.along_null[c, lane] = self.null_factors[c, lane] * total
        return 0

    def run(self, int64_t first, int64_t _last):
        with nogil:
            self.pass_over(first // self.part_size)

    cdef int pass_over(self, int64_t part) except -1 nogil:
        cdef int64_t first, i, last = part * self.part_size
        cdef int64_t end = min(last + self.part_size, self.matrix.n_nodes)
        cdef double products[MANY_LANES]
        for i in range(MANY_LANES):
            products[i] = self.products[part, i] = 0
        if self.needs_overlaps():
            self.overlaps[part, :, :] = 0
        while last < end:
            first, last = last, min(last + WINDOW, end)
            _dispatch(self, first, last, products, &self.overlaps[part, 0, 0])
            poll_between(self.matrix.graph.offsets[first], self.matrix.graph.offsets[last])
        for i in range(MANY_LANES):
            self.products[part, i % self.n_lanes] += products[i]
        return 0


cdef vectorised _dispatch(
    _Recurrence self, int64_t first, int64_t last, double* products, double* overlaps
) noexcept nogil:
    """Compile each pass for each width."""
    if self.n_lanes == MANY_LANES:
        _window[float16](self, <float16*> self.current, first, last, products, overlaps)
    elif self.n_lanes == FEW_LANES:
        _window[float4](self, <float4*> self.current, first, last, products, overlaps)
    else:
        _window[float1](self, <float1*> self.current, first, last, products, overlaps)


cdef inline void _window(
    _Recurrence self,
    Lanes* current,
    int64_t first,
    int64_t last,
    double* products,
    double* overlaps,
) noexcept nogil:
    """One pass over one window of rows, in stages that each find it in the cache."""
    cdef float memory[(WINDOW + 1) * MANY_LANES]
    cdef Lanes* sums = <Lanes*> cache_aligned(memory)
    if self.kind == APPLY:
        if self.matrix.graph.weighted:
            _gather(self, current, sums, True, first, last)
        else:
            _gather(self, current, sums, False, first, last)
    elif self.kind == PROJECT:
        _add_null(self, current + first, False, first, last)
    elif self.kind <= SCALE_NULL:
        _start(self, current, first, last)
    if Lanes is float1:  # a vector then takes 16 rows
        _combine[float16, float16](self, <float16*> sums, NULL, False, first, products)
    elif self.is_scaled:
        if self.kind == APPLY and self.matrix.n_components:
            _add_null(self, sums, True, first, last)
        _combine[Lanes, float1](self, sums, NULL, True, first, products)
    else:
        _combine[Lanes, float1](self, sums, NULL, False, first, products)
    if self.needs_overlaps():
        _overlap(self, current, first, last, overlaps)


cdef inline float _scale(float diagonal, float radius, float t) noexcept nogil:
    """S(x)⁻². The minimum is written with absolute values, which vectorise."""
    cdef float excess = t - radius
    return fabsf(diagonal - t) + (HALF + LEAST_SCALE) * t - QUARTER * (fabsf(excess) + excess)


cdef inline void _start(
    _Recurrence self, Lanes* current, int64_t first, int64_t last
) noexcept nogil:
    """Fill these rows for the passes DRAW and SCALE_NULL."""
    cdef int64_t x, lane, n_lanes = sizeof(Lanes) // sizeof(float)
    cdef float diagonal, radius, size
    cdef float* values
    cdef Lanes scale, shift = (<Lanes*> self.shift)[0]
    cdef unsigned int bits
    for x in range(first, last):
        values, diagonal = <float*> &current[x], self.matrix.diagonal[x]
        bits, size = splitmix(self.key, x) >> 32, (diagonal > 0) / sqrtf(self.matrix.mass[x])
        if self.colours.shape[0]:
            bits = HADAMARD[self.colours[x]] ^ -(bits & 1)
        for lane in range(n_lanes):
            values[lane] = size * (2 * <int> (bits >> lane & 1) - 1)
        if self.is_scaled:
            radius = self.matrix.radius[x]
            for lane in range(n_lanes):
                (<float*> &scale)[lane] = _scale(diagonal, radius, (<float*> &shift)[lane])
            for lane in range(n_lanes if self.kind == DRAW else 0):
                values[lane] /= sqrtf((<float*> &scale)[lane])
            if self.kind == SCALE_NULL:
                current[x] = (shift - shift + self.matrix.null[x]) / scale


cdef inline void _gather(
    _Recurrence self, const Lanes* current, Lanes* sums, bint weighted, int64_t first, int64_t last
) noexcept nogil:
    """Sum each row's neighbours, into two totals so that no addition waits for the last."""
    cdef const int64_t* offsets = &self.matrix.graph.offsets[0]
    cdef const int32_t* y = &self.matrix.graph.neighbours[0]
    cdef const float* w = &self.matrix.entries[0]
    cdef const uint8_t* order = &self.matrix.order[first] if self.matrix.order.shape[0] else NULL
    cdef const Lanes* other = <Lanes*> self.other
    cdef Lanes zero = (<Lanes*> self.shift)[0] - (<Lanes*> self.shift)[0], even, odd
    cdef int64_t i, row, entry, end, lead
    # Entries are prefetched in the order of memory: a window ahead, if the rows are read by length.
    cdef int64_t requested = offsets[last] if order else offsets[first] + AHEAD
    for i in range(last - first):
        row = order[i] if order else i
        entry, end, even, odd = offsets[first + row], offsets[first + row + 1], zero, zero
        lead, requested = requested - entry, requested + end - entry
        prefetch(offsets + last + i)
        if Lanes is not float1:
            prefetch(other + first + i)
            prefetch(current + first + i + WINDOW)
        while True:
            prefetch(y + entry + lead)
            if weighted:
                prefetch(w + entry + lead)
            if entry + 8 > end:
                break
            _add_pair(&even, current, y, w, entry, weighted)
            _add_pair(&odd, current, y, w, entry + 2, weighted)
            _add_pair(&even, current, y, w, entry + 4, weighted)
            _add_pair(&odd, current, y, w, entry + 6, weighted)
            entry += 8
        if (end - entry) & 4:
            _add_pair(&even, current, y, w, entry, weighted)
            _add_pair(&odd, current, y, w, entry + 2, weighted)
            entry += 4
        if (end - entry) & 2:
            _add_pair(&even, current, y, w, entry, weighted)
            entry += 2
        if entry < end:
            odd += current[y[entry]] * w[entry] if weighted else current[y[entry]]
        sums[row] = even + odd
    for i in range(last - first, WINDOW):
        sums[i] = zero


cdef inline void _add_pair(
    Lanes* total, const Lanes* current, const int32_t* y, const float* w, int64_t at, bint weighted
) noexcept nogil:
    if weighted:
        total[0] += current[y[at]] * w[at] + current[y[at + 1]] * w[at + 1]
    else:
        total[0] += current[y[at]] + current[y[at + 1]]


cdef inline void _combine(
    _Recurrence self, const Lanes* sums, PerRow* _, bint is_scaled, int64_t first, double* products
) noexcept nogil:
    """All that acts on each row alone, and the inner product that the pass leaves."""
    cdef int64_t run, i, lane, n_lanes = sizeof(Lanes) // sizeof(float)
    cdef Lanes* current = <Lanes*> (self.current + first * self.n_lanes)
    cdef Lanes* other = <Lanes*> (self.other + first * self.n_lanes)
    cdef const PerRow* diagonal = <PerRow*> &self.matrix.diagonal[first]
    cdef const PerRow* mass = <PerRow*> &self.matrix.mass[first]
    cdef const float* radius = &self.matrix.radius[first] if is_scaled else NULL
    cdef Lanes shift = (<Lanes*> self.shift)[0], inverse_norm = (<Lanes*> self.inverse_norm)[0]
    cdef Lanes multiple = (<Lanes*> self.multiple)[0], scale = shift, product, value
    cdef Pass kind = self.kind
    cdef PerRow sign = mass[0] / mass[0], inverse_mass
    if self.matrix.graph.common_weight < 0:  # equal weights are never read, so nor is their sign
        sign = -sign
    for run in range(<int> (WINDOW // SHORT_SUM * sizeof(float) // sizeof(PerRow))):
        product = shift - shift
        for i in range(run * SHORT_SUM, (run + 1) * SHORT_SUM):
            for lane in range(n_lanes if is_scaled else 0):
                (<float*> &scale)[lane] = _scale(
                    (<float*> diagonal)[i], radius[i], (<float*> &shift)[lane]
                )
            value = current[i]
            if kind == APPLY:
                inverse_mass = sign / mass[i]
                value = value * diagonal[i] - sums[i] * inverse_mass
                if is_scaled:
                    value = (value - shift * current[i]) / scale
                other[i] = value = inverse_norm * value - multiple * other[i]
            elif kind == ORTHOGONALISE:
                current[i] = value = value - multiple * other[i]
            if is_scaled:
                value *= scale
            product += value * mass[i] * current[i]
        for lane in range(n_lanes):
            products[lane] += (<float*> &product)[lane]


cdef inline void _add_null(
    _Recurrence self, Lanes* window, bint is_sums, int64_t first, int64_t last
) noexcept nogil:
    """Add `along_null` times the null vectors. Neighbours' sums are later divided by −mass."""
    cdef const Lanes* along = <Lanes*> &self.along_null[0, 0]
    cdef const int32_t* components = &self.matrix.components[0]
    cdef const float* null = &self.matrix.null[0]
    cdef const float* mass = &self.matrix.mass[0]
    cdef int64_t x
    for x in range(first, last):
        window[x - first] += along[components[x]] * (-mass[x] * null[x] if is_sums else null[x])


cdef inline void _overlap(
    _Recurrence self, const Lanes* current, int64_t x, int64_t last, double* overlaps
) noexcept nogil:
    """Add the inner products of `current` with the null vectors, over the rows from x on."""
    cdef int64_t c, stop, lane, n_lanes = sizeof(Lanes) // sizeof(float)
    cdef const int32_t* components = &self.matrix.components[0]
    cdef const float* null = &self.matrix.null[0]
    cdef const float* mass = &self.matrix.mass[0]
    cdef Lanes total
    while x < last:
        c, stop, total = components[x], min(x + SHORT_SUM, last), current[x] - current[x]
        while x < stop and components[x] == c:
            total += current[x] * (mass[x] * null[x])
            x += 1
        for lane in range(n_lanes):
            overlaps[c * n_lanes + lane] += (<float*> &total)[lane]
