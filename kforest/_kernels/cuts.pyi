from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from kforest._support.typing import FloatArray

SPAN: np.dtype[np.void]

def middle_degree(degrees: FloatArray) -> float: ...
def tally_edges(
    core: Any, keys: NDArray[np.uint64], q: float, max_popped: int
) -> tuple[int, FloatArray]: ...
def tally_centred(
    core: Any,
    keys: NDArray[np.uint64],
    q: float,
    max_popped: int,
    shares: FloatArray,
    summed: bool,
) -> tuple[int, FloatArray]: ...

@final
class Tree:
    def __init__(self, core: Any, max_popped: int) -> None: ...
