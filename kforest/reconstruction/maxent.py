"""The maximum-entropy estimate of F(q) from the moments at q."""

import numpy as np

from kforest._support.typing import FloatArray
from kforest.reconstruction.moment_problem import MomentProblem, Moments, moment_problems

_N_CELLS = 400  # of the quadrature, whose error is then far below the moments' noise
_MAX_NEWTON_STEPS, _MAX_HALVINGS = 40, 30  # far more than a problem that converges takes
_LEAST_DECREMENT = 1e-9  # Newton's: the dual is then that close to its minimum
_ARMIJO = 0.1  # the share of the predicted fall that a step must achieve

# Variances added to the moments' own, one after the other. Each fit starts from the one before,
# which keeps Newton's method quick when the law is close to a few atoms.
_SLACKS = (1e-4, 1e-6, 1e-8, 1e-10, 1e-12)


def maxent_cdf(moments: Moments, *, order: int | None = None) -> FloatArray:
    """Estimate the fraction F(q) of eigenvalues that are at most q, at each of `moments.q`.

    The estimate is ν([1/2, 1]), for the density ν of greatest entropy on [q / (q + 2α), 1] whose
    k-th moment is m_k(q) / n for k = 1, ..., `order`. The moments are matched as closely as their
    sampling error warrants, so there is an answer even when no law has them exactly. Each q is
    treated alone, and the estimates need not ascend.

    Parameters
    ----------
    moments : Moments
        From `estimate_moments`.
    order : int, optional
        How many moments to use; all by default.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> import kforest as kf
    >>> path = np.eye(500, k=1) + np.eye(500, k=-1)  # F(1) = 1/3 and F(2) = 1/2
    >>> maxent_cdf(kf.estimate_moments(path, [1, 2], rng=0)).round(1)
    array([0.3, 0.5])
    """
    return np.array([maxent_mass(problem) for problem in moment_problems(moments, order)])


def maxent_mass(problem: MomentProblem) -> float:
    """P(Y ≥ 1/2) under the law that maximises entropy - χ²/2."""
    if problem.start >= 0.5:
        return 1.0
    edges, order = problem.cell_edges(_N_CELLS), len(problem.mean)
    # The trapezoid rule on each side of 1/2. It reaches y = 1, where the zero eigenvalues are.
    sides = edges[edges <= 0.5], edges[edges >= 0.5]
    y = np.concatenate(sides)
    widths = np.concatenate([np.convolve(np.diff(side), [0.5, 0.5]) for side in sides])
    features = y ** np.arange(1, order + 1)[:, None] - problem.mean[:, None]
    theta = np.zeros(order)
    for slack in _SLACKS:
        noise = problem.covariance + slack * np.eye(order)
        theta, law = _minimise_dual(features, widths, noise, theta)
    return min(float(law[len(sides[0]) :].sum()), 1.0)


def _minimise_dual(
    features: FloatArray, widths: FloatArray, noise: FloatArray, theta: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Minimise log Σ widths exp(θ·features) + θᵀ noise θ / 2 by Newton steps from `theta`.

    SciPy's "trust-exact" finds the same minimum in five times as long.
    """

    def evaluate(theta: FloatArray) -> tuple[float, FloatArray]:
        exponent = theta @ features
        peak = exponent.max()
        masses = widths * np.exp(exponent - peak)
        total = masses.sum()
        return peak + np.log(total) + theta @ noise @ theta / 2, masses / total

    value, law = evaluate(theta)
    for _ in range(_MAX_NEWTON_STEPS):
        misfit = features @ law
        centred = features - misfit[:, None]
        gradient = misfit + noise @ theta
        step = np.linalg.solve((centred * law) @ centred.T + noise, -gradient)
        if -gradient @ step < _LEAST_DECREMENT:
            break
        for length in 0.5 ** np.arange(_MAX_HALVINGS):
            new_value, new_law = evaluate(theta + length * step)
            if new_value < value + _ARMIJO * length * gradient @ step:
                theta, value, law = theta + length * step, new_value, new_law
                break
        else:
            break
    return theta, law
