"""The validated graph, and the operator that it stands for."""

from kforest.graph.graph import Graph
from kforest.graph.graph import _restore as _restore  # the name that pickles of version 0.1 hold
from kforest.graph.operator import Operator

__all__ = ["Graph", "Operator"]
