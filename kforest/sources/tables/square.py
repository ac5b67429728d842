"""Tell a table that is an adjacency matrix from a list of edges."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kforest._support.typing import FloatArray
from kforest.sources.tables.cells import are_row_numbers
from kforest.sources.tables.names import named_ends

WIDEST_LIST = 4  # columns: two ends, a weight and a time


class Matrix(NamedTuple):
    values: FloatArray
    nodes: Sequence[Hashable] | None


def find_matrix(
    names: Sequence[Hashable] | None,
    columns: Sequence[Any],
    to_numbers: Callable[[Sequence[Any]], FloatArray | None],
) -> Matrix | None:
    """The matrix in these columns, the first of which may repeat their names as labels of rows."""
    n, texts = len(columns[0]), list(map(str, names or []))
    if n < 2 or len(columns) not in (n, n + 1):
        return None
    rows = {str(label): i for i, label in enumerate(columns[0])}
    is_labelled = len(columns) > n and len(rows) == n and rows.keys() == set(texts[-n:])
    is_wide = n > WIDEST_LIST
    if not is_labelled and (named_ends(texts) or (len(columns) > n and not (is_wide and names))):
        return None
    if (values := to_numbers(columns[-n:])) is None:
        return None
    values = values.reshape(n, n).T
    if is_labelled:
        values = values[[rows[text] for text in texts[-n:]]]
    elif len(columns) > n and not are_row_numbers(list(rows)):
        odd = sorted(rows.keys() ^ set(texts[-n:]))
        raise ValueError(
            f"the labels of this matrix's rows and columns repeat or differ: {odd!s:.200}"
        )
    signs = [np.array_equal(values, values.T), not values.diagonal().any()]
    is_named = is_labelled and texts[-n:] != list(map(str, range(n)))  # as pandas numbers any table
    if is_named or is_wide or (all(signs) and (is_labelled or n > 2)):
        return Matrix(values, list(names[-n:]) if names else None)
    if any(signs) and n > 2:
        raise ValueError(
            "this could be a full matrix or a list of edges. For edges, choose their columns with "
            "ends=(A, B); for a matrix, label its rows and columns"
        )
    return None
