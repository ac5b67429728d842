"""The spectrum of a graph, from the spectra of its parts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kforest.reconstruction.counting import CONFIDENCES, linear_band, sources
from kforest.spectrum.atoms import tally
from kforest.spectrum.result import Spectrum


def union(parts: Sequence[Spectrum]) -> Spectrum:
    """All the eigenvalues of `parts`. Their bands add up."""
    if len(parts) == 1:
        return parts[0]
    atoms, multiplicities = tally(
        np.concatenate([part.atoms for part in parts]),
        np.concatenate([part.multiplicities for part in parts]),
    )
    estimated = [part for part in parts if len(part.knots)]
    return replace(
        _sum(estimated) if len(estimated) > 1 else (estimated or parts)[0],
        atoms=atoms,
        multiplicities=multiplicities,
        laplacian=parts[0].laplacian if all(part.laplacian for part in parts) else None,
        q_min=max(part.q_min for part in parts),
        measurements=sources(part.measurements for part in parts),
    )


def _sum(parts: Sequence[Spectrum]) -> Spectrum:
    """Each knot stands twice, with the counts just below it and at it."""
    t = np.unique(np.concatenate([part.knots for part in parts]))
    counts = sum(np.c_[part._estimated_below(t), part._estimated_up_to(t)] for part in parts)
    bands = [[part._band_between_knots(t, level) for level in CONFIDENCES] for part in parts]
    band = np.sum(bands, axis=0).repeat(2, axis=2)
    band[:, 0, ::2] = np.pad(band[:, 0, :-2:2], [(0, 0), (1, 0)])
    bounds, stderr = linear_band(band)
    return replace(
        parts[0], knots=t.repeat(2), counts=np.ravel(counts), bounds=bounds, stderr=stderr
    )
