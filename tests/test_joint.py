"""The joint fit, on synthetic measurements of a known spectrum."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from kforest.reconstruction import joint
from kforest.reconstruction.counting import Counts, linear_band
from kforest.reconstruction.joint import fit_counts
from kforest.reconstruction.measurement import Measurement
from kforest.reconstruction.prior import Peaks, make_prior
from kforest.spectrum import Spectrum
from kforest.spectrum.union import union

N, Q_MIN = 4000, 1e-3
QUANTILES = (np.arange(N) + 0.5) / N
SPECTRA = {
    "ring": 0.9 * np.sin(np.pi * QUANTILES / 2) ** 2,
    "bump": stats.beta.ppf(QUANTILES, 4, 12),
    "two bumps": np.r_[
        stats.gamma.ppf(QUANTILES[2::4], 9) / 900, stats.beta.ppf(QUANTILES, 20, 30)[N // 4 :]
    ],
}


def noisy(functions, eigenvalues, stderr, seed=0, **options):
    truth = functions(eigenvalues).sum(axis=1)
    values = truth + stderr * np.random.default_rng(seed).normal(size=len(truth))
    return Measurement(functions, values, stderr**2 * np.eye(len(truth)), **options)


def resolvents(x):
    z = Q_MIN + 1j * np.geomspace(Q_MIN, 1, 24)[:, None]
    return np.vstack([(z / (z + x)).real, (z / (z + x)).imag])


def heat(x):
    return np.exp(-np.geomspace(1, 1 / Q_MIN, 30)[:, None] * x)


def fit(eigenvalues, *measurements):
    """From a prior that knows nothing of the spectrum: one wide peak."""
    prior = make_prior(Peaks(np.array([0.2]), np.array([0.04]), np.array([N])), 0, Q_MIN, 1)
    count = noisy(lambda x: np.ones((1, len(x))), eigenvalues, 1e-3)
    counts = fit_counts([count, *measurements], prior, N, Q_MIN, "")
    bounds, stderr = linear_band(counts.band)
    fields = {"knots": counts.t, "counts": counts.estimate, "bounds": bounds, "stderr": stderr}
    return Spectrum(atoms=[], multiplicities=np.empty(0, int), **fields)


def error(spectrum, eigenvalues):
    return np.mean(abs(np.log(spectrum.eigenvalues() / eigenvalues)))


def coverage(spectrum, eigenvalues):
    lower, upper = spectrum.cdf_interval(eigenvalues)
    return np.mean((lower <= QUANTILES + 0.5 / N) & (upper >= QUANTILES - 0.5 / N))


@pytest.mark.parametrize("functions", [resolvents, heat], ids=["resolvents", "heat"])
@pytest.mark.parametrize("name", SPECTRA)
def test_any_kind_of_measurement_recovers_a_spectrum(name, functions):
    """No estimator measures either of these families."""
    eigenvalues = SPECTRA[name]
    spectrum = fit(eigenvalues, noisy(functions, eigenvalues, 0.1))
    assert error(spectrum, eigenvalues) < min(0.06, error(fit(eigenvalues), eigenvalues) / 4)
    assert coverage(spectrum, eigenvalues) > 0.9


def test_a_measurement_with_its_own_grid_sharpens_the_fit():
    eigenvalues, edges = SPECTRA["two bumps"], np.linspace(0.3, 0.45, 16)
    blurred = noisy(heat, eigenvalues, 3)
    steps = noisy(
        lambda x: stats.norm.cdf(edges[:, None], x, 0.004),
        eigenvalues,
        1,
        grid=np.linspace(0.28, 0.47, 100),
    )
    before, after = fit(eigenvalues, blurred), fit(eigenvalues, blurred, steps)
    assert len(after.knots) > len(before.knots) + 90
    assert error(after, eigenvalues) < 0.8 * error(before, eigenvalues)


def test_noise_widens_the_interval_which_still_covers():
    eigenvalues, widths = SPECTRA["bump"], []
    for stderr in 0.1, 30:
        spectrum = fit(eigenvalues, noisy(resolvents, eigenvalues, stderr))
        assert coverage(spectrum, eigenvalues) > 0.9
        assert coverage(spectrum, 2 * eigenvalues) < 0.5
        widths.append(np.interp(eigenvalues, spectrum.knots, spectrum.stderr).mean())
    assert widths[1] > 1.5 * widths[0]


def test_a_shared_error_is_discounted():
    eigenvalues = SPECTRA["bump"]
    clean = noisy(heat, eigenvalues, 0.1)
    shifted = Measurement(heat, clean.values + 200, clean.covariance + 200**2)
    assert error(fit(eigenvalues, shifted), eigenvalues) < 0.06


def test_measurements_that_contradict_each_other_widen_the_interval():
    eigenvalues = SPECTRA["bump"]
    first = noisy(resolvents, eigenvalues, 0.1)
    agreeing, differing = (noisy(heat, s * eigenvalues, 0.1) for s in (1, 1.2))
    calm, torn = (fit(eigenvalues, first, other) for other in (agreeing, differing))
    assert torn.stderr.mean() > 3 * calm.stderr.mean()


def test_the_zeros_come_out_of_a_measurement():
    rest = SPECTRA["ring"]
    whole = noisy(heat, np.r_[rest, np.zeros(3)], 0.1)
    np.testing.assert_allclose(whole.without_zeros(3).values, noisy(heat, rest, 0.1).values)


def test_a_union_counts_and_covers_all_its_parts():
    ring, bump, known = SPECTRA["ring"], SPECTRA["bump"], np.full(N, 0.3)
    parts = [fit(values, noisy(resolvents, values, 0.1)) for values in (ring, bump)]
    parts.append(Spectrum.from_eigenvalues(known))
    whole, t = union(parts), np.geomspace(1e-4, 2, 300)
    np.testing.assert_allclose(whole.cdf(t), np.mean([p.cdf(t) for p in parts], axis=0))
    truth = np.mean(np.r_[ring, bump, known] <= t[:, None], axis=1)
    lower, upper = whole.cdf_interval(t)
    assert np.mean((lower <= truth) & (truth <= upper)) > 0.9


def test_the_band_allows_for_a_cluster_that_the_fit_smooths_away(monkeypatch):
    """Counts with no noise but a stated error, of a power law and ten equal eigenvalues."""
    values = np.sort(np.r_[np.sqrt(np.arange(1, 991) / 990), np.full(10, 0.05)])
    t = np.geomspace(0.02, 1, 120)
    truth = np.searchsorted(values, t, side="right").astype(float)
    counts = replace(Counts.exact(t, truth, ""), error=np.sqrt(truth + 1))
    prior = make_prior(Peaks(np.array([0.6]), np.array([0.06]), np.array([1000.0])), 0, 0.02, 1)

    def upper_end():
        fit = joint.fit_counts([Measurement.of(counts, 0 * t, None)], prior, 1000, 0.02, "")
        return fit.band_at(np.array([0.052]), 1000)[0, 1, 0]

    assert upper_end() >= 12
    monkeypatch.setattr(joint, "CHANCE", np.inf)
    assert upper_end() < 12
