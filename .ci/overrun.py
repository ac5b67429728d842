"""A canary for the bounds-checked build: pytest must fail it there, and pass it on a plain one."""

import numpy as np

from kforest._kernels.graph import CompiledGraph
from kforest._kernels.local import heaviest_coupling


def test_reading_past_an_array_goes_unnoticed():
    # The only node names a second one, which a `noexcept` function looks up. The memory is ours.
    ones = np.ones(2)[:1]
    graph = CompiledGraph(np.array([0, 1], np.int64), np.array([1], np.int32), 1.0, ones, ones)
    assert heaviest_coupling(graph) == 1
