"""A first guess at the spectrum, for the joint fit to bend."""

from typing import NamedTuple

import numpy as np

from kforest._support.typing import FloatArray

N_POINTS = 4096  # evenly spaced in log λ

# Whatever the peaks say, eigenvalues may lie anywhere: a share of each peak trails off towards 0
# as a power law, and a fraction of an eigenvalue lies in every e-fold that is measured.
TAIL_SHARE, TAIL_POWER = 0.01, 0.7
FLOOR = 0.1
DEPTH = 20  # the grid starts this many times below the least eigenvalue that is expected
MAX_WIDTH = 1.5  # of a peak, relative to its mean; a wider Gamma law is all tail
LEAST_LOG = -60  # of a density: less is as good as 0, and would be slow to underflow
TAIL_SHAPE, TAIL_DECAY = 19, 3.5  # see `_tail_share`


class Peaks(NamedTuple):
    """Bumps of eigenvalues: `weights[i]` of them, with this mean and variance."""

    means: FloatArray
    variances: FloatArray
    weights: FloatArray


class Prior(NamedTuple):
    """The guessed count of eigenvalues up to each point of log λ.

    `degree_spread`, from 0 to 1, is how far to expect gaps and clusters among the lowest of them.
    """

    log_points: FloatArray
    counts: FloatArray
    degree_spread: float


def make_prior(
    peaks: Peaks, degree_spread: float, q_min: float, high: float, n_below: float = 1
) -> Prior:
    """Spread each peak as a Gamma law, up to `high`. About `n_below` lie below `q_min`.

    In log λ a Gamma law only shifts with its mean, so peaks of like relative width are one
    convolution.
    """
    # Below q_min eigenvalues fall at worst as on a path, with the square of their rank.
    low = min(q_min / max(n_below, 1) ** 2, peaks.means.min()) / DEPTH
    log_points, step = np.linspace(np.log(low), np.log(high), N_POINTS + 1, retstep=True)
    cell = np.clip((np.log(peaks.means) - log_points[0]) / step, 0, N_POINTS - 1).astype(int)
    width = np.clip(np.sqrt(peaks.variances) / peaks.means, step, MAX_WIDTH)
    _, kind = np.unique(np.round(2 * np.log2(width)), return_inverse=True)
    shapes = np.bincount(kind, peaks.weights) / np.bincount(kind, peaks.weights * width**2)
    masses = np.bincount(kind * N_POINTS + cell, peaks.weights, len(shapes) * N_POINTS)
    masses = masses.reshape(-1, N_POINTS)

    masses = np.vstack([masses, _tail_share(shapes) @ masses])
    offset = step * np.fft.fftfreq(2 * N_POINTS, 1 / (2 * N_POINTS))
    logs = np.outer([*shapes, TAIL_POWER], offset - np.expm1(offset))
    laws = np.exp(np.maximum(logs, LEAST_LOG))
    laws /= laws.sum(axis=1, keepdims=True)
    spread = np.fft.irfft((np.fft.rfft(masses, 2 * N_POINTS) * np.fft.rfft(laws)).sum(axis=0))
    below = np.minimum(np.exp(log_points[1:]) / min(q_min, peaks.means.min()), 1)
    floor = FLOOR * step * below**TAIL_POWER
    counts = np.cumsum(np.maximum(spread[:N_POINTS], 0) + floor)
    return Prior(log_points, np.append(0, counts), degree_spread)


def _tail_share(shapes: FloatArray) -> FloatArray:
    """How much of a node's local density of states lies in the tail towards 0.

    A Gamma shape is 1 / (relative width)², about the node's number of neighbours. The more it has,
    the less it takes part in slow modes, which live on sparse regions. The share is flat up to
    `TAIL_SHAPE`, and its decay beyond was fitted so that dense graphs get no stray low eigenvalue.
    """
    return np.asarray(TAIL_SHARE * np.minimum(1, (TAIL_SHAPE / shapes) ** TAIL_DECAY))
