"""Paths, compression, and the formats that other libraries parse."""

import bz2
import gzip
import lzma
import signal
import threading
from pathlib import Path

import igraph as ig
import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import kforest as kf
from kforest.sources.files.streams import build

REAL_FILES = Path(__file__).parents[2] / "shared" / "files"
BANNER = "%%MatrixMarket matrix coordinate real general\n"
GRAPH = nx.Graph([("a b", "c", {"weight": 1e-5}), ("c", "d", {"weight": 4})])
MATRIX = nx.to_scipy_sparse_array(GRAPH)
WRITERS = {
    "g.npz": lambda path: sp.save_npz(path, MATRIX),
    "g.mtx": lambda path: scipy.io.mmwrite(path, MATRIX),
    "dense.mtx": lambda path: scipy.io.mmwrite(path, MATRIX.toarray()),
    "g.csv": lambda path: nx.write_weighted_edgelist(GRAPH, path, delimiter=","),
    "g.gml": lambda path: nx.write_gml(GRAPH, path),
    "g.graphml": lambda path: nx.write_graphml(GRAPH, path),
    "g.net": lambda path: nx.write_pajek(GRAPH, path),
    "igraph.gml": lambda path: ig.Graph(2, [(0, 1), (1, 2)], edge_attrs=EDGES).write(str(path)),
}
EDGES = {"weight": [1e-5, 4]}
WRITERS["igraph.graphml"] = WRITERS["igraph.net"] = WRITERS["igraph.gml"]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_every_format_is_known_by_its_content(tmp_path, name, compress):
    WRITERS[name](tmp_path / name)
    (tmp_path / "nameless").write_bytes(compress((tmp_path / name).read_bytes()))
    for path in tmp_path / name, str(tmp_path / "nameless"):
        assert_array_equal(kf.as_graph(path).adjacency.toarray(), MATRIX.toarray())
    assert kf.as_graph(path, weight=None).degrees.tolist() == [1, 2, 1]


@pytest.mark.parametrize("name", ["g.gml", "g.graphml", "g.net"])
def test_labels_are_kept(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert list(kf.as_graph(tmp_path / name).nodes) == list(GRAPH)


@pytest.mark.parametrize("name", ["g.gml", "g.graphml"])
@pytest.mark.parametrize(("edge", "weight"), [({"value": 3}, 3), ({"value": 3, "weight": 2}, 2)])
def test_value_stands_in_for_weight(tmp_path, name, edge, weight):
    getattr(nx, f"write_{name[2:]}")(nx.Graph([(0, 1, edge)]), tmp_path / name)
    assert kf.as_graph(tmp_path / name).degrees[0] == weight


@pytest.mark.parametrize(
    ("content", "degrees"),
    [
        ("graph [ node [ id 1 ] node [ id 2 ]" + " edge [ source 1 target 2 ]" * 2 + " ]", [2, 2]),
        ("*Vertices 3\n*Edges\n1 2 5\n2 3\n*Arcs\n", [5, 6, 1]),
        ("*Vertices 3\n*Edgeslist\n1 2 3\n", [2, 1, 1]),
        ("\ufeff" + BANNER.replace("general", "symmetric") + "2 2 1\r2 1 3 ", [3, 3]),
        (BANNER + "2 2 2\n2 1 3\n1 2 1\n", [4, 4]),
        (
            '<graphml><key id="w" for="edge" attr.name="weight" attr.type="double">'
            '<default>5</default></key><graph><edge source="a" target="b"/></graph></graphml>',
            [5, 5],
        ),
    ],
)
def test_less_common_forms(tmp_path, content, degrees):
    (tmp_path / "g").write_bytes(content.encode())
    assert kf.as_graph(tmp_path / "g", symmetrize="sum").degrees.tolist() == degrees


@pytest.mark.parametrize("name", ["g.npz", "g.mtx", "g.gml", "g.graphml", "g.csv.gz"])
def test_a_file_cut_short_is_refused_by_name(tmp_path, name):
    path = tmp_path / name
    WRITERS[name.removesuffix(".gz")](path)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(ValueError, match=name):
        kf.as_graph(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.txt", BANNER[1:] + "% 2 2 1\n2 1\n", "banner"),
        ("g.mtx", "2 2 1\n2 1\n", "banner"),
        ("g.mtx", BANNER + "2 2 1\n3 1 1\n", "Line 3"),
        ("g.mtx", BANNER + "2 2 1\n1 2 -1\n", r"edge \(1, 2\)"),
        ("g.mtx", BANNER + "2 2 2\n1 2 1,5\n2 1 1,5\n", "line 3"),
        ("g.mtx", BANNER.replace("real", "integer") + "2 2 2\n1 2 1\n2 1 1.5\n", "line 4"),
        ("g.mtx", BANNER + "2 3 0\n", "square"),
        ("g.mtx", BANNER + f"{10**10} {10**10} 0\n", "limit"),
        ("g.mtx", BANNER + f"2 2 {10**14}\n", "memory"),
        ("g.net", f"*Vertices {10**10}\n", "limit"),
        ("g.net", "*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3\n", "both"),
        ("g.net", "*Vertices 3\n*Arcs\n2 3\n*Edges\n", r"\(2, 3\).*symmetrize"),
        ("g.graph", "3 3\n2 3\n1 3\n1 2\n", "METIS"),
        ("g.xlsx", "PK\x03\x04", "Excel"),
    ],
)
def test_refusals(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises((ValueError, MemoryError), match=f"{name}: .*{message}"):
        kf.as_graph(tmp_path / name)


def test_archives_that_hold_no_sound_matrix(tmp_path):
    path = tmp_path / "g.npz"
    np.savez(path, x=[1])
    with pytest.raises(ValueError, match="save_npz"):
        kf.as_graph(path)
    np.savez(path, format="csc", shape=[2, 2], data=[1, 1], indices=[10**9, 0], indptr=[0, 1, 2])
    with pytest.raises(ValueError, match="out of range"):
        kf.as_graph(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError):
        kf.as_graph(tmp_path / "absent.csv")


def test_building_a_large_graph_yields_to_ctrl_c():
    release, finished = threading.Event(), threading.Event()

    def work():
        signal.raise_signal(signal.SIGINT)
        release.wait(10)
        finished.set()

    with pytest.raises(KeyboardInterrupt):
        build(work, n_entries=10**9)
    assert not finished.is_set()
    release.set()


@pytest.mark.skipif(not REAL_FILES.is_dir(), reason="the real files are not in the repository")
@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("ca-GrQc.txt", {}, (5242, 14484, 14484)),
        ("as20000102.txt", {}, (6474, 12572, 12572)),
        ("p2p-Gnutella08.txt.gz", {}, (6301, 20777, 20777)),
        ("out.moreno_lesmis_lesmis", {}, (77, 254, 820)),
        ("foodweb-baydry.konect", {}, "symmetrize"),
        ("foodweb-baydry.konect", {"symmetrize": "sum"}, (128, 2106, 2326.912928)),
        ("got-edges.csv", {}, (107, 352, 4324)),
        ("crisis-edges.csv", {}, (96, 273, 839)),
        ("string_interactions.tsv", {}, "combined_score"),
        ("string_interactions.tsv", {"weight": "combined_score"}, (21, 156, 132.683)),
        ("chesapeake.mtx", {}, (39, 170, 170)),
        ("1138_bus.mtx", {}, "negative"),
        ("ca-netscience.mtx", {}, "banner"),
        ("netscience.gml", {}, (1589, 2742, 1189.999724)),
        ("got-network.graphml", {}, (107, 352, 4324)),
        ("lesmis.graph", {}, "METIS"),
    ],
)
def test_real_files(name, options, expected):
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            kf.as_graph(REAL_FILES / name, **options)
    else:
        graph = kf.as_graph(REAL_FILES / name, **options)
        assert (graph.n_nodes, graph.n_edges, graph.degrees.sum() / 2) == pytest.approx(expected)
