"""What the entries of A give away without sampling: a first guess, and three traces."""

from collections.abc import Iterator

import numpy as np

from kforest._kernels.bins import stratified_sample
from kforest._kernels.local import local_peaks
from kforest.estimate.job import Job
from kforest.graph import Operator
from kforest.reconstruction.measurement import Measurement
from kforest.reconstruction.prior import Peaks

# A first guess needs no more than a sample of this many nodes and edges.
GUESS_NODES = 1 << 13
GUESS_EDGES = 1 << 17


def guess_peaks(operator: Operator) -> Peaks:
    """One peak for each eigenvalue that is not a twin's, from the graph with its twins merged."""
    followers, leaders, couplings = operator.twins
    sizes, centres = np.ones(len(operator.diagonal), np.int32), operator.diagonal
    if len(followers):
        centres = centres.copy()
        np.add.at(sizes, leaders, 1)
        np.subtract.at(centres, leaders, couplings)
        sizes[followers] = centres[followers] = 0
    fraction = min(GUESS_NODES / operator.size, GUESS_EDGES / operator.n_edges)
    nodes, weights = stratified_sample(centres, fraction)
    means, variances = local_peaks(
        operator.compiled, nodes, centres, sizes, operator.squared_couplings
    )
    return Peaks(means, variances, weights)


def measure_traces(job: Job) -> Iterator[Measurement]:
    """n, tr A and tr A². They are exact, but a grid must be free to round the top eigenvalue."""
    operator, powers = job.operator, np.arange(3)
    square = operator.diagonal @ operator.diagonal + operator.squared_couplings.sum()
    values = np.array([operator.size, operator.diagonal.sum(), square])
    errors = values * [1e-7, 1e-5, 1e-4] + 0.05 * powers * operator.upper_edge**powers
    yield Measurement(lambda x: x ** powers[:, None], values, np.diag(errors**2))
