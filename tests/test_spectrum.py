import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import trapezoid
from spectra import mixed_spectrum, signed_spectrum

from kforest.spectrum import Spectrum, tally
from kforest.spectrum.union import union


def test_cdf_and_count():
    s = mixed_spectrum()
    assert s.n_nodes == 12
    assert_allclose(
        12 * s.cdf([-np.inf, -1, 0, 0.5, 1, 2.5, 4, np.inf]), [0, 0, 1, 2, 6, 9, 12, 12]
    )
    assert_allclose(s.count([0, 1, 1, -np.inf], [0, 1, 3, np.inf]), [1, 3, 7, 12])


def test_interval_is_monotone_and_takes_the_outer_knots():
    lower, upper = mixed_spectrum().cdf_interval([-1, 0, 0.5, 1, 1.5, 3, 5])
    margin = 0.1 * 1.959964
    assert_allclose(12 * lower, [0, 1, 1, 5.5 - margin, 5.5 - margin, 7.5 - margin, 12])
    assert_allclose(12 * upper, [0, 1, 3.5 + margin, 6.5 + margin, 6.5 + margin, 12, 12])
    assert mixed_spectrum().cdf_interval(1, confidence=0.999)[0] < lower[3]


def test_exact_interval_has_no_width():
    lower, upper = Spectrum.from_eigenvalues([0, 1, 3]).cdf_interval([0, 2])
    assert_array_equal(lower, [1 / 3, 2 / 3])
    assert_array_equal(upper, lower)


def test_eigenvalues_merge_atoms_with_quantiles():
    expected = [0, 0.25, 0.75, 1, 1, 1, 2.25, 2.5, 2.5, 2.75, 3.25, 3.75]
    assert_allclose(mixed_spectrum().eigenvalues(), expected)
    assert_allclose(mixed_spectrum().eigenvalues([-1, 7, 1]), [3.75, 2.5, 0.25])


@given(st.lists(st.integers(0, 20), max_size=30))
def test_ranks_index_the_full_list(quarters):
    atoms, multiplicities = tally(np.array(quarters) / 4)
    s = mixed_spectrum(atoms=atoms, multiplicities=multiplicities)
    assert_allclose(s.eigenvalues(np.arange(s.n_nodes)), s.eigenvalues())


def test_traces_integrate_the_estimate():
    s = mixed_spectrum()
    assert s.trace(lambda x: 1) == pytest.approx(12)
    assert s.trace(np.square) == pytest.approx(3 + 12.5 + 2 / 3 + 2 * 56 / 3)
    e = np.exp(-np.array([1, 2.5, 2, 4]))
    assert_allclose(s.heat_trace([0, 1]), [12, 3 + e @ [1, 2, 2, -2]])


def test_entropy_of_complete_and_edgeless_graphs():
    assert Spectrum.from_eigenvalues([0, 5, 5, 5, 5]).entropy() == pytest.approx(np.log(4))
    assert Spectrum.from_eigenvalues([0, 0]).entropy() == 0


@pytest.mark.parametrize("s", [mixed_spectrum(), Spectrum.from_eigenvalues([0] + [2] * 11)])
def test_density_holds_every_positive_eigenvalue(s):
    t = np.linspace(-1, 8, 200_001)
    assert trapezoid(s.density(t), t) == pytest.approx(11 / 12, abs=0.002)


def test_density_of_evenly_spaced_eigenvalues_is_flat():
    s = Spectrum.from_eigenvalues(np.linspace(0, 4, 10_000))
    assert_allclose(s.density([1, 2, 3]), 0.25, rtol=0.01)


def test_scalars_give_scalars_and_arrays_keep_their_shape():
    s = mixed_spectrum()
    methods = s.cdf, s.density, s.heat_trace, s.eigenvalues, lambda t: s.count(0, t)
    for method in (*methods, lambda t: s.cdf_interval(t)[1]):
        assert isinstance(method(1), float)
        assert method(np.ones((2, 3), int)).shape == (2, 3)
        assert method([]).shape == (0,)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_units_change_nothing(scale):
    s, scaled, t = mixed_spectrum(), mixed_spectrum(scale), np.array([0, 0.7, 1, 2.5, 3])
    assert_allclose(scaled.cdf(t * scale), s.cdf(t))
    assert_allclose(scaled.cdf_interval(t * scale), s.cdf_interval(t))
    assert_allclose(scaled.density(t * scale) * scale, s.density(t))
    assert_allclose(scaled.heat_trace(t / scale), s.heat_trace(t))
    assert scaled.entropy() == pytest.approx(s.entropy())
    assert len(tally(scale * np.array([0, 1, 1 + 1e-15, 1.001]))[0]) == 3


def test_rounded_eigenvalues_count_as_their_true_value():
    for rounded in (1 + 2e-16, 1 - 2e-16):
        s = Spectrum.from_eigenvalues([0, rounded, rounded, 4])
        assert (s.cdf(1), s.count(1, 1), s.cdf(1 - 1e-9)) == (0.75, 2, 0.25)


def test_tally_adds_multiplicities_but_keeps_a_crowded_stretch():
    assert_array_equal(tally([2, 1, 2, 7], [3, 1, 4, 0]), [[1, 2], [1, 7]])
    assert len(tally(1 + 5e-11 * np.arange(100))[0]) == 100


def test_a_spectrum_is_frozen_even_after_pickling():
    knots = np.array([0.0, 1, 2, 4])
    s = mixed_spectrum(knots=knots)
    knots[1] = 0.5
    for spectrum in (s, pickle.loads(pickle.dumps(s))):
        assert spectrum.cdf(0.5) == 2 / 12
        with pytest.raises(ValueError, match="read-only"):
            spectrum.knots[0] = 1
    assert s.trace(lambda x: np.square(x, out=x)) == s.trace(np.square)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda s: s.cdf(np.nan), ValueError, "NaN"),
        (lambda s: s.cdf_interval(1, confidence=95), ValueError, "between 0 and 1"),
        (lambda s: s.count(2, 1), ValueError, "a <= b"),
        (lambda s: s.heat_trace(-1), ValueError, "not negative"),
        (lambda s: s.eigenvalues(12), IndexError, "-12 to 11"),
        (lambda s: s.eigenvalues(0.5), TypeError, "integers"),
        (lambda s: s.plot(kind="pie"), ValueError, "'cdf' or 'density'"),
        (lambda s: s.plot(exact=True), TypeError, "exact_spectrum"),
        (lambda s: mixed_spectrum(counts=[0, 3, 2, 6]), ValueError, "counts must ascend"),
        (lambda s: mixed_spectrum(stderr=[0, np.nan, 0, 0]), ValueError, "finite"),
        (lambda s: mixed_spectrum(bounds=[0, 0, 0, 0]), ValueError, "shape"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call(mixed_spectrum())


def test_repr_says_what_it_is():
    assert repr(mixed_spectrum()) == (
        "<Spectrum of 12 nodes (combinatorial Laplacian): estimated by 'loops' down to 0.1, "
        "eigenvalues up to about 3.75, 6 known exactly>"
    )
    assert repr(signed_spectrum()) == (
        "<Spectrum of 12 nodes (symmetric matrix): estimated by 'loops', "
        "eigenvalues from about -3 to about 0.75, 6 known exactly>"
    )


@pytest.mark.parametrize("shift", [-8, -2.5, -1, 8])
def test_moving_a_spectrum_moves_its_answers(shift):
    s, moved, t = mixed_spectrum(), signed_spectrum(shift), np.arange(-1, 5, 0.25)
    assert_allclose(moved.cdf(t + shift), s.cdf(t))
    assert_allclose(moved.cdf_interval(t + shift), s.cdf_interval(t))
    assert_allclose(moved.count(t + shift, t + shift + 1), s.count(t, t + 1))
    assert_allclose(moved.heat_trace(2), s.heat_trace(2) * np.exp(-2 * shift))
    assert moved.distance(s) == pytest.approx(abs(shift))
    ends = np.array(moved.interval(Spectrum.eigenvalues))
    assert_allclose(ends - shift, s.interval(Spectrum.eigenvalues), atol=1e-12)
    both = union([moved, s])
    assert both.laplacian is None
    assert_allclose(2 * both.cdf(t + shift), moved.cdf(t + shift) + s.cdf(t + shift))
    lower, upper = both.cdf_interval(t + shift)
    assert np.all((lower <= both.cdf(t + shift)) & (both.cdf(t + shift) <= upper))


def test_negative_eigenvalues_are_kept_and_merged():
    s = Spectrum.from_eigenvalues([2, -1 - 2e-16, -1 + 2e-16, -5, 0])
    assert_allclose(s.eigenvalues(), [-5, -1, -1, 0, 2])
    assert (s.laplacian, s.cdf(-1), s.count(-1, -1), s.cdf(-1 - 1e-9)) == (None, 0.6, 2, 0.2)
    assert len(tally(-1 + 5e-11 * np.arange(100))[0]) == 100
    with pytest.raises(ValueError, match="not negative, but the least is -5"):
        s.entropy()


def test_a_zero_rounded_below_zero_is_kept_and_still_counts_as_zero():
    s, clean = (Spectrum.from_eigenvalues([zero, 3, 3]) for zero in (-1e-16, 0))
    assert (s.eigenvalues(0), s.count(0, 0), s.laplacian) == (-1e-16, 1, "combinatorial")
    assert (s.entropy(), s.density(3)) == pytest.approx((clean.entropy(), clean.density(3)))


@pytest.mark.parametrize("values", [np.linspace(-2, 2, 999), [-2], [-1, *[0] * 20, 1]])
def test_density_with_negative_eigenvalues_holds_them_all(values):
    t = np.linspace(-3, 3, 200_001)
    assert trapezoid(Spectrum.from_eigenvalues(values).density(t), t) == pytest.approx(1, abs=0.002)
