"""An estimate and its interval over the exact spectrum.

For the README's copy: python docs/figures/estimate.py docs/_static/estimate.png
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import kforest as kf

graph = kf.as_graph("pygsp:Bunny")
spectrum = kf.estimate_spectrum(graph, effort=1 / 32, rng=0)
exact = kf.exact_spectrum(graph)

figure, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.6), layout="constrained")
figure.suptitle(
    f"PyGSP's bunny, {graph.n_nodes:,} nodes, by {spectrum.measurements}"
    " at 1/32 of the default effort, so that the interval shows",
    fontsize="medium",
)
t = np.linspace(0, 120, 5000)
lower, upper = graph.n_nodes * np.array(spectrum.cdf_interval(t))
for ax in left, right:
    ax.fill_between(t, lower, upper, alpha=0.3, linewidth=0, label="95% interval")
    ax.plot(t, spectrum.count(0, t), color="C0", linewidth=2.5, label="estimate")
    ax.plot(t, exact.count(0, t), color="black", linewidth=1, label="exact")
left.set(xlabel="t", ylabel="Laplacian eigenvalues ≤ t", xlim=(0, 120))
right.set(xlabel="t (the low end, enlarged)", xlim=(0, 20), ylim=(0, 50))
left.legend(loc="lower right")

if sys.argv[1:]:
    figure.savefig(sys.argv[1], dpi=100)
