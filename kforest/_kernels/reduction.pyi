from typing import final

import numpy as np
from numpy.typing import NDArray

from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import FloatArray, IntArray, NodeArray

REMOVAL: np.dtype[np.void]
FILL: np.dtype[np.void]
CHANGE: np.dtype[np.void]

@final
class Removals:
    count: int
    def __init__(self, steps: NDArray[np.void], count: int) -> None: ...
    def lift(self, parent: NodeArray, key: int, root: int) -> None: ...

@final
class Reducer:
    removals: Removals
    n_entries: int
    log_factor: float
    steps_saved: float
    def __init__(self, graph: CompiledGraph, scale: float) -> None: ...
    def removes(self, x: int) -> bool: ...
    def core(self) -> tuple[NodeArray, tuple[FloatArray, NodeArray, IntArray]]: ...
