"""The loops that forests pop, against dense linear algebra. Each law has laws.FALSE_ALARM."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from laws import has_mean, has_variance, within_error
from spectra import path
from strategies import laplacians, seeds, weighted_graphs

import kforest as kf
from kforest._kernels.loops import LoopSoup
from kforest._kernels.stacks import TooManySteps
from kforest.estimate.loops import frequencies, log_determinants, read_loops, root_count
from kforest.sampling.driver import draw_keys

graphs = weighted_graphs(min_nodes=2).filter(np.any)
low_q = st.floats(0.003, 0.1)  # in the part's unit
UNLIMITED = 10**9
LOLLIPOP = path(6) * np.add.outer(np.arange(6), np.arange(6))
LOLLIPOP[0, 2] = LOLLIPOP[2, 0] = 4


class Case:
    """A graph without its lone nodes, and the exact law of its loops at q."""

    def __init__(self, w, laplacian, q):
        graph = kf.as_graph(w, laplacian=laplacian)
        self.part, self.q = graph.operator.scaled(), q
        inside = np.ix_(graph.degrees > 0, graph.degrees > 0)
        self.a = graph.operator.matrix.toarray()[inside] / self.part.unit
        self.eigenvalues = np.linalg.eigvalsh(self.a)
        self.z = q + 1j * frequencies(q)[:, None]

    def read(self, rng, n_forests):
        return read_loops(self.part.compiled, draw_keys(rng, n_forests), self.q, UNLIMITED)

    def samples(self, seed, n_samples=400, n_forests=16):
        """Totals of a few forests each, which are closer to normal than single ones."""
        rng = np.random.default_rng(seed)
        soup, totals = (
            LoopSoup(self.part.compiled, UNLIMITED, self.z.imag[:, 0] / self.q),
            [np.zeros(2 * len(self.z))],
        )
        for keys in draw_keys(rng, (n_samples, n_forests)):
            for key in keys:
                soup.add_forest(key, self.q)
            totals.append(soup.totals()[0])
        return np.diff(totals, axis=0), n_forests

    def mean(self):
        logs = np.log(self.z + self.a.diagonal()) - np.log(self.z + self.eigenvalues)
        return np.r_[logs.sum(axis=1).real, logs.sum(axis=1).imag]

    def covariance(self):
        """By Campbell's formula: Σ_loops Π_steps f = −log det(1 − f P), at products of two f."""
        rates = self.a.diagonal()
        steps = (np.diag(rates) - self.a) / (self.q + rates)[:, None]
        f = (self.q + rates) / (self.z + rates)
        same, mixed = (
            -np.log(1 - np.linalg.eigvals((f[:, None] * g)[..., None] * steps)).sum(axis=-1)
            for g in (f, f.conj())
        )
        plus, minus = (same + mixed) / 2, (same - mixed) / 2
        return np.block([[plus.real, minus.imag], [plus.imag, -minus.real]])


@settings(max_examples=15)
@given(graphs, laplacians, low_q, seeds)
def test_loop_weights_have_the_mean_and_covariance_of_the_soup(w, laplacian, q, seed):
    case = Case(w, laplacian, q)
    samples, n = case.samples(seed)
    assert has_mean(samples, n * case.mean())
    # The variances of single weights and of random mixtures, which hold the covariances.
    mixtures = np.c_[np.eye(64), np.random.default_rng(seed).normal(size=(64, 16))]
    assert has_variance(samples @ mixtures, n * np.diag(mixtures.T @ case.covariance() @ mixtures))


@pytest.mark.parametrize("laplacian", ["combinatorial", "normalized"])
def test_wrong_laws_are_rejected(laplacian):
    case = Case(LOLLIPOP, laplacian, 0.02)
    samples, n = case.samples(0, n_samples=3000)
    assert has_mean(samples, n * case.mean())
    assert not has_mean(samples, 1.03 * n * case.mean())
    assert not has_mean(samples, n * Case(np.sign(LOLLIPOP), laplacian, 0.02).mean())
    assert has_variance(samples, n * case.covariance().diagonal())
    assert not has_variance(samples, 1.25 * n * case.covariance().diagonal())
    assert not has_variance(samples[:, :8].sum(axis=1), n * case.covariance()[:8, :8].trace())


@pytest.mark.parametrize("laplacian", ["combinatorial", "normalized"])
def test_the_reported_covariance_is_that_of_the_soup_once_loops_are_common(laplacian):
    case, rng = Case(LOLLIPOP, laplacian, 0.02), np.random.default_rng(0)
    reported = np.mean([case.read(rng, 2000).covariance for _ in range(40)], axis=0) / 2000
    exact = case.covariance()
    scale = np.sqrt(np.outer(exact.diagonal(), exact.diagonal()))
    np.testing.assert_allclose(reported / scale, exact / scale, atol=0.15)


@given(graphs, laplacians, low_q, seeds, st.sampled_from([30, 1000]))
def test_measurements_hold_their_sums_within_their_errors(w, laplacian, q, seed, n_forests):
    case = Case(w, laplacian, q)
    totals = case.read(np.random.default_rng(seed), n_forests)
    for measure in log_determinants, root_count:
        measurement = measure(case.part, q, totals)
        truth = measurement.functions(case.eigenvalues).sum(axis=1)
        assert np.linalg.eigvalsh(measurement.covariance)[0] > 0
        assert within_error(measurement.values, measurement.covariance.diagonal() ** 0.5, truth)


@pytest.mark.parametrize("measure", [log_determinants, root_count])
def test_measurements_tell_a_spectrum_from_a_stretched_one(measure):
    case = Case(LOLLIPOP, "combinatorial", 0.02)
    measurement = measure(case.part, case.q, case.read(np.random.default_rng(0), 20_000))
    wrong = measurement.functions(1.2 * case.eigenvalues).sum(axis=1)
    assert not within_error(measurement.values, measurement.covariance.diagonal() ** 0.5, wrong)


def test_totals_add_up_as_if_read_together():
    case, keys = Case(LOLLIPOP, "normalized", 0.02), draw_keys(np.random.default_rng(0), 20)
    whole, first, rest = (
        read_loops(case.part.compiled, some, case.q, UNLIMITED)
        for some in (keys, keys[:7], keys[7:])
    )
    both = first + rest
    np.testing.assert_allclose(both.weights, whole.weights)
    for name in "n_forests", "n_slow_loops", "n_roots", "n_popped":
        assert getattr(both, name) == getattr(whole, name) > 0


def test_a_forest_that_pops_too_much_is_given_up():
    part = Case(LOLLIPOP, "combinatorial", 1).part
    with pytest.raises(TooManySteps):
        read_loops(part.compiled, draw_keys(np.random.default_rng(0), 4), 1e-9, 1000)
