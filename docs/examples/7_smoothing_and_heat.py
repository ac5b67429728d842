"""
Tikhonov smoothing and heat traces
==================================

Two uses of sums over the spectrum: choosing how much to smooth a signal, and comparing networks.
"""

# %%
# Choosing a Tikhonov parameter
# -----------------------------
# Smoothing y gives :math:`q (q + A)^{-1} y`, with :math:`d = q\,\mathrm{tr}(q + A)^{-1}`
# degrees of freedom. Generalised cross-validation picks the q that minimises the mean squared
# residual over :math:`(1 - d / n)^2`. It needs neither the true signal nor the level of the noise.
# kforest gives d, and conjugate gradients do the smoothing.
import time

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pygsp
import scipy.sparse as sp
from scipy.sparse.linalg import cg, splu

import kforest as kf

sensors = pygsp.graphs.Sensor(4000, seed=0)
n, (east, north) = sensors.N, sensors.coords.T
truth = np.sin(9 * east) * np.cos(7 * north)
noisy = truth + np.random.default_rng(0).normal(0, 0.7, n)

qs = np.geomspace(0.02, 10, 15)
traces = kf.resolvent_trace(sensors, qs, rtol=0.003, rng=0)
freedom = qs * traces.value
smoothed = np.array([cg(sensors.L + q * sp.eye_array(n), q * noisy)[0] for q in qs])
score = np.mean((smoothed - noisy) ** 2, axis=1) / (1 - freedom / n) ** 2
error = np.mean((smoothed - truth) ** 2, axis=1)

best = np.argmin(score)
q, n_forests = qs[best], traces.n_samples[best]
method = f"{n_forests} forests" if n_forests else "elimination"
print(f"chosen: q = {q:.2g}, with {freedom[best]:.0f} degrees of freedom, from {method}")
print(f"closest to the true signal: q = {qs[np.argmin(error)]:.2g}")
assert error[best] < 1.1 * error.min()

shifted = sp.csc_array(sensors.L + q * sp.eye_array(n))
factor = splu(shifted)
assert np.isclose(freedom[best], q * factor.solve(np.eye(n)).trace(), rtol=0.01)

figure, (ax, *maps) = plt.subplots(1, 3, figsize=(10, 3.4), layout="constrained")
ax.semilogx(qs, score - score.min(), "o-", label="cross-validation score")
ax.semilogx(qs, error - error.min(), color="black", linewidth=0.9, label="true squared error")
ax.set(xlabel="q", ylabel="excess over the minimum")
ax.legend(fontsize="small")
for ax, title, signal in zip(maps, ["noisy", "smoothed"], [noisy, smoothed[best]], strict=True):
    ax.scatter(east, north, c=signal, s=4, cmap="RdBu", vmin=-1.5, vmax=1.5)
    ax.set(title=title, aspect="equal", xticks=[], yticks=[])

# %%
# Forests can smooth too, since the mean of y over a node's tree is unbiased for the smoothed value.
# **Do not use them for that: conjugate gradients are far more accurate, in far less time.**
graph = kf.as_graph(sensors)


def by_forests(n_forests=1000):
    total = np.zeros(n)
    for seed in range(n_forests):
        root = kf.sample_forest(graph, q, rng=seed).root
        total += np.bincount(root, noisy)[root] / np.bincount(root)[root]
    return total / n_forests


solvers = {"1,000 forests": by_forests, "conjugate gradients": lambda: cg(shifted, q * noisy)[0]}
exact, errors = factor.solve(q * noisy), {}
for name, solve in solvers.items():
    start = time.perf_counter()
    errors[name] = np.linalg.norm(solve() - exact) / np.linalg.norm(exact)
    print(f"{name}: off by {errors[name]:.4%} in {1000 * (time.perf_counter() - start):.0f} ms")
assert errors["conjugate gradients"] < errors["1,000 forests"] / 100

# %%
# Comparing networks by heat trace
# --------------------------------
# The mean of :math:`e^{-t \lambda}` over the normalized spectrum describes a network at every
# scale: neighbourhoods at small t, and its overall shape at large t. Here are three models of mean
# degree about 6, each at two sizes. The curves tell the model; the size shows only where a
# curve levels off at 1 / n.
models = {
    "small world": lambda n: nx.watts_strogatz_graph(n, 6, 0.05, seed=0),
    "attachment": lambda n: nx.barabasi_albert_graph(n, 3, seed=0),
    "lattice": lambda n: nx.triangular_lattice_graph(int(n**0.5), 2 * int(n**0.5)),
}
times, signatures = np.geomspace(0.1, 100, 60), {}

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for color, (name, build) in enumerate(models.items()):
    for size, style in [(5_000, "-"), (20_000, "--")]:
        graph = kf.as_graph(build(size), laplacian="normalized")
        spectrum, label = kf.estimate_spectrum(graph, rng=0), f"{name}, {graph.n_nodes:,}"
        print(f"{label}: {spectrum.measurements}")
        signatures[label] = heat = spectrum.heat_trace(times) / graph.n_nodes
        left.loglog(times, heat, style, color=f"C{color}", label=label)
left.set(xlabel="t", ylabel="heat trace / n")
left.legend(fontsize="small")

curves = np.array(list(signatures.values()))
distances = np.linalg.norm(curves[:, None] - curves, axis=2)
assert list(np.argsort(distances)[:, 1]) == [1, 0, 3, 2, 5, 4]  # the nearest is of the same model
figure.colorbar(right.imshow(distances), label="distance")
right.set_xticks(range(6), signatures, rotation=35, ha="right")
right.set_yticks(range(6), signatures)
