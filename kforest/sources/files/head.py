"""The first lines of a table in a file, from which its layout is decided."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kforest.sources.files.streams import LineError
from kforest.sources.files.syntax import COMMENT_MARKS, HASHTAG, find_syntax
from kforest.sources.tables.columns import SAMPLE_ROWS

_REMARK = re.compile(r"\s*([#%]+(\s|$)|$)")  # blank, or a comment beyond doubt, unlike "#tag"
_ROWS_ABOVE = 2  # a title and a header


class Row(NamedTuple):
    number: int  # of its line, from 1
    cells: list[str]


class Head:
    """Enough `lines` to choose the columns, or all of a matrix, and the `rows` among them."""

    def __init__(self, text: Iterator[str]) -> None:
        self.lines: list[str] = []
        self._read(text, SAMPLE_ROWS)
        numbered = enumerate(self.lines, 1)
        self.syntax = find_syntax([x for n, x in numbered if x.strip() and not self.is_marked(n)])
        self._split()
        matrix_height = max(len(cells) for _, cells in self.rows) + _ROWS_ABOVE
        self.may_be_square = len(self.rows) <= matrix_height
        if self.may_be_square:
            self._read(text, matrix_height)
            self._split()

    def is_marked(self, number: int) -> bool:
        """Whether the line with this number starts with a comment mark."""
        return self.lines[number - 1].lstrip().startswith(COMMENT_MARKS)

    def _read(self, text: Iterator[str], n_rows: int) -> None:
        while n_rows and (line := next(text, "")):
            self.lines.append(line)
            n_rows -= not _REMARK.match(line)
            if "\0" in line:
                raise LineError(len(self.lines), "this is not plain text; save the file as UTF-8")

    def _split(self) -> None:
        lines = ((n, line) for n, line in enumerate(self.lines, 1) if not _REMARK.match(line))
        rows = [Row(n, cells) for n, line in lines if (cells := self.syntax.glance(line))]
        # No comment starts in the second cell, so a mark there shows that ids may have one.
        self.hashtags = any(HASHTAG.match(cell) for _, cells in rows for cell in cells[1:2])
        self.rows = [row for row in rows if self.hashtags or not self.is_marked(row.number)]
        if not self.rows:
            raise ValueError("the file lists no edges")
