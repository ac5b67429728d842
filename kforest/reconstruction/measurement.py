"""The one thing that estimators hand to the joint fit."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from kforest._support.typing import FloatArray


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
        Points close enough to follow the functions, if these are not smooth in log λ.
    q_min, n_unresolved : float
        How far down the functions tell eigenvalues apart, and about how many lie below that.
    """

    functions: Callable[[FloatArray], FloatArray]
    values: FloatArray
    covariance: FloatArray
    knots: FloatArray = field(default_factory=lambda: np.empty(0))
    q_min: float = np.inf
    n_unresolved: float = 0

    def without(self, atoms: FloatArray, multiplicities: FloatArray) -> "Measurement":
        """The same measurement of the other eigenvalues, once these are known."""
        return replace(self, values=self.values - self.functions(atoms) @ multiplicities)
