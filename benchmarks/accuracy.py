"""Errors and intervals on graphs of many kinds that are small enough to diagonalise."""

from collections.abc import Iterator

import numpy as np

import kforest as kf
from benchmarks import graphs
from benchmarks.errors import FIRST_LOW_RANK, Errors, Judge
from benchmarks.harness import Row, Settings, Table, duration, size


def tables(settings: Settings) -> Iterator[Table]:
    names = settings.pick(list(graphs.SMALL), quick=["minnesota", "path"])
    yield Table(
        'The default call on one thread, and ``method="loops"``: medians of three seeds. Coverage'
        " and mean width are those of the default call's 95% interval for the CDF.",
        rows(names),
    )


def rows(names: list[str]) -> Iterator[Row]:
    all_errors = []
    for name in names:
        case = graphs.SMALL[name]()
        judge = Judge(case)
        default, loops = judge.trial(), judge.trial(method="loops")
        intervals = [interval(spectrum, case, judge.n_zero) for spectrum in default.spectra]
        coverage, width = np.mean(intervals, axis=0)
        all_errors.append((default.errors, loops.errors))
        yield {
            "graph": name,
            **size(case.adjacency),
            "time": duration(default.seconds),
            **default.errors.cells(),
            "coverage": f"{coverage:.0%}",
            "width": f"{width:.3f}",
            **loops.errors.cells("loops, "),
        }
    default, loops = np.median(all_errors, axis=0)
    yield {"graph": "median", **Errors(*default).cells(), **Errors(*loops).cells("loops, ")}


def interval(spectrum: kf.Spectrum, case: graphs.Case, n_zero: int) -> tuple[float, float]:
    """The share of log-spaced points at which the interval holds the truth, and its mean width."""
    values = case.eigenvalues
    t = np.geomspace(values[n_zero + FIRST_LOW_RANK], values[-1], 100)
    t *= 0.99  # or the ends would be eigenvalues, where rounding decides the count
    truth = np.searchsorted(values, t, side="right") / len(values)
    lower, upper = spectrum.cdf_interval(t)
    return np.mean((lower - 1e-9 <= truth) & (truth <= upper + 1e-9)), np.mean(upper - lower)
