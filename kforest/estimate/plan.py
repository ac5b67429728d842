"""`estimate_spectrum`: choose the measurements, and assemble what comes back."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import get_args

import numpy as np

from kforest._kernels.bins import histogram
from kforest._support.blas import one_blas_thread
from kforest._support.options import positive
from kforest._support.typing import FloatArray, Method, Seed
from kforest.estimate import costs
from kforest.estimate.dense import diagonalise
from kforest.estimate.entries import guess_peaks, measure_traces
from kforest.estimate.job import Job
from kforest.estimate.loops import MAX_HELD, measure_loops
from kforest.estimate.polynomials import measure_polynomials
from kforest.quantities.moments import sample_moments
from kforest.reconstruction.joint import fit_counts
from kforest.reconstruction.measurement import Measurement
from kforest.reconstruction.pointwise import counts_from_moments
from kforest.reconstruction.prior import make_prior
from kforest.sampling.limits import checked_q
from kforest.sampling.parallel import Workers
from kforest.sources import borrow_graph
from kforest.spectrum import Spectrum
from kforest.spectrum.union import union

MAX_EFFORT = 10_000

# Each component's zero eigenvalue adds noise and makes a low q costly. Small components have no
# need of a low q, so those up to this size are sampled apart from the rest.
SMALL_COMPONENT = 64

# Each method's measurements, with the share of the effort that each is given.
PLANS: dict[str, list[tuple[Callable[[Job], Iterable[Measurement]], float]]] = {
    "auto": [(measure_traces, 1), (measure_loops, 1), (measure_polynomials, 1)],
    "loops": [(measure_traces, 1), (measure_loops, 2)],
}


def estimate_spectrum(
    graph: object,
    *,
    method: Method = "auto",
    effort: float = 1.0,
    q_min: float | None = None,
    rng: Seed = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Spectrum:
    """Estimate all eigenvalues of a graph's Laplacian, in time close to linear in its size.

    Parameters
    ----------
    graph : graph-like
        Anything that `as_graph` accepts.
    method : {"auto", "loops", "roots"}
        ``"loops"`` reads log det(z + A) from the cycles that random forests pop, and fits one
        distribution to that. ``"auto"`` also diagonalises small components, so it is exact on
        a small graph, and adds Lanczos steps where they pay. ``"roots"`` is the method of
        Barthelmé et al.: `estimate_moments`, then `maxent_cdf` at each q.
    effort : float
        Scales the work, up to 10,000. More effort gives less error.
    q_min : float, optional
        How far down to resolve the spectrum, whatever that costs. By default, until few
        eigenvalues are left below or the work is spent.
    rng : seed-like, optional
        Anything that `numpy.random.default_rng` accepts.
    n_jobs : int
        Workers, as in joblib. The result does not depend on it.
    progress : bool, optional
        By default a bar appears after a second, on a terminal or in a notebook.

    Returns
    -------
    Spectrum

    Examples
    --------
    Half the eigenvalues of a ring, 2 − 2 cos θ, lie below 2.

    >>> import kforest as kf, networkx as nx
    >>> spectrum = kf.estimate_spectrum(nx.cycle_graph(10_000), rng=0)
    >>> print(f"{spectrum.cdf(2):.2f}")
    0.50
    """
    if method not in get_args(Method):
        raise ValueError(f"method must be one of {get_args(Method)}, not {method!r}")
    if positive("effort", effort) > MAX_EFFORT:
        raise ValueError(f"effort must be at most {MAX_EFFORT:,}, not {effort:g}")
    q_min = None if q_min is None else positive("q_min", q_min)
    prepared = borrow_graph(graph)
    with Workers(n_jobs, progress) as workers:
        job = Job(prepared.operator, effort, q_min, np.random.default_rng(rng), workers)
        spectrum = _from_roots(job) if method == "roots" else _by_components(job, method)
    return replace(spectrum, method=method, laplacian=prepared.laplacian)


def _by_components(job: Job, method: Method) -> Spectrum:
    sizes = job.operator.component_sizes
    is_exact = costs.worth_diagonalising(sizes, job.effort) if method == "auto" else sizes == 1
    is_small, parts = sizes <= SMALL_COMPONENT, []
    for chosen in filter(np.any, (~is_exact & is_small, ~is_exact & ~is_small)):
        part = job.operator.of_components(chosen)
        q_min = job.q_min and checked_q(job.operator, job.q_min, limit=MAX_HELD // 20) / part.unit
        parts.append(_fitted(replace(job, operator=part, q_min=q_min), method))
    if is_exact.any():
        parts.append(diagonalise(job.operator, is_exact))
    return union(parts)


@one_blas_thread()
def _fitted(job: Job, method: Method) -> Spectrum:
    operator, unit, known = job.operator, job.operator.unit, job.operator.known_eigenvalues
    if len(known) == operator.size:
        return Spectrum.from_eigenvalues(known * unit)
    started = [measure(replace(job, effort=share * job.effort)) for measure, share in PLANS[method]]
    bins = np.c_[[0, operator.n_zero], histogram(known)]
    measurements = [measurement.without(*bins) for some in started for measurement in some]
    lowest = min(measurements, key=lambda measurement: measurement.q_min)
    q, spread = lowest.q_min, operator.degree_spread
    prior = make_prior(guess_peaks(operator), spread, q, operator.upper_edge, lowest.n_unresolved)
    knots, *counts = fit_counts(measurements, prior, operator.size - len(known), q)
    return _spectrum(known * unit, q * unit, knots * unit, *counts)


def _from_roots(job: Job) -> Spectrum:
    """The talk's method: four moments at 32 values of q."""
    operator, zeros = job.operator, np.zeros(job.operator.n_zero)
    if operator.n_edges == 0:
        return Spectrum.from_eigenvalues(zeros)
    at_unit_effort = min(costs.MOMENT_SAMPLES, costs.MOMENT_NODES / operator.size)
    n_samples = max(round(job.effort * at_unit_effort), costs.MIN_MOMENT_SAMPLES)
    q_min = checked_q(operator, job.q_min or operator.mean_eigenvalue / 100, 4 * n_samples)
    q = np.geomspace(q_min, max(operator.upper_edge, q_min), 32, endpoint=False)
    moments = sample_moments(operator, q, 4, n_samples, job.rng, job.workers)
    return _spectrum(zeros, q_min, *counts_from_moments(moments, len(zeros)))


def _spectrum(known: FloatArray, q_min: float, *estimated: FloatArray) -> Spectrum:
    (knots, counts, bounds, stderr), exact = estimated, Spectrum.from_eigenvalues(known)
    return replace(exact, knots=knots, counts=counts, bounds=bounds, stderr=stderr, q_min=q_min)
