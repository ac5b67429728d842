from typing import final

import numpy as np
from numpy.typing import NDArray

from kforest._kernels.graph import CompiledGraph
from kforest._kernels.stacks import Stacks
from kforest._support.typing import FloatArray

SPAN: np.dtype[np.void]

def tally_edges(
    graph: CompiledGraph, keys: NDArray[np.uint64], q: float, max_popped: int
) -> tuple[int, FloatArray]: ...
def tally_centred(
    graph: CompiledGraph,
    keys: NDArray[np.uint64],
    q: float,
    max_popped: int,
    shares: FloatArray,
    summed: bool,
) -> tuple[int, FloatArray]: ...

@final
class Tree(Stacks): ...
