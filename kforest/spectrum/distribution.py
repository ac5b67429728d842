"""Exactly known eigenvalues, and a piecewise linear count of the others."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from kforest._support.options import normal_quantile
from kforest._support.typing import FloatArray, IntArray, Laplacian
from kforest.spectrum.atoms import SWAMPED, relative_tolerance, tally
from kforest.spectrum.fields import checked_fields

D = TypeVar("D", bound="Distribution")

LEAST_WINDOW = 0.01  # of the density, relative, where the quartiles are equal and give no width
GAUSS_POINTS = 6  # between two knots, for a trace: its error is then far below the estimate's
LEAST_POSITIVE = 1e-300  # stands for an eigenvalue that is only known not to be 0


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Distribution:
    """The fields of a `Spectrum`, which documents them, and the numbers that they give."""

    atoms: FloatArray
    multiplicities: IntArray
    knots: FloatArray = field(default_factory=lambda: np.empty(0))
    counts: FloatArray = field(default_factory=lambda: np.empty(0))
    bounds: FloatArray = field(default_factory=lambda: np.empty((2, 0)))
    stderr: FloatArray = field(default_factory=lambda: np.empty(0))
    q_min: float = 0.0
    method: str = "exact"
    laplacian: Laplacian | None = "combinatorial"
    measurements: str = ""

    def __post_init__(self) -> None:
        self.__setstate__(self.__getstate__())

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(checked_fields(**state))

    @classmethod
    def from_eigenvalues(
        cls,
        values: ArrayLike,
        *,
        method: str = "exact",
        laplacian: Laplacian | None = "combinatorial",
    ) -> Self:
        """The spectrum whose eigenvalues are exactly `values`, in any order and of any sign.

        If one is negative by more than rounding, they are no Laplacian's and `laplacian` is None.
        """
        atoms, multiplicities = tally(values)
        if len(atoms) and atoms[0] < -SWAMPED * atoms[-1]:
            laplacian = None
        return cls(atoms=atoms, multiplicities=multiplicities, method=method, laplacian=laplacian)

    @property
    def n_nodes(self) -> int:
        """The number of eigenvalues."""
        return int(self._atom_ranks[-1]) + self._n_estimated

    def cdf(self, t: ArrayLike) -> FloatArray:
        """The fraction of eigenvalues that are at most `t`: F(t) = #{j : λ_j ≤ t} / n."""
        t = _numbers(t)
        return (self._atoms_up_to(t) + self._estimated_up_to(t)) / self.n_nodes

    def cdf_interval(
        self, t: ArrayLike, *, confidence: float = 0.95
    ) -> tuple[FloatArray, FloatArray]:
        """Lower and upper ends of an interval that holds F(t) with this `confidence`, at each t.

        It allows for what the data cannot resolve as well as for noise.
        """
        t = _numbers(t)
        known, (below, above) = self._atoms_up_to(t), self._band_between_knots(t, confidence)
        return (known + below) / self.n_nodes, (known + above) / self.n_nodes

    def count(self, a: ArrayLike, b: ArrayLike) -> FloatArray:
        """The number of eigenvalues with a ≤ λ ≤ b. A graph has ``count(0, 0)`` components."""
        a, b = _numbers(a, "a"), _numbers(b, "b")
        if np.any(a > b):
            raise ValueError("count(a, b) needs a <= b")
        estimated = self._estimated_up_to(b) - self._estimated_below(a)
        return np.asarray(self._count_of_atoms(a, b) + estimated)[()]

    def density(self, t: ArrayLike) -> FloatArray:
        """The fraction of eigenvalues per unit of λ around `t`.

        This is (F(t e^h) - F(t e^-h)) / (2 h t), where the window h follows the Freedman-Diaconis
        rule for log λ. So a repeated eigenvalue is a narrow peak, and the density integrates to
        the fraction of eigenvalues that are not zero. If some are negative, it is
        (F(t + h) - F(t - h)) / 2h instead, with that rule for λ, and integrates to 1.
        """
        t = _numbers(t)
        if self._has_negatives:
            n = self.n_nodes
            least, low, high, most = self.eigenvalues([0, n // 4, 3 * n // 4, -1])
            window = (high - low) / np.cbrt(n) or LEAST_WINDOW * (most - least or -least)
            return np.asarray((self.cdf(t + window) - self.cdf(t - window)) / (2 * window))[()]
        n_zero = int(self.count(0, 0))
        window = LEAST_WINDOW
        if n_positive := self.n_nodes - n_zero:
            low, high = self.eigenvalues([n_zero + n_positive // 4, n_zero + 3 * n_positive // 4])
            window = np.log(high / low) / np.cbrt(n_positive) or window
        mass = self.cdf(t * np.exp(window)) - self.cdf(t * np.exp(-window))
        return np.asarray(mass / np.where(t > 0, 2 * window * t, 1.0))[()]

    def eigenvalues(self, ranks: ArrayLike | None = None) -> FloatArray:
        """The eigenvalues at the given `ranks`, or all n in ascending order.

        Ranks index as in a list: 0 is the smallest eigenvalue and -1 the largest. An eigenvalue
        that is not known exactly is a quantile of the estimate.
        """
        if ranks is None:
            known = np.repeat(self.atoms, self.multiplicities)
            values = np.concatenate([known, self._quantiles(np.arange(self._n_estimated))])
            values.sort(kind="stable")  # merges the two ascending runs in linear time
            return values
        ranks = _ranks(ranks, self.n_nodes)
        n_between = np.ceil(self._estimated_up_to(self.atoms) - 0.5)
        n_passed = np.searchsorted(self._atom_ranks[1:] + n_between, ranks, side="right")
        # Past the atoms that lie wholly below it, a rank holds the next atom or the next quantile.
        is_atom = ranks >= np.append(self._atom_ranks[:-1] + n_between, np.inf)[n_passed]
        quantiles = self._quantiles(ranks - self._atom_ranks[n_passed])
        return np.where(is_atom, np.append(self.atoms, np.inf)[n_passed], quantiles)[()]

    def trace(self, f: Callable[[FloatArray], ArrayLike]) -> Any:
        """The sum Σ_j f(λ_j), for a real function `f` that acts on each entry of a 1-D array.

        If `f` returns rows of values, as ``lambda x: x ** np.c_[1:4]`` does, each row has its sum.
        """
        points, weights = self._quadrature
        values = np.asarray(f(points.copy()))
        if values.shape[-1:] not in ((), (1,), points.shape):
            raise ValueError(
                f"f must return a value for each of its {len(points)} arguments along the last "
                f"axis, but returned the shape {values.shape}"
            )
        sums = np.sum(weights * values, axis=-1)
        return sums if sums.ndim else float(sums)

    def heat_trace(self, t: ArrayLike) -> FloatArray:
        """The trace of the heat kernel, Σ_j exp(-t λ_j): the NetLSD signature, not normalised."""
        times = _numbers(t)
        if not np.all((times >= 0) & (times < np.inf)):
            raise ValueError("the times t must be finite and not negative")
        points, weights = self._quadrature
        return np.reshape([weights @ np.exp(-s * points) for s in times.flat], times.shape)[()]

    def entropy(self) -> float:
        """The von Neumann entropy -Σ_j p_j log p_j, with p_j = λ_j / Σλ; 0 without edges."""
        if self._has_negatives:
            raise ValueError(
                "the entropy needs eigenvalues that are not negative, "
                f"but the least is {self.eigenvalues(0):.4g}"
            )
        points, weights = self._quadrature
        p = points / (weights @ points or 1)
        return float(weights[p > 0] @ (p[p > 0] * -np.log(p[p > 0])))

    def distance(self, other: Distribution) -> float:
        """The Wasserstein-1 distance ``∫ |F − G| dt`` between two distributions of eigenvalues.

        For graphs of one size, it is the mean of ``|λ_j − μ_j|`` over the ranks.
        """
        if not isinstance(other, Distribution):
            raise TypeError(f"other must be a Spectrum, not {type(other).__name__}")
        t = np.unique(np.r_[self.atoms, self.knots, other.atoms, other.knots])
        # F − G is linear between these points, so two inner values give its mean and its slope.
        inner = t[:-1] + np.outer([1 / 4, 3 / 4], np.diff(t))
        left, right = self.cdf(inner) - other.cdf(inner)
        mean, swing = abs(left + right) / 2, abs(right - left)
        crossing = (mean**2 + swing**2) / np.where(swing > mean, 2 * swing, 1)
        return float(np.where(swing > mean, crossing, mean) @ np.diff(t))

    def __repr__(self) -> str:
        kind = f"{self.laplacian} Laplacian" if self.laplacian else "symmetric matrix"
        head = f"Spectrum of {self.n_nodes:,} nodes ({kind})"
        about = "about " if self._n_estimated else ""
        least, most = (f"{x:.{4 + self._shared_digits}g}" for x in self.eigenvalues([0, -1]))
        start = "up" if self.laplacian else f"from {about}{least}"
        span = f"eigenvalues {start} to {about}{most}"
        if not self._n_estimated:
            return f"<{head}: exact, {span}>"
        used = f" ({self.measurements})" if self.measurements else ""
        depth = f" down to {self.q_min:.3g}" if self.q_min else ""
        return (
            f"<{head}: estimated by {self.method!r}{used}{depth}, "
            f"{span}, {self._atom_ranks[-1]:,} known exactly>"
        )

    @cached_property
    def _has_negatives(self) -> bool:
        """Beyond a dense solver's rounding of a zero."""
        least, most = self.eigenvalues([0, -1])
        return bool(least < -SWAMPED * most)

    @property
    def _floor(self) -> float:
        """No estimated eigenvalue is less. A Laplacian's may lie below its knots, but not at 0."""
        first = float(self.knots[0]) if len(self.knots) else 0.0
        return LEAST_POSITIVE if first >= 0 and (self.laplacian or self.q_min) else first

    @cached_property
    def _tolerances(self) -> FloatArray:
        """How near a number must be to stand for each atom."""
        points = np.append(self.atoms, self.knots)
        return relative_tolerance(float(points.min()), float(points.max())) * abs(self.atoms)

    @cached_property
    def _shared_digits(self) -> int:
        """How many leading digits all the eigenvalues have in common."""
        least, most = self.eigenvalues([0, -1])
        size, width = max(-least, most), most - least
        return round(np.log10(size / width)) if size > width > 0 else 0

    @cached_property
    def _atom_ranks(self) -> IntArray:
        """How many known eigenvalues lie below each atom, and last their total."""
        return np.append(0, np.cumsum(self.multiplicities))

    @property
    def _n_estimated(self) -> int:
        return round(self.counts[-1]) if len(self.counts) else 0

    @cached_property
    def _quadrature(self) -> tuple[FloatArray, FloatArray]:
        """Points and positive weights that sum a function over the spectrum."""
        nodes, shares = np.polynomial.legendre.leggauss(GAUSS_POINTS)
        points = self.knots[:-1, None] + np.outer(np.diff(self.knots), (nodes + 1) / 2)
        points = np.append(self.atoms, points)
        weights = np.append(self.multiplicities, np.outer(np.diff(self.counts), shares / 2))
        return points[weights > 0], weights[weights > 0].astype(np.float64)

    def _atoms_up_to(self, t: FloatArray) -> IntArray:
        lowered = self.atoms - self._tolerances
        return self._atom_ranks[np.searchsorted(lowered, t, side="right")]

    def _estimated_up_to(self, t: FloatArray) -> FloatArray:
        return np.interp(t, self.knots, self.counts) if self._n_estimated else np.zeros(t.shape)

    def _estimated_below(self, t: FloatArray) -> FloatArray:
        """The limit from the left, which differs at a step: a knot that stands twice."""
        first = np.searchsorted(self.knots, t)
        is_knot = np.append(self.knots, np.nan)[first] == t
        return np.where(is_knot, np.append(self.counts, 0)[first], self._estimated_up_to(t))

    def _count_of_atoms(self, a: ArrayLike, b: ArrayLike) -> IntArray:
        raised = self.atoms + self._tolerances
        if len(raised) and raised[0] < 0 and not self._has_negatives:
            raised = np.maximum(raised, 0)
        before = self._atom_ranks[np.searchsorted(raised, np.asarray(a))]
        return np.asarray(self._atoms_up_to(np.asarray(b)) - before)

    def _band_at_knots(self, confidence: float) -> tuple[FloatArray, FloatArray]:
        margin = normal_quantile(confidence) * self.stderr
        lower = np.maximum.accumulate(np.clip(self.bounds[0] - margin, 0, self.counts))
        upper = np.clip(self.bounds[1] + margin, self.counts, self._n_estimated)
        return lower, np.minimum.accumulate(upper[::-1])[::-1]

    def _band_between_knots(
        self, t: FloatArray, confidence: float
    ) -> tuple[FloatArray, FloatArray]:
        """The count is monotone, and nothing more is known."""
        lower, upper = self._band_at_knots(confidence)
        n_passed = np.searchsorted(self.knots, t, side="right")
        below = np.append(0, lower)[n_passed]
        above = np.append(upper, self._n_estimated)[np.searchsorted(self.knots, t)]
        above = np.maximum(above, np.append(0, upper)[n_passed])  # for a knot that stands twice
        return below, above * (t >= self._floor)

    def _quantiles(self, ranks: IntArray) -> FloatArray:
        if not self._n_estimated:
            return np.zeros(ranks.shape)
        return np.asarray(np.interp(ranks + 0.5, self.counts, self.knots))


def _numbers(values: ArrayLike, name: str = "t") -> FloatArray:
    numbers = np.asarray(values, dtype=np.float64)
    if np.isnan(numbers).any():
        raise ValueError(f"{name} must be a number, not NaN")
    return numbers


def _ranks(values: ArrayLike, n: int) -> IntArray:
    ranks = np.asarray(values)
    if ranks.size and ranks.dtype.kind not in "iu":
        raise TypeError(f"ranks must be integers, not {ranks.dtype}")
    if ranks.size and not -n <= int(ranks.min()) <= int(ranks.max()) < n:
        raise IndexError(f"ranks must be from {-n} to {n - 1} for a spectrum of {n} nodes")
    return ranks.astype(np.int64) % n


def replace_unchecked(spectrum: D, **changes: Any) -> D:
    """`dataclasses.replace`, for values that are valid by construction and that nobody else holds.

    `checked_fields` takes about as long as diagonalising a graph of 40 nodes.
    """
    for value in changes.values():
        if isinstance(value, np.ndarray):
            value.setflags(write=False)
    other = object.__new__(type(spectrum))
    vars(other).update(spectrum.__getstate__(), **changes)
    return other
