"""Chebyshev moments, for a model: m Lanczos steps give them exactly to degree 2m."""

import numpy as np

from kforest._support.typing import FloatArray
from kforest.estimate import costs
from kforest.estimate.gauss import GaussRule
from kforest.quantities.quadrature import gauss_nodes
from kforest.reconstruction.measurement import Measurement, cell_means
from kforest.reconstruction.smooth import CELLS_PER_NODE, Cells, cells_around

# The noise allows for this much of an eigenvalue in each cell, and of variance in each moment.
UNSEEN, LEAST_VARIANCE = 0.02, 1e-3
NOISE_FLOOR = 1e-3  # of the variance bound, where the fit's grid is not the rule's own


def chebyshev_moments(rule: GaussRule, n: int) -> Measurement:
    """Σ T_k(λ) on [0, λmax], for a fit together with other measurements."""
    moments = moments_on(rule, cells_of(rule, n, 0), n, 0, rule.top)
    floor = (1 + NOISE_FLOOR * n) / rule.n_probes * np.eye(len(moments.values))
    angles = np.linspace(0, np.pi / 2, CELLS_PER_NODE * len(floor) // 2)
    return Measurement(
        lambda x: moments.functions(x)[1:],
        moments.values[1:],
        (moments.covariance + floor)[1:, 1:],
        grid=rule.top * np.sin(angles) ** 2,
    )


def cells_of(rule: GaussRule, n: int, least: float) -> Cells:
    size = min(len(rule.nodes), costs.FITTED_STEPS)
    nodes, vectors = gauss_nodes(rule.alpha[:size], rule.beta)
    return cells_around(nodes, n * vectors[0] ** 2, max(least, rule.rounding**2))


def moments_on(rule: GaussRule, cells: Cells, n: int, low: float, high: float) -> Measurement:
    """Random signs have a variance of at most 2 Σ f(λ)²."""
    size = min(len(rule.nodes), costs.FITTED_STEPS)
    degrees = np.arange(2 * size + 1)[:, None]

    def chebyshev(x: FloatArray) -> FloatArray:
        return np.cos(degrees * np.arccos(np.clip(1 - 2 * (x - low) / (high - low), -1, 1)))

    # With the last β, any further α gives a rule that is exact to one more degree.
    nodes, vectors = gauss_nodes(np.append(rule.alpha[:size], rule.alpha[size - 1]), rule.beta)
    means = cell_means(chebyshev, cells.knots)
    covariance = 2 / rule.n_probes * (means * (cells.masses + UNSEEN)) @ means.T
    covariance += LEAST_VARIANCE * np.eye(len(degrees))
    return Measurement(chebyshev, n * chebyshev(nodes) @ vectors[0] ** 2, covariance)
