"""Sums over the spectrum of q + A, and its inverse's diagonal, from vectors z of random signs.

The mean of zᵀ f(B) z is tr f(B) (Hutchinson 1989), and that of z(x) (B⁻¹ z)(x) is B⁻¹(x, x). The
steps on z go on until next to none of its weight can lie at or below 0. That shows B to be positive
definite, and leaves little bias.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from kforest._kernels.interrupt import check_interrupt
from kforest._kernels.lanczos import MANY_LANES, tridiagonalise
from kforest._kernels.quadrature import pool
from kforest._kernels.single import SingleGraph
from kforest._support.memory import require_memory
from kforest._support.typing import FloatArray
from kforest.elimination import prices
from kforest.elimination.factor import NotDefinite
from kforest.graph import Operator
from kforest.quantities.definite import unscaled_diagonal
from kforest.quantities.quadrature import gauss_and_radau, gauss_nodes, jacobi_size, rounding
from kforest.quantities.result import Value
from kforest.sampling.driver import Keys, draw_key, start_sampling
from kforest.sampling.parallel import FOREST_BYTES, Workers

UNSEEN = 1e-3  # of an eigenvalue: the most weight that a block of probes may leave at or below 0
FIRST_STEPS, MAX_LANCZOS_STEPS = 12, 4096  # the last resolves all that single precision does
RESIDUAL = 1e-4  # of a solve. It bounds a probe's overlap with any eigenvector at or below 0
MAX_GRADIENT_STEPS = 20_000  # enough for a condition number of 10⁷
SINGULAR = 1e-13  # a Rayleigh quotient, beside a unit diagonal
EVEN_DIAGONAL = 100  # its largest entry over its least, up to which Lanczos steps need no scaling
TYPICAL_GRADIENT_STEPS = 50  # for the price of a solve, which is set before any is made
LANCZOS_BYTES, GRADIENT_BYTES = 8, 48  # for each node of a probe: two floats, and six doubles

SINGULAR_IN_SINGLE = "to single precision, it is singular"


class Unresolved(ValueError):
    """The steps cannot tell the least eigenvalue from 0."""


class Sums(NamedTuple):
    """Sums over some probes. A reading leaves out the known `Probes.offset`."""

    size: int
    readings: Value
    squares: Value
    spreads: Value  # guesses at a reading's variance, which err high and are never 0 by chance
    biases: Value

    def __add__(self, other: Sums) -> Sums:  # type: ignore[override]
        return Sums(*(a + b for a, b in zip(self, other, strict=True)))


@dataclass
class Probes:
    """The probes of one quantity so far. It is `scale` times their mean, plus `offset`."""

    matrix: Any
    sample: Callable[..., Sums]  # of the matrix, a key and a number of probes up to `block`
    scale: Value
    offset: Value
    cost: float  # of a probe, in steps of a walk
    held: int  # the memory of a block, in forests
    sums: Sums | None = None
    rng: np.random.Generator = field(init=False)
    workers: Workers = field(init=False)

    name = "probes"
    block = MANY_LANES  # probes that take their steps together

    def start(self, rng: np.random.Generator, workers: Workers) -> Iterator[float]:
        """Find how many steps a probe needs, yielding its cost whenever that grows."""
        self.rng, self.workers = rng, workers
        return self._calibrate()

    def _calibrate(self) -> Iterator[float]:
        yield self.cost

    def next_size(self, n: int, wanted: float, max_steps: float) -> int:
        n_blocks = min(math.ceil(wanted / self.block), max_steps / self.cost / self.block)
        return self.block * int(n_blocks)

    def extend(self, n: int) -> tuple[Value, Value, Value]:
        """Sample up to n probes. Return the value, its standard error, and the bias within that."""
        n_blocks, n_left = divmod(n - (self.sums.size if self.sums else 0), self.block)
        for count, width in (n_blocks, self.block), (min(n_left, 1), n_left):
            if count:
                task, steps = partial(_blocks, self.sample, width), self.cost * self.block
                more = start_sampling(
                    task, self.matrix, self.rng, self.workers, count, steps, held=self.held
                )()
                self.sums = self.sums + more if self.sums else more
        assert self.sums is not None
        mean, squares, spread, bias = (total / n for total in self.sums[1:])
        # The guess counts as one more observation, since a few probes may agree by chance.
        variance = np.maximum(squares - mean**2, 0) + spread / n
        noise = np.sqrt(variance * (n + 2)) / n  # widened by the variance of t with n + 2 degrees
        noise, bias = self.scale * noise, self.scale * bias
        return self.offset + self.scale * mean, np.hypot(noise, bias), bias


def _blocks(sample: Callable[..., Sums], width: int, matrix: Any, keys: Keys) -> Sums:
    first, *others = (sample(matrix, key, width) for key in keys)
    return sum(others, first)


def for_logdet(operator: Operator, q: float) -> Probes:
    """Scaling to a unit diagonal changes the logarithm by a known sum, and removes most noise."""
    offset = float(np.log(q + operator.diagonal).sum())
    return _Quadrature(operator, q, np.ones(operator.n_nodes), np.log, 1, offset)


def for_trace(operator: Operator, q: float) -> Probes:
    """Only solves can undo a scaling here, so Lanczos steps need a fairly even diagonal."""
    diagonal = q + operator.diagonal
    if (unit := diagonal.max()) > EVEN_DIAGONAL * diagonal.min():
        return _solves(operator, q, diagonal.min() / diagonal, 1 / diagonal.min())
    return _Quadrature(operator, q, diagonal / unit, np.reciprocal, 1 / unit, 0)


def for_diagonal(operator: Operator, q: float) -> Probes:
    return _solves(operator, q, None, 1 / (q + operator.diagonal))


class _Quadrature(Probes):
    """Stochastic Lanczos quadrature (Ubaru, Chen and Saad 2017), on q + A scaled to `diagonal`."""

    def __init__(
        self,
        operator: Operator,
        q: float,
        diagonal: FloatArray,
        f: np.ufunc,
        scale: float,
        offset: float,
    ) -> None:
        degrees = unscaled_diagonal(operator, q)
        matrix = replace(operator, degrees=degrees, diagonal=diagonal).single_precision
        step = prices.LANCZOS_ENTRY * 2 * operator.n_edges + prices.LANCZOS_NODE * operator.n_nodes
        self.f, self.rounding, self.step = f, rounding(operator), step / prices.STEP
        held = math.ceil(LANCZOS_BYTES * MANY_LANES / FOREST_BYTES)
        super().__init__(matrix, _lanczos_probes, scale, offset, 0, held)

    def _calibrate(self) -> Iterator[float]:
        """Double the steps on one block of probes, until it shows the matrix to be definite.

        Its weight at or below 0 is under the squared residual of as many conjugate gradients.
        """
        n_steps, key, n = FIRST_STEPS, draw_key(self.rng), self.matrix.n_nodes
        while True:
            yield n_steps * self.step
            alphas, betas, lengths = tridiagonalise(self.matrix, key, self.block, n_steps)
            if not np.isfinite([alphas, betas]).all():
                raise NotDefinite("an entry far outweighs the diagonal")
            # Lanes that have all ended may still take more steps than that to pool.
            alphas, betas = (np.pad(x, [(0, n_steps - len(x)), (0, 0)]) for x in (alphas, betas))
            alpha, beta = pool(alphas, betas, lengths / lengths.sum())
            size = jacobi_size(beta)
            nodes, vectors = gauss_nodes(alpha[:size], beta)
            error = _checked_error(nodes, self.rounding)
            residual = beta[size - 1] * np.sum(vectors[-1] * vectors[0] / nodes)
            if n * residual**2 < UNSEEN:
                break
            if n_steps == MAX_LANCZOS_STEPS:
                raise Unresolved(f"{n_steps:,} Lanczos steps do not part its spectrum from 0")
            n_steps = min(2 * n_steps, MAX_LANCZOS_STEPS)
        self.cost = n_steps * self.step
        # Below this the residual's polynomial is over 1/2, so an eigenvalue would have shown.
        floor = 0.5 / np.sum(1 / nodes)
        least = _scatter(self.f(nodes), vectors[0] ** 2)  # one probe may miss what a block shows
        self.sample = partial(
            _lanczos_probes, n_steps=n_steps, f=self.f, error=error, floor=floor, least=least
        )


def _scatter(values: FloatArray, weights: FloatArray) -> float:
    return float(weights @ (values - weights @ values) ** 2)


def _checked_error(nodes: FloatArray, rounding: float) -> float:
    """How far rounding may have moved these Ritz values, if that leaves them positive."""
    error = float(rounding * nodes[-1])
    if nodes[0] < -error:
        raise NotDefinite("Lanczos steps find a negative eigenvalue")
    if nodes[0] <= 2 * error:
        raise Unresolved(SINGULAR_IN_SINGLE)
    return error


def _lanczos_probes(
    matrix: SingleGraph,
    key: int,
    width: int,
    n_steps: int,
    f: np.ufunc,
    error: float,
    floor: float,
    least: float,
) -> Sums:
    """Read Σ f(λ) by Gauss's rule. Its bias is within Radau's rule and the nodes' rounding `error`.

    No eigenvalue is below `floor`, and the variance of f is taken to be at least `least`.
    """
    alphas, betas, _ = tridiagonalise(matrix, key, MANY_LANES, n_steps)
    rows = []
    for alpha, beta in zip(alphas.T[:width], betas.T[:width], strict=True):
        (nodes, weights), (more, shares) = gauss_and_radau(alpha, beta, floor)
        if nodes[0] <= error:
            raise Unresolved(SINGULAR_IN_SINGLE)
        mean = weights @ f(nodes)
        bias = abs(shares @ f(more) - mean) + abs(weights @ f(nodes - error) - mean)
        n, scatter = matrix.n_nodes, max(_scatter(f(nodes), weights), least)
        rows.append([n * mean, (n * mean) ** 2, 2 * n * scatter, n * bias])
    return Sums(width, *np.sum(rows, axis=0).tolist())


@dataclass(eq=False)
class _Scaled:
    """q + A with a unit diagonal, which is Jacobi's preconditioner."""

    n_nodes: int
    entries: sp.csr_array


def _solves(operator: Operator, q: float, weights: FloatArray | None, scale: Value) -> Probes:
    """The inverse's diagonal by conjugate gradients, or with `weights` its weighted sum."""
    n = operator.n_nodes
    require_memory(GRADIENT_BYTES * MANY_LANES * n, f"solving for probes of {n:,} nodes")
    roots = sp.diags_array(unscaled_diagonal(operator, q) ** -0.5)
    matrix = _Scaled(n, sp.csr_array(sp.eye_array(n) - roots @ operator.adjacency @ roots))
    step = prices.GRADIENT_ENTRY * 2 * operator.n_edges + prices.GRADIENT_NODE * n
    offset = scale if weights is None else scale * weights.sum()
    held = GRADIENT_BYTES * MANY_LANES // FOREST_BYTES
    cost = TYPICAL_GRADIENT_STEPS * step / prices.STEP
    return Probes(matrix, partial(_solved_probes, weights=weights), scale, offset, cost, held)


def _solved_probes(matrix: _Scaled, key: int, width: int, weights: FloatArray | None) -> Sums:
    signs = 2.0 * np.random.default_rng(key).integers(2, size=(matrix.n_nodes, width)) - 1
    solved, errors = _conjugate_gradients(matrix.entries, signs)
    readings = signs * solved - 1
    squares = np.einsum("xj,xj->x", readings, readings)
    # A reading is a sum over the node's neighbours, whose terms may cancel by chance.
    sizes = np.maximum(np.einsum("xj,xj->x", solved, solved), width)
    spreads = np.maximum(squares, matrix.entries.power(2) @ sizes - sizes)
    if weights is None:
        return Sums(width, readings.sum(axis=1), squares, spreads, errors.sum())
    totals, norm = np.einsum("x,xj->j", weights, readings), math.sqrt(np.sum(weights**2))
    spread = 2 * np.sum(weights**2 * spreads)
    return Sums(width, totals.sum(), np.sum(totals**2), spread, norm * errors.sum())


def _conjugate_gradients(matrix: sp.csr_array, b: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Solve for each column, and bound its error: the steps' lengths add up to Σ 1 / Ritz value."""
    dot = partial(np.einsum, "xj,xj->j")
    x, residual, direction = np.zeros_like(b), b.copy(), b.copy()
    squares, inverse_norm = dot(b, b), np.zeros(b.shape[1])
    for _ in range(MAX_GRADIENT_STEPS):
        if not (is_open := squares > RESIDUAL**2).any():
            return x, inverse_norm * np.sqrt(squares)
        check_interrupt()
        image = matrix @ direction
        energy = dot(direction, image)
        if not np.all((energy > SINGULAR * dot(direction, direction))[is_open]):
            raise NotDefinite("conjugate gradients find an eigenvalue that is negative, or 0")
        length = is_open * squares / np.where(is_open, energy, 1)
        residual -= np.multiply(image, length, out=image)
        x += np.multiply(direction, length, out=image)
        inverse_norm += length
        squares, before = dot(residual, residual), squares
        direction *= is_open * squares / np.where(is_open, before, 1)
        direction += residual
    raise Unresolved(f"{MAX_GRADIENT_STEPS:,} conjugate gradients do not solve it")
