from typing import final

from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import NodeArray

@final
class SingleGraph:
    n_nodes: int
    n_components: int
    def __init__(self, graph: CompiledGraph, components: NodeArray, n_components: int) -> None: ...
    def prepare_radii(self) -> None: ...
