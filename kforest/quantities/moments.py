"""The moments m_k(q) = Σ (q / (q + λ))^k, from the roots of replicated coupled forests."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from kforest._kernels.coupling import MAX_ORDER, count_fixed_points
from kforest._kernels.graph import CompiledGraph
from kforest._support.memory import require_memory
from kforest._support.options import positive, vector, whole
from kforest._support.typing import FloatArray, Seed
from kforest.graph import Operator
from kforest.reconstruction.moment_problem import Moments
from kforest.sampling.driver import Keys, start_sampling
from kforest.sampling.limits import MAX_STEPS, check_forests, checked_q
from kforest.sampling.parallel import FOREST_BYTES, Workers
from kforest.sources import borrow_operator

COVARIANCE_BYTES = 40  # for each pair of orders at each q: five arrays of doubles at the peak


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
    Where nodes have a q of their own, which is part of A, each root x on the way weighs
    q / (q + q(x)).

    Parameters
    ----------
    graph : graph-like or Operator
        As in `sample_forest`.
    q : float or sequence of float
        In any order. Positive, or 0 if every component has some q of its own.
    order : int
        From 1 to 8.
    n_samples : int
        With one sample, the standard errors come from the bound var ξ_k ≤ E ξ_k.
    rng, n_jobs, progress
        As in `estimate_spectrum`.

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
    with Workers(n_jobs, progress) as workers:
        operator, generator = check_forests(borrow_operator(graph)), np.random.default_rng(rng)
        return sample_moments(operator, vector("q", q), order, n_samples, generator, workers)


def sample_moments(
    operator: Operator,
    q: FloatArray,
    order: int,
    n_samples: int,
    rng: np.random.Generator,
    workers: Workers,
) -> Moments:
    order, n_samples = whole("order", order, MAX_ORDER), whole("n_samples", n_samples)
    descending, position = np.unique(-q, return_inverse=True)
    n_values = len(descending)
    if not q.max() <= 0:  # the least is checked below
        positive("q", q.max())
    require_memory(
        order * (FOREST_BYTES * operator.n_nodes + COVARIANCE_BYTES * order * len(q)),
        f"estimating {order} moments of {operator.n_nodes:,} nodes at {len(q):,} values of q",
    )
    q_min = checked_q(operator, q.min(), n_samples * order, n_values=n_values)

    slowest = q_min + operator.mean_own_q
    steps = order * (operator.n_nodes * (n_values + 2) + operator.mean_eigenvalue / slowest)
    sample = partial(_fixed_points, q=-descending)
    xi = start_sampling(sample, operator.compiled, rng, workers, n_samples, steps, replicas=order)()

    covariance = xi.covariance if n_samples > 1 else xi.mean[:, :, None] * np.eye(order)
    # A count that never varied may still do so: allow for one change that no sample showed.
    k = np.arange(order)
    covariance[:, k, k] = np.maximum(covariance[:, k, k], (operator.n_edges > 0) / n_samples**2)
    return Moments(
        q=q,
        mean=xi.mean[position],
        covariance=covariance[position],
        n_samples=n_samples,
        n_nodes=operator.n_nodes,
        upper_edge=operator.upper_edge,
    )


def _fixed_points(graph: CompiledGraph, keys: Keys, q: FloatArray) -> RunningMean:
    """ξ_k, averaged over the sets of k replicas."""
    order = keys.shape[1]
    n_subsets = [math.comb(order, k + 1) for k in range(order)]
    return RunningMean.of(count_fixed_points(graph, keys, q, MAX_STEPS) / np.array(n_subsets))


@dataclass(frozen=True)
class RunningMean:
    """Adding two pools their samples (Chan, Golub and LeVeque 1979). Last axes covary."""

    count: int
    mean: FloatArray
    scatter: FloatArray

    @classmethod
    def of(cls, samples: FloatArray) -> RunningMean:
        centred = samples - (mean := samples.mean(axis=0))
        return cls(len(samples), mean, np.einsum("s...k,s...l->...kl", centred, centred))

    def __add__(self, other: RunningMean) -> RunningMean:
        count, shift = self.count + other.count, other.mean - self.mean
        between = self.count * other.count / count * shift[..., :, None] * shift[..., None, :]
        mean = self.mean + other.count / count * shift
        return RunningMean(count, mean, self.scatter + other.scatter + between)

    @property
    def covariance(self) -> FloatArray:
        """That of the mean. It takes two samples."""
        return self.scatter / (self.count * (self.count - 1))
