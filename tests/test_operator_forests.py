"""Forests with a q at each node, and signed loops. Each check has a false-alarm rate of 1e-6."""

import itertools
import math
import pickle

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from laws import follows_law, has_mean, within_error

import kforest as kf
from kforest.estimate.loops import frequencies, read_loops

PAW = np.array([[0, 1, 3, 0], [1, 0, 0.5, 0], [3, 0.5, 0, 2], [0, 0, 2, 0]])
OWN, MASS = np.array([0.7, 0, 0, 2]), np.array([1, 3, 0.5, 2])
CASES = pytest.mark.parametrize(
    ("weights", "mass"),
    [(PAW, np.ones(4)), (PAW, MASS), (2.0 * (PAW > 0), np.ones(4)), (PAW * (PAW == 3), MASS)],
    ids=["weights", "masses", "equal weights", "isolated nodes"],
)


def own_of(weights):
    return np.where(weights.any(axis=1), OWN, 1.5)


def matrix_of(weights, own):
    return np.diag(abs(weights).sum(axis=1) + own) - weights


def enumerated(weights, stops):
    """Every forest, with the product of its edges' weights and its roots' `stops`."""
    table, n, law = np.c_[weights, stops], len(stops), {}
    for parent in itertools.product(range(-1, n), repeat=n):
        ends = range(n)
        for _ in range(n):
            ends = [x if x < 0 else parent[x] for x in ends]
        if max(ends) < 0 and (weight := math.prod(table[range(n), parent])):
            law[parent] = weight
    return law


@CASES
@pytest.mark.parametrize("q", [0, 0.8])
def test_forests_follow_the_enumerated_law(weights, mass, q):
    own, rng = own_of(weights), np.random.default_rng(0)
    matrix, law = matrix_of(weights, own), enumerated(weights, own + q * mass)
    assert sum(law.values()) == pytest.approx(np.linalg.det(matrix + np.diag(q * mass)))
    operator = kf.as_operator(matrix, mass)
    sample = [tuple(kf.sample_forest(operator, q, rng=rng).parent.tolist()) for _ in range(3000)]
    assert follows_law(sample, law)
    assert not follows_law(sample, enumerated(weights, own + (q + 0.5) * mass))


@CASES
def test_the_trajectory_meets_the_same_forests_down_to_0(weights, mass):
    operator = kf.as_operator(matrix_of(weights, own_of(weights)), mass)
    for seed in range(50):
        coupled = kf.CoupledForest(operator, 20, rng=seed)
        for q in 3, 0.2, 0:
            forest, alone = coupled.advance(q), kf.sample_forest(operator, q, rng=seed)
            np.testing.assert_equal(vars(forest), vars(alone))
        assert pickle.loads(pickle.dumps(coupled)).next_q == 0


@CASES
def test_moments_are_those_of_the_operator(weights, mass):
    matrix, q = matrix_of(weights, own_of(weights)), np.array([0.5, 0, 4])
    moments = kf.estimate_moments(kf.as_operator(matrix, mass), q, n_samples=20_000, rng=0)
    eigenvalues = np.linalg.eigvalsh(matrix / np.sqrt(np.outer(mass, mass)))
    for factor in 1, 1.1:
        powers = (q[:, None] / (q[:, None] + factor * eigenvalues))[..., None] ** np.arange(1, 5)
        assert within_error(moments.mean, moments.stderr, powers.sum(axis=1)) == (factor == 1)


@pytest.mark.parametrize("sampler", [kf.sample_forest, kf.CoupledForest, kf.estimate_moments])
@pytest.mark.parametrize(
    ("matrix", "q", "message"),
    [
        (matrix_of(-PAW, OWN), 1, "positive entry off the diagonal"),
        (matrix_of(PAW, -OWN), 9, "negative row sum"),
        (matrix_of(PAW, 0), 0, "q must be positive"),
        (matrix_of(PAW, OWN), -0.1, "q must be positive or 0"),
        (sp.block_diag([matrix_of(PAW, OWN), matrix_of(PAW, 0)]), 0, "a component has no"),
        (matrix_of(PAW, 1e-12 * OWN), 0, "too small"),
    ],
)
def test_operators_without_forests_are_refused(sampler, matrix, q, message):
    with pytest.raises(ValueError, match=message):
        sampler(kf.as_operator(matrix), q)


def test_a_tiny_q_is_accepted_beside_one_node_with_its_own():
    matrix = nx.laplacian_matrix(nx.path_graph(300)) + sp.diags_array(np.eye(300)[0])
    assert kf.sample_forest(kf.as_operator(matrix), 1e-30, rng=0).roots.tolist() == [0]


@pytest.mark.parametrize(
    "weights", [PAW, PAW * np.where(PAW == 3, -1, 1), -2.0 * (PAW > 0)], ids=["own q", "one", "all"]
)
def test_loops_give_the_determinant_with_signs(weights):
    matrix, q = matrix_of(weights, OWN) / 32, 0.01
    graph, z = kf.as_operator(matrix).compiled, q + 1j * frequencies(q)[:, None]
    keys = np.random.default_rng(0).integers(2**64, size=(100, 300), dtype=np.uint64)
    sample = [read_loops(graph, row, q, 10**6).weights / len(row) for row in keys]
    flipped = np.where(PAW == 3, -matrix, matrix)
    for other in matrix, flipped:
        logs = np.log((z + other.diagonal()) / (z + np.linalg.eigvalsh(other))).sum(axis=1)
        assert has_mean(sample, np.r_[logs.real, logs.imag]) == (other is matrix)
