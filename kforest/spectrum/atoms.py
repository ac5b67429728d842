"""Exactly known eigenvalues, and when two of them are the same."""

import numpy as np
from numpy.typing import ArrayLike

from kforest._support.typing import FloatArray, IntArray

# Eigenvalues this close, relative to their size, differ only by a dense solver's rounding.
ROUNDING = 1e-10


def tally(
    values: ArrayLike, multiplicities: ArrayLike | None = None
) -> tuple[FloatArray, IntArray]:
    """Sort eigenvalues and merge those that differ only by rounding.

    Parameters
    ----------
    values : array_like
        Eigenvalues in any order. Negative ones are rounded zeros.
    multiplicities : array_like of int, optional
        How often each occurs; once by default.

    Returns
    -------
    atoms, multiplicities : ndarray
        The distinct values that occur, ascending, and how often.

    Examples
    --------
    >>> tally([1.0, 3.0, 1.0 + 2e-16, -1e-17])
    (array([0., 1., 3.]), array([1, 2, 1]))
    """
    atoms = np.maximum(np.asarray(values, dtype=np.float64).ravel(), 0.0)
    if not np.isfinite(atoms).all():
        raise ValueError("eigenvalues must be finite")
    times = np.asarray(1 if multiplicities is None else multiplicities, dtype=np.int64)
    times = np.broadcast_to(times, atoms.shape)
    order = np.argsort(atoms)
    order = order[times[order] != 0]
    atoms, times = atoms[order], times[order]

    gaps = np.diff(atoms, prepend=-np.inf)
    first = np.flatnonzero(gaps > ROUNDING * atoms)
    sizes = np.diff(first, append=len(atoms))
    # A long chain of close values is a crowded stretch of the spectrum, not one eigenvalue.
    crowded = atoms[first + sizes - 1] > atoms[first] * (1 + 2 * ROUNDING)
    first = np.flatnonzero(gaps > np.repeat(~crowded, sizes) * ROUNDING * atoms)
    middle = first + (np.diff(first, append=len(atoms)) - 1) // 2
    return atoms[middle], np.add.reduceat(times, first)
