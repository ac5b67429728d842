"""Edge lists: text files with one edge on each row."""

from collections.abc import Hashable, Sequence
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from kforest._support.typing import IntArray, NodeArray, Symmetrize
from kforest.graph import Graph
from kforest.graph.canonical import assemble, asymmetry_message, check_size, unequal_pair
from kforest.sources.edge_list.layout import find_layout, read_head
from kforest.sources.edge_list.rows import Block, RowReader
from kforest.sources.edge_list.syntax import LineError
from kforest.sources.streams import as_text, build


def read(stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None) -> Graph:
    with as_text(stream) as text:
        head = read_head(text)
        reader = RowReader(find_layout(head, weight), weight)
        blocks = list(reader.blocks(head, text))
    n_rows = sum(len(block.ends) for block in blocks)
    if not n_rows:
        raise ValueError("the file lists no edges")
    if weight not in (None, "weight") and not reader.weighted:
        raise ValueError(f"no edge has the attribute {weight!r}")
    return build(lambda: _graph(blocks, reader, symmetrize), n_entries=n_rows)


def _graph(blocks: list[Block], reader: RowReader, symmetrize: Symmetrize | None) -> Graph:
    codes = np.concatenate([block.ends for block in blocks])
    if reader.layout.kind == "bip":  # each side numbers its nodes from 1
        (tails, left), (heads, right) = (_number(side, reader.codes.names) for side in codes.T)
        nodes: Sequence[Hashable] = [*(("left", x) for x in left), *(("right", y) for y in right)]
        heads += len(left)
    else:
        _check_spelling(codes, reader.codes.names)
        ends, nodes = _number(codes, reader.codes.names)
        tails, heads = ends.T
    del codes
    check_size(len(nodes))
    proper = tails != heads

    if not reader.weighted:
        # As booleans, repeats add up to True.
        arcs = assemble(tails, heads, proper, len(nodes))
        return Graph((arcs + arcs.T).astype(np.float64), nodes=nodes, borrow=True)

    weights = np.concatenate([block.weights for block in blocks if block.weights is not None])
    arcs = assemble(tails, heads, weights * proper, len(nodes))
    if symmetrize is None or reader.layout.kind in ("sym", "bip"):
        reverse = arcs.T.tocsr()
        pair = unequal_pair(arcs.multiply(reverse.astype(bool)))
        if pair is None:
            return Graph(arcs.maximum(reverse), nodes=nodes, borrow=True)
        if symmetrize is None:
            row = int(np.argmax((tails == pair[0]) & (heads == pair[1])))
            line = next(islice(chain.from_iterable(block.lines for block in blocks), row, None))
            raise LineError(line, asymmetry_message(arcs, *pair, nodes))
    return Graph(arcs, nodes=nodes, symmetrize=symmetrize)


def _number(codes: IntArray, names: list[str]) -> tuple[NodeArray, Sequence[Hashable]]:
    """Number the ids from 0, and list them: integers ascending, then names as they came."""
    distinct = _distinct(codes)
    if distinct[0] >= 0:
        first, last = int(distinct[0]), int(distinct[-1])
        labels = range(first, last + 1) if last - first < len(distinct) else distinct.tolist()
        return _positions(codes, distinct), labels
    distinct = np.concatenate([distinct[distinct >= 0], distinct[distinct < 0][::-1]])
    texts = [str(code) if code >= 0 else names[~code] for code in distinct.tolist()]
    return _positions(codes, distinct), texts


def _distinct(codes: IntArray) -> IntArray:
    if codes.min() >= 0 and (high := int(codes.max())) < 4 * codes.size:
        present = np.zeros(high + 1, dtype=bool)
        present[codes] = True
        return np.flatnonzero(present)
    ordered = np.sort(codes, axis=None)  # numpy.unique hashes, which is slower here
    return np.compress(np.append(True, ordered[1:] != ordered[:-1]), ordered)


def _positions(codes: IntArray, distinct: IntArray) -> NodeArray:
    """Where each code stands in `distinct`: by hashing, and by bisection where that clashes."""
    size = 4 * len(distinct) + 1
    table = np.zeros(size, dtype=np.int32)
    table[distinct % size] = np.arange(len(distinct))
    if 0 <= distinct.min() <= distinct.max() < size:
        return table[codes]
    positions = table[codes % size]
    clashes = distinct[positions] != codes
    order = np.argsort(distinct)
    positions[clashes] = order[np.searchsorted(distinct[order], codes[clashes])]
    return positions


def _check_spelling(codes: IntArray, names: list[str]) -> None:
    """Refuse ids spelled 7 in one column and 7.0 in the other, as pandas may write them."""
    if names and all(name.endswith(".0") and name[:-2].isdigit() for name in names):
        named = codes < 0
        if (named == named[0]).all() and named[0].sum() == 1 and len(codes) > 1:
            raise ValueError(
                f"one column has ids like {names[0]} and the other like {names[0][:-2]}, "
                "which are different labels; write both columns alike"
            )
