"""Quadrature rules from the α and β of Lanczos steps (Golub and Meurant 2010)."""

import numpy as np

from kforest._support.typing import FloatArray
from kforest.graph import Operator

SINGLE_ROUNDING = 3e-6  # how far single precision can move an eigenvalue of a matrix of norm 1
ROW_ROUNDING = 5e-9  # more for each entry of the longest row, whose terms may all round one way
LONG_ROW = 2000  # entries, beyond which a row dwarfs the rest and adds no more


def rounding(operator: Operator) -> float:
    """How far Lanczos steps in single precision can move an eigenvalue, over the largest."""
    return SINGLE_ROUNDING + ROW_ROUNDING * min(operator.longest_row, LONG_ROW)


def jacobi_size(beta: FloatArray) -> int:
    """The number of steps up to the first β of 0, which ends them."""
    return int(np.argmax(np.append(beta[:-1], 0) == 0)) + 1


def gauss_nodes(alpha: FloatArray, beta: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The eigenvalues and vectors of the Jacobi matrix with this diagonal."""
    from scipy.linalg import eigh_tridiagonal

    nodes, vectors = eigh_tridiagonal(alpha, beta[: len(alpha) - 1])
    return np.asarray(nodes, float), np.asarray(vectors, float)


def gauss_and_radau(
    alpha: FloatArray, beta: FloatArray, floor: float
) -> list[tuple[FloatArray, FloatArray]]:
    """The nodes and weights of Gauss's rule, and of Radau's with a node at `floor`.

    If no eigenvalue is below `floor`, the mean of log λ, and of 1 / λ, lies between the two.
    """
    size = jacobi_size(beta)
    nodes, vectors = gauss_nodes(alpha[:size], beta)
    last = floor + beta[size - 1] ** 2 * np.sum(vectors[-1] ** 2 / (nodes - floor))
    more, others = gauss_nodes(np.append(alpha[:size], last), beta)
    return [(nodes, vectors[0] ** 2), (np.maximum(more, floor), others[0] ** 2)]
