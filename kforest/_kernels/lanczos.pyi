from typing import SupportsIndex

from kforest._kernels.single import SingleGraph
from kforest._support.typing import FloatArray

FEW_LANES: int
MANY_LANES: int

def tridiagonalise(
    graph: SingleGraph,
    key: SupportsIndex,
    n_lanes: int,
    n_steps: int,
    shifts: FloatArray | None = None,
    tolerances: FloatArray | None = None,
) -> tuple[FloatArray, FloatArray, FloatArray]: ...
