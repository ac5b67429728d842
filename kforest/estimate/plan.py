"""`estimate_spectrum`: split the graph into parts, and assemble their spectra."""

from collections.abc import Callable
from dataclasses import replace
from typing import get_args

import numpy as np

from kforest._support.blas import one_blas_thread
from kforest._support.options import positive
from kforest._support.typing import BoolArray, FloatArray, Method, Seed
from kforest.elimination.condensation import Level
from kforest.estimate import costs
from kforest.estimate.dense import diagonalise
from kforest.estimate.ends import is_near_zero, lifted, located
from kforest.estimate.inertia import RESOLUTION, by_elimination
from kforest.estimate.job import LEAST_EIGENVALUE, Findings, Job
from kforest.estimate.levels import by_any_means, by_forests
from kforest.graph import Operator
from kforest.graph.operator import FEW_TWINS
from kforest.quantities.moments import sample_moments
from kforest.reconstruction.counting import Counts, combine, linear_band, sources, whole
from kforest.reconstruction.pointwise import counts_from_moments
from kforest.sampling.limits import check_forests, checked_q
from kforest.sampling.parallel import Workers
from kforest.sources import borrow_graph
from kforest.spectrum import Spectrum, replace_unchecked, tally
from kforest.spectrum.union import union

MAX_EFFORT = 10_000

# Each component's zero eigenvalue adds noise and makes a low q costly. Small components have no
# need of a low q, so those up to this size are sampled apart from the rest.
SMALL_COMPONENT = 64

DENSE_DIGITS = 1e5  # times what a dense solver cannot resolve; from there it has seven digits

# The talk's settings: the moments, the values of q, and the mean eigenvalue over the least q.
ORDER, N_VALUES, BELOW_MEAN = 4, 32, 100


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
    """Estimate all eigenvalues of a Laplacian or a matrix, in time close to linear in its size.

    Parameters
    ----------
    graph : graph-like or Operator
        Anything that `as_graph` accepts, which stands for its Laplacian, or any symmetric matrix
        from `as_operator`.
    method : {"auto", "loops", "roots"}
        ``"auto"`` takes whatever gives the best answer for the work: diagonalisation on a small
        graph, exact counts where elimination fills in little, and else Lanczos steps and forests.
        The result's ``measurements`` says which. ``"loops"`` is forests alone: it fits one
        distribution to the log det(z + A) that their cycles measure. ``"roots"`` is the method of
        Barthelmé et al.: `estimate_moments`, then `maxent_cdf` at each q. Those two need a matrix
        that `sample_forest` accepts.
    effort : float
        Scales the work, up to 10,000. More effort gives less error.
    q_min : float, optional
        How far down forests must resolve the spectrum, whatever that costs. By default, until
        few eigenvalues are left below or the work is spent. Exact counts need none.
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
    with Workers(n_jobs, progress) as workers:
        operator, laplacian = _analysed(graph)
        if method != "auto":
            check_forests(operator)
        elif q_min and operator.excess is not None:
            raise ValueError(
                "q_min is for forests, and method='auto' samples those only on a Laplacian"
            )
        # A bad seed is refused now. Fresh entropy is slow to fetch, so it waits until it is needed.
        seed = None if rng is None else np.random.default_rng(rng)

        def job() -> Job:
            return Job(Level(operator), effort, q_min, np.random.default_rng(seed), workers)

        if method == "roots" and operator.n_edges:
            spectrum = _from_roots(job())
        else:
            spectrum = _by_components(operator, effort, method, job)
    return replace_unchecked(spectrum, method=str(method), laplacian=laplacian)


def _analysed(source: object) -> tuple[Operator, str | None]:
    """The operator, and the kind of Laplacian that it is if the source is a graph."""
    if isinstance(source, Operator):
        return source, None
    graph = borrow_graph(source)
    return graph.operator, str(graph.laplacian)


def _by_components(
    operator: Operator, effort: float, method: Method, job: Callable[[], Job]
) -> Spectrum:
    sizes, allowed = operator.component_sizes, costs.budget(operator, effort)
    is_exact = costs.worth_diagonalising(sizes, allowed) if method == "auto" else sizes == 1
    parts, n_exact = [], np.count_nonzero(is_exact)
    if n_exact < len(sizes):
        is_small = (sizes <= SMALL_COMPONENT) & (method == "loops")
        groups = filter(np.any, (~is_exact & is_small, ~is_exact & ~is_small))
        parts = [_estimated(job(), chosen, method) for chosen in groups]
    if n_exact:
        dense = diagonalise(operator, is_exact)
        parts.append(_with_low_end(dense, job(), is_exact) if dense.q_min else dense)
    return union(parts)


@one_blas_thread()
def _estimated(job: Job, chosen: BoolArray, method: Method) -> Spectrum:
    part = job.operator.of_components(chosen)
    job = replace(job, budget=costs.budget(part, job.effort))
    operator = part
    if costs.worth_finding_twins(part, job.budget):
        operator = part.without_twins(FEW_TWINS / min(job.effort, 1))
    known = np.append(np.zeros(part.n_zero), operator.deflated)
    known_by = "twins" if len(operator.deflated) else ""
    if not operator.n_edges:
        return replace(Spectrum.from_eigenvalues(known), measurements=known_by)
    if method == "loops" or is_near_zero(operator):
        job = job.on(lifted(operator))
        found = Findings(job.n_positive)
    else:
        job, found = located(job, operator)
    (by_any_means if method == "auto" else by_forests)(job, found)
    return _assembled(job, found, known, known_by)


@one_blas_thread()
def _with_low_end(dense: Spectrum, job: Job, chosen: BoolArray) -> Spectrum:
    """Count the eigenvalues of a stiff graph that a dense solver's rounding has swamped."""
    high, values = DENSE_DIGITS * dense.q_min, np.repeat(dense.atoms, dense.multiplicities)
    known = values[(values == 0) | (values > high)]
    part = job.operator.of_components(chosen)
    job = replace(job.on(part), budget=costs.budget(part, max(job.effort, 1)))
    job = replace(job, high=max(high / job.operator.unit, 2 * job.low))
    found = Findings(dense.n_nodes - len(known))
    if not by_elimination(job, found):
        return dense
    return _assembled(job, found, known, dense.measurements)


def _assembled(job: Job, found: Findings, known: FloatArray, known_by: str) -> Spectrum:
    unit, source = job.operator.unit, sources([*(part.source for part in found.parts), known_by])
    known = np.append(known, job.for_user(found.repeated))
    if found.n <= 0:
        return replace(Spectrum.from_eigenvalues(known), measurements=source)
    low, high = job.low * (job.low > LEAST_EIGENVALUE), job.high * (1 + RESOLUTION)
    counts = whole(combine(found.parts, found.n, low, high, found.ends))
    q_min = min(max(counts.q_min, counts.t[counts.band[0, 1] == 0].max()), job.q_min or 1)
    t, q_min = job.for_user(counts.t), 0 if job.operator.shift else q_min
    return _spectrum(known, replace(counts, t=t, q_min=q_min * unit, source=source))


def _from_roots(job: Job) -> Spectrum:
    """The talk's method: moments on a grid of q, and maximum entropy at each."""
    operator, zeros = job.operator, np.zeros(job.operator.n_zero)
    at_unit_effort = min(costs.MOMENT_SAMPLES, costs.MOMENT_NODES / operator.size)
    n_samples = max(round(job.effort * at_unit_effort), costs.MIN_MOMENT_SAMPLES)
    q_min = checked_q(
        operator, job.q_min or operator.mean_eigenvalue / BELOW_MEAN, ORDER * n_samples
    )
    q = np.geomspace(q_min, max(operator.upper_edge, q_min), N_VALUES, endpoint=False)
    moments = sample_moments(operator, q, ORDER, n_samples, job.rng, job.workers)
    return _spectrum(zeros, counts_from_moments(moments, len(zeros)))


def _spectrum(known: FloatArray, counts: Counts) -> Spectrum:
    bounds, stderr = linear_band(counts.band)
    atoms, multiplicities = tally(known)
    return Spectrum(
        atoms=atoms,
        multiplicities=multiplicities,
        knots=counts.t,
        counts=counts.estimate,
        bounds=bounds,
        stderr=stderr,
        q_min=counts.q_min,
        laplacian=None,
        measurements=counts.source,
    )
