"""Loading a long edge list."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import kforest as kf
from benchmarks.harness import Row, Settings, Table, duration, timed

# Each layout's format, and its number of lines. The slower ones get fewer, to keep the run short.
LAYOUTS = {
    "integers": ("{} {}\n", 10_000_000),
    "integers and weights": ("{} {} {:.4f}\n", 2_000_000),
    "names and weights": ("n{},n{},{:.4f}\n", 2_000_000),
}


def tables(settings: Settings) -> Iterator[Table]:
    with TemporaryDirectory() as folder:
        yield Table(
            "``as_graph`` on a text file of random pairs, in no order.",
            (row(Path(folder, "edges.txt"), kind, settings) for kind in LAYOUTS),
        )


def row(path: Path, kind: str, settings: Settings) -> Row:
    layout, n_edges = LAYOUTS[kind]
    n_edges = settings.pick(n_edges, quick=n_edges // 50)
    rng = np.random.default_rng(0)
    pairs = np.sort(rng.integers(n_edges // 10, size=(n_edges, 2)))  # so no two directions differ
    with path.open("w") as file:
        for block in np.array_split(pairs, 100):  # many times quicker than numpy.savetxt
            weights = rng.uniform(1, 2, len(block)).tolist()
            file.write("".join(map(layout.format, *block.T.tolist(), weights)))
    return {
        "cells": kind,
        "lines": f"{n_edges:,}",
        "size": f"{path.stat().st_size / 1e6:.0f} MB",
        "time": duration(timed(kf.as_graph, path)[0]),
    }
