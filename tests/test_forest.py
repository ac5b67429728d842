"""One forest against the exact law. Each statistical check has a false-alarm rate of 1e-6."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from laws import follows_law, has_mean, within_error
from strategies import laplacians, q_values, seeds, weighted_graphs

import kforest as kf
from kforest._kernels.stacks import Stacks
from kforest.analysis import exact
from kforest.sampling.limits import MAX_STEPS

PAW = np.array([[0, 1, 3, 0], [1, 0, 0.5, 0], [3, 0.5, 0, 2], [0, 0, 2, 0]])


def forests(graph, q, seed, count=2000):
    rng = np.random.default_rng(seed)
    return [kf.sample_forest(graph, q, rng=rng) for _ in range(count)]


def parents(sample):
    return [tuple(forest.parent.tolist()) for forest in sample]


@given(weighted_graphs(max_nodes=4), laplacians, q_values, seeds)
def test_forests_follow_the_enumerated_law(weights, laplacian, q, seed):
    graph = kf.as_graph(weights, laplacian=laplacian)
    assert follows_law(parents(forests(graph, q, seed)), exact.enumerate_forests(graph, q))


@given(weighted_graphs(max_nodes=5), laplacians, q_values)
def test_the_weights_of_all_forests_add_up_to_the_determinant(weights, laplacian, q):
    graph = kf.as_graph(weights, laplacian=laplacian)
    total = sum(exact.enumerate_forests(graph, q).values())
    assert np.log(total) == pytest.approx(exact.log_partition_function(graph, q), abs=1e-9)


@given(weighted_graphs(), laplacians, q_values, seeds)
def test_roots_and_arrows_follow_their_laws(weights, laplacian, q, seed):
    graph = kf.as_graph(weights, laplacian=laplacian)
    sample = forests(graph, q, seed)
    counts = [len(forest.roots) for forest in sample]
    assert follows_law(counts, dict(enumerate(exact.root_count_law(graph, q))))
    roots_of_0 = [int(forest.root[0]) for forest in sample]
    assert follows_law(roots_of_0, dict(enumerate(exact.kernel(graph, q)[0])))

    # Where cycles are rare, a sample may show too few for its own standard error to be trusted.
    arrows, expected = [forest.n_arrows for forest in sample], exact.expected_arrows(graph, q)
    stderr = max(np.std(arrows) / np.sqrt(len(arrows)), 4 / len(arrows))
    assert within_error(np.mean(arrows), stderr, expected)
    assert expected <= exact.arrows_bound(graph, q) * (1 + 1e-12)


@pytest.mark.parametrize(
    ("weights", "laplacian", "q"),
    [(PAW, "combinatorial", 2), (PAW > 0, "combinatorial", 1), (PAW, "normalized", 1)],
    ids=["another q", "weights ignored", "another Laplacian"],
)
def test_a_wrong_sampler_is_rejected(weights, laplacian, q):
    sample = forests(kf.as_graph(weights, laplacian=laplacian), q, 0)
    assert not follows_law(parents(sample), exact.enumerate_forests(PAW, 1))
    counts = [len(forest.roots) for forest in sample]
    assert not follows_law(counts, dict(enumerate(exact.root_count_law(PAW, 1))))
    roots_of_0 = [int(forest.root[0]) for forest in sample]
    assert not follows_law(roots_of_0, dict(enumerate(exact.kernel(PAW, 1)[0])))
    assert not has_mean([forest.n_arrows for forest in sample], exact.expected_arrows(PAW, 1))


@given(weighted_graphs(max_nodes=12), laplacians, q_values, seeds, st.data())
def test_any_order_of_walks_pops_the_same_items(weights, laplacian, q, key, data):
    graph = kf.as_graph(weights, laplacian=laplacian)
    order = np.array(data.draw(st.permutations(range(graph.n_nodes))), np.int32)
    plain, shuffled = (Stacks(graph.operator.compiled, MAX_STEPS) for _ in range(2))
    plain.sample(key, q)
    shuffled.sample(key, q, order=order)
    np.testing.assert_array_equal(shuffled.arrays, plain.arrays)
    assert shuffled.n_popped == plain.n_popped


@given(weighted_graphs(max_nodes=12), laplacians, q_values, seeds)
def test_parents_lead_along_edges_to_the_root(weights, laplacian, q, seed):
    forest = kf.sample_forest(kf.as_graph(weights, laplacian=laplacian), q, rng=seed)
    children = np.flatnonzero(forest.parent >= 0)
    assert (weights[children, forest.parent[children]] > 0).all()
    position = np.arange(len(weights))
    for _ in weights:
        position = np.where(forest.parent[position] < 0, position, forest.parent[position])
    np.testing.assert_array_equal(position, forest.root)
    np.testing.assert_array_equal(np.unique(forest.root), forest.roots)


@pytest.mark.parametrize(
    "row",
    [
        np.random.default_rng(0).lognormal(0, 2, 500),
        np.geomspace(1e-30, 1, 300),
        np.r_[np.ones(400), 400],
        np.r_[1e-9, np.ones(99)],
        1 + 1e-15 * np.arange(50),
        np.ones(77),
    ],
    ids=["log-normal", "thirty decades", "one heavy", "one light", "nearly equal", "equal"],
)
def test_arrows_from_a_wide_row_follow_its_weights(row):
    # With every leaf of a star a root, the hub's first arrow stays.
    star = kf.as_graph(sp.block_array([[None, sp.csr_array([row])], [sp.csr_array([row]).T, None]]))
    stacks = Stacks(star.operator.restricted(np.arange(len(row) + 1) == 0).compiled, MAX_STEPS)
    arrows = []
    for key in np.random.default_rng(1).integers(2**63, size=20_000).tolist():
        stacks.sample(key, 1e-300)
        arrows.append(int(stacks.arrays[0][0]))
    assert follows_law(arrows, dict(enumerate(row, 1)))
    tilted = row * np.linspace(0.5, 1.5, len(row)) ** np.log(row.max() / row.min() + 2)
    assert not follows_law(arrows, dict(enumerate(tilted, 1)))


@given(weighted_graphs(), laplacians, q_values, seeds, st.sampled_from([1e-100, 1e100]))
def test_units_change_nothing(weights, laplacian, q, seed, unit):
    # A power of two scales without rounding, so that the alias tables stay the same.
    unit = 2.0 ** np.round(np.log2(unit))
    graph = kf.as_graph(weights, laplacian=laplacian)
    scaled = kf.as_graph(weights * unit, laplacian=laplacian)
    scaled_q = q * unit if laplacian == "combinatorial" else q
    assert parents(forests(scaled, scaled_q, seed, 5)) == parents(forests(graph, q, seed, 5))


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_the_law_holds_in_extreme_units(unit):
    sample = forests(kf.as_graph(PAW * unit), unit, 0)
    assert follows_law(parents(sample), exact.enumerate_forests(PAW, 1))


@given(weighted_graphs(), q_values, seeds)
def test_64_bit_indices_give_the_same_forests(weights, q, seed):
    wide = sp.csr_array(weights)
    wide.indptr, wide.indices = wide.indptr.astype(np.int64), wide.indices.astype(np.int64)
    assert parents(forests(wide, q, seed, 3)) == parents(forests(weights, q, seed, 3))


def test_exports_keep_the_labels():
    graph = nx.Graph([("b", (1, 2)), ((1, 2), 7), (7, "a")])
    graph.add_node("alone")
    forest = kf.sample_forest(graph, 0.01, rng=0)
    labels = list(graph)
    edges = {(labels[x], labels[y]) for x, y in enumerate(forest.parent) if y >= 0}
    assert len(edges) == 3
    assert list(forest.to_networkx()) == labels
    assert set(forest.to_networkx().edges) == edges
    exported = forest.to_igraph()
    assert exported.vs["name"] == labels
    assert {(labels[x], labels[y]) for x, y in exported.get_edgelist()} == edges
