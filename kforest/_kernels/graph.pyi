from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from kforest._support.typing import FloatArray, IntArray, NodeArray

ALIAS: np.dtype[np.void]

@final
class CompiledGraph:
    n_nodes: int
    weighted: bool
    common_weight: float
    def __init__(
        self,
        offsets: IntArray,
        neighbours: NodeArray,
        weights: FloatArray | float,
        degrees: FloatArray,
        rates: FloatArray,
        alias_table: NDArray[Any] | None = None,
    ) -> None: ...
    def with_rates(self, rates: FloatArray) -> CompiledGraph: ...
    def prepare_arrows(self) -> None: ...
