"""λ₂, the least positive eigenvalue of a Laplacian, by LOBPCG with multigrid (Knyazev 2001)."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice

import numpy as np

from kforest._kernels.multigrid import class_sums, subtract_product
from kforest._support.memory import has_memory
from kforest._support.threads import meanwhile
from kforest._support.typing import FloatArray
from kforest.elimination.multigrid import Multigrid
from kforest.estimate import costs
from kforest.estimate.job import Findings, Job
from kforest.graph import Operator
from kforest.reconstruction.counting import Counts
from kforest.sampling.driver import draw_key

# A Rayleigh quotient bounds λ₂ from above. A start that is nearly blind to λ₂ settles on a later
# eigenvalue, but under one start in a hundred does so beyond this factor. The 95% band relies on it.
MARGIN = 1.5
# The relative fall in one iteration at which it has settled; and at which even cheap ones stop.
SETTLED, CONVERGED = 0.02, 1e-5
MAX_ITERATIONS = 30  # real networks and meshes settle in 3 to 8
INDEPENDENT = 1e-10  # the least eigenvalue of a basis's Gram matrix that rounding leaves meaningful


@contextmanager
def locating_first(job: Job, found: Findings) -> Iterator[None]:
    """Find λ₂ while the block runs, if the counts leave it wide open and the budget allows."""
    none, some = np.array([part.around_first() for part in found.parts]).T
    n_spare = costs.spare_iterations(job.operator, job.budget)
    is_open = job.operator.excess is None and some.min() > MARGIN * none.max()
    if not (is_open and n_spare and has_memory(costs.multigrid_bytes(job.operator))):
        yield
        return
    position = len(found.parts)  # it is trusted more than the model that the block may add
    result = meanwhile(partial(settled_quotient, job.operator, draw_key(job.rng), n_spare))
    yield
    if none.max() < (quotient := result()) < MARGIN * some.min():
        found.parts.insert(position, _counts(quotient, found.n))
        found.ends = quotient, found.ends[1]


def _counts(quotient: float, n: int) -> Counts:
    t, lower = np.array([quotient / MARGIN, quotient * (1 + CONVERGED)]), np.array([0.0, 1])
    band = np.array([[lower, [0, n]], [lower, [n, n]]])
    return Counts(t, lower, np.full(2, float(n)), band, "multigrid", np.inf)


def settled_quotient(operator: Operator, key: int, n_spare: float) -> float:
    """Iterate `n_spare` times, and then until the quotient settles. NaN if it does not."""
    quotients, last = _quotients(operator, np.random.default_rng(key)), np.inf
    for done, quotient in enumerate(islice(quotients, MAX_ITERATIONS), 1):
        is_spare = done < min(n_spare, MAX_ITERATIONS)
        if quotient > last * (1 - (CONVERGED if is_spare else SETTLED)):
            return min(quotient, last)
        last = quotient
    return np.nan


def _quotients(operator: Operator, rng: np.random.Generator) -> Iterator[float]:
    """Descending Rayleigh quotients of (D − W) x = λ M x, from a random start.

    Each is the least in the span of the last vector, the last step, and the multigrid cycle's
    answer to the residual. Those are the rows of `basis`.
    """
    multigrid, graph, components = Multigrid(operator), operator.compiled, operator.components
    masses = operator.masses * (operator.diagonal > 0)
    totals = class_sums(components, masses, len(operator.component_sizes))
    totals[totals == 0] = 1

    def remove_means(v: FloatArray) -> None:
        if len(totals) == 1:
            v -= masses @ v / totals
        else:
            v -= (class_sums(components, masses * v, len(totals)) / totals)[components]

    basis, (stiffness, gram) = np.zeros((3, operator.n_nodes)), np.zeros((2, 3, 3))
    x, step, new = basis
    work = np.divide(rng.random(len(x), np.float32) - 0.5, np.sqrt(operator.masses))
    remove_means(work)
    work *= masses
    while True:
        remove_means(multigrid.solve(work, out=new))
        work[:] = 0
        stiffness[2] = stiffness[:, 2] = -(basis @ subtract_product(graph, new, work))
        gram[2] = gram[:, 2] = basis @ np.multiply(masses, new, out=work)
        ritz = _least_ritz_vector(stiffness, gram)
        change = np.array([ritz, ritz * [0, 1, 1], np.zeros(3)])
        stiffness, gram = change @ stiffness @ change.T, change @ gram @ change.T
        step[:] = np.matmul(ritz[1:], basis[1:], out=work)
        x *= ritz[0]
        x += step
        # The quotient is formed anew: the old entries' rounding could swamp it.
        work[:] = 0
        stiffness[0, 0] = -(x @ subtract_product(graph, x, work))
        yield (quotient := float(stiffness[0, 0] / gram[0, 0]))
        work += np.multiply(np.multiply(masses, x, out=new), quotient, out=new)


def _least_ritz_vector(stiffness: FloatArray, gram: FloatArray) -> FloatArray:
    """Its coefficients in a basis whose vectors may be 0, or depend on each other."""
    scale = np.where(gram.diagonal() > 0, gram.diagonal(), 1) ** -0.5
    lengths, axes = np.linalg.eigh(scale[:, None] * gram * scale)
    kept = lengths > INDEPENDENT
    orthonormal = scale[:, None] * axes[:, kept] / np.sqrt(lengths[kept])
    return np.asarray(orthonormal @ np.linalg.eigh(orthonormal.T @ stiffness @ orthonormal)[1][:, 0])
