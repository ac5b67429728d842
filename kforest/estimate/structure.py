"""What the graph gives away without sampling: twins, two traces, and a first guess."""

from dataclasses import dataclass

import numpy as np

from kforest._kernels.bins import stratified_sample
from kforest._kernels.local import local_peaks
from kforest._kernels.twins import find_twins
from kforest._support.typing import FloatArray, NodeArray
from kforest.estimate.part import Part
from kforest.reconstruction.measurement import Measurement
from kforest.reconstruction.prior import Peaks

# A first guess needs no more than a sample of this many nodes and edges.
GUESS_NODES = 1 << 13
GUESS_EDGES = 1 << 17


@dataclass(frozen=True)
class Twins:
    """Each node that has an earlier twin, the first of its class, and −A between the two.

    The difference of two twins' indicators is an eigenvector, so each follower is an exact atom.
    """

    followers: NodeArray
    leaders: NodeArray
    couplings: FloatArray
    eigenvalues: FloatArray

    @classmethod
    def of(cls, part: Part) -> "Twins":
        followers, leaders, couplings = find_twins(part.compiled, part.graph.fingerprints)
        return cls(followers, leaders, couplings, part.rates[leaders] + couplings)


def measure_traces(part: Part) -> Measurement:
    """n, tr A and tr A². They are exact, but a grid must be free to round the top eigenvalue."""
    powers = np.arange(3)
    square = part.rates @ part.rates + part.squares.sum()
    values = np.array([part.n_nodes, part.rates.sum(), square])
    errors = values * [1e-7, 1e-5, 1e-4] + 0.05 * powers * part.upper_edge**powers
    return Measurement(lambda x: x ** powers[:, None], values, np.diag(errors**2))


def guess_peaks(part: Part, twins: Twins) -> Peaks:
    """One peak for each eigenvalue that is not a twin's, from the graph with its twins merged."""
    sizes, centres = np.ones(len(part.rates), np.int32), part.rates
    if len(twins.followers):
        centres = centres.copy()
        np.add.at(sizes, twins.leaders, 1)
        np.subtract.at(centres, twins.leaders, twins.couplings)
        sizes[twins.followers] = centres[twins.followers] = 0
    fraction = min(GUESS_NODES / part.n_nodes, GUESS_EDGES / part.graph.n_edges)
    nodes, weights = stratified_sample(centres, fraction)
    means, variances = local_peaks(part.compiled, nodes, centres, sizes, part.squares)
    return Peaks(means, variances, weights)
