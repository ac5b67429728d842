"""Any real symmetric matrix, as a Laplacian with signs and a q at each node, less a shift."""

import numpy as np
import scipy.sparse as sp

from kforest._kernels.scan import are_equal
from kforest._support.typing import FloatArray
from kforest.graph.canonical import Labels
from kforest.graph.operator import Couplings, Operator

ROUNDING = 2.0**-50  # of a row's sum of absolute values, for each of its entries


def operator_of(matrix: sp.csr_array, masses: FloatArray | None, nodes: Labels) -> Operator:
    """`matrix` is sorted, finite and exactly symmetric, with no duplicates. Masses are positive."""
    own, n = matrix.diagonal(), matrix.shape[0]
    w = -sp.csr_array(matrix - sp.diags_array(own))
    w.eliminate_zeros()
    weights = float(w.data[0]) if w.nnz and are_equal(w.data) else w.data if w.nnz else 1.0
    couplings = Couplings(w.indptr.astype(np.int64), w.indices.astype(np.int32), weights)
    masses, sums = np.ones(n) if masses is None else masses, abs(w).sum(axis=1)
    excess = own - sums
    excess[abs(excess) <= ROUNDING * np.diff(w.indptr) * sums] = 0
    shift = float(np.max(-excess / masses, initial=0))  # Gershgorin's
    excess = np.maximum(excess + shift * masses, 0)
    is_laplacian = not (shift or excess.any() or w.data.min(initial=0) < 0)
    degrees = sums + excess
    return Operator(
        couplings,
        degrees,
        degrees / masses,
        excess=None if is_laplacian else excess,
        shift=shift,
        nodes=nodes,
    )
