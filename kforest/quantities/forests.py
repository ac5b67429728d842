"""A quantity posed for forests and for elimination, and its forests so far."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import FloatArray
from kforest.elimination.factor import Factorised, Grounded
from kforest.graph import Operator
from kforest.quantities.probing import Probes
from kforest.quantities.result import Value
from kforest.sampling.core import Core
from kforest.sampling.driver import Keys, start_sampling
from kforest.sampling.limits import (
    MAX_STEPS,
    TREE_Q,
    check_forest_cost,
    check_tree_cost,
    check_visits,
)
from kforest.sampling.parallel import BATCH_STEPS, FOREST_BYTES, Workers

MAX_BATCH = 1 << 14  # forests in one task, which returns only their sums
BATCH_OF_READINGS = 16  # of forests that read every edge, to outweigh adding up the task's sums
READING_BYTES = 160  # for each step of such reading: the sums of the tasks that one thread holds
LEAST_GROWTH = 1.05  # of the sample in a round, so that the rounds are few


class Totals(NamedTuple):
    """A tally's sums over some forests."""

    size: int
    sums: FloatArray
    n_popped: int

    def __add__(self, other: Totals) -> Totals:  # type: ignore[override]
        if not self.size or not other.size:  # spares a copy of sums as large as the graph
            return self if self.size else other
        return Totals(
            self.size + other.size, self.sums + other.sums, self.n_popped + other.n_popped
        )


# The forests in two halves, since a weight fitted on one and applied to the other adds no bias.
Halves: TypeAlias = list[Totals]
Tally: TypeAlias = Callable[..., tuple[int, FloatArray]]  # from `_kernels.tallies` or `cuts`
Reader: TypeAlias = Callable[[Halves], tuple[Value, Value]]  # the value and its standard error


class Problem(NamedTuple):
    """One quantity, by forests, by elimination and perhaps by random probes."""

    operator: Operator  # on which the walks run
    q: float  # TREE_Q for spanning trees
    tally: Tally
    read: Reader
    matrix: Grounded
    solve: Callable[[Factorised], Value]
    least_forests: int = 1  # before `rtol` is judged
    reading_steps: float = 0  # what the tally adds to each forest, if it reads every edge
    spread: float = 0  # the relative deviation that one forest is expected to have, at least
    core: Core | None = None  # what the tally takes in place of the compiled operator
    probing: Callable[[], Probes] | None = None  # for a matrix that forests cannot serve

    @property
    def n_nodes(self) -> int:
        """Of the whole graph, even if the walks run on its core."""
        return self.matrix.operator.n_nodes

    def check_cost(self, n_forests: int) -> None:
        if self.q == TREE_Q and self.operator.active is not None:
            check_tree_cost(self.operator, n_forests)
        else:
            check_visits(self.operator, n_forests)
            check_forest_cost(self.operator, self.q, n_forests)


class Forests:
    """The forests of one problem so far. The first is drawn at once, and tells what one costs.

    Raise `TooManySteps` if it pops over `cap` items. A seed always gives the same first forest, so
    trying again with a larger cap adds no bias.
    """

    name = "forests"

    def __init__(self, problem: Problem, seed: Keys, workers: Workers, cap: int) -> None:
        self.problem, self.workers = problem, workers
        self.rngs = [np.random.default_rng([*seed, half]) for half in (0, 1)]
        self.walk_steps = float(problem.n_nodes)  # of one forest, on average
        first = self._start(0, 1, cap=cap)()
        self.halves = [first, Totals(0, np.broadcast_to(0.0, first.sums.shape), 0)]
        self.walk_steps += first.n_popped

    @property
    def cost(self) -> float:
        return self.walk_steps + self.problem.reading_steps

    def next_size(self, n: int, wanted: float, max_steps: float) -> int:
        return int(min(math.ceil(max(wanted, LEAST_GROWTH * n)), max_steps / self.walk_steps))

    def extend(self, n: int) -> tuple[Value, Value, Value]:
        """Sample up to n forests. Return the value, its standard error and its bias, which is 0."""
        counts = [(n + 1 - i) // 2 - half.size for i, half in enumerate(self.halves)]
        calls = {i: self._start(i, k, head_start=all(counts)) for i, k in enumerate(counts) if k}
        for i, total in calls.items():
            self.halves[i] += total()
        self.walk_steps = self.problem.n_nodes + sum(half.n_popped for half in self.halves) / n
        return *self.problem.read(self.halves), 0

    def _start(
        self, half: int, count: int, head_start: bool = False, cap: int = MAX_STEPS
    ) -> Callable[[], Totals]:
        problem, n_bytes = self.problem, READING_BYTES * self.problem.reading_steps
        return start_sampling(
            partial(_totals, tally=problem.tally, q=problem.q, cap=cap),
            problem.core or problem.operator.compiled,
            self.rngs[half],
            self.workers,
            count,
            steps_each=min(self.cost, max(self.walk_steps, BATCH_STEPS / BATCH_OF_READINGS)),
            max_batch=MAX_BATCH,
            head_start=head_start,
            held=1 + math.ceil(n_bytes / FOREST_BYTES / problem.n_nodes),
        )


def _totals(graph: CompiledGraph | Core, keys: Keys, tally: Tally, q: float, cap: int) -> Totals:
    n_popped, sums = tally(graph, keys, q, cap)
    return Totals(len(keys), sums, n_popped)
