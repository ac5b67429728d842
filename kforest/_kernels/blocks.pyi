from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import FloatArray, IntArray, NodeArray

def dense_blocks(
    graph: CompiledGraph, nodes: IntArray, position: NodeArray, size: int
) -> FloatArray: ...
