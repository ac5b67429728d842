"""Lanczos steps, their brackets and their moments, against dense linear algebra."""

import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from laws import has_mean, within_error
from networks import adjacency, exact_eigenvalues, log_normal, with_hubs
from strategies import laplacians, seeds, stiff_graphs

import kforest as kf
from kforest._kernels.lanczos import tridiagonalise
from kforest._kernels.quadrature import pool, radau_bracket
from kforest._kernels.single import SingleGraph
from kforest._support import threads
from kforest.elimination.condensation import Level
from kforest.estimate.capped import count_under_cap
from kforest.estimate.costs import PlainRun
from kforest.estimate.job import Findings, Job
from kforest.estimate.probes import noisy_band
from kforest.estimate.scaled import _one_block
from kforest.quantities.quadrature import gauss_nodes, rounding
from kforest.sampling.parallel import Workers

lanes = st.sampled_from([1, 4, 16])


def scaled(w, laplacian="combinatorial"):
    return kf.as_graph(w, laplacian=laplacian).operator.scaled()


def dense(operator):
    inside, root = operator.diagonal > 0, operator.masses**-0.5
    a = np.diag(operator.diagonal) - operator.adjacency.toarray() * root * root[:, None]
    return a[np.ix_(inside, inside)]


def signs(operator, key, n_lanes):
    """The probes: bits of SplitMix64 at each node."""
    z = np.uint64(key) + np.arange(operator.n_nodes, dtype=np.uint64) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        z = (z ^ (z >> np.uint64(shift))) * np.uint64(factor)
    bits = z[:, None] >> np.arange(32, 32 + n_lanes, dtype=np.uint64) & np.uint64(1)
    return (2.0 * bits - 1)[operator.diagonal > 0]


def null_vectors(operator):
    inside = operator.diagonal > 0
    labels = operator.components[inside]
    vectors = (labels[:, None] == np.unique(labels)) * np.sqrt(operator.masses[inside, None])
    return vectors / np.linalg.norm(vectors, axis=0)


def scaled_matrix(operator, t):
    """S (A − t) S, with the zeros lifted above t."""
    a, null = dense(operator), null_vectors(operator)
    diagonal, squares = a.diagonal(), (a - np.diag(a.diagonal())) ** 2
    spacing = 2 * abs(diagonal[:, None] - diagonal) + np.sqrt(squares.sum(axis=1))
    radius = 2.5 * (squares / spacing).sum(axis=1)
    inverse = 1 / (abs(diagonal - t) + np.minimum(radius, t) / 2 + t / 64)
    lifted = a + null * (t + 1 / (inverse @ null**2)) @ null.T
    return (lifted - t * np.eye(len(a))) * np.sqrt(np.outer(inverse, inverse))


def seen(matrix, probes, t):
    """The weight that each probe gives the eigenvalues below each t."""
    values, vectors = np.linalg.eigh(matrix)
    return (probes.T @ vectors) ** 2 @ (values[:, None] < t)


@settings(max_examples=120)
@given(stiff_graphs(), laplacians, seeds, lanes, st.integers(1, 30))
def test_a_plain_bracket_always_holds_its_probes_count(w, laplacian, key, n_lanes, n_steps):
    """Up to rounding, which also mixes eigenvectors whose eigenvalues are a few times as close."""
    operator = scaled(w, laplacian)
    a, null, probes = dense(operator), null_vectors(operator), signs(operator, key, n_lanes)
    probes -= null @ (null.T @ probes)
    alpha, beta, lengths = tridiagonalise(operator.single_precision, key, n_lanes, n_steps)
    t, tiny = (
        np.r_[np.geomspace(1e-7, 1, 15), a.diagonal(), np.linalg.eigvalsh(a)],
        30 * rounding(operator),
    )
    for lane in range(n_lanes):
        lower, upper = lengths[lane] * radau_bracket(alpha[:, lane], beta[:, lane], t)
        assert np.all(lower <= seen(a, probes, t + tiny)[lane] + 0.02)
        assert np.all(upper >= seen(a, probes, t - tiny)[lane] - 0.02)


@settings(max_examples=120)
@given(stiff_graphs(), laplacians, seeds, st.sampled_from([4, 16]), st.integers(1, 30))
def test_a_scaled_bracket_always_holds_its_probes_count(w, laplacian, key, n_lanes, n_steps):
    operator = scaled(w, laplacian)
    shifts = 10 ** np.random.default_rng(key).uniform(-9, 0, n_lanes)
    shifts[0] = operator.diagonal.max()  # a tie with the diagonal
    matrix = pickle.loads(pickle.dumps(operator.single_precision))
    brackets, _ = _one_block(matrix, key, n_steps, np.array([shifts, np.full(n_lanes, 1e-9)]))
    probes = signs(operator, key, n_lanes)
    for lane, (lower, upper) in enumerate(brackets):
        least, most = seen(scaled_matrix(operator, shifts[lane]), probes, [-1e-6, 1e-6])[lane]
        assert lower - 2e-3 <= most
        assert least <= upper + 2e-3


@pytest.mark.parametrize("laplacian", ["combinatorial", "normalized"])
@pytest.mark.parametrize("sigma", [0, 1])
def test_scaled_probes_count_the_positive_eigenvalues_without_bias(laplacian, sigma):
    """Across blocks of rows and components. False alarms: laws.FALSE_ALARM."""
    network = nx.disjoint_union_all([with_hubs(500, 2), nx.empty_graph(2), nx.cycle_graph(90)])
    w = adjacency(network, log_normal(sigma))
    operator, values = scaled(w, laplacian), exact_eigenvalues(w, laplacian)[4:]
    ranks = np.geomspace(1, len(values) - 1, 16).astype(int)
    t = (values[ranks] * 1.013 + 1e-3) / operator.unit
    block = np.array([t, np.full(16, 0.01)])
    brackets = np.array(
        [_one_block(operator.single_precision, key, 2000, block)[0] for key in range(60)]
    )
    assert np.diff(brackets, axis=2).max() < 0.1
    truth = np.searchsorted(values, t * operator.unit)
    jitter = np.random.default_rng(0).normal(0, 0.1, (60, 16))  # for counts that cannot vary
    assert has_mean(brackets.mean(axis=2) + jitter, truth)
    assert not has_mean(brackets.mean(axis=2) + jitter, truth + 2)


def test_the_radau_bracket_is_markovs_bound():
    """The values are those of a linear program, for a measure with these four moments."""
    nodes, weights = np.array([0.1, 0.3, 0.45, 0.7, 0.95]), np.array([0.3, 0.1, 0.2, 0.15, 0.25])
    alpha, beta = pool(np.r_[[nodes], np.zeros((1, 5))], np.zeros((2, 5)), weights)
    from scipy.optimize import linprog

    grid = np.r_[
        np.linspace(-3, 4, 2801), 0.5 - 1e-9, np.geomspace(4, 50, 200), -np.geomspace(3, 50, 200)
    ]
    powers = np.arange(5)[:, None]
    bounds = [
        sign * linprog(sign * (grid < 0.5), A_eq=grid**powers, b_eq=nodes**powers @ weights).fun
        for sign in (1.0, -1.0)
    ]
    np.testing.assert_allclose(
        radau_bracket(alpha, beta, np.array([0.5])).ravel(), bounds, atol=2e-3
    )


def test_pooled_steps_keep_the_moments_of_the_mixture():
    rng = np.random.default_rng(0)
    alphas, betas, shares = rng.random((6, 3)), rng.random((6, 3)) / 2, np.array([0.5, 0.3, 0.2])

    def moments(alpha, beta):
        jacobi = np.diag(np.append(alpha, 0)) + np.diag(beta, 1) + np.diag(beta, -1)
        return np.array([np.linalg.matrix_power(jacobi, k)[0, 0] for k in range(13)])

    mixed = shares @ [moments(a, b) for a, b in zip(alphas.T, betas.T, strict=True)]
    np.testing.assert_allclose(moments(*pool(alphas, betas, shares)), mixed)


@pytest.mark.parametrize("n_probes", [1, 4, 64])
@pytest.mark.parametrize("count", [1, 3, 40, 500, 999])
def test_the_noisy_band_covers_a_count_of_spread_out_eigenvectors(count, n_probes):
    """Of 4,000 draws 95% should be covered; 93.5% or fewer has a chance below 1e-5."""
    means = 1000 * np.random.default_rng(0).beta(
        count * n_probes / 2, (1000 - count) * n_probes / 2, 4000
    )

    def coverage(claimed):
        lower, upper = noisy_band(np.array([means, means]), 1000, claimed)[0]
        return np.mean((lower <= count) & (count <= upper))

    assert coverage(n_probes) > 0.935
    assert coverage(9 * n_probes) < 0.8


def under_cap(operator, run):
    found = Findings(operator.size - operator.n_zero)
    with Workers(1, False) as workers:
        job = Job(Level(operator), 1, None, np.random.default_rng(0), workers)
        count_under_cap(job, found, run, 16)
    return found


@pytest.mark.parametrize("laplacian", ["combinatorial", "normalized"])
@pytest.mark.parametrize("sigma", [0, 0.5])
@pytest.mark.parametrize(
    "network", [nx.grid_2d_graph(25, 25), with_hubs(600, 3)], ids=["grid", "hubs"]
)
def test_capped_moments_hold_the_true_ones_and_no_stretched_ones(network, sigma, laplacian):
    """False alarms: laws.FALSE_ALARM."""
    operator = scaled(adjacency(network, log_normal(sigma)), laplacian)
    values = np.linalg.eigvalsh(dense(operator))[1:]
    (moments,) = under_cap(operator, PlainRun(16, 20, 1, 1e-3)).for_model
    whiten = np.linalg.inv(np.linalg.cholesky(moments.covariance))

    def fits(values):
        return within_error(
            whiten @ moments.values, 1, whiten @ moments.functions(values).sum(axis=1)
        )

    assert fits(values)
    assert not fits(1.1 * values)


@pytest.mark.parametrize("sigma", [0, 1])
def test_a_long_run_under_a_cap_bounds_the_true_counts(sigma):
    """The band's false alarms are 1e-4 at each t."""
    operator = scaled(adjacency(with_hubs(1500, 2), log_normal(sigma)))
    values = np.linalg.eigvalsh(dense(operator))[1:]
    (counts,) = under_cap(operator, PlainRun(16, 150, 4, 1e-3)).parts

    def holds(values):
        truth, (lower, upper) = np.searchsorted(values, counts.t), counts.band[1]
        return np.all((lower <= truth) & (truth <= upper))

    assert values[1000] < counts.t[-1] < values[-3]
    assert holds(values)
    assert not holds(1.2 * values)
    assert not holds(values / 1.4)


@pytest.mark.parametrize("n_lanes", [4, 16])
def test_coloured_probes_are_unbiased_and_less_noisy_on_a_stiff_graph(n_lanes):
    """They estimate tr A². False alarms: laws.FALSE_ALARM."""
    operator = scaled(adjacency(nx.grid_2d_graph(30, 30), log_normal(1.5)))
    matrix, truth = operator.single_precision, np.sum(dense(operator) ** 2)

    def traces(colours):
        runs = (tridiagonalise(matrix, key, n_lanes, 1, colours=colours) for key in range(300))
        return np.array([np.mean((a**2 + b**2) * lengths) for a, b, lengths in runs])

    coloured, independent = traces(matrix.colours(n_lanes, 0)), traces(None)
    assert has_mean(coloured, truth)
    assert not has_mean(coloured, 1.02 * truth)
    assert coloured.std() < independent.std() / 3


@pytest.mark.parametrize("n_lanes", [1, 4, 16])
def test_rounding_brings_no_zero_back_across_a_wide_gap(n_lanes):
    network = nx.disjoint_union(nx.gnp_random_graph(400, 0.3, seed=0), nx.complete_graph(90))
    operator = scaled(adjacency(network))
    alpha, beta, _ = tridiagonalise(operator.single_precision, 0, n_lanes, 100)
    least = [gauss_nodes(a, b)[0][0] for a, b in zip(alpha.T, beta.T, strict=True)]
    np.testing.assert_allclose(least, np.linalg.eigvalsh(dense(operator))[2], rtol=1e-3)


@pytest.mark.parametrize("n_lanes", [1, 4, 16])
@pytest.mark.parametrize("sigma", [0, 1])
def test_steps_in_parts_and_in_any_order_of_rows_are_the_same_steps(n_lanes, sigma, monkeypatch):
    network = nx.disjoint_union(with_hubs(2500, 3), nx.grid_2d_graph(30, 30))
    operator = scaled(adjacency(network, log_normal(sigma)))
    shifts = (np.geomspace(1e-3, 0.1, n_lanes), np.full(n_lanes, 1e-9)) if n_lanes == 4 else ()

    def steps(n_jobs, by_length):
        with Workers(n_jobs, False):
            matrix = SingleGraph(operator.compiled, operator.components, 2, by_length)
            return np.vstack(tridiagonalise(matrix, 0, n_lanes, 6, *shifts))

    whole = steps(1, False)
    monkeypatch.setattr(threads, "PART_ENTRIES", 1000)
    np.testing.assert_array_equal(steps(3, True), steps(1, False))
    np.testing.assert_allclose(steps(3, True), whole, rtol=1e-4, atol=1e-6)
