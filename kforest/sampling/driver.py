"""The one way to take many samples: draw their keys, cut batches, run them, and add them up."""

import os
from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import Seed
from kforest.sampling.parallel import BATCH_STEPS, Workers

T = TypeVar("T")
Keys: TypeAlias = NDArray[np.uint64]


def start_sampling(
    sample: Callable[..., T],
    graph: Any,
    rng: np.random.Generator,
    workers: Workers,
    n_samples: int,
    steps_each: float,
    max_batch: int = 64,
    head_start: bool = False,
    replicas: int | None = None,
    held: int = 1,
    in_parts: bool = False,
) -> Callable[[], T]:
    """Start `sample(graph, keys)` on batches of keys. Return a call that waits for their sum.

    A sample has one key, or a row of `replicas`. Keys are drawn as they are needed, so nothing else
    may use `rng` meanwhile. The workers play no part in the batches, so sums round alike for any.
    A sample takes about `steps_each`, and as much memory as `held` forests. `head_start` and
    `in_parts` are as in `Workers.run`.
    """
    size = int(np.clip(BATCH_STEPS / steps_each, 1, max_batch))
    starts, row = range(0, n_samples, size), () if replicas is None else (replicas,)
    tasks = (
        partial(sample, keys=draw_keys(rng, (min(size, n_samples - start), *row)))
        for start in starts
    )
    if isinstance(graph, CompiledGraph):
        graph.prepare_arrows()  # once, rather than in each thread
    run = partial(workers.run, head_start=head_start, in_parts=in_parts)
    results = run(graph, tasks, len(starts), n_samples * steps_each, forests_held=replicas or held)
    return partial(reduce, add, results)


def draw_keys(rng: np.random.Generator, shape: int | tuple[int, ...]) -> Keys:
    """Each key names the stacks of one forest."""
    return rng.integers(2**64, size=shape, dtype=np.uint64)


def draw_key(rng: Seed) -> int:
    """The first of `draw_keys`. A small forest is quicker than the seeding of a generator."""
    if rng is None:
        return int.from_bytes(os.urandom(8))
    if type(rng) is int:
        return int(np.random.PCG64(rng).random_raw())
    return int(np.random.default_rng(rng).integers(2**64, dtype=np.uint64))
