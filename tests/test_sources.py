"""Graphs from other libraries and from plugins."""

import os
import pickle
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import igraph as ig
import networkx as nx
import numpy as np
import pygsp
import pytest
import rustworkx as rx
import scipy.sparse as sp
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from strategies import weighted_graphs

import kforest as kf
from kforest.sources import borrow_graph, registry


def dense(source, **options):
    return kf.as_graph(source, **options).adjacency.toarray()


def both(edges, *, directed=False):
    """The multigraph with these (source, target, weight) in networkx and in igraph."""
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    graph.add_weighted_edges_from(edges)
    return graph, ig.Graph.TupleList(edges, directed=directed, edge_attrs=["weight"])


@given(weighted_graphs())
def test_all_libraries_give_one_graph_that_symmetrize_leaves_alone(w):
    graph = nx.from_numpy_array(w + np.eye(len(w)))
    for source in graph, ig.Graph.from_networkx(graph), pygsp.graphs.Graph(w + np.eye(len(w))):
        assert_array_equal(dense(source), w)
        assert_array_equal(dense(source, symmetrize="sum"), w)
        assert_array_equal(dense(source, weight=None), w > 0)


@pytest.mark.parametrize("nodes", [[2, 0, 1], [(0, 1), "a", 7], [0, 1, 2], [0.0, True, 2]])
def test_networkx_nodes_keep_their_labels_and_order(nodes):
    graph = nx.empty_graph(nodes)
    graph.add_edge(nodes[2], nodes[1], weight=Fraction(1, 2))
    graph.add_edge(nodes[0], nodes[1])
    assert list(kf.as_graph(graph).nodes) == nodes
    assert kf.as_graph(graph).degrees.tolist() == [1, 1.5, 0.5]


def test_networkx_views():
    karate = nx.karate_club_graph()
    for view in karate.subgraph([33, 2, 8, 30]), nx.MultiGraph(karate).subgraph(range(9)):
        assert_array_equal(dense(view), nx.to_numpy_array(view))


@pytest.mark.parametrize(
    "source", both([("a", "b", 2), ("b", "a", 3), ("b", "c", 0), ("c", "c", "x")])
)
def test_parallel_edges_add_up_and_loops_and_zeros_go(source):
    graph = kf.as_graph(source)
    assert (list(graph.nodes), graph.n_edges, graph.degrees.tolist()) == (list("abc"), 1, [5, 5, 0])
    assert kf.as_graph(source, weight=None).degrees.tolist() == [2, 3, 1]


@pytest.mark.parametrize("source", both([("a", "b", 2), ("b", "a", 3)], directed=True))
def test_directed_graphs_need_symmetrize(source):
    with pytest.raises(ValueError, match=r"\('b', 'a'\).*symmetrize"):
        kf.as_graph(source)
    assert [dense(source, symmetrize=how)[0, 1] for how in ("sum", "mean", "max")] == [5, 2.5, 3]


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf, None, "3", 1j, [1], 10**400], ids=type)
def test_a_bad_weight_names_its_edge_even_beside_a_parallel_one(bad):
    for source in both([("a", "b", 1), ("b", "c", 5), ("b", "c", bad)]):
        with pytest.raises(ValueError, match=r"edge \('b', 'c'\)"):
            kf.as_graph(source)


def test_weights_under_another_name():
    graph = nx.Graph([(0, 1, {"cost": 3, "weight": 9})])
    for source in graph, ig.Graph.from_networkx(graph):
        assert dense(source, weight="cost")[0, 1] == 3
        with pytest.raises(ValueError, match=r"'price'.*'cost'"):
            kf.as_graph(source, weight="price")


@pytest.mark.parametrize("empty", [nx.empty_graph, ig.Graph])
def test_no_edges_is_a_graph_but_no_nodes_is_not(empty):
    assert kf.as_graph(empty(3)).n_components == 3
    with pytest.raises(ValueError, match="no nodes"):
        kf.as_graph(empty(0))


def test_igraph_names_that_repeat_are_not_labels():
    assert kf.as_graph(ig.Graph(2, vertex_attrs={"name": ["a", "a"]})).nodes == range(2)


def test_directed_pygsp_graph():
    graph = pygsp.graphs.Graph(np.array([[0, 2], [1, 0]]))
    with pytest.raises(ValueError, match="symmetrize"):
        kf.as_graph(graph)
    assert dense(graph, symmetrize="sum")[0, 1] == 3


def eigenvalues(source, **options):
    return kf.exact_spectrum(kf.as_graph(source, **options)).eigenvalues()


@pytest.mark.parametrize("weight", ["weight", None])
def test_loops_count_in_the_normalized_laplacian_as_their_library_counts_them(weight):
    edges = [(0, 1, 2.0), (1, 2, 3.0), (0, 0, 5.0), (2, 2, 1.0), (2, 2, 0.5), (3, 3, 4.0)]
    in_networkx, in_igraph = both(edges)
    w = nx.to_numpy_array(in_networkx)
    in_pygsp = pygsp.graphs.Graph(w if weight else np.sign(w), lap_type="normalized")
    for source, laplacian in (
        (in_networkx, nx.normalized_laplacian_matrix(in_networkx, weight=weight).toarray()),
        (in_igraph, in_igraph.laplacian(weight, normalized="symmetric")),
        (pygsp.graphs.Graph(w), in_pygsp.L.toarray()),
        (w, sp.csgraph.laplacian(w if weight else np.sign(w), normed=True)),
    ):
        graph = pickle.loads(pickle.dumps(kf.as_graph(source, weight=weight)))
        found = eigenvalues(graph, laplacian="normalized")
        assert_allclose(found, np.linalg.eigvalsh(laplacian), atol=1e-12)


def test_a_prepared_graph_keeps_its_library_s_count_of_loops_when_it_drops_the_weights():
    for source, rate in zip(both([(0, 1, 2.0), (0, 0, 5.0)]), (1 / 2, 1 / 3), strict=True):
        prepared = kf.as_graph(kf.as_graph(source), laplacian="normalized")
        assert kf.as_graph(pickle.loads(pickle.dumps(prepared)), weight=None).rates[0] == rate


@pytest.mark.parametrize("method", ["auto", "loops", "roots"])
def test_estimates_see_the_loops(method):
    graph = nx.cycle_graph(3000)
    graph.add_edges_from(((x, x) for x in graph), weight=6)  # a quarter of each degree is left
    spectrum = kf.estimate_spectrum(
        kf.as_graph(graph, laplacian="normalized"), method=method, rng=0
    )
    assert_allclose(spectrum.cdf([0.125, 0.25, 0.6]), [1 / 3, 1 / 2, 1], atol=0.1)


def test_symmetrize_treats_a_directed_loop_as_it_does_the_diagonal():
    for source in both([(0, 1, 1.0), (0, 0, 3.0)], directed=True):
        rates = [
            kf.as_graph(source, symmetrize=how, laplacian="normalized").rates[0]
            for how in ("sum", "mean", "max")
        ]
        assert rates == [1 / 7, 1 / 7, 1 / 4]


@pytest.mark.parametrize("bad", [-1, np.inf, "x"])
def test_a_loop_s_weight_is_checked_where_it_counts(bad):
    for source in both([("a", "b", 1), ("b", "b", 2), ("b", "b", bad)]):
        with pytest.raises(ValueError, match=r"edge \('b', 'b'\)"):
            kf.as_graph(source, laplacian="normalized")


def test_a_loop_that_leaves_nothing_of_its_node_s_edges_is_refused():
    graph = nx.Graph([(0, 0, {"weight": 1e200}), (0, 1, {"weight": 1e-200})])
    with pytest.raises(ValueError, match="outweighs"):
        kf.as_graph(graph, laplacian="normalized")


def test_pygsp_s_kind_of_laplacian_is_the_default():
    graph = pygsp.graphs.Path(4, lap_type="normalized")
    assert_allclose(eigenvalues(graph), [0, 0.5, 1.5, 2], atol=1e-12)
    assert kf.as_graph(graph, laplacian="combinatorial").rates.tolist() == [1, 2, 2, 1]


@pytest.mark.parametrize("kind", [rx.PyGraph, rx.PyDiGraph])
def test_rustworkx(kind):
    source = kind()
    source.add_nodes_from("abcd")
    source.add_edges_from([(0, 1, 9), (0, 2, 2.5), (2, 3, {"weight": 4}), (3, 2, None)])
    source.remove_node(1)
    graph = kf.as_graph(source, symmetrize="max")
    joint = 5 if kind is rx.PyGraph else 4
    assert (graph.nodes, graph.degrees.tolist()) == ((0, 2, 3), [2.5, 2.5 + joint, joint])


@pytest.fixture
def stand_in(monkeypatch):
    """Makes an object of a class that a heavy library would define."""
    classes = {}

    def make(path, base=SimpleNamespace, **attributes):
        module, name = path.rsplit(".", 1)
        kind = classes.setdefault(path, type(name, (base,), {}))
        monkeypatch.setitem(sys.modules, module, SimpleNamespace(**{name: kind}))
        return kind(**attributes)

    return make


def test_networkit(stand_in):
    source = stand_in(
        "networkit.Graph",
        iterNodes=lambda: iter([0, 1, 3]),
        iterEdgesWeights=lambda: iter([(0, 1, 2.0), (1, 3, 5.0)]),
        isDirected=lambda: False,
    )
    graph = kf.as_graph(source)
    assert (graph.nodes, graph.degrees.tolist()) == ((0, 1, 3), [2, 7, 5])
    assert kf.as_graph(source, weight=None).degrees.tolist() == [1, 2, 1]


@pytest.mark.parametrize(
    ("path", "ids"), [("weights.W", "id_order"), ("graph.Graph", "unique_ids")]
)
def test_libpysal(stand_in, path, ids):
    matrix = sp.csr_matrix([[0, 2], [2, 0]])
    graph = kf.as_graph(stand_in(f"libpysal.{path}", sparse=matrix, **{ids: ["b", "a"]}))
    assert (graph.nodes, graph.degrees.tolist()) == (("b", "a"), [2, 2])


def test_pytorch_geometric(stand_in):
    class Data(SimpleNamespace):
        __getitem__ = SimpleNamespace.__getattribute__

        def edge_attrs(self):
            return list(vars(self).keys() - {"num_nodes"})

    def tensor(values):
        array = np.array(values)
        self = stand_in(
            "torch.Tensor", layout="torch.strided", shape=array.shape, numpy=lambda: array
        )
        self.detach = self.cpu = lambda: self
        return self

    def degrees(weight="weight", **attributes):
        data = stand_in(
            "torch_geometric.data.Data", Data, edge_index=index, num_nodes=4, **attributes
        )
        return kf.as_graph(data, weight=weight).degrees.tolist()

    index, weights = tensor([[0, 2, 2, 1], [2, 0, 1, 2]]), tensor([[2], [2], [3], [3]])
    assert kf.as_graph(index).degrees.tolist() == [1, 1, 2]
    assert degrees() == degrees(None, edge_weight=weights) == [1, 1, 2, 0]
    assert degrees(edge_weight=weights) == degrees("edge_attr", edge_attr=weights) == [2, 3, 5, 0]
    with pytest.raises(ValueError, match="weight='edge_attr'"):
        degrees(edge_attr=weights)


def test_pygsp_names():
    graph = kf.as_graph("pygsp:Minnesota")
    assert (graph.n_nodes, graph.n_edges, graph.degrees.sum()) == (2642, 3304, 6608)
    with pytest.raises(ValueError, match="Minnesota"):
        kf.as_graph("pygsp:Atlantis")


def test_a_missing_library_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygsp.graphs", None)
    with pytest.raises(ModuleNotFoundError, match="pip install pygsp"):
        kf.as_graph("pygsp:Minnesota")


def test_only_a_borrowed_graph_shares_its_arrays():
    matrix = sp.csr_array(np.array([[0.0, 2, 0], [2, 0, 4], [0, 4, 0]]))
    assert np.shares_memory(borrow_graph(matrix).adjacency.data, matrix.data)
    assert not np.shares_memory(kf.as_graph(matrix).adjacency.data, matrix.data)


def test_registering_a_source(monkeypatch):
    monkeypatch.setattr(registry, "_sources", registry._sources.copy())
    with pytest.raises(TypeError, match=r"type dict.*networkx.*register_source"):
        kf.as_graph({0: 1})

    def register(read):
        kf.register_source("pairs", accepts=lambda source: isinstance(source, list), read=read)

    register(lambda pairs, **options: kf.as_graph(nx.Graph(pairs), **options))
    assert kf.as_graph([(0, 1), (1, 2)], laplacian="normalized").rates.tolist() == [1, 1, 1]
    register(lambda pairs, *, weight, symmetrize: kf.as_graph(np.ones((5, 5))))
    assert kf.as_graph([(0, 1)]).n_nodes == 5
    with pytest.raises(ValueError, match="bipartite does not apply"):
        kf.as_graph([(0, 1)], bipartite=True)
    register(lambda pairs, **options: pairs)
    with pytest.raises(TypeError, match="must return a Graph"):
        kf.as_graph([(0, 1)])


def test_an_installed_plugin_loads_late_and_broken_ones_do_no_harm(tmp_path):
    project = shutil.copytree(Path(__file__).parent / "plugin", tmp_path / "plugin")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--quiet"]
    pip = [sys.executable, "-m", "pip", "install", *offline, "--target", tmp_path / "site"]
    subprocess.run([*pip, project], check=True)
    script = (
        "import sys, numpy as np; from kforest import as_graph\n"
        "print({'kforest_ring', 'networkx', 'igraph', 'pygsp', 'matplotlib'} & set(sys.modules))\n"
        "print(as_graph('ring:12').n_edges, as_graph(np.ones((3, 3))).n_edges)"
    )
    path = os.pathsep.join([str(tmp_path / "site"), *sys.path])
    result = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert result.stdout.splitlines() == ["set()", "12 3"]
    assert "broken graph source 'absent'" in result.stderr
    assert "broken graph source 'touchy'" in result.stderr
