import numpy as np
from numpy.typing import NDArray

from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import FloatArray, NodeArray

def find_twins(
    graph: CompiledGraph, fingerprints: NDArray[np.uint64]
) -> tuple[NodeArray, NodeArray, FloatArray]: ...
