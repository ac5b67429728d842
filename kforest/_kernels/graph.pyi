from typing import final

import numpy as np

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
        diagonal: FloatArray,
        excess: FloatArray | None = None,
        sibling: CompiledGraph | None = None,
    ) -> None: ...
    def prepare_arrows(self) -> None: ...
