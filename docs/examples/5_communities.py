"""
How many communities?
=====================

Count the communities of a network without finding them, as the negative eigenvalues of one matrix.
"""

# %%
# The small eigenvalues of a Laplacian are a poor guide: in a sparse network, every dangling chain
# adds one. The Bethe Hessian (r² − 1) I − r A + D, for the adjacency matrix A and the degrees D, is
# made for the job. Let c be the mean number of further edges at the end of an edge. At r = √c, the
# eigenvalues that come from chance are positive, and each community gives a negative one. A
# somewhat larger r keeps the first kind clear of 0.
import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp

import kforest as kf


def count_communities(source):
    """Return the count, the ends of its 95% interval, and the Bethe Hessian's spectrum."""
    graph = kf.as_graph(source, weight=None)
    degrees = graph.degrees
    r = 1.25 * np.sqrt(degrees @ degrees / degrees.sum() - 1)
    hessian = kf.as_operator(sp.diags_array(r**2 - 1 + degrees) - r * graph.adjacency)
    for effort in 1, 4, 16:  # until the interval holds one number
        spectrum = kf.estimate_spectrum(hessian, effort=effort, rng=0)
        least, most = (round(graph.n_nodes * end) for end in spectrum.cdf_interval(0))
        if least == most:
            break
    return round(spectrum.count(-np.inf, 0)), (least, most), spectrum


# %%
# Plant communities whose sizes differ by up to 3 times, with log-normal degrees of mean 12. A fifth
# of the edges ignore the communities. One community is a network with no structure at all.
def planted(n_communities, n_nodes=20_000):
    rng = np.random.default_rng(0)
    sizes = np.linspace(1, 3, n_communities)
    community = rng.choice(n_communities, n_nodes, p=sizes / sizes.sum())
    activity = rng.lognormal(sigma=0.7, size=n_nodes)
    ends = rng.choice(n_nodes, 12 * n_nodes, p=activity / activity.sum())
    inside = ends[len(ends) // 5 :]  # sorted by community, these ends pair up within one
    inside[:] = inside[np.argsort(community[inside], kind="stable")]
    x, y = ends.reshape(-1, 2).T
    arcs = sp.coo_array((np.ones(len(x)), (x, y)), shape=(n_nodes, n_nodes))
    return arcs + arcs.T


figure, axes = plt.subplots(1, 3, figsize=(10, 3.4), sharey=True, layout="constrained")
for k, ax in zip([1, 20, 50], axes, strict=True):
    count, (least, most), spectrum = count_communities(planted(k))
    print(f"{k} planted: counted {count}, between {least} and {most}, by {spectrum.measurements}")
    assert least == count == most == k

    t = np.linspace(1.1, -0.3, 400) * spectrum.eigenvalues(0)
    lower, upper = spectrum.n_nodes * np.array(spectrum.cdf_interval(t))
    ax.plot(t, spectrum.count(-np.inf, t), label="estimate")
    ax.fill_between(t, lower, upper, alpha=0.25, linewidth=0, label="95% interval")
    ax.plot(0, k, "o", color="black", label="planted")
    ax.set(xlabel="t", title=f"{k} planted", ylim=(0, 80))
axes[0].set_ylabel("eigenvalues ≤ t")
axes[0].legend(fontsize="small")

# %%
# The interval is for the number of negative eigenvalues. That is the number of communities only if:
#
# - **They stand out from chance.** If a share μ of the edges ignore the communities, (1 − μ) √c
#   must be well above 1.25. Fainter communities are missed, as are ones much smaller or sparser
#   than the rest.
# - **Edges fall at random within them.** A mesh, a road map or a network full of cliques has many
#   negative eigenvalues, which count its dense patches.
# - **The edges tell them apart.** The recipe ignores weights, and does not count groups that link
#   mostly to each other, such as the two sides of a bipartite graph.
#
# To find the communities themselves, ask a sparse eigensolver for that many eigenvectors.
