"""What the cells of a column, as text, say about it."""

import re
from collections.abc import Sequence
from itertools import pairwise

CONVINCING_ROWS = 5  # in fewer, small ids and small weights fall into any pattern by chance

is_number = re.compile(r"(?i)[+-]?(\d[\d.,\s]*|[.,]\d+)(e[+-]?\d+)?|nan|[+-]?inf").fullmatch
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?:\d\d.*|(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?")
_YEAR = re.compile(r"19\d\d|20[0-3]\d")
_UNIX_TIMES = 6e8, 2.2e9  # 1989 to 2039, in seconds
_TICKS_PER_SECOND = 1, 1e3, 1e6, 1e9


def are_times(cells: Sequence[str]) -> bool:
    """Whether these are all dates, Unix times or years."""
    if all(map(_DATE.fullmatch, cells)):
        return True
    values, (first, last) = _values(cells), _UNIX_TIMES
    if values and any(first * k < min(values) <= max(values) < last * k for k in _TICKS_PER_SECOND):
        return True
    return (
        len(set(cells)) > 1 and len(cells) >= CONVINCING_ROWS and all(map(_YEAR.fullmatch, cells))
    )


def are_ascending(cells: Sequence[str]) -> bool:
    """Whether these are whole numbers that rise, as the times in a log do."""
    values = _values(cells)
    return len(set(values)) >= CONVINCING_ROWS and values == sorted(values) and kind(cells) is int


def are_row_numbers(cells: Sequence[str]) -> bool:
    return list(cells[:1]) in (["0"], ["1"]) and {b - a for a, b in pairwise(_values(cells))} == {1}


def is_range(cells: Sequence[str]) -> bool:
    """Whether these are the names that pandas gives to columns that have none."""
    return list(cells) == list(map(str, range(len(cells))))


def kind(cells: Sequence[str]) -> type:
    """The narrowest of int, float and str that holds all these cells."""
    if not all(map(is_number, cells)):
        return str
    values = _values(cells)
    return int if values and all(map(float.is_integer, values)) else float


def overlap(first: Sequence[str], second: Sequence[str]) -> float:
    """The Jaccard index of two columns' values. The two ends of the edges tend to share theirs."""
    a, b = (set(_values(cells) or cells) for cells in (first, second))
    return len(a & b) / len(a | b)


def _values(cells: Sequence[str]) -> list[float]:
    """The cells as numbers, or nothing if some are not."""
    try:
        return list(map(float, cells))
    except ValueError:
        return []
