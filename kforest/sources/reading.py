"""Whether the source being read is wanted as a graph, or as a matrix with signs and a diagonal."""

from contextvars import ContextVar
from typing import TypeAlias

from kforest.graph import Graph
from kforest.graph.symmetric import Symmetric

Reading: TypeAlias = Graph | Symmetric

# Parsing is the same for both, and a plugin's reader takes no such option. So `as_graph` and
# `as_operator` set this, and the few functions in which every built-in reader ends look at it.
as_matrix: ContextVar[bool] = ContextVar("as_matrix", default=False)
