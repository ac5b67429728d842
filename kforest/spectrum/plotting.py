"""Draw a spectrum's CDF or density."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from kforest._support.optional import require
from kforest._support.typing import FloatArray
from kforest.spectrum.distribution import Distribution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N_MARKED = 3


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
    if exact is not None and not isinstance(exact, type(spectrum)):
        raise TypeError(f"exact must be a Spectrum, such as exact_spectrum(graph), not {exact!r}")
    ax = axes_or_new(ax)
    start, stop = _span([spectrum] if exact is None else [spectrum, exact], log)
    if kind == "cdf":
        _draw_cdf(ax, spectrum, _grid(start, stop, log))
        if exact is not None:
            draw_exact_cdf(ax, exact, start, stop, log=log)
        label_cdf_axes(ax, spectrum.n_nodes, log=log)
    else:
        n_bins = int(np.clip(2 * np.sqrt(spectrum.n_nodes), 20, 120))
        edges = _grid(start, stop, log, n_bins + 1)
        heights = _histogram(spectrum, edges)
        ax.stairs(heights, edges, fill=True, alpha=0.6, label=spectrum.method)
        _mark_atoms(ax, spectrum, edges, heights)
        if exact is not None:
            ax.stairs(_histogram(exact, edges), edges, color="black", linewidth=0.8, label="exact")
        ax.set(xlabel="eigenvalue", ylabel="density", xscale="log" if log else "linear")
        ax.set_yscale("log" if log and heights.any() else "linear")
        ax.margins(y=0.12)
    if log and start < spectrum.q_min < stop:
        ax.axvline(spectrum.q_min, color="gray", linestyle=":", label="q_min")
    legend = ax.legend(
        loc="upper right" if kind == "density" else "best" if log else "lower right",
        fontsize="small",
    )
    for text in legend.get_texts():
        text.set_parse_math(False)  # a loaded spectrum's method is any text
    return ax


def axes_or_new(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new figure."""
    return ax or require("matplotlib.pyplot").subplots(layout="constrained")[1]


def draw_exact_cdf(ax: Axes, exact: Distribution, start: float, stop: float, *, log: bool) -> None:
    """Draw the reference that estimates are compared with."""
    t = _grid(start, stop, log)
    ax.plot(t, exact.cdf(t), color="black", linewidth=0.9, label="exact")


def label_cdf_axes(ax: Axes, n_nodes: int, *, log: bool) -> None:
    """Name and scale the axes of a CDF."""
    ax.set(xlabel="t", ylabel="fraction of eigenvalues ≤ t")
    if log:
        ax.set(xscale="log", yscale="log", ylim=(0.7 / n_nodes, 1.3))
    else:
        ax.set(ylim=(-0.02, 1.02))


def _grid(start: float, stop: float, log: bool, n_points: int = 1500) -> FloatArray:
    return np.geomspace(start, stop, n_points) if log else np.linspace(start, stop, n_points)


def _span(spectra: list[Distribution], log: bool) -> tuple[float, float]:
    """A range that shows every eigenvalue; on log axes, every positive one."""
    stop = max(float(s.eigenvalues(-1)) for s in spectra) or 1.0
    if not log:
        return 0.0, 1.02 * stop
    firsts = [float(s.eigenvalues(min(int(s.count(0, 0)), s.n_nodes - 1))) for s in spectra]
    return min(first or stop for first in firsts) / 1.5, 1.2 * stop


def _draw_cdf(ax: Axes, spectrum: Distribution, t: FloatArray) -> None:
    (line,) = ax.plot(t, spectrum.cdf(t), linewidth=2, label=spectrum.method)
    if len(spectrum.knots):
        lower, upper = spectrum.cdf_interval(t)
        color = line.get_color()
        ax.fill_between(t, lower, upper, color=color, alpha=0.25, linewidth=0, label="95% interval")


def _histogram(spectrum: Distribution, edges: FloatArray) -> FloatArray:
    # Zeros belong to the first bin when it starts at zero.
    fractions = np.where(edges > 0, spectrum.cdf(edges), 0.0)
    return np.diff(fractions) / np.diff(edges)


def _mark_atoms(ax: Axes, spectrum: Distribution, edges: FloatArray, heights: FloatArray) -> None:
    """Write their multiplicity above the few eigenvalues that make a visible peak."""
    atoms, times = spectrum.atoms, spectrum.multiplicities
    heavy = np.flatnonzero((times > max(1, 0.01 * spectrum.n_nodes)) & (atoms >= edges[0]))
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
