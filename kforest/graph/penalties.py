"""Part the rows whose diagonal dwarfs the rest, as a boundary's penalty or a hard wall does.

They would set the resolution of every method, yet they hardly couple to the others. If a gap g
parts the spectra of two diagonal blocks, dropping the block B between them moves no eigenvalue by
more than ‖B‖² / g (Li and Li 2005). In a dominant matrix it also changes the energy of the edges
between them by a share of about b / g at most, where b is the largest sum of a row or column of B.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from kforest._support.typing import BoolArray, FloatArray
from kforest.graph.operator import Operator
from kforest.graph.symmetric import operator_of, symmetric

# A gap, over the radius of the bulk. From here the blocks' eigenvalues are right to seven digits,
# which is as many as a dense solver keeps of the whole matrix's.
EXACT_GAP = 1e7
LEAST_BULK = 0.25  # of the rows, or a steep potential would fall into as many blocks as rows
NEGLIGIBLE = 1e-13  # of a diagonal entry: smaller couplings keep under three digits beside it


class Block(NamedTuple):
    """A principal submatrix, and two bounds on how far its eigenvalues are from the matrix's."""

    operator: Operator
    absolute: float = 0
    relative: float = 0

    def error(self, t: FloatArray) -> FloatArray:
        if self.relative == np.inf:
            return np.full(len(t), self.absolute)
        return np.minimum(self.absolute, self.relative * abs(t))


def blocks_of(operator: Operator, least_gap: float = EXACT_GAP) -> list[Block]:
    """Cut wherever a gap is `least_gap` times the bulk's radius. Usually nothing is cut."""
    return list(_blocks(Block(operator), least_gap))


def is_diagonal(operator: Operator) -> bool:
    """Whether the couplings are lost in the rounding of every diagonal entry."""
    if (own := operator.given_diagonal) is None:
        return False
    least = NEGLIGIBLE * abs(own)
    return operator.heaviest_coupling < least.min() and bool(np.all(_radii(operator) < least))


def _blocks(block: Block, least_gap: float) -> Iterator[Block]:
    operator = block.operator
    if (cut := _widest_gap(operator, least_gap)) is None:
        yield block
        return
    (is_bulk, gap), masses, sizes = cut, operator.masses, abs(operator.adjacency)
    across = np.where(is_bulk, sizes @ ~is_bulk, sizes @ is_bulk) / masses  # the sums of B
    if across.max() > gap / least_gap:  # as where a diagonal entry is huge for its tiny mass
        yield block
        return
    absolute, relative = block.absolute, block.relative
    if across.max() > gap / EXACT_GAP:
        absolute += across[is_bulk].max() / gap * across[~is_bulk].max()
        relative += np.inf if operator.shift else 2 * across.max() / gap
    is_cut = np.isin(operator.components, operator.components[across > 0])
    assert operator.given_diagonal is not None
    matrix = sp.csr_array(sp.diags_array(operator.given_diagonal * masses) - operator.adjacency)
    for kept in is_bulk & is_cut, ~is_bulk & is_cut, is_bulk & ~is_cut, ~is_bulk & ~is_cut:
        if len(rows := np.flatnonzero(kept)):
            part = operator_of(symmetric(matrix[rows][:, rows]), masses[rows])
            errors = (absolute, relative) if is_cut[rows[0]] else block[1:]
            yield from _blocks(Block(part, *errors), least_gap)


def _widest_gap(operator: Operator, least_gap: float) -> tuple[BoolArray, float] | None:
    """The rows whose Gershgorin discs lie near the median diagonal entry, and the gap beyond."""
    if (own := operator.given_diagonal) is None or not operator.n_edges:
        return None
    distances = abs(own - np.partition(own, len(own) // 2)[len(own) // 2])
    if distances.max() < least_gap * operator.heaviest_coupling:
        return None
    order, radii = np.argsort(distances), _radii(operator)
    # For a cut after each row in this order: where the discs before it end, and the others start.
    ends = np.maximum.accumulate((distances + radii)[order])[:-1]
    starts = np.flip(np.minimum.accumulate(np.flip((distances - radii)[order])))[1:]
    with np.errstate(over="ignore"):
        ratios = np.divide(starts - ends, ends, out=np.zeros(len(ends)), where=ends > 0)
    ratios[: int(LEAST_BULK * len(own))] = 0
    if ratios[last := np.argmax(ratios)] < least_gap:
        return None
    return distances <= distances[order[last]], float(starts[last] - ends[last])


def _radii(operator: Operator) -> FloatArray:
    """Those of Gershgorin's discs."""
    return np.asarray(abs(operator.adjacency).sum(axis=1) / operator.masses)
