"""The traces and determinants against dense linear algebra.

Each statistical check has a false-alarm rate of about `laws.FALSE_ALARM`.
"""

from functools import partial

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from laws import has_mean, is_calibrated, within_error
from strategies import laplacians, q_values, seeds, weighted_graphs

from kforest.elimination.factor import Grounded
from kforest.quantities.determinants import log_spanning_trees, logdet
from kforest.quantities.result import Estimate
from kforest.quantities.traces import resolvent_diagonal, resolvent_trace
from kforest.sources import as_graph


def shifted(graph, q):
    return graph.operator.matrix.toarray() + q * np.eye(graph.n_nodes)


def log_trees(graph, q=None, **options):
    return log_spanning_trees(graph, **options)


def exact_log_trees(graph, q=None):
    w = graph.adjacency.toarray()
    return np.linalg.slogdet((np.diag(w.sum(axis=1)) - w)[1:, 1:])[1]


EXACT = {
    resolvent_trace: lambda graph, q: np.linalg.inv(shifted(graph, q)).trace(),
    resolvent_diagonal: lambda graph, q: np.linalg.inv(shifted(graph, q)).diagonal(),
    logdet: lambda graph, q: np.linalg.slogdet(shifted(graph, q))[1],
    log_trees: exact_log_trees,
}
SCALARS = [resolvent_trace, logdet, log_trees]
KARATE = as_graph(nx.karate_club_graph())


def graphs_for(estimator, **options):
    matrices = weighted_graphs(connected=estimator is log_trees, **options)
    return st.builds(as_graph, matrices, laplacian=laplacians)


def repeated(estimator, graph, q, n_runs, seed=0, **options):
    """Return the errors and the standard errors of independent runs."""
    rng = np.random.default_rng(seed)
    runs = [estimator(graph, q, rng=rng, n_jobs=1, **options) for _ in range(n_runs)]
    errors = np.array([run.value for run in runs]) - EXACT[estimator](graph, q)
    return errors, np.array([run.stderr for run in runs])


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("estimator", EXACT)
@given(data=st.data(), q=q_values)
def test_small_graphs_are_exact_by_default(estimator, data, q):
    graph = data.draw(graphs_for(estimator, max_nodes=20))
    result = estimator(graph, q)
    np.testing.assert_allclose(result.value, EXACT[estimator](graph, q), 1e-10, 1e-10)
    assert (result.n_samples, np.any(result.stderr)) == (0, False)


def test_elimination_takes_over_where_walks_would_be_long():
    n = 400_000  # too many nodes to eliminate before a first forest is tried
    ring = sp.diags_array([1.0] * 4, offsets=[1 - n, -1, 1, n - 1], shape=(n, n), format="csr")
    eigenvalues = 4 * np.sin(np.pi * np.arange(n) / n) ** 2
    result = logdet(ring, [1, 1e-6, 1e-30], rtol=0.01, rng=0)
    assert result.n_samples.tolist() == [1, 0, 0]
    assert result.value[2] == pytest.approx(np.log(1e-30 * n * n))
    assert result.value[1] == pytest.approx(np.log(1e-6 + eigenvalues).sum())


def test_a_factor_tells_whether_a_signed_diagonal_is_definite():
    operator, laplacian = KARATE.operator, KARATE.operator.matrix.toarray()
    ground = np.where(np.arange(KARATE.n_nodes) == 5, -0.5, 1)
    factor = Grounded(operator, lambda: ground).factorise(1)
    np.testing.assert_allclose((laplacian + np.diag(ground)) @ factor.solve(ground**2), ground**2)
    np.testing.assert_allclose(
        factor.diagonal(), np.linalg.inv(laplacian + np.diag(ground)).diagonal()
    )
    assert Grounded(operator, lambda: ground - 1).factorise(1) is None


@pytest.mark.parametrize("estimator", [resolvent_trace, resolvent_diagonal, logdet])
def test_loops_on_one_edge_add_no_noise(estimator, monkeypatch):
    ladder = nx.circular_ladder_graph(50)
    ladder.add_edges_from(((x, x + 50) for x in range(50)), weight=30)
    noise = rms(repeated(estimator, as_graph(ladder), 3, 200, n_samples=4)[0])
    monkeypatch.setattr("kforest.quantities.edge_loops.EDGES_PER_NODE", 0)
    assert noise < 0.9 * rms(repeated(estimator, as_graph(ladder), 3, 200, n_samples=4)[0])


@pytest.mark.parametrize("estimator", EXACT)
@given(data=st.data(), q=q_values, seed=seeds)
def test_a_long_run_finds_the_truth(estimator, data, q, seed):
    graph = data.draw(graphs_for(estimator))
    result = estimator(graph, q, n_samples=20_000, rng=seed)
    assert within_error(result.value, result.stderr + 1e-12, EXACT[estimator](graph, q))


@pytest.mark.parametrize("estimator", [resolvent_trace, resolvent_diagonal, logdet])
def test_a_long_run_tells_nearby_values_of_q_apart(estimator):
    result = estimator(KARATE, 1, n_samples=20_000, rng=0)
    assert not within_error(result.value, result.stderr, EXACT[estimator](KARATE, 1.1))


@pytest.mark.parametrize("estimator", [resolvent_trace, resolvent_diagonal])
@settings(max_examples=4)
@given(data=st.data(), q=st.floats(0.1, 1), n_samples=st.integers(2, 5), seed=seeds)
def test_weights_from_few_samples_add_no_bias(estimator, data, q, n_samples, seed):
    graph = as_graph(
        data.draw(weighted_graphs(2, 4, connected=True)), laplacian=data.draw(laplacians)
    )
    errors, _ = repeated(estimator, graph, q, 1500, seed, n_samples=n_samples)
    assert has_mean(1 + errors, 1)  # with room for rounding, since one edge has no noise


@pytest.mark.parametrize("estimator", EXACT)
@settings(max_examples=5)
@given(weighted_graphs(4, connected=True), laplacians, st.floats(0.2, 1), seeds)
def test_standard_errors_are_calibrated(estimator, matrix, laplacian, q, seed):
    matrix[:4, :4] = 1 - np.eye(4)  # so it is not series-parallel
    graph = as_graph(matrix, laplacian=laplacian)
    errors, stderrs = repeated(estimator, graph, q, 300, seed, n_samples=400)
    assert is_calibrated(errors, stderrs)
    assert not is_calibrated(errors, 2 * stderrs)
    assert not is_calibrated(errors, stderrs / 2)


@pytest.mark.parametrize("estimator", SCALARS)
def test_one_forest_of_a_large_graph_knows_its_own_error(estimator):
    graph = as_graph(nx.grid_2d_graph(30, 30))
    assert is_calibrated(*repeated(estimator, graph, 0.2, 400, n_samples=1))


@pytest.mark.parametrize(
    ("estimator", "graph", "q", "rtol"),
    [
        (resolvent_trace, nx.karate_club_graph(), 1, 0.01),
        (resolvent_trace, nx.complete_graph(100), 1, 0.1),  # one long loop is all the variance
        (resolvent_trace, nx.path_graph(3), 100, 0.01),  # most runs see no loop at all
        (logdet, nx.karate_club_graph(), 1, 0.003),
        (logdet, nx.path_graph(3), 30, 0.01),
        (log_trees, nx.karate_club_graph(), None, 0.003),
    ],
)
@pytest.mark.usefixtures("no_elimination")
def test_stopping_at_rtol_keeps_the_errors_honest(estimator, graph, q, rtol):
    graph = as_graph(graph)
    errors, stderrs = repeated(estimator, graph, q, 300, rtol=rtol)
    assert rms(errors) < 1.25 * rtol * EXACT[estimator](graph, q)
    assert np.mean(np.abs(errors) < 1.96 * stderrs) > 0.88


def test_at_small_q_the_roots_take_over():
    """Here the depths alone have a relative deviation near 1 for each forest."""
    errors, _ = repeated(resolvent_trace, as_graph(nx.path_graph(2)), 0.01, 20, n_samples=400)
    assert rms(errors) * 0.01 < 0.3 / np.sqrt(400)


def test_the_roots_help_the_diagonal_of_small_components():
    """Depths and roots each have a relative deviation near 1, and together near 0.71."""
    graph = as_graph(np.kron(np.eye(200), [[0, 1], [1, 0]]))
    errors, _ = repeated(resolvent_diagonal, graph, 0.05, 5, n_samples=100)
    assert rms(errors) / EXACT[resolvent_diagonal](graph, 0.05)[0] < 0.82 / np.sqrt(100)


@given(weighted_graphs(), q_values, st.integers(1, 4), seeds)
def test_the_diagonal_is_positive_however_few_the_samples(matrix, q, n_samples, seed):
    assert (resolvent_diagonal(matrix, q, n_samples=n_samples, rng=seed).value > 0).all()


@pytest.mark.parametrize("estimator", SCALARS)
@pytest.mark.usefixtures("no_elimination")
def test_the_result_says_whether_rtol_was_met(estimator):
    met = estimator(KARATE, 1, rtol=0.01, rng=0)
    assert met.converged
    assert met.stderr <= 0.01 * met.value
    short = estimator(KARATE, 1, rtol=1e-300, max_steps=1e5, rng=0)
    assert short.converged is False
    assert 100 < short.n_samples <= 1e5 / KARATE.n_nodes
    assert "short of rtol" in repr(short)
    assert estimator(KARATE, 1, max_steps=1, rng=0).n_samples == 1
    assert estimator(KARATE, 1, n_samples=77, max_steps=1, rng=0).n_samples == 77


@pytest.mark.usefixtures("no_elimination")
def test_a_logarithm_of_zero_converges():
    result = logdet(nx.path_graph(2), np.sqrt(2) - 1, rtol=0.01, rng=0)  # q (q + 2) = 1
    assert result.converged
    assert within_error(result.value, result.stderr, 0)


@pytest.mark.parametrize("n", [1, 3])
def test_graphs_without_edges_are_exact(n):
    for estimator in resolvent_trace, resolvent_diagonal, logdet:
        graph = as_graph(np.zeros((n, n)))
        result = estimator(graph, 2)
        assert result.value == pytest.approx(EXACT[estimator](graph, 2))
        assert not np.any(result.stderr)


def test_a_tree_is_its_own_only_spanning_tree():
    tree = nx.Graph([(0, 1, {"weight": 2}), (1, 2, {"weight": 3})])
    result = log_spanning_trees(tree)
    assert (result.value, result.stderr) == (pytest.approx(np.log(6)), 0)
    assert log_spanning_trees(np.zeros((1, 1))).value == 0


def test_the_count_of_a_reduced_graph_finds_the_truth():
    graph = nx.grid_2d_graph(5, 5)
    for edge in list(graph.edges):
        nx.add_path(graph, [edge[0], (edge, 0), (edge, 1), edge[1]], weight=3)
    result = log_spanning_trees(graph, n_samples=2000, rng=0)
    truth = exact_log_trees(as_graph(graph))
    assert within_error(result.value, result.stderr, truth)
    assert not within_error(result.value, result.stderr, truth + 0.5)


def test_a_disconnected_graph_has_no_spanning_tree():
    with pytest.raises(ValueError, match=r"no spanning tree.*2 components.*'a' to 'd'"):
        log_spanning_trees(nx.Graph(["ab", "bc", "ca", "de"]))


@pytest.mark.parametrize("estimator", [resolvent_trace, logdet])
@pytest.mark.usefixtures("no_elimination")
def test_each_of_many_q_gets_what_it_would_get_alone(estimator):
    grid, run = [3, 0.5, 3, 10], partial(estimator, KARATE, rtol=0.01, rng=5)
    together, alone = run(grid), [run(q) for q in grid]
    for field in "value", "stderr", "n_samples":
        assert getattr(together, field).tolist() == [getattr(each, field) for each in alone]
    assert isinstance(alone[0].value, float)
    assert run([1]).value.shape == (1,)
    assert not run([1e4, 1], rtol=1e-3, max_steps=1e4).converged


@pytest.mark.parametrize("estimator", EXACT)
@pytest.mark.usefixtures("no_elimination")
def test_one_seed_gives_one_result_for_any_n_jobs(estimator):
    options = {"n_samples": 100_000} if estimator is resolvent_diagonal else {"rtol": 1e-9}
    options |= {} if estimator is resolvent_diagonal else {"max_steps": 8e6}
    one, two = (estimator(KARATE, 1, rng=3, n_jobs=n_jobs, **options) for n_jobs in (1, 2))
    np.testing.assert_equal(vars(one), vars(two))


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_change_nothing_else(unit):
    scaled, n = KARATE.adjacency * unit, KARATE.n_nodes
    for estimator, back in [
        (resolvent_trace, lambda value: value * unit),
        (resolvent_diagonal, lambda value: value * unit),
        (logdet, lambda value: value - n * np.log(unit)),
        (log_trees, lambda value: value - (n - 1) * np.log(unit)),
    ]:
        result = estimator(scaled, unit, n_samples=2000, rng=0)
        stderr = back(result.value + result.stderr) - back(result.value)
        assert within_error(back(result.value), stderr, EXACT[estimator](KARATE, 1))
        assert np.all(stderr < 0.05 * back(result.value))


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (resolvent_trace, {"q": [1, 0]}, "q must be positive"),
        (resolvent_trace, {"q": []}, "q must be a number or"),
        (resolvent_trace, {"q": 1e-30}, "too small"),
        (resolvent_trace, {"rtol": 0}, "rtol must be positive"),
        (logdet, {"q": np.nan}, "q must be finite"),
        (logdet, {"max_steps": -1}, "max_steps must be positive"),
        (logdet, {"n_samples": 0}, "n_samples must be at least 1"),
        (logdet, {"n_samples": 10**18}, "too many"),
        (log_trees, {"n_samples": 10**18}, "too many|limit"),
        (resolvent_diagonal, {"q": [1, 2]}, "q must be one number"),
        (resolvent_diagonal, {"n_samples": 1.5}, "n_samples must be an integer"),
    ],
)
@pytest.mark.usefixtures("no_elimination")
def test_bad_options_are_named(estimator, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        estimator(KARATE, **{"q": 1} | options)


def test_an_estimate_gives_intervals_and_prints_well():
    assert Estimate(10.0, 1.0, 5, True).interval() == pytest.approx((8.04, 11.96), abs=1e-3)
    assert repr(Estimate(0.0, 0.5, 1, True)) == "<Estimate 0 ± 0.5 from 1 forests>"
    assert repr(Estimate(2.0, 0.0, 0, True)) == "<Estimate 2, exact>"
    assert repr(resolvent_diagonal(KARATE, 1)) == "<Estimate of 34 values, exact>"
    assert "34 values from 9 forests" in repr(resolvent_diagonal(KARATE, 1, n_samples=9))
