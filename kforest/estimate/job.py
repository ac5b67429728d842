"""What every measurement is given."""

from dataclasses import dataclass

import numpy as np

from kforest.graph import Operator
from kforest.sampling.parallel import Workers


@dataclass(frozen=True)
class Job:
    """An operator whose spectrum lies in [0, 1], and the options of the call.

    Attributes
    ----------
    budget : float
        The work to spend, in the cost model's seconds.
    low, high : float
        The range of eigenvalues that is wanted.
    q_min : float or None
        How far down the user wants forests to go, whatever that costs.
    """

    operator: Operator
    effort: float
    q_min: float | None
    rng: np.random.Generator
    workers: Workers
    budget: float = 0
    low: float = 0
    high: float = 1

    @property
    def n_positive(self) -> int:
        """The number of eigenvalues that are left to find."""
        return self.operator.size - self.operator.n_zero
