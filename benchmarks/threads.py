"""Two threads against one."""

from collections.abc import Iterator
from functools import partial

import kforest as kf
from benchmarks import graphs
from benchmarks.harness import Row, Settings, Table, best_time, duration
from benchmarks.samplers import grid_of_q


def tables(settings: Settings) -> Iterator[Table]:
    yield Table(
        "``estimate_moments`` (4 samples, 30 values of q) on a prepared graph, and the default"
        " ``estimate_spectrum`` from a SciPy matrix.",
        rows(graphs.large(settings.quick)),
    )


def rows(catalogue: graphs.Catalogue) -> Iterator[Row]:
    for name in "torus", "expander", "dense", "internet", "weighted":
        adjacency = catalogue[name]().adjacency
        graph = kf.as_graph(adjacency)
        for call in (
            partial(kf.estimate_moments, graph, grid_of_q(graph), n_samples=4),
            partial(kf.estimate_spectrum, adjacency),
        ):
            one, two = (best_time(call, rng=0, n_jobs=n, progress=False, repeats=2) for n in (1, 2))
            yield {
                "graph": name,
                "call": call.func.__name__,
                "1 thread": duration(one),
                "2 threads": duration(two),
                "speed-up": f"{one / two:.2f}x",
            }
