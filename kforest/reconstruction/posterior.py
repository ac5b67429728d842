"""Inference on g from data = design · exp(g) + N(0, I), under a Gaussian prior N(0, kernel)."""

import numpy as np

from kforest._support.typing import FloatArray

MAX_ITERATIONS = 60
PRECISION = 2e-6  # of a value: trusting it further would outrun double precision
ANNEALING = 10  # the factor by which the data's inflated variance falls after a good step
GOOD_STEP, LEAST_STEP = 0.5, 1e-3  # of the Gauss-Newton step; at the last the line search gives up
ROUNDING = 1e-13  # of the signal's variance, which the noise must outweigh however far g strays
CONVERGED, STALLED = 0.3, 0.05  # falls in χ² that count as none: in all, and for each value
STEEPEST = 0.7  # of a cell's mass, the most that one step removes linearly


class Posterior:
    """Holds the current estimate `g`. Its other answers linearise the model there."""

    def __init__(self, design: FloatArray, data: FloatArray) -> None:
        noise = np.hypot(1, PRECISION * abs(design).sum(axis=1))
        self._design, self._data = design / noise[:, None], data / noise
        self.g: FloatArray = np.zeros(design.shape[1])

    @property
    def misfit(self) -> float:
        """χ² for each value."""
        return self._chi_squared(self.g) / len(self._data)

    def maximise(self, kernel: FloatArray) -> None:
        """Move to the most probable g, by Gauss-Newton steps with a backtracking line search.

        The data are so precise that a distant start would stall, so their errors begin wide.
        SciPy's `least_squares`, which cannot do that, takes over a hundred times as long.
        """
        from scipy.linalg import cho_solve, solve_triangular

        root = np.linalg.cholesky(kernel)

        def cost(g: FloatArray) -> float:
            white = solve_triangular(root, g, lower=True, check_finite=False)
            return self._chi_squared(g) / slack + float(white @ white)

        slack = max(1, self.misfit / ANNEALING)
        for _ in range(MAX_ITERATIONS):
            response, factor, target = self._linearised(kernel, slack)
            step = response @ cho_solve((factor, True), target, check_finite=False) - self.g
            before, length = cost(self.g), 1.0
            while (after := cost(moved := self.g + _in_log_scale(length * step))) > before:
                if (length := length / 2) < LEAST_STEP:
                    moved, after = self.g, before
                    break
            self.g = moved
            if slack == 1 and before - after < CONVERGED:
                break
            if length >= GOOD_STEP or before - after < STALLED * len(self._data):
                slack = max(1, slack / ANNEALING)

    def negative_log_evidence(self, kernel: FloatArray) -> float:
        """−2 log of the marginal likelihood of this prior, up to a constant."""
        from scipy.linalg import solve_triangular

        _, factor, target = self._linearised(kernel)
        white = solve_triangular(factor, target, lower=True, check_finite=False)
        return float(white @ white + 2 * np.log(factor.diagonal()).sum())

    def running_variance(self, kernel: FloatArray, weights: FloatArray) -> FloatArray:
        """The variances of the running sums of weights × g."""
        from scipy.linalg import solve_triangular

        response, factor, _ = self._linearised(kernel)
        explained = solve_triangular(factor, (response.T * weights).cumsum(axis=1), lower=True)
        before = (kernel * np.outer(weights, weights)).cumsum(axis=0).cumsum(axis=1).diagonal()
        return np.asarray(np.maximum(before - (explained**2).sum(axis=0), 0))

    def _chi_squared(self, g: FloatArray) -> float:
        residual = self._data - self._design @ np.exp(g)
        return float(residual @ residual)

    def _linearised(
        self, kernel: FloatArray, noise: float = 1
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Cov(g, data), the Cholesky factor of Cov(data), and the data as a linear model's."""
        slope = self._design * np.exp(self.g)
        response = kernel @ slope.T
        signal = slope @ response
        factor = np.linalg.cholesky(signal + np.diag(noise + ROUNDING * signal.diagonal()))
        return response, np.asarray(factor), self._data - slope.sum(axis=1) + slope @ self.g


def matern(points: FloatArray) -> FloatArray:
    """Matérn's kernel of order 3/2, with unit variance and reach."""
    distance = abs(points[:, None] - points)
    return np.asarray((1 + distance) * np.exp(-distance))


def _in_log_scale(step: FloatArray) -> FloatArray:
    """The data are linear in exp(g), so step along that, unless it would turn negative."""
    return np.log1p(np.maximum(step, -STEEPEST)) + np.minimum(step + STEEPEST, 0)
