"""Checks on the numbers that users pass as options."""

import math
from numbers import Integral, Real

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
