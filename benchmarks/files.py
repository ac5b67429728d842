"""Loading a long edge list."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import kforest as kf
from benchmarks.harness import Row, Settings, best_time, duration, print_table

LAYOUTS = {
    "integers": "{} {}\n",
    "integers and weights": "{} {} {:.4f}\n",
    "names and weights": "n{},n{},{:.4f}\n",
}


def run(settings: Settings) -> None:
    n_edges = settings.pick(10_000_000, quick=200_000)
    with TemporaryDirectory() as folder:
        print_table(
            "``as_graph`` on a text file of random pairs, in no order.",
            [row(Path(folder, "edges.txt"), n_edges, kind) for kind in LAYOUTS],
        )


def row(path: Path, n_edges: int, kind: str) -> Row:
    rng = np.random.default_rng(0)
    pairs = np.sort(rng.integers(n_edges // 10, size=(n_edges, 2)))  # so no two directions differ
    with path.open("w") as file:
        for block in np.array_split(pairs, 100):  # many times quicker than numpy.savetxt
            weights = rng.uniform(1, 2, len(block)).tolist()
            file.write("".join(map(LAYOUTS[kind].format, *block.T.tolist(), weights)))
    return {
        "cells": kind,
        "lines": f"{n_edges:,}",
        "size": f"{path.stat().st_size / 1e6:.0f} MB",
        "time": duration(best_time(kf.as_graph, path, repeats=2)),
    }
