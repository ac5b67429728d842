"""Scaled Lanczos steps: each probe brackets the count at its own t, however uneven the degrees."""

from functools import partial

import numpy as np

from kforest._kernels.lanczos import SingleGraph, tridiagonalise
from kforest._kernels.quadrature import radau_bracket
from kforest._support.typing import FloatArray
from kforest.estimate import costs
from kforest.estimate.job import Job
from kforest.estimate.probes import ROUNDING, noisy_band, variance_bound
from kforest.reconstruction.counting import Counts, monotone
from kforest.reconstruction.refinement import allot, importance, split
from kforest.sampling.driver import draw_keys

POOLED = 24  # degrees of freedom, from neighbouring shifts, in the variance at each
LEAST_SHIFT = 1e-12  # squares of smaller numbers would underflow in single precision


def count_by_scaled_lanczos(job: Job, matrix: SingleGraph) -> tuple[Counts, float]:
    """Return the counts, and the work spent. Each round's shifts go where the last left most open."""
    n, run = job.n_positive, costs.scaled_run(job.operator, job.budget, job.effort)
    low, high = max(job.low, LEAST_SHIFT), job.high
    # Until there are counts, the diagonal stands for the spectrum.
    entries, sizes = job.operator.diagonal_bins
    known_t = np.geomspace(low, high, 4 * run.n_shifts)
    known = np.interp(np.log(known_t), np.log(entries), np.cumsum(sizes), left=0) * n / sizes.sum()
    density = np.sqrt(np.maximum(importance(known, n), 0.02 / len(known_t)))
    progress = np.append(0, np.cumsum(density)) / density.sum()
    shifts = np.interp(np.linspace(0, 1, run.n_shifts, endpoint=False), progress, known_t)
    shifts *= np.exp(job.rng.uniform(0, 1e-3, len(shifts)))

    t, brackets, spent = np.empty(0), np.empty((0, run.n_probes, 2)), 0.0
    while len(shifts):
        tolerances = run.tolerance(np.interp(shifts, known_t, known), n)
        found, cost = _brackets(job, matrix, run, shifts, tolerances)
        t, order = np.unique(np.r_[t, shifts], return_index=True)
        brackets, spent = np.r_[brackets, found][order], spent + cost
        counts = _counts(t, brackets, n)
        known_t, known = t, np.maximum.accumulate(counts.estimate).clip(*counts.band[0])
        cells = np.append(t, high)
        top = n if high >= job.operator.upper_edge else known[-1]
        # The largest eigenvalue is plain steps' to find.
        weights = importance(np.append(known, top).clip(0, n - 1), n)
        n_wanted = run.n_shifts if spent + cost / 2 < job.budget else 0
        shifts = split(cells, allot(weights * np.diff(np.log(cells)), n_wanted), job.rng)
    return counts, spent


def _brackets(
    job: Job, matrix: SingleGraph, run: costs.ScaledRun, shifts: FloatArray, tolerances: FloatArray
) -> tuple[FloatArray, float]:
    """Each probe's bracket, indexed [shift, probe, side], and the work that they took."""
    lanes = np.repeat([shifts, tolerances], run.n_probes, axis=1)
    n_blocks = -(-lanes.shape[1] // run.n_lanes)
    padded = np.pad(lanes, [(0, 0), (0, n_blocks * run.n_lanes - lanes.shape[1])], "edge")
    tasks = [
        partial(_one_block, key=key, n_steps=run.max_steps, lanes=block)
        for key, block in zip(draw_keys(job.rng, n_blocks), np.hsplit(padded, n_blocks), strict=True)
    ]
    steps = n_blocks * costs.TYPICAL_STEPS * run.step / costs.STEP
    held = costs.lanes_as_forests(run.n_lanes)
    results = list(job.workers.run(matrix, tasks, n_blocks, steps, forests_held=held))  # type: ignore
    found = np.vstack([brackets for brackets, _ in results])[: lanes.shape[1]]
    cost = sum(run.cost(n_steps) for _, n_steps in results)
    return found.reshape(-1, run.n_probes, 2), cost


def _one_block(
    matrix: SingleGraph, key: int, n_steps: int, lanes: FloatArray
) -> tuple[FloatArray, int]:
    """A Ritz value within rounding of 0 could lie on either side of it."""
    alpha, beta, lengths = tridiagonalise(matrix, key, lanes.shape[1], n_steps, *lanes)
    points = np.array([-ROUNDING, ROUNDING])
    shares = [radau_bracket(a, b, points).diagonal() for a, b in zip(alpha.T, beta.T, strict=True)]
    return np.clip(shares, 0, 1) * lengths[:, None], len(alpha)


def _counts(t: FloatArray, brackets: FloatArray, n: int) -> Counts:
    bracket, n_probes = brackets.mean(axis=1).T.clip(0, n), brackets.shape[1]
    middle = bracket.mean(axis=0)
    bound, share = variance_bound(middle, n), np.ones(len(t))
    if n_probes > 1:
        # The share of its bound that the variance reaches changes slowly with t.
        ratios = brackets.mean(axis=2).var(axis=1, ddof=1) / bound
        reach = -(-POOLED // (2 * n_probes - 2))
        window, inside = np.ones(2 * reach + 1), slice(reach, reach + len(t))
        freedom = np.convolve(np.ones(len(t)), window)[inside] * (n_probes - 1)
        pooled = np.convolve(ratios, window)[inside] * (n_probes - 1) / freedom
        # Student's correction, and at least one eigenvalue's worth.
        share = np.maximum(pooled * (1 + 4 / freedom) ** 2, 2 / bound).clip(0, 1)
    band = monotone(noisy_band(bracket, n, n_probes / share), n)
    error = np.hypot(np.sqrt(share * bound / n_probes), (bracket[1] - bracket[0]) / 6)
    return Counts(t, middle, error, band, "scaled Lanczos steps", t[0])
