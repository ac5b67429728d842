"""One matrix's LDLᵀ factor, kept: its determinant, solves, and its inverse on the edges."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from .frontal cimport PANEL, assemble, eliminate, pivot_at
from .fronts cimport Front, Fronts, row_start
from .interrupt cimport poll_between
from .intrinsics cimport cache_aligned, double1, double8, vectorised

cdef enum:
    ROW_GROUP = 4  # rows multiplied at a time, so that their sums do not wait for one another


@cython.final
cdef class Factor:
    """The factor of D − W + diag(ground), which is positive definite if all `pivots` are positive.

    The pivots are in the order of elimination, and over `unit`. Other arrays are by node, with 0
    at the nodes that are not eliminated.
    """

    cdef Fronts symbolic
    cdef int32_t n_nodes        # of the graph, and so the number of the ground
    cdef int32_t[::1] order
    cdef int32_t[::1] kept      # each front's kept nodes, beside its `targets`
    cdef int32_t[::1] nodes     # all those of one front
    cdef double[::1] entries    # of −L: each front's pivot rows, over their sums
    cdef readonly double[::1] pivots
    cdef readonly double unit

    def __init__(self, Fronts symbolic, ground):
        self.symbolic, self.order, self.n_nodes = symbolic, symbolic.order, symbolic.graph.n_nodes
        self.unit, self.pivots = symbolic.unit, np.empty(symbolic.n_nodes)
        self.entries = np.empty(symbolic.n_factor)
        self.nodes = np.empty(symbolic.n_nodes + 1, np.int32)
        self.kept = np.full(symbolic.targets.shape[0], self.n_nodes, np.int32)
        cdef double[::1] work = np.empty(symbolic.n_work)
        cdef double[::1] grounds = ground[symbolic.order] / self.unit
        cdef double* stored = &self.entries[0]
        cdef Front* front
        cdef int64_t f, i, child, size, done = 0
        with nogil:
            for f in range(symbolic.fronts.shape[0]):
                front = &symbolic.fronts[f]
                size = front.size
                while size > front.n_kept:
                    _factorise(self, front, <double1*> &work[0], &grounds[0], stored, &size)
                    poll_between(done, done + row_start(size) + 1)
                    done += row_start(size) + 1
                stored += _n_stored(front)
            # From the roots down, find out which nodes of the graph each front keeps.
            for f in range(symbolic.fronts.shape[0] - 1, -1, -1):
                self.list_nodes(&symbolic.fronts[f])
                child = symbolic.fronts[f].first_child
                while child >= 0:
                    front = &symbolic.fronts[child]
                    for i in range(front.targets, front.targets + front.n_kept):
                        self.kept[i] = self.nodes[symbolic.targets[i]]
                    child = front.sibling

    cdef inline void list_nodes(self, const Front* front) noexcept nogil:
        """Set `nodes` to those of this front."""
        cdef int64_t i
        for i in range(front.n_kept):
            self.nodes[i] = self.kept[front.targets + i]
        for i in range(front.n_kept, front.size):
            self.nodes[i] = self.order[pivot_at(front, i)]

    def solve(self, b):
        """Return the inverse times the vector b, by forward and back substitution."""
        result = np.zeros(self.n_nodes + 1)
        cdef double[::1] x = result, load = np.append(b, 0.0)
        cdef const double* stored = &self.entries[0]
        cdef const double* row
        cdef Front* front
        cdef int64_t f, i, j
        cdef double value
        with nogil:
            for f in range(self.symbolic.fronts.shape[0]):
                front = &self.symbolic.fronts[f]
                self.list_nodes(front)
                for i in range(front.size - 1, front.n_kept - 1, -1):
                    row, value = stored + _stored_at(front, i), load[self.nodes[i]]
                    for j in range(1, i):
                        load[self.nodes[j]] += row[j] * value
                stored += _n_stored(front)
                poll_between(f, f + 1)
            for f in range(self.symbolic.fronts.shape[0] - 1, -1, -1):
                front = &self.symbolic.fronts[f]
                self.list_nodes(front)
                stored -= _n_stored(front)
                for i in range(front.n_kept, front.size):
                    row = stored + _stored_at(front, i)
                    value = load[self.nodes[i]] / self.pivots[pivot_at(front, i)]
                    for j in range(1, i):
                        value += row[j] * x[self.nodes[j]]
                    x[self.nodes[i]] = value
                poll_between(f, f + 1)
        return result[: self.n_nodes] / self.unit

    def resistances(self):
        """Return the inverse's diagonal, and the effective resistance and the ends of each edge.

        This is Takahashi's recurrence, written for resistances so that those of heavy edges keep
        their digits. The diagonal is the resistance to the ground. With a pivot d and its row p,

            R(k, i) = 1 / d + Σ_j p_j R(j, i) − Σ_j Σ_l p_j p_l R(j, l) / 2.

        It runs the factorisation backwards, in the same work space.
        """
        cdef Fronts symbolic = self.symbolic
        cdef int64_t n_edges = symbolic.offsets[symbolic.n_nodes]
        result = np.zeros(self.n_nodes), np.empty(n_edges), np.empty((2, n_edges), np.int32)
        cdef double[::1] diagonal = result[0], across = result[1], work = np.empty(symbolic.n_work)
        cdef int32_t[:, ::1] ends = result[2]
        cdef int64_t widest = np.asarray(symbolic.fronts)["size"].max()
        cdef char[::1] memory = np.empty((2 * widest + 1) * sizeof(double8), np.int8)
        cdef double8* vectors = <double8*> cache_aligned(&memory[0])
        cdef const double* stored = &self.entries[0] + self.entries.shape[0]
        cdef double* rows
        cdef Front* front
        cdef int64_t f, i, j, entry, pivot, done = 0
        with nogil:
            for f in range(symbolic.fronts.shape[0] - 1, -1, -1):
                front = &symbolic.fronts[f]
                rows, stored = &work[front.start], stored - _n_stored(front)
                i = front.n_kept
                while i < front.size:
                    _extend(self, front, rows, stored, vectors, i)
                    poll_between(done, done + row_start(i) + 1)
                    done, i = done + row_start(i) + 1, i + PANEL
                self.list_nodes(front)
                for i in range(front.n_kept, front.size):
                    diagonal[self.nodes[i]], pivot = rows[row_start(i)], pivot_at(front, i)
                    for entry in range(symbolic.offsets[pivot], symbolic.offsets[pivot + 1]):
                        j = symbolic.columns[entry]
                        across[entry] = rows[row_start(i) + j]
                        ends[0, entry] = min(self.nodes[i], self.nodes[j])
                        ends[1, entry] = max(self.nodes[i], self.nodes[j])
                _hand_down(symbolic, front, &work[0])
        return result[0] / self.unit, result[1] / self.unit, result[2]


cdef inline int64_t _stored_at(const Front* front, int64_t i) noexcept nogil:
    """Where a pivot's row begins among its front's `entries`."""
    return row_start(i) - row_start(front.n_kept)


cdef inline int64_t _n_stored(const Front* front) noexcept nogil:
    return _stored_at(front, front.size)


cdef vectorised _factorise(
    Factor self, Front* front, double1* work, const double* ground, double* stored, int64_t* size
) noexcept nogil:
    """Eliminate one panel of a front that has `size` nodes left, and store its rows."""
    cdef double1 pivots[PANEL]
    cdef double1 one = 1, inverse
    cdef double1* rows = work + front.start
    cdef int64_t i, j, k
    if size[0] == front.size:
        assemble(self.symbolic, front, work, ground, &one)
    for k in range(eliminate(rows, size[0], front.n_kept, &one, &pivots[0])):
        size[0] = i = size[0] - 1
        self.pivots[pivot_at(front, i)], inverse = pivots[k], one / pivots[k]
        for j in range(i):
            stored[_stored_at(front, i) + j] = rows[row_start(i) + j] * inverse


cdef vectorised _extend(
    Factor self, Front* front, double* rows, const double* stored, double8* vectors, int64_t size
) noexcept nogil:
    """Extend the resistances among `size` nodes to a panel more, with a lane for each new node."""
    cdef int64_t i, j, end = min(size + PANEL, front.size), n_grouped = size - size % ROW_GROUP
    cdef double8* means = vectors + end  # Σ_j p_j R(j, i)
    cdef double double_sum, own
    memset(vectors, 0, 2 * end * sizeof(double8))
    for i in range(size, end):
        for j in range(i):
            (<double*> &vectors[j])[i - size] = stored[_stored_at(front, i) + j]
    for i in range(n_grouped // ROW_GROUP):
        _multiply(rows, vectors, means, ROW_GROUP * i, ROW_GROUP)
    for i in range(n_grouped, end):
        if i >= size:
            double_sum = 0
            for j in range(i):
                double_sum += stored[_stored_at(front, i) + j] * (<double*> &means[j])[i - size]
            own = 1 / self.pivots[pivot_at(front, i)] - double_sum / 2
            for j in range(i):
                rows[row_start(i) + j] = own + (<double*> &means[j])[i - size]
        if i + 1 < end:
            _multiply(rows, vectors, means, i, 1)


cdef inline void _multiply(
    const double* rows, const double8* vectors, double8* products, int64_t i, int n_rows
) noexcept nogil:
    """Add the share of some rows from i on, and of their mirror images, to a symmetric product."""
    cdef double8 sums[ROW_GROUP]
    cdef double8 own[ROW_GROUP]
    cdef double8 mirrored
    cdef int64_t j, k
    for k in range(n_rows):
        sums[k] = products[i + k]
        own[k] = vectors[i + k]
    for j in range(i):
        mirrored = products[j]
        for k in range(n_rows):
            sums[k] += vectors[j] * rows[row_start(i + k) + j]
            mirrored += own[k] * rows[row_start(i + k) + j]
        products[j] = mirrored
    for k in range(n_rows):
        products[i + k] = sums[k]
        for j in range(i, i + k):
            products[i + k] += vectors[j] * rows[row_start(i + k) + j]
            products[j] += own[k] * rows[row_start(i + k) + j]


cdef inline void _hand_down(Fronts symbolic, const Front* front, double* work) noexcept nogil:
    """Give each child the resistances among its kept nodes."""
    cdef int64_t i, j, following = front.first_child
    cdef const int32_t* targets
    cdef const double* row
    cdef Front* child
    while following >= 0:
        child = &symbolic.fronts[following]
        targets = &symbolic.targets[child.targets]
        for i in range(1, child.n_kept):
            row = work + front.start + row_start(targets[i])
            for j in range(i):
                work[child.start + row_start(i) + j] = row[targets[j]]
        following = child.sibling
