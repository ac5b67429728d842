"""The eigenvalues of chosen components, by dense diagonalisation."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kforest._kernels.local import dense_blocks
from kforest._support.typing import BoolArray, FloatArray, IntArray
from kforest._support.waiting import interruptibly
from kforest.graph import Operator
from kforest.spectrum import Spectrum, replace_unchecked, tally
from kforest.spectrum.atoms import SCATTER, SWAMPED

BATCH_ENTRIES = 1 << 20  # components of one size are diagonalised together, this much at a time
UNINTERRUPTED = 500  # nodes, up to which LAPACK returns within some milliseconds

DIAGONALISATION = "diagonalisation"
_BLANK = replace(Spectrum.from_eigenvalues([0]), measurements=DIAGONALISATION)


def diagonalise(operator: Operator, chosen: BoolArray) -> Spectrum:
    """The spectrum of the `chosen` components of the user's matrix, with no shift.

    Eigenvalues that are lost to rounding are taken for 0, unless they are known to be positive, as
    in a very stiff graph. Those are left unresolved: for a Laplacian, below `q_min`.
    """
    given, labels = operator.given_diagonal, operator.components
    known, n_lost, ceiling = [np.zeros(np.count_nonzero(chosen))], 0, 0.0
    if given is not None:
        known = [given[(chosen & (operator.component_sizes == 1))[labels]]]
    for nodes, values in _eigenvalues(operator, chosen):
        if operator.excess is None:
            values, limits = values[:, 1:], SWAMPED * values[:, -1:]
            is_lost = values <= limits
        else:
            values, limits, is_lost = _rounded(values, operator.excess[nodes], operator.shift)
        known.append(kept := values[~is_lost])
        if kept.size < values.size:
            n_lost += values.size - kept.size
            ceiling = max(ceiling, limits[is_lost.any(axis=1)].max())
    atoms, times = tally(np.concatenate(known))
    spectrum = replace_unchecked(_BLANK, atoms=atoms, multiplicities=times)
    if not n_lost:
        return spectrum
    knots, counts = np.array([0, ceiling]), np.array([0.0, n_lost])
    bounds, stderr = np.array([counts, counts]), np.zeros(2)
    q_min = ceiling if given is None else 0
    return replace(spectrum, knots=knots, counts=counts, bounds=bounds, stderr=stderr, q_min=q_min)


def _rounded(
    values: FloatArray, excess: FloatArray, shift: float
) -> tuple[FloatArray, FloatArray, BoolArray]:
    """Each row without its rounding errors, its resolution, and the positive ones below that."""
    largest = abs(values).max(axis=1, keepdims=True)
    is_small = abs(values) <= SWAMPED * largest
    is_new = np.diff(values, prepend=-np.inf) > SCATTER * largest
    first = np.maximum.accumulate(is_new * np.arange(values.shape[1]), axis=1)
    values = np.where(is_small, 0, np.take_along_axis(values, first, axis=1))
    # A dominant component has at most one zero, and none if some row is strictly dominant.
    is_lost = is_small & (not shift)
    is_lost[:, 0] &= excess.any(axis=1)
    return values, SWAMPED * largest, is_lost


def _eigenvalues(operator: Operator, chosen: BoolArray) -> Iterator[tuple[IntArray, FloatArray]]:
    """Yield the nodes and the eigenvalues of some components of one size, in a row for each."""
    labels, sizes = operator.components, operator.component_sizes
    chosen = chosen & (sizes > 1)
    (nodes,), counts = chosen[labels].nonzero(), np.bincount(sizes[chosen])
    if len(sizes) > 1:
        nodes = nodes[np.lexsort((labels[nodes], sizes[labels[nodes]]))]
    position, done = np.empty(operator.n_nodes, np.int32), 0
    for size in counts.nonzero()[0].tolist():
        end, batch = done + size * int(counts[size]), size * max(1, BATCH_ENTRIES // size**2)
        for first in range(done, end, batch):
            some = nodes[first:end][:batch].reshape(-1, size)
            blocks = dense_blocks(operator.compiled, some.ravel(), position, size)
            if operator.given_diagonal is not None:
                blocks[:, range(size), range(size)] = operator.given_diagonal[some]
            solve = partial(np.linalg.eigvalsh, blocks)
            yield some, np.asarray(solve() if size < UNINTERRUPTED else interruptibly(solve))
        done = end
