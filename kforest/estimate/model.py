"""A smooth model of the spectrum, fitted to the loops and to whatever else was measured."""

from collections.abc import Sequence

import numpy as np

from kforest._kernels.bins import stratified_sample
from kforest._kernels.local import local_peaks
from kforest.estimate import costs
from kforest.estimate.gauss import GaussRule
from kforest.estimate.job import Job
from kforest.estimate.loops import measure_loops
from kforest.estimate.polynomials import cells_of, moments_on
from kforest.graph import Operator
from kforest.reconstruction.counting import Counts
from kforest.reconstruction.joint import fit_counts
from kforest.reconstruction.measurement import Measurement
from kforest.reconstruction.prior import Peaks, make_prior
from kforest.reconstruction.smooth import fit_smooth

# The prior needs no more than a sample of this many nodes and edges.
SAMPLE_NODES, SAMPLE_EDGES = 1 << 13, 1 << 17
# The fit's cells must be free to round a trace: by this much of it, and of the top eigenvalue.
TRACE_SLACK, TOP_SLACK = np.array([1e-7, 1e-5, 1e-4]), 0.05


def fit_model(job: Job, others: Sequence[Measurement] = ()) -> Counts:
    """Spend the budget on forests, and fit them together with the `others`."""
    operator = job.operator
    own = measure_traces(operator), *(measure_loops(job) if job.budget else ())
    measurements = [*(each.without_zeros(operator.n_zero) for each in own), *others]
    lowest = min(measurements, key=lambda measurement: measurement.q_min)
    spread, edge = operator.degree_spread, operator.upper_edge
    q_min = min(lowest.q_min, operator.mean_eigenvalue)
    prior = make_prior(local_densities(operator), spread, q_min, edge, lowest.n_unresolved)
    fineness = costs.fineness(job.operator, job.effort)
    source = "forests" if job.budget else "Lanczos steps"
    return fit_counts(
        measurements, prior, job.n_positive, min(m.q_min for m in own), source, fineness
    )


def fit_even(job: Job, rule: GaussRule) -> Counts:
    """Fit one run's moments, and forests if there is a budget and a low end for them."""
    cells, n_zero = cells_of(rule, job.n_positive, job.low), job.operator.n_zero
    moments = moments_on(rule, cells, job.n_positive, *cells.knots[[0, -1]])
    loops = list(measure_loops(job)) if job.budget and cells.reach_zero else []
    own = measure_traces(job.operator, squared=bool(loops)), *loops
    measurements = [moments, *(each.without_zeros(n_zero) for each in own)]
    return fit_smooth(measurements, cells, job.n_positive, "forests" if loops else "Lanczos steps")


def local_densities(operator: Operator) -> Peaks:
    """One peak for each node, where its own edges put its share of the spectrum."""
    fraction = min(SAMPLE_NODES / operator.size, SAMPLE_EDGES / operator.n_edges)
    nodes, weights = stratified_sample(operator.diagonal, fraction)
    means, variances = local_peaks(operator.compiled, nodes, operator.squared_couplings)
    return Peaks(means, variances, weights)


def measure_traces(operator: Operator, *, squared: bool = True) -> Measurement:
    """n, tr A and tr A², which the entries give exactly. The last costs as much as a step."""
    diagonal = operator.diagonal
    square = [diagonal @ diagonal + operator.squared_couplings.sum()] if squared else []
    values = np.array([operator.size, diagonal.sum(), *square])
    powers = np.arange(len(values))
    errors = values * TRACE_SLACK[powers] + TOP_SLACK * powers * operator.upper_edge**powers
    return Measurement(lambda x: x ** powers[:, None], values, np.diag(errors**2))
