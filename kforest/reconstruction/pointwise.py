"""A whole spectrum from the moments, one q at a time."""

import numpy as np

from kforest._support.blas import load_scipy_solvers
from kforest.reconstruction.counting import CONFIDENCES, Counts
from kforest.reconstruction.markov import bound_masses
from kforest.reconstruction.maxent import maxent_mass
from kforest.reconstruction.moment_problem import Moments, moment_problems


def counts_from_moments(moments: Moments, n_zero: int) -> Counts:
    """The counts of all eigenvalues but `n_zero` zeros.

    The points are 0, the values of q, and the upper edge. The counts are the maximum-entropy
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

    band = np.array([bound_masses(problems, level) for level in CONFIDENCES])
    band = n * np.pad(band, [(0, 0), (0, 0), (1, 1)], constant_values=[(0, 1)])
    t, error = np.r_[0, q[inside], moments.upper_edge], band[0, 1] - band[0, 0]
    return Counts(t, n * np.r_[0, fractions, 1], error, band, "roots of forests", q[0])
