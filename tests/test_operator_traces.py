"""Traces and determinants of any definite matrix, against dense linear algebra.

Each statistical check has a false-alarm rate of about `laws.FALSE_ALARM`.
"""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from laws import is_calibrated, within_error

import kforest as kf

EXACT = {
    kf.logdet: lambda matrix: np.linalg.slogdet(matrix)[1],
    kf.resolvent_trace: lambda matrix: np.linalg.inv(matrix).trace(),
    kf.resolvent_diagonal: lambda matrix: np.linalg.inv(matrix).diagonal(),
}
N, RNG = 42, np.random.default_rng(0)
LINKS = np.pad(nx.to_numpy_array(nx.gnm_random_graph(N - 2, 90, seed=0)), (0, 2))  # two isolated
WEIGHTS, SIGNS = (np.triu(x) + np.triu(x).T for x in LINKS * RNG.uniform(-1, 2, (2, N, N)))
WEIGHTS, MASS, NUGGETS = abs(WEIGHTS), RNG.uniform(0.5, 3, N), RNG.uniform(0.2, 1, N)


def dominant(weights, own=NUGGETS):
    return np.diag(abs(weights).sum(axis=1) + own) - weights


def least(matrix):
    return np.linalg.eigvalsh(matrix)[0]


STIFF = np.geomspace(1, 1e8, N)
CASES = {  # a matrix, masses, q, and what is sampled
    "nuggets": (dominant(WEIGHTS), None, 0, "forests"),
    "one nugget": (dominant(LINKS, 9.0 * np.isin(range(N), [3, 40, 41])), MASS, 0, "forests"),
    "negative q": (dominant(WEIGHTS), None, -0.1, "forests"),
    "signed": (dominant(SIGNS), MASS, 0.1, "forests"),
    "signless": (dominant(-LINKS), None, 0, "forests"),
    "large q": (SIGNS, None, abs(SIGNS).sum(axis=1).max(), "forests"),
    "adjacency": (LINKS, None, 0.3 - least(LINKS), "probes"),
    "no signs": (-WEIGHTS, None, 0.3 - least(-WEIGHTS), "probes"),
    "masses": (SIGNS + (0.5 - least(SIGNS)) * np.eye(N), MASS, 0, "probes"),
    "stiff": (
        (SIGNS + (0.5 - least(SIGNS)) * np.eye(N)) * np.outer(STIFF, STIFF),
        None,
        0,
        "probes",
    ),
    "frustrated": (dominant(SIGNS[:40, :40], 0), None, 0, "probes"),
    "long walks": (dominant(SIGNS[:40, :40], 0), None, 1e-9, "probes"),
}


def posed(estimator, case, extra=0):
    matrix, mass, q, _ = CASES[case]
    scaled = matrix if mass is None else matrix / np.sqrt(np.outer(mass, mass))
    truth = EXACT[estimator](scaled + (q + extra) * np.eye(len(matrix)))
    return kf.as_operator(matrix, mass), q, truth


@pytest.mark.parametrize("estimator", EXACT)
@pytest.mark.parametrize("case", CASES)
def test_small_matrices_are_exact_by_default(estimator, case):
    operator, q, truth = posed(estimator, case)
    result = estimator(operator, q)
    np.testing.assert_allclose(result.value, truth, 1e-7 if case == "stiff" else 1e-10)
    assert (result.n_samples, np.any(result.stderr)) == (0, False)


@pytest.mark.parametrize("estimator", EXACT)
@pytest.mark.parametrize("case", CASES)
def test_a_long_run_finds_the_truth(estimator, case):
    operator, q, truth = posed(estimator, case)
    n_samples = 20_000 if CASES[case][3] == "forests" else 500
    result = estimator(operator, q, n_samples=n_samples, rng=0)
    assert (result.n_samples, result.sampled) == (n_samples, CASES[case][3])
    assert within_error(result.value, result.stderr, truth)
    assert not within_error(result.value, result.stderr, posed(estimator, case, 5)[2])


@pytest.mark.parametrize("estimator", EXACT)
@pytest.mark.parametrize("case", ["nuggets", "signed", "signless", "adjacency"])
def test_standard_errors_are_calibrated(estimator, case):
    operator, q, truth = posed(estimator, case)
    n_samples = 50 if CASES[case][3] == "forests" else 8
    runs = [estimator(operator, q, n_samples=n_samples, rng=seed, n_jobs=1) for seed in range(300)]
    errors, stderrs = np.array([(run.value - truth, run.stderr) for run in runs]).swapaxes(0, 1)
    if estimator is kf.resolvent_diagonal:
        errors, stderrs = errors[:, :-2], stderrs[:, :-2]
    assert is_calibrated(errors, stderrs)
    assert not is_calibrated(errors, 2 * stderrs)


@pytest.mark.parametrize("estimator", [kf.logdet, kf.resolvent_trace])
@pytest.mark.usefixtures("no_elimination")
def test_probes_stop_at_the_tolerance_or_say_that_they_did_not(estimator):
    operator, q, truth = posed(estimator, "adjacency")
    met = estimator(operator, q, rtol=0.01, rng=0)
    assert met.converged
    assert 0.005 * truth < met.stderr <= 0.01 * met.value
    assert "probes, short of rtol" in repr(estimator(operator, q, rtol=1e-4, max_steps=1e4, rng=0))
    assert "samples" in repr(estimator(operator, [q, 100], rtol=0.1, rng=0))


@pytest.mark.parametrize("case", ["signed", "adjacency"])
@pytest.mark.usefixtures("no_elimination")
def test_atol_replaces_rtol(case):
    operator, q, _ = posed(kf.logdet, case)
    assert 0.1 < kf.logdet(operator, q, atol=0.2, rng=0).stderr <= 0.2


def test_the_error_includes_rounding_where_probes_have_no_noise():
    matrix = sp.block_diag(
        [np.array([[1, 1e-9], [1e-9, 1]]), sp.diags_array([[3.7] * 999], offsets=[0])]
    )
    matrix = sp.block_diag([matrix, 1e-9 * np.array([[1, 2], [2, 9]])])
    result = kf.logdet(kf.as_operator(matrix), 0, n_samples=32, rng=0)
    assert result.sampled == "probes"
    assert within_error(result.value, result.stderr, EXACT[kf.logdet](matrix.toarray()))


@pytest.mark.parametrize("estimator", [kf.logdet, kf.resolvent_trace])
def test_long_signed_walks_go_on_where_lanczos_steps_fail(estimator):
    operator, q = kf.as_operator([[1, 1], [1, 1]]), 2e-7
    result = estimator(operator, q, n_samples=2, rng=1)
    assert result.sampled == "forests"
    assert within_error(result.value, result.stderr, EXACT[estimator](1 + q * np.eye(2)))


GRID = nx.laplacian_matrix(nx.grid_2d_graph(7, 6)).toarray()


@pytest.mark.parametrize("estimator", EXACT)
@pytest.mark.parametrize("n_samples", [None, 3])
@pytest.mark.parametrize(
    ("matrix", "q"),
    [
        (GRID, 0),
        (GRID, -1e-3),
        (abs(GRID), 0),
        (dominant(WEIGHTS, np.eye(N)[0]), 0),
        (LINKS, 0),
        (LINKS, -least(LINKS)),
        (LINKS, -least(LINKS) - 1e-3),
        (-WEIGHTS, -least(-WEIGHTS) - 1e-3),
        (SIGNS, 1e-12),
        (np.diag([1, -1]), 0),
        (np.zeros((2, 2)), 0),
    ],
)
def test_matrices_that_are_not_definite_are_refused(estimator, n_samples, matrix, q):
    with pytest.raises(ValueError, match="positive definite"):
        estimator(kf.as_operator(matrix), q, n_samples=n_samples, rng=0)


@pytest.mark.parametrize("estimator", EXACT)
def test_one_negative_eigenvalue_among_many_is_found(estimator):
    chain = sp.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(20_001, 20_001))
    well = sp.diags_array([-1.5 * (np.arange(20_001) == 10_000)], offsets=[0])  # binds at −2.5
    operator = kf.as_operator(chain + well)
    assert estimator(operator, 2.51, n_samples=1, rng=0).sampled == "probes"
    with pytest.raises(ValueError, match="not positive definite"):
        estimator(operator, 2.49, n_samples=1, rng=0)


@pytest.mark.parametrize("estimator", EXACT)
def test_a_diagonal_matrix_is_exact(estimator):
    result = estimator(kf.as_operator(np.diag([2, 0, -1])), 1.5, n_samples=5)
    assert result.value == pytest.approx(EXACT[estimator](np.diag([3.5, 1.5, 0.5])))


@pytest.mark.parametrize("estimator", EXACT)
def test_one_seed_gives_one_result_for_any_n_jobs(estimator):
    operator = kf.as_operator(nx.adjacency_matrix(nx.random_regular_graph(6, 5000, seed=0)))
    one, two = (estimator(operator, 5.5, n_samples=200, rng=3, n_jobs=n) for n in (1, 2))
    np.testing.assert_equal(vars(one), vars(two))


@pytest.mark.parametrize("case", ["own q", "patch", "mass"])
def test_the_trace_allows_for_unseen_loops_among_slow_nodes(case):
    n, laplacian = 200, nx.laplacian_matrix(nx.random_regular_graph(12, 200, seed=0)).toarray()
    own = {"own q": 1e4 * (np.arange(n) >= 20), "patch": 1e6 * (np.arange(n) >= 6), "mass": 12}
    matrix, mass = laplacian + own[case] * np.eye(n), np.ones(n)
    mass[0] = 1e6 if case == "mass" else 1
    operator, truth = kf.as_operator(matrix, mass), np.linalg.inv(matrix).diagonal() @ mass
    runs = [kf.resolvent_trace(operator, 0, n_samples=3, rng=seed) for seed in range(20)]
    values, stderrs = np.array([(run.value, run.stderr) for run in runs]).T
    assert within_error(values, stderrs, truth)
    assert not within_error(values, stderrs / 1000, truth)


@pytest.mark.parametrize("decades", [3, 7, 50])
def test_scaling_rows_and_columns_loses_no_digits(decades):
    covariance, scale = (
        np.cov(np.random.default_rng(0).normal(size=(30, 60))),
        np.logspace(-decades, decades, 30),
    )
    operator = kf.as_operator(covariance * np.outer(scale, scale))
    assert kf.logdet(operator, 0).value == pytest.approx(EXACT[kf.logdet](covariance), 1e-10)
    found = kf.resolvent_diagonal(operator, 0).value * scale**2
    np.testing.assert_allclose(found, EXACT[kf.resolvent_diagonal](covariance), 1e-10)


def test_singular_gram_matrices_are_refused():
    factors = np.random.default_rng(0).integers(-9, 10, (300, 3, 2))
    for matrix in [[20, 16, -12], [16, 13, -6], [-12, -6, 72]], *(x @ x.T for x in factors):
        with pytest.raises(ValueError, match="positive definite"):
            kf.logdet(kf.as_operator(matrix), 0)


def test_probes_that_all_end_at_once_are_accepted():
    result = kf.logdet(kf.as_operator([[1, 1.5], [1.5, 4]]), 0, n_samples=24, rng=0)
    assert result.sampled == "probes"
    assert within_error(result.value, result.stderr, np.log(1.75))


@pytest.mark.parametrize("estimator", EXACT)
@pytest.mark.parametrize("n_samples", [1, 2, 4])
@pytest.mark.parametrize(
    "matrix", [np.array([[1, 2], [2, 5]]), LINKS + (1 - least(LINKS)) * np.eye(N)]
)
def test_a_few_probes_give_errors_that_cover(estimator, n_samples, matrix):
    """Their tails are Student's, so the errors get twice the room of a normal law."""
    operator, truth = kf.as_operator(matrix), EXACT[estimator](matrix)
    runs = [estimator(operator, 0, n_samples=n_samples, rng=seed) for seed in range(10)]
    values, stderrs = np.array([(run.value, run.stderr) for run in runs]).swapaxes(0, 1)
    assert within_error(values, 2 * stderrs, truth)
    assert not within_error(values, stderrs / 100, truth)
