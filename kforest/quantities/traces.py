"""The trace and the diagonal of (q + A)⁻¹, by elimination, or from the stacks' depths and roots.

Both readings are unbiased for K = q (q + A)⁻¹, and they are independent, because the popped
cycles are independent of the forest. The depths are the better one unless q is small, and the
only one that is used where nodes have a q of their own or edges have signs.
"""

import math
import sys
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from kforest._kernels.tallies import tally_durations, tally_nodes
from kforest._support.typing import FloatArray, Seed
from kforest.elimination.factor import Factorised, Grounded
from kforest.graph import Operator
from kforest.quantities.edge_loops import EdgeLoops
from kforest.quantities.forests import Halves, Problem
from kforest.quantities.probing import for_diagonal, for_trace
from kforest.quantities.result import Estimate
from kforest.quantities.sequential import STEP_BUDGET, Run

DIAGONAL_FORESTS = 100  # by default: relative standard errors below a tenth
UNSEEN_LOOP = 2  # the duration of a loop of two steps, each as long as a step can be


def resolvent_trace(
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
    """Compute tr (q + A)⁻¹ = Σ_j 1 / (q + λ_j).

    It is exact where elimination is quicker than sampling. Otherwise, if a forest reads N_x items
    from the stack of x, then Σ_x N_x / (q + A(x, x)) is unbiased for the trace, and so is its
    number of roots over q. The two are weighed by their variances. Forests need q + A to be
    diagonally dominant; other matrices take Lanczos steps on random probes.
    q times the trace is the number of degrees of freedom of Tikhonov smoothing.

    Parameters
    ----------
    graph : graph-like or Operator
        Anything that `as_graph` accepts, for its Laplacian, or the result of `as_operator`.
    q : float or sequence of float
        In any order. q + A must be positive definite, so for a Laplacian q must be positive.
    rtol : float
        Sample until the standard error is at most this share of the value.
    n_samples : int, optional
        Sample exactly this many forests or probes instead, and never eliminate. Forests are
        unbiased, and the standard error of probes includes their bias.
    max_steps : float
        Give up on `rtol` after about this many steps for each q, but finish at least one forest.
    rng, n_jobs, progress
        As in `estimate_spectrum`.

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
    A triangle has eigenvalues 0, 3 and 3, so the trace at q = 1 is 1 + 1/4 + 1/4.

    >>> import kforest as kf, networkx as nx
    >>> kf.resolvent_trace(nx.cycle_graph(3), 1)
    <Estimate 1.5, exact>
    """
    with Run(n_samples, rng, n_jobs, progress, rtol=rtol, max_steps=max_steps) as run:
        return run.at_each(graph, q, _trace)


def resolvent_diagonal(
    graph: object,
    q: float,
    *,
    n_samples: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Estimate:
    """Compute (q + A)⁻¹(x, x) at every node x.

    If a forest reads N_x items from the stack of x, then N_x / (q + A(x, x)) has that mean, with
    a standard deviation below it; and x is a root with q times that chance. The two are weighed
    by their variances. At q = 1, with the diagonal d, the forest closeness of x is
    n / (n d(x) + Σ d − 2). If q + A is not diagonally dominant, conjugate gradients solve it for
    random probes instead, with a bias that the standard errors include.

    Parameters
    ----------
    graph : graph-like or Operator
        As in `resolvent_trace`.
    q : float
        Such that q + A is positive definite.
    n_samples : int, optional
        The number of forests or probes. With forests and no signs, the relative standard errors
        are below about 1 / √n_samples.
        By default it is 100, unless elimination is quicker, and so the values exact.
    rng, n_jobs, progress
        As in `estimate_spectrum`.

    Returns
    -------
    Estimate
        Of one value for each node, in the order of `Graph.nodes`.

    Examples
    --------
    >>> import kforest as kf, networkx as nx
    >>> kf.resolvent_diagonal(nx.star_graph(3), 1).value
    array([0.4, 0.6, 0.6, 0.6])
    """
    if np.ndim(q):
        raise TypeError(f"q must be one number, not {q!r}")
    unlimited = sys.float_info.max
    with Run(n_samples, rng, n_jobs, progress, rtol=unlimited, max_steps=unlimited) as run:
        result = run.at_each(graph, q, _diagonal)
    return replace(result, converged=None)


def _trace(operator: Operator, q: float) -> Problem:
    # Durations are in units of 1 / (q + own), which no step outlasts, as `_variances` needs.
    if own := operator.mean_own_q:
        own = operator.diagonal.min(where=np.diff(operator.couplings.offsets) > 0, initial=own)
    read, matrix = partial(_read_trace, EdgeLoops(operator, q), own), Grounded.shifted(operator, q)
    tally, probing = partial(tally_durations, own=own), partial(for_trace, operator, q)
    return Problem(operator, q, tally, read, matrix, lambda f: _inverted(f).sum(), probing=probing)


def _diagonal(operator: Operator, q: float) -> Problem:
    read, matrix = partial(_read_diagonal, EdgeLoops(operator, q)), Grounded.shifted(operator, q)
    probing = partial(for_diagonal, operator, q)
    return Problem(
        operator, q, tally_nodes, read, matrix, _inverted, DIAGONAL_FORESTS, probing=probing
    )


def _inverted(factor: Factorised) -> FloatArray:
    return factor.diagonal() * factor.operator.masses


def _read_trace(loops: EdgeLoops, own: float, halves: Halves) -> tuple[float, float]:
    """Each half weighs its depths and its roots by the variances that the other half shows."""
    q, sizes = loops.q, np.array([half.size for half in halves])
    unit = q + own  # of the durations
    known = loops.known(n := int(sizes.sum()))
    sums = np.array([half.sums[known.row] for half in halves])
    duration, _, roots, _ = sums.T
    depths = sizes * np.sum(unit / (q + loops.operator.diagonal) * (1 + known.pops)) + duration
    weights = np.zeros(2)  # of the roots
    if n > 1 and loops.operator.excess is None:
        of_depths, of_roots = _variances(sizes[::-1], sums[::-1].T)
        weights = of_depths / (of_depths + of_roots)
    of_depths, of_roots = _variances(np.array(n), sums.sum(axis=0))
    total = np.sum(depths + weights * (roots - depths))
    variance = sizes @ ((1 - weights) ** 2 * of_depths + weights**2 * of_roots)
    return float(total / n / unit), math.sqrt(variance) / n / unit


def _variances(n: ArrayLike, sums: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the variances of one forest's depth reading and root count, from the sums of n.

    Neither may be near 0 by chance. So the first allows for one long loop that no sample showed,
    and the second counts its bound, the mean, as one more observation.
    """
    _, squared_loops, roots, squared_roots = sums
    scatter = np.maximum(squared_roots - roots * (roots / n), 0)
    return (np.maximum(squared_loops, 0) + UNSEEN_LOOP**2) / n, (scatter + roots / n) / n


def _read_diagonal(loops: EdgeLoops, halves: Halves) -> tuple[FloatArray, FloatArray]:
    """With y = q / (q + rate) and m pops on average, K = y (1 + m).

    The pops are geometric, with variance m (1 + m) less that of the backtracks, and x is a
    root with chance K. Signs can only lessen the pops' variance. The rows are `tally_nodes`'s.
    """
    q, rates, (n, sums, _) = loops.q, loops.operator.diagonal, halves[0] + halves[1]
    has_roots = loops.operator.excess is None
    y, known = q / (q + rates) if has_roots else 1, loops.known(n)

    def of_depths(rest: FloatArray) -> FloatArray:
        return y**2 * (rest * (1 + rest + 2 * known.pops) + known.crossed)

    # Both variances allow for one event that no sample showed.
    depth_variance = of_depths((sums[known.row] + 1 + known.pops) / (n + 1))
    has_edges = np.diff(loops.operator.couplings.offsets) > 0
    if not has_roots:
        pops = known.pops + (sums[known.row] - 2 * sums[3:].sum(axis=0)) / n
        return (1 + pops) / (q + rates), has_edges * np.sqrt(depth_variance / n) / (q + rates)
    root_variance = (sums[2] + 1) * (n - sums[2] + 1) / (n + 2.0) ** 2
    total, variance = np.zeros((2, len(rates)))
    for own, other in halves, halves[::-1]:
        # The roots can be far the noisier, so their weight errs low, and never reaches 1.
        # `few` is the other half's mean number of pops, less about two standard errors.
        few = np.maximum(np.sqrt(other.sums[known.row]) - 1, 0) ** 2 / max(other.size, 1)
        noise, chance = of_depths(few), np.minimum(y * (1 + known.pops + few), 1)
        weight = noise / np.maximum(noise + chance * (1 - chance), sys.float_info.min)
        weight *= other.size / (other.size + 2)
        depths = y * (own.size * (1 + known.pops) + own.sums[known.row])
        total += (1 - weight) * depths + weight * own.sums[2]
        variance += own.size * ((1 - weight) ** 2 * depth_variance + weight**2 * root_variance)
    return total / n / q, has_edges * np.sqrt(variance) / n / q
