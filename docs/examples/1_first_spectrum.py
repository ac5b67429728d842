"""
A first spectrum
================

Estimate the spectra of a networkx graph and an igraph graph, and compare them with the exact ones.
"""

import random

import igraph as ig
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import kforest as kf

random.seed(0)  # igraph draws from Python's generator
graphs = {
    "networkx: preferential attachment": nx.barabasi_albert_graph(2500, 3, seed=0),
    "igraph: random geometric": ig.Graph.GRG(2500, 0.035),
}

# %%
# Both go in as they are, and ``measurements`` says how each was estimated. These two are small
# enough to diagonalise as well. Logarithmic axes show the low end. The 95% interval is drawn too,
# but is mostly thinner than the curve.
figure, rows = plt.subplots(2, 3, figsize=(10, 6), layout="constrained")
for (name, graph), axes in zip(graphs.items(), rows, strict=True):
    spectrum = kf.estimate_spectrum(graph, rng=0)
    exact = kf.exact_spectrum(graph)

    spectrum.plot(axes[0], exact=exact)
    spectrum.plot(axes[1], exact=exact, log=True).set_title(name)
    spectrum.plot(axes[2], exact=exact, kind="density")

    positive = exact.eigenvalues() > 0
    ratios = spectrum.eigenvalues()[positive] / exact.eigenvalues()[positive]
    error = np.mean(abs(ratios - 1))
    print(f"{name}\n  off by {error:.2%} on average, from {spectrum.measurements}")
    assert error < 0.003

# %%
# :func:`kforest.validate` goes further, and checks the forests themselves against linear algebra.
report = kf.validate(nx.les_miserables_graph(), rng=0)
print(report)
assert report.passed
