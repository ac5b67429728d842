"""Scaled Lanczos steps: each probe brackets the count at its own t, however uneven the degrees."""

from dataclasses import replace
from functools import partial

import numpy as np

from kforest._kernels.lanczos import tridiagonalise
from kforest._kernels.quadrature import radau_bracket
from kforest._kernels.single import SingleGraph
from kforest._support.typing import FloatArray
from kforest.elimination.prices import STEP
from kforest.estimate import choices, costs
from kforest.estimate.capped import add_uncapped, count_under_cap
from kforest.estimate.job import Findings, Job
from kforest.estimate.plain import count_everywhere
from kforest.estimate.probes import (
    bonferroni,
    bracket_error,
    least_weight,
    noisy_band,
    variance_bound,
)
from kforest.estimate.runs import gauss_rule
from kforest.quantities.quadrature import SINGLE_ROUNDING
from kforest.reconstruction.counting import Counts, Z, monotone
from kforest.reconstruction.refinement import allot, importance, split
from kforest.sampling.driver import draw_keys

POOLED = 24  # degrees of freedom, from neighbouring shifts, in the variance at each
EVEN_WEIGHT = 1e-3  # against the ranks' importance: a few first shifts go where none is guessed
JITTER = 1e-3  # in log t, which keeps the first shifts clear of whole numbers
STUDENT = 4  # over the degrees of freedom: about how much wider Student's interval is
N_GUESSED, SMOOTHED = 1024, 32  # points at which the diagonal stands for N, and to each side of one


def by_scaled_steps(job: Job, found: Findings) -> bool:
    """Serve any level. On the first, a few plain steps find λmax, or all of a short spectrum."""
    operator, is_alone = job.operator, not choices.affords_scaled(job.operator, job.budget)
    if job.level.is_original:
        uncapped, capped = choices.hub_runs(operator, job.budget, job.effort)
        rule = gauss_rule(job, operator, uncapped)
        if rule.is_exhausted(found.n):
            allowed = choices.PLAIN_SHARE * job.budget - uncapped.cost
            most = 2 * min(uncapped.n_steps, costs.EXTREME_STEPS[1])
            count_everywhere(job, found, costs.plain_run(operator, allowed, 0, most))
            return True
        add_uncapped(job, found, rule)
        count_under_cap(job, found, capped, uncapped.n_steps)
        found.spent = capped.cost
    found.needs_model = True
    if job.level.is_original and is_alone:
        return True
    bottom, allowed = choices.scaled_range(operator, job.high, job.budget - found.spent)
    is_resolved = False
    if allowed:
        counts = count_in_range(replace(job, low=bottom, budget=allowed), found)
        is_resolved = counts.is_resolved_below(bottom)
    found.bottom = 0 if is_resolved else bottom
    return True


def count_in_range(job: Job, found: Findings) -> Counts:
    operator = job.operator
    low = max(job.low, operator.lower_edge, costs.DEEPEST * operator.diagonal_quantile(0.5))
    counts, cost = _in_rounds(replace(job, low=min(low, job.high / 2)))
    found.add(counts, job.level, bounds_only=True, to_fit="all")
    found.spent += cost
    return counts


def _in_rounds(job: Job) -> tuple[Counts, float]:
    """Return the counts, and the work spent.

    Each round adds shifts where the last left most open, and spends its other probes on the
    shifts that have fewest.
    """
    n, (t, known) = job.n_positive, _guess(job)
    run = costs.scaled_run(job.operator, job.budget, job.effort, (known[-1] - known[0]) / n)
    shares = np.sqrt(importance(known.clip(1, n - 1), n) + EVEN_WEIGHT / len(t)).cumsum()
    new = np.interp(np.arange(run.n_shifts) / run.n_shifts, shares / shares[-1], t[:-1])
    new *= np.exp(job.rng.uniform(0, JITTER, len(new)))

    probed, brackets, spent = np.empty(0), np.empty((0, 2)), 0.0
    while True:
        shifts = _fewest_first(probed, new, run.n_probes)
        expected = np.interp(shifts, t, known)
        tolerances = run.tolerance(expected, n)
        tolerances[expected < 1] = least_weight(run.n_probes / run.n_shifts, Z[0, 0]) / 2
        found, cost = _brackets(job, run, np.array([shifts, tolerances]))
        probed, brackets, spent = np.r_[probed, shifts], np.r_[brackets, found], spent + cost
        counts = _counts(probed, brackets, n)
        t, known = counts.t, np.maximum.accumulate(counts.estimate).clip(*counts.band[0]).round()
        if spent + cost / 2 > job.budget or (known[-1] == 0 and len(probed) > run.n_probes):
            return counts, spent
        # The largest eigenvalue is for plain steps to find.
        top = n if job.high >= job.operator.upper_edge else known[-1]
        weights, cells = importance(np.append(known, top).clip(0, n - 1), n), np.append(t, job.high)
        n_new = min(run.n_shifts, max(run.max_shifts - len(t), 0))
        new = split(cells, allot(weights * job.widths(cells), n_new), job.rng)


def _guess(job: Job) -> tuple[FloatArray, FloatArray]:
    """Until there are counts, the diagonal stands for the spectrum."""
    entries, sizes = job.operator.diagonal_bins
    t = np.geomspace(job.low, job.high, N_GUESSED)
    below = np.append(0, np.cumsum(sizes) / sizes.sum())[np.searchsorted(entries, t)]
    window = np.full(2 * SMOOTHED + 1, job.n_positive / (2 * SMOOTHED + 1))
    return t, np.convolve(np.pad(below, SMOOTHED, "edge"), window, "valid")


def _fewest_first(probed: FloatArray, new: FloatArray, count: int) -> FloatArray:
    """Choose shifts for so many more probes, in ascending order: like shifts take like steps."""
    t, times = np.unique(probed, return_counts=True)
    t, times = np.r_[new, t], np.r_[np.zeros(len(new), np.int64), times]
    turns = times[:, None] + np.arange(-(-count // max(len(new), 1)))
    return np.sort(t[np.argsort(turns, axis=None, kind="stable")[:count] // turns.shape[1]])


def _brackets(job: Job, run: costs.ScaledRun, lanes: FloatArray) -> tuple[FloatArray, float]:
    """A bracket for each column of shift and tolerance, and the work that they took."""
    matrix, n_blocks = job.operator.single_precision, lanes.shape[1] // run.n_lanes
    matrix.prepare_radii()  # once, rather than in each thread
    tasks = [
        partial(_one_block, key=key, n_steps=run.max_steps, lanes=block)
        for key, block in zip(draw_keys(job.rng, n_blocks), np.hsplit(lanes, n_blocks), strict=True)
    ]
    steps = n_blocks * run.cost(costs.SCALED_STEPS[1]) / STEP
    held, is_large = costs.lanczos_held(run.n_lanes), costs.shares_rows(job.operator, n_blocks)
    results = list(
        job.workers.run(matrix, tasks, n_blocks, steps, forests_held=held, in_parts=is_large)
    )
    return np.vstack([found for found, _ in results]), sum(run.cost(taken) for _, taken in results)


def _one_block(
    matrix: SingleGraph, key: int, n_steps: int, lanes: FloatArray
) -> tuple[FloatArray, int]:
    """A Ritz value within rounding of 0 could lie on either side of it."""
    alpha, beta, lengths = tridiagonalise(matrix, key, lanes.shape[1], n_steps, *lanes)
    points = np.array([-SINGLE_ROUNDING, SINGLE_ROUNDING])
    shares = [radau_bracket(a, b, points).diagonal() for a, b in zip(alpha.T, beta.T, strict=True)]
    return np.clip(shares, 0, 1) * lengths[:, None], len(alpha)


def _counts(probed: FloatArray, brackets: FloatArray, n: int) -> Counts:
    t, which, n_probes = np.unique(probed, return_inverse=True, return_counts=True)
    bracket = np.array([np.bincount(which, side) / n_probes for side in brackets.T]).clip(0, n)
    middle = bracket.mean(axis=0)
    bound = variance_bound(middle, n)

    # The share of its bound that the variance reaches changes slowly with t. Where there is nothing
    # to see, that all probes see it alike says nothing.
    freedom = (n_probes - 1) * (middle >= 1)
    squares = np.bincount(which, (brackets.mean(axis=1) - middle[which]) ** 2)
    scatter = squares * (middle >= 1) / bound
    reach = int(POOLED / max(2 * freedom.mean(), 1)) + 1
    scatter, freedom = (
        np.convolve(each, np.ones(2 * reach + 1))[reach:-reach] for each in (scatter, freedom)
    )
    student = (1 + STUDENT / np.maximum(freedom, 1)) ** 2
    share = np.where(freedom > 2, scatter / np.maximum(freedom, 1) * student, 1).clip(2 / bound, 1)

    # Each count is also bounded by its neighbours' bounds. Where many shifts see the same count, as
    # in a gap, the tightest of them would miss too often without Bonferroni's correction.
    noise = np.sqrt(share * bound / n_probes)
    n_alike = np.sum(abs(middle - middle[:, None]) < 2 * noise[:, None], axis=1)
    z = bonferroni(np.where(middle < 1, 1, n_alike))
    band = monotone(noisy_band(bracket, n, n_probes / share, z), n)
    error = np.hypot(noise, bracket_error(bracket, n))
    return Counts(t, middle, error, band, "scaled Lanczos steps", t[0])
