"""A race with the compiled kernel polynomial method, to a rough goal and to a fine one."""

from collections.abc import Iterator
from itertools import tee
from statistics import geometric_mean

from benchmarks import graphs
from benchmarks.errors import Errors, Judge
from benchmarks.harness import Row, Settings, duration, print_table
from benchmarks.krylov import Chebyshev, checkpoints, race

GOALS = {"rough": Errors(0.01, 0.05), "fine": Errors(0.0025, 0.02)}
EFFORTS = [2.0**k for k in range(-5, 11)]
PROBE_COUNTS = 1, 8, 32
N_PASSES = 3  # checks in a row, since KPM's ripples pass one by luck. It is timed to the first
PATIENCE = 20  # times kforest's time: after that KPM is given up
TIME_LIMIT = 3.0  # seconds, for either side, which keeps the whole run under five minutes


def run(settings: Settings) -> None:
    time_limit = settings.pick(TIME_LIMIT, quick=0.05)
    goals = " and ".join(f"a {k} goal ({g.bulk:.2%}, {g.low:.0%})" for k, g in GOALS.items())
    print_table(
        f"The time on one thread to {goals} in the bulk and low errors. ``estimate_spectrum``"
        " starts from a SciPy matrix, and its effort, in brackets, is doubled from 1/32 until the"
        " median of three seeds gets there. KPM has the best of 1, 8 or 32 probes; in"
        f" brackets, probes × steps. After a >, it was given up, at {PATIENCE} times kforest's time"
        f" or at {duration(time_limit)}. A dash means that kforest's next effort would have passed"
        " that limit; the mean leaves it out.",
        rows(settings, time_limit),
    )


def rows(settings: Settings, time_limit: float) -> Iterator[Row]:
    catalogue = graphs.large(settings.quick) | graphs.slowly_mixing(settings.quick)
    ratios = []
    Judge(graphs.torus(100)).trial(1, effort=EFFORTS[0])  # the first call imports SciPy's solvers
    for name in settings.pick(list(catalogue), quick=["3-D grid", "tree"]):
        judge = Judge(catalogue[name]())
        ours = least_efforts(judge, time_limit)
        # The fine goal takes up each run of KPM where the rough one left it.
        runs = (checkpoints(Chebyshev, judge, n_probes=n, spacing=1.15) for n in PROBE_COUNTS)
        copies = zip(*(tee(each, len(GOALS)) for each in runs), strict=True)
        for (label, goal), theirs in zip(GOALS.items(), copies, strict=True):
            seconds, effort = ours.get(label, (time_limit, None))
            point, matched = race(theirs, goal, min(PATIENCE * seconds, time_limit), N_PASSES)
            sign = "" if matched else "> "
            row = {"graph": name, "goal": label, "kforest": "–", "KPM": sign + point.cell()}
            if effort:
                ratios.append(point.seconds / seconds)
                row["kforest"] = f"{duration(seconds)} ({effort:.3g})"
                row["ratio"] = f"{sign}{ratios[-1]:.1f}x"
            yield row
    if ratios:
        yield {"graph": "geometric mean", "ratio": f"{geometric_mean(ratios):.1f}x"}


def least_efforts(judge: Judge, time_limit: float) -> dict[str, tuple[float, float]]:
    """The time and the effort at which each goal is first reached, if it is."""
    found: dict[str, tuple[float, float]] = {}

    def newly_reached(errors: Errors) -> list[str]:
        return [name for name, goal in GOALS.items() if name not in found and errors.within(goal)]

    for effort in EFFORTS:
        seconds, errors, _ = judge.trial(1, effort=effort)
        if newly_reached(errors):  # only then are more seeds worth their time
            seconds, errors, _ = judge.trial(effort=effort)
            found |= dict.fromkeys(newly_reached(errors), (seconds, effort))
        if len(found) == len(GOALS) or 2 * seconds > time_limit:
            break
    return found
