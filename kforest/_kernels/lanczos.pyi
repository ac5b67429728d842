from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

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
    colours: NDArray[np.uint8] | None = None,
) -> tuple[FloatArray, FloatArray, FloatArray]: ...
