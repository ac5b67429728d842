"""Type aliases shared by the whole package."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.int64]
NodeArray: TypeAlias = NDArray[np.int32]
BoolArray: TypeAlias = NDArray[np.bool_]

Laplacian: TypeAlias = Literal["combinatorial", "normalized"]
Symmetrize: TypeAlias = Literal["sum", "mean", "max"]
Method: TypeAlias = Literal["auto", "loops", "roots"]
Seed: TypeAlias = (
    "int | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator"
    " | np.random.Generator | None"
)
