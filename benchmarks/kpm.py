"""A race with the compiled kernel polynomial method, to a rough goal and to a fine one."""

from collections.abc import Iterator
from itertools import tee
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks import graphs
from benchmarks.errors import GOALS, Judge
from benchmarks.harness import Row, Settings, Table, duration, ratio, size
from benchmarks.krylov import Chebyshev, checkpoints, race

EFFORTS = [2.0**k for k in range(-5, 11)]
PROBE_COUNTS = 1, 8, 32
N_PASSES = 3  # checks in a row, since KPM's ripples pass one by luck. It is timed to the first
PATIENCE = 20  # times kforest's time: after that KPM is given up
TIME_LIMIT = 3.0  # seconds, for either side, which keeps this part to a few minutes


class Result(NamedTuple):
    """One side's time to a goal, or the time at which it was given up."""

    seconds: float
    reached: bool
    setting: str

    def cell(self) -> str:
        return ("" if self.reached else "> ") + duration(self.seconds)


def tables(settings: Settings) -> Iterator[Table]:
    time_limit = settings.pick(TIME_LIMIT, quick=0.05)
    catalogue = graphs.large(settings.quick) | graphs.slowly_mixing(settings.quick)
    times, chosen, ratios = [], [], {goal: [] for goal in GOALS}
    Judge(graphs.torus(100)).trial(1, effort=EFFORTS[0])  # the first call imports SciPy's solvers
    for name in settings.pick(list(catalogue), quick=["3-D grid", "tree"]):
        judge = Judge(catalogue[name]())
        times.append({"graph": name, **size(judge.adjacency)})
        chosen.append({"graph": name})
        for goal, ours, theirs in races(judge, time_limit):
            times[-1] |= cells(goal, ours, theirs)
            chosen[-1] |= {f"{goal}: kforest": ours.setting, f"{goal}: KPM": theirs.setting}
            if ours.reached or theirs.reached:
                ratios[goal].append(theirs.seconds / ours.seconds)
    means = {f"{goal}: ratio": ratio(geometric_mean(r)) for goal, r in ratios.items() if r}
    goals = " and ".join(f"a {name} goal ({goal})" for name, goal in GOALS.items())
    yield Table(
        f"The time on one thread to {goals}, and KPM's over kforest's. A time after a > is where"
        " that side was given up, which makes the ratio a bound. The means take a bound as it"
        " stands, and leave out a goal that neither side reached.",
        [*times, {"graph": "geometric mean", **means}],
    )
    yield Table(
        "The settings behind those times. kforest starts from a SciPy matrix, and its effort is"
        f" doubled from 1/{1 / EFFORTS[0]:.0f} until the median of three seeds gets there, or twice"
        f" its time would pass {duration(time_limit)}. KPM has the best of 1, 8 or 32 probes,"
        f" shown as probes × steps, and is given up at that limit or at {PATIENCE} times kforest's"
        " time.",
        chosen,
    )


def cells(goal: str, ours: Result, theirs: Result) -> Row:
    shown = ratio(theirs.seconds / ours.seconds)
    if not theirs.reached:
        shown = f"> {shown}" if ours.reached else "–"
    elif not ours.reached:
        shown = f"< {shown}"
    return {f"{goal}: kforest": ours.cell(), f"{goal}: KPM": theirs.cell(), f"{goal}: ratio": shown}


def races(judge: Judge, time_limit: float) -> Iterator[tuple[str, Result, Result]]:
    """Yield each goal's name, kforest's result and KPM's."""
    ours = least_efforts(judge, time_limit)
    # The fine goal takes up each run of KPM where the rough one left it.
    runs = (checkpoints(Chebyshev, judge, n_probes=n) for n in PROBE_COUNTS)
    copies = zip(*(tee(each, len(GOALS)) for each in runs), strict=True)
    for (name, goal), theirs in zip(GOALS.items(), copies, strict=True):
        limit = min(PATIENCE * ours[name].seconds, time_limit)
        point, reached = race(theirs, goal, limit, N_PASSES)
        yield name, ours[name], Result(point.seconds, reached, point.setting)


def least_efforts(judge: Judge, time_limit: float) -> dict[str, Result]:
    """For each goal, the first effort that reaches it, or else the last that was tried."""
    results: dict[str, Result] = {}
    left = GOALS
    for effort in EFFORTS:
        seconds, errors, _ = judge.trial(1, effort=effort)
        if any(map(errors.within, left.values())):  # only then are more seeds worth their time
            seconds, errors, _ = judge.trial(effort=effort)
        for name, goal in left.items():
            results[name] = Result(seconds, errors.within(goal), f"{effort:.3g}")
        left = {name: goal for name, goal in left.items() if not results[name].reached}
        if not left or 2 * seconds > time_limit:
            break
    return results
