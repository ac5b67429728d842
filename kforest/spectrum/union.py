"""The spectrum of a graph, from the spectra of its parts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kforest._support.typing import FloatArray
from kforest.spectrum.atoms import tally
from kforest.spectrum.result import Spectrum


def union(parts: Sequence[Spectrum]) -> Spectrum:
    """All the eigenvalues of `parts`, whose errors are independent."""
    if len(parts) == 1:
        return parts[0]
    atoms, multiplicities = tally(
        np.concatenate([part.atoms for part in parts]),
        np.concatenate([part.multiplicities for part in parts]),
    )
    knots = np.unique(np.concatenate([part.knots for part in parts]))
    total = sum((_at(knots, part) for part in parts if len(part.knots)), np.zeros((4, len(knots))))
    return replace(
        parts[0],
        atoms=atoms,
        multiplicities=multiplicities,
        knots=knots,
        counts=total[0],
        bounds=total[1:3],
        stderr=np.sqrt(total[3]),
        q_min=max(part.q_min for part in parts),
    )


def _at(knots: FloatArray, part: Spectrum) -> FloatArray:
    """The part's counts, bounds and variance. Beyond its own knots its count is certain."""
    rows = [part.counts, *part.bounds, part.stderr**2]
    ends = [part.counts[-1]] * 3 + [0]
    return np.array(
        [np.interp(knots, part.knots, row, right=end) for row, end in zip(rows, ends, strict=True)]
    )
