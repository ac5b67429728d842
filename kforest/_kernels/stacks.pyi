from typing import SupportsIndex

from typing_extensions import disjoint_base

from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import IntArray, NodeArray

class TooManySteps(ValueError): ...

@disjoint_base
class Stacks:
    q: float
    n_popped: int
    n_roots: int
    arrays: tuple[NodeArray, NodeArray, IntArray]
    def __init__(self, graph: CompiledGraph, max_popped: int) -> None: ...
    def sample(self, key: SupportsIndex, q: float, order: NodeArray | None = None) -> None: ...

@disjoint_base
class Itinerary(Stacks): ...

@disjoint_base
class Backtracks(Itinerary): ...
