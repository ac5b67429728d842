"""Choose the columns that hold the ends and the weight of each edge, or refuse to guess."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, starmap
from typing import NamedTuple, TypeAlias

from kforest._support.typing import Symmetrize
from kforest.sources.tables import cells
from kforest.sources.tables.names import (
    are_placeholders,
    are_two_kinds,
    is_known_name,
    is_weight_name,
    key,
    named_ends,
)

Column: TypeAlias = str | int  # a name, or a position from 0
Ends: TypeAlias = Sequence[Column]

WIDEST_LIST = 4  # columns: two ends, a weight and a time
SAMPLE_ROWS = 5000  # enough for ids to recur, and split in a few milliseconds
_SHOWN_ROWS, _SHOWN_CHARACTERS = 3, 160
# Small whole weights are often ids too. A third column passes for ids only if it overlaps with an
# end by this much, and by this many times more than the two ends do with each other.
_TARGET_OVERLAP, _SOURCE_OVERLAP = 0.25, 0.75  # a sorted list starts with small sources
_OVERLAP_FACTOR = 2
_WEIGHT_ENTRY = re.compile(r"""['"]weight['"]:""")  # in a dictionary of attributes
_LOG_ROWS = 20  # fewer weights than this may well be typed in rising order


class Options(NamedTuple):
    """What `as_graph` was told about a table."""

    weight: Column | None
    symmetrize: Symmetrize | None
    ends: Ends | None = None
    header: bool | None = None
    bipartite: bool = False

    @property
    def allow_matrix(self) -> bool:
        """`ends` and `bipartite` say that the table lists edges."""
        return self.ends is None and not self.bipartite


@dataclass(frozen=True)
class Sample:
    """A table's header, if it has one, and its first rows as text."""

    names: Sequence[str] | None
    rows: Sequence[Sequence[str]]

    @cached_property
    def columns(self) -> list[list[str]]:
        """The cells that are not empty."""
        width = len(self.names or self.rows[0])
        return [[row[i] for row in self.rows if row[i:] and row[i]] for i in range(width)]

    def refusal(self, fault: str) -> ValueError:
        """An error that shows how the table was understood."""
        rows = [("header", self.names)] if self.names else []
        rows += [("row", row) for row in self.rows[:_SHOWN_ROWS]]
        lines = [f"  {title:7}{str(list(row))[1:-1]:.{_SHOWN_CHARACTERS}}" for title, row in rows]
        return ValueError("\n".join([f"{fault}. The table was understood to start:", *lines]))

    def listing(self) -> str:
        if self.names:
            return "the columns are " + ", ".join(map(repr, self.names))
        return f"there are {len(self.columns)} columns and no header"


class Choice(NamedTuple):
    ends: tuple[int, int]
    weight: int | None
    attribute: bool  # that column holds dictionaries, and the weight is one of their entries
    two_kinds: bool  # an id that is in both columns of ends may stand for two nodes


def choose(sample: Sample, options: Options, has_attributes: bool) -> Choice:
    """The columns that were asked for, and for the rest those that leave no doubt.

    `has_attributes` says that the last column holds dictionaries, as networkx lists edges.
    """
    names, weight = sample.names or [], options.weight
    is_named = not are_placeholders(names)
    attribute = has_attributes and weight is not None and _weight_is_attribute(sample, weight)
    column = None
    if not (attribute or weight is None or weight == "weight"):
        (column,) = _locate(sample, [weight])
    pair = named_ends(names) if options.ends is None else _locate(sample, options.ends)
    source, target = pair or _unnamed_ends(sample, column, is_named)
    if len({source, target, column}) < 3:
        raise sample.refusal("the two ends and the weight must be in different columns")
    if attribute:
        column = len(sample.columns) - 1
    elif weight == "weight":
        column = (_named_weight if is_named else _unnamed_weight)(sample, (source, target))
    two_kinds = is_named and not pair and are_two_kinds(names[source], names[target])
    return Choice((source, target), column, attribute, two_kinds)


def has_other_ends(columns: Sequence[Sequence[str]]) -> bool:
    """Whether the third of these columns could hold ids instead of one of the first two.

    The two ends are cells of one kind. If all three columns are, the ends overlap the most.
    """
    first, second, third, *more = columns
    if not (first and second and third):
        return False
    kinds = [cells.kind(column) for column in (first, second, third)]
    if cells.are_times(first) and (kinds[0] is str or not cells.are_times(second)):
        return True  # a time comes first
    if kinds[0] != kinds[1]:
        return kinds[2] in kinds[:2]
    if kinds[1] != kinds[2] or cells.are_times(third):
        return False
    usual, with_first, with_second = starmap(cells.overlap, combinations(columns[:3], 2))
    if kinds[2] is str:  # text is no weight, so any overlap tells
        return max(with_first, with_second) >= usual
    is_too_wide = bool(more) and not cells.are_times(more[0])  # for two ends, a weight and a time
    if len(first) < cells.CONVINCING_ROWS:
        return is_too_wide and with_second > usual
    if with_first > max(_SOURCE_OVERLAP, _OVERLAP_FACTOR * usual):  # a label between the ends
        return True
    if is_too_wide or cells.are_row_numbers(first):
        # Row numbers overlap with any ids, so the third column need not beat them.
        overlaps = with_second >= min(usual, _SOURCE_OVERLAP) and len(set(third)) > 1
        return overlaps or _are_numbered_edges(first, second, third)
    return with_second > max(_TARGET_OVERLAP, _OVERLAP_FACTOR * usual)


def _are_numbered_edges(first: Sequence[str], second: Sequence[str], third: Sequence[str]) -> bool:
    """Whether row numbers as an end make a loop, while the next two columns are a simple graph."""
    n_loops = sum(map(str.__eq__, first, second))
    pairs = {frozenset(pair) for pair in zip(second, third, strict=False) if pair[0] != pair[1]}
    return cells.are_row_numbers(first) and 0 < n_loops < len(first) == len(pairs)


def _weight_is_attribute(sample: Sample, weight: Column) -> bool:
    """Under a header, a column that is named for the weights goes before the dictionaries."""
    if not sample.names:
        return True
    is_free = weight == "weight" and not any(map(is_weight_name, sample.names))
    return is_free and any(map(_WEIGHT_ENTRY.search, sample.columns[-1]))


def _locate(sample: Sample, wanted: Ends) -> list[int]:
    """The positions of columns: by their exact names, by their names' keys, or else by number.

    An int counts from 0, and digits in a str from 1, as on the command line. A pair of numbers is
    either both names or both positions.
    """
    for spell in str, key:
        names = [spell(name) for name in sample.names or []]
        if all(isinstance(c, str) and names.count(spell(c)) == 1 for c in wanted):
            return [names.index(spell(str(c))) for c in wanted]
    if len(wanted) > 1 and not all(str(column).isdecimal() for column in wanted):
        return [_locate(sample, [column])[0] for column in wanted]
    positions = [int(c) - isinstance(c, str) if str(c).isdecimal() else -1 for c in wanted]
    for column, position in zip(wanted, positions, strict=True):
        if not 0 <= position < len(sample.columns):
            raise sample.refusal(f"there is no column {column!r}, or several; {sample.listing()}")
    return positions


def _unnamed_ends(sample: Sample, weight: int | None, is_named: bool) -> Sequence[int]:
    """The first two columns that can be ends, if no other is as likely."""
    names = sample.names
    free = [i for i in range(len(sample.columns)) if i != weight]
    if names:
        free = [i for i in free if names[i] and not is_weight_name(names[i])]
        free = free if len(free) == 2 else [i for i in free if not is_known_name(names[i])]
        if not names[0] and cells.kind(sample.columns[0]) is str:
            free = []  # rows with names of their own may be those of a rectangular matrix
    most = WIDEST_LIST - 1 if is_named else WIDEST_LIST  # named times were left out above
    if len(free) == 2 or (
        2 < len(free) <= most and not has_other_ends([sample.columns[i] for i in free])
    ):
        return free[:2]
    raise sample.refusal(
        f"it is not clear which columns hold the ends of the edges; {sample.listing()}. "
        "Choose them by name or position with ends=(A, B)"
    )


def _named_weight(sample: Sample, ends: tuple[int, int]) -> int | None:
    """The column that plainly holds weights, if any may."""
    others = {i: name for i, name in enumerate(sample.names or []) if i not in ends}
    found = (
        [i for i, name in others.items() if name == "weight"]
        or [i for i, name in others.items() if key(name) == "weight"]
        or [i for i, name in others.items() if key(name) in ("weights", "edgeweight")]
        or [i for i in others if is_weight_name(others[i]) or _has_unexplained_numbers(sample, i)]
    )
    if len(found) == 1 and is_weight_name(others[found[0]]):
        return found[0]
    if found:
        raise _unclear_weight(sample)
    return None


def _unnamed_weight(sample: Sample, ends: tuple[int, int]) -> int | None:
    """The column after the ends, if they come first. Otherwise none, or else a refusal."""
    names, columns = sample.names, sample.columns
    free = [i for i in range(len(columns)) if not (names and is_known_name(names[i]))]
    if len(free) > 2 and set(free[:2]) == set(ends):
        column = columns[free[2]]
        if column and (cells.are_times(column) or _is_log(sample, ends, column)):
            raise sample.refusal(
                "the column after the ends looks like times. Ignore it with weight=None, "
                f"or take it for weights with weight={free[2]}"
            )
        if len(free) > WIDEST_LIST or not _has_unexplained_numbers(sample, free[2]):
            raise _unclear_weight(sample)
        return free[2]
    for i in set(free).difference(ends):
        column = columns[i]
        # A layer, a row number or a time.
        is_index = i < min(ends) and (
            len(set(column)) == 1 or cells.are_row_numbers(column) or cells.are_ascending(column)
        )
        if _has_unexplained_numbers(sample, i) and not (is_index or cells.are_times(column)):
            raise _unclear_weight(sample)
    return None


def _has_unexplained_numbers(sample: Sample, i: int) -> bool:
    """Whether a column holds numbers, and its name does not say what they are."""
    is_known = sample.names and is_known_name(sample.names[i])
    return not is_known and any(map(cells.is_number, sample.columns[i]))


def _is_log(sample: Sample, ends: tuple[int, int], column: Sequence[str]) -> bool:
    """Whether a column rises as the times of events do: for long, or while pairs recur."""
    pairs = [tuple(row[i] for i in ends) for row in sample.rows if row[max(ends) :]]
    is_long = len(column) >= _LOG_ROWS and not cells.are_row_numbers(column)
    return cells.are_ascending(column) and (is_long or len(set(pairs)) < len(pairs))


def _unclear_weight(sample: Sample) -> ValueError:
    return sample.refusal(
        f"it is not clear which column holds the weights; {sample.listing()}. "
        "Choose one with weight='NAME', or none with weight=None"
    )
