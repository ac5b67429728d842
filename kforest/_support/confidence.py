"""From a confidence level to a number of standard errors."""

from statistics import NormalDist


def normal_quantile(confidence: float, *, n_tests: int = 1) -> float:
    """The z such that `n_tests` standard normals all lie in [-z, z] with at least this chance."""
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95, not {confidence!r}")
    return -NormalDist().inv_cdf((1 - confidence) / (2 * n_tests))
