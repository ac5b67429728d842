"""From a Gauss rule to counts at every t, whole between gaps and with a step at each spike."""

from dataclasses import replace

import numpy as np

from kforest._kernels.quadrature import radau_bracket
from kforest._support.typing import BoolArray, FloatArray
from kforest.estimate import costs
from kforest.estimate.gauss import CONVERGED, GHOST, LOCATED, SLIGHT, GaussRule
from kforest.estimate.job import Job
from kforest.estimate.probes import (
    bonferroni,
    bracket_error,
    least_weight,
    noisy_band,
    variance_bound,
)
from kforest.reconstruction.counting import Counts, Z, monotone

N_POINTS = 1536  # between the Ritz values: a band is wider by the count from one to the next
MAX_BETWEEN = 32  # two of them: enough to add next to nothing to the width of a bracket
APPROACH = 8.0 ** -np.arange(1, 6)  # of the gap: where a converged Ritz value's step is looked at
OUTER = np.geomspace(0.005, 1, 24)  # of the way from an extreme Ritz value to the end of the range
CHANCE = 3  # standard deviations; and two more for each of many weights, whose law is skewed
SKEW = 0.5  # standard deviations more, for a weight whose χ² law is far from normal
CLEAR = 0.99  # of the rounding: points that were put that far from a Ritz value must stay
NARROW = 8  # times the rounding: a cell that stands for one point


def count_by_brackets(
    job: Job, rule: GaussRule, shorter: GaussRule | None = None, *, n_runs: int = 1
) -> Counts:
    """Bracket the probes' count at each t by the Gauss-Radau rule with a node there.

    A `shorter` run of other probes takes some of the noise out of the estimate. The band is wide
    enough for those of `n_runs` to hold together.
    """
    n, ritz, tiny = job.n_positive, rule.nodes, rule.rounding
    t, steps = _points(job, rule)
    bracket = n * radau_bracket(rule.alpha, rule.beta, t).clip(0, 1)
    n_probes, middle = rule.n_probes, _within(bracket)
    if shorter is not None:
        middle -= np.interp(middle, *(n * _coarse_noise(rule, shorter, t)))
    band = noisy_band(bracket, n, n_probes, bonferroni(n_runs))
    # Ritz values lie within the spectrum, whatever their weight.
    lowest = ritz[rule.first_seen(n)]
    band[:, 0] = np.maximum(band[:, 0], t > lowest + tiny / 2)
    band[:, 1] = np.minimum(band[:, 1], n - (t < ritz[-1] - tiny / 2))
    noise = np.sqrt(variance_bound(middle, n) / n_probes)
    # A model reads a short run better than the brackets' middle does. A long run it cannot follow.
    roughness = min(costs.FITTED_STEPS / len(rule.alpha), 1) ** 2
    error = np.hypot(noise, bracket_error(bracket, n, roughness))
    q_min = costs.resolved_from(len(ritz)) * ritz[-1]
    counts = Counts(t, middle, error, band, "Lanczos steps", q_min)
    counts = _whole_between_gaps(counts, bracket, n, rule)
    # λmax is at least the Rayleigh quotient of one node, and of one edge. Ritz values that fall far
    # short of those come from signs that were all blind to a heavy edge.
    if ritz[-1] + tiny < job.operator.upper_edge / 2:
        least = max(job.operator.upper_edge / 2, 2 * job.operator.heaviest_coupling)
        counts.band[:, 0] = counts.band[:, 0].clip(0, n - 1)
        counts.band[:, 0, -1] = n
        counts.band[:, 1] = np.minimum(counts.band[:, 1], n - (t < least))
    return _with_steps(counts, steps, n, rule.rounding)


def _within(bracket: FloatArray) -> FloatArray:
    """The middle, with Euler and Maclaurin's correction for unequal weights at the nodes."""
    middle, width = np.maximum.accumulate(bracket.mean(axis=0)), bracket[1] - bracket[0]
    before, after = np.interp(bracket, middle, width)
    return np.asarray((bracket.mean(axis=0) - (after - before) / 12).clip(*bracket))


def _coarse_noise(rule: GaussRule, shorter: GaussRule, t: FloatArray) -> FloatArray:
    """Shares of the eigenvalues, and the noise in each, by multilevel Monte Carlo.

    What the first steps of `rule` saw, the probes of both runs together saw better.
    """
    size = len(shorter.alpha)
    own, other = (radau_bracket(r.alpha[:size], r.beta[:size], t).mean(0) for r in (rule, shorter))
    weight = shorter.n_probes / (shorter.n_probes + rule.n_probes)
    return np.array([np.maximum.accumulate(own), weight * (own - other)])


def _points(job: Job, rule: GaussRule) -> tuple[FloatArray, FloatArray]:
    """Points that follow the brackets, none within rounding of a Ritz value; and places for steps.

    Those are the Ritz values that rounding leaves meaningful, the heaviest first.
    """
    ritz, residuals, tiny = rule.nodes, rule.residuals, rule.rounding
    ends = np.r_[0, ritz.clip(0), max(job.operator.upper_edge, ritz[-1]) + 2 * tiny]
    gaps = np.diff(ends)
    n_points = N_POINTS * costs.fineness(job.operator, job.effort)
    n_between = 2 * int(np.clip(n_points / (2 * len(ritz)), 2, MAX_BETWEEN / 2))
    between = ends[:-1] + np.outer((np.arange(n_between) + 0.5) / n_between, gaps)
    distance = np.maximum(gaps[:-1], gaps[1:])
    is_near = (residuals < CONVERGED * distance) | (np.minimum(gaps[:-1], gaps[1:]) < tiny)
    is_near[[0, -1]] = True
    offsets = np.outer(APPROACH, distance[is_near]).clip(tiny)
    offsets = np.vstack([offsets, np.full(offsets.shape[1], tiny)])
    beyond = ends[1] * np.r_[OUTER, 1 - OUTER], ends[-2] + gaps[-1] * np.r_[OUTER, 1 - OUTER]
    t = np.unique(
        np.r_[between.ravel(), *(ritz[is_near] + offsets), *(ritz[is_near] - offsets), *beyond]
    )
    nearest = np.searchsorted(ends, t).clip(1, len(ends) - 1)
    is_clear = np.minimum(t - ends[nearest - 1], abs(ends[nearest] - t)) > CLEAR * tiny
    heaviest_first = ritz[np.argsort(-rule.weights)]
    steps = job.simplest(heaviest_first[tiny < LOCATED * heaviest_first], tiny)
    return t[is_clear & (t > 2 * tiny) | (t == t[-1])], steps


def _whole_between_gaps(counts: Counts, bracket: FloatArray, n: int, rule: GaussRule) -> Counts:
    """Between two gaps lies a whole number of eigenvalues, which a small noise cannot hide.

    So a cluster that is resolved into its members is counted better than it would be at once.
    """
    n_probes = rule.n_probes
    none = min(SLIGHT, float(least_weight(n_probes, Z[0, 0, 0])))
    gaps = np.flatnonzero(bracket[1] - bracket[0] < none)
    if not len(gaps):
        return counts
    seen = np.diff(bracket.mean(axis=0)[gaps], prepend=0, append=n)
    # All the groups must hold at once, and the weight of a few eigenvalues has a skewed law.
    z = bonferroni(int(np.sum(seen >= none))) + SKEW
    groups = noisy_band(seen + np.c_[[-none, none]], n, n_probes, z)
    groups = np.stack([np.ceil(groups[:, 0]), np.floor(groups[:, 1])], axis=1).clip(0)
    groups[:, :, seen < none] = 0
    # A converged Ritz value of no weight to speak of may be an eigenvalue to which the probes were
    # all but blind. It may also be a copy of another, which rounding made and is still moving.
    converged = rule.nodes[(rule.residuals < rule.rounding) & (n * rule.weights > GHOST)]
    holders = np.searchsorted(counts.t[gaps], converged)
    groups[:, 1, holders] = groups[:, 1, holders].clip(1)
    groups.sort(axis=1)
    from_below = np.cumsum(groups, axis=2)[:, :, :-1]
    from_above = n - np.cumsum(groups[:, ::-1, ::-1], axis=2)[:, :, -2::-1]
    band = counts.band.copy()
    for other in from_below, from_above:
        band[:, 0, gaps] = np.maximum(band[:, 0, gaps], other[:, 0])
        band[:, 1, gaps] = np.minimum(band[:, 1, gaps], other[:, 1])

    estimated = np.diff(counts.estimate[gaps], prepend=0, append=n)
    sizes = np.where(_are_simple(rule, counts.t[gaps], seen, n), 1, np.round(estimated))
    correction = sizes.clip(*groups[0]) - estimated
    correction[np.argmax(seen)] -= correction.sum()
    shift = np.interp(
        counts.estimate, np.r_[0, counts.estimate[gaps], n], np.r_[0, correction].cumsum()
    )
    return replace(counts, estimate=counts.estimate + shift, band=band)


def _are_simple(rule: GaussRule, gaps: FloatArray, seen: FloatArray, n: int) -> BoolArray:
    """The groups that hold one Ritz value, and no more weight than chance gives one eigenvalue.

    None do if that would make too few, as in a symmetric graph whose eigenvalues come in pairs.
    """
    ritz, noise = rule.nodes[n * rule.weights > SLIGHT / rule.n_probes], np.sqrt(2 / rule.n_probes)
    distinct = ritz[np.diff(ritz, prepend=-1) > rule.rounding]  # rounding makes copies
    is_simple = np.bincount(np.searchsorted(gaps, distinct), minlength=len(seen)) == 1
    is_simple &= seen < 1 + (CHANCE + 2) * noise
    count = np.count_nonzero(is_simple)
    is_plausible = seen[is_simple].sum() < count + CHANCE * noise * np.sqrt(count)
    return np.asarray(is_simple & is_plausible)


def _with_steps(counts: Counts, eigenvalues: FloatArray, n: int, tiny: float) -> Counts:
    """Put all of a cell's count at the eigenvalue in it, if the cell is as narrow as rounding."""
    counts = replace(counts, band=monotone(counts.band, n))
    cells, first = np.unique(np.searchsorted(counts.t, eigenvalues), return_index=True)
    is_narrow = np.diff(counts.t, prepend=-1, append=2)[cells] < NARROW * tiny
    cells, at = cells[is_narrow], eigenvalues[first][is_narrow]
    position, sides = np.repeat(cells, 2), np.c_[cells - 1, cells].ravel()
    t = np.c_[np.nextafter(at, 0), at].ravel()
    return replace(
        counts,
        t=np.insert(counts.t, position, t),
        estimate=np.insert(counts.estimate, position, counts.estimate[sides]),
        error=np.insert(counts.error, position, counts.error[sides]),
        band=np.insert(counts.band, position, counts.band_at(t, n), axis=2),
    )
