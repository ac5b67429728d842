"""Chebyshev moments, for the model: a Gauss rule of m nodes gives them exactly to degree 2m − 1.

A polynomial's resolution is set by the largest eigenvalue, so a few hubs would blunt it for all
the rest. The diagonal is therefore capped. That moves about one eigenvalue for each hub, from above
the cap to near it, and the covariance allows for it.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kforest._support.typing import FloatArray
from kforest.estimate import costs
from kforest.estimate.gauss import GaussRule, gauss_rule
from kforest.estimate.job import Job
from kforest.reconstruction.measurement import Measurement

CAP_QUANTILE, CAP_MARGIN = 0.97, 1.3  # hubs are the nodes this far above this share of the others
NEAR_CAP, MOVED = 0.6, 1.5  # a hub's eigenvalue lands above this much of the cap; and how many move
CELLS_PER_STEP = 3  # of the fit's grid, to follow the polynomial of the highest degree
NOISE_FLOOR = 1e-3  # of the variance bound, so that the covariance is definite across gaps


def capped_moments(job: Job) -> Iterator[Measurement]:
    """Take Lanczos steps under the cap, unless they would not resolve the median eigenvalue."""
    operator = job.operator
    cap = min(CAP_MARGIN * operator.diagonal_quantile(CAP_QUANTILE), operator.upper_edge / 2)
    run = costs.plain_run(operator, job.budget, 0, costs.FITTED_STEPS)
    if run.n_steps**2 * operator.diagonal_quantile(0.5) < np.pi**2 * cap:
        return
    capped = operator.with_diagonal(np.minimum(operator.diagonal, cap))
    rule = gauss_rule(job, capped, run)
    moments = chebyshev_moments(rule, job.n_positive)
    hubs = np.flatnonzero(operator.diagonal > cap)
    near_cap = moments.functions(np.linspace(NEAR_CAP * cap, 2 * cap, 2 * len(moments.values)))
    moved = near_cap - near_cap[:, -1:]
    covariance = moments.covariance + (MOVED * len(hubs)) ** 2 * (moved @ moved.T) / moved.shape[1]
    # A capped node with one heavy edge also pins a mode of the bulk, which drops to 0.
    is_pinned = operator.squared_couplings[hubs] > operator.diagonal[hubs] * cap / 4
    anywhere = moments.covariance * rule.n_probes / job.n_positive + 1
    yield replace(moments, covariance=covariance + np.count_nonzero(is_pinned) ** 2 * anywhere)


def chebyshev_moments(rule: GaussRule, n: int) -> Measurement:
    """Σ T_k(λ) on [0, λmax]. Random signs have at most twice the functions' variance over λ."""
    n_steps = min(len(rule.nodes), costs.FITTED_STEPS)
    top = rule.top

    def chebyshev(x: FloatArray) -> FloatArray:
        mapped = np.clip(1 - 2 * x / top, -1, 1)
        return np.asarray(np.polynomial.chebyshev.chebvander(mapped, 2 * n_steps - 1).T, float)

    moments = n * chebyshev(rule.nodes) @ rule.weights
    # Σ T_k T_l (λ) needs twice the degree. Fejér's kernel supplies that, and keeps it positive.
    k = np.arange(len(moments))
    damped = np.pad(moments * (1 - k / len(k)), (0, len(k)))
    products = (damped[k[:, None] + k] + damped[abs(k[:, None] - k)]) / 2
    covariance = 2 * (products - np.outer(products[0], products[0]) / n)
    covariance = (covariance + (1 + NOISE_FLOOR * n) * np.eye(len(k))) / rule.n_probes
    grid = top * np.sin(np.linspace(0, np.pi / 2, CELLS_PER_STEP * n_steps)) ** 2
    return Measurement(lambda x: chebyshev(x)[1:], moments[1:], covariance[1:, 1:], grid=grid)
