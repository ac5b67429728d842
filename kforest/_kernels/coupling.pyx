"""The coupled sampler, which lowers q by reactivating roots, and the replicas built on it."""

import numpy as np

cimport cython
from cpython.ref cimport PyObject
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t

from .graph cimport CompiledGraph
from .interrupt cimport poll_between
from .stacks cimport BLOCK, FREE, ON_PATH, Stacks, next_start, stop_threshold, top_arrow, walk

cpdef enum:
    MAX_ORDER = 8  # the work for each root doubles with every replica

cdef enum:
    N_BUCKETS = 2048  # of nodes, by which roots are sorted
    # They are sorted again once this many, and one in so many of all, are out of order.
    LEAST_SCATTERED = 4096
    SCATTERED_SHARE = 8
    CHUNK = 256  # nodes looked up together, so that their cache misses overlap


@cython.final
cdef class Trajectory(Stacks):
    """One set of stacks, read at ever smaller q."""

    cdef double[::1] thresholds  # beside `roots`: the q at which each reactivates
    cdef double[::1] spare       # for sorting them
    cdef int64_t n_scattered     # roots listed since the last sort

    def __init__(self, CompiledGraph graph, int64_t max_popped):
        super().__init__(graph, max_popped)
        self.unsettled = np.empty(graph.n_nodes, np.int32)
        self.thresholds, self.spare = np.empty(graph.n_nodes), np.empty(graph.n_nodes)
        self.look_ahead = BLOCK  # walks stay within the reactivated trees

    @property
    def next_q(self):
        """The largest q at which a root reactivates; 0 if none ever will."""
        return float(np.max(self.thresholds[: self.n_roots], initial=0))

    def start(self, uint64_t key, double q):
        with nogil:
            self.reset(key)
            self.lower(q)

    def advance(self, double q):
        """Go down to q, and return the number of nodes in the trees that were reactivated."""
        cdef int32_t n_reread
        with nogil:
            n_reread = self.lower(q)
        return n_reread

    cdef int reset(self, uint64_t key) except -1 nogil:
        """Go to q = ∞, where every node is a root."""
        self.read_tops(key, INFINITY)
        return self.schedule_roots(0)

    cdef int32_t lower(self, double q) except -1 nogil:
        """Reactivate every root that is due by q, and pop the cycles that their arrows close."""
        self.set_q(q)
        cdef int32_t n_reread = self.reactivate_roots(), n_standing = self.n_roots
        if n_reread == 0:
            return 0
        n_reread += self.relabel()
        self.settle()  # from the reactivated roots, which pops nearly every cycle
        self.jump_to_roots()
        self.settle()
        self.schedule_roots(n_standing)
        self.n_scattered += self.n_roots - n_standing
        if self.n_scattered > self.n_roots // SCATTERED_SHARE + LEAST_SCATTERED:
            self.sort_roots()
        return n_reread

    cdef int sort_roots(self) except -1 nogil:
        """Order the roots by blocks of nodes, so that passes over them run along memory."""
        cdef int32_t next_slot[N_BUCKETS + 1]
        cdef int32_t i, slot, shift = 0
        while self.graph.n_nodes >> shift >= N_BUCKETS:
            shift += 1
        for i in range(N_BUCKETS + 1):
            next_slot[i] = 0
        for i in range(self.n_roots):
            next_slot[(self.roots[i] >> shift) + 1] += 1
        for i in range(N_BUCKETS):
            next_slot[i + 1] += next_slot[i]
        for i in range(self.n_roots):
            slot = next_slot[self.roots[i] >> shift]
            next_slot[self.roots[i] >> shift] += 1
            self.unsettled[slot], self.spare[slot] = self.roots[i], self.thresholds[i]
            poll_between(i, i + 1)
        for i in range(self.n_roots):
            self.roots[i], self.thresholds[i] = self.unsettled[i], self.spare[i]
        self.n_scattered = 0
        return 0

    cdef int schedule_roots(self, int32_t first) except -1 nogil:
        """Note when roots[first:] reactivate. Their arrows are drawn now, and kept as ~parent."""
        cdef int32_t i, x
        for i in range(first, self.n_roots):
            x = self.roots[i]
            self.thresholds[i] = stop_threshold(self, x)
            if self.thresholds[i] > 0:
                self.parent[x] = ~top_arrow(self, x)
            poll_between(i, i + 1)
        return 0

    cdef int32_t reactivate_roots(self) except -1 nogil:
        """Turn the stops that are due into their arrows, and return how many there were.

        A tree that now hangs from a standing one needs no walk. The other roots become unsettled.
        """
        cdef int32_t i, x, n_due, n_standing = 0, n_unsettled = 0
        cdef double threshold, q = self.q
        for i in range(self.n_roots):
            x, threshold = self.roots[i], self.thresholds[i]
            self.roots[n_standing], self.thresholds[n_standing] = x, threshold
            self.unsettled[i - n_standing] = x
            n_standing += threshold < q
        self.n_roots, n_due = n_standing, self.n_roots - n_standing
        for i in range(n_due):
            x = self.unsettled[i]
            self.parent[x], self.root[x] = ~self.parent[x], FREE
            poll_between(i, i + 1)
        for i in range(n_due):
            x = self.unsettled[i]
            self.root[x] = self.new_root(self.parent[x])
            self.unsettled[n_unsettled] = x
            n_unsettled += self.root[x] == FREE
            poll_between(i, i + 1)
        self.begin(n_unsettled)
        return n_due

    cdef inline int32_t new_root(self, int64_t x) noexcept nogil:
        """The label of the root that x had, which is FREE if either is unsettled."""
        cdef int32_t root = self.root[x]
        return self.root[max(root, 0)] | (root >> 31)  # FREE, which is -1, stays so

    cdef int32_t relabel(self) except -1 nogil:
        """Pass the reactivated roots' labels on to their trees, and count the nodes that change."""
        cdef int32_t labels[CHUNK]
        cdef int64_t i, size, first = 0
        cdef int32_t n_changed = 0
        while first < self.graph.n_nodes:
            size = min(CHUNK, self.graph.n_nodes - first)
            for i in range(size):  # no store in here that a load would have to wait for
                labels[i] = self.new_root(first + i)
            for i in range(size):
                n_changed += labels[i] != self.root[first + i]
                self.root[first + i] = labels[i]
            poll_between(first, first + size)
            first += size
        return n_changed

    cdef int jump_to_roots(self) except -1 nogil:
        """Label the free nodes by pointer doubling. Those that lead to a cycle become unsettled.

        Meanwhile a label ON_PATH - y says that y lies on the way to the root.
        """
        cdef int64_t i, x, n_before, n_left = 0
        cdef int32_t label
        for x in range(self.graph.n_nodes):
            label = self.root[x]
            self.unsettled[n_left] = <int32_t> x
            n_left += label < 0
        for i in range(n_left):
            x = self.unsettled[i]
            self.root[x] = ON_PATH - self.parent[x]
        while n_left:
            n_before, n_left = n_left, 0
            for i in range(n_before):
                x = self.unsettled[i]
                self.root[x] = label = self.root[ON_PATH - self.root[x]]
                self.unsettled[n_left] = <int32_t> x
                n_left += label < 0
                poll_between(i, i + 1)
            if 8 * n_left > 7 * n_before:  # few were labelled, so most of the rest lead to a cycle
                break
        for i in range(n_left):
            self.root[self.unsettled[i]] = FREE
        self.begin(<int32_t> n_left)
        return 0

    cdef int settle(self) except -1 nogil:
        """Walk from each unsettled node."""
        cdef int32_t x
        while (x := next_start(self)) >= 0:
            walk(<Stacks> self, x)
        return 0


def count_fixed_points(
    CompiledGraph graph, const uint64_t[:, ::1] keys, const double[::1] q, int64_t max_popped
):
    """Return ξ_k summed over all sets of k replicas, as counts[sample, i, k - 1] at q[i].

    `keys` has a row for each sample and a column for each replica; q must not increase. Where nodes
    have a q of their own, a fixed point weighs the product of q / (q + own) over its k roots.
    """
    cdef int j, order = keys.shape[1]
    cdef Py_ssize_t sample, i
    cdef int64_t work = 0
    cdef PyObject* replicas[MAX_ORDER]
    owners = [Trajectory(graph, max_popped) for _ in range(order)]
    for j in range(order):
        replicas[j] = <PyObject*> owners[j]
    result = np.zeros((keys.shape[0], q.shape[0], order))
    cdef double[:, :, ::1] counts = result
    with nogil:
        for sample in range(keys.shape[0]):
            for j in range(order):
                (<Trajectory> replicas[j]).reset(keys[sample, j])
            for i in range(q.shape[0]):
                for j in range(order):
                    (<Trajectory> replicas[j]).lower(q[i])
                    _count_sets_ending_at(replicas, j, &counts[sample, i, 0])
                    poll_between(work, work + graph.n_nodes)
                    work += graph.n_nodes
    return result


cdef int _count_sets_ending_at(PyObject** replicas, int last, double* counts) except -1 nogil:
    """A fixed point of R_last ∘ … is a root of replica `last`, so follow only those."""
    cdef int64_t first = 0, n_roots = (<Trajectory> replicas[last]).n_roots
    cdef const int32_t* starts
    cdef double memory[CHUNK]
    cdef double* weights = memory
    cdef int i, size
    cdef bint has_own = (<Stacks> replicas[last]).graph.largest_stop_chance > 0
    counts[0] += 0 if has_own else n_roots
    while first < n_roots:
        starts, size = &(<Trajectory> replicas[last]).roots[first], min(CHUNK, n_roots - first)
        for i in range(size if has_own else 0):
            weights[i] = _common_share(<Stacks> replicas[last], starts[i])
            counts[0] += weights[i]
        _extend(replicas, 0, last, starts, starts, weights if has_own else NULL, size, counts + 1)
        poll_between(first << last, (first + CHUNK) << last)
        first += CHUNK
    return 0


cdef inline double _common_share(Stacks stacks, int32_t x) noexcept nogil:
    """The chance that the common q, and not its own, made x a root."""
    return stacks.q / (stacks.q + stacks.graph.stop_chances[x] * stacks.graph.diagonal[x])


cdef void _extend(
    PyObject** replicas,
    int first,
    int last,
    const int32_t* starts,
    const int32_t* points,
    const double* weights,  # of the points, or NULL for 1
    int size,
    double* counts,
) noexcept nogil:
    """Send `points` on through each replica from `first`, and count those that `last` maps back.

    counts[k] is for the sets that take k + 1 more replicas.
    """
    cdef int32_t images[CHUNK]
    cdef double memory[CHUNK]
    cdef double* products = &memory[0] if weights else NULL
    cdef int i, j, n_fixed
    for j in range(first, last):
        n_fixed = 0
        for i in range(size):
            images[i] = (<Stacks> replicas[j]).root[points[i]]
            n_fixed += (<Stacks> replicas[last]).root[images[i]] == starts[i]
        counts[0] += 0 if weights else n_fixed
        for i in range(size if weights else 0):
            products[i] = weights[i] * _common_share(<Stacks> replicas[j], images[i])
            counts[0] += products[i] * ((<Stacks> replicas[last]).root[images[i]] == starts[i])
        _extend(replicas, j + 1, last, starts, images, products, size, counts + 1)
