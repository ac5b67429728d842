"""Checks on the numbers that users pass as options."""

import math
from numbers import Integral, Real
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from kforest._support.typing import FloatArray


def positive(name: str, value: float) -> float:
    if not isinstance(value, float | int | Real):
        raise TypeError(f"{name} must be one number, not {value!r}")
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {value}")
    return float(value)


def whole(name: str, value: int, most: float = math.inf) -> int:
    if not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not 1 <= value <= most:
        allowed = "at least 1" if most == math.inf else f"between 1 and {most}"
        raise ValueError(f"{name} must be {allowed}, not {value}")
    return int(value)


def vector(name: str, values: ArrayLike) -> FloatArray:
    """Return a copy of one number or a sequence of them, as a 1-D array."""
    try:
        array = np.array(values, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a number or numbers, not {values!r}") from None
    if array.ndim > 1 or array.size == 0:
        raise ValueError(f"{name} must be a number or a 1-D sequence, not of shape {array.shape}")
    return array


def normal_quantile(confidence: float, *, n_tests: int = 1) -> float:
    """The z such that `n_tests` standard normals all lie in [-z, z] with at least this chance."""
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95, not {confidence!r}")
    return -NormalDist().inv_cdf((1 - confidence) / (2 * n_tests))
