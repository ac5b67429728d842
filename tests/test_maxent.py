import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from spectra import mixed_spectrum, noiseless_moments, path, star
from strategies import seeds, weighted_graphs

import kforest as kf
from kforest.reconstruction.counting import linear_band
from kforest.reconstruction.pointwise import counts_from_moments


@given(st.lists(st.floats(-8, 8), min_size=1, max_size=4))
def test_an_exponential_polynomial_is_recovered(coefficients):
    y = 0.1 + 0.9 * (np.arange(9000) + 0.5) / 9000
    powers = y[:, None] ** np.arange(1, len(coefficients) + 1)
    law = np.exp(powers @ coefficients)
    law /= law.sum()
    assert_allclose(kf.maxent_cdf(noiseless_moments(law @ powers)), law[y > 0.5].sum(), atol=3e-4)


def test_degenerate_moments_give_their_one_law():
    assert_allclose(kf.maxent_cdf(noiseless_moments([0.4, 0.28, 0.256])), 0.25, atol=1e-3)


@given(st.lists(st.floats(0, 1.5), min_size=1, max_size=8))
def test_any_numbers_give_a_fraction(numbers):
    assert 0 <= kf.maxent_cdf(noiseless_moments(numbers))[0] <= 1


@pytest.mark.parametrize("w", [path(400), star(400), np.ones((100, 100)), np.zeros((4, 4))])
def test_sampled_moments_give_the_cdf(w):
    q = np.geomspace(0.07, 250, 8)
    estimate = kf.maxent_cdf(kf.estimate_moments(w, q, rng=0))
    assert np.abs(estimate - kf.exact_spectrum(w).cdf(q)).mean() < 0.015


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_units_change_nothing(scale):
    plain, scaled = (kf.estimate_moments(s * path(30), s, n_samples=50, rng=0) for s in (1, scale))
    assert_allclose(kf.maxent_cdf(scaled), kf.maxent_cdf(plain), rtol=1e-6)
    assert_allclose(kf.markov_bounds(scaled), kf.markov_bounds(plain), rtol=1e-6)


def pointwise_spectrum(moments, n_zero):
    counts = counts_from_moments(moments, n_zero)
    bounds, stderr = linear_band(counts.band)
    fields = {"knots": counts.t, "counts": counts.estimate, "bounds": bounds, "stderr": stderr}
    return mixed_spectrum(atoms=[0], multiplicities=[n_zero], **fields)


@given(weighted_graphs().filter(np.any), seeds, st.sampled_from([1, 2, 50]))
def test_pointwise_spectrum_has_every_eigenvalue_and_a_true_band(w, seed, n_samples):
    moments = kf.estimate_moments(w, [3, 0.5, 100, 3], n_samples=n_samples, rng=seed)
    s = pointwise_spectrum(moments, kf.as_graph(w).n_components)
    assert s.n_nodes == len(w)
    # Two knots in each of 25 examples: a false alarm has a chance of at most 0.5%.
    t = np.geomspace(0.01, 200, 30)
    lower, upper = s.cdf_interval(t, confidence=0.9999)
    truth = kf.exact_spectrum(w).cdf(t)
    assert np.all((lower - 1e-6 <= truth) & (truth <= upper + 1e-6))


def test_pointwise_band_is_markovs_and_claims_nothing_below_the_grid():
    moments = kf.estimate_moments(path(300), [0.5, 1, 2], rng=0)
    s = pointwise_spectrum(moments, 0)
    assert_allclose(s.cdf_interval(moments.q), kf.markov_bounds(moments))
    assert_allclose(s.cdf_interval(0.01), [0, s.cdf_interval(0.5)[1]])
