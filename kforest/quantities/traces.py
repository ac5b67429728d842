"""The trace and the diagonal of (q + A)⁻¹, from the depths of the stacks and from the roots.

Both readings are unbiased for K = q (q + A)⁻¹, and they are independent, because the popped
cycles are independent of the forest. The depths are the better one unless q is small.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from kforest._kernels.tallies import tally_durations, tally_nodes
from kforest._support.options import positive, whole
from kforest._support.typing import FloatArray, Seed
from kforest.graph import Operator
from kforest.quantities.result import Estimate
from kforest.quantities.sequential import STEP_BUDGET, Halves, Run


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
    """Estimate tr (q + A)⁻¹ = Σ_j 1 / (q + λ_j).

    If a forest reads N_x items from the stack of x, then Σ_x N_x / (q + A(x, x)) is unbiased for
    the trace, and so is its number of roots over q. The two are weighed by their variances.
    q times the trace is the number of degrees of freedom of Tikhonov smoothing.

    Parameters
    ----------
    graph : graph-like
        Anything that `as_graph` accepts.
    q : float or sequence of float
        Positive, in any order.
    rtol : float
        Sample until the standard error is at most this share of the value.
    n_samples : int, optional
        Sample exactly this many forests instead, which makes the estimate exactly unbiased.
    max_steps : float
        Give up on `rtol` after about this many steps for each q, but finish at least one forest.
    rng, n_jobs, progress
        As in `estimate_spectrum`.

    Returns
    -------
    Estimate
        Of the shape of `q`. Its `converged` says whether `rtol` was met.

    Examples
    --------
    A triangle has eigenvalues 0, 3 and 3, so the trace at q = 1 is 1 + 1/4 + 1/4.

    >>> import kforest as kf, networkx as nx
    >>> trace = kf.resolvent_trace(nx.cycle_graph(3), 1, rng=0)
    >>> round(trace.value, 1), trace.converged
    (1.5, True)
    """
    with Run(n_samples, rng, n_jobs, progress, rtol=rtol, max_steps=max_steps) as run:
        return run.at_each(graph, q, tally_durations, _read_trace)


def resolvent_diagonal(
    graph: object,
    q: float,
    *,
    n_samples: int = 100,
    rng: Seed = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Estimate:
    """Estimate (q + A)⁻¹(x, x) at every node x, without bias.

    If a forest reads N_x items from the stack of x, then N_x / (q + A(x, x)) has that mean, with
    a standard deviation below it; and x is a root with q times that chance. The two are weighed
    by their variances. At q = 1, with the diagonal d, the forest closeness of x is
    n / (n d(x) + Σ d − 2).

    Parameters
    ----------
    graph : graph-like
        Anything that `as_graph` accepts.
    q : float
        Positive.
    n_samples : int
        The number of forests. The relative standard errors are below about 1 / √n_samples.
    rng, n_jobs, progress
        As in `estimate_spectrum`.

    Returns
    -------
    Estimate
        Of one value for each node, in the order of `Graph.nodes`.

    Examples
    --------
    >>> import kforest as kf, networkx as nx
    >>> kf.resolvent_diagonal(nx.star_graph(3), 1, n_samples=10_000, rng=0).value.round(1)
    array([0.4, 0.6, 0.6, 0.6])
    """
    with Run(whole("n_samples", n_samples), rng, n_jobs, progress) as run:
        result = run.at_each(graph, positive("q", q), tally_nodes, _read_diagonal)
    return replace(result, converged=None)


def _read_trace(halves: Halves, operator: Operator, q: float) -> tuple[float, float]:
    first_items, is_random = np.sum(q / (q + operator.diagonal)), operator.n_edges > 0
    sizes, (duration, _, roots, _) = halves.sizes, halves.sums.T
    depths, n = sizes * first_items + duration, int(sizes.sum())
    weights = np.zeros(2)  # of the roots
    if n > 1:
        of_depths, of_roots = _variances(sizes[::-1], halves.sums[::-1].T)
        weights = of_depths / (of_depths + of_roots)
    of_depths, of_roots = _variances(np.array(n), halves.sums.sum(axis=0))
    total = np.sum(depths + weights * (roots - depths))
    variance = sizes @ ((1 - weights) ** 2 * of_depths + weights**2 * of_roots)
    return float(total / n / q), float(is_random * np.sqrt(variance) / n / q)


def _variances(n: ArrayLike, sums: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the variances of one forest's depth reading and root count, from the sums of n.

    Neither may be near 0 by chance. So the first allows for one long loop that no sample showed,
    and the second counts its bound, the mean, as one more observation.
    """
    _, squared_loops, roots, squared_roots = sums
    scatter = np.maximum(squared_roots - roots * (roots / n), 0)
    return (squared_loops + 2**2) / n, (scatter + roots / n) / n


def _read_diagonal(halves: Halves, operator: Operator, q: float) -> tuple[FloatArray, FloatArray]:
    """With y = q / (q + rate), a depth has variance K (K − y), and a root K (1 − K).

    The best weight of the root is therefore (K − y) / (1 − y): the mean pops times q / rate.
    """
    n, (all_pops, all_roots) = halves.sizes.sum(), halves.sums.sum(axis=0)
    diagonal = operator.diagonal
    y, has_edges = q / (q + diagonal), diagonal > 0
    # A depth is geometric and a root is a coin. Both allow for one event that no sample showed.
    of_depths = y**2 * (all_pops + 1) * (all_pops + n) / (n * (n + 1.0))
    of_roots = (all_roots + 1) * (n - all_roots + 1) / (n + 2.0) ** 2
    total, variance = np.zeros((2, len(diagonal)))
    for own, other in (0, 1), (1, 0):
        size, (pops, roots) = halves.sizes[own], halves.sums[own]
        # The roots can be far the noisier, so their weight errs low, and never reaches 1.
        few_pops = np.maximum(np.sqrt(halves.sums[other, 0]) - 1, 0) ** 2
        weight = np.minimum(few_pops * q / np.where(has_edges, diagonal, 1), halves.sizes[other])
        weight /= halves.sizes[other] + 2
        total += (1 - weight) * y * (size + pops) + weight * roots
        variance += size * ((1 - weight) ** 2 * of_depths + weight**2 * of_roots)
    return total / n / q, has_edges * np.sqrt(variance) / n / q
