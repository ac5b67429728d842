from collections.abc import Hashable, Mapping
from typing import Any

from kforest._support.typing import FloatArray, IntArray, NodeArray

def unzip_pairs(pairs: list[tuple[int, int]]) -> NodeArray: ...
def unzip_rows(
    rows: list[Mapping[Hashable, Any]], positions: dict[Hashable, int] | None, directed: bool
) -> tuple[NodeArray, list[Any]]: ...
def mirrored_rows(
    tails: NodeArray, heads: NodeArray, weights: FloatArray, n: int
) -> tuple[FloatArray, NodeArray, IntArray]: ...
