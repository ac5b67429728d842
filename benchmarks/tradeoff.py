"""Error against time for kforest's three methods, SLQ, KPM and dense diagonalisation.

Each curve is a front: the least error that any tried setting reached within that time. kforest's
time is the whole call from a SciPy matrix; see `krylov` for what its rivals are spared.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from benchmarks import graphs
from benchmarks.errors import GOALS, Errors, Judge
from benchmarks.harness import OUTPUT, Row, Settings, Table, duration, timed
from benchmarks.krylov import Chebyshev, Lanczos, Method, checkpoints

FIGURE = OUTPUT / "tradeoff.png"
MAX_STEPS = 500  # of SLQ, whose quadrature soon takes longer than its steps
MAX_DENSE = 5000  # nodes
SPACING = 1.5  # between the rivals' points: enough for a curve
FLOOR = 1e-4  # smaller errors, exact results among them, are drawn here

EFFORTS = {
    "auto": 4.0 ** np.arange(-3, 4),
    "loops": 4.0 ** np.arange(-2, 4),
    "roots": 4.0 ** np.arange(-1, 2),
}
RIVALS = {"KPM": Chebyshev, "SLQ": Lanczos}
PROBE_COUNTS = 1, 8, 48

STYLES = {
    "auto": {"label": 'kforest, default ("auto")', "color": "C0", "marker": "o", "linewidth": 2.5},
    "loops": {"label": 'kforest, forests alone ("loops")', "color": "C9", "marker": "s"},
    "roots": {"label": 'kforest, forests alone ("roots")', "color": "C2", "marker": "^"},
    "KPM": {"label": "kernel polynomial method, compiled", "color": "C3", "linestyle": "--"},
    "SLQ": {"label": "stochastic Lanczos quadrature", "color": "C1", "linestyle": "-."},
    "diagonalisation": {"label": "diagonalisation", "color": "k", "marker": "*", "linestyle": ""},
}

Points = list[tuple[float, float, float]]  # seconds, bulk error, low error


def tables(settings: Settings) -> Iterator[Table]:
    time_limit = settings.pick(1.5, quick=0.1)
    large = graphs.large(settings.quick)
    catalogue = {
        "small mesh": graphs.SMALL["mesh"],
        "torus": large["torus"],
        "internet model × ring": large["internet"],
        "dense circulant": large["dense"],
    }
    figure = Figure(figsize=(9.5, 5.6), layout="constrained")
    columns = figure.subplots(2, len(catalogue), sharex="col", sharey="row").T
    rows = []
    for axes, (title, make) in zip(columns, catalogue.items(), strict=True):
        judge = Judge(make())
        curves = {method: list(ours(judge, method, time_limit)) for method in EFFORTS}
        curves |= {rival: list(theirs(judge, kind, time_limit)) for rival, kind in RIVALS.items()}
        n, n_edges = judge.adjacency.shape[0], judge.adjacency.nnz // 2
        if n <= MAX_DENSE:
            curves["diagonalisation"] = [(timed(graphs.diagonalised, judge.adjacency)[0], 0, 0)]
        axes[0].set_title(f"{title}\n{n:,} nodes\n{n_edges:,} edges", fontsize="medium")
        draw(axes, curves)
        rows.append({"graph": title} | time_to_reach(GOALS["rough"], curves))

    columns[0, 0].set_ylabel("error in the bulk")
    columns[0, 1].set_ylabel("error at the low end")
    figure.legend(handles=columns[0, 0].lines, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(FIGURE, dpi=130)
    yield Table(
        f"The least time to errors of {GOALS['rough']}, on one thread. A dash means"
        f" that no setting got there; each was raised until it took about {duration(time_limit)},"
        f" or {MAX_STEPS} steps of SLQ. The curves are in ``{FIGURE}``.",
        rows,
    )


def ours(judge: Judge, method: str, time_limit: float) -> Iterator[tuple[float, ...]]:
    """Raise the effort. A quick run is noisy and cheap, so it is the median of three."""
    seconds = 0.0
    for effort in EFFORTS[method]:
        is_slow = method == "roots" or seconds > time_limit / 10
        seconds, errors, _ = judge.trial(1 if is_slow else 3, method=method, effort=effort)
        yield seconds, *errors
        if seconds > time_limit / 2:
            break


def theirs(judge: Judge, method: Method, time_limit: float) -> Iterator[tuple[float, ...]]:
    for n_probes in PROBE_COUNTS:
        for point in checkpoints(method, judge, n_probes=n_probes, spacing=SPACING):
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
        zorder = 3 if name == "auto" else 2
        for ax, error in zip(axes, errors, strict=True):
            front = 100 * np.maximum(np.minimum.accumulate(error), FLOOR)
            is_last = np.r_[np.diff(seconds) > 0, True]  # of the readings of one run
            ax.loglog(seconds[is_last], front[is_last], zorder=zorder, **STYLES[name])
    for ax in axes:
        ax.set_ylim(70 * FLOOR, 200)
        ax.yaxis.set_major_formatter(lambda y, _: f"{y:g}%" if y > 200 * FLOOR else f"≤ {y:g}%")
        ax.tick_params(labelsize="small")
        ax.xaxis.set_major_locator(LogLocator(numticks=5))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.grid(alpha=0.3)
    axes[-1].set_xlabel("seconds")
