"""Run blocks of plain Lanczos steps, and pool them into one Gauss rule."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from kforest._kernels.lanczos import tridiagonalise
from kforest._kernels.quadrature import pool
from kforest._kernels.single import SingleGraph
from kforest._support.typing import FloatArray
from kforest.elimination.prices import STEP
from kforest.estimate import costs
from kforest.estimate.gauss import GaussRule
from kforest.estimate.job import Job
from kforest.graph import Operator
from kforest.quantities.quadrature import gauss_nodes, jacobi_size, rounding
from kforest.sampling.driver import Keys, draw_key, start_sampling


def gauss_rule(
    job: Job, operator: Operator, run: costs.PlainRun, *, coloured: bool = False
) -> GaussRule:
    held, steps = costs.lanczos_held(run.n_lanes), run.cost / run.n_blocks / STEP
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
    size = jacobi_size(beta)
    nodes, vectors = gauss_nodes(alpha[:size], beta)
    residuals = beta[size - 1] * abs(vectors[-1])
    return GaussRule(
        alpha, beta, nodes, vectors[0] ** 2, residuals, len(lengths), rounding(operator)
    )


def _steps(
    matrix: SingleGraph, keys: Keys, run: costs.PlainRun, colours: NDArray[np.uint8] | None
) -> list[FloatArray]:
    """For each key, a column for each probe: its squared length, its α and its β."""
    blocks = []
    for key in keys:
        alpha, beta, lengths = tridiagonalise(
            matrix, key, run.n_lanes, run.n_steps, colours=colours
        )
        padding = np.zeros((run.n_steps - len(alpha), run.n_lanes))
        blocks.append(np.vstack([lengths, alpha, padding, beta, padding]))
    return blocks
