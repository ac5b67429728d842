"""Bring any matrix into canonical CSR form, or say what is wrong with it."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias, get_args

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from kforest._support.memory import require_memory
from kforest._support.typing import FloatArray, Symmetrize
from kforest.graph.formats import Entries, stored_entries

Labels: TypeAlias = Sequence[Hashable] | None

MAX_NODES = 2**31 - 1
_BYTES_PER_NODE = 64  # offsets, degrees, components and their temporaries
_ASSEMBLY_ERRORS = 8  # rounding errors in an entry that sums a few terms, as in a finite element


def canonical_adjacency(matrix: Any, nodes: Labels, symmetrize: Symmetrize | None) -> sp.csr_array:
    """Return `matrix` as sorted, exactly symmetric float64 CSR with positive finite entries.

    Duplicates add up, loops and zeros are dropped, and a Laplacian gives its graph. The result
    shares no memory with `matrix`. `nodes` serves only to name edges in errors.
    """
    check_symmetrize(symmetrize)
    rows, columns, values = matrix_entries(matrix)
    n = matrix.shape[0]
    check_labels(nodes, n)
    precision = _precision(values.dtype)
    with np.errstate(over="ignore", invalid="ignore"):  # what overflows is refused by name
        values = values.astype(np.float64)
        loops = rows == columns
        diagonal = np.bincount(rows[loops].astype(np.intp), values[loops], n)
        weights = assemble(rows[~loops], columns[~loops], values[~loops], n)
        if _is_laplacian(weights, diagonal, precision):
            weights = -weights
        arcs = weights.tocoo(copy=False)
        check_weights(arcs.row, arcs.col, arcs.data, nodes)
        weights = _symmetrized(weights, nodes, symmetrize, precision)
        _check_degrees(weights, nodes)
    return weights


def canonical_matrix(matrix: Any, nodes: Labels, symmetrize: Symmetrize | None) -> sp.csr_array:
    """As `canonical_adjacency`, but the signs and the diagonal stay as they are."""
    rows, columns, values = matrix_entries(matrix)
    with np.errstate(over="ignore", invalid="ignore"):
        entries = assemble(rows, columns, values.astype(np.float64), matrix.shape[0])
        arcs = entries.tocoo(copy=False)
        check_weights(arcs.row, arcs.col, arcs.data, nodes, signed=True)
        entries = _symmetrized(entries, nodes, symmetrize, _precision(values.dtype), signed=True)
        _check_degrees(abs(entries), nodes)
    return entries


def assemble(
    rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any], n: int
) -> sp.csr_array:
    """Sorted CSR from entries that are in range: duplicates add up and zeros are dropped."""
    indices = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    matrix = sp.csr_array((values, indices), shape=(n, n))
    matrix.eliminate_zeros()
    return matrix


def matrix_entries(matrix: Any) -> Entries:
    """The stored entries of a square real matrix, possibly as views of its arrays."""
    shape = matrix.shape
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"the matrix must be square, but this one has shape {shape}")
    check_size(shape[0])
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"weights must be real numbers, but the matrix has dtype {matrix.dtype}")
    return stored_entries(matrix)


def check_size(n_nodes: int) -> None:
    """Refuse a number of nodes that no graph can have, or that this machine cannot hold."""
    if n_nodes < 1:
        raise ValueError("the graph has no nodes")
    if n_nodes > MAX_NODES:
        raise ValueError(f"the graph has {n_nodes:,} nodes, and the limit is {MAX_NODES:,}")
    require_memory(_BYTES_PER_NODE * int(n_nodes), f"a graph of {n_nodes:,} nodes")


def check_labels(nodes: Labels, n_nodes: int) -> None:
    if nodes is not None and len(nodes) != n_nodes:
        raise ValueError(f"there are {len(nodes)} labels for {n_nodes} nodes")


def check_symmetrize(symmetrize: object) -> None:
    """Refuse an unknown way to symmetrize."""
    if symmetrize is not None and symmetrize not in get_args(Symmetrize):
        raise ValueError(f"symmetrize must be 'sum', 'mean', 'max' or None, not {symmetrize!r}")


def check_weights(
    tails: NDArray[Any],
    heads: NDArray[Any],
    weights: FloatArray,
    nodes: Labels,
    *,
    signed: bool = False,
) -> None:
    """Refuse a weight that is NaN, infinite, or negative unless `signed`, naming its edge."""
    if signed and not (valid := np.isfinite(weights)).all():
        i = np.argmin(valid)
        raise ValueError(
            f"the entry {edge_name(tails[i], heads[i], nodes)} is {weights[i]}: "
            "a matrix must be finite"
        )
    if not signed and weights.size and not (weights.min() >= 0 and weights.max() < np.inf):
        i = np.argmin((weights >= 0) & (weights < np.inf))
        raise ValueError(
            f"the edge {edge_name(tails[i], heads[i], nodes)} has weight {weights[i]}: "
            f"a weight cannot be negative, NaN or infinite{signed_advice(weights[i])}"
        )


def signed_advice(weight: float) -> str:
    """What to add to the refusal of this weight in a graph."""
    return " (as_operator takes a signed matrix as it stands)" if -np.inf < weight < 0 else ""


def unequal_pair(
    weights: sp.csr_array, precision: float = 2.0**-52, *, signed: bool = False
) -> tuple[int, int] | None:
    """The first (x, y) whose weight exceeds that of (y, x) by more than rounding, if any."""
    if not signed:
        rows, columns = (weights * (1 - _tolerance(precision)) > weights.T).nonzero()
    else:
        # Terms that cancel leave a remainder, whose error is in proportion to the rest of its row.
        sizes = abs(weights - sp.diags_array(weights.diagonal()))
        gaps = (weights - weights.T - _tolerance(precision) * sizes.maximum(sizes.T)).tocoo()
        noise = _ASSEMBLY_ERRORS * precision * sizes.sum(axis=1)
        is_unequal = gaps.data > np.minimum(noise[gaps.row], noise[gaps.col])
        rows, columns = gaps.row[is_unequal], gaps.col[is_unequal]
    return (int(rows[0]), int(columns[0])) if len(rows) else None


def asymmetry_message(
    weights: sp.csr_array, x: int, y: int, nodes: Labels, *, signed: bool = False
) -> str:
    """Say that x and y disagree about their weight, and what to do about it."""
    fault = "the matrix is not symmetric" if signed else "the graph is directed or asymmetric"
    return (
        f"{fault}: {edge_name(x, y, nodes)} has weight "
        f"{weights[x, y]} but {edge_name(y, x, nodes)} has {weights[y, x]}. "
        "Choose symmetrize='sum', 'mean' or 'max' to combine the two directions"
    )


def edge_name(x: int, y: int, nodes: Labels) -> str:
    """An edge by the labels of its ends."""
    return f"({node_name(x, nodes)}, {node_name(y, nodes)})"


def node_name(x: int, nodes: Labels) -> str:
    label = x if nodes is None else nodes[x]
    return repr(label.item() if isinstance(label, np.generic) else label)


def _precision(dtype: np.dtype[Any]) -> float:
    """The relative rounding error of a value of this dtype, once it is a float64."""
    return float(np.finfo(dtype if dtype in (np.float16, np.float32) else np.float64).eps)


def _tolerance(precision: float) -> float:
    """Two values are equal but for rounding if two thirds of their digits agree."""
    return float(precision ** (2 / 3))


def _is_laplacian(off_diagonal: sp.csr_array, diagonal: NDArray[Any], precision: float) -> bool:
    """Whether the off-diagonal entries are negative, and each row sums to 0 up to rounding."""
    if not off_diagonal.nnz or not off_diagonal.data.max() < 0:
        return False
    degrees = -off_diagonal.sum(axis=1)
    tolerance = _tolerance(precision) + precision * np.diff(off_diagonal.indptr)
    balanced = np.abs(diagonal - degrees) <= tolerance * degrees
    return bool(np.all(balanced & np.isfinite(degrees)))


def _symmetrized(
    weights: sp.csr_array,
    nodes: Labels,
    symmetrize: Symmetrize | None,
    precision: float,
    *,
    signed: bool = False,
) -> sp.csr_array:
    """Combine the two directions as asked. Unasked, average those that differ only by rounding."""
    reverse = weights.T.tocsr()
    if symmetrize == "sum":
        return sp.csr_array(weights + reverse)
    if symmetrize == "max":
        return sp.csr_array(weights.maximum(reverse))
    if not (weights - reverse).nnz:
        return weights
    if symmetrize is None and (pair := unequal_pair(weights, precision, signed=signed)):
        raise ValueError(asymmetry_message(weights, *pair, nodes, signed=signed))
    return sp.csr_array(weights / 2 + reverse / 2)


def _check_degrees(weights: sp.csr_array, nodes: Labels) -> None:
    # Eigenvalues reach twice the largest degree.
    finite = np.isfinite(2 * weights.sum(axis=1))
    if not finite.all():
        node = node_name(int(np.argmin(finite)), nodes)
        raise ValueError(f"the degree of node {node} overflows float64: scale the weights down")
