"""Error against time for kforest's three methods, SLQ, KPM and dense diagonalisation.

Each curve is a front: the least error that any tried setting reached within that time. kforest's
time is the whole call from a SciPy matrix; see `krylov` for what its rivals are spared.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks import graphs
from benchmarks.errors import Errors, Judge
from benchmarks.harness import OUTPUT, Row, Settings, duration, print_table, timed
from benchmarks.krylov import Chebyshev, Lanczos, checkpoints

FIGURE = OUTPUT / "tradeoff.png"
MAX_STEPS = 500  # of SLQ, whose quadrature soon takes longer than its steps
MAX_DENSE = 5000
FLOOR = 1e-4  # smaller errors, exact results among them, are drawn here

EFFORTS = {
    "auto": 4.0 ** np.arange(-3, 4),
    "loops": 4.0 ** np.arange(-2, 4),
    "roots": 4.0 ** np.arange(-1, 2),
}
RIVALS = {
    "SLQ, 1 probe": (Lanczos, [1]),
    "SLQ, 8 or 48 probes": (Lanczos, [8, 48]),
    "KPM, 1 to 48 probes": (Chebyshev, [1, 8, 48]),
}

Points = list[tuple[float, float, float]]  # seconds, bulk error, low error


def run(settings: Settings) -> None:
    time_limit = settings.pick(1.5, quick=0.1)
    large = graphs.large(settings.quick)
    catalogue = {"mesh": graphs.SMALL["mesh"]} | {
        name: large[name] for name in ("torus", "internet", "dense")
    }
    figure = Figure(figsize=(3.1 * len(catalogue), 6.2), layout="constrained")
    columns = figure.subplots(2, len(catalogue), sharex="col", sharey="row").T
    rows = []
    for axes, (name, make) in zip(columns, catalogue.items(), strict=True):
        judge = Judge(make())
        curves = {method: list(ours(judge, method, time_limit)) for method in EFFORTS}
        curves |= {rival: list(theirs(judge, rival, time_limit)) for rival in RIVALS}
        n, n_edges = judge.adjacency.shape[0], judge.adjacency.nnz // 2
        if n <= MAX_DENSE:
            curves["diagonalisation"] = [(timed(graphs.diagonalised, judge.adjacency)[0], 0, 0)]
        axes[0].set_title(f"{name}\n{n:,} nodes, {n_edges:,} edges", fontsize="medium")
        draw(axes, curves)
        rows.append({"graph": name} | time_to_reach(Errors(0.01, 0.05), curves))

    for ax, measure in zip(columns[0], Errors._fields, strict=True):
        ax.set_ylabel(f"{measure} error (%)")
    figure.legend(handles=columns[0, 0].lines, loc="outside lower center", ncols=7, frameon=False)
    FIGURE.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(FIGURE, dpi=130)
    print_table(
        "The least time to a bulk error of 1% and a low error of 5%, on one thread. A dash means"
        f" that no setting got there; each was raised until it took about {duration(time_limit)},"
        f" or {MAX_STEPS} steps of SLQ. The curves are in ``{FIGURE}``.",
        rows,
    )


def ours(judge: Judge, method: str, time_limit: float) -> Iterator[tuple[float, ...]]:
    seconds = 0.0
    for effort in EFFORTS[method]:
        is_slow = method == "roots" or seconds > time_limit / 10
        seconds, errors, _ = judge.trial(1 if is_slow else 3, method=method, effort=effort)
        yield seconds, *errors
        if seconds > time_limit / 2:
            break


def theirs(judge: Judge, rival: str, time_limit: float) -> Iterator[tuple[float, ...]]:
    method, probe_counts = RIVALS[rival]
    for n_probes in probe_counts:
        for point in checkpoints(method, judge, n_probes=n_probes, spacing=1.5):
            yield from ((point.seconds, *errors) for errors in point.readings)
            if point.seconds > time_limit or (method is Lanczos and point.n_steps >= MAX_STEPS):
                break


def time_to_reach(goal: Errors, curves: dict[str, Points]) -> Row:
    row = {}
    for name, points in curves.items():
        times = [seconds for seconds, *errors in points if Errors(*errors).within(goal)]
        row[name] = duration(min(times)) if times else "–"
    return row


def draw(axes: list[Axes], curves: dict[str, Points]) -> None:
    for name, points in curves.items():
        seconds, *errors = np.transpose(sorted(points))
        for ax, error in zip(axes, errors, strict=True):
            front = 100 * np.maximum(np.minimum.accumulate(error), FLOOR)
            is_last = np.r_[np.diff(seconds) > 0, True]  # of the readings of one run
            style = "o-" if name in EFFORTS else "--" if name in RIVALS else "k*"
            ax.loglog(seconds[is_last], front[is_last], style, label=name, markersize=5)
            ax.set_ylim(70 * FLOOR, 200)
            ax.yaxis.set_major_formatter("{x:g}")
            ax.grid(alpha=0.3)
    axes[-1].set_xlabel("seconds")
