"""Matrices whose diagonal spans many decades: penalties, hard walls, steep potentials, offsets."""

import numpy as np
import pytest
import scipy.sparse as sp
from networks import path, product

import kforest as kf
from kforest.estimate import costs
from kforest.graph.penalties import blocks_of

W = product(path(9), path(10), path(11)).w
N = W.shape[0]
BULKS = {
    "Hamiltonian": W + sp.diags_array(np.random.default_rng(0).uniform(-1, 1, N)),
    "Laplacian": sp.diags_array(W.sum(axis=1)) - W,
}


def with_walls(name, n_walls, height):
    """The matrix, and its eigenvalues: a dense solver's, or the blocks' where those are closer."""
    matrix = sp.csr_array(BULKS[name] + sp.diags_array(height * (np.arange(N) < n_walls)))
    parts = [slice(None)] if abs(height) < 1e8 else [slice(n_walls), slice(n_walls, None)]
    return matrix, np.sort(np.hstack([np.linalg.eigvalsh(matrix[i, i].toarray()) for i in parts]))


def assert_close_and_covered(spectrum, truth, error):
    assert np.mean(abs(spectrum.eigenvalues() - truth) / (abs(truth) + 1)) < error
    t = np.linspace(-7.01, 13, 200)
    lower, upper = N * np.array(spectrum.cdf_interval(t))
    counts = np.searchsorted(truth, t)
    assert np.mean((lower - 1e-6 <= counts) & (counts <= upper + 1e-6)) > 0.95
    assert np.mean(upper - lower) < 0.05 * N


@pytest.mark.parametrize("may_eliminate", [True, False])
@pytest.mark.parametrize("height", [5e3, 1e7, 1e30, -1e12])
@pytest.mark.parametrize("n_walls", [1, 700])
@pytest.mark.parametrize("name", BULKS)
def test_walls_do_not_blur_the_bulk(name, n_walls, height, may_eliminate, monkeypatch):
    monkeypatch.setattr(costs, "MAX_DENSE", 40)
    if not may_eliminate:
        monkeypatch.setattr(costs, "MIN_COUNTS", np.inf)
    matrix, truth = with_walls(name, n_walls, height)
    spectrum = kf.estimate_spectrum(kf.as_operator(matrix), effort=0.1, rng=0)
    assert_close_and_covered(spectrum, truth, 0.005)


@pytest.mark.parametrize("solve", [kf.exact_spectrum, kf.estimate_spectrum])
@pytest.mark.parametrize("name", BULKS)
def test_a_dense_solver_keeps_the_bulk_beside_a_penalty(name, solve):
    matrix, truth = with_walls(name, 90, 1e30)
    spectrum = solve(kf.as_operator(matrix))
    assert np.allclose(spectrum.eigenvalues(), truth, 1e-9, 1e-9)
    assert spectrum.laplacian is None


@pytest.mark.parametrize("has_masses", [False, True])
@pytest.mark.parametrize("name", BULKS)
def test_the_bound_on_parting_holds_and_is_not_idle(name, has_masses):
    matrix, _ = with_walls(name, 90, 1e4)
    masses = np.random.default_rng(1).uniform(0.5, 2, N) if has_masses else None
    operator = kf.as_operator(matrix, mass=masses)
    blocks, truth = blocks_of(operator, 100), np.linalg.eigvalsh(operator.matrix.toarray())
    parted = np.sort(np.hstack([kf.exact_spectrum(b.operator).eigenvalues() for b in blocks]))
    assert 0.01 < np.max(abs(parted - truth) / blocks[0].error(parted)) < 1


@pytest.mark.parametrize("mass", [1e-4, 1e-9])
def test_a_diagonal_that_is_huge_for_its_tiny_mass_is_no_wall(mass):
    operator = kf.as_operator(3 * sp.eye_array(3) - path(3).w, mass=[1, mass, 1])
    assert len(blocks_of(operator, 100)) == 1
    assert kf.exact_spectrum(operator).eigenvalues(0) == pytest.approx(7 / 3, rel=1e-3)


@pytest.mark.parametrize("power", [1, 2, 4])
def test_a_smooth_potential_is_not_cut_into_rows(power):
    potential = sp.diags_array(1e8 * np.arange(-500.0, 500) ** power)
    assert len(blocks_of(kf.as_operator(potential - path(1000).w), 100)) == 1


def test_a_wall_leaves_the_atoms_of_other_components(monkeypatch):
    monkeypatch.setattr(costs, "MAX_DENSE", 40)
    matrix = sp.block_diag([with_walls("Hamiltonian", 1, 1e4)[0], sp.csr_array((50, 50))])
    spectrum = kf.estimate_spectrum(kf.as_operator(matrix), effort=0.1, rng=0)
    assert (spectrum.atoms.tolist(), spectrum.multiplicities.tolist()) == ([0], [50])


@pytest.mark.parametrize("name", BULKS)
def test_a_steep_potential_keeps_its_low_end(name, monkeypatch):
    monkeypatch.setattr(costs, "MAX_DENSE", 40)
    matrix = BULKS[name] + sp.diags_array(1e9 * np.linspace(0, 1, N) ** 30)
    spectrum = kf.estimate_spectrum(kf.as_operator(matrix), rng=0)
    assert_close_and_covered(spectrum, np.linalg.eigvalsh(matrix.toarray()), 0.005)


def test_an_offset_merges_no_eigenvalues():
    spectrum = kf.exact_spectrum(kf.as_operator(path(30).w + 1e10 * sp.eye_array(30)))
    assert np.allclose(30 * spectrum.cdf(spectrum.eigenvalues()), np.arange(1, 31))
    assert "from 9999999998.0" in repr(spectrum)
