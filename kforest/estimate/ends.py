"""Where the spectrum of a matrix lies, if it is no Laplacian, and an origin just below that.

Gershgorin's interval can be many times too wide, as for the adjacency matrix of a graph with hubs.
Single precision would then blur the spectrum, and exact counts would be spent outside it.
"""

import math
from dataclasses import replace

import numpy as np

from kforest.estimate import choices
from kforest.estimate.brackets import count_by_brackets
from kforest.estimate.job import Findings, Job
from kforest.estimate.runs import gauss_rule
from kforest.graph import Operator

# A dominant matrix may be singular. This share of its norm lifts a zero clear of rounding.
LIFT = 1e-10
NEAR_ZERO = 0.5  # of the mean eigenvalue: with a lower bound above this, 0 is a poor origin
MISSED = 1e-6  # the chance that an eigenvalue lies beyond the margin
SHIFT_DIGITS = 8  # binary ones, which leave a margin nearly as it is
BLUR = 4  # times the rounding: a margin that leaves room for points beside the end Ritz values
LEAST_MARGIN = 0.02  # of the width: counts are refined in log t, and would crowd below it
STRETCHED = 200  # the width of Gershgorin's interval, over the median diagonal entry's height in it


def lifted(operator: Operator) -> Operator:
    """A dominant operator with no eigenvalue at 0 that is not known."""
    if operator.is_laplacian or operator.lower_edge > _lift(operator):
        return operator
    return operator.shifted(_rounded_up(_lift(operator)))


def _lift(operator: Operator) -> float:
    """Rounding grows with the couplings, and not with a large diagonal entry."""
    return LIFT * min(operator.upper_edge, 2 * operator.heaviest_coupling * operator.longest_row)


def has_origin(operator: Operator) -> bool:
    """Whether errors are best taken relative to the operator's own 0, as for a Laplacian.

    That 0 is the user's, unless the matrix is not dominant: it has then been shifted so that 0 is
    Gershgorin's lower bound. That serves only if a steep potential leaves the bulk close to it.
    """
    if operator.is_laplacian:
        return True
    if operator.shift:
        return bool(
            operator.upper_edge > STRETCHED * np.median(operator.diagonal[operator.diagonal > 0])
        )
    return operator.lower_edge < NEAR_ZERO * operator.mean_eigenvalue


def located(job: Job, operator: Operator) -> tuple[Job, Findings]:
    """Return the job of the operator from a new origin, and what is known of it so far."""
    found = Findings(operator.size)
    first = job.on(operator.shifted(_lift(operator) - operator.lower_edge))
    run = choices.first_run(first.operator, job.budget, job.effort)
    rule = gauss_rule(first, first.operator, run)
    unit, counts = first.operator.unit, count_by_brackets(first, rule)
    least, largest = unit * rule.nodes[[0, -1]] - first.operator.shift
    # The bound of Kuczyński and Woźniakowski (1992), for one probe.
    share = (math.log(math.sqrt(math.e * operator.size) / MISSED) / (2 * run.n_steps - 1)) ** 2
    margin = max(share, LEAST_MARGIN) * (largest - least) + BLUR * unit * rule.rounding
    low = max(least - margin, -first.operator.shift)
    high = min(largest + margin, unit * first.high - first.operator.shift)

    shift = _rounded_up(-low + LEAST_MARGIN * (high - low), high - low)
    narrow = operator.shifted(shift - operator.shift)
    narrow = replace(narrow, shift=shift, edges=(low + shift, high + shift))
    job = replace(job.on(narrow), budget=job.budget - run.cost)
    t = (unit * counts.t - first.operator.shift + shift) / job.operator.unit
    # Later runs see the same counts, and two 95% bands would miss twice as often as one.
    inside = replace(counts, t=t, band=counts.band[[1, 1]], q_min=np.inf).between(job.low, job.high)
    found.add(inside, job.level, bounds_only=True)
    return job, found


def _rounded_up(value: float, scale: float | None = None) -> float:
    """To a few binary digits of `scale`, so that adding it to a whole number rounds nothing."""
    digit = 2.0 ** (math.frexp(scale or value)[1] - SHIFT_DIGITS)
    return math.ceil(value / digit) * digit
