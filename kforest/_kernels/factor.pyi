from typing import final

from typing_extensions import Buffer

from kforest._kernels.fronts import Fronts
from kforest._support.typing import FloatArray, NodeArray

@final
class Factor:
    pivots: Buffer
    unit: float
    def __init__(self, symbolic: Fronts, ground: FloatArray) -> None: ...
    def solve(self, b: FloatArray) -> FloatArray: ...
    def resistances(self) -> tuple[FloatArray, FloatArray, NodeArray]: ...
