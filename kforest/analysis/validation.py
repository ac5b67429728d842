"""Check the samplers against exact linear algebra, on the user's own graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kforest._support.options import normal_quantile
from kforest._support.typing import FloatArray, Seed
from kforest.analysis import exact
from kforest.estimate.plan import estimate_spectrum
from kforest.graph import Graph, Operator
from kforest.quantities.moments import estimate_moments
from kforest.reconstruction.moment_problem import Moments
from kforest.sampling.coupled import CoupledForest
from kforest.sampling.forest import sample_forest
from kforest.sampling.limits import check_forests
from kforest.sources import borrow_graph, borrow_operator
from kforest.spectrum import Spectrum

_N_SAMPLES = 1000

# The chance that one check fails a correct sampler. There are fewer than twenty.
_RISK = 5e-5

# How far the exact CDF may stray outside the estimated band, beyond one eigenvalue.
_CDF_SLACK = 0.02


class Check(NamedTuple):
    """One comparison, which passes if `sampled` is within `tolerance` of `exact`."""

    name: str
    sampled: float
    exact: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return bool(abs(self.sampled - self.exact) <= self.tolerance)


@dataclass(frozen=True, repr=False)
class Validation:
    """The report of `validate`, which prints as a table of its `checks`."""

    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
        """Whether every check passed."""
        return all(check.passed for check in self.checks)

    def __repr__(self) -> str:
        width = max(len(check.name) for check in self.checks)
        rows = [
            f"{c.name:{width}} {c.sampled:11.5g} {c.exact:11.5g} {c.tolerance:10.2g}  "
            + ("ok" if c.passed else "FAILED")
            for c in self.checks
        ]
        header = f"{'check':{width}} {'sampled':>11} {'exact':>11} {'tolerance':>10}"
        n, n_failed = len(self.checks), sum(not check.passed for check in self.checks)
        verdict = f"FAILED: {n_failed} of {n} checks" if n_failed else f"passed all {n} checks"
        return "\n".join([header, *rows, verdict])


def validate(
    graph: object, *, rng: Seed = None, n_jobs: int | None = -1, progress: bool | None = None
) -> Validation:
    """Sample forests on a graph small enough to diagonalise, and compare with the exact values.

    It checks the law of the number of roots, each node's chance of being a root, the number of
    arrows read, the moments m_1 to m_4 at three values of q, that a coupled forest equals a
    direct one, and the spectrum from ``method="loops"``. It samples however small the graph is.

    A correct sampler fails the forest and moment checks in fewer than 1 run in 1000. The spectrum
    fails if the exact CDF leaves its 99.995% band by more than 0.02 plus one eigenvalue.

    Parameters
    ----------
    graph : graph-like or Operator
        Anything that `as_graph` accepts, or an operator on which forests run. The spectrum is
        checked only for a Laplacian.
    rng, n_jobs, progress
        As in `estimate_spectrum`.

    Returns
    -------
    Validation
        It prints as a table, and has `passed` and `checks`.

    Examples
    --------
    >>> import networkx as nx
    >>> validate(nx.karate_club_graph(), rng=0).passed
    True
    """
    graph = graph if isinstance(graph, Operator) else borrow_graph(graph)
    operator, generator = check_forests(borrow_operator(graph)), np.random.default_rng(rng)
    # Around the mean eigenvalue forests are cheap, and far from both one tree and no edge.
    q = (operator.mean_eigenvalue or 1.0) * np.array([0.1, 0.5, 2.5])
    exact.require_dense_memory(graph)
    truth = exact.exact_spectrum(graph)
    moments = estimate_moments(
        graph, q, n_samples=_N_SAMPLES, rng=generator, n_jobs=n_jobs, progress=progress
    )
    spectrum_checks = []
    if operator.is_laplacian:
        spectrum = estimate_spectrum(
            graph, method="loops", rng=generator, n_jobs=n_jobs, progress=progress
        )
        spectrum_checks.append(_spectrum_check(spectrum, truth))
    return Validation(
        (
            *_forest_checks(graph, truth, q[1], generator),
            _coupling_check(graph, q, seed=int(generator.integers(2**63))),
            *_moment_checks(moments, truth),
            *spectrum_checks,
        )
    )


def _forest_checks(
    graph: Graph | Operator, truth: Spectrum, q: float, rng: np.random.Generator
) -> Iterator[Check]:
    n = graph.n_nodes
    root_counts, times_root, n_arrows = np.zeros(n + 1), np.zeros(n), []
    for _ in range(_N_SAMPLES):
        forest = sample_forest(graph, q, rng=rng)
        root_counts[len(forest.roots)] += 1
        times_root[forest.roots] += 1
        n_arrows.append(forest.n_arrows)

    # Hoeffding's inequality; by Dvoretzky, Kiefer and Wolfowitz, a whole CDF counts as one event.
    def tolerance(n_events: int) -> float:
        return float(np.sqrt(np.log(2 * n_events / _RISK) / (2 * _N_SAMPLES)))

    # With a q at each node, the eigenvalues do not determine the law.
    law = exact.root_count_law(truth if truth.laplacian else graph, q).cumsum()
    sampled = root_counts.cumsum() / _N_SAMPLES
    k = np.argmax(np.abs(sampled - law))
    yield Check(f"P(at most {k} roots), the worst count", sampled[k], law[k], tolerance(1))

    sampled, chances = times_root / _N_SAMPLES, exact.kernel(graph, q).diagonal()
    x = np.argmax(np.abs(sampled - chances))
    yield Check(f"P(node {x} is a root), the worst node", sampled[x], chances[x], tolerance(n))

    stderr = float(np.std(n_arrows, ddof=1) / np.sqrt(_N_SAMPLES))
    expected = exact.expected_arrows(graph, q)
    yield _mean_check(f"arrows read at q = {q:.3g}", sum(n_arrows) / _N_SAMPLES, expected, stderr)


def _coupling_check(graph: Graph | Operator, q: FloatArray, seed: int) -> Check:
    coupled = CoupledForest(graph, q.max(), rng=seed)
    n_differences = sum(
        int(np.sum(coupled.advance(value).parent != sample_forest(graph, value, rng=seed).parent))
        for value in q[::-1]
    )
    return Check("arrows that differ, coupled and direct", n_differences, 0, 0)


def _moment_checks(moments: Moments, truth: Spectrum) -> Iterator[Check]:
    for (i, k), expected in np.ndenumerate(exact.moments(truth, moments.q)):
        name = f"m_{k + 1} at q = {moments.q[i]:.3g}"
        yield _mean_check(name, moments.mean.item(i, k), float(expected), moments.stderr.item(i, k))


def _mean_check(name: str, sampled: float, expected: float, stderr: float) -> Check:
    # The second term, as in Bernstein's inequality, allows for skewed counts and rare events.
    z, deviation = normal_quantile(1 - _RISK), stderr * np.sqrt(_N_SAMPLES)
    return Check(name, sampled, expected, z * stderr + z**2 * (1 + deviation) / _N_SAMPLES)


def _spectrum_check(spectrum: Spectrum, truth: Spectrum) -> Check:
    """Compare the two CDFs where the estimate comes closest to failing."""
    t = np.append(truth.atoms, (truth.atoms[1:] + truth.atoms[:-1]) / 2)
    sampled, expected = spectrum.cdf(t), truth.cdf(t)
    lower, upper = spectrum.cdf_interval(t, confidence=1 - _RISK)
    tolerance = np.where(expected < sampled, sampled - lower, upper - sampled)
    tolerance += _CDF_SLACK + 1 / truth.n_nodes
    i = np.argmax(np.abs(sampled - expected) / tolerance)
    return Check(f"F({t[i]:.3g}) from loops, the worst t", sampled[i], expected[i], tolerance[i])
