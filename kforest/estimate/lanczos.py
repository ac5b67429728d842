"""Plain Lanczos steps: one run brackets the count at every t, and finds the extreme eigenvalues."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from kforest._kernels.lanczos import SingleGraph, tridiagonalise
from kforest._kernels.quadrature import pool, radau_bracket
from kforest._support.typing import FloatArray
from kforest.estimate import costs
from kforest.estimate.job import Job
from kforest.estimate.probes import (
    bracket_error,
    least_weight,
    noisy_band,
    rounding,
    variance_bound,
)
from kforest.reconstruction.counting import Counts, Z, monotone, simplest
from kforest.sampling.driver import Keys, start_sampling

CONVERGED = 0.02  # a residual, over the distance to the next Ritz value
APPROACH = 8.0 ** -np.arange(1, 6)  # of that distance: where a converged one's step is looked at
N_POINTS = 1536  # between the Ritz values: a band is wider by the count from one to the next
GAP = 0.05  # eigenvalues: a bracket this narrow lies in a gap
MANY = 8  # eigenvalues, in the weight of one Ritz value
GHOST = 1e-7  # of an eigenvalue: a Ritz value of less weight may be a zero that rounding let in


class GaussRule(NamedTuple):
    """That of the probes' mean spectral measure, with the Jacobi matrix that it comes from."""

    alpha: FloatArray
    beta: FloatArray
    nodes: FloatArray
    weights: FloatArray
    residuals: FloatArray
    n_probes: int
    rounding: float

    def is_exhausted(self, n: int) -> bool:
        """Whether the Ritz values that have converged hold all `n` eigenvalues."""
        return bool(n * self.weights[self.residuals > 10 * self.rounding].sum() < GAP)


def gauss_rule(job: Job, run: costs.LanczosRun) -> GaussRule:
    from scipy.linalg import eigh_tridiagonal

    sample = partial(_steps, n_lanes=run.n_lanes, n_steps=run.n_steps)
    matrix, held = job.operator.single_precision, costs.lanes_as_forests(run.n_lanes)
    start = partial(start_sampling, n_samples=run.n_blocks, steps_each=run.steps_each, held=held)
    columns = np.hstack(start(sample, matrix, job.rng, job.workers)())
    lengths, alphas, betas = columns[0], *np.split(columns[1:], 2)
    alpha, beta = pool(alphas, betas, lengths / lengths.sum())
    size = int(np.argmax(np.append(beta[:-1], 0) == 0)) + 1
    nodes, vectors = eigh_tridiagonal(alpha[:size], beta[: size - 1])
    residuals = beta[size - 1] * abs(vectors[-1])
    return GaussRule(
        alpha, beta, nodes, vectors[0] ** 2, residuals, len(lengths), rounding(job.operator)
    )


def count_by_lanczos(job: Job, rule: GaussRule) -> Counts:
    """Bracket the probes' count at each t by the Gauss-Radau rule with a node there."""
    n, ritz, tiny = job.n_positive, rule.nodes, rule.rounding
    t, steps = _points(job, rule)
    bracket = n * radau_bracket(rule.alpha, rule.beta, t).clip(0, 1)
    n_probes, middle = rule.n_probes, bracket.mean(axis=0)
    band = noisy_band(bracket, n, n_probes)
    # Ritz values lie within the spectrum, whatever their weight.
    lowest = ritz[np.argmax(n * rule.weights > GHOST)]
    band[:, 0, t > lowest + 0.99 * tiny] = band[:, 0, t > lowest + 0.99 * tiny].clip(1)
    band[:, 1, t < ritz[-1] - 0.99 * tiny] = band[:, 1, t < ritz[-1] - 0.99 * tiny].clip(0, n - 1)
    error = np.hypot(np.sqrt(variance_bound(middle, n) / n_probes), bracket_error(bracket, n))
    counts = Counts(
        t, middle, error, band, "Lanczos steps", costs.resolved_from(len(ritz)) * ritz[-1]
    )
    return _with_steps(_whole_between_gaps(counts, bracket, n, n_probes), steps, n, rule.rounding)


def extremes(rule: GaussRule, n: int) -> tuple[float, float]:
    """Guess the least and the largest eigenvalue: a Ritz value is off by about residual² / gap.

    That fails at the low end while the first Ritz value still stands for many, and 0 is returned.
    """
    tiny, nodes, shifts = rule.rounding, rule.nodes, rule.residuals[[0, -1]]
    if len(nodes) > 1:
        shifts = np.minimum(shifts, shifts**2 / np.diff(nodes)[[0, -1]].clip(tiny))
    is_alone = n * rule.weights[0] < MANY or shifts[0] < CONVERGED * nodes[0]
    return is_alone * float(nodes[0] - shifts[0] - tiny), float(nodes[-1] + shifts[1] + tiny)


def _steps(matrix: SingleGraph, keys: Keys, n_lanes: int, n_steps: int) -> list[FloatArray]:
    """For each key, a column for each probe: its squared length, its α and its β."""
    blocks = []
    for key in keys:
        alpha, beta, lengths = tridiagonalise(matrix, key, n_lanes, n_steps)
        padding = np.zeros((n_steps - len(alpha), n_lanes))
        blocks.append(np.vstack([lengths, alpha, padding, beta, padding]))
    return blocks


def _points(job: Job, rule: GaussRule) -> tuple[FloatArray, FloatArray]:
    """Points that follow the brackets, none within rounding of a Ritz value; and the eigenvalues.

    Those are the Ritz values that have converged to within rounding.
    """
    ritz, residuals, tiny = rule.nodes, rule.residuals, rule.rounding
    ends = np.r_[0, ritz.clip(0), max(job.operator.upper_edge, ritz[-1]) + 2 * tiny]
    gaps = np.diff(ends)
    n_between = 2 * max(N_POINTS // (2 * len(ritz)), 2)
    between = ends[:-1] + np.outer((np.arange(n_between) + 0.5) / n_between, gaps)
    distance = np.maximum(gaps[:-1], gaps[1:])
    is_near = residuals < CONVERGED * distance
    is_near[[0, -1]] = True
    offsets = np.outer(APPROACH, distance[is_near]).clip(tiny)
    offsets = np.vstack([offsets, np.full(offsets.shape[1], tiny)])
    outer = np.geomspace(0.005, 1, 24)  # from the extreme Ritz values outwards
    beyond = ends[1] * np.r_[outer, 1 - outer], ends[-2] + gaps[-1] * outer
    t = np.unique(
        np.r_[between.ravel(), *(ritz[is_near] + offsets), *(ritz[is_near] - offsets), *beyond]
    )
    nearest = np.searchsorted(ends, t).clip(1, len(ends) - 1)
    is_clear = np.minimum(t - ends[nearest - 1], abs(ends[nearest] - t)) > 0.99 * tiny
    unit = job.operator.unit
    steps = simplest(unit * ritz[is_near & (ritz > tiny)], unit * tiny) / unit
    return t[is_clear & (t > 0) | (t == t[-1])], steps


def _whole_between_gaps(counts: Counts, bracket: FloatArray, n: int, n_probes: int) -> Counts:
    """Between two gaps lies a whole number of eigenvalues, which a small noise cannot hide.

    So a cluster that is resolved into its members is counted better than it would be at once.
    """
    none = min(GAP, float(least_weight(n_probes, Z[0, 0, 0])))
    gaps = np.flatnonzero(bracket[1] - bracket[0] < none)
    if not len(gaps):
        return counts
    seen = np.diff(counts.estimate[gaps], prepend=0, append=n)
    # Many groups are bounded at once, and so each with one more standard error.
    groups = noisy_band(seen + np.c_[[-none, none]], n, n_probes, Z + 1)
    groups = np.stack([np.ceil(groups[:, 0]), np.floor(groups[:, 1])], axis=1).clip(0)
    groups[:, :, seen < none] = 0
    groups.sort(axis=1)
    from_below = np.cumsum(groups, axis=2)[:, :, :-1]
    from_above = n - np.cumsum(groups[:, ::-1, ::-1], axis=2)[:, :, -2::-1]
    band = counts.band.copy()
    for other in from_below, from_above:
        band[:, 0, gaps] = np.maximum(band[:, 0, gaps], other[:, 0])
        band[:, 1, gaps] = np.minimum(band[:, 1, gaps], other[:, 1])

    correction = np.round(seen).clip(*groups[0]) - seen
    correction[np.argmax(seen)] -= correction.sum()
    shift = np.interp(
        counts.estimate, np.r_[0, counts.estimate[gaps], n], np.r_[0, correction].cumsum()
    )
    return replace(counts, estimate=counts.estimate + shift, band=band)


def _with_steps(counts: Counts, eigenvalues: FloatArray, n: int, tiny: float) -> Counts:
    """Put all of a cell's count at the eigenvalue inside it, if the cell is as narrow as rounding."""
    counts = replace(counts, band=monotone(counts.band, n))
    cells, first = np.unique(np.searchsorted(counts.t, eigenvalues), return_index=True)
    is_narrow = np.diff(counts.t, prepend=-1, append=2)[cells] < 8 * tiny
    cells, at = cells[is_narrow], eigenvalues[first][is_narrow]
    position, sides = np.repeat(cells, 2), np.c_[cells - 1, cells].ravel()
    t = np.c_[np.nextafter(at, 0), at].ravel()
    return replace(
        counts,
        t=np.insert(counts.t, position, t),
        estimate=np.insert(counts.estimate, position, counts.estimate[sides]),
        error=np.insert(counts.error, position, counts.error[sides]),
        band=np.insert(counts.band, position, counts.band_at(t, n), axis=2),
    )
