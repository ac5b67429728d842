"""`estimate_spectrum` from end to end, at an effort too low to diagonalise."""

from dataclasses import replace
from functools import cache

import igraph
import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from networks import adjacency, exact_eigenvalues

import kforest as kf
from kforest.estimate import loops

every_method = pytest.mark.parametrize("method", ["auto", "loops", "roots"])
both_laplacians = pytest.mark.parametrize("laplacian", ["combinatorial", "normalized"])
QUICK = 0.1  # an effort at which "auto" samples a component of 1,000 nodes


def grid(*weights):
    return adjacency(nx.grid_2d_graph(30, 30), *weights)


def one_heavy_edge(weight):
    return grid(lambda rng, m: np.where(np.arange(m) == m // 2, weight, 1.0))


def spanning(decades):
    return grid(lambda rng, m: 10 ** rng.uniform(-decades, decades, m))


GRAPHS = {
    "grid": grid,
    "heavy-tailed": lambda: adjacency(nx.barabasi_albert_graph(900, 3, seed=0)),
    "tree": lambda: adjacency(nx.barabasi_albert_graph(900, 1, seed=0)),
    "communities": lambda: adjacency(nx.planted_partition_graph(6, 150, 0.1, 0.001, seed=0)),
    "log-normal": lambda: grid(lambda rng, m: rng.lognormal(0, 1.5, m)),
    "fragments": lambda: adjacency(nx.gnm_random_graph(1200, 1100, seed=0)),
}


@cache
def known(name, laplacian="combinatorial"):
    w = GRAPHS[name]()
    return kf.as_graph(w, laplacian=laplacian), exact_eigenvalues(w, laplacian)


def error(spectrum, exact):
    """The mean relative error of a positive eigenvalue."""
    positive = exact > 1e-12 * exact[-1]
    return np.mean(abs(np.log(spectrum.eigenvalues()[positive] / exact[positive])))


def coverage(spectrum, exact):
    """At points that are spread evenly over log λ, and just above evenly spread eigenvalues."""
    positive = exact[exact > 1e-12 * exact[-1]]
    t = np.geomspace(positive[0] / 2, 1.01 * positive[-1], 200)
    t = np.r_[t, np.unique(np.quantile(positive, np.linspace(0, 1, 200)).round(9)) * 1.03]
    lower, upper = spectrum.cdf_interval(t)
    truth = np.searchsorted(exact, t, side="right") / len(exact)
    return np.mean((lower - 1e-9 <= truth) & (truth <= upper + 1e-9))


def width(spectrum, t):
    return np.mean(np.diff(spectrum.cdf_interval(t), axis=0))


# About 1.5 times the larger of the two Laplacians' errors, by "auto" and by "loops".
LIMITS = {
    "grid": (0.005, 0.026),
    "heavy-tailed": (0.0025, 0.038),
    "tree": (0.0063, 0.043),
    "communities": (0.0023, 0.046),
    "log-normal": (0.0073, 0.055),
    "fragments": (0.004, 0.032),
}


@both_laplacians
@pytest.mark.parametrize("method", ["auto", "loops"])
@pytest.mark.parametrize("name", GRAPHS)
def test_estimates_are_accurate_and_their_intervals_honest(name, method, laplacian):
    graph, exact = known(name, laplacian)
    spectrum = kf.estimate_spectrum(graph, method=method, effort=QUICK, rng=0)
    assert spectrum.q_min > 0
    assert spectrum.n_nodes == len(exact)
    assert spectrum.count(0, 0) == graph.n_components
    assert 0 < error(spectrum, exact) < LIMITS[name][method == "loops"]
    assert coverage(spectrum, exact) > 0.85
    assert coverage(spectrum, 3 * exact) < 0.6
    assert width(spectrum, exact) < (0.6 if method == "loops" else 0.045)
    assert spectrum.trace(lambda x: x) == pytest.approx(exact.sum(), rel=0.01)


def test_intervals_cover_a_spectrum_of_few_distinct_eigenvalues():
    w = adjacency(nx.path_graph(4))
    spectrum = kf.estimate_spectrum(sp.block_diag([w] * 2000), method="loops", rng=0)
    assert coverage(spectrum, np.repeat(exact_eigenvalues(w), 2000)) > 0.8


@pytest.mark.parametrize("method", ["loops", "roots"])
def test_q_min_is_honoured_and_the_interval_widens_below_it(method):
    graph, exact = known("grid")
    coarse, fine = (
        kf.estimate_spectrum(graph, method=method, effort=QUICK, q_min=q, rng=0) for q in (1, 0.01)
    )
    assert (coarse.q_min, fine.q_min) == pytest.approx((1, 0.01))
    t = np.geomspace(0.03, 0.2, 10)
    assert width(coarse, t) > 2 * width(fine, t)
    assert coverage(coarse, exact) > 0.85


@pytest.mark.parametrize("method", ["auto", "loops"])
def test_more_effort_gives_less_error(method):
    graph, exact = known("log-normal")
    less, more = (
        sum(
            error(kf.estimate_spectrum(graph, method=method, effort=effort, rng=seed), exact)
            for seed in range(3)
        )
        for effort in (QUICK / 50, QUICK)
    )
    assert 0 < more < 0.8 * less


@pytest.mark.parametrize(
    ("method", "fills_in"), [("auto", False), ("auto", True), ("loops", False), ("roots", False)]
)
def test_one_seed_gives_one_result_for_any_number_of_workers(method, fills_in):
    graph = kf.as_graph(nx.barabasi_albert_graph(3000, 6 if fills_in else 2, seed=0))
    effort = QUICK if method == "roots" else 2  # enough work for threads to start
    first, same = (
        kf.estimate_spectrum(graph, method=method, effort=effort, rng=0, n_jobs=n_jobs)
        for n_jobs in (1, 3)
    )
    for name in "knots", "counts", "bounds", "stderr":
        np.testing.assert_array_equal(getattr(first, name), getattr(same, name))


def test_another_seed_gives_another_result():
    first, other = (kf.estimate_spectrum(grid(), effort=QUICK, rng=seed) for seed in (0, 1))
    assert not np.array_equal(first.knots, other.knots)


HARD = {
    "long path": lambda: sp.diags_array([np.ones(29_999)] * 2, offsets=[-1, 1]),
    "many components": lambda: sp.kron(sp.eye_array(3000), adjacency(nx.path_graph(10))),
    "two units": lambda: sp.block_diag([grid(), 1e-9 * grid()]),
    "two far units": lambda: sp.block_diag([1e200 * grid(), 1e-200 * grid()]),
    "one edge of 1e9": lambda: one_heavy_edge(1e9),
    "one edge of 1e100": lambda: one_heavy_edge(1e100),
    "weights to 1e30": lambda: spanning(30),
    "weights to 1e200": lambda: spanning(200),
}


@both_laplacians
@pytest.mark.parametrize("name", HARD)
def test_hard_graphs_finish_within_a_number_of_steps(name, laplacian, monkeypatch):
    graph, read_loops = kf.as_graph(HARD[name](), laplacian=laplacian), loops.read_loops
    limit, spent = 200 * max(graph.n_nodes, 3e6 * QUICK), []

    def counted(compiled, keys, q, max_popped):
        assert sum(spent) < limit
        spent.append(min(max_popped, limit))  # stands if the forest is given up
        totals = read_loops(compiled, keys, q, int(spent[-1]))
        spent[-1] = totals.n_popped + len(keys) * graph.n_nodes
        return totals

    monkeypatch.setattr(loops, "read_loops", counted)
    spectrum = kf.estimate_spectrum(graph, method="loops", effort=QUICK, rng=0, n_jobs=1)
    assert 0 < sum(spent) < limit
    assert spectrum.n_nodes == graph.n_nodes
    assert spectrum.count(0, 0) == graph.n_components


def test_a_small_stiff_graph_is_not_called_exact_with_zeros_that_it_lacks():
    w = adjacency(nx.grid_2d_graph(5, 5), lambda rng, m: np.where(np.arange(m) == 20, 1e30, 1))
    assert kf.estimate_spectrum(w, rng=0).count(0, 0) == 1


@pytest.mark.parametrize("weight", [1e9, 1e40])
def test_one_heavy_edge_leaves_the_normalized_spectrum_accurate(weight):
    w = one_heavy_edge(weight)
    spectrum = kf.estimate_spectrum(kf.as_graph(w, laplacian="normalized"), effort=QUICK, rng=0)
    assert error(spectrum, exact_eigenvalues(w, "normalized")) < 0.1


@both_laplacians
@every_method
def test_units_scale_the_spectrum_and_change_nothing_else(method, laplacian):
    w, results = adjacency(nx.grid_2d_graph(20, 20), lambda rng, m: rng.uniform(1, 9, m)), []
    for unit in 1, 1e100, 1e-100:
        scaled = kf.as_graph(unit * w, laplacian=laplacian)
        spectrum = kf.estimate_spectrum(scaled, method=method, effort=QUICK / 10, rng=0)
        results.append(spectrum.eigenvalues()[1:] / (unit if laplacian == "combinatorial" else 1))
    assert np.all(np.mean(abs(np.log(results / results[0])), axis=1) < 0.03)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("method", "lanczos"),
        ("n_jobs", 0),
        ("n_jobs", 1.5),
        ("effort", 1e9),
        *[(n, v) for n in ("effort", "q_min") for v in (0, -1, np.nan, np.inf, "1", [1, 2])],
    ],
)
def test_bad_options_are_refused_by_name(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        kf.estimate_spectrum(nx.path_graph(3), **{name: value})


@pytest.mark.parametrize("rng", [-1, "seed"])
def test_a_bad_seed_is_refused_where_nothing_is_sampled(rng):
    with pytest.raises((ValueError, TypeError)):
        kf.estimate_spectrum(nx.path_graph(3), rng=rng)


def test_a_diagonalised_spectrum_is_as_its_constructor_would_leave_it():
    spectrum = kf.estimate_spectrum(kf.as_graph(nx.star_graph(4), laplacian="normalized"))
    assert (spectrum.method, spectrum.laplacian) == ("auto", "normalized")
    for name, checked in vars(replace(spectrum)).items():
        np.testing.assert_array_equal(value := getattr(spectrum, name), checked, strict=True)
        assert not (isinstance(value, np.ndarray) and value.flags.writeable)


@every_method
def test_a_q_min_that_would_take_hours_is_refused(method):
    with pytest.raises(ValueError, match="smallest q"):
        kf.estimate_spectrum(GRAPHS["communities"](), method=method, effort=0.01, q_min=1e-30)


def test_the_default_call_goes_down_to_q_min_with_or_without_forests():
    sampled = kf.estimate_spectrum(GRAPHS["communities"](), effort=0.01, q_min=1e-3, rng=0)
    counted = kf.estimate_spectrum(grid(), effort=QUICK, q_min=1e-30, rng=0)
    assert ("forests" in sampled.measurements, counted.measurements) == (True, "exact counts")
    assert (sampled.q_min, counted.q_min) == pytest.approx((1e-3, 1e-30), abs=0)


def reported_faults():
    """Inputs that broke other packages, most of six nodes, with the weights that they mean."""
    w = np.diag([1.0, 2, 3, 1, 2], 1)
    w += w.T
    edges = [(x, x + 1, w[x, x + 1]) for x in range(5)]

    def network(edges, kind=nx.Graph, labels=range(6)):
        graph = kind()
        graph.add_weighted_edges_from((labels[x], labels[y], weight) for x, y, weight in edges)
        return graph

    wide = sp.csr_array(w)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    columns = np.tile(np.arange(12) % 6, 6)
    doubled = sp.csr_array((np.tile(w / 2, 2).ravel(), columns, 12 * np.arange(7)), shape=(6, 6))
    return {
        "one node": (nx.empty_graph(1), np.zeros((1, 1))),
        "two nodes": (nx.path_graph(2), 1 - np.eye(2)),
        "igraph without edges": (igraph.Graph(4), np.zeros((4, 4))),
        "mixed labels": (network(edges, labels=[(0, 1), "a", 3, (), 2.5, frozenset()]), w),
        "nodes out of order": (network([edges[i] for i in (3, 0, 4, 2, 1)]), w),
        "self-loops": (w + np.diag([0, 0, 9, 0, 0, 0]), w),
        "multi-edges": (network(2 * edges, nx.MultiGraph), 2 * w),
        "int64 indices": (wide, w),
        "duplicates and stored zeros": (doubled, w),
        "huge weights": (1e100 * w, 1e100 * w),
        "tiny weights": (1e-100 * w, 1e-100 * w),
    }


@both_laplacians
@every_method
@pytest.mark.parametrize("name", reported_faults())
def test_faults_reported_in_other_packages(name, method, laplacian):
    source, w = reported_faults()[name]
    graph, exact = kf.as_graph(source, laplacian=laplacian), exact_eigenvalues(w, laplacian)
    values = kf.estimate_spectrum(graph, method=method, effort=QUICK, rng=0).eigenvalues()
    np.testing.assert_allclose(np.sort(graph.degrees), np.sort(w.sum(axis=1)))
    np.testing.assert_allclose(values, exact, rtol=1e-9 if method == "auto" else 1.5)
    assert values.sum() == pytest.approx(exact.sum(), rel=0.2, abs=0)
