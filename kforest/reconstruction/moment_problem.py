"""The moments at one q, read as those of the variable Y = q / (q + λ) for a random eigenvalue λ.

Y lies in [q / (q + upper_edge), 1], its k-th moment is m_k(q) / n, and F(q) = P(Y ≥ 1/2).
"""

import operator
from typing import NamedTuple, Protocol

import numpy as np

from kforest._support.typing import FloatArray

# With fewer samples than this, their covariance is too rough to be trusted.
_MIN_SAMPLES = 30


class SampledMoments(Protocol):
    """Estimates `mean[i, k-1]` of m_k(q[i]) with their covariance, as from `estimate_moments`."""

    @property
    def q(self) -> FloatArray: ...
    @property
    def mean(self) -> FloatArray: ...
    @property
    def covariance(self) -> FloatArray: ...
    @property
    def n_samples(self) -> int: ...
    @property
    def n_nodes(self) -> int: ...
    @property
    def upper_edge(self) -> float: ...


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
    moments: SampledMoments, order: int | None = None, *, n_zero: int = 0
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
