"""METIS files: a line "NODES EDGES [FORMAT [VERTEX WEIGHTS]]", then each node's neighbours."""

import re
from array import array
from typing import BinaryIO

import numpy as np

from kforest._support.typing import Symmetrize
from kforest.graph.canonical import assemble, check_size, check_weights, edge_name, unequal_pair
from kforest.sources import matrices
from kforest.sources.files.streams import LineError, as_text
from kforest.sources.reading import Reading, as_matrix

_SIZES = re.compile(r"\s*(\d+)\s+(\d+)(?:\s+([01]{1,3})(?:\s+(\d+))?)?\s*")
_ADVICE = "a file of this name is read as METIS, so rename it if it is an edge list"


def read(stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    with as_text(stream) as text:
        lines = ((n, line) for n, line in enumerate(text, 1) if not line.lstrip().startswith("%"))
        number, line = next(((n, line) for n, line in lines if line.strip()), (1, ""))
        if not (sizes := _SIZES.fullmatch(line)):
            raise LineError(number, f"expected the numbers of nodes and of edges; {_ADVICE}")
        n_nodes, n_edges = int(sizes[1]), int(sizes[2])
        has_size, has_vertex_weights, has_weights = map(int, (sizes[3] or "").zfill(3))
        start = has_size + has_vertex_weights * int(sizes[4] or 1)  # of the neighbours on a line
        step = 1 + has_weights
        neighbours, weights, degrees = array("q"), array("d"), []
        for number, line in lines:  # an empty line is a node without neighbours
            cells = line.split()[start:]
            try:
                neighbours.extend(map(int, cells[::step]))
                weights.extend(map(float, cells[1::2]) if has_weights else [1.0] * len(cells))
            except (ValueError, OverflowError):
                raise LineError(number, f"expected numbers; {_ADVICE}") from None
            if len(weights) != len(neighbours):
                raise LineError(number, f"a neighbour has no weight; {_ADVICE}")
            degrees.append(len(cells) // step)

    tails, heads = np.repeat(np.arange(len(degrees)), degrees), np.array(neighbours) - 1
    if len(heads) != 2 * n_edges:
        fault = f"{n_edges:,} edges have {2 * n_edges:,} ends, but {len(heads):,} are listed"
        raise ValueError(f"{fault}; the file may be cut short, and {_ADVICE}")
    if n_edges and not 0 <= heads.min() <= max(heads.max(), tails[-1]) < n_nodes:
        raise ValueError(f"the nodes were declared to run from 1 to {n_nodes}; {_ADVICE}")
    check_size(n_nodes)
    nodes, signed = range(1, n_nodes + 1), as_matrix.get()
    check_weights(tails, heads, np.array(weights), nodes, signed=signed)
    matrix = assemble(tails, heads, np.array(weights), n_nodes)
    if pair := unequal_pair(matrix, signed=signed):
        raise ValueError(f"the two ends of {edge_name(*pair, nodes)} disagree about it; {_ADVICE}")
    return matrices.read(matrix, weight=weight, symmetrize=None, nodes=nodes)
