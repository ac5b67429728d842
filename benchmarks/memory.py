"""Peak resident memory beyond the input matrix, each call in a process of its own (Unix only)."""

import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

import kforest as kf
from benchmarks import graphs
from benchmarks.harness import ONE_THREAD, Row, Settings, Table

OPTIONS = {"rng": 0, **ONE_THREAD}

# Each takes the adjacency matrix and q.
CALLS = {
    "as_graph (keeps a copy)": lambda w, q: kf.as_graph(w),
    "sample_forest": partial(kf.sample_forest, rng=0),
    "estimate_spectrum": lambda w, q: kf.estimate_spectrum(w, **OPTIONS),
    "estimate_spectrum, effort 4": lambda w, q: kf.estimate_spectrum(w, effort=4, **OPTIONS),
} | {
    f"{name}, {n_samples} samples": partial(function, n_samples=n_samples, **OPTIONS)
    for name, function in [
        ("estimate_moments (4 forests)", kf.estimate_moments),
        ("logdet", kf.logdet),
    ]
    for n_samples in (2, 16)
}


def tables(settings: Settings) -> Iterator[Table]:
    n = settings.pick(1_000_000, quick=200_000)
    calls = settings.pick(list(CALLS), quick=list(CALLS)[:3])
    yield Table(
        f"Peak bytes beyond the input, on one thread. Per node: the whole peak on {n:,} nodes of"
        f" degree 4. Per stored entry: the whole peak on {n // 50:,} nodes of degree 500.",
        (row(call, n) for call in calls),
    )


def row(call: str, n: int) -> Row:
    # A child of the fork server does not inherit this process's peak, as a spawned one would.
    context = get_context("forkserver")
    context.set_forkserver_preload([__name__])
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        sparse, dense, weighted = (
            pool.submit(extra_bytes, call, *shape).result()
            for shape in ((n, 4, False), (n // 50, 500, False), (n // 50, 500, True))
        )
    return {
        "call": call,
        "per node": f"{sparse / n:.1f}",
        "per entry": f"{dense / (10 * n):.2f}",
        "per entry, weighted": f"{weighted / (10 * n):.2f}",
    }


def extra_bytes(call: str, n: int, degree: int, weighted: bool) -> int:
    # Late imports are paid for first. Nothing large is freed afterwards, so the peak so far is
    # what the process holds, give or take the builder's block.
    kf.estimate_spectrum(graphs.ring(50).adjacency, method="loops", effort=0.01, **OPTIONS)
    weights = np.linspace(0.5, 1.5, degree // 2) if weighted else 1.0
    adjacency = graphs.circulant_matrix(n, graphs.random_offsets(n, degree), weights)
    before = peak_bytes()
    CALLS[call](adjacency, degree / 10)
    return peak_bytes() - before


def peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
