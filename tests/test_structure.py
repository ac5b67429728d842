"""What is read off a graph without sampling: its validity, components, twins and traces."""

from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.sparse import csgraph
from strategies import laplacians, seeds, weighted_graphs

import kforest as kf
from kforest._kernels.bins import histogram, stratified_sample
from kforest._kernels.scan import scan
from kforest._kernels.twins import find_twins
from kforest.estimate.dense import diagonalise
from kforest.estimate.model import local_densities, measure_traces

BLOCK = 1024  # rows that the scan takes at a time


@st.composite
def graphs_with_twins(draw):
    """Some nodes are cloned into classes, joined among themselves or not, then all are shuffled."""
    w = draw(weighted_graphs(min_nodes=2, max_nodes=6).filter(np.any))
    sizes = [draw(st.integers(1, 4)) for _ in w]
    np.fill_diagonal(w, [draw(st.sampled_from([0, 0, 1, 0.375, 7])) for _ in w])
    origin = draw(st.permutations(np.repeat(np.arange(len(w)), sizes).tolist()))
    return w[np.ix_(origin, origin)] * (1 - np.eye(len(origin)))


def dense_laplacian(w, laplacian):
    return csgraph.laplacian(sp.csr_array(w), normed=laplacian == "normalized").toarray()


def followers(w):
    operator = kf.as_graph(w).operator
    return sorted(find_twins(operator.compiled, operator.fingerprints)[0])


def are_twins(w, x, y):
    return w[x].any() and np.array_equal(np.delete(w[x], [x, y]), np.delete(w[y], [x, y]))


@settings(max_examples=60)
@given(graphs_with_twins(), laplacians)
def test_the_quotient_and_the_twins_share_out_the_spectrum(w, laplacian):
    quotient = kf.as_graph(w, laplacian=laplacian).operator.without_twins()
    root = quotient.masses**-0.5
    a = np.diag(quotient.diagonal) - quotient.adjacency.toarray() * root * root[:, None]
    values = np.r_[np.linalg.eigvalsh(a), quotient.deflated, np.zeros(len(w))]
    exact = np.linalg.eigvalsh(dense_laplacian(w, laplacian))
    np.testing.assert_allclose(np.sort(values)[-len(w) :], exact, atol=1e-12)
    assert len(quotient.deflated) == len(followers(w))


@settings(max_examples=60)
@given(graphs_with_twins())
def test_no_twin_is_missed_that_its_fingerprint_sets_apart(w):
    """Nodes of one clique that have the same weights in another order may hide each other."""
    pairs, closed = list(combinations(range(len(w)), 2)), (w + np.eye(len(w))) > 0
    alike = [
        (x, y)
        for x, y in pairs
        if w[x].any()
        and sorted(w[x]) == sorted(w[y])
        and (np.array_equal(closed[x], closed[y]) or np.array_equal(w[x] > 0, w[y] > 0))
    ]
    assume(all(are_twins(w, x, y) for x, y in alike))
    assert set(followers(w)) == {y for x, y in pairs if are_twins(w, x, y)}


@pytest.mark.parametrize("join", [0, 1, 3])
def test_nodes_that_differ_in_the_last_bit_of_a_weight_are_no_twins(join):
    w = np.zeros((4, 4))
    w[0, 1], w[0, 2], w[1, 2], w[2, 3] = join, 2, 2, 5
    assert followers(w + w.T) == [1]
    w[1, 2] = np.nextafter(2, 3)
    assert not followers(w + w.T)


def test_twins_are_found_among_others_that_have_their_neighbours_but_not_their_weights():
    """In one clique, 0 and 1 are a pair, and so are 2 and 3. All four have the same weights."""
    w = np.array([[0, 1, 2, 2], [1, 0, 2, 2], [2, 2, 0, 1], [2, 2, 1, 0]])
    assert followers(w) == [1, 3]


@given(graphs_with_twins(), laplacians)
def test_a_part_sees_its_own_components_only(w, laplacian):
    graph = kf.as_graph(sp.block_diag([w, 3 * w, np.zeros((1, 1))]), laplacian=laplacian)
    chosen = np.isin(np.arange(graph.n_components), graph.components[: len(w)])
    part = graph.operator.of_components(chosen & (graph.operator.component_sizes > 1)).scaled()
    eigenvalues = np.linalg.eigvalsh(dense_laplacian(w, laplacian)) / part.unit
    eigenvalues = eigenvalues[np.count_nonzero(~w.any(axis=1)) :]
    assert part.size == len(eigenvalues)
    assert eigenvalues[-1] - 1e-12 <= part.upper_edge <= 1

    traces = measure_traces(part)
    np.testing.assert_allclose(traces.values, traces.functions(eigenvalues).sum(axis=1))
    peaks = local_densities(part)
    assert peaks.weights.sum() == pytest.approx(part.size)
    assert np.all(peaks.means > 0)
    assert np.all(peaks.variances >= 0)


@settings(max_examples=60)
@given(st.integers(1, 3000), st.floats(0, 1.5), seeds)
def test_components_are_scipys(n, density, seed):
    ends = np.random.default_rng(seed).integers(n, size=(2, int(density * n)))
    w = sp.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(n, n))
    graph = kf.as_graph(w + w.T)
    count, labels = csgraph.connected_components(w, directed=False)
    assert graph.n_components == count
    np.testing.assert_array_equal(graph.components, labels)


def test_components_of_every_graph_on_five_nodes():
    upper = np.triu_indices(5, 1)
    for edges in range(1 << 10):
        w = np.zeros((5, 5))
        w[upper] = (edges >> np.arange(10)) & 1
        reach = np.linalg.matrix_power(w + w.T + np.eye(5), 4) > 0
        labels = kf.as_graph(sp.csr_array(w + w.T)).components
        np.testing.assert_array_equal(labels[:, None] == labels, reach)


@given(st.lists(weighted_graphs(max_nodes=4), min_size=1, max_size=5), laplacians, seeds)
def test_chosen_components_are_diagonalised(blocks, laplacian, seed):
    rng, w = np.random.default_rng(seed), sp.block_diag(blocks).toarray()
    order = rng.permutation(len(w))
    w = w[np.ix_(order, order)]
    graph = kf.as_graph(w, laplacian=laplacian)
    chosen = rng.random(graph.n_components) < 0.7
    chosen[0] = True
    inside = chosen[graph.components]
    exact = np.linalg.eigvalsh(dense_laplacian(w, laplacian)[np.ix_(inside, inside)])
    values = diagonalise(graph.operator, chosen).eigenvalues()
    np.testing.assert_allclose(np.sort(values), exact, atol=1e-12)
    assert np.count_nonzero(values == 0) == chosen.sum()


class Rows:
    """CSR arrays to damage, of a graph that spans three blocks. Some rows may be `empty`."""

    def __init__(self, weighted, empty):
        n, rng = 2 * BLOCK + 9, np.random.default_rng(0)
        ends = rng.integers(n, size=(2, 4 * n))
        ends = ends[:, (ends[0] != ends[1]) & ~np.isin(ends, empty).any(axis=0)]
        w = sp.csr_array((rng.uniform(1, 2, ends.shape[1]), tuple(ends)), shape=(n, n))
        self.w, self.weighted = sp.csr_array(w + w.T), weighted
        self.w.sort_indices()
        seams = np.add.outer([0, BLOCK, 2 * BLOCK, n], np.arange(-3, 3)).ravel()
        self.rows = [x for x in seams if 0 <= x < n]

    def scan(self, change=None):
        """Scan with some rows replaced by lists of (neighbour, weight)."""
        offsets, entries = self.w.indptr.astype(np.int64), np.c_[self.w.indices, self.w.data]
        for x, row in (change or {}).items():
            first, last = offsets[x : x + 2]
            entries = np.r_[entries[:first], np.reshape(row, (-1, 2)), entries[last:]]
            offsets[x + 1 :] += len(row) - (last - first)
        weights = entries[:, 1].copy() if self.weighted else 1.5
        return scan(offsets, entries[:, 0].astype(np.int32), weights)

    def __getitem__(self, x):
        entries = slice(*self.w.indptr[x : x + 2])
        return list(zip(self.w.indices[entries], self.w.data[entries], strict=True))


@pytest.fixture(
    params=[(w, e) for w in (False, True) for e in ([], [0, BLOCK - 1, BLOCK, 2 * BLOCK + 8])],
    ids=["plain", "gaps", "weighted", "weighted-gaps"],
)
def rows(request):
    return Rows(*request.param)


def test_the_scan_accepts_a_clean_graph_and_sums_its_rows(rows):
    degrees, _ = rows.scan({x: rows[x] for x in rows.rows})
    expected = rows.w.sum(axis=1) if rows.weighted else 1.5 * np.diff(rows.w.indptr)
    np.testing.assert_allclose(degrees, expected)


def test_the_scan_rejects_each_asymmetric_entry(rows):
    for x in rows.rows:
        row = rows[x]
        for y in set(rows.rows) - {x} - set(dict(row)):
            assert rows.scan({x: sorted([*row, (y, 1)])}) is None
        for i, (y, weight) in enumerate(row):
            assert rows.scan({x: row[:i] + row[i + 1 :]}) is None
            for other in (np.nextafter(weight, 9), 2 * weight) if rows.weighted else ():
                assert rows.scan({x: [*row[:i], (y, other), *row[i + 1 :]]}) is None


def test_the_scan_rejects_each_symmetric_fault(rows):
    for x in rows.rows:
        row = rows[x]
        assert rows.scan({x: sorted([*row, (x, 1)])}) is None
        for i, (y, weight) in enumerate(row):
            twice = {x: sorted([*row, (y, weight)]), y: sorted([*rows[y], (x, weight)])}
            assert rows.scan(twice) is None
            if i:
                assert rows.scan({x: [*row[: i - 1], row[i], row[i - 1], *row[i + 1 :]]}) is None


def test_the_scan_rejects_every_small_asymmetric_pattern():
    off_diagonal = np.nonzero(1 - np.eye(4))
    for arcs in range(1 << 12):
        w = np.zeros((4, 4))
        w[off_diagonal] = (arcs >> np.arange(12)) & 1
        offsets, neighbours = np.append(0, w.sum(axis=1).cumsum()), np.nonzero(w)[1]
        sums = scan(offsets.astype(np.int64), neighbours.astype(np.int32), 1.0)
        assert (sums is not None) == np.array_equal(w, w.T)


@pytest.mark.parametrize("bad", [0, -1, np.nan, np.inf, 1e308])
def test_the_scan_rejects_bad_weights(bad):
    offsets, neighbours = np.arange(3, dtype=np.int64), np.array([1, 0], np.int32)
    assert scan(offsets, neighbours, float(bad)) is None
    assert scan(offsets, neighbours, np.full(2, float(bad))) is None


def spread_values(seed, octaves, n=5000):
    rng = np.random.default_rng(seed)
    return 2 ** rng.uniform(-octaves, 0, n) * (rng.random(n) < 0.9)


@given(seeds, st.floats(0, 60))
def test_a_histogram_keeps_each_value_to_a_hundredth(seed, octaves):
    values = spread_values(seed, octaves)
    means, sizes = histogram(values)
    assert means @ sizes == pytest.approx(values.sum())
    binned = np.repeat(means, sizes.astype(int))
    np.testing.assert_allclose(binned, np.sort(values[values > 0]), rtol=1 / 128)


@given(seeds, st.floats(0, 60), st.floats(1e-4, 2))
def test_a_stratified_sample_stands_for_every_bin(seed, octaves, fraction):
    values = spread_values(seed, octaves)
    positions, weights = stratified_sample(values, fraction)
    means, sizes = histogram(values)
    assert np.all(np.diff(positions) > 0)
    assert min(fraction, 1) * sizes.sum() <= len(positions) <= fraction * 5000 + 3 * len(sizes)
    assert weights.sum() == pytest.approx(sizes.sum())
    assert len(histogram(values[positions])[0]) == len(means)
    assert weights @ values[positions] ** -1 == pytest.approx(sizes @ means**-1, rel=1 / 128)
