import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from laws import follows_law
from numpy.testing import assert_allclose
from spectra import path, star
from strategies import laplacians, q_values, weighted_graphs

import kforest as kf
from kforest.analysis import exact


@given(weighted_graphs(), laplacians)
def test_spectrum_matches_networkx_with_exact_zeros(w, laplacian):
    graph = nx.from_numpy_array(w)
    matrix = nx.normalized_laplacian_matrix if laplacian == "normalized" else nx.laplacian_matrix
    s = kf.exact_spectrum(kf.as_graph(w, laplacian=laplacian))
    assert_allclose(s.eigenvalues(), np.linalg.eigvalsh(matrix(graph).toarray()), atol=1e-10)
    assert s.count(0, 0) == nx.number_connected_components(graph)
    assert s.laplacian == laplacian


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_a_star_has_three_distinct_eigenvalues(scale):
    s = kf.exact_spectrum(scale * star(600))
    assert s.multiplicities.tolist() == [1, 598, 1]
    assert s.cdf(scale) == 599 / 600


def test_memory_is_judged_by_the_largest_component():
    n = 10**6
    with pytest.raises(MemoryError, match="component of 1,000,000 nodes"):
        kf.exact_spectrum(sp.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(n, n)).tocsr())
    pairs = sp.kron(sp.eye_array(10**5), path(2), format="csr")
    assert kf.exact_spectrum(pairs).multiplicities.tolist() == [10**5, 10**5]


@given(weighted_graphs(max_nodes=5), laplacians, q_values)
def test_formulas_agree_with_enumeration(w, laplacian, q):
    graph, n = kf.as_graph(w, laplacian=laplacian), len(w)
    forests = exact.enumerate_forests(graph, q)
    total = sum(forests.values())
    law, kernel = np.zeros(n + 1), np.zeros((n, n))
    for parent, weight in forests.items():
        step = np.eye(n)[[x if y < 0 else y for x, y in enumerate(parent)]]
        kernel += np.linalg.matrix_power(step, n) * weight / total
        law[parent.count(-1)] += weight / total

    assert exact.log_partition_function(graph, q) == pytest.approx(np.log(total))
    assert exact.forest_probability(graph, q, parent) == pytest.approx(weight / total)
    assert_allclose(exact.root_count_law(graph, q), law, atol=1e-12)
    assert_allclose(exact.kernel(graph, q), kernel, atol=1e-12)
    traces = [np.linalg.matrix_power(kernel, k).trace() for k in (1, 2, 3, 4)]
    assert_allclose(exact.moments(graph, q), traces)


@given(weighted_graphs(), q_values)
def test_stieltjes_derivatives_are_slopes(w, q):
    assert exact.stieltjes(w, q) == pytest.approx(exact.moments(w, q)[0] / (q * len(w)))
    for k in range(3):
        left, right = exact.stieltjes(w, [q - 1e-5, q + 1e-5], derivative=k)
        assert exact.stieltjes(w, q, derivative=k + 1) == pytest.approx((right - left) / 2e-5, 1e-5)


@given(weighted_graphs(min_nodes=2, connected=True), laplacians, q_values)
def test_arrows_are_the_visits_of_a_killed_walk(w, laplacian, q):
    graph = kf.as_graph(w, laplacian=laplacian)
    survival = graph.rates / (q + graph.rates)
    visits = np.linalg.inv(np.eye(len(w)) - (survival / graph.degrees)[:, None] * w).trace()
    assert exact.expected_arrows(graph, q) == pytest.approx(visits)
    assert visits <= exact.arrows_bound(graph, q)


@given(weighted_graphs(), laplacians, q_values)
def test_rereads_add_up_the_trees_of_reactivated_roots(w, laplacian, q):
    graph, width = kf.as_graph(w, laplacian=laplacian), 1e-6 * q
    chances = width * graph.rates / (q * (q + graph.rates))
    expected = exact.kernel(graph, q).sum(axis=0) @ chances
    assert exact.expected_rereads(graph, q - width, q) == pytest.approx(expected, rel=1e-4)


def test_a_leaf_of_a_normalized_star_has_the_centre_for_its_root_one_time_in_three():
    graph = kf.as_graph(nx.star_graph(3), laplacian="normalized")
    assert_allclose(exact.kernel(graph, 1)[1], [1 / 3, 5 / 9, 1 / 18, 1 / 18])


@pytest.mark.parametrize("own", [None, [0, 0, 0, 0], [0.5, 0, 0, 2]])
def test_the_sampler_follows_the_stated_law_and_kernel_with_masses(own):
    """False alarms: laws.FALSE_ALARM for each check. The formulas without masses are rejected."""
    w, q = nx.to_numpy_array(nx.star_graph(3)), 1.0
    matrix = np.diag(w.sum(axis=1) + (own or 0)) - w
    if own is None:
        masses, source = w.sum(axis=1), kf.as_graph(w, laplacian="normalized")
    else:
        masses = np.array([4, 1, 0.5, 2])
        source = kf.as_operator(matrix, masses)
    stops, a = q + matrix.sum(axis=1) / masses, matrix / np.sqrt(np.outer(masses, masses))
    rng = np.random.default_rng(0)
    forests = [kf.sample_forest(source, q, rng=rng) for _ in range(3000)]

    def stated_law(masses):
        rates = np.c_[w / masses[:, None], stops]
        return {p: rates[range(4), p].prod() for p in exact.enumerate_forests(source, q)}

    law = {parent: exact.forest_probability(source, q, parent) for parent in stated_law(masses)}
    z = np.linalg.det(q * np.eye(4) + a)
    assert law == pytest.approx({p: weight / z for p, weight in stated_law(masses).items()})
    parents = [tuple(forest.parent.tolist()) for forest in forests]
    assert follows_law(parents, law)
    assert not follows_law(parents, stated_law(np.ones(4)))

    kernel = exact.kernel(source, q)
    assert_allclose(kernel, np.linalg.inv(q * np.eye(4) + matrix / masses[:, None]) * stops)
    without_masses = np.linalg.inv(q * np.eye(4) + a) * stops
    for x, roots in enumerate(np.transpose([forest.root for forest in forests]).tolist()):
        assert follows_law(roots, dict(enumerate(kernel[x])))
        assert not follows_law(roots, dict(enumerate(without_masses[x])))


def test_cycles_and_missing_edges_have_no_chance():
    assert exact.forest_probability(path(3), 1, [1, 0, -1]) == 0
    assert exact.forest_probability(path(3), 1, [2, -1, -1]) == 0


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="too many to enumerate"):
        exact.enumerate_forests(path(40), 1)
    with pytest.raises(ValueError, match="q must be positive"):
        exact.moments(path(3), [1, 0])
    with pytest.raises(ValueError, match="3 node indices"):
        exact.forest_probability(path(3), 1, [-1, 3, -1])
