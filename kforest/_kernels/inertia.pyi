from kforest._kernels.fronts import Fronts
from kforest._support.typing import FloatArray

LANES: int

def inertia(fronts: Fronts, shifts: FloatArray, ground: FloatArray | None = None) -> FloatArray: ...
