"""Each kernel's time against its price in the cost model, which is how the prices are set."""

from collections.abc import Iterator

import numpy as np

import kforest as kf
from benchmarks import graphs
from benchmarks.harness import Row, Settings, Table, best_time, duration
from kforest._kernels.inertia import LANES, inertia
from kforest._kernels.lanczos import FEW_LANES, MANY_LANES, tridiagonalise
from kforest.elimination.ordering import analyse
from kforest.elimination.prices import STEP
from kforest.estimate import costs

N_STEPS = 20


def tables(settings: Settings) -> Iterator[Table]:
    catalogue = {name: graphs.SMALL[name] for name in ("mesh", "social", "internet")}
    yield Table(
        "A block of exact counts, a Lanczos step on so many vectors, and a forest: the time, and in"
        " brackets its ratio to the price in ``kforest/estimate/costs.py``.",
        rows(catalogue | graphs.large(settings.quick)),
    )


def rows(catalogue: graphs.Catalogue) -> Iterator[Row]:
    for name, make in catalogue.items():
        graph = kf.as_graph(make().adjacency)
        operator, row = graph.operator.scaled(), {"graph": name}
        if fronts := analyse(operator, *costs.elimination_limits(costs.budget(operator, 1))):
            seconds = best_time(inertia, fronts, np.geomspace(1e-3, 0.3, LANES))
            row["exact counts"] = priced(seconds, costs.exact_block(fronts))
        for n_lanes in 1, FEW_LANES, MANY_LANES:
            seconds = best_time(tridiagonalise, operator.single_precision, 0, n_lanes, N_STEPS)
            seconds /= N_STEPS + costs.START_STEPS
            row[f"step, width {n_lanes}"] = priced(seconds, costs.lanczos_step(operator, n_lanes))
        q = graphs.low_q(graph.adjacency)
        n_popped = kf.sample_forest(graph, q, rng=0).n_arrows - graph.n_nodes
        seconds = best_time(kf.sample_forest, graph, q, rng=0)
        yield row | {"forest": priced(seconds, STEP * costs.forest(operator, n_popped))}


def priced(seconds: float, price: float) -> str:
    return f"{duration(seconds)} ({seconds / price:.1f})"
