"""Sample forests in rounds until an estimate is good enough, or its budget is spent."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kforest._kernels.graph import CompiledGraph
from kforest._support.options import positive, vector, whole
from kforest._support.typing import FloatArray, IntArray, Seed
from kforest.graph import Operator
from kforest.quantities.result import Estimate, Value
from kforest.sampling.driver import Keys, draw_keys, start_sampling
from kforest.sampling.limits import MAX_STEPS, checked_q
from kforest.sampling.parallel import Workers
from kforest.sources import borrow_graph

STEP_BUDGET = 2e8  # a few seconds
MAX_BATCH = 1 << 14  # forests in one task, which returns only their sums
MIN_GROWTH, MAX_GROWTH = 1.05, 3  # of the sample in a round; an early standard error is rough


@dataclass(frozen=True)
class Halves:
    """A tally's sums over two independent halves of the forests, along the first axis.

    A weight that is fitted on one half and applied to the other adds no bias (cross-fitting).
    """

    sizes: IntArray
    sums: FloatArray
    n_popped: int

    def __add__(self, other: Halves) -> Halves:
        n_popped = self.n_popped + other.n_popped
        return Halves(self.sizes + other.sizes, self.sums + other.sums, n_popped)


Tally: TypeAlias = Callable[..., tuple[int, FloatArray]]  # one of `_kernels.tallies`
Reader: TypeAlias = Callable[[Halves, Operator, float], tuple[Value, Value]]  # value and stderr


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
        rtol: float = 1,
        max_steps: float = STEP_BUDGET,
        least_scale: float = math.ulp(0),
    ) -> None:
        super().__init__(n_jobs, progress)
        self.n_samples = None if n_samples is None else whole("n_samples", n_samples)
        self.rtol, self.max_steps = positive("rtol", rtol), positive("max_steps", max_steps)
        self.least_scale = least_scale  # `rtol` is relative to this where the value is smaller
        self.seed = draw_keys(np.random.default_rng(rng), 2)

    def at_each(self, graph: object, q: ArrayLike, tally: Tally, read: Reader) -> Estimate:
        """Estimate at one q or at several. Each gets the result that it would get alone."""
        operator = borrow_graph(graph).operator
        grid = [checked_q(operator, each, self.n_samples or 1) for each in vector("q", q)]
        results = [self.estimate(operator, each, tally, read) for each in grid]
        if np.ndim(q) == 0:
            return results[0]
        return Estimate(
            np.array([result.value for result in results]),
            np.array([result.stderr for result in results]),
            np.array([result.n_samples for result in results]),
            all(result.converged for result in results),
        )

    def estimate(self, operator: Operator, q: float, tally: Tally, read: Reader) -> Estimate:
        """The first round is one forest, which tells what a forest costs and is often enough."""
        graph = operator.compiled
        rngs = [np.random.default_rng([*self.seed, half]) for half in (0, 1)]

        def start(half: int, count: int, cost: float, ahead: bool = False) -> Callable[[], Halves]:
            sample = partial(_one_half, tally=tally, q=q, half=half)
            return start_sampling(sample, graph, rngs[half], self, count, cost, MAX_BATCH, ahead)

        halves, n_wanted = start(0, 1, operator.n_nodes)(), self.n_samples or 1
        while True:
            cost = operator.n_nodes + halves.n_popped / halves.sizes.sum()
            shares = ([(n_wanted + 1) // 2, n_wanted // 2] - halves.sizes).tolist()
            for total in [start(i, n, cost, all(shares)) for i, n in enumerate(shares) if n]:
                halves += total()
            value, stderr = read(halves, operator, q)
            excess = float(np.max(stderr / np.maximum(abs(value), self.least_scale))) / self.rtol
            if self.n_samples is None and excess > 1:
                growth = np.clip(min(excess, MAX_GROWTH) ** 2, MIN_GROWTH, MAX_GROWTH)
                n_wanted = int(min(math.ceil(growth * n_wanted), self.max_steps / cost))
            if n_wanted <= halves.sizes.sum():
                return Estimate(value, stderr, int(halves.sizes.sum()), excess <= 1)


def _one_half(graph: CompiledGraph, keys: Keys, tally: Tally, q: float, half: int) -> Halves:
    (n_popped, sums), which = tally(graph, keys, q, MAX_STEPS), np.eye(2, dtype=np.int64)[half]
    return Halves(len(keys) * which, np.multiply.outer(which, sums), n_popped)
