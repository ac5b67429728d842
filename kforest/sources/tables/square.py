"""Tell a table that is an adjacency matrix from a list of edges."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from kforest._support.typing import FloatArray
from kforest.sources import matrices
from kforest.sources.reading import Reading, as_matrix
from kforest.sources.tables.cells import are_row_numbers, is_number, is_range
from kforest.sources.tables.columns import WIDEST_LIST, Options
from kforest.sources.tables.names import is_known_name, key, named_ends


def read_matrix(
    names: Sequence[Hashable] | None,
    columns: Sequence[Any],
    to_numbers: Callable[[Sequence[Any]], FloatArray | None],
    options: Options,
) -> Reading | None:
    """The graph, if these columns are a matrix. One more than rows, and the first labels them."""
    n, texts = len(columns[0]), list(map(str, names or []))
    if not options.allow_matrix or n < 2 or len(columns) not in (n, n + bool(names)):
        return None
    rows, tops = list(map(str, columns[0])) if len(columns) > n else [], texts[-n:]
    order, is_wide = _order(rows, tops), n > WIDEST_LIST
    if not order:
        has_edge_names = named_ends(texts) or "weight" in map(key, texts)
        starts_with_ends = len(texts) > n and not (is_wide or is_known_name(texts[0]))
        if has_edge_names or starts_with_ends:
            return None
    if (values := to_numbers(columns[-n:])) is None:
        return None
    values = values.reshape(n, n).T[order or slice(None)]
    signs = [np.array_equal(values, values.T), not values.diagonal().any()]
    if signs[0] and as_matrix.get():  # its diagonal may hold anything
        signs[1] = True
    is_labelled = order and not is_range(tops)  # pandas numbers both axes of any table
    if is_labelled or is_wide or (all(signs) and (order or n > 2)):
        if rows and not (order or (are_row_numbers(rows) and not all(map(is_number, tops)))):
            odd = sorted(set(rows) ^ set(tops))
            raise ValueError(
                f"the labels of this matrix's rows and columns repeat or differ: {odd!s:.200}"
            )
        nodes = list(names[-n:]) if names else None
        return matrices.read(
            values, weight=options.weight, symmetrize=options.symmetrize, nodes=nodes
        )
    if (any(signs) and n > 2) or (as_matrix.get() and (signs[0] or not _are_edges(values))):
        raise ValueError(
            "this could be a full matrix or a list of edges. For edges, choose their columns with "
            "ends=(A, B); for a matrix, label its rows and columns"
        )
    return None


def _are_edges(values: FloatArray) -> bool:
    """Whether each row starts with two different ids, and has no weight of 0."""
    ids = values[:, :2]
    are_ids = np.array_equal(ids, abs(ids).round()) and np.all(ids[:, 0] != ids[:, 1])
    return bool(are_ids and values[:, 2:3].all())


def _order(rows: list[str], tops: list[str]) -> list[int]:
    """The row that bears each column's label, if each has one. Exact spellings go first."""
    for spell in str, str.casefold:
        positions = {spell(label): i for i, label in enumerate(rows)}
        if sorted(positions) == sorted(map(spell, tops)):
            return [positions[spell(label)] for label in tops]
    return []
