"""The graphs, which are generated here or shipped with PyGSP.

None of the large ones is a real network. They are circulants, Cartesian products and a balanced
tree, chosen because their spectra are known exactly.
"""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pygsp
import scipy.sparse as sp
from scipy.spatial import Delaunay, KDTree

BLOCK = 2**15  # entries built at a time, so that a huge graph needs no large temporaries


class Case(NamedTuple):
    """A symmetric adjacency matrix and all eigenvalues of D − W, ascending."""

    adjacency: sp.csr_array
    eigenvalues: np.ndarray


def canonical(adjacency: Any) -> sp.csr_array:
    """Float64 weights and sorted int32 indices, which every library reads without converting."""
    w = sp.csr_array(adjacency, dtype=float)
    w.sum_duplicates()
    w.eliminate_zeros()
    w.indices, w.indptr = np.asarray(w.indices, np.int32), np.asarray(w.indptr, np.int32)
    return w


def laplacian(adjacency: sp.csr_array) -> sp.csr_array:
    return sp.csr_array(sp.diags_array(adjacency.sum(axis=1, dtype=float)) - adjacency)


def edges(adjacency: sp.csr_array) -> np.ndarray:
    """The two ends of each edge, a row an edge."""
    return np.column_stack(sp.triu(adjacency).nonzero())


def low_q(adjacency: sp.csr_array) -> float:
    """The mean degree / 100, at which a forest has large trees and so takes many steps."""
    return adjacency.sum() / adjacency.shape[0] / 100


def diagonalised(adjacency: sp.csr_array) -> Case:
    return Case(adjacency, np.linalg.eigvalsh(laplacian(adjacency).toarray()))


def circulant_matrix(n: int, offsets: np.ndarray, weights: Any = 1.0) -> sp.csr_array:
    """Node x is joined to x ± each offset, with that offset's weight."""
    weights = np.tile(np.broadcast_to(weights, len(offsets)), 2)
    offsets = np.r_[offsets, n - offsets]
    columns, data = np.empty((n, len(offsets)), np.int32), np.empty((n, len(offsets)))
    n_rows = BLOCK // len(offsets)
    for start in range(0, n, n_rows):
        stop = min(start + n_rows, n)
        block = (np.arange(start, stop)[:, None] + offsets) % n
        columns[start:stop], data[start:stop] = np.sort(block), weights[np.argsort(block)]
    starts = np.arange(0, columns.size + 1, len(offsets), dtype=np.int32)
    return sp.csr_array((data.ravel(), columns.ravel(), starts), shape=(n, n))


def circulant(n: int, offsets: np.ndarray) -> Case:
    """The spectrum is a Fourier transform."""
    eigenvalues = 2 * (len(offsets) - np.fft.fft(np.bincount(offsets, minlength=n)).real)
    return Case(circulant_matrix(n, offsets), np.sort(eigenvalues))


def ring(n: int) -> Case:
    return circulant(n, np.array([1]))


def path(n: int) -> Case:
    return Case(from_networkx(nx.path_graph(n)), 2 - 2 * np.cos(np.pi * np.arange(n) / n))


def torus(side: int) -> Case:
    return product(ring(side), ring(side))


def binary_tree(depth: int) -> Case:
    """An eigenvector is constant on each level of a subtree, and opposite on its sibling's."""
    children = np.arange(1, 2 ** (depth + 1) - 1)
    w = sp.coo_array(
        (np.ones(len(children)), (children, (children - 1) // 2)), [children[-1] + 1] * 2
    )
    levels = np.diag(np.r_[2, np.full(depth - 1, 3), 1]) - 2**0.5 * np.eye(depth + 1, k=-1)
    parts = (
        np.linalg.eigvalsh(levels[top:, top:]).repeat(2 ** max(top - 1, 0))
        for top in range(depth + 1)
    )
    return Case(canonical(w + w.T), np.sort(np.concatenate(list(parts))))


def random_offsets(n: int, degree: int) -> np.ndarray:
    return 1 + np.random.default_rng(0).choice(n // 2 - 1, degree // 2, replace=False)


def random_circulant(n: int, degree: int) -> Case:
    return circulant(n, random_offsets(n, degree))


def product(a: Case, b: Case) -> Case:
    """The Cartesian product, whose eigenvalues are the pairwise sums."""
    sums = np.add.outer(a.eigenvalues, b.eigenvalues).ravel()
    return Case(canonical(sp.kronsum(a.adjacency, b.adjacency, format="csr")), np.sort(sums))


def shuffled(case: Case) -> Case:
    """Renumber the nodes at random, which removes all memory locality."""
    order = np.random.default_rng(0).permutation(len(case.eigenvalues))
    return Case(canonical(case.adjacency[order][:, order]), case.eigenvalues)


def internet(n: int) -> sp.csr_array:
    """Hubs among many leaves: a model of the graph of autonomous systems."""
    return from_networkx(nx.random_internet_as_graph(n, seed=0))


def social(n: int, n_groups: int = 10, mean_degree: float = 44) -> sp.csr_array:
    """Log-normal degrees, in groups that keep all but a fiftieth of their edges inside."""
    rng = np.random.default_rng(0)
    activity = rng.lognormal(sigma=1.1, size=n)
    group = np.arange(n) * n_groups // n
    affinity = np.where(group[:, None] == group, n_groups, 0.02)
    chance = np.outer(activity, activity) * affinity
    links = np.triu(rng.random((n, n)) < chance * (mean_degree * n / chance.sum()), 1)
    return canonical(links | links.T)


def nearest_neighbours(n: int, n_neighbours: int = 10, n_dimensions: int = 6) -> sp.csr_array:
    """Of random points, numbered as in a k-d tree, which gives every method some locality."""
    points = np.random.default_rng(0).random((n, n_dimensions))
    points = points[KDTree(points).indices]
    heads = KDTree(points).query(points, n_neighbours + 1)[1][:, 1:].ravel()
    arcs = sp.csr_array((np.ones(len(heads)), (np.arange(n).repeat(n_neighbours), heads)), (n, n))
    return canonical(arcs.maximum(arcs.T))


def mesh(n: int) -> sp.csr_array:
    """The Delaunay triangulation of random points in a square."""
    starts, neighbours = Delaunay(np.random.default_rng(0).random((n, 2))).vertex_neighbor_vertices
    return canonical(sp.csr_array((np.ones(len(neighbours)), neighbours, starts)))


def routes(n: int, mean_degree: float = 20) -> sp.csr_array:
    """Counts of trips between places of very unequal size, as in an airline network."""
    rng = np.random.default_rng(0)
    size = 0.5 + rng.lognormal(sigma=1.7, size=n)
    trips = np.triu(rng.poisson(np.outer(size, size) * (mean_degree * n / size.sum() ** 2)), 1)
    return canonical(trips + trips.T)


def log_normal(adjacency: sp.csr_array, sigma: float = 2) -> sp.csr_array:
    """The same edges, with weights over several orders of magnitude: heavy ones trap a walk."""
    upper = sp.triu(adjacency)
    upper.data = np.random.default_rng(0).lognormal(sigma=sigma, size=upper.nnz)
    return canonical(upper + upper.T)


def from_networkx(graph: nx.Graph) -> sp.csr_array:
    return canonical(nx.to_scipy_sparse_array(graph, weight=None))


def from_pygsp(name: str, *args: Any, **options: Any) -> sp.csr_array:
    with warnings.catch_warnings():
        # SciPy's, when PyGSP builds its own Laplacian of a graph with integer weights.
        warnings.filterwarnings("ignore", "Input has data type int64", FutureWarning)
        return canonical(getattr(pygsp.graphs, name)(*args, **options).W)


def karate() -> sp.csr_array:
    return from_networkx(nx.karate_club_graph())


def tiny(count: int) -> list[nx.Graph]:
    """Graphs of 10 to 100 nodes, as in a data set for classification: five kinds in turn."""
    rng = np.random.default_rng(0)

    def molecule(n: int) -> nx.Graph:
        """A tree, with a few rings."""
        graph = nx.Graph((x, int(rng.integers(max(x - 3, 0), x))) for x in range(1, n))
        graph.add_edges_from((x, x + 5) for x in range(0, n - 5, 12))
        return graph

    def weighted(n: int) -> nx.Graph:
        graph = nx.watts_strogatz_graph(n, 4, 0.2, seed=rng)
        nx.set_edge_attributes(graph, {edge: rng.lognormal() for edge in graph.edges}, "weight")
        return graph

    kinds = (
        molecule,
        weighted,
        lambda n: nx.gnm_random_graph(n, n * n // 8, seed=rng),
        lambda n: nx.gnm_random_graph(n, n, seed=rng),  # in pieces, with isolated nodes
        lambda n: nx.barabasi_albert_graph(n, 2, seed=rng),
    )
    return [kinds[i % len(kinds)](int(rng.integers(10, 101))) for i in range(count)]


Catalogue = dict[str, Callable[[], Case]]

_SMALL_MATRICES: dict[str, Callable[[], sp.csr_array]] = {
    "minnesota": lambda: from_pygsp("Minnesota"),
    "bunny": lambda: from_pygsp("Bunny"),
    "sensor": lambda: from_pygsp("Sensor", 2000, seed=0),
    "barabasi-albert": lambda: from_networkx(nx.barabasi_albert_graph(2000, 3, seed=0)),
    "erdos-renyi": lambda: from_networkx(nx.gnm_random_graph(2000, 4000, seed=0)),
    "small-world": lambda: from_networkx(nx.watts_strogatz_graph(2000, 6, 0.05, seed=0)),
    "communities": lambda: from_networkx(nx.planted_partition_graph(40, 50, 0.4, 5e-4, seed=0)),
    "internet": lambda: internet(2000),
    "social": lambda: social(2000),
    "mesh": lambda: mesh(2000),
    "weighted": lambda: routes(2000),
    "log-normal": lambda: log_normal(mesh(2000)),
    "comet": lambda: from_pygsp("Comet", 2000, 500),
    "balanced tree": lambda: from_networkx(nx.balanced_tree(2, 10)),
}

# Thousands of nodes: too many for the default call to diagonalise.
SMALL: Catalogue = {
    name: cache(lambda make=make: diagonalised(make())) for name, make in _SMALL_MATRICES.items()
} | {"torus": lambda: torus(71), "path": lambda: path(5000)}

# A product with a ring of this length keeps the shape of the degrees, and a known spectrum.
RING_LENGTHS = {"internet": 320, "social": 120, "mesh": 425, "weighted": 250}


@cache
def large(quick: bool) -> Catalogue:
    """Graphs of millions of edges, each built once; if `quick`, a twenty-fifth of the size."""
    scale = 25 if quick else 1
    makers: Catalogue = {
        "torus": lambda: torus(round(1000 / scale**0.5)),
        "expander": lambda: shuffled(random_circulant(1_000_000 // scale, 16)),
        "dense": lambda: random_circulant(50_000 // scale, 600),
    } | {
        name: lambda name=name: product(SMALL[name](), ring(RING_LENGTHS[name] // scale))
        for name in RING_LENGTHS
    }
    return {name: cache(make) for name, make in makers.items()}


def slowly_mixing(quick: bool) -> Catalogue:
    """More large graphs, whose spectra reach far down. The stiff one is a grid with weights."""
    side, depth, length = (34, 14, 140) if quick else (100, 18, 700)
    return {
        "3-D grid": lambda: product(product(path(side), path(side)), path(side)),
        "tree": lambda: binary_tree(depth),
        "stiff": lambda: product(*[diagonalised(log_normal(path(length).adjacency))] * 2),
    }
