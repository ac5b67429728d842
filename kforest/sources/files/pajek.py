"""Pajek files, which igraph parses once they are put in the form that all its versions agree on."""

import re
import tempfile
from pathlib import Path
from typing import BinaryIO

import numpy as np

from kforest._support.memory import require_memory
from kforest._support.optional import require
from kforest._support.typing import Symmetrize
from kforest.graph.canonical import check_size, check_weights
from kforest.sources.edges import RowError, graph_from_edges, graph_from_rows, is_weighted
from kforest.sources.files.streams import as_text, parsing
from kforest.sources.libraries import igraph_edges
from kforest.sources.reading import Reading, as_matrix

_BYTES_PER_VERTEX = 200  # igraph's indices and attributes, and our labels
_NO_VERTEX = re.compile(r"(?m)^(?![0-9]+\s).+")  # igraph would stop there, with only a warning
# The ends of a link without a weight. Beside weighted ones, igraph 0.11 would lose it.
_NO_WEIGHT = re.compile(r"(?m)^(\d+[ \t]+\d+)(?=$|[ \t]+(?![Nn]a[Nn]|[Ii]nf)[A-Za-z])")


def read(stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    ig = require("igraph")
    with as_text(stream) as text:
        # igraph takes a blank line for the end of the file.
        lines = [line for line in map(str.strip, text) if line and not line.startswith("%")]
    content, kinds = _normal_form(lines)
    with tempfile.TemporaryDirectory() as folder, parsing("Pajek (blank and % lines not counted)"):
        plain = Path(folder, "graph.net")  # igraph reads only real, uncompressed files
        plain.write_text(content, encoding="utf-8")
        graph = ig.Graph.Read_Pajek(str(plain))

    edges = igraph_edges(graph, first_id=1)
    has_weights = is_weighted(weight) and "weight" in graph.edge_attributes()
    weights = np.array(graph.es["weight"]) if has_weights else np.ones(graph.ecount())
    if kinds != {"edges"}:
        return graph_from_edges(edges, weights, symmetrize, directed=graph.is_directed())
    check_weights(edges.tails, edges.heads, weights, edges.nodes, signed=as_matrix.get())
    try:
        return graph_from_rows(edges, weights, None)
    except RowError:  # the two directions differ, so they are parallel edges
        return graph_from_edges(edges, weights, None, directed=False)


def _normal_form(lines: list[str]) -> tuple[str, set[str]]:
    """The text for igraph, with each link an arc, and whether the file had "arcs" or "edges"."""
    if sum(line.lower().startswith("*network") for line in lines) > 1:
        raise ValueError("the file holds several networks; save the one you want by itself")
    sections: list[str] = []
    kinds = set()
    for section in re.split(r"(?m)^(?=\*)", "\n".join(lines) + "\n"):
        heading, _, body = section.partition("\n")
        if vertices := re.match(r"(?i)\*vertices\s+(\d+)", heading):
            check_size(n := int(vertices[1]))
            require_memory(_BYTES_PER_VERTEX * n, f"a graph of {n:,} nodes")
        elif re.match(r"(?i)\*(partition|vector|permutation|cluster|hierarchy)", heading):
            break  # the rest of a project file describes the vertices
        elif links := re.match(r"(?i)\*(arcs|edges)(list)?(?!\S)", heading):
            if not body:  # Pajek itself writes both headings
                continue
            kinds.add(links[1].lower())
            # As arcs, the edges keep the direction in which they were listed.
            section = (
                f"*Arcslist\n{body}" if links[2] else "*Arcs\n" + _NO_WEIGHT.sub(r"\1 1", body)
            )
        elif section and not re.match(r"(?i)\*(network|matrix)\b", heading):
            raise ValueError(f"Pajek has no section {heading!r:.100}")  # igraph would skip it
        if not heading.lower().startswith("*matrix") and (odd := _NO_VERTEX.search(body)):
            raise ValueError(
                f"a line of Pajek starts with a vertex's number, unlike {odd[0]!r:.100}"
            )
        sections.append(section)
    if len(kinds) > 1:
        raise ValueError("the file has both *Arcs and *Edges; list every link as one or the other")
    content = "".join(sections)
    if kinds:  # a second number declares two modes, which only a *Matrix needs
        content = re.sub(r"(?im)^(\*vertices\s+\d+).*", r"\1", content)
    return content, kinds
