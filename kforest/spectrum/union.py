"""The spectrum of a graph, from the spectra of its parts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kforest._support.typing import FloatArray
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
    t = np.unique(np.concatenate([part.knots for part in parts]))
    counts = np.sum([[part._estimated_below(t), part._estimated_up_to(t)] for part in parts], 0)
    bands = [[part._band_between_knots(t, level) for level in CONFIDENCES] for part in parts]
    return _with_steps(parts[0], t, counts, np.sum(bands, axis=0))


def blurred(spectrum: Spectrum, error: Callable[[FloatArray], FloatArray]) -> Spectrum:
    """The same estimate, if an eigenvalue at t may be off by `error(t)`. No atom stays one."""
    own, n = np.append(spectrum.atoms, spectrum.knots), spectrum.n_nodes
    t = np.unique([own - error(own), own, own + error(own)])
    up_to = spectrum.count(-np.inf, t)
    band = [
        [
            n * spectrum.cdf_interval(t - error(t), confidence=level)[0],
            n * spectrum.cdf_interval(t + error(t), confidence=level)[1],
        ]
        for level in CONFIDENCES
    ]
    counts = np.array([up_to - spectrum.count(t, t), up_to])
    return _with_steps(spectrum, t, counts, np.array(band), atoms=t[:0], multiplicities=t[:0])


def _with_steps(
    spectrum: Spectrum, t: FloatArray, counts: FloatArray, band: FloatArray, **changes: Any
) -> Spectrum:
    """Each knot stands twice, for the two rows of `counts`: those just below it and those at it."""
    band = band.repeat(2, axis=2)
    band[:, 0, ::2] = np.pad(band[:, 0, :-2:2], [(0, 0), (1, 0)])
    bounds, stderr = linear_band(band)
    counts = np.maximum.accumulate(counts.T.ravel())
    return replace(
        spectrum, knots=t.repeat(2), counts=counts, bounds=bounds, stderr=stderr, **changes
    )
