"""What the diagonal and the row sums alone say of q + A."""

from dataclasses import replace

import numpy as np

from kforest._support.typing import FloatArray
from kforest.elimination.factor import CANCELLED, NotDefinite
from kforest.graph import Operator

LOST_TO_SHIFT = 1024  # times a diagonal entry: a greater shift rounds away over three of its digits


def unscaled_diagonal(operator: Operator, q: float) -> FloatArray:
    """The diagonal of q + A before the masses scale it."""
    return operator.degrees + q * operator.masses


def without_shift(operator: Operator, q: float) -> tuple[Operator, float]:
    """Return an A and a q whose sum is q plus the user's matrix.

    An operator holds that matrix plus a shift, which is mostly just taken off q. Where it would
    round the diagonal's digits away, A is rebuilt from the diagonal as it was given.
    """
    if q >= operator.shift or not operator.shift:
        return operator, q - operator.shift
    assert operator.given_diagonal is not None
    if (least := (diagonal := operator.given_diagonal + q).min()) <= 0:
        raise NotDefinite("an entry of its diagonal is not positive")
    if operator.shift < LOST_TO_SHIFT * least:
        return operator, q - operator.shift
    degrees = diagonal * operator.masses
    excess = degrees - abs(operator.adjacency).sum(axis=1)
    return replace(operator, degrees=degrees, diagonal=diagonal, excess=excess, shift=0.0), 0.0


def is_dominant(operator: Operator, q: float) -> bool:
    """Whether q + A is diagonally dominant, and strictly so somewhere in each component.

    It is then positive definite, and walks stop. Raise `NotDefinite` where it plainly is not.
    """
    if q > 0 and not operator.shift:
        return True
    if operator.excess is None:
        raise NotDefinite("a Laplacian has the eigenvalue 0, so q must be positive")
    stops = operator.excess + q * operator.masses
    # What rounding can leave where terms of both signs cancel.
    noise = CANCELLED * operator.degrees * bool(operator.shift or q < 0 or stops.min() < 0)
    if np.any(unscaled_diagonal(operator, q) <= noise):
        raise NotDefinite("an entry of its diagonal is not positive")
    all_stop = bool(np.bincount(operator.components, stops - noise).min() > 0)
    if not (all_stop or operator.is_signed):
        raise NotDefinite("the entries of a connected component do not have a positive sum")
    return all_stop and bool(np.all(stops >= -noise))
