"""What must hold of a spectrum's fields, whether they come from an estimator or from a file."""

from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from kforest._support.typing import Laplacian


def checked_fields(
    *, q_min: float, method: str, laplacian: str, **given: ArrayLike
) -> dict[str, Any]:
    """The fields as plain scalars and read-only copies, or a `ValueError` that says what is off."""
    arrays = {name: np.array(value, dtype=np.float64) for name, value in given.items()}
    atoms, multiplicities = arrays["atoms"], arrays["multiplicities"]
    knots, counts = arrays["knots"], arrays["counts"]
    for name, array in arrays.items():
        length = atoms.size if name in ("atoms", "multiplicities") else knots.size
        shape = (2, length) if name == "bounds" else (length,)
        _require(array.shape == shape, f"{name} must have shape {shape}, not {array.shape}")
        _require(np.isfinite(array).all(), f"{name} must be finite")
        _require(name == "bounds" or np.all(array >= 0), f"{name} must not be negative")

    total = counts[-1].round() if counts.size else 0.0
    rounding = 1e-9 * total
    _require(np.all(np.diff(atoms) > 0), "atoms must be distinct and ascending")
    _require(np.all(multiplicities == multiplicities.round()), "multiplicities must be integers")
    _require(np.all(np.diff(knots) >= 0), "knots must ascend")
    _require(np.all(np.diff(counts) >= -rounding), "counts must ascend")
    if counts.size:
        _require(counts[0] <= rounding, "counts must start at 0")
        _require(abs(counts[-1] - total) <= rounding, "counts must end at a whole number")
        counts[:] = np.minimum(np.maximum.accumulate(counts), total)
        counts[[0, -1]] = 0, total
    _require(1 <= multiplicities.sum() + total < 2**53, "eigenvalues must number 1 to 2**53")
    _require(0 <= q_min < np.inf, "q_min must be finite and not negative")
    _require(laplacian in get_args(Laplacian), f"laplacian must be one of {get_args(Laplacian)}")

    arrays["multiplicities"] = multiplicities.astype(np.int64)
    for array in arrays.values():
        array.flags.writeable = False
    return {**arrays, "q_min": float(q_min), "method": str(method), "laplacian": str(laplacian)}


def _require(holds: bool | np.bool_, message: str) -> None:
    if not holds:
        raise ValueError(f"a spectrum's {message}")
