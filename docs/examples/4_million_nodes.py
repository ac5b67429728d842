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
# The estimate follows the CDF over six decades, within an interval that widens at the low end.
figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
spectrum.plot(axes[0], log=True, exact=exact)
spectrum.plot(axes[1], kind="density", exact=exact)

# %%
# Lanczos steps give the bulk, forests the low end, and LOBPCG the least positive eigenvalue. The
# next few dozen are too few to count closely at this effort, and their intervals say so.
assert spectrum.measurements == "LOBPCG, Lanczos steps, forests"
ranks = 10 ** np.arange(6)
estimates, truths = spectrum.eigenvalues(ranks), exact.eigenvalues(ranks)
lower, upper = spectrum.interval(lambda s: s.eigenvalues(ranks))
print(f"{'rank':>8} {'exact':>10} {'estimate':>10}   95% interval")
for row in zip(ranks, truths, estimates, lower, upper, strict=True):
    print("{:8,} {:10.3g} {:10.3g}   {:.3g} to {:.3g}".format(*row))
assert np.all((lower <= truths) & (truths <= upper))
is_close = (ranks == 1) | (ranks >= 1000)
assert np.allclose(estimates[is_close], truths[is_close], rtol=0.05, atol=0)
