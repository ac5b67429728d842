"""From the counts that random probes see to the true count.

A vector of random signs sees a count with mean N and a variance of at most 2 N (1 − N / n). It is
that much where the eigenvectors are spread out, and far less where they are localised.
"""

import numpy as np

from kforest._kernels.lanczos import SingleGraph
from kforest._support.typing import FloatArray
from kforest.graph import Operator
from kforest.reconstruction.counting import OUTWARD, Z

# How far single precision can move an eigenvalue of a matrix of norm 1, with room for long rows.
ROUNDING = 1e-6
SEEN = 1e-3  # of an eigenvalue. Quadrature and rounding leave less than this where there is none


def single_precision(operator: Operator) -> SingleGraph:
    components = operator.components
    if operator.active is not None:
        is_active = np.zeros(len(operator.component_sizes), bool)
        is_active[components[operator.active]] = True
        components = (np.cumsum(is_active, dtype=np.int32) - 1).clip(0)[components]
    return SingleGraph(operator.compiled, components)


def variance_bound(counts: FloatArray, n: int) -> FloatArray:
    """For one probe. It allows for one eigenvalue that was not seen."""
    return 2 * (counts + 1) * (n - counts + 1) / n


def noisy_band(
    bracket: FloatArray, n: int, n_probes: FloatArray | float, z: FloatArray = Z
) -> FloatArray:
    """Widen a bracket on the mean count of `n_probes` by their noise.

    Such a mean is close to n times a Beta variable, whose arcsine root has a constant variance.
    """
    angle = np.arcsin(np.sqrt(bracket.clip(0, n) / n)) + OUTWARD * z / np.sqrt(2 * n_probes * n)
    skew = (1 - 2 * bracket.clip(0, n) / n) / (2 * n_probes)
    band = n * np.sin(angle.clip(0, np.pi / 2)) ** 2 + OUTWARD * abs(skew)
    # Any weight at all on one side of t proves an eigenvalue there.
    band[:, 0] = np.maximum(band[:, 0], bracket[0] > SEEN + 1e-8 * n)
    band[:, 1] = np.minimum(band[:, 1], n - (bracket[1] < n - SEEN - 1e-8 * n))
    return np.asarray(band)
