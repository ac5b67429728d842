"""λ₂ and the next few eigenvalues of a Laplacian, where the counts leave them wide open."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from kforest._support.memory import has_memory
from kforest._support.threads import meanwhile
from kforest._support.typing import FloatArray, IntArray
from kforest.elimination.lobpcg import CONVERGED, lowest_ritz_values
from kforest.estimate import costs
from kforest.estimate.job import Findings, Job
from kforest.graph import Operator
from kforest.reconstruction.counting import Counts
from kforest.sampling.driver import draw_key

MOST_RANKS = 64  # beyond which a probe's count has a small relative error
# A Ritz value bounds its eigenvalue from above, and the 95% band takes it to be within this factor.
# A start that is nearly blind to an eigenvector settles on a later one; under 1% end further off.
MARGIN = 1.5
GUARD = 2  # further vectors, which pick up an eigenvector that an earlier start has missed
RANK_ERROR = 0.3  # of the count between two Ritz values, against other estimates of it


@contextmanager
def locating_lowest(job: Job, found: Findings) -> Iterator[None]:
    """Look for them in another thread while the block runs. Their upper bounds overrule all."""
    ranks = np.arange(1, min(MOST_RANKS, found.n // 2) + 1)
    intervals = np.array([part.around(ranks) for part in found.parts])
    below, above = intervals[:, 0].max(axis=0), intervals[:, 1].min(axis=0)
    open_ranks = ranks[above > MARGIN * below]
    n_spare = costs.spare_iterations(job.operator, job.budget, job.effort)
    # The ranks leave out any repeated eigenvalue that was found, and LOBPCG would not.
    if len(found.repeated) or not _is_worth(job.operator, open_ranks, n_spare):
        yield
        return
    most = costs.most_vectors(job.operator, n_spare, job.effort)
    n_wanted = min(int(open_ranks[-1]) + GUARD, most)
    key = draw_key(job.rng)
    result = meanwhile(partial(lowest_ritz_values, job.operator, n_wanted, n_spare, key))
    yield
    values = result()
    values = values[: max(len(values) - GUARD, 1)]
    is_credible = values < MARGIN * above[: len(values)]
    if len(values := values[np.logical_and.accumulate(is_credible)]):
        found.parts.insert(0, _counts(values, found.n))
        found.ends = values[0], found.ends[1]


def _is_worth(operator: Operator, open_ranks: IntArray, n_spare: float) -> bool:
    """λ₂ is worth more than the spare iterations. The later eigenvalues are not."""
    if not (operator.is_laplacian and len(open_ranks) and n_spare):
        return False
    is_cheap = n_spare > costs.TYPICAL_ITERATIONS * (open_ranks[-1] + GUARD)
    return bool(open_ranks[0] == 1 or is_cheap) and has_memory(costs.lobpcg_bytes(operator))


def _counts(values: FloatArray, n: int) -> Counts:
    """The band's upper end rests on `MARGIN`, so the stricter band has none."""
    least, most = values / MARGIN, values * (1 + CONVERGED)
    t = np.unique([least, values, most])
    lower = np.searchsorted(most, t, side="right").astype(float)
    upper = np.where(t <= least[-1], np.searchsorted(least, t), n)
    band = np.array([[lower, upper], [lower, np.full(len(t), n)]])
    return Counts(t, lower, np.full(len(t), RANK_ERROR), band, "LOBPCG", np.inf)
