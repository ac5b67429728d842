"""`estimate_spectrum`: check the options, split the graph into parts, and estimate each."""

from collections.abc import Callable
from dataclasses import replace
from typing import get_args

import numpy as np

from kforest._support.blas import one_blas_thread
from kforest._support.options import positive
from kforest._support.typing import BoolArray, Method, Seed
from kforest.elimination.condensation import Level
from kforest.estimate import costs
from kforest.estimate.assembly import assembled
from kforest.estimate.dense import DIAGONALISATION, diagonalise
from kforest.estimate.ends import has_origin, lifted, located
from kforest.estimate.inertia import by_elimination
from kforest.estimate.job import Findings, Job
from kforest.estimate.levels import by_any_means, by_forests
from kforest.estimate.roots import by_roots
from kforest.graph import Operator
from kforest.graph.operator import FEW_TWINS
from kforest.graph.penalties import EXACT_GAP, blocks_of, is_diagonal
from kforest.sampling.limits import check_forests
from kforest.sampling.parallel import Workers
from kforest.sources import borrow_graph
from kforest.spectrum import Spectrum, replace_unchecked
from kforest.spectrum.union import blurred, union

MAX_EFFORT = 10_000

# Each component's zero eigenvalue adds noise and makes a low q costly. Small components have no
# need of a low q, so those up to this size are sampled apart from the rest.
SMALL_COMPONENT = 64

# Over the bulk's width. Beyond it, rows with a huge diagonal blur the bulk more than parting them.
WIDE_GAP = 100

DENSE_DIGITS = 1e5  # times what a dense solver cannot resolve; from there it has seven digits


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
        graph, exact counts where elimination fills in little, and else Lanczos steps, with forests
        and LOBPCG for the low end. The result's ``measurements`` says which. ``"loops"`` is forests
        alone: it fits one distribution to the log det(z + A) that their cycles measure. ``"roots"``
        is the method of Barthelmé et al.: `estimate_moments`, then `maxent_cdf` at each q. Those
        two need a matrix that `sample_forest` accepts.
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
        elif q_min and not operator.is_laplacian:
            raise ValueError(
                "q_min is for forests, and method='auto' samples those only on a Laplacian"
            )
        # A bad seed is refused now. Fresh entropy is slow to fetch, so it waits until it is needed.
        seed = None if rng is None else np.random.default_rng(rng)

        def job(operator: Operator) -> Job:
            return Job(Level(operator), effort, q_min, np.random.default_rng(seed), workers)

        if method == "roots" and operator.n_edges:
            spectrum = by_roots(job(operator))
        else:
            spectrum = _by_blocks(operator, effort, method, job)
    return replace_unchecked(spectrum, method=str(method), laplacian=laplacian)


def _analysed(source: object) -> tuple[Operator, str | None]:
    """The operator, and the kind of Laplacian that it is if the source is a graph."""
    if isinstance(source, Operator):
        return source, None
    graph = borrow_graph(source)
    return graph.operator, str(graph.laplacian)


def _by_blocks(
    operator: Operator, effort: float, method: Method, job: Callable[[Operator], Job]
) -> Spectrum:
    """Rows with a huge diagonal are estimated apart. A dense solver needs that less often."""
    if operator.is_laplacian or method != "auto":
        return _by_components(operator, effort, method, job)
    is_exact = costs.worth_diagonalising(operator.component_sizes, costs.budget(operator, effort))
    parts = []
    for block in blocks_of(operator, EXACT_GAP if is_exact.all() else WIDE_GAP):
        spectrum = _by_components(block.operator, effort, method, job)
        parts.append(blurred(spectrum, block.error) if block.absolute else spectrum)
    return union(parts)


def _by_components(
    operator: Operator, effort: float, method: Method, job: Callable[[Operator], Job]
) -> Spectrum:
    if is_diagonal(operator):
        spectrum = Spectrum.from_eigenvalues(operator.matrix.diagonal())
        return replace(spectrum, measurements=DIAGONALISATION)
    sizes, allowed = operator.component_sizes, costs.budget(operator, effort)
    is_exact = costs.worth_diagonalising(sizes, allowed) if method == "auto" else sizes == 1
    parts, n_exact = [], np.count_nonzero(is_exact)
    if n_exact < len(sizes):
        is_small = (sizes <= SMALL_COMPONENT) & (method == "loops")
        groups = filter(np.any, (~is_exact & is_small, ~is_exact & ~is_small))
        parts = [_estimated(job(operator), chosen, method) for chosen in groups]
    if n_exact:
        dense = diagonalise(operator, is_exact)
        parts.append(_with_low_end(dense, job(operator), is_exact) if dense.q_min else dense)
    return union(parts)


@one_blas_thread()
def _estimated(job: Job, chosen: BoolArray, method: Method) -> Spectrum:
    part = job.operator.of_components(chosen)
    job = replace(job, budget=costs.budget(part, job.effort), least=-part.shift)
    operator = part
    if costs.worth_finding_twins(part, job.budget):
        operator = part.without_twins(FEW_TWINS / min(job.effort, 1))
    known = np.append(np.zeros(part.n_zero), operator.deflated)
    known_by = "twins" if len(operator.deflated) else ""
    if not operator.n_edges:
        return replace(Spectrum.from_eigenvalues(known), measurements=known_by)
    if method == "loops" or has_origin(operator):
        job = job.on(lifted(operator))
        found = Findings(job.n_positive)
    else:
        job, found = located(job, operator)
    (by_any_means if method == "auto" else by_forests)(job, found)
    return assembled(job, found, known, known_by)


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
    return assembled(job, found, known, dense.measurements)
