"""The cost model: every number that shares out the work of `estimate_spectrum`.

The unit of work is one step of a walk, some 20 ns. The clock is never read, so the machine's speed
changes no result. To set a cost again, time its kernel against `sample_forest`.
"""

import numpy as np

from kforest._support.typing import BoolArray, IntArray
from kforest.graph import Operator

# What things cost, in steps.
DENSE = 1 / 200  # for each node cubed of a component that is diagonalised
LANCZOS_NODE, LANCZOS_EDGE = 0.2, 0.1  # in one step on one probe
POPPED = 2.5  # a popped arrow is drawn out of turn, and its loop is weighed
UNCACHED_EDGE, CACHED_EDGES = 1 / 12, 2e5  # long rows spread a forest's arrows over more memory

# The budget of one measurement at unit effort. Small graphs average over fewer eigenvalues, so they
# get more for each node, up to a wait that nobody notices.
SMALL_STEPS_PER_NODE, SMALL_STEPS, STEPS_PER_NODE = 2e4, 3e6, 3

DENSE_BUDGETS = 6  # an exact answer is worth all the measurements together
ALWAYS_DENSE, MAX_DENSE = 32, 8_000  # nodes: quicker than any sample; and 1 GB
LANCZOS_BUDGETS = 1.7  # on even degrees, and one more on uneven ones
UNEVEN_LOOP_BUDGETS = 3  # more, where the low spectrum has gaps and clusters to find
SELF_AVERAGING = 2e4  # nodes, from which one forest pins the low end of an even graph


def budget(n_nodes: int, effort: float) -> float:
    return effort * max(min(SMALL_STEPS_PER_NODE * n_nodes, SMALL_STEPS), STEPS_PER_NODE * n_nodes)


def worth_diagonalising(sizes: IntArray, effort: float) -> BoolArray:
    """Components are taken smallest first, while that costs no more than sampling them."""
    distinct, index, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    steps = np.cumsum(counts * distinct.astype(float) ** 3 * DENSE)
    is_cheap = (steps <= DENSE_BUDGETS * budget(sizes.sum(), effort)) | (distinct <= ALWAYS_DENSE)
    return np.asarray(is_cheap & (distinct <= MAX_DENSE))[index]


def lanczos_budget(operator: Operator, effort: float) -> float:
    return budget(operator.size, effort) * (LANCZOS_BUDGETS + operator.degree_spread)


def loop_budget(operator: Operator, effort: float) -> float:
    need = max(operator.degree_spread, 1 / (1 + operator.size / SELF_AVERAGING))
    return budget(operator.size, effort) * (1 + UNEVEN_LOOP_BUDGETS * need)


def lanczos_step(operator: Operator) -> float:
    return LANCZOS_NODE * operator.n_nodes + LANCZOS_EDGE * operator.n_edges


def forest(operator: Operator, n_popped: float) -> float:
    uncached = max(operator.n_edges - CACHED_EDGES, 0)
    return operator.n_nodes + UNCACHED_EDGE * uncached + POPPED * n_popped


# Lanczos steps.
MIN_DEGREE = 10  # steps; fewer tell nothing that the loops do not
MAX_DEGREE = 48  # steps at unit effort; then more probes pay better
MAX_PROBES = 64  # for each unit of effort; the fit gains nothing from more

# The search for the q of the loops.
MAX_FORESTS = 768  # for each unit of effort; the fit gains nothing from more
FEW_FORESTS = 12  # a lower q is not worth its longer walks if it leaves room for fewer ...
FREE_STEPS = 8  # ... unless those take fewer steps than this for each node
TRIAL_SHARE, MAX_TRIALS = 1 / 200, 16  # of the budget, and forests, for one trial of q
Q_RATIO = 3  # between trials, so that all the earlier ones cost less than the last
NULL_SPACE_STEPS = 0.1  # for each node, which the zero eigenvalues cost at the first q
UNRESOLVED, MAX_UNRESOLVED = 300, 24  # eigenvalues left below q: over the forests, and at most

# The talk's method.
MOMENT_SAMPLES, MOMENT_NODES, MIN_MOMENT_SAMPLES = 400, 2e6, 8  # the talk's; fewer on large graphs
