"""`estimate_spectrum`: share out the work, and assemble what comes back.

Work is counted in steps of a walk, some 20 ns each, and never by the clock: so the machine's
speed changes no result.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

import numpy as np

from kforest._kernels.bins import histogram
from kforest._support.blas import one_blas_thread
from kforest._support.options import positive
from kforest._support.typing import BoolArray, FloatArray, IntArray, Method, Seed
from kforest.estimate.dense import diagonalise
from kforest.estimate.loops import measure_loops, measure_roots
from kforest.estimate.part import Part
from kforest.estimate.polynomials import start_polynomials
from kforest.estimate.schedule import LoopSchedule
from kforest.estimate.structure import Twins, guess_peaks, measure_traces
from kforest.graph import Graph
from kforest.quantities.moments import estimate_moments
from kforest.reconstruction.joint import fit_counts
from kforest.reconstruction.measurement import Measurement
from kforest.reconstruction.pointwise import counts_from_moments
from kforest.reconstruction.prior import make_prior
from kforest.sampling.limits import checked_q
from kforest.sampling.parallel import Workers
from kforest.sources import borrow_graph
from kforest.spectrum import Spectrum
from kforest.spectrum.atoms import tally
from kforest.spectrum.union import union

MAX_EFFORT = 10_000
MAX_DENSE = 8_000  # nodes in a component that is diagonalised, at any effort

# Each component's zero eigenvalue adds noise and makes a low q dear. Small components have no need
# of a low q, so those up to this size are sampled apart from the rest.
SMALL_COMPONENT = 64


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
    generator, workers = np.random.default_rng(rng), Workers(n_jobs, progress)
    job = _Job(borrow_graph(graph), method, effort, q_min, generator)
    if method == "roots":
        return job.from_roots(n_jobs, progress)

    sizes = job.graph.component_sizes
    is_exact = job.worth_diagonalising(sizes) if method == "auto" else sizes == 1
    is_small = sizes <= SMALL_COMPONENT
    with workers:
        parts = [
            job.from_loops(Part(job.graph, chosen), workers)
            for chosen in (~is_exact & is_small, ~is_exact & ~is_small)
            if chosen.any()
        ]
    if is_exact.any():
        parts.append(diagonalise(job.graph, is_exact, method))
    return union(parts)


@dataclass(frozen=True)
class _Job:
    graph: Graph
    method: Method
    effort: float
    q_min: float | None
    rng: np.random.Generator

    def budget(self, n_nodes: int) -> float:
        """The steps for one estimator. Graphs below a million nodes get more than their share."""
        return self.effort * max(min(2e4 * n_nodes, 3e6), 3 * n_nodes)

    def worth_diagonalising(self, sizes: IntArray) -> BoolArray:
        """Components are taken smallest first, while that is no dearer than sampling them."""
        distinct, index, counts = np.unique(sizes, return_inverse=True, return_counts=True)
        steps = np.cumsum(counts * distinct.astype(float) ** 3 / 200)
        is_cheap = (steps <= 6 * self.budget(self.graph.n_nodes)) | (distinct <= 32)
        return np.asarray(is_cheap & (distinct <= MAX_DENSE))[index]

    @one_blas_thread()
    def from_loops(self, part: Part, workers: Workers) -> Spectrum:
        budget = self.budget(part.n_nodes)
        polynomials: Iterable[Measurement] = ()
        if self.method == "auto":
            steps = budget * (1.7 + part.disorder)
            polynomials = start_polynomials(part, steps, self.effort, self.rng, workers)
        twins = Twins.of(part)
        units = self.graph.rates[twins.leaders] / part.rates[twins.leaders]
        atoms = np.append(np.zeros(part.n_components), twins.eigenvalues * units)
        if len(atoms) == part.n_nodes:
            return self.exactly(atoms)

        # One forest pins the low end of a large, even graph. Others need more, and without Lanczos
        # steps the forests get that share too.
        steps = budget * (1 + 3 * max(part.disorder, 1 / (1 + part.n_nodes / 2e4)))
        shares = 1 if self.method == "auto" else 2
        schedule = LoopSchedule(part, shares * steps, shares * self.effort, self.rng, workers)
        q, totals = schedule.run(self.q_min)
        n_below = totals.n_below(part.n_components)
        prior = make_prior(guess_peaks(part, twins), part.disorder, q, part.upper_edge, n_below)

        measurements = [
            measure_traces(part),
            measure_loops(part, q, totals),
            measure_roots(part, q, totals),
            *polynomials,
        ]
        known = np.c_[[0, part.n_components], histogram(twins.eigenvalues)]
        measurements = [measurement.without(*known) for measurement in measurements]
        knots, *counts = fit_counts(measurements, prior, part.n_nodes - len(atoms), q)
        return self.spectrum(atoms, q * part.unit, knots * part.unit, *counts)

    def from_roots(self, n_jobs: int | None, progress: bool | None) -> Spectrum:
        graph, zeros = self.graph, np.zeros(self.graph.n_components)
        if graph.n_edges == 0:
            return self.exactly(zeros)
        n_samples = max(round(self.effort * min(400, 2e6 / graph.n_nodes)), 8)
        q_min = checked_q(graph, self.q_min or graph.mean_rate / 100, 4 * n_samples)
        q = np.geomspace(q_min, max(2 * graph.rates.max(), q_min), 32, endpoint=False)
        moments = estimate_moments(
            graph, q, n_samples=n_samples, rng=self.rng, n_jobs=n_jobs, progress=progress
        )
        return self.spectrum(zeros, q_min, *counts_from_moments(moments, len(zeros)))

    def exactly(self, values: FloatArray) -> Spectrum:
        return Spectrum.from_eigenvalues(values, method=self.method, laplacian=self.graph.laplacian)

    def spectrum(self, known: FloatArray, q_min: float, *estimated: FloatArray) -> Spectrum:
        (atoms, multiplicities), (knots, counts, bounds, stderr) = tally(known), estimated
        return Spectrum(
            atoms=atoms,
            multiplicities=multiplicities,
            knots=knots,
            counts=counts,
            bounds=bounds,
            stderr=stderr,
            q_min=q_min,
            method=self.method,
            laplacian=self.graph.laplacian,
        )
