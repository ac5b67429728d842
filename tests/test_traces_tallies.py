"""The laws of single forests' tallies. False alarms are as in `laws`."""

import tracemalloc

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from laws import has_mean, has_variance
from strategies import laplacians, seeds, weighted_graphs

from kforest._kernels.stacks import Stacks
from kforest._kernels.tallies import edge_loops, tally_durations, tally_nodes, tally_returns
from kforest.analysis import exact
from kforest.sampling.driver import draw_keys
from kforest.sampling.limits import MAX_STEPS
from kforest.sources import as_graph

# Cycles must be common, or their rare events would defeat the normal tests.
graphs = st.builds(as_graph, weighted_graphs(2, connected=True), laplacian=laplacians)
small_q = st.floats(0.1, 1)


def forests(tally, graph, q, seed, n=8000, row=0):
    keys = draw_keys(np.random.default_rng(seed), (n, 1))
    return np.array([tally(graph.operator.compiled, key, q, MAX_STEPS)[1][row] for key in keys]).T


@settings(max_examples=10)
@given(graphs, small_q, seeds)
def test_mean_and_variance_of_the_depths(graph, q, seed):
    duration, squared_loops, roots, _ = forests(tally_durations, graph, q, seed)
    y, (m1, m2) = q / (q + graph.rates), exact.moments(graph, q, order=2)
    variance = m2 - exact.kernel(graph, q).diagonal() @ y
    assert has_mean(y.sum() + duration, m1)
    assert has_variance(duration, variance)
    assert has_mean(squared_loops, variance)
    assert has_mean(roots, m1)
    assert has_mean((y.sum() + duration - m1) * (roots - m1), 0)


@settings(max_examples=10)
@given(graphs, small_q, seeds)
def test_mean_and_variance_of_the_returns(graph, q, seed):
    harmonic, variance = forests(tally_returns, graph, q, seed)
    mean = np.log(q + graph.rates).sum() - exact.log_partition_function(graph, q)
    assert has_mean(harmonic, mean)
    assert has_mean((harmonic - mean) ** 2 - variance, 0)


@settings(max_examples=10)
@given(graphs, small_q, seeds)
def test_the_backtracks_are_the_loops_on_one_edge(graph, q, seed):
    log_factor, (backtracks, _) = edge_loops(graph.operator.compiled, q)
    y, kernel = q / (q + graph.rates), exact.kernel(graph, q)
    pops = forests(tally_nodes, graph, q, seed, row=1).T
    assert has_mean(1 + pops + backtracks, kernel.diagonal() / y)
    assert not has_mean(1 + pops, kernel.diagonal() / y)
    for tally, mean in (
        (tally_durations, kernel.trace() - y @ (1 + backtracks)),
        (
            tally_returns,
            np.log(q + graph.rates).sum() - exact.log_partition_function(graph, q) - log_factor,
        ),
    ):
        rest, variance, *_ = forests(tally, graph, q, seed, row=1)
        assert has_mean(1 + rest, 1 + mean)
        excess = (rest - mean) ** 2 - variance  # which may only be negative
        assert excess.mean() < 1e-9 or has_mean(excess, 0)


def test_wrong_variances_are_rejected():
    graph, q = as_graph(nx.cycle_graph(5)), 1
    duration, squared_loops, _, _ = forests(tally_durations, graph, q, 0)
    m1, m2 = exact.moments(graph, q, order=2)
    assert not has_variance(duration, m2)
    assert not has_mean(squared_loops, np.mean(duration**2))
    assert not has_mean(duration, m1)
    harmonic, _ = forests(tally_returns, graph, 0.1, 0)
    assert not has_variance(harmonic, harmonic.mean())  # as for a Poisson count of the loops


@given(graphs, small_q, seeds, st.integers(1, 20))
def test_every_tally_reads_the_samplers_stacks(graph, q, key, max_held):
    stacks = Stacks(graph.operator.compiled, MAX_STEPS)
    stacks.sample(key, q)
    parent, _, pops = stacks.arrays
    arguments = graph.operator.compiled, np.array([key], np.uint64), q, MAX_STEPS
    n_popped, counts = tally_nodes(*arguments)
    np.testing.assert_equal((n_popped, counts[::2]), (pops.sum(), [pops, parent < 0]))

    (_, roomy), (_, cramped) = tally_durations(*arguments), tally_durations(*arguments, max_held)
    for duration, _, n_roots, _ in roomy[0], cramped[0]:
        assert duration == pytest.approx(pops @ (q / (q + graph.rates)))
        assert n_roots == np.sum(parent < 0)
    assert cramped[1, 0] == pytest.approx(roomy[1, 0], abs=1e-9)
    assert (cramped[:, 1] >= roomy[:, 1] - 1e-9).all()


def test_a_long_walk_takes_no_more_memory():
    graph, keys = as_graph(nx.path_graph(2)), np.arange(3, dtype=np.uint64)
    tracemalloc.start()
    n_popped, _ = tally_durations(graph.operator.compiled, keys, 3e-7, MAX_STEPS)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert n_popped > 3e6
    assert peak < 2e6
