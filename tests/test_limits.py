"""Calls that would run for hours are refused, and the bounds behind the refusals are true."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from strategies import laplacians, weighted_graphs

import kforest as kf
from kforest._kernels.stacks import Stacks, TooManySteps
from kforest.analysis import exact
from kforest.sampling import limits, steps
from kforest.sampling.limits import MAX_EXPECTED_STEPS, check_tree_cost, checked_q, null_space_cost

KARATE = kf.as_graph(nx.karate_club_graph())
small_q = st.floats(-6, 1).map(lambda exponent: 10**exponent)
budgets = st.floats(0, 6).map(lambda exponent: 10**exponent)


def path(n):
    return sp.diags_array([np.ones(n - 1)] * 2, offsets=[1, -1]).tocsr()


def ring(n):
    return sp.diags_array([1.0] * 4, offsets=[1, -1, n - 1, 1 - n], shape=(n, n)).tocsr()


def torus(side):
    return sp.csr_array(sp.kronsum(ring(side), ring(side)))


def with_edge(matrix, weight, x=5):
    matrix = matrix.copy()
    matrix[x, x + 1] = matrix[x + 1, x] = weight
    return matrix


@st.composite
def stiff_graphs(draw, connected=False):
    """Weights over several decades, on dense little graphs and on paths."""
    paths = st.integers(2, 60).map(lambda n: path(n).toarray())
    weights = np.triu(draw(weighted_graphs(min_nodes=2, connected=connected) | paths))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    weights *= rng.lognormal(0, draw(st.sampled_from([0, 1, 3])), weights.shape)
    return weights + weights.T


def rooted(matrix, root):
    operator = kf.as_graph(matrix).operator
    return operator.restricted(np.arange(operator.n_nodes) != root)


def expected_steps(graph, q):
    return exact.kernel(graph, q).diagonal() @ graph.rates / q


def suggestion(graph, q, n_forests):
    with pytest.raises(ValueError, match="smallest q that would do") as refusal:
        checked_q(graph.operator, q, n_forests)
    return float(str(refusal.value).split()[-1])


@pytest.mark.parametrize("call", [kf.sample_forest, kf.CoupledForest, kf.estimate_moments])
@pytest.mark.parametrize("q", [0, -1.0, np.nan, np.inf, 1e-13, 5e-324, "small", None, 1j])
def test_a_bad_q_is_refused(call, q):
    with pytest.raises((ValueError, TypeError), match=r"^q |float"):
        call(KARATE, q)


@pytest.mark.parametrize("q", [2, np.float32(2), np.int8(2)])
def test_any_real_number_will_do(q):
    assert repr(checked_q(KARATE.operator, q)) == "2.0"


@pytest.mark.parametrize(
    ("matrix", "laplacian", "q", "n_forests"),
    [
        (path(2), "combinatorial", 1e-12, 1),
        (torus(10) * 1e100, "combinatorial", 1, 1),
        (torus(10) * 1e-100, "combinatorial", 1e-115, 1),
        (torus(10) * 1e100, "normalized", 1e-12, 1),
        (sp.kron(sp.eye_array(5000), path(2)), "combinatorial", 1e-8, 1),
        (with_edge(torus(100), 1e15), "combinatorial", 1, 1),
        (with_edge(with_edge(torus(100), 1e15), 1e-200, x=50), "combinatorial", 1, 1),
        (with_edge(with_edge(path(1000), 1e15), 1e15, x=500), "normalized", 1.5e-11, 1),
        (path(100_000), "combinatorial", 1e-7, 1600),
        (ring(100_000), "normalized", 2e-8, 1600),
        (sp.kron(sp.eye_array(10), path(20_000)), "combinatorial", 1e-6, 1600),
    ],
)
def test_a_refusal_names_the_smallest_q_that_is_accepted(matrix, laplacian, q, n_forests):
    graph = kf.as_graph(matrix, laplacian=laplacian)
    smallest = suggestion(graph, q, n_forests)
    assert checked_q(graph.operator, smallest, n_forests) == smallest
    assert suggestion(graph, 0.9 * smallest, n_forests) == smallest


def test_the_suggested_q_costs_about_the_limit():
    graph = kf.as_graph(path(500))
    expected = 10**7 * expected_steps(graph, suggestion(graph, 1e-9, 10**7))
    assert 0.9 < expected / MAX_EXPECTED_STEPS < 4


def test_ordinary_small_q_needs_no_lower_bounds(monkeypatch):
    monkeypatch.delattr(steps, "forest_bounds")
    assert checked_q(kf.as_graph(torus(300)).operator, 1e-4, 1600) == 1e-4
    monkeypatch.delattr(limits, "_is_quick")
    assert checked_q(kf.as_graph(with_edge(torus(300), 1e-30)).operator, 1e-7) == 1e-7


def test_without_edges_any_q_will_do():
    assert len(kf.sample_forest(np.zeros((3, 3)), 5e-324).roots) == 3


@given(stiff_graphs(), laplacians, small_q, budgets)
def test_the_bounds_hold(weights, laplacian, q, budget):
    graph = kf.as_graph(weights, laplacian=laplacian)
    expected = expected_steps(graph, q)
    assert null_space_cost(graph.operator) / q <= expected * (1 + 1e-4)
    if expected > 0:
        with np.errstate(divide="ignore"):
            least = max(bound.steps(q) for bound in steps.forest_bounds(graph.operator, budget))
        assert least <= expected * (1 + 1e-4)
        assert not steps.forest_fits(graph.operator, q, 0.999 * expected)


@given(stiff_graphs(connected=True), budgets, st.data())
def test_the_bounds_for_trees_hold(weights, budget, data):
    operator = rooted(weights, data.draw(st.integers(0, len(weights) - 1)))
    others = operator.active
    grounded = (np.diag(operator.degrees) - weights)[np.ix_(others, others)]
    expected = np.linalg.inv(grounded).diagonal() @ operator.degrees[others]
    with np.errstate(divide="ignore"):
        least = max(bound.steps(0) for bound in steps.tree_bounds(operator, budget))
    assert least <= expected * (1 + 1e-4)
    assert not steps.tree_fits(operator, 0.999 * expected)


@pytest.mark.parametrize(
    ("matrix", "root", "n_trees"),
    [(with_edge(torus(30), 1e15), 100, 1), (path(100_000), 0, 100), (ring(100_000), 7, 100)],
)
def test_trees_that_trap_a_walk_are_refused(matrix, root, n_trees):
    with pytest.raises(ValueError, match="trap a random walk"):
        check_tree_cost(rooted(matrix, root), n_trees)


@pytest.mark.parametrize(
    ("matrix", "root", "n_trees"),
    [(with_edge(torus(30), 1e15), 5, 1), (path(100_000), 0, 1), (np.zeros((1, 1)), 0, 1)],
)
def test_affordable_trees_are_accepted(matrix, root, n_trees):
    assert check_tree_cost(rooted(matrix, root), n_trees) is None


def test_accepting_one_tree_does_not_accept_many():
    operator = rooted(path(100_000), 0)
    check_tree_cost(operator, 1)
    with pytest.raises(ValueError, match="100 spanning trees"):
        check_tree_cost(operator, 100)


def test_a_heavy_edge_is_found_below_many_heavier_ones():
    matrix = with_edge(torus(30), 1e15, x=100)
    for x in range(10):  # a path from the root, which holds no walk
        matrix = with_edge(matrix, 10.0 ** (250 - 20 * x), x)
    with pytest.raises(ValueError, match="trap a random walk"):
        check_tree_cost(rooted(matrix, 0), 1)


def test_the_kernel_stops_a_forest_that_passes_its_limit():
    stacks = Stacks(KARATE.operator.compiled, 10_000)
    with pytest.raises(TooManySteps, match="larger q"):
        stacks.sample(12345, 1e-12)
    assert 10_000 < stacks.n_popped <= 10_000 + KARATE.n_nodes


SHORT_OF_MEMORY = """
import contextlib, resource, joblib, numpy as np, scipy.sparse as sp, kforest as kf
graph = kf.as_graph(sp.diags_array([np.ones(299_999)] * 2, offsets=[1, -1]))
kf.estimate_moments(np.ones((2, 2)), 1)
with open("/proc/self/statm") as status:
    used = int(status.read().split()[0]) * resource.getpagesize()
for spare in 2, 10, 30, 48, 100, 500:
    resource.setrlimit(resource.RLIMIT_AS, (used + spare * 2**20, resource.RLIM_INFINITY))
    try:
        print(kf.estimate_moments(graph, 1, order=2, n_samples=4, rng=0, n_jobs=4).mean[0, 1])
    except MemoryError:
        print("MemoryError")
    with contextlib.suppress(MemoryError, ValueError):
        print(kf.sample_forest(np.ones((2, 2)), 1e-20))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space as Linux does")
def test_short_of_memory_a_call_succeeds_or_raises_memory_error():
    run = subprocess.run(
        [sys.executable, "-c", SHORT_OF_MEMORY], capture_output=True, text=True, timeout=60
    )
    assert run.returncode == 0, run.stderr
    outcomes = run.stdout.split()
    assert outcomes[0] == "MemoryError" != outcomes[-1]
    assert len(set(outcomes)) == 2
