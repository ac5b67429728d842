"""The matrix whose spectrum is analysed, a Laplacian or any other that is symmetric."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from kforest._kernels.bins import histogram
from kforest._kernels.components import label_components
from kforest._kernels.graph import CompiledGraph
from kforest._kernels.local import component_masses, heaviest_coupling, squared_couplings
from kforest._kernels.multigrid import contract
from kforest._kernels.single import SingleGraph
from kforest._kernels.twins import find_twins
from kforest._support.typing import BoolArray, FloatArray, IntArray, NodeArray

LEAST_DIAGONAL = 1e-60  # relative to the largest, so that its fourth power does not underflow
FEW_TWINS = 1e-3  # of the nodes: a step of the CDF that no estimate would show
TWIN_MASS_ERROR = 1e-13  # relative: two twins' masses may be sums in different orders

# Lanczos steps may read the rows by length, which halves their time where lengths vary. That loses
# the locality of a numbering in which most edges are short, if the graph is too large for a cache.
UNEVEN_ROWS = 1.5  # the longest row over the mean one
CACHED_EDGES = 1 << 19
SHORT_REACH = 0.02  # the difference of the numbers of an edge's ends, as a share of the nodes
N_REACHES = 257  # edges that are sampled to judge a numbering


class Couplings(NamedTuple):
    """The weights W as CSR arrays in the kernels' types. Equal weights are kept as one number."""

    offsets: IntArray
    neighbours: NodeArray
    weights: FloatArray | float

    @property
    def matrix(self) -> sp.csr_array:
        """A read-only view."""
        offsets, neighbours, weights = self
        if not isinstance(weights, np.ndarray):
            weights = np.full(len(neighbours), weights)
        if len(neighbours) < 2**31:  # or SciPy would widen the neighbours to match
            offsets = offsets.astype(np.int32)
        weights.flags.writeable = offsets.flags.writeable = False
        return sp.csr_array((weights, neighbours, offsets), shape=(len(offsets) - 1,) * 2)


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    """A real symmetric matrix, validated and immutable. Make one with `as_operator`.

    Every function of a spectrum, a trace or a determinant takes one in place of a graph.

    Attributes
    ----------
    n_nodes : int
        The number of rows.
    nodes : sequence
        Their labels, in the order of every array that kforest returns.
    matrix : scipy.sparse.csr_array
        A new copy of the matrix, with the masses applied.

    Examples
    --------
    >>> import kforest as kf
    >>> kf.as_operator([[2, -1], [-1, 2]])
    <Operator: 2 nodes, 1 coupled pairs, diagonally dominant>
    """

    # The user's matrix is unit × A − shift, where A = M^(−1/2) (D − W) M^(−1/2) is semi-definite.
    couplings: Couplings  # W, which is positive for a Laplacian and of any sign otherwise
    degrees: FloatArray  # D: the row sums of |W|, plus the `excess`
    # A(x, x) = degree / mass, and 0 at a node that is isolated or not active. M is not stored.
    diagonal: FloatArray
    # Hashes of the rows of W, from `_kernels.scan`. Only with them are the rows surely sorted.
    fingerprints: NDArray[np.uint64] | None = None
    # The nodes that take part, or None for all. The others have an infinite q of their own:
    # they are roots of every forest, and A is the principal submatrix without them.
    active: BoolArray | None = None
    unit: float = 1.0
    # Eigenvalues of the user's matrix that are known, and that A no longer has.
    deflated: FloatArray = field(default_factory=lambda: np.empty(0))
    # By how much each row is diagonally dominant: the node's own q times its mass. None for a
    # Laplacian, with or without masses.
    excess: FloatArray | None = None
    shift: float = 0.0  # 0 if the user's matrix is diagonally dominant
    # The diagonal of the user's matrix, whose digits a shift would round away. Set with `excess`.
    given_diagonal: FloatArray | None = None
    nodes: Sequence[Hashable] = ()
    # The edges of the spectrum of A, where they were measured. Some `excess` may then be negative.
    edges: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if not len(self.nodes):
            vars(self).update(nodes=range(self.n_nodes))

    def __reduce__(self) -> tuple[Any, ...]:
        return Operator, tuple(getattr(self, each.name) for each in fields(self))

    def __repr__(self) -> str:
        kind = "not diagonally dominant" if self.shift else "diagonally dominant"
        kind = "a Laplacian" if self.is_laplacian else kind
        return f"<Operator: {self.n_nodes:,} nodes, {self.n_edges:,} coupled pairs, {kind}>"

    # The matrix and its parts

    @property
    def n_nodes(self) -> int:
        """The number of nodes, active or not."""
        return len(self.degrees)

    @cached_property
    def size(self) -> int:
        """The number of active nodes, and so of eigenvalues."""
        return self.n_nodes if self.active is None else int(np.count_nonzero(self.active))

    @property
    def n_edges(self) -> int:
        return len(self.couplings.neighbours) // 2

    @property
    def is_laplacian(self) -> bool:
        """Whether W is positive and the rows of D − W sum to 0, whatever the masses."""
        return self.excess is None

    @cached_property
    def is_signed(self) -> bool:
        """Whether some coupling is negative, so that the matrix has a positive off-diagonal."""
        return not self.is_laplacian and bool(np.min(self.couplings.weights, initial=0) < 0)

    @property
    def matrix(self) -> sp.csr_array:
        """A new copy of the matrix that the operator stands for, with the masses applied."""
        scale = sp.diags_array(self.masses**-0.5)
        return sp.csr_array(sp.diags_array(self._user_diagonal) - scale @ self.adjacency @ scale)

    @property
    def _user_diagonal(self) -> FloatArray:
        return self.diagonal if self.given_diagonal is None else self.given_diagonal

    @property
    def masses(self) -> FloatArray:
        """M, taken as 1 where the diagonal is 0."""
        ones = np.ones(self.n_nodes)
        return np.divide(self.degrees, self.diagonal, out=ones, where=self.diagonal > 0)

    @cached_property
    def row_sums(self) -> FloatArray | None:
        """Those of D − W, or None for a Laplacian."""
        if not self.is_signed:
            return self.excess
        return np.asarray(self.excess - 2 * self.adjacency.minimum(0).sum(axis=1))

    @property
    def adjacency(self) -> sp.csr_array:
        """W, read-only."""
        return self.couplings.matrix

    def contracted(self, labels: NodeArray) -> sp.csr_array:
        """The weights between the classes of nodes that share a label.

        Only whole components may have the label -1, which drops them.
        """
        offsets, neighbours, weights, _ = contract(self.compiled, labels)
        return sp.csr_array(Couplings(offsets, neighbours, weights).matrix.T)  # with sorted rows

    @cached_property
    def compiled(self) -> CompiledGraph:
        return CompiledGraph(*self.couplings, self.degrees, self.diagonal, self.excess)

    @cached_property
    def single_precision(self) -> SingleGraph:
        """For Lanczos steps. Each component must be active as a whole, or not at all."""
        components = self.components
        if self.active is not None and self.n_zero:  # number the active ones alone
            components = (np.cumsum(self._is_whole, dtype=np.int32) - 1).clip(0)[components]
        has_locality = (
            self.n_edges > CACHED_EDGES and np.median(self.reaches) <= SHORT_REACH * self.n_nodes
        )
        by_length = (
            not has_locality and self.longest_row * self.n_nodes > UNEVEN_ROWS * 2 * self.n_edges
        )
        return SingleGraph(self.compiled, components, self.n_zero, by_length)

    # Operators made from this one

    def with_diagonal(self, diagonal: FloatArray, **changes: Any) -> Operator:
        """The same couplings with other masses."""
        other = replace(self, diagonal=diagonal, **changes)
        compiled = CompiledGraph(
            *self.couplings, self.degrees, diagonal, self.excess, self.compiled
        )
        vars(other).update(compiled=compiled, _labelling=self._labelling)
        return other

    def restricted(self, active: BoolArray) -> Operator:
        """The operator on these nodes alone. No edge is copied."""
        return self.with_diagonal(self.diagonal * active, active=active)

    def of_components(self, chosen: BoolArray) -> Operator:
        """The operator on the `chosen` connected components alone."""
        return self if chosen.all() else self.restricted(chosen[self.components])

    def scaled(self) -> Operator:
        """The nodes that have edges, in a unit that puts the spectrum in [0, 1].

        The unit is a power of two, so changing to it rounds nothing.
        """
        part = self if self.diagonal.min() > 0 else self.restricted(self.diagonal > 0)
        unit = 2.0 ** math.frexp(part.upper_edge)[1]
        diagonal = part.diagonal / unit
        if diagonal.min() < LEAST_DIAGONAL:
            diagonal = np.maximum(diagonal, LEAST_DIAGONAL * (part.diagonal > 0))
        edges = self.edges and (self.edges[0] / unit, self.edges[1] / unit)
        return part.with_diagonal(diagonal, unit=unit * self.unit, edges=edges)

    def shifted(self, change: float) -> Operator:
        """The same matrix, with `change` added to A and to the shift. No unit has been set."""
        assert self.excess is not None
        is_active = self.diagonal > 0
        added = change * self.masses * is_active
        other = replace(
            self,
            degrees=self.degrees + added,
            diagonal=self.diagonal + change * is_active,
            excess=self.excess + added,
            shift=self.shift + change,
        )
        vars(other).update(_labelling=self._labelling)
        return other

    def without_twins(self, least: float = FEW_TWINS) -> Operator:
        """The quotient by the classes of twins, which have the same weights to every other node.

        The difference of two twins' indicators is an eigenvector, and is deflated. The quotient is
        a copy with weights, so twins that are under the `least` share of the nodes stay.
        """
        assert self.fingerprints is not None
        followers, leaders, between = find_twins(self.compiled, self.fingerprints)
        masses = self.masses
        is_alike = np.isclose(masses[followers], masses[leaders], TWIN_MASS_ERROR, 0)
        if not self.is_laplacian:
            is_alike &= self._user_diagonal[followers] == self._user_diagonal[leaders]
        if np.count_nonzero(is_alike) < least * self.size:
            return self
        return self._merged(followers[is_alike], leaders[is_alike], between[is_alike], masses)

    def _merged(
        self, followers: NodeArray, leaders: NodeArray, between: FloatArray, masses: FloatArray
    ) -> Operator:
        """Merge each follower into its leader, a twin. A has the entry −`between` for the pair."""
        is_active = self.diagonal > 0
        is_kept = is_active.copy()
        is_kept[followers] = False
        labels = renumbered(is_kept)
        labels[followers] = labels[leaders]
        w = self.contracted(labels)
        rows = Couplings(w.indptr.astype(np.int64), w.indices.astype(np.int32), w.data)
        degrees, deflated = abs(w).sum(axis=1), self._user_diagonal[leaders] + between
        masses = np.asarray(np.bincount(labels[is_active], masses[is_active]), float)
        if self.excess is None:
            return Operator(rows, degrees, degrees / masses, unit=self.unit, deflated=deflated)
        excess = np.asarray(np.bincount(labels[is_active], self.excess[is_active]), float)
        # A positive entry between two twins adds to their class's excess twice over.
        np.add.at(excess, labels[followers], 2 * np.maximum(-between, 0) * masses[labels[leaders]])
        diagonal, is_isolated = (degrees + excess) / masses, degrees == 0
        deflated = np.append(deflated, diagonal[is_isolated] - self.shift)
        quotient = Operator(rows, degrees + excess, diagonal, excess=excess, shift=self.shift)
        return replace(quotient.restricted(~is_isolated), deflated=deflated)

    # Components, and what is known of the spectrum beforehand

    @property
    def components(self) -> NodeArray:
        """The number of each node's connected component in W."""
        return self._labelling[0]

    @property
    def component_sizes(self) -> IntArray:
        return self._labelling[1]

    @cached_property
    def _labelling(self) -> tuple[NodeArray, IntArray]:
        count, labels = label_components(self.compiled)
        sizes = np.array([self.n_nodes]) if count == 1 else np.bincount(labels)
        labels.flags.writeable = sizes.flags.writeable = False
        return labels, sizes

    @cached_property
    def _is_whole(self) -> BoolArray:
        """For each component, whether all its nodes are active."""
        is_whole = np.ones(len(self.component_sizes), bool)
        if self.active is not None:
            is_whole[self.components[~self.active]] = False
        return is_whole

    @cached_property
    def n_zero(self) -> int:
        """The zero eigenvalues that are known: for a Laplacian, one for each whole component."""
        return int(np.count_nonzero(self._is_whole)) if self.is_laplacian else 0

    @cached_property
    def mean_eigenvalue(self) -> float:
        return float(self.diagonal.sum() / self.size)

    @cached_property
    def mean_own_q(self) -> float:
        """The mean by mass of the nodes' own q. If W ≥ 0, A has an eigenvalue at most this."""
        return 0.0 if self.excess is None else float(self.excess.sum() / self.masses.sum())

    @cached_property
    def upper_edge(self) -> float:
        """An upper bound on the eigenvalues: Gershgorin's, unless one was measured."""
        return self.edges[1] if self.edges else 2 * float(self.diagonal.max())

    @cached_property
    def lower_edge(self) -> float:
        """A lower bound on the positive eigenvalues of a Laplacian, or else on all of them.

        The first is 1 / (total mass × largest resistance), and the second is Gershgorin's.
        """
        if self.edges:
            return self.edges[0]
        if self.excess is not None:
            is_active = self.diagonal > 0
            return float(np.min(self.excess[is_active] / self.masses[is_active]))
        masses = component_masses(self.compiled, self.components, len(self.component_sizes), 1)
        with np.errstate(over="ignore"):
            resistance = self.size / np.min(self.couplings.weights)  # of the longest possible path
            return float(1 / (resistance * masses.sum()))

    # Statistics of the entries, by which a method is chosen and priced

    @cached_property
    def longest_row(self) -> int:
        return int(np.diff(self.couplings.offsets).max())

    @cached_property
    def reaches(self) -> IntArray:
        """How far apart the numbers of an edge's ends are, for an even sample of the edges."""
        offsets, neighbours, _ = self.couplings
        some = np.linspace(0, len(neighbours) - 1, N_REACHES).astype(np.int64)
        return np.asarray(abs(neighbours[some] - np.searchsorted(offsets, some)))

    @cached_property
    def diagonal_bins(self) -> tuple[FloatArray, FloatArray]:
        """Typical positive diagonal entries, ascending, and how many nodes have each."""
        return histogram(self.diagonal)

    def diagonal_quantile(self, fraction: float) -> float:
        entries, sizes = self.diagonal_bins
        return float(entries[np.searchsorted(np.cumsum(sizes), fraction * sizes.sum())])

    @cached_property
    def squared_couplings(self) -> FloatArray:
        """Σ A(x, y)² over the neighbours y of each x."""
        return squared_couplings(self.compiled)

    @cached_property
    def heaviest_coupling(self) -> float:
        """The largest w(x, y) / max(m(x), m(y)). Far below it, eigenvectors agree at x and y."""
        return heaviest_coupling(self.compiled)

    @cached_property
    def degree_spread(self) -> float:
        """The standard deviation of log₂ of the active degrees, up to 1. It is 0 on a lattice."""
        degrees = self.degrees if self.active is None else self.degrees * self.active
        typical, sizes = histogram(degrees / degrees.max())
        return float(min(np.sqrt(np.cov(np.log2(typical), aweights=sizes, ddof=0)), 1))


def renumbered(is_kept: BoolArray) -> NodeArray:
    """The number of each kept node among the kept ones, and -1 at the others."""
    return np.where(is_kept, np.cumsum(is_kept, dtype=np.int32) - 1, np.int32(-1))
