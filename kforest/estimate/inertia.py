"""Exact counts: by Sylvester's law, N(t) is the number of negative pivots of LDLᵀ = A − t."""

from functools import partial

import numpy as np

from kforest._kernels.fronts import Fronts
from kforest._kernels.inertia import LANES, inertia
from kforest._support.memory import has_memory
from kforest._support.typing import BoolArray, FloatArray, IntArray
from kforest.elimination.ordering import analyse
from kforest.elimination.prices import STEP
from kforest.estimate import costs
from kforest.estimate.job import Findings, Job
from kforest.reconstruction.counting import Counts
from kforest.reconstruction.refinement import allot, importance, split

# A shift this close to an eigenvalue, relatively, makes pivots grow by the reciprocal. Rounding
# then moves the shift by about 10⁻¹⁶ over this, which must stay well below it.
NEAREST = 1e-7
ROUND_SHARE = 0.25  # of the number of shifts in a round: enough rounds to close in on the extremes
LOW_END = 0.4  # its weight, against the bulk's. Without noise, it needs less than other counts give
TWIN_SHIFTS = 0.04  # of the counts, at most, go to the eigenvalues that twins already have
CLUSTER = 6  # a cell that is this many times as dense as both neighbours may hold one eigenvalue
PAIR_WIDTHS = 1e-3, 1 / 8  # of its cell, at least and at most: two shifts' distance from a guess
CLUSTER_WIDTH = 0.05  # in log t: what it is deemed to gain to find that eigenvalue as such


def by_elimination(job: Job, found: Findings) -> bool:
    """Serve a level whose fill is small, and whose fronts fit in memory."""
    if costs.MIN_COUNTS / LANES * costs.PIVOT * job.operator.size > job.budget:
        return False
    fronts = analyse(job.operator, *costs.elimination_limits(job.budget, job.effort))
    if fronts is None or costs.n_exact_counts(fronts, job.budget, job.effort) < costs.MIN_COUNTS:
        return False
    n_bytes = costs.front_bytes(fronts)
    if n_bytes > costs.max_bytes(job.effort) or not has_memory(n_bytes):
        return False
    if (counted := _count_exactly(job, fronts)) is None:
        return False
    counts, found.repeated = counted
    found.n -= len(found.repeated)
    if job.level.is_original:  # earlier counts add nothing, and still hold the repeated eigenvalues
        found.parts.clear()
    found.add(counts, job.level, to_fit="few" if found.needs_model else "none")
    return True


def _count_exactly(job: Job, fronts: Fronts) -> tuple[Counts, FloatArray] | None:
    """Return the counts, and the repeated eigenvalues that were found and are left out of them.

    Return None if the counts are void, as when the weights span nearly all floats.
    """
    n, n_left = job.n_positive, costs.n_exact_counts(fronts, job.budget, job.effort)
    shifts = np.geomspace(job.low, job.high * (1 + NEAREST), 2 * LANES)
    shifts = np.append(shifts, _around_twins(job, int(TWIN_SHIFTS * n_left) // 2))
    table = np.empty((3, 0))
    while len(shifts):
        found = np.vstack([shifts, *_count(job, fronts, shifts)])
        table = _consistent(np.hstack([table, found]))
        if table.shape[1] < 2:
            return None
        n_left -= len(shifts)
        t, counts, _ = table
        shifts = _next_shifts(job, table, min(n_left, ROUND_SHARE * len(t) + LANES))

    is_atom = (np.diff(counts) > 1) & _is_resolved(t) & job.level.is_original
    cells = np.flatnonzero(is_atom)
    values = job.simplest(_secant(table, cells), np.diff(t)[cells] / 2)
    multiplicities = np.diff(counts) * is_atom
    counts = counts - np.append(0, np.cumsum(multiplicities))
    atoms = np.repeat(values, multiplicities[cells].astype(np.int64))
    return Counts.exact(t, counts.clip(0, n), "exact counts"), atoms


def _around_twins(job: Job, most: int) -> FloatArray:
    """Shifts on both sides of the twins' commonest eigenvalues, which others tend to share."""
    operator = job.operator
    values, times = np.unique(
        (operator.deflated + operator.shift) / operator.unit, return_counts=True
    )
    values = values[np.argsort(-times, kind="stable")[:most]]
    return np.outer(
        values[(job.low < values) & (values < job.high)], [1 - NEAREST, 1 + NEAREST]
    ).ravel()


def _count(job: Job, fronts: Fronts, shifts: FloatArray) -> tuple[FloatArray, FloatArray]:
    block = costs.exact_block(fronts)
    size = LANES * max(int(costs.EXACT_TASK / block), 1)
    count = partial(inertia, ground=job.operator.row_sums)
    tasks = [partial(count, shifts=shifts[i : i + size]) for i in range(0, len(shifts), size)]
    steps = block * len(shifts) / LANES / STEP
    held = costs.as_forests(costs.front_bytes(fronts), fronts.n_nodes)
    results = job.workers.run(fronts, tasks, len(tasks), steps, forests_held=held)
    counts, logdets = np.hstack(list(results))
    return counts - job.operator.n_zero, logdets


def _consistent(table: FloatArray) -> FloatArray:
    """Sort by shift, and drop the counts that are void or that rounding has put out of order."""
    table = table[:, np.isfinite(table[1])]
    table = table[:, np.unique(table[0], return_index=True)[1]]
    ascends = np.maximum.accumulate(table[1]) == np.minimum.accumulate(table[1, ::-1])[::-1]
    return table[:, ascends]


def _is_resolved(t: FloatArray) -> BoolArray:
    """The cells that have no room for two more shifts."""
    return np.diff(t) < 4 * NEAREST * t[1:]


def _next_shifts(job: Job, table: FloatArray, n_wanted: float) -> FloatArray:
    """Bisect the cells that matter most, and close in on clusters from both sides."""
    t, counts, _ = table
    sizes, widths = np.diff(counts), np.diff(np.log(t))
    density = np.pad((sizes + 1) / widths, 1)
    is_cluster = (sizes > 1) & (sizes / widths > CLUSTER * np.maximum(density[:-2], density[2:]))
    errors = importance(counts, job.n_positive, LOW_END) * job.widths(t)
    errors += is_cluster * CLUSTER_WIDTH * sizes / job.n_positive
    n_shifts = allot(errors * ~_is_resolved(t), LANES * max(int(n_wanted // LANES), 0))

    # The other eigenvalues tilt log |det| across a cell, and so move the secant's root.
    tilt = job.n_positive * widths / np.maximum(sizes, 1)
    cells = np.flatnonzero(is_cluster & (tilt < 1) & (n_shifts > 0))
    margin = np.maximum(np.diff(t)[cells] * tilt[cells].clip(*PAIR_WIDTHS), NEAREST * t[cells])
    margin *= job.rng.uniform(1, 1.5, len(cells))  # or a void count would be tried again
    pairs = _secant(table, cells) + np.outer([-1, 1], margin)
    n_shifts[cells] = 0
    pairs = pairs[(t[cells] < pairs) & (pairs < t[cells + 1])]
    return np.append(split(t, n_shifts, job.rng), pairs)


def _secant(table: FloatArray, cells: IntArray) -> FloatArray:
    """Where an eigenvalue λ of multiplicity m would be, since there |det| varies as |t − λ|^m."""
    (_, sizes, rises), t = np.diff(table)[:, cells], table[0]
    return np.asarray(t[cells] + np.diff(t)[cells] * (1 - np.tanh(rises / sizes / 2)) / 2)
