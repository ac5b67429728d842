"""The one thing that estimators hand to the joint fit."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from kforest._support.typing import FloatArray
from kforest.reconstruction.counting import Counts
from kforest.reconstruction.refinement import importance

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
    q_min, n_unresolved : float
        How far down the functions tell eigenvalues apart, and about how many lie below that.
    """

    functions: Callable[[FloatArray], FloatArray]
    values: FloatArray
    covariance: FloatArray
    knots: FloatArray = field(default_factory=lambda: np.empty(0))
    q_min: float = np.inf
    n_unresolved: float = 0

    @classmethod
    def of(cls, counts: Counts, scale: float, blur: FloatArray, most: int) -> "Measurement":
        """At most so many of `counts`, spread over the ranks, at t × `scale` give or take `blur`."""
        t, estimate = counts.t * scale, np.maximum.accumulate(counts.estimate)
        moved = np.interp(t * np.exp(blur), t, estimate) - estimate
        errors = np.hypot(counts.error, moved / 2) + LEAST_ERROR
        first = max(int(np.searchsorted(counts.band[0, 1], 1)) - 1, 0)  # the last with none below
        kept = np.arange(first, len(t))
        if len(kept) > most:
            progress = np.append(0, importance(estimate, estimate[-1] + 1).cumsum())
            kept = np.unique(np.searchsorted(progress, np.linspace(0, progress[-1], most)).clip(first))
        lowest = kept[np.argmax(errors[kept] < 1 + estimate[kept] / 2)]
        return cls(
            lambda x: 1.0 * (x <= t[kept, None]),
            counts.estimate[kept],
            np.diag(errors[kept] ** 2),
            t[kept],
            t[lowest],
            estimate[lowest],
        )

    def without_zeros(self, n_zero: int) -> "Measurement":
        """The same measurement of the positive eigenvalues."""
        return replace(self, values=self.values - n_zero * self.functions(np.zeros(1))[:, 0])
