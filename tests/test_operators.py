"""Reading any symmetric matrix, and the exact answers for it."""

import pickle

import igraph as ig
import networkx as nx
import numpy as np
import pandas as pd
import pygsp
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import kforest as kf
from kforest.analysis import exact
from kforest.sources import registry
from kforest.sources.files import streams

SIGNED = np.array([[3, -2, 0, 0], [-2, 0, 0.5, 0], [0, 0.5, -1, 4], [0, 0, 4, 0]])
ROWS = [(0, 0, 3), (1, 0, -2), (1, 2, 0.5), (2, 2, -1), (2, 3, 4)]
DOMINANT = np.array([[3, -2, 0, 0], [-2, 3, -1, 0], [0, -1, 5, -4], [0, 0, -4, 4.5]])


def dense(source, **options):
    return kf.as_operator(source, **options).matrix.toarray()


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("matrix", [SIGNED, np.array([[1, -1], [-1, 1]]), np.zeros((1, 1))])
def test_a_matrix_is_taken_as_it_stands(matrix, form):
    for source in sp.csr_array(matrix).asformat(form), matrix.astype(np.float32), matrix.tolist():
        assert_array_equal(dense(source), matrix)


def test_duplicates_zeros_and_disorder_are_tidied_in_a_copy():
    messy = sp.csr_array(([0.0, 1, 2, 3, -4, 3], [2, 1, 1, 0, 1, 0], [0, 3, 5, 6]), shape=(3, 3))
    messy.data[-1] = 0
    assert_array_equal(dense(messy), [[0, 3, 0], [3, -4, 0], [0, 0, 0]])
    assert messy.nnz == 6
    operator = kf.as_operator(clean := sp.csr_array(SIGNED))
    clean.data[:] = clean.indices[:] = 0
    assert_array_equal(operator.matrix.toarray(), SIGNED)


def test_graph_objects_and_tables_give_their_signed_adjacency():
    graph = nx.Graph()
    graph.add_weighted_edges_from(ROWS)
    assert_array_equal(nx.to_numpy_array(graph), SIGNED)
    both_ways = ROWS + [(y, x, w) for x, y, w in ROWS if x != y]
    frame = pd.DataFrame(ROWS, columns=["source", "target", "weight"])
    labelled = pd.DataFrame(SIGNED, list("abcd"), list("abcd"))
    others = nx.DiGraph(graph), nx.MultiGraph(graph), ig.Graph.from_networkx(graph)
    for source in graph, *others, ROWS, both_ways, frame, labelled, pd.DataFrame(SIGNED):
        assert_array_equal(dense(source), SIGNED)
        assert_array_equal(dense(source, weight=None), SIGNED != 0)
    assert kf.as_operator(labelled).nodes == tuple("abcd")
    assert_array_equal(dense(pygsp.graphs.Graph(abs(SIGNED))), abs(SIGNED))
    prepared = kf.as_graph(nx.path_graph("xyz"), laplacian="normalized")
    assert_array_equal(dense(prepared), prepared.adjacency.toarray())
    assert kf.as_operator(prepared).nodes == tuple("xyz")


@pytest.mark.parametrize("in_a_thread", [False, True])
def test_files_keep_signs_and_the_diagonal(tmp_path, monkeypatch, in_a_thread):
    if in_a_thread:
        monkeypatch.setattr(streams, "_BRIEF", 0)
    graph = nx.from_numpy_array(SIGNED)
    scipy.io.mmwrite(tmp_path / "a.mtx", sp.coo_array(SIGNED))
    scipy.io.savemat(tmp_path / "a.mat", {"A": SIGNED})
    sp.save_npz(tmp_path / "a.npz", sp.csr_array(SIGNED))
    np.savetxt(tmp_path / "full.txt", SIGNED)
    nx.write_weighted_edgelist(graph, tmp_path / "a.csv", delimiter=",")
    nx.write_graphml(graph, tmp_path / "a.graphml")
    nx.write_gml(graph, tmp_path / "a.gml")
    nx.write_pajek(graph, tmp_path / "a.net")
    for path in tmp_path.iterdir():
        assert_array_equal(dense(path), SIGNED, err_msg=path.name)
    with pytest.raises(ValueError, match=r"negative.*as_operator"):
        kf.as_graph(tmp_path / "a.csv")


def test_a_small_square_table_is_edges_only_if_it_plainly_is(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("0,1,1\n1,2,-1\n0,2,1\n")
    assert_array_equal(dense(path), [[0, 1, 1], [1, 0, -1], [1, -1, 0]])
    for text in "2,1,0\n3,2,1\n0,1,2\n", "2,-1\n-3,2\n", "0,1\n1,2\n":
        path.write_text(text)
        with pytest.raises(ValueError, match="a full matrix or a list of edges"):
            kf.as_operator(path)


def test_a_plugin_gives_its_adjacency(monkeypatch):
    monkeypatch.setattr(registry, "_sources", registry._sources.copy())
    kf.register_source(
        "sizes",
        accepts=lambda source: isinstance(source, int),
        read=lambda n, **options: kf.as_graph(np.ones((n, n)), **options),
    )
    assert_array_equal(dense(3), 1 - np.eye(3))


def test_asymmetry_is_combined_on_request_or_if_it_is_rounding():
    assert_array_equal(dense([[1, -2], [0, 1]], symmetrize="mean"), [[1, -1], [-1, 1]])
    rounded = SIGNED.copy()
    rounded[0, 1] *= 1 + 1e-15
    rounded[0, 3], rounded[3, 0] = 1e-16, -2e-16
    assert_allclose(found := dense(rounded), SIGNED, atol=1e-14)
    assert_array_equal(found, found.T)


@pytest.mark.parametrize(
    ("source", "mass", "words"),
    [
        ([[0, -1], [-2, 0]], None, r"not symmetric: \(0, 1\) has weight -1"),
        ([[1e30, 1], [-1, 1e30]], None, "not symmetric"),
        ([[0, -1], [0, 0]], None, "not symmetric"),
        ([(0, 1, 1), (1, 0, -1)], None, "not symmetric"),
        ([[0, 1j], [-1j, 0]], None, "real.*complex"),
        ([[np.nan, 1], [1, 0]], None, r"\(0, 0\) is nan"),
        ([[0, -np.inf], [-np.inf, 0]], None, "finite"),
        (sp.csr_array((2, 3)), None, "square"),
        ([[0, 1e308], [1e308, 0]], None, "overflows"),
        ([[-1e305]], None, "rescale"),
        ([[1e200]], [1e-200], "rescale"),
        ([[-1e200]], [1e-200], "rescale"),
        (SIGNED, [1, 1, 0, 1], "node 2 has mass 0"),
        (SIGNED, [1, np.nan, 1, 1], "node 1 has mass nan"),
        (SIGNED, [1, 1], "each of the 4 nodes"),
        (SIGNED, abs(SIGNED), "diagonal"),
        (SIGNED, [1j] * 4, "real"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_bad_input_is_named(source, mass, words):
    with pytest.raises(ValueError, match=words):
        kf.as_operator(source, mass)


def test_a_malformed_matrix_is_refused():
    for name, value in ("indptr", 99), ("indices", 99), ("indices", -1):
        matrix = sp.csr_array(SIGNED)
        getattr(matrix, name)[1] = value
        with pytest.raises(ValueError, match="malformed"):
            kf.as_operator(matrix)


def test_masses_give_the_generalised_problem():
    m = np.array([1, 2, 0.5, 7])
    truth = scipy.linalg.eigvalsh(SIGNED, np.diag(m))
    for mass in m, m[:, None], np.diag(m), sp.diags_array(m):
        assert_allclose(kf.exact_spectrum(kf.as_operator(SIGNED, mass)).eigenvalues(), truth)
    assert_allclose(dense(kf.as_operator(SIGNED), mass=m), SIGNED / np.sqrt(np.outer(m, m)))


def test_the_normalized_laplacian_is_the_case_of_degrees_for_masses():
    network = nx.barabasi_albert_graph(3000, 3, seed=0)
    graph = kf.as_graph(network, laplacian="normalized")
    operator = kf.as_operator(nx.laplacian_matrix(network), mass=graph.degrees)
    one, other = (kf.estimate_spectrum(each, rng=0) for each in (graph, operator))
    assert len(one.knots)
    assert (one.laplacian, other.laplacian) == ("normalized", None)
    assert_array_equal(one.eigenvalues(), other.eigenvalues())
    t = np.geomspace(1e-9, 2, 99)
    assert_array_equal(one.cdf_interval(t), other.cdf_interval(t))


def test_an_operator_describes_and_pickles_itself():
    operator = kf.as_operator(SIGNED, mass=[1, 2, 3, 4])
    kf.exact_spectrum(operator)
    copy = pickle.loads(pickle.dumps(operator))
    assert repr(copy) == "<Operator: 4 nodes, 3 coupled pairs, not diagonally dominant>"
    assert copy.nodes == range(4)
    assert_array_equal(copy.matrix.toarray(), operator.matrix.toarray())
    assert kf.as_operator(operator) is operator


@pytest.mark.parametrize(
    "call", [kf.as_graph, kf.sample_spanning_tree, kf.edge_resistances, kf.kemeny_constant]
)
def test_what_needs_a_graph_refuses_an_operator(call):
    with pytest.raises(TypeError, match="needs a graph"):
        call(kf.as_operator(SIGNED))


def test_a_shift_costs_other_components_no_digits():
    matrix = sp.block_diag([1e9 * SIGNED, 1e-9 * SIGNED, [[1e-30]], [[-2]], [[0]]])
    values = np.linalg.eigvalsh(SIGNED)
    truth = np.sort([*1e9 * values, *1e-9 * values, 1e-30, -2, 0])
    assert_allclose(kf.exact_spectrum(kf.as_operator(matrix)).eigenvalues(), truth, rtol=1e-12)


@pytest.mark.parametrize("offset", [0, 1e-9, -1e-9])
def test_a_repeated_eigenvalue_near_zero_is_one_atom(offset):
    matrix = nx.to_numpy_array(nx.complete_bipartite_graph(20, 45)) + offset * np.eye(65)
    spectrum = kf.exact_spectrum(kf.as_operator(matrix))
    assert_array_equal(spectrum.multiplicities, [1, 63, 1])
    assert_allclose(spectrum.atoms, offset + np.array([-30, 0, 30]), rtol=1e-4)


def test_a_dominant_matrix_has_a_zero_only_where_it_is_singular():
    balanced, frustrated = np.ones((2, 2)), np.ones((3, 3)) + np.eye(3)
    spectrum = kf.exact_spectrum(kf.as_operator(sp.block_diag([balanced, frustrated])))
    assert_allclose(spectrum.eigenvalues(), [0, 1, 1, 2, 4])
    barely = kf.exact_spectrum(kf.as_operator([[1 + 1e-14, -1], [-1, 1]]))
    lower, upper = barely.interval(lambda s: s.eigenvalues(0))
    assert barely.count(0, 0) == 0
    assert lower <= 5e-15 <= upper < 1e-12


@pytest.mark.parametrize("q", [0, 0.7])
def test_exact_forests_with_a_q_at_each_node(q):
    operator = kf.as_operator(DOMINANT, mass=[1, 2, 0.5, 3])
    forests = exact.enumerate_forests(operator, q)
    parents, chances = np.array(list(forests)), np.array(list(forests.values()))
    assert np.log(chances.sum()) == pytest.approx(exact.log_partition_function(operator, q))
    chances /= chances.sum()
    n_roots = (parents < 0).sum(axis=1)
    assert_allclose(exact.root_count_law(operator, q), np.bincount(n_roots, chances, 5), atol=1e-12)
    kernel = exact.kernel(operator, q)
    assert_allclose(kernel.diagonal(), chances @ (parents < 0))
    assert_allclose(kernel.sum(axis=1), 1)
    resolvent = q * np.linalg.inv(q * np.eye(4) + operator.matrix.toarray())
    assert_allclose(exact.moments(operator, q, order=1), resolvent.trace())
    assert exact.forest_probability(operator, q, parents[-1]) == pytest.approx(chances[-1])
    assert 4 < exact.expected_arrows(operator, q) <= exact.arrows_bound(operator, q)


def test_exact_answers_refuse_what_has_none():
    operator = kf.as_operator(SIGNED)
    truth = np.linalg.slogdet(SIGNED + 9 * np.eye(4))[1]
    assert exact.log_partition_function(operator, 9) == pytest.approx(truth)
    with pytest.raises(ValueError, match="positive definite"):
        exact.log_partition_function(operator, 1)
    for call in kf.validate, lambda x: exact.kernel(x, 9):
        with pytest.raises(ValueError, match="forests need"):
            call(operator)
    with pytest.raises(ValueError, match="q must be positive"):
        exact.kernel(kf.as_operator([[1, -1], [-1, 1]]), 0)


def test_validate_takes_a_q_at_each_node():
    assert kf.validate(kf.as_operator(DOMINANT, mass=[1, 2, 0.5, 3]), rng=0).passed
