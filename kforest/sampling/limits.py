"""What sampling may cost, and the refusal of a call that would cost more.

A step is one arrow that a walk follows. The checks go from cheap to costly: upper bounds on the
expected steps accept nearly every call, a short trial forest most others, and only a lower bound
refuses. What slips between them meets `MAX_STEPS` in the kernel.
"""

import math
from bisect import bisect_left

import numpy as np

from kforest._kernels.graph import CompiledGraph
from kforest._kernels.stacks import Stacks, TooManySteps
from kforest._support.options import positive
from kforest._support.typing import FloatArray, NodeArray
from kforest.graph import Operator
from kforest.sampling.traps import Traps, forest_traps, lightest_weight, pieces, tree_steps

MAX_EXPECTED_STEPS = 10**11  # of all the forests of one call: some tens of minutes on one core
MAX_STEPS = 10 * MAX_EXPECTED_STEPS  # of one forest, with room for bad luck
MAX_VISITS = 10**13  # to a node of a forest at a value of q, which is far cheaper than a step

_TRIAL_STEPS_PER_NODE = 32
_TRIAL_KEY = 0x6A09E667F3BCC908  # any but 0, whose first item is a stop at nearly every q


def null_space_cost(operator: Operator) -> float:
    """Return c such that the zero eigenvalues alone make a forest take about c / q steps."""
    return _sum_of_means(operator.components, operator.diagonal)


def checked_q(
    operator: Operator,
    q: float,
    n_forests: int = 1,
    *,
    n_values: int = 1,
    limit: int = MAX_EXPECTED_STEPS,
) -> float:
    """Return q as a float, if it is positive and `n_forests` can be sampled there.

    Raises
    ------
    ValueError
        If the forests are expected to take over `limit` steps in all. It names the smallest q, of
        two digits, that is accepted. Also if following them through `n_values` of q means over
        10¹³ visits to a node.
    """
    _check_visits(operator, n_forests, n_values)
    q, budget = positive("q", q), limit / n_forests
    if (
        operator.mean_eigenvalue * operator.n_nodes <= q * budget
        or _upper_bound_fits(operator, q, budget)
        or _is_quick(operator.compiled, q, budget)
    ):
        return q
    with np.errstate(all="ignore"):  # infinite resistances and steps are meant
        families = [traps for traps in forest_traps(operator, budget) if traps.steps(q) > budget]
        if not families:
            return q
        steps = max(traps.steps(q) for traps in families)
        smallest = _smallest_q(families, budget)
    raise ValueError(
        f"q = {q:g} is too small for this graph: {_excess(steps, n_forests, 'forest', limit)}. "
        f"The smallest q that would do is {smallest:g}"
    )


def check_tree_cost(operator: Operator, root: int, n_forests: int = 1) -> None:
    """Refuse spanning trees of a connected graph that are expected to take over 10¹¹ steps.

    A tree takes Σ_x w(x) R(x, root) steps on average, where R is the effective resistance.
    """
    _check_visits(operator, n_forests, 1)
    budget = MAX_EXPECTED_STEPS / n_forests
    if float(operator.degrees.sum()) / budget * operator.n_nodes <= lightest_weight(operator):
        return
    rooted = operator.restricted(np.arange(operator.n_nodes) != root)
    if _is_quick(rooted.compiled, math.ulp(0), budget):
        return
    with np.errstate(all="ignore"):
        steps = tree_steps(operator, root, budget)
    if steps > budget:
        raise ValueError(
            f"{_excess(steps, n_forests, 'spanning tree', MAX_EXPECTED_STEPS)}: this graph has "
            "long paths, or heavy edges among light ones, that trap a random walk"
        )


def _check_visits(operator: Operator, n_forests: int, n_values: int) -> None:
    if n_forests * n_values * operator.n_nodes > MAX_VISITS:
        raise ValueError(
            f"{n_forests:,} forests of {operator.n_nodes:,} nodes at {n_values:,} values of q are "
            f"too many: the product may be at most {MAX_VISITS:.0e}. Take fewer samples or values"
        )


def _upper_bound_fits(operator: Operator, q: float, budget: float) -> bool:
    """Whether an upper bound is within the budget, with half of it for each of its two terms.

    Cutting edges only raises G = (q m + D − W)⁻¹. In a piece P whose edges weigh at least t and
    whose masses are at least m, the end of a path is worst: G(x, x) ≤ √(2 / q m t) + 1 / q m(P).
    """
    scale = 2 * float(operator.degrees.sum()) / budget * math.sqrt(2 / q)
    # Within a piece, m is at least the least mass, and at least t over the largest diagonal entry.
    least_mass = float(operator.masses.min())
    threshold = min(scale * scale / least_mass, scale * math.sqrt(operator.upper_edge / 2))
    return _sum_of_means(pieces(operator, threshold), operator.diagonal) <= q * budget / 2


def _sum_of_means(labels: NodeArray, values: FloatArray) -> float:
    if not labels.any():
        return float(values.mean())
    return float((np.bincount(labels, values) / np.bincount(labels)).sum())


def _is_quick(compiled: CompiledGraph, q: float, budget: float) -> bool:
    """Whether one fixed forest ends well within the budget. It costs less than seeking traps."""
    stacks = Stacks(compiled, int(min(budget / 4, _TRIAL_STEPS_PER_NODE * compiled.n_nodes)))
    try:
        stacks.sample(_TRIAL_KEY, q)
    except TooManySteps:
        return False
    return True


def _smallest_q(families: list[Traps], budget: float) -> float:
    """Search the numbers of two digits, so that the one that is printed is the one tested."""

    def number(index: int) -> float:
        exponent, digits = divmod(index, 90)
        return float(f"{10 + digits}e{exponent - 324}")

    def would_do(index: int) -> bool:
        return all(traps.steps(number(index)) <= budget for traps in families)

    return number(bisect_left(range(90 * (324 + 307)), True, key=would_do))


def _excess(steps: float, count: int, noun: str, limit: int) -> str:
    subject = f"one {noun}" if count == 1 else f"{count:,} {noun}s"
    return f"{subject} would take at least {steps * count:.2g} steps, and the limit is {limit:.0e}"
