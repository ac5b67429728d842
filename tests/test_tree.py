"""Spanning trees against enumeration. False alarms are as in `laws`."""

import gc
import itertools
import math
import weakref
from fractions import Fraction
from functools import partial

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from laws import follows_law, within_error
from strategies import laplacians, seeds, weighted_graphs

from kforest._kernels.reduction import Reducer
from kforest.quantities.determinants import log_spanning_trees
from kforest.sampling.core import core_of
from kforest.sampling.tree import sample_spanning_tree
from kforest.sources import as_graph


def tree_weights(matrix):
    """In rational numbers, which hold any range of weights."""
    edges = list(nx.from_numpy_array(matrix).edges)
    return {
        frozenset(map(frozenset, tree)): math.prod(Fraction(float(matrix[e])) for e in tree)
        for tree in itertools.combinations(edges, len(matrix) - 1)
        if len(set(itertools.chain(*tree))) == len(matrix) and nx.is_tree(nx.Graph(tree))
    }


def all_trees(matrix):
    weights = tree_weights(matrix)
    total = sum(weights.values())
    return {tree: float(weight / total) for tree, weight in weights.items()}


def log_total(matrix):
    total = sum(tree_weights(matrix).values())
    return math.log(total.numerator) - math.log(total.denominator)


@st.composite
def grown_graphs(draw, core_size, most_added, decades=(0, 1)):
    """A clique, grown by the inverses of the reductions, in a random order of the nodes."""
    graph, rng = nx.complete_graph(core_size), np.random.default_rng(draw(seeds))
    for x in range(core_size, core_size + draw(st.integers(1, most_added))):
        a, b = rng.permutation(list(graph.edges)[rng.integers(len(graph.edges))]).tolist()
        kind = rng.choice(["pendant", "series", "parallel"])
        graph.add_edges_from([(x, a)] if kind == "pendant" else [(x, a), (x, b)])
        if kind == "series":
            graph.remove_edge(a, b)
    matrix = np.triu(nx.to_numpy_array(graph, rng.permutation(len(graph)).tolist()))
    matrix *= 10 ** (draw(st.sampled_from(decades)) * rng.uniform(-0.5, 0.5, matrix.shape))
    return matrix + matrix.T


def weighted(graph, weights):
    matrix = nx.to_numpy_array(graph)
    for (x, y), weight in weights.items():
        matrix[x, y] = matrix[y, x] = weight
    return matrix


def assert_spans(tree, graph):
    children = np.flatnonzero(tree.parent >= 0)
    root = graph.degrees.argmax()
    assert tree.roots.tolist() == [root]
    assert (graph.adjacency[children, tree.parent[children]] > 0).all()
    ancestor = np.where(tree.parent < 0, root, tree.parent)
    for _ in range(graph.n_nodes.bit_length()):
        ancestor = ancestor[ancestor]
    assert (ancestor == root).all()
    assert (tree.root == root).all()


def sampled_trees(graph, seed, n=2000):
    rng = np.random.default_rng(seed)
    parents = (sample_spanning_tree(graph, rng=rng).parent.tolist() for _ in range(n))
    return [frozenset(frozenset(e) for e in enumerate(p) if e[1] >= 0) for p in parents]


@settings(max_examples=12)
@given(weighted_graphs(3, 5, connected=True), laplacians, seeds)
def test_a_tree_is_as_likely_as_it_is_heavy(matrix, laplacian, seed):
    trees = sampled_trees(as_graph(matrix, laplacian=laplacian), seed)
    assert follows_law(trees, all_trees(matrix))


def test_the_law_that_ignores_weights_is_rejected():
    matrix = np.array([[0, 1, 2], [1, 0, 1], [2, 1, 0]])
    assert not follows_law(sampled_trees(as_graph(matrix), 0), all_trees(np.sign(matrix)))


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_a_tree_keeps_the_labels_in_any_units(unit):
    graph = nx.grid_2d_graph(4, 5)
    nx.set_edge_attributes(graph, unit, "weight")
    tree = sample_spanning_tree(graph, rng=0)
    assert (tree.q, len(tree.roots)) == (0, 1)
    assert (tree.root == tree.roots[0]).all()
    exported = tree.to_networkx()
    assert list(exported) == list(graph)
    assert nx.is_tree(exported)
    assert all(graph.has_edge(*edge) for edge in exported.edges)
    assert tree.to_igraph().vs["name"] == list(graph)
    assert tree.to_igraph().is_tree(mode="in")


def test_one_node_is_a_tree():
    assert sample_spanning_tree(np.zeros((1, 1))).parent.tolist() == [-1]


def test_a_disconnected_graph_has_no_spanning_tree():
    with pytest.raises(ValueError, match="no spanning tree"):
        sample_spanning_tree(np.zeros((2, 2)))


@settings(max_examples=20)
@given(grown_graphs(2, 5, (0, 1, 600)) | grown_graphs(4, 3), seeds)
def test_a_lifted_tree_is_as_likely_as_it_is_heavy(matrix, seed):
    assert follows_law(sampled_trees(as_graph(matrix), seed), all_trees(matrix))


def test_a_lift_with_one_wrong_weight_is_rejected():
    graph = nx.complete_graph(4)
    nx.add_path(graph, [0, 4, 5, 1])
    matrix = weighted(graph, {(4, 5): 2})
    assert core_of(as_graph(matrix)).operator.n_nodes == 4
    trees = sampled_trees(as_graph(matrix), 0, 5000)
    assert follows_law(trees, all_trees(matrix))
    assert not follows_law(trees, all_trees(weighted(graph, {(4, 5): 4})))


@given(grown_graphs(2, 6, (0, 1, 600)))
def test_the_count_of_a_series_parallel_graph_is_exact(matrix):
    result = log_spanning_trees(matrix)
    assert (result.value, result.stderr) == (pytest.approx(log_total(matrix), abs=1e-10), 0)


@given(st.sampled_from([2, 4, 5]), st.data(), seeds)
def test_reductions_go_on_until_none_is_left(core_size, data, seed):
    graph = as_graph(data.draw(grown_graphs(core_size, 100)))
    nodes, _ = Reducer(graph.operator.compiled, 1).core()
    assert len(nodes) == (1 if core_size == 2 else core_size)
    assert_spans(sample_spanning_tree(graph, rng=seed), graph)
    result = log_spanning_trees(graph, n_samples=1000, rng=seed)
    laplacian = np.diag(graph.degrees) - graph.adjacency.toarray()
    assert within_error(result.value, result.stderr + 1e-9, np.linalg.slogdet(laplacian[1:, 1:])[1])


def test_subnormal_weights_keep_their_law():
    unit = math.ulp(0)
    matrix = np.zeros((5, 5))
    matrix[[0, 1, 2, 0, 0, 3], [1, 2, 3, 3, 2, 4]] = unit, 2 * unit, 3 * unit, unit, unit, 1
    matrix += matrix.T
    assert follows_law(sampled_trees(as_graph(matrix), 0), all_trees(matrix))
    assert log_spanning_trees(matrix).value == pytest.approx(log_total(matrix), abs=1e-9)


def test_light_edges_make_no_second_root():
    graph = as_graph(weighted(nx.complete_graph(5), {(x, 4): 1e-310 for x in range(4)}))
    assert_spans(sample_spanning_tree(graph, rng=0), graph)


def band(n, *offsets):
    upper = sp.diags_array([1.0] * len(offsets), offsets=offsets, shape=(n, n))
    return sp.csr_array(upper + upper.T)


@pytest.mark.parametrize(
    ("matrix", "log_count"),
    [
        (band(100_000, 1), 0),
        (band(100_000, 1, 99_999), math.log(100_000)),
        (
            sp.kronsum(band(50_000, 1), band(2, 1)),  # a ladder
            50_000 * math.log(2 + math.sqrt(3)) - math.log(12) / 2,
        ),
    ],
)
def test_long_series_parallel_graphs_need_no_walk(matrix, log_count):
    graph = as_graph(matrix)
    tree = sample_spanning_tree(graph, rng=0)
    assert_spans(tree, graph)
    assert tree.n_arrows == graph.n_nodes
    assert log_spanning_trees(graph).value == pytest.approx(log_count, rel=1e-9)


def test_a_root_beyond_a_light_edge_holds_up_no_walk():
    graph = nx.disjoint_union(nx.complete_graph(100), nx.star_graph(2))
    graph.add_edges_from([(100, 101), (100, 102)], weight=60)
    graph.add_edge(0, 100, weight=0.5)
    graph = as_graph(graph)
    tree = sample_spanning_tree(graph, rng=0)
    assert_spans(tree, graph)
    assert tree.n_arrows < 2000  # some 20,000 on average, for walks to the root itself


def test_a_graph_is_copied_only_where_that_saves_steps():
    grid = nx.grid_2d_graph(20, 20)
    graph = as_graph(grid)
    assert core_of(graph).operator.couplings is graph.operator.couplings
    grid.add_edge((9, 9), "a", weight=1e15)
    grid.add_edge((3, 3), "b", weight=1e30)
    graph = as_graph(grid)
    assert core_of(graph).operator.n_nodes == 396
    assert_spans(sample_spanning_tree(graph, rng=0), graph)


def test_the_core_lasts_as_long_as_the_graph_and_changes_no_tree():
    graph = as_graph(nx.lollipop_graph(5, 20))
    first, core = sample_spanning_tree(graph, rng=0), weakref.ref(core_of(graph))
    np.testing.assert_array_equal(sample_spanning_tree(graph, rng=0).parent, first.parent)
    assert core() is core_of(graph)
    del graph
    gc.collect()
    assert core() is None


@pytest.mark.parametrize("weight", [400, 1e15, 1e200])
def test_heavy_edges_in_a_core_keep_the_law(weight):
    matrix = weighted(
        nx.circular_ladder_graph(3), {(0, 3): 2 * weight, (1, 4): weight, (2, 5): 300}
    )
    graph = as_graph(matrix)
    capped = core_of(graph).capped
    assert len(capped.shares) == 2
    trees = sampled_trees(graph, 0, 4000)
    assert follows_law(trees, all_trees(matrix))
    assert not follows_law(trees, all_trees(capped.operator.adjacency.toarray()))


def test_a_tree_without_a_capped_edge_is_as_rare_as_it_should_be():
    matrix = weighted(nx.complete_graph(4), {(0, 1): 100, (2, 3): 60})
    graph = as_graph(matrix)
    assert core_of(graph).capped
    trees = sampled_trees(graph, 0, 10_000)
    law = all_trees(matrix)
    assert follows_law(trees, law)
    assert not follows_law(trees, law | {t: 2 * law[t] for t in law if frozenset((2, 3)) not in t})


@pytest.mark.parametrize("call", [sample_spanning_tree, partial(log_spanning_trees, n_samples=1)])
def test_heavy_clusters_in_a_core_are_refused(call):
    heavy = dict.fromkeys([(0, 1), (1, 2), (3, 4), (4, 5)], 1e15)
    with pytest.raises(ValueError, match="heavy edges among light ones"):
        call(weighted(nx.complete_graph(7), heavy))
