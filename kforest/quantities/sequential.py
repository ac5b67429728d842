"""Eliminate if that is quicker. Else sample forests or probes in rounds, to a tolerance."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from kforest._kernels.stacks import TooManySteps
from kforest._support.options import positive, vector, whole
from kforest._support.typing import Seed
from kforest.elimination.factor import Factorised, NotDefinite
from kforest.elimination.prices import STEP
from kforest.graph import Operator
from kforest.quantities.definite import is_dominant, without_shift
from kforest.quantities.forests import Forests, Problem
from kforest.quantities.probing import Probes, Unresolved
from kforest.quantities.result import Estimate, Value, exact
from kforest.sampling.driver import draw_keys
from kforest.sampling.limits import MAX_STEPS, check_visits
from kforest.sampling.parallel import Workers
from kforest.sources import borrow_operator

STEP_BUDGET = 2e8  # the default of `max_steps`: a few seconds
MAX_GROWTH = 3  # of the sample in a round, since an early standard error is rough
NEAR_BIAS = 1.05  # times the bias: a standard error that more samples would hardly lessen

# Elimination's budget, in steps of a walk, is what sampling would still cost, within these limits.
LEAST_BUDGET = 2e6  # some 40 ms: an exact answer is worth that, however quick sampling is
MOST_BUDGET = 4  # times `max_steps`: what an exact answer is worth where sampling would fall short
RETRY = 2  # times the last budget, before elimination is tried again

# The first forest is stopped at a cap on its pops, to consider elimination. Then the cap grows.
FIRST_POPS, CAP_GROWTH = 32, 8  # for each node, on top of `LEAST_BUDGET`; and the factor
MAX_SIGNED_POPS = 10**8  # the last cap with signs, whose walks must hold all their steps


class Run(Workers):
    """The options and the workers of one call. A context manager.

    It stops at `n_samples` if that is given; otherwise within `rtol`, or after `max_steps`.
    """

    def __init__(
        self,
        n_samples: int | None,
        rng: Seed,
        n_jobs: int | None,
        progress: bool | None,
        *,
        rtol: float,
        max_steps: float,
        least_scale: float = math.ulp(0),
        atol: float | None = None,
    ) -> None:
        super().__init__(n_jobs, progress)
        self.n_samples = None if n_samples is None else whole("n_samples", n_samples)
        self.rtol, self.max_steps = positive("rtol", rtol), positive("max_steps", max_steps)
        self.least_scale = least_scale  # `rtol` is relative to this where the value is smaller
        self.atol = None if atol is None else positive("atol", atol)  # which replaces `rtol`
        self.seed = draw_keys(np.random.default_rng(rng), 2)

    def at_each(
        self, graph: object, q: ArrayLike, pose: Callable[[Operator, float], Problem]
    ) -> Estimate:
        """Estimate at one q or at several. Each gets the result that it would get alone."""
        operator, grid = borrow_operator(graph), vector("q", q).tolist()
        if not all(map(math.isfinite, grid)):
            raise ValueError(f"q must be finite, not {q!r}")
        # The smallest goes first, since it is the one that may be refused.
        found = {each: self.at(operator, each, pose) for each in sorted(set(grid))}
        results = [found[each] for each in grid]
        if np.ndim(q) == 0:
            return results[0]
        kinds = {result.sampled for result in results if result.n_samples} or {"forests"}
        return Estimate(
            np.array([result.value for result in results]),
            np.array([result.stderr for result in results]),
            np.array([result.n_samples for result in results]),
            all(result.converged for result in results),
            kinds.pop() if len(kinds) == 1 else "samples",
        )

    def at(
        self, operator: Operator, q: float, pose: Callable[[Operator, float], Problem]
    ) -> Estimate:
        try:
            terms = without_shift(operator, q)
            has_forests = is_dominant(*terms)
            return self.estimate(pose(*terms), has_forests)
        except (NotDefinite, Unresolved) as error:
            fault = "is not" if isinstance(error, NotDefinite) else "cannot be shown to be"
            raise ValueError(f"q + A {fault} positive definite at q = {q:g}: {error}") from None

    def estimate(self, problem: Problem, has_forests: bool = True) -> Estimate:
        operator = problem.matrix.operator
        if not operator.n_edges:
            return exact(problem.solve(Factorised(operator, problem.matrix.ground(), None)))
        search = _Search(self, problem)
        return search.by_forests() if has_forests else search.by_probes()

    def overshoot(self, value: Value, error: Value) -> float:
        """The error over the tolerance; of many values, its root mean square."""
        if self.atol:
            return float(error) / self.atol
        with np.errstate(over="ignore"):  # signs can bring a few samples' mean to 0
            relative = error / np.maximum(abs(value), self.least_scale)
            return math.sqrt(np.mean(relative**2)) / self.rtol


class _Search:
    """The work on one problem. Whenever sampling proves dearer, elimination gets as much time."""

    def __init__(self, run: Run, problem: Problem) -> None:
        self.run, self.problem = run, problem
        self.least = run.n_samples or problem.least_forests
        ratio = problem.spread / run.rtol
        self.expected = max(self.least, ratio * ratio)  # forests, before any is seen
        self.last_budget = 0.0

    def by_forests(self) -> Estimate:
        problem = self.problem
        if self.run.n_samples and not problem.operator.is_signed:
            problem.check_cost(self.least)
            return self.from_first(Forests(problem, self.run.seed, self.run, MAX_STEPS))
        if self.run.n_samples:
            check_visits(problem.operator, self.least)
        cap = FIRST_POPS * problem.n_nodes + int(LEAST_BUDGET)
        least_cost = self.expected * (problem.n_nodes + problem.reading_steps)
        if result := self.eliminated(least_cost) or self.within_cap(cap):
            return result
        if not problem.operator.is_signed:
            return self.by_long_walks(cap, None)
        try:  # however long the walks, signs may keep the matrix far from singular
            return self.by_probes()
        except Unresolved as error:
            return self.by_long_walks(cap, error)

    def by_long_walks(self, cap: int, unresolved: Unresolved | None) -> Estimate:
        """Raise the cap that the first forest has passed. `unresolved` is why probes failed."""
        while not unresolved or cap < MAX_SIGNED_POPS:
            try:
                self.problem.check_cost(self.least)
            except ValueError as refusal:
                return self.eliminate_or_raise(refusal)
            cap = min(CAP_GROWTH * cap, MAX_SIGNED_POPS if unresolved else MAX_STEPS)
            if result := self.within_cap(cap):
                return result
        raise ValueError(
            f"q + A is positive definite, but too near singular: a forest takes over "
            f"{cap:.2g} steps, and {unresolved}"
        ) from None

    def within_cap(self, cap: int) -> Estimate | None:
        """The result, if the first forest ends within `cap` pops or elimination is as quick."""
        try:
            forests = Forests(self.problem, self.run.seed, self.run, cap)
        except TooManySteps:
            if cap == MAX_STEPS:
                raise
            return self.eliminated(self.least * cap, cap)
        return self.from_first(forests)

    def from_first(self, forests: Forests) -> Estimate:
        run = self.run
        wanted: float = self.least
        if ratio := self.problem.spread / run.rtol:
            # The allowance for one unseen event takes some 1 / rtol forests more. From twice that
            # on, it no longer distorts the forecast of how many are needed.
            wanted = max(wanted, min(ratio * ratio + 1 / run.rtol, 2 / run.rtol))
        n = run.n_samples or int(min(wanted, run.max_steps / forests.walk_steps))
        if n > 1 and (result := self.eliminated((self.expected - 1) * forests.cost)):
            return result
        return self.in_rounds(forests, max(n, 1))

    def by_probes(self) -> Estimate:
        run = self.run
        assert self.problem.probing is not None
        check_visits(self.problem.operator, self.least)
        if result := self.eliminated(0):
            return result
        try:
            probes = self.problem.probing()
            n = run.n_samples or max(self.least, probes.block)
            for cost in probes.start(np.random.default_rng(run.seed), run):
                if result := self.eliminated((probes.block + n) * cost):
                    return result
            return self.in_rounds(probes, n)
        except Unresolved as error:
            return self.eliminate_or_raise(error)

    def in_rounds(self, samples: Forests | Probes, n: int) -> Estimate:
        """Take n samples, then more until the tolerance is met or proves out of reach."""
        run = self.run
        while True:
            value, stderr, bias = samples.extend(n)
            overshoot = run.overshoot(value, stderr)
            estimate = Estimate(value, stderr, n, overshoot <= 1, samples.name)
            if run.n_samples or estimate.converged:
                return estimate
            needed = math.inf
            if (floor := run.overshoot(value, bias)) < 1:  # which no number of samples lowers
                needed = n * (overshoot * overshoot - floor**2) / (1 - floor**2)
            if result := self.eliminated((needed - n) * samples.cost):
                return result
            n_before, n = n, samples.next_size(n, min(needed, MAX_GROWTH * n), run.max_steps)
            if n <= n_before or (floor >= 1 and overshoot < NEAR_BIAS * floor):
                return estimate

    def eliminated(self, steps: float, at_least: float = LEAST_BUDGET) -> Estimate | None:
        """The exact result, if it takes no longer than so many steps of a walk."""
        budget = max(min(steps, MOST_BUDGET * self.run.max_steps), at_least)
        if self.run.n_samples or budget <= RETRY * self.last_budget:
            return None
        self.last_budget, factor = budget, self.problem.matrix.factorise(STEP * budget)
        return exact(self.problem.solve(factor)) if factor else None

    def eliminate_or_raise(self, error: ValueError) -> Estimate:
        """Where sampling has failed, elimination gets the most that it would by default."""
        if result := self.eliminated(0, MOST_BUDGET * STEP_BUDGET):
            return result
        raise error
