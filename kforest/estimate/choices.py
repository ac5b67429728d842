"""Which kind of Lanczos steps serves an operator, and how the measurements share its budget."""

import numpy as np

from kforest._kernels.lanczos import FEW_LANES, MANY_LANES
from kforest.elimination.prices import STEP
from kforest.estimate import costs
from kforest.estimate.costs import PlainRun, lanczos_step, plain_run, precision
from kforest.graph import Operator

EVEN = 6  # Gershgorin's bound over the median diagonal entry, up to which plain steps serve all t
NEARLY_EVEN = 20  # and up to which they do if scaled steps are dear, as on an unstructured mesh
HUB_EDGES = 100  # a longer row blunts plain steps, and condensing leaves it as it is
STIFF = 10  # times the median diagonal entry: a coupling that stalls scaled steps and traps walks
SCALED_RANGE = 30  # a coupling over this many times the shift slows scaled steps
NOISY = 10_000  # nodes. On fewer, noise swamps the detail that a long run under a cap would add
FEW_BLOCKS = 12  # of scaled steps tell less than plain runs do

PLAIN_SHARE, SCALED_SHARE = 0.9, 0.85  # the rest is for the fit and for set-up
STIFF_SHARE = 0.25  # of plain steps on a stiff graph, whose bulk spans several levels
EXTREME_SHARE = 0.03  # for λmax
CAPPED_SHARE = 0.3  # for the bulk, beside scaled steps
ENDS_SHARE, ENDS_STEPS = 0.15, 64  # for both ends of a matrix that is not dominant
TAIL_SHARE, TAIL_STEPS = 0.35, 0.15  # for its tails; and of the steps that its bulk gets
UNCAPPED_SHARE = 0.2  # of the plain steps on a graph with hubs, if no scaled steps count those
LATER_SHARE = 0.15  # of the whole budget, for each later level, whatever was spent before
SLIGHT_SHARE = 0.01  # up to which a few eigenvalues far above the rest are counted all the same
# The moments and the loops each tell of all t at once, so they matter more where a block of scaled
# steps is a large part of the budget. These are their shares on a small graph and on a huge one.
MOMENT_SHARES, LOOP_SHARES = (0.05, 0.35), (0.04, 0.55)
LOOPS_ALONE = 1.3  # of the budget, for method="loops"


def is_even(operator: Operator) -> bool:
    """A matrix that is not dominant has no low end that matters more than the rest."""
    return bool(operator.edges) or operator.upper_edge <= EVEN * operator.diagonal_quantile(0.5)


def is_stiff(operator: Operator) -> bool:
    heavy = STIFF * operator.diagonal_quantile(0.5)
    return not is_even(operator) and operator.heaviest_coupling > heavy


def suits_one_run(operator: Operator, allowed: float) -> bool:
    """Whether one run of plain steps, and the smooth model, serve the whole bulk."""
    is_nearly_even = operator.upper_edge <= NEARLY_EVEN * operator.diagonal_quantile(0.5)
    return is_even(operator) or (is_nearly_even and _is_large(operator, allowed))


def prefers_plain(operator: Operator, allowed: float) -> bool:
    if suits_one_run(operator, allowed):
        return True
    return operator.longest_row <= HUB_EDGES and _is_large(operator, allowed)


def _is_large(operator: Operator, allowed: float) -> bool:
    """Only few nodes need many probes, and only with many do scaled steps resolve more."""
    block = costs.SCALED_STEPS[1] * lanczos_step(operator, MANY_LANES, is_scaled=True)
    n_blocks = FEW_BLOCKS * min(operator.size / NOISY, 1)
    return operator.size >= costs.SELF_AVERAGING or allowed < n_blocks * block


def share_by_size(operator: Operator, shares: tuple[float, float]) -> float:
    return float(np.interp(operator.size / (operator.size + costs.SELF_AVERAGING), [0, 1], shares))


def affords_scaled(operator: Operator, budget: float) -> bool:
    """A stiff graph needs them whatever they cost, since a cap would pin many of its modes.

    Otherwise their gain is at the low end, which matters less if the matrix is no Laplacian.
    """
    return is_stiff(operator) or (operator.is_laplacian and not _is_large(operator, budget))


def loop_share(operator: Operator, effort: float) -> float:
    """Where there are hubs, forests soon reach what their smooth functions can resolve."""
    share = share_by_size(operator, LOOP_SHARES) if operator.is_laplacian else 0
    return share if is_even(operator) else share / max(precision(effort), 1) ** 2


def whole_run(operator: Operator, budget: float, effort: float) -> PlainRun:
    """The only run. If forests follow, they see to the low end, and it needs few probes."""
    finer, for_forests = precision(effort), loop_share(operator, effort) * budget
    least, most = costs.SMOOTH_STEPS * min(finer, 1), costs.AMPLE_STEPS * finer
    if affords_forests(operator, for_forests):
        return plain_run(operator, PLAIN_SHARE * budget - for_forests, least, most)
    return plain_run(operator, PLAIN_SHARE * budget, least, most, costs.SMOOTH_STEPS)


def level_run(operator: Operator, budget: float, effort: float) -> PlainRun:
    """One of several. Unless it is even, the next level resolves more than further steps would."""
    finer = precision(effort)
    share, most = (PLAIN_SHARE, finer) if is_even(operator) else (STIFF_SHARE, min(finer, 1))
    least = costs.LEVEL_STEPS * min(finer, 1) ** 0.5
    return plain_run(operator, share * budget, least, most * costs.AMPLE_STEPS, costs.LEVEL_STEPS)


def hub_runs(operator: Operator, budget: float, effort: float) -> tuple[PlainRun, PlainRun]:
    """Plain steps on a graph with hubs, and under a cap."""
    finer = precision(effort)
    least, most = costs.EXTREME_STEPS[0] * min(finer, 1), costs.EXTREME_STEPS[1] * max(finer, 1)
    if affords_scaled(operator, budget):
        uncapped = plain_run(operator, EXTREME_SHARE * budget, least, most)
        if is_stiff(operator) or operator.size < NOISY:
            allowed = share_by_size(operator, MOMENT_SHARES) * budget
            return uncapped, plain_run(operator, allowed, 0, costs.FITTED_STEPS)
        allowed = CAPPED_SHARE * budget
    else:
        allowed = (1 - loop_share(operator, effort)) * budget
        # The fit is paid for out of the steps, beyond those whose moments it reads.
        fitted = costs.FITTED_STEPS * lanczos_step(operator, FEW_LANES) / (1 - UNCAPPED_SHARE)
        allowed = max(allowed - costs.FIT, min(allowed, fitted))
        first = UNCAPPED_SHARE / max(finer, 1) * allowed
        if not operator.is_laplacian:  # absolute errors count too, and they are the hubs'
            first = allowed / 2
        uncapped = plain_run(operator, first, least, costs.AMPLE_STEPS * finer, np.inf)
        allowed -= uncapped.cost
    # The more nodes, the less noise in one probe, and the more steps are worth before more probes.
    good = costs.AMPLE_STEPS * max(operator.size / (2 * costs.SELF_AVERAGING), 1)
    return uncapped, plain_run(operator, allowed, 0, costs.CAPPED_STEPS * finer, good)


def first_run(operator: Operator, budget: float, effort: float) -> PlainRun:
    """For the ends of a matrix that is not dominant."""
    least = costs.EXTREME_STEPS[0] * min(precision(effort), 1)
    run = plain_run(operator, ENDS_SHARE * budget, least, ENDS_STEPS, ENDS_STEPS)
    return run._replace(n_blocks=1, cost=run.cost / run.n_blocks)


def long_runs(
    operator: Operator, budget: float, effort: float, spread: float
) -> tuple[PlainRun, PlainRun | None]:
    """Steps for a bulk of this `spread`; and for the tails, if those leave few probes."""
    crowding = (operator.upper_edge - operator.lower_edge) / max(spread, np.finfo(float).eps)
    wanted = precision(effort) * min(costs.SPREAD_STEPS * crowding, costs.LONGEST_STEPS)
    alone = plain_run(operator, PLAIN_SHARE * budget, 0, wanted, wanted)
    if alone.n_steps < 2 * costs.AMPLE_STEPS:
        return alone, None
    long = plain_run(operator, (PLAIN_SHARE - TAIL_SHARE) * budget, 0, wanted, wanted)
    return long, plain_run(operator, TAIL_SHARE * budget, 0, TAIL_STEPS * long.n_steps)


def affords_forests(operator: Operator, allowed: float) -> bool:
    each = STEP * costs.forest(operator, costs.TYPICAL_POPPED * operator.size)
    return costs.LEAST_FORESTS * each <= allowed


def scaled_range(operator: Operator, high: float, allowed: float) -> tuple[float, float]:
    """How far down scaled steps go before a condensed level takes over, and what they may spend.

    That is all the way, 0, on a graph that has hubs and is not stiff. The work is 0 if the range
    holds too few of the diagonal entries that are left to be worth one block.
    """
    bottom = 0.0
    if is_stiff(operator) or operator.longest_row <= HUB_EDGES:
        bottom = min(operator.heaviest_coupling / SCALED_RANGE, high / 2)
    entries, sizes = operator.diagonal_bins
    n_below, n_left = sizes[entries < bottom].sum(), sizes[entries <= high].sum()
    share = SCALED_SHARE * (1 - n_below / max(n_left, 1))
    block = costs.SCALED_STEPS[0] * lanczos_step(operator, FEW_LANES)
    return bottom, share * allowed if block < max(share, SLIGHT_SHARE) * allowed else 0
