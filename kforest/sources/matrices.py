"""SciPy sparse matrices and NumPy arrays."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from kforest._support.typing import Symmetrize
from kforest.graph import Graph
from kforest.graph.canonical import Labels, assemble, matrix_entries
from kforest.graph.symmetric import symmetric
from kforest.sources.edges import is_weighted
from kforest.sources.reading import Reading, as_matrix


def accepts(source: object) -> bool:
    return sp.issparse(source) or isinstance(source, np.ndarray)


def read(
    matrix: Any, *, weight: object, symmetrize: Symmetrize | None, nodes: Labels = None
) -> Reading:
    if not is_weighted(weight):
        rows, columns, values = matrix_entries(matrix)
        matrix = assemble(rows, columns, values.astype(np.float64), matrix.shape[0])
        matrix.data[:] = 1
    if as_matrix.get():
        return symmetric(matrix, nodes, symmetrize)
    return Graph(matrix, nodes=nodes, symmetrize=symmetrize, borrow=weight is None)
