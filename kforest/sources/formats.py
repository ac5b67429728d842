"""File formats that SciPy, networkx or igraph parse for us."""

import io
import math
import re
import tempfile
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import scipy.sparse as sp

from kforest._support.memory import require_memory
from kforest._support.optional import require
from kforest._support.typing import Symmetrize
from kforest.graph import Graph
from kforest.graph.canonical import check_size
from kforest.sources import igraph, matrices, networkx
from kforest.sources.streams import as_text, build

_CHUNK = 2**22  # bytes handled between two chances to take Ctrl-C
_BYTES_PER_ENTRY = 64  # an entry, its mirror image and their sorted copies
_BYTES_PER_PAJEK_VERTEX = 200  # igraph's indices and attributes, and our labels


def read_npz(stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None) -> Graph:
    with _parsing("a SciPy sparse matrix"):
        members = zipfile.ZipFile(stream).infolist()
    if "format.npy" not in (member.filename for member in members):
        raise ValueError("this archive holds no matrix written by scipy.sparse.save_npz")
    n_bytes = sum(member.file_size for member in members)
    require_memory(2 * n_bytes, "the matrix")
    stream.seek(0)
    with _parsing("a SciPy sparse matrix"):
        matrix = sp.load_npz(stream)
    return build(
        lambda: matrices.read(matrix, weight=weight, symmetrize=symmetrize), n_entries=n_bytes // 8
    )


def read_matrix_market(
    stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None
) -> Graph:
    from scipy.io import mminfo, mmread

    with as_text(stream) as text:
        content = b"".join([*iter(lambda: text.read(_CHUNK).encode(), b""), b"\n"]).lstrip()
    if not content.startswith(b"%%MatrixMarket"):
        raise ValueError("line 1: the banner of a Matrix Market file starts with %%MatrixMarket")
    with _parsing("Matrix Market"):
        n_rows, _, n_entries, _, field, symmetry = mminfo(_Interruptible(content))
    check_size(n_rows)
    require_memory(_BYTES_PER_ENTRY * n_entries, f"a matrix of {n_entries:,} entries")
    _check_numerals(content, field)
    with _parsing("Matrix Market"):
        matrix = mmread(_Interruptible(content))
    nodes = range(1, n_rows + 1)  # as the file numbers them
    symmetrize = symmetrize if symmetry == "general" else None
    return build(
        lambda: matrices.read(matrix, weight=weight, symmetrize=symmetrize, nodes=nodes),
        n_entries=n_entries,
    )


def read_graphml(stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None) -> Graph:
    nx = require("networkx")
    with _parsing("GraphML"):
        graph = nx.read_graphml(stream)
    for name, default in graph.graph.get("edge_default", {}).items():
        for *_, attributes in graph.edges(data=True):
            attributes.setdefault(name, default)
    return _read_attributed(graph, weight, symmetrize)


def read_gml(stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None) -> Graph:
    nx = require("networkx")
    with as_text(stream) as text:
        # networkx refuses parallel edges unless they are announced, which other writers omit.
        content = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text.read(), count=1)
    # Nor does it know an exponent without a decimal point: it would read 1e-05 as 1.
    content = re.sub(r'("[^"]*")|(?<=\s)([+-]?\d+)(?=[eE][+-]?\d)', _add_point, content)
    with _parsing("GML"):
        graph = nx.parse_gml(content, label=None)
        labels = dict(graph.nodes(data="label"))
        if len(set(labels.values()) - {None}) == len(graph):
            graph = nx.relabel_nodes(graph, labels)
    return _read_attributed(graph, weight, symmetrize)


def read_pajek(stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None) -> Graph:
    ig = require("igraph")
    with as_text(stream) as text:
        content = text.read()
    for n_vertices in map(int, re.findall(r"(?im)^\s*\*vertices\s+(\d+)", content)):
        check_size(n_vertices)
        require_memory(_BYTES_PER_PAJEK_VERTEX * n_vertices, f"a graph of {n_vertices:,} nodes")
    # Pajek itself writes both headings, one of them empty; igraph goes by the last that it sees.
    content = re.sub(r"(?im)^\*(arcs|edges)\b.*\s*(?=^\*|\Z)", "", content)
    if len({kind.lower() for kind in re.findall(r"(?im)^\s*\*(arcs|edges)", content)}) > 1:
        raise ValueError("the file has both *Arcs and *Edges; list every link as one or the other")
    with tempfile.TemporaryDirectory() as folder, _parsing("Pajek"):
        plain = Path(folder, "graph.net")  # igraph reads only real, uncompressed files
        plain.write_text(content + "\n", encoding="utf-8")
        graph = ig.Graph.Read_Pajek(str(plain))
    if "weight" in graph.edge_attributes():  # igraph has NaN where the file leaves out a 1
        graph.es["weight"] = [1.0 if math.isnan(w) else w for w in graph.es["weight"]]
    if "name" not in graph.vertex_attributes():
        graph.vs["name"] = range(1, graph.vcount() + 1)
    return igraph.read(graph, weight=weight, symmetrize=symmetrize)


class _Interruptible(io.BytesIO):
    """Compiled parsers that read through this come back to Python, which takes Ctrl-C."""

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size)


def _check_numerals(content: bytes, field: str) -> None:
    """SciPy ends a number at the first character that does not belong: 1,5 would read as 1."""
    numerals = b"0123456789+- \t\n" + (b"" if "integer" in field else b".eEnaifNAIF")
    header = re.match(rb"(?:\s*%.*)*", content)
    for start in range(header.end() if header else 0, len(content), _CHUNK):
        if stray := content[start : start + _CHUNK].translate(None, numerals)[:1]:
            line = 1 + content.count(b"\n", 0, content.index(stray, start))
            raise ValueError(f"line {line}: {repr(stray)[1:]} has no place in {field} entries")


def _add_point(match: re.Match[str]) -> str:
    return match[1] or match[2] + ".0"


def _read_attributed(graph: Any, weight: str | None, symmetrize: Symmetrize | None) -> Graph:
    if weight == "weight":
        weight = _weight_attribute({name for *_, edge in graph.edges(data=True) for name in edge})
    return networkx.read(graph, weight=weight, symmetrize=symmetrize)


def _weight_attribute(names: Collection[str]) -> str:
    return next(
        (n for n in ("weight", "Weight", "WEIGHT", "value", "Value") if n in names), "weight"
    )


@contextmanager
def _parsing(format_name: str) -> Iterator[None]:
    """These parsers raise errors of many kinds on a damaged file; all mean the same to a user."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"cannot be read as {format_name}: {error}") from error
