"""The least positive λ of (D − W) x = λ M x, in turn, by LOBPCG with multigrid (Knyazev 2001)."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from kforest._kernels.multigrid import class_sums, subtract_product
from kforest._support.typing import FloatArray
from kforest.elimination.multigrid import Multigrid
from kforest.graph import Operator

# The relative fall of a Rayleigh quotient in one iteration at which it has settled, within some 5%
# of an eigenvalue; and at which more iterations would add nothing of use.
SETTLED, CONVERGED = 0.02, 1e-5
MAX_ITERATIONS = 30  # real networks and meshes settle in 3 to 8
LEAST_QUOTIENT = 1e-28  # for a spectrum in [0, 1]: a vector's own rounding has an energy of 1e-32
INDEPENDENT = 1e-10  # the least eigenvalue of a basis's Gram matrix that rounding leaves meaningful


def lowest_ritz_values(operator: Operator, most: int, n_spare: float, key: int) -> FloatArray:
    """Upper bounds on up to `most` eigenvalues: the first, and what `n_spare` iterations find."""
    solver = _Solver(operator, np.random.default_rng(key))
    quotients: list[float] = []
    while not quotients or (len(quotients) < most and solver.n_iterations < n_spare):
        last = np.inf
        for quotient in islice(solver.iterate(), MAX_ITERATIONS):
            fall, last = 1 - quotient / last, quotient
            # Only λ₂ is refined, and only with a share of the iterations.
            wants_digits = not quotients and solver.n_iterations < min(n_spare, MAX_ITERATIONS) / 2
            if quotient < LEAST_QUOTIENT or fall < (CONVERGED if wants_digits else SETTLED):
                break
        if not (fall < SETTLED and quotient >= LEAST_QUOTIENT):
            break
        quotients.append(quotient)
        solver.lock()
    # Vectors that are only settled mix neighbouring eigenvectors, and Rayleigh-Ritz parts them.
    # The singular values of a factor keep their digits over twice as many decades.
    scale = np.sqrt(solver.locked_stiffness.diagonal())[:, None]
    spread, axes = np.linalg.eigh(solver.locked_stiffness / scale / scale.T, "L")
    return np.linalg.svd(scale * axes * np.sqrt(abs(spread)), compute_uv=False)[::-1] ** 2


class _Solver:
    """Minimises the Rayleigh quotient, orthogonally to the null space and to the locked vectors."""

    def __init__(self, operator: Operator, rng: np.random.Generator) -> None:
        self._operator, self._multigrid, self._rng = operator, Multigrid(operator), rng
        self._masses = operator.masses
        self._masses[operator.diagonal == 0] = 0
        totals = class_sums(operator.components, self._masses, len(operator.component_sizes))
        self._totals = np.where(totals > 0, totals, 1)
        self._basis = np.zeros((3, operator.n_nodes))  # x, the last step, and the new direction
        self._work = np.empty(operator.n_nodes)
        self._locked = self._basis[:0]
        self.locked_stiffness = np.empty((0, 0))  # its lower triangle
        self.n_iterations = 0

    def iterate(self) -> Iterator[float]:
        """Yield descending quotients from a random start. Each is the least in the basis's span."""
        basis, masses, work = self._basis, self._masses, self._work
        (x, step, new), (stiffness, gram) = basis, np.zeros((2, 3, 3))
        if self.n_iterations:
            self._locked = np.vstack([self._locked, x])
        basis[:2] = 0
        self._rng.random(out=new)
        new -= 0.5
        np.divide(new, np.sqrt(masses, out=work), out=new, where=masses > 0)
        np.multiply(masses, self._projected(new), out=work)
        while True:
            self.n_iterations += 1
            self._projected(self._multigrid.solve(work, out=new))
            stiffness[2] = stiffness[:, 2] = -(basis @ self._minus_product(new))
            gram[2] = gram[:, 2] = basis @ np.multiply(masses, new, out=work)
            ritz = _least_ritz_vector(stiffness, gram)
            change = np.array([ritz, ritz * [0, 1, 1], np.zeros(3)])
            stiffness, gram = change @ stiffness @ change.T, change @ gram @ change.T
            step[:] = np.matmul(ritz[1:], basis[1:], out=work)
            x *= ritz[0]
            x += step
            # The quotient is formed anew, since the old entries' rounding could swamp it.
            stiffness[0, 0] = quotient = -float(x @ self._minus_product(x))
            yield quotient
            work += np.multiply(np.multiply(masses, x, out=new), quotient, out=new)
            if len(self._locked):
                work -= masses * ((self._locked @ work) @ self._locked)

    def lock(self) -> None:
        """Settle on the latest vector, orthonormal beyond doubt: that makes Ritz values bounds."""
        x = self._projected(self._basis[0])
        x /= np.sqrt(x @ np.multiply(self._masses, x, out=self._work))
        product = self._minus_product(x)
        self.locked_stiffness = np.pad(self.locked_stiffness, (0, 1))
        self.locked_stiffness[-1] = -np.append(self._locked @ product, x @ product)

    def _minus_product(self, v: FloatArray) -> FloatArray:
        self._work[:] = 0
        return subtract_product(self._operator.compiled, v, self._work)

    def _projected(self, v: FloatArray) -> FloatArray:
        """In place."""
        components, totals = self._operator.components, self._totals
        if len(totals) == 1:
            v -= self._masses @ v / totals
        else:
            v -= (class_sums(components, self._masses * v, len(totals)) / totals)[components]
        if len(self._locked):
            v -= (self._locked @ (self._masses * v)) @ self._locked
        return v


def _least_ritz_vector(stiffness: FloatArray, gram: FloatArray) -> FloatArray:
    """Its coefficients, for unit length, in a basis whose vectors may be 0 or dependent."""
    scale = np.where(gram.diagonal() > 0, gram.diagonal(), 1) ** -0.5
    lengths, axes = np.linalg.eigh(scale[:, None] * gram * scale)
    kept = lengths > INDEPENDENT
    orthonormal = scale[:, None] * axes[:, kept] / np.sqrt(lengths[kept])
    _, vectors = np.linalg.eigh(orthonormal.T @ stiffness @ orthonormal)
    return np.asarray(orthonormal @ vectors[:, 0])
