"""How a line of an edge list splits into cells."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from kforest.sources.tables.columns import WIDEST_LIST
from kforest.sources.tables.ids import is_integer
from kforest.sources.tables.names import named_ends

COMMENT_MARKS = ("#", "%")
HASHTAG = re.compile(r"[#%]\w")  # an id such as #tag, or a comment without a space
WHITESPACE = " "  # as a delimiter: any run of spaces and tabs
TITLE_ROWS = 20  # how far down a header may sit
_SYNTAX_ROWS = 200  # each is split in every way, to find the delimiter

_WORD = re.compile(r'"([^"]*)"(?!\S)|(\([^()]*\)(?!\S)|\S+)')  # "a name", (a, tuple) or a word
_ATTRIBUTES = re.compile(r"""(?<=[\s,;|])\{(?:['"].*)?\}\s*$""")  # as networkx writes them
_BRACKETED = re.compile(r"\s*\[?[(\[]([^()\[\]]*)[)\]]\]?,?\s*")  # as Python prints an edge


class Syntax(NamedTuple):
    """What divides the cells, and whether each row stands in brackets, as "(1, 2)" does."""

    delimiter: str = WHITESPACE
    bracketed: bool = False

    def split(self, line: str, more: Iterable[str] = ()) -> list[str]:
        """The cells of `line`, trimmed, without the empty ones at its end.

        A quoted cell that holds a line break draws on `more`. Bad quoting raises csv.Error.
        """
        delimiter = self.delimiter
        if self.bracketed and (inside := _BRACKETED.fullmatch(line)):
            return [re.sub(r"^'(.*)'$", r"\1", cell) for cell in Syntax(delimiter).split(inside[1])]
        if "{" in line and (attributes := _ATTRIBUTES.search(line)):
            return [*self.split(line[: attributes.start()]), attributes[0].strip()]
        if delimiter == WHITESPACE:
            if '"' not in line and "(" not in line:
                return line.split()
            cells = [quoted or bare for quoted, bare in _WORD.findall(line)]
        elif '"' in line:
            lines = chain([line.rstrip(" \n") + "\n"], more)
            cells = next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
        else:
            cells = line.split(delimiter)
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def glance(self, line: str) -> list[str]:
        """Like `split`, but leaves a fault to be reported by `Rows`, with its line."""
        try:
            return self.split(re.sub(r"\s+#\s.*", "", line) if "#" in line else line)
        except csv.Error:
            return []


def find_syntax(lines: Sequence[str]) -> Syntax:
    """The delimiter that reveals a header, or else splits the most lines."""
    lines = lines[:_SYNTAX_ROWS]
    insides = [match[1] for match in map(_BRACKETED.fullmatch, lines) if match]
    bracketed = 2 * len(insides) > len(lines)
    lines = [_ATTRIBUTES.sub("", line) for line in (insides if bracketed else lines)]
    words = list(map(Syntax().glance, lines))
    best, best_score = WHITESPACE, (False, 0)
    for delimiter in "\t;,|":
        rows = list(map(Syntax(delimiter).glance, lines))
        if any(map(_is_spaced, rows, words)):
            continue
        header = any(map(named_ends, rows[:TITLE_ROWS]))
        # A title may well hold a comma, so the first of several lines has no vote.
        splits = [len(cells) > 1 for cells in rows if cells]
        score = header, sum(splits[len(splits) > 2 :])
        if (header or 2 * sum(splits) >= len(splits)) and score > best_score:
            best, best_score = delimiter, score
    return Syntax(best, bracketed)


def is_attributes(cell: str) -> bool:
    return cell.startswith("{") and cell.endswith("}")


def _is_spaced(cells: list[str], words: list[str]) -> bool:
    """Whether spaces divide this line, as in "1 2 0,5", "a b 0,5" and "(0, 0) (0, 1)".

    Its `cells` are split at another delimiter, and its `words` at spaces.
    """
    if (
        not 2 <= len(words) <= WIDEST_LIST
        or cells[:2] == words[:2]
        or " " not in "".join(cells[:2])
    ):
        return False
    if len(words) == 3 and cells[0].count(" ") == 2 and re.fullmatch(r"\d+,\d+", words[2]):
        return True
    return all(is_integer(word) or re.fullmatch(r"\(.*\)", word) for word in words[:2])
