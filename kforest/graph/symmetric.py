"""Any real symmetric matrix, as a Laplacian with signs and a q at each node, less a shift."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from kforest._kernels.scan import scan, split_diagonal
from kforest._support.typing import FloatArray, Symmetrize
from kforest.graph.canonical import Labels, canonical_matrix, matrix_entries, node_name
from kforest.graph.operator import Couplings, Operator
from kforest.graph.rows import common_value, read_only, rows_of

ROUNDING = 2.0**-50  # of a row's sum of absolute values, for each of its entries
LEAST, MOST = 1e-300, 1e302  # which leave float64 room for sums, and for reciprocals


class Symmetric(NamedTuple):
    """A validated matrix, diag(own) − W. If `own` is None, it is the row sums of W."""

    couplings: Couplings
    sums: FloatArray  # of the rows of |W|
    fingerprints: NDArray[np.uint64]
    nodes: Labels
    own: FloatArray | None = None


def symmetric(matrix: Any, nodes: Labels = None, symmetrize: Symmetrize | None = None) -> Symmetric:
    """Validate `matrix`, with which the result shares no memory."""
    found = _split(matrix, nodes) if symmetrize is None else None
    found = found or _split(canonical_matrix(matrix, nodes, symmetrize), nodes)
    assert found is not None
    return found


def operator_of(matrix: Symmetric, masses: FloatArray | None) -> Operator:
    """M^(−1/2) matrix M^(−1/2). Only a Laplacian's isolated nodes may have a mass of 0."""
    couplings, sums, fingerprints, nodes, own = matrix
    degrees, excess, shift, given = sums, None, 0.0, None
    if own is not None:
        with np.errstate(over="ignore", invalid="ignore"):  # what overflows is refused by name
            excess, unit = own - sums, 1.0 if masses is None else masses
            excess[abs(excess) <= ROUNDING * np.diff(couplings.offsets) * sums] = 0
            if excess.any() or np.min(couplings.weights) < 0:
                shift = max(0.0, -float(np.min(excess / unit)))  # Gershgorin's
                excess = read_only(np.maximum(excess + shift * unit, 0) if shift else excess)
                degrees, given = read_only(sums + excess), read_only(own / unit)
            else:
                excess = None
    check_range(max(degrees.max(), shift), "a degree" if own is None else "a row's sum")
    diagonal = degrees
    if masses is not None:
        check_range(masses.max(), "a mass")
        check_range(masses.min(where=masses > 0, initial=1), "a mass")
        with np.errstate(over="ignore"):
            diagonal = read_only(np.divide(degrees, masses, 0 * degrees, where=degrees > 0))
        check_range(diagonal.max(), "a row's sum over its mass")
        if np.count_nonzero(diagonal) < np.count_nonzero(degrees):
            raise ValueError("a mass or a self-loop outweighs its row beyond the range of float64")
    return Operator(
        couplings,
        degrees,
        diagonal,
        fingerprints,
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


def check_range(value: float, name: str) -> None:
    if value and not LEAST <= value <= MOST:
        raise ValueError(f"{name} of {value:g} is outside 1e-300 to 1e302: rescale the weights")


def _split(matrix: Any, nodes: Labels) -> Symmetric | None:
    """None unless `matrix` is dense or sorted CSR, and finite and exactly symmetric."""
    if isinstance(matrix, sp.csc_array | sp.csc_matrix):  # its transpose, which must be the same
        matrix = matrix.T
    rows = rows_of(matrix, copy=False, merge=False)
    if rows is None or (parts := split_diagonal(*rows)) is None:
        return None
    offsets, neighbours, weights, own = parts
    common = common_value(weights)
    couplings = Couplings(
        read_only(offsets), read_only(neighbours), read_only(weights) if common is None else common
    )
    if (sums := scan(*couplings, any_sign=True)) is None or not np.isfinite(own).all():
        return None
    return Symmetric(couplings, read_only(sums[0]), read_only(sums[1]), nodes, own)
