"""One seed gives one result wherever the tasks run; the workers stay within bounds."""

import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import joblib
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import laplacians, seeds, weighted_graphs
from threadpoolctl import threadpool_info, threadpool_limits

import kforest as kf
from kforest._support import threads
from kforest._support.blas import load_scipy_solvers, one_blas_thread
from kforest.sampling import driver, parallel
from kforest.sampling.driver import draw_key, draw_keys, start_sampling
from kforest.sampling.parallel import Workers

KARATE = kf.as_graph(nx.karate_club_graph())
LONG = 1e12  # steps, which make any tasks worth threads


def sample(graph=KARATE, rng=0, **options):
    moments = kf.estimate_moments(graph, np.geomspace(0.1, 10, 5), rng=rng, **options)
    return np.concatenate([moments.mean.ravel(), moments.covariance.ravel()])


def thread_name(graph):
    time.sleep(0.01)
    return threading.current_thread().name


def thread_names(n_jobs, steps=LONG, **options):
    with Workers(n_jobs, False) as workers:
        return set(workers.run(KARATE.operator.compiled, [thread_name] * 6, 6, steps, **options))


@settings(max_examples=10)
@given(weighted_graphs(), laplacians, seeds, st.sampled_from([2, 5, -1, None]))
def test_one_seed_gives_one_result_for_any_n_jobs(weights, laplacian, seed, n_jobs):
    graph = kf.as_graph(weights, laplacian=laplacian)
    with pytest.MonkeyPatch.context() as patch:  # so that even this little work goes to threads
        patch.setattr(parallel, "BATCH_STEPS", 1000)
        patch.setattr(driver, "BATCH_STEPS", 1000)
        patch.setattr(parallel, "_MIN_THREADED_STEPS", 0)
        np.testing.assert_array_equal(
            sample(graph, seed, n_jobs=n_jobs), sample(graph, seed, n_jobs=1)
        )


@pytest.mark.parametrize("effort", [0.03, 0.3])
@pytest.mark.parametrize(
    "network", [nx.grid_graph([22] * 3), nx.barabasi_albert_graph(12_000, 4, 0)]
)
def test_a_spectrum_whose_rows_are_shared_is_the_same_for_any_n_jobs(network, effort, monkeypatch):
    monkeypatch.setattr(threads, "PART_ENTRIES", 4000)
    w = nx.to_scipy_sparse_array(network, dtype=float)
    one, three = (kf.estimate_spectrum(w, effort=effort, rng=0, n_jobs=n) for n in (1, 3))
    assert "Lanczos" in one.measurements
    np.testing.assert_array_equal([one.knots, one.counts], [three.knots, three.counts])


def test_parts_go_to_the_threads_of_the_call_and_come_back_in_order():
    def task(first, last):
        return first, last, thread_name(None)

    with Workers(3, False):
        firsts, lasts, names = zip(*threads.in_parts(task, 115, 10), strict=True)
    assert (firsts, lasts) == (tuple(range(0, 115, 10)), (*range(10, 115, 10), 115))
    assert len(set(names)) == 3
    assert len({name for *_, name in threads.in_parts(task, 115, 10)}) == 1


def test_an_error_in_any_part_ends_the_pass():
    begun = []

    def task(first, last):
        begun.append(first)
        if thread_name(None).startswith("kforest"):
            raise KeyError(first)

    with Workers(2, False), pytest.raises(KeyError):
        threads.in_parts(task, 500, 1)
    assert len(begun) < 400


@pytest.mark.parametrize("where", [0, 777, -1])
@pytest.mark.parametrize(("value", "message"), [(2, "asymmetric"), (np.nan, "weight nan")])
def test_a_fault_in_any_part_of_a_shared_scan_is_found(where, value, message, monkeypatch):
    monkeypatch.setattr(threads, "PART_ENTRIES", 100)
    w = nx.to_scipy_sparse_array(nx.cycle_graph(3000), dtype=float)
    w.data[where] = value
    with pytest.raises(ValueError, match=message):
        kf.estimate_spectrum(w, n_jobs=2)


def test_another_seed_gives_another_result():
    assert (sample(rng=0) != sample(rng=1)).any()


def test_loky_gives_the_same_result_and_takes_even_small_work():
    # Above max_nbytes, joblib hands the arrays to its workers as read-only memory maps.
    ring = kf.as_graph(nx.to_scipy_sparse_array(nx.cycle_graph(2000)))
    with joblib.parallel_config(backend="loky", n_jobs=2, max_nbytes=1000):
        results = [sample(), sample(ring, n_samples=80)]
        with Workers(-1, False) as workers:
            pids = list(workers.run(KARATE.operator.compiled, [lambda graph: os.getpid()], 1, 1))
    assert pids != [os.getpid()]
    np.testing.assert_array_equal(results[0], sample(n_jobs=1))
    np.testing.assert_array_equal(results[1], sample(ring, n_samples=80, n_jobs=1))


def test_n_jobs_counts_the_threads():
    assert len(thread_names(3)) == 3
    with joblib.parallel_config(n_jobs=3):
        assert len(thread_names(-1)) == len(thread_names(None)) == 3
        assert len(thread_names(2)) == 2


@pytest.mark.parametrize("hint", [{"prefer": "threads"}, {"require": "sharedmem"}])
def test_a_hint_for_threads_leaves_their_number_alone(hint, monkeypatch):
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 2)
    with joblib.parallel_config(**hint):
        assert len(thread_names(-1)) == 2
    with joblib.parallel_config(n_jobs=3, **hint):
        assert len(thread_names(-1)) == 3


def test_the_calling_thread_does_what_is_too_short_or_too_large_to_share():
    here = {threading.current_thread().name}
    assert thread_names(1) == thread_names(3, steps=100) == here
    if sys.platform != "win32":
        assert thread_names(3, forests_held=10**15) == here


def test_a_thread_that_cannot_start_is_a_memory_error(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with pytest.raises(MemoryError, match="n_jobs=1"):
        thread_names(2)


def test_results_come_in_order_and_few_tasks_are_drawn_ahead():
    def late(i, graph):
        time.sleep(0.02 * (i % 10 == 0))
        return i

    drawn = []
    with Workers(2, False) as workers:
        for _ in range(2):
            drawn.clear()
            tasks = (drawn.append(i) or partial(late, i) for i in range(40))
            for i, result in enumerate(workers.run(KARATE.operator.compiled, tasks, 40, LONG)):
                assert result == i
                assert len(drawn) <= i + 8
            assert i == 39


def test_many_threads_share_one_graph():
    graph = kf.as_graph(nx.les_miserables_graph())
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: sample(graph, n_samples=50), range(8)))
    np.testing.assert_array_equal(results, [sample(graph, n_samples=50)] * 8)


@given(st.integers(1, 300), st.floats(1, 1e12))
def test_the_driver_hands_out_every_key_once_and_in_order(n_samples, steps):
    def listed(graph, keys):
        assert 1 <= len(keys) <= 64
        return keys.tolist()

    with Workers(2, False) as workers:
        rng = np.random.default_rng(0)
        keys = start_sampling(listed, KARATE.operator.compiled, rng, workers, n_samples, steps)()
    assert keys == draw_keys(np.random.default_rng(0), n_samples).tolist()


@pytest.mark.parametrize(
    ("progress", "terminal", "seconds_per_task", "shown"),
    [
        (True, False, 0, True),
        (False, True, 1, False),
        (None, False, 1, False),
        (None, True, 0.1, False),
        (None, True, 1, True),
    ],
)
def test_the_bar_waits_for_a_terminal_and_a_second(
    progress, terminal, seconds_per_task, shown, capsys, monkeypatch
):
    done = []
    clock = SimpleNamespace(monotonic=lambda: len(done) * seconds_per_task)
    monkeypatch.setattr(parallel, "time", clock)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    with Workers(1, progress) as workers:
        list(workers.run(KARATE.operator.compiled, [done.append] * 3, 3, 1))
    output = capsys.readouterr()
    assert ("sampling" in output.err) == shown
    assert output.out == ""


@pytest.mark.parametrize("seed", [0, 7, 2**70])
def test_a_lone_key_is_the_first_that_the_seed_would_give(seed):
    first = draw_keys(np.random.default_rng(seed), 2)[0]
    assert draw_key(seed) == draw_key(np.random.default_rng(seed)) == first


def test_blas_gets_its_threads_back_when_overlapping_calls_have_ended():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    load_scipy_solvers()
    with threadpool_limits(2, "blas"):
        before, first, second = counts(), one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == before
