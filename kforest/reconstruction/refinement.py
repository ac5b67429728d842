"""Where to count next: the shifts that most reduce the error of the eigenvalues, rank by rank."""

import numpy as np

from kforest._support.typing import FloatArray, IntArray

MAX_SPLITS = 7  # of one cell in one round
JITTER = 0.05  # of the spacing of new shifts, which keeps one from failing twice
# The weights of the ranks: 1 in all for the bulk, this much for the logarithm of the rank from the
# bottom and from the top, and this much for the first and for the last eigenvalue.
LOW_END, HIGH_END, EXTREME = 1.3, 0.05, 0.25


def importance(counts: FloatArray, n: float, low_end: float = LOW_END) -> FloatArray:
    """The weight of the eigenvalues between successive counts."""
    ends = low_end * np.log1p(counts) - HIGH_END * np.log1p(n - counts)
    extremes = EXTREME * (np.minimum(counts, 1) + np.maximum(counts - (n - 1), 0))
    return np.asarray(np.diff(counts / n + ends / np.log1p(n) + extremes))


def allot(errors: FloatArray, n_shifts: int) -> IntArray:
    """Share out shifts among cells. With k of them, a cell's error falls to 1 / (k + 1)."""
    k = np.arange(1, MAX_SPLITS + 1)
    gains = (errors[:, None] / (k * (k + 1))).ravel()
    best = np.argsort(-gains, kind="stable")[:n_shifts]
    return np.bincount(best[gains[best] > 0] // MAX_SPLITS, minlength=len(errors))


def split(t: FloatArray, n_shifts: IntArray, rng: np.random.Generator) -> FloatArray:
    """Cut each cell evenly in log t, but for a jitter."""
    cell = np.repeat(np.arange(len(n_shifts)), n_shifts)
    place = np.arange(1, len(cell) + 1) - (np.cumsum(n_shifts) - n_shifts)[cell]
    share = (place + rng.uniform(-JITTER, JITTER, len(cell))) / (n_shifts[cell] + 1)
    return np.asarray(t[cell] * (t[cell + 1] / t[cell]) ** share)
