"""The validated graph, and the operator that it stands for."""

from kforest.graph.graph import Graph

__all__ = ["Graph"]
