"""The Gauss quadrature rule of a run of Lanczos steps (Golub and Meurant 2010)."""

from typing import NamedTuple

import numpy as np

from kforest._kernels.quadrature import radau_bracket
from kforest._support.typing import FloatArray
from kforest.reconstruction.counting import Ends

CONVERGED = 0.02  # a residual, over the distance to the next Ritz value or to 0
EXTRAPOLATION = 0.4  # of residual² / gap: how Gauss nodes are spaced at the edge of a mesh
LOCATED = 0.05  # the relative error of a Ritz value that stands for one eigenvalue
LEFT_OVER = 0.005  # of the eigenvalues, that could lie between such Ritz values
SLIGHT = 0.05  # eigenvalues: less than this much weight is that of a gap
GHOST = 1e-7  # of an eigenvalue: a Ritz value of less weight may be one that rounding made
HEADROOM = 1.01  # a Chebyshev polynomial grows fast just beyond its interval
MANY = 8  # eigenvalues, in the weight of one Ritz value


class GaussRule(NamedTuple):
    """That of the probes' mean spectral measure, with the Jacobi matrix that it comes from."""

    alpha: FloatArray
    beta: FloatArray
    nodes: FloatArray
    weights: FloatArray
    residuals: FloatArray
    n_probes: int
    rounding: float

    @property
    def top(self) -> float:
        """Safely above the spectrum: by the last Ritz value's residual, and some headroom."""
        return float(HEADROOM * self.nodes[-1] + self.residuals[-1])

    def times(self, c: float) -> "GaussRule":
        """That of c times the operator."""
        alpha, beta, nodes, weights, residuals, n_probes, rounding = self
        return GaussRule(
            c * alpha, c * beta, c * nodes, weights, c * residuals, n_probes, c * rounding
        )

    def is_exhausted(self, n: int) -> bool:
        """Whether next to all `n` eigenvalues lie at a few Ritz values, with gaps between them."""
        heavy = self.nodes[n * self.weights > SLIGHT]
        beside = np.outer([1 - LOCATED, 1 + LOCATED], heavy).ravel()
        lower, upper = radau_bracket(self.alpha, self.beta, beside)
        return bool(
            self.rounding < LOCATED * heavy.min(initial=1) and np.sum(upper - lower) < LEFT_OVER
        )

    def first_seen(self, n: int) -> int:
        return int(np.argmax(n * self.weights > GHOST))

    def extremes(self, n: int, *, is_relative: bool = True) -> Ends:
        """Guess the least and the largest eigenvalue: a Ritz value is off by under residual² / gap.

        While the first Ritz value stands for many, its relative error is unknown: 0 is returned.
        """
        first = self.first_seen(n)
        nodes, shifts = self.nodes[first:], self.residuals[[first, -1]]
        if len(nodes) > 1:
            shifts = np.minimum(shifts, shifts**2 / np.diff(nodes)[[0, -1]].clip(self.rounding))
        is_alone = n * self.weights[first] < MANY or shifts[0] < CONVERGED * nodes[0]
        least, largest = nodes[[0, -1]] + (EXTRAPOLATION * shifts + self.rounding) * [-1, 1]
        return float(least) if is_alone or not is_relative else 0, float(largest)
