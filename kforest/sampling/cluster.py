"""Tasks on the Dask cluster behind joblib's back end. Only a call that runs there imports this.

Scattered data dies with its worker, and spare copies are dropped between rounds of tasks. So the
graph travels as worker plugins, which the scheduler hands once to each worker, later ones too.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any, TypeVar
from uuid import uuid4

from distributed import WorkerPlugin, get_worker

from kforest._kernels.graph import CompiledGraph
from kforest._kernels.interrupt import Cancellation

T = TypeVar("T")

PARCEL_BYTES = 1 << 28  # Dask sends a plugin as one string, which must stay under 2 GiB
_SENDINGS = 4  # each fails if a worker is lost meanwhile; so many in a row mean a broken cluster


class Cluster:
    """Sends each graph once. When `exits` closes, the workers stop and forget them."""

    def __init__(self, backend: Any, exits: ExitStack) -> None:
        self._client, self._exits = backend.client, exits
        self._executor = self._client.get_executor()
        self._options = backend.submit_kwargs | {"pure": False}
        # Ctrl-C cannot reach this thread, so no removal overtakes a plugin that is on its way.
        self._sender = exits.enter_context(ThreadPoolExecutor(1, thread_name_prefix="kforest"))
        self._hosts: dict[CompiledGraph, str] = {}
        exits.enter_context(backend.retrieval_context())  # a call from a worker frees its thread

    def submit(self, graph: CompiledGraph, task: Callable[[CompiledGraph], T]) -> Future[T]:
        if graph not in self._hosts:
            data = pickle.dumps(graph, protocol=5)
            starts = range(0, len(data), PARCEL_BYTES)
            parcels = [self._register(_Parcel(data[i : i + PARCEL_BYTES])) for i in starts]
            self._hosts[graph] = self._register(_Host(parcels))
            self._exits.callback(self._executor.shutdown, wait=False)
        future: Future[T] = self._executor.submit(
            _run_kforest_task, self._hosts[graph], task, **self._options
        )
        return future

    def _register(self, plugin: Any) -> str:
        name = f"kforest-{uuid4().hex}"
        self._exits.callback(self._sender.submit, self._remove, name)
        self._sender.submit(self._send, plugin, name).result()
        return name

    def _send(self, plugin: Any, name: str) -> None:
        """If a worker is lost, only sending again tells when all the others have the plugin."""
        for _ in range(_SENDINGS - 1):
            with suppress(OSError):
                self._client.register_plugin(plugin, name=name)
                return
        self._client.register_plugin(plugin, name=name)

    def _remove(self, name: str) -> None:
        # A worker may be lost, and a worker or the scheduler may never have received it.
        with suppress(OSError, KeyError, ValueError):
            self._client.unregister_worker_plugin(name)


class _Parcel(WorkerPlugin):
    """A piece of a pickled graph."""

    def __init__(self, data: bytes) -> None:
        self.data = data


class _Host(WorkerPlugin):
    """Keeps a graph on a worker, and stops the kernels that read it when it is removed."""

    def __init__(self, parcels: list[str]) -> None:
        self.parcels = parcels
        self.cancellation = Cancellation()

    def setup(self, worker: Any) -> None:
        parcels = [vars(worker.plugins[name]) for name in self.parcels]
        if "graph" not in parcels[0]:  # it is there if this plugin was sent twice
            parcels[0]["graph"] = pickle.loads(b"".join(parcel.pop("data") for parcel in parcels))
        self.graph = parcels[0]["graph"]

    def teardown(self, worker: Any) -> None:
        self.cancellation.requested = True


def _run_kforest_task(host_name: str, task: Callable[[CompiledGraph], T]) -> T:
    host: Any = get_worker().plugins[host_name]
    result: T = host.cancellation.run(task, host.graph)
    return result
