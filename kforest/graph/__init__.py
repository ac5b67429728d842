"""The validated graph, and the operator that it stands for."""

from kforest.graph.graph import Graph
from kforest.graph.operator import Operator

__all__ = ["Graph", "Operator"]
