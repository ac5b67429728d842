"""The cost model: the budget of `estimate_spectrum`, and what each measurement buys with it.

Work is in nominal seconds of one core. The clock is never read, so the machine's speed changes no
result. `python -m benchmarks costs` times each kernel against its price here.
"""

from typing import NamedTuple

import numpy as np

from kforest._kernels.fronts import Fronts
from kforest._kernels.inertia import LANES
from kforest._kernels.lanczos import FEW_LANES, MANY_LANES
from kforest._support.threads import PARTS_EACH, part_size
from kforest._support.typing import BoolArray, FloatArray, IntArray
from kforest.elimination.prices import FRONT_BYTES, NS, entries_to_order
from kforest.graph import Operator
from kforest.sampling.parallel import FOREST_BYTES

OWN_CACHE, SHARED_CACHE = 3 << 18, 1 << 23  # bytes that one core can count on

# ---- The budget at unit effort

LEAST_BUDGET, MODEST_BUDGET = 0.24, 0.85  # waits that nobody notices, and that nobody minds
STIFF_BUDGET = 0.6  # at least, for a stiff graph that fills in: its spectrum spans many decades
MODEST_NODE = 30e-6  # between the two, a larger graph has more to resolve
LARGE_NODE = 0.7e-6  # beyond them, time grows with the nodes
DENSE_DEGREE = 50  # from here the spectrum narrows as 1 / √degree, and so needs less work


def budget(operator: Operator, effort: float) -> float:
    wanted = max(min(MODEST_NODE * operator.size, MODEST_BUDGET), LARGE_NODE * operator.size)
    width = min(DENSE_DEGREE * operator.n_nodes / max(2 * operator.n_edges, 1), 1) ** 0.5
    # Both ends of a matrix that is no Laplacian matter alike, and its bulk may be far narrower.
    least = LEAST_BUDGET if operator.is_laplacian else MODEST_BUDGET
    return float(effort * max(least, width * wanted))


TWIN_NODE, TWIN_SHARE = 8 * NS, 0.1  # to look for twins, and the most of the budget to spend on it


def worth_finding_twins(operator: Operator, allowed: float) -> bool:
    return TWIN_NODE * operator.n_nodes <= TWIN_SHARE * allowed


# ---- Diagonalisation

DENSE_CUBE, DENSE_SQUARE = 0.04 * NS, 30 * NS  # times those powers of a component's nodes
ALWAYS_DENSE, MAX_DENSE = 32, 8_000  # nodes: quicker than any other method; and 1 GB


def worth_diagonalising(sizes: IntArray, allowed: float) -> BoolArray:
    """Components are taken smallest first, while the work stays within what is `allowed`."""
    counts = np.bincount(sizes[sizes <= MAX_DENSE])
    size = np.arange(len(counts), dtype=float)
    work = (counts * (DENSE_SQUARE + DENSE_CUBE * size) * size * size).cumsum()
    return sizes <= max(int(work.searchsorted(allowed, side="right")) - 1, ALWAYS_DENSE)


# ---- Exact counts

UPDATE, MOVE, PIVOT = 0.28 * NS, 1.5 * NS, 12 * NS  # in a block of shifts
CACHED_FRONTS, UNCACHED_FRONTS = 2.5 * SHARED_CACHE, 4  # bytes; and the most that more multiply by
OPERATION = 0.028 * NS  # what those come to for one count, for each unit of Σ (column count)²
MAX_OPERATIONS = 3e10  # Ctrl-C cannot stop an ordering: this keeps an expander's to a few seconds
MIN_COUNTS = 72  # fewer leave wider cells than Lanczos steps do in the same time
MAX_COUNTS = 2048  # for each unit of effort; eigenvalues are then right to three or four digits
ORDERING_BYTES = 80  # for each entry, at the peak
EXACT_TASK = 5e-3  # enough to outweigh a task's overhead, and little enough to share a round


def elimination_limits(allowed: float, effort: float = 1) -> tuple[float, float]:
    """The most operations for one count, and the most entries to order."""
    operations = min(allowed / (MIN_COUNTS * OPERATION), MAX_OPERATIONS)
    return operations, min(entries_to_order(allowed), spare_bytes(effort) / ORDERING_BYTES)


def max_bytes(effort: float) -> float:
    """The most memory for one thread's fronts, or for a block of filtered vectors."""
    return FRONT_BYTES * max(effort, 1)


def spare_bytes(effort: float) -> float:
    """The most memory for an ordering or a condensation, which other measurements can replace."""
    return max_bytes(effort**0.5)


def front_bytes(fronts: Fronts) -> int:
    return 8 * LANES * fronts.n_work


def exact_block(fronts: Fronts) -> float:
    work = UPDATE * fronts.n_updates + MOVE * fronts.n_moves + PIVOT * fronts.n_nodes
    return work * min(max(front_bytes(fronts) / CACHED_FRONTS, 1) ** 2, UNCACHED_FRONTS)


def n_exact_counts(fronts: Fronts, allowed: float, effort: float) -> int:
    return int(min(LANES * allowed / exact_block(fronts), max(MAX_COUNTS * effort, MIN_COUNTS)))


def as_forests(n_bytes: float, n_nodes: int) -> int:
    """A task's memory, in the unit that the workers ask for."""
    return int(n_bytes / (FOREST_BYTES * n_nodes)) + 1


# ---- Lanczos steps

# For an entry and for a node, by the number of lanes. A node costs more if it is not cached.
ENTRY = {1: 0.27 * NS, FEW_LANES: 0.3 * NS, MANY_LANES: 0.45 * NS}
NEAR_NODE = {1: 1.5 * NS, FEW_LANES: 2.6 * NS, MANY_LANES: 4.5 * NS}
FAR_NODE = {1: 1.3 * NS, FEW_LANES: 3.6 * NS, MANY_LANES: 12.5 * NS}
WEIGHTED_ENTRY, SCALED_NODE = 1.4, 1.5  # times those
MISSED_ENTRY = 3.6 * NS  # more, for a far neighbour in vectors of 8 × SHARED_CACHE; less in smaller
BLOCK = 50_000 * NS  # of probes, however small the graph
START_STEPS = 1  # what drawing the probes costs
QUADRATURE_STEP = 60 * NS  # for the bracket of one scaled probe
POOLING, BRACKETS = 0.7 * NS, 150 * NS  # times the steps squared: for a plain probe, and for a run
MAX_WIDE_NODES = 2**19  # on more, the many lanes would treble the memory of the call
NEARLY_FREE = 1.3  # more lanes are always taken if they slow a step by less than this

FIT = 0.02  # of the model, with its prior and its band, at the least
FINE_BUDGET, LEAST_FINENESS = 0.2, 0.25  # see `fineness`
MIN_STEPS, MIN_DENSE_STEPS = 8, 5  # fewer miss the tails of a spectrum; a dense graph's is narrow
EXTREME_STEPS = 16, 56  # at least and at most, for λmax, which hubs set far apart from the rest
FITTED_STEPS = 48  # up to here a model reads a run's moments better than its brackets do
COUNTED_STEPS, PROBED_COUNTS = 96, 100  # beyond which it gets so many of the counts instead
LEVEL_STEPS = 80  # on a condensed level, whatever is left: fewer would not reach the next
SMOOTH_STEPS = 16  # below which more steps are worth more than more probes, for a smooth reading
GOOD_STEPS = 128  # and likewise for brackets
SHORTENED = 0.6  # of the steps, at least, remain where that buys one more block of probes
AMPLE_STEPS = 256  # beyond which the probes' noise is most of the error
SPREAD_STEPS = 30  # for each time that the mean distance from the median fits into the range
LONGEST_STEPS = 1536  # at unit effort: the brackets then cost more than the steps
CAPPED_STEPS = 1024  # the most under a cap, where the bulk lies low in the range


def precision(effort: float) -> float:
    """More effort goes in equal parts to more steps, more shifts and more probes for each."""
    return float(np.cbrt(effort))


def fineness(operator: Operator, effort: float) -> float:
    """The share of their usual points that fits and brackets get, lest they outlast the steps."""
    return float(np.clip(np.sqrt(budget(operator, effort) / FINE_BUDGET), LEAST_FINENESS, 1))


def lanczos_held(n_lanes: int) -> int:
    """The memory of a block's two vectors of single-precision lanes, in forests."""
    return -(-8 * n_lanes // FOREST_BYTES)


def shares_rows(operator: Operator, n_blocks: int) -> bool:
    """Whether threads share each block of probes, rather than take one each."""
    n_parts = operator.n_nodes / part_size(operator.n_nodes, 2 * operator.n_edges)
    return n_parts > PARTS_EACH * n_blocks


def lanczos_step(operator: Operator, n_lanes: int, *, is_scaled: bool = False) -> float:
    n_bytes = 4 * n_lanes * operator.n_nodes
    entry = ENTRY[n_lanes] * (WEIGHTED_ENTRY if operator.compiled.weighted else 1)
    entry += MISSED_ENTRY * min(n_bytes / (8 * SHARED_CACHE), 1) * _missed(operator, 4 * n_lanes)
    node = (NEAR_NODE if n_bytes <= SHARED_CACHE / 2 else FAR_NODE)[n_lanes]
    return 2 * operator.n_edges * entry + operator.n_nodes * node * SCALED_NODE**is_scaled


def _missed(operator: Operator, node_bytes: int, cache: int = OWN_CACHE) -> float:
    """The share of neighbours that lie too far off to be cached, from an even sample of entries.

    The cache must hold the rows on both sides of a node, in two vectors.
    """
    if node_bytes * operator.n_nodes <= cache:
        return 0
    return float(np.mean(4 * node_bytes * operator.reaches > cache))


def resolved_from(n_steps: float) -> float:
    """The fraction of λmax at which Gauss nodes, π √(t λmax) / steps apart, are t / 2 apart."""
    return float(min((2 * np.pi / n_steps) ** 2, 1))


class PlainRun(NamedTuple):
    n_lanes: int
    n_steps: int
    n_blocks: int
    cost: float


def plain_run(
    operator: Operator, allowed: float, least: float, most: float, good: float = GOOD_STEPS
) -> PlainRun:
    """Spend on `good` steps first, since the probes' noise falls as 1 / √n anyway."""
    n_lanes, step = 1, lanczos_step(operator, 1)
    for width, wanted in (FEW_LANES, good), (MANY_LANES, max(good, GOOD_STEPS)):
        wider = lanczos_step(operator, width)
        is_worth = wider < NEARLY_FREE * step or allowed >= wider * min(most, wanted)
        if is_worth and (width == FEW_LANES or operator.n_nodes <= MAX_WIDE_NODES):
            n_lanes, step = width, wider
    is_dense = 2 * operator.n_edges > DENSE_DEGREE * operator.n_nodes
    # The m that solves m step + m² BRACKETS = allowed.
    affordable = 2 * allowed / (step + np.sqrt(step**2 + 4 * BRACKETS * allowed)) - START_STEPS
    n_steps = int(min(max(affordable, least), most, operator.size))
    n_steps = max(n_steps, MIN_DENSE_STEPS if is_dense else MIN_STEPS)
    allowed -= BRACKETS * n_steps**2

    def block(n_steps: int) -> float:
        return (n_steps + START_STEPS) * step + POOLING * n_lanes * n_steps**2 + BLOCK

    n_blocks = max(int(allowed / block(n_steps)), 1)
    # Rather than leave most of a block's worth unspent, take one more and shorten them all.
    shorter = int(n_steps * allowed / block(n_steps) / (n_blocks + 1))
    if shorter >= max(least, good, GOOD_STEPS, SHORTENED * n_steps):
        n_steps, n_blocks = shorter, n_blocks + 1
    return PlainRun(n_lanes, n_steps, n_blocks, n_blocks * block(n_steps))


SCALED_STEPS = 24, 60, 180  # of a block: the least that is of use, the typical, and the most
N_SHIFTS, MIN_SHIFTS = 130, 20  # the fit's time grows as their cube
N_ROUNDS = 5  # enough to close in on λ₂ and on the steep parts
BULK_TOLERANCE, END_TOLERANCE = 0.015, 0.4  # of a bracket: over n, and over the nearer end's count
DEEPEST = 1e-4  # of the median diagonal entry: the most steps tell no smaller shift from 0
SELF_AVERAGING = 100_000  # nodes. On fewer the noise matters, and it takes two probes to tell it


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


def scaled_run(operator: Operator, allowed: float, effort: float, share: float) -> ScaledRun:
    """For a range that holds this `share` of the eigenvalues."""
    (least, typical, most), finer = SCALED_STEPS, max(precision(effort), 1)
    is_wide = allowed >= least * lanczos_step(operator, MANY_LANES, is_scaled=True)
    n_lanes = MANY_LANES if is_wide and operator.n_nodes <= MAX_WIDE_NODES else FEW_LANES
    step = lanczos_step(operator, n_lanes, is_scaled=True)
    n_probes = n_lanes * max(int(allowed / (N_ROUNDS * typical * finer * step)), 1)
    max_shifts = int(finer * max(N_SHIFTS * share**0.5, MIN_SHIFTS))
    probes_each = 2 if operator.size < SELF_AVERAGING else 1
    n_shifts = min(n_probes // probes_each, max_shifts // N_ROUNDS)
    max_steps = int(np.clip(allowed / step / 2, least, most * finer))  # room for a second block
    return ScaledRun(n_lanes, n_probes, n_shifts, max_shifts, max_steps, step, finer)


# ---- Subspace filtering

FILTERED_ENTRY, FILTERED_NODE, GRAM = 0.4 * NS, 8 * NS, 0.03 * NS  # for each vector, or two of them
FILTER_SHARE = 0.7  # of the budget, and on top of it: it turns a noisy count into an exact one


def is_worth_filtering(
    operator: Operator, width: int, degree: int, allowed: float, effort: float
) -> bool:
    step = FILTERED_ENTRY * 2 * operator.n_edges + FILTERED_NODE * operator.n_nodes
    work = width * (degree * step + GRAM * width * operator.n_nodes)
    fits = 8 * width * operator.n_nodes <= max_bytes(effort)
    return work <= FILTER_SHARE * allowed and fits and 2 * width < operator.size


# ---- Condensation

CONDENSED_ENTRY = 22 * NS  # for each entry or node that a round reads
CONDENSED_BYTES = 100  # for each entry, at the peak of the first rounds
CONDENSED_SHARE = 2.5  # of the budget, and on top of it: what a mesh needs for its λ₂
CONDENSED_ROUNDS = 12  # of the first one's size, to eliminate most of the nodes
SMALL_LEVEL = 2000  # nodes. Exact counts are then cheap, and further rounds only add error
LEAST_SHRINKING = 4  # of the nodes, before a level counts as small: else it resolves no more
SEPARATION, LEAST_SEPARATION = 10, 4  # a threshold over the eigenvalues wanted, and over those kept
LEAST_DESCENT = 6  # of the stiffness, from one level to the next, so that the levels are few
LEAST_GAIN = 0.7  # of edges × √stiffness, with which steps and walks grow: else it was in vain
FITTED_COUNTS = 40  # of a condensed level's counts, for the model


def condensed_entries(operator: Operator, threshold: float, allowed: float) -> float:
    """How many entries condensation may read; 0 if that would plainly not reach the threshold."""
    entries, sizes = operator.diagonal_bins
    n_rounds = 1 + CONDENSED_ROUNDS * sizes[entries > threshold].sum() / operator.size
    most = CONDENSED_SHARE * allowed / CONDENSED_ENTRY
    return most if most >= n_rounds * (2 * operator.n_edges + operator.n_nodes) else 0


# ---- LOBPCG with multigrid

CYCLE_ENTRY, CYCLE_NODE, CYCLE = 2 * NS, 14 * NS, 100_000 * NS  # in an iteration, on all levels
TYPICAL_ITERATIONS = 7  # to settle on one eigenvalue, with a share of the set-up
FIRST_EFFORT = 1  # from the default up, λ₂ is worth its price: nothing else finds a huge graph's
FIRST_SHARE = 0.6  # of the budget, and on top of it: the most that λ₂ may cost at a lower effort
SPARE_SHARE = 0.2  # of the budget, for its digits and for the next eigenvalues
KEPT_BYTES = 1 << 24  # of eigenvectors, up to an effort of 4: a small part of a large call's memory
FEW_VECTORS = 3  # the last two only guard the others, so fewer add nothing to λ₂
LOBPCG_BYTES = 64, 24  # for a node; and for an entry, if contraction merges few edges


def spare_iterations(operator: Operator, allowed: float, effort: float) -> float:
    """How many are cheap; 0 if even the fewest cost more than the user will spend on λ₂."""
    cycle = CYCLE_ENTRY * 2 * operator.n_edges + CYCLE_NODE * operator.n_nodes + CYCLE
    if effort < FIRST_EFFORT and TYPICAL_ITERATIONS * cycle > FIRST_SHARE * allowed:
        return 0
    return SPARE_SHARE * allowed / cycle


def most_vectors(operator: Operator, n_spare: float, effort: float) -> int:
    """How many eigenvectors LOBPCG may hold."""
    most = int(max(KEPT_BYTES, effort * KEPT_BYTES / 4) / (8 * operator.n_nodes))
    return most if min(most, n_spare / TYPICAL_ITERATIONS) >= FEW_VECTORS else 1


def lobpcg_bytes(operator: Operator) -> int:
    return LOBPCG_BYTES[0] * operator.n_nodes + LOBPCG_BYTES[1] * 2 * operator.n_edges


# ---- Forests, in steps

POPPED = 2.5  # a popped arrow is drawn out of turn, and its loop is weighed
UNCACHED_EDGE, CACHED_EDGES = 1 / 12, 2e5  # long rows spread the arrows over more memory
UNCACHED_ROWS = 0.3, 2  # the most that this adds for a node, with equal weights and with others
MISSED_STEP = 2  # more, for a step to a node that is not cached
LEAST_FORESTS = 2  # one tells less of an even graph than as much work on more probes
TYPICAL_POPPED = 0.5  # arrows for each node, at a q near λ₂ on a mesh
MAX_FORESTS = 1536  # for each unit of effort; the fit gains nothing from more
FEW_FORESTS = 12  # a lower q is not worth its longer walks if it leaves room for fewer ...
FREE_STEPS = 8  # ... unless those take fewer steps than this for each node
TRIAL_SHARE, MAX_TRIALS = 1 / 200, 16  # of the budget, and forests, for one trial of q
Q_RATIO = 3  # between trials, so that all the earlier ones cost less than the last
NULL_SPACE_STEPS = 0.1  # for each node, which the zero eigenvalues cost at the first q
BELOW_BULK = 30  # the first q is at least this far below the median diagonal entry
UNRESOLVED, MAX_UNRESOLVED = 300, 24  # eigenvalues left below q: over the forests, and at most
LOOP_OVERLAP = 3  # times q: up to where the next level's forests are wanted


def forest(operator: Operator, n_popped: float) -> float:
    uncached = UNCACHED_EDGE * max(operator.n_edges - CACHED_EDGES, 0)
    uncached = min(uncached, UNCACHED_ROWS[operator.compiled.weighted] * operator.n_nodes)
    steps = operator.n_nodes + uncached + POPPED * n_popped
    return steps * (1 + MISSED_STEP * _missed(operator, FOREST_BYTES, SHARED_CACHE))
