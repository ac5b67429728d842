"""Which measurements are made: on the operator itself, then on ever more condensed ones.

Each level resolves about a decade of eigenvalues or more. The next stands for it below that.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from kforest._kernels.fronts import Fronts
from kforest._support.memory import has_memory
from kforest._support.typing import FloatArray
from kforest.elimination.condensation import Level, condense
from kforest.elimination.ordering import analyse
from kforest.estimate import costs
from kforest.estimate.inertia import count_exactly
from kforest.estimate.job import Job
from kforest.estimate.lanczos import count_by_lanczos, extremes, gauss_rule
from kforest.estimate.model import fit_model
from kforest.estimate.polynomials import capped_moments, chebyshev_moments
from kforest.estimate.scaled import count_by_scaled_lanczos
from kforest.reconstruction.counting import Counts, Ends
from kforest.reconstruction.measurement import Measurement


@dataclass
class Findings:
    """Counts of the job's own eigenvalues, the most trusted first, and eigenvalues left out."""

    n: int
    parts: list[Counts] = field(default_factory=list)
    for_model: list[Measurement] = field(default_factory=list)
    repeated: FloatArray = field(default_factory=lambda: np.empty(0))
    needs_model: bool = False
    ends: Ends = (0, np.inf)

    def add(
        self, counts: Counts, level: Level, fitted: int | None = 0, weighed: bool = True
    ) -> None:
        """Take in counts of a level's eigenvalues. The model fits so many of them; None for all."""
        counts = counts.up_to(level.threshold / level.scale / costs.LEAST_SEPARATION)
        if not len(counts.t):
            return
        t, errors = level.original(counts.t)
        source = counts.source + ("" if level.is_original else ", condensation")
        counts = replace(counts, t=t, q_min=counts.q_min * level.scale, source=source)
        blurred = counts.blurred(errors, self.n)
        self.parts.append(blurred if weighed else blurred.as_bounds(self.n))
        if fitted != 0:
            self.for_model.append(Measurement.of(counts, errors, fitted))


def by_any_means(job: Job) -> Findings:
    """Count exactly if the fill allows it, or else by Lanczos steps. Forests see to the rest."""
    found, high, left = Findings(job.n_positive), job.high, job.budget
    level: Level | None = Level(job.operator)
    while level is not None and level.operator.n_edges:
        here = _on_level(job, level, high, left)
        if fronts := _cheap_fronts(here):
            counts, found.repeated = count_exactly(here, fronts, find_repeated=level.is_original)
            found.n -= len(found.repeated)
            found.add(counts, level, costs.FITTED_COUNTS)
            break
        bottom, spent = _by_lanczos(here, level, found)
        if bottom is None:
            break
        left = max(left - spent, costs.LATER_SHARE * job.budget)
        coarser = _condensed(job, level, bottom * level.scale)
        if coarser is None and not costs.is_even(here.operator) and left > 0:
            _by_scaled_steps(replace(here, high=bottom, budget=left), level, found)
        found.needs_model |= coarser is None
        level, high = coarser, costs.OVERLAP * bottom * level.scale
    if found.needs_model or (
        job.q_min and job.q_min < min(part.q_min for part in found.parts) > job.low * 1.1
    ):
        budget = costs.loop_share(job.operator) * job.budget
        found.parts.append(fit_model(replace(job, budget=budget), found.for_model))
    return found


def _by_lanczos(job: Job, level: Level, found: Findings) -> tuple[float | None, float]:
    """Return below what the level leaves something to find, if it does, and the work spent."""
    operator, spent, most_steps = job.operator, 0.0, None
    is_even = costs.is_even(operator)
    is_plain = is_even or costs.prefers_plain(operator, job.budget)
    if level.is_original and not is_plain:
        run = costs.extreme_run(operator, job.budget, job.effort)
        counts, spent = count_by_lanczos(job, rule := gauss_rule(job, run)), run.cost
        if rule.is_exhausted(found.n):
            most_steps = run.n_steps
        else:
            found.add(counts, level, weighed=False)
            found.ends = 0, extremes(rule, found.n)[1]
            share = costs.moment_share(operator)
            found.for_model += capped_moments(replace(job, budget=share * job.budget))
            job = replace(job, budget=(1 - share) * job.budget)
    if is_plain or most_steps:
        run = costs.plain_run(
            operator,
            costs.plain_share(operator, is_even or bool(most_steps)) * job.budget,
            job.effort,
            most_steps,
            costs.MIN_STEPS if is_even and level.is_original else costs.STIFF_STEPS,
        )
        counts = count_by_lanczos(job, rule := gauss_rule(job, run))
        is_short = run.n_steps <= costs.FITTED_STEPS and not most_steps
        found.add(counts, level, costs.FITTED_COUNTS * (not level.is_original), not is_short)
        found.needs_model |= is_short or (
            is_even
            and level.is_original
            and rule.n_probes < 16
            and not counts.is_resolved_below(counts.q_min)
        )
        if level.is_original:
            found.ends = extremes(rule, found.n)
            found.for_model.append(chebyshev_moments(rule, found.n))
        bottom = counts.q_min
        return None if counts.is_resolved_below(bottom) else bottom, spent + run.cost

    found.needs_model = True
    bottom = costs.scaled_bottom(operator, job.high)
    share = costs.scaled_share(operator, bottom, job.high)
    if not costs.is_worth_scaling(operator, share, job.budget):
        return bottom or job.high, spent
    counts, cost = _by_scaled_steps(
        replace(job, low=bottom, budget=share * job.budget), level, found
    )
    return None if not bottom or counts.is_resolved_below(bottom) else bottom, spent + cost


def _by_scaled_steps(job: Job, level: Level, found: Findings) -> tuple[Counts, float]:
    low = max(job.low, job.operator.lower_edge, costs.DEEPEST * job.operator.diagonal_quantile(0.5))
    counts, cost = count_by_scaled_lanczos(replace(job, low=min(low, job.high / 2)))
    found.add(counts, level, None, weighed=False)
    return counts, cost


def by_forests(job: Job) -> Findings:
    """Where stiff nodes keep q high, condense them away and sample again."""
    found, budget = Findings(job.n_positive), costs.LOOPS_ALONE * job.budget
    level: Level | None = Level(job.operator)
    while level is not None and level.operator.n_edges:
        counts = fit_model(_on_level(job, level, job.high, budget))
        found.add(counts, level)
        if (
            job.q_min is not None
            or np.interp(counts.q_min, counts.t, counts.estimate) < costs.MAX_UNRESOLVED
        ):
            break
        level = _condensed(job, level, costs.LOOP_OVERLAP * counts.q_min * level.scale)
    return found


def _on_level(job: Job, level: Level, high: float, budget: float) -> Job:
    operator = level.operator
    high = min(high / level.scale, operator.upper_edge)
    low = min(max(operator.lower_edge, job.low / level.scale), high / 2)
    return replace(job, operator=operator, budget=budget, low=low, high=high)


def _cheap_fronts(job: Job) -> Fronts | None:
    fronts = analyse(job.operator, *costs.elimination_limits(job.budget))
    if (
        fronts is None
        or costs.n_exact_counts(fronts, job.budget, job.effort) < costs.MIN_COUNTS * 0.8
    ):
        return None
    n_bytes = costs.front_bytes(fronts)
    return (
        fronts if n_bytes <= costs.WORK_BYTES * max(job.effort, 1) and has_memory(n_bytes) else None
    )


def _condensed(job: Job, level: Level, high: float) -> Level | None:
    """A level that stands for this one below `high`, if it can be had and is much less stiff."""
    threshold, operator = min(costs.SEPARATION * high, level.stiffness / 6), level.operator
    max_entries = costs.condensed_entries(operator, threshold / level.scale, job.budget)
    if not max_entries or threshold < costs.LEAST_SEPARATION * high:
        return None
    coarser = condense(
        level, threshold, max_entries, min(costs.SMALL_LEVEL, operator.size // 4), job.rng
    )
    # Lanczos steps and walks both take longer with the root of the stiffness.
    work = (each.operator.n_edges * np.sqrt(each.stiffness) for each in (coarser, level))
    return coarser if next(work) < next(work) * 0.7 else None
