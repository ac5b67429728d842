"""The cost of one sample, in SciPy products L @ x: a unit that travels between machines."""

from collections.abc import Iterator

import numpy as np

import kforest as kf
from benchmarks import graphs
from benchmarks.harness import ONE_THREAD, Row, Settings, Table, best_time, duration, size


def tables(settings: Settings) -> Iterator[Table]:
    yield Table(
        "One forest at q = mean degree / 100, and one coupled sample of 4 moments at 30 values"
        " of q from there up, on a prepared graph and one thread.",
        (row(name, make()) for name, make in graphs.large(settings.quick).items()),
    )


def grid_of_q(graph: kf.Graph) -> np.ndarray:
    return np.geomspace(graphs.low_q(graph.adjacency), 2 * graph.degrees.max(), 30)


def row(name: str, case: graphs.Case) -> Row:
    graph = kf.as_graph(case.adjacency)
    q = grid_of_q(graph)
    matvec = best_time(graphs.laplacian(case.adjacency).dot, np.ones(graph.n_nodes), repeats=15)
    forest = best_time(kf.sample_forest, graph, q[0], rng=0, repeats=5)
    coupled = best_time(kf.estimate_moments, graph, q, n_samples=1, rng=0, **ONE_THREAD)
    return {
        "graph": name,
        **size(case.adjacency),
        "matvec": duration(matvec),
        "forest": duration(forest),
        "forest, matvecs": f"{forest / matvec:.2f}",
        "coupled": duration(coupled),
        "coupled, matvecs": f"{coupled / matvec:.1f}",
    }
