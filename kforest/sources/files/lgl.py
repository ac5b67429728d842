"""Large Graph Layout files: a line "# NODE", then a line "NEIGHBOUR [WEIGHT]" for each edge."""

import re
from itertools import compress
from typing import BinaryIO

import numpy as np

from kforest._support.typing import Symmetrize
from kforest.sources.edges import RowError, graph_from_rows, is_weighted
from kforest.sources.files.numerals import Numerals
from kforest.sources.files.streams import LineError, as_text
from kforest.sources.reading import Reading
from kforest.sources.tables import ids
from kforest.sources.tables.labels import edges_of_text

# A node, and the lines of its neighbours.
_GROUP = r"# *(\S+) *\n+((?:[^#\s]\S*(?:[ \t]+[\d.eE+-]+)? *\n+)*+)"


def is_lgl(opening: str) -> bool:
    """Whether what would be an edge list's comments name the neighbours of other nodes."""
    opening = opening[: opening.rfind("\n") + 1]  # without a line that is cut off
    if not re.fullmatch(f"(?:{_GROUP})++", opening):
        return False
    groups = {node: re.findall(r"(?m)^\S+", rows) for node, rows in re.findall(_GROUP, opening)}
    has_loops = any(node in neighbours for node, neighbours in groups.items())
    return not has_loops and any(x in groups for neighbours in groups.values() for x in neighbours)


def read(stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    ends: list[str] = []
    weight_cells, line_numbers, is_edge, node = [], [], [], None
    with as_text(stream) as text:
        for number, line in enumerate(map(str.strip, text), 1):
            if not line:
                continue
            cells, is_heading = line.removeprefix("#").split(), line.startswith("#")
            if is_heading and len(cells) == 1:
                node = cells[0]
            elif is_heading or node is None or len(cells) > 2:
                raise LineError(number, "LGL has '# NODE', then lines of 'NEIGHBOUR [WEIGHT]'")
            else:
                weight_cells.append(cells[1] if cells[1:] else "")
            ends += node, cells[0]  # a heading too, so that a node without neighbours is numbered
            is_edge.append(not is_heading)
            line_numbers.append(number)
    if not ends:
        raise ValueError("the file lists no edges")
    known, weights = ids.Codes(), None
    try:
        edges = edges_of_text(known.encode(ends), known).select(np.array(is_edge))
        line_numbers = list(compress(line_numbers, is_edge))
        if is_weighted(weight) and any(weight_cells):
            weights = Numerals(" ", ".").parse([cell or "1" for cell in weight_cells])
        return graph_from_rows(edges, weights, symmetrize, undirected=True)
    except RowError as error:
        raise LineError(line_numbers[error.row], str(error)) from None
