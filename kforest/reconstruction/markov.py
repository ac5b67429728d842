"""Markov's bounds: the least and the most that F(q) can be, given the moments at q."""

import math

import numpy as np
from numpy.polynomial import polynomial

from kforest._support.blas import load_scipy_solvers
from kforest._support.options import normal_quantile
from kforest._support.typing import FloatArray
from kforest.reconstruction.moment_problem import MomentProblem, Moments, moment_problems

_N_CELLS = 64  # of the linear program. Fewer would only widen the bounds

# The share of uniform law that lifts degenerate moments, such as a star's, clear of rounding.
_BLEND = 1e-9


def markov_bounds(
    moments: Moments, *, order: int | None = None, confidence: float | None = 0.95
) -> tuple[FloatArray, FloatArray]:
    """Bound the fraction F(q) of eigenvalues that are at most q, at each of `moments.q`.

    The bounds are the extremes of ν([1/2, 1]) over the laws ν on [q / (q + 2α), 1] whose k-th
    moment is m_k(q) / n for k = 1, ..., `order`. Where noise leaves no such law, the highest
    moments are dropped until there is one.

    Parameters
    ----------
    moments : Moments
        From `estimate_moments`.
    order : int, optional
        How many moments to use; all by default.
    confidence : float or None
        The chance, at each q, that the bounds hold despite the moments' sampling error.
        None takes the moments as exact, and gives Markov's explicit bounds.

    Returns
    -------
    lower, upper : ndarray

    Examples
    --------
    >>> import kforest as kf
    >>> path = np.eye(50, k=1) + np.eye(50, k=-1)  # half of its eigenvalues are below 1.9
    >>> lower, upper = markov_bounds(kf.estimate_moments(path, [1.9], rng=0))
    >>> print(0.1 < lower[0] < 0.5 < upper[0] < 0.9)
    True
    """
    return bound_masses(moment_problems(moments, order), confidence)


def bound_masses(
    problems: list[MomentProblem], confidence: float | None
) -> tuple[FloatArray, FloatArray]:
    """The lower and upper bounds on P(Y ≥ 1/2) in each problem."""
    bounds = np.reshape([_bounds(problem, confidence) for problem in problems], (-1, 2))
    lower, upper = np.sort(bounds.clip(0, 1)).T
    return lower, upper


def _bounds(problem: MomentProblem, confidence: float | None) -> tuple[float, float]:
    for order in range(len(problem.mean), 0, -1):
        kept = problem.truncated(order)
        z = None if confidence is None else normal_quantile(confidence, n_tests=order)
        if problem.start >= 0.5:
            return 1.0, 1.0
        if bounds := _explicit(kept) if z is None else _allowing_for_noise(kept, z):
            return bounds
    return 0.0, 1.0


def _explicit(problem: MomentProblem) -> tuple[float, float] | None:
    """The bounds from the canonical law with an atom at 1/2; None if no law has these moments.

    That law's other atoms are the zeros of a factor σ that vanishes at the ends it uses, and of
    k(x) = v(x)ᵀ H⁻¹ v(1/2), with v(x) = (1, x, ...) and H_ij = E[σ(Y) Y^(i+j)].
    """
    a, order = problem.start, len(problem.mean)
    degrees = np.arange(1, order + 2)
    uniform = (1 - a**degrees) / (degrees * (1 - a))
    c = (1 - _BLEND) * np.append(1, problem.mean) + _BLEND * uniform

    candidates = []
    for ends in [[a], [1.0]] if order % 2 else [[], [a, 1.0]]:
        sigma = polynomial.polyfromroots(ends) * (-1 if 1.0 in ends else 1)
        powers = np.arange((order - len(ends)) // 2 + 1)
        hankel = np.correlate(c, sigma)[powers[:, None] + powers]
        spread, axes = np.linalg.eigh(hankel)
        if spread[0] <= 0:
            return None
        k = axes @ (0.5**powers @ axes / spread)
        mass_at_half = 1 / (polynomial.polyval(0.5, sigma) * polynomial.polyval(0.5, k))
        candidates.append((mass_at_half, ends, k))
    mass_at_half, ends, k = min(candidates, key=lambda candidate: candidate[0])

    atoms = np.append(ends, polynomial.polyroots(k).real).clip(a, 1)
    rest = c - mass_at_half * 0.5 ** (degrees - 1)
    masses = np.linalg.lstsq(polynomial.polyvander(atoms, order).T, rest, rcond=None)[0]
    above = masses[atoms > 0.5].sum()
    return (above - _BLEND) / (1 - _BLEND), (above + mass_at_half) / (1 - _BLEND)


def _allowing_for_noise(problem: MomentProblem, z: float) -> tuple[float, float] | None:
    """The bounds over all moments within `z` standard errors along the covariance's axes.

    Each is a linear program over mixtures of control points; None if no law fits.
    """
    load_scipy_solvers()
    from scipy.optimize import LinearConstraint, milp

    edges = problem.cell_edges(_N_CELLS)
    points = _control_points(edges, len(problem.mean))
    is_above = np.repeat(edges[:-1] >= 0.5, points.shape[1]).astype(np.float64)

    variances, axes = np.linalg.eigh(problem.covariance)
    centre = np.append(1, problem.mean @ axes)
    margin = np.append(0, z * np.sqrt(np.abs(variances)))
    rows = np.vstack([np.ones(len(is_above)), (np.concatenate(points) @ axes).T])
    region = LinearConstraint(rows, centre - margin, centre + margin)
    lower, upper = (
        milp(sign * is_above, constraints=region, options={"presolve": False}) for sign in (1, -1)
    )
    if lower.fun is None or upper.fun is None:
        return None
    return lower.fun, -upper.fun


def _control_points(edges: FloatArray, order: int) -> FloatArray:
    """The Bézier points of the curve (y, y², ...) over each cell, indexed [cell, point, power].

    The curve lies in their convex hull, so unlike a grid of y they leave out no law, however
    concentrated: the cells can only widen the bounds.
    """
    span = range(order + 1)
    shares = np.array([[math.comb(i, j) / math.comb(order, j) for j in span] for i in span])
    binomials = np.array([[math.comb(k, j) for k in span] for j in span])
    j, k = np.ogrid[: order + 1, : order + 1]
    left, width = edges[:-1, None, None], np.diff(edges)[:, None, None]
    taylor = binomials * width**j * left ** np.maximum(k - j, 0)
    return np.asarray(shares @ taylor)[:, :, 1:]
