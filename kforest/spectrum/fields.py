"""What the fields of a spectrum must satisfy, whether a user gives them or a file does."""

from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from kforest._support.typing import Laplacian

SLACK = 1e-9  # of the total: how far rounding may have moved a count


def checked_fields(
    *, q_min: float, method: str, laplacian: str | None, measurements: str = "", **given: ArrayLike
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
        is_signed = name in ("atoms", "knots", "bounds")
        _require(is_signed or np.all(array >= 0), f"{name} must not be negative")

    total = counts[-1].round() if counts.size else 0.0
    rounding = SLACK * total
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
    kinds = (*get_args(Laplacian), None)
    laplacian = str(laplacian) if laplacian else None  # a file holds None as empty text
    _require(laplacian in kinds, f"laplacian must be one of {kinds}")

    arrays["multiplicities"] = multiplicities.astype(np.int64)
    for array in arrays.values():
        array.flags.writeable = False
    texts = {"method": str(method), "laplacian": laplacian, "measurements": str(measurements)}
    return {**arrays, **texts, "q_min": float(q_min)}


def _require(holds: bool | np.bool_, message: str) -> None:
    if not holds:
        raise ValueError(f"a spectrum's {message}")
