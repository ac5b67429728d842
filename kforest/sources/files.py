"""Paths: undo the compression, tell the format, and name the file in every error."""

import importlib
import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kforest._support.typing import Symmetrize
from kforest.graph import Graph
from kforest.sources import edge_list, formats
from kforest.sources.registry import Reader

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ": "lzma"}

# A format is known by how its files open, whatever they are called. The rest are edge lists.
_OPENINGS: dict[bytes, Reader] = {
    rb"PK\x03\x04": formats.read_npz,
    rb"%+ *MatrixMarket": formats.read_matrix_market,
    rb"<(\?xml|graphml|!--)": formats.read_graphml,
    rb"((#|Creator|Version).*\s+)*+graph\s*\[": formats.read_gml,
    rb"(%.*\s+)*+\*(vertices|network)\b": formats.read_pajek,
}
# These are never taken for edge lists, so that damage is reported in the format's own terms.
_SUFFIXES: dict[str, Reader] = {
    ".npz": formats.read_npz,
    ".mtx": formats.read_matrix_market,
    ".graphml": formats.read_graphml,
    ".gml": formats.read_gml,
}
_UNSUPPORTED = {
    ".graph": "METIS",
    ".metis": "METIS",
    ".adjlist": "adjacency list",
    ".dot": "Graphviz",
    ".gv": "Graphviz",
    ".gexf": "GEXF",
    ".json": "JSON",
    ".ods": "spreadsheet",
    ".xls": "Excel",
    ".xlsx": "Excel",
}


def accepts(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def read(
    source: str | os.PathLike[str], *, weight: str | None, symmetrize: Symmetrize | None
) -> Graph:
    path = Path(source)
    with path.open("rb") as file, _naming(path), _decompressed(file) as stream:
        return _reader(path, stream.peek())(stream, weight=weight, symmetrize=symmetrize)


def _decompressed(file: io.BufferedReader) -> io.BufferedReader:
    for magic, module in _COMPRESSIONS.items():
        if file.peek().startswith(magic):
            return io.BufferedReader(importlib.import_module(module).open(file))
    return file


def _reader(path: Path, opening: bytes) -> Reader:
    opening = opening.removeprefix(b"\xef\xbb\xbf").lstrip()
    suffix = Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name.lower())).suffix
    if suffix in _UNSUPPORTED:
        raise ValueError(
            f"the {_UNSUPPORTED[suffix]} format is not supported: "
            "save the graph as an edge list (.csv or .txt), Matrix Market, GraphML or GML"
        )
    for pattern, reader in _OPENINGS.items():
        if re.match(pattern, opening, re.IGNORECASE):
            return reader
    return _SUFFIXES.get(suffix, edge_list.read)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    from lzma import LZMAError

    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    except MemoryError as error:
        raise MemoryError(f"{path}: {str(error) or 'out of memory'}") from error
    except (EOFError, LZMAError, OSError, zlib.error) as error:
        raise ValueError(f"{path}: the file is damaged or cut short ({error})") from error
