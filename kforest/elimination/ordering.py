"""An order of elimination with little fill, or the quick finding that there is none."""

import math
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp

from kforest._kernels.fill import minor_operations, nearest_sources, peel_trees
from kforest._kernels.fronts import Fronts, elimination_tree
from kforest._support.blas import load_scipy_solvers
from kforest._support.typing import NodeArray
from kforest._support.waiting import interruptibly
from kforest.graph import Operator

# The work of eliminating a graph is Σ (column count)², which is k³ / 3 for a clique of k nodes.
# The minor that is tried first has this many times the nodes of the largest affordable clique. An
# expander's minor ends in a clique of over half its nodes, which is then well past the limit.
MINOR_CLIQUES = 3
MAX_MINOR = 1 << 14  # nodes, whose matrix of bits takes 32 MiB. The kernel needs under 2¹⁵
# The work of a minor grows as a power of its size: 3/2 on a plane, and 3 on an expander. Between
# the minors and the whole core that exponent may fall, if a few hubs hold most of the work.
EXPONENT_DROP, LEAST_EXPONENT = 1.25, 0.5
HUB_DEGREE = 3  # times √n. Such nodes simply go last, since they make minimum degree quadratic
BRIEF_ORDERING = 50_000  # entries. A longer one gets a thread that Ctrl-C can abandon

_orders: WeakKeyDictionary[Operator, NodeArray] = WeakKeyDictionary()  # so each is paid for once


def analyse(
    operator: Operator,
    max_operations: float,
    max_core: float,
    least_exponent: float = LEAST_EXPONENT,
) -> Fronts | None:
    """The symbolic factorisation, or None if Σ (column count)² would pass `max_operations`.

    Trees and chains are eliminated first. The core that is left is ordered only if it has at most
    `max_core` entries, and a small minor of it is within the limit: a minor's treewidth is at most
    the graph's, and ordering an expander takes far longer than ordering a mesh. A higher
    `least_exponent` expects more work beyond the minor's, and so gives up sooner.
    """
    # Eliminating a node of degree 1 or 2 removes two edges at most.
    if operator.active is None and 2 * (operator.n_edges - 2 * operator.size) > max_core:
        return None
    trees, degrees = peel_trees(operator.compiled)
    core = np.flatnonzero(degrees > 2).astype(np.int32)
    n_entries = degrees[core].sum() - 2 * np.count_nonzero(degrees == 2)  # at least, in the core
    if n_entries > max_core or _fills_in(operator, core, degrees, max_operations, least_exponent):
        return None
    if (order := _orders.get(operator)) is None:
        chains = np.flatnonzero((degrees >= 0) & (degrees <= 2))
        if len(core):
            load_scipy_solvers()
            search = partial(_minimum_degree, operator, core)
            is_brief = degrees[core].sum() <= BRIEF_ORDERING
            # No daemon, since an exit would free SuperLU's memory while it is in use.
            core = core[search() if is_brief else interruptibly(search, daemon=False)]
        order = _orders[operator] = np.r_[trees, chains, core].astype(np.int32)
    tree = elimination_tree(operator.compiled, order, max_operations)
    return tree and Fronts(operator.compiled, *tree)


def _fills_in(
    operator: Operator,
    core: NodeArray,
    degrees: NodeArray,
    max_operations: float,
    least_exponent: float,
) -> bool:
    """Extrapolate to the core from the work of two minors, around the nodes of highest degree."""
    size = int(min(MINOR_CLIQUES * math.cbrt(3 * max_operations), MAX_MINOR, len(core)))
    if size**3 <= 3 * max_operations:  # even a clique of that size would be within the limit
        return False
    ranking = -degrees[core] - np.random.default_rng(0).random(len(core))

    def work(size: int, limit: float) -> float:
        labels = nearest_sources(operator.compiled, core[np.argpartition(ranking, size - 1)[:size]])
        return minor_operations(operator.compiled, labels, size, limit) + 1

    ratio = len(core) / size
    limit = max_operations / ratio**least_exponent
    if (larger := work(size, limit)) > limit:
        return True
    if larger * ratio ** (3 - EXPONENT_DROP) <= max_operations:
        return False
    exponent = math.log(larger / work(size // 3 + 1, limit), 3)
    return bool(larger * ratio ** (exponent - EXPONENT_DROP) > max_operations)


def _minimum_degree(operator: Operator, core: NodeArray) -> NodeArray:
    """Liu's multiple minimum degree, on the graph with its trees and chains contracted.

    SciPy offers it only inside a factorisation, so this asks for one that drops every entry.
    """
    from scipy.sparse.linalg import spilu

    pattern = operator.contracted(nearest_sources(operator.compiled, core))
    is_hub = np.diff(pattern.indptr) > HUB_DEGREE * math.sqrt(len(core))
    others = np.flatnonzero(~is_hub)
    if is_hub.any():
        pattern = pattern[others][:, others]
    pattern.data[:] = 1
    matrix = (pattern + len(core) * sp.eye_array(len(others), format="csr")).T
    options = {"SymmetricMode": True, "ILU_DropRule": "basic", "PanelSize": 1, "Relax": 1}
    dropped = spilu(
        matrix,
        drop_tol=1e9,
        fill_factor=1,
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options=options,
    )
    return np.append(others[np.argsort(dropped.perm_c)], np.flatnonzero(is_hub)).astype(np.int32)
