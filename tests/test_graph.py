"""What a matrix means as a graph."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from strategies import weighted_graphs

import kforest as kf

FORMATS = ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"]
PATH = np.array([[0.0, 2, 0], [2, 0, 4], [0, 4, 0]])
ARCS = np.array([[0.0, 2, 0], [1, 0, 4], [0, 0, 0]])


def dense(source, **options):
    return kf.as_graph(source, **options).adjacency.toarray()


@given(weighted_graphs(), st.sampled_from([sp.csr_array, sp.csr_matrix]))
def test_every_format_gives_one_graph_without_its_loops(w, sparse):
    looped = w + np.diag(np.arange(len(w)))
    for matrix in [looped, *(sparse(looped).asformat(name) for name in FORMATS)]:
        assert_array_equal(dense(matrix), w)


def test_blocks_need_not_be_square():
    w = np.kron(PATH, np.ones((2, 2)))
    assert_array_equal(dense(sp.bsr_array(w, blocksize=(2, 3))), w)


@pytest.mark.parametrize(("dtype", "value"), [(np.int8, 100), (bool, 1), (np.float32, 2.0**127)])
def test_duplicates_add_up_in_float64(dtype, value):
    matrix = sp.csr_array((np.full(4, value, dtype), [1, 1, 0, 0], [0, 2, 4]), shape=(2, 2))
    assert dense(matrix)[0, 1] == 2 * value


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_unsorted_read_only_arrays_with_stored_zeros_are_left_alone(index_type):
    matrix = sp.csr_array(([0.0, 2, 4, 2, 4], [2, 1, 2, 0, 1], [0, 2, 4, 5]), shape=(3, 3))
    matrix.indices, matrix.indptr = (a.astype(index_type) for a in (matrix.indices, matrix.indptr))
    for array in matrix.data, matrix.indices, matrix.indptr:
        array.flags.writeable = False
    assert kf.as_graph(matrix).n_edges == 2
    assert_array_equal(dense(matrix), PATH)
    assert matrix.indices.tolist() == [2, 1, 2, 0, 1]


@pytest.mark.parametrize("name", ["csr", "csc"])
def test_a_graph_survives_changes_to_its_source(name):
    matrix = sp.csr_array(PATH).asformat(name)
    graph = kf.as_graph(matrix)
    matrix.data[:], matrix.indices[:], matrix.indptr[:] = -1, 99, 0
    assert_array_equal(graph.adjacency.toarray(), PATH)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_graph_survives_changes_to_a_dense_source(order):
    matrix = PATH.copy(order)
    graph = kf.as_graph(matrix)
    matrix[:] = -1
    assert_array_equal(graph.adjacency.toarray(), PATH)


def test_a_masked_entry_is_no_edge():
    assert kf.as_graph(np.ma.masked_greater(PATH, 3)).n_edges == 1


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_asymmetry_is_refused_by_name_at_any_scale(scale):
    with pytest.raises(ValueError, match=r"\('a', 'b'\).*\('b', 'a'\).*symmetrize"):
        kf.Graph(scale * ARCS, nodes=["a", "b", "c"])


def test_a_light_one_way_edge_is_not_rounding():
    with pytest.raises(ValueError, match=r"\(0, 2\)"):
        kf.as_graph(PATH + 1e-30 * np.eye(3, k=2))


@pytest.mark.parametrize(
    ("how", "expected"), [("sum", [3, 4]), ("mean", [1.5, 2]), ("max", [2, 4])]
)
def test_symmetrize(how, expected):
    w = dense(ARCS, symmetrize=how)
    assert np.diag(w, 1).tolist() == np.diag(w, -1).tolist() == expected


def test_a_matrix_counts_as_directed_but_a_graph_does_not():
    assert_array_equal(dense(sp.csr_array(PATH), symmetrize="sum"), 2 * PATH)
    assert_array_equal(dense(kf.as_graph(PATH), symmetrize="sum"), PATH)


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-14), (np.float32, 5e-7)])
def test_rounding_is_averaged_away_in_proportion_to_the_dtype(dtype, error):
    w = dense((PATH + error * np.triu(PATH)).astype(dtype))
    assert_array_equal(w, w.T)
    assert 2 < w[0, 1] < 2 * (1 + error)
    with pytest.raises(ValueError, match="asymmetric"):
        kf.as_graph((PATH + 1e5 * error * np.triu(PATH)).astype(dtype))


@given(weighted_graphs(), st.sampled_from([(1e-100, "f8"), (1e100, "f8"), (1, "f4")]))
def test_a_laplacian_gives_its_graph(w, units):
    scale, dtype = units
    laplacian = (scale * (np.diag(w.sum(axis=1)) - w)).astype(dtype)
    assert_allclose(dense(sp.csr_array(laplacian)), scale * w, rtol=1e-6)
    assert_array_equal(dense(laplacian, weight=None), w > 0)


@pytest.mark.parametrize("scale", [1e-100, 1])
def test_a_shifted_laplacian_is_refused(scale):
    with pytest.raises(ValueError, match=r"\(0, 1\).*negative"):
        kf.as_graph(scale * (np.diag([2.001, 6, 4]) - PATH))


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
@pytest.mark.parametrize("wrap", [np.array, sp.csr_array])
def test_a_bad_weight_names_its_edge(bad, wrap):
    with pytest.raises(ValueError, match=r"edge \('b', 'c'\)"):
        kf.Graph(wrap(np.where(PATH == 4, bad, PATH)), nodes="abc")


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (np.ones((2, 3)), "square"),
        (sp.csr_array((2, 3)), "square"),
        (np.ones(3), "square"),
        (np.ones((0, 0)), "no nodes"),
        (sp.csr_array((0, 0)), "no nodes"),
        (sp.csr_array(PATH + 0j), "complex"),
        (PATH.astype(object), "object"),
        (PATH.astype(str), "real numbers"),
        (sp.csr_array(4e307 * PATH), "overflows"),
        (sp.coo_array((2**31, 2**31)), "limit"),
    ],
)
def test_what_is_no_graph_is_refused(matrix, cause):
    with pytest.raises(ValueError, match=cause):
        kf.as_graph(matrix)


@pytest.mark.parametrize("option", ["symmetrize", "laplacian", "weight"])
def test_unknown_options_are_refused(option):
    with pytest.raises(ValueError, match="nonsense"):
        kf.as_graph(PATH, **{option: "nonsense"})


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_a_shape_beyond_the_address_space_is_refused():
    script = (
        "import resource, scipy.sparse as sp; from kforest import as_graph\n"
        "resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))\n"
        "as_graph(sp.coo_array((10**8, 10**8)))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "MemoryError: a graph of 100,000,000 nodes needs" in result.stderr


indices = st.lists(st.integers(-1, 4) | st.sampled_from([2**31, 2**32 + 1, -(2**63)]), max_size=5)


@settings(max_examples=300)
@given(st.sampled_from(["csr", "csc", "bsr"]), st.sampled_from(["i4", "i8", "u8", "f8"]), st.data())
def test_damaged_compressed_arrays_are_refused_or_read_right(name, dtype, data):
    matrix = sp.csr_array(PATH).asformat(name)
    field = data.draw(st.sampled_from(["indptr", "indices"]))
    damaged, at = getattr(matrix, field).tolist(), data.draw(st.integers(0, 4))
    patch = data.draw(indices)
    damaged[at : at + data.draw(st.just(len(patch)) | st.integers(0, 4))] = patch
    setattr(matrix, field, np.array(damaged, dtype=np.int64).astype(dtype))
    indptr, columns = matrix.indptr.tolist(), matrix.indices.tolist()
    sound = (
        dtype != "f8"
        and len(indptr) == len(columns) == 4
        and indptr == sorted(indptr)
        and indptr[0] == 0 <= indptr[-1] <= 4
        and all(0 <= y < 3 for y in columns[: indptr[-1]])
    )
    if not sound:
        for symmetrize in None, "sum":
            with pytest.raises(ValueError, match="malformed"):
                kf.as_graph(matrix, symmetrize=symmetrize)
        return
    w = np.zeros((3, 3))
    for x in range(3):
        for k in range(indptr[x], indptr[x + 1]):
            w[x, columns[k]] += matrix.data[k].item() * (x != columns[k])
    assert_array_equal(dense(matrix, symmetrize="sum"), w + w.T)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("coo", lambda m: m.row.put(0, 7)),
        ("coo", lambda m: m.col.put(0, -1)),
        ("coo", lambda m: setattr(m, "data", m.data[:2])),
        ("lil", lambda m: m.rows[0].append(2)),
        ("lil", lambda m: m.rows[0].__setitem__(0, 9)),
        ("dia", lambda m: setattr(m, "offsets", m.offsets[:1])),
        ("bsr", lambda m: setattr(m, "data", np.ones((4, 2, 2)))),
    ],
)
def test_other_damaged_formats_are_refused(name, damage):
    matrix = sp.csr_array(PATH).asformat(name)
    damage(matrix)
    with pytest.raises(ValueError, match="malformed"):
        kf.as_graph(matrix)


def test_a_graph_keeps_its_laplacian_unless_another_is_asked_for():
    graph = kf.as_graph(kf.Graph(PATH, nodes=list("abc")), laplacian="normalized")
    assert kf.as_graph(graph) is graph
    assert graph.rates.tolist() == [1, 1, 1]
    bare = kf.as_graph(graph, weight=None)
    assert (bare.laplacian, bare.degrees.tolist()) == ("normalized", [1, 2, 1])
    back = kf.as_graph(graph, laplacian="combinatorial")
    assert (back.rates.tolist(), list(back.nodes)) == ([2, 6, 4], list("abc"))


def test_a_graph_is_immutable():
    graph = kf.as_graph(PATH)
    with pytest.raises(AttributeError):
        graph.laplacian = "normalized"
    for array in graph.degrees, graph.adjacency.data, graph.adjacency.indices:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 9


@given(weighted_graphs())
def test_a_graph_pickles(w):
    graph = kf.Graph(w, nodes=[(x, "a") for x in range(len(w))], laplacian="normalized")
    twin = pickle.loads(pickle.dumps(graph))
    assert (twin.nodes, twin.laplacian) == (graph.nodes, "normalized")
    assert_array_equal(twin.adjacency.toarray(), w)
    assert_array_equal(*(kf.sample_forest(g, 0.5, rng=1).parent for g in (graph, twin)))


def test_a_graph_that_version_0_1_pickled_still_opens():
    arguments = pickle.dumps((sp.csr_array(PATH), "abc", "normalized"), protocol=0)
    graph = pickle.loads(b"ckforest.graph\n_restore\n" + arguments[:-1] + b"R.")
    assert (graph.nodes, graph.laplacian) == ("abc", "normalized")
    assert_array_equal(graph.adjacency.toarray(), PATH)


def sample_from_many_threads():
    rng = np.random.default_rng(0)
    arcs = sp.coo_array((rng.random(20_000), rng.integers(0, 5000, (2, 20_000))), (5000, 5000))
    expected = [kf.sample_forest(arcs + arcs.T, 0.1, rng=seed).parent for seed in range(16)]
    for _ in range(30):
        fresh = kf.as_graph(arcs + arcs.T)  # the threads race to build its alias tables
        with ThreadPoolExecutor(8) as pool:
            runs = [pool.submit(kf.sample_forest, fresh, 0.1, rng=seed) for seed in range(16)]
        assert_array_equal([run.result().parent for run in runs], expected)


def test_one_graph_serves_many_threads():
    # In a process of its own, since a table freed under a running walk crashes the interpreter.
    script = "import test_graph; test_graph.sample_from_many_threads()"
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=True)
