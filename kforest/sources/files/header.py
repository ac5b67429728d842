"""Tell a table's titles and header from its edges, or refuse to guess."""

import re
from collections.abc import Sequence
from statistics import mode
from string import digits
from typing import TypeAlias

from kforest.sources.edges import Edges
from kforest.sources.files.head import Head, Row
from kforest.sources.files.streams import LineError
from kforest.sources.files.syntax import HASHTAG, TITLE_ROWS, WHITESPACE, Syntax, is_attributes
from kforest.sources.tables.cells import CONVINCING_ROWS, is_number, is_range
from kforest.sources.tables.columns import Sample, has_other_ends
from kforest.sources.tables.ids import is_integer
from kforest.sources.tables.names import is_known_name, key, named_ends

ADVICE = "Skip it with header=True, or keep it with header=False"

Split: TypeAlias = tuple[Row | None, list[Row]]  # the header, if there is one, and the edges


def split_header(rows: list[Row], head: Head, header: bool | None, asked: Sequence[str]) -> Split:
    """Drop the titles, and look for a header in three ways, the surest first.

    `asked` are the names of the columns that the user chose for the ends.
    """
    ids = {cell for _, cells in rows if cells[1:] for cell in cells[:2]}
    while ids and len(top := rows[0].cells) == 1 and not (is_number(top[0]) or top[0] in ids):
        rows = rows[1:]  # a title
    if header is False:
        return None, rows
    return (
        _header_by_names(rows, head, header, asked)
        or _header_in_comment(rows, head, header, asked)
        or _header_by_contrast(rows, head, header, asked)
        or (None, rows)
    )


def check_sizes_line(sample: Sample) -> None:
    """Refuse a first row of integers that is not as wide as all the others."""
    first, widths = sample.rows[0], set(map(len, sample.rows[1:]))
    is_odd = len(sample.rows) > 2 and len(widths) == 1 and len(first) not in widths
    if is_odd and all(map(is_integer, first)):
        raise sample.refusal(
            "the first row is unlike the others. If it gives the sizes, skip it with header=True"
        )


def check_first_edge(sample: Sample, edges: Edges, *, may_be_pandas: bool) -> None:
    """Refuse a first row that was taken for an edge, if the whole file leaves that in doubt."""
    first = sample.rows[0]
    if all(map(is_integer, first)) and _are_sizes(list(map(int, first)), edges):
        raise sample.refusal(
            f"the first row could be an edge or the sizes. {ADVICE}; "
            "the name of a METIS file must end in .graph"
        )
    if not (below := [row for row in sample.rows if row != first]):
        return
    if may_be_pandas and is_range(first):
        is_doubtful = len(first) > 2 or edges.tails[0] in _only_in_first_row(edges)
    else:
        is_doubtful = _is_unlike(first, below) and len(_only_in_first_row(edges)) == 2
    if is_doubtful:
        raise sample.refusal(f"the first row could be a header or an edge. {ADVICE}")


def _header_by_names(
    rows: list[Row], head: Head, header: bool | None, asked: Sequence[str]
) -> Split | None:
    """A row near the top with the usual names of columns, or with those that were asked for."""
    for i, row in enumerate(rows[:TITLE_ROWS]):
        if row.cells[1:] and all(map(is_number, row.cells[:2])):
            break  # an edge, so no header follows
        if _names_columns(row.cells, asked):
            below = [other for other in rows[i + 1 :] if other.cells != row.cells]
            n_above = sum(len(cells) == len(row.cells) for _, cells in rows[:i])
            if not (header or asked) and _names_nodes(row, below, follows_edges=n_above > 0):
                break
            if n_above + 1 >= CONVINCING_ROWS:  # too many rows of this width to be titles
                raise LineError(row.number, "this looks like a header, but edges precede it")
            return _with_row_names(row, below, head), below
    return None


def _header_in_comment(
    rows: list[Row], head: Head, header: bool | None, asked: Sequence[str]
) -> Split | None:
    """The last comment above the edges that names their columns, as SNAP's files have."""
    for number in range(rows[0].number - 1, 0, -1):
        if not head.is_marked(number):
            continue
        line = head.lines[number - 1]
        is_demanded = header and number + 1 == rows[0].number and HASHTAG.match(line)
        for separator in head.syntax.delimiter, ",", WHITESPACE:
            names = Syntax(separator).glance(line.lstrip("#% \t"))
            if len(names) != len(rows[0].cells):
                continue
            if is_demanded or (asked and _names_columns(names, asked)):
                return Row(number, names), rows
            if ends := named_ends(names):  # but "# edges from to" is a sentence
                others = [name for i, name in enumerate(names) if i not in ends]
                if max(ends) == 1 or separator != WHITESPACE or all(map(is_known_name, others)):
                    return Row(number, names), rows
    return None


def _header_by_contrast(
    rows: list[Row], head: Head, header: bool | None, asked: Sequence[str]
) -> Split | None:
    """A first row that is no edge, by the user's word or by its look: names, a title or sizes."""
    table = [cells for _, cells in rows]
    is_title = len(table) > 2 and len(table[0]) != len(table[1]) and _are_words(table[0])
    if not (header or _stands_out(table) or (is_title and _stands_out(table[1:]))):
        return None
    first, below = _with_row_names(rows[0], rows[1:], head), rows[1:]
    width, is_words = mode(len(cells) for _, cells in below or rows), _are_words(first.cells)
    if len(first.cells) == width or (is_words and head.syntax.delimiter != WHITESPACE):
        return first, below
    if is_words and below:  # a title of several words
        return split_header(below, head, header, asked)
    while below and len(below[0].cells) < min(width, 2):  # sizes, one on each line
        below = below[1:]
    return None, below


def _is_unlike(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether the first row could name columns, and its cells resemble none below it."""
    ids = {cell for row in below for cell in row[:2]}
    if is_range(first) and ids.isdisjoint(digits):  # no ids count on from its 0 and 1
        return True
    words = [cell for cell in first if not is_number(cell)] or first
    could_name = words == first or all(map(is_number, ids)) or named_ends(first) is not None
    shapes = {_shape(cell) for row in below for cell in row}
    return could_name and shapes.isdisjoint(map(_shape, words))


def _only_in_first_row(edges: Edges) -> set[int]:
    """The ends of the first edge that no other edge has."""
    tails, heads, _ = edges
    others = (tails != tails[0]) | (heads != heads[0])
    return {x for x in (tails[0], heads[0]) if not (others & ((tails == x) | (heads == x))).any()}


def _are_sizes(numbers: list[int], edges: Edges) -> bool:
    """Whether these could count the nodes and the edges below, listed in one direction or both."""
    n_rows = len(edges.tails) - 1
    for n, m in [(numbers[0], m) for m in numbers[1:]] + [(numbers[1], numbers[0])]:
        if n_rows > 1 and n_rows in (m, 2 * m):
            n_nodes = len(edges.nodes) - len(_only_in_first_row(edges))
            last = edges.nodes[max(edges.tails[1:].max(), edges.heads[1:].max())]
            if n == n_nodes or n >= max(n_nodes, last if isinstance(last, int) else 0):
                return True
    return False


def _names_columns(cells: list[str], asked: Sequence[str]) -> bool:
    """Whether a row holds the names that were asked for, or the usual ones of ends or weights."""
    keys = set(map(key, cells))
    is_asked = bool(asked) and keys >= set(map(key, asked))
    return len(cells) > 1 and (
        is_asked or (_are_words(cells) and (named_ends(cells) is not None or "weight" in keys))
    )


def _names_nodes(row: Row, below: list[Row], *, follows_edges: bool) -> bool:
    """Whether a row of the usual names of columns is an edge between nodes that are called so."""
    ends = named_ends(row.cells)
    if below and any(map(is_number, below[0].cells[2:])) and len(row.cells) >= len(below[0].cells):
        return False  # its words stand above weights
    cells = {cell for _, cells in below for cell in cells[:2]}
    if ends is None:  # "weight" is a word like any other, unless numbers follow below it
        return not any(map(is_number, cells))
    names = [row.cells[i] for i in ends]
    if set(map(_shape, cells)).isdisjoint(map(_shape, names)):
        return False
    if cells.intersection(names) and (follows_edges or names[0][-1].isdigit()):  # node1, node2
        return True
    sample = Sample(None, [row.cells, *(cells for _, cells in below)])
    raise sample.refusal(f"line {row.number} could be a header or an edge. {ADVICE}")


def _stands_out(table: Sequence[list[str]]) -> bool:
    """Whether the first row is no edge, having words where all the others have numbers."""
    first, below = table[0], [row for row in table if row != table[0]]
    if below and not first[0]:  # pandas and R leave the column of row names without a name
        return _are_words(first) or is_range(first[1:])
    if not (below and _are_words(first) and set(first).isdisjoint(c for r in below for c in r[:2])):
        return False
    columns = Sample(None, below).columns
    is_numeric = [bool(column) and all(map(is_number, column)) for column in columns]
    return any(is_numeric[: len(first)])


def _with_row_names(header: Row, below: list[Row], head: Head) -> Row:
    """R's write.table starts each row with its name, and leaves that column out of the header."""
    if below and len(below[0].cells) == len(header.cells) + 1 > 2 and _are_words(header.cells):
        columns = Sample(None, [cells for _, cells in below]).columns
        is_quoted = head.lines[below[0].number - 1].startswith('"') and is_integer(columns[0][0])
        if len(set(columns[0])) == len(below) and (is_quoted or has_other_ends(columns)):
            return Row(header.number, ["", *header.cells])
    return header


def _are_words(cells: Sequence[str]) -> bool:
    return not any(is_number(cell) or is_attributes(cell) for cell in cells)


def _shape(cell: str) -> str:
    """What node1 has in common with node23."""
    return re.sub(r"\d+", "0", cell)
