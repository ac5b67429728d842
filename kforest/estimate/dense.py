"""The eigenvalues of chosen components, by dense diagonalisation."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kforest._kernels.local import dense_blocks
from kforest._support.typing import BoolArray, FloatArray
from kforest._support.waiting import interruptibly
from kforest.graph import Operator
from kforest.spectrum import Spectrum, replace_unchecked, tally

BATCH_ENTRIES = 1 << 20  # components of one size are diagonalised together, this much at a time
RESOLUTION = 1e-13  # below this share of its component's largest, rounding swamps an eigenvalue

_BLANK = replace(Spectrum.from_eigenvalues([0]), measurements="diagonalisation")


def diagonalise(operator: Operator, chosen: BoolArray) -> Spectrum:
    """The spectrum of the `chosen` components, with an exact zero for each.

    Eigenvalues lost to rounding, as in a very stiff graph, are left unresolved below `q_min`.
    """
    known, n_lost, ceiling = [np.zeros(np.count_nonzero(chosen))], 0, 0.0
    for values in _positive_eigenvalues(operator, chosen):
        limits = RESOLUTION * values[:, -1:]
        known.append(kept := values[values > limits])
        if kept.size < values.size:
            n_lost += values.size - kept.size
            ceiling = max(ceiling, limits[values[:, :1] <= limits].max())
    atoms, times = tally(np.concatenate(known))
    spectrum = replace_unchecked(_BLANK, atoms=atoms, multiplicities=times)
    if not n_lost:
        return spectrum
    knots, counts = np.array([0, ceiling]), np.array([0.0, n_lost])
    bounds, stderr = np.array([counts, counts]), np.zeros(2)
    return replace(
        spectrum, knots=knots, counts=counts, bounds=bounds, stderr=stderr, q_min=knots[1]
    )


def _positive_eigenvalues(operator: Operator, chosen: BoolArray) -> Iterator[FloatArray]:
    """Yield all but the first eigenvalue of some components of one size, in a row for each."""
    labels, sizes = operator.components, operator.component_sizes
    chosen = chosen & (sizes > 1)
    (nodes,), counts = chosen[labels].nonzero(), np.bincount(sizes[chosen])
    if len(sizes) > 1:
        nodes = nodes[np.lexsort((labels[nodes], sizes[labels[nodes]]))]
    position, done = np.empty(operator.n_nodes, np.int32), 0
    for size in counts.nonzero()[0].tolist():
        end, batch = done + size * int(counts[size]), size * max(1, BATCH_ENTRIES // size**2)
        for first in range(done, end, batch):
            blocks = dense_blocks(operator.compiled, nodes[first:end][:batch], position, size)
            solve = partial(np.linalg.eigvalsh, blocks)
            yield np.asarray(solve() if size < 500 else interruptibly(solve))[:, 1:]
        done = end
