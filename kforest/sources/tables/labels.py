"""Which ids stand for one node, and which betray a fault in the table."""

import re
import unicodedata
from collections.abc import Hashable
from decimal import Decimal

import numpy as np

from kforest._support.typing import IntArray
from kforest.sources.edges import Edges
from kforest.sources.tables.columns import SAMPLE_ROWS, Sample
from kforest.sources.tables.ids import FLOAT_LIMIT, Codes, is_integer, number, refusal

SPREADSHEET_ERROR = re.compile(r"\s*#(N/A|DIV/0!|REF!|VALUE!|NAME\?|NUM!|NULL!)")
_NUMERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?")
_PUNCTUATED = re.compile(r"[(\[{]+('.*'|\d+),?|\d+[)\]};:,]+")
_DICTIONARY = re.compile(r"\{('.*:.*)?\}$")  # second on a line of networkx's multiline lists
_NOT_IDS = {"na", "n/a", "nan", "inf", "null", "none", "total", "totals", "grand total", "sum"}
_SYMBOL_LENGTH = 2  # in names this short, such as a and A, the case is meant
_ROUNDED_DIGITS = 6  # what spreadsheets and printf's %g keep of a long number


def edges_of_text(codes: IntArray, known: Codes, *, bipartite: bool = False) -> Edges:
    """The edges between the ids in a file, given their `codes` in `known`."""
    labels = _labels(codes, list(map(str, known)))
    return number(codes, labels, bipartite=bipartite, as_text=True)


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


def check_spelling(edges: Edges, sample: Sample) -> None:
    """In a table short enough to have been typed, refuse what looks like a slip in one name."""
    if len(edges.tails) > SAMPLE_ROWS or not isinstance(edges.nodes[0], str):
        return
    counts = np.bincount(np.append(edges.tails, edges.heads))
    usual: dict[str, int] = {}
    for x in np.argsort(-counts, kind="stable").tolist():
        name = unicodedata.normalize("NFKC", str(edges.nodes[x])).casefold().removesuffix(".")
        y = usual.setdefault(name, x)
        if counts[x] == 1 < counts[y] and len(name) > _SYMBOL_LENGTH:
            raise sample.refusal(
                f"{edges.nodes[x]!r} occurs once, beside {edges.nodes[y]!r}. Spell them alike, or "
                "if they are different nodes, confirm the columns with ends=(A, B)"
            )


def _labels(codes: IntArray, cells: list[str]) -> list[Hashable]:
    """What each cell stands for: the spellings of one number, or of one name, get one label."""
    labels: list[Hashable] = [int(cell) if is_integer(cell) else _name(cell) for cell in cells]
    texts = {k: label for k, label in enumerate(labels) if isinstance(label, str)}
    numbers = {k: Decimal(text) for k, text in texts.items() if _NUMERAL.fullmatch(text)}
    words = {k: text for k, text in texts.items() if k not in numbers and not text.isdecimal()}
    is_numbered = all(word.casefold() in _NOT_IDS for word in words.values())
    has_numbers = len(words) < len(cells) or codes.max() >= 0
    _check_words(codes, words, among_numbers=is_numbered and has_numbers)
    if any(value != int(value) for value in numbers.values()):
        return labels  # beside 1.1 and 1.10, or 1.234, neither 1.0 nor 1.000 need mean 1
    for k, value in numbers.items():
        text, (_, digits, exponent) = texts[k], value.as_tuple()
        # Among names, 1e10 is one too: programs write an exponent with its sign.
        if "." in text or "+" in text or (is_numbered and "e" in text.lower()):
            if abs(value) > FLOAT_LIMIT or (len(digits) == _ROUNDED_DIGITS and int(exponent) > 0):
                fault = "has been rounded, and may stand for several; write the ids in full"
                raise refusal(codes, k, f"the id {text} {fault}")
            labels[k] = int(value) if value >= 0 else str(int(value))
        elif is_integer(text):
            labels[k] = int(text)
    return labels


def _name(cell: str) -> str:
    """The same letters may be stored with their accents apart, and digits in full width."""
    return unicodedata.normalize("NFKC" if cell.isdecimal() else "NFC", cell.replace("\xa0", " "))


def _check_words(codes: IntArray, words: dict[int, str], *, among_numbers: bool) -> None:
    """Refuse the ids that are no numbers, if they can hardly be names."""
    is_punctuated = all(map(_PUNCTUATED.fullmatch, words.values()))
    for k, word in words.items():
        if not word or "\0" in word or SPREADSHEET_ERROR.match(word) or _DICTIONARY.match(word):
            raise refusal(codes, k, f"{word!r} is no id" if word else "an end of the edge is empty")
        if is_punctuated:
            raise refusal(codes, k, f"the id {word!r} has punctuation around it; remove that")
        if among_numbers:
            fault = "among numbers marks a missing value or totals; remove the row, or rename it"
            raise refusal(codes, k, f"{word!r} {fault}")
