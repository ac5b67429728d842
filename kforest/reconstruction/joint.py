"""One distribution of eigenvalues that fits all measurements at once.

The number of eigenvalues in each cell of a grid is prior × exp(g), with g a Gaussian process in
log λ: a smooth trend plus fine detail. A penalty on g treats every scale alike, so the few lowest
eigenvalues are smoothed as firmly as the bulk. The fit is the most probable g.
"""

from collections.abc import Sequence

import numpy as np

from kforest._support.typing import FloatArray
from kforest.reconstruction.counting import CONFIDENCES, OUTWARD, Counts, Z
from kforest.reconstruction.measurement import Measurement
from kforest.reconstruction.posterior import Posterior, matern
from kforest.reconstruction.prior import Prior

N_CELLS = 200  # before those that measurements ask for

TREND, TREND_LENGTH = 3.0, 2.3  # its deviation, and its reach in log λ
DETAILS, DETAIL_LENGTH = (0.3, 1, 3, 10), 0.3  # deviations, tried until the data are explained
GOOD_MISFIT = 1.5  # χ² for each measured value
DECISIVE = 4  # twice the log of the odds that the data must give a power law at the low end

# The low end, as shares of the eigenvalues, and how the process differs there. These were set on
# meshes, trees and real networks, with forests alone.
CLUSTERED_SHARE, CLUSTERED = 0.01, 1.5  # where uneven degrees add this much to the detail
WEYL_SHARE = 0.002  # where a power law may hold
WEYL_DETAIL, WEYL_TREND = 0.2, 0.15  # how much of the detail and of the trend's bends remain there

# The band.
ROUGH = 1.5  # added to the detail's deviation
CAUTION = 2  # the band's deviation over the estimate's typical error
WHOLE = 0.25  # the variance that being a whole number adds to a count
BLUR = 0.02, 0.35  # in log λ: the least and the most that forests cannot resolve
NEAR_Q = 2  # times q: up to where forests cannot tell an eigenvalue from those below q
SHARP_BLUR = 0.25  # of the spacing of the points at which the count itself was measured
CHANCE = 1  # variances of a mean residual that are put down to noise
RANK_BLUR = np.c_[[0, 0.4]]  # over √count, at least, by confidence: noise hides a few eigenvalues
FINER = 3  # points for each cell, since a band knows only monotonicity between its points
LEAST_SURE = 2  # a smooth count of up to this many may be none


def fit_counts(
    measurements: Sequence[Measurement],
    prior: Prior,
    n: int,
    q_min: float,
    source: str,
    fineness: float = 1,
) -> Counts:
    """Fit `n` eigenvalues on `fineness` times the usual cells. Nothing is sure below `q_min`."""
    measurements = [m for m in measurements if len(m.values)]
    wanted = np.concatenate([m.knots for m in measurements])
    log_knots = _grid(prior, fineness * N_CELLS, wanted, [m.grid for m in measurements])
    knots, start = np.exp(log_knots), np.diff(np.interp(log_knots, prior.log_points, prior.counts))
    start *= n / start.sum()
    designs, values = zip(*(m.whitened(knots) for m in measurements), strict=True)
    posterior = Posterior(np.vstack(designs) * start, np.hstack(values))

    kernels = _Kernels(log_knots, np.cumsum(start) / n)
    for deviation in DETAILS:
        free = kernels.free(deviation, prior.degree_spread)
        posterior.maximise(free)
        if posterior.misfit < GOOD_MISFIT:
            break
    power_law = kernels.power_law(deviation)
    gain = posterior.negative_log_evidence(free) - posterior.negative_log_evidence(power_law)
    if gain > DECISIVE:
        posterior.maximise(power_law)
    direct = [m for m in measurements if len(m.sharp)]
    return fitted_counts(posterior, knots, start, deviation, direct, q_min, source)


def fitted_counts(
    posterior: Posterior,
    knots: FloatArray,
    start: FloatArray,
    deviation: float,
    direct: Sequence[Measurement],
    q_min: float,
    source: str,
) -> Counts:
    """The counts of `start` × exp(g), and their band. The `direct` measurements are counts too.

    The fit is smooth because it must choose; its error is that of a far rougher spectrum, whose
    counts are whole numbers. A bump of the fit may even be one repeated eigenvalue.
    """
    masses = start * np.exp(posterior.g)
    counts = np.append(0, np.cumsum(masses * (start.sum() / masses.sum())))
    rough = _Kernels(np.log(knots), counts[1:] / counts[-1]).free(ROUGH + deviation, 0)
    variance = np.append(0, posterior.running_variance(rough, masses))
    stderr = np.sqrt((variance + WHOLE) * max(posterior.misfit, 1))

    finer = np.interp(np.arange(FINER * (len(knots) - 1) + 1) / FINER, np.arange(len(knots)), knots)
    knots, counts, stderr = finer, np.interp(finer, knots, counts), np.interp(finer, knots, stderr)
    sharp = np.unique(np.concatenate([np.empty(0), *(each.sharp for each in direct)]))
    blur = np.exp(_blur(knots, counts, sharp))
    spread = np.sqrt(stderr**2 + sum(_local_misfit(knots, counts, each) for each in direct))
    lower = np.interp(knots / blur, knots, counts) * (knots >= sharp.min(initial=q_min))
    upper = np.interp(np.maximum(knots * blur, sharp.min(initial=NEAR_Q * q_min)), knots, counts)
    band = np.stack([lower, upper], axis=1) + OUTWARD * Z * spread
    band[:, 0] *= band[:, 0] > LEAST_SURE
    # Eigenvalues are whole, so a fraction of one is the chance of one.
    band[:, 1] = np.maximum(band[:, 1], upper > 1 - np.array(CONFIDENCES)[:, None])
    return Counts(knots, counts, stderr / CAUTION, band, source, sharp.min(initial=q_min))


def _grid(prior: Prior, n_cells: float, wanted: FloatArray, finer: list[FloatArray]) -> FloatArray:
    """Half the cells share out the prior and half share out log λ; measurements may add more."""
    shares = np.linspace(0, 1, len(prior.counts)) + prior.counts / prior.counts[-1]
    progress = max(n_cells - len(wanted), n_cells / 2) / 2 * shares
    points = np.exp(prior.log_points)
    asked = [np.diff(np.interp(points, grid, np.arange(len(grid)))) for grid in finer if len(grid)]
    progress[1:] += np.max([np.zeros(len(points) - 1), *asked], axis=0).cumsum()
    levels = np.linspace(progress[0], progress[-1], round(progress[-1] - progress[0]) + 1)
    own = np.interp(levels, progress, prior.log_points)
    return np.union1d(own, np.log(wanted).clip(own[0], own[-1]))


def _local_misfit(knots: FloatArray, counts: FloatArray, direct: Measurement) -> FloatArray:
    """The squared bias of the fit, where neighbouring counts all lie to one side of it.

    That is the trace of a cluster of eigenvalues too tight for the process to follow.
    """
    weights = 1 / direct.covariance.diagonal()
    residuals = direct.values - np.interp(direct.sharp, knots, counts)
    total, precision = (np.convolve(x, np.ones(3))[1:-1] for x in (weights * residuals, weights))
    bias = np.maximum((total / precision) ** 2 - CHANCE / precision, 0)
    return np.asarray(np.interp(knots, direct.sharp, bias, 0, 0))


def _blur(knots: FloatArray, counts: FloatArray, sharp: FloatArray) -> FloatArray:
    """How far in log λ an eigenvalue could move unnoticed, in a row for each confidence."""
    spread = np.sqrt(np.cov(np.log(knots[1:]), aweights=np.diff(counts), ddof=0))
    spacing = np.diff(np.log(sharp), prepend=-np.inf, append=np.inf)[np.searchsorted(sharp, knots)]
    between_shifts = np.maximum(SHARP_BLUR * spacing, RANK_BLUR / np.sqrt(counts + 1))
    return np.asarray(np.minimum(np.clip(spread / 2, *BLUR), between_shifts))


class _Kernels:
    """Covariances of g between the cells. `below` is the prior's share up to each cell."""

    def __init__(self, log_knots: FloatArray, below: FloatArray) -> None:
        self._centres, self._widths = (log_knots[1:] + log_knots[:-1]) / 2, np.diff(log_knots)
        self._below = below
        self._trend = _trend(self._centres)
        self._detail = np.exp(-abs(self._centres[:, None] - self._centres) / DETAIL_LENGTH)
        self._detail += 1e-6 * np.eye(len(below))  # two cells may all but coincide

    def free(self, deviation: float, degree_spread: float) -> FloatArray:
        """Uneven degrees make the low end rougher than the rest."""
        scale = deviation * (1 + CLUSTERED * degree_spread * np.exp(-self._below / CLUSTERED_SHARE))
        return self._trend + np.outer(scale, scale) * self._detail

    def power_law(self, deviation: float) -> FloatArray:
        """At the low end g is close to a line of any slope, as Weyl's law has it for a mesh."""
        is_low = np.exp(-self._below / WEYL_SHARE)
        depth = np.cumsum((is_low * self._widths)[::-1])[::-1]
        scale = deviation * (1 - (1 - WEYL_DETAIL) * is_low)
        smooth = _trend(self._centres + (1 - WEYL_TREND) * depth) + np.outer(depth, depth)
        return np.asarray(smooth + np.outer(scale, scale) * self._detail)


def _trend(points: FloatArray) -> FloatArray:
    return TREND**2 * matern(points / TREND_LENGTH)
