"""The Laplacian spectrum of large graphs, by elimination, Lanczos steps and random forests."""

from kforest.analysis import exact_spectrum, validate
from kforest.estimate.plan import estimate_spectrum
from kforest.graph import Graph, Operator
from kforest.quantities.determinants import log_spanning_trees, logdet
from kforest.quantities.moments import estimate_moments
from kforest.quantities.resistances import (
    edge_resistances,
    kemeny_constant,
    kirchhoff_index,
    pseudoinverse_diagonal,
)
from kforest.quantities.result import Estimate
from kforest.quantities.traces import resolvent_diagonal, resolvent_trace
from kforest.reconstruction.markov import markov_bounds
from kforest.reconstruction.maxent import maxent_cdf
from kforest.reconstruction.moment_problem import Moments
from kforest.sampling.coupled import CoupledForest
from kforest.sampling.forest import Forest, sample_forest
from kforest.sampling.tree import sample_spanning_tree
from kforest.sources import as_graph, as_operator, register_source
from kforest.spectrum import Spectrum, load_spectrum

__version__ = "0.2.0"

__all__ = [
    "CoupledForest",
    "Estimate",
    "Forest",
    "Graph",
    "Moments",
    "Operator",
    "Spectrum",
    "as_graph",
    "as_operator",
    "edge_resistances",
    "estimate_moments",
    "estimate_spectrum",
    "exact_spectrum",
    "kemeny_constant",
    "kirchhoff_index",
    "load_spectrum",
    "log_spanning_trees",
    "logdet",
    "markov_bounds",
    "maxent_cdf",
    "pseudoinverse_diagonal",
    "register_source",
    "resolvent_diagonal",
    "resolvent_trace",
    "sample_forest",
    "sample_spanning_tree",
    "validate",
]
