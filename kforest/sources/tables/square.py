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
    """The graph, if these columns are a matrix. One more than rows, and the first labels them.

    `to_numbers` gives the entries column by column, or None if some are no numbers.
    """
    n, texts = len(columns[0]), list(map(str, names or []))
    if not options.allow_matrix or n < 2 or len(columns) not in (n, n + bool(names)):
        return None
    row_labels, column_labels = list(map(str, columns[0])) if len(columns) > n else [], texts[-n:]
    order, is_wide = _order(row_labels, column_labels), n > WIDEST_LIST
    if not order:
        has_edge_names = named_ends(texts) or "weight" in map(key, texts)
        starts_with_ends = len(texts) > n and not (is_wide or is_known_name(texts[0]))
        if has_edge_names or starts_with_ends:
            return None
    if (values := to_numbers(columns[-n:])) is None:
        return None
    values = values.reshape(n, n).T[order or slice(None)]
    is_symmetric = np.array_equal(values, values.T)
    has_no_loops = not values.diagonal().any()
    looks_like_matrix = is_symmetric and (has_no_loops or as_matrix.get())
    is_labelled = order and not is_range(column_labels)  # pandas numbers both axes of any table
    if is_labelled or is_wide or (looks_like_matrix and (order or n > 2)):
        if row_labels and not order:
            _check_numbered(row_labels, column_labels)
        nodes = list(names[-n:]) if names else None
        return matrices.read(
            values, weight=options.weight, symmetrize=options.symmetrize, nodes=nodes
        )
    is_doubtful = n > 2 and (is_symmetric or has_no_loops)
    if is_doubtful or (as_matrix.get() and (is_symmetric or not _are_edges(values))):
        raise ValueError(
            "this could be a full matrix or a list of edges. For edges, choose their columns with "
            "ends=(A, B); for a matrix, label its rows and columns"
        )
    return None


def _check_numbered(row_labels: list[str], column_labels: list[str]) -> None:
    """Labels that differ are an error, unless the rows are numbered and the columns named."""
    if not are_row_numbers(row_labels) or all(map(is_number, column_labels)):
        odd = sorted(set(row_labels) ^ set(column_labels))
        raise ValueError(
            f"the labels of this matrix's rows and columns repeat or differ: {odd!s:.200}"
        )


def _are_edges(values: FloatArray) -> bool:
    """Whether each row starts with two different ids, and has no weight of 0."""
    ids = values[:, :2]
    are_ids = np.array_equal(ids, abs(ids).round()) and np.all(ids[:, 0] != ids[:, 1])
    return bool(are_ids and values[:, 2:3].all())


def _order(row_labels: list[str], column_labels: list[str]) -> list[int]:
    """The row that bears each column's label, if each has one. Exact spellings go first."""
    for spell in str, str.casefold:
        positions = {spell(label): i for i, label in enumerate(row_labels)}
        if sorted(positions) == sorted(map(spell, column_labels)):
            return [positions[spell(label)] for label in column_labels]
    return []
