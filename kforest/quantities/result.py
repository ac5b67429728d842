"""A number, or an array of them, with its standard error."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from kforest._support.options import normal_quantile
from kforest._support.typing import IntArray

Value: TypeAlias = Any  # a float or an array of them, as the question was


@dataclass(frozen=True, eq=False)
class Estimate:
    """A sampled value with its standard error, or an exact one.

    Attributes
    ----------
    value, stderr : float or ndarray
    n_samples : int or ndarray
        The number of forests or random probes behind it, for each q if there are several. It is 0,
        as is `stderr`, where the value is exact.
    converged : bool or None
        Whether the standard errors meet `rtol`; None where no tolerance applies.
    sampled : {"forests", "probes", "samples"}
        What `n_samples` counts. The last is for some of each, at different q.

    Examples
    --------
    >>> import kforest as kf
    >>> kf.Estimate(12.34567, 0.021, 400, True)
    <Estimate 12.346 ± 0.021 from 400 forests>
    """

    value: Value
    stderr: Value
    n_samples: int | IntArray
    converged: bool | None
    sampled: str = "forests"

    def interval(self, confidence: float = 0.95) -> tuple[Value, Value]:
        """Return the ends of the normal confidence interval, for each value on its own."""
        margin = normal_quantile(confidence) * self.stderr
        return self.value - margin, self.value + margin

    def __repr__(self) -> str:
        if np.ndim(self.value):
            head = f"of {np.size(self.value):,} values"
        elif self.stderr:
            ratio = max(abs(self.value) / self.stderr, 1)
            head = f"{self.value:.{min(int(math.log10(ratio)) + 3, 17)}g} ± {self.stderr:.2g}"
        else:
            head = f"{self.value:.12g}"
        if not np.any(self.stderr):
            return f"<Estimate {head}, exact>"
        shortfall = ", short of rtol" if self.converged is False else ""
        return f"<Estimate {head} from {np.sum(self.n_samples):,} {self.sampled}{shortfall}>"


def exact(value: Value) -> Estimate:
    if np.ndim(value):
        return Estimate(value, np.zeros_like(value), 0, True)
    return Estimate(float(value), 0.0, 0, True)
