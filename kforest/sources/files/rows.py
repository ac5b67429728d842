"""Read the rows of an edge list into arrays, once its layout is known."""

import ast
import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import TextIO

import numpy as np

from kforest._support.typing import FloatArray, IntArray, NodeArray
from kforest.sources.edges import Edges, RowError
from kforest.sources.files.numerals import Numerals
from kforest.sources.files.streams import LineError, build
from kforest.sources.files.syntax import COMMENT_MARKS, HASHTAG, WHITESPACE, Syntax, is_attributes
from kforest.sources.reading import Reading
from kforest.sources.tables import ids
from kforest.sources.tables.labels import SPREADSHEET_ERROR, edges_of_text

_BLOCK_CHARACTERS = 2**18  # read between two chances to take Ctrl-C
_PLAIN_SYNTAX = Syntax()


@dataclass(frozen=True)
class Layout:
    """Where an edge list keeps what. Columns count from 0 and lines from 1."""

    first_line: int  # the edges start here
    width: int  # cells in a full row
    needed: int  # cells in any row; a number that a row leaves out is 1
    ends: tuple[int, int] = (0, 1)
    numbers: tuple[int, ...] = ()  # the columns to read as numbers
    syntax: Syntax = _PLAIN_SYNTAX
    decimal_mark: str | None = "."  # None: find it
    header: list[str] | None = None
    attribute: str | None = None  # the number is this entry of a networkx dictionary
    numbered: bool = True  # the ids in the first rows are all numbers
    hashtags: bool = False  # ids may start with a comment mark
    skipped: str | None = None  # matches the start of a line that the format gives another purpose


class Rows:
    """The edges in the lines `head` and in the rest of the file, `text`.

    NumPy reads the blocks of lines that are plain, and the others are split one by one.
    `values` has a row for each of the layout's columns of numbers.
    """

    def __init__(self, layout: Layout, head: list[str], text: TextIO) -> None:
        self.layout = layout
        self.has_attribute = False
        self._known = ids.Codes()
        self._numerals = Numerals(layout.syntax.delimiter, layout.decimal_mark)
        self._line_numbers: list[Sequence[int]] = []  # of the edges, block by block
        blocks = [(np.empty((0, 2), np.int64), np.empty((0, len(layout.numbers))))]
        start, lines = layout.first_line, "".join(head[layout.first_line - 1 :])
        while lines := lines + text.read(_BLOCK_CHARACTERS) + text.readline():
            if block := self._read_plain(lines):
                self._line_numbers.append(range(start, start + len(block[0])))
                start += len(block[0])
            else:
                block, start = self._read_one_by_one(list(io.StringIO(lines)), start, text)
            blocks.append(block)
            lines = ""
        self._codes = np.concatenate([block[0] for block in blocks])
        self.values: FloatArray = np.concatenate([block[1].T for block in blocks], axis=1)
        self.count = len(self._codes)

    def edges(self, *, bipartite: bool = False) -> Edges:
        """The edges between the ids that occur. This frees the ids, so it can be called once."""
        if not self.count:
            raise ValueError("the file lists no edges")
        return edges_of_text(vars(self).pop("_codes"), self._known, bipartite=bipartite)

    def positions(self, n_tails: int, n_heads: int) -> NodeArray:
        """The ends as two rows of positions, where the file numbers so many nodes from 1."""
        own = [int(cell) if ids.is_integer(cell) else 0 for cell in map(str, self._known)]
        codes = ids.decode(self._codes, own)
        for ends, n in zip(codes.T, (n_tails, n_heads), strict=True):
            if self.count and not 1 <= ends.min() <= ends.max() <= n:
                row = int(np.argmax((ends < 1) | (ends > n)))
                raise RowError(
                    row, f"the line of sizes declares ids from 1 to {n}; mend one of them"
                )
        return np.subtract(codes.T, 1, dtype=np.int32)

    def check_count(self, declared: int) -> None:
        if self.count < declared:
            raise ValueError(f"the file is cut short: it has {self.count:,} of {declared:,} rows")

    def build(self, graph: Callable[[], Reading]) -> Reading:
        """Return ``graph()``, and name the line of a row that it refuses."""
        try:
            return build(graph, n_entries=self.count)
        except RowError as error:
            line = next(islice(chain.from_iterable(self._line_numbers), error.row, None))
            raise LineError(line, str(error)) from None

    def _read_plain(self, lines: str) -> tuple[IntArray, FloatArray] | None:
        """The ends' codes and the numbers, or None if the lines must be read one by one."""
        layout, delimiter = self.layout, self.layout.syntax.delimiter
        if layout.attribute:
            return None
        for named in False, True:
            if re.fullmatch(_plain_block(layout, named, self._numerals.mark == "."), lines):
                break
        else:
            return None
        fields = [("ends", "O" if named else "i8", (2,)), ("numbers", "f8", (len(layout.numbers),))]
        try:
            table = np.loadtxt(
                lines.splitlines(),
                dtype=fields,
                delimiter=None if delimiter == WHITESPACE else delimiter,
                usecols=(*layout.ends, *layout.numbers),
                comments=None,
                quotechar='"',
                ndmin=1,
            )
        except ValueError:  # a malformed number, whose line NumPy does not know
            return None
        if named:  # copies, so that the strings are freed
            return self._known.encode(table["ends"].flat), table["numbers"].copy()
        return table["ends"], table["numbers"]

    def _read_one_by_one(
        self, lines: list[str], start: int, text: TextIO
    ) -> tuple[tuple[IntArray, FloatArray], int]:
        """Also returns the number of the next line: a quoted cell may run on into `text`."""
        layout = self.layout
        (source, target), split = layout.ends, layout.syntax.split
        number, last = start - 1, start - 1 + len(lines)

        def counted() -> Iterator[str]:
            nonlocal number
            for line in chain(lines, iter(text.readline, "")):
                number += 1
                yield line

        ends: list[str] = []
        numerals, starts, remaining = [], [], counted()  # the line on which each edge starts
        while number < last:
            line, here = next(remaining), number
            try:
                if "#" in line or "%" in line:
                    line = self._uncommented(line)
                if layout.skipped and re.match(layout.skipped, line):
                    continue
                cells = split(line, remaining)
                if not cells or cells == layout.header:
                    continue
                if not layout.needed <= len(cells) <= layout.width:
                    raise ValueError(self._wrong_width(cells))
                ends += cells[source], cells[target]
                for column in layout.numbers:
                    cell = cells[column] if column < len(cells) else "1"
                    numerals.append(self._attribute(cell) if layout.attribute else cell)
                starts.append(here)
            except csv.Error as error:
                raise LineError(here, f"a quotation mark is out of place ({error})") from None
            except ValueError as error:
                raise LineError(here, str(error)) from None
        try:
            values = self._numerals.parse(numerals).reshape(len(starts), len(layout.numbers))
        except RowError as error:
            raise LineError(starts[error.row // len(layout.numbers)], str(error)) from None
        self._line_numbers.append(np.array(starts).data)  # a list would take four times the room
        return (self._known.encode(ends), values), number + 1

    def _uncommented(self, line: str) -> str:
        """A line that holds a comment mark, without its comment if it has one."""
        layout = self.layout
        if not line.lstrip().startswith(COMMENT_MARKS) or SPREADSHEET_ERROR.match(line):
            if '"' not in line and (layout.numbered or layout.syntax.delimiter == WHITESPACE):
                return re.sub(r"\s#\s[^}]*$", "", line)
            return line
        if (layout.numbered and not layout.hashtags) or not HASHTAG.match(line.lstrip()):
            return ""
        cells = layout.syntax.split(line)
        if layout.hashtags and len(cells) > 1 and " " not in cells[0]:
            return line
        if len(cells) == layout.width:
            raise ValueError(
                f"{cells[0]!r} could be an id or open a comment; "
                "put an id in double quotes, and a space after a comment's mark"
            )
        return ""

    def _wrong_width(self, cells: list[str]) -> str:
        header, found = self.layout.header, f"found {len(cells)}: {str(cells)[1:-1]:.100}"
        if header:
            empty = f" ({header[len(cells)]!r} is empty)" if len(cells) < len(header) else ""
            return f"expected the header's {len(header)} columns, {found}{empty}"
        return (
            f"expected {self.layout.width} columns, {found}. Each row must hold one edge; "
            "of the adjacency lists, METIS and LGL are read if the name ends in .graph or .lgl"
        )

    def _attribute(self, cell: str) -> str:
        value = _look_up(cell, self.layout.attribute)
        self.has_attribute |= value is not None
        return "1" if value is None else value


def _plain_block(layout: Layout, named: bool, points: bool) -> str:
    """Matches lines that NumPy reads exactly as they would be read one by one.

    The ends are any text if `named`, and integers otherwise. Numbers may have `points`.
    """
    is_spaced, delimiter = layout.syntax.delimiter == WHITESPACE, re.escape(layout.syntax.delimiter)
    word = rf'[^\s"#%(){{}}\[\]{delimiter}]++'
    bare = word if is_spaced else rf"{word}(?: {word})*+"
    text = rf'(?:{bare}|"[^\s"#%{{}}]++(?: [^\s"#%{{}}]++)*+")'
    cells = [
        text if is_spaced or i < layout.needed else f"(?:{text})?+" for i in range(layout.width)
    ]
    for end in layout.ends:
        cells[end] = text if named else ids.INTEGER
    for column in layout.numbers:
        cells[column] = "[0-9.eE+-]++" if points else "[0-9eE+-]++"
    guard = f"(?!{layout.skipped})" if layout.skipped else ""
    if named and layout.header:  # it comes again where files were joined
        first, second = map(re.escape, layout.header[:2])
        guard += rf'(?![\s"]*+{first}[\s"{delimiter}]++{second})'
    rows = [delimiter.join(cells)]
    if is_spaced:  # the first form is a case of this one that matches in half the time
        rows.append(r"[ \t]*+" + r"[ \t]++".join(cells) + r"[ \t]*+")
    return "".join(rf"(?:{guard}{row}\n)*+" for row in rows)


@lru_cache(maxsize=1024)
def _look_up(cell: str, name: str) -> str | None:
    """The text of one value in a dictionary that networkx wrote. Nothing is evaluated."""
    try:
        dictionary = ast.parse(cell, mode="eval").body if is_attributes(cell) else None
    except (SyntaxError, RecursionError):
        dictionary = None
    if not isinstance(dictionary, ast.Dict):
        raise ValueError(f"expected a dictionary of attributes, found {cell!r:.100}")
    for key, value in zip(dictionary.keys, dictionary.values, strict=True):
        if isinstance(key, ast.Constant) and key.value == name:
            return re.sub(r"np\.\w+\((.*)\)", r"\1", ast.unparse(value))
    return None
