"""Run independent samples where joblib's configuration says, with the same results anywhere."""

from __future__ import annotations

import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from itertools import islice
from numbers import Integral
from typing import Any, Self, TypeAlias, TypeVar

from kforest._kernels.interrupt import Cancellation
from kforest._support.memory import require_memory
from kforest._support.threads import recruit

T = TypeVar("T")
Task: TypeAlias = Callable[[Any], T]  # of what all tasks share: a compiled graph, or its fronts

BATCH_STEPS = 1 << 21  # some 20 ms of work, which makes a task's overhead small
FOREST_BYTES = 64  # for each node of a forest in flight

_MIN_THREADED_STEPS = 1 << 15  # in a task; shorter ones spend their time waiting for the GIL
_THREAD_BYTES = 1 << 25  # its stack, with room to start
_TASKS_AHEAD = 3  # for each worker: enough to keep it busy, few enough to hold their results
_TASKS_IN_ROUND = 12  # for each of joblib's workers, which all wait for the slowest of a round
_POLL_SECONDS = 0.05  # between looks for an error in a later task


class Workers:
    """The threads, or the cluster, of one call, and its progress bar. A context manager.

    Leaving it, by Ctrl-C or an error for instance, stops the kernels that are still running.
    """

    def __init__(self, n_jobs: int | None, progress: bool | None) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise ValueError(f"n_jobs must be a non-zero integer, not {n_jobs!r}")
        self._n_jobs = n_jobs
        self._cancellation = Cancellation()
        self._exits = ExitStack()
        self._progress = _Progress(progress, self._exits)
        self._pool: ThreadPoolExecutor | None = None
        self._cluster: Any = None
        self._parallel: Any = None

    def __enter__(self) -> Self:
        self._exits.callback(recruit.reset, recruit.set(self._recruit))
        return self

    def __exit__(self, *exception: Any) -> None:
        self._cancellation.requested = True
        self._exits.close()

    def run(
        self,
        graph: Any,
        tasks: Iterable[Task[T]],
        n_tasks: int,
        steps: float,
        *,
        forests_held: int = 1,
        head_start: bool = False,
        in_parts: bool = False,
    ) -> Iterator[T]:
        """Yield each task's result on `graph`, in order.

        The tasks take about `steps` in all, and each has `forests_held` in memory at once.
        With `head_start` even a lone task gets a thread, and the caller can work meanwhile.
        Tasks that work `in_parts` take turns on one machine, and each has all its threads.
        """
        is_long = n_tasks + head_start > 1 and steps > max(
            BATCH_STEPS, _MIN_THREADED_STEPS * n_tasks
        )
        # Whoever configured a back end has imported joblib; a short call need not.
        if self._n_jobs == 1 or not (is_long or "joblib" in sys.modules):
            return self._progress.track((task(graph) for task in tasks), n_tasks)
        backend, n_jobs = self._backend
        if self._n_threads:
            n_threads = self._n_threads if is_long and not in_parts else 1
            n_threads = _affordable(n_threads, FOREST_BYTES * forests_held * graph.n_nodes)
            results = self._in_threads(graph, iter(tasks), n_threads)
        elif hasattr(backend, "client"):
            results = self._on_dask(graph, iter(tasks), backend)
        else:
            results = self._through_joblib(graph, iter(tasks), backend, n_jobs)
        return self._progress.track(results, n_tasks)

    @cached_property
    def _backend(self) -> tuple[Any, int]:
        """joblib's, and the number of jobs to ask of it."""
        from joblib.parallel import get_active_backend

        backend, _ = get_active_backend(prefer="threads")
        n_jobs = self._n_jobs
        if n_jobs is None or n_jobs == -1:
            # Under a hint that forces threads, joblib reports 1 whatever was configured.
            _, configured = get_active_backend(prefer=None, require=None)
            n_jobs = configured or n_jobs or backend.default_n_jobs
        return backend, n_jobs

    @cached_property
    def _n_threads(self) -> int:
        """0 if the back end is not this process's threads."""
        from joblib.parallel import ThreadingBackend

        backend, n_jobs = self._backend
        return int(backend.effective_n_jobs(n_jobs)) if type(backend) is ThreadingBackend else 0

    def _recruit(self, work: Callable[[], None], most: int) -> list[Future[None]]:
        """Lend threads to a pass over the rows: see `_support.threads`."""
        n_helpers = 0 if self._n_jobs == 1 else min(most, self._n_threads - 1)
        return [self._submit(work) for _ in range(n_helpers)]

    def _submit(self, task: Callable[..., T], *arguments: Any) -> Future[T]:
        if self._pool is None:  # one for the call, whose threads start as they are needed
            self._pool = ThreadPoolExecutor(self._n_threads, thread_name_prefix="kforest")
            self._exits.callback(self._pool.shutdown, cancel_futures=True)
        try:
            return self._pool.submit(self._cancellation.run, task, *arguments)
        except RuntimeError as error:
            raise MemoryError("the system cannot start a thread; n_jobs=1 needs none") from error

    def _in_threads(self, graph: Any, tasks: Iterator[Task[T]], n_threads: int) -> Iterator[T]:
        """joblib looks for results every 10 ms, a tenth of a typical call. Futures need not."""
        if n_threads == 1:
            return (task(graph) for task in tasks)
        # The pool may have more threads than memory allows here, so no more tasks are queued.
        ahead = n_threads * (_TASKS_AHEAD if n_threads == self._n_threads else 1)
        return _in_order(lambda task: self._submit(task, graph), tasks, ahead)

    def _on_dask(self, graph: Any, tasks: Iterator[Task[T]], backend: Any) -> Iterator[T]:
        from kforest.sampling.cluster import Cluster

        if self._cluster is None:
            self._cluster = Cluster(backend, self._exits)
        n_threads = max(backend.effective_n_jobs(-1), 1)
        return _in_order(partial(self._cluster.submit, graph), tasks, _TASKS_AHEAD * n_threads)

    def _through_joblib(
        self, graph: Any, tasks: Iterator[Task[T]], backend: Any, n_jobs: int | None
    ) -> Iterator[T]:
        """A few tasks at a time: joblib's own generator hoards results, and warns if dropped."""
        from joblib import Parallel, delayed

        if self._parallel is None:
            self._parallel = self._exits.enter_context(Parallel(n_jobs, batch_size=1))
        size = _TASKS_IN_ROUND * backend.effective_n_jobs(n_jobs)
        while some := list(islice(tasks, size)):
            yield from self._parallel(delayed(self._cancellation.run)(task, graph) for task in some)


def _in_order(
    submit: Callable[[Task[T]], Future[T]], tasks: Iterator[Task[T]], n_ahead: int
) -> Iterator[T]:
    """Start now, and yield results in order, but raise an error without waiting for its turn."""
    pending = deque(map(submit, islice(tasks, n_ahead)))

    def results() -> Iterator[T]:
        while pending:
            while not wait([pending[0]], timeout=_POLL_SECONDS).done:
                for future in filter(Future.done, pending):
                    future.result()
            result = pending.popleft().result()
            pending.extend(map(submit, islice(tasks, 1)))
            yield result

    return results()


def _affordable(n_threads: int, task_bytes: int) -> int:
    """Halve the number of threads until their forests fit in memory."""
    while n_threads > 1:
        with suppress(MemoryError):
            require_memory(n_threads * (task_bytes + _THREAD_BYTES), "sampling in threads")
            break
        n_threads //= 2
    return n_threads


class _Progress:
    """A bar over all the tasks of a call. Unless asked for, it waits a second and for a viewer."""

    def __init__(self, wanted: bool | None, exits: ExitStack) -> None:
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._wanted = is_watched if wanted is None else wanted
        self._due = time.monotonic() + (1 if wanted is None else 0)
        self._exits = exits
        self._done = self._total = 0
        self._bar: Any = None

    def track(self, results: Iterator[T], n_tasks: int) -> Iterator[T]:
        self._total += n_tasks
        self._show()
        for result in results:
            self._done += 1
            self._show()
            yield result

    def _show(self) -> None:
        if self._bar is not None:
            self._bar.total = self._total
            self._bar.update(self._done - self._bar.n)
        elif self._wanted and time.monotonic() >= self._due:
            from tqdm.auto import tqdm

            bar = tqdm(
                desc="sampling", unit="task", initial=self._done, total=self._total, leave=False
            )
            self._bar = self._exits.enter_context(bar)
