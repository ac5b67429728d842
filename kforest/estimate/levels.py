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
from kforest.estimate.lanczos import count_by_lanczos
from kforest.estimate.model import fit_model
from kforest.estimate.probes import single_precision
from kforest.estimate.scaled import count_by_scaled_lanczos
from kforest.reconstruction.counting import Counts
from kforest.reconstruction.measurement import Measurement


@dataclass
class Findings:
    """Counts of the job's own eigenvalues, the most trusted first, and eigenvalues left out."""

    n: int
    parts: list[Counts] = field(default_factory=list)
    for_model: list[Measurement] = field(default_factory=list)
    repeated: FloatArray = field(default_factory=lambda: np.empty(0))

    def add(self, counts: Counts, level: Level, n_fitted: int = 0) -> None:
        """Take in counts of a level's eigenvalues. The model, if any, will fit some of them."""
        counts = counts.up_to(level.threshold / level.scale / costs.LEAST_SEPARATION)
        if not len(counts.t):
            return
        errors = level.relative_error(counts.t * level.scale)
        if level.threshold < np.inf:
            counts = replace(counts, source=f"{counts.source}, condensation")
        self.parts.append(counts.blurred(level.scale, errors, self.n))
        if n_fitted:
            self.for_model.append(Measurement.of(counts, level.scale, errors, n_fitted))


def by_any_means(job: Job) -> Findings:
    """Count exactly if the fill allows it, or else by Lanczos steps. Forests see to the rest."""
    found, level = Findings(job.n_positive), Level(job.operator)
    high, left, needs_model = job.high, job.budget, job.q_min is not None
    while True:
        here, is_first = _on_level(job, level, high, left), level.threshold == np.inf
        if fronts := _cheap_fronts(here):
            counts, found.repeated = count_exactly(here, fronts, find_repeated=is_first)
            found.n -= len(found.repeated)
            found.add(counts, level, costs.FITTED_COUNTS)
            needs_model &= not is_first
            break
        matrix, is_even = single_precision(here.operator), costs.is_even(here.operator)
        if is_even or is_first:
            plan = costs.plain_run if is_even else costs.extreme_run
            run = plan(here.operator, left, job.effort)
            counts = count_by_lanczos(here, matrix, run)
            found.add(counts, level, costs.FITTED_COUNTS * is_even)
            needs_model |= run.n_steps < costs.TYPICAL_STEPS
            bottom, spent = counts.q_min, run.cost
        if not is_even:
            bottom = level.stiffness / level.scale * costs.resolved_from(costs.TYPICAL_STEPS)
            bottom = np.clip(bottom, here.low, here.high / 2)
            share = costs.scaled_share(here.operator, bottom)
            some = replace(here, low=bottom, budget=share * left)
            counts, spent = count_by_scaled_lanczos(some, matrix)
            found.add(replace(counts, error=counts.error), level, len(counts.t))
            found.parts[-1] = found.parts[-1].as_bounds(found.n)
            needs_model = True
        if counts.is_resolved_below(bottom):
            break
        left, high = max(left - spent, costs.LATER_SHARE * job.budget), bottom * level.scale
        coarser = _condensed(job, level, high)
        if coarser is None and not is_even:
            rest = replace(here, high=bottom, budget=left)
            counts, _ = count_by_scaled_lanczos(rest, matrix)
            found.add(counts, level, len(counts.t))
            found.parts[-1] = found.parts[-1].as_bounds(found.n)
        if coarser is None or not coarser.operator.n_edges:
            needs_model = True
            break
        level, high = coarser, costs.OVERLAP * high
    if needs_model:
        found.parts.append(fit_model(replace(job, budget=costs.LOOP_SHARE * job.budget), found.for_model))
    return found


def by_forests(job: Job) -> Findings:
    """Where stiff nodes keep q high, condense them away and sample again."""
    found, budget = Findings(job.n_positive), costs.LOOPS_ALONE * job.budget
    level: Level | None = Level(job.operator)
    while level is not None and level.operator.n_edges:
        counts = fit_model(_on_level(job, level, job.high, budget))
        found.add(counts, level)
        if job.q_min is not None or np.interp(counts.q_min, counts.t, counts.estimate) < costs.MAX_UNRESOLVED:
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
    if fronts is None or costs.n_exact_counts(fronts, job.budget, job.effort) < costs.MIN_COUNTS / 2:
        return None
    return fronts if has_memory(costs.front_bytes(fronts)) else None


def _condensed(job: Job, level: Level, high: float) -> Level | None:
    """A level that stands for this one below `high`, if it can be had and is much less stiff."""
    stiffness, threshold = level.stiffness, costs.SEPARATION * high
    max_entries = costs.condensed_entries(job.budget)
    if stiffness < 2 * threshold or max_entries < 2 * level.operator.n_edges:
        return None
    coarser = condense(level, threshold, max_entries, job.rng)
    return coarser if not coarser.operator.n_edges or coarser.stiffness < stiffness / 2 else None
