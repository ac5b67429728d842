"""Run benchmarks. Tables go to stdout as reStructuredText, and figures to build/bench."""

import argparse
import platform
import sys
from importlib import import_module
from importlib.metadata import version

from joblib import cpu_count

from benchmarks.harness import Settings, timed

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


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--quick", action="store_true", help="small sizes, to check that all runs")
    parser.add_argument(
        "--threads", type=int, default=1, help="for interfaces and those with peers (default: 1)"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"there is no benchmark named {unknown.pop()}")
    settings = Settings(options.quick, options.threads)

    packages = ", ".join(f"{name} {version(name)}" for name in ("kforest", "numpy", "scipy"))
    machine = f"{platform.system()} {platform.machine()}, {cpu_count()} cores"
    print(f"{packages}, Python {platform.python_version()}; {machine}.\n")
    for name in options.names or NAMES:
        seconds, _ = timed(import_module(f"benchmarks.{name}").run, settings)
        print(f"{name} took {seconds:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
