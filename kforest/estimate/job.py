"""What every measurement is given, and where it puts what it finds."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from kforest._support.typing import FloatArray
from kforest.elimination.condensation import Level
from kforest.estimate import choices, costs
from kforest.estimate.gauss import GaussRule
from kforest.graph import Operator
from kforest.graph.operator import LEAST_DIAGONAL
from kforest.reconstruction.counting import Counts, Ends
from kforest.reconstruction.measurement import Measurement
from kforest.sampling.parallel import Workers

LEAST_EIGENVALUE = 1e5 * LEAST_DIAGONAL  # scaling may have raised smaller ones
ROUND_DIGITS = 4  # significant ones: repeated eigenvalues are mostly such numbers as 1, 2 or 1.5
CLEARANCE = 0.01  # relative, below Gershgorin's bound, which an eigenvalue may attain


@dataclass(frozen=True)
class Job:
    """A level, whose operator's spectrum lies in [0, 1], and the options of the call.

    Attributes
    ----------
    budget : float
        The work to spend, in the cost model's seconds.
    low, high : float
        The range of eigenvalues that is wanted.
    least : float
        On the user's axis, no eigenvalue is less.
    q_min : float or None
        How far down the user wants forests to go, whatever that costs.
    """

    level: Level
    effort: float
    q_min: float | None
    rng: np.random.Generator
    workers: Workers
    budget: float = 0
    low: float = 0
    high: float = 1
    least: float = 0

    def on(self, operator: Operator) -> "Job":
        """This job for all the positive eigenvalues of an operator in the user's unit."""
        operator = operator.scaled()
        low, high = max(operator.lower_edge, LEAST_EIGENVALUE), operator.upper_edge
        if not operator.is_laplacian:
            low *= 1 - CLEARANCE
        q_min = self.q_min and self.q_min / operator.unit
        return replace(self, level=Level(operator), q_min=q_min, low=low, high=high)

    def for_user(self, t: FloatArray) -> FloatArray:
        """These points on the user's axis."""
        points = t.clip(0, self.high) * self.operator.unit - self.operator.shift
        return np.asarray(points.clip(self.least))

    def simplest(self, t: FloatArray, tolerance: FloatArray | float) -> FloatArray:
        """Move each point by up to `tolerance`, if the user then sees 0 or a round number."""
        unit, shift = self.operator.unit, self.operator.shift
        values = t * unit - shift
        for digits in reversed(range(ROUND_DIGITS)):
            short = np.array([float(f"{value:.{digits}e}") for value in values])
            values = np.where(abs(short - values) <= tolerance * unit, short, values)
        return np.asarray((values * (abs(values) > tolerance * unit) + shift) / unit)

    def widths(self, t: FloatArray) -> FloatArray:
        """Of the cells between these points: relative, plus absolute if it is no Laplacian."""
        absolute = 0 if self.operator.is_laplacian else t / self.operator.mean_eigenvalue
        return np.asarray(np.diff(np.log(t) + absolute))

    @property
    def operator(self) -> Operator:
        return self.level.operator

    @property
    def suits_one_run(self) -> bool:
        return self.level.is_original and choices.suits_one_run(self.operator, self.budget)

    @property
    def n_positive(self) -> int:
        return self.operator.size - self.operator.n_zero


@dataclass
class Findings:
    """What is known of the original operator's `n` positive eigenvalues, besides the `repeated`.

    Attributes
    ----------
    parts : list of Counts
        The most trusted first.
    for_model : list of Measurement
        What the model would fit beside the loops, if a measurement has said that it `needs_model`.
    rule : GaussRule or None
        That of the plain steps that served the original operator, whose moments it would fit too.
    ends : (float, float)
        Guesses at the least and the largest eigenvalue.
    spent, bottom : float
        The work done on the latest level, and below what it leaves something to find; else 0.
    """

    n: int
    parts: list[Counts] = field(default_factory=list)
    repeated: FloatArray = field(default_factory=lambda: np.empty(0))
    for_model: list[Measurement] = field(default_factory=list)
    needs_model: bool = False
    rule: GaussRule | None = None
    ends: Ends = (0, np.inf)
    spent: float = 0
    bottom: float = 0

    def add(
        self,
        counts: Counts,
        level: Level,
        *,
        bounds_only: bool = False,
        to_fit: Literal["none", "few", "all"] = "none",
    ) -> None:
        """Take in counts of a level's eigenvalues. With `bounds_only`, the model estimates them.

        The model fits all of them if their errors are independent, and else a few at most.
        """
        counts, errors = _translated(counts, level)
        if not len(counts.t):
            return
        blurred = counts.blurred(errors, self.n)
        self.parts.append(blurred.as_bounds() if bounds_only else blurred)
        if to_fit != "none":
            most = None if to_fit == "all" else costs.FITTED_COUNTS
            self.for_model.append(Measurement.of(counts, errors, most))


def _translated(counts: Counts, level: Level) -> tuple[Counts, FloatArray]:
    """The counts for which the level stands, and how far off each may be in log t."""
    limit = level.threshold / level.scale / costs.LEAST_SEPARATION
    if not level.is_original and level.operator.upper_edge <= counts.t[-1] < limit:
        counts = counts.flat_to(limit)  # none of its eigenvalues is left, so the original has a gap
    counts = counts.between(0, limit)
    t, errors = level.original(counts.t)
    source = counts.source + ("" if level.is_original else ", condensation")
    return replace(counts, t=t, q_min=counts.q_min * level.scale, source=source), errors
