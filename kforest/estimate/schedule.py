"""At which q to read the loops, and from how many forests."""

import math
import operator
from functools import partial, reduce

import numpy as np

from kforest._kernels.stacks import TooManySteps
from kforest.estimate.loops import LoopTotals, read_loops
from kforest.estimate.part import Part
from kforest.sampling.limits import checked_q, null_space_cost
from kforest.sampling.parallel import Workers, batch_sizes, draw_keys

MAX_FORESTS = 768  # for each unit of effort; beyond it the fit gains next to nothing
MAX_TRAIL = 2 * 10**9  # steps of one forest, which must remember them

POPPED_COST = 2.5  # a popped step, against a first one: it is drawn out of turn, and weighed
FEW_FORESTS = 12  # a lower q is not worth its longer walks if it leaves room for fewer ...
FREE_STEPS = 8  # ... unless those take fewer steps than this for each node


class LoopSchedule:
    """Spends about `budget` steps on forests, at the lowest q that is useful and affordable."""

    def __init__(
        self, part: Part, budget: float, effort: float, rng: np.random.Generator, workers: Workers
    ) -> None:
        self._part, self._budget, self._effort = part, budget, effort
        self._rng, self._workers = rng, workers
        # Beyond the cache, long rows spread the first arrows over more memory.
        self._sweep_cost = part.graph.n_nodes + max(part.graph.n_edges - 2e5, 0) / 12
        self._n_trial = int(np.clip(budget / (200 * self._sweep_cost), 1, 16))

    def run(self, q_min: float | None) -> tuple[float, LoopTotals]:
        """Return q, in the part's unit, and the totals. A given `q_min` overrules the budget."""
        if q_min is None:
            q, totals = self._descend()
        else:
            q_min = checked_q(self._part.graph, q_min, limit=MAX_TRAIL // 20)
            q = min(q_min / self._part.unit, 1)
            totals = self._sample(q, 1, self._budget)
        wanted = int(min(self._budget / self._cost(totals), MAX_FORESTS * self._effort))
        if wanted > totals.n_forests:
            totals += self._sample(q, wanted - totals.n_forests, self._cost(totals))
        return q, totals

    def _descend(self) -> tuple[float, LoopTotals]:
        """Try a few forests at one q after another, and keep those of the last.

        At the first q the zero eigenvalues cost a tenth of a step for each node. That is low enough
        on most large graphs, which then waste no forest.
        """
        part, has_risen = self._part, False
        allowance = max(self._budget / (POPPED_COST * FEW_FORESTS), FREE_STEPS * part.n_nodes)
        allowance = min(allowance, MAX_TRAIL / 32)
        q = 10 * null_space_cost(part.graph, part.rates) / part.n_nodes
        # Start below the bulk, unless a heavy edge would trap the walks there for ever.
        q = max(min(q, part.rate_quantile(0.5) / 30), min(q, part.upper_edge / allowance) / 100)
        while True:
            try:
                totals = self._sample(q, self._n_trial, 2 * self._sweep_cost, int(2 * allowance))
            except TooManySteps:
                q, has_risen = 3 * q, True
                continue
            is_dear = totals.n_popped / totals.n_forests > allowance / 2
            if has_risen or is_dear or self._is_resolved(totals):
                return q, totals
            q /= 3

    def _is_resolved(self, totals: LoopTotals) -> bool:
        """Whether few eigenvalues are left below q. The dearer a forest, the more may be."""
        n_zero = self._part.n_components
        noise = math.sqrt(n_zero / totals.n_forests)
        allowed = min(300 * self._cost(totals) / self._budget, 24)
        return totals.n_below(n_zero) < allowed + 2 * noise

    def _cost(self, totals: LoopTotals) -> float:
        return self._sweep_cost + POPPED_COST * totals.n_popped / totals.n_forests

    def _sample(self, q: float, count: int, cost: float, max_popped: int = MAX_TRAIL) -> LoopTotals:
        tasks = [
            partial(read_loops, keys=draw_keys(self._rng, size), q=q, max_popped=max_popped)
            for size in batch_sizes(count, cost)
        ]
        results = self._workers.run(self._part.compiled, tasks, len(tasks), count * cost)
        return reduce(operator.add, results)
