"""The eigenvalues of chosen components, by dense diagonalisation."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kforest._kernels.local import dense_blocks
from kforest._support.typing import BoolArray, FloatArray
from kforest._support.waiting import interruptibly
from kforest.graph import Operator
from kforest.spectrum import Spectrum, tally

BATCH_ENTRIES = 1 << 20  # components of one size are diagonalised together, this much at a time
RESOLUTION = 1e-13  # below this share of its component's largest, rounding swamps an eigenvalue


def diagonalise(operator: Operator, chosen: BoolArray) -> Spectrum:
    """The spectrum of the `chosen` components, with an exact zero for each.

    Eigenvalues lost to rounding, as in a very stiff graph, are left unresolved below `q_min`.
    """
    known, ceilings = [np.zeros(np.count_nonzero(chosen))], [np.empty(0)]
    for values in _positive_eigenvalues(operator, chosen):
        ceiling = np.broadcast_to(RESOLUTION * values[:, -1:], values.shape)
        known.append(values[values > ceiling])
        ceilings.append(ceiling[values <= ceiling])
    atoms, times = tally(np.concatenate(known))
    spectrum = Spectrum(atoms=atoms, multiplicities=times, measurements="diagonalisation")
    if not len(lost := np.concatenate(ceilings)):
        return spectrum
    knots, counts = np.array([0, lost.max()]), np.array([0.0, len(lost)])
    bounds, stderr = np.array([counts, counts]), np.zeros(2)
    return replace(
        spectrum, knots=knots, counts=counts, bounds=bounds, stderr=stderr, q_min=knots[1]
    )


def _positive_eigenvalues(operator: Operator, chosen: BoolArray) -> Iterator[FloatArray]:
    """Yield all but the first eigenvalue of some components of one size, in a row for each."""
    labels, sizes = operator.components, operator.component_sizes
    chosen = chosen & (sizes > 1)
    nodes = np.flatnonzero(chosen[labels])
    nodes = nodes[np.lexsort((labels[nodes], sizes[labels[nodes]]))]
    position, done = np.empty(operator.n_nodes, np.int32), 0
    for size, count in zip(*np.unique(sizes[chosen], return_counts=True), strict=True):
        end, batch = done + size * count, size * max(1, BATCH_ENTRIES // size**2)
        for first in range(done, end, batch):
            blocks = dense_blocks(operator.compiled, nodes[first:end][:batch], position, size)
            solve = partial(np.linalg.eigvalsh, blocks)
            yield np.asarray(solve() if size < 500 else interruptibly(solve))[:, 1:]
        done = end
