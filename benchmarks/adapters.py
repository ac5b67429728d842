"""Reading networkx and igraph graphs, against each library's own sparse export."""

from collections.abc import Iterator
from functools import partial

import igraph as ig
import networkx as nx
import numpy as np
import scipy.sparse as sp

import kforest as kf
from benchmarks import graphs
from benchmarks.harness import Row, Settings, Table, best_time, duration, ratio


def tables(settings: Settings) -> Iterator[Table]:
    adjacency = graphs.mesh(settings.pick(100_000, quick=10_000))
    yield Table(
        f"``as_graph`` on a mesh of {adjacency.nnz // 2:,} edges, validation included, against"
        " ``networkx.to_scipy_sparse_array`` and igraph's ``get_adjacency_sparse``.",
        rows(adjacency),
    )


def rows(adjacency: sp.csr_array) -> Iterator[Row]:
    edges = graphs.edges(adjacency).tolist()
    plain, weighted = nx.Graph(edges), nx.Graph()
    weights = np.random.default_rng(0).uniform(1, 2, len(edges)).tolist()
    weighted.add_weighted_edges_from((*edge, w) for edge, w in zip(edges, weights, strict=True))
    for name, source, export in (
        ("networkx", plain, nx.to_scipy_sparse_array),
        ("networkx, weighted", weighted, nx.to_scipy_sparse_array),
        ("networkx, named nodes", nx.relabel_nodes(plain, str), nx.to_scipy_sparse_array),
        ("igraph", ig.Graph(edges), ig.Graph.get_adjacency_sparse),
        (
            "igraph, weighted",
            ig.Graph(edges, edge_attrs={"weight": weights}),
            partial(ig.Graph.get_adjacency_sparse, attribute="weight"),
        ),
    ):
        ours, theirs = best_time(kf.as_graph, source), best_time(export, source)
        yield {
            "source": name,
            "as_graph": duration(ours),
            "own export": duration(theirs),
            "speed-up": ratio(theirs / ours),
        }
