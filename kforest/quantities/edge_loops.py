"""The loops that stay on one edge. Their sums are known, so only the others need sampling."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kforest._kernels.tallies import edge_loops
from kforest._support.typing import FloatArray
from kforest.graph import Operator

EDGES_PER_NODE = 1  # for each forest: summing over that many adds about a sixth to its time


class Known(NamedTuple):
    """What is added exactly, and the row of a tally that holds the rest."""

    row: int = 0
    log_factor: float = 0.0  # the mean number of such loops
    pops: FloatArray | float = 0.0  # the mean that they add to each node's pops
    crossed: FloatArray | float = 0.0  # Σ c c′ over ordered pairs of a node's edges, of such means


@dataclass(frozen=True)
class EdgeLoops:
    """The exact sums at one q, which take a pass over the edges."""

    operator: Operator
    q: float

    def known(self, n_forests: int) -> Known:
        """Nothing, until the forests cost far more than the sums. Only their number decides."""
        pays = n_forests * self.operator.n_nodes * EDGES_PER_NODE >= self.operator.n_edges
        return self._sums if pays else Known()

    @cached_property
    def _sums(self) -> Known:
        log_factor, (pops, squares) = edge_loops(self.operator.compiled, self.q)
        return Known(1, log_factor, pops, np.maximum(pops**2 - squares, 0))
