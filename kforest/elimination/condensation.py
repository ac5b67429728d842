"""A smaller operator with nearly the same low eigenvalues, and none of the stiff high ones."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kforest._kernels.condense import eliminable_diagonal, eliminate, independent_set
from kforest._support.typing import FloatArray
from kforest.graph import Operator
from kforest.graph.operator import Couplings
from kforest.sampling.driver import draw_key

# Bounds on the relative error of an eigenvalue t, measured on meshes in 2 and 3 dimensions, roads
# and nearest-neighbour graphs, with equal and with log-normal weights.
LUMPING_ERROR = 0.5  # times t / threshold
SAMPLING_ERROR = 0.04  # times the root of the sampled cliques for each node

MAX_GROWTH = 1.6  # of the edges. They peak below this on a mesh, and grow for ever on an expander


@dataclass(frozen=True)
class Level:
    """An operator that stands for another, at eigenvalues well below `threshold`.

    Attributes
    ----------
    scale : float
        An eigenvalue of `operator`, times this, is one of the other's.
    threshold : float
        The least diagonal entry of a node when it was eliminated, in the other's unit.
    sampled : float
        The number of cliques that were sampled, each counted by its share of random weight.
    """

    operator: Operator
    scale: float = 1.0
    threshold: float = np.inf
    sampled: float = 0.0

    def relative_error(self, t: FloatArray) -> FloatArray:
        """How far in log t the two operators' eigenvalues near t may lie apart."""
        share = self.sampled / (self.sampled + self.operator.size)
        return np.asarray(LUMPING_ERROR * t / self.threshold + SAMPLING_ERROR * np.sqrt(share))

    @property
    def stiffness(self) -> float:
        """The largest diagonal entry that condensing could remove."""
        return float(eliminable_diagonal(self.operator.compiled).max()) * self.scale


def condense(
    level: Level, threshold: float, max_entries: float, rng: np.random.Generator
) -> Level:
    """Eliminate nodes whose diagonal is above `threshold`.

    Each round takes an independent set, so that its cliques do not interact. The rounds end early
    once they have read `max_entries`, or if the edges multiply.
    """
    operator, least, sampled, n_read = level.operator, level.threshold, level.sampled, 0.0
    while n_read < max_entries and operator.n_edges <= MAX_GROWTH * level.operator.n_edges:
        diagonal = eliminable_diagonal(operator.compiled) * level.scale
        candidates = np.flatnonzero(diagonal > threshold).astype(np.int32)
        if not len(candidates):
            break
        # The stiffest go first, by octaves. Within one, the nodes' own order keeps locality.
        octaves = np.frexp(diagonal[candidates] / threshold)[1].astype(np.int16)
        chosen = independent_set(operator.compiled, candidates[np.argsort(-octaves, kind="stable")])
        is_kept, masses = ~chosen & (operator.diagonal > 0), operator.masses
        labels = np.where(is_kept, np.cumsum(is_kept, dtype=np.int32) - 1, np.int32(-1))
        *rows, degrees, share = eliminate(operator.compiled, labels, masses, draw_key(rng))
        n_read += 2 * operator.n_edges + operator.n_nodes
        least, sampled = min(least, diagonal[chosen].min()), sampled + share
        operator = Operator(Couplings(*rows), degrees, degrees / masses[is_kept])  # type: ignore
    if operator is level.operator or not operator.n_edges:
        return Level(operator, level.scale, least, sampled)
    operator = operator.scaled()
    return Level(operator, level.scale * operator.unit, least, sampled)
