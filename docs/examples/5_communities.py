"""
How many communities?
=====================

A graph of k well-separated communities has k small eigenvalues, and then a gap. Count them without
computing any.
"""

# %%
# Each node has about 16 neighbours in its own community, and one node in five has one elsewhere.
import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp

import kforest as kf


def planted(n_communities, n_nodes=60_000):
    rng, size = np.random.default_rng(0), n_nodes // n_communities
    x = np.repeat(np.arange(n_nodes), 8)
    inside = [x, x - x % size + rng.integers(size, size=len(x))]
    edges = np.hstack([inside, rng.integers(n_nodes, size=(2, n_nodes // 10))])
    arcs = sp.coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=(n_nodes, n_nodes))
    return kf.as_graph(arcs, symmetrize="sum", laplacian="normalized")


# %%
# The k small eigenvalues end at the widest gap, measured as the ratio of two successive ones. The
# count in the middle of that gap is the answer, and it has an interval like any other number.
t = np.geomspace(0.002, 1, 300)
figure, axes = plt.subplots(1, 3, figsize=(10, 3.4), sharey=True, layout="constrained")
for k, ax in zip([10, 20, 60], axes, strict=True):
    graph = planted(k)
    spectrum = kf.estimate_spectrum(graph, rng=0)
    lowest = spectrum.eigenvalues(np.arange(graph.n_components, 1000))
    widest = np.argmax(lowest[1:] / lowest[:-1])
    gap = np.sqrt(lowest[widest] * lowest[widest + 1])

    count = spectrum.count(0, gap)
    least, most = spectrum.interval(lambda s, gap=gap: s.count(0, gap))
    print(f"{k} planted: counted {count:.0f}, between {least:.0f} and {most:.0f}")
    assert least == count == most == k

    lower, upper = graph.n_nodes * np.array(spectrum.cdf_interval(t))
    ax.loglog(t, spectrum.count(0, t), label="estimate")
    ax.fill_between(t, lower, upper, alpha=0.25, linewidth=0, label="95% interval")
    ax.axhline(k, color="black", linewidth=0.9, label="planted")
    ax.plot(gap, count, "o", color="C3", label="read here")
    ax.set(xlabel="t", title=f"{k} communities")
axes[0].set_ylabel("eigenvalues ≤ t")
axes[0].legend(fontsize="small")

# %%
# Below a wide gap the count is exact. With hundreds of communities it keeps some noise, which
# the interval shows and more ``effort`` removes. For the communities themselves, the count tells a
# sparse eigensolver how many eigenvectors to ask for.
