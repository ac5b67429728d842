"""KONECT's files, whose first line says what the rows mean. See the KONECT handbook."""

import re
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from kforest._support.typing import BoolArray, FloatArray, Symmetrize
from kforest.graph.canonical import check_size
from kforest.sources.edges import Edges, RowError, check_rows, graph_from_edges, graph_from_rows
from kforest.sources.files.rows import Layout, Rows
from kforest.sources.files.streams import OPENING_BYTES, as_text
from kforest.sources.files.syntax import WHITESPACE, Syntax
from kforest.sources.reading import Reading
from kforest.sources.tables.ids import two_sides

BANNER = r"%[ \t]*(sym|asym|bip)[ \t]+(\w+)[ \t]*(?:[\r\n]|\Z)"
_SIZES = r"\s*%[ \t]*(\d+)[ \t]+(\d+)[ \t]+(\d+)[ \t]*(?:\n|\Z)"  # rows, left and right nodes
_WEIGHT, _TIME = 2, 3  # columns


def read(
    stream: BinaryIO,
    *,
    weight: str | int | None,
    symmetrize: Symmetrize | None,
    bipartite: bool = False,
) -> Reading:
    with as_text(stream) as text:
        head = text.readlines(OPENING_BYTES)
        opening = re.match(rf"\s*{BANNER}(?:{_SIZES})?", "".join(head).lower())
        assert opening is not None
        form, meaning, *counts = opening.groups()
        if weight not in (None, "weight", _WEIGHT, str(_WEIGHT + 1)):
            raise ValueError(f"there is no weight column {weight!r}: KONECT's is the third")
        if weight == "weight" and meaning in ("weighted", "multiweighted"):
            raise ValueError(
                "the third column holds ratings, on a scale where 0 is still an edge. "
                f"Ignore them with weight=None, or take them for weights with weight={_WEIGHT}"
            )
        is_weighted = weight is not None and meaning not in ("unweighted", "dynamic")
        rows = Rows(_layout(head, meaning, is_weighted), head, text)

    def graph() -> Reading:
        edges = _edges(rows, counts, bipartite or form == "bip")
        values = rows.values[0] if len(rows.values) else np.ones(rows.count)
        if meaning == "dynamic":
            present = _present(edges, values, rows.values[1:], directed=form != "sym")
            return graph_from_rows(edges.select(present), None, None)
        if is_weighted and form != "asym" and meaning.startswith(("positive", "multi")):
            check_rows(values)  # these rows are parallel edges, in whichever direction
            return graph_from_edges(edges, values, None, directed=False)
        weights = values if is_weighted else None
        return graph_from_rows(edges, weights, symmetrize, undirected=form != "asym")

    return rows.build(graph)


def _layout(head: list[str], meaning: str, is_weighted: bool) -> Layout:
    first_line = next((number for number, line in enumerate(head, 1) if "%" not in line), 1)
    lines = [line for line in head if "%" not in line]
    syntax = Syntax("," if lines and "," in lines[0] else WHITESPACE)  # Network Repository's commas
    width = max([2, *map(len, map(syntax.glance, lines))])
    wanted = (_WEIGHT, _TIME) if meaning == "dynamic" else (_WEIGHT,) if is_weighted else ()
    numbers = tuple(i for i in wanted if i < width)
    needed = 3 if numbers and meaning != "positive" else 2  # a multiplicity of 1 may be left out
    return Layout(first_line, width, needed, numbers=numbers, syntax=syntax)


def _edges(rows: Rows, counts: Sequence[str | None], bipartite: bool) -> Edges:
    """If the second line declares the `counts`, every node up to them is there."""
    if counts[0] is None:
        return rows.edges(bipartite=bipartite)
    n_rows, n_left, n_right = (int(count or 0) for count in counts)
    rows.check_count(n_rows)
    check_size(n_left + n_right if bipartite else max(n_left, n_right))
    tails, heads = rows.positions(n_left, n_right)
    if bipartite:
        return two_sides(tails, heads, range(1, n_left + 1), range(1, n_right + 1))
    return Edges(tails, heads, range(1, max(n_left, n_right) + 1))


def _present(edges: Edges, events: FloatArray, times: FloatArray, *, directed: bool) -> BoolArray:
    """The rows that add an edge which no later row removes."""
    if not (valid := np.abs(events) == 1).all():
        raise RowError(
            int(valid.argmin()), "a dynamic network adds an edge by +1, or removes it by -1"
        )
    ends = np.array(edges[:2]) if directed else np.sort(edges[:2], axis=0)
    order = np.lexsort([*times, *ends])  # stable, so the file's order settles ties
    is_last = np.ones(len(order), dtype=bool)
    is_last[order[:-1]] = np.diff(ends[:, order]).any(axis=0)
    return is_last & (events > 0)
