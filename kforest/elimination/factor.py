"""A definite matrix's determinant, solves and inverse on the edges, where the fill allows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from kforest._kernels.factor import Factor, factor_entries
from kforest._kernels.fronts import Fronts
from kforest._support.memory import has_memory
from kforest._support.typing import BoolArray, FloatArray, IntArray
from kforest._support.waiting import interruptibly
from kforest.elimination import prices
from kforest.elimination.ordering import analyse
from kforest.graph import Operator

PIVOT_RANGE = 1e280  # either way from the largest degree. Within it nothing under- or overflows
GROWTH = 1.25  # of fill beyond a minor's, near a plane's: a vain ordering can outlast the sampling
CANCELLED = 2.0**-49  # of a diagonal entry, for each node: what rounding can leave of a zero pivot
LONG_WAIT = 0.5  # seconds, from which an ordering gets a thread that Ctrl-C can abandon


class NotDefinite(ValueError):
    """A matrix is not positive definite. The message says how that showed."""


class Grounded(NamedTuple):
    """The matrix with −W off the diagonal whose row sums are each node's edge to a `ground`."""

    operator: Operator
    ground: Callable[[], FloatArray]  # worked out only if the matrix is factorised
    q: float = 0.0  # times the masses, it is part of the ground

    @classmethod
    def shifted(cls, operator: Operator, q: float) -> Grounded:
        """M^(1/2) (q + A) M^(1/2)."""
        if operator.excess is None:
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
        left = allowed - prices.FACTORED_NODE * operator.n_nodes
        left -= prices.FACTORED_EDGE * operator.n_edges
        if left <= 0:
            return None
        max_bytes = prices.FRONT_BYTES + prices.FACTOR_BYTES * operator.n_edges
        # No factor takes more operations for its entries than a dense one.
        operations = min(left / prices.FACTORED_OPERATION, (max_bytes / 8) ** 1.5)
        search = partial(analyse, operator, operations, prices.entries_to_order(allowed), GROWTH)
        if (fronts := interruptibly(search) if allowed > LONG_WAIT else search()) is None:
            return None
        n_bytes = 8 * (factor_entries(fronts) + fronts.n_work)
        if n_bytes > max_bytes or not has_memory(n_bytes):
            return None
        with np.errstate(over="ignore"):
            ground = self.ground()
            if (
                operator.excess is not None
                and np.min(operator.excess + self.q * operator.masses) < 0
            ):
                return self._scaled(fronts, ground)
            factor = Factor(fronts, ground)
        pivots = np.asarray(factor.pivots)
        if operator.excess is not None and (operator.is_signed or ground.min() < 0):
            sizes = (operator.degrees + abs(ground))[np.asarray(factor.order)] / factor.unit
            _check_pivots(pivots, sizes)
        if not (pivots.min() > 1 / PIVOT_RANGE and pivots.max() < PIVOT_RANGE):
            return None
        return Factorised(operator, ground, factor)

    def _scaled(self, fronts: Fronts, ground: FloatArray) -> Factorised:
        """Without dominance, a row's sum may dwarf its diagonal entry, unless all those are 1."""
        operator, w = self.operator, self.operator.adjacency
        diagonal = operator.degrees + self.q * operator.masses
        scale, ones = np.where(operator.degrees > 0, diagonal, 1) ** -0.5, np.ones(len(diagonal))
        w.data = w.data * np.repeat(scale, np.diff(w.indptr)) * scale[w.indices]
        if abs(w.data).max() >= 1:
            raise NotDefinite("an entry outweighs the diagonal")
        couplings = operator.couplings._replace(weights=w.data)
        scaled = replace(operator, couplings=couplings, degrees=ones, diagonal=ones)
        tree = fronts.__reduce__()[1][1:]  # the pattern is the same
        factor = Factor(Fronts(scaled.compiled, *tree), 1 - w @ ones)
        sizes = np.maximum(operator.degrees / diagonal, 1) + abs(w) @ ones  # of what was rounded
        _check_pivots(np.asarray(factor.pivots), sizes[np.asarray(factor.order)])
        # Small pivots magnify rounding, which can hide a later 0. Inverse iteration shows it.
        once = factor.solve(np.random.default_rng(0).standard_normal(len(ones)))
        twice = factor.solve(once)
        if not once @ twice > CANCELLED * math.sqrt(len(ones)) * (sizes @ twice**2):
            raise NotDefinite("its least eigenvalue is 0 to rounding")
        return Factorised(operator, ground, factor, scale)


def _check_pivots(pivots: FloatArray, sizes: FloatArray) -> None:
    if np.any(pivots <= CANCELLED * len(pivots) * sizes):
        raise NotDefinite("elimination meets a pivot that is negative, or 0 to rounding")


class Factorised(NamedTuple):
    """The factor of a `Grounded` matrix. It leaves out the nodes of degree 0."""

    operator: Operator
    ground: FloatArray
    factor: Factor | None  # if there are edges
    scale: FloatArray | float = 1.0  # by which the rows and columns were multiplied for the factor

    def logdet(self) -> float:
        total = np.log(self.ground[self._is_lone]).sum() - 2 * np.log(self.scale).sum()
        if self.factor:
            pivots = np.asarray(self.factor.pivots)
            total += np.log(pivots).sum() + len(pivots) * math.log(self.factor.unit)
        return float(total)

    def solve(self, b: FloatArray) -> FloatArray:
        return self._with_lone(self.factor and self.scale * self.factor.solve(self.scale * b), b)

    def diagonal(self) -> FloatArray:
        """Of the inverse."""
        return self._with_lone(self.factor and self.scale**2 * self.factor.resistances()[0], 1)

    def resistances(self) -> FloatArray:
        """Of a Laplacian, in the order of `Graph.edges`."""
        if self.factor is None:
            return np.zeros(0)
        _, values, (tails, heads) = self.factor.resistances()
        upper = sp.csr_array((values, (tails, heads)), shape=(self.operator.n_nodes,) * 2)
        upper.sort_indices()
        return upper.data

    def _with_lone(self, x: FloatArray | None, b: FloatArray | float) -> FloatArray:
        return np.divide(b, self.ground, out=x, where=self._is_lone)

    @property
    def _is_lone(self) -> BoolArray:
        return self.operator.degrees == 0 if self.factor else np.ones(len(self.ground), bool)
