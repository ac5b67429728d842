"""The smoothest density with the moments of a Gauss rule, for a graph whose degrees are even.

Its logarithm is a Gaussian process in the angle θ of λ = low + (high − low) sin² θ, in which Gauss
nodes are evenly spaced, plus any multiple of log λ. The low end is a short range of θ. So there the
density is close to a power law, as Weyl's law has it for a mesh, and a few steps tell the count far
below their first node.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kforest._support.typing import FloatArray
from kforest.reconstruction.counting import Counts
from kforest.reconstruction.joint import fitted_counts
from kforest.reconstruction.measurement import Measurement
from kforest.reconstruction.posterior import Posterior, matern

CELLS_PER_NODE, LEAST_CELLS = 3, 24  # even in θ, to follow the polynomial of the highest degree
LOW_CELLS, LOG_SPACING = 5, 0.35  # the first of those are cut again, evenly in log λ
BELOW, ABOVE = 3, 2  # times the last gap between nodes: how far the spectrum may reach beyond them

# The deviations of the process, and their reach. They were set on meshes in two and three
# dimensions, expanders, small worlds and planted communities.
TREND, TREND_LENGTH = 10.0, 1.0  # in θ
LEVEL = 5.0  # of a constant
DETAIL_LENGTH = 0.1  # in θ
POWER = 0.7  # of the exponent, around that of a plane mesh
BEND_LENGTH = 2.3  # in log λ
IRREGULAR, IRREGULAR_LENGTH = 3.0, 1.0  # over the rank; and in log λ
# Detail and bends, from which the evidence chooses. Bends must win by this much, in −2 log odds.
ROUGHNESS = (0.3, 0), (1, 0), (3, 0), (0.3, 1), (1, 3), (3, 3)
DECISIVE = 2
DOUBLE_COUNTING = 2  # the run that this is averaged with has been counted here already
NUGGET = 1e-3  # the variance of each cell on its own; with less, the line search crawls
GUESS_VARIANCE = 0.01  # of the guessed log-density, when the fit starts from it


class Cells(NamedTuple):
    """A grid over the spectrum, and a guess at the eigenvalues in each cell."""

    knots: FloatArray
    angles: FloatArray  # of the cells' middles
    masses: FloatArray
    reach_zero: bool


def cells_around(nodes: FloatArray, masses: FloatArray, least: float) -> Cells:
    """Spread the `masses` at two or more Gauss nodes. No eigenvalue is below `least` > 0."""
    nodes = nodes.clip(least)
    gaps = np.diff(nodes).clip((nodes[-1] - nodes[0]) / len(nodes) ** 2 + least)
    low, high = max(nodes[0] - BELOW * gaps[0], 0), nodes[-1] + ABOVE * gaps[-1]

    def angle(t: FloatArray) -> FloatArray:
        return np.asarray(np.arcsin(np.sqrt(np.clip((t - low) / (high - low), 0, 1))))

    steps = np.linspace(0, np.pi / 2, CELLS_PER_NODE * len(nodes) + LEAST_CELLS)
    knots = low + (high - low) * np.sin(steps) ** 2
    if not low:
        # Eigenvalues fall at worst as on a path, with the square of their rank.
        first = min(max(least, nodes[0] / (1 + masses[0]) ** 2), nodes[0], knots[1]) / 2
        n_low = int(np.log(knots[LOW_CELLS] / first) / LOG_SPACING) + 1
        knots = np.r_[np.geomspace(first, knots[LOW_CELLS], n_low, False), knots[LOW_CELLS:]]
    angles, at_nodes = angle(np.sqrt(knots[1:] * knots[:-1])), angle(nodes)
    density = np.exp(
        np.interp(angles, at_nodes, np.log(masses / (np.gradient(at_nodes) + least) + least))
    )
    taper = np.minimum(angles / at_nodes[0], (np.pi / 2 - angles) / (np.pi / 2 - at_nodes[-1]))
    return Cells(knots, angles, density * np.diff(angle(knots)) * np.minimum(taper, 1), not low)


def fit_smooth(measurements: Sequence[Measurement], cells: Cells, n: int, source: str) -> Counts:
    """Fit `n` eigenvalues. The band bounds them only as far down as forests were sampled."""
    knots, angles, guess, _ = cells
    start, logs = n * np.diff(knots) / (knots[-1] - knots[0]), np.log(knots[1:] / knots[-1])
    designs, values = zip(*(each.whitened(knots) for each in measurements), strict=True)
    posterior = Posterior(np.vstack(designs) * start, np.hstack(values))

    kernels = _kernels(angles, logs)
    noisy = kernels[0] + GUESS_VARIANCE * np.eye(len(logs))
    posterior.g = kernels[0] @ np.linalg.solve(noisy, np.log(guess / start))
    posterior.maximise(kernels[0])
    scores = [posterior.negative_log_evidence(kernel) for kernel in kernels]
    best = int(np.argmin(scores + DECISIVE * np.append(np.sign(ROUGHNESS)[:, 1], 0)))
    deviation = ROUGHNESS[best % len(ROUGHNESS)][0]
    q_min, kernel = min(each.q_min for each in measurements), kernels[best]
    if q_min < np.inf:  # forests see the first few eigenvalues, which follow no law
        size = IRREGULAR / (1 + np.cumsum(start * np.exp(posterior.g)))
        kernel = kernel + np.outer(size, size) * matern(logs / IRREGULAR_LENGTH)
    if kernel is not kernels[0]:
        posterior.maximise(kernel)
    counts = fitted_counts(posterior, knots, start, deviation, [], q_min, source)
    # The band allows for a rough spectrum, but the estimate is weighed as the evidence has it.
    variance = np.append(0, posterior.running_variance(kernel, start * np.exp(posterior.g)))
    return replace(counts, error=np.interp(counts.t, knots, np.sqrt(variance) / DOUBLE_COUNTING))


def _kernels(angles: FloatArray, logs: FloatArray) -> list[FloatArray]:
    """One for each ROUGHNESS, and last that of a closed surface.

    On such a surface Weyl's law has no boundary term, so the density is a smooth function of λ: it
    has the exponent 0, and is even in θ.
    """

    def trend(distance: FloatArray) -> FloatArray:
        d = abs(distance) / TREND_LENGTH
        return np.asarray(TREND**2 * (1 + d + d**2 / 3) * np.exp(-d))  # Matérn's, of order 5/2

    apart, fading = angles[:, None] - angles, np.outer(np.sin(angles), np.sin(angles))
    level = LEVEL**2 + NUGGET * np.eye(len(logs))
    detail, bends = fading * np.exp(-abs(apart) / DETAIL_LENGTH), matern(logs / BEND_LENGTH)
    power_law = level + trend(apart) + POWER**2 * np.outer(logs, logs)
    closed = level + (trend(apart) + trend(angles[:, None] + angles)) / 2 + fading * detail
    return [*(power_law + a**2 * detail + b**2 * bends for a, b in ROUGHNESS), closed]
