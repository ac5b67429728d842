"""Eliminate if that is quicker. Else sample forests or probes in rounds, to a tolerance."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kforest._kernels.graph import CompiledGraph
from kforest._kernels.stacks import TooManySteps
from kforest._support.options import positive, vector, whole
from kforest._support.typing import FloatArray, Seed
from kforest.elimination.factor import Factorised, Grounded, NotDefinite
from kforest.elimination.prices import STEP
from kforest.graph import Operator
from kforest.quantities.definite import is_dominant, without_shift
from kforest.quantities.probing import Probing, Unresolved
from kforest.quantities.result import Estimate, Value, exact
from kforest.sampling.core import Core
from kforest.sampling.driver import Keys, draw_keys, start_sampling
from kforest.sampling.limits import (
    MAX_STEPS,
    TREE_Q,
    check_forest_cost,
    check_tree_cost,
    check_visits,
)
from kforest.sampling.parallel import BATCH_STEPS, FOREST_BYTES, Workers
from kforest.sources import borrow_operator

STEP_BUDGET = 2e8  # a few seconds
MAX_BATCH = 1 << 14  # forests in one task, which returns only their sums
BATCH_OF_READINGS = 16  # of forests that read every edge, to outweigh adding up the task's sums
READING_BYTES = 160  # for each step of such reading: the sums of the tasks that one thread holds
MIN_GROWTH, MAX_GROWTH = 1.05, 3  # of the sample in a round; an early standard error is rough

LEAST_OFFER = 2e6  # steps, some 40 ms: an exact answer is worth that, however quick sampling is
MOST_OFFER = 4  # times `max_steps`: what an exact answer is worth where sampling would fall short
RETRY = 2  # times the last budget, before elimination is tried again
FIRST_POPS, CAP_GROWTH = 32, 8  # for each node, and then ever more, until a first forest ends
MAX_SIGNED_POPS = 10**8  # of a first forest with signs, whose walks must hold all their steps


class Totals(NamedTuple):
    """A tally's sums over some forests."""

    size: int
    sums: FloatArray
    n_popped: int

    def __add__(self, other: Totals) -> Totals:  # type: ignore[override]
        if not self.size or not other.size:
            return self if self.size else other
        return Totals(
            self.size + other.size, self.sums + other.sums, self.n_popped + other.n_popped
        )


# Of independent forests. A weight that is fitted on one and applied to the other adds no bias.
Halves: TypeAlias = list[Totals]
Tally: TypeAlias = Callable[..., tuple[int, FloatArray]]  # from `_kernels.tallies` or `cuts`
Reader: TypeAlias = Callable[[Halves], tuple[Value, Value]]  # the value and its standard error


class Problem(NamedTuple):
    """One quantity, by forests, by elimination and perhaps by random probes."""

    operator: Operator  # that the walks run on
    q: float  # TREE_Q for spanning trees
    tally: Tally
    read: Reader
    matrix: Grounded
    solve: Callable[[Factorised], Value]
    least_forests: int = 1  # before `rtol` is judged
    reading_steps: float = 0  # what the tally adds to each forest, if it reads every edge
    spread: float = 0  # the relative deviation that one forest is expected to have, at least
    core: Core | None = None  # what the tally takes in place of the compiled operator
    probing: Callable[[], Probing] | None = None  # for a matrix that forests cannot serve

    def check_cost(self, n_forests: int) -> None:
        if self.q == TREE_Q and self.operator.active is not None:
            check_tree_cost(self.operator, n_forests)
        else:
            check_visits(self.operator, n_forests)
            check_forest_cost(self.operator, self.q, n_forests)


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
        return search.result() if has_forests else search.probed()


class _Search:
    """The work on one problem. Whenever sampling proves dearer, elimination is offered as much."""

    def __init__(self, run: Run, problem: Problem) -> None:
        self.run, self.problem, self.n_nodes = run, problem, problem.matrix.operator.n_nodes
        self.least = run.n_samples or problem.least_forests
        self.offered = 0.0

    def result(self) -> Estimate:
        run, n = self.run, 1
        ratio = self.problem.spread / run.rtol
        needed = max(self.least, ratio * ratio)
        # Before 1 / rtol forests, the allowance for unseen events would overstate what is needed.
        n_wanted = run.n_samples or max(self.least, min(needed, 1 / run.rtol))
        first = self.eliminated(needed * self.cost(0)) or self.first_forest()
        if isinstance(first, Estimate):
            return first
        halves = [first, Totals(0, np.broadcast_to(0.0, first.sums.shape), 0)]
        while True:
            popped = sum(half.n_popped for half in halves) / n
            most = run.n_samples or run.max_steps / (self.n_nodes + popped)
            if n + 1 > min(n_wanted, most):
                value, stderr = self.problem.read(halves)
                overshoot = self.over_tolerance(value, stderr)
                if run.n_samples or overshoot <= 1:
                    return Estimate(value, stderr, n, overshoot <= 1)
                growth = np.clip(min(overshoot, MAX_GROWTH) ** 2, MIN_GROWTH, MAX_GROWTH)
                n_wanted, needed = math.ceil(growth * n), n * overshoot * overshoot
            if result := self.eliminated((needed - n) * self.cost(popped)):
                return result
            if (n_wanted := int(min(n_wanted, most))) <= n:
                return Estimate(value, stderr, n, False)
            shares = [(n_wanted + 1 - i) // 2 - half.size for i, half in enumerate(halves)]
            calls = {i: self.start(i, k, popped, all(shares)) for i, k in enumerate(shares) if k}
            for i, total in calls.items():
                halves[i] += total()
            n = n_wanted

    def probed(self) -> Estimate:
        """As `result`, with random probes. More of them do not lessen their bias."""
        run, rng = self.run, np.random.default_rng(self.run.seed)
        assert self.problem.probing is not None
        check_visits(self.problem.operator, self.least)
        if result := self.eliminated(0):
            return result
        try:
            probing = self.problem.probing()
            n_wanted = run.n_samples or max(self.least, probing.block)
            for steps in probing.start(rng):
                if result := self.eliminated((probing.block + n_wanted) * steps):
                    return result
            most = run.n_samples or run.max_steps / probing.cost
            while True:
                n, value, noise, bias = probing.extend(n_wanted, rng, run)
                stderr = np.hypot(noise, bias)
                overshoot, fixed = (self.over_tolerance(value, x) for x in (stderr, bias))
                if run.n_samples or overshoot <= 1:
                    return Estimate(value, stderr, n, overshoot <= 1, "probes")
                needed = n * (overshoot**2 - fixed**2) / (1 - fixed**2) if fixed < 1 else math.inf
                if result := self.eliminated((needed - n) * probing.cost):
                    return result
                n_blocks = math.ceil(min(needed, MAX_GROWTH * n) / probing.block)
                n_wanted = probing.block * int(min(n_blocks, most / probing.block))
                if n_wanted <= n or (fixed >= 1 and overshoot < MIN_GROWTH * fixed):
                    return Estimate(value, stderr, n, False, "probes")
        except Unresolved:
            if result := self.eliminated(0, MOST_OFFER * STEP_BUDGET):
                return result
            raise

    def over_tolerance(self, value: Value, error: Value) -> float:
        if self.run.atol:
            return float(error) / self.run.atol
        with np.errstate(over="ignore"):  # signs can bring a few samples' mean to 0
            relative = error / np.maximum(abs(value), self.run.least_scale)
            return math.sqrt(np.mean(relative**2)) / self.run.rtol

    def first_forest(self) -> Totals | Estimate:
        """It tells what a forest costs. If it runs long it is stopped, to consider elimination.

        It then begins again from the same key, so stopping it adds no bias. Signed walks that run
        long give way to probes: the signs may keep the matrix far from singular all the same.
        """
        cap, unresolved = FIRST_POPS * self.n_nodes + int(LEAST_OFFER), None
        if self.run.n_samples and not self.problem.operator.is_signed:
            self.problem.check_cost(self.least)
            cap = MAX_STEPS
        elif self.run.n_samples:
            check_visits(self.problem.operator, self.least)
        while True:
            self.rngs = [np.random.default_rng([*self.run.seed, half]) for half in (0, 1)]
            try:
                return self.start(0, 1, 0, False, cap)()
            except TooManySteps:
                if cap == MAX_STEPS:
                    raise
            if result := self.eliminated(self.least * cap, cap):
                return result
            if self.problem.operator.is_signed:
                try:
                    if unresolved is None:
                        return self.probed()
                except Unresolved as error:
                    unresolved = error
                if cap >= MAX_SIGNED_POPS:
                    raise ValueError(
                        f"q + A is positive definite, but too near singular: a forest takes over "
                        f"{cap:.2g} steps, and {unresolved}"
                    )
            try:
                self.problem.check_cost(self.least)
            except ValueError:
                if result := self.eliminated(0, MOST_OFFER * STEP_BUDGET):
                    return result
                raise
            cap = min(CAP_GROWTH * cap, MAX_SIGNED_POPS if unresolved else MAX_STEPS)

    def eliminated(self, steps: float, at_least: float = LEAST_OFFER) -> Estimate | None:
        steps = max(min(steps, MOST_OFFER * self.run.max_steps), at_least)
        if self.run.n_samples or steps <= RETRY * self.offered:
            return None
        self.offered, factor = steps, self.problem.matrix.factorise(STEP * steps)
        return exact(self.problem.solve(factor)) if factor else None

    def cost(self, popped: float) -> float:
        return self.n_nodes + popped + self.problem.reading_steps

    def start(
        self, half: int, count: int, popped: float, ahead: bool, cap: int = MAX_STEPS
    ) -> Callable[[], Totals]:
        operator, q, tally, *_ = self.problem
        steps = min(self.cost(popped), max(self.n_nodes + popped, BATCH_STEPS / BATCH_OF_READINGS))
        n_bytes = READING_BYTES * self.problem.reading_steps
        held = 1 + math.ceil(n_bytes / FOREST_BYTES / self.n_nodes)
        sample, graph = partial(_totals, tally=tally, q=q, cap=cap), self.problem.core
        arguments = self.rngs[half], self.run, count, steps, MAX_BATCH, ahead
        return start_sampling(sample, graph or operator.compiled, *arguments, held=held)


def _totals(graph: CompiledGraph | Core, keys: Keys, tally: Tally, q: float, cap: int) -> Totals:
    n_popped, sums = tally(graph, keys, q, cap)
    return Totals(len(keys), sums, n_popped)
