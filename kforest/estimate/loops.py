"""log det(z + A) along a line of complex z, from the cycles that forests pop.

The cycles of one forest at q assemble into a Poisson process of loops, and for z = q + iω

    E Σ_loops Π_steps (q + rate) / (z + rate) = Σ_x log(z + rate(x)) − Σ_j log(z + λ_j).
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from kforest._kernels.graph import CompiledGraph
from kforest._kernels.loops import N_FREQUENCIES, LoopSoup
from kforest._kernels.stacks import TooManySteps
from kforest._support.typing import FloatArray, IntArray
from kforest.elimination.prices import STEP
from kforest.estimate import choices, costs
from kforest.estimate.job import Job
from kforest.graph import Operator
from kforest.reconstruction.measurement import Measurement
from kforest.sampling.driver import Keys, start_sampling
from kforest.sampling.limits import checked_q, null_space_cost

MAX_HELD = 2 * 10**9  # steps of one walk, which must remember them all
MAX_EXPECTED = 10**8  # of one forest, which leaves it room for bad luck
TRAPPED = 100  # a heavy edge costs its weight over q; the first q risks this many times the limit
LEAST_OMEGA, LOW_OMEGA = 0.7, 0.01  # times q, below which all ω tell the same; and whatever q is
ROUGH_COVARIANCE = 2  # times the sampled one, whose small eigenvalues are too small
UNSEEN = 2  # the variance of a loop too rare to have been seen
BINNING = 1e-6  # the relative error of the binned diagonal and of the kernel's rounding
RARE = 50  # loops of like duration: with fewer, their own shapes would sway the fit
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


def measure_loops(job: Job) -> Iterator[Measurement]:
    """Spend the budget at the lowest q that is useful and affordable, or at `q_min`."""
    budget = job.budget / STEP
    if job.q_min is None:
        q, totals = _search(job, budget)
    else:
        # The refusal, if any, names a q in the user's unit.
        unit = job.operator.unit
        checked_q(
            job.operator.with_diagonal(job.operator.diagonal * unit),
            job.q_min * unit,
            limit=MAX_EXPECTED,
        )
        q = min(job.q_min, 1)
        totals = _sample(job, q, 1, budget)
    cost = costs.forest(job.operator, totals.n_popped / totals.n_forests)
    wanted = 2 * round(min(budget / cost, costs.MAX_FORESTS * job.effort) / 2)  # for two threads
    if wanted > totals.n_forests:
        totals += _sample(job, q, wanted - totals.n_forests, cost)
    yield log_determinants(job.operator, q, totals)
    if job.operator.is_laplacian:  # or the nodes' own q would add roots
        yield root_count(job.operator, q, totals)


def _search(job: Job, budget: float) -> tuple[float, LoopTotals]:
    """Try a few forests at one q after another, until few eigenvalues are left below it."""
    operator, has_risen = job.operator, False
    least_cost = costs.forest(operator, 0)
    # Two trials at once keep two threads busy, unless they are likely to be trapped.
    is_ample = budget > costs.POPPED * costs.LEAST_FORESTS * least_cost
    fewest = 2 if is_ample and not choices.is_stiff(operator) else 1
    n_trials = int(np.clip(costs.TRIAL_SHARE * budget / least_cost, fewest, costs.MAX_TRIALS))
    allowed = max(budget / (costs.POPPED * costs.FEW_FORESTS), costs.FREE_STEPS * operator.size)
    allowed = min(allowed, MAX_EXPECTED)
    q = null_space_cost(operator) / (costs.NULL_SPACE_STEPS * operator.size)
    # Start below the bulk, unless a heavy edge would trap the walks there for ever.
    below_bulk = operator.diagonal_quantile(0.5) / costs.BELOW_BULK
    q = max(min(q, below_bulk), min(q, operator.upper_edge / allowed) / TRAPPED)
    while True:
        try:
            totals = _sample(job, q, n_trials, 2 * least_cost, int(2 * allowed))
        except TooManySteps:
            q, has_risen = costs.Q_RATIO * q, True
            continue
        n_popped, noise = totals.n_popped / n_trials, math.sqrt(operator.n_zero / n_trials)
        n_forests = budget / costs.forest(operator, n_popped)
        few = min(costs.UNRESOLVED / n_forests, costs.MAX_UNRESOLVED) + 2 * noise
        if has_risen or n_popped > allowed / 2 or totals.n_below(operator.n_zero) < few:
            return q, totals
        q /= costs.Q_RATIO


def _sample(job: Job, q: float, count: int, cost: float, max_popped: int = MAX_HELD) -> LoopTotals:
    sample = partial(read_loops, q=q, max_popped=max_popped)
    return start_sampling(sample, job.operator.compiled, job.rng, job.workers, count, cost)()


def frequencies(q: float) -> FloatArray:
    """The ω for a spectrum in [0, 1]. An ω tells of the eigenvalues of its own size."""
    return np.geomspace(min(LEAST_OMEGA * q, LOW_OMEGA), 1, N_FREQUENCIES)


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


def log_determinants(operator: Operator, q: float, totals: LoopTotals) -> Measurement:
    """−Σ_j log(z + λ_j) at each z: real parts, then imaginary ones."""
    omega = frequencies(q)[:, None]

    def functions(x: FloatArray) -> FloatArray:
        return -np.vstack([np.log(np.hypot(q + x, omega)), np.arctan2(omega, q + x)])

    rates, sizes = operator.diagonal_bins
    values = totals.weights / totals.n_forests + functions(rates) @ sizes
    rounding = BINNING * np.tile(omega * rates / (omega + rates) ** 2 @ sizes, 2)
    covariance = ROUGH_COVARIANCE * totals.covariance + UNSEEN * np.eye(len(values))
    covariance = covariance / totals.n_forests**2 + np.diag(rounding**2)
    n_below = totals.n_below(operator.n_zero)
    return Measurement(functions, values, covariance, q_min=q, n_unresolved=n_below)


def root_count(operator: Operator, q: float, totals: LoopTotals) -> Measurement:
    """m_1(q), from the number of roots, which is independent of the loops."""
    n_roots = totals.n_roots / totals.n_forests - (operator.n_nodes - operator.size)
    variance = (n_roots - operator.n_zero + 1 / totals.n_forests) / totals.n_forests
    return Measurement(lambda x: q / (q + x[None]), np.array([n_roots]), np.array([[variance]]))
