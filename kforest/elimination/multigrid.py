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
# Of that level's normalized Laplacian. Less looks like 0, yet may be a weak cut's.
LEAST_EIGENVALUE = 1e-13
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
            self._inverse = _dense_inverse(operator)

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


def _dense_inverse(operator: Operator) -> FloatArray:
    """That of D − W, with each component's zero raised so that a b's rounding is not magnified."""
    degrees, components = operator.degrees, operator.components
    shares = (
        degrees / np.maximum(np.bincount(components, degrees), np.finfo(float).tiny)[components]
    )
    null_space = (components[:, None] == components) * np.sqrt(np.outer(shares, shares))
    scale = np.where(degrees > 0, degrees, np.inf)[:, None] ** -0.5
    normalized = scale * (np.diag(degrees) - operator.adjacency.toarray()) * scale.T
    values, vectors = np.linalg.eigh(normalized + null_space)
    return np.asarray((scale * vectors / values.clip(LEAST_EIGENVALUE)) @ (scale * vectors).T)
