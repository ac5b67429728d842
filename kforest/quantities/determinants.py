"""log det(q + A) and the number of spanning trees, from the returns of Wilson's walks.

Whatever the forest, det(q + A) = Π_x (q + A(x, x)) (1 − p_x), where p_x is the chance that a walk
comes back to x before it stops or meets the nodes that were settled before x.
"""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from kforest._kernels.tallies import tally_returns
from kforest._support.typing import Seed
from kforest.graph import Operator
from kforest.quantities.result import Estimate
from kforest.quantities.sequential import STEP_BUDGET, Halves, Run
from kforest.sampling.core import core_of
from kforest.sampling.limits import TREE_Q, check_tree_cost
from kforest.sources import borrow_graph


def logdet(
    graph: object,
    q: ArrayLike,
    *,
    rtol: float = 1e-3,
    n_samples: int | None = None,
    max_steps: float = STEP_BUDGET,
    rng: Seed = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Estimate:
    """Estimate log det(q + A) = Σ_j log(q + λ_j).

    If the walk comes back k_x times to x after x has joined its loop-erased path for good, then
    Σ_x log(q + A(x, x)) − (1 + 1/2 + … + 1/k_x) is unbiased for it.

    Parameters
    ----------
    graph : graph-like
        Anything that `as_graph` accepts.
    q : float or sequence of float
        Positive, in any order.
    rtol : float
        Sample until the standard error is at most ``rtol * max(abs(value), 1)``. A logarithm near
        0 is thus done once the determinant itself is within `rtol`.
    n_samples, max_steps, rng, n_jobs, progress
        As in `resolvent_trace`.

    Returns
    -------
    Estimate
        Of the shape of `q`. Its `converged` says whether `rtol` was met.

    Examples
    --------
    A triangle has eigenvalues 0, 3 and 3, so at q = 1 this is log 16 = 2.77.

    >>> import kforest as kf, networkx as nx
    >>> round(kf.logdet(nx.cycle_graph(3), 1, rng=0).value, 1)
    2.8
    """
    run = Run(n_samples, rng, n_jobs, progress, rtol=rtol, max_steps=max_steps, least_scale=1)
    with run:
        return run.at_each(graph, q, tally_returns, _read)


def log_spanning_trees(
    graph: object,
    *,
    rtol: float = 1e-3,
    n_samples: int | None = None,
    max_steps: float = STEP_BUDGET,
    rng: Seed = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Estimate:
    """Estimate the logarithm of the number of spanning trees, or with weights of Σ_T Π_(e∈T) w(e).

    By Kirchhoff's theorem that number is the determinant of D − W without one row and column.
    Nodes with one or two neighbours are reduced away exactly, and what is left is estimated as in
    `logdet`. The graph's kind of Laplacian plays no part.

    Parameters
    ----------
    graph : graph-like
        Anything that `as_graph` accepts. It must be connected.
    rtol : float
        Sample until the standard error is at most ``rtol * max(abs(value), 1)``.
    n_samples, max_steps, rng, n_jobs, progress
        As in `resolvent_trace`.

    Returns
    -------
    Estimate
        Its `converged` says whether `rtol` was met. It is exact if the graph is series-parallel,
        as trees, rings and ladders are.

    Examples
    --------
    Ten nodes have 10⁸ trees, by Cayley's formula, and log 10⁸ = 18.42.

    >>> import kforest as kf, networkx as nx
    >>> round(kf.log_spanning_trees(nx.complete_graph(10), rtol=1e-4, rng=0).value, 1)
    18.4
    """
    run = Run(n_samples, rng, n_jobs, progress, rtol=rtol, max_steps=max_steps, least_scale=1)
    core = core_of(borrow_graph(graph))
    if not core.operator.n_edges:
        return Estimate(core.log_factor, 0.0, 0, True)
    check_tree_cost(core.operator, run.n_samples or 1)
    log_degrees = float(np.log(core.operator.degrees[core.operator.active]).sum())
    with run:
        read = partial(_read, offset=core.log_factor + log_degrees)
        return run.estimate(core.operator, TREE_Q, tally_returns, read)


def _read(halves: Halves, operator: Operator, q: float, offset: float = 0) -> tuple[float, float]:
    """The variance allows for one return that no sample showed, so it is never 0 by chance."""
    n, (harmonic, variance) = int(halves.sizes.sum()), halves.sums.sum(axis=0)
    log_diagonal = offset + float(np.log(q + operator.diagonal[operator.active]).sum())
    return log_diagonal - float(harmonic) / n, (operator.n_edges > 0) * math.sqrt(variance + 1) / n
