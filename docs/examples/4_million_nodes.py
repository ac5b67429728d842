"""
A million nodes
===============

The eigenvalues of a torus are the sums of those of two rings, so an estimate can be checked at a
size that no dense solver reaches.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp

import kforest as kf

side = 1000
ring = sp.diags_array([1.0] * 4, offsets=[1, -1, side - 1, 1 - side], shape=(side, side))
torus = sp.kronsum(ring, ring, format="csr")

of_ring = 2 - 2 * np.cos(2 * np.pi * np.arange(side) / side)
exact = kf.Spectrum.from_eigenvalues(np.add.outer(of_ring, of_ring).ravel())

spectrum = kf.estimate_spectrum(torus, rng=0)
print(spectrum)

# %%
# The estimate follows the CDF over all its decades. The density's sharp peak at 4 is rounded to
# what the Lanczos steps resolve.
figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
spectrum.plot(axes[0], log=True, exact=exact)
spectrum.plot(axes[1], kind="density", exact=exact)

# %%
# Single eigenvalues are least sure at the low end, which comes from a condensed graph.
ranks = 10 ** np.arange(6)
print(f"{'rank':>8} {'estimate':>10} {'exact':>10}")
for row in zip(ranks, spectrum.eigenvalues(ranks), exact.eigenvalues(ranks), strict=True):
    print("{:8,} {:10.3g} {:10.3g}".format(*row))
