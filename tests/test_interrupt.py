"""Ctrl-C, or an error in one task, ends a call that would run for minutes, and all its threads."""

import os
import signal
import sys
import threading
import time
from contextlib import contextmanager

import joblib
import networkx as nx
import numpy as np
import pytest

import kforest as kf
from kforest._kernels.stacks import Stacks, TooManySteps
from kforest.sampling.limits import MAX_STEPS
from kforest.sampling.parallel import Workers

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal"),
]

GRAPH = kf.as_graph(nx.petersen_graph())
SLOW_Q = 1e-9  # a forest takes some 3e9 steps
MOST_WORK = 3  # seconds of processor time, which load on the machine does not stretch


@contextmanager
def ends_early(error):
    start = time.process_time()
    with pytest.raises(error):
        yield
    assert time.process_time() - start < MOST_WORK
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("kforest")]


@contextmanager
def ctrl_c():
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    try:
        with ends_early(KeyboardInterrupt):
            timer.start()
            yield
    finally:
        timer.cancel()


def slow_task(graph, max_popped=MAX_STEPS):
    Stacks(graph, max_popped).sample(12345, SLOW_Q)


def test_one_forest():
    before = kf.sample_forest(GRAPH, 1, rng=0)
    with ctrl_c():
        kf.sample_forest(GRAPH, SLOW_Q, rng=0)
    np.testing.assert_array_equal(kf.sample_forest(GRAPH, 1, rng=0).parent, before.parent)


def test_a_trajectory_stands_where_it_stood():
    coupled, untouched = kf.CoupledForest(GRAPH, 10, rng=0), kf.CoupledForest(GRAPH, 10, rng=0)
    coupled.advance(2)
    untouched.advance(2)
    with ctrl_c():
        coupled.advance(SLOW_Q)
    assert (coupled.q, coupled.next_q) == (2, untouched.next_q)
    np.testing.assert_array_equal(coupled.advance(0.1).parent, untouched.advance(0.1).parent)
    assert coupled.n_rereads == untouched.n_rereads


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    ("q", "n_samples"), [(SLOW_Q, 8), (1, 10**9)], ids=["long walks", "many samples"]
)
def test_moments(q, n_samples, n_jobs):
    before = kf.estimate_moments(GRAPH, 1, rng=0)
    with ctrl_c():
        kf.estimate_moments(GRAPH, q, n_samples=n_samples, rng=0, n_jobs=n_jobs)
    np.testing.assert_array_equal(kf.estimate_moments(GRAPH, 1, rng=0).mean, before.mean)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("function", [kf.edge_resistances, kf.kirchhoff_index])
def test_resistances(function, n_jobs):
    with ctrl_c():
        function(GRAPH, n_samples=10**9, rng=0, n_jobs=n_jobs)


def test_moments_in_processes():
    with joblib.parallel_config(backend="loky", n_jobs=2), ctrl_c():
        kf.estimate_moments(GRAPH, SLOW_Q, n_samples=8, rng=0)


def test_an_error_in_a_later_task_stops_an_earlier_one():
    tasks = [slow_task, lambda graph: slow_task(graph, max_popped=1000), slow_task, slow_task]
    with ends_early(TooManySteps), Workers(2, False) as workers:
        list(workers.run(GRAPH.operator.compiled, tasks, 4, 1e10))


def test_an_error_in_the_caller_stops_the_tasks():
    tasks = [lambda graph: 0, slow_task, slow_task, slow_task]
    with ends_early(ZeroDivisionError), Workers(2, False) as workers:
        sum(1 / result for result in workers.run(GRAPH.operator.compiled, tasks, 4, 1e10))
