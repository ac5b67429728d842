"""The whole trajectory q ↦ Φ_q, from one set of stacks."""

import numpy as np

from kforest._kernels.coupling import Trajectory
from kforest._support.typing import Seed
from kforest.graph import Operator
from kforest.sampling.driver import draw_key
from kforest.sampling.forest import Forest
from kforest.sampling.limits import MAX_STEPS, check_forests, checked_q
from kforest.sources import as_graph, borrow_operator


class CoupledForest:
    """A Kirchhoff forest that follows q downwards by reactivating its roots.

    At every q it is the forest that `sample_forest` draws from the same seed, but it reads each
    stack item once along the way. Use an instance from one thread at a time.

    Parameters
    ----------
    graph : graph-like or Operator
        As in `sample_forest`. If every component has some q of its own, q can fall to 0.
    q_max : float
        Where the trajectory starts.
    rng : seed-like, optional
        Anything that `numpy.random.default_rng` accepts.

    Attributes
    ----------
    q : float
        Where the trajectory stands.
    next_q : float
        Where the next root reactivates, so that ``advance(next_q)`` takes one step; 0 if none will.
    n_rereads : int
        The sizes of all trees reactivated so far, added up.

    Examples
    --------
    >>> import kforest as kf, networkx as nx
    >>> graph = nx.karate_club_graph()
    >>> coupled = kf.CoupledForest(graph, 100, rng=0)
    >>> forests = [coupled.advance(q) for q in (10, 1, 0.1)]
    >>> bool((forests[-1].parent == kf.sample_forest(graph, 0.1, rng=0).parent).all())
    True
    """

    def __init__(self, graph: object, q_max: float, *, rng: Seed = None) -> None:
        self._graph = check_forests(graph) if isinstance(graph, Operator) else as_graph(graph)
        self.q = checked_q(borrow_operator(self._graph), q_max)
        self.n_rereads = 0
        self._key = draw_key(rng)
        self._trajectory: Trajectory | None = None

    @property
    def next_q(self) -> float:
        self._trajectory = trajectory = self._take_trajectory()
        return trajectory.next_q

    def advance(self, q: float) -> Forest:
        """Lower the parameter to q, and return the forest there. Later steps leave it unchanged.

        A q that would take over 10¹¹ steps is refused. After a refusal or Ctrl-C, the trajectory
        stands where it stood.
        """
        q = checked_q(borrow_operator(self._graph), q)
        if q > self.q:
            raise ValueError(f"q can only decrease: it stands at {self.q}, below {q}")
        trajectory = self._take_trajectory()
        n_rereads = trajectory.advance(q)
        parent, root, _ = trajectory.arrays
        n_arrows = len(root) + trajectory.n_popped
        forest = Forest(q, np.maximum(parent, -1), root.copy(), n_arrows, self._graph.nodes)
        self.q, self.n_rereads, self._trajectory = q, self.n_rereads + n_rereads, trajectory
        return forest

    def _take_trajectory(self) -> Trajectory:
        """Hand over the state at `q`. If Ctrl-C keeps it from coming back, the key rebuilds it."""
        trajectory, self._trajectory = self._trajectory, None
        if trajectory is None:
            trajectory = Trajectory(borrow_operator(self._graph).compiled, MAX_STEPS)
            trajectory.start(self._key, self.q)
        return trajectory

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_trajectory": None}

    def __repr__(self) -> str:
        return f"<CoupledForest at q={self.q:g}: {self._graph.n_nodes:,} nodes>"
