"""λ₂ and the next eigenvalues by LOBPCG, and its multigrid, on graphs whose spectra are known."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import adjacency, diagonalised, log_normal, path, product, small, with_hubs
from strategies import seeds

import kforest as kf
from kforest._kernels.multigrid import aggregate
from kforest.elimination.lobpcg import lowest_ritz_values
from kforest.estimate import costs, lowest

GRAPHS = {
    "mesh": lambda: product(path(70), path(90)),
    "tree of hubs": lambda: small(nx.barabasi_albert_graph(1500, 1, seed=0)),
    "stiff": lambda: small(nx.grid_2d_graph(30, 40), log_normal(3)),
    "normalized": lambda: diagonalised(adjacency(with_hubs(1200, 2)), "normalized"),
    "many components": lambda: small(nx.gnm_random_graph(1500, 1100, seed=0)),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_ritz_values_lie_a_little_above_the_eigenvalues(name):
    known = GRAPHS[name]()
    operator, truth = known.graph.operator.scaled(), known.eigenvalues[known.n_zero :]
    for key in range(3):
        ratios = operator.unit * lowest_ritz_values(operator, 10, np.inf, key) / truth[:10]
        assert ratios.min() > 1 - 1e-6
        assert ratios[: -lowest.GUARD].max() < 1.15


@settings(max_examples=25)
@given(seeds, st.integers(2, 300), st.floats(0.5, 8), st.floats(0, 5))
def test_aggregates_are_connected_and_contracting_them_is_galerkins_product(seed, n, degree, sigma):
    w = adjacency(nx.gnm_random_graph(n, int(n * degree / 2) + 1, seed % 1000), log_normal(sigma))
    operator = kf.as_graph(w).operator
    labels, has_edges = aggregate(operator.compiled), operator.degrees > 0
    assert np.array_equal(labels >= 0, has_edges)
    assert labels.max() < 0.75 * has_edges.sum()
    inside = w.multiply(labels[:, None] == labels)
    assert sp.csgraph.connected_components(inside > 0)[0] == labels.max() + 1 + sum(~has_edges)
    members = (labels[:, None] == np.arange(labels.max() + 1)).astype(float)
    expected = members.T @ (w - inside) @ members
    assert np.allclose(operator.contracted(labels).toarray(), expected, 1e-12, 0)


@pytest.fixture
def _neither_factorised_nor_condensed(monkeypatch):
    """As on a graph of millions of nodes."""
    monkeypatch.setattr(costs, "MAX_DENSE", 40)
    monkeypatch.setattr(costs, "spare_bytes", lambda effort: 0)


@pytest.mark.usefixtures("_neither_factorised_nor_condensed")
@pytest.mark.parametrize("second", [path(300), small(with_hubs(100, 2))], ids=["mesh", "hubs"])
def test_the_default_call_finds_the_least_positive_eigenvalue(second, monkeypatch):
    known = product(path(400), second)
    spectrum, again = (kf.estimate_spectrum(known.w, rng=0, n_jobs=n) for n in (1, 2))
    assert "LOBPCG" in spectrum.measurements
    assert np.array_equal(spectrum.eigenvalues(), again.eigenvalues())
    assert spectrum.eigenvalues(1) == pytest.approx(known.eigenvalues[1], rel=0.03)
    lower, upper = spectrum.interval(lambda s: s.eigenvalues(1))
    assert upper / 1.6 < lower <= known.eigenvalues[1] <= upper

    monkeypatch.setattr(costs, "FIRST_SHARE", 0)  # as on a huge graph of high degree
    assert "LOBPCG" in kf.estimate_spectrum(known.w, rng=0).measurements
    assert "LOBPCG" not in kf.estimate_spectrum(known.w, effort=0.5, rng=0).measurements

    monkeypatch.setattr(costs, "spare_iterations", lambda *arguments: 0)
    lower, upper = kf.estimate_spectrum(known.w, rng=0).interval(lambda s: s.eigenvalues(1))
    assert lower < upper / 1.6


@pytest.mark.parametrize("light", [1e-6, 1e-12, 1e-16])
def test_dense_clusters_joined_by_light_edges_have_their_tiny_eigenvalues(light):
    k, size = 6, 700
    clusters = [adjacency(nx.gnm_random_graph(size, 12 * size, seed)) for seed in range(k)]
    firsts = sp.csr_array(([1], ([0], [0])), shape=(size, size))
    w = sp.block_diag(clusters) + light * sp.kron(path(k).w, firsts)
    spectrum, ranks = kf.estimate_spectrum(w, rng=0), np.arange(1, k)
    truth = light / size * path(k).eigenvalues[1:]  # to first order in `light`
    assert spectrum.eigenvalues(ranks) == pytest.approx(truth, rel=0.05, abs=0)
    assert spectrum.count(0, 0.1) == k
