"""Figures of the method: what each further moment adds, and what a forest looks like."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from kforest._support.optional import require
from kforest.reconstruction.markov import markov_bounds
from kforest.reconstruction.maxent import maxent_cdf
from kforest.reconstruction.moment_problem import Moments
from kforest.sampling.forest import Forest
from kforest.sources import borrow_operator
from kforest.spectrum import Spectrum
from kforest.spectrum.plotting import axes_or_new, draw_exact_cdf, label_cdf_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_moments(
    moments: Moments, ax: Axes | None = None, *, log: bool = False, exact: Spectrum | None = None
) -> Axes:
    """Draw Markov's bounds (shaded) and the maximum-entropy CDF for each order of moments.

    Parameters
    ----------
    moments : Moments
        From `estimate_moments`, on a grid of q.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.
    log : bool
        Use logarithmic axes, which show the low end.
    exact : Spectrum, optional
        A reference to draw on top, such as the result of `exact_spectrum`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import kforest as kf, networkx as nx
    >>> graph = nx.karate_club_graph()
    >>> moments = kf.estimate_moments(graph, np.geomspace(1, 90, 12), rng=0)
    >>> ax = plot_moments(moments, log=True, exact=kf.exact_spectrum(graph))
    """
    ax = axes_or_new(ax)
    ascending, n_moments = np.argsort(moments.q), moments.mean.shape[1]
    q = moments.q[ascending]
    colors = require("matplotlib").colormaps["viridis"](np.linspace(0.95, 0.2, n_moments))
    for order, color in enumerate(colors, start=1):
        lower, upper = markov_bounds(moments, order=order)
        ax.fill_between(q, lower[ascending], upper[ascending], color=color, alpha=0.25, linewidth=0)
        label = "1 moment" if order == 1 else f"{order} moments"
        ax.plot(q, maxent_cdf(moments, order=order)[ascending], ".-", color=color, label=label)
    if exact is not None:
        draw_exact_cdf(ax, exact, q[0], q[-1], log=log)
    ax.set_xscale("log" if log else "linear")
    label_cdf_axes(ax, moments.n_nodes, log=log)
    ax.legend(loc="lower right", fontsize="small")
    return ax


def plot_forest(
    forest: Forest,
    positions: ArrayLike | Mapping[Hashable, ArrayLike],
    ax: Axes | None = None,
    *,
    graph: object = None,
) -> Axes:
    """Draw a forest, with a colour for each tree and a dot on its root.

    Parameters
    ----------
    forest : Forest
        From `sample_forest` or `CoupledForest.advance`. A tree's colour depends only on its root,
        so it lasts along a coupled trajectory.
    positions : array_like of shape (n, 2), or mapping
        The nodes' coordinates: in the order of `forest.nodes`, or by label, as in networkx.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.
    graph : graph-like or Operator, optional
        The graph that was sampled, to draw faintly behind.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import kforest as kf, networkx as nx
    >>> grid = nx.grid_2d_graph(20, 20)
    >>> ax = plot_forest(kf.sample_forest(grid, 0.1, rng=0), {x: x for x in grid}, graph=grid)
    """
    n = len(forest.nodes)
    by_node = [positions[x] for x in forest.nodes] if isinstance(positions, Mapping) else positions
    xy = np.asarray(by_node, dtype=np.float64)
    if xy.shape != (n, 2):
        raise ValueError(f"positions must have shape ({n}, 2), a point a node, not {xy.shape}")

    ax, lines = axes_or_new(ax), require("matplotlib.collections").LineCollection
    width = float(np.clip(45 / np.sqrt(n), 0.3, 2.5))
    if graph is not None:
        adjacency = borrow_operator(graph).adjacency
        if adjacency.shape[0] != n:
            raise ValueError(f"the graph has {adjacency.shape[0]} nodes, but the forest has {n}")
        edges = np.transpose(sp.triu(adjacency).nonzero())
        ax.add_collection(lines(xy[edges], colors="0.88", linewidths=width / 2, zorder=1))

    # Steps of the golden ratio keep the hues of nearby indices apart.
    colors = require("matplotlib").colormaps["turbo"](forest.root * 0.6180339887 % 1)
    children, roots = np.flatnonzero(forest.parent >= 0), forest.roots
    arrows = np.column_stack([children, forest.parent[children]])
    ax.add_collection(lines(xy[arrows], colors=colors[children], linewidths=width, zorder=2))
    size = (3.5 * width) ** 2
    x, y = xy[roots].T
    ax.scatter(x, y, s=size, c=colors[roots], edgecolors="k", linewidths=0.5, zorder=3)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax
