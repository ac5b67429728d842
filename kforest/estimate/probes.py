"""From the counts that random probes see to the true count.

A vector of random signs sees a count with mean N and a variance of at most 2 N (1 − N / n). It is
that much where the eigenvectors are spread out, and far less where they are localised.
"""

import numpy as np

from kforest._support.typing import FloatArray
from kforest.reconstruction.counting import OUTWARD, Z

SEEN = 1e-3  # of an eigenvalue. Quadrature and rounding leave less than this where there is none
SEEN_SHARE = 1e-8  # and this much more for each eigenvalue there is


def bracket_error(bracket: FloatArray, n: int, roughness: float = 1) -> FloatArray:
    """The error of a bracket's middle.

    That is up to a sixth of its width, as if the bracket were three deviations to each side. It
    grows to the whole width at an end that holds under a twelfth as many eigenvalues.
    """
    width, inside = bracket[1] - bracket[0], np.minimum(bracket[0], n - bracket[1]) + 1
    return np.asarray(width * np.minimum(roughness / 6 + width / inside / 12, 1))


def variance_bound(counts: FloatArray, n: int) -> FloatArray:
    """For one probe. It allows for one eigenvalue that was not seen."""
    return 2 * (counts + 1) * (n - counts + 1) / n


def bonferroni(n_tests: FloatArray | int) -> FloatArray:
    """The standard errors at which so many bounds hold together, at each confidence."""
    return np.asarray(np.sqrt(Z**2 + 2 * np.log(np.maximum(n_tests, 1))))


def least_weight(n_probes: FloatArray | float, z: FloatArray) -> FloatArray:
    """The mean weight that the probes give one eigenvalue is below this as rarely as z says."""
    from scipy.special import gammaincinv, ndtr

    return np.asarray(gammaincinv(n_probes / 2, ndtr(-z)) * 2 / n_probes)


def noisy_band(
    bracket: FloatArray, n: int, n_probes: FloatArray | float, z: FloatArray = Z
) -> FloatArray:
    """Widen a bracket on the mean count of `n_probes` by their noise.

    Such a mean is close to n times a Beta variable, whose arcsine root has a constant variance.
    """
    angle = np.arcsin(np.sqrt(bracket.clip(0, n) / n)) + OUTWARD * z / np.sqrt(2 * n_probes * n)
    skew = (1 - 2 * bracket.clip(0, n) / n) / (2 * n_probes)
    band = n * np.sin(angle.clip(0, np.pi / 2)) ** 2 + OUTWARD * abs(skew)
    # One eigenvalue would show as a χ² variable, which is seldom very small. And any weight at all
    # on one side of t proves an eigenvalue there.
    band[:, 1] *= bracket[1] > least_weight(n_probes, z[:, 0])
    seen = SEEN + SEEN_SHARE * n
    band[:, 0] = np.maximum(band[:, 0], bracket[0] > seen)
    band[:, 1] = np.minimum(band[:, 1], n - (bracket[1] < n - seen))
    return np.asarray(band)
