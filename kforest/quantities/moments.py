"""The moments m_k(q) = Σ (q / (q + λ))^k, from the roots of replicated coupled forests."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from kforest._kernels.coupling import MAX_ORDER, count_fixed_points
from kforest._support.memory import require_memory
from kforest._support.options import positive, vector, whole
from kforest._support.typing import FloatArray, Seed
from kforest.quantities.running import RunningMean
from kforest.sampling.limits import MAX_STEPS, checked_q
from kforest.sampling.parallel import FOREST_BYTES, Workers, batch_sizes, batch_starts, draw_keys
from kforest.sources import borrow_graph


@dataclass(frozen=True, eq=False, kw_only=True)
class Moments:
    """Unbiased estimates of m_k(q) = Σ_j (q / (q + λ_j))^k.

    Attributes
    ----------
    q : ndarray
        As given.
    mean : ndarray
        ``mean[i, k - 1]`` estimates m_k(q[i]).
    covariance : ndarray
        ``covariance[i]`` is the covariance matrix of ``mean[i]``.
    n_samples, n_nodes : int
    upper_edge : float
        No eigenvalue lies above it.
    """

    q: FloatArray
    mean: FloatArray
    covariance: FloatArray
    n_samples: int
    n_nodes: int
    upper_edge: float

    @property
    def stderr(self) -> FloatArray:
        """The standard errors of `mean`."""
        return np.sqrt(np.diagonal(self.covariance, axis1=1, axis2=2))

    def stieltjes(self, derivative: int = 0) -> FloatArray:
        """Estimate S(q) = Σ_j 1 / (q + λ_j) / n, or a derivative of it, at each q.

        The k-th derivative is (−1)^k k! m_(k+1)(q) / (n q^(k+1)), so k must be below the order.
        """
        k, order = derivative, self.mean.shape[1]
        if k not in range(order):
            raise ValueError(f"{order} moments give the derivatives 0 to {order - 1}, not {k!r}")
        factor = (-1) ** k * math.factorial(k) / self.n_nodes
        return np.asarray(factor * self.mean[:, k] / self.q ** (k + 1))

    def __repr__(self) -> str:
        grid = f"{len(self.q)} values of q from {self.q.min():g} to {self.q.max():g}"
        return f"<Moments 1 to {self.mean.shape[1]} at {grid}, {self.n_samples:,} samples>"


def estimate_moments(
    graph: object,
    q: ArrayLike,
    *,
    order: int = 4,
    n_samples: int = 400,
    rng: Seed = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Moments:
    """Estimate m_k(q) = Σ_j (q / (q + λ_j))^k for every k up to `order`.

    Send a node to its root in one forest, then on to the root of that in a second, and so on
    through k independent forests. The number ξ_k of nodes that come back has mean m_k(q), and a
    variance below that. A sample is `order` coupled forests, and averages over all sets of k.

    Parameters
    ----------
    graph : graph-like
        Anything that `as_graph` accepts.
    q : float or sequence of float
        Positive, in any order.
    order : int
        From 1 to 8.
    n_samples : int
        With one sample, the standard errors come from the bound var ξ_k ≤ E ξ_k.
    rng : seed-like, optional
        Anything that `numpy.random.default_rng` accepts.
    n_jobs : int
        Workers, as in joblib. The result does not depend on it.
    progress : bool, optional
        By default a bar appears after a second, on a terminal or in a notebook.

    Returns
    -------
    Moments

    Raises
    ------
    ValueError
        If the smallest q would cost the forests over 10¹¹ steps in all; the error names a q that
        would do. Also if ``n_samples * order * n_nodes * len(q)`` is above 10¹³.

    Examples
    --------
    One unit edge has eigenvalues 0 and 2, so m_2(3) = 1 + (3/5)² = 1.36.

    >>> import kforest as kf, networkx as nx
    >>> moments = kf.estimate_moments(nx.path_graph(2), 3, n_samples=2000, rng=0)
    >>> print(f"{moments.mean[0, 1]:.1f}")
    1.4
    """
    prepared, q = borrow_graph(graph), vector("q", q)
    order, n_samples = whole("order", order, MAX_ORDER), whole("n_samples", n_samples)
    descending, position = np.unique(-q, return_inverse=True)
    n_values = len(descending)
    positive("q", q.max())
    require_memory(
        order * (FOREST_BYTES * prepared.n_nodes + 40 * order * len(q)),
        f"estimating {order} moments of {prepared.n_nodes:,} nodes at {len(q):,} values of q",
    )
    q_min = checked_q(prepared, q.min(), n_samples * order, n_values=n_values)

    generator = np.random.default_rng(rng)
    steps = order * (prepared.n_nodes * (n_values + 2) + prepared.mean_rate / q_min)
    sample = partial(count_fixed_points, q=-descending, max_popped=MAX_STEPS)
    tasks = (
        partial(sample, keys=draw_keys(generator, (size, order)))
        for size in batch_sizes(n_samples, steps)
    )
    n_tasks = len(batch_starts(n_samples, steps))
    n_subsets = np.array([math.comb(order, k + 1) for k in range(order)], float)
    xi = RunningMean((n_values, order))
    compiled = prepared.compiled
    compiled.prepare_arrows()
    with Workers(n_jobs, progress) as workers:
        for counts in workers.run(compiled, tasks, n_tasks, n_samples * steps, forests_held=order):
            xi.add(counts / n_subsets)

    covariance = xi.covariance if n_samples > 1 else xi.mean[:, :, None] * np.eye(order)
    # A count that never varied may still do so: allow for one change that no sample showed.
    k = np.arange(order)
    covariance[:, k, k] = np.maximum(covariance[:, k, k], (prepared.n_edges > 0) / n_samples**2)
    return Moments(
        q=q,
        mean=xi.mean[position],
        covariance=covariance[position],
        n_samples=n_samples,
        n_nodes=prepared.n_nodes,
        upper_edge=2 * float(prepared.rates.max()),
    )
