import numpy as np
from numpy.typing import NDArray

from kforest._support.typing import FloatArray, IntArray, NodeArray

def scan(
    offsets: IntArray, neighbours: NodeArray, weights: FloatArray | float
) -> tuple[FloatArray, NDArray[np.uint64]] | None: ...
def are_equal(values: FloatArray) -> bool: ...
