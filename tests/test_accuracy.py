"""The default call on generated graphs, held to about 1.5 times the errors that it makes.

The calls are seeded. Another seed would pass a limit about nine times in ten.
"""

from functools import cache

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from networks import (
    CATALOGUE,
    adjacency,
    band,
    diagonalised,
    errors,
    heavy,
    known,
    log_normal,
    path,
    product,
    small,
    with_hubs,
)

import kforest as kf
from kforest.elimination.condensation import Level
from kforest.estimate import choices, costs, levels, model, scaled

# What each call uses; and limits on the errors in the bulk, at the low end, in λ₂, and on the band.
LIMITS = {
    "tree": ("exact counts, twins", 4e-4, 7e-4, 1e-5, 2e-4),
    "stiff grid": ("exact counts", 1.6e-3, 1.6e-3, 3e-5, 6e-4),
    "sparse, normalized": ("exact counts, twins, diagonalisation", 4.5e-4, 6e-4, 1e-5, 5e-4),
    "communities": ("Lanczos steps", 6e-4, 1.4e-3, 2e-4, 0.012),
    "hubs": ("Lanczos steps, scaled Lanczos steps, forests", 1.9e-3, 1.4e-3, 5e-3, 0.018),
    "heavy edges": (
        "Lanczos steps, scaled Lanczos steps, condensation, forests",
        1.5e-3,
        2e-3,
        1e-3,
        0.018,
    ),
    "hypercube": ("subspace filtering, Lanczos steps", 1.2e-3, 0.015, 1e-5, 2e-3),
    "plane": ("Lanczos steps, exact counts, condensation", 1.4e-3, 0.02, 0.03, 9e-3),
    "hubs along a path": ("LOBPCG, Lanczos steps, forests", 1.3e-3, 0.018, 0.02, 0.022),
}


@cache
def estimated(name):
    return kf.estimate_spectrum(known(name).graph, rng=0, n_jobs=1)


def measured(spectrum, case):
    second = abs(np.log(spectrum.eigenvalues(case.n_zero) / case.eigenvalues[case.n_zero]))
    return np.array([*errors(spectrum, case), second, band(spectrum, case.eigenvalues)[1]])


def inverse(x):
    return np.divide(1, x, out=np.zeros_like(x), where=x > 0)


@pytest.mark.parametrize("name", CATALOGUE)
def test_the_default_call_is_accurate_and_its_intervals_hold(name):
    spectrum, case, (used, *limits) = estimated(name), known(name), LIMITS[name]
    assert spectrum.measurements == used
    assert used in repr(spectrum)
    assert spectrum.n_nodes == len(case.eigenvalues)
    assert spectrum.count(0, 0) == case.n_zero
    np.testing.assert_array_less(measured(spectrum, case), limits)
    assert spectrum.eigenvalues(-1) == pytest.approx(case.eigenvalues[-1], rel=2e-3)
    assert band(spectrum, case.eigenvalues)[0] >= 0.85
    assert band(spectrum, 1.3 * case.eigenvalues)[0] < 0.8

    n, middle = spectrum.n_nodes, np.median(case.eigenvalues)

    def quantities(s):
        ends = s.eigenvalues([case.n_zero, n // 2, -1])
        count = s.count(0.51 * middle, 1.51 * middle)
        return np.r_[ends, s.trace(inverse), s.entropy(), s.heat_trace([1 / middle, 20]), count]

    truth = quantities(kf.Spectrum.from_eigenvalues(case.eigenvalues))
    lower, upper = spectrum.interval(quantities)
    assert np.all((lower <= truth * (1 + 1e-6)) & (truth * (1 - 1e-6) <= upper))
    assert np.median((upper - lower) / truth) < 0.15


def nothing(*arguments):
    return ()


@pytest.mark.parametrize(
    ("name", "module", "attribute", "stand_in"),
    [
        ("stiff grid", levels, "MEASUREMENTS", levels.MEASUREMENTS[1:]),
        ("communities", levels, "MEASUREMENTS", (levels.by_elimination, levels.by_scaled_steps)),
        ("hubs", choices, "scaled_range", lambda *arguments: (0, 0)),
        ("heavy edges", levels, "_condensed", lambda *arguments: None),
        ("hubs along a path", costs, "spare_iterations", lambda *arguments: 0),
        ("hubs along a path", scaled, "count_under_cap", nothing),
    ],
    ids=["exact", "plain", "scaled", "stiff", "low end", "capped"],
)
def test_without_any_one_measurement_a_limit_is_passed(
    name, module, attribute, stand_in, monkeypatch
):
    monkeypatch.setattr(module, attribute, stand_in)
    spectrum = kf.estimate_spectrum(known(name).graph, rng=0, n_jobs=1)
    assert np.any(measured(spectrum, known(name)) > LIMITS[name][1:])


def test_condensation_narrows_the_intervals_of_a_meshs_low_eigenvalues(monkeypatch):
    monkeypatch.setattr(levels, "_condensed", lambda *arguments: None)
    without = kf.estimate_spectrum(known("plane").graph, rng=0, n_jobs=1)
    monkeypatch.undo()
    ranks = np.arange(10, 40)
    lower, upper = np.array(
        [s.interval(lambda s: s.eigenvalues(ranks)) for s in (estimated("plane"), without)]
    ).swapaxes(0, 1)
    narrow, wide = np.log(upper / lower).mean(axis=1)
    assert narrow < wide / 2


@pytest.mark.parametrize("seed", range(4))
def test_one_probe_finds_the_largest_eigenvalue_of_an_uneven_mesh(seed):
    """Its vector lies on one edge, to which half of all probes are nearly blind."""
    weights = log_normal(0.8)
    case = product(small(nx.grid_2d_graph(30, 30), weights), small(nx.path_graph(500), weights))
    spectrum = kf.estimate_spectrum(case.w, effort=0.5, rng=seed)
    assert spectrum.measurements == "LOBPCG, Lanczos steps, forests"
    assert spectrum.eigenvalues(-1) == pytest.approx(case.eigenvalues[-1], rel=1e-3)
    assert errors(spectrum, case)[0] < 0.004


def test_forests_count_the_low_end_that_a_few_steps_under_a_cap_cannot(monkeypatch):
    case = product(small(with_hubs(700, 3)), path(800))
    assert errors(kf.estimate_spectrum(case.w, effort=1 / 8, rng=0), case)[1] < 0.1
    monkeypatch.setattr(model, "measure_loops", nothing)
    assert errors(kf.estimate_spectrum(case.w, effort=1 / 8, rng=0), case)[1] > 0.2


@pytest.mark.parametrize(
    ("case", "bulk", "low"),
    [
        (lambda: product(path(90), path(95), path(100)), 0.005, 0.08),
        (lambda: product(path(900), path(950)), 0.007, 0.12),
        (lambda: product(*[small(nx.random_regular_graph(6, 900, seed=0))] * 2), 0.004, 0.03),
    ],
    ids=["cube", "plane", "expander"],
)
def test_a_dozen_steps_give_a_rough_spectrum_of_an_even_graph(case, bulk, low, monkeypatch):
    case = case()
    spectrum = kf.estimate_spectrum(case.w, effort=1 / 16, rng=0)
    assert spectrum.measurements == "Lanczos steps"
    np.testing.assert_array_less(errors(spectrum, case), [bulk, low])
    assert band(spectrum, case.eigenvalues)[0] > 0.95

    monkeypatch.setattr(levels, "_modelled", lambda job, found, **_: found.parts[0])
    assert errors(kf.estimate_spectrum(case.w, effort=1 / 16, rng=0), case)[1] > low


@pytest.mark.parametrize("name", ["tree", "sparse, normalized"])
def test_a_repeated_eigenvalue_has_its_exact_multiplicity(name):
    case, spectrum = known(name), estimated(name)
    times = np.count_nonzero(abs(case.eigenvalues - 1) < 1e-9)
    from_twins = np.count_nonzero(case.graph.operator.without_twins().deflated == 1)
    assert times > from_twins
    assert spectrum.count(1, 1) == times == spectrum.multiplicities[spectrum.atoms == 1].item()


def test_irrational_repeated_eigenvalues_are_found_too():
    case = small(nx.balanced_tree(3, 7))
    spectrum, exact = (kf.estimate_spectrum(case.w, rng=0), kf.exact_spectrum(case.w))
    is_heavy = exact.multiplicities >= 6
    around = np.outer([1 - 1e-7, 1 + 1e-7], exact.atoms[is_heavy])
    np.testing.assert_array_equal(spectrum.count(*around), exact.multiplicities[is_heavy])


def test_a_gap_is_flat_at_the_number_of_communities():
    values, spectrum = known("communities").eigenvalues, estimated("communities")
    inside = np.linspace(1.03 * values[19], 0.97 * values[20], 30)
    assert values[20] > 1.15 * values[19]
    assert set(spectrum.count(0, inside)) == {20}
    lower, upper = spectrum.interval(lambda s: s.count(0, inside[15]))
    assert 19 <= lower <= 20 <= upper <= 21


@pytest.mark.parametrize("laplacian", ["combinatorial", "normalized"])
@pytest.mark.parametrize("seed", range(3))
def test_a_tight_cluster_below_a_gap_is_counted_exactly(laplacian, seed):
    """Twelve equal communities, so eleven equal eigenvalues, beside a component of its own."""
    inside = small(nx.random_regular_graph(10, 1500, seed=0))
    w = product(inside, small(nx.complete_graph(12), lambda rng, m: np.full(m, 0.02))).w
    graph = kf.as_graph(sp.block_diag([w, 5 * path(3).w]), laplacian=laplacian)
    spectrum, t = kf.estimate_spectrum(graph, rng=seed), 1 if laplacian == "combinatorial" else 0.1
    assert "subspace filtering" in spectrum.measurements
    assert spectrum.interval(lambda s: s.count(0, t), 0.9999) == (13, 13)


def test_a_spike_is_a_step_where_the_graph_fills_in():
    spectrum, values = estimated("hypercube"), 2.0 * np.arange(14)
    times = np.bincount(np.rint(known("hypercube").eigenvalues / 2).astype(int))
    np.testing.assert_allclose(spectrum.count(values, values), times, rtol=0.03, atol=1)
    assert not spectrum.count(values + 0.01, values + 1.99).any()


def test_a_product_of_stars_is_exhausted_by_a_few_steps():
    star = adjacency(nx.star_graph(499))
    spectrum = kf.estimate_spectrum(sp.kronsum(star, star), effort=0.2, rng=0)
    assert spectrum.measurements == "Lanczos steps"
    np.testing.assert_allclose(spectrum.count([1, 2], [1, 2]), [996, 498**2], atol=100)


def test_the_low_end_of_a_long_path_has_its_digits():
    case = path(100_000)
    spectrum = kf.estimate_spectrum(case.w, rng=0)
    np.testing.assert_allclose(spectrum.eigenvalues([1, 2]), case.eigenvalues[1:3], rtol=1e-3)
    assert spectrum.trace(inverse) == pytest.approx((100_000**2 - 1) / 6, rel=1e-3)


@pytest.mark.parametrize("weight", [1e14, 1e30])
def test_what_a_dense_solver_loses_is_counted(weight):
    """Across a very heavy edge two nodes move as one, which a merely heavy edge shows too."""
    network = nx.grid_2d_graph(6, 6)
    reference = small(network, heavy(1, 1e7)).eigenvalues
    spectrum = kf.estimate_spectrum(adjacency(network, heavy(1, weight)), rng=0)
    np.testing.assert_allclose(spectrum.eigenvalues()[:-1], reference[:-1], rtol=1e-4)
    assert spectrum.eigenvalues(-1) == pytest.approx(2 * weight)


def test_one_heavy_edge_does_not_set_q_for_the_forests():
    case = small(nx.grid_2d_graph(30, 30), heavy(1, 1e9))
    spectrum = kf.estimate_spectrum(case.w, method="loops", rng=0)
    assert spectrum.measurements == "forests, condensation"
    assert spectrum.q_min < case.eigenvalues[5]
    assert errors(spectrum, case)[0] < 0.05
    assert band(spectrum, case.eigenvalues)[0] > 0.9


@pytest.mark.parametrize("name", ["stiff grid", "communities", "hubs"])
def test_more_effort_narrows_the_error_and_the_band(name, monkeypatch):
    monkeypatch.setattr(costs, "MAX_DENSE", 100)
    case = known(name)
    less, more = (
        measured(kf.estimate_spectrum(case.w, effort=effort, rng=0), case) for effort in (0.1, 3.2)
    )
    assert more[0] < less[0] / 2
    assert more[3] < less[3] / 1.6


def test_what_is_not_resolved_has_a_wide_interval(monkeypatch):
    """Two expanders and a bridge far below single precision: λ₂ is only known to be small."""
    monkeypatch.setattr(costs, "spare_iterations", lambda *arguments: 0)
    w = sp.lil_array(sp.block_diag([adjacency(nx.random_regular_graph(20, 1200, seed=0))] * 2))
    w[0, 1200] = w[1200, 0] = 1e-5
    case = diagonalised(sp.csr_array(w))
    spectrum = kf.estimate_spectrum(case.w, rng=0)
    lower, upper = spectrum.interval(lambda s: s.eigenvalues(1))
    assert lower < case.eigenvalues[1] < upper < 0.01
    assert spectrum.count(0, 1) == 2


@pytest.mark.parametrize("effort", [0.1, 1])
def test_weights_beyond_the_range_of_a_pivot_leave_the_low_end_unresolved(effort):
    w = adjacency(nx.path_graph(50), lambda rng, m: 10 ** rng.uniform(-200, 200, m))
    spectrum = kf.estimate_spectrum(w, effort=effort, rng=0)
    assert (spectrum.n_nodes, spectrum.count(0, 0)) == (50, 1)
    assert spectrum.interval(lambda s: s.eigenvalues(1))[0] < w.data.min()
    assert np.isfinite(spectrum.entropy())


def test_a_heavy_edge_to_which_every_probe_is_blind_still_bounds_the_largest_eigenvalue():
    """Four probes all give the two ends the same sign one time in sixteen."""
    w = adjacency(nx.random_regular_graph(6, 1000, seed=0), heavy(1, 1e20))
    for seed in range(40):
        spectrum = kf.estimate_spectrum(w, effort=2e-4, rng=seed)
        assert spectrum.eigenvalues(-1) == pytest.approx(2e20, rel=0.01)


def test_a_hub_with_one_heavy_edge_is_not_condensed_at_random():
    w = sp.lil_array(adjacency(nx.wheel_graph(600)))
    w[0, 1] = w[1, 0] = 400
    eliminable = Level(kf.as_graph(sp.csr_array(w)).operator).eliminable
    assert eliminable[:3].tolist() == [0, 402, 3]
