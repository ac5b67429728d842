"""Paths, compression, and the formats that other libraries parse."""

import bz2
import gzip
import io
import lzma
import signal
import subprocess
import sys
import threading
import zipfile
from functools import partial

import igraph as ig
import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import kforest as kf
from kforest.sources.files.streams import build

BANNER = "%%MatrixMarket matrix coordinate real general\n"
SYMMETRIC = BANNER.replace("general", "symmetric")
GEXF = (
    '<gexf xmlns="http://gexf.net/1.3"><graph><nodes><node id="a"/><node id="b"/><node id="c"/>'
    '</nodes><edges><edge source="b" target="c" weight="3"/>{}</edges></graph></gexf>'
)
GRAPH = nx.Graph([("a b", "c", {"weight": 1e-5}), ("c", "d", {"weight": 4})])
MATRIX = nx.to_scipy_sparse_array(GRAPH)
WRITERS = {
    "g.npz": lambda path: sp.save_npz(path, MATRIX),
    "g.mtx": lambda path: scipy.io.mmwrite(path, MATRIX),
    "dense.mtx": lambda path: scipy.io.mmwrite(path, MATRIX.toarray()),
    "g.csv": lambda path: nx.write_weighted_edgelist(GRAPH, path, delimiter=","),
    "g.gml": lambda path: nx.write_gml(GRAPH, path),
    "g.graphml": lambda path: nx.write_graphml(GRAPH, path),
    "g.gexf": lambda path: nx.write_gexf(GRAPH, path),
    "g.mat": lambda path: scipy.io.savemat(path, {"A": MATRIX, "local_info": np.ones((3, 7))}),
    "suite.mat": lambda path: scipy.io.savemat(path, {"Problem": {"name": "g", "A": MATRIX}}),
    "labelled.csv": lambda path: nx.to_pandas_adjacency(GRAPH).to_csv(path),
    "dense.txt": lambda path: np.savetxt(path, MATRIX.toarray()),
    "g.net": lambda path: nx.write_pajek(GRAPH, path),
    "igraph.gml": lambda path: ig.Graph(2, [(0, 1), (1, 2)], edge_attrs=EDGES).write(str(path)),
}
EDGES = {"weight": [1e-5, 4]}
WRITERS["igraph.graphml"] = WRITERS["igraph.net"] = WRITERS["igraph.gml"]


def zipped(content, names=("data/graph", "data/README.txt", "__MACOSX/._graph")):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.filterwarnings("error::DeprecationWarning:kforest")
@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    "compress",
    [bytes, gzip.compress, partial(bz2.compress, compresslevel=1), lzma.compress, zipped],
)
def test_every_format_is_known_by_its_content(tmp_path, name, compress):
    WRITERS[name](tmp_path / name)
    (tmp_path / "nameless").write_bytes(compress((tmp_path / name).read_bytes()))
    for path in tmp_path / name, str(tmp_path / "nameless"):
        assert_array_equal(kf.as_graph(path).adjacency.toarray(), MATRIX.toarray())
    assert kf.as_graph(path, weight=None).degrees.tolist() == [1, 2, 1]


@pytest.mark.parametrize("name", ["g.gml", "g.graphml", "g.gexf", "g.net", "labelled.csv"])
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
        ("*Vertices 3\n*Edges\n1 2\n\n2 3 5 c Blue\n1 3 c Red\n", [2, 6, 6]),
        ("*Vertices 3\n*Edges\n1 2 4\n2 1 4\n2 3 1\n3 2 1\n", [4, 5, 1]),
        ("*Vertices 2\n*Edges\n1 2 4\n2 1 3\n", [7, 7]),
        ("*Vertices 3 1\n*Edges\n1 2\n1 3 2\n", [3, 1, 2]),
        ("*Network a\n*Vertices 2\n*Edges\n1 2\n\n*Partition b\n*Vertices 2\n1\n1\n", [1, 1]),
        ("*Vertices 2\n*Matrix\n0 1\n2 0\n", [3, 3]),
        ("% sym positive\n1 2 3\n2 1 3\n", [6, 6]),
        ("% sym positive\n1 2\n2 1 3\n1 2\n", [5, 5]),
        ("% asym positive\n1 2\n1 2\n2 1\n", [3, 3]),
        ("% sym unweighted\n% 2 5 5\n1 2\n2 5\n", [1, 2, 0, 0, 1]),
        ("% bip multiposweighted\n% 2 2 1\n1 1 2\n1 1 0.5\n", [2.5, 0, 2.5]),
        ("c roads\np sp 4 2\nc arcs\na 1 2 5\nc 1 2 3\na 2 3 7\n", [5, 12, 7, 0]),
        ("p edge 3 3\nn 1 9\ne 1 2\ne 2 1\ne 2 3\n", [1, 2, 1]),
        ("p tw 3 2\n1 2\n2 3\n", [1, 2, 1]),
        ("p edge 2 0\n", [0, 0]),
        ("# a\nb 2\nc 3\n# b\nc\n# d\n", [5, 3, 4, 0]),
        (",a,b,c\nc,,3,\na,,2,\nb,,,\n", [2, 5, 3]),
        ('"a" "b"\n"a" 0 2\n"b" 1 0\n', [3, 3]),
        (",V1,V2,V3,V4,V5\n" + "".join(f"{k},1,0,0,0,0\n" for k in range(1, 6)), [4, 1, 1, 1, 1]),
        ('"","V1","V2","V3"\n"1",0,1,0\n"2",1,0,2\n"3",0,2,0\n', [2, 6, 4]),
        (",A,B,C\nb,0,0,3\na,0,2,0\nc,0,0,0\n", [2, 5, 3]),
        ("id;7;8\n7;0;0,5\n8;0;0\n", [0.5, 0.5]),
        (SYMMETRIC + "3 3 2\n2 1 5\n2 3 1\n", [5, 6, 1]),
        (SYMMETRIC + "2 2 3\n1 1 5\n2 1 -5\n2 2 5\n", [5, 5]),
        (GEXF.format('<edge source="a" target="b"/>' * 2), [2, 5, 3]),
        (
            GEXF.format(
                '<edge source="a" target="b"><attvalues><attvalue for="weight" value="4"/>'
                "</attvalues></edge>"
            ),
            [4, 7, 3],
        ),
        (
            'graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 weight "3000000000" ] ]',
            [3e9] * 2,
        ),
        (
            '<graphml><graph><node id="a"><graph><node id="b"/><node id="c"/>'
            '<edge source="b" target="c"/></graph></node>'
            '<edge source="a" target="b"/></graph></graphml>',
            [1, 2, 1],
        ),
        ("*Vertices 3\n*Edgeslist\n1 2 3\n", [2, 1, 1]),
        ("\ufeff" + BANNER.replace("general", "symmetric") + "2 2 1\r2 1 3 ", [3, 3]),
        (BANNER + "2 2 2\n2 1 3\n1 2 1\n", [4, 4]),
    ],
)
def test_less_common_forms(tmp_path, content, degrees):
    (tmp_path / "g").write_bytes(content.encode())
    assert kf.as_graph(tmp_path / "g", symmetrize="sum").degrees.tolist() == degrees


@pytest.mark.parametrize(
    ("domain", "weight"), [('for="edge"', 5), ('for="all"', 5), ("", 5), ('for="node"', 1)]
)
def test_the_default_of_a_graphml_key(tmp_path, domain, weight):
    (tmp_path / "g").write_text(
        f'<graphml><key id="w" {domain} attr.name="weight" attr.type="double">'
        '<default>5</default></key><graph><edge source="a" target="b"/></graph></graphml>'
    )
    assert kf.as_graph(tmp_path / "g").degrees.tolist() == [weight] * 2


@pytest.mark.parametrize(
    ("content", "degrees"),
    [
        ("% a path\n4 2\n2\n1 4\n\n2\n", [1, 2, 0, 1]),
        ("4 2 001\n2 5\n1 5 3 7\n2 7", [5, 12, 7, 0]),
        ("2 1 10\n9 2\n9 1\n", [1, 1]),
        ("2 1 111 2\n8 9 9 2 5\n8 9 9 1 5\n", [5, 5]),
    ],
)
def test_metis(tmp_path, content, degrees):
    (tmp_path / "g.graph").write_text(content)
    assert kf.as_graph(tmp_path / "g.graph").degrees.tolist() == degrees


@pytest.mark.parametrize(
    ("content", "weight", "degrees"),
    [
        ("% sym weighted\n1 2 0\n2 3 4\n", None, [1, 2, 1]),
        ("% sym weighted\n1 2 0\n2 3 4\n", 2, [0, 4, 4]),
        ("% sym positive\n1 2 3\n2 1 3\n", None, [1, 1]),
        ("% sym dynamic\n1 2 +1\n2 3 +1\n2 1 -1\n", None, [0, 1, 1]),
        (
            "% sym dynamic\n1 2 1 30\n1 2 1 10\n2 3 -1 50\n1 2 -1 20\n2 3 1 40\n",
            "weight",
            [1, 1, 0],
        ),
        ("% asym dynamic\n1 2 1\n2 1 1\n2 1 -1\n", None, [1, 1]),
    ],
)
def test_konect_s_third_column(tmp_path, content, weight, degrees):
    (tmp_path / "out.g").write_text(content)
    assert kf.as_graph(tmp_path / "out.g", weight=weight).degrees.tolist() == degrees


def test_pajek_s_parallel_edges_add_up_without_their_weights(tmp_path):
    (tmp_path / "g").write_text("*Vertices 3\n*Edges\n1 2 5\n1 2 7\n2 3 4\n3 2 4\n")
    assert kf.as_graph(tmp_path / "g", weight=None).degrees.tolist() == [2, 3, 1]


def test_one_of_several_matrices_or_files_must_be_chosen(tmp_path):
    scipy.io.savemat(tmp_path / "g.mat", {"A": MATRIX, "B": 2 * MATRIX.toarray()})
    with pytest.raises(ValueError, match=r"A, B.*weight="):
        kf.as_graph(tmp_path / "g.mat")
    assert kf.as_graph(tmp_path / "g.mat", weight="B").degrees[2] == 8
    (tmp_path / "g.zip").write_bytes(zipped("1 2\n", ["edges.txt", "nodes.txt"]))
    with pytest.raises(ValueError, match=r"edges\.txt.*nodes\.txt"):
        kf.as_graph(tmp_path / "g.zip")


def test_a_python_without_lzma_reads_other_files(tmp_path):
    (tmp_path / "g.txt.gz").write_bytes(gzip.compress(b"1 2\n2 3\n"))
    script = (
        "import sys; sys.modules.pop('lzma', None); sys.modules['_lzma'] = None\n"
        "import kforest; print(kforest.as_graph('g.txt.gz').n_edges)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b"2"


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_a_damaged_archive_is_refused_by_name(tmp_path, compress):
    content = compress("".join(f"{x} {x * x}\n" for x in range(999)).encode())
    (tmp_path / "damaged").write_bytes(content[:100] + bytes(50) + content[150:])
    with pytest.raises(ValueError, match="damaged: the file is damaged"):
        kf.as_graph(tmp_path / "damaged")


@pytest.mark.parametrize("name", ["g.npz", "g.mtx", "g.mat", "g.gml", "g.graphml", "g.csv.gz"])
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
        ("g.graph", "1 2\n2 3\n3 4\n", "METIS"),
        ("g.graph", "3 2\n2\n1 3\n", "cut short"),
        ("g.graph", "3 1\n2\n3\n", r"\(1, 2\) disagree"),
        ("g.graph", "2 1 1\n2\n1 5\n", "line 2: .*no weight"),
        ("g.txt", "3 3\n2 3\n1 3\n1 2\n", "METIS"),
        ("g.gr", "p sp 3 4\na 1 2 5\na 2 1 5\n", "cut short"),
        ("g.gr", "p sp 3 1\na 1 2 5\n", "symmetrize"),
        ("g.col", "p edge 3 2\ne 1 2\nc note\ne 2 4\n", "line 4: .*1 to 3"),
        ("g.cnf", "p cnf 3 1\n1 2 0\n", "does not declare a graph"),
        ("g.lgl", "# a\n\nb x\n", "line 3: the weight 'x'"),
        ("g.lgl", "# a\nb 1 2\n", "line 2: LGL"),
        ("g.csv", "version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 1\n", "LFS"),
        ("g.txt", "graph G {\n a -- b\n}\n", "Graphviz"),
        ("g.txt", ">>sparse6<<:Bd\n", "graph6"),
        ("g.txt", '{"nodes": [1, 2]}', "JSON"),
        ("out.g", "% sym unweighted\n% 3 5 5\n1 2\n2 5\n", "cut short"),
        ("out.g", "% sym unweighted\n% 2 4 4\n1 2\n2 5\n", "line 4: .*1 to 4"),
        ("out.g", "% sym weighted\n1 2 0\n2 3 4\n", "ratings.*weight=None"),
        ("out.g", "% sym signed\n1 2 1\n2 3 -1\n", "line 3: .*negative"),
        ("out.g", "% sym dynamic\n1 2 5\n", "line 2: a dynamic"),
        ("out.g", "% asym positive\n1 2\n1 2\n2 1\n", "symmetrize"),
        ("g.mtx", SYMMETRIC + "2 2 2\n2 1 5\n1 2 5\n", r"\(1, 2\) is in both triangles"),
        ("g.mtx", SYMMETRIC.replace("coordinate", "array") + "3 3\n0\n1\n2\n", "cut short"),
        ("g.mtx", SYMMETRIC.replace("real", "pattern") + "2 2 1\n2 1 5\n", "more columns"),
        ("g.mtx", SYMMETRIC + "2 2 1\n2 1 5 7\n", "more columns"),
        ("g.graphml", "<graphml><graph/><graph/></graphml>", "2 graphs"),
        ("g.graphml", "<graphml><graph><hyperedge/></graph></graphml>", "hyperedges"),
        ("g.graphml", "<graphml><graph><edge source='a'/></graph></graphml>", "'target'"),
        ("g.gexf", GEXF.format('<edge source="a" target="b" type="directed"/>'), "both directed"),
        ("g.gexf", GEXF.format('<edge source="a" target="b" weight="x"/>'), "weight 'x'"),
        ("g.mat", "MATLAB 7.3 MAT-file", "-v7"),
        ("g.net", "*Vertices 2\n*Edge\n1 2\n", "no section '.Edge'"),
        ("g.net", "*Vertices 2\nx1 a\n*Edges\n1 2\n", "Pajek"),
        ("g.net", "*Network a\n*Vertices 1\n*Network b\n*Vertices 1\n", "several networks"),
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


@pytest.mark.parametrize("weight", ["weight", None])
def test_the_headings_of_lgl_are_no_loops(tmp_path, weight):
    (tmp_path / "g.lgl").write_text("# a\nb 2\n# b\nb 3\n# c\n")
    expected = np.array([[0, 2, 0], [2, 3, 0], [0, 0, 0]])
    found = kf.as_operator(tmp_path / "g.lgl", weight=weight).matrix.toarray()
    assert_array_equal(found, expected if weight else expected > 0)


def test_metis_as_a_signed_matrix(tmp_path):
    (tmp_path / "g.graph").write_text("2 1 1\n2 -3\n1 -3\n")
    assert_array_equal(kf.as_operator(tmp_path / "g.graph").matrix.toarray(), [[0, -3], [-3, 0]])
