from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import FloatArray, NodeArray

def squared_couplings(graph: CompiledGraph) -> FloatArray: ...
def local_peaks(
    graph: CompiledGraph,
    nodes: NodeArray,
    centres: FloatArray,
    sizes: NodeArray,
    squares: FloatArray,
) -> FloatArray: ...
