"""One pass over a graph's rows, shared among the threads of the current call.

The parts depend on the graph alone, so sums round alike on any number of threads.
"""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

PART_ENTRIES = 1 << 19  # about 0.2 ms of the quickest pass, which outweighs waking a thread
ROW_ENTRIES = 4  # what a row costs besides its entries
MAX_PARTS = 128
PARTS_EACH = 2  # for each thread, at least: parts differ in their work

# Starts a function in up to so many other threads. `Workers` sets it; a worker's thread has none.
recruit: ContextVar[Callable[[Callable[[], None], int], list[Future[None]]]] = ContextVar("recruit")


def part_size(n_rows: int, n_entries: int) -> int:
    n_parts = min((n_entries + ROW_ENTRIES * n_rows) // PART_ENTRIES, MAX_PARTS)
    return max(-(-n_rows // max(n_parts, 1)), 1)


def in_parts(task: Callable[[int, int], T], n_rows: int, size: int) -> list[T]:
    """Return `task(first, last)` for each run of `size` rows. It should release the GIL."""
    if n_rows <= size:
        return [task(0, n_rows)]
    starts = range(0, n_rows, size)
    unclaimed, results = iter(starts), {}

    def work() -> None:
        try:
            for first in unclaimed:
                results[first] = task(first, min(first + size, n_rows))
        finally:
            deque(unclaimed, 0)  # after an error, the others stop too

    start, n_helpers = recruit.get(None), len(starts) // PARTS_EACH - 1
    helpers = start(work, n_helpers) if start and n_helpers else []
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[first] for first in starts]


def meanwhile(task: Callable[[], T]) -> Callable[[], T]:
    """Start `task` in another thread, if the call has one. Return a function for its result."""
    results: list[T] = []
    start = recruit.get(None)
    helpers = start(lambda: results.append(task()), 1) if start else []

    def result() -> T:
        for helper in helpers:
            helper.result()
        return results[0] if helpers else task()

    return result
