"""Traces, diagonals, spanning trees and heat traces, beside the packages that also compute them.

Each peer gets its input in its own format, off the clock. kforest starts from a SciPy matrix, so
its time includes validation; "prepared" is the speed-up when it starts from a `Graph` instead.
Errors are measured, except imate's, which is the expected one: see `cheapest_slq`.
Each table imports its own peer, so that one that is missing costs no other table.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

import kforest as kf
from benchmarks import graphs
from benchmarks.harness import Row, Settings, Table, duration, ratio, timed
from benchmarks.krylov import LanczosRun

N_SEEDS = 6
MAX_LANCZOS_DEGREE = 200
MAX_TIMED_STEPS = 200  # imate's time is linear in its probes, and is scaled up from this many steps
FEW_STEPS = 30  # a shorter run of imate is timed three times


class Timing(NamedTuple):
    """The median seconds and the root mean square of the relative errors, over some runs."""

    seconds: float
    error: float


def tables(settings: Settings) -> Iterator[Table]:
    with threadpool_limits(settings.n_threads):
        for versus in versus_imate, versus_networkit, versus_networkx, versus_netlsd:
            yield Table(f"{versus.__doc__} Threads: {settings.n_threads}.", versus(settings))


def row(labels: Row, ours: Timing, prepared_seconds: float, peer: str, theirs: Timing) -> Row:
    cells = dict(labels)
    for name, (seconds, error) in ("kforest", ours), (peer, theirs):
        cells[name] = duration(seconds)
        if not np.isnan(error):
            cells[f"{name}, error"] = f"{error:.4%}"
    return cells | {
        "speed-up": ratio(theirs.seconds / ours.seconds),
        "prepared": ratio(theirs.seconds / prepared_seconds),
    }


def measure(work: Callable[..., Any], truth: Any = None, n_runs: int = N_SEEDS) -> Timing:
    """Run `work(seed)`. The error of an array is the mean over its entries."""
    seconds, errors = [], []
    for seed in range(n_runs):
        elapsed, value = timed(work, seed)
        seconds.append(elapsed)
        errors.append(np.nan if truth is None else np.mean(np.abs(value / truth - 1)))
    return Timing(float(np.median(seconds)), float(np.sqrt(np.mean(np.square(errors)))))


def measure_ours(
    work: Callable[[Any, int], Any], adjacency: sp.csr_array, truth: Any = None
) -> tuple[Timing, float]:
    """Run `work(graph, seed)` from the matrix, and then from a prepared graph."""
    prepared = measure(partial(work, kf.as_graph(adjacency)))
    return measure(partial(work, adjacency), truth), prepared.seconds


def versus_imate(settings: Settings) -> Iterator[Row]:
    """The trace to 0.1% and the log-determinant to 0.01%, at q = mean degree / 100."""
    import imate

    n_threads = settings.n_threads
    for name, make in graphs.large(settings.quick).items():
        case = make()
        q = graphs.low_q(case.adjacency)
        shifted = graphs.laplacian(case.adjacency) + q * sp.eye_array(len(case.eigenvalues))
        matrix = sp.csr_matrix(shifted, dtype=np.float32)  # imate's quickest format
        for quantity, f, rtol, ours, theirs in (
            ("trace", np.reciprocal, 1e-3, kf.resolvent_trace, imate.traceinv),
            ("logdet", np.log, 1e-4, kf.logdet, imate.logdet),
        ):
            truth = f(q + case.eigenvalues).sum()
            degree, n_probes, error = cheapest_slq(name, case, q, f, rtol)
            n_timed = min(n_probes, n_threads * max(MAX_TIMED_STEPS // degree, 1))
            slq = partial(run_imate, theirs, matrix, degree, n_timed, n_threads)
            seconds = measure(slq, n_runs=3 if degree * n_timed < FEW_STEPS else 1).seconds
            estimator = partial(value_of, ours, q=q, rtol=rtol, **settings.options)
            yield row(
                {"quantity": quantity, "graph": name, "probes × degree": f"{n_probes} × {degree}"},
                *measure_ours(estimator, case.adjacency, truth),
                "imate",
                Timing(seconds * n_probes / n_timed, error),
            )


def value_of(estimator: Callable[..., Any], graph: Any, seed: int, **options: Any) -> Any:
    return estimator(graph, rng=seed, **options).value


def run_imate(
    function: Any, matrix: Any, degree: int, n_probes: int, n_threads: int, seed: int
) -> Any:
    counts = {"min_num_samples": n_probes, "max_num_samples": n_probes, "num_threads": n_threads}
    return function(matrix, method="slq", lanczos_degree=degree, seed=seed, **counts)


def cheapest_slq(
    name: str, case: graphs.Case, q: float, f: Any, rtol: float
) -> tuple[int, int, float]:
    """Return the degree and the probes that reach `rtol` in the fewest steps, and their error.

    They come from the exact spectrum, which no user has. The bias at each degree is that of
    Gauss's rule for the spectral measure, and the variance is that of Rademacher probes.
    """
    points = q + case.eigenvalues
    truth = f(points).sum()
    variance = probe_variance(name, case, lambda x: f(q + x)) / truth**2
    options = []
    run = LanczosRun(sp.diags_array(points), np.full(len(points), len(points) ** -0.5))
    for degree in range(1, MAX_LANCZOS_DEGREE + 1):
        run.step()
        nodes, weights = run.gauss_rule()
        bias = len(points) * weights @ f(nodes) / truth - 1
        if abs(bias) < rtol:
            n_probes = int(variance / (rtol**2 - bias**2)) + 1
            options.append((degree, n_probes, np.sqrt(bias**2 + variance / n_probes)))
        if abs(bias) < rtol / 20:  # a higher degree would save no probes
            break
    return min(options, key=lambda option: option[0] * option[1])


def probe_variance(name: str, case: graphs.Case, f: Any) -> float:
    """Twice the sum of the squares of f(A) off its diagonal."""
    values = f(case.eigenvalues)
    if name not in graphs.RING_LENGTHS:  # all nodes are alike, so the diagonal is constant
        return 2 * len(values) * values.var()
    eigenvalues, vectors = eigenpairs(name)
    ring = graphs.ring(len(values) // len(eigenvalues)).eigenvalues
    diagonal = vectors**2 @ f(np.add.outer(eigenvalues, ring)).mean(axis=1)
    return 2 * (values @ values - len(ring) * diagonal @ diagonal)


@cache
def eigenpairs(name: str) -> tuple[np.ndarray, np.ndarray]:
    return np.linalg.eigh(graphs.laplacian(graphs.SMALL[name]().adjacency).toarray())


def versus_networkit(settings: Settings) -> Iterator[Row]:
    """The diagonal at q = 1. kforest takes enough forests to match networkit at eps = 0.1."""
    import networkit as nk

    def their_diagonal(augmented: Any, root: int, seed: int) -> np.ndarray:
        nk.setSeed(seed, True)
        centrality = nk.centrality.ForestCentrality(augmented, root, 0.1).run()
        return np.delete(centrality.getDiagonal(), root)

    nk.setNumberOfThreads(settings.n_threads)
    torus = graphs.torus(settings.pick(200, quick=30))
    cases = {"torus": (torus.adjacency, np.mean(1 / (1 + torus.eigenvalues)))}
    for name in settings.pick(("internet", "social", "mesh"), quick=()):  # it ignores weights
        eigenvalues, vectors = eigenpairs(name)
        cases[name] = graphs.SMALL[name]().adjacency, vectors**2 @ (1 / (1 + eigenvalues))
    for name, (adjacency, truth) in cases.items():
        augmented = nk.graphtools.createAugmentedGraph(to_networkit(adjacency))
        theirs = measure(partial(their_diagonal, *augmented), truth, n_runs=1)
        diagonal = partial(value_of, kf.resolvent_diagonal, q=1, **settings.options)
        for n_samples in np.unique(np.geomspace(1, 10_000, 50).astype(int)):
            estimator = partial(diagonal, n_samples=n_samples)
            if measure(partial(estimator, adjacency), truth).error <= theirs.error:
                break
        ours = measure_ours(estimator, adjacency, truth)
        yield row({"graph": name}, *ours, "networkit", theirs)


def to_networkit(adjacency: sp.csr_array) -> Any:
    import networkit as nk

    ends = np.array(graphs.edges(adjacency).T, np.uint64, order="C")
    return nk.GraphFromCoo(tuple(ends), n=adjacency.shape[0])


def versus_networkx(settings: Settings) -> Iterator[Row]:
    """One spanning tree of a grid. Here kforest starts from networkx, and returns to it."""
    side = settings.pick(20, quick=6)
    grid = nx.grid_2d_graph(side, side)
    ours = measure_ours(lambda g, seed: kf.sample_spanning_tree(g, rng=seed).to_networkx(), grid)
    theirs = measure(lambda seed: nx.random_spanning_tree(grid, seed=seed), n_runs=1)
    yield row({"nodes": f"{len(grid)}"}, *ours, "networkx", theirs)


def versus_netlsd(settings: Settings) -> Iterator[Row]:
    """The heat trace of D − W at 250 times from 0.01 to 100."""
    import netlsd

    t = np.geomspace(0.01, 100, 250)

    def ours(graph: Any, seed: int) -> np.ndarray:
        spectrum = kf.estimate_spectrum(graph, rng=seed, **settings.options)
        return spectrum.heat_trace(t)

    names = "minnesota", "barabasi-albert", "internet", "social"
    for name in settings.pick(names, quick=names[:1]):
        adjacency, eigenvalues = graphs.SMALL[name]()
        truth = np.exp(-np.outer(t, eigenvalues)).sum(axis=1)
        matrix = sp.csr_matrix(graphs.laplacian(adjacency))
        theirs = measure(lambda _, m=matrix: netlsd.heat(m, t, normalization=None), truth, n_runs=1)
        yield row({"graph": name}, *measure_ours(ours, adjacency, truth), "netlsd", theirs)
