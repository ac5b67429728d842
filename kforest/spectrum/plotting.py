"""Draw a spectrum's CDF or density."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from kforest._support.optional import require
from kforest._support.options import vector, whole
from kforest._support.typing import FloatArray
from kforest.spectrum.distribution import Distribution

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_N_MARKED = 3
_LOG_DECADES = 2  # at least, on the longer side of an axis that passes through 0
_SPECTRUM = "kforest-spectrum"  # marks the curve or histogram that stands for a spectrum


def plot_spectrum(
    spectrum: Distribution,
    ax: Axes | None,
    kind: str,
    log: bool,
    exact: Distribution | None,
    label: str | None,
    color: Any,
    bins: int | ArrayLike | None,
) -> Axes:
    """The work of `Spectrum.plot`."""
    if kind not in ("cdf", "density"):
        raise ValueError(f"kind must be 'cdf' or 'density', not {kind!r}")
    if exact is not None and not isinstance(exact, Distribution):
        raise TypeError(f"exact must be a Spectrum, such as exact_spectrum(graph), not {exact!r}")
    ax = axes_or_new(ax)
    start, stop = _span([spectrum] if exact is None else [spectrum, exact], log)
    if log and start < 0:
        ax.set_xscale("symlog", linthresh=_linear_stretch(start, stop))
    else:
        ax.set_xscale("log" if log else "linear")
    style = {"label": spectrum.method if label is None else label, "color": color}
    if kind == "cdf":
        artist = _draw_cdf(ax, spectrum, _grid(start, stop, log), style)
        if exact is not None:
            draw_exact_cdf(ax, exact, start, stop, log=log)
        label_cdf_axes(ax, spectrum.n_nodes, log=log)
    else:
        edges = _edges(bins, spectrum.n_nodes, start, stop, log)
        heights = _histogram(spectrum, edges)
        artist = ax.stairs(heights, edges, fill=True, alpha=0.6, **style)
        _mark_atoms(ax, spectrum, edges, heights)
        if exact is not None:
            ax.stairs(_histogram(exact, edges), edges, color="black", linewidth=0.8, label="exact")
        ax.set(xlabel="eigenvalue", ylabel="density")
        ax.set_yscale("log" if log and heights.any() else "linear")
        ax.margins(y=0.12)
    if log and 0 < start < spectrum.q_min < stop:
        ax.axvline(spectrum.q_min, color="gray", linestyle=":", label="q_min")
    _legend(ax, artist, "upper right" if kind == "density" else "best" if log else "lower right")
    return ax


def _legend(ax: Axes, newest: Artist, place: Any) -> None:
    """List each spectrum, and what several share only once. A user's label is any text at all."""
    newest.set_gid(_SPECTRUM)
    handles, labels = ax.get_legend_handles_labels()
    shared = {
        text: each
        for text, each in zip(labels, handles, strict=True)
        if each.get_gid() != _SPECTRUM
    }
    own = [
        (str(each.get_label()), each) for each in ax.get_children() if each.get_gid() == _SPECTRUM
    ]
    texts, artists = zip(*own, *shared.items(), strict=True)
    legend = ax.legend(artists, ["-"] * len(texts), loc=place, fontsize="small")
    for entry, text in zip(legend.get_texts(), texts, strict=True):
        entry.set(text=text, parse_math=False, usetex=False)


def _edges(
    bins: int | ArrayLike | None, n: int, start: float, stop: float, log: bool
) -> FloatArray:
    if bins is None:
        bins = int(np.clip(2 * np.sqrt(n), 20, 120))
    if np.ndim(bins) == 0:
        return _grid(start, stop, log, whole("bins", bins) + 1)  # type: ignore[arg-type]
    edges = vector("bins", bins)
    if len(edges) < 2 or not np.all(np.diff(edges) > 0) or not np.isfinite(edges).all():
        raise ValueError("bins must be a number of bins, or two or more finite edges that ascend")
    return edges


def axes_or_new(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new figure."""
    return ax or require("matplotlib.pyplot").subplots(layout="constrained")[1]


def draw_exact_cdf(ax: Axes, exact: Distribution, start: float, stop: float, *, log: bool) -> None:
    """Draw the reference that estimates are compared with."""
    t = _grid(start, stop, log)
    ax.plot(t, exact.cdf(t), color="black", linewidth=0.9, label="exact")


def label_cdf_axes(ax: Axes, n_nodes: int, *, log: bool) -> None:
    """Name the axes of a CDF, and scale the vertical one."""
    ax.set(xlabel="t", ylabel="fraction of eigenvalues ≤ t")
    if log:
        ax.set(yscale="log", ylim=(0.7 / n_nodes, 1.3))
    else:
        ax.set(ylim=(-0.02, 1.02))


def _grid(start: float, stop: float, log: bool, n_points: int = 1500) -> FloatArray:
    if log and start < 0:
        unit = _linear_stretch(start, stop)
        first, last = np.arcsinh([start / unit, stop / unit])
        return np.asarray(unit * np.sinh(np.linspace(first, last, n_points)))
    return np.geomspace(start, stop, n_points) if log else np.linspace(start, stop, n_points)


def _linear_stretch(start: float, stop: float) -> float:
    return float(10 ** (np.floor(np.log10(max(-start, stop))) - _LOG_DECADES))


def _span(spectra: list[Distribution], log: bool) -> tuple[float, float]:
    """A range that shows every eigenvalue; on log axes, all but a semi-definite matrix's zeros."""
    stop = max(float(s.eigenvalues(-1)) for s in spectra)
    if any(s._has_negatives or not (log or s.laplacian) for s in spectra):
        start = min(float(s.eigenvalues(0)) for s in spectra)
        if log:
            return 1.2 * start, max(1.2 * stop, stop / 1.2)
        margin = 0.02 * (stop - start or abs(stop) or 1.0)
        return start - margin, stop + margin
    stop = stop or 1.0
    if not log:
        return 0.0, 1.02 * stop
    firsts = [float(s.eigenvalues(min(int(s.count(0, 0)), s.n_nodes - 1))) for s in spectra]
    return min(first or stop for first in firsts) / 1.5, 1.2 * stop


def _draw_cdf(ax: Axes, spectrum: Distribution, t: FloatArray, style: dict[str, Any]) -> Artist:
    (line,) = ax.plot(t, spectrum.cdf(t), linewidth=2, **style)
    if len(spectrum.knots):
        lower, upper = spectrum.cdf_interval(t)
        color = line.get_color()
        ax.fill_between(t, lower, upper, color=color, alpha=0.25, linewidth=0, label="95% interval")
    return line


def _histogram(spectrum: Distribution, edges: FloatArray) -> FloatArray:
    fractions = spectrum.cdf(edges)
    fractions[0] -= spectrum.count(edges[0], edges[0]) / spectrum.n_nodes  # the first bin is closed
    return np.diff(fractions) / np.diff(edges)


def _mark_atoms(ax: Axes, spectrum: Distribution, edges: FloatArray, heights: FloatArray) -> None:
    """Write their multiplicity above the few eigenvalues that make a visible peak."""
    atoms, times = spectrum.atoms, spectrum.multiplicities
    is_shown = (edges[0] <= atoms) & (atoms <= edges[-1])
    heavy = np.flatnonzero((times > max(1, 0.01 * spectrum.n_nodes)) & is_shown)
    marked: list[int] = []
    for i in heavy[np.argsort(-times[heavy])][:_N_MARKED]:
        column = max(int(np.searchsorted(edges, atoms[i])) - 1, 0)
        if all(abs(column - other) > len(edges) / 12 for other in marked):
            marked.append(column)
            ax.plot(atoms[i], heights[column], "v", color="C3", markersize=4)
            ax.annotate(
                f"λ = {atoms[i]:.3g} (×{times[i]:,})",
                (atoms[i], heights[column]),
                xytext=(3, 3),
                textcoords="offset points",
                fontsize="small",
            )
