"""log det(I − ρW) for a row-standardised W at 20 values of ρ, beside SciPy's sparse LU and imate.

The tolerance is 0.1% of the largest value. Each sampler is run with it as one standard error, and
as three, which keeps all 20 errors within it. kforest starts from the SciPy matrix A, and finds the
largest value on the clock. It is timed with the operator D − ρA for each ρ, and with ∓A for all.

The rivals get the symmetric S = D^(−1/2) A D^(−1/2) off the clock, and their times are scaled up
from a part of the work. imate shares its probes among all ρ of one sign, in single precision, with
the cheapest degree and number of probes, which no user knows. LU reuses one ordering, does not
pivot, and takes the quicker precision.
"""

import math
from collections.abc import Iterator
from functools import partial

import imate
import numpy as np
import scipy.sparse as sp
from numpy.polynomial.chebyshev import cheb2poly
from scipy.sparse.linalg import splu

import kforest as kf
from benchmarks import graphs
from benchmarks.harness import Row, Settings, Table, best_time, duration, ratio, size, timed
from benchmarks.peers import run_imate

RHO, TOLERANCE = np.linspace(-0.9, 0.99, 20), 1e-3
LU_NODES = 5000  # of the nearest-neighbour graph, whose whole factor would not fit in memory
DEGREES = 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 40  # of imate; the last has no bias to speak of
TIMED_PROBES = 16  # of imate, for each thread
REFERENCE_BLOCKS, BLOCK, REFERENCE_STEPS = 8, 32, 25  # the series at ρ = 0.99 is cut at 10⁻⁵
EXACT_POWERS, ROWS = 3, 10_000  # of S, and how many of their rows are held at a time


def tables(settings: Settings) -> Iterator[Table]:
    caption = f"log det(I − ρW) at {len(RHO)} values of ρ. Threads: {settings.n_threads}."
    yield Table(caption, rows(settings))


def rows(settings: Settings) -> Iterator[Row]:
    side, n = settings.pick((500, 100_000), quick=(40, 1000))
    lattice = graphs.product(graphs.path(side), graphs.path(side)).adjacency
    cases = {
        "lattice": (lattice, lattice),
        "neighbours": (graphs.nearest_neighbours(n), graphs.nearest_neighbours(min(n, LU_NODES))),
    }
    for name, (adjacency, for_lu) in cases.items():
        truth, truth_error, variances = reference(matrix := symmetric(adjacency))
        largest, share = abs(truth).max(), for_lu.shape[0] / adjacency.shape[0]
        lu = lu_seconds(symmetric(for_lu)) / share  # a lower bound: fill grows faster than n
        rivals = [Imate(matrix, sign, variances, settings.n_threads) for sign in (1, -1)]
        for z in 1, 3:
            slq = sum(rival.seconds(TOLERANCE * largest, z) for rival in rivals)
            row = {"graph": name} | size(adjacency) | {"standard errors": f"{z}"}
            row |= {"LU": "over " * (share < 1) + duration(lu), "imate": duration(slq)}
            for label, ours in ("D − ρA", one_operator_each), ("∓A", two_operators):
                seconds, values = timed(ours, adjacency, TOLERANCE / z, settings.n_threads)
                row[label] = f"{duration(seconds)}, {ratio(min(lu, slq) / seconds)}"
                row[f"{label}, worst error"] = f"{abs(values - truth).max() / largest:.3%}"
            yield row | {"error of the truth": f"{truth_error.max() / largest:.3%}"}


def symmetric(adjacency: sp.csr_array) -> sp.csr_array:
    roots = sp.diags_array(adjacency.sum(axis=1) ** -0.5)
    return graphs.canonical(roots @ adjacency @ roots)


def one_operator_each(adjacency: sp.csr_array, rtol: float, n_jobs: int) -> np.ndarray:
    degrees = adjacency.sum(axis=1)

    def at(rho: float, **tolerance: float) -> float:
        operator = kf.as_operator(sp.diags_array(degrees) - rho * adjacency, mass=degrees)
        return kf.logdet(operator, 0, rng=0, n_jobs=n_jobs, progress=False, **tolerance).value

    last = at(RHO[-1], rtol=rtol)
    return np.array([*(at(rho, atol=rtol * abs(last)) for rho in RHO[:-1]), last])


def two_operators(adjacency: sp.csr_array, rtol: float, n_jobs: int) -> np.ndarray:
    """I − ρW = |ρ| (1 / |ρ| ∓ W). One forest gives the size of the largest value."""
    degrees, values = adjacency.sum(axis=1), adjacency.shape[0] * np.log(abs(RHO))
    logdet = partial(kf.logdet, rng=0, n_jobs=n_jobs, progress=False)
    minus, plus = (kf.as_operator(sign * adjacency, mass=degrees) for sign in (-1, 1))
    atol = rtol * abs(values[-1] + logdet(minus, 1 / RHO[-1], n_samples=1).value)
    values[RHO > 0] += logdet(minus, 1 / RHO[RHO > 0], atol=atol).value
    values[RHO < 0] += logdet(plus, -1 / RHO[RHO < 0], atol=atol).value
    return values


def reference(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The truth, its standard error, and the variance of one probe, without kforest.

    log(1 − ρx) is a series of Chebyshev polynomials, whose traces come from probes. The first six
    traces are also known exactly, and regressing on those removes most of the noise.
    """
    n, single, rng = matrix.shape[0], matrix.astype(np.float32), np.random.default_rng(1)
    dot, blocks = partial(np.einsum, "xj,xj->j", dtype=float), []
    for _ in range(REFERENCE_BLOCKS):
        older = 2 * rng.integers(2, size=(n, BLOCK), dtype=np.int8).astype(np.float32) - 1
        moments = [np.full(BLOCK, n), dot(older, newer := single @ older)]
        for _ in range(REFERENCE_STEPS):
            older, newer = newer, 2 * (single @ newer) - older
            moments += [2 * dot(older, older) - n, 2 * dot(older, newer) - moments[1]]
        blocks.append(moments[1:])
    moments = np.hstack(blocks)
    k, ratio = np.arange(1, len(moments) + 1), RHO / (1 + np.sqrt(1 - RHO**2))
    samples = -(2 * ratio[:, None] ** k / k) @ moments - n * np.log1p(ratio**2)[:, None]

    powers = np.r_[n, np.zeros(2 * EXACT_POWERS)]
    for first in range(0, n, ROWS):
        part = sp.eye_array(min(ROWS, n - first), n, k=first, format="csr")
        for j in range(EXACT_POWERS):
            before, part = part, part @ matrix
            powers[2 * j + 1 : 2 * j + 3] += before.multiply(part).sum(), part.data @ part.data
    known = [cheb2poly([0] * j + [1]) @ powers[: j + 1] for j in range(1, len(powers))]
    design = np.c_[np.ones(moments.shape[1]), moments[: len(known)].T - known]
    fit = np.linalg.lstsq(design, samples.T, rcond=None)[0]
    stderr = (samples.T - design @ fit).std(axis=0) / math.sqrt(len(design))
    return fit[0], stderr, samples.var(axis=1, ddof=1)


def lu_seconds(matrix: sp.csr_array) -> float:
    """One ordering, and one factorisation times the number of ρ."""
    factorise = partial(splu, diag_pivot_thresh=0, options={"SymmetricMode": True})
    whole = sp.csc_array(sp.eye_array(matrix.shape[0]) - RHO[-1] * matrix)
    first, factor = timed(factorise, whole, permc_spec="MMD_AT_PLUS_A")
    order = np.argsort(factor.perm_c)
    ordered = [sp.csc_array(whole[order][:, order], dtype=kind) for kind in (np.float32, float)]
    later = min(timed(factorise, each, permc_spec="NATURAL")[0] for each in ordered)
    return first + (len(RHO) - 1) * min(first, later)


class Imate:
    """For the ρ of one sign. A degree's bias is found by running the same probes for longer."""

    def __init__(self, matrix: sp.csr_array, sign: int, variances: np.ndarray, n_threads: int):
        chosen, single = sign * RHO > 0, sp.csr_matrix(-sign * matrix, dtype=np.float32)
        self.function, self.q = imate.AffineMatrixFunction(single), list(sign / RHO[chosen])
        self.variances, self.n_threads = variances[chosen], n_threads
        values = np.array([self.logdet(degree, 2, 1) for degree in DEGREES])
        self.biases = abs(values - values[-1])

    def logdet(self, degree: int, n_probes: int, n_threads: int) -> np.ndarray:
        logdet = partial(imate.logdet, parameters=self.q)
        return run_imate(logdet, self.function, degree, n_probes, n_threads, seed=0)

    def seconds(self, tolerance: float, z: int) -> float:
        """The bias may count once beside z deviations, or within the root mean square."""
        left = np.maximum(tolerance - self.biases, 0) ** 2
        allowed = np.maximum(left, tolerance**2 - (z * self.biases) ** 2) / z**2
        with np.errstate(divide="ignore"):
            n_probes = np.ceil(self.variances / allowed).max(axis=1)
        best, n_timed = np.argmin(n_probes * DEGREES), TIMED_PROBES * self.n_threads
        seconds = best_time(self.logdet, DEGREES[best], n_timed, self.n_threads, repeats=2)
        return seconds * n_probes[best] / n_timed
