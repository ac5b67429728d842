"""Lanczos steps and their Chebyshev moments, against dense linear algebra."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from laws import has_mean, within_error
from strategies import laplacians, seeds, weighted_graphs

import kforest as kf
from kforest._kernels.lanczos import tridiagonalise
from kforest.analysis.exact import laplacian_matrix
from kforest.estimate.job import Job
from kforest.estimate.polynomials import measure_polynomials
from kforest.sampling.driver import draw_keys
from kforest.sampling.parallel import Workers

POWERS = np.arange(1, 8)[:, None]  # all that four steps get right


def part_and_matrix(w, laplacian):
    graph = kf.as_graph(w, laplacian=laplacian)
    part, inside = (
        graph.operator.of_components(graph.operator.component_sizes > 1),
        graph.degrees > 0,
    )
    return part, laplacian_matrix(graph).toarray()[np.ix_(inside, inside)] / part.unit


def capped(a, cap):
    scale = np.sqrt(np.minimum(cap / a.diagonal(), 1))
    return a * np.outer(scale, scale)


def probe_moments(part, key, cap):
    alpha, beta = tridiagonalise(part.compiled, key, 4, cap)
    nodes, vectors = np.linalg.eigh(np.diag(alpha) + np.diag(beta[:-1], -1))
    return nodes**POWERS @ vectors[0] ** 2 * part.size


@given(weighted_graphs(min_nodes=2).filter(np.any), laplacians, st.floats(0.05, 0.6), seeds)
def test_a_probe_gives_the_exact_moments_of_a_vector_of_signs(w, laplacian, cap, key):
    part, a = part_and_matrix(w, laplacian)
    values, vectors = np.linalg.eigh(capped(a, cap))
    signs = 1 - 2 * (np.arange(1 << len(a))[:, None] >> np.arange(len(a)) & 1)
    candidates = (signs @ vectors) ** 2 @ (values**POWERS).T
    errors = abs(candidates - probe_moments(part, key, cap)) / values[-1] ** POWERS.T
    assert errors.max(axis=1).min() < 1e-4


@pytest.mark.parametrize("laplacian", ["combinatorial", "normalized"])
@pytest.mark.parametrize("cap", [0.1, 1])
def test_probes_are_unbiased_across_blocks_of_rows(laplacian, cap):
    part, a = part_and_matrix(weighted(nx.gnm_random_graph(1100, 2500, seed=0)), laplacian)
    a = sp.csr_array(capped(a, cap))
    power, traces = a, []
    for _ in POWERS:
        traces.append(power.trace())
        power = a @ power
    samples = [probe_moments(part, key, cap) for key in draw_keys(np.random.default_rng(0), 300)]
    assert has_mean(samples, traces)
    assert not has_mean(samples, np.multiply(traces, 1.02))


def weighted(network):
    w = sp.triu(nx.to_scipy_sparse_array(network, dtype=float))
    w.data = np.random.default_rng(0).lognormal(0, 0.5, w.nnz)
    return w + w.T


def with_hubs():
    network = nx.random_regular_graph(6, 600, seed=0)
    network.add_edges_from((hub, x) for hub in range(3) for x in range(3 + hub, 600, 4))
    return network


def measure(part, effort, seed=0):
    with Workers(1, False) as workers:
        return list(
            measure_polynomials(Job(part, effort, None, np.random.default_rng(seed), workers))
        )


@pytest.mark.parametrize("laplacian", ["combinatorial", "normalized"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: nx.grid_2d_graph(25, 25),
        lambda: weighted(nx.gnm_random_graph(600, 1500, seed=0)),
        with_hubs,
        lambda: weighted(with_hubs()),
        lambda: nx.barabasi_albert_graph(600, 3, seed=0),
    ],
    ids=["grid", "weighted", "hubs", "weighted-hubs", "heavy-tailed"],
)
def test_the_measurement_holds_the_true_moments_and_no_stretched_ones(make, laplacian):
    part, a = part_and_matrix(make(), laplacian)
    eigenvalues, (measurement,) = np.linalg.eigvalsh(a), measure(part, 1)
    whiten = np.linalg.inv(np.linalg.cholesky(measurement.covariance))

    def fits(values):
        return within_error(
            whiten @ measurement.values, 1, whiten @ measurement.functions(values).sum(axis=1)
        )

    assert fits(eigenvalues)
    assert not fits(1.1 * eigenvalues)


def test_hubs_do_not_blunt_the_polynomials():
    part, a = part_and_matrix(with_hubs(), "combinatorial")
    (measurement,) = measure(part, 1)
    assert measurement.knots.max() < np.linalg.eigvalsh(a)[-1] / 5


def test_no_steps_are_taken_that_the_budget_cannot_pay_for():
    part, _ = part_and_matrix(nx.cycle_graph(600), "combinatorial")
    assert measure(part, 1e-5) == []
