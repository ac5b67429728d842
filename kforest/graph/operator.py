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
from kforest._kernels.local import heaviest_coupling, squared_couplings, total_mass
from kforest._kernels.single import SingleGraph
from kforest._kernels.twins import find_twins
from kforest._support.typing import BoolArray, FloatArray, IntArray, NodeArray

LEAST_DIAGONAL = 1e-60  # relative to the largest, so that its fourth power does not underflow
FEW_TWINS = 1e-3  # of the nodes: a step of the CDF that no estimate would show
# A numbering has locality to lose if it has more edges than this, and most span under this share.
LOCAL_EDGES, NEAR = 1 << 19, 0.02
UNEVEN = 1.5  # the longest row over the mean one


class Couplings(NamedTuple):
    """The weights W as CSR arrays in the kernels' types. Equal weights are kept as one number."""

    offsets: IntArray
    neighbours: NodeArray
    weights: FloatArray | float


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

    # The matrix is A − shift, where A = M^(−1/2) (D − W) M^(−1/2) is semi-definite.
    # W, which may be negative, and the diagonal D: the row sums of |W|, and the `excess`.
    couplings: Couplings
    degrees: FloatArray
    # A(x, x) = degree / mass, and 0 at a node that is isolated or not active.
    diagonal: FloatArray
    # Hashes of the rows of W, from `_kernels.scan`. Only then are the rows known to be sorted.
    fingerprints: NDArray[np.uint64] | None = None
    # The nodes that take part, or None for all. The others have an infinite q of their own:
    # they are roots of every forest, and A is the principal submatrix without them.
    active: BoolArray | None = None
    # An eigenvalue of A, times this, is one of the user's Laplacian.
    unit: float = 1.0
    # Eigenvalues of the user's matrix that are known, and that A no longer has.
    deflated: FloatArray = field(default_factory=lambda: np.empty(0))
    # Each node's own q times its mass. It is None for a Laplacian, whose W is positive.
    excess: FloatArray | None = None
    # In the user's unit. It is 0 if the user's matrix is diagonally dominant.
    shift: float = 0.0
    # The user's own, over the masses, of which a shift would round digits away. Set with `excess`.
    given_diagonal: FloatArray | None = None
    nodes: Sequence[Hashable] = ()
    # Bounds on the eigenvalues of A, if it is not dominant, and some `excess` is negative.
    edges: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if not len(self.nodes):
            vars(self).update(nodes=range(self.n_nodes))

    def __reduce__(self) -> tuple[Any, ...]:
        return Operator, tuple(getattr(self, each.name) for each in fields(self))

    def __repr__(self) -> str:
        kind = "not diagonally dominant" if self.shift else "diagonally dominant"
        kind = "a Laplacian" if self.excess is None else kind
        return f"<Operator: {self.n_nodes:,} nodes, {self.n_edges:,} coupled pairs, {kind}>"

    @property
    def matrix(self) -> sp.csr_array:
        """A new copy of the matrix that the operator stands for, with the masses applied."""
        scale = sp.diags_array(self.masses**-0.5)
        own = self.diagonal if self.given_diagonal is None else self.given_diagonal
        return sp.csr_array(sp.diags_array(own) - scale @ self.adjacency @ scale)

    def restricted(self, active: BoolArray) -> Operator:
        """The operator on these nodes alone. No edge is copied."""
        return self.with_diagonal(self.diagonal * active, active=active)

    def of_components(self, chosen: BoolArray) -> Operator:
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
        followers, leaders, couplings = find_twins(self.compiled, self.fingerprints)
        masses = self.masses
        # Self-loops may set two twins' masses apart, and so may the order of a sum.
        is_alike = np.isclose(masses[followers], masses[leaders], 1e-13, 0)
        own = self.diagonal if self.given_diagonal is None else self.given_diagonal
        if self.excess is not None:
            is_alike &= own[followers] == own[leaders]
        followers, leaders, couplings = followers[is_alike], leaders[is_alike], couplings[is_alike]
        if len(followers) < least * self.size:
            return self
        is_active = self.diagonal > 0
        is_kept = is_active.copy()
        is_kept[followers] = False
        labels = np.where(is_kept, np.cumsum(is_kept, dtype=np.int32) - 1, np.int32(-1))
        labels[followers] = labels[leaders]
        w = self.contracted(labels)
        rows = Couplings(w.indptr.astype(np.int64), w.indices.astype(np.int32), w.data)
        degrees, deflated = abs(w).sum(axis=1), own[leaders] + couplings
        masses = np.asarray(np.bincount(labels[is_active], masses[is_active]), float)
        if self.excess is None:
            return Operator(rows, degrees, degrees / masses, unit=self.unit, deflated=deflated)
        # A positive entry between two twins adds to their class's excess twice over.
        excess = np.zeros(len(degrees))
        np.add.at(excess, labels[is_active], self.excess[is_active])
        np.add.at(
            excess, labels[followers], 2 * np.maximum(-couplings, 0) * masses[labels[leaders]]
        )
        diagonal, is_lone = (degrees + excess) / masses, degrees == 0
        deflated = np.append(deflated, diagonal[is_lone] - self.shift)
        quotient = Operator(rows, degrees + excess, diagonal, excess=excess, shift=self.shift)
        return replace(quotient.restricted(~is_lone), deflated=deflated)

    def contracted(self, labels: NodeArray) -> sp.csr_array:
        """The weights between the classes of nodes that share a label. Those of -1 are dropped."""
        w, size = self.adjacency, int(labels.max()) + 1
        rows, columns = np.repeat(labels, np.diff(w.indptr)), labels[w.indices]
        kept = rows != columns
        return sp.csr_array((w.data[kept], (rows[kept], columns[kept])), shape=(size, size))

    def with_diagonal(self, diagonal: FloatArray, **changes: Any) -> Operator:
        """The same couplings with other masses."""
        other = replace(self, diagonal=diagonal, **changes)
        compiled = CompiledGraph(
            *self.couplings, self.degrees, diagonal, self.excess, self.compiled
        )
        vars(other).update(compiled=compiled, _labelling=self._labelling)
        return other

    @cached_property
    def compiled(self) -> CompiledGraph:
        return CompiledGraph(*self.couplings, self.degrees, self.diagonal, self.excess)

    @cached_property
    def single_precision(self) -> SingleGraph:
        """For Lanczos steps on whole components."""
        components = self.components
        if self.active is not None and self.n_zero:
            components = (np.cumsum(self._is_whole, dtype=np.int32) - 1).clip(0)[components]
        # Reading rows by length halves a step's time, unless it undoes a numbering's locality.
        is_scattered = self.n_edges <= LOCAL_EDGES or np.median(self.reaches) > NEAR * self.n_nodes
        by_length = is_scattered and self.longest_row * self.n_nodes > UNEVEN * 2 * self.n_edges
        return SingleGraph(self.compiled, components, self.n_zero, bool(by_length))

    @property
    def n_nodes(self) -> int:
        """Active or not."""
        return len(self.degrees)

    @cached_property
    def size(self) -> int:
        """The number of active nodes, and so of eigenvalues."""
        return self.n_nodes if self.active is None else int(np.count_nonzero(self.active))

    @cached_property
    def row_sums(self) -> FloatArray | None:
        """Those of D − W, or None for a Laplacian."""
        if self.excess is None or not self.is_signed:
            return self.excess
        return np.asarray(self.excess - 2 * self.adjacency.minimum(0).sum(axis=1))

    @cached_property
    def mean_own_q(self) -> float:
        """By mass. Without signs, the least eigenvalue of A is at most this."""
        return 0.0 if self.excess is None else float(self.excess.sum() / self.masses.sum())

    @cached_property
    def is_signed(self) -> bool:
        """Whether some coupling is negative, so that the matrix has a positive off-diagonal."""
        return self.excess is not None and bool(np.min(self.couplings.weights, initial=0) < 0)

    @property
    def n_edges(self) -> int:
        return len(self.couplings.neighbours) // 2

    @cached_property
    def longest_row(self) -> int:
        return int(np.diff(self.couplings.offsets).max())

    @cached_property
    def reaches(self) -> IntArray:
        """How far apart the numbers of an edge's ends are, for an even sample of the edges."""
        offsets, neighbours, _ = self.couplings
        some = np.linspace(0, len(neighbours) - 1, 257).astype(np.int64)
        return np.asarray(abs(neighbours[some] - np.searchsorted(offsets, some)))

    @property
    def masses(self) -> FloatArray:
        """M, taken as 1 where the diagonal is 0."""
        ones = np.ones(self.n_nodes)
        return np.divide(self.degrees, self.diagonal, out=ones, where=self.diagonal > 0)

    @property
    def adjacency(self) -> sp.csr_array:
        offsets, neighbours, weights = self.couplings
        if not isinstance(weights, np.ndarray):
            weights = np.full(len(neighbours), weights)
        if len(neighbours) < 2**31:  # or SciPy would widen the neighbours to match
            offsets = offsets.astype(np.int32)
        weights.flags.writeable = offsets.flags.writeable = False
        return sp.csr_array((weights, neighbours, offsets), shape=(self.n_nodes, self.n_nodes))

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
    def n_zero(self) -> int:
        """The zero eigenvalues that are known: for a Laplacian, one for each whole component."""
        return int(np.count_nonzero(self._is_whole)) if self.excess is None else 0

    @cached_property
    def _is_whole(self) -> BoolArray:
        is_whole = np.ones(len(self.component_sizes), bool)
        if self.active is not None:
            is_whole[self.components[~self.active]] = False
        return is_whole

    @cached_property
    def mean_eigenvalue(self) -> float:
        return float(self.diagonal.sum() / self.size)

    @cached_property
    def upper_edge(self) -> float:
        """Gershgorin's bound on the eigenvalues."""
        return self.edges[1] if self.edges else 2 * float(self.diagonal.max())

    @cached_property
    def lower_edge(self) -> float:
        """A bound on the positive eigenvalues: a path has under n edges, none below the least.

        For any other matrix than a Laplacian, it is Gershgorin's bound on all of them.
        """
        if self.edges:
            return self.edges[0]
        if self.excess is not None:
            is_active = self.diagonal > 0
            return float(np.min(self.excess[is_active] / self.masses[is_active]))
        with np.errstate(over="ignore"):
            resistance = self.size / np.min(self.couplings.weights)
            return float(1 / (resistance * total_mass(self.compiled)))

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
        """The largest w(x, y) / max(m(x), m(y)). Far below it, two nodes move as one."""
        return heaviest_coupling(self.compiled)

    @cached_property
    def degree_spread(self) -> float:
        """The standard deviation of log₂ of the active degrees, up to 1. It is 0 on a lattice."""
        degrees = self.degrees if self.active is None else self.degrees * self.active
        typical, sizes = histogram(degrees / degrees.max())
        return float(min(np.sqrt(np.cov(np.log2(typical), aweights=sizes, ddof=0)), 1))
