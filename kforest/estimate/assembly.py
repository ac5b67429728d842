"""From what the measurements found to a `Spectrum`."""

from dataclasses import replace

import numpy as np

from kforest._support.typing import FloatArray
from kforest.estimate.inertia import NEAREST
from kforest.estimate.job import LEAST_EIGENVALUE, Findings, Job
from kforest.reconstruction.counting import Counts, combine, linear_band, sources, whole
from kforest.spectrum import Spectrum, tally


def assembled(job: Job, found: Findings, known: FloatArray, known_by: str) -> Spectrum:
    """The `known` eigenvalues, and the others as all the counts together have them."""
    unit, source = job.operator.unit, sources([*(part.source for part in found.parts), known_by])
    known = np.append(known, job.for_user(found.repeated))
    if found.n <= 0:
        return replace(Spectrum.from_eigenvalues(known), measurements=source)
    low, high = job.low if job.low > LEAST_EIGENVALUE else 0, job.high * (1 + NEAREST)
    counts = whole(combine(found.parts, found.n, low, high, found.ends))
    q_min = min(max(counts.q_min, counts.t[counts.band[0, 1] == 0].max()), job.q_min or 1)
    t, q_min = job.for_user(counts.t), 0 if job.operator.shift else q_min
    return as_spectrum(known, replace(counts, t=t, q_min=q_min * unit, source=source))


def as_spectrum(known: FloatArray, counts: Counts) -> Spectrum:
    bounds, stderr = linear_band(counts.band)
    atoms, multiplicities = tally(known)
    return Spectrum(
        atoms=atoms,
        multiplicities=multiplicities,
        knots=counts.t,
        counts=counts.estimate,
        bounds=bounds,
        stderr=stderr,
        q_min=counts.q_min,
        laplacian=None,
        measurements=counts.source,
    )
