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
from kforest.reconstruction.posterior import Posterior
from kforest.reconstruction.prior import Prior

N_CELLS = 200  # before those that measurements ask for

TREND, TREND_LENGTH = 3.0, 2.3  # its deviation, and its reach in log λ
DETAILS, DETAIL_LENGTH = (0.3, 1, 3, 10), 0.3  # deviations, tried until the data are explained
ROUGH = 1.5
GOOD_MISFIT = 1.5  # χ² for each measured value
DECISIVE = 4  # twice the log of the odds that the data must give a power law at the low end


def fit_counts(
    measurements: Sequence[Measurement], prior: Prior, n: int, q_min: float, source: str
) -> Counts:
    """Fit `n` eigenvalues. The model vouches for nothing below `q_min`."""
    measurements = [m for m in measurements if len(m.values)]
    wanted = np.concatenate([m.knots for m in measurements])
    log_knots = _grid(prior, wanted, np.sort(np.concatenate([m.grid for m in measurements])))
    knots, start = np.exp(log_knots), np.diff(np.interp(log_knots, prior.log_points, prior.counts))
    start *= n / start.sum()
    designs, values = zip(*(_whiten(m, knots) for m in measurements), strict=True)
    posterior = Posterior(np.vstack(designs) * start, np.hstack(values))

    kernels = _Kernels(log_knots, np.cumsum(start) / n)
    for deviation in DETAILS:
        free = kernels.free(deviation, prior.degree_spread)
        posterior.maximise(free)
        if posterior.misfit < GOOD_MISFIT:
            break
    power_law = kernels.power_law(deviation)
    if (
        posterior.negative_log_evidence(power_law)
        < posterior.negative_log_evidence(free) - DECISIVE
    ):
        posterior.maximise(power_law)
    masses = start * np.exp(posterior.g)
    counts = np.append(0, np.cumsum(masses * (n / masses.sum())))

    # The fit is smooth because it must choose; its error is that of a far rougher spectrum, whose
    # counts are whole numbers. A bump of the fit may even be one repeated eigenvalue.
    variance = np.append(0, posterior.running_variance(kernels.free(ROUGH + deviation, 0), masses))
    stderr = np.sqrt((variance + 0.25) * max(posterior.misfit, 1))
    # A band knows only monotony between its knots, so it gets more of them than the fit had.
    finer = np.interp(np.arange(3 * len(knots) - 2) / 3, np.arange(len(knots)), knots)
    knots, counts, stderr = finer, np.interp(finer, knots, counts), np.interp(finer, knots, stderr)
    sharp = np.unique(np.concatenate([m.sharp for m in measurements]))
    blur, q_min = np.exp(_blur(knots, counts, sharp)), sharp.min(initial=q_min)
    lower = np.interp(knots / blur, knots, counts) * (knots >= q_min)
    upper = np.interp(np.maximum(knots * blur, q_min), knots, counts)
    band = [lower, upper] + OUTWARD * Z * stderr
    # Eigenvalues are whole: a fraction of one is the chance of one, and a smooth two may be none.
    band[:, 0] *= band[:, 0] > 2
    band[:, 1] = np.maximum(band[:, 1], upper > 1 - np.array(CONFIDENCES)[:, None])
    return Counts(knots, counts, stderr / 2, band, source, q_min)


def _grid(prior: Prior, wanted: FloatArray, fine: FloatArray) -> FloatArray:
    """Half the cells share out the prior and half share out log λ; measurements may add more."""
    shares = np.linspace(0, 1, len(prior.counts)) + prior.counts / prior.counts[-1]
    progress = max(N_CELLS - len(wanted), N_CELLS // 2) / 2 * shares
    if len(fine):
        progress += np.interp(np.exp(prior.log_points), fine, np.arange(len(fine)))
    levels = np.linspace(progress[0], progress[-1], round(progress[-1] - progress[0]) + 1)
    own = np.interp(levels, progress, prior.log_points)
    return np.union1d(own, np.log(wanted).clip(own[0], own[-1]))


def _blur(knots: FloatArray, counts: FloatArray, sharp: FloatArray) -> FloatArray:
    """How far in log λ an eigenvalue could move unnoticed."""
    spread = np.sqrt(np.cov(np.log(knots[1:]), aweights=np.diff(counts), ddof=0))
    spacing = np.diff(np.log(sharp), prepend=-np.inf, append=np.inf)[np.searchsorted(sharp, knots)]
    return np.asarray(np.minimum(np.clip(spread / 2, 0.02, 0.2), spacing / 4))


def _whiten(measurement: Measurement, knots: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The functions' means over the cells, and the values, mixed so that errors are N(0, I)."""
    from scipy.linalg import solve_triangular

    gauss = [knots[:-1] + np.diff(knots) * (3 + sign * np.sqrt(3)) / 6 for sign in (-1, 1)]
    means = (measurement.functions(gauss[0]) + measurement.functions(gauss[1])) / 2
    factor = np.linalg.cholesky(measurement.covariance)
    mixed = solve_triangular(factor, np.c_[means, measurement.values], lower=True)
    return mixed[:, :-1], mixed[:, -1]


class _Kernels:
    """Covariances of g between the cells. `below` is the prior's share up to each cell."""

    def __init__(self, log_knots: FloatArray, below: FloatArray) -> None:
        self._centres, self._widths = (log_knots[1:] + log_knots[:-1]) / 2, np.diff(log_knots)
        self._below = below
        self._trend = _trend(self._centres)
        self._detail = np.exp(-abs(self._centres[:, None] - self._centres) / DETAIL_LENGTH)
        self._detail += 1e-6 * np.eye(len(below))  # two cells may all but coincide

    def free(self, deviation: float, degree_spread: float) -> FloatArray:
        """Uneven degrees make the lowest hundredth of the spectrum rougher than the rest."""
        scale = deviation * (1 + 1.5 * degree_spread * np.exp(-100 * self._below))
        return self._trend + np.outer(scale, scale) * self._detail

    def power_law(self, deviation: float) -> FloatArray:
        """At the low end g is close to a line of any slope, as Weyl's law has it for a mesh."""
        is_low = np.exp(-500 * self._below)
        depth = np.cumsum((is_low * self._widths)[::-1])[::-1]
        scale = deviation * (1 - 0.8 * is_low)
        smooth = _trend(self._centres + 0.85 * depth) + np.outer(depth, depth)
        return np.asarray(smooth + np.outer(scale, scale) * self._detail)


def _trend(points: FloatArray) -> FloatArray:
    """Matérn's kernel of order 3/2."""
    distance = abs(points[:, None] - points) / TREND_LENGTH
    return np.asarray(TREND**2 * (1 + distance) * np.exp(-distance))
