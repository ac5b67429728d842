"""Number the ids in two columns as nodes."""

import re
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from kforest._support.typing import IntArray, NodeArray
from kforest.sources.edges import Edges, RowError

INTEGER = r"(?:[1-9][0-9]{0,17}+|0)"  # comes back unchanged from int64, which "007" does not
INTEGER_LIMIT = 10**18
FLOAT_LIMIT = 2**53  # above it, float64 skips integers
_SPARSENESS = 4  # slots of a look-up table for each id: few clashes, and no more memory than a sort
is_integer = re.compile(INTEGER).fullmatch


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
    """Replace each code ~k by values[k], in place."""
    if values:
        named = codes < 0
        codes[named] = np.take(values, ~codes[named])
    return codes


def two_sides(
    tails: NodeArray, heads: NodeArray, left: Sequence[Hashable], right: Sequence[Hashable]
) -> Edges:
    """A bipartite graph's edges, from positions in `left` to positions in `right`."""
    nodes = [*(("left", x) for x in left), *(("right", y) for y in right)]
    return Edges(tails, heads + np.int32(len(left)), nodes)


def _number(
    codes: IntArray, others: list[Hashable], as_text: bool
) -> tuple[NodeArray, Sequence[Hashable]]:
    """Each code's position among the nodes, and the nodes: the integers, then the `others`."""
    distinct = _distinct(codes)
    if distinct[0] >= 0:
        first, last = int(distinct[0]), int(distinct[-1])
        labels = range(first, last + 1) if last - first < len(distinct) else distinct.tolist()
        return _positions(codes, distinct), labels
    distinct = np.concatenate([distinct[distinct >= 0], distinct[distinct < 0][::-1]])
    nodes = [code if code >= 0 else others[~code] for code in distinct.tolist()]
    return _positions(codes, distinct), list(map(str, nodes)) if as_text else nodes


def _distinct(codes: IntArray) -> IntArray:
    """The codes that occur, ascending: by marks in a table if they are dense, or by sorting."""
    low, high = min(int(codes.min()), 0), int(codes.max())
    if high - low < _SPARSENESS * codes.size:
        present = np.zeros(high - low + 1, dtype=bool)
        present[codes - low if low else codes] = True
        return np.flatnonzero(present) + low
    ordered = np.sort(codes, axis=None)  # numpy.unique hashes, which is slower here
    return np.compress(np.append(True, ordered[1:] != ordered[:-1]), ordered)


def _positions(codes: IntArray, distinct: IntArray) -> NodeArray:
    """Where each code stands in `distinct`: by hashing, and by bisection where that clashes."""
    size = _SPARSENESS * len(distinct) + 1
    table = np.zeros(size, dtype=np.int32)
    table[distinct % size] = np.arange(len(distinct))
    if min(distinct.min(), 0) + size > max(distinct.max(), 0):
        return table[codes]  # no two codes clash, and NumPy wraps the negative ones
    positions = table[codes % size]
    clashes = distinct[positions] != codes
    order = np.argsort(distinct)
    positions[clashes] = order[np.searchsorted(distinct[order], codes[clashes])]
    return positions
