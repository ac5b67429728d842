"""What sampling may cost, and the refusal of a call that would cost more.

A step is one arrow that a walk follows. The checks go from cheap to costly: upper bounds on the
expected steps accept nearly every call, a short trial forest most others, and only a lower bound
refuses. What slips between them meets `MAX_STEPS` in the kernel.
"""

import sys
from bisect import bisect_left
from dataclasses import replace
from numbers import Real
from weakref import WeakKeyDictionary

import numpy as np

from kforest._kernels.stacks import Stacks, TooManySteps
from kforest._support.options import positive
from kforest.graph import Operator
from kforest.sampling import steps

MAX_EXPECTED_STEPS = 10**11  # of all the forests of one call: some tens of minutes on one core
MAX_STEPS = 10 * MAX_EXPECTED_STEPS  # of one forest, with room for bad luck
MAX_VISITS = 10**13  # to a node of a forest at a value of q, which is far cheaper than a step
TREE_Q = sys.float_info.min  # so small that only an inactive node stops

_TRIAL_STEPS_PER_NODE = 32  # about as long as the lower bounds take
_TRIAL_SHARE = 1 / 4  # of the budget, since one forest may be quicker than the mean
_TRIAL_KEY = 0x6A09E667F3BCC908  # any but 0, whose first item is a stop at nearly every q

_trees_accepted: WeakKeyDictionary[Operator, int] = WeakKeyDictionary()


def null_space_cost(operator: Operator) -> float:
    """Return c such that the zero eigenvalues alone make a forest take about c / q steps."""
    return steps.null_space_steps(operator, operator.components)


def check_forests(operator: Operator) -> Operator:
    """Return the operator, if its forests have a law."""
    if operator.is_signed or operator.shift:
        fault = "positive entry off the diagonal" if operator.is_signed else "negative row sum"
        raise ValueError(
            "forests need a matrix with off-diagonal entries ≤ 0 and row sums ≥ 0, and this one "
            f"has a {fault}. For the forests of a graph, pass the graph itself"
        )
    return operator


def checked_q(
    operator: Operator,
    q: float,
    n_forests: int = 1,
    *,
    n_values: int = 1,
    limit: int = MAX_EXPECTED_STEPS,
) -> float:
    """Return q as a float, if `n_forests` can be sampled there.

    It must be positive, or 0 if every component has a node with a q of its own.

    Raises
    ------
    ValueError
        If the forests are expected to take over `limit` steps in all. It names the smallest q, of
        two digits, that is accepted. Also if following them through `n_values` of q means over
        10¹³ visits to a node.
    """
    check_visits(operator, n_forests, n_values)
    if operator.excess is not None and isinstance(q, Real) and q < 0:
        raise ValueError(f"q must be positive or 0, not {q}")
    if operator.excess is None or np.ndim(q) or q != 0:
        q = positive("q", q)
    elif not np.bincount(operator.components, operator.excess).all():
        raise ValueError("q must be positive, since a component has no positive row sum")
    check_forest_cost(operator, q, n_forests, limit)
    return float(q)


def check_forest_cost(
    operator: Operator, q: float, n_forests: int, limit: int = MAX_EXPECTED_STEPS
) -> None:
    """Refuse forests that are expected to take over `limit` steps. q + A is diagonally dominant."""
    budget = limit / n_forests
    if steps.forest_fits(operator, q, budget) or _is_quick(operator, q, budget):
        return
    if operator.is_signed:  # a walk ignores the signs
        rows = operator.couplings
        operator = replace(operator, couplings=rows._replace(weights=np.abs(rows.weights)))
    with np.errstate(all="ignore"):  # infinite resistances and steps are meant
        bounds = [each for each in steps.forest_bounds(operator, budget) if each.steps(q) > budget]
        if not bounds:
            return
        reason = _over_limit(max(each.steps(q) for each in bounds), n_forests, "forest", limit)
        smallest = _smallest_q(bounds, budget)
    raise ValueError(
        f"q = {q:g} is too small for this graph: {reason}. "
        f"The smallest q that would do is {smallest:g}"
    )


def check_tree_cost(operator: Operator, n_trees: int) -> None:
    """Refuse spanning trees that are expected to take over 10¹¹ steps. No root is active."""
    if n_trees <= _trees_accepted.get(operator, 0):
        return
    check_visits(operator, n_trees)
    budget = MAX_EXPECTED_STEPS / n_trees
    if not (steps.tree_fits(operator, budget) or _is_quick(operator, TREE_Q, budget)):
        with np.errstate(all="ignore"):
            bounds = (each.steps(0) for each in steps.tree_bounds(operator, budget))
            least = next((each for each in bounds if each > budget), None)
        if least:
            reason = _over_limit(least, n_trees, "spanning tree", MAX_EXPECTED_STEPS)
            raise ValueError(
                f"{reason}: this graph has long narrow parts, or heavy edges among light ones, "
                "that trap a random walk"
            )
    _trees_accepted[operator] = n_trees


def check_visits(operator: Operator, n_forests: int, n_values: int = 1) -> None:
    """Refuse so many forests, or values of q, that merely passing over their nodes is too slow."""
    if n_forests * n_values * operator.n_nodes > MAX_VISITS:
        raise ValueError(
            f"{n_forests:,} forests of {operator.n_nodes:,} nodes at {n_values:,} values of q are "
            f"too many: the product may be at most {MAX_VISITS:.0e}. Take fewer samples or values"
        )


def _is_quick(operator: Operator, q: float, budget: float) -> bool:
    """Whether one fixed forest ends well within the budget."""
    allowed = min(_TRIAL_SHARE * budget, _TRIAL_STEPS_PER_NODE * operator.n_nodes)
    try:
        Stacks(operator.compiled, int(allowed)).sample(_TRIAL_KEY, q)
    except TooManySteps:
        return False
    return True


def _smallest_q(bounds: list[steps.LowerBound], budget: float) -> float:
    """Search the floats of two digits, so that the one that is printed is the one tested."""
    digits, exponents = range(10, 100), range(-324, 307)

    def number(index: int) -> float:
        return float(f"{digits[index % len(digits)]}e{exponents[index // len(digits)]}")

    def would_do(index: int) -> bool:
        return all(bound.steps(number(index)) <= budget for bound in bounds)

    return number(bisect_left(range(len(digits) * len(exponents) - 1), True, key=would_do))


def _over_limit(each: float, count: int, noun: str, limit: int) -> str:
    subject = f"one {noun}" if count == 1 else f"{count:,} {noun}s"
    return f"{subject} would take at least {each * count:.2g} steps, and the limit is {limit:.0e}"
