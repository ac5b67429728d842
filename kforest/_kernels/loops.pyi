from typing import SupportsIndex, final

from kforest._kernels.graph import CompiledGraph
from kforest._kernels.stacks import Itinerary
from kforest._support.typing import FloatArray, IntArray

N_FREQUENCIES: int

@final
class LoopSoup(Itinerary):
    def __init__(self, graph: CompiledGraph, max_popped: int, omega: FloatArray) -> None: ...
    def add_forest(self, key: SupportsIndex, q: float) -> None: ...
    def totals(self) -> tuple[FloatArray, int]: ...
    def sample_of_loops(self) -> tuple[FloatArray, IntArray, IntArray]: ...
