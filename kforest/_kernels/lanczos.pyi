from typing import SupportsIndex, final

from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import FloatArray, NodeArray

FEW_LANES: int
MANY_LANES: int

@final
class SingleGraph:
    n_nodes: int
    def __init__(self, graph: CompiledGraph, components: NodeArray) -> None: ...
    def prepare_radii(self) -> None: ...

def tridiagonalise(
    graph: SingleGraph,
    key: SupportsIndex,
    n_lanes: int,
    n_steps: int,
    shifts: FloatArray | None = None,
    tolerances: FloatArray | None = None,
) -> tuple[FloatArray, FloatArray, FloatArray]: ...
