"""Text files that hold a table: one edge on each row, or else a full matrix."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any, BinaryIO

from kforest._support.typing import FloatArray, Symmetrize
from kforest.graph import Graph
from kforest.sources import matrices
from kforest.sources.edges import graph_from_rows
from kforest.sources.files.header import (
    ADVICE,
    Row,
    check_first_edge,
    check_sizes_line,
    split_header,
)
from kforest.sources.files.numerals import Numerals
from kforest.sources.files.rows import Layout, Rows
from kforest.sources.files.streams import LineError, as_text, build
from kforest.sources.files.syntax import (
    COMMENT_MARKS,
    WHITESPACE,
    Syntax,
    find_syntax,
    is_attributes,
)
from kforest.sources.tables.cells import is_number, is_range
from kforest.sources.tables.columns import SAMPLE_ROWS, Column, Ends, Sample, choose
from kforest.sources.tables.labels import check_one_kind, check_spelling
from kforest.sources.tables.square import WIDEST_LIST, Matrix, find_matrix

_REMARK = re.compile(r"\s*([#%]+(\s|$)|$)")  # blank, or a comment beyond doubt, unlike "#tag"


def read(
    stream: BinaryIO,
    *,
    weight: Column | None,
    symmetrize: Symmetrize | None,
    ends: Ends | None = None,
    header: bool | None = None,
    bipartite: bool = False,
) -> Graph:
    with as_text(stream) as text:
        head = _read_head(text, SAMPLE_ROWS)
        syntax = find_syntax([line for line in head if line.strip() and not _is_marked(line)])
        first_rows, hashtags = _split(head, syntax)
        width = max(len(cells) for _, cells in first_rows)
        if len(first_rows) <= width + 2:  # it may be square, below a header and a title
            head += _read_head(text, width + 2)
            first_rows, hashtags = _split(head, syntax)
            if ends is None and not bipartite and (matrix := _matrix(first_rows, syntax, header)):
                values, nodes = matrix
                return matrices.read(values, weight=weight, symmetrize=symmetrize, nodes=nodes)

        asked = [c for c in ends or () if isinstance(c, str) and not c.isdecimal()]
        names, first_rows = split_header(first_rows, head, syntax, header, asked)
        if not first_rows:
            raise ValueError("the file lists no edges")
        sample = Sample(_usable(names), [cells for _, cells in first_rows])
        is_unsure = names is None and header is None
        if is_unsure:
            check_sizes_line(sample)
        layout, two_kinds = _layout(sample, names, first_rows, head, syntax, hashtags, ends, weight)
        rows = Rows(layout, head, text)
    if layout.attribute not in (None, "weight") and not rows.has_attribute:
        raise ValueError(f"no edge has the attribute {weight!r}")

    def graph() -> Graph:
        edges = rows.edges(bipartite=bipartite)
        if is_unsure:
            is_bare = syntax.delimiter != WHITESPACE and layout.first_line == 1
            check_first_edge(sample, edges, may_be_pandas=is_bare and not syntax.bracketed)
        if two_kinds:
            check_one_kind(edges, sample)
        if ends is None:
            check_spelling(edges, sample)
        is_weighted = rows.has_attribute if layout.attribute else bool(layout.numbers)
        weights = rows.values[0] if is_weighted else None
        return graph_from_rows(
            edges.tails, edges.heads, weights, edges.nodes, symmetrize, undirected=bipartite
        )

    with rows.naming_lines():
        return build(graph, n_entries=rows.count)


def _read_head(lines: Iterator[str], n_rows: int) -> list[str]:
    head: list[str] = []
    while n_rows and (line := next(lines, "")):
        head.append(line)
        n_rows -= not _REMARK.match(line)
    return head


def _split(head: Sequence[str], syntax: Syntax) -> tuple[list[Row], bool]:
    """The rows that are no comments, and whether ids may start with a comment mark."""
    for number, line in enumerate(head, 1):
        if "\0" in line:
            raise LineError(number, "this is not plain text; save the file as UTF-8")
    lines = ((n, line) for n, line in enumerate(head, 1) if not _REMARK.match(line))
    rows = [Row(n, cells) for n, line in lines if (cells := syntax.glance(line))]
    # No comment starts in the second cell.
    hashtags = any(re.match(r"[#%]\w", cell) for _, cells in rows for cell in cells[1:2])
    rows = [row for row in rows if hashtags or not _is_marked(head[row.number - 1])]
    if not rows:
        raise ValueError("the file lists no edges")
    return rows, hashtags


def _matrix(rows: list[Row], syntax: Syntax, header: bool | None) -> Matrix | None:
    def to_numbers(columns: Sequence[Any]) -> FloatArray | None:
        cells = [cell or "0" for column in columns for cell in column]
        return Numerals(syntax.delimiter).parse(cells) if all(map(is_number, cells)) else None

    def columns(rows: Sequence[list[str]]) -> list[tuple[str, ...]]:
        return list(zip_longest(*rows, fillvalue=""))

    top, *below = [cells for _, cells in rows[len(rows) > 1 and len(rows[0].cells) == 1 :]]
    # The first row of a symmetric matrix repeats its first column, just as labels would.
    is_words = not all(map(is_number, top))
    is_counted = is_range(top) and top[1:] == [row[0] for row in below]
    if header is None and is_counted and len(top) > WIDEST_LIST:
        raise ValueError(f"the first row of this matrix could be its labels. {ADVICE}")
    is_short = len(top) == len(below) and (is_range(top) or len(below[0]) > len(top))
    if below and (header or (header is None and (is_words or is_short))):
        blanks = [[""] * len(top)][: not top[0]]  # a row may end in empty cells
        body = [column[: len(below)] for column in columns(below + blanks)]
        if matrix := find_matrix(top, body, to_numbers):
            return matrix
    is_full = not header and all(top) and all(len(row) == len(top) for row in below)
    return find_matrix(None, columns([top, *below]), to_numbers) if is_full else None


def _usable(names: Row | None) -> list[str] | None:
    """The names in a header. A line of sizes has none, and pandas counts from 0."""
    if names is None or (all(map(str.isdecimal, names.cells)) and not is_range(names.cells)):
        return None
    return names.cells


def _layout(
    sample: Sample,
    names: Row | None,
    rows: list[Row],
    head: Sequence[str],
    syntax: Syntax,
    hashtags: bool,
    ends: Ends | None,
    weight: Column | None,
) -> tuple[Layout, bool]:
    """Also returns whether the two ends may be different kinds of thing."""
    width, first_line = len(sample.columns), rows[0].number
    if width < 2:
        raise sample.refusal(f"line {first_line}: an edge needs two columns")
    has_attributes = not sample.names and is_attributes(rows[0].cells[-1])
    choice = choose(sample, ends, None if has_attributes else weight)
    column = width - 1 if has_attributes and weight is not None else choice.weight
    is_delimited = syntax.delimiter != WHITESPACE
    is_table = is_delimited and names and not _is_marked(head[names.number - 1])  # has no comments
    if is_table and names:
        first_line = names.number + 1
    may_have_tags = is_delimited and not names
    while may_have_tags and first_line > 1 and re.match(r"[#%]\w", head[first_line - 2]):
        first_line -= 1  # "#tag,name" may be an edge: leave it to the reader of rows
    numbered = all(is_number(cell) for i in choice.ends for cell in sample.columns[i])
    layout = Layout(
        first_line=first_line,
        width=width,
        needed=1 + max(*choice.ends, column or 0) if sample.names or ends else width,
        ends=choice.ends,
        numbers=() if column is None else (column,),
        syntax=syntax,
        decimal_mark="." if has_attributes else None,
        header=list(sample.names) if sample.names and not is_number(sample.names[-1]) else None,
        attribute=str(weight) if has_attributes and weight is not None else None,
        numbered=numbered,
        hashtags=hashtags or bool(is_table and not numbered),
    )
    return layout, choice.two_kinds


def _is_marked(line: str) -> bool:
    return line.lstrip().startswith(COMMENT_MARKS)
