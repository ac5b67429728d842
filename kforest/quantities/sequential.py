"""Sample forests in rounds until an estimate is good enough, or its budget is spent."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kforest._kernels.graph import CompiledGraph
from kforest._support.options import positive, vector, whole
from kforest._support.typing import FloatArray, IntArray, Seed
from kforest.graph import Graph
from kforest.quantities.result import Estimate, Value
from kforest.sampling.limits import MAX_STEPS, checked_q
from kforest.sampling.parallel import BATCH_STEPS, Keys, Workers, draw_keys

STEP_BUDGET = 2e8  # a few seconds
MAX_BATCH = 1 << 14  # forests in one task, which returns only their sums
MAX_ROUND = 1 << 20  # forests whose tasks are listed at once


class Halves(NamedTuple):
    """A tally's sums over two independent halves of the forests, along the first axis.

    A weight that is fitted on one half and applied to the other adds no bias.
    """

    sizes: IntArray
    sums: FloatArray


Tally: TypeAlias = Callable[..., tuple[int, FloatArray]]  # one of `_kernels.tallies`
Reader: TypeAlias = Callable[[Halves], tuple[Value, Value]]  # to a value and its standard error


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

    def at_each(
        self, graph: Graph, q: ArrayLike, tally: Tally, reader: Callable[[Graph, float], Reader]
    ) -> Estimate:
        """Estimate at one q or at several. Each gets the result that it would get alone."""
        grid = [checked_q(graph, each, self.n_samples or 1) for each in vector("q", q)]
        results = [self.estimate(graph.compiled, each, tally, reader(graph, each)) for each in grid]
        if np.ndim(q) == 0:
            return results[0]
        return Estimate(
            np.array([result.value for result in results]),
            np.array([result.stderr for result in results]),
            np.array([result.n_samples for result in results]),
            all(result.converged for result in results),
        )

    def estimate(self, graph: CompiledGraph, q: float, tally: Tally, read: Reader) -> Estimate:
        """The first round is one forest, which tells what a forest costs and is often enough."""
        forests = _Forests(graph, partial(tally, q=q, max_popped=MAX_STEPS), self.seed)
        n_wanted = self.n_samples or 1
        while True:
            while forests.count < n_wanted:
                forests.add(min(n_wanted - forests.count, MAX_ROUND) if forests.count else 1, self)
            value, stderr = read(Halves(forests.sizes, forests.sums))
            excess = float(np.max(stderr / np.maximum(abs(value), self.least_scale))) / self.rtol
            if self.n_samples is None and excess > 1:
                # A rough standard error may ask for far too many, so a round at most triples them.
                growth = min(max(excess * excess, 1.05), 3)
                n_wanted = int(min(math.ceil(growth * n_wanted), self.max_steps / forests.cost))
            if n_wanted <= forests.count:
                return Estimate(value, stderr, forests.count, excess <= 1)


class _Forests:
    """A growing sample, of which only the sums of each half are kept."""

    sums: FloatArray

    def __init__(self, graph: CompiledGraph, tally: Tally, seed: Keys) -> None:
        graph.prepare_arrows()
        self.graph, self.tally, self.generator = graph, tally, np.random.default_rng(seed)
        self.count = self.n_popped = 0
        self.sizes = np.zeros(2, np.int64)

    @property
    def cost(self) -> float:
        """The mean number of steps in a forest."""
        return self.graph.n_nodes + self.n_popped / max(self.count, 1)

    def add(self, n: int, workers: Workers) -> None:
        batches = _batches(self.count, self.count + n, self.cost)
        tasks = (partial(self.tally, keys=draw_keys(self.generator, size)) for _, size in batches)
        results = workers.run(self.graph, tasks, len(batches), n * self.cost)
        for (half, size), (n_popped, sums) in zip(batches, results, strict=True):
            if self.count == 0:
                self.sums = np.zeros((2, *sums.shape))
            self.sums[half] += sums
            self.sizes[half] += size
            self.count += size
            self.n_popped += n_popped


def _batches(n_done: int, n_wanted: int, steps_each: float) -> list[tuple[int, int]]:
    """Return the half and the size of each task. Forests go to the two halves in turn."""
    most = int(min(max(BATCH_STEPS / steps_each, 1), MAX_BATCH))
    shares = (n_wanted + 1) // 2 - (n_done + 1) // 2, n_wanted // 2 - n_done // 2
    return [
        (half, min(most, share - first))
        for half, share in enumerate(shares)
        for first in range(0, share, most)
    ]
