"""The exact count below a wide gap, as the rank of a block of filtered random vectors.

A Chebyshev polynomial that is at most 1 above the gap, and huge below it, leaves of each vector
little but its part in the eigenvectors below the gap. A few more vectors than those eigenvectors
then have a Gram matrix with exactly that many large eigenvalues.
"""

import numpy as np

from kforest._kernels.quadrature import radau_bracket
from kforest._support.typing import FloatArray
from kforest.estimate import costs
from kforest.estimate.gauss import SLIGHT, GaussRule
from kforest.estimate.job import Job
from kforest.graph import Operator
from kforest.reconstruction.counting import Counts

WIDE = 1.2  # the ratio of a gap's ends
SPARE = 8  # vectors, which keep the block's least singular value well away from 0
# In units of n, a Gram eigenvalue is below the first of these if it is made of what lies above the
# gap. The filter's gain below the gap is the last, so anything between the two is suspect.
NOISE, SIGNAL, GAIN = 4, 40, 1e4
MAX_SPREAD = 1e4  # of the gain, between 0 and the gap: the Gram matrix squares it
CHUNK = 32  # vectors that are filtered together


def count_below_gap(job: Job, counts: Counts, rule: GaussRule) -> Counts | None:
    """Settle the count in the lowest wide gap that the probes' noise leaves open, if it pays."""
    operator, top, (lower, upper) = job.operator, rule.top, counts.band[1]
    widths = np.diff(radau_bracket(rule.alpha, rule.beta, counts.t), axis=0)[0]
    is_gap = job.n_positive * widths < SLIGHT
    is_flat = is_gap[:-1] & is_gap[1:] & (np.diff(counts.estimate) < 2 * SLIGHT)
    firsts, lasts = np.flatnonzero(np.diff(np.r_[False, is_flat, False])).reshape(-1, 2).T
    is_open = (counts.t[lasts] > WIDE * counts.t[firsts]) & (lower[lasts] < upper[firsts])
    is_open &= (counts.estimate[firsts] > 0.5) & (counts.t[lasts] < top)
    if not is_open.any():
        return None
    first, last = firsts[is_open][0], lasts[is_open][0]
    gap, width = counts.t[[first, last]], int(counts.band[0, 1, first]) + operator.n_zero + SPARE
    at_zero, at_gap = np.arccosh(1 + 2 * (gap[1] - np.array([0, gap[0]])) / (top - gap[1]))
    degree = int(np.ceil(np.arccosh(np.sqrt(GAIN * operator.size)) / at_gap))
    if degree * (at_zero - at_gap) > np.log(MAX_SPREAD):
        return None
    if not costs.is_worth_filtering(operator, width, degree, job.budget, job.effort):
        return None

    block = job.rng.standard_normal((operator.n_nodes, width))
    for start in range(0, width, CHUNK):
        columns = block[:, start : start + CHUNK]
        columns[:] = _filtered(operator, columns, gap[1], top, degree)
    gram = np.linalg.eigvalsh(block.T @ block) / operator.size
    rank = np.count_nonzero(gram > SIGNAL)
    if rank == width or rank != np.count_nonzero(gram > NOISE):
        return None
    return Counts.exact(gap, np.full(2, float(rank - operator.n_zero)), "subspace filtering")


def _filtered(operator: Operator, x: FloatArray, low: float, top: float, degree: int) -> FloatArray:
    """T_degree(A) x, for Chebyshev's polynomial on [low, top]."""
    w, half = operator.adjacency, (top - low) / 2
    root = ((operator.diagonal > 0) / np.sqrt(operator.masses))[:, None]
    diagonal = (operator.diagonal[:, None] - low - half) / half
    previous, current = np.zeros_like(x), x * (root > 0)
    for k in range(degree):
        applied = diagonal * current - root / half * (w @ (root * current))
        previous, current = current, (2 if k else 1) * applied - previous
    return current
