"""Intervals of derived quantities, sums of rows and distances, on spectra made by hand."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance
from spectra import mixed_spectrum
from strategies import seeds

from kforest import Spectrum
from kforest.estimate.brackets import _whole_between_gaps
from kforest.estimate.gauss import GaussRule
from kforest.reconstruction.counting import Counts, combine, linear_band, whole


def counted(values, t):
    """What exact counts at the points t make of these positive eigenvalues, beside one zero."""
    part = Counts.exact(t, np.searchsorted(values, t, side="right").astype(float), "")
    counts = whole(combine([part], len(values), t[0], t[-1], (0, np.inf)))
    bounds, stderr = linear_band(counts.band)
    fields = {"knots": counts.t, "counts": counts.estimate, "bounds": bounds, "stderr": stderr}
    return Spectrum(atoms=[0], multiplicities=[1], **fields)


@given(seeds, st.integers(3, 200))
def test_intervals_hold_every_spectrum_that_has_the_counts(seed, n_points):
    rng = np.random.default_rng(seed)
    values = np.sort(np.repeat(rng.uniform(0.1, 9, 40), rng.integers(1, 9, 40)))
    spectrum = counted(values, np.geomspace(0.09, 9, n_points))
    windows = np.sort(rng.uniform(0, 9, (2, 20)), axis=0)

    def quantities(s):
        sums = s.trace(lambda x: np.sqrt(x) ** np.c_[1:4])
        counts = np.r_[s.count(*windows), s.count(values[:9], values[:9])]
        return np.r_[s.eigenvalues(), sums, s.heat_trace([0.1, 5]), s.cdf(windows[0]), counts]

    lower, upper = spectrum.interval(quantities)
    for each in Spectrum.from_eigenvalues([0, *values]), spectrum:
        assert np.all((lower - 1e-9 <= quantities(each)) & (quantities(each) <= upper + 1e-9))
    ratio = 100 ** (1 / (n_points - 1))
    assert np.all(upper[1 : len(values) + 1] <= ratio * (1 + 1e-9) * lower[1 : len(values) + 1])


def test_an_interval_sees_a_band_pass_that_no_common_shift_changes():
    values = np.linspace(1, 3, 2000)
    spectrum = counted(values, np.linspace(0.999, 3, 41))
    lower, upper = spectrum.interval(lambda s: s.trace(lambda x: np.exp(-((4 * (x - 2.03)) ** 2))))
    truth = np.exp(-((4 * (values - 2.03)) ** 2)).sum()
    assert 0.85 * truth < lower < 0.95 * truth
    assert 1.05 * truth < upper < 1.15 * truth


def test_an_exact_spectrum_has_intervals_of_no_width_in_the_shape_of_the_answer():
    exact = Spectrum.from_eigenvalues([0, 1, 1, 4])
    assert exact.interval(Spectrum.entropy) == (exact.entropy(), exact.entropy())
    assert np.shape(exact.interval(lambda s: s.heat_trace(np.ones((3, 2))))) == (2, 3, 2)


def test_more_confidence_widens_an_interval():
    spectrum = mixed_spectrum(stderr=[0, 0.5, 0.5, 0])
    widths = [
        np.ptp(spectrum.interval(lambda s: s.heat_trace(1), level)) for level in (0.5, 0.9999)
    ]
    assert 0 < widths[0] < widths[1]
    with pytest.raises(ValueError, match="confidence"):
        spectrum.interval(Spectrum.entropy, 95)


def test_few_eigenvalues_are_whole_steps_with_flat_gaps():
    spectrum = counted(np.array([1, 1.1, 5]), np.array([0.5, 2, 4, 8]))
    assert set(spectrum.count(0, np.linspace(0, 9, 500))) == {1, 2, 3, 4}
    assert spectrum.trace(np.square) == pytest.approx(np.square(spectrum.eigenvalues()).sum())


def test_a_part_that_contradicts_a_trusted_one_is_ignored_nearby():
    t, truth = np.array([1.0, 2, 2.2, 8, 16]), np.array([0.0, 20, 22, 80, 100])
    band = np.tile(truth + np.c_[[-3, 3]], (2, 1, 1))
    trusted = Counts(t, truth, np.full(5, 2.0), band, "", 1)
    merged = combine(
        [trusted, Counts.exact(t, np.array([0.0, 10, 20, 81, 100]), "")], 100, 1, 16, (0, 99)
    )
    np.testing.assert_array_equal(merged.band[0, :, 1:4], [[17, 19, 81], [23, 25, 81]])
    np.testing.assert_allclose(merged.estimate[1:4], [20, 22, 81], atol=0.1)


def test_each_row_has_its_own_sum():
    spectrum = Spectrum.from_eigenvalues([0, 1, 1, 4])
    np.testing.assert_array_equal(spectrum.trace(lambda x: x ** np.c_[:3]), [4, 6, 18])
    np.testing.assert_array_equal(spectrum.trace(lambda x: [x, 2 * x]), [6, 12])
    assert spectrum.trace(lambda x: 1) == 4
    assert type(spectrum.trace(np.square)) is float
    with pytest.raises(ValueError, match="last axis"):
        spectrum.trace(lambda x: np.c_[x, x])


@given(*[st.lists(st.floats(0, 9) | st.integers(0, 3), min_size=1, max_size=12)] * 2)
def test_the_distance_between_exact_spectra_is_scipys(a, b):
    first, second = Spectrum.from_eigenvalues(a), Spectrum.from_eigenvalues(b)
    assert first.distance(second) == pytest.approx(wasserstein_distance(a, b), abs=1e-8)


def test_the_distance_between_estimates_is_the_area_between_their_cdfs():
    first, second = mixed_spectrum(), mixed_spectrum(counts=[0, 1, 5, 6], atoms=[0, 0.2, 3])
    t = np.linspace(0, 4, 400_001)
    area = abs(first.cdf(t) - second.cdf(t)).mean() * 4
    assert first.distance(second) == second.distance(first) == pytest.approx(area, rel=1e-4)
    assert first.distance(first) == 0
    with pytest.raises(TypeError, match="Spectrum"):
        first.distance([0, 1])


def test_a_copy_of_a_ritz_value_that_rounding_made_is_not_proof_of_an_eigenvalue():
    """Five eigenvalues below a gap, and among them a converged node of next to no weight."""
    n, nodes = 100, np.array([0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.9])
    weights = np.array([1, 1e-5, 1, 1, 1, 1, n - 5]) / n
    rule = GaussRule(nodes, nodes, nodes, weights, np.zeros(7), 64, 1e-6)
    t, seen = nodes[:-1] + 0.02, n * weights.cumsum()[:-1]
    band = np.tile([[0.0], [n]], (2, 1, len(t)))
    counts = _whole_between_gaps(
        Counts(t, seen, 0 * t, band, "", 0), np.array([seen, seen]), n, rule
    )
    assert counts.band[0, :, -1].tolist() == [5, 6]
    assert counts.estimate[-1] == pytest.approx(5)


def test_a_part_that_is_wrong_below_its_resolution_bounds_nothing_there():
    trusted = Counts.exact(np.array([1e-3, 1]), np.array([30.0, 100]), "")
    t = np.geomspace(1e-9, 1, 19)
    blind = replace(Counts.exact(t, 100.0 * (t == 1), ""), q_min=0.01)
    assert combine([trusted, blind], 100, 0, 1, (0, 1)).band_at(np.array([1e-6]), 100)[0, 1] == 30
