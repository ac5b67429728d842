"""Plain Lanczos steps on a graph with hubs: a few on itself, and more under a cap on the diagonal.

The largest eigenvalue sets the resolution of a polynomial, so hubs blunt it for all the rest.
Capping a node raises its mass. That moves about one eigenvalue from above the cap to near it, and
lowers the others a little. By interlacing, no count rises by more than the number of such nodes.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from kforest.elimination.condensation import Level
from kforest.estimate import costs
from kforest.estimate.brackets import count_by_brackets
from kforest.estimate.gauss import GaussRule
from kforest.estimate.job import Findings, Job
from kforest.estimate.polynomials import chebyshev_moments
from kforest.estimate.runs import gauss_rule
from kforest.graph import Operator
from kforest.reconstruction.counting import Counts, monotone
from kforest.reconstruction.measurement import Measurement

NEAR_CAP = 0.6  # of the cap: a hub's eigenvalue lands above this
PER_HUB = 1.5  # eigenvalues that move: the hub's own, and some of its neighbours'
# A capped node with one heavy edge holds its neighbour still, and a mode of the bulk drops to 0.
PINNING = 0.25  # it does so once its squared couplings are this share of its diagonal times the cap
# An eigenvalue whose vector is spread evenly falls by the mean added mass. Most avoid the hubs.
MASS_BIAS = 0.03
MIDPOINT_ERROR = 0.1  # in an eigenvalue, as a share of the spacing of Gauss nodes
MAX_SPACING = 0.5  # in log t. Beyond it the nodes' own degrees tell as much
N_CAPS = 32  # that are compared
# A count adds detail to a model that has fitted it, but noise too. At this much, the two are even.
EVEN_NOISE = 0.01


def add_uncapped(job: Job, found: Findings, rule: GaussRule) -> None:
    found.ends = 0, rule.extremes(found.n)[1]
    _add(job, found, count_by_brackets(job, rule), rule, partial(chebyshev_moments, rule, found.n))


def count_under_cap(job: Job, found: Findings, run: costs.PlainRun, n_uncapped: int) -> None:
    """Make the run, for the eigenvalues that `n_uncapped` steps have left blurred."""
    operator, n = job.operator, job.n_positive
    cap, added_mass = _best_cap(operator, run.n_steps, n_uncapped)
    if run.n_steps**2 * operator.diagonal_quantile(0.5) < np.pi**2 * cap:
        return  # they would not resolve the median eigenvalue
    capped = operator.with_diagonal(np.minimum(operator.diagonal, cap), unit=1.0).scaled()
    rule = gauss_rule(job, capped, run)
    hubs = np.flatnonzero(operator.diagonal > cap)
    is_pinning = operator.squared_couplings[hubs] > PINNING * operator.diagonal[hubs] * cap
    n_pinned = int(is_pinning.sum())

    counts = count_by_brackets(replace(job, level=Level(capped)), rule)
    counts = replace(counts, t=counts.t * capped.unit).between(0, NEAR_CAP * cap)
    bias = np.interp(counts.t * (1 + MASS_BIAS * added_mass), counts.t, counts.estimate)
    error = np.hypot(counts.error, abs(bias - counts.estimate) + n_pinned)
    counts = replace(counts, error=error, band=monotone(counts.band - np.c_[[len(hubs), 0]], n))
    moments = partial(_moments, rule.times(capped.unit), n, cap, len(hubs), n_pinned)
    _add(job, found, counts, rule, moments)


def _add(
    job: Job, found: Findings, counts: Counts, rule: GaussRule, moments: Callable[[], Measurement]
) -> None:
    """The model reads a short run by its moments, and a long one by its counts."""
    counts = replace(counts, q_min=np.inf)
    if len(rule.alpha) <= costs.COUNTED_STEPS:
        found.for_model.append(moments())
        found.add(counts, job.level, bounds_only=True)
    elif len(counts.t):
        most = int(costs.PROBED_COUNTS * costs.fineness(job.operator, job.effort))
        found.for_model.append(Measurement.of_probes(counts, found.n, rule.n_probes, most))
        discount = np.sqrt(2 / (rule.n_probes * counts.estimate.clip(1))) / EVEN_NOISE
        found.add(replace(counts, error=counts.error * discount), job.level)


def _best_cap(operator: Operator, n_steps: int, n_uncapped: int) -> tuple[float, float]:
    """Return the cap with the least error if the diagonal were the spectrum, and its added mass."""
    entries, sizes = operator.diagonal_bins
    caps = np.geomspace(operator.diagonal_quantile(0.5), entries[-1], N_CAPS)[:, None]
    spacing = np.where(
        entries < NEAR_CAP * caps,
        np.pi * np.sqrt(2 * caps / entries) / n_steps,
        np.pi * np.sqrt(operator.upper_edge / entries) / n_uncapped,
    )
    added_mass = np.maximum(entries / caps - 1, 0) @ sizes / operator.size
    errors = (
        MIDPOINT_ERROR * np.minimum(spacing, MAX_SPACING) @ sizes / operator.size
        + MASS_BIAS * added_mass
    )
    best = np.argmin(errors)
    return float(caps[best, 0]), float(added_mass[best])


def _moments(rule: GaussRule, n: int, cap: float, n_hubs: int, n_pinned: int) -> Measurement:
    moments = chebyshev_moments(rule, n)
    near_cap = moments.functions(np.linspace(NEAR_CAP * cap, 2 * cap, 2 * len(moments.values)))
    moved = near_cap - near_cap[:, -1:]
    covariance = moments.covariance + (PER_HUB * n_hubs) ** 2 * (moved @ moved.T) / moved.shape[1]
    anywhere = moments.covariance * rule.n_probes / n + 1
    return replace(moments, covariance=covariance + n_pinned**2 * anywhere)
