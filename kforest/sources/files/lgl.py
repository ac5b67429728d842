"""Large Graph Layout files: a line "# NODE", then a line "NEIGHBOUR [WEIGHT]" for each edge."""

import re
from typing import BinaryIO

from kforest._support.typing import Symmetrize
from kforest.sources.edges import RowError, graph_from_rows, is_weighted
from kforest.sources.files.numerals import Numerals
from kforest.sources.files.streams import LineError, as_text
from kforest.sources.reading import Reading
from kforest.sources.tables import ids
from kforest.sources.tables.labels import labels_of_text

_GROUP = r"# *(\S+) *\n+((?:[^#\s]\S*(?:[ \t]+[\d.eE+-]+)? *\n+)*+)"


def is_lgl(opening: str) -> bool:
    """Whether what would be an edge list's comments name the neighbours of other nodes."""
    opening = opening[: opening.rfind("\n") + 1] if "\n" in opening else ""
    if not re.fullmatch(f"(?:{_GROUP})++", opening):
        return False
    groups = {node: re.findall(r"(?m)^\S+", rows) for node, rows in re.findall(_GROUP, opening)}
    has_loops = any(node in neighbours for node, neighbours in groups.items())
    return not has_loops and any(x in groups for neighbours in groups.values() for x in neighbours)


def read(stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    ends: list[str] = []
    numerals, numbers, node = [], [], None
    with as_text(stream) as text:
        for number, line in enumerate(text, 1):
            cells = line.strip().removeprefix("#").split()
            if line.lstrip().startswith("#") and len(cells) == 1:
                node = cells[0]  # and a loop, so that it counts even without neighbours
            elif not line.strip():
                continue
            elif node is None or len(cells) not in (1, 2) or line.lstrip().startswith("#"):
                raise LineError(number, "LGL has '# NODE', then lines of 'NEIGHBOUR [WEIGHT]'")
            ends += node, cells[0]
            numerals.append(cells[1] if cells[1:] else "")
            numbers.append(number)
    if not ends:
        raise ValueError("the file lists no edges")
    known = ids.Codes()
    codes = known.encode(ends)
    try:
        labels = labels_of_text(codes, list(map(str, known)))
        tails, heads, nodes = ids.number(codes, labels, bipartite=False, as_text=True)
        weights = None
        if is_weighted(weight) and any(numerals):
            weights = Numerals(" ", ".").parse([numeral or "1" for numeral in numerals])
        return graph_from_rows(tails, heads, weights, nodes, symmetrize, undirected=True)
    except RowError as error:
        raise LineError(numbers[error.row], str(error)) from None
