"""The moments at one q, read as those of the variable Y = q / (q + λ) for a random eigenvalue λ.

Y lies in [q / (q + upper_edge), 1], its k-th moment is m_k(q) / n, and F(q) = P(Y ≥ 1/2).
"""

import math
import operator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kforest._support.typing import FloatArray

# With fewer samples than this, their covariance is too rough to be trusted.
_MIN_SAMPLES = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class Moments:
    """Unbiased estimates of m_k(q) = Σ_j (q / (q + λ_j))^k.

    Attributes
    ----------
    q : ndarray
        As given.
    mean : ndarray
        ``mean[i, k - 1]`` estimates m_k(q[i]).
    covariance : ndarray
        ``covariance[i]`` is the covariance matrix of ``mean[i]``.
    n_samples, n_nodes : int
    upper_edge : float
        No eigenvalue lies above it.
    """

    q: FloatArray
    mean: FloatArray
    covariance: FloatArray
    n_samples: int
    n_nodes: int
    upper_edge: float

    @property
    def stderr(self) -> FloatArray:
        """The standard errors of `mean`."""
        return np.sqrt(np.diagonal(self.covariance, axis1=1, axis2=2))

    def stieltjes(self, derivative: int = 0) -> FloatArray:
        """Estimate S(q) = Σ_j 1 / (q + λ_j) / n, or a derivative of it, at each q.

        The k-th derivative is (−1)^k k! m_(k+1)(q) / (n q^(k+1)), so k must be below the order.
        """
        k, order = derivative, self.mean.shape[1]
        if k not in range(order):
            raise ValueError(f"{order} moments give the derivatives 0 to {order - 1}, not {k!r}")
        factor = (-1) ** k * math.factorial(k) / self.n_nodes
        return np.asarray(factor * self.mean[:, k] / self.q ** (k + 1))

    def __repr__(self) -> str:
        grid = f"{len(self.q)} values of q from {self.q.min():g} to {self.q.max():g}"
        return f"<Moments 1 to {self.mean.shape[1]} at {grid}, {self.n_samples:,} samples>"


class MomentProblem(NamedTuple):
    """What is known of a law on [start, 1]: E Y, E Y², ... and the covariance of their errors."""

    start: float
    mean: FloatArray
    covariance: FloatArray

    def truncated(self, order: int) -> "MomentProblem":
        """The same problem with only the first `order` moments."""
        return MomentProblem(self.start, self.mean[:order], self.covariance[:order, :order])

    def cell_edges(self, n_cells: int) -> FloatArray:
        """Cut [start, 1] at 1/2 and into about `n_cells` cells, which shrink where Y is small."""
        even = np.linspace(self.start, 1, n_cells // 2 + 1)
        geometric = np.geomspace(max(self.start, 1e-9), 0.5, n_cells // 2)
        return np.union1d(even, geometric)


def moment_problems(
    moments: Moments, order: int | None = None, *, n_zero: int = 0
) -> list[MomentProblem]:
    """One problem for each q, about the eigenvalues left once `n_zero` zeros are set aside."""
    available = moments.mean.shape[1]
    if order is not None and not 1 <= operator.index(order) <= available:
        raise ValueError(f"order must be from 1 to {available}, the number of moments, not {order}")
    if not (np.isfinite(moments.mean).all() and np.isfinite(moments.covariance).all()):
        raise ValueError("the moments and their covariance must be finite")

    n, n_samples = moments.n_nodes - n_zero, moments.n_samples
    mean, covariance = moments.mean - n_zero, moments.covariance
    if n_samples < _MIN_SAMPLES:
        # var ξ_k ≤ E ξ_k holds for any number of samples.
        covariance = np.abs(moments.mean)[:, None] * np.eye(available) / n_samples
    # No combination of counts is known better than the change that one more sample could make.
    covariance = covariance + np.eye(available) / n_samples**2
    return [
        MomentProblem(q / (q + moments.upper_edge), m / n, c / n**2).truncated(order or available)
        for q, m, c in zip(moments.q, mean, covariance, strict=True)
    ]
