"""What every measurement is given."""

from dataclasses import dataclass

import numpy as np

from kforest.graph import Operator
from kforest.sampling.parallel import Workers


@dataclass(frozen=True)
class Job:
    """The operator to measure, with the options of the call. `q_min` is in the operator's unit."""

    operator: Operator
    effort: float
    q_min: float | None
    rng: np.random.Generator
    workers: Workers
