"""Effective resistances and their sums, by elimination or from spanning trees.

Weights are conductances, and L = D − W whatever the graph's kind of Laplacian. With a distribution
π on each component, all but the edges' resistances come from the centred diagonal
(1_x − π)ᵀ L⁺ (1_x − π), which is L⁺(x, x) if π is uniform.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from kforest._kernels.cuts import middle_degree, tally_centred, tally_edges
from kforest._support.typing import FloatArray, Seed
from kforest.elimination.factor import Factorised, Grounded
from kforest.graph import Graph, Operator
from kforest.quantities.forests import Halves, Problem, Reader, Tally
from kforest.quantities.result import Estimate, Value, exact
from kforest.quantities.sequential import STEP_BUDGET, Run
from kforest.sampling.core import core_for_cuts, heaviest_nodes, require_connected
from kforest.sampling.limits import TREE_Q
from kforest.sources import borrow_graph

LEAST_TREES = 16  # whose scatter is trusted to say that `rtol` is met
FEW_TREES = 3  # up to which Student's t has no variance, and beyond which it is (n − 1) / (n − 3)
EDGE_SPREAD = 0.2  # one tree's relative deviation on the edges: 0.2 to 0.5 on real networks
NODE_STEPS, EDGE_STEPS = 1.5, 0.3  # what reading a tree costs, in steps of a walk
BOTH_READINGS = 2  # times that, for the edges, which are read from the arrows and from the cuts


def kirchhoff_index(
    graph: object,
    *,
    rtol: float = 1e-3,
    n_samples: int | None = None,
    max_steps: float = STEP_BUDGET,
    rng: Seed = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Estimate:
    """Compute the sum of the effective resistances of all pairs of nodes, n tr L⁺.

    Weights are conductances, and L = D − W. The value is exact where elimination is quicker than
    sampling, and otherwise comes from spanning trees.

    Parameters
    ----------
    graph : graph-like
        Anything that `as_graph` accepts.
    rtol, n_samples, max_steps, rng, n_jobs, progress
        As in `resolvent_trace`.

    Returns
    -------
    Estimate
        Infinite on a disconnected graph. It is networkx's ``effective_graph_resistance`` with
        ``invert_weight=False``.

    Examples
    --------
    A path of three nodes has the resistances 1, 1 and 2.

    >>> import kforest as kf, networkx as nx
    >>> kf.kirchhoff_index(nx.path_graph(3))
    <Estimate 4, exact>
    """
    with Run(n_samples, rng, n_jobs, progress, rtol=rtol, max_steps=max_steps) as run:
        graph = borrow_graph(graph)
        if graph.n_components > 1:
            return exact(math.inf)
        return _centred_sum(run, graph, np.ones(graph.n_nodes), graph.n_nodes)


def kemeny_constant(
    graph: object,
    *,
    rtol: float = 1e-3,
    n_samples: int | None = None,
    max_steps: float = STEP_BUDGET,
    rng: Seed = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Estimate:
    """Compute Kemeny's constant, Σ 1 / λ over the normalized Laplacian's positive eigenvalues.

    It is the mean number of steps that a random walk takes, from anywhere, to a node drawn from
    its stationary law. Self-loops hold the walk if the graph's source counts them, as networkx
    does. The value is exact where elimination is quicker than sampling spanning trees.

    Parameters
    ----------
    graph : graph-like
        Anything that `as_graph` accepts. It must be connected, as for networkx.
    rtol, n_samples, max_steps, rng, n_jobs, progress
        As in `resolvent_trace`.

    Returns
    -------
    Estimate

    Examples
    --------
    >>> import kforest as kf, networkx as nx
    >>> kf.kemeny_constant(nx.complete_graph(5))
    <Estimate 3.2, exact>
    """
    with Run(n_samples, rng, n_jobs, progress, rtol=rtol, max_steps=max_steps) as run:
        graph = borrow_graph(graph)
        require_connected(graph, "Kemeny's constant")
        masses = graph.degrees if graph.loops is None else graph.degrees + graph.loops
        return _centred_sum(run, graph, masses, 1)


def pseudoinverse_diagonal(
    graph: object,
    *,
    rtol: float = 0.02,
    n_samples: int | None = None,
    max_steps: float = STEP_BUDGET,
    rng: Seed = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Estimate:
    """Compute L⁺(x, x) at every node x, where L⁺ is the pseudoinverse of D − W.

    In a component of n nodes, the resistances from x to all others add up to n L⁺(x, x) + tr L⁺,
    and n − 1 over that sum is the electrical closeness of x. The values are exact where elimination
    is quicker than sampling, and otherwise come from spanning trees.

    Parameters
    ----------
    graph : graph-like
        Anything that `as_graph` accepts. Each component is taken on its own.
    rtol : float
        Sample until the root mean square of the relative standard errors is at most this.
    n_samples, max_steps, rng, n_jobs, progress
        As in `resolvent_trace`.

    Returns
    -------
    Estimate
        Of one value for each node, in the order of `Graph.nodes`. An isolated node has 0.

    Examples
    --------
    >>> import kforest as kf, networkx as nx
    >>> 9 * kf.pseudoinverse_diagonal(nx.path_graph(3)).value
    array([5., 2., 5.])
    """
    with Run(n_samples, rng, n_jobs, progress, rtol=rtol, max_steps=max_steps) as run:
        graph = borrow_graph(graph)
        operator = graph.operator
        shares = 1 / operator.component_sizes[operator.components]
        tally = partial(tally_centred, shares=shares, summed=False)
        read = partial(_read_each, operator, _lower_bound(operator, shares))
        return run.estimate(_problem(graph, tally, read, partial(_centred, shares)))


def edge_resistances(
    graph: object,
    *,
    rtol: float = 0.02,
    n_samples: int | None = None,
    max_steps: float = STEP_BUDGET,
    rng: Seed = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Estimate:
    """Compute the effective resistance R(x, y) = L⁺(x, x) + L⁺(y, y) − 2 L⁺(x, y) of every edge.

    Weights are conductances. w(x, y) R(x, y) is the chance that a random spanning tree holds the
    edge, which is 1 for a bridge. The values are exact where elimination is quicker than sampling.
    Otherwise each tree gives that chance conditional on most of itself, which is far less noisy
    than counting its edges. Between nodes of high degree, the tree's cuts are read too.

    Parameters
    ----------
    graph : graph-like
        Anything that `as_graph` accepts. Each component is taken on its own.
    rtol : float
        Sample until the root mean square of the relative standard errors is at most this.
    n_samples, max_steps, rng, n_jobs, progress
        As in `resolvent_trace`.

    Returns
    -------
    Estimate
        Of one value for each edge, in the order of `Graph.edges`.

    Examples
    --------
    >>> import kforest as kf
    >>> graph = kf.as_graph([(0, 1), (0, 2), (1, 2), (2, 3)])
    >>> graph.edges.tolist()
    [[0, 1], [0, 2], [1, 2], [2, 3]]
    >>> kf.edge_resistances(graph).value.round(3)
    array([0.667, 0.667, 0.667, 1.   ])
    """
    with Run(n_samples, rng, n_jobs, progress, rtol=rtol, max_steps=max_steps) as run:
        graph = borrow_graph(graph)
        read = partial(_read_each, graph.operator, 0)
        problem = _problem(graph, tally_edges, read, Factorised.resistances)
        steps = BOTH_READINGS * problem.reading_steps
        return run.estimate(problem._replace(spread=EDGE_SPREAD, reading_steps=steps))


def _centred_sum(run: Run, graph: Graph, masses: FloatArray, times: float) -> Estimate:
    """`times` the sum of the centred diagonal, weighed by the masses that give π."""
    if not graph.n_edges:
        return exact(0)
    shares, unit = masses / masses.sum(), middle_degree(graph.degrees)
    least = shares @ _lower_bound(graph.operator, shares) * unit
    problem = _problem(
        graph,
        partial(tally_centred, shares=shares, summed=True),
        partial(_read_sum, times * masses.sum() / unit, least),
        lambda factor: times * (masses @ _centred(shares, factor)),
    )
    return run.estimate(problem)


def _problem(
    graph: Graph, tally: Tally, read: Reader, solve: Callable[[Factorised], Value]
) -> Problem:
    roots = heaviest_nodes(graph.operator)
    core, matrix = core_for_cuts(graph, roots), Grounded.at_roots(graph.operator, roots)
    steps = NODE_STEPS * graph.n_nodes + EDGE_STEPS * graph.n_edges
    return Problem(core.operator, TREE_Q, tally, read, matrix, solve, LEAST_TREES, steps, core=core)


def _centred(shares: FloatArray, factor: Factorised) -> FloatArray:
    """G(x, x) − 2 (G π)(x) + πᵀ G π, for any inverse G that is grounded once in each component."""
    potentials, labels = factor.solve(shares), factor.operator.components
    return factor.diagonal() - 2 * potentials + np.bincount(labels, shares * potentials)[labels]


def _lower_bound(operator: Operator, shares: FloatArray) -> FloatArray:
    """Of the centred diagonal: its value if all other nodes were one."""
    return (1 - shares) ** 2 / np.where(operator.degrees > 0, operator.degrees, 1)


def _read_each(operator: Operator, least: Value, halves: Halves) -> tuple[FloatArray, FloatArray]:
    """A rare tree may differ from all those seen by as much as the value exceeds a lower bound."""
    (n, (total, squares), _), unit = halves[0] + halves[1], middle_degree(operator.degrees)
    unseen = total / n - (least * unit if n > FEW_TREES else 0)
    return total / (n * unit), _stderr(n, total, squares, unseen) / unit


def _read_sum(unit: float, least: float, halves: Halves) -> tuple[float, float]:
    """As `_read_each`, but a rare tree differs by no more than one cut's largest term."""
    n, ((total, largest), (squares, _)), _ = halves[0] + halves[1]
    unseen = (min(largest, total - n * least) if n > FEW_TREES else total) / n
    return float(unit / n * total), float(unit * _stderr(n, total, squares, unseen))


def _stderr(n: int, total: Value, squares: Value, unseen: Value) -> Value:
    """Of a mean, with one deviation that no sample showed. The errors over it have variance 1."""
    scatter = np.maximum(squares - total * total / n, 0)
    return np.sqrt((scatter + unseen * unseen) / (n * max(n - FEW_TREES, 1)))
