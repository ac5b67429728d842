"""A whole spectrum from the moments, one q at a time."""

import numpy as np

from kforest._support.blas import load_scipy_solvers
from kforest._support.options import normal_quantile
from kforest._support.typing import FloatArray
from kforest.reconstruction.markov import bound_masses
from kforest.reconstruction.maxent import maxent_mass
from kforest.reconstruction.moment_problem import Moments, moment_problems

_USUAL, _STRICT = 0.95, 0.9999


def counts_from_moments(
    moments: Moments, n_zero: int
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """A `Spectrum`'s knots, counts, bounds and stderr, for all eigenvalues but `n_zero` zeros.

    The knots are 0, the values of q, and the upper edge. The counts are the maximum-entropy
    estimates made monotone, and the band is Markov's. Below the smallest q nothing was measured:
    the count is linear there, and the band runs from none to the bound at that q.
    """
    load_scipy_solvers()
    from scipy.optimize import isotonic_regression

    n = moments.n_nodes - n_zero
    q, chosen = np.unique(moments.q, return_index=True)
    inside = q < moments.upper_edge
    every_problem = moment_problems(moments, n_zero=n_zero)
    problems = [every_problem[i] for i in chosen[inside]]

    fractions = np.array([maxent_mass(problem) for problem in problems])
    fractions = isotonic_regression(fractions).x if problems else fractions

    # A spectrum's band widens linearly with z. This line meets Markov's bounds at the usual
    # confidence, and is no narrower than they are at the strict one.
    outward = np.array([[-1.0], [1.0]])
    usual, strict = (np.array(bound_masses(problems, level)) for level in (_USUAL, _STRICT))
    z_usual, z_strict = normal_quantile(_USUAL), normal_quantile(_STRICT)
    stderr = np.max(outward * (strict - usual), axis=0, initial=0) / (z_strict - z_usual)
    bounds = usual - outward * z_usual * stderr

    return (
        np.r_[0, q[inside], moments.upper_edge],
        n * np.r_[0, fractions, 1],
        n * np.c_[[0, 0], bounds, [1, 1]],
        n * np.r_[0, stderr, 0],
    )
