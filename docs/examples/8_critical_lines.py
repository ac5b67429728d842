"""
The critical lines of a power grid
==================================

Send power between the two ends of a line. In the DC model the line itself carries the share w R of
it, where w is its susceptance and R its effective resistance. The nearer that is to 1, the less the
rest of the grid can stand in for it.
"""

# %%
# The grid joins 1,500 substations by the shortest tree, and by a third of the other short links.
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import scipy.sparse as sp
from matplotlib.collections import LineCollection
from scipy.spatial import Delaunay

import kforest as kf

rng = np.random.default_rng(0)
places = rng.random((1500, 2))
starts, neighbours = Delaunay(places).vertex_neighbor_vertices
links = sp.triu(sp.csr_array((np.ones(len(neighbours)), neighbours, starts)))
links.data = np.linalg.norm(places[links.row] - places[links.col], axis=1)
backbone = sp.csgraph.minimum_spanning_tree(links)
links.data *= (rng.random(links.nnz) < 1 / 3) & (links.data < 0.05)
lengths = sp.csr_array(links.maximum(backbone))
lengths.data = 1 / lengths.data  # a longer line has a smaller susceptance
grid = kf.as_graph(lengths, symmetrize="max")

# %%
# The shares add up to the number of nodes less one, by Foster's theorem. A share of 1 marks a
# bridge, whose loss cuts substations off.
resistances = kf.edge_resistances(grid)
x, y = grid.edges.T
shares = grid.adjacency[x, y] * resistances.value
is_bridge = np.isclose(shares, 1)
print(resistances)
assert not resistances.stderr.any()
print(f"the shares add up to {shares.sum():.1f}; {is_bridge.sum()} lines are bridges")
assert np.isclose(shares.sum(), grid.n_nodes - 1)
assert is_bridge.sum() == len(list(nx.bridges(nx.Graph(grid.edges.tolist()))))

# %%
# Losing any other line raises the resistance between its ends by R w R / (1 − w R). Rank the lines
# by that, and see what each of the worst does to the Kirchhoff index, which sums over all pairs.
looped = np.flatnonzero(~is_bridge)
rises = resistances.value[looped] * shares[looped] / (1 - shares[looped])
worst = looped[np.argsort(-rises)[:10]]
intact = kf.kirchhoff_index(grid).value
inverse = np.linalg.pinv(sp.csgraph.laplacian(grid.adjacency).toarray(), hermitian=True)
for line in worst[:5]:
    damaged = grid.adjacency.copy()
    damaged[x[line], y[line]] = damaged[y[line], x[line]] = 0
    rise = kf.kirchhoff_index(damaged).value / intact - 1
    print(
        f"line {x[line]}-{y[line]} carries {shares[line]:.0%}; without it the index is {rise:+.2%}"
    )

    # The check is the dense pseudoinverse, updated by Sherman and Morrison's formula.
    potential, w = inverse[x[line]] - inverse[y[line]], grid.adjacency[x[line], y[line]]
    share = w * (potential[x[line]] - potential[y[line]])
    assert np.isclose(shares[line], share)
    assert np.isclose(rise, w * (potential @ potential) / (1 - share) / inverse.trace())

# %%
figure, ax = plt.subplots(figsize=(7.5, 6.5), layout="constrained")
lines = LineCollection(places[grid.edges], array=shares, cmap="viridis_r", linewidths=1)
ax.add_collection(lines)
ax.add_collection(LineCollection(places[grid.edges[worst]], colors="C3", linewidths=4))
ax.set(aspect="equal", xticks=[], yticks=[], title="The ten lines with the worst detours")
figure.colorbar(lines, label="share of its own transfer that a line carries")

# %%
# These values are exact, by sparse elimination. On a network whose factorisation fills in, the same
# calls sample spanning trees, and ``resistances.stderr`` says how far to trust the ranking.
