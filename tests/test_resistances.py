"""Resistances and their sums, against the dense pseudoinverse, networkx and exact fractions.

Each statistical check has a false-alarm rate of about `laws.FALSE_ALARM`.
"""

import pickle
import tracemalloc
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from laws import has_mean, is_calibrated, within_error
from strategies import seeds, stiff_graphs, weighted_graphs

import kforest as kf
from kforest.sampling.core import core_of

SUMS = [kf.kirchhoff_index, kf.kemeny_constant]
ITEMS = [kf.pseudoinverse_diagonal, kf.edge_resistances]
KARATE = kf.as_graph(nx.karate_club_graph())


def dense(function, graph):
    graph = kf.as_graph(graph)
    laplacian = np.diag(graph.degrees) - graph.adjacency.toarray()
    if function is kf.kemeny_constant:
        laplacian /= np.sqrt(np.outer(graph.degrees, graph.degrees))
    green, (x, y) = np.linalg.pinv(laplacian, 1e-13, hermitian=True), graph.edges.T
    return {
        kf.kirchhoff_index: graph.n_nodes * green.trace(),
        kf.kemeny_constant: green.trace(),
        kf.pseudoinverse_diagonal: green.diagonal(),
        kf.edge_resistances: green[x, x] + green[y, y] - 2 * green[x, y],
    }[function]


def matrices_for(function, max_nodes=8):
    return weighted_graphs(2, max_nodes, connected=function in SUMS)


def repeated(function, graph, n_runs, seed=0, **options):
    """Return the errors and the standard errors of independent runs."""
    rng, graph = np.random.default_rng(seed), kf.as_graph(graph)
    runs = [function(graph, rng=rng, n_jobs=1, **options) for _ in range(n_runs)]
    errors = np.array([run.value for run in runs]) - dense(function, graph)
    return errors, np.array([run.stderr for run in runs])


def with_weights(graph, sigma):
    upper = sp.triu(nx.to_scipy_sparse_array(graph, weight=None, dtype=float))
    upper.data = np.random.default_rng(0).lognormal(sigma=sigma, size=upper.nnz)
    return sp.csr_array(upper + upper.T)


@pytest.mark.parametrize("function", SUMS + ITEMS)
@given(data=st.data())
def test_elimination_matches_the_pseudoinverse(function, data):
    matrix = data.draw(matrices_for(function, 20))
    result = function(matrix)
    np.testing.assert_allclose(result.value, dense(function, matrix), 1e-9, 1e-12)
    assert (result.n_samples, result.converged, np.any(result.stderr)) == (0, True, False)


@pytest.mark.parametrize("function", SUMS + ITEMS)
@pytest.mark.parametrize("graph", [nx.grid_2d_graph(19, 23), nx.barabasi_albert_graph(300, 4, 0)])
def test_graphs_with_large_fronts_and_deep_trees(function, graph):
    matrix = with_weights(graph, 1)
    truth, sampled = dense(function, matrix), function(matrix, n_samples=2000, rng=0)
    np.testing.assert_allclose(function(matrix).value, truth, 1e-9)
    assert within_error(sampled.value, sampled.stderr, truth)
    assert not within_error(sampled.value, sampled.stderr, 1.05 * truth)


@given(stiff_graphs(max_nodes=8, decades=40))
def test_heavy_edges_keep_their_digits(matrix):
    """Against the star-mesh transform in exact fractions."""
    graph = kf.as_graph(matrix)
    for (x, y), found in zip(graph.edges[:4], kf.edge_resistances(graph).value, strict=False):
        w = np.vectorize(Fraction)(matrix)
        for k in set(range(len(w))) - {x, y}:
            w[k, k] = 0
            star, w[k], w[:, k] = w[k].copy(), 0, 0
            w += np.outer(star, star) / (star.sum() or 1) if star.any() else 0
        assert found * float(w[x, y]) == pytest.approx(1, rel=1e-12)


def test_networkx_agrees():
    graph = nx.karate_club_graph()
    graph.add_edge(3, 3, weight=7)
    options = {"weight": "weight", "invert_weight": False}
    index = nx.effective_graph_resistance(graph, **options)
    kemeny = nx.kemeny_constant(graph, weight="weight")
    for function, truth in zip(SUMS, (index, kemeny), strict=True):
        assert function(graph).value == pytest.approx(truth)
        sampled = function(graph, n_samples=20_000, rng=0)
        assert within_error(sampled.value, sampled.stderr, truth)
    distances = nx.resistance_distance(graph, **options)
    expected = [distances[x][y] for x, y in kf.as_graph(graph).edges]
    np.testing.assert_allclose(kf.edge_resistances(graph).value, expected)


@given(stiff_graphs())
def test_fosters_theorem(matrix):
    graph = kf.as_graph(matrix)
    total = matrix[*graph.edges.T] @ kf.edge_resistances(graph).value
    assert total == pytest.approx(graph.n_nodes - graph.n_components, rel=1e-12)


@given(weighted_graphs(), seeds)
def test_with_equal_weights_each_tree_keeps_fosters_theorem(matrix, seed):
    graph = kf.as_graph(2.5 * (matrix > 0))
    total = 2.5 * kf.edge_resistances(graph, n_samples=1, rng=seed).value.sum()
    assert total == pytest.approx(graph.n_nodes - graph.n_components)


@pytest.mark.parametrize("function", SUMS + ITEMS)
@given(data=st.data(), seed=seeds)
def test_a_long_run_finds_the_truth(function, data, seed):
    matrix = data.draw(matrices_for(function).filter(np.any))
    result = function(matrix, n_samples=4000, rng=seed)
    assert within_error(result.value, result.stderr + 1e-12, dense(function, matrix))


@pytest.mark.parametrize("function", SUMS + ITEMS)
@settings(max_examples=3)
@given(weighted_graphs(4, connected=True), seeds)
def test_errors_are_unbiased_and_calibrated(function, matrix, seed):
    matrix[:4, :4] = (1 - np.eye(4)) * np.outer([1, 1, 2, 3], [1, 1, 2, 3])  # so the trees differ
    errors, stderrs = repeated(function, matrix, 300, seed, n_samples=1000)
    is_random = np.ptp(errors, axis=0) > 1e-9  # a bridge's reading is not
    assert has_mean(errors + 1, 1)
    assert not has_mean(errors + stderrs, 0)
    errors, stderrs = errors.T[is_random], stderrs.T[is_random]
    assert is_calibrated(errors, stderrs)
    assert not is_calibrated(errors, 2 * stderrs)
    assert not is_calibrated(errors, stderrs / 2)


@pytest.mark.usefixtures("no_elimination")
@pytest.mark.parametrize("function", SUMS + ITEMS)
@pytest.mark.parametrize(
    "graph",
    [
        with_weights(nx.grid_2d_graph(6, 6), 3),
        with_weights(nx.complete_graph(20), 4),
        nx.connected_caveman_graph(4, 12),
        nx.barabasi_albert_graph(100, 2, 0),
    ],
)
def test_stopping_at_rtol_keeps_the_errors_honest(function, graph):
    """Over 100 runs, a true coverage of 94% falls below 80% with a chance of 10⁻⁶."""
    errors, stderrs = repeated(function, graph, 100, rtol=0.03)
    assert np.mean(np.abs(errors) <= 1.96 * stderrs + 1e-9) > 0.8
    assert np.mean(np.abs(errors / dense(function, graph))) < 0.03


def test_conditioning_beats_counting_the_edges():
    graph, n_trees = nx.complete_graph(60), 100
    errors, _ = repeated(kf.edge_resistances, graph, 1, n_samples=n_trees)
    chance = 2 / 60
    assert errors.var() < chance * (1 - chance) / n_trees / 30


@pytest.mark.parametrize("options", [{}, {"n_samples": 4000}])
def test_components_are_taken_one_by_one(options):
    parts = [KARATE.adjacency, np.zeros((1, 1)), 3 * np.ones((4, 4))]
    whole = sp.block_diag(parts, format="csr")
    for function in ITEMS:
        result = function(whole, rng=0, **options)
        truth = np.concatenate([dense(function, part) for part in parts])
        assert within_error(result.value, result.stderr, truth)
    assert kf.kirchhoff_index(whole, **options).value == np.inf
    with pytest.raises(ValueError, match=r"no Kemeny's constant.*3 components"):
        kf.kemeny_constant(whole, **options)


def test_graphs_without_edges():
    assert [function(np.zeros((1, 1))).value for function in SUMS] == [0, 0]
    assert [function(np.zeros((2, 2))).value.tolist() for function in ITEMS] == [[0, 0], []]
    assert kf.as_graph(np.zeros((2, 2))).edges.shape == (0, 2)


@given(weighted_graphs())
def test_edges_are_the_upper_triangle_row_by_row(matrix):
    edges = kf.as_graph(matrix).edges
    np.testing.assert_array_equal(edges, np.argwhere(np.triu(matrix)))
    assert not edges.flags.writeable


@pytest.mark.parametrize("function", SUMS + ITEMS)
@pytest.mark.parametrize("options", [{}, {"n_samples": 50}])
def test_units_and_the_kind_of_laplacian_change_nothing_else(function, options):
    expected = function(KARATE, rng=0, **options)
    for unit in 2.0**-600, 2.0**600:
        graph = kf.as_graph(KARATE.adjacency * unit, laplacian="normalized")
        result, back = function(graph, rng=0, **options), unit ** (function is not SUMS[1])
        np.testing.assert_allclose(result.value * back, expected.value)
        np.testing.assert_allclose(result.stderr * back, expected.stderr, atol=1e-8)


@pytest.mark.parametrize("function", SUMS + ITEMS)
def test_one_seed_gives_one_result_for_any_n_jobs(function):
    one, two = (function(KARATE, n_samples=40_000, rng=3, n_jobs=n_jobs) for n_jobs in (1, 2))
    np.testing.assert_equal(vars(one), vars(two))


def test_a_long_tail_needs_no_long_walk():
    graph = kf.as_graph(nx.lollipop_graph(5, 100_000))  # 10¹⁰ steps for each tree of the whole
    result = kf.edge_resistances(graph, n_samples=20, rng=0)
    assert (result.value[10:] == 1).all()
    parent, core = np.array([-1, 0, 0, 0, 0], np.int32), core_of(graph)
    np.testing.assert_equal(pickle.loads(pickle.dumps(core)).lift(parent, 1), core.lift(parent, 1))


def test_walks_that_would_be_trapped_are_refused_in_any_component():
    trap = np.ones((7, 7))
    trap[:3, :3] = trap[3:6, 3:6] = 1e15
    whole = sp.block_diag([np.ones((3, 3)), trap], format="csr")
    assert kf.edge_resistances(whole).n_samples == 0
    with pytest.raises(ValueError, match="heavy edges among light ones"):
        kf.edge_resistances(whole, n_samples=1)
    trap[:3, :3] = 1  # the root now lies in the only cluster
    whole = sp.block_diag([np.ones((3, 3)), trap, KARATE.adjacency], format="csr")
    assert kf.edge_resistances(whole, n_samples=5).n_samples == 5


@pytest.mark.parametrize("function", ITEMS)
def test_a_graph_that_fills_in_is_sampled_in_linear_memory(function):
    n, rng = 10_000, np.random.default_rng(0)
    arcs = sp.coo_array((np.ones(6 * n), rng.integers(n, size=(2, 6 * n))), shape=(n, n))
    graph = kf.as_graph(arcs, symmetrize="max")
    tracemalloc.start()
    result = function(graph, rtol=0.05, rng=0, n_jobs=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result.converged
    assert result.n_samples > 0
    assert peak < 300 * graph.n_edges
    assert function(graph, rtol=1e-4, max_steps=1e5, rng=0).converged is False


@pytest.mark.parametrize("n_components", [1, 3])
def test_no_node_has_edges_whose_errors_are_too_small(n_components):
    cliques = sp.block_diag([1 - np.eye(40)] * n_components, format="csr")
    result = kf.edge_resistances(cliques, n_samples=30, rng=1)
    assert within_error(result.value, result.stderr, 2 / 40)
    assert not within_error(result.value, result.stderr, 1 / 40)


def cliques_joined_by(n_edges, size):
    graph = nx.disjoint_union(nx.complete_graph(size), nx.complete_graph(size))
    graph.add_edges_from((i, size + i) for i in range(n_edges))
    return graph


@pytest.mark.parametrize(
    "graph",
    [
        nx.lollipop_graph(60, 40_000),
        nx.barbell_graph(100, 0),
        cliques_joined_by(30, 100),
        nx.connected_caveman_graph(30, 25),
    ],
    ids=["lollipop", "barbell", "thin cut", "ring of cliques"],
)
def test_errors_hold_on_the_edges_that_join_a_cluster_to_the_rest(graph):
    """Read from the arrows alone, or from the cuts alone, some have their mean in rare trees."""
    graph = kf.as_graph(graph)
    truth, result = kf.edge_resistances(graph), kf.edge_resistances(graph, n_samples=100, rng=1)
    assert truth.n_samples == 0
    assert within_error(result.value, result.stderr, truth.value)
    assert not within_error(result.value, result.stderr, 0.8 * truth.value)


@pytest.mark.parametrize("sigma", [0, 0.3])
def test_light_edges_are_unbiased(sigma):
    graph = with_weights(cliques_joined_by(3, 11), sigma)
    result = kf.edge_resistances(graph, n_samples=100_000, rng=0)
    truth = dense(kf.edge_resistances, graph)
    assert within_error(result.value, result.stderr, truth)
    assert not within_error(result.value, result.stderr, 1.01 * truth)


@pytest.mark.parametrize("function", ITEMS)
def test_components_may_differ_widely_in_scale(function):
    whole = sp.block_diag([KARATE.adjacency * 1e-170, KARATE.adjacency], format="csr")
    result, truth = function(whole, n_samples=1000, rng=0), dense(function, KARATE)
    assert within_error(result.value, result.stderr, np.r_[1e170 * truth, truth])
    assert np.all(result.stderr < result.value / 10)
