from typing import SupportsIndex, final

import numpy as np
from numpy.typing import NDArray

from kforest._kernels.graph import CompiledGraph
from kforest._kernels.stacks import Stacks
from kforest._support.typing import FloatArray

MAX_ORDER: int

@final
class Trajectory(Stacks):
    @property
    def next_q(self) -> float: ...
    def start(self, key: SupportsIndex, q: float) -> None: ...
    def advance(self, q: float) -> int: ...

def count_fixed_points(
    graph: CompiledGraph, keys: NDArray[np.uint64], q: FloatArray, max_popped: int
) -> FloatArray: ...
