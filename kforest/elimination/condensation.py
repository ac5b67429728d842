"""A smaller operator with nearly the same low eigenvalues, and none of the stiff high ones.

A node with a large diagonal entry is eliminated. Its mass is lumped onto its neighbours, and the
clique that would join them is replaced by a few sampled edges.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kforest._kernels.condense import eliminable_diagonal, eliminate, independent_set
from kforest._support.typing import FloatArray
from kforest.graph import Operator
from kforest.graph.operator import LEAST_DIAGONAL, Couplings, renumbered
from kforest.sampling.driver import draw_key

# Lumping and sampling both lower an eigenvalue t. Each is corrected by its typical size in log t,
# and allowed to be off by about as much, as measured on meshes in two and three dimensions, roads
# and nearest-neighbour graphs, with equal and with log-normal weights.
LUMPING_BIAS = 1.0  # times t × relaxation
SAMPLING_BIAS = 1.2  # times the variance
# Sampling also scatters log t, by √variance times the first of these plus the second over √nodes.
SAMPLING_NOISE, SMALL_GRAPH_NOISE = 0.3, 10

OVERSHOOT = 1.5  # times the threshold, may stay: the last few nodes would each cost a round
MAX_EDGE_RATIO = 1.4  # to the first edges. A mesh peaks below this, and an expander grows for ever


@dataclass(frozen=True)
class Level:
    """An operator that stands for another, at eigenvalues well below `threshold`.

    Attributes
    ----------
    scale : float
        An eigenvalue of `operator`, times this, is one of the other's.
    threshold : float
        The least diagonal entry of a node when it was eliminated, or 1 / `relaxation` if that is
        less, in the other's unit.
    variance : float
        That of the sampled cliques for each node, relative to its degree squared, over all rounds.
    relaxation : float
        Σ mass / diagonal over the eliminated nodes, for each unit of mass: the time that a walk
        spent on them, which lumping ignores.
    """

    operator: Operator
    scale: float = 1.0
    threshold: float = np.inf
    variance: float = 0.0
    relaxation: float = 0.0

    @property
    def is_original(self) -> bool:
        return bool(self.threshold == np.inf)

    def original(self, t: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Where the other operator's eigenvalues are, and how far off in log t they may be."""
        t = t * self.scale
        lumping, sampling = LUMPING_BIAS * t, SAMPLING_BIAS * self.variance
        bias = lumping * self.relaxation + sampling
        # A localised eigenvector may feel more than the mean relaxation, up to 1 / threshold.
        error = lumping * np.sqrt(self.relaxation / self.threshold) + sampling
        noise = SAMPLING_NOISE + SMALL_GRAPH_NOISE / np.sqrt(self.operator.size)
        return t * np.exp(bias), error + np.sqrt(self.variance) * noise

    @cached_property
    def eliminable(self) -> FloatArray:
        """The diagonal entries that condensing could remove, and 0 at the other nodes."""
        return eliminable_diagonal(self.operator.compiled) * self.scale

    @property
    def stiffness(self) -> float:
        """The largest diagonal entry that condensing could remove, in the other's unit."""
        return float(self.eliminable.max())


def condense(
    level: Level, threshold: float, max_entries: float, small: int, rng: np.random.Generator
) -> Level:
    """Eliminate nodes whose diagonal is above `threshold`.

    Each round takes an independent set, so that its cliques do not interact. The rounds end early
    once they have read `max_entries`, if the edges multiply, or if under `small` nodes are left.
    """
    most_edges, n_read = MAX_EDGE_RATIO * level.operator.n_edges, 0.0
    while n_read < max_entries and level.operator.n_edges <= most_edges:
        if level.stiffness <= OVERSHOOT * threshold or level.operator.size < small:
            break
        n_read += 2 * level.operator.n_edges + level.operator.n_nodes
        level = _one_round(level, threshold, draw_key(rng))
    if not level.operator.n_edges:
        return level
    operator = replace(level.operator, unit=1.0).scaled()
    # Along a chain that is eliminated from its end, the relaxation times of the rounds add up.
    threshold = min(level.threshold, 1 / level.relaxation if level.relaxation else np.inf)
    return replace(level, operator=operator, scale=level.scale * operator.unit, threshold=threshold)


def _one_round(level: Level, threshold: float, key: int) -> Level:
    operator, diagonal, masses = level.operator, level.eliminable, level.operator.masses
    candidates = np.flatnonzero(diagonal > threshold).astype(np.int32)
    # The stiffest go first, by octaves. Within one, the nodes' own order keeps locality.
    octaves = np.frexp(diagonal[candidates] / threshold)[1].astype(np.int16)
    chosen = independent_set(operator.compiled, candidates[np.argsort(-octaves, kind="stable")])
    is_active = operator.diagonal > 0
    relaxation = (masses[chosen] / masses.sum(where=is_active) / diagonal[chosen]).sum()
    is_kept = is_active & ~chosen
    offsets, neighbours, weights, degrees, variance = eliminate(
        operator.compiled, renumbered(is_kept), masses, key
    )
    # An entry that underflowed to 0 would mark a node with edges as inactive.
    entries = np.maximum(degrees / masses[is_kept], LEAST_DIAGONAL * (degrees > 0))
    return Level(
        Operator(Couplings(offsets, neighbours, weights), degrees, entries),
        level.scale,
        min(level.threshold, diagonal[chosen].min()),
        level.variance + variance / operator.size,
        level.relaxation + relaxation,
    )
