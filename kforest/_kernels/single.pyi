from typing import final

import numpy as np
from numpy.typing import NDArray

from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import NodeArray

@final
class SingleGraph:
    n_nodes: int
    n_components: int
    def __init__(
        self, graph: CompiledGraph, components: NodeArray, n_components: int, by_length: bool
    ) -> None: ...
    def prepare_radii(self) -> None: ...
    def colours(self, n_colours: int, key: int) -> NDArray[np.uint8]: ...
