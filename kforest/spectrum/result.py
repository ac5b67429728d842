"""The `Spectrum`: a distribution of eigenvalues that plots and saves itself."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Literal

from kforest.spectrum import plotting, storage
from kforest.spectrum.distribution import Distribution

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Spectrum(Distribution):
    """The eigenvalues of a graph's Laplacian, estimated or exact.

    Methods take a number or an array, and return the same shape.

    Attributes
    ----------
    atoms, multiplicities : ndarray
        The eigenvalues that are known exactly, ascending, and how often each occurs.
    knots, counts : ndarray
        An estimated `counts[i]` of the other eigenvalues are at most `knots[i]`; the count is
        linear between knots. Both are empty for an exact spectrum.
    bounds, stderr : ndarray
        The uncertainty of `counts`: the range that the data cannot resolve, of shape
        ``(2, len(knots))``, and the sampling error around it.
    q_min : float
        How far down the spectrum was resolved; 0 when it is exact.
    method : str
        How it was obtained.
    laplacian : {"combinatorial", "normalized"}
        The operator whose spectrum this is.

    Examples
    --------
    >>> star = Spectrum.from_eigenvalues([0, 1, 1, 1, 5])
    >>> star
    <Spectrum of 5 nodes (combinatorial Laplacian): exact, eigenvalues up to 5>
    >>> print(star.cdf(1.0), star.count(0.5, 5), star.eigenvalues(-1), star.trace(abs))
    0.8 4.0 5.0 8.0
    """

    def plot(
        self,
        ax: Axes | None = None,
        *,
        kind: Literal["cdf", "density"] = "cdf",
        log: bool = False,
        exact: Spectrum | None = None,
    ) -> Axes:
        """Draw the spectrum with matplotlib, and return the axes.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.
        kind : {"cdf", "density"}
            The CDF with its 95% band, or a histogram with the most repeated eigenvalues marked.
        log : bool
            Use logarithmic axes, which show the low end.
        exact : Spectrum, optional
            A reference to draw on top, such as the result of `exact_spectrum`.
        """
        return plotting.plot_spectrum(self, ax, kind=kind, log=log, exact=exact)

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
