"""Run the benchmarks, or the named parts of them.

Each part prints its tables as reStructuredText, and keeps them in build/bench/NAME.rst. A part that
fails, or whose peer is not installed, does not stop the others, and makes the exit status 1.
"""

import argparse
import platform
import sys
import time
from collections.abc import Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context

from joblib import cpu_count

from benchmarks.harness import OUTPUT, Settings, run_part

NAMES = (
    "interfaces",
    "small",
    "adapters",
    "files",
    "accuracy",
    "slq",
    "kpm",
    "tradeoff",
    "samplers",
    "costs",
    "threads",
    "memory",
    "growth",
    "peers",
    "resistances",
    "autoregression",
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--quick", action="store_true", help="small sizes, to check that all runs")
    parser.add_argument(
        "--threads", type=int, default=1, help="for interfaces and the last three (default: 1)"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"there is no benchmark named {unknown.pop()}")

    packages = ", ".join(f"{name} {version(name)}" for name in ("kforest", "numpy", "scipy"))
    machine = f"{platform.system()} {platform.machine()}, {cpu_count()} cores"
    print(f"{packages}, Python {platform.python_version()}; {machine}.\n", flush=True)
    return run_parts(options.names or NAMES, Settings(options.quick, options.threads))


def run_parts(names: Sequence[str], settings: Settings) -> int:
    """Return the exit status.

    The parts share one child process, so that each large graph is built once. If it crashes or is
    killed for its memory, another takes over at the next part.
    """
    child, failures, start = None, [], time.perf_counter()
    for name in names:
        child = child or ProcessPoolExecutor(1, get_context("spawn"))
        part_start = time.perf_counter()
        try:
            causes = child.submit(run_part, name, settings).result()
        except BrokenProcessPool:
            child, causes = None, ["its process crashed or was killed"]
        failures += [f"FAILED {name}: {cause}" for cause in causes]
        outcome = "failed after" if causes else "took"
        print(f"{name} {outcome} {time.perf_counter() - part_start:.0f} s.\n", flush=True)
    if child:
        child.shutdown()
    print(f"All took {time.perf_counter() - start:.0f} s. The results are in {OUTPUT}.", flush=True)
    for failure in failures:
        print(failure, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
