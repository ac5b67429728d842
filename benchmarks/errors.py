"""How far an estimated spectrum is from the exact one."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

import kforest as kf
from benchmarks.graphs import Case
from benchmarks.harness import ONE_THREAD, Row, timed

MAX_BULK_RANKS = 20_000
FIRST_LOW_RANK, N_LOW_RANKS = 20, 40
LEAST_RATIO = 1e-16  # of estimate to truth, so that an estimate of 0 has a finite error


class Errors(NamedTuple):
    """The mean |log(estimate / truth)| of the non-zero eigenvalues, rank by rank.

    `bulk` is over evenly spaced ranks, `low` over 40 log-spaced ones from 20 to a tenth of all.
    """

    bulk: float
    low: float

    def within(self, goal: "Errors") -> bool:
        return self.bulk <= goal.bulk and self.low <= goal.low

    def __str__(self) -> str:
        return f"{100 * self.bulk:g}% bulk, {100 * self.low:g}% low"

    def cells(self, prefix: str = "") -> Row:
        return {f"{prefix}bulk": f"{self.bulk:.2%}", f"{prefix}low": f"{self.low:.1%}"}


GOALS = {"rough": Errors(0.01, 0.05), "fine": Errors(0.0025, 0.02)}


class Judge:
    """Scores estimates of one graph's eigenvalues at `ranks`."""

    def __init__(self, case: Case) -> None:
        self.adjacency = case.adjacency
        self.n_zero, self.components = connected_components(case.adjacency, directed=False)
        n = len(case.eigenvalues) - self.n_zero
        self._n_bulk = min(n, MAX_BULK_RANKS)
        bulk = ((np.arange(self._n_bulk) + 0.5) * n / self._n_bulk).astype(int)
        ranks = np.r_[
            bulk, np.unique(np.geomspace(FIRST_LOW_RANK, n / 10, N_LOW_RANKS).astype(int))
        ]
        self.levels = (ranks + 0.5) / n  # the same ranks, as quantiles of the non-zero eigenvalues
        self.ranks = ranks + self.n_zero
        self.largest = case.eigenvalues[-1]
        self._truth = case.eigenvalues[self.ranks]

    def errors(self, estimates: np.ndarray) -> Errors:
        gaps = np.abs(np.log(np.maximum(estimates / self._truth, LEAST_RATIO)))
        return Errors(gaps[: self._n_bulk].mean(), gaps[self._n_bulk :].mean())

    def trial(self, n_seeds: int = 3, **options: Any) -> "Trial":
        """Run `estimate_spectrum` on one thread, from the SciPy matrix."""
        estimate = partial(kf.estimate_spectrum, self.adjacency, **ONE_THREAD)
        runs = [timed(estimate, rng=seed, **options) for seed in range(n_seeds)]
        times, spectra = zip(*runs, strict=True)
        errors = [self.errors(spectrum.eigenvalues(self.ranks)) for spectrum in spectra]
        return Trial(np.median(times), Errors(*np.median(errors, axis=0)), spectra)


class Trial(NamedTuple):
    """Medians over seeds, and the spectra that they come from."""

    seconds: float
    errors: Errors
    spectra: tuple[kf.Spectrum, ...]
