from typing import SupportsIndex

from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import FloatArray

def tridiagonalise(
    graph: CompiledGraph, key: SupportsIndex, n_steps: int, cap: float
) -> tuple[FloatArray, FloatArray]: ...
