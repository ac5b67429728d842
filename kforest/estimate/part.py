"""The components of a graph whose spectrum is estimated together."""

import math
from functools import cached_property

import numpy as np

from kforest._kernels.bins import histogram
from kforest._kernels.local import squared_couplings
from kforest._support.typing import BoolArray, FloatArray
from kforest.graph import Graph

FLOOR = 1e-60  # for a positive rate, whose powers must not underflow


class Part:
    """Chosen components, none of them a lone node, in a unit that puts their spectrum in [0, 1].

    No edge is copied: the other nodes get rate 0, which every kernel passes over.

    Attributes
    ----------
    unit : float
        A power of two, so that changing units rounds nothing.
    rate_bins : (ndarray, ndarray)
        Typical rates, ascending, and how many nodes have each.
    """

    def __init__(self, graph: Graph, chosen: BoolArray) -> None:
        self.graph = graph
        self.n_components = int(chosen.sum())
        rates = graph.rates if chosen.all() else graph.rates * chosen[graph.components]
        highest = float(rates.max())
        self.unit = 2.0 ** (math.frexp(highest)[1] + 1)
        self.upper_edge = 2 * highest / self.unit
        self.rates: FloatArray = rates / self.unit
        if rates.min() < FLOOR * highest:  # far below any q, so all that matters is to keep them
            self.rates = np.maximum(self.rates, FLOOR * (rates > 0))
        self.compiled = graph.compiled.with_rates(self.rates)
        self.rate_bins = histogram(self.rates)
        self.n_nodes = int(self.rate_bins[1].sum())

    @cached_property
    def squares(self) -> FloatArray:
        """Σ A(x, y)² over the neighbours y of each x."""
        if self.compiled.weighted or self.graph.laplacian == "normalized":
            return squared_couplings(self.compiled)
        return self.rates * (self.compiled.common_weight / self.unit)

    @cached_property
    def disorder(self) -> float:
        """From 0, when all degrees are alike, to 1 when they typically differ twofold or more.

        The low spectrum of an even graph, such as a mesh, follows a smooth law. Uneven graphs have
        gaps and clusters there, which take more forests to find.
        """
        degrees, sizes = self.rate_bins
        if self.graph.laplacian == "normalized":
            all_degrees = self.graph.degrees * (self.rates > 0)
            degrees, sizes = histogram(all_degrees / all_degrees.max())
        spread = np.sqrt(np.cov(np.log2(degrees), aweights=sizes, ddof=0))
        return float(min(spread, 1))

    def rate_quantile(self, fraction: float) -> float:
        rates, sizes = self.rate_bins
        return float(rates[np.searchsorted(np.cumsum(sizes), fraction * self.n_nodes)])
