"""Text files that hold a table: one edge on each row, or else a full matrix."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, BinaryIO

from kforest._support.typing import FloatArray
from kforest.sources.edges import graph_from_rows
from kforest.sources.files.head import Head, Row
from kforest.sources.files.header import ADVICE, check_first_edge, check_sizes_line, split_header
from kforest.sources.files.numerals import Numerals
from kforest.sources.files.rows import Layout, Rows
from kforest.sources.files.streams import as_text
from kforest.sources.files.syntax import HASHTAG, WHITESPACE, is_attributes
from kforest.sources.reading import Reading
from kforest.sources.tables.cells import is_number, is_range
from kforest.sources.tables.columns import WIDEST_LIST, Choice, Options, Sample, choose
from kforest.sources.tables.labels import check_one_kind, check_spelling
from kforest.sources.tables.square import read_matrix


def read(stream: BinaryIO, **given: Any) -> Reading:
    weight, symmetrize, ends, header, bipartite = options = Options(**given)
    with as_text(stream) as text:
        head = Head(text)
        if head.may_be_square and options.allow_matrix and (matrix := _matrix(head, options)):
            return matrix
        asked = [c for c in ends or () if isinstance(c, str) and not c.isdecimal()]
        names, below = split_header(head.rows, head, header, asked)
        if not below:
            raise ValueError("the file lists no edges")
        sample = Sample(_usable(names), [cells for _, cells in below])
        is_assumed_edge = names is None and header is None  # of the first row
        if is_assumed_edge:
            check_sizes_line(sample)
        if len(sample.columns) < 2:
            raise sample.refusal(f"line {below[0].number}: an edge needs two columns")
        choice = choose(sample, options, any(map(is_attributes, sample.columns[-1][:1])))
        layout = _layout(head, sample, names, below[0].number, choice, options)
        rows = Rows(layout, head.lines, text)
    if layout.attribute not in (None, "weight") and not rows.has_attribute:
        raise ValueError(f"no edge has the attribute {weight!r}")

    def graph() -> Reading:
        edges = rows.edges(bipartite=bipartite)
        if is_assumed_edge:
            is_csv = head.syntax.delimiter != WHITESPACE and not head.syntax.bracketed
            check_first_edge(sample, edges, may_be_pandas=is_csv and layout.first_line == 1)
        if choice.two_kinds:
            check_one_kind(edges, sample)
        if ends is None:
            check_spelling(edges, sample)
        is_weighted = rows.has_attribute if layout.attribute else bool(layout.numbers)
        weights = rows.values[0] if is_weighted else None
        return graph_from_rows(edges, weights, symmetrize, undirected=bipartite)

    return rows.build(graph)


def _matrix(head: Head, options: Options) -> Reading | None:
    """The graph, if the file is a full matrix, with labels or without."""

    def to_numbers(columns: Sequence[Any]) -> FloatArray | None:
        cells = [cell or "0" for column in columns for cell in column]
        return Numerals(head.syntax.delimiter).parse(cells) if all(map(is_number, cells)) else None

    rows = [cells for _, cells in head.rows]
    top, *below = rows[1:] if rows[1:] and len(rows[0]) == 1 else rows  # without a title
    header = options.header
    if header is None and below:
        if is_range(top) and top[1:] == [row[0] for row in below] and len(top) > WIDEST_LIST:
            # The first row of a symmetric matrix repeats its first column, just as labels would.
            raise ValueError(f"the first row of this matrix could be its labels. {ADVICE}")
        is_above_square = len(top) == len(below) and (is_range(top) or len(below[0]) > len(top))
        header = is_above_square or not all(map(is_number, top))
    if header and below:
        columns = list(zip_longest(*below, fillvalue=""))
        if not top[0]:  # the rows are labelled, and may all end in empty cells
            columns += [("",) * len(below)] * (len(top) - len(columns))
        if graph := read_matrix(top, columns, to_numbers, options):
            return graph
    if options.header or not all(top) or any(len(row) != len(top) for row in below):
        return None
    return read_matrix(None, list(zip(top, *below, strict=True)), to_numbers, options)


def _usable(names: Row | None) -> list[str] | None:
    """The names in a header. Integers are a line of sizes, unless they are pandas' 0, 1, 2."""
    if names is None or (all(map(str.isdecimal, names.cells)) and not is_range(names.cells)):
        return None
    return names.cells


def _layout(
    head: Head, sample: Sample, names: Row | None, first_line: int, choice: Choice, options: Options
) -> Layout:
    """`first_line` is that of the first row in the sample, above which an edge may still lie."""
    width, column = len(sample.columns), choice.weight
    numbered = all(is_number(cell) for i in choice.ends for cell in sample.columns[i])
    hashtags = head.hashtags
    if head.syntax.delimiter != WHITESPACE:
        if names and not head.is_marked(names.number):  # a program wrote it, without comments
            first_line, hashtags = names.number + 1, hashtags or not numbered
        while not names and first_line > 1 and HASHTAG.match(head.lines[first_line - 2]):
            first_line -= 1  # "#tag,name" may be an edge: leave it to the reader of rows
    return Layout(
        first_line=first_line,
        width=width,
        needed=1 + max(*choice.ends, column or 0) if sample.names or options.ends else width,
        ends=choice.ends,
        numbers=() if column is None else (column,),
        syntax=head.syntax,
        decimal_mark="." if choice.attribute else None,
        header=list(sample.names) if sample.names and not is_number(sample.names[-1]) else None,
        attribute=str(options.weight) if choice.attribute else None,
        numbered=numbered,
        hashtags=hashtags,
    )
