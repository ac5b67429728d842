"""log det(z + A) along a line of complex z, from the cycles that forests pop.

The cycles of one forest at q assemble into a Poisson process of loops, and for z = q + iω

    E Σ_loops Π_steps (q + rate) / (z + rate) = Σ_x log(z + rate(x)) − Σ_j log(z + λ_j).
"""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from kforest._kernels.graph import CompiledGraph
from kforest._kernels.loops import N_FREQUENCIES, LoopSoup
from kforest._support.typing import FloatArray, IntArray
from kforest.estimate.part import Part
from kforest.reconstruction.measurement import Measurement
from kforest.sampling.parallel import Keys

RARE = 50  # loops of like duration
SLOW_LOOPS = 1.62  # E₁(1/8): the loops that last 1 / 8q, for each eigenvalue well below q


@dataclass(frozen=True)
class LoopTotals:
    """Sums over forests at one q. `weights` holds real parts, then imaginary ones."""

    n_forests: int
    weights: FloatArray
    covariance: FloatArray
    n_slow_loops: int
    n_roots: int
    n_popped: int

    def n_below(self, n_zero: int) -> float:
        """Roughly how many eigenvalues lie near or below q, besides `n_zero` zeros."""
        return self.n_slow_loops / (SLOW_LOOPS * self.n_forests) - n_zero

    def __add__(self, other: LoopTotals) -> LoopTotals:
        return LoopTotals(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


def frequencies(q: float) -> FloatArray:
    """The ω for a spectrum in [0, 1]. An ω tells of the eigenvalues of its own size."""
    return np.geomspace(min(0.7 * q, 0.01), 1, N_FREQUENCIES)


def read_loops(graph: CompiledGraph, keys: Keys, q: float, max_popped: int) -> LoopTotals:
    """Sample a forest for each key, and total their loops."""
    soup = LoopSoup(graph, max_popped, frequencies(q) / q)
    n_roots = n_popped = 0
    for key in keys:
        soup.add_forest(key, q)
        n_roots += soup.n_roots
        n_popped += soup.n_popped
    weights, n_slow_loops = soup.totals()
    covariance = _covariance(*soup.sample_of_loops())
    return LoopTotals(len(keys), weights, covariance, n_slow_loops, n_roots, n_popped)


def _covariance(weights: FloatArray, n_kept: IntArray, n_seen: IntArray) -> FloatArray:
    """For a Poisson process, the sum over its loops of the outer products of their weights.

    But a fit that is told the exact shape of a rare loop discounts just that loop, and so finds too
    few small eigenvalues. Rare loops are therefore replaced by slower and quicker copies, which on
    a geometric grid of ω are shifts.
    """
    is_rare = np.exp(-n_seen / RARE)
    common, rare = ((weights.T * (n_seen / n_kept * s)) @ weights for s in (1 - is_rare, is_rare))
    shifts = np.clip(np.arange(N_FREQUENCIES) + np.c_[[-2, -1, 1, 2]], 0, N_FREQUENCIES - 1)
    shifts = np.hstack([shifts, shifts + N_FREQUENCIES])
    return np.asarray(common + np.mean([rare[np.ix_(i, i)] for i in shifts], axis=0))


def measure_loops(part: Part, q: float, totals: LoopTotals) -> Measurement:
    """−Σ_j log(z + λ_j) at each z: real parts, then imaginary ones."""
    omega = frequencies(q)[:, None]

    def functions(x: FloatArray) -> FloatArray:
        return -np.vstack([np.log(np.hypot(q + x, omega)), np.arctan2(omega, q + x)])

    rates, sizes = part.rate_bins
    values = totals.weights / totals.n_forests + functions(rates) @ sizes
    # The covariance comes from a sample of the loops, so it is least sure where it is smallest.
    # Allow for that, for loops too rare to have been seen, and for the bins and the rounding.
    unseen = 2 * np.eye(len(values))
    rounding = 1e-6 * np.tile(omega * rates / (omega + rates) ** 2 @ sizes, 2)
    covariance = (2 * totals.covariance + unseen) / totals.n_forests**2 + np.diag(rounding**2)
    return Measurement(functions, values, covariance)


def measure_roots(part: Part, q: float, totals: LoopTotals) -> Measurement:
    """m_1(q), from the number of roots, which is independent of the loops."""
    n_roots = totals.n_roots / totals.n_forests - (len(part.rates) - part.n_nodes)
    variance = (n_roots - part.n_components + 1 / totals.n_forests) / totals.n_forests
    return Measurement(lambda x: q / (q + x[None]), np.array([n_roots]), np.array([[variance]]))
