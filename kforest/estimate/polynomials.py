"""Chebyshev moments from a few Lanczos steps, which see finer detail in the bulk than loops do.

A polynomial's resolution is set by the largest eigenvalue, so a few hubs would blunt it for all
the rest. Their rates are therefore capped. That moves about one eigenvalue for each hub, from above
the cap to near it, and the covariance allows for it.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kforest._kernels.graph import CompiledGraph
from kforest._kernels.lanczos import tridiagonalise
from kforest._support.typing import FloatArray
from kforest.estimate.part import Part
from kforest.reconstruction.measurement import Measurement
from kforest.sampling.parallel import Keys, Workers, batch_sizes, draw_keys

MIN_STEPS = 10  # fewer tell nothing that the loops do not
MAX_STEPS = 48  # at unit effort; then more probes pay better
MAX_PROBES = 64  # for each unit of effort


def start_polynomials(
    part: Part, budget: float, effort: float, rng: np.random.Generator, workers: Workers
) -> Iterator[Measurement]:
    """Spend about `budget` steps of a walk on Lanczos steps, unless they would not pay.

    The work starts now, and the measurement, if any, is made when it is asked for.
    """
    step_cost = 0.2 * part.graph.n_nodes + 0.1 * part.graph.n_edges
    n_steps = int(np.clip(budget / step_cost, MIN_STEPS, MAX_STEPS * np.clip(effort**0.5, 1, 4)))
    probe_cost = n_steps * step_cost
    cap = 1.3 * part.rate_quantile(0.97)
    cap = cap if cap < part.upper_edge / 4 else part.upper_edge / 2
    # Degree k resolves about π √(λ top) / k around λ; at the median that must be worth having.
    is_blunt = n_steps**2 * part.rate_quantile(0.5) < 10 * cap
    if probe_cost > 2 * budget or is_blunt or not _fits_single_precision(part):
        return iter(())

    n_probes = max(int(min(budget / probe_cost, MAX_PROBES * effort)), 1)
    tasks = [
        partial(_gauss_rules, keys=draw_keys(rng, size), n_steps=n_steps, cap=cap)
        for size in batch_sizes(n_probes, probe_cost)
    ]
    rules = workers.run(part.compiled, tasks, len(tasks), n_probes * probe_cost, head_start=True)
    return _measure(part, rules, n_probes, n_steps, cap)


def _fits_single_precision(part: Part) -> bool:
    """The kernel takes a very light node for all but isolated, which only a few may be."""
    if not part.compiled.weighted:
        return True
    is_light = (part.graph.degrees < 1e-15 * part.graph.degrees.max()) & (part.rates > 0)
    return bool(np.count_nonzero(is_light) <= part.n_nodes / 1000)


def _measure(
    part: Part, rules: Iterator[FloatArray], n_probes: int, n_steps: int, cap: float
) -> Iterator[Measurement]:
    nodes, weights, reach = np.hstack(list(rules))
    top = min(reach.max(), 2 * cap)
    degree = 2 * n_steps - 1  # up to which a Gauss rule is exact
    moments = _chebyshev(nodes, top, degree) @ weights * (part.n_nodes / n_probes)

    # Random signs have at most twice the variance of the functions over the spectrum.
    second = _smoothed_products(moments)
    covariance = 2 * (second - np.outer(second[0], second[0]) / part.n_nodes)
    covariance = (covariance + (1 + 1e-3 * part.n_nodes) * np.eye(degree + 1)) / n_probes
    if cap < part.upper_edge / 2:
        hubs = np.flatnonzero(part.rates > cap)
        near_cap = _chebyshev(np.linspace(0.6 * cap, top, 2 * degree), top, degree)
        moved = near_cap - near_cap[:, -1:]
        covariance += (1.5 * len(hubs)) ** 2 * (moved @ moved.T) / (2 * degree)
        # A capped node with one heavy edge also pins a mode of the bulk, which drops to 0.
        n_pinned = np.count_nonzero(part.squares[hubs] > part.rates[hubs] * cap / 4)
        covariance += n_pinned**2 * (second / part.n_nodes + 1)

    yield Measurement(
        lambda x: _chebyshev(x, top, degree)[1:],
        moments[1:],
        covariance[1:, 1:],
        knots=top * np.sin(np.linspace(0, np.pi / 2, 4 * n_steps)) ** 2,
    )


def _gauss_rules(graph: CompiledGraph, keys: Keys, n_steps: int, cap: float) -> FloatArray:
    """The probes' nodes and weights side by side, and how far each node may be from converged."""
    rules = []
    for key in keys:
        alpha, beta = tridiagonalise(graph, key, n_steps, cap)
        nodes, vectors = np.linalg.eigh(np.diag(alpha) + np.diag(beta[:-1], -1))
        rules.append([nodes, vectors[0] ** 2, 1.01 * nodes + beta[-1] * abs(vectors[-1])])
    return np.hstack(rules)


def _chebyshev(x: FloatArray, top: float, degree: int) -> FloatArray:
    """T_0 to T_degree on [0, top], a row for each."""
    return np.asarray(np.polynomial.chebyshev.chebvander(np.clip(1 - 2 * x / top, -1, 1), degree).T)


def _smoothed_products(moments: FloatArray) -> FloatArray:
    """Σ_j T_k T_l (λ_j) for the spectrum blurred by Fejér's kernel, which keeps it positive."""
    k = np.arange(len(moments))
    damped = np.pad(moments * (1 - k / len(k)), (0, len(k)))
    return np.asarray((damped[k[:, None] + k] + damped[abs(k[:, None] - k)]) / 2)
