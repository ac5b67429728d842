"""How time grows with the graph, up to 10 million nodes and 100 million edges."""

from collections.abc import Iterator

import kforest as kf
from benchmarks import graphs
from benchmarks.errors import Judge
from benchmarks.harness import Row, Settings, Table, best_time, duration, ratio, size


def tables(settings: Settings) -> Iterator[Table]:
    yield Table(
        "The default call from a SciPy matrix, and one forest at q = mean degree / 100 on a"
        " prepared graph, on one thread. In brackets, the ratio to the torus a tenth the size.",
        rows(settings),
    )


def rows(settings: Settings) -> Iterator[Row]:
    previous = None
    for side in settings.pick((316, 1000, 3162), quick=(100, 316)):
        row, times = measure("torus", graphs.torus(side))
        for column in previous or ():
            row[column] += f" ({ratio(times[column] / previous[column])})"
        previous = times
        yield row
    n = settings.pick(2_000_000, quick=20_000)
    yield measure("circulant", graphs.random_circulant(n, 100))[0]


def measure(name: str, case: graphs.Case) -> tuple[Row, dict[str, float]]:
    seconds, errors, _ = Judge(case).trial()
    graph = kf.Graph(case.adjacency, borrow=True)
    forest = best_time(kf.sample_forest, graph, graphs.low_q(case.adjacency), rng=0)
    times = {"estimate_spectrum": seconds, "sample_forest": forest}
    cells = {column: duration(time) for column, time in times.items()}
    return {"graph": name, **size(case.adjacency), **errors.cells(), **cells}, times
