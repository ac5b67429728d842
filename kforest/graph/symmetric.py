"""From a matrix to its `Operator`.

Every real symmetric matrix is written as a signed Laplacian, plus a non-negative diagonal (the
`excess`), minus a multiple of the masses (the `shift`).
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from kforest._kernels.scan import scan, split_diagonal
from kforest._support.typing import FloatArray, Symmetrize
from kforest.graph.canonical import (
    Labels,
    canonical_adjacency,
    canonical_matrix,
    check_labels,
    matrix_entries,
    node_name,
)
from kforest.graph.operator import Couplings, Operator
from kforest.graph.rows import common_value, read_only, rows_of

# A row's sum counts as 0 below this share of the sum of its absolute values, for each entry.
ROW_SUM_ERROR = 2.0**-50
MIN_MAGNITUDE, MAX_MAGNITUDE = 1e-300, 1e302  # which leave float64 room for sums and reciprocals


class Symmetric(NamedTuple):
    """A validated matrix, diag(`diagonal`) − W."""

    couplings: Couplings  # W
    sums: FloatArray  # of the rows of |W|
    fingerprints: NDArray[np.uint64]
    nodes: Labels
    diagonal: FloatArray | None  # None for a graph's Laplacian, where it equals `sums`


def laplacian_of(
    adjacency: Any, nodes: Labels, symmetrize: Symmetrize | None, *, borrow: bool
) -> Symmetric:
    """Validate a graph's weights. With `borrow`, the result may share their memory.

    A matrix that is canonical already passes in one scan. Any other is repaired or refused.
    """
    rows = rows_of(adjacency, copy=not borrow) if symmetrize is None else None
    found = _scanned(rows, nodes) or _scanned(
        rows_of(canonical_adjacency(adjacency, nodes, symmetrize), copy=False), nodes
    )
    assert found is not None
    check_labels(nodes, len(found.sums))
    return found


def symmetric(matrix: Any, nodes: Labels = None, symmetrize: Symmetrize | None = None) -> Symmetric:
    """Validate `matrix`, with which the result shares no memory."""
    found = _split(matrix, nodes) if symmetrize is None else None
    found = found or _split(canonical_matrix(matrix, nodes, symmetrize), nodes)
    assert found is not None
    return found


def operator_of(matrix: Symmetric, masses: FloatArray | None) -> Operator:
    """M^(−1/2) matrix M^(−1/2). Only a Laplacian's isolated nodes may have a mass of 0."""
    degrees, given, nodes = matrix.sums, None, matrix.nodes
    divisor = 1.0 if masses is None else masses
    with np.errstate(over="ignore", invalid="ignore"):  # what overflows is refused by name
        excess, shift = _excess_and_shift(matrix, divisor)
        if excess is not None:
            assert matrix.diagonal is not None
            degrees, given = read_only(degrees + excess), read_only(matrix.diagonal / divisor)
    name = "a degree" if matrix.diagonal is None else "a row's sum"
    _check_magnitude(max(degrees.max(), shift), name)
    return Operator(
        matrix.couplings,
        degrees,
        degrees if masses is None else _over_masses(degrees, masses),
        matrix.fingerprints,
        excess=excess,
        shift=shift,
        given_diagonal=given,
        nodes=() if nodes is None else tuple(nodes) if isinstance(nodes, list) else nodes,
    )


def checked_masses(mass: Any, matrix: Symmetric) -> FloatArray:
    """A vector or a diagonal matrix as one positive number for each node."""
    n = len(matrix.sums)
    masses: Any = mass if sp.issparse(mass) else np.asarray(mass)
    if masses.dtype.kind not in "biuf":
        raise ValueError(f"masses must be real numbers, but they have dtype {masses.dtype}")
    if masses.shape in ((n,), (n, 1), (1, n)):  # as the sums of a SciPy matrix's rows are
        masses = np.ravel(masses.toarray() if hasattr(masses, "toarray") else masses).astype(float)
    elif masses.shape == (n, n):
        rows, columns, values = matrix_entries(masses)
        if values[rows != columns].any():
            raise ValueError("a mass matrix must be diagonal: lump it, as mass.sum(axis=1) does")
        masses = np.bincount(rows, values, n)
    else:
        raise ValueError(
            f"mass must be a vector or a diagonal matrix with one number for each of the {n:,} "
            f"nodes, but it has shape {masses.shape}"
        )
    if not (valid := (masses > 0) & (masses < np.inf)).all():
        x = int(valid.argmin())
        raise ValueError(
            f"node {node_name(x, matrix.nodes)} has mass {masses[x]:g}: "
            "masses must be positive and finite"
        )
    return np.asarray(masses)


def _excess_and_shift(
    matrix: Symmetric, masses: FloatArray | float
) -> tuple[FloatArray | None, float]:
    """The least shift that makes every row diagonally dominant, and by how much each then is.

    The excess is None if the matrix is a Laplacian up to rounding.
    """
    if matrix.diagonal is None:
        return None, 0.0
    excess = matrix.diagonal - matrix.sums
    excess[abs(excess) <= ROW_SUM_ERROR * np.diff(matrix.couplings.offsets) * matrix.sums] = 0
    if not (excess.any() or np.min(matrix.couplings.weights) < 0):
        return None, 0.0
    shift = max(0.0, -float(np.min(excess / masses)))
    return read_only(np.maximum(excess + shift * masses, 0) if shift else excess), shift


def _over_masses(degrees: FloatArray, masses: FloatArray) -> FloatArray:
    _check_magnitude(masses.max(), "a mass")
    _check_magnitude(masses.min(where=masses > 0, initial=1), "a mass")
    with np.errstate(over="ignore"):
        diagonal = np.divide(degrees, masses, np.zeros(len(degrees)), where=degrees > 0)
    _check_magnitude(diagonal.max(), "a row's sum over its mass")
    if np.count_nonzero(diagonal) < np.count_nonzero(degrees):
        raise ValueError("a mass or a self-loop outweighs its row beyond the range of float64")
    return read_only(diagonal)


def _check_magnitude(value: float, name: str) -> None:
    if value and not MIN_MAGNITUDE <= value <= MAX_MAGNITUDE:
        raise ValueError(f"{name} of {value:g} is outside 1e-300 to 1e302: rescale the weights")


def _split(matrix: Any, nodes: Labels) -> Symmetric | None:
    """None unless `matrix` is dense or sorted CSR, and finite and exactly symmetric."""
    if isinstance(matrix, sp.csc_array | sp.csc_matrix):  # its transpose, which must be the same
        matrix = matrix.T
    rows = rows_of(matrix, copy=False, merge=False)
    if rows is None or (parts := split_diagonal(*rows)) is None:
        return None
    offsets, neighbours, weights, diagonal = parts
    common = common_value(weights)
    couplings = Couplings(
        read_only(offsets), read_only(neighbours), read_only(weights) if common is None else common
    )
    return _scanned(couplings, nodes, diagonal) if np.isfinite(diagonal).all() else None


def _scanned(
    couplings: Couplings | None, nodes: Labels, diagonal: FloatArray | None = None
) -> Symmetric | None:
    """None unless the couplings are canonical. Without a `diagonal` they must be positive."""
    if couplings is None or (found := scan(*couplings, any_sign=diagonal is not None)) is None:
        return None
    sums, fingerprints = found
    return Symmetric(couplings, read_only(sums), read_only(fingerprints), nodes, diagonal)
