"""A definite matrix's determinant, solves and inverse on the edges, where the fill allows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from kforest._kernels.factor import Factor
from kforest._kernels.fronts import Fronts
from kforest._support.memory import has_memory
from kforest._support.typing import BoolArray, FloatArray, IntArray
from kforest.elimination import prices
from kforest.elimination.ordering import analyse
from kforest.graph import Operator

PIVOT_RANGE = 1e280  # either way from the largest degree. Within it nothing under- or overflows
# Expect the work to grow beyond a minor's by nearly a plane's exponent, and so give up early:
# an ordering that finds too much fill can take longer than the sampling it was to save.
FILL_EXPONENT = 1.25
CANCELLED = 2.0**-49  # of a diagonal entry, for each node: what rounding can leave of a zero pivot


class NotDefinite(ValueError):
    """A matrix is not positive definite. The message says how that showed."""


class Grounded(NamedTuple):
    """The matrix with −W off the diagonal and the row sums `ground`.

    It is the Laplacian of a graph with one more node, the ground, less that node's row and column.
    """

    operator: Operator
    ground: Callable[[], FloatArray]  # worked out only if the matrix is factorised
    q: float = 0.0  # the `ground` includes q times the masses

    @classmethod
    def shifted(cls, operator: Operator, q: float) -> Grounded:
        """M^(1/2) (q + A) M^(1/2)."""
        if operator.is_laplacian:
            return cls(operator, lambda: q * operator.masses)
        return cls(operator, lambda: q * operator.masses + np.asarray(operator.row_sums), q)

    @classmethod
    def at_roots(cls, operator: Operator, roots: IntArray) -> Grounded:
        """D − W with one root in each component, whose edge to the ground weighs its degree or 1.

        That edge changes no resistance, and multiplies the total weight of the trees by its own.
        """
        weights = np.where(operator.degrees[roots] > 0, operator.degrees[roots], 1)
        return cls(
            operator, lambda: np.asarray(np.bincount(roots, weights, operator.n_nodes), float)
        )

    def factorise(self, allowed: float) -> Factorised | None:
        """Return None if it would take over `allowed` seconds, or memory not linear in the edges.

        Also if a pivot is out of range. Raise `NotDefinite` if one shows that the user's matrix,
        which is no Laplacian, is not definite.
        """
        operator = self.operator
        if (fronts := _affordable_fronts(operator, allowed)) is None:
            return None
        with np.errstate(over="ignore"):
            ground, excess = self.ground(), operator.excess
            if excess is not None and np.min(excess + self.q * operator.masses) < 0:
                return self._equilibrated(fronts, ground)
            factor = Factor(fronts, ground)
        can_cancel = operator.is_signed or ground.min() < 0
        if can_cancel and not operator.is_laplacian:
            _check_pivots(factor, (operator.degrees + abs(ground))[fronts.order] / factor.unit)
        pivots = np.asarray(factor.pivots)
        if not (pivots.min() > 1 / PIVOT_RANGE and pivots.max() < PIVOT_RANGE):
            return None
        return Factorised(operator, ground, factor)

    def _equilibrated(self, fronts: Fronts, ground: FloatArray) -> Factorised:
        """Factorise a matrix that is not diagonally dominant, scaled to a unit diagonal.

        The kernel works with row sums in place of the diagonal. Unscaled, a row's sum could dwarf
        its diagonal entry and round it away.
        """
        operator, w = self.operator, self.operator.adjacency
        diagonal = operator.degrees + self.q * operator.masses
        scale, ones = np.where(operator.degrees > 0, diagonal, 1) ** -0.5, np.ones(len(diagonal))
        w.data = w.data * np.repeat(scale, np.diff(w.indptr)) * scale[w.indices]
        if abs(w.data).max() >= 1:
            raise NotDefinite("an entry outweighs the diagonal")
        couplings = operator.couplings._replace(weights=w.data)
        scaled = replace(operator, couplings=couplings, degrees=ones, diagonal=ones)
        factor = Factor(fronts.with_values(scaled.compiled), 1 - w @ ones)
        magnitudes = np.maximum(operator.degrees / diagonal, 1) + abs(w) @ ones
        _check_pivots(factor, magnitudes[fronts.order])
        # Small pivots magnify rounding, which can hide a later 0. Inverse iteration shows it.
        once = factor.solve(np.random.default_rng(0).standard_normal(len(ones)))
        twice = factor.solve(once)
        if not once @ twice > CANCELLED * math.sqrt(len(ones)) * (magnitudes @ twice**2):
            raise NotDefinite("its least eigenvalue is 0 to rounding")
        return Factorised(operator, ground, factor, scale)


def _affordable_fronts(operator: Operator, allowed: float) -> Fronts | None:
    """The symbolic factorisation, if the factor fits in `allowed` seconds and in memory."""
    left = allowed - prices.FACTORED_NODE * operator.n_nodes
    left -= prices.FACTORED_EDGE * operator.n_edges
    if left <= 0:
        return None
    max_bytes = prices.FRONT_BYTES + prices.FACTOR_BYTES * operator.n_edges
    # No factor takes more operations for its entries than a dense one.
    operations = min(left / prices.FACTORED_OPERATION, (max_bytes / 8) ** 1.5)
    fronts = analyse(operator, operations, prices.entries_to_order(allowed), FILL_EXPONENT)
    if fronts is None:
        return None
    n_bytes = 8 * (fronts.n_factor + fronts.n_work)
    return fronts if n_bytes <= max_bytes and has_memory(n_bytes) else None


def _check_pivots(factor: Factor, magnitudes: FloatArray) -> None:
    """`magnitudes` are those of the terms in each pivot's row, in the order of elimination."""
    if np.any(np.asarray(factor.pivots) <= CANCELLED * len(magnitudes) * magnitudes):
        raise NotDefinite("elimination meets a pivot that is negative, or 0 to rounding")


class Factorised(NamedTuple):
    """The factor of a `Grounded` matrix. It leaves out the nodes of degree 0."""

    operator: Operator
    ground: FloatArray
    factor: Factor | None  # if there are edges
    scale: FloatArray | float = 1.0  # by which the rows and columns were multiplied for the factor

    def logdet(self) -> float:
        total = np.log(self.ground[self._is_isolated]).sum() - 2 * np.log(self.scale).sum()
        if self.factor:
            pivots = np.asarray(self.factor.pivots)
            total += np.log(pivots).sum() + len(pivots) * math.log(self.factor.unit)
        return float(total)

    def solve(self, b: FloatArray) -> FloatArray:
        """The inverse times b."""
        x = self.scale * self.factor.solve(self.scale * b) if self.factor else None
        return np.divide(b, self.ground, out=x, where=self._is_isolated)

    def diagonal(self) -> FloatArray:
        """The diagonal of the inverse."""
        x = self.scale**2 * self.factor.resistances()[0] if self.factor else None
        return np.divide(1, self.ground, out=x, where=self._is_isolated)

    def resistances(self) -> FloatArray:
        """The effective resistances of a graph's edges, in the order of `Graph.edges`."""
        if self.factor is None:
            return np.zeros(0)
        _, values, (tails, heads) = self.factor.resistances()
        upper = sp.csr_array((values, (tails, heads)), shape=(self.operator.n_nodes,) * 2)
        upper.sort_indices()
        return upper.data

    @property
    def _is_isolated(self) -> BoolArray:
        return self.operator.degrees == 0 if self.factor else np.ones(len(self.ground), bool)
