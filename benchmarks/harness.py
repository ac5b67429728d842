"""What every benchmark shares: its settings, the clock, and the writing of its tables."""

import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tabulate import tabulate

T = TypeVar("T")
Row = dict[str, str]

OUTPUT = Path("build", "bench")
MIN_SECONDS = 0.03  # a short call is repeated for at least this long
ONE_THREAD = {"n_jobs": 1, "progress": False}


class Table(NamedTuple):
    """What a part's `tables(settings)` yields. Rows from a generator are measured as it is read."""

    caption: str
    rows: Iterable[Row]


class Settings(NamedTuple):
    quick: bool
    n_threads: int

    def pick(self, full: T, *, quick: T) -> T:
        return quick if self.quick else full

    @property
    def options(self) -> dict[str, Any]:
        """For kforest's calls."""
        return {"n_jobs": self.n_threads, "progress": False}


def timed(work: Callable[..., T], *args: Any, **options: Any) -> tuple[float, T]:
    start = time.perf_counter()
    result = work(*args, **options)
    return time.perf_counter() - start, result


def best_time(work: Callable[..., Any], *args: Any, repeats: int = 3, **options: Any) -> float:
    """The least seconds of several runs, since noise only ever adds time."""
    times: list[float] = []
    while len(times) < repeats or sum(times) < MIN_SECONDS:
        times.append(timed(work, *args, **options)[0])
    return min(times)


def python(*arguments: object) -> str:
    """Run a fresh interpreter, and return what it prints."""
    # An installed package has its bytecode, so cache it whatever the environment says.
    command = [sys.executable, "-E", "-X", f"pycache_prefix={OUTPUT / 'pycache'}"]
    return subprocess.check_output([*command, *map(str, arguments)], text=True)


def duration(seconds: float) -> str:
    """Three significant digits, in s, ms or µs."""
    seconds = float(f"{seconds:.3g}")
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:g} {unit}"


def ratio(value: float) -> str:
    """With two significant digits or more, so that a loss is as plain as a win."""
    return f"{value:.2g}x" if value < 0.95 else f"{value:.1f}x" if value < 100 else f"{value:,.0f}x"


def size(adjacency: Any) -> Row:
    return {"nodes": f"{adjacency.shape[0]:,}", "edges": f"{adjacency.nnz // 2:,}"}


def run_part(name: str, settings: Settings) -> list[str]:
    """Print and save a part's tables, and return the cause of each failure.

    A table that fails keeps the rows that it has, and the next table still runs.
    """
    OUTPUT.mkdir(parents=True, exist_ok=True)
    causes = []
    with (OUTPUT / f"{name}.rst").open("w", encoding="utf-8") as file:

        def write(text: str) -> None:
            for stream in sys.stdout, file:
                print(f"{text}\n", file=stream, flush=True)

        @contextmanager
        def reporting_failure() -> Iterator[None]:
            try:
                yield
            except Exception as error:
                if not isinstance(error, ModuleNotFoundError):  # which says all by itself
                    traceback.print_exc()
                causes.append(f"{type(error).__name__}: {error}")
                write(f"**Failed.** {causes[-1]}")

        with reporting_failure():
            for table in import_module(f"benchmarks.{name}").tables(settings):
                write(table.caption)
                rows = []
                with reporting_failure():
                    for row in table.rows:
                        rows.append(row)
                if rows:
                    write(tabulate(rows, headers="keys", tablefmt="rst", disable_numparse=True))
    return causes
