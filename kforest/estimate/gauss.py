"""Plain Lanczos steps, and the Gauss quadrature rule that they give (Golub and Meurant 2010)."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kforest._kernels.lanczos import tridiagonalise
from kforest._kernels.quadrature import pool, radau_bracket
from kforest._kernels.single import SingleGraph
from kforest._support.typing import FloatArray
from kforest.estimate import costs
from kforest.estimate.job import Job
from kforest.estimate.probes import rounding
from kforest.graph import Operator
from kforest.reconstruction.counting import Ends
from kforest.sampling.driver import Keys, draw_key, start_sampling

CONVERGED = 0.02  # a residual, over the distance to the next Ritz value or to 0
EXTRAPOLATION = 0.4  # of residual² / gap: how Gauss nodes are spaced at the edge of a mesh
LOCATED = 0.05  # the relative error of a Ritz value that stands for one eigenvalue
LEFT_OVER = 0.005  # of the eigenvalues, that could lie between such Ritz values
SLIGHT = 0.05  # eigenvalues: less than this much weight is that of a gap
MANY = 8  # eigenvalues, in the weight of one Ritz value


class GaussRule(NamedTuple):
    """That of the probes' mean spectral measure, with the Jacobi matrix that it comes from."""

    alpha: FloatArray
    beta: FloatArray
    nodes: FloatArray
    weights: FloatArray
    residuals: FloatArray
    n_probes: int
    rounding: float

    @property
    def top(self) -> float:
        """Safely above the spectrum: by the last Ritz value's residual, and a hundredth."""
        return float(1.01 * self.nodes[-1] + self.residuals[-1])

    def times(self, c: float) -> "GaussRule":
        """That of c times the operator."""
        alpha, beta, nodes, weights, residuals, n_probes, rounding = self
        return GaussRule(c * alpha, c * beta, c * nodes, weights, c * residuals, n_probes, c * rounding)

    def is_exhausted(self, n: int) -> bool:
        """Whether next to all `n` eigenvalues lie at a few Ritz values, with gaps between them."""
        heavy = self.nodes[n * self.weights > SLIGHT]
        beside = np.outer([1 - LOCATED, 1 + LOCATED], heavy).ravel()
        lower, upper = radau_bracket(self.alpha, self.beta, beside)
        return bool(
            self.rounding < LOCATED * heavy.min(initial=1) and np.sum(upper - lower) < LEFT_OVER
        )

    def extremes(self, n: int) -> Ends:
        """Guess the least and the largest eigenvalue: a Ritz value is off by under residual² / gap.

        That fails at the low end while the first Ritz value stands for many, and 0 is returned.
        """
        nodes, shifts = self.nodes, self.residuals[[0, -1]]
        if len(nodes) > 1:
            shifts = np.minimum(shifts, shifts**2 / np.diff(nodes)[[0, -1]].clip(self.rounding))
        is_alone = n * self.weights[0] < MANY or shifts[0] < CONVERGED * nodes[0]
        least, largest = nodes[[0, -1]] + (EXTRAPOLATION * shifts + self.rounding) * [-1, 1]
        return is_alone * float(least), float(largest)


def gauss_rule(job: Job, operator: Operator, run: costs.PlainRun, *, coloured: bool = False) -> GaussRule:
    held, steps = costs.lanczos_held(run.n_lanes), run.cost / run.n_blocks / costs.STEP
    matrix, is_large = operator.single_precision, costs.shares_rows(operator, run.n_blocks)
    colours = matrix.colours(run.n_lanes, draw_key(job.rng)) if coloured else None
    sample = partial(_steps, run=run, colours=colours)
    columns = np.hstack(
        start_sampling(
            sample, matrix, job.rng, job.workers, run.n_blocks, steps, held=held, in_parts=is_large
        )()
    )
    lengths, alphas, betas = columns[0], *np.split(columns[1:], 2)
    alpha, beta = pool(alphas, betas, lengths / lengths.sum())
    size = int(np.argmax(np.append(beta[:-1], 0) == 0)) + 1
    nodes, vectors = gauss_nodes(alpha[:size], beta)
    residuals = beta[size - 1] * abs(vectors[-1])
    return GaussRule(alpha, beta, nodes, vectors[0] ** 2, residuals, len(lengths), rounding(operator))


def gauss_nodes(alpha: FloatArray, beta: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The eigenvalues and vectors of the Jacobi matrix with this diagonal."""
    from scipy.linalg import eigh_tridiagonal

    nodes, vectors = eigh_tridiagonal(alpha, beta[: len(alpha) - 1])
    return np.asarray(nodes, float), np.asarray(vectors, float)


def _steps(matrix: SingleGraph, keys: Keys, run: costs.PlainRun, colours: NDArray[np.uint8] | None) -> list[FloatArray]:
    """For each key, a column for each probe: its squared length, its α and its β."""
    blocks = []
    for key in keys:
        alpha, beta, lengths = tridiagonalise(matrix, key, run.n_lanes, run.n_steps, colours=colours)
        padding = np.zeros((run.n_steps - len(alpha), run.n_lanes))
        blocks.append(np.vstack([lengths, alpha, padding, beta, padding]))
    return blocks
