"""What is known of the counting function N(t), and how several sources of it combine."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kforest._support.options import normal_quantile
from kforest._support.typing import BoolArray, FloatArray

# Bands are kept at two confidence levels. A spectrum's band is the line through the two, in z.
CONFIDENCES = 0.95, 0.9999
Z = np.array([normal_quantile(level) for level in CONFIDENCES])[:, None, None]
OUTWARD = np.array([[-1.0], [1.0]])

Ends: TypeAlias = tuple[float, float]

INTERPOLATION = 1 / 8  # of the count between two points: the error of a line through them
FRACTION = 1e-6  # of an eigenvalue: what rounding may add to a whole count
SURE = 0.01  # the error that an exact count is weighed by
SUSPECT = 1.5  # a part that is wrong at t is not believed within this factor of t
DISCOUNT = 10  # of the error of counts that a model has also fitted
CLOSE = 1.1  # the ratio of the bounds on an eigenvalue that counts as found
SPARSE_CELL = 4  # eigenvalues, up to which those between two points are placed one by one


@dataclass(frozen=True)
class Counts:
    """The number of positive eigenvalues up to each of the ascending points `t`.

    Attributes
    ----------
    estimate, error : ndarray
        The count, linear between points, and the scale of its error.
    band : ndarray
        Indexed [confidence, lower or upper, point]. Between two points only monotonicity is known.
    source : str
        The measurement's name, for users.
    q_min : float
        How far down it tells eigenvalues apart.
    """

    t: FloatArray
    estimate: FloatArray
    error: FloatArray
    band: FloatArray
    source: str
    q_min: float

    @classmethod
    def exact(cls, t: FloatArray, counts: FloatArray, source: str) -> Counts:
        return cls(t, counts, np.zeros(len(t)), np.tile(counts, (2, 2, 1)), source, t[0])

    def band_at(self, t: FloatArray, n: int) -> FloatArray:
        """The band at any points, for `n` eigenvalues in all."""
        padded = np.pad(self.band, [(0, 0), (0, 0), (1, 1)], constant_values=[(0, n)])
        lower = padded[:, 0, np.searchsorted(self.t, t, side="right")]
        return np.stack([lower, padded[:, 1, np.searchsorted(self.t, t) + 1]], axis=1)

    def between(self, low: float, high: float) -> Counts:
        kept = (low <= self.t) & (self.t <= high)
        t, estimate, error = self.t[kept], self.estimate[kept], self.error[kept]
        return replace(self, t=t, estimate=estimate, error=error, band=self.band[..., kept])

    def flat_to(self, high: float) -> Counts:
        """With the last count again at `high`."""
        rows = np.append(np.arange(len(self.t)), -1)
        estimate, error, band = self.estimate[rows], self.error[rows], self.band[..., rows]
        return replace(self, t=np.append(self.t, high), estimate=estimate, error=error, band=band)

    def as_bounds(self) -> Counts:
        """The same band, with an estimate that counts only where no other does."""
        return replace(self, error=DISCOUNT * (self.error + 1))

    def is_resolved_below(self, high: float) -> bool:
        """Whether the eigenvalues below `high` are counted closely, and the first is located."""
        last = min(int(np.searchsorted(self.t, high)), len(self.t) - 1)
        lower, upper = self.band[0, :, : last + 1]
        if upper[-1] == 0:
            return True
        none, some = self.around(1)
        is_counted = np.all(upper[1:] <= CLOSE**2 * (lower[:-1] + SPARSE_CELL))
        return bool(some < CLOSE * none and is_counted)

    def around(self, ranks: ArrayLike) -> FloatArray:
        """The two ends of the band's interval for the eigenvalue of each rank, from 1."""
        t, (lower, upper) = np.r_[0, self.t, np.inf], self.band[0]
        return np.array([t[np.searchsorted(upper, ranks)], t[np.searchsorted(lower, ranks) + 1]])

    def blurred(self, relative_error: FloatArray, n: int) -> Counts:
        """These counts, as those of `n` eigenvalues that may each be that far off in log t."""
        t = self.t
        left, right = t * np.exp(-relative_error), t * np.exp(relative_error)
        points = np.unique([left, t, right] if relative_error.any() else t)
        lower = replace(self, t=right).band_at(points, n)[:, 0]
        upper = replace(self, t=np.maximum.accumulate(left)).band_at(points, n)[:, 1]
        estimate, moved = (np.interp(points, each, self.estimate) for each in (t, right))
        error = np.hypot(np.interp(points, t, self.error), (estimate - moved) / 2)
        error[points > t[-1]] = n
        band = np.stack([lower, upper], axis=1)
        return Counts(points, estimate, error, band, self.source, self.q_min)


def monotone(band: FloatArray, n: int) -> FloatArray:
    """Tighten a band to whole numbers that ascend from 0 to `n`."""
    lower = np.maximum.accumulate(np.ceil(band[:, 0] - FRACTION), axis=-1)
    # A probe may be blind to an eigenvector, but sees none that is not there.
    upper = np.maximum(np.floor(band[:, 1] + FRACTION), lower > 0)
    upper = np.minimum.accumulate(upper[:, ::-1], axis=-1)[:, ::-1]
    return np.sort(np.stack([lower, upper], axis=1).clip(0, n), axis=1)


def combine(parts: Sequence[Counts], n: int, low: float, high: float, ends: Ends) -> Counts:
    """Intersect the bands, and average the estimates by their precision, within that band.

    All `n` eigenvalues lie in (low, high], and the estimate, though not the band, within `ends`.
    Near where a part's usual band misses the earlier parts', its strict band stands in. Near where
    even that misses, the part is ignored.
    """
    from scipy.optimize import isotonic_regression

    t = np.unique(np.concatenate([[low, high], ends, *(part.t for part in parts)]).clip(low, high))
    band = np.tile([[0.0], [n]], (2, 1, len(t)))
    band[:, 1, 0], band[:, 0, -1] = 0, n
    total, precision = np.zeros((2, len(t)))
    for part in parts:
        own = part.band_at(t, n)
        is_doubted, is_wrong = (_near(t, _conflicts(band[i], own[i])) for i in (0, 1))
        is_unresolved = t <= part.q_min  # what it says there is one claim, and is void as a whole
        if part.q_min < np.inf and is_wrong[is_unresolved].any():
            is_wrong |= is_unresolved
        own = np.where(is_doubted, own[1], own)
        met = np.stack([np.maximum(band, own)[:, 0], np.minimum(band, own)[:, 1]], axis=1)
        band = np.where(~is_wrong & (met[:, :1] <= met[:, 1:]), met, band)
        cell = np.searchsorted(part.t, t)
        step = np.diff(part.estimate, prepend=-n, append=2 * n)[cell]
        error = np.interp(t, part.t, part.error) + INTERPOLATION * step * ~np.isin(t, part.t) + SURE
        error[is_wrong] = n
        total += np.interp(t, part.t, part.estimate) / error**2
        precision += 1 / error**2
    band = monotone(band, n)
    band[1] = np.sort(band.reshape(4, -1), axis=0)[[0, -1]]
    estimate = isotonic_regression(total / precision, weights=precision).x
    estimate = np.where(t <= ends[0], 0, np.where(t >= ends[1], n, estimate)).clip(*band[0])
    return Counts(t, estimate, precision**-0.5, band, "", min(part.q_min for part in parts))


def _conflicts(band: FloatArray, other: FloatArray) -> BoolArray:
    return np.asarray(np.maximum(band[0], other[0]) > np.minimum(band[1], other[1]) + FRACTION)


def _near(t: FloatArray, is_marked: BoolArray) -> BoolArray:
    marked = np.append(t[is_marked], np.inf)
    return np.asarray(marked[np.searchsorted(marked, t / SUSPECT)] <= t * SUSPECT)


def sources(lists: Iterable[str]) -> str:
    """Join lists of names that commas separate, with each name once."""
    return ", ".join(dict.fromkeys(name for names in lists for name in names.split(", ") if name))


def whole(counts: Counts) -> Counts:
    """Make the counts whole numbers, with a step for each eigenvalue where they are few.

    A gap is then flat, and no fraction of an eigenvalue lies below the first.
    """
    t, estimate = counts.t, counts.estimate
    rounded = np.floor(estimate + 0.5)
    sizes = np.diff(rounded).astype(np.int64)
    is_step = np.nextafter(t[:-1], np.inf) == t[1:]
    sizes[(sizes > SPARSE_CELL) | is_step] = 0
    cell = np.repeat(np.arange(len(sizes)), sizes)
    before = rounded[cell] + np.arange(len(cell)) - (np.cumsum(sizes) - sizes)[cell]
    share = (before + 0.5 - estimate[cell]) / np.diff(estimate)[cell]
    steps = np.clip(t[cell] + share * np.diff(t)[cell], t[cell], t[cell + 1])
    position = np.repeat(cell + 1, 2)
    sides = np.stack([counts.band[:, 0, position - 1], counts.band[:, 1, position]], axis=1)
    band = counts.band.copy()
    band[:, 1, :-1] = np.where(is_step, band[:, 1, 1:], band[:, 1, :-1])
    return replace(
        counts,
        t=np.insert(np.r_[np.where(is_step, t[1:], t[:-1]), t[-1]], position, np.repeat(steps, 2)),
        estimate=np.insert(rounded, position, np.c_[before, before + 1].ravel()),
        error=np.insert(counts.error, position, counts.error[position]),
        band=np.insert(band, position, sides, axis=2),
    )


def linear_band(band: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Bounds and standard errors that give the first band, and no less than the second."""
    stderr = np.max(OUTWARD * (band[1] - band[0]), axis=0, initial=0) / (Z[1] - Z[0]).item()
    return band[0] - OUTWARD * Z[0] * stderr, stderr
