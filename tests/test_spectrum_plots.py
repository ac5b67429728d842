import io

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from spectra import mixed_spectrum, path, signed_spectrum

import kforest as kf
from kforest.analysis import plot_forest, plot_moments


@pytest.fixture
def ax():
    """Axes whose figure must render once the test has drawn on them."""
    figure = Figure(figsize=(3, 2), dpi=40)
    yield figure.subplots()
    figure.savefig(io.BytesIO())


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_cdf_with_band_and_reference(ax):
    s = mixed_spectrum(method=r"$\not math$")
    s.plot(ax, exact=kf.Spectrum.from_eigenvalues(s.eigenvalues()))
    assert labels(ax) == [r"$\not math$", "95% interval", "exact"]
    t, cdf = ax.lines[0].get_data()
    assert_array_equal(cdf, s.cdf(t))


def test_density_holds_all_the_mass_and_names_the_peak(ax):
    kf.Spectrum.from_eigenvalues([0, *[1] * 98, 100]).plot(ax, kind="density")
    heights, edges, _ = ax.patches[0].get_data()
    assert heights @ np.diff(edges) == pytest.approx(1)
    assert [text.get_text() for text in ax.texts] == ["λ = 1 (×98)"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["cdf", "density"])
@pytest.mark.parametrize("s", [kf.Spectrum.from_eigenvalues([0]), mixed_spectrum(1e-100)])
def test_log_axes_on_extreme_spectra(ax, s, kind):
    assert s.plot(ax, kind=kind, log=True).get_xscale() == "log"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("kind", ["cdf", "density"])
@pytest.mark.parametrize(
    "s", [signed_spectrum(), signed_spectrum(-100), kf.Spectrum.from_eigenvalues([-2])]
)
def test_axes_show_negative_eigenvalues(ax, s, kind, log):
    start, stop = s.plot(ax, kind=kind, log=log).get_xlim()
    assert start < s.eigenvalues(0) <= s.eigenvalues(-1) < stop
    assert ax.get_xscale() == ("symlog" if log else "linear")
    assert log or stop - start < 5
    if kind == "density":
        heights, edges, _ = ax.patches[0].get_data()
        assert heights @ np.diff(edges) == pytest.approx(1, abs=1 / 12)


def test_one_curve_and_band_for_each_number_of_moments(ax):
    moments = kf.estimate_moments(path(30), [2, 0.5, 1], n_samples=50, rng=0)
    plot_moments(moments, ax, exact=kf.exact_spectrum(path(30)))
    assert labels(ax) == ["1 moment", "2 moments", "3 moments", "4 moments", "exact"]
    assert len(ax.collections) == 4
    assert_allclose(ax.lines[1].get_ydata(), kf.maxent_cdf(moments, order=2)[[1, 2, 0]])


def test_forest_drawing_shows_edges_arrows_and_roots(ax):
    grid = nx.grid_2d_graph(4, 4)
    forest = kf.sample_forest(grid, 0.5, rng=0)
    edges, arrows, roots = plot_forest(forest, {x: x for x in grid}, ax, graph=grid).collections
    assert len(edges.get_segments()) == 24
    drawn = {tuple(map(tuple, segment)) for segment in arrows.get_segments()}
    assert drawn == set(forest.to_networkx().edges)
    assert_array_equal(roots.get_offsets(), [forest.nodes[x] for x in forest.roots])
    with pytest.raises(ValueError, match=r"shape \(16, 2\)"):
        plot_forest(forest, np.zeros((16, 3)), ax)


@pytest.mark.parametrize("kind", ["cdf", "density"])
def test_spectra_share_axes_under_their_own_labels_and_colours(kind):
    labels, ax = ["_first", r"$\broken$ second"], None
    for scale, label, color in zip([1, 2], labels, ["red", "blue"], strict=True):
        ax = mixed_spectrum(scale).plot(ax, kind=kind, label=label, color=color, bins=np.arange(10))
    ax.figure.canvas.draw()
    texts = [text.get_text() for text in ax.get_legend().get_texts()]
    assert texts == labels + ["95% interval"] * (kind == "cdf")
    if kind == "cdf":
        assert [line.get_color() for line in ax.lines] == ["red", "blue"]
    else:
        assert [patch.get_facecolor()[:3] for patch in ax.patches] == [(1, 0, 0), (0, 0, 1)]
        for patch in ax.patches:
            np.testing.assert_array_equal(patch.get_data().edges, np.arange(10))
            assert patch.get_data().values.sum() == pytest.approx(1)


def test_bins_are_a_number_or_ascending_edges():
    assert len(mixed_spectrum().plot(kind="density", bins=7).patches[0].get_data().values) == 7
    for bins in 0, 2.5, [1], [2, 1]:
        with pytest.raises((TypeError, ValueError), match="bins"):
            mixed_spectrum().plot(kind="density", bins=bins)
