"""The validated graph that every sampler and estimator reads."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, get_args

import numpy as np
import scipy.sparse as sp

from kforest._support.typing import FloatArray, Laplacian, NodeArray, Symmetrize
from kforest.graph.canonical import Labels, check_weights
from kforest.graph.operator import Operator
from kforest.graph.rows import read_only
from kforest.graph.symmetric import laplacian_of, operator_of


class Graph:
    """An immutable undirected graph with positive weights. Make one with `as_graph`.

    Preparing a graph once saves the work of reading and checking it at every call.

    Attributes
    ----------
    n_nodes, n_edges, n_components : int
    nodes : sequence
        The labels, in the order of every array that kforest returns.
    edges : ndarray
        Of shape (n_edges, 2): the positions in `nodes` of each edge's ends, the smaller first. They
        are in the order of the upper triangle of `adjacency`, row by row.
    degrees : ndarray
        The weighted degrees w(x).
    adjacency : scipy.sparse.csr_array
        The weight matrix W, read-only.
    laplacian : {"combinatorial", "normalized"}
        Whether the spectrum is that of D − W or of D^(−1/2) (D − W) D^(−1/2).
    loops : ndarray or None
        What self-loops add to each degree in the two factors D^(−1/2), if the source counts any.
    loop_factor : int
        How many times the source counts a loop's weight in `loops`.
    rates : ndarray
        The Laplacian's diagonal. All eigenvalues lie between 0 and twice its maximum.
    components : ndarray
        The number of each node's connected component.

    Examples
    --------
    >>> import kforest as kf, numpy as np
    >>> kf.as_graph(np.array([[0, 2], [2, 0]]))
    <Graph: 2 nodes, 1 edges, combinatorial Laplacian>
    """

    nodes: Sequence[Hashable]
    laplacian: Laplacian
    loops: FloatArray | None
    loop_factor: int
    operator: Operator

    def __init__(
        self,
        matrix: Any,
        *,
        nodes: Sequence[Hashable] | None = None,
        symmetrize: Symmetrize | None = None,
        laplacian: Laplacian = "combinatorial",
        loops: FloatArray | None = None,
        loop_factor: int = 1,
        borrow: bool = False,
    ) -> None:
        if laplacian not in get_args(Laplacian):
            raise ValueError(f"laplacian must be one of {get_args(Laplacian)}, not {laplacian!r}")
        checked = laplacian_of(matrix, nodes, symmetrize, borrow=borrow)
        degrees = checked.sums
        loops = read_only(loops.astype(np.float64)) if loops is not None and loops.any() else None
        masses = degrees if laplacian == "normalized" else None
        if masses is not None and loops is not None:
            everyone = np.arange(len(degrees))
            check_weights(everyone, everyone, loops, nodes)
            masses = degrees + loops
        operator = operator_of(checked, masses)
        vars(self).update(
            nodes=operator.nodes,
            laplacian=laplacian,
            loops=loops,
            loop_factor=loop_factor,
            operator=operator,
        )

    @property
    def n_nodes(self) -> int:
        return self.operator.n_nodes

    @property
    def n_edges(self) -> int:
        return self.operator.n_edges

    @cached_property
    def edges(self) -> NodeArray:
        offsets, heads, _ = self.operator.couplings
        tails = np.repeat(np.arange(self.n_nodes, dtype=np.int32), np.diff(offsets))
        is_upper = tails < heads
        return read_only(np.column_stack([tails[is_upper], heads[is_upper]]))

    @property
    def n_components(self) -> int:
        return len(self.operator.component_sizes)

    @property
    def components(self) -> NodeArray:
        return self.operator.components

    @property
    def degrees(self) -> FloatArray:
        return self.operator.degrees

    @property
    def rates(self) -> FloatArray:
        return self.operator.diagonal

    @property
    def adjacency(self) -> sp.csr_array:
        return self.operator.adjacency

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Graph is immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.adjacency, self.nodes, self.laplacian, self.loops, self.loop_factor)

    def __repr__(self) -> str:
        sizes = f"{self.n_nodes:,} nodes, {self.n_edges:,} edges"
        return f"<Graph: {sizes}, {self.laplacian} Laplacian>"


def _restore(
    adjacency: sp.csr_array,
    nodes: Labels,
    laplacian: Laplacian,
    loops: FloatArray | None = None,
    loop_factor: int = 1,
) -> Graph:
    """Unpickle a graph. The defaults serve the pickles of version 0.1."""
    return Graph(
        adjacency,
        nodes=nodes,
        laplacian=laplacian,
        loops=loops,
        loop_factor=loop_factor,
        borrow=True,
    )
