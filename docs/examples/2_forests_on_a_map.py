"""
Forests on a map
================

Draw one forest on the roads of Minnesota, then follow a coupled forest as q falls.
"""

# %%
# Each tree has a colour, and a dot on its root. The number of roots is a sum of independent
# coins, one for each eigenvalue λ, that come up with the chance q / (q + λ).
import matplotlib.pyplot as plt
import numpy as np
import pygsp

import kforest as kf
from kforest.analysis import plot_forest

roads = pygsp.graphs.Minnesota()
forest = kf.sample_forest(roads, 0.02, rng=0)
plot_forest(forest, roads.coords, graph=roads)

chances = forest.q / (forest.q + kf.exact_spectrum(roads).eigenvalues())
mean, deviation = chances.sum(), np.sqrt(chances @ (1 - chances))
print(f"{len(forest.roots)} roots, against {mean:.0f} ± {deviation:.0f} from the exact spectrum")
assert abs(len(forest.roots) - mean) < 3 * deviation

# %%
# As q falls, roots walk on and their trees merge. A tree keeps its colour while it keeps its root.
coupled = kf.CoupledForest(roads, 1, rng=0)
figure, axes = plt.subplots(2, 3, figsize=(10, 6), layout="constrained")
for q, ax in zip([0.5, 0.1, 0.02, 0.005, 0.001, 0.0002], axes.flat, strict=True):
    step = coupled.advance(q)
    plot_forest(step, roads.coords, ax).set_title(f"q = {q}, roots: {len(step.roots)}")
    if q == forest.q:
        assert np.array_equal(step.parent, forest.parent)

# %%
# The third panel is the first figure again: one seed means one set of stacks, and the order in
# which their cycles are popped does not matter.
