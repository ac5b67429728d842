"""Chebyshev moments from a few Lanczos steps, which see finer detail in the bulk than loops do.

A polynomial's resolution is set by the largest eigenvalue, so a few hubs would blunt it for all
the rest. So the diagonal is capped. That moves about one eigenvalue for each hub, from above
the cap to near it, and the covariance allows for it.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from kforest._kernels.graph import CompiledGraph
from kforest._kernels.lanczos import tridiagonalise
from kforest._support.typing import FloatArray
from kforest.estimate import costs
from kforest.estimate.job import Job
from kforest.graph import Operator
from kforest.reconstruction.measurement import Measurement
from kforest.sampling.driver import Keys, fork, start_sampling

CAP_QUANTILE, CAP_MARGIN = 0.97, 1.3  # hubs are the nodes this far above this share of the others


def measure_polynomials(job: Job) -> Iterator[Measurement]:
    """Unless they would not pay. The steps start now, and run beside the other measurements."""
    operator, budget = job.operator, costs.lanczos_budget(job.operator, job.effort)
    most = costs.MAX_DEGREE * np.clip(job.effort**0.5, 1, 4)
    n_steps = int(np.clip(budget / costs.lanczos_step(operator), costs.MIN_DEGREE, most))
    probe_cost = n_steps * costs.lanczos_step(operator)
    cap = CAP_MARGIN * operator.diagonal_quantile(CAP_QUANTILE)
    cap = cap if cap < operator.upper_edge / 4 else operator.upper_edge / 2
    # Degree k resolves about π √(λ top) / k around λ; at the median that must be worth having.
    is_coarse = n_steps**2 * operator.diagonal_quantile(0.5) < np.pi**2 * cap
    if probe_cost > 2 * budget or is_coarse or not _fits_single_precision(operator):
        return iter(())

    n_probes = max(int(min(budget / probe_cost, costs.MAX_PROBES * job.effort)), 1)
    sample = partial(_gauss_rules, n_steps=n_steps, cap=cap)
    rng, workers = fork(job.rng), job.workers
    rules = start_sampling(sample, operator, rng, workers, n_probes, probe_cost, head_start=True)
    return _measure(operator, rules, n_probes, n_steps, cap)


def _fits_single_precision(operator: Operator) -> bool:
    """The kernel takes a very light node for all but isolated, which only a few may be."""
    if not operator.compiled.weighted:
        return True
    is_light = (operator.degrees < 1e-15 * operator.degrees.max()) & (operator.diagonal > 0)
    return bool(np.count_nonzero(is_light) <= operator.size / 1000)


def _measure(
    operator: Operator,
    rules: Callable[[], list[FloatArray]],
    n_probes: int,
    n_steps: int,
    cap: float,
) -> Iterator[Measurement]:
    nodes, weights, reach = np.hstack(rules())
    top = min(reach.max(), 2 * cap)
    degree = 2 * n_steps - 1  # up to which a Gauss rule is exact
    moments = _chebyshev(nodes, top, degree) @ weights * (operator.size / n_probes)

    # Random signs have at most twice the variance of the functions over the spectrum.
    second = _smoothed_products(moments)
    covariance = 2 * (second - np.outer(second[0], second[0]) / operator.size)
    covariance = (covariance + (1 + 1e-3 * operator.size) * np.eye(degree + 1)) / n_probes
    if cap < operator.upper_edge / 2:
        hubs = np.flatnonzero(operator.diagonal > cap)
        near_cap = _chebyshev(np.linspace(0.6 * cap, top, 2 * degree), top, degree)
        moved = near_cap - near_cap[:, -1:]
        covariance += (1.5 * len(hubs)) ** 2 * (moved @ moved.T) / (2 * degree)
        # A capped node with one heavy edge also pins a mode of the bulk, which drops to 0.
        n_pinned = np.count_nonzero(
            operator.squared_couplings[hubs] > operator.diagonal[hubs] * cap / 4
        )
        covariance += n_pinned**2 * (second / operator.size + 1)

    yield Measurement(
        lambda x: _chebyshev(x, top, degree)[1:],
        moments[1:],
        covariance[1:, 1:],
        knots=top * np.sin(np.linspace(0, np.pi / 2, 4 * n_steps)) ** 2,
    )


def _gauss_rules(graph: CompiledGraph, keys: Keys, n_steps: int, cap: float) -> list[FloatArray]:
    """The probes' nodes and weights side by side, and how far each node may be from converged."""
    rules = []
    for key in keys:
        alpha, beta = tridiagonalise(graph, key, n_steps, cap)
        nodes, vectors = np.linalg.eigh(np.diag(alpha) + np.diag(beta[:-1], -1))
        reach = 1.01 * nodes + beta[-1] * abs(vectors[-1])
        rules.append(np.array([nodes, vectors[0] ** 2, reach]))
    return rules


def _chebyshev(x: FloatArray, top: float, degree: int) -> FloatArray:
    """T_0 to T_degree on [0, top], a row for each."""
    return np.asarray(np.polynomial.chebyshev.chebvander(np.clip(1 - 2 * x / top, -1, 1), degree).T)


def _smoothed_products(moments: FloatArray) -> FloatArray:
    """Σ_j T_k T_l (λ_j) for the spectrum blurred by Fejér's kernel, which keeps it positive."""
    k = np.arange(len(moments))
    damped = np.pad(moments * (1 - k / len(k)), (0, len(k)))
    return np.asarray((damped[k[:, None] + k] + damped[abs(k[:, None] - k)]) / 2)
