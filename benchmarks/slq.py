"""The default call on large graphs, against the time that SLQ and KPM need to be as accurate."""

from collections.abc import Iterator
from statistics import geometric_mean

import numpy as np

from benchmarks import graphs
from benchmarks.errors import Errors, Judge
from benchmarks.harness import Row, Settings, duration, print_table, size
from benchmarks.krylov import Chebyshev, Lanczos, checkpoints, race

GOOD_ENOUGH = Errors(bulk=0.001, low=0.01)  # a rival never has to do better than this
PATIENCE = 5  # times kforest's time: after that a rival is given up, to keep the run short
RIVALS = {"SLQ": Lanczos, "KPM": Chebyshev}


def run(settings: Settings) -> None:
    print_table(
        "``estimate_spectrum`` from a SciPy matrix on one thread, against SLQ and KPM with 1 or 8"
        " probes, stopped once they match both its errors (or reach"
        f" {GOOD_ENOUGH.bulk:.1%} and {GOOD_ENOUGH.low:.0%}). In brackets, probes × steps."
        " After a >, the rival was given up short of a match.",
        rows(settings),
    )


def rows(settings: Settings) -> Iterator[Row]:
    catalogue = graphs.large(settings.quick)
    ratios: dict[str, list[float]] = {rival: [] for rival in RIVALS}
    for name in settings.pick(list(catalogue), quick=["torus", "dense"]):
        judge = Judge(catalogue[name]())
        seconds, errors, _ = judge.trial()
        row = {"graph": name, **size(judge.adjacency), **errors.cells(), "time": duration(seconds)}
        goal = Errors(*np.maximum(errors, GOOD_ENOUGH))
        time_limit = settings.pick(PATIENCE, quick=1) * seconds
        for rival, method in RIVALS.items():
            runs = (checkpoints(method, judge, n_probes=n, spacing=1.15) for n in (1, 8))
            point, matched = race(runs, goal, time_limit)
            ratios[rival].append(point.seconds / seconds)
            row[rival] = point.cell()
            row[f"{rival} ratio"] = f"{'' if matched else '> '}{ratios[rival][-1]:.1f}x"
        yield row
    means = {f"{rival} ratio": f"{geometric_mean(ratios[rival]):.1f}x" for rival in RIVALS}
    yield {"graph": "geometric mean", **means}
