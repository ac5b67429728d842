"""
The talk's nine graphs
======================

The talk's figures, from 4 moments and 400 samples, beside the default estimator.
"""

# %%
# On the left, the shades are Markov's bounds and the dots are the maximum-entropy estimates. On the
# right is :func:`kforest.estimate_spectrum`, on the same axes. Each title says what was
# measured, and gives the mean error of the CDF at the dots.
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
from pygsp import graphs

import kforest as kf
from kforest.analysis import plot_moments


def compare(name, source, eigenvalues=None):
    graph = kf.as_graph(source)
    if eigenvalues is None:
        exact = kf.exact_spectrum(graph)
    else:
        exact = kf.Spectrum.from_eigenvalues(eigenvalues)

    alpha = graph.degrees.max()
    q = np.geomspace(min(alpha / 400, graph.degrees.mean() / 10), 1.99 * alpha, 20)
    moments = kf.estimate_moments(graph, q, order=4, n_samples=400, rng=0)
    spectrum = kf.estimate_spectrum(graph, rng=0)

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    figure.suptitle(f"{name}, {graph.n_nodes:,} nodes")
    plot_moments(moments, left, exact=exact, log=True)
    spectrum.plot(right, exact=exact, log=True)
    talk, default = (
        np.mean(abs(cdf - exact.cdf(q))) for cdf in (kf.maxent_cdf(moments), spectrum.cdf(q))
    )
    left.set_title(f"roots of forests: error {talk:.4f}", fontsize="medium")
    right.set_title(f"{spectrum.measurements}: error {default:.4f}", fontsize="medium")
    for ax in left, right:
        ax.set(yscale="linear", xlim=q[[0, -1]], ylim=(-0.02, 1.02))
        ax.legend(fontsize="small")
    assert default < min(talk, 0.002)


# %%
# Even degrees
# ------------
compare("Bunny", graphs.Bunny())
# %%
ring = 2 - 2 * np.cos(2 * np.pi * np.arange(71) / 71)
compare("Torus", graphs.Torus(71, 71), np.add.outer(ring, ring).ravel())
# %%
compare("Minnesota", graphs.Minnesota())
# %%
compare("Sensor", graphs.Sensor(5000, seed=0))

# %%
# Hubs
# ----
# The talk's grid of q starts at 1/400 of the largest degree, which is above the star's one step, so
# that grid starts lower here. The leaves of a hub are twins, which the default takes out exactly.
compare("Star", graphs.Star(5000), np.r_[0, np.ones(4998), 5000])
# %%
compare("Comet", graphs.Comet(5000))
# %%
compare("Barabási-Albert", graphs.BarabasiAlbert(5000, seed=0))

# %%
# Small graphs
# ------------
# The default diagonalises these two, so it has no error.
compare("Karate", kf.as_graph(nx.karate_club_graph(), weight=None))
# %%
compare("Swiss roll", graphs.SwissRoll(400, seed=0))
