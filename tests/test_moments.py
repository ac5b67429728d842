"""The replicated forests. Each statistical check has a false-alarm rate of 1e-6."""

import itertools
import math
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from laws import has_mean, within_error
from strategies import laplacians, q_values, seeds, weighted_graphs

import kforest as kf
from kforest._kernels.coupling import count_fixed_points
from kforest._kernels.stacks import Stacks
from kforest.analysis import exact
from kforest.quantities.moments import RunningMean
from kforest.sampling.driver import draw_keys
from kforest.sampling.limits import MAX_STEPS

KARATE = kf.as_graph(nx.karate_club_graph())
FINE_GRID = np.geomspace(20, 0.1, 150)


def xi(graph, q, keys):
    """ξ_k of the first k replicas alone, as [sample, i, k - 1]."""
    columns = (np.ascontiguousarray(keys[:, : k + 1]) for k in range(keys.shape[1]))
    counts = [count_fixed_points(graph.operator.compiled, first, q, MAX_STEPS) for first in columns]
    return np.stack([count[..., -1] for count in counts], axis=-1)


def varies_less_than_its_mean(samples, mean):
    squares = (samples - mean) ** 2
    excess = np.maximum(squares.mean(axis=0) - mean, 0)
    return within_error(excess, squares.std(axis=0) / np.sqrt(len(samples)), 0)


@given(weighted_graphs(), laplacians, st.lists(q_values, min_size=1, max_size=4), seeds)
def test_moments_and_stieltjes_derivatives_are_unbiased(weights, laplacian, q, seed):
    graph = kf.as_graph(weights, laplacian=laplacian)
    moments = kf.estimate_moments(graph, q, n_samples=4000, rng=seed)
    np.testing.assert_array_equal(moments.q, q)
    assert within_error(moments.mean, moments.stderr, exact.moments(graph, q))
    for k in range(4):
        stderr = moments.stderr[:, k] * math.factorial(k) / graph.n_nodes / moments.q ** (k + 1)
        assert within_error(moments.stieltjes(k), stderr, exact.stieltjes(graph, q, derivative=k))


@given(weighted_graphs(), laplacians, seeds)
def test_mean_and_variance_of_xi_on_a_fine_grid(weights, laplacian, seed):
    graph = kf.as_graph(weights, laplacian=laplacian)
    samples = xi(graph, FINE_GRID, draw_keys(np.random.default_rng(seed), (500, 3)))
    mean = exact.moments(graph, FINE_GRID, order=3)
    stderr = np.maximum(samples.std(axis=0) / np.sqrt(500), 3 / 500)  # for counts that rarely vary
    assert within_error(samples.mean(axis=0), stderr, mean)
    assert varies_less_than_its_mean(samples, mean)


def test_wrong_estimators_are_rejected():
    q, keys = np.array([5.0, 1.0]), draw_keys(np.random.default_rng(0), (500, 2))
    mean = exact.moments(KARATE, q, order=2)
    samples = xi(KARATE, q, keys)
    assert has_mean(samples, mean)
    assert not has_mean(xi(KARATE, q, keys[:, [0, 0]]), mean)  # replicas that are not independent
    assert not varies_less_than_its_mean(2 * samples - mean, mean)
    moments = kf.estimate_moments(KARATE, 1.05 * q, order=2, n_samples=4000, rng=0)
    assert not within_error(moments.mean, moments.stderr, mean)


@pytest.mark.parametrize("order", [1, 3, 8])
def test_the_kernel_counts_the_fixed_points_of_separate_forests(order):
    graph, q = kf.as_graph(nx.barabasi_albert_graph(700, 2, seed=0)), np.geomspace(50, 0.05, 7)
    keys = draw_keys(np.random.default_rng(0), (2, order))
    expected = np.zeros((2, len(q), order), int)
    replicas = [Stacks(graph.operator.compiled, MAX_STEPS) for _ in range(order)]
    for sample, i in np.ndindex(2, len(q)):
        for stacks, key in zip(replicas, keys[sample], strict=True):
            stacks.sample(key, q[i])
        for k in range(order):
            for subset in itertools.combinations(replicas, k + 1):
                image = nodes = np.arange(graph.n_nodes)
                for stacks in subset:
                    image = stacks.arrays[1][image]
                expected[sample, i, k] += np.sum(image == nodes)
    np.testing.assert_array_equal(
        count_fixed_points(graph.operator.compiled, keys, q, MAX_STEPS), expected
    )


@given(weighted_graphs(), laplacians, seeds)
def test_the_other_values_of_q_change_nothing(weights, laplacian, seed):
    graph = kf.as_graph(weights, laplacian=laplacian)
    fine = kf.estimate_moments(graph, FINE_GRID, n_samples=10, rng=seed)
    few = kf.estimate_moments(graph, FINE_GRID[[140, 3, 70, 3]], n_samples=10, rng=seed)
    np.testing.assert_allclose(few.mean, fine.mean[[140, 3, 70, 3]], rtol=1e-12)


def test_the_covariance_is_calibrated():
    rng, truth = np.random.default_rng(0), exact.moments(KARATE, 3)
    runs = [kf.estimate_moments(KARATE, 3, n_samples=20, rng=rng) for _ in range(1500)]
    products = np.array([np.outer(run.mean - truth, run.mean - truth) for run in runs])
    claimed = np.array([run.covariance[0] for run in runs])
    assert has_mean(products - claimed, 0)
    assert not has_mean(products - 1.5 * claimed, 0)


def test_batches_pool_to_the_plain_mean_and_covariance():
    samples = 1e6 + np.random.default_rng(0).normal(size=(50, 3))
    first, *others = map(RunningMean.of, np.split(samples, [1, 8, 30]))
    running = sum(others, first)
    np.testing.assert_allclose(running.mean, samples.mean(axis=0), rtol=1e-14)
    np.testing.assert_allclose(running.covariance, np.cov(samples.T) / 50, rtol=1e-6)


def test_one_sample_takes_its_error_from_the_mean():
    moments = kf.estimate_moments(KARATE, [10, 0.1], n_samples=1, rng=0)
    np.testing.assert_allclose(moments.stderr**2, np.maximum(moments.mean, 1))


def test_only_a_count_that_cannot_vary_has_no_error():
    assert (kf.estimate_moments(KARATE, [1e-3, 1e12], n_samples=5, rng=0).stderr > 0).all()
    edgeless = kf.estimate_moments(np.zeros((3, 3)), 1, rng=0)
    assert (edgeless.mean == 3).all()
    assert (edgeless.stderr == 0).all()


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_change_nothing(unit):
    q = np.array([10, 1, 0.1])
    moments = kf.estimate_moments(KARATE.adjacency * unit, q * unit, rng=0)
    assert within_error(moments.mean, moments.stderr, exact.moments(KARATE, q))
    assert moments.upper_edge == pytest.approx(2 * KARATE.degrees.max() * unit, rel=1e-9, abs=0)


def test_memory_does_not_grow_with_the_samples():
    def peak(n_samples):
        tracemalloc.start()
        kf.estimate_moments(KARATE, [5, 1], order=2, n_samples=n_samples, rng=0, n_jobs=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(30_000) < peak(1000) + 100_000  # their keys alone would take 480,000 bytes


def test_a_huge_grid_works():
    q = np.geomspace(0.1, 100, 100_000)
    moments = kf.estimate_moments(nx.path_graph(2), q, order=2, n_samples=4, rng=0)
    assert moments.mean.shape == (100_000, 2)
    assert ((moments.mean >= 1) & (moments.mean <= 2)).all()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"q": []}, ValueError, "1-D"),
        ({"q": [[1, 2]]}, ValueError, "1-D"),
        ({"q": [1, np.nan]}, ValueError, "positive"),
        ({"q": [1, np.inf]}, ValueError, "finite"),
        ({"q": [1, -1]}, ValueError, "positive"),
        ({"order": 9}, ValueError, "order"),
        ({"n_samples": 0}, ValueError, "n_samples"),
        ({"n_samples": 2.5}, TypeError, "n_samples"),
        ({"n_samples": 10**30}, ValueError, "too many"),
        ({"q": np.arange(1, 10**5), "n_samples": 10**7}, ValueError, "too many"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        kf.estimate_moments(KARATE, **{"q": 1, **options})


def test_a_derivative_needs_a_higher_moment():
    with pytest.raises(ValueError, match="derivatives 0 to 1"):
        kf.estimate_moments(KARATE, 1, order=2, rng=0).stieltjes(2)
