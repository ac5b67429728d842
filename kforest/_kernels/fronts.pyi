from typing import final

import numpy as np

from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import NodeArray

FRONT: np.dtype[np.void]

def elimination_tree(
    graph: CompiledGraph, order: NodeArray, limit: float
) -> tuple[NodeArray, NodeArray, NodeArray] | None: ...

@final
class Fronts:
    order: NodeArray
    n_nodes: int
    n_factor: int
    n_work: int
    n_updates: float
    n_moves: float
    def __init__(
        self, graph: CompiledGraph, order: NodeArray, parent: NodeArray, count: NodeArray
    ) -> None: ...
    def with_values(self, graph: CompiledGraph) -> Fronts: ...
