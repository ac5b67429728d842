"""The cost model: every number that shares out the work of `estimate_spectrum`.

Work is in nominal seconds of one core. The clock is never read, so the machine's speed changes no
result. `python -m benchmarks costs` times each kernel against its price here.
"""

from typing import NamedTuple

import numpy as np

from kforest._kernels.condense import heaviest_couplings
from kforest._kernels.fronts import Fronts
from kforest._kernels.inertia import LANES
from kforest._kernels.lanczos import FEW_LANES, MANY_LANES
from kforest._support.typing import BoolArray, FloatArray, IntArray
from kforest.graph import Operator
from kforest.sampling.parallel import BATCH_STEPS, FOREST_BYTES

NANOSECOND = 1e-9
STEP = 20 * NANOSECOND  # of a walk: the unit in which the samplers and the workers count
TASK_STEPS = BATCH_STEPS / 8  # in a task of a short round, which must still fill several threads

# The budget at unit effort. Below a million nodes it is a wait that nobody notices, within which
# larger graphs, which have more to resolve, get more. From there it grows with the nodes.
LEAST_BUDGET, MODEST_BUDGET, MODEST_NODE, LARGE_NODE = 0.24, 0.85, 30e-6, 0.7e-6
DENSE_DEGREE = 50  # from here a spectrum lies within 2 / √degree of its mean, and needs less work


def budget(operator: Operator, effort: float) -> float:
    modest = np.clip(MODEST_NODE * operator.size, LEAST_BUDGET, MODEST_BUDGET)
    narrowness = np.sqrt(min(DENSE_DEGREE * operator.n_nodes / max(2 * operator.n_edges, 1), 1))
    return float(effort * max(LEAST_BUDGET, narrowness * max(modest, LARGE_NODE * operator.size)))


# Diagonalisation.
DENSE_CUBE, DENSE_SQUARE = 0.04 * NANOSECOND, 30 * NANOSECOND  # for a component's nodes
ALWAYS_DENSE, MAX_DENSE = 32, 8_000  # nodes: quicker than any other method; and 1 GB


def worth_diagonalising(sizes: IntArray, allowed: float) -> BoolArray:
    """Components are taken smallest first, while the work stays within what is `allowed`."""
    distinct, index, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    work = np.cumsum(counts * (DENSE_SQUARE + DENSE_CUBE * distinct) * distinct * distinct)
    return np.asarray(((work <= allowed) | (distinct <= ALWAYS_DENSE)) & (distinct <= MAX_DENSE))[
        index
    ]


# Exact counts.
UPDATE, MOVE, PIVOT = 0.28 * NANOSECOND, 1.5 * NANOSECOND, 12 * NANOSECOND  # for all the lanes
OPERATION = 0.028 * NANOSECOND  # what those come to for one count, per unit of Σ (column count)²
ORDERING_ENTRY, ORDERING_SHARE = 200 * NANOSECOND, 0.25  # and the most of the budget to risk on it
MIN_COUNTS = 80  # fewer leave wider cells than Lanczos steps do in the same time
MAX_COUNTS = 2048  # for each unit of effort: eigenvalues are then right to about four digits
WORK_BYTES = 2**27  # for the fronts, at unit effort. More would be slower than the prices say


def elimination_limits(allowed: float) -> tuple[float, float]:
    """The most operations for one count, and the most entries to order."""
    return allowed / (MIN_COUNTS * OPERATION), ORDERING_SHARE * allowed / ORDERING_ENTRY


def exact_block(fronts: Fronts) -> float:
    work = UPDATE * fronts.n_updates + MOVE * fronts.n_moves + PIVOT * fronts.n_nodes
    return work * min(max(front_bytes(fronts) / (1.5 * SHARED_CACHE), 1), 3)  # beyond the cache


def n_exact_counts(fronts: Fronts, allowed: float, effort: float) -> int:
    wanted = max(MAX_COUNTS * effort, MIN_COUNTS)
    return int(min(LANES * allowed / exact_block(fronts), wanted))


def front_bytes(fronts: Fronts) -> int:
    return 8 * LANES * fronts.n_work


def forests_of_memory(fronts: Fronts) -> int:
    return front_bytes(fronts) // (FOREST_BYTES * fronts.n_nodes) + 1


# Lanczos steps.
# To read a neighbour's lanes, and for each lane of a node: while a vector fits a core's own cache,
# and beyond. A neighbour that is far away in memory costs more for each byte.
OWN_CACHE, NEAR_PRICES, FAR_PRICES = (
    3 << 18,
    np.array([0.4, 0.35]) * NANOSECOND,
    np.array([0.8, 0.7]) * NANOSECOND,
)
SHARED_CACHE, MISSED_BYTE = 2**23, 0.1 * NANOSECOND
START_STEPS = 4  # what drawing the probes costs
QUADRATURE_STEP = 60 * NANOSECOND  # for the brackets of one scaled probe
POOLING = 0.7 * NANOSECOND  # for each probe, times the steps squared
MAX_WIDE_NODES = 2**21  # on more, the many lanes would treble the memory of the call
EVEN = 6  # Gershgorin's bound over the median diagonal entry, up to which plain steps serve all t
MIN_STEPS = 8  # fewer plain steps tell nothing that the loops do not
EXTREME_STEPS = 20  # find λmax where a hub or a heavy edge sets it
GOOD_STEPS = 128  # plain steps, below which more of them are worth more than more probes
MAX_STEPS = 256  # at unit effort. Beyond it the probes' noise is most of the error
SELF_AVERAGING = 100_000  # nodes. On fewer the noise matters, and two probes tell its size
TYPICAL_STEPS, MIN_SCALED_STEPS = 60, 24  # scaled steps: to reach the tolerance, and to be of use
N_SHIFTS, N_ROUNDS = 130, 5  # at unit effort; the fit's time grows as the cube of the shifts
BULK_TOLERANCE, END_TOLERANCE = 0.015, 0.4  # of a scaled bracket: over n, and over the nearer end


def lanczos_step(operator: Operator, n_lanes: int) -> float:
    (offsets, neighbours, _), n_bytes = operator.couplings, 4 * n_lanes
    entry, lane = NEAR_PRICES if max(n_bytes, 16) * operator.n_nodes <= OWN_CACHE else FAR_PRICES
    if n_bytes * operator.n_nodes > SHARED_CACHE:
        some = np.linspace(0, len(neighbours) - 1, 257).astype(np.int64)
        reach = n_bytes * abs(neighbours[some] - np.searchsorted(offsets, some))
        entry += np.mean(reach > SHARED_CACHE / 4) * MISSED_BYTE * n_bytes
    return float(len(neighbours) * entry + operator.n_nodes * max(n_lanes, 3) * lane)


def lanes_as_forests(n_lanes: int) -> int:
    return max(8 * n_lanes // FOREST_BYTES, 1)


def is_even(operator: Operator) -> bool:
    return operator.upper_edge <= EVEN * operator.diagonal_quantile(0.5)


def resolved_from(n_steps: float) -> float:
    """The fraction of λmax at which Gauss nodes, π √(t λmax) / steps apart, are t / 2 apart."""
    return float(min((2 * np.pi / n_steps) ** 2, 1))


class LanczosRun(NamedTuple):
    n_lanes: int
    n_steps: int
    n_blocks: int
    cost: float

    @property
    def steps_each(self) -> float:
        return self.cost / self.n_blocks / STEP


def _narrow(operator: Operator) -> int:
    return 1 if 2 * lanczos_step(operator, 1) < lanczos_step(operator, FEW_LANES) else FEW_LANES


def plain_run(
    operator: Operator, allowed: float, effort: float, most: float | None, least: int = 8
) -> LanczosRun:
    """Spend on steps first, since the probes' noise falls as 1 / √n anyway."""
    is_wide = allowed / lanczos_step(operator, MANY_LANES) >= (most or GOOD_STEPS)
    n_lanes = MANY_LANES if is_wide and operator.n_nodes <= MAX_WIDE_NODES else FEW_LANES
    n_lanes = _narrow(operator) if n_lanes == FEW_LANES else n_lanes
    step = lanczos_step(operator, n_lanes)
    most = most or min(MAX_STEPS * np.cbrt(effort), operator.size)
    n_steps = int(
        max(
            min(allowed / step - START_STEPS, most),
            min(least * effort**0.5, least, most),
            MIN_STEPS,
        )
    )
    block = (n_steps + START_STEPS) * step + POOLING * n_lanes * n_steps**2
    n_blocks = max(int(allowed / block), 1)
    return LanczosRun(n_lanes, n_steps, n_blocks, n_blocks * block)


def extreme_run(operator: Operator, allowed: float, effort: float) -> LanczosRun:
    step = lanczos_step(operator, n_lanes := _narrow(operator))
    n_steps = int(
        np.clip(
            EXTREME_SHARE * allowed / step,
            2 * MIN_STEPS,
            2 * EXTREME_STEPS * np.cbrt(effort) + 2 * MIN_STEPS,
        )
    )
    return LanczosRun(n_lanes, n_steps, 1, (n_steps + START_STEPS) * step)


class ScaledRun(NamedTuple):
    n_lanes: int
    n_probes: int  # in a round
    n_shifts: int  # new ones in a round
    max_shifts: int
    max_steps: int
    step: float
    precision: float

    def tolerance(self, counts: FloatArray, n: int) -> FloatArray:
        at_end = END_TOLERANCE * (np.minimum(counts, n - counts) + 1)
        return np.asarray(np.minimum(BULK_TOLERANCE * n, at_end) / self.precision)

    def cost(self, n_steps: int) -> float:
        return (n_steps + START_STEPS) * self.step + n_steps * self.n_lanes * QUADRATURE_STEP


def scaled_run(operator: Operator, allowed: float, effort: float) -> ScaledRun:
    precision = float(np.cbrt(effort))
    wide = allowed / lanczos_step(operator, MANY_LANES) / MIN_SCALED_STEPS
    n_lanes = MANY_LANES if wide >= 1 and operator.n_nodes <= MAX_WIDE_NODES else FEW_LANES
    step = lanczos_step(operator, n_lanes)
    n_blocks = allowed / step / (TYPICAL_STEPS * precision)
    n_probes, max_shifts = (
        n_lanes * max(int(n_blocks / N_ROUNDS), 1),
        int(N_SHIFTS * max(precision, 1)),
    )
    n_shifts = min(n_probes // (1 + (operator.size < SELF_AVERAGING)), max_shifts // N_ROUNDS)
    # A block that does not converge may take three times its share, but not the whole budget.
    max_steps = np.clip(allowed / step / 2, MIN_SCALED_STEPS, 3 * TYPICAL_STEPS * precision)
    return ScaledRun(
        n_lanes, n_probes, n_shifts, max_shifts, int(max(max_steps, 1)), step, precision
    )


# Condensation.
CONDENSED_ENTRY = 22 * NANOSECOND  # for each entry or node that a round reads
SMALL_LEVEL = 2000  # nodes. Exact counts are then cheap, and further rounds only add error
SEPARATION = 10  # the threshold over the highest eigenvalue that the condensed operator stands for

# How the budget is shared where the graph fills in. A level also leaves the next what it saves.
PLAIN_SHARE, STIFF_PLAIN_SHARE, FEW_BLOCKS = 0.8, 0.25, 6
EXTREME_SHARE = 0.1
LATER_SHARE = 0.15
FITTED_COUNTS = 40
OVERLAP, LOOP_OVERLAP, LEAST_SEPARATION = 2, 3, 4
FITTED_STEPS, STIFF_STEPS = 48, 80
LOOPS_ALONE = 1.3  # of "loops"
SCALED_SHARE, CONDENSED_SHARE, CONDENSED_ROUNDS = 0.85, 2.5, 12
HUB_EDGES, STIFF, DEEPEST, FEW_STEPS = 100, 10, 1e-4, 40
LEAST_SHARE = 0.01  # for a level's Lanczos steps, however few eigenvalues it has


def _largeness(operator: Operator) -> float:
    return operator.size / (operator.size + SELF_AVERAGING)


def loop_share(operator: Operator) -> float:
    is_stiff = heaviest_couplings(operator.compiled).max() > 100 * operator.diagonal_quantile(0.5)
    return 0.04 + 0.4 * _largeness(operator) * (not is_stiff)


def moment_share(operator: Operator) -> float:
    return 0.05 + 0.3 * _largeness(operator)


def prefers_plain(operator: Operator, allowed: float) -> bool:
    """A few scaled runs tell less than one plain one, unless hubs blunt that."""
    has_hubs = operator.longest_row > HUB_EDGES
    return not has_hubs and allowed < FEW_BLOCKS * TYPICAL_STEPS * lanczos_step(
        operator, MANY_LANES
    )


def plain_share(operator: Operator, is_even: bool) -> float:
    return PLAIN_SHARE if is_even else STIFF_PLAIN_SHARE


def scaled_bottom(operator: Operator, high: float) -> float:
    """How far down scaled steps should go before a condensed operator takes over; 0 for all the way.

    They stall where two nodes are bound far more tightly than the shift. Without such pairs they do
    as well as they would on a condensed operator, unless the graph has no hubs and so condenses.
    """
    heaviest = float(heaviest_couplings(operator.compiled).max())
    has_hubs = operator.longest_row > HUB_EDGES
    if has_hubs and heaviest < STIFF * operator.diagonal_quantile(0.5):
        return 0.0
    return min(heaviest * resolved_from(TYPICAL_STEPS), high / 2)


def scaled_share(operator: Operator, bottom: float, high: float) -> float:
    """That of the diagonal entries from `bottom` up, among those that are left to cover."""
    entries, sizes = operator.diagonal_bins
    left = sizes[entries <= high].sum()
    return SCALED_SHARE * (1 - sizes[entries < bottom].sum() / max(left, 1))


def is_worth_scaling(operator: Operator, share: float, allowed: float) -> bool:
    """A few eigenvalues far above the rest are left to the model, unless it is cheap to count them."""
    least = MIN_SCALED_STEPS * lanczos_step(operator, FEW_LANES)
    return least < max(share, LEAST_SHARE) * allowed


def condensed_entries(operator: Operator, threshold: float, allowed: float) -> float:
    """How many entries condensation may read; 0 if that would plainly not reach the threshold."""
    entries, sizes = operator.diagonal_bins
    n_rounds = 1 + CONDENSED_ROUNDS * sizes[entries > threshold].sum() / operator.size
    most = CONDENSED_SHARE * allowed / CONDENSED_ENTRY
    return most * (most >= n_rounds * (2 * operator.n_edges + operator.n_nodes))


# Forests.
POPPED = 2.5  # steps: a popped arrow is drawn out of turn, and its loop is weighed
UNCACHED_EDGE, CACHED_EDGES = 1 / 12, 2e5  # steps: long rows spread the arrows over more memory
MAX_FORESTS = 1536  # for each unit of effort; the fit gains nothing from more
FEW_FORESTS = 12  # a lower q is not worth its longer walks if it leaves room for fewer ...
FREE_STEPS = 8  # ... unless those take fewer steps than this for each node
TRIAL_SHARE, MAX_TRIALS = 1 / 200, 16  # of the budget, and forests, for one trial of q
Q_RATIO = 3  # between trials, so that all the earlier ones cost less than the last
NULL_SPACE_STEPS = 0.1  # for each node, which the zero eigenvalues cost at the first q
UNRESOLVED, MAX_UNRESOLVED = 300, 24  # eigenvalues left below q: over the forests, and at most


def forest(operator: Operator, n_popped: float) -> float:
    """In steps."""
    uncached = max(operator.n_edges - CACHED_EDGES, 0)
    return operator.n_nodes + UNCACHED_EDGE * uncached + POPPED * n_popped


# The talk's method.
MOMENT_SAMPLES, MOMENT_NODES, MIN_MOMENT_SAMPLES = 400, 2e6, 8  # the talk's; fewer on large graphs
