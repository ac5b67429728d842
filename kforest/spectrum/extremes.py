"""Spectra at the edges of a band, over which any derived quantity is given its range.

The band confines each eigenvalue to an interval. Moving them all down, or all up, bounds whatever
is monotone in them: a quantile, a heat trace, Σ 1/λ. Other quantities are extreme where some move
down and others up, so the eigenvalues also switch sides: once, and in stripes of every width.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from kforest._support.typing import BoolArray, FloatArray
from kforest.reconstruction.counting import FRACTION
from kforest.spectrum.atoms import tally
from kforest.spectrum.distribution import D

N_SWITCHES = 7  # places, evenly spaced in rank, for a single change of sides


def extreme_spectra(spectrum: D, confidence: float) -> Iterator[D]:
    """Yield the spectrum itself, then a few dozen exact ones within its band."""
    lower, upper = spectrum._band_at_knots(confidence)
    yield spectrum
    if not len(spectrum.knots):
        return
    lower, upper = np.ceil(lower - FRACTION), np.floor(upper + FRACTION)
    # The eigenvalues of a group of ranks share their interval.
    ends = np.unique(np.r_[0, lower, upper, spectrum.counts[-1]])
    knots = np.r_[-np.inf, spectrum.knots, spectrum.knots[-1]].clip(spectrum._floor)
    least = knots[np.searchsorted(upper, ends[1:])]
    most = knots[np.searchsorted(lower, ends[1:]) + 1]
    times = np.append(spectrum.multiplicities, np.diff(ends))
    exact = type(spectrum)(atoms=[0], multiplicities=[1], laplacian=spectrum.laplacian)  # type: ignore[arg-type]

    def choose(is_high: BoolArray | bool) -> D:
        values = np.append(spectrum.atoms, np.where(is_high, most, least))
        atoms, multiplicities = tally(values, times)
        return replace(exact, atoms=atoms, multiplicities=multiplicities, method=spectrum.method)

    lowest, highest = choose(False), choose(True)
    yield from (lowest, highest)
    groups = np.arange(len(least))
    stripes = (groups >> bit & 1 == 1 for bit in range(len(groups).bit_length()))
    switches = (ends[1:] > at for at in np.linspace(0, ends[-1], N_SWITCHES + 2)[1:-1])
    for pattern in *stripes, *switches:
        yield from (choose(pattern), choose(~pattern))

    # A narrow window may hold all the eigenvalues that could lie in it, which no pattern tries.
    for up_to_b, below_a in (lowest, highest), (highest, lowest):
        crowded = copy(spectrum)
        vars(crowded)["count"] = partial(_count, up_to_b, below_a, spectrum)
        yield crowded


def _count(up_to_b: D, below_a: D, spectrum: D, a: ArrayLike, b: ArrayLike) -> FloatArray:
    count = below_a.count(a, b) + spectrum.n_nodes * (up_to_b.cdf(b) - below_a.cdf(b))
    return np.maximum(count.round(), spectrum._count_of_atoms(a, b))
