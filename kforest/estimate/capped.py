"""Plain Lanczos steps under a cap on the diagonal, which keeps a few hubs from blunting them.

Capping a node raises its mass. That lowers every eigenvalue a little, and moves about one from above
the cap to near it. By interlacing, no count rises by more than the number of such nodes.
"""

from dataclasses import replace

import numpy as np

from kforest.elimination.condensation import Level
from kforest.estimate import costs
from kforest.estimate.brackets import count_by_brackets
from kforest.estimate.gauss import GaussRule, gauss_rule
from kforest.estimate.job import Findings, Job
from kforest.estimate.polynomials import chebyshev_moments
from kforest.graph import Operator
from kforest.reconstruction.counting import monotone
from kforest.reconstruction.measurement import Measurement

# Hubs are the nodes this far above all but a share of the others: this, over the root of the steps.
CAP_MARGIN, HUB_SHARE = 1.3, 0.2
# An eigenvalue whose vector is spread evenly falls by the mean added mass. Most avoid the hubs.
FELT = 0.3
NEAR_CAP, MOVED = 0.6, 1.5  # a hub's eigenvalue lands above this much of the cap; and how many move


def count_under_cap(job: Job, found: Findings) -> None:
    """Give the model moments, and after many steps count below the cap as well."""
    operator, n, (good, most) = job.operator, job.n_positive, costs.CAPPED_STEPS
    run = costs.plain_run(operator, job.budget, 0, most * costs.precision(job.effort), good)
    cap = CAP_MARGIN * operator.diagonal_quantile(1 - HUB_SHARE / np.sqrt(run.n_steps))
    cap = min(cap, operator.upper_edge / 2)
    if run.n_steps**2 * operator.diagonal_quantile(0.5) < np.pi**2 * cap:
        return  # they would not resolve the median eigenvalue
    capped = operator.with_diagonal(np.minimum(operator.diagonal, cap), unit=1.0).scaled()
    rule = gauss_rule(job, capped, run)
    hubs = np.flatnonzero(operator.diagonal > cap)
    # A capped node with one heavy edge also pins a mode of the bulk, which drops to 0.
    n_pinned = np.count_nonzero(operator.squared_couplings[hubs] > operator.diagonal[hubs] * cap / 4)
    found.for_model.append(_moments(rule.times(capped.unit), n, cap, len(hubs), n_pinned))
    if run.n_steps <= costs.FITTED_STEPS:
        return

    counts = count_by_brackets(replace(job, level=Level(capped)), rule)
    counts = replace(counts, t=counts.t * capped.unit, q_min=np.inf).up_to(NEAR_CAP * cap)
    t, estimate, band = counts.t, counts.estimate, counts.band - np.c_[[len(hubs), 0]]
    added_mass = np.sum(operator.diagonal[hubs] / cap - 1) / n
    bias = np.interp(t * (1 + FELT * added_mass), t, estimate) - estimate
    error = np.hypot(counts.error, abs(bias) + n_pinned)
    counts = replace(counts, error=error, band=monotone(band, n))
    found.add(counts, job.level)
    found.offer(counts, job.level)


def _moments(rule: GaussRule, n: int, cap: float, n_hubs: int, n_pinned: int) -> Measurement:
    moments = chebyshev_moments(rule, n)
    near_cap = moments.functions(np.linspace(NEAR_CAP * cap, 2 * cap, 2 * len(moments.values)))
    moved = near_cap - near_cap[:, -1:]
    covariance = moments.covariance + (MOVED * n_hubs) ** 2 * (moved @ moved.T) / moved.shape[1]
    anywhere = moments.covariance * rule.n_probes / n + 1
    return replace(moments, covariance=covariance + n_pinned**2 * anywhere)
