"""
Fitting a spatial autoregression
================================

In the model y = ρ W y + X β + ε, each site's value depends on the mean of its neighbours'. The
likelihood holds log det(I − ρW), which must be worked out again for every ρ.
"""

# %%
# Each of 30,000 sites is linked to the 8 most like it in five traits. A factorisation of such a
# matrix fills in. W is the adjacency matrix A with each row divided by its sum.
import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp
from scipy.interpolate import CubicSpline
from scipy.sparse.linalg import cg
from scipy.spatial import KDTree

import kforest as kf

n, true_rho, true_beta = 30_000, 0.7, np.array([1, 2, -0.5])
rng = np.random.default_rng(0)
traits = rng.random((n, 5))
nearest = KDTree(traits).query(traits, 9)[1][:, 1:]
A = sp.csr_array((np.ones(8 * n), (np.arange(n).repeat(8), nearest.ravel())), shape=(n, n))
A = A.maximum(A.T)
degrees = A.sum(axis=1)
D = sp.diags_array(degrees)

X = np.c_[np.ones(n), rng.normal(size=(n, 2))]
y = cg(D - true_rho * A, degrees * (X @ true_beta + rng.normal(size=n)), rtol=1e-10)[0]
lagged = A @ y / degrees

# %%
# W is not symmetric, but I − ρW = D⁻¹(D − ρA) has the eigenvalues of the symmetric D − ρA with the
# masses D. What matters in a log-likelihood is the absolute error, which ``atol`` sets. D − ρA
# is diagonally dominant, so forests can estimate its determinant.
grid = np.linspace(0.3, 0.9, 9)
logdets = [kf.logdet(kf.as_operator(D - rho * A, mass=degrees), 0, atol=2, rng=0) for rho in grid]
print(f"nine determinants from {sum(each.n_samples for each in logdets):,} forests")
assert all(each.sampled == "forests" and 0 < each.stderr <= 2 for each in logdets)
logdet = CubicSpline(grid, [each.value for each in logdets])

# %%
# For a given ρ, least squares gives β and the variance of ε. That leaves a function of ρ alone.
fits = np.linalg.lstsq(X, np.c_[y, lagged], rcond=None)[0]
residuals = np.c_[y, lagged] - X @ fits
rhos = np.linspace(grid[0], grid[-1], 6001)
mixes = np.array([np.ones_like(rhos), -rhos])
variances = np.sum(mixes * (residuals.T @ residuals @ mixes), axis=0) / n
without = -n / 2 * np.log(variances)
profile = without + logdet(rhos)

best = np.argmax(profile)
lower, upper = rhos[profile > profile[best] - 3.84 / 2][[0, -1]]  # by Wilks's theorem
beta = fits @ mixes[:, best]
print(f"ρ = {rhos[best]:.3f}, from {lower:.3f} to {upper:.3f} at 95%; the truth is {true_rho}")
print(f"β = {beta.round(2)}; the truth is {true_beta}")
print(f"without the determinant, least squares gives ρ = {rhos[np.argmax(without)]:.3f}")
assert lower <= true_rho <= upper < rhos[np.argmax(without)]
assert np.allclose(beta, true_beta, atol=0.05)

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
left.plot(rhos, logdet(rhos), grid, logdet(grid), "o", color="C0")
left.set(xlabel="ρ", ylabel="log det(I − ρW)")
right.plot(rhos, profile - profile.max(), label="likelihood")
right.plot(rhos, without - without.max(), "--", label="without the determinant")
right.axvline(true_rho, color="black", linewidth=0.9, label="truth")
right.set(xlabel="ρ", ylabel="log-likelihood, less its maximum", xlim=(0.66, 0.82), ylim=(-40, 10))
right.legend(fontsize="small", ncols=3)
