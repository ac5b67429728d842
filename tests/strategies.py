"""Hypothesis strategies shared by the tests."""

import numpy as np
from hypothesis import strategies as st

q_values = st.floats(0.1, 20)
seeds = st.integers(0, 2**32 - 1)
laplacians = st.sampled_from(["combinatorial", "normalized"])


@st.composite
def weighted_graphs(draw, min_nodes=1, max_nodes=8, connected=False):
    """Dense symmetric weight matrices: weighted or not, and often disconnected."""
    n = draw(st.integers(min_nodes, max_nodes))
    weight = draw(st.sampled_from([st.floats(0.2, 5), st.sampled_from([1.0, 2.0]), st.just(1.0)]))
    w = np.zeros((n, n))
    for x in range(1, n):
        anchor = draw(st.integers(0, x - 1)) if connected else None
        for y in range(x):
            if y == anchor or draw(st.booleans()):
                w[x, y] = draw(weight)
    return w + w.T


@st.composite
def stiff_graphs(draw, max_nodes=14, decades=12):
    """With an edge or more, and weights that are all tied, partly tied or spread over decades."""
    n, rng = draw(st.integers(2, max_nodes)), np.random.default_rng(draw(seeds))
    exponents = draw(
        st.sampled_from(
            [
                np.zeros((n, n)),
                rng.integers(0, 2, (n, n)) * decades,
                rng.uniform(0, decades, (n, n)),
            ]
        )
    )
    is_edge = rng.random((n, n)) < draw(st.sampled_from([1.5 / n, 0.5, 1]))
    is_edge[0, 1] = True
    w = np.triu(is_edge * 10.0 ** (exponents - decades // 2), 1)
    return w + w.T
