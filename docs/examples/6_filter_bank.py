"""
A spectrum-adapted filter bank
==============================

Filters spaced evenly in λ leave some bands nearly empty of eigenvalues. Composed with the
estimated CDF, they share the eigenvalues evenly, and remain a tight frame.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pygsp

import kforest as kf

bunny = pygsp.graphs.Bunny()
bunny.estimate_lmax()
spectrum = kf.estimate_spectrum(bunny, rng=0)
print(spectrum)

uniform = pygsp.filters.Itersine(bunny, Nf=6)
warped = pygsp.filters.Filter(
    bunny, [lambda x, i=i: uniform.evaluate(bunny.lmax * spectrum.cdf(x))[i] for i in range(6)]
)

# %%
# The exact eigenvalues serve only as a check: each bar is a filter's share of them,
# :math:`\sum_j g(\lambda_j)^2 / n`. The first and the last filter are halves, so the aim is 0.1 for
# those and 0.2 for the others.
eigenvalues = kf.exact_spectrum(bunny).eigenvalues()
x = np.linspace(0, bunny.lmax, 600)

figure, rows = plt.subplots(2, 2, figsize=(9, 5), width_ratios=[2, 1], layout="constrained")
for (left, right), name, bank in zip(rows, ["uniform", "warped"], [uniform, warped], strict=True):
    left.plot(x, bank.evaluate(x).T)
    left.plot(eigenvalues, np.full(bunny.N, -0.06), "|", color="black", alpha=0.05)
    left.set(xlabel="λ", title=f"{name} filters, above the eigenvalues")
    shares = np.mean(bank.evaluate(eigenvalues) ** 2, axis=1)
    right.bar_label(right.bar(range(6), shares, color=plt.color_sequences["tab10"]), fmt="%.2f")
    right.set(xlabel="filter", ylim=(0, 0.6), title="share of the eigenvalues")
    is_even = np.allclose(shares, [0.1, 0.2, 0.2, 0.2, 0.2, 0.1], atol=0.005)
    assert is_even == (bank is warped)

# %%
# PyGSP applies the bank with Chebyshev polynomials, so nothing is diagonalised. A tight frame's
# synthesis undoes its analysis, up to the error of those polynomials.
signal = np.random.default_rng(0).standard_normal(bunny.N)
restored = warped.synthesize(warped.filter(signal, order=100), order=100)
error = np.linalg.norm(restored - signal) / np.linalg.norm(signal)
print(f"relative error: {error:.1e}")
assert error < 0.02
