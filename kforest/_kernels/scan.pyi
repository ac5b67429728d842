import numpy as np
from numpy.typing import NDArray

from kforest._support.typing import FloatArray, IntArray, NodeArray

def scan(
    offsets: IntArray, neighbours: NodeArray, weights: FloatArray | float, any_sign: bool = False
) -> tuple[FloatArray, NDArray[np.uint64]] | None: ...
def split_diagonal(
    offsets: IntArray, columns: NodeArray, data: FloatArray | float
) -> tuple[IntArray, NodeArray, FloatArray, FloatArray] | None: ...
def are_equal(values: FloatArray) -> bool: ...
