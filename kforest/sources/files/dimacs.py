"""The DIMACS formats: a line "p KIND NODES EDGES", then arcs "a U V W" or edges "e U V"."""

import re
from typing import BinaryIO

from kforest._support.typing import Symmetrize
from kforest.graph.canonical import check_size
from kforest.sources.edges import Edges, check_rows, graph_from_edges, graph_from_rows, is_weighted
from kforest.sources.files.rows import Layout, Rows
from kforest.sources.files.streams import LineError, as_text
from kforest.sources.reading import Reading

PROBLEM = r"p[ \t]+([a-z]{2,})[ \t]+(\d+)[ \t]+(\d+)\s"
_NO_EDGE = r"\s*(?:[cpn]\s|c\D|$)"  # comments, the problem, and what is said of single nodes


def read(stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    with as_text(stream) as text:
        head = []
        for line in text:
            head.append(line)
            if not re.match(_NO_EDGE, line):
                break
        problem = re.search(rf"(?im)^\s*{PROBLEM}", "".join(head) + "\n")
        if problem is None or problem[1].endswith("cnf"):
            raise ValueError("this DIMACS file does not declare a graph, as 'p edge 3 2' does")
        n_nodes, n_edges = int(problem[2]), int(problem[3])
        check_size(n_nodes)
        cells = head[-1].split() if n_edges else ["e", "1", "1"]
        start = int(cells[:1] in (["a"], ["e"]))  # the PACE challenges leave the letter out
        if len(cells) - start not in (2, 3):
            raise LineError(len(head), "expected two ends and at most one weight")
        numbers = (start + 2,) if is_weighted(weight) and cells[start + 2 :] else ()
        width, ends = len(cells), (start, start + 1)
        rows = Rows(Layout(len(head), width, width, ends, numbers, skipped=_NO_EDGE), head, text)
    rows.check_count(n_edges)

    def graph() -> Reading:
        tails, heads = rows.positions(n_nodes, n_nodes)
        edges = Edges(tails, heads, range(1, n_nodes + 1))
        weights = rows.values[0] if numbers else None
        if cells[0] != "a" or weights is None:
            return graph_from_rows(edges, weights, symmetrize, undirected=True)
        check_rows(weights)
        return graph_from_edges(edges, weights, symmetrize, directed=True)

    return rows.build(graph)
