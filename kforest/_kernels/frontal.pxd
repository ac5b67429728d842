# The arithmetic of multifrontal LDLᵀ, on one matrix or on eight side by side.
#
# No diagonal is stored. Each node has an edge to a ground node that weighs its row's sum, a pivot
# is the sum of a node's weights, and eliminating it is the star-mesh transform. As in the algorithm
# of Grassmann, Taksar and Heyman (1985), heavy weights then never cancel.

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from .fronts cimport Front, Fronts, row_start
from .intrinsics cimport double1, double8

cdef enum:
    PANEL = 8  # pivots applied in one pass over a front; their multipliers stay in registers

ctypedef fused Lanes:  # an entry of a front
    double1
    double8

ctypedef fused Span:  # what one instruction updates
    double1
    double8


cdef inline void assemble(
    Fronts symbolic, const Front* front, Lanes* work, const double* ground, const Lanes* scale
) noexcept nogil:
    """Add up the pivots' own edges, `scale` times `ground`, and what the children's pivots left."""
    cdef Lanes* rows = work + front.start
    cdef Lanes* row
    cdef const Lanes* update
    cdef const int32_t* targets
    cdef Front* child
    cdef int64_t i, j, entry, pivot, following = front.first_child
    memset(rows, 0, row_start(front.size) * sizeof(Lanes))
    for i in range(front.n_kept, front.size):
        row, pivot = rows + row_start(i), pivot_at(front, i)
        row[0] = scale[0] * ground[pivot]
        for entry in range(symbolic.offsets[pivot], symbolic.offsets[pivot + 1]):
            row[symbolic.columns[entry]] += symbolic.weights[entry]
    while following >= 0:
        child = &symbolic.fronts[following]
        update, targets = work + child.start, &symbolic.targets[child.targets]
        for i in range(1, child.n_kept):
            row = rows + row_start(targets[i])
            for j in range(i):
                row[targets[j]] += update[j]
            update += i
        following = child.sibling


cdef inline int64_t pivot_at(const Front* front, int64_t i) noexcept nogil:
    """The place in the order of elimination of the front's node i, which is not a kept one."""
    return front.first_pivot + front.size - 1 - i


cdef inline int eliminate(
    Lanes* rows, int64_t size, int64_t n_kept, const Lanes* one, Lanes* pivots
) noexcept nogil:
    """Eliminate up to PANEL of the last nodes, and return how many. Their rows stay in place.

    Each call has a constant width, so that the compiler unrolls it. `one` is 1 in every lane.
    """
    if size - n_kept >= PANEL:
        return _eliminate(rows, size, one, pivots, PANEL)
    if size - n_kept >= PANEL // 2:
        return _eliminate(rows, size, one, pivots, PANEL // 2)
    if size - n_kept >= 2:
        return _eliminate(rows, size, one, pivots, 2)
    return _eliminate(rows, size, one, pivots, 1)


cdef inline int _eliminate(
    Lanes* rows, int64_t size, const Lanes* one, Lanes* pivots, int width
) noexcept nogil:
    """w(i, j) gains w(i, k) w(j, k) / Σ w(·, k), for each of the last `width` nodes k."""
    cdef Lanes* panel[PANEL]
    cdef Lanes inverse[PANEL]
    cdef Lanes upper[PANEL]
    cdef Lanes lower[PANEL]
    cdef Lanes total, multiplier
    cdef Lanes* row
    cdef int64_t i, j, k, earlier, n_spanned = 0
    for k in range(width):
        i = size - 1 - k
        panel[k] = row = rows + row_start(i)
        for earlier in range(k):
            multiplier = panel[earlier][i] * inverse[earlier]
            for j in range(i):
                row[j] += multiplier * panel[earlier][j]
        total = row[0]
        for j in range(1, i):
            total += row[j]
        pivots[k] = total
        inverse[k] = one[0] / total

    # Two rows at a time halve the reads of the panel. Row 0, the ground's, is empty.
    for i in range(size - width - 1, 0, -2):
        row = rows + row_start(i)
        for k in range(width):
            lower[k] = panel[k][i] * inverse[k]
            upper[k] = panel[k][i - 1] * inverse[k]
            row[i - 1] += lower[k] * panel[k][i - 1]
        if Lanes is double1:  # a vector then takes eight columns
            n_spanned = (i - 1) & ~7
            for j in range(0, n_spanned, 8):
                _update[Lanes, double8](row, i, j, panel, lower, upper, width, NULL)
        for j in range(n_spanned, i - 1):
            _update[Lanes, Lanes](row, i, j, panel, lower, upper, width, NULL)
    return width


cdef inline void _update(
    Lanes* row, int64_t i, int64_t j, Lanes** panel, Lanes* lower, Lanes* upper, int width, Span* _
) noexcept nogil:
    """Apply the panel at column j of row i and of the row before it."""
    cdef Span first = (<Span*> (row + j))[0]
    cdef Span second = (<Span*> (row + j + 1 - i))[0]
    cdef int k
    if Lanes is double1 or Span is double8:  # the fourth pairing is never called
        for k in range(width):
            first += lower[k] * (<Span*> (panel[k] + j))[0]
            second += upper[k] * (<Span*> (panel[k] + j))[0]
    (<Span*> (row + j))[0] = first
    (<Span*> (row + j + 1 - i))[0] = second
