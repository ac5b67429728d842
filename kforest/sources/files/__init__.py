"""Paths: undo the compression, tell the format, and name the file in every error."""

import importlib
import io
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from kforest.sources.files import attributed, dimacs, edge_list, konect, lgl, matrices, metis, pajek
from kforest.sources.files.streams import OPENING_BYTES, as_text, parsing
from kforest.sources.reading import Reading
from kforest.sources.registry import Reader, call_reader

_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2", rb"\xfd7zXZ": "lzma"}

# A format is known by how its files open, whatever they are called. The rest are edge lists.
# A text in place of a reader is the name of a format that is refused.
_OPENINGS: dict[str, Reader | str] = {
    r"MATLAB \d\.\d MAT-file": matrices.read_matlab,
    r"%+ *MatrixMarket": matrices.read_matrix_market,
    r"<(\?xml|graphml|gexf|!--)": attributed.read_xml,
    r"((#|Creator|Version).*\s+)*+graph\s*\[": attributed.read_gml,
    r"(%.*\s+)*+\*(vertices|network)\b": pajek.read,
    rf"(c.*\s+)*+{dimacs.PROBLEM}": dimacs.read,
    konect.BANNER: konect.read,
    r"<(!doctype html|html)": "HTML",
    r"(strict )?(di)?graph\b.*\s*\{\s": "Graphviz",
    r'\[?\s*\{\s*"': "JSON",
    r"dl\b[\s,]*n\s*=": "UCINET",
    r">>(graph|digraph|sparse)6<<": "graph6",
    r"nodedef>": "GDF",
    r"(?s:.){257}ustar[ \0]": "tar",
}
# These are never taken for edge lists, so that damage is reported in the format's own terms.
_SUFFIXES: dict[str, Reader | str] = {
    ".npz": matrices.read_npz,
    ".mtx": matrices.read_matrix_market,
    ".graphml": attributed.read_xml,
    ".gexf": attributed.read_xml,
    ".gml": attributed.read_gml,
    ".graph": metis.read,
    ".metis": metis.read,
    ".lgl": lgl.read,
    ".adjlist": "adjacency list",
    ".dot": "Graphviz",
    ".gv": "Graphviz",
    ".json": "JSON",
    ".npy": "NumPy array",
    ".ods": "spreadsheet",
    ".parquet": "Parquet",
    ".xls": "Excel",
    ".xlsx": "Excel",
}
_ZIP = b"PK\x03\x04"
_NO_DATA = re.compile(r"(?i)__MACOSX/.*|(.*/)?(|\..*|(readme|licen[cs]e)\b.*)")  # in an archive


def accepts(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def read(source: str | os.PathLike[str], **options: Any) -> Reading:
    path = Path(source)
    with path.open("rb", buffering=OPENING_BYTES) as file, _naming(path):
        return _read(file, path.name, options)


def _read(file: Any, name: str, options: dict[str, Any]) -> Reading:
    for magic, module in _COMPRESSIONS.items():
        if re.match(magic, file.peek()):
            file = io.BufferedReader(importlib.import_module(module).open(file), OPENING_BYTES)
            break
    reader = _SUFFIXES.get(PurePath(re.sub(r"\.(gz|bz2|xz)$", "", name.lower())).suffix)
    if not file.peek().startswith(_ZIP):
        reader = _reader_of_content(file.peek()) or reader
    elif not isinstance(reader, str):
        with parsing("a zip archive"):
            archive = zipfile.ZipFile(file)
        members = [member for member in archive.namelist() if not _NO_DATA.fullmatch(member)]
        if not any(member.endswith(".npy") for member in members):
            if len(members) != 1:
                raise ValueError(f"the archive holds {members!s:.200}; unpack the file you want")
            with parsing("a zip archive"):
                member: Any = archive.open(members[0])
            return _read(io.BufferedReader(member, OPENING_BYTES), members[0], options)
        file.seek(0)
        reader = matrices.read_npz
    if isinstance(reader, str):
        raise ValueError(
            f"the {reader} format is not supported: "
            "save the graph as an edge list (.csv or .txt), Matrix Market, GraphML or GML"
        )
    return call_reader(reader or edge_list.read, file, **options)


def _reader_of_content(opening: bytes) -> Reader | str | None:
    text = as_text(io.BytesIO(opening)).read().lstrip()
    if text.startswith("version https://git-lfs."):
        raise ValueError("this is a Git LFS pointer, not the file itself: run git lfs pull")
    for pattern, reader in _OPENINGS.items():
        if re.match(pattern, text, re.IGNORECASE | re.ASCII):
            return reader
    return lgl.read if lgl.is_lgl(text) else None


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    except MemoryError as error:
        raise MemoryError(f"{path}: {str(error) or 'out of memory'}") from error
    except Exception as error:
        # Some builds of Python have no lzma, so it is imported only for a file that needs it.
        lzma_error = getattr(sys.modules.get("lzma"), "LZMAError", OSError)
        if not isinstance(error, (EOFError, OSError, lzma_error, zipfile.BadZipFile, zlib.error)):
            raise
        raise ValueError(f"{path}: the file is damaged or cut short ({error})") from error
