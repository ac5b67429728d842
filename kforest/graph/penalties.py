"""Part the rows whose diagonal dwarfs the rest, as a boundary's penalty or a hard wall does.

They would set the resolution of every method, yet they hardly couple to the others. If a gap g
parts the spectra of two diagonal blocks, dropping the block B between them moves no eigenvalue by
more than ‖B‖² / g (Li and Li 2005).
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from kforest._support.typing import FloatArray
from kforest.graph.operator import Operator
from kforest.graph.symmetric import operator_of, symmetric

# A gap, over the width of the rest. From here the blocks' eigenvalues are right to seven digits,
# which is as many as a dense solver keeps of the whole matrix's.
EXACT_GAP = 1e7
NEGLIGIBLE = 1e-13  # of a diagonal entry: smaller couplings keep under three digits beside it


class Blocks(NamedTuple):
    """Two principal submatrices, and a bound on how far their eigenvalues are from the matrix's."""

    parts: list[Operator]
    absolute: float
    relative: float  # which only a dominant matrix has

    def error(self, t: FloatArray) -> FloatArray:
        return np.minimum(self.absolute, self.relative * t if self.relative else np.inf + t)


def is_diagonal(operator: Operator) -> bool:
    """Whether the couplings are lost in the rounding of every diagonal entry."""
    if (own := operator.given_diagonal) is None:
        return False
    least = NEGLIGIBLE * abs(own)
    return operator.heaviest_coupling < least.min() and bool(np.all(_radii(operator) < least))


def _radii(operator: Operator) -> FloatArray:
    """Those of Gershgorin's discs."""
    return np.asarray(abs(operator.adjacency).sum(axis=1) / operator.masses)


def blocks_apart(operator: Operator, least_gap: float = EXACT_GAP) -> Blocks | None:
    """Cut at the widest gap between Gershgorin's discs, if it is `least_gap` times the bulk."""
    if (own := operator.given_diagonal) is None or not operator.n_edges:
        return None
    offsets = abs(own - np.partition(own, len(own) // 2)[len(own) // 2])
    if offsets.max() < least_gap * operator.heaviest_coupling:
        return None
    masses, order, radii = operator.masses, np.argsort(offsets), _radii(operator)
    inner = np.maximum.accumulate((offsets + radii)[order])[:-1]
    gaps = np.minimum.accumulate((offsets - radii)[order[::-1]])[-2::-1] - inner
    with np.errstate(over="ignore"):
        ratios = np.divide(gaps, inner, out=np.zeros(len(gaps)), where=inner > 0)
    if ratios[cut := np.argmax(ratios)] < least_gap:
        return None
    bulk, outliers = np.sort(order[: cut + 1]), np.sort(order[cut + 1 :])
    matrix = sp.csr_array(sp.diags_array(own * masses) - operator.adjacency)
    parts = [operator_of(symmetric(matrix[i][:, i]), masses[i]) for i in (bulk, outliers)]
    if ratios[cut] >= EXACT_GAP:
        return Blocks(parts, 0, 0)
    between = abs(matrix[bulk][:, outliers])
    rows = np.max(between.sum(axis=1) / masses[bulk])
    columns = np.max(between.sum(axis=0) / masses[outliers])
    relative = 0 if operator.shift else 2 * max(rows, columns) / gaps[cut]
    return Blocks(parts, rows / gaps[cut] * columns, relative)
