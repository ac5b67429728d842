"""The `Spectrum`: a distribution of eigenvalues that plots and saves itself."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from kforest.spectrum import plotting, storage
from kforest.spectrum.distribution import Distribution
from kforest.spectrum.extremes import extreme_spectra

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Spectrum(Distribution):
    """The eigenvalues of a graph's Laplacian or of an `Operator`, estimated or exact.

    Methods take a number or an array, and return the same shape.

    Attributes
    ----------
    atoms, multiplicities : ndarray
        The eigenvalues that are known as such, to seven digits or more, ascending, and exactly how
        often each occurs.
    knots, counts : ndarray
        An estimated `counts[i]` of the other eigenvalues are at most `knots[i]`; the count is
        linear between knots, and steps where a knot stands twice. Both are empty if all are known.
    bounds, stderr : ndarray
        The uncertainty of `counts`: the range that the data cannot resolve, of shape
        ``(2, len(knots))``, and the sampling error around it.
    q_min : float
        How far down the spectrum was resolved; 0 when it is exact, or has no such limit.
    method : str
        How it was obtained.
    measurements : str
        What the method used, such as ``"exact counts, diagonalisation"``.
    laplacian : {"combinatorial", "normalized"} or None
        The Laplacian whose spectrum this is, or None for any other matrix.

    Examples
    --------
    >>> star = Spectrum.from_eigenvalues([0, 1, 1, 1, 5])
    >>> star
    <Spectrum of 5 nodes (combinatorial Laplacian): exact, eigenvalues up to 5>
    >>> print(star.cdf(1.0), star.count(0.5, 5), star.eigenvalues(-1), star.trace(abs))
    0.8 4.0 5.0 8.0
    """

    def interval(
        self, f: Callable[[Spectrum], ArrayLike], confidence: float = 0.95
    ) -> tuple[Any, Any]:
        """Lower and upper ends of an interval for any number or array that `f` computes.

        It is the range of `f` over a few dozen spectra at the edges of the band of `cdf_interval`,
        for each entry on its own. An exact spectrum gives intervals of no width.

        Parameters
        ----------
        f : callable
            Takes a `Spectrum`, as ``lambda s: s.heat_trace([0.1, 1, 10])`` does.
        confidence : float
            Between 0 and 1.

        Examples
        --------
        The least positive eigenvalue of a ring of n nodes is 2 − 2 cos(2π / n).

        >>> import kforest as kf, networkx as nx, numpy as np
        >>> spectrum = kf.estimate_spectrum(nx.cycle_graph(10_000), rng=0)
        >>> lower, upper = spectrum.interval(lambda s: s.eigenvalues(1))
        >>> print(np.allclose([lower, upper], 2 - 2 * np.cos(2 * np.pi / 10_000), 1e-3, 0))
        True
        """
        values = np.array([f(each) for each in extreme_spectra(self, confidence)], dtype=float)
        return values.min(axis=0), values.max(axis=0)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        kind: Literal["cdf", "density"] = "cdf",
        log: bool = False,
        exact: Spectrum | None = None,
        label: str | None = None,
        color: Any = None,
        bins: int | ArrayLike | None = None,
    ) -> Axes:
        """Draw the spectrum with matplotlib, and return the axes.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.
        kind : {"cdf", "density"}
            The CDF with its 95% band, or a histogram with the most repeated eigenvalues marked.
        log : bool
            Use logarithmic axes, which show the low end. If some eigenvalues are negative, the
            horizontal one is logarithmic on both sides of a linear stretch around 0.
        exact : Spectrum, optional
            A reference to draw on top, such as the result of `exact_spectrum`.
        label : str, optional
            Its name in the legend, shown as typed; the method by default.
        color : color, optional
            Any of matplotlib's; the next of the axes' cycle by default.
        bins : int or sequence of float, optional
            The histogram's number of bins, or their edges, which several spectra can then share.
        """
        return plotting.plot_spectrum(self, ax, kind, log, exact, label, color, bins)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the spectrum to `path` as a NumPy archive that `load_spectrum` reads.

        A failure leaves any earlier file at `path` whole.
        """
        storage.write(path, self.__getstate__())


def load_spectrum(path: str | os.PathLike[str]) -> Spectrum:
    """Read a spectrum written by `Spectrum.save`.

    Parameters
    ----------
    path : str or path-like
        The file. Nothing in it is ever executed.

    Returns
    -------
    Spectrum
        The saved spectrum, its intervals included.

    Raises
    ------
    ValueError
        If the file is damaged, holds something else, or comes from a newer kforest.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Spectrum.from_eigenvalues([0, 3, 3]).save(f"{folder}/triangle.npz")
    ...     load_spectrum(f"{folder}/triangle.npz").eigenvalues()
    array([0., 3., 3.])
    """
    return storage.read(path, Spectrum)
