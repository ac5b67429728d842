"""Exactly known eigenvalues, and when two of them are the same."""

import numpy as np
from numpy.typing import ArrayLike

from kforest._support.typing import FloatArray, IntArray

# Shares of the largest eigenvalue in size. A dense solver's rounding swamps an eigenvalue below the
# first, and opens gaps of up to the second in a repeated one.
SWAMPED, SCATTER = 1e-13, 1e-14
SAME = 1e-10  # relatively: room for the rounding of an eigenvalue far below the largest


def relative_tolerance(least: float, most: float) -> float:
    """Within which two eigenvalues are one. It is less in a narrow spectrum far from 0."""
    width, size = most - least, max(-least, most)
    return SAME if width >= size else max(SAME * width / size, SCATTER)


def tally(
    values: ArrayLike, multiplicities: ArrayLike | None = None
) -> tuple[FloatArray, IntArray]:
    """Sort eigenvalues and merge those that differ only by rounding.

    Parameters
    ----------
    values : array_like
        Eigenvalues in any order.
    multiplicities : array_like of int, optional
        How often each occurs; once by default.

    Returns
    -------
    atoms, multiplicities : ndarray
        The distinct values that occur, ascending, and how often.

    Examples
    --------
    >>> tally([1.0, 3.0, 1.0 + 2e-16, -2.0])
    (array([-2.,  1.,  3.]), array([1, 2, 1]))
    """
    atoms = np.asarray(values, dtype=np.float64).ravel() + 0.0  # a copy, without -0.0
    if not np.isfinite(atoms).all():
        raise ValueError("eigenvalues must be finite")
    if multiplicities is None:
        atoms.sort()
        below = np.arange(len(atoms) + 1, dtype=np.int64)
    else:
        times = np.broadcast_to(np.asarray(multiplicities, dtype=np.int64), atoms.shape)
        order = np.argsort(atoms)
        order = order[times[order] != 0]
        atoms, below = atoms[order], np.append(0, times[order].cumsum())

    gaps, is_cut = atoms[1:] - atoms[:-1], np.ones(len(below), bool)
    tolerance = relative_tolerance(float(atoms[0]), float(atoms[-1])) if len(atoms) else 0
    is_cut[1:-1] = gaps > tolerance * abs(atoms[1:])
    (cuts,) = is_cut.nonzero()
    # A long chain of close values is a crowded stretch of the spectrum, not one eigenvalue.
    least = atoms[cuts[:-1]]
    crowded = atoms[cuts[1:] - 1] - least > 2 * tolerance * abs(least)
    if np.count_nonzero(crowded):
        is_cut[1:-1] |= crowded.repeat(np.diff(cuts))[1:] & (gaps > 0)
        (cuts,) = is_cut.nonzero()
    first, after = cuts[:-1], cuts[1:]
    return atoms[(first + after - 1) // 2], below[after] - below[first]
