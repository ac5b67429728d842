from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import FloatArray, IntArray, NodeArray

def squared_couplings(graph: CompiledGraph) -> FloatArray: ...
def local_peaks(
    graph: CompiledGraph,
    nodes: NodeArray,
    centres: FloatArray,
    sizes: NodeArray,
    squares: FloatArray,
) -> FloatArray: ...
def dense_blocks(
    graph: CompiledGraph, nodes: IntArray, position: NodeArray, size: int
) -> FloatArray: ...
