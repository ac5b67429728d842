from kforest._kernels.graph import CompiledGraph
from kforest._support.typing import NodeArray

def label_components(graph: CompiledGraph) -> tuple[int, NodeArray]: ...
