"""The default call on large graphs, against the time that SLQ and KPM need to be as accurate."""

from collections.abc import Iterator
from statistics import geometric_mean

import numpy as np

from benchmarks import graphs
from benchmarks.errors import Errors, Judge
from benchmarks.harness import Row, Settings, Table, duration, ratio, size
from benchmarks.krylov import Chebyshev, Lanczos, checkpoints, race

GOOD_ENOUGH = Errors(bulk=0.001, low=0.01)  # a rival never has to do better than this
PATIENCE = 5  # times kforest's time: after that a rival is given up, to keep the run short
RIVALS = {"SLQ": Lanczos, "KPM": Chebyshev}


def tables(settings: Settings) -> Iterator[Table]:
    yield Table(
        "``estimate_spectrum`` from a SciPy matrix on one thread, against SLQ and KPM with 1 or 8"
        " probes, stopped once they match both its errors (or reach"
        f" {GOOD_ENOUGH}). In brackets, probes × steps."
        " After a >, the rival was given up short of a match, so the means are lower bounds.",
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
            runs = (checkpoints(method, judge, n_probes=n) for n in (1, 8))
            point, matched = race(runs, goal, time_limit)
            ratios[rival].append(point.seconds / seconds)
            row[rival] = f"{duration(point.seconds)} ({point.setting})"
            row[f"{rival} ratio"] = f"{'' if matched else '> '}{ratio(ratios[rival][-1])}"
        yield row
    means = {f"{rival} ratio": ratio(geometric_mean(ratios[rival])) for rival in RIVALS}
    yield {"graph": "geometric mean", **means}
