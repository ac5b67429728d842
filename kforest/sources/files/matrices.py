"""The formats of matrices that SciPy parses: its own, Matrix Market and MATLAB's."""

import inspect
import io
import re
import zipfile
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
import scipy.sparse as sp

from kforest._support.memory import require_memory
from kforest._support.typing import Symmetrize
from kforest.graph.canonical import assemble, check_size, edge_name
from kforest.sources import matrices
from kforest.sources.files.streams import LineError, as_text, build, parsing
from kforest.sources.reading import Reading

_CHUNK = 2**22  # bytes handled between two chances to take Ctrl-C
_BYTES_PER_ENTRY = 64  # an entry, its mirror image and their sorted copies


def read_npz(stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    with parsing("a SciPy sparse matrix"):
        members = zipfile.ZipFile(stream).infolist()
    if "format.npy" not in (member.filename for member in members):
        raise ValueError("this archive holds no matrix written by scipy.sparse.save_npz")
    n_bytes = sum(member.file_size for member in members)
    require_memory(2 * n_bytes, "the matrix")
    stream.seek(0)
    with parsing("a SciPy sparse matrix"):
        matrix = sp.load_npz(stream)
    return build(
        lambda: matrices.read(matrix, weight=weight, symmetrize=symmetrize), n_entries=n_bytes // 8
    )


def read_matlab(stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    """The one square matrix in the file, or else the one that `weight` names."""
    from scipy.io import loadmat

    if stream.read(10) == b"MATLAB 7.3":
        raise ValueError("MATLAB's format 7.3 is not supported: save the matrix with -v7")
    stream.seek(0)
    with parsing("a MATLAB file"):
        variables = _load(loadmat, stream)
    for name, value in list(variables.items()):  # SuiteSparse keeps its matrix in Problem.A
        if isinstance(value, np.ndarray) and value.size == 1 and "A" in (value.dtype.names or ()):
            variables[f"{name}.A"] = value["A"].item()
    square = {
        name: value
        for name, value in variables.items()
        if matrices.accepts(value) and value.dtype.kind in "biufc" and value.ndim == 2
        if value.shape[0] == value.shape[1] > 1
    }
    if weight in square:
        matrix, weight = square[weight], "weight"
    elif len(square) == 1 and weight in (None, "weight"):
        (matrix,) = square.values()
    else:
        advice = ". Choose one with weight='NAME'" if square else ""
        raise ValueError(
            f"the square matrices in the file are: {', '.join(square) or 'none'}{advice}"
        )
    nodes = range(1, matrix.shape[0] + 1)
    return build(
        lambda: matrices.read(matrix, weight=weight, symmetrize=symmetrize, nodes=nodes),
        n_entries=matrix.size,
    )


def read_matrix_market(
    stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None
) -> Reading:
    from scipy.io import mminfo, mmread

    with as_text(stream) as text:
        content = b"".join([*iter(lambda: text.read(_CHUNK).encode(), b""), b"\n"]).lstrip()
    if not content.startswith(b"%%MatrixMarket"):
        raise LineError(1, "the banner of a Matrix Market file starts with %%MatrixMarket")
    with parsing("Matrix Market"):
        n, _, n_entries, form, field, symmetry = mminfo(_Interruptible(content))
    check_size(n)
    require_memory(_BYTES_PER_ENTRY * n_entries, f"a matrix of {n_entries:,} entries")
    if form == "array" and symmetry != "general":
        n_entries = n * (n - 1) // 2 + n * (symmetry != "skew-symmetric")
    _check_numerals(content, form, field, n_entries)
    # SciPy would mirror an entry that is in both triangles, and so double it.
    if is_triangle := form == "coordinate" and symmetry in ("symmetric", "hermitian"):
        content = re.sub(rb"(?i)symmetric|hermitian", b"general", content, count=1)
    with parsing("Matrix Market"):
        matrix = _load(mmread, _Interruptible(content))
    nodes = range(1, n + 1)  # as the file numbers them

    def graph() -> Reading:
        whole = _mirrored(matrix, nodes) if is_triangle else matrix
        how = symmetrize if symmetry == "general" else None
        return matrices.read(whole, weight=weight, symmetrize=how, nodes=nodes)

    return build(graph, n_entries=n_entries)


class _Interruptible(io.BytesIO):
    """Compiled parsers that read through this come back to Python, which takes Ctrl-C."""

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size)


def _load(load: Callable[..., Any], stream: BinaryIO) -> Any:
    """SciPy 1.15 added the choice of sparse arrays, and 1.18 warns if it is not made."""
    has_choice = "spmatrix" in inspect.signature(load).parameters
    return load(stream, spmatrix=False) if has_choice else load(stream)


def _check_numerals(content: bytes, form: str, field: str, n_entries: int) -> None:
    """SciPy reads 1,5 as 1, ignores the rest of a long line, and pads a short array with zeros."""
    numerals = b"0123456789+- \t\n" + (b"" if "integer" in field else b".eEnaifNAIF")
    header = re.match(rb"(?:\s*%.*)*\s*.*", content)
    found = 0
    for start in range(header.end() if header else 0, len(content), _CHUNK):
        chunk = content[start : start + _CHUNK + 1]
        if stray := chunk.translate(None, numerals)[:1]:
            line = 1 + content.count(b"\n", 0, content.index(stray, start))
            raise LineError(line, f"{repr(stray)[1:]} has no place in {field} entries")
        is_space = np.frombuffer(chunk, np.uint8) <= ord(" ")
        found += int(np.count_nonzero(is_space[:-1] > is_space[1:]))
    expected = n_entries * (2 * (form == "coordinate") + {"pattern": 0, "complex": 2}.get(field, 1))
    if found != expected:
        fault = "is cut short" if found < expected else "has more columns or rows than it declares"
        raise ValueError(
            f"the file {fault}: {n_entries:,} {field} entries take {expected:,} numbers, "
            f"and it has {found:,}"
        )


def _mirrored(triangle: Any, nodes: range) -> sp.coo_array:
    """The symmetric matrix with these entries, each of which is on one side of the diagonal."""
    if triangle.shape[1] != len(nodes):
        raise ValueError(f"a symmetric matrix is square, but this one has shape {triangle.shape}")
    rows, columns, values = triangle.row, triangle.col, triangle.data
    if (above := rows < columns).any():
        upper, lower = (
            assemble(rows, columns, half, len(nodes)) for half in (above, rows > columns)
        )
        if (twice := upper.multiply(lower.T).tocoo()).nnz:
            raise ValueError(
                f"the entry {edge_name(twice.row[0], twice.col[0], nodes)} is in both triangles of "
                "a symmetric file; keep one triangle, or write 'general' in the banner"
            )
    off = rows != columns
    indices = np.append(rows, columns[off]), np.append(columns, rows[off])
    return sp.coo_array((np.append(values, values[off]), indices), shape=triangle.shape)
