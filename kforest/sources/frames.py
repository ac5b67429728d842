"""Tables in memory: pandas and polars data frames, and lists of edges."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kforest._support.typing import FloatArray
from kforest.sources import matrices
from kforest.sources.edges import Edges, RowError, as_weights, attribute_weights, graph_from_rows
from kforest.sources.reading import Reading, as_matrix
from kforest.sources.registry import instance_of
from kforest.sources.tables import ids
from kforest.sources.tables.cells import is_number
from kforest.sources.tables.columns import SAMPLE_ROWS, Options, Sample, choose
from kforest.sources.tables.labels import check_one_kind
from kforest.sources.tables.names import named_ends
from kforest.sources.tables.square import read_matrix

_is_edge_view = instance_of(
    "networkx.classes.reportviews.OutEdgeView", "networkx.classes.reportviews.EdgeViewABC"
)


def read(frame: Any, **given: Any) -> Reading:
    """A data frame: a matrix, or a row for each edge."""
    options = Options(**given)
    names = list(frame.columns)
    is_pandas = instance_of("pandas.DataFrame")(frame)
    columns = [frame.iloc[:, i].array for i in range(len(names))] if is_pandas else list(frame)
    index = [frame.index] if is_pandas and len(frame) == len(names) else []
    if graph := _matrix(names, index + columns, options):
        return graph
    if not options.header and options.ends is None:
        _check_labels(names, columns)
    if options.header is False:
        return _read_columns(None, columns, options)
    if is_pandas and all(name is not None and name not in names for name in frame.index.names):
        names += frame.index.names  # where groupby leaves the ends
        columns += map(frame.index.get_level_values, frame.index.names)
    # A label that is an integer goes before a position, as it does in pandas.
    weight, ends = options.weight, options.ends
    options = options._replace(
        weight=names.index(weight) if weight != "weight" and weight in names else weight,
        ends=ends and [names.index(end) if end in names else end for end in ends],
    )
    return _read_columns(list(map(str, names)), columns, options)


def _check_labels(names: list[Hashable], columns: Sequence[Any]) -> None:
    """By default, read_csv takes the first edge of a file without a header for the labels."""
    labels = [name for name in names[:2] if isinstance(name, str)]
    cells = {cell for column in columns[:2] for cell in _first_cells(column)}
    if not named_ends(list(map(str, names))) and any(is_number(x) or x in cells for x in labels):
        raise ValueError(
            f"the labels {labels} could be an edge that was taken for a header. If so, load the "
            "table again without one; otherwise confirm them with header=True"
        )


def accepts_rows(source: object) -> bool:
    if isinstance(source, np.ndarray):  # a square one is a matrix
        return source.ndim == 2 and source.shape[0] != source.shape[1]
    return isinstance(source, list | tuple | set | frozenset) or _is_edge_view(source)


def read_rows(source: Any, **given: Any) -> Reading:
    """A collection of edges, a nested list that is a matrix, or an array that is not square."""
    options = Options(**given)
    if options.header:
        raise ValueError("a list or an array has no header; leave out its first row instead")
    if isinstance(source, np.ndarray):
        return _read_array(np.asarray(source), options)
    rows = list(source)
    if as_matrix.get() and options.allow_matrix and _is_square(rows):
        return matrices.read(np.array(rows), weight=options.weight, symmetrize=options.symmetrize)
    if len(rows) == 2 and all(isinstance(x, list | np.ndarray) and len(x) > 2 for x in rows):
        raise ValueError(
            "these could be two edges, or all the sources and all the targets; "
            "pass a list of tuples, one for each edge"
        )
    for i, row in enumerate(rows):
        if not isinstance(row, tuple | list | np.ndarray) or not 2 <= len(row) == len(rows[0]):
            raise ValueError(f"item {i} is {row!r:.100}, but edges are all pairs or all triples")
    columns = [np.fromiter(column, object) for column in zip(*rows, strict=True)]
    if rows and not isinstance(rows[0], tuple) and (graph := _matrix(None, columns, options)):
        return graph
    if len(columns) == 3 and options.weight == "weight" and _are_keys(rows):
        raise ValueError(
            "the third items could be weights of 0 or a multigraph's keys. "
            "Ignore them with weight=None, or take them for weights with weight=2"
        )
    if options.ends is None and len(columns) <= 3:
        options = options._replace(ends=(0, 1))
    return _read_columns(None, columns, options)


def _is_square(rows: Sequence[Any]) -> bool:
    """Whether these lists are the rows of a square matrix. Tuples are edges."""
    fit = all(isinstance(row, list | np.ndarray) and len(row) == len(rows) for row in rows)
    return bool(rows) and fit and all(isinstance(x, Number) for row in rows for x in row)


def _are_keys(triples: Sequence[Any]) -> bool:
    """Whether each pair is listed with a 0, as networkx numbers parallel edges."""
    return triples[0][2] == 0 and (
        {(x, y) for x, y, k in triples if k == 0} == {(x, y) for x, y, _ in triples}
    )


def _first_cells(column: Any) -> list[str]:
    return list(map(str, np.asarray(column[:SAMPLE_ROWS])))


def _read_array(array: NDArray[Any], options: Options) -> Reading:
    """Ids of shape (m, 2), or of shape (2, m) as in an edge_index."""
    holds_ids = array.dtype.kind in "iuUO"
    if options.ends is not None or (holds_ids and array.shape[1] == 2):
        return _read_columns(None, list(array.T), options)
    if not (holds_ids and len(array) == 2 and array.size):
        raise ValueError(
            f"an adjacency matrix is square, but this one has shape {array.shape}. "
            "If its rows are edges, choose their columns with ends=(A, B)"
        )
    holds_positions = array.dtype.kind in "iu" and array.min() >= 0 and not options.bipartite
    if not holds_positions or options.weight not in (None, "weight"):
        return _read_columns(None, list(array), options)
    # An edge_index holds positions, so a node that it skips is there all the same.
    tails, heads = array.astype(np.int32)
    return graph_from_rows(Edges(tails, heads, range(int(array.max()) + 1)), None, None)


def _matrix(
    names: list[Hashable] | None, columns: Sequence[Any], options: Options
) -> Reading | None:
    def to_numbers(columns: Sequence[Any]) -> FloatArray | None:
        arrays = [np.array(np.asarray(column).tolist()) for column in columns]
        are_numbers = all(array.dtype.kind in "biuf" and array.ndim == 1 for array in arrays)
        return np.array(arrays, dtype=np.float64) if are_numbers else None

    return read_matrix(names, columns, to_numbers, options) if columns else None


def _read_columns(names: list[str] | None, columns: Sequence[Any], options: Options) -> Reading:
    if not (columns and len(columns[0])):
        raise ValueError("the table lists no edges")
    sample = Sample(names, list(zip(*map(_first_cells, columns), strict=True)))
    choice = choose(sample, options, isinstance(columns[-1][0], Mapping))
    bipartite = options.bipartite
    try:
        edges = _edges([np.asarray(columns[i]) for i in choice.ends], bipartite)
        if choice.two_kinds:
            check_one_kind(edges, sample)
        weights = None
        if choice.attribute:
            weights = attribute_weights(edges, _dictionaries(columns[-1]), options.weight)
        elif choice.weight is not None:
            values = np.asarray(columns[choice.weight])
            is_real = values.dtype.kind in "biuf"
            weights = values.astype(np.float64) if is_real else as_weights(edges, list(values))
        return graph_from_rows(edges, weights, options.symmetrize, undirected=bipartite)
    except RowError as error:
        raise ValueError(f"row {error.row}: {error}") from None


def _dictionaries(column: Any) -> list[Any]:
    cells: list[Any] = [{} if cell is None else cell for cell in column]
    for row, cell in enumerate(cells):
        if not isinstance(cell, (dict, Mapping)):  # dict is much the quicker test
            raise RowError(row, f"expected a dictionary of attributes, found {cell!r:.100}")
    return cells


def _edges(ends: list[NDArray[Any]], bipartite: bool) -> Edges:
    """Number the ids in two columns. A float that is whole stands for its integer."""
    if all(
        end.dtype.kind in "iu" and 0 <= end.min() <= end.max() < ids.INTEGER_LIMIT for end in ends
    ):
        codes = np.column_stack([end.astype(np.int64) for end in ends])
        return ids.number(codes, [], bipartite=bipartite, as_text=False)
    known = ids.Codes()
    codes = known.encode(chain.from_iterable(zip(*(end.tolist() for end in ends), strict=True)))
    labels = [x.item() if isinstance(x, np.generic) else x for x in known]
    for k, label in enumerate(labels):
        if isinstance(label, float) and label.is_integer():
            if abs(label) > ids.FLOAT_LIMIT:
                raise ids.refusal(codes, k, f"the id {label} has been rounded to a float")
            labels[k] = label = int(label)
        if not isinstance(label, str) and str(label) in ("None", "nan", "<NA>", "NaT"):
            raise ids.refusal(codes, k, "an end of the edge is missing")
        if isinstance(label, int) and not bipartite and str(label) in known:
            raise ids.refusal(codes, k, f"the id {label} is also there as text; use one type")
    return ids.number(codes, labels, bipartite=bipartite, as_text=False)
