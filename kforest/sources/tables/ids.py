"""Number the ids in two columns as nodes."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from kforest._support.typing import IntArray, NodeArray
from kforest.sources.edges import RowError
from kforest.sources.tables.cells import CONVINCING_ROWS
from kforest.sources.tables.columns import Sample

INTEGER = r"(?:[1-9][0-9]{0,17}+|0)"  # comes back unchanged from int64, which "007" does not
INTEGER_LIMIT = 10**18
is_integer = re.compile(INTEGER).fullmatch

_NUMERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?")
_PUNCTUATED = re.compile(r"[(\[{]+('.*'|\d+),?|\d+[)\]};:,]+")
_NOT_IDS = {"na", "n/a", "#n/a", "nan", "null", "none", "total", "totals", "grand total", "sum"}
_STRAY_WORDS = 4  # in the ends of two rows, such as a title and a header
_ROUNDED_DIGITS = 6  # what spreadsheets and printf's %g keep of a long number


class Edges(NamedTuple):
    tails: NodeArray
    heads: NodeArray
    nodes: Sequence[Hashable]


class Codes(dict[Hashable, int]):
    """Ids as int64. The k-th distinct id has the code ~k, and an integer may be its own code."""

    def __missing__(self, cell: Hashable) -> int:
        self[cell] = code = ~len(self)
        return code

    def encode(self, cells: Iterable[Hashable]) -> IntArray:
        """The codes of ids that come in pairs, with a row for each pair."""
        return np.fromiter(map(self.__getitem__, cells), np.int64).reshape(-1, 2)


def refusal(codes: IntArray, k: int, fault: str) -> RowError:
    """An error in the first row that holds the k-th distinct id."""
    return RowError(int(np.argmax((codes == ~k).any(axis=1))), fault)


def labels_of_text(codes: IntArray, cells: list[str]) -> list[Hashable]:
    """What each cell stands for: the spellings of one number, or of one name, get one label."""
    labels: list[Hashable] = [int(cell) if is_integer(cell) else _name(cell) for cell in cells]
    texts = {k: label for k, label in enumerate(labels) if isinstance(label, str)}
    numbers = {k: Decimal(text) for k, text in texts.items() if _NUMERAL.fullmatch(text)}
    words = {k: text for k, text in texts.items() if k not in numbers and not text.isdecimal()}
    is_numbered = all(word.casefold() in _NOT_IDS for word in words.values())
    is_punctuated = all(map(_PUNCTUATED.fullmatch, words.values()))
    has_numbers = len(words) < len(cells) or codes.max() >= 0
    for k, word in words.items():
        if not word or "\0" in word:
            raise refusal(codes, k, f"{word!r} is no id" if word else "an end of the edge is empty")
        if is_punctuated:
            raise refusal(codes, k, f"the id {word!r} has punctuation around it; remove that")
        if is_numbered and has_numbers:
            fault = "among numbers marks a missing value or totals; remove the row, or rename it"
            raise refusal(codes, k, f"{word!r} {fault}")
    if 2 <= len(words) <= _STRAY_WORDS and len(codes) > _STRAY_WORDS + CONVINCING_ROWS:
        is_word = np.isin(codes, [~k for k in words])
        if (rows := is_word[1:].all(axis=1)).sum() == 1 and is_word.sum() == len(words):
            fault = "these words stand alone among numbers, like a header or a footer; remove them"
            raise RowError(1 + int(rows.argmax()), fault)
    if any(number != int(number) for number in numbers.values()):
        return labels  # beside 1.1 and 1.10, or 1.234, neither 1.0 nor 1.000 need mean 1
    for k, number in numbers.items():
        text, (_, digits, exponent) = texts[k], number.as_tuple()
        if (
            "." in text or "+" in text or (is_numbered and "e" in text.lower())
        ):  # 1e10 names a protein
            if abs(number) > 2**53 or (len(digits) == _ROUNDED_DIGITS and int(exponent) > 0):
                fault = "has been rounded, and may stand for several; write the ids in full"
                raise refusal(codes, k, f"the id {text} {fault}")
            labels[k] = int(number) if number >= 0 else str(int(number))
        elif is_integer(text):
            labels[k] = int(text)
    return labels


def number(codes: IntArray, labels: list[Hashable], *, bipartite: bool, as_text: bool) -> Edges:
    """Integers ascending, then other labels as they came. `as_text` makes a mixture all text."""
    others = Codes()
    codes = decode(
        codes, [x if type(x) is int and 0 <= x < INTEGER_LIMIT else others[x] for x in labels]
    )
    if bipartite:
        (tails, left), (heads, right) = (_number(side, list(others), as_text) for side in codes.T)
        return two_sides(tails, heads, left, right)
    ends, nodes = _number(codes, list(others), as_text)
    return Edges(ends[:, 0], ends[:, 1], nodes)


def decode(codes: IntArray, values: Sequence[int]) -> IntArray:
    """Replace each code ~k by values[k]."""
    return np.where(codes < 0, np.take(values, ~codes, mode="clip"), codes) if values else codes


def two_sides(
    tails: NodeArray, heads: NodeArray, left: Sequence[Hashable], right: Sequence[Hashable]
) -> Edges:
    nodes = [*(("left", x) for x in left), *(("right", y) for y in right)]
    return Edges(tails, heads + np.int32(len(left)), nodes)


def _name(cell: str) -> str:
    """The same letters may be stored with their accents apart, and digits in full width."""
    return unicodedata.normalize("NFKC" if cell.isdecimal() else "NFC", cell.replace("\xa0", " "))


def _number(
    codes: IntArray, others: list[Hashable], as_text: bool
) -> tuple[NodeArray, Sequence[Hashable]]:
    distinct = _distinct(codes)
    if distinct[0] >= 0:
        first, last = int(distinct[0]), int(distinct[-1])
        labels = range(first, last + 1) if last - first < len(distinct) else distinct.tolist()
        return _positions(codes, distinct), labels
    distinct = np.concatenate([distinct[distinct >= 0], distinct[distinct < 0][::-1]])
    nodes = [code if code >= 0 else others[~code] for code in distinct.tolist()]
    return _positions(codes, distinct), list(map(str, nodes)) if as_text else nodes


def _distinct(codes: IntArray) -> IntArray:
    low, high = min(int(codes.min()), 0), int(codes.max())
    if high - low < 4 * codes.size:  # a flag for each value takes less memory than sorting
        present = np.zeros(high - low + 1, dtype=bool)
        present[codes - low if low else codes] = True
        return np.flatnonzero(present) + low
    ordered = np.sort(codes, axis=None)  # numpy.unique hashes, which is slower here
    return np.compress(np.append(True, ordered[1:] != ordered[:-1]), ordered)


def _positions(codes: IntArray, distinct: IntArray) -> NodeArray:
    """Where each code stands in `distinct`: by hashing, and by bisection where that clashes."""
    size = 4 * len(distinct) + 1
    table = np.zeros(size, dtype=np.int32)
    table[distinct % size] = np.arange(len(distinct))
    if min(distinct.min(), 0) + size > max(distinct.max(), 0):
        return table[codes]
    positions = table[codes % size]
    clashes = distinct[positions] != codes
    order = np.argsort(distinct)
    positions[clashes] = order[np.searchsorted(distinct[order], codes[clashes])]
    return positions


def check_one_kind(edges: Edges, sample: Sample) -> None:
    """Refuse an id that is at both ends, when the columns may number two kinds of thing."""
    is_tail = np.zeros(len(edges.nodes), dtype=bool)
    is_tail[edges.tails] = True
    if (shared := is_tail[edges.heads]).any():
        raise sample.refusal(
            f"the id {edges.nodes[edges.heads[shared.argmax()]]!r} is in both columns, which seem "
            "to hold two kinds of thing. Keep them apart with bipartite=True, or name them with "
            "ends=(A, B) if they hold the same nodes"
        )
