from typing import final

import numpy as np
from numpy.typing import NDArray

from kforest._kernels.graph import CompiledGraph
from kforest._kernels.stacks import Backtracks
from kforest._support.typing import FloatArray

def edge_loops(graph: CompiledGraph, q: float) -> tuple[float, FloatArray]: ...
def tally_returns(
    graph: CompiledGraph, keys: NDArray[np.uint64], q: float, max_popped: int
) -> tuple[int, FloatArray]: ...
def tally_nodes(
    graph: CompiledGraph, keys: NDArray[np.uint64], q: float, max_popped: int
) -> tuple[int, FloatArray]: ...
def tally_durations(
    graph: CompiledGraph,
    keys: NDArray[np.uint64],
    q: float,
    max_popped: int,
    max_held: int = ...,
    own: float = ...,
) -> tuple[int, FloatArray]: ...

@final
class Durations(Backtracks):
    def __init__(self, graph: CompiledGraph, max_popped: int, max_held: int) -> None: ...
