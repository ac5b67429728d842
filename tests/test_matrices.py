"""`estimate_spectrum` on symmetric matrices that are no Laplacians, against dense eigenvalues.

The calls are seeded, and held to about twice the errors that they make.
"""

from functools import cache

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import adjacency, log_normal, with_hubs
from strategies import seeds

import kforest as kf
from kforest._kernels.inertia import inertia
from kforest.elimination.ordering import analyse
from kforest.estimate import costs

N = 1600


@pytest.fixture(autouse=True)
def _no_diagonalising(monkeypatch):
    monkeypatch.setattr(costs, "MAX_DENSE", 40)


def signed(w):
    upper = sp.triu(w).tocoo()
    upper.data = upper.data * np.random.default_rng(0).choice([-1, 1], upper.nnz)
    return upper + upper.T


def dominant(w, own=0):
    return sp.diags_array(abs(w).sum(axis=1) + own) - w


def random(size=N):
    return np.random.default_rng(1).random(size)


MATRICES = {
    "tree": lambda: adjacency(nx.barabasi_albert_graph(N, 1, seed=0)),
    "hubs": lambda: adjacency(with_hubs(N, 12)),
    "crowded": lambda: adjacency(nx.compose(with_hubs(N, 1), nx.gnp_random_graph(400, 0.2, 0))),
    "signed Laplacian": lambda: dominant(signed(adjacency(with_hubs(N, 12)))),
    "signless, singular": lambda: dominant(-adjacency(nx.grid_2d_graph(40, 40))),
    "nuggets": lambda: dominant(adjacency(nx.gnm_random_graph(N, 9 * N, 0)), random()),
    "disordered": lambda: adjacency(nx.grid_graph([12] * 3)) + sp.diags_array(9 * random(12**3)),
    "far from 0": lambda: adjacency(nx.gnm_random_graph(N, 9 * N, 0)) - 1e6 * sp.eye_array(N),
    "stiff, in pieces": lambda: signed(adjacency(nx.gnm_random_graph(N, N, 0), log_normal(2))),
}


@cache
def known(name, has_masses=False):
    matrix = sp.csr_array(MATRICES[name]())
    operator = kf.as_operator(matrix, mass=0.2 + random(matrix.shape[0]) if has_masses else None)
    roots = (0.2 + random(matrix.shape[0])) ** (-0.5 * has_masses)
    return operator, np.linalg.eigvalsh(matrix.toarray() * np.outer(roots, roots))


def judged(spectrum, truth):
    """The mean error over the mean distance from the median, and the band's coverage and width."""
    spread = abs(truth - np.median(truth)).mean()
    t = np.add.outer(truth[:: len(truth) // 100], [-spread / 50, spread / 50]).ravel()
    lower, upper = spectrum.cdf_interval(t, confidence=0.999)
    exact = np.searchsorted(truth, t) / len(truth)
    coverage = np.mean(abs(exact.clip(lower, upper) - exact) < 0.5 / len(truth))
    return abs(spectrum.eigenvalues() - truth).mean() / spread, coverage, np.mean(upper - lower)


@pytest.mark.parametrize("has_masses", [False, True])
@pytest.mark.parametrize("may_eliminate", [True, False])
@pytest.mark.parametrize("name", MATRICES)
def test_the_spectrum_its_ends_and_its_band_are_right(name, may_eliminate, has_masses, monkeypatch):
    if not may_eliminate:
        monkeypatch.setattr(costs, "MIN_COUNTS", 10**9)
    operator, truth = known(name, has_masses)
    spectrum = kf.estimate_spectrum(operator, effort=0.25, rng=0, n_jobs=1)
    error, coverage, width = judged(spectrum, truth)
    assert spectrum.laplacian is None
    assert error < 0.012
    assert coverage > 0.85
    assert width < 0.12
    assert judged(spectrum, truth + 0.1 * truth.std())[1] < 0.6
    ends = spectrum.eigenvalues([0, -1])
    np.testing.assert_allclose(ends, truth[[0, -1]], rtol=0, atol=2e-3 * np.ptp(truth))


def test_a_few_steps_find_the_outliers_of_an_adjacency_matrix_once_each(monkeypatch):
    monkeypatch.setattr(costs, "MIN_COUNTS", 10**9)
    operator, truth = known("crowded")
    spectrum = kf.estimate_spectrum(operator, effort=0.25, rng=0)
    np.testing.assert_allclose(spectrum.eigenvalues()[-4:], truth[-4:], rtol=1e-4)
    lower, upper = spectrum.interval(lambda s: s.trace(np.exp))
    assert lower <= np.exp(truth).sum() <= upper
    assert spectrum.trace(np.exp) == pytest.approx(np.exp(truth).sum(), rel=0.01)


def test_the_nullity_of_a_tree_is_exact():
    operator, truth = known("tree")
    spectrum = kf.estimate_spectrum(operator, rng=0)
    nullity = np.count_nonzero(abs(truth) < 1e-9)
    assert spectrum.interval(lambda s: s.count(-1e-3, 1e-3)) == (nullity, nullity)
    assert np.count_nonzero(operator.without_twins().deflated == 0) < nullity


@pytest.mark.parametrize("seed", range(3, 7))
def test_a_repeated_zero_is_never_split_by_the_shift(seed):
    operator = kf.as_operator(nx.barabasi_albert_graph(3000, 1, seed))
    atoms = kf.estimate_spectrum(operator, effort=0.3, rng=0).atoms
    assert atoms[abs(atoms) < 1e-6].tolist() == [0]


def test_the_least_eigenvalue_of_a_singular_gram_matrix_is_not_taken_to_be_negative():
    rng = np.random.default_rng(0)
    b = sp.csr_array((rng.normal(size=30_000), rng.integers([[3000], [10_000]], size=(2, 30_000))))
    spectrum = kf.estimate_spectrum(kf.as_operator(b.T @ b), effort=0.3, rng=0)
    lower, upper = spectrum.interval(lambda s: s.eigenvalues(0))
    assert lower <= 0 <= upper
    assert spectrum.eigenvalues(0) == 0


@pytest.mark.parametrize("name", ["nuggets", "hubs"])
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_unit_does_not_matter(name, scale):
    operator = kf.as_operator(scale * MATRICES[name]())
    assert (
        judged(kf.estimate_spectrum(operator, effort=0.1, rng=0), scale * known(name)[1])[0] < 0.02
    )


def test_a_dominant_matrix_keeps_the_digits_of_its_small_eigenvalues():
    n = 20_000
    matrix = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n))
    spectrum = kf.estimate_spectrum(kf.as_operator(matrix), effort=0.25, rng=0)
    assert spectrum.eigenvalues(0) == pytest.approx(4 * np.sin(np.pi / (2 * n + 2)) ** 2, rel=1e-3)
    assert kf.estimate_spectrum(known("signless, singular")[0], effort=0.1).eigenvalues(0) >= 0


@pytest.mark.parametrize("method", ["loops", "roots"])
def test_forests_alone_serve_a_matrix_with_a_q_at_each_node_and_refuse_others(method):
    operator, truth = known("nuggets")
    error, coverage, _ = judged(
        kf.estimate_spectrum(operator, method=method, effort=0.3, rng=0), truth
    )
    assert error < 0.15
    assert coverage > 0.9
    for name in "tree", "signed Laplacian":
        with pytest.raises(ValueError, match="forests need a matrix with off-diagonal entries"):
            kf.estimate_spectrum(known(name)[0], method=method)
    with pytest.raises(ValueError, match="q_min is for forests"):
        kf.estimate_spectrum(operator, q_min=0.1)


@st.composite
def with_twins(draw):
    """A small matrix of whole numbers, whose nodes are copied, with any entry between copies."""
    rng = np.random.default_rng(draw(seeds))
    k = draw(st.integers(1, 6))
    upper = np.triu(rng.integers(-2, 3, (k, k)) * (rng.random((k, k)) < 0.7))
    classes = rng.integers(0, k, draw(st.integers(2, 14)))
    matrix = (upper + upper.T)[np.ix_(classes, classes)].astype(float)
    np.fill_diagonal(matrix, rng.integers(-3, 9, k)[classes] + (rng.random(len(classes)) < 0.2))
    return matrix, rng.integers(1, 3, k)[classes].astype(float)


@settings(max_examples=200)
@given(with_twins())
def test_twins_and_exact_counts_agree_with_a_dense_solver(case):
    matrix, masses = case
    truth = np.linalg.eigvalsh(matrix / np.sqrt(np.outer(masses, masses)))
    operator = kf.as_operator(matrix, mass=masses)
    part = operator.of_components(operator.component_sizes > 1)
    if not part.n_edges or operator.excess is None:
        return
    lone = (matrix.diagonal() / masses)[operator.component_sizes[operator.components] == 1]
    quotient = part.without_twins()
    t = np.linspace(truth[0] - 1, truth[-1] + 1, 16) + 0.01234567
    counts = np.searchsorted(np.sort(np.append(lone, quotient.deflated)), t)
    if quotient.n_edges:
        core = quotient.scaled()
        shifts = (t + core.shift) / core.unit
        counts = counts + inertia(analyse(core, np.inf, np.inf), shifts, core.row_sums)[0]
    np.testing.assert_array_equal(counts, np.searchsorted(truth, t))
