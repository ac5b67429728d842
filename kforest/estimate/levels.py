"""Which measurements are made: on the operator itself, then on ever more condensed ones.

Each level resolves about a decade of eigenvalues or more. The next stands for it below that.
"""

from dataclasses import replace

import numpy as np

from kforest._support.memory import has_memory
from kforest.elimination.condensation import Level, condense
from kforest.estimate import choices, costs
from kforest.estimate.inertia import by_elimination
from kforest.estimate.job import Findings, Job
from kforest.estimate.lowest import locating_lowest
from kforest.estimate.model import fit_even, fit_model
from kforest.estimate.plain import by_long_steps, by_plain_steps
from kforest.estimate.polynomials import chebyshev_moments
from kforest.estimate.scaled import by_scaled_steps, count_in_range
from kforest.reconstruction.counting import Counts

# The first of these that suits a level, and says so, serves it.
MEASUREMENTS = (by_elimination, by_long_steps, by_plain_steps, by_scaled_steps)


def by_any_means(job: Job, found: Findings) -> None:
    """Go down the levels until the low end is resolved. Forests see to whatever is left."""
    here, to_condense = job, job.budget
    while True:
        found.spent = found.bottom = 0
        for measure in MEASUREMENTS:
            if measure(here, found):
                break
        if not found.bottom:
            break
        left = max(here.budget - found.spent, choices.LATER_SHARE * job.budget)
        if here is job and choices.is_stiff(job.operator):
            left = max(left, costs.STIFF_BUDGET * job.effort)
            # Nothing else reaches even the bulk of a stiff graph, so low effort saves none of this.
            to_condense = job.budget / min(job.effort, 1)
        if (coarser := _condensed(replace(here, budget=to_condense), found.bottom)) is None:
            if not (here.suits_one_run or choices.is_even(here.operator)):
                count_in_range(replace(here, high=found.bottom, budget=left), found)
            found.needs_model = True
            break
        here = replace(coarser, budget=left)
    vars(job.operator).pop("single_precision", None)  # the steps are over, and LOBPCG needs room
    with locating_lowest(job, found):
        if found.needs_model:
            found.parts.append(_modelled(job, found, is_condensed=here is not job))


def _modelled(job: Job, found: Findings, *, is_condensed: bool) -> Counts:
    operator, rule = job.operator, found.rule
    # Walks on a stiff graph cost much and reach no low q.
    is_trapped = is_condensed and choices.is_stiff(operator)
    share = choices.LOOP_SHARES[0] if is_trapped else choices.loop_share(operator, job.effort)
    is_alone = rule is not None and job.suits_one_run and not found.for_model
    if (is_trapped or is_alone) and job.q_min is None:
        share = share if choices.affords_forests(operator, share * job.budget) else 0
    job = replace(job, budget=share * job.budget)
    if rule is None or len(rule.nodes) < 2:
        return fit_model(job, found.for_model)
    if is_alone and job.q_min is None:
        return fit_even(job, rule)
    return fit_model(job, [chebyshev_moments(rule, found.n), *found.for_model])


def by_forests(job: Job, found: Findings) -> None:
    """Where stiff nodes keep q high, condense them away and sample again."""
    here: Job | None = replace(job, budget=choices.LOOPS_ALONE * job.budget)
    while here is not None:
        counts = fit_model(here)
        found.add(counts, here.level)
        if job.q_min or np.interp(counts.q_min, counts.t, counts.estimate) < costs.MAX_UNRESOLVED:
            break
        here = _condensed(here, costs.LOOP_OVERLAP * counts.q_min)


def _condensed(job: Job, high: float) -> Job | None:
    """The job of a level that stands for this one below `high`, if one can be had that helps."""
    level, operator, high = job.level, job.operator, high * job.level.scale
    if not operator.is_laplacian:  # cliques can be sampled only in a Laplacian
        return None
    # Only the very lowest eigenvalues of an even graph gain, which is not worth a lot of memory.
    n_bytes = costs.CONDENSED_BYTES * 2 * operator.n_edges
    is_optional = level.is_original and not choices.is_stiff(operator)
    if not has_memory(n_bytes) or (is_optional and n_bytes > costs.spare_bytes(job.effort)):
        return None
    threshold = min(costs.SEPARATION * high, level.stiffness / costs.LEAST_DESCENT)
    max_entries = costs.condensed_entries(operator, threshold / level.scale, job.budget)
    if not max_entries or threshold < costs.LEAST_SEPARATION * high:
        return None
    small = min(costs.SMALL_LEVEL, operator.size // costs.LEAST_SHRINKING)
    coarser = condense(level, threshold, max_entries, small, job.rng)
    if not 0 < _work(coarser) < costs.LEAST_GAIN * _work(level):
        return None
    high = min(
        coarser.threshold / costs.LEAST_SEPARATION / coarser.scale, coarser.operator.upper_edge
    )
    low = max(coarser.operator.lower_edge, job.low * level.scale / coarser.scale)
    return replace(job, level=coarser, low=min(low, high / 2), high=high)


def _work(level: Level) -> float:
    """Lanczos steps and walks both take longer with the root of the diagonal's range."""
    return level.operator.n_edges * float(np.sqrt(level.operator.upper_edge * level.scale))
