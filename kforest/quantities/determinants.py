"""log det(q + A) and the number of spanning trees, from pivots or from the returns of walks.

Whatever the forest, det(q + A) = Π_x (q + A(x, x)) (1 − p_x), where p_x is the chance that a walk
comes back to x before it stops or meets the nodes that were settled before x.
"""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from kforest._kernels.tallies import tally_returns
from kforest._support.typing import Seed
from kforest.elimination.factor import Grounded
from kforest.graph import Operator
from kforest.quantities.edge_loops import EdgeLoops
from kforest.quantities.forests import Halves, Problem
from kforest.quantities.probing import for_logdet
from kforest.quantities.result import Estimate, exact
from kforest.quantities.sequential import STEP_BUDGET, Run
from kforest.sampling.core import core_of
from kforest.sampling.limits import TREE_Q
from kforest.sources import borrow_graph


def logdet(
    graph: object,
    q: ArrayLike,
    *,
    rtol: float = 1e-3,
    atol: float | None = None,
    n_samples: int | None = None,
    max_steps: float = STEP_BUDGET,
    rng: Seed = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Estimate:
    """Compute log det(q + A) = Σ_j log(q + λ_j).

    It is exact where elimination is quicker than sampling. Otherwise, if the walk comes back k_x
    times to x after x has joined its loop-erased path for good, then
    Σ_x log(q + A(x, x)) − (1 + 1/2 + … + 1/k_x) is unbiased for it. That needs q + A to be
    diagonally dominant. Other matrices take Lanczos steps on random probes.

    Parameters
    ----------
    graph : graph-like or Operator
        Anything that `as_graph` accepts, for its Laplacian, or the result of `as_operator`.
    q : float or sequence of float
        In any order. q + A must be positive definite, so for a Laplacian q must be positive.
    rtol : float
        Sample until the standard error is at most ``rtol * max(abs(value), 1)``. A logarithm near
        0 is thus done once the determinant itself is within `rtol`.
    atol : float, optional
        Sample until the standard error is at most this instead, as suits a log-likelihood.
    n_samples, max_steps, rng, n_jobs, progress
        As in `resolvent_trace`.

    Returns
    -------
    Estimate
        Of the shape of `q`. Its `converged` says whether `rtol` was met.

    Raises
    ------
    ValueError
        If q + A is not positive definite.

    Examples
    --------
    A triangle has eigenvalues 0, 3 and 3, so at q = 1 this is log 16 = 2.77.

    >>> import kforest as kf, networkx as nx
    >>> kf.logdet(nx.cycle_graph(3), 1)
    <Estimate 2.77258872224, exact>
    >>> kf.logdet(kf.as_operator([[2, 1], [1, 2]]), 0)  # log 3
    <Estimate 1.09861228867, exact>
    """
    run = Run(
        n_samples, rng, n_jobs, progress, rtol=rtol, max_steps=max_steps, least_scale=1, atol=atol
    )
    with run:
        return run.at_each(graph, q, _logdet)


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
    """Compute the logarithm of the number of spanning trees, or with weights of Σ_T Π_(e∈T) w(e).

    By Kirchhoff's theorem that number is the determinant of D − W without one row and column.
    Nodes with one or two neighbours are reduced away exactly, and what is left is treated as in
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
        Its `converged` says whether `rtol` was met. Even with `n_samples`, it is exact if the graph
        is series-parallel, as trees, rings and ladders are.

    Examples
    --------
    Ten nodes have 10⁸ trees, by Cayley's formula, and log 10⁸ = 18.42.

    >>> import kforest as kf, networkx as nx
    >>> kf.log_spanning_trees(nx.complete_graph(10))
    <Estimate 18.420680744, exact>
    """
    run = Run(n_samples, rng, n_jobs, progress, rtol=rtol, max_steps=max_steps, least_scale=1)
    core = core_of(borrow_graph(graph))
    walked = core.operator
    if not walked.n_edges:
        return exact(core.log_factor)
    log_degrees = np.log(walked.degrees[walked.active]).sum()
    read = partial(_read, EdgeLoops(walked, TREE_Q), core.log_factor + log_degrees)
    roots = np.flatnonzero(walked.diagonal == 0)
    matrix = Grounded.at_roots(walked.with_diagonal(walked.degrees, active=None), roots)
    offset = core.log_factor - math.log(walked.degrees[roots[0]])
    problem = Problem(walked, TREE_Q, tally_returns, read, matrix, lambda f: offset + f.logdet())
    with run:
        return run.estimate(problem)


def _logdet(operator: Operator, q: float) -> Problem:
    read = partial(_read, EdgeLoops(operator, q), np.log(q + operator.diagonal).sum())
    matrix = Grounded.shifted(operator, q)
    return Problem(
        operator,
        q,
        tally_returns,
        read,
        matrix,
        lambda factor: factor.logdet() - np.log(operator.masses).sum(),
        probing=partial(for_logdet, operator, q),
    )


def _read(loops: EdgeLoops, log_diagonal: float, halves: Halves) -> tuple[float, float]:
    """The variance allows for one return that no sample showed, so it is never 0 by chance."""
    n, sums, _ = halves[0] + halves[1]
    known = loops.known(n)
    harmonic, variance = sums[known.row]
    stderr = math.sqrt(max(variance, 0) + 1) / n
    return float(log_diagonal - known.log_factor - harmonic / n), stderr
