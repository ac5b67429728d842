"""The talk's method: moments on a grid of q, and maximum entropy at each."""

import numpy as np

from kforest.estimate.assembly import as_spectrum
from kforest.estimate.job import Job
from kforest.quantities.moments import sample_moments
from kforest.reconstruction.pointwise import counts_from_moments
from kforest.sampling.limits import checked_q
from kforest.spectrum import Spectrum

# The talk's settings: the moments, the values of q, and the mean eigenvalue over the least q.
ORDER, N_VALUES, BELOW_MEAN = 4, 32, 100
N_SAMPLES, LEAST_SAMPLES = 400, 8  # the talk's; and enough for a covariance
ALL_NODES = 2e6  # in the samples together: a moment's relative variance falls as 1 / n


def by_roots(job: Job) -> Spectrum:
    operator, zeros = job.operator, np.zeros(job.operator.n_zero)
    n_samples = max(round(job.effort * min(N_SAMPLES, ALL_NODES / operator.size)), LEAST_SAMPLES)
    q_min = job.q_min or operator.mean_eigenvalue / BELOW_MEAN
    q_min = checked_q(operator, q_min, ORDER * n_samples)
    q = np.geomspace(q_min, max(operator.upper_edge, q_min), N_VALUES, endpoint=False)
    moments = sample_moments(operator, q, ORDER, n_samples, job.rng, job.workers)
    return as_spectrum(zeros, counts_from_moments(moments, len(zeros)))
