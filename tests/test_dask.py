"""The same calls on a real Dask cluster of separate processes."""

import contextlib
import copyreg
import os
import signal
import time
from functools import partial

import joblib
import networkx as nx
import numpy as np
import pytest
from networks import adjacency, log_normal, with_hubs

import kforest as kf
from kforest._kernels.graph import CompiledGraph
from kforest._kernels.stacks import Stacks, TooManySteps
from kforest.sampling.limits import MAX_STEPS
from kforest.sampling.parallel import Workers

distributed = pytest.importorskip("distributed")

GRAPH = kf.as_graph(nx.les_miserables_graph())


@pytest.fixture(scope="module")
def cluster_client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def client(cluster_client):
    cluster_client.wait_for_workers(2, timeout=60)
    with joblib.parallel_config(backend="dask"):
        yield cluster_client
    assert plugins_left(cluster_client) == []


def plugins_left(client):
    left = list(client.run(lambda dask_worker: list(dask_worker.plugins)).values())
    left.append(client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins)))
    return [name for names in left for name in names if "kforest" in name]


@pytest.fixture
def arrivals(tmp_path, monkeypatch):
    """A function that lists the process of every unpickling of a compiled graph, by any route."""
    log = tmp_path / "arrivals"
    log.touch()
    monkeypatch.setitem(
        copyreg.dispatch_table, CompiledGraph, lambda graph: (arrive, (log, *graph.__reduce__()))
    )
    return lambda: sorted(map(int, log.read_text().split()))


def arrive(log, build, arguments):
    with log.open("a") as file:
        print(os.getpid(), file=file)
    return build(*arguments)


def process_id(graph):
    time.sleep(0.02)
    return os.getpid()


def n_popped(key, graph, q=1.0, max_popped=MAX_STEPS):
    stacks = Stacks(graph, max_popped)
    stacks.sample(key, q)
    return stacks.n_popped


def die_once(flag, key, graph):
    if not flag.exists():
        flag.touch()
        os._exit(1)
    return n_popped(key, graph)


def moments(**options):
    result = kf.estimate_moments(GRAPH, [10, 1], n_samples=1000, rng=0, **options)
    return result.mean.tolist(), result.covariance.tolist()


def test_the_samples_are_those_of_a_local_run_and_the_graph_travels_once(client, arrivals):
    local = moments(n_jobs=1)
    assert arrivals() == []
    assert moments() == local
    assert arrivals() == sorted(client.run(os.getpid).values())


@pytest.mark.parametrize(
    "function", [kf.edge_resistances, kf.kemeny_constant, kf.log_spanning_trees]
)
def test_quantities_are_those_of_a_local_run(client, function):
    local, remote = (function(GRAPH, n_samples=500, rng=0, n_jobs=n_jobs) for n_jobs in (1, -1))
    np.testing.assert_equal(vars(remote), vars(local))


def test_rounds_of_small_work_share_one_copy_sent_in_parcels(client, arrivals, monkeypatch):
    monkeypatch.setattr("kforest.sampling.cluster.PARCEL_BYTES", 2000)
    pids = set()
    with Workers(-1, False) as workers:
        for n_tasks in 1, 10, 10:
            pids.update(workers.run(GRAPH.operator.compiled, [process_id] * n_tasks, n_tasks, 1))
    assert arrivals() == sorted(pids) == sorted(client.run(os.getpid).values())


def test_an_error_stops_the_kernels_on_the_workers(client):
    slow = partial(n_popped, 12345, q=1e-11)  # an hour or so
    with pytest.raises(TooManySteps), Workers(-1, False) as workers:
        list(workers.run(GRAPH.operator.compiled, [slow, partial(slow, max_popped=10**7)], 2, 1))
    for address in client.nthreads():
        assert client.submit(abs, -1, workers=[address], pure=False).result(timeout=20) == 1


def test_calls_from_tasks_that_fill_the_cluster_do_not_deadlock(client):
    results = joblib.Parallel(timeout=60)(joblib.delayed(moments)() for _ in range(2))
    assert results == [moments(n_jobs=1)] * 2


def test_a_worker_lost_mid_run_changes_nothing(client, arrivals, tmp_path):
    keys, before = range(1, 31), set(client.run(os.getpid).values())
    tasks = [partial(n_popped, key) for key in keys]
    expected = [task(GRAPH.operator.compiled) for task in tasks]
    tasks[10] = partial(die_once, tmp_path / "died", keys[10])
    with Workers(-1, False) as workers:
        np.testing.assert_array_equal(
            list(workers.run(GRAPH.operator.compiled, tasks, 30, 1)), expected
        )
        client.wait_for_workers(2, timeout=60)
        after = set(workers.run(GRAPH.operator.compiled, [process_id] * 20, 20, 1))
    assert len(after - before) == len(before - after) == 1
    assert arrivals() == sorted(before | after)


def test_the_options_of_dask_s_submit_are_passed_on(client):
    with joblib.parallel_config(backend="dask", priority=5, fifo_timeout="1s", retries=1):
        assert moments() == moments(n_jobs=1)


def upset_first_arrival(monkeypatch, flag, upset):
    """Call `upset` in the first worker that unpickles a compiled graph."""
    monkeypatch.setitem(
        copyreg.dispatch_table,
        CompiledGraph,
        lambda graph: (arrive_after, (flag, upset, *graph.__reduce__())),
    )


def arrive_after(flag, upset, build, arguments):
    with contextlib.suppress(FileExistsError):
        flag.touch(exist_ok=False)
        upset()
        time.sleep(0.5)  # so that the graph is still on its way when the caller reacts
    return build(*arguments)


def test_ctrl_c_while_the_graph_is_sent_leaves_nothing_behind(client, monkeypatch, tmp_path):
    upset_first_arrival(
        monkeypatch, tmp_path / "upset", partial(os.kill, os.getpid(), signal.SIGINT)
    )
    with pytest.raises(KeyboardInterrupt):
        moments()
    assert plugins_left(client) == []


def test_a_worker_lost_while_the_graph_is_sent_changes_nothing(client, monkeypatch, tmp_path):
    upset_first_arrival(monkeypatch, tmp_path / "upset", partial(os._exit, 1))
    assert moments() == moments(n_jobs=1)
    assert (tmp_path / "upset").exists()
    client.wait_for_workers(2, timeout=60)


@pytest.mark.parametrize(
    ("make", "used"),
    [
        (lambda: adjacency(nx.grid_graph([24] * 3)), "Lanczos steps"),
        (lambda: adjacency(with_hubs(2400, 8)), "scaled Lanczos steps"),
        (lambda: adjacency(nx.grid_2d_graph(150, 150), log_normal(2)), "condensation"),
        (lambda: kf.as_operator(nx.barabasi_albert_graph(2500, 1, seed=0)), "exact counts"),
        (lambda: kf.as_operator(with_hubs(2400, 8)), "Lanczos steps"),
    ],
    ids=["even", "hubs", "stiff", "tree's adjacency", "hubs' adjacency"],
)
def test_each_measurement_of_a_spectrum_gives_the_local_result(client, make, used):
    there, here = (kf.estimate_spectrum(make(), effort=0.1, rng=0, n_jobs=n) for n in (-1, 1))
    assert used in there.measurements
    np.testing.assert_array_equal([there.knots, there.counts], [here.knots, here.counts])
