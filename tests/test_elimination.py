"""Exact counts and condensation, against dense linear algebra and exact rational arithmetic."""

import pickle
import subprocess
import sys
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from hypothesis import given, settings
from laws import has_mean
from networks import adjacency, exact_eigenvalues, log_normal, path, product, small
from strategies import laplacians, seeds, stiff_graphs

import kforest as kf
from kforest._kernels.condense import eliminate
from kforest._kernels.fill import minor_operations
from kforest._kernels.inertia import inertia
from kforest.elimination import ordering
from kforest.elimination.condensation import Level, condense
from kforest.elimination.ordering import analyse
from kforest.estimate import inertia as exact_counts


def scaled(w, laplacian="combinatorial"):
    return kf.as_graph(w, laplacian=laplacian).operator.scaled()


def counts(operator, t):
    return inertia(analyse(operator, np.inf, np.inf), np.asarray(t, float) / operator.unit)


def rational_count(w, masses, t):
    """The negative pivots of D − W − t M, with no rounding at all."""
    a = [[-Fraction(x) for x in row] for row in w]
    for x, row in enumerate(a):
        row[x] = -sum(row) - Fraction(t) * Fraction(masses[x])
    for k, pivot_row in enumerate(a):
        for row in a[k + 1 :]:
            factor = row[k] / pivot_row[k]
            row[:] = [x - factor * y for x, y in zip(row, pivot_row, strict=True)]
    return sum(row[k] < 0 for k, row in enumerate(a))


@settings(max_examples=150)
@given(stiff_graphs(), laplacians, seeds)
def test_a_count_is_void_or_the_dense_one_up_to_rounding_in_t(w, laplacian, seed):
    """The shifts include the diagonal, which gives zero pivots, and the eigenvalues themselves."""
    operator, inside = scaled(w, laplacian), w.any(axis=1)
    values = exact_eigenvalues(w[np.ix_(inside, inside)], laplacian)
    anywhere = values[-1] * 10 ** np.random.default_rng(seed).uniform(-10, 0.1, 9)
    diagonal = operator.diagonal[inside] * operator.unit
    t = np.r_[anywhere, diagonal, diagonal * (1 + 2e-7), values[values > 0]]
    found, slack = counts(operator, t)[0], 1e-7 * t + 1e-13 * values[-1]
    least, most = np.searchsorted(values, [t - slack, t + slack])
    assert np.all(np.isnan(found) | ((least <= found) & (found <= most)))
    assert not np.isnan(found[:9]).any()


@given(stiff_graphs(max_nodes=7, decades=40), seeds)
def test_counts_far_below_a_dense_solvers_reach_are_right(w, seed):
    w = w[np.ix_(w.any(axis=1), w.any(axis=1))]
    t = w.max() * 10 ** np.random.default_rng(seed).uniform(-45, 0, 8)
    expected = [rational_count(w, np.ones(len(w)), each) for each in t]
    np.testing.assert_array_equal(counts(scaled(w), t)[0], expected)


def test_a_zero_pivot_voids_its_own_lane_only():
    found, _ = counts(scaled(path(30).w), [1.0, 1.05, 3.9])
    np.testing.assert_array_equal(
        found, [np.nan, *np.searchsorted(path(30).eigenvalues, [1.05, 3.9])]
    )


@pytest.mark.parametrize(
    "network",
    [nx.grid_graph([7, 8, 9]), nx.gnm_random_graph(300, 900, seed=0), nx.barbell_graph(37, 50)],
    ids=["mesh", "random", "cliques"],
)
def test_large_fronts_give_the_count_and_the_determinant(network):
    case = small(network, log_normal(1))
    values = case.eigenvalues[np.count_nonzero(case.w.sum(axis=1) == 0) :]
    operator, t = scaled(case.w), np.geomspace(1e-3, 1.1, 21) * values[-1]
    fronts = pickle.loads(pickle.dumps(analyse(operator, np.inf, np.inf)))
    found, logdets = inertia(fronts, t / operator.unit)
    np.testing.assert_array_equal(found, np.searchsorted(values, t))
    expected = np.log(abs(values - t[:, None])).sum(axis=1)
    np.testing.assert_allclose(np.diff(logdets), np.diff(expected), atol=1e-6)


def test_an_expander_is_refused_before_it_is_ordered(monkeypatch):
    assert analyse(scaled(product(path(100), path(100)).w), 1e8, 1e6).n_nodes == 10_000
    monkeypatch.delattr(ordering, "_minimum_degree")
    assert analyse(scaled(adjacency(nx.random_regular_graph(8, 10_000, seed=0))), 1e8, 1e6) is None
    assert analyse(scaled(product(path(100), path(100)).w), 1e8, 1e4) is None


def test_a_core_whose_small_minors_hide_its_fill_is_refused_too(monkeypatch):
    """Around the hubs of each layer, a minor is little more than a few long paths."""
    layers = product(small(nx.barabasi_albert_graph(2000, 2, seed=0)), path(100))
    monkeypatch.delattr(ordering, "_minimum_degree")
    assert analyse(scaled(layers.w), 2e9, 1e7) is None


def test_trees_and_chains_need_no_ordering_and_fill_in_next_to_nothing():
    tree = adjacency(nx.barabasi_albert_graph(20_000, 1, seed=0))
    fronts = analyse(scaled(sp.block_diag([tree, adjacency(nx.cycle_graph(5000))])), 1e6, 0)
    assert fronts.n_nodes == 25_000
    assert fronts.n_updates < 10 * fronts.n_nodes


INTERRUPTED_ORDERING = """
import os, signal, threading, scipy.sparse as sp, scipy.sparse.linalg as solvers, kforest as kf

def interrupted(*arguments, spilu=solvers.spilu, **options):
    os.kill(os.getpid(), signal.SIGINT)
    returned.wait(60)
    factor = spilu(*arguments, **options)
    print("ordered")
    return factor

signal.signal(signal.SIGINT, signal.default_int_handler)
solvers.spilu, returned = interrupted, threading.Event()
path = sp.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(150, 150))
try:
    kf.estimate_spectrum(sp.kronsum(path, path), rng=0)
except KeyboardInterrupt:
    print("returned")
    returned.set()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_abandons_an_ordering_which_ends_before_python_does():
    command = [sys.executable, "-c", INTERRUPTED_ORDERING]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.split() == ["returned", "ordered"]


def test_an_ordering_that_fills_in_after_all_is_given_up():
    assert analyse(scaled(product(path(100), path(100)).w), 2e6, 1e6) is None


@pytest.mark.parametrize(
    ("network", "work"), [(nx.path_graph(90), 89), (nx.complete_graph(90), 238_965)]
)
def test_the_work_of_a_minor_is_its_sum_of_squared_column_counts(network, work):
    labels = np.arange(90, dtype=np.int32)
    found = minor_operations(scaled(adjacency(network)).compiled, labels, 90, np.inf)
    assert found == pytest.approx(work, rel=0.02)


def test_a_factorisation_that_would_not_fit_is_never_started(monkeypatch):
    monkeypatch.setattr(exact_counts, "has_memory", lambda n_bytes: False)
    monkeypatch.delattr(exact_counts, "inertia")
    assert "exact" not in kf.estimate_spectrum(path(3000).w, effort=0.2, rng=0).measurements


@pytest.mark.parametrize("n_leaves", [3, 9, 80])
def test_a_sampled_clique_has_the_mean_of_the_star_mesh_transform(n_leaves):
    """False alarms: laws.FALSE_ALARM. The clique's energy is tested on a few vectors."""
    rng = np.random.default_rng(0)
    weights, vectors = rng.lognormal(0, 1, n_leaves), rng.normal(size=(n_leaves, 6))
    star = sp.csr_array(
        (weights, (np.zeros(n_leaves, int), 1 + np.arange(n_leaves))), (n_leaves + 1,) * 2
    )
    operator, labels = kf.as_graph(star + star.T).operator, np.arange(-1, n_leaves, dtype=np.int32)

    def energy(w):
        return np.sum(vectors * (sp.csgraph.laplacian(w) @ vectors), axis=0)

    samples = []
    for key in range(1500):
        masses = np.ones(n_leaves + 1)
        offsets, neighbours, data, degrees, _ = eliminate(operator.compiled, labels, masses, key)
        w = sp.csr_array((data, neighbours, offsets)).toarray()
        np.testing.assert_allclose([w.sum(axis=0), w.sum(axis=1)], [degrees, degrees])
        samples.append(energy(w))
    np.testing.assert_allclose(masses[1:], 1 + weights / weights.sum())
    expected = energy(np.outer(weights, weights) / weights.sum())
    assert has_mean(samples, expected)
    assert not has_mean(samples, 1.03 * expected)


@pytest.mark.parametrize("sigma", [0, 3])
@pytest.mark.parametrize("laplacian", ["combinatorial", "normalized"])
def test_condensed_eigenvalues_lie_within_their_stated_errors(sigma, laplacian):
    w = adjacency(nx.grid_2d_graph(45, 40), log_normal(sigma))
    operator, values = scaled(w, laplacian), exact_eigenvalues(w, laplacian)[1:16]
    threshold = 10 * values[-1] / operator.unit
    level = condense(Level(operator), threshold, np.inf, 0, np.random.default_rng(0))
    small = level.operator
    assert small.size < operator.size / 2
    assert level.stiffness <= 1.5 * threshold <= 1.5 * level.threshold
    stiffness = np.diag(small.degrees) - small.adjacency.toarray()
    t, errors = level.original(scipy.linalg.eigvalsh(stiffness, np.diag(small.masses))[1:16])
    gaps = abs(np.log(t * operator.unit / values))
    assert np.mean(gaps < errors) > 0.9
    assert gaps.mean() < 0.04
    assert errors.max() < 0.3
