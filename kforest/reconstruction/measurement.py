"""The one thing that estimators hand to the joint fit."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from kforest._support.typing import FloatArray, IntArray
from kforest.reconstruction.counting import Counts
from kforest.reconstruction.refinement import importance

SHARED_OVER = 1.0  # in log t: how far the errors of one run, or of one condensation, stay alike
UNFOLLOWED = 0.2  # of the count between two kept points: detail that the model cannot follow
BLUR_DEVIATIONS = 3  # in the range over which a blur could move a count
VAGUE = 2, 1 / 3  # an error of so many eigenvalues and of this share of the count tells nothing
LEAST_ERROR = 0.3  # of a count, as a smooth model sees it: the deviation of rounding


@dataclass(frozen=True)
class Measurement:
    """Estimates of Σ_j f_i(λ_j), whose errors are independent of any other measurement's.

    Attributes
    ----------
    functions : callable
        Maps a vector of λ to the matrix of f_i(λ), with a row for each i.
    values, covariance : ndarray
        The estimates, and their covariance, which is positive definite.
    knots : ndarray
        Where the functions jump.
    sharp : ndarray
        Points at which the count itself was measured, each on its own.
    grid : ndarray
        Points close enough to follow the functions, if these oscillate.
    q_min, n_unresolved : float
        How far down the functions tell eigenvalues apart, and about how many lie below that.
    """

    functions: Callable[[FloatArray], FloatArray]
    values: FloatArray
    covariance: FloatArray
    knots: FloatArray = field(default_factory=lambda: np.empty(0))
    q_min: float = np.inf
    n_unresolved: float = 0
    sharp: FloatArray = field(default_factory=lambda: np.empty(0))
    grid: FloatArray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, counts: Counts, blur: FloatArray, most: int | None) -> "Measurement":
        """Counts that each hold at their t, give or take `blur` in log t.

        With `most`, they share their errors with their neighbours, and only so many are kept.
        """
        t, estimate = counts.t, np.maximum.accumulate(counts.estimate)
        moved = np.interp(t * np.exp(blur), t, estimate) - np.interp(t / np.exp(blur), t, estimate)
        kept = _informative(counts, most)
        t, own, shared = t[kept], counts.error[kept] + LEAST_ERROR, moved[kept] / BLUR_DEVIATIONS
        shared = np.hypot(shared, own) if most else shared
        correlation = np.exp(-abs(np.log(t / t[:, None])) / SHARED_OVER)
        covariance = np.diag(own**2) + np.outer(shared, shared) * correlation
        return cls._of_counts(counts, kept, covariance, t[:0] if most else t)

    @classmethod
    def of_probes(cls, counts: Counts, n: int, n_probes: int, most: int) -> "Measurement":
        """Counts that the same probes saw at every t. Their noise is a Brownian bridge in N."""
        kept = _informative(counts, most)
        seen = np.maximum.accumulate(counts.estimate)[kept]
        bridge = np.minimum.outer(seen, seen) * (n - np.maximum.outer(seen, seen))
        noise = bridge * 2 / (n * n_probes)
        own = np.sqrt(np.maximum(counts.error[kept] ** 2 - noise.diagonal(), 0)) + LEAST_ERROR
        own = np.hypot(own, UNFOLLOWED * np.gradient(np.r_[0, seen, n])[1:-1])
        return cls._of_counts(counts, kept, noise + np.diag(own**2), counts.t[:0])

    @classmethod
    def _of_counts(
        cls, counts: Counts, kept: IntArray, covariance: FloatArray, sharp: FloatArray
    ) -> "Measurement":
        t, estimate = counts.t[kept], np.maximum.accumulate(counts.estimate)
        return cls(
            lambda x: (x <= t[:, None]).astype(float),
            counts.estimate[kept],
            covariance,
            knots=t,
            q_min=t.min(initial=np.inf),
            n_unresolved=estimate[kept].min(initial=estimate[-1]),
            sharp=sharp,
        )

    def whitened(self, knots: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The functions' means over the cells, and the values, mixed so that errors are N(0, I)."""
        from scipy.linalg import solve_triangular

        factor = np.linalg.cholesky(self.covariance)
        both = np.c_[cell_means(self.functions, knots), self.values]
        mixed = solve_triangular(factor, both, lower=True)
        return mixed[:, :-1], mixed[:, -1]

    def without_zeros(self, n_zero: int) -> "Measurement":
        """The same measurement of the positive eigenvalues."""
        return replace(self, values=self.values - n_zero * self.functions(np.zeros(1))[:, 0])


def _informative(counts: Counts, most: int | None) -> IntArray:
    """The points whose counts say something, thinned to `most` of them by their importance."""
    estimate = np.maximum.accumulate(counts.estimate)
    first = max(int(np.searchsorted(counts.band[0, 1], 1)) - 1, 0)  # the last with none below
    kept = first + np.flatnonzero((counts.error < VAGUE[0] + VAGUE[1] * estimate)[first:])
    if most and len(kept) > most:
        progress = np.append(0, importance(estimate[kept], estimate[-1] + 1).cumsum())
        kept = kept[np.unique(np.searchsorted(progress, np.linspace(0, progress[-1], most)))]
    return kept


def cell_means(functions: Callable[[FloatArray], FloatArray], knots: FloatArray) -> FloatArray:
    """By Gauss's rule of two points."""
    points = knots[:-1] + np.diff(knots) * (3 + np.sqrt(3) * np.c_[[-1, 1]]) / 6
    left, right = np.hsplit(functions(points.ravel()), 2)
    return np.asarray((left + right) / 2)
