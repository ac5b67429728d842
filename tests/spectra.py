"""Small spectra, moments and graphs for the tests of the result and of the reconstruction."""

from types import SimpleNamespace

import numpy as np

from kforest.spectrum import Spectrum


def mixed_spectrum(scale=1.0, **changes):
    """Six known eigenvalues, two more spread over [0, 1], and four over [2, 4]."""
    fields = {
        "atoms": scale * np.array([0, 1, 2.5]),
        "multiplicities": [1, 3, 2],
        "knots": scale * np.array([0, 1, 2, 4]),
        "counts": [0, 2, 2, 6],
        "bounds": [[0, 1.5, 1, 6], [0, 3, 2.5, 6]],
        "stderr": [0, 0.1, 0.1, 0],
        "q_min": 0.1 * scale,
        "method": "loops",
        "laplacian": "combinatorial",
    }
    return Spectrum(**fields | changes)


def signed_spectrum(shift=-3.0):
    """`mixed_spectrum`, moved along the axis."""
    s = mixed_spectrum()
    return mixed_spectrum(atoms=s.atoms + shift, knots=s.knots + shift, q_min=0, laplacian=None)


def noiseless_moments(mean, q=1.0, upper_edge=9.0, n_nodes=1):
    """Moments with no sampling error. By default they describe a law on [0.1, 1]."""
    mean = np.atleast_2d(mean).astype(float)
    return SimpleNamespace(
        q=np.atleast_1d(q),
        mean=mean,
        covariance=np.zeros((*mean.shape, mean.shape[1])),
        n_samples=10**9,
        n_nodes=n_nodes,
        upper_edge=upper_edge,
    )


def star(n):
    w = np.zeros((n, n))
    w[0, 1:] = w[1:, 0] = 1
    return w


def path(n):
    return np.eye(n, k=1) + np.eye(n, k=-1)
