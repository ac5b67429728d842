"""The exact value of everything that the forests estimate, by dense linear algebra.

The matrix is A = M^(−1/2) L M^(−1/2), with eigenvalues λ_j and masses m(x) on the diagonal of M.
For a graph L = D − W, and m(x) is 1, or the degree if the Laplacian is normalized. For an
`Operator`, L and the masses are those given to `as_operator`, and q may be 0.

Forests need entries L(x, y) = −w(x, y) ≤ 0 off the diagonal, and row sums of at least 0. A walk at
x moves to y at the rate w(x, y) / m(x), and stops at the rate q(x) = q + Σ_y L(x, y) / m(x). For a
graph, q(x) is just q. A rooted spanning forest φ has the chance

    P(φ) = Π_roots q(x) · Π_arrows w(x, parent of x) / m(x) / det(q + A).

Where `q` may be an array, the result has its shape. Functions of the eigenvalues alone also take a
`Spectrum` for `graph`, which saves diagonalising it again.
"""

import itertools
import math

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from kforest._support.memory import require_memory
from kforest._support.typing import FloatArray
from kforest._support.waiting import interruptibly
from kforest.estimate.dense import diagonalise
from kforest.graph import Graph, Operator
from kforest.graph.penalties import blocks_of
from kforest.sampling.limits import check_forests
from kforest.sources import borrow_graph, borrow_operator
from kforest.spectrum import Spectrum, replace_unchecked
from kforest.spectrum.union import union

_MAX_ARROW_CHOICES = 10**6


def exact_spectrum(graph: object) -> Spectrum:
    """All eigenvalues of a Laplacian or an `Operator`, by diagonalising each connected component.

    A component of m nodes takes time of order m³ and 16 m² bytes. One that would not fit in memory
    is refused at once.

    Parameters
    ----------
    graph : graph-like or Operator
        Anything that `as_graph` accepts, or any symmetric matrix from `as_operator`.

    Returns
    -------
    Spectrum
        With intervals of no width, and for a Laplacian an exact zero for each component. Only
        eigenvalues below 10⁻¹³ of their component's largest are lost to rounding. A Laplacian's
        `q_min` is then that limit; a matrix that is not diagonally dominant has them at 0.

    Examples
    --------
    >>> triangle = np.ones((3, 3))
    >>> exact_spectrum(triangle).eigenvalues()
    array([0., 3., 3.])
    """
    graph = graph if isinstance(graph, Operator) else borrow_graph(graph)
    operator, laplacian = borrow_operator(graph), getattr(graph, "laplacian", None)
    parts = [block.operator for block in blocks_of(operator)]
    largest = max(int(part.component_sizes.max()) for part in parts)
    require_memory(16 * largest**2, f"the exact spectrum of a component of {largest:,} nodes")
    spectrum = union([diagonalise(part, part.component_sizes > 0) for part in parts])
    return replace_unchecked(spectrum, laplacian=laplacian and str(laplacian))


def log_partition_function(graph: object, q: ArrayLike) -> FloatArray:
    """log Z(q) = log det(q + A), where Z(q) is the total weight of the rooted spanning forests.

    Examples
    --------
    >>> print(np.exp(log_partition_function(np.ones((2, 2)), 3)).round(9))
    15.0
    """
    return np.asarray(np.log(_shifted_eigenvalues(graph, q)).sum(axis=-1))[()]


def moments(graph: object, q: ArrayLike, *, order: int = 4) -> FloatArray:
    """m_k(q) = Σ_j (q / (q + λ_j))^k, with k = 1, ..., `order` along the last axis.

    Examples
    --------
    >>> moments(np.ones((2, 2)), 3, order=2)
    array([1.6 , 1.36])
    """
    y = _checked_q(graph, q)[..., None] / _shifted_eigenvalues(graph, q)
    return np.stack([(y**k).sum(axis=-1) for k in range(1, order + 1)], axis=-1)


def stieltjes(graph: object, q: ArrayLike, *, derivative: int = 0) -> FloatArray:
    """The k-th derivative of S(q), which is (-1)^k k! / n · Σ_j (q + λ_j)^-(k+1).

    Examples
    --------
    >>> print(stieltjes(np.ones((2, 2)), 2), stieltjes(np.ones((2, 2)), 2, derivative=1))
    0.375 -0.15625
    """
    powers = _shifted_eigenvalues(graph, q) ** -(derivative + 1)
    return np.asarray((-1) ** derivative * math.factorial(derivative) * powers.mean(axis=-1))[()]


def root_count_law(graph: object, q: float) -> FloatArray:
    """The chances of 0, ..., n roots: the law of a sum of independent Bernoulli(q / (q + λ_j)).

    Where nodes have a q of their own, the Bernoulli means are the eigenvalues of the `kernel`.
    A `Spectrum` does not determine those, so pass the `Operator` itself.

    Examples
    --------
    >>> root_count_law(np.ones((2, 2)), 3)
    array([0. , 0.4, 0.6])
    """
    law = np.ones(1)
    for chance in _root_chances(graph, q):
        law = np.convolve(law, np.array([1 - chance, chance]))
    return law


def kernel(graph: object, q: float) -> FloatArray:
    """The matrix K whose entry (x, y) is the chance that the root of x is y.

    K = (q + M⁻¹L)⁻¹ diag(q(x)). For a graph that is q (q M + L)⁻¹ M, which has the diagonal and
    the eigenvalues of q (q + A)⁻¹ but equals it only if the masses are equal:

        K(x, y) = q (q + A)⁻¹(x, y) √(m(y) / m(x)).

    Examples
    --------
    >>> kernel(np.ones((2, 2)), 3)
    array([[0.8, 0.2],
           [0.2, 0.8]])

    On a normalized star, a leaf's root is the centre with chance 1/3 at q = 1:

    >>> import kforest as kf, networkx as nx
    >>> star = kf.as_graph(nx.star_graph(3), laplacian="normalized")
    >>> print(kernel(star, 1)[1, 0].round(6))
    0.333333
    """
    operator, stops = _stopping_rates(graph, q)
    scale = np.sqrt(operator.masses)
    inverse, unit = _inverse(operator, q)
    return inverse * (stops / unit * scale) / scale[:, None]


def expected_arrows(graph: object, q: float) -> float:
    """How many stack items one forest reads on average, stops included.

    It is E S_q = Σ_x (q + A)(x, x) (q + A)⁻¹(x, x).

    Examples
    --------
    >>> round(expected_arrows(np.ones((2, 2)), 3), 3)
    2.133
    """
    operator, _ = _stopping_rates(graph, q)
    inverse, unit = _inverse(operator, q)
    return float(inverse.diagonal() @ ((q + operator.diagonal) / unit))


def arrows_bound(graph: object, q: float) -> float:
    """Σ_x (q + A(x, x)) / q(x), a bound on `expected_arrows` that needs no linear algebra.

    For a graph it is n (1 + mean eigenvalue / q).

    Examples
    --------
    >>> round(arrows_bound(np.ones((2, 2)), 3), 3)
    2.667
    """
    operator, stops = _stopping_rates(graph, q)
    with np.errstate(divide="ignore"):
        return float(np.sum((q + operator.diagonal) / stops))


def expected_rereads(graph: object, q_min: float, q_max: float) -> float:
    """The mean total size of the trees reactivated, one at a time, from `q_max` down to `q_min`.

    It is Σ_x log(1 + r(x) / q(x)) at `q_min`, less the same at `q_max`, where r(x) is the rate
    Σ_y w(x, y) / m(x) at which a walk leaves x. It bounds the arrows that are read again.

    Examples
    --------
    >>> round(expected_rereads(np.ones((2, 2)), 1, 3), 3)
    0.811
    """
    if _checked_q(graph, q_min) > _checked_q(graph, q_max):
        raise ValueError(f"q_min must not exceed q_max, but {q_min} > {q_max}")
    operator, stops = _stopping_rates(graph, q_min)
    rates = operator.adjacency.sum(axis=1) / operator.masses
    with np.errstate(divide="ignore"):
        return float(np.sum(np.log1p(rates / stops) - np.log1p(rates / (stops + q_max - q_min))))


def forest_probability(graph: object, q: float, parent: ArrayLike) -> float:
    """The chance of the forest given by `parent`, with -1 at the roots.

    It is the product of q(x) over the roots and of w(x, parent[x]) / m(x) over the other nodes,
    divided by Z(q). It is 0 when `parent` has a cycle or follows an edge that the graph lacks.

    Examples
    --------
    >>> round(forest_probability(np.ones((2, 2)), 3, [-1, 0]), 9)
    0.2
    """
    (operator, stops), parents = _stopping_rates(graph, q), np.asarray(parent)
    n = operator.n_nodes
    if parents.shape != (n,) or not np.isin(parents, np.arange(-1, n)).all():
        raise ValueError(f"parent must hold {n} node indices, with -1 at the roots")
    arrows, path = _arrow_weights(operator, stops), parents.astype(int).tolist()
    weights = [arrows[x].get(y, 0.0) for x, y in enumerate(path)]
    if not all(weights) or not _is_acyclic(path):
        return 0.0
    return float(np.exp(np.log(weights).sum() - log_partition_function(operator, q)))


def enumerate_forests(graph: object, q: float) -> dict[tuple[int, ...], float]:
    """Every rooted spanning forest of a tiny graph, as a tuple of parents, with its weight.

    The weight is the product of q(x) over the roots and of w(x, parent[x]) / m(x) over the other
    nodes. No linear algebra is involved, and the weights add up to Z(q).

    Examples
    --------
    >>> enumerate_forests(np.ones((2, 2)), 3)
    {(-1, -1): 9.0, (-1, 0): 3.0, (1, -1): 3.0}
    """
    operator, stops = _stopping_rates(graph, q)
    if np.log1p(np.diff(operator.couplings.offsets)).sum() > np.log(_MAX_ARROW_CHOICES):
        raise ValueError(
            f"this graph has over {_MAX_ARROW_CHOICES:,} ways to choose one arrow for each node: "
            "too many to enumerate its forests"
        )
    arrows = _arrow_weights(operator, stops)
    forests = filter(_is_acyclic, itertools.product(*arrows))
    return {parent: math.prod(map(dict.__getitem__, arrows, parent)) for parent in forests}


def require_dense_memory(graph: Graph | Operator) -> None:
    """Raise `MemoryError` if the `kernel` of this graph would not fit."""
    require_memory(32 * graph.n_nodes**2, f"inverting the Laplacian of {graph.n_nodes:,} nodes")


def _shifted_eigenvalues(source: object, q: ArrayLike) -> FloatArray:
    shifts = _checked_q(source, q)
    values = (source if isinstance(source, Spectrum) else exact_spectrum(source)).eigenvalues()
    if np.any(shifts + values[0] <= 0):
        raise ValueError(
            f"q + A must be positive definite, but q is {shifts.min():g} "
            f"and the least eigenvalue of A is {values[0]:g}"
        )
    return shifts[..., None] + values


def _stopping_rates(graph: object, q: float) -> tuple[Operator, FloatArray]:
    """The operator and each node's q(x), or a `ValueError` if forests cannot run on it."""
    operator, q = check_forests(borrow_operator(graph)), float(_checked_q(graph, q))
    stops = np.full(operator.n_nodes, q)
    stops += 0 if operator.excess is None else operator.excess / operator.masses
    if not np.bincount(operator.components, stops).all():
        raise ValueError("q must be positive, unless each component has a row with a positive sum")
    return operator, stops


def _inverse(operator: Operator, q: float) -> tuple[FloatArray, float]:
    """(q + A)⁻¹ times a unit that keeps it in range, and that unit."""
    require_dense_memory(operator)
    unit = q or operator.upper_edge
    shifted = (operator.matrix + q * sp.eye_array(operator.n_nodes)) / unit
    return interruptibly(lambda: np.linalg.inv(shifted.toarray())), unit


def _root_chances(graph: object, q: float) -> FloatArray:
    """The eigenvalues of the `kernel`."""
    if not isinstance(graph, Operator) or graph.is_laplacian:
        return q / _shifted_eigenvalues(graph, q)
    stops, (inverse, unit) = _stopping_rates(graph, q)[1], _inverse(graph, q)
    scale = np.sqrt(stops / unit)
    return interruptibly(lambda: np.linalg.eigvalsh(inverse * scale * scale[:, None])).clip(0, 1)


def _arrow_weights(operator: Operator, stops: FloatArray) -> list[dict[int, float]]:
    """For each node, what each possible parent contributes to a forest's weight."""
    w = operator.adjacency
    rows = map(slice, w.indptr[:-1], w.indptr[1:])
    return [
        {-1: stop, **dict(zip(w.indices[row].tolist(), (w.data[row] / mass).tolist(), strict=True))}
        for row, mass, stop in zip(rows, operator.masses, stops.tolist(), strict=True)
    ]


def _is_acyclic(parent: list[int] | tuple[int, ...]) -> bool:
    # The last entry lets -1 point to itself; each round doubles the length of the jumps.
    ancestor = [*parent, -1]
    for _ in range(len(parent).bit_length()):
        ancestor = [ancestor[x] for x in ancestor]
    return max(ancestor) == -1


def _checked_q(source: object, q: ArrayLike) -> FloatArray:
    values = np.asarray(q, dtype=np.float64)
    is_matrix = isinstance(source, Operator) or (
        isinstance(source, Spectrum) and not source.laplacian
    )
    if not np.all((values >= 0 if is_matrix else values > 0) & (values < np.inf)):
        raise ValueError(
            f"q must be {'at least 0' if is_matrix else 'positive'} and finite, not {values}"
        )
    return values
