"""The recipe for counting communities, on graphs that its example does not draw.

The graphs and the estimates are seeded, so there is no false alarm from run to run.
"""

import ast
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[1] / "docs" / "examples" / "5_communities.py"


@pytest.fixture(scope="module")
def count_communities():
    """The example's function, without running the rest of it."""
    module, names = ast.parse(EXAMPLE.read_text(encoding="utf-8")), {}
    module.body = [each for each in module.body if isinstance(each, ast.Import | ast.FunctionDef)]
    exec(compile(module, EXAMPLE, "exec"), names)
    return names["count_communities"]


def blocks(sizes, inside, outside):
    """A node has about `inside` neighbours in its own block, and `outside` anywhere."""
    chances = np.diag(inside / np.array(sizes)) + outside / sum(sizes)
    return nx.stochastic_block_model(sizes, chances, seed=1)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        pytest.param(lambda: blocks([150] * 20, 15, 3), 20, id="twenty equal blocks"),
        pytest.param(lambda: blocks([2400, 600], 4, 0.3), 2, id="sparse, with isolated nodes"),
        pytest.param(lambda: blocks(list(range(60, 400, 30)), 40, 20), 12, id="dense and unequal"),
        pytest.param(lambda: nx.barabasi_albert_graph(3000, 4, seed=1), 1, id="hubs and no blocks"),
        pytest.param(lambda: blocks([600] * 5, 2, 4), 1, id="too faint to be seen"),
    ],
)
def test_communities_are_counted(count_communities, make, expected):
    count, (least, most), _ = count_communities(make())
    assert least <= count == expected <= most
