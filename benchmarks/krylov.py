"""The rivals: stochastic Lanczos quadrature (SLQ) and the kernel polynomial method (KPM).

Both get what no user has: the Laplacian, its null space and its largest eigenvalue for nothing,
the best of several ways to read their result, and a clock that runs only during the recurrence.
SLQ works in float64 on SciPy's product, with no reorthogonalisation. KPM works in float32 on
several probes at once, in a kernel that is compiled for this very processor.
"""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.util import module_from_spec, spec_from_file_location
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from Cython.Build import cythonize
from scipy.fft import dst
from scipy.linalg import eigh_tridiagonal
from scipy.linalg.blas import daxpy
from setuptools import Distribution, Extension

from benchmarks.errors import Errors, Judge
from benchmarks.graphs import canonical, laplacian
from benchmarks.harness import OUTPUT, timed

N_POINTS = 2**15  # at which SLQ's CDF is read
N_ANGLES = 2**17  # and KPM's
LEAST_WEIGHT = 1e-13  # a lighter Gauss node is rounding's, and would bend the interpolation
FIRST_STEPS = 4  # before a result is first scored
SPACING = 1.15  # the growth of the steps between scores, so a time is at most 15% too long
MARGIN = 1.001  # over the largest eigenvalue, or rounding could make KPM's recurrence diverge
# The lanes are the vectors. A lone probe is slower if the compiler vectorises the sum of a row.
FLAGS = ["-O3", "-march=native", "-fno-tree-vectorize"]


def probes(judge: Judge, n_probes: int) -> Iterator[np.ndarray]:
    """Unit Rademacher vectors, with the null space projected out."""
    label, rng = judge.components, np.random.default_rng(0)
    for _ in range(n_probes):
        v = rng.choice([-1.0, 1.0], len(label))
        v -= (np.bincount(label, v) / np.bincount(label))[label]
        yield v / np.linalg.norm(v)


class Lanczos:
    """SLQ."""

    max_steps = 2000  # beyond which the quadrature takes too long

    def __init__(self, judge: Judge, n_probes: int) -> None:
        matrix = laplacian(judge.adjacency)
        self.points = judge.largest * np.geomspace(1e-9, 1, N_POINTS)
        self.runs = [LanczosRun(matrix, probe) for probe in probes(judge, n_probes)]

    def step(self) -> None:
        for run in self.runs:
            run.step()

    def cdfs(self) -> np.ndarray:
        return np.mean([run.cdfs(self.points) for run in self.runs], axis=0)


class LanczosRun:
    """The three-term recurrence from one unit vector."""

    def __init__(self, matrix: sp.csr_array, probe: np.ndarray) -> None:
        self.matrix, self.previous, self.v = matrix, np.zeros_like(probe), probe
        self.alphas, self.betas = [], [0.0]

    def step(self) -> None:
        u = daxpy(self.previous, self.matrix @ self.v, a=-self.betas[-1])
        self.alphas.append(u @ self.v)
        u = daxpy(self.v, u, a=-self.alphas[-1])
        self.betas.append(np.sqrt(u @ u))
        u *= 1 / self.betas[-1]
        self.previous, self.v = self.v, u

    def gauss_rule(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes and their weights."""
        nodes, vectors = eigh_tridiagonal(self.alphas, self.betas[1:-1])
        return nodes, vectors[0] ** 2

    def cdfs(self, points: np.ndarray) -> list[np.ndarray]:
        """Gauss's rule as a staircase, and through the middles of its steps in two ways."""
        nodes, weights = self.gauss_rule()
        nodes, weights = nodes[weights > LEAST_WEIGHT], weights[weights > LEAST_WEIGHT]
        mass = np.cumsum(weights)
        return [
            np.r_[0, mass][np.searchsorted(nodes, points)],
            np.interp(points, nodes, mass - weights / 2, left=0, right=1),
            np.interp(points, np.r_[0, nodes], np.r_[0, mass - weights / 2], right=1),
        ]


@cache
def kernel() -> ModuleType:
    """Build `chebyshev.pyx` if it has changed, and import it."""
    source, folder = Path(__file__).with_name("chebyshev.pyx"), str(OUTPUT / "kernel")
    extension = Extension(source.stem, [str(source)], extra_compile_args=FLAGS)
    modules = cythonize([extension], build_dir=folder, quiet=True)
    build = Distribution({"ext_modules": modules}).get_command_obj("build_ext")
    build.build_lib = build.build_temp = folder
    build.ensure_finalized()
    build.run()
    spec = spec_from_file_location(source.stem, build.get_ext_fullpath(source.stem))
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@lru_cache(1)
def _mapped(judge: Judge) -> sp.csr_array:
    """Twice the map of the spectrum into [−1, 1] that takes 0 to 1."""
    matrix = laplacian(judge.adjacency) * (4 / (MARGIN * judge.largest))
    return canonical(2 * sp.eye_array(matrix.shape[0]) - matrix).astype(np.float32)


class Chebyshev:
    """KPM, with one probe or with whole blocks of them. Each product gives two moments."""

    max_steps = N_ANGLES // 4  # two angles for each moment

    def __init__(self, judge: Judge, n_probes: int) -> None:
        self.matrix, self.angles = _mapped(judge), np.pi * np.arange(1, N_ANGLES) / N_ANGLES
        self.points = MARGIN * judge.largest * np.sin(self.angles / 2) ** 2
        n_lanes, vectors = 1 if n_probes == 1 else kernel().N_LANES, probes(judge, n_probes)
        assert n_probes % n_lanes == 0
        starts = (
            np.stack([v / n_probes**0.5 for v in islice(vectors, n_lanes)], 1, dtype=np.float32)
            for _ in range(n_probes // n_lanes)
        )
        self.blocks = [(v, self.matrix @ v / 2) for v in starts]  # T₋₁ = T₁ starts the recurrence
        self.first = sum(np.sum(v * previous, dtype=float) for v, previous in self.blocks)
        self.moments, self.multiply = [1.0], kernel().step

    def step(self) -> None:
        products = [self.multiply(self.matrix, *block) for block in self.blocks]
        mixed, square = map(sum, zip(*products, strict=True))
        self.moments += [2 * mixed - self.first, 2 * square - 1]
        self.blocks = [block[::-1] for block in self.blocks]

    def cdfs(self) -> np.ndarray:
        """The series with no damping, with Lanczos's σ factors and with Jackson's kernel."""
        order = len(self.moments) + 1
        k = np.arange(1, order - 1)
        phase = np.pi * k / order
        jackson = (1 - k / order) * np.cos(phase) + np.sin(phase) / (order * np.tan(np.pi / order))
        terms = np.array([np.ones(len(k)), np.sinc(k / order), jackson]) * self.moments[1:] / k
        return (self.angles + dst(terms, type=1, n=N_ANGLES - 1)) / np.pi


Method = type[Lanczos | Chebyshev]


class Checkpoint(NamedTuple):
    """A run so far, with the errors of each way to read a CDF from it."""

    seconds: float
    n_probes: int
    n_steps: int
    readings: list[Errors]

    @property
    def setting(self) -> str:
        return f"{self.n_probes} × {self.n_steps}"


def checkpoints(
    method: Method, judge: Judge, *, n_probes: int, spacing: float = SPACING
) -> Iterator[Checkpoint]:
    """Score `method` each time its steps have grown by the factor `spacing`."""
    run, seconds, n_steps = method(judge, n_probes), 0.0, 0
    while n_steps < method.max_steps:
        n_more = max(int(np.ceil(n_steps * spacing)), FIRST_STEPS) - n_steps
        seconds += sum(timed(run.step)[0] for _ in range(n_more))
        n_steps += n_more
        cdfs = np.sort(run.cdfs())  # sorted: monotone
        readings = [judge.errors(np.interp(judge.levels, cdf, run.points)) for cdf in cdfs]
        yield Checkpoint(seconds, n_probes, n_steps, readings)


def race(
    runs: Iterable[Iterable[Checkpoint]], goal: Errors, time_limit: float, n_passes: int = 1
) -> tuple[Checkpoint, bool]:
    """Return the quickest match, or else the earliest point at which a run was given up.

    A match is the first of `n_passes` checkpoints in a row at which one reading meets the `goal`.
    """
    matches, failures = [], []
    for run in runs:
        points, streaks = [], 0
        for point in run:
            points.append(point)
            streaks = (streaks + 1) * np.array([errors.within(goal) for errors in point.readings])
            if streaks.max() == n_passes or (point.seconds > time_limit and not streaks.any()):
                break
        if streaks.max() == n_passes:
            matches.append(points[-n_passes])
            time_limit = min(time_limit, matches[-1].seconds)
        else:
            failures.append(points[-1])
    return min(matches or failures), bool(matches)
