"""PyTorch's tensors, and PyTorch Geometric's graphs."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from kforest._support.typing import Symmetrize
from kforest.sources.edges import Edges, graph_from_edges, missing_weight
from kforest.sources.reading import Reading
from kforest.sources.registry import instance_of, read_source


def read_tensor(tensor: Any, **options: Any) -> Reading:
    """A tensor means what the same array does: a matrix if it is square, or else edges."""
    if str(tensor.layout) == "torch.strided":
        return read_source(_array(tensor), **options)
    entries = tensor.to_sparse_coo().coalesce()
    rows, columns = _array(entries.indices())
    matrix = sp.coo_array((_array(entries.values()), (rows, columns)), shape=tuple(tensor.shape))
    return read_source(matrix, **options)


def read_data(data: Any, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    """PyTorch Geometric lists arcs, so an undirected graph has each edge in both directions."""
    if data.edge_index is None:
        raise ValueError("this Data object has no edge_index")
    ends, nodes = _array(data.edge_index), range(data.num_nodes)
    if ends.size and not 0 <= ends.min() <= ends.max() < len(nodes):
        raise ValueError(f"the edge_index points outside the {len(nodes):,} nodes")
    tails, heads = ends.astype(np.int32)
    # Only an attribute with one number for each edge can be a weight.
    known = [
        name
        for name in data.edge_attrs()
        if instance_of("torch.Tensor")(data[name])
        and tuple(data[name].shape) in ((len(tails),), (len(tails), 1))
    ]
    if weight == "weight":
        weight = next((name for name in ("edge_weight", "weight") if name in known), None)
        if weight is None and "edge_attr" in known:
            raise ValueError(
                "edge_attr could hold weights or a feature; "
                "take it with weight='edge_attr', or ignore it with weight=None"
            )
    if weight is not None and weight not in known:
        raise missing_weight(weight, known)
    weights = None if weight is None else _array(data[weight]).ravel().astype(np.float64)
    return graph_from_edges(Edges(tails, heads, nodes), weights, symmetrize, directed=True)


def _array(tensor: Any) -> NDArray[Any]:
    return np.asarray(tensor.detach().cpu().numpy())
