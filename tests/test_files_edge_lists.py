"""Edge lists as people and programs write them."""

import csv
import re
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kforest as kf
from kforest.sources.files import rows

WEIGHTED = {("1", "2"): 0.5, ("2", "30"): 1500}
UNWEIGHTED = dict.fromkeys(WEIGHTED, 1)
NAMED = {("Ann Lee", "Bo, Jr"): 0.5, ("Bo, Jr", "NA"): 2}


def edges(graph):
    w, names = graph.adjacency.tocoo(), list(map(str, graph.nodes))
    entries = zip(w.row, w.col, w.data, strict=True)
    return {(names[x], names[y]): v for x, y, v in entries if names[x] < names[y]}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("edges") / "edges.txt"


@pytest.fixture(scope="module")
def read(path):
    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return kf.as_graph(path, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1 2 0.5\n2 30 1500",
        "1 2 0.5\r\n2 30 1500\r\n",
        "1 2 0.5\r2 30 1500\r",
        "\ufeff1,2,.5\n2,30,1.5E3\n",
        "  1   2\t0.5 \n\n \n2\t30\t1500\n",
        "1\t2\t0.5\n2 30 1500\n",
        "1\t2 0.5 1262304000\n2\t30 1500 1262304001\n",
        "% sym posweighted\n1,2,0.5\n2,30,1500\n",
        "1 2 0,5\n2 30 1500,0\n",
        "1 2 0.500\n2 30 1500.000\n",
        "(1, 2, 0.5)\n(2, 30, 1500)\n",
        '"from" "to" "weight"\n"1" 1 2 0.5\n"7" 2 30 1500\n',
        '"","V1","V2","V3"\n"1",1,2,0.5\n"2",2,30,1500\n',
        ",0,1,2\n0,1,2,0.5\n1,2,30,1500\n",
        "# weight is distance\n1 2 0.5\n2 30 1500\n",
        "from to data\n1 2 {'weight': 0.5}\n2 30 {'weight': 1500}\n",
        "from,to,weight,data\n1,2,0.5,{'weight': 7}\n2,30,1500,{}\n",
        "1|2|0.5\n2|30|1500\n",
        "# note\n% note\n1 2 0.5 # note\n#3 4 5\n2 30 1500\n# the end",
        "# edges from to\n1 2 0.5\n2 30 1500\n",
        '"1", "2", "0.5",\n,,,\n"2", "30", "1500",\n',
        "Friends, 2024\n1;2;0,5\n2;30;1500,0\n",
        "sep=;\nSource;Target;Weight\n1;2;0,500\n2;30;1500\n;;\n",
        "My report,,\nExported,2024,\n,,\nsource,target,weight\n1,2,0.5\n2,30,1500\n",
        "My small graph\nfrom to weight\n1 2 0.5\n2 30 1500\n",
        "My report,,\n1,2,0.5\n2,30,1500\n",
        "WEIGHT ,year,Target,rank,Source\n0.5,1999,2,7,1\n1500,2001,30,8,2\n",
        "Source,Target,Type,Id,Label,timeset,Weight\n1,2,Directed,0,,,0.5\n2,30,Directed,1,,,1500",
        "start,Source Node,Target Node,count\nMay,1,2,0.5\nJune,2,30,1500\n",
        "#weight\tto\tfrom\n0.5\t2\t1\n1500\t30\t2\n",
        "date,user,friend,weight\n20200101,1,2,0.5\n20200102,2,30,1500\n",
        "source,target,weight\n1,2,0.5\nsource,target,weight\n2,30,1500\n",
        "% sym posweighted\n% 2 30 30\n1\t2 0.5 1262304000\n2\t30 1500 1262304001\n",
        "1 2 0.5\n2 1 0.5\n2 30 1500\n30 2 1500\n",
        "1 2 0.25\n1 2 0.25\n30 2 1500\n1 1 9\n1 30 0\n",
    ],
)
def test_spellings_of_one_weighted_graph(read, text):
    assert edges(read(text)) == WEIGHTED


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 1\n1 2\n30 2\n2 2\n",
        "# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n1\t2\n2\t30\n",
        "id,source,target,timestamp,note\n5,1,2,99,\n6,2,30,98,fine\n",
        "userId,friendId\n1,2\n2,30\n2,1\n30,2\n",
        "Who knows whom\n1 2\n2 30\n2 1\n30 2\n",
        "from,to,data\n1,2,{'colour': 3}\n2,30,\n",
        "pre,post\n1,2\n2,30\n",
        "My small graph\npre post\n1 2\n2 30\n",
        "parent_id,child_id\n1,2.0\n2,30.0\n",
        '"from","to"\n"1","2"\n"from","to"\n"2","30"\n',
        "start_station_id,end_station_id\n1,2\n2,30\n",
        "stage,next\n1,2\n2,30\n",
        "sender,recipient,date\n1,2,2020-01-05\n2,30,2020-01-06\n",
        "node_1,node_2\n1,2\n2,30\n",
        ",0,1\n0,1,2\n1,2,30\n",
        "% sym unweighted\n1 2 1 1262304000\n1 2 1 1262304001\n2 30 1 1262304002\n",
    ],
)
def test_spellings_of_one_unweighted_graph(read, text):
    assert edges(read(text)) == edges(read(text, symmetrize="sum")) == UNWEIGHTED


@pytest.mark.parametrize(
    "text",
    [
        'Ann Lee,"Bo, Jr",0.5\n"Bo, Jr",NA,2\n',
        "Ann Lee\tBo, Jr\t0.5\nBo, Jr\tNA\t2\n",
        "Ann Lee;Bo, Jr;0,5\nBo, Jr;NA;2\n",
        '"Ann Lee" "Bo, Jr" 0.5\n"Bo, Jr" NA 2\n',
        'person,friend,value\nAnn Lee,"Bo, Jr",0.5\n"Bo, Jr",NA,2\n',
        'source,note,target,weight\nAnn Lee,"two\nlines","Bo, Jr",0.5\n"Bo, Jr",,NA,2\n',
    ],
)
def test_spellings_of_names(read, text):
    assert edges(read(text)) == NAMED


@pytest.mark.parametrize(
    ("content", "nodes"),
    [
        ("9 4\n4 999999999999999999\n", [4, 9, 999999999999999999]),
        (f"{10**24} {10**24 + 1}\n", [str(10**24), str(10**24 + 1)]),
        ("7 007\n7.0 +7\n-7 7\n-7.0 7\n", ["7", "007", "+7", "-7"]),
        ("5 100000\n1e+05 6.0\n6 5.00\n1e5 5.000000000000000000e+00\n", [5, 6, 100000]),
        ("1 \uff12\n2 3\n", [1, 2, 3]),
        ("1 1.0\n1.1 1.10\n", ["1", "1.0", "1.1", "1.10"]),
        ("1e10 4hhb\n4hhb 10000000000\n", ["10000000000", "1e10", "4hhb"]),
        ("(1, 2)\n(2, 3)\n", [1, 2, 3]),
        ("[('a', 'b', {'weight': 2}),\n ('b', 'c', {})]\n", ["a", "b", "c"]),
        ("[1, 2],\n[2, 3]\n", [1, 2, 3]),
        ("New York,Rome\nRome,Oslo\nOslo,New\xa0York\n", ["New York", "Rome", "Oslo"]),
        ("NA null\nNone NA\nnan N/A\n", ["NA", "null", "None", "nan", "N/A"]),
        ("source a\nsource target\na target\n", ["source", "a", "target"]),
        ("node1 node2\nnode2 node3\n", ["node1", "node2", "node3"]),
        ("n1 n2\nn3 n4\n", ["n1", "n2", "n3", "n4"]),
        ("source,target\n#tag,ann\n# note\nann,C#\n", ["#tag", "ann", "C#"]),
        ("BRCA1 BRCA2\nTP53 BRCA1\n", ["BRCA1", "BRCA2", "TP53"]),
        ("source,from,to\nsurvey,ann,bo\n", ["ann", "bo"]),
        ("source,target,tags\nann,bo,x;y\n", ["ann", "bo"]),
        ("#a #b\n#b c\n", ["#a", "#b", "c"]),
        ("\u00e9 a\ne\u0301 b\n", ["\u00e9", "a", "b"]),
        (b"Jos\xe9,Jos\xe8\n", ["Jos\\xe9", "Jos\\xe8"]),
        ("% bip unweighted\n1 1\n2 1\n", [("left", 1), ("left", 2), ("right", 1)]),
    ],
)
def test_ids_are_labels(read, content, nodes):
    assert list(read(content).nodes) == nodes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no edges"),
        ("source,target\n", "lists no edges"),
        ("1 2\n\n# note\n3\n", "line 4: expected 2 columns"),
        ("1 2\n2 3 5\n", "line 2: expected 2 columns"),
        ("3 2 1\n2 5\n1 5 3 4\n2 4\n", "line 2: .*METIS"),
        ("1,2\n,3\n", "line 2: an end of the edge is empty"),
        ("source,target,weight\n1,2,\n", "line 2: .*'weight' is empty"),
        ("a b 1\nb c -1\n", "line 2: .*negative"),
        ("1 2 NaN\n2 3 1\n", "line 1: .*NaN"),
        ("1 2 1\n2 3 1e999\n", "line 2: .*infinite"),
        ("a b x\nb c 1\n", "line 1: the weight 'x'"),
        ('a,b\n"c,d\ne,f\n', "line 2: a quotation mark"),
        ('from,to\n"a\nb",c\nd\n', "line 4"),
        ("a\tb\t1,500\n", "line 1: .*decimals or thousands"),
        ("a;b;1.500\nb;c;2,5\n", "line 2: .*one decimal mark"),
        ("a;b;1.500,25\n", "line 1: .*thousands"),
        ("from,to,weight\n1,2,3\n2,3,4\nTotal,5,7\n", "line 4: .*totals"),
        ("from,to,age\n1,2,3\n", "'from', 'to', 'age'"),
        ("from,to,weight,weight\n1,2,3,4\n", "not clear"),
        ("Target,Weight\na,3\n", "'Target', 'Weight'"),
        ("1 2 3 4 5\n", "there are 5 columns"),
        ("0 1 0\n0 0 1\n1 0 0\n", "full matrix or a list of edges"),
        ("a b\nb c\nc d\nd e\nfrom to\ne f\n", "line 5: .*edges precede"),
        ("#tag,ann\nann,bo\n", "line 1: .*id or open a comment"),
        ("1,2\n2,1.23457E+11\n", "line 2: .*rounded"),
        ("ann\nbo\ncy\nann bo\n", "line 1: an edge needs two columns"),
        ("from,to\n1,2\n#N/A,3\n", "line 3: '#N/A' is no id"),
        (",2,5\n2,3,5\n3,4,5\n", "line 1: an end of the edge is empty"),
        ("from,to\nAnn,Bo\nAnn,Cy\nANN,Di\n", "'ANN' occurs once, beside 'Ann'.*ends="),
        (",a,b,c,d,e\n" + "".join(f"{x},1,1,1,1,1\n" for x in "abcdf"), "labels.*'e', 'f'"),
        (",p,q\na,1,0\nb,0,1\nc,1,1\n", "not clear which columns hold the ends"),
        ("0 2\n1 {}\n2 {}\n1 1\n2 {'weight': 3}\n", "line 2: '{}' is no id"),
        ("1,2\n2,NA\n", "line 2: 'NA' among numbers"),
        ("1 2;\n2 3;\n", "line 1: .*'2;' has punctuation"),
        ("from;to;weight\na;b;1.200\nb;c;950\n", "line 2: .*decimals or thousands"),
        ("a b 950\nb c 12.500\n", "line 2: .*decimals or thousands"),
        ("a;b;1,200\nb;c;950\n", "line 1: .*decimals or thousands"),
        ("source target\n1 2 7\n2 3 9\n", "line 2: expected the header's 2 columns"),
        ("# arcs\na b 1\nb c 1\nb a 2\n", r"line 4: .*\('b', 'a'\).*symmetrize"),
        ("1 2\n".encode("utf-16"), "line 1: .*UTF-8"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(read, path, text, message):
    with pytest.raises(ValueError, match=f"{re.escape(str(path))}: .*{message}"):
        read(text)


def test_names_that_differ_in_case_can_be_kept_apart(read):
    assert read("Ann,Bo\nAnn,Cy\nANN,Bo\n", ends=(0, 1)).nodes == ("Ann", "Bo", "Cy", "ANN")
    assert read("a b\na c\nA b\n").nodes == ("a", "b", "c", "A")


def test_choosing_the_weights(read):
    text = "from,to,age,Trust\n1,2,7,0.5\n2,30,8,1500\n"
    assert edges(read(text, weight="trust")) == WEIGHTED
    assert edges(read(text, weight=None)) == UNWEIGHTED
    for content in text, "1 2 3\n", "1 2 {'weight': 3}\n":
        with pytest.raises(ValueError, match="'cost'"):
            read(content, weight="cost")


def test_symmetrize_reads_rows_as_arcs_unless_the_file_is_undirected(read):
    text = "1 2 1\n2 1 3\n2 3 4\n"
    found = [read(text, symmetrize=how).degrees.tolist() for how in ("sum", "mean", "max")]
    assert found == [[4, 8, 4], [2, 4, 2], [3, 7, 4]]
    assert read("% sym posweighted\n1 2 4\n", symmetrize="mean").degrees.tolist() == [4, 4]


@pytest.mark.parametrize("delimiter", [" ", "\t", ";"])
@pytest.mark.parametrize("write", [nx.write_edgelist, nx.write_weighted_edgelist])
@pytest.mark.parametrize("graph", [nx.les_miserables_graph(), nx.grid_2d_graph(3, 4)])
def test_what_networkx_writes(path, write, graph, delimiter):
    write(graph, path, delimiter=delimiter)
    assert edges(kf.as_graph(path)) == edges(kf.as_graph(graph))


def test_networkx_dictionaries_with_numpy_values_and_gaps(path):
    graph = nx.Graph([(0, 1), (1, 2, {"note": "a, {b} # c", "weight": np.float64(2.5)})])
    nx.write_edgelist(graph, path)
    assert kf.as_graph(path).degrees.tolist() == [1, 3.5, 2.5]


@pytest.mark.parametrize(
    "options", [{}, {"index": False}, {"sep": "\t"}, {"sep": ";", "decimal": ","}]
)
@pytest.mark.parametrize("expected", [WEIGHTED, NAMED])
def test_what_pandas_writes(path, options, expected):
    table = [(*pair, weight) for pair, weight in expected.items()]
    pd.DataFrame(table, columns=["source", "target", "weight"]).to_csv(path, **options)
    assert edges(kf.as_graph(path)) == expected


def test_many_scattered_ids_keep_their_edges(read):
    ids = np.random.default_rng(0).integers(10**17, size=500).tolist()
    pairs = list(pairwise(ids))
    graph = read("".join(f"{x} {y}\n" for x, y in pairs))
    assert edges(graph) == edges(kf.as_graph(nx.Graph(pairs)))


def test_a_late_oddity_in_a_long_numeric_file_is_read_or_located(read, monkeypatch):
    monkeypatch.setattr(rows, "_BLOCK_CHARACTERS", 500)
    chain = "".join(f"{x} {x + 1} 2\n" for x in range(1000))
    graph = read(f"{chain}# note\n007 7 3\n{chain}")
    assert (graph.n_nodes, graph.degrees.sum()) == (1002, 2 * 4003)
    assert edges(graph)["007", "7"] == 3
    for oddity in "5 6", "5 6 1-2", "901 900 7":
        with pytest.raises(ValueError, match="line 2002:"):
            read(f"{chain}\n{chain}{oddity}\n")


names = st.text("ab0 1,;.\"'\t-é", max_size=4).map(lambda s: f"{s[:2]}n{s[2:]}".strip())
ids = st.integers(0, 9).map(str) | st.integers(0, 10**25).map(str) | names


@pytest.mark.parametrize(
    "row",
    ["n{} n{}", "Ann {},Ann {},1.5", "{}\t{}\t2e-3", '"Lee, {}","Lee, {}"', '"a {}" "{}" 2.5'],
)
def test_blocks_read_alike_at_once_and_one_by_one(read, monkeypatch, row):
    monkeypatch.setattr(rows, "_BLOCK_CHARACTERS", 100)
    monkeypatch.setattr("kforest.sources.files.head.SAMPLE_ROWS", 10)
    text = "".join(row.format(x, (7 * x + 1) % 50) + "\n" for x in range(100, 0, -1))
    at_once = read(text)
    monkeypatch.setattr(rows.Rows, "_read_plain", lambda self, lines: None)
    one_by_one = read(text)
    assert (at_once.nodes, edges(at_once)) == (one_by_one.nodes, edges(one_by_one))


@settings(max_examples=150)
@given(
    st.lists(st.tuples(ids, ids, st.floats(1e-200, 1e200)), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.permutations(range(3)),
)
def test_any_table_round_trips(path, table, delimiter, order):
    with path.open("w", newline="", encoding="utf-8") as file:
        lines = [("source", "target", "weight"), *table]
        csv.writer(file, delimiter=delimiter).writerows([row[i] for i in order] for row in lines)
    expected = nx.MultiGraph([(x, y, {"weight": w}) for x, y, w in table])
    graph = kf.as_graph(path, symmetrize="sum")
    assert sorted(map(str, graph.nodes)) == sorted(expected)
    assert edges(graph) == pytest.approx(edges(kf.as_graph(expected)), rel=1e-12, abs=0)


PIECES = [
    *'012 \t,;\n\n\n\r"#%{}().-\0a',
    "1 2\n",
    "source",
    "target",
    "weight",
    "1e999",
    "{'weight': ",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join) | st.binary(max_size=30))
def test_any_text_gives_a_graph_or_an_error_that_names_the_file(read, path, content):
    try:
        outcome = read(content)
    except ValueError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert re.match(rf"{re.escape(str(path))}: ", outcome)
    else:
        assert len(set(outcome.nodes)) == outcome.n_nodes
