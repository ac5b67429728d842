"""Read the rows of an edge list into arrays."""

import ast
import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, TextIO

import numpy as np

from kforest._support.typing import FloatArray, IntArray
from kforest.sources.edge_list.layout import Layout
from kforest.sources.edge_list.syntax import (
    COMMENT_MARKS,
    INTEGER,
    WHITESPACE,
    LineError,
    is_attributes,
    is_integer,
    is_number,
    split,
)

_BLOCK_CHARACTERS = 2**18
_TOTALS = {"total", "totals", "grand total", "sum"}
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


class Block(NamedTuple):
    """Some consecutive rows."""

    ends: IntArray  # shape (rows, 2): codes, see Codes
    weights: FloatArray | None
    lines: Sequence[int]


class Codes(dict[str, int]):
    """Ids as int64: a plain integer is its own code, and names[i] has the code -1 - i."""

    def __init__(self) -> None:
        self.names: list[str] = []

    def __missing__(self, cell: str) -> int:
        if not cell or "\0" in cell:
            raise ValueError(f"{cell!r} is no id" if cell else "the source or the target is empty")
        if is_integer(cell):
            return int(cell)
        if (composed := unicodedata.normalize("NFC", cell)) != cell:
            return self[composed]  # the same letters, with their accents stored apart
        self.names.append(cell)
        self[cell] = code = -len(self.names)
        return code


class RowReader:
    """Reads blocks of plain numbers through NumPy, and any other block row by row."""

    def __init__(self, layout: Layout, weight: str | None) -> None:
        self.layout = layout
        self.weight = weight
        self.codes = Codes()
        self.weighted = layout.weight_column is not None and not layout.attributes
        self._plain_block = _plain_block_pattern(layout)
        self._marks: dict[str, int] = {}  # the first line with each style of number

    def blocks(self, head: list[str], text: TextIO) -> Iterator[Block]:
        """The edges in the lines `head` and in the rest of the file, `text`."""
        start = self.layout.first_line
        lines = "".join(head[start - 1 :])
        while lines:
            if block := self._read_plain(lines, start):
                start += len(block.ends)
            else:
                block, start = self._read_rows(list(io.StringIO(lines)), start, text)
            yield block
            lines = text.read(_BLOCK_CHARACTERS) + text.readline()
        self._check_decimal_marks()

    def _read_plain(self, lines: str, start: int) -> Block | None:
        layout = self.layout
        if layout.attributes or not self._plain_block.fullmatch(lines):
            return None
        fields = [("ends", "i8", (2,)), ("weight", "f8", ())][: 1 + self.weighted]
        table = np.loadtxt(
            lines.splitlines(),
            dtype=np.dtype(fields),
            delimiter=None if layout.delimiter == WHITESPACE else layout.delimiter,
            usecols=[i for i in (*layout.ends, layout.weight_column) if i is not None],
            comments=None,
            ndmin=1,
        )
        weights = table["weight"] if self.weighted else None
        if weights is not None and (fractional := weights != np.floor(weights)).any():
            self._marks.setdefault("point", start + int(fractional.argmax()))
        return Block(table["ends"], weights, range(start, start + len(table)))

    def _read_rows(self, lines: list[str], start: int, text: TextIO) -> tuple[Block, int]:
        """Also returns the number of the next line: a quoted cell may run on into `text`."""
        layout, codes = self.layout, self.codes
        (source, target), column = layout.ends, layout.weight_column
        needed = 1 + max(source, target, column or 0) if layout.header else max(layout.width, 2)
        number, last = start - 1, start - 1 + len(lines)

        def counted() -> Iterator[str]:
            nonlocal number
            for line in chain(lines, iter(text.readline, "")):
                number += 1
                yield line

        ends: list[int] = []
        weights, numbers, remaining = [], [], counted()
        while number < last:
            line, here = next(remaining), number
            try:
                if "#" in line or "%" in line:
                    line = self._uncommented(line)
                cells = split(line, layout.delimiter, remaining)
                if not cells or cells == layout.header:
                    continue
                if not needed <= len(cells) <= layout.width:
                    raise ValueError(self._wrong_width(cells))
                if cells[0].casefold() in _TOTALS and layout.numbered:
                    raise ValueError("this looks like a row of totals, not an edge; remove it")
                ends += codes[cells[source]], codes[cells[target]]
                if column is not None:
                    weights.append(self._weight(cells[column], here))
                numbers.append(here)
            except csv.Error as error:
                raise LineError(here, f"a quotation mark is out of place ({error})") from None
            except ValueError as error:
                raise LineError(here, str(error)) from None
        pairs = np.array(ends, dtype=np.int64).reshape(-1, 2)
        values = None if column is None else np.array(weights)
        return Block(pairs, values, np.array(numbers).data), number + 1

    def _uncommented(self, line: str) -> str:
        layout = self.layout
        if not line.lstrip().startswith(COMMENT_MARKS):
            if '"' not in line and (layout.numbered or layout.delimiter == WHITESPACE):
                return re.sub(r"\s#\s[^}]*$", "", line)
            return line
        if (layout.numbered and not layout.hashtags) or not re.match(r"\s*[#%]\w", line):
            return ""
        cells = split(line, layout.delimiter)
        if layout.hashtags and len(cells) > 1 and " " not in cells[0]:
            return line
        if len(cells) == layout.width:
            raise ValueError(
                f"{cells[0]!r} could be an id or open a comment; "
                "put an id in double quotes, and a space after a comment's mark"
            )
        return ""

    def _wrong_width(self, cells: list[str]) -> str:
        found = f"found {len(cells)}: {str(cells)[1:-1]:.100}"
        if self.layout.header:
            header = self.layout.header
            empty = f" ({header[len(cells)]!r} is empty)" if len(cells) < len(header) else ""
            return f"expected the header's {len(header)} columns, {found}{empty}"
        return (
            f"expected {max(self.layout.width, 2)} columns, {found}. Each row must hold one edge; "
            "adjacency lists, such as METIS files, are not supported"
        )

    def _weight(self, cell: str, line: int) -> float:
        if self.layout.attributes:
            if (attribute := _attribute(cell, self.weight)) is None:
                return 1.0
            cell, self.weighted = attribute, True
        if "," in cell:
            unsure = self.layout.delimiter != ";" and _THOUSANDS.fullmatch(cell)
            self._marks.setdefault("comma or thousands" if unsure else "comma", line)
        elif "." in cell:
            self._marks.setdefault("point", line)
        try:
            weight = float(cell.replace(",", "."))
        except ValueError:
            hint = "; write it without thousands separators" if is_number(cell) else ""
            raise ValueError(f"the weight {cell!r} is not a number{hint}") from None
        if not 0 <= weight < math.inf:
            raise ValueError(f"the weight is {cell}, and cannot be negative, NaN or infinite")
        return weight

    def _check_decimal_marks(self) -> None:
        marks = self._marks
        if "comma" in marks and "point" in marks:
            fault = f"this weight has a comma, but the one on line {marks['point']} has a point"
            raise LineError(marks["comma"], f"{fault}; write them without thousands separators")
        if "comma or thousands" in marks and "comma" not in marks:
            raise LineError(
                marks["comma or thousands"],
                "the comma in this weight could mark decimals or thousands; "
                "write it with a decimal point and without thousands separators",
            )


def _plain_block_pattern(layout: Layout) -> re.Pattern[str]:
    """Matches lines that NumPy reads exactly as the row-by-row reader would."""
    cells = [r"[\w.:/+-]++"] * max(layout.width, 2)
    for end in layout.ends:
        cells[end] = INTEGER
    if layout.weight_column is not None:  # too short to overflow
        cells[layout.weight_column] = r"[0-9]{1,99}+(?:\.[0-9]*+)?+(?:[eE][+-]?[0-9]{1,2}+)?+"
    if layout.delimiter == WHITESPACE:
        # The first form is a case of the second that matches in half the time.
        rows = [" ".join(cells), r"[ \t]*+" + r"[ \t]++".join(cells) + r"[ \t]*+"]
    else:
        rows = [re.escape(layout.delimiter).join(cells)]
    return re.compile("".join(rf"(?:{row}\n)*+" for row in rows))


@lru_cache(maxsize=1024)
def _attribute(cell: str, name: str) -> str | None:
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
