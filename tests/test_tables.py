"""The choice of columns, which files and data frames share, and the tables in memory."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import kforest as kf

GRAPH = nx.gnm_random_graph(40, 150, seed=0)
PLAIN, HEAVY = (40, 150, 150), (40, 150, 300)
TABLE = pd.DataFrame(list(GRAPH.edges), columns=["u", "v"]).assign(
    a=lambda table: table.u.map(lambda x: f"{chr(97 + x % 26)}{'xy'[x // 26]}"),
    b=lambda table: table.v.map(lambda x: f"{chr(97 + x % 26)}{'xy'[x // 26]}"),
    k=range(150),
    w=np.arange(150) % 3 + 1,
    one=1,
    pp="pp",
    seconds=20 * (np.arange(150) // 4) + 100,
    unix=1_700_000_000 + 20 * np.arange(150),
    ms=lambda table: 1000 * table.unix,
    year=1990 + np.arange(150) % 30,
    day="2024-05-01",
)


def reading(source, **options):
    graph = kf.as_graph(source, **options)
    return graph.n_nodes, graph.n_edges, graph.degrees.sum() / 2


@pytest.fixture(params=["file", "pandas", "polars"])
def table(request, tmp_path):
    def table(columns, names=None):
        frame = TABLE[columns.split()]
        frame.columns = names.split() if names else range(frame.shape[1])
        if request.param == "file":
            frame.to_csv(
                tmp_path / "table", sep="," if names else " ", index=False, header=bool(names)
            )
            return tmp_path / "table"
        if request.param == "polars":
            return pl.DataFrame(
                {name if names else f"column_{name}": frame[name].tolist() for name in frame}
            )
        return frame

    return table


@pytest.mark.parametrize(
    ("columns", "names", "expected"),
    [
        ("u v", None, PLAIN),
        ("u v w", None, HEAVY),
        ("a b w", None, HEAVY),
        ("u v one", None, PLAIN),
        ("u v w unix", None, HEAVY),
        ("w k b a", "Weight id Target Source", HEAVY),
        ("unix u v", "time i j", PLAIN),
        ("u v pp", "pre post synapse", PLAIN),
        ("a b w", "parent child count", HEAVY),
    ],
)
def test_a_table_with_one_reading(table, columns, names, expected):
    assert reading(table(columns, names)) == expected


@pytest.mark.parametrize(
    ("columns", "names", "advice", "options", "expected"),
    [
        ("unix u v", None, "ends=", {"ends": (1, 2)}, PLAIN),
        ("seconds u v", None, "ends=", {"ends": (1, 2)}, PLAIN),
        ("day a b", None, "ends=", {"ends": (1, 2)}, PLAIN),
        ("k u v", None, "ends=", {"ends": (1, 2)}, PLAIN),
        ("k a b", None, "ends=", {"ends": (1, 2)}, PLAIN),
        ("one u v", None, "ends=", {"ends": (1, 2)}, PLAIN),
        ("one u v w", None, "ends=", {"ends": (1, 2), "weight": 3}, HEAVY),
        ("w u v one", None, "ends=", {"ends": (1, 2), "weight": None}, PLAIN),
        ("a pp b", None, "ends=", {"ends": (0, 2)}, PLAIN),
        ("u pp v", None, "ends=", {"ends": (0, 2)}, PLAIN),
        ("seconds u v pp pp", None, "ends=", {"ends": (1, 2), "weight": None}, PLAIN),
        ("seconds u v", "t i j", "ends=", {"ends": ("i", "j"), "weight": None}, PLAIN),
        ("u v unix", None, "times.*weight=None", {"weight": None}, PLAIN),
        ("u v seconds", None, "times", {"weight": None}, PLAIN),
        ("day day u v", None, "ends=", {"ends": (2, 3)}, PLAIN),
        ("u w v", None, "ends=", {"ends": (0, 2), "weight": 1}, HEAVY),
        ("a b ms", None, "times", {"weight": None}, PLAIN),
        ("u v year", None, "times", {"weight": 2}, (40, 150, TABLE.year.sum())),
        ("a b pp", None, "weight=None", {"weight": None}, PLAIN),
        ("a b w", "pre post synapses", "weight=", {"weight": "synapses"}, HEAVY),
        ("u v", "userId movieId", "bipartite=True", {"ends": (0, 1)}, PLAIN),
        (
            "u v",
            "user item",
            "bipartite=True",
            {"bipartite": True},
            (TABLE.u.nunique() + TABLE.v.nunique(), 150, 150),
        ),
    ],
)
def test_a_table_in_doubt_is_refused_until_an_option_settles_it(
    table, columns, names, advice, options, expected
):
    source = table(columns, names)
    with pytest.raises(ValueError, match=f"(?s){advice}.*row +'{TABLE[columns.split()[0]][0]}'"):
        kf.as_graph(source)
    if advice == "ends=":
        with pytest.raises(ValueError, match=advice):
            kf.as_graph(source, weight=None)
    assert reading(source, **options) == expected


@pytest.mark.parametrize(
    ("text", "with_header", "without"),
    [
        ("parent,child\nann,bo\nbo,cy\n", (3, 2, 2), (5, 3, 3)),
        ("from to\nto be\n", (2, 1, 1), (3, 2, 2)),
        ("user1,user2\nuser7,user8\n", (2, 1, 1), (4, 2, 2)),
        ("pre,post,2020\n1,2,5\n", None, (4, 2, 2025)),
        ("0,1\nann,bo\n", (2, 1, 1), (4, 2, 2)),
        ("0 1\n101 102\n102 103\n", (3, 2, 2), (5, 3, 3)),
        ("0\t1\t2\nn1\tn2\t5\n", (2, 1, 5), (4, 2, 7)),
        ("0,1\n1,2\n2,3\n3,1\n1,4\n", (4, 4, 4), (5, 5, 5)),
        ("0,1,2\n0,5,0.5\n5,6,1.5\n", (3, 2, 2), (4, 3, 4)),
        ("4 3\n1 2\n2 3\n1 4\n", (4, 3, 3), (4, 4, 4)),
        ("3 3 2\n1 2 5\n2 3 7\n", (3, 2, 12), (3, 2, 12)),
        ("3 2\n0 1 5\n1 2 7\n", (3, 2, 12), None),
        ("3\n0 1\n1 2\n", (3, 2, 2), None),
    ],
)
def test_a_first_row_in_doubt(tmp_path, text, with_header, without):
    (path := tmp_path / "table").write_text(text)
    with pytest.raises(ValueError, match="header=True"):
        kf.as_graph(path)
    if with_header:
        assert reading(path, header=True) == with_header
    if without:
        assert reading(path, header=False) == without


def test_a_first_row_is_an_edge_if_its_ends_recur_however_late(tmp_path):
    (path := tmp_path / "table").write_text("ann,bo\n" + "cy,di\n" * 6000 + "di,ann\n")
    assert reading(path) == (4, 3, 3)


def test_row_numbers_that_are_also_ids_are_no_end(tmp_path):
    (path := tmp_path / "table").write_text("".join(f"{k} {k} {k + 1}\n" for k in range(1, 31)))
    with pytest.raises(ValueError, match="ends="):
        kf.as_graph(path)
    assert reading(path, ends=(1, 2)) == (31, 30, 30)


def test_the_row_numbers_of_a_tree_are_no_end(tmp_path):
    tree = nx.from_prufer_sequence([7 * k % 15 for k in range(29)])
    (path := tmp_path / "table").write_text(
        "".join(f"{k} {x} {y}\n" for k, (x, y) in enumerate(tree.edges))
    )
    with pytest.raises(ValueError, match="ends="):
        kf.as_graph(path)
    assert reading(path, ends=(1, 2)) == (31, 30, 30)


def test_ascending_numbers_beside_repeated_pairs_are_times():
    log = [("a", "b", 20 * k) for k in range(1, 7)]
    with pytest.raises(ValueError, match="times"):
        kf.as_graph(log)
    assert reading(log, weight=2) == (2, 1, 420)


@pytest.mark.parametrize("header", ["pre\tpost", "#pre\tpost", "# pre post", "A title\npre\tpost"])
def test_naming_the_ends_reveals_the_header(tmp_path, header):
    (path := tmp_path / "table").write_text(f"{header}\nann\tbo\n")
    assert kf.as_graph(path, ends=("pre", "post")).nodes == ("ann", "bo")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ends": "ab"}, "a pair"),
        ({"ends": 1}, "a pair"),
        ({"ends": (0, 1, 2)}, "a pair"),
        ({"ends": ("from", "nowhere")}, "no column 'nowhere'.*'from', 'to'"),
        ({"ends": (0, 3)}, "no column 3"),
        ({"ends": (0, 0)}, "different columns"),
        ({"weight": "to"}, "different columns"),
        ({"header": 0}, "True, False or None"),
    ],
)
def test_bad_options(table, options, message):
    with pytest.raises(ValueError, match=message):
        kf.as_graph(table("u v w", "from to weight"), **options)


def test_the_options_of_tables_are_refused_elsewhere():
    for source in GRAPH, kf.as_graph(GRAPH), np.ones((3, 3)):
        with pytest.raises(ValueError, match="ends does not apply"):
            kf.as_graph(source, ends=(0, 1))


def test_the_header_of_a_data_frame_is_its_labels():
    frame = pd.DataFrame([[5, 1, 2], [7, 2, 3]], columns=["weight", "from", "to"])
    assert reading(frame, header=True) == (3, 2, 12)
    assert reading(frame, header=False) == (4, 2, 5)
    assert reading(pd.DataFrame({"a": ["a", "b"], "b": ["b", "c"]}), header=True) == (3, 2, 2)


def test_as_many_edges_as_columns_are_no_matrix_if_a_column_holds_the_weights():
    frame = TABLE[["u", "v", "w", "k", "year"]].head(5)
    frame.columns = ["i", "j", "weight", "id", "year"]
    assert reading(frame)[1:] == (5, 9)


def test_the_two_sides_of_a_table_have_no_direction_to_average(table):
    source = table("u v w", "user item weight")
    assert reading(source, bipartite=True, symmetrize="mean")[1:] == HEAVY[1:]


def test_what_networkx_exports():
    graph = nx.les_miserables_graph()
    adjacency, edges = nx.to_pandas_adjacency(graph), nx.to_pandas_edgelist(graph)
    for source in (
        edges,
        edges.astype({"source": "category", "weight": "Int64"}),
        edges.groupby(["source", "target"]).sum(),
        adjacency,
        adjacency.iloc[::-1],
        adjacency.reset_index(),
        graph.edges(data=True),
        pd.DataFrame(list(graph.edges(data=True))),
        pd.DataFrame(list(graph.edges(data=True)), columns=["source", "target", "data"]),
        list(graph.edges(data="weight")),
    ):
        found = kf.as_graph(source)
        assert_array_equal(found.adjacency.toarray(), nx.to_numpy_array(graph, found.nodes))
    assert reading(graph.edges) == reading(set(graph.edges)) == (77, 254, 254)


@pytest.mark.parametrize(
    ("source", "nodes", "degrees"),
    [
        ([(0, 1), (1, 2)], [0, 1, 2], [1, 2, 1]),
        ([[1, 2], [2, 3]], [1, 2, 3], [1, 2, 1]),
        ([((0, 0), "a"), ("a", -1), (-1, 5)], [5, (0, 0), "a", -1], [1, 1, 2, 2]),
        ([(0, 1, 5), (1, 0, 5), (1, 2, 0)], [0, 1, 2], [5, 5, 0]),
        ([[0, 1, 5], [1, 0, 2], [5, 2, 0]], [0, 1, 2], [6, 3, 7]),
        (pd.DataFrame({"from": [5, 6], "to": [6.0, 7.0]}), [5, 6, 7], [1, 2, 1]),
        (pd.DataFrame([[1, 2], [2, 3]]), [1, 2, 3], [1, 2, 1]),
        (np.array([[1, 2], [2, 4], [4, 1]]), [1, 2, 4], [2, 2, 2]),
        (np.array([[0, 1, 3], [1, 0, 1]]), [0, 1, 2, 3], [1, 2, 0, 1]),
        (np.array([[1, 2], [2, 3]]), [0, 1], [2, 2]),  # a square array is a matrix
    ],
)
def test_nodes_keep_their_labels(source, nodes, degrees):
    graph = kf.as_graph(source)
    assert (list(graph.nodes), graph.degrees.tolist()) == (nodes, degrees)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "no edges"),
        ([(0, 1), (1, 2, 3)], "item 1"),
        (["ab", "bc"], "item 0"),
        ([(0, 1, 1), (1, 2, -1)], "row 1: .*negative"),
        ([(0, 1, 1), (1, 2, None)], r"edge \(1, 2\)"),
        ([(0, 1, {"weight": 2}), (1, 2, 3)], "row 1: expected a dictionary"),
        ([(1, "2"), (2, "3")], "row 1: .*also there as text"),
        (pd.DataFrame({"from": [1, 2], "to": [2, None]}), "row 1: .*missing"),
        (pl.DataFrame({"from": ["a", None], "to": ["b", "a"]}), "row 1: .*missing"),
        (pd.DataFrame({"from": [1, 2], "to": [2, 2.0**60]}), "row 1: .*rounded"),
        (nx.MultiGraph([(0, 1), (0, 1), (1, 2)]).edges, "multigraph's keys"),
        ((np.array([0, 1, 2]), np.array([1, 2, 3])), "all the sources"),
        (pd.DataFrame(np.ones((5, 5)), index=list("abcde"), columns=list("pqrst")), "labels"),
        (pd.DataFrame(np.ones((5, 5)), columns=range(1, 6)), "labels.*'0', '5'"),
        (pd.DataFrame([[2, 3], [3, 4], [4, 5]], columns=["1", "2"]), "taken for a header"),
        (pd.DataFrame([["bo", "cy"]], columns=["ann", "bo"]), "taken for a header"),
        (np.ones((4, 3)), "square.*ends="),
    ],
)
def test_faults_in_memory(source, message):
    with pytest.raises(ValueError, match=message):
        kf.as_graph(source)
