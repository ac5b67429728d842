"""Generated graphs whose spectra are known, and how far an estimate is from one."""

from functools import cache, reduce
from typing import NamedTuple

import networkx as nx
import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph

import kforest as kf


class Known(NamedTuple):
    w: sp.csr_array
    eigenvalues: np.ndarray
    laplacian: str = "combinatorial"

    @property
    def graph(self):
        return kf.as_graph(self.w, laplacian=self.laplacian)

    @property
    def n_zero(self):
        return csgraph.connected_components(self.w)[0]


def adjacency(network, weights=lambda rng, m: np.ones(m)):
    w = sp.triu(nx.to_scipy_sparse_array(network, dtype=float, weight=None))
    w.data = weights(np.random.default_rng(0), w.nnz)
    return sp.csr_array(w + w.T)


def log_normal(sigma):
    return lambda rng, m: rng.lognormal(0, sigma, m)


def heavy(count, weight):
    return lambda rng, m: np.where(rng.permutation(m) < count, weight, 1.0)


def exact_eigenvalues(w, laplacian="combinatorial"):
    w = sp.csr_array(w, dtype=float)
    values = np.linalg.eigvalsh(csgraph.laplacian(w, normed=laplacian == "normalized").toarray())
    values[: csgraph.connected_components(w)[0]] = 0
    return values


def diagonalised(w, laplacian="combinatorial"):
    return Known(w, exact_eigenvalues(w, laplacian), laplacian)


def product(*factors):
    """The eigenvalues of a Cartesian product are the sums of its factors'."""
    return reduce(
        lambda a, b: Known(
            sp.csr_array(sp.kronsum(a.w, b.w)),
            np.sort(np.add.outer(a.eigenvalues, b.eigenvalues).ravel()),
        ),
        factors,
    )


def path(n):
    w = sp.csr_array(sp.diags_array([np.ones(n - 1)] * 2, offsets=[1, -1]))
    return Known(w, 4 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2)


def small(network, *weights):
    return diagonalised(adjacency(network, *weights))


def planted(k, size, inside, outside):
    """k communities, in which a node has about so many neighbours inside and outside."""
    chances = inside / size, outside / (k * size)
    return adjacency(nx.planted_partition_graph(k, size, *chances, seed=0))


def with_hubs(n, m):
    return nx.powerlaw_cluster_graph(n, m, 0.3, seed=0)


CATALOGUE = {
    "tree": lambda: small(nx.barabasi_albert_graph(2200, 1, seed=0)),
    "stiff grid": lambda: small(nx.grid_2d_graph(47, 47), log_normal(3)),
    "sparse, normalized": lambda: diagonalised(
        adjacency(nx.gnm_random_graph(2600, 2600, seed=0)), "normalized"
    ),
    "communities": lambda: diagonalised(planted(20, 120, 18, 6)),
    "hubs": lambda: small(with_hubs(2400, 8)),
    "heavy edges": lambda: small(nx.gnm_random_graph(2200, 22_000, seed=0), heavy(5, 1e6)),
    "hypercube": lambda: product(*[path(2)] * 13),
    "plane": lambda: product(path(420), path(400)),
    "hubs along a path": lambda: product(small(with_hubs(700, 3)), path(100)),
}


@cache
def known(name):
    return CATALOGUE[name]()


def errors(spectrum, case):
    """The mean |log ratio| of the positive eigenvalues: of all, and from rank 20 to a tenth."""
    gaps = abs(np.log(spectrum.eigenvalues()[case.n_zero :] / case.eigenvalues[case.n_zero :]))
    return gaps.mean(), gaps[np.geomspace(20, len(gaps) / 10, 40).astype(int)].mean()


def band(spectrum, exact):
    """Coverage and mean width, beside eigenvalues of evenly spaced and of log-spaced ranks."""
    positive = exact[exact > 1e-12 * exact[-1]]
    last = len(positive) - 1
    ranks = np.r_[np.linspace(0, last, 100), np.geomspace(1, last / 10 + 1, 50) - 1].astype(int)
    t = np.outer([0.98, 1.02], positive[ranks]).ravel()
    lower, upper = spectrum.cdf_interval(t)
    truth = np.searchsorted(exact, t, side="right") / len(exact)
    return np.mean((lower - 1e-9 <= truth) & (truth <= upper + 1e-9)), np.mean(upper - lower)
