"""What the diagonal and the row sums alone say of q + A."""

import numpy as np

from kforest.elimination.factor import CANCELLED, NotDefinite
from kforest.graph import Operator


def is_dominant(operator: Operator, q: float) -> bool:
    """Whether q + A is diagonally dominant, and strictly so somewhere in each component.

    It is then positive definite, and walks stop. Raise `NotDefinite` where it plainly is not.
    """
    if q > 0 and not operator.shift:
        return True
    if operator.excess is None:
        raise NotDefinite("a Laplacian has the eigenvalue 0, so q must be positive")
    masses = operator.masses
    stops = operator.excess + q * masses
    # The excess was rounded if a shift was added to it, and q may cancel it.
    noise = CANCELLED * operator.degrees * bool(operator.shift or q < 0)
    if np.any(operator.degrees + q * masses <= noise):
        raise NotDefinite("an entry of its diagonal is not positive")
    all_stop = bool(np.bincount(operator.components, stops - noise).min() > 0)
    if not (all_stop or operator.is_signed):
        raise NotDefinite("the entries of a connected component do not have a positive sum")
    return all_stop and bool(np.all(stops >= -noise))
