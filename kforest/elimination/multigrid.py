"""A rough inverse of a Laplacian D − W in linear time, by aggregation multigrid (Braess 1995)."""

import numpy as np

from kforest._kernels.multigrid import (
    aggregate,
    class_sums,
    contract,
    prolong_and_relax,
    subtract_product,
)
from kforest._support.typing import FloatArray
from kforest.graph import Operator
from kforest.graph.operator import Couplings

DENSE_NODES = 128  # up to which a level is inverted outright, in about a millisecond
NULL = 1e-13  # below this, an eigenvalue of a normalized Laplacian is a rounded 0
# A level is visited twice, in a W-cycle, if it has under this share of the last one's edges. Then
# the work still shrinks from level to level.
REVISITED = 0.45
# A vector that is constant on aggregates has 2 or 3 times the energy of the smooth one that it
# stands for, so its correction is too small. Beyond 2, a second visit could diverge.
OVERCORRECTION = 1.8


class Multigrid:
    """An operator, and below it the contractions of its aggregates, down to a small one."""

    def __init__(self, operator: Operator) -> None:
        self.operator = operator
        self._coarser: Multigrid | None = None
        if operator.n_nodes > DENSE_NODES:
            self._labels = aggregate(operator.compiled)
            offsets, neighbours, weights, degrees = contract(operator.compiled, self._labels)
            coarse = Operator(Couplings(offsets, neighbours, weights), degrees, degrees)
            self._coarser = Multigrid(coarse)
        else:
            scale = np.where(operator.degrees > 0, operator.degrees, 1) ** -0.5
            laplacian = np.diag(operator.degrees) - operator.adjacency.toarray()
            inverse = np.linalg.pinv(scale[:, None] * laplacian * scale, NULL, hermitian=True)
            self._inverse = scale[:, None] * inverse * scale

    def solve(self, b: FloatArray, out: FloatArray | None = None) -> FloatArray:
        """One cycle towards (D − W) v = b, for a b that sums to 0 on each component."""
        v = np.empty(len(b)) if out is None else out
        if (coarser := self._coarser) is None:
            return np.matmul(self._inverse, b, out=v)
        restricted = class_sums(self._labels, b, coarser.operator.n_nodes)
        correction = coarser.solve(restricted)
        if coarser.operator.n_edges < REVISITED * self.operator.n_edges:
            residual = subtract_product(coarser.operator.compiled, correction, restricted)
            correction += coarser.solve(residual)
            correction *= OVERCORRECTION
        prolong_and_relax(self.operator.compiled, self._labels, correction, b, v)
        return v
