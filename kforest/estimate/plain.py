"""Plain Lanczos steps: one run brackets the count at every t, and finds the extreme eigenvalues."""

from dataclasses import replace
from typing import Literal

import numpy as np

from kforest._kernels.lanczos import MANY_LANES
from kforest.estimate import choices, costs
from kforest.estimate.brackets import count_by_brackets
from kforest.estimate.gauss import CONVERGED
from kforest.estimate.job import Findings, Job
from kforest.estimate.runs import gauss_rule
from kforest.estimate.subspace import count_below_gap


def by_plain_steps(job: Job, found: Findings) -> bool:
    """Serve a level whose degrees are even, or that is too large for scaled steps."""
    if not choices.prefers_plain(job.operator, job.budget):
        return False
    run = choices.whole_run if job.suits_one_run else choices.level_run
    count_everywhere(job, found, run(job.operator, job.budget, job.effort))
    return True


def by_long_steps(job: Job, found: Findings) -> bool:
    """Serve a matrix that is not dominant, with many steps if its eigenvalues crowd together."""
    if not job.operator.edges:
        return False
    (first,) = found.parts
    shares = np.maximum.accumulate(first.estimate) / job.n_positive
    spread = float(np.minimum(shares, 1 - shares)[1:] @ np.diff(first.t))  # about the median
    run, for_tails = choices.long_runs(job.operator, job.budget, job.effort, spread)
    if for_tails is None:
        count_everywhere(job, found, run)
        return True
    long, short = (gauss_rule(job, job.operator, each, coloured=True) for each in (run, for_tails))
    found.add(count_by_brackets(job, short, n_runs=2), job.level, bounds_only=True)
    found.add(count_by_brackets(job, long, short, n_runs=2), job.level)
    found.ends = long.extremes(found.n, is_relative=False)
    return True


def count_everywhere(job: Job, found: Findings, run: costs.PlainRun) -> None:
    # Most noise on a stiff graph is between the two ends of a heavy edge.
    coloured = run.n_lanes > 1 and choices.is_stiff(job.operator)
    rule = gauss_rule(job, job.operator, run, coloured=coloured)
    counts = count_by_brackets(job, rule)
    is_exhausted = rule.is_exhausted(job.n_positive) and not choices.is_even(job.operator)
    is_short = run.n_steps <= costs.FITTED_STEPS and not is_exhausted
    is_filtered = job.level.is_original and job.operator.is_laplacian
    if is_filtered and (below_gap := count_below_gap(job, counts, rule)):
        found.add(below_gap, job.level)
        # The probes' error below the gap is now known, and is in all their counts above it.
        seen, n = np.interp(below_gap.t[0], counts.t, counts.estimate), found.n
        estimate = np.interp(counts.estimate, [0, seen, n], [0, below_gap.estimate[0], n])
        counts = replace(counts, estimate=estimate)
    to_fit: Literal["none", "few"] = "none" if job.level.is_original else "few"
    found.add(counts, job.level, bounds_only=is_short, to_fit=to_fit)
    found.spent += run.cost
    found.bottom = 0 if is_exhausted or counts.is_resolved_below(counts.q_min) else counts.q_min
    found.needs_model |= is_short or job.q_min is not None
    if job.level.is_original:
        found.ends = rule.extremes(found.n, is_relative=not job.operator.edges)
        # A model counts the low end of an even graph with less noise than a few probes do.
        is_noisy = bool(found.bottom) and rule.n_probes < MANY_LANES
        found.needs_model |= is_noisy and job.suits_one_run
        if found.ends[0] > (1 - CONVERGED) * rule.nodes[0] and found.needs_model:
            found.bottom = 0  # λ₂ is found, which is all that condensing would add
        found.rule = rule
