from typing import SupportsIndex

from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import BoolArray, FloatArray, IntArray, NodeArray

def eliminable_diagonal(graph: CompiledGraph) -> FloatArray: ...
def independent_set(graph: CompiledGraph, candidates: NodeArray) -> BoolArray: ...
def eliminate(
    graph: CompiledGraph, labels: NodeArray, masses: FloatArray, key: SupportsIndex
) -> tuple[IntArray, NodeArray, FloatArray, FloatArray, float]: ...
