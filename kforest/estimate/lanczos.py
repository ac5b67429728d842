"""Plain Lanczos steps: one run brackets the count at every t, and finds the extreme eigenvalues."""

from dataclasses import replace
from functools import partial

import numpy as np

from kforest._kernels.lanczos import SingleGraph, tridiagonalise
from kforest._kernels.quadrature import pool, radau_bracket
from kforest._support.typing import FloatArray
from kforest.estimate import costs
from kforest.estimate.job import Job
from kforest.estimate.probes import ROUNDING, noisy_band, variance_bound
from kforest.reconstruction.counting import Z, Counts, monotone, simplest
from kforest.sampling.driver import Keys, start_sampling

CONVERGED = 0.02  # a residual, over the distance to the next Ritz value
APPROACH = 8.0 ** -np.arange(1, 6)  # of that distance: where a converged one's step is looked at
GAP = 0.05  # eigenvalues: a bracket this narrow lies in a gap
GHOST = 1e-7  # of an eigenvalue: a Ritz value of less weight may be a zero that rounding let in


def count_by_lanczos(job: Job, matrix: SingleGraph, run: costs.LanczosRun) -> Counts:
    """Bracket the probes' mean spectral measure by Gauss-Radau rules."""
    from scipy.linalg import eigh_tridiagonal

    n, sample = job.n_positive, partial(_steps, n_lanes=run.n_lanes, n_steps=run.n_steps)
    blocks = start_sampling(sample, matrix, job.rng, job.workers, run.n_blocks, run.steps_each)()
    columns = np.hstack(blocks)
    lengths, alphas, betas = columns[0], *np.split(columns[1:], 2)
    alpha, beta = pool(alphas, betas, lengths / lengths.sum())
    size = int(np.argmax(np.append(beta[:-1], 0) == 0)) + 1
    ritz, vectors = eigh_tridiagonal(alpha[:size], beta[: size - 1])
    t, steps = _points(job, ritz, beta[size - 1] * abs(vectors[-1]))
    bracket = n * radau_bracket(alpha, beta, t).clip(0, 1)

    n_probes, middle = len(lengths), bracket.mean(axis=0)
    band = noisy_band(bracket, n, n_probes)
    # Ritz values lie within the spectrum, whatever their weight.
    lowest = ritz[np.argmax(n * vectors[0] ** 2 > GHOST)]
    band[:, 0, t > lowest + ROUNDING / 2] = band[:, 0, t > lowest + ROUNDING / 2].clip(1)
    band[:, 1, t < ritz[-1] - ROUNDING / 2] = band[:, 1, t < ritz[-1] - ROUNDING / 2].clip(0, n - 1)
    error = np.hypot(np.sqrt(variance_bound(middle, n) / n_probes), np.diff(bracket, axis=0)[0] / 6)
    counts = Counts(t, middle, error, band, "Lanczos steps", run.resolved_from * ritz[-1])
    return _with_steps(_whole_between_gaps(counts, bracket, n, n_probes), steps, n)


def _steps(matrix: SingleGraph, keys: Keys, n_lanes: int, n_steps: int) -> list[FloatArray]:
    """For each key, a column for each probe: its squared length, its α and its β."""
    blocks = []
    for key in keys:
        alpha, beta, lengths = tridiagonalise(matrix, key, n_lanes, n_steps)
        padding = np.zeros((n_steps - len(alpha), n_lanes))
        blocks.append(np.vstack([lengths, alpha, padding, beta, padding]))
    return blocks


def _points(job: Job, ritz: FloatArray, residuals: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Points that follow the brackets, none within rounding of a Ritz value; and the eigenvalues.

    Those are the Ritz values that have converged to within rounding.
    """
    ends = np.r_[0, ritz.clip(0), max(job.operator.upper_edge, ritz[-1]) + 2 * ROUNDING]
    gaps = np.diff(ends)
    between = ends[:-1] + np.outer([1 / 6, 1 / 2, 5 / 6], gaps)
    distance = np.maximum(gaps[:-1], gaps[1:])
    is_near = residuals < CONVERGED * distance
    is_near[[0, -1]] = True
    offsets = np.outer(APPROACH, distance[is_near]).clip(ROUNDING)
    offsets = np.vstack([offsets, np.full(offsets.shape[1], ROUNDING)])
    outer = np.geomspace(0.005, 1, 24)  # from the extreme Ritz values outwards
    beyond = ends[1] * np.r_[outer, 1 - outer], ends[-2] + gaps[-1] * outer
    t = np.unique(np.r_[between.ravel(), *(ritz[is_near] + offsets), *(ritz[is_near] - offsets), *beyond])
    nearest = np.searchsorted(ends, t).clip(1, len(ends) - 1)
    is_clear = np.minimum(t - ends[nearest - 1], abs(ends[nearest] - t)) > 0.99 * ROUNDING
    unit = job.operator.unit
    steps = simplest(unit * ritz[is_near & (ritz > ROUNDING)], unit * ROUNDING / 2) / unit
    return t[is_clear & (t > 0) | (t == t[-1])], steps


def _whole_between_gaps(counts: Counts, bracket: FloatArray, n: int, n_probes: int) -> Counts:
    """Between two gaps lies a whole number of eigenvalues, which a small noise cannot hide.

    So a cluster that is resolved into its members is counted better than it would be at once.
    """
    gaps = np.flatnonzero(bracket[1] - bracket[0] < GAP)
    if not len(gaps):
        return counts
    seen = np.diff(counts.estimate[gaps], prepend=0, append=n)
    # Many groups are bounded at once, and so each with one more standard error.
    groups = noisy_band(seen + np.c_[[-GAP, GAP]], n, n_probes, Z + 1)
    groups = np.stack([np.ceil(groups[:, 0]), np.floor(groups[:, 1])], axis=1).clip(0)
    groups[:, :, seen < GAP] = 0
    groups.sort(axis=1)
    from_below = np.cumsum(groups, axis=2)[:, :, :-1]
    from_above = n - np.cumsum(groups[:, ::-1, ::-1], axis=2)[:, :, -2::-1]
    band = counts.band.copy()
    for other in from_below, from_above:
        band[:, 0, gaps] = np.maximum(band[:, 0, gaps], other[:, 0])
        band[:, 1, gaps] = np.minimum(band[:, 1, gaps], other[:, 1])

    correction = np.round(seen).clip(*groups[0]) - seen
    correction[np.argmax(seen)] -= correction.sum()
    shift = np.interp(counts.estimate, np.r_[0, counts.estimate[gaps], n], np.r_[0, correction].cumsum())
    return replace(counts, estimate=counts.estimate + shift, band=band)


def _with_steps(counts: Counts, eigenvalues: FloatArray, n: int) -> Counts:
    """Put all of a cell's count at the eigenvalue inside it, if the cell is as narrow as rounding."""
    counts = replace(counts, band=monotone(counts.band, n))
    cells, first = np.unique(np.searchsorted(counts.t, eigenvalues), return_index=True)
    is_narrow = np.diff(counts.t, prepend=-1, append=2)[cells] < 8 * ROUNDING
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
