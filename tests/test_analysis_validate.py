import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from spectra import path, star

import kforest as kf
from kforest.analysis import validation

KARATE = nx.karate_club_graph()


@pytest.mark.parametrize(
    "graph",
    [
        KARATE,
        kf.as_graph(nx.union(KARATE, nx.empty_graph("ab")), laplacian="normalized"),
        np.zeros((1, 1)),
        path(2),
        1e-100 * star(6),
    ],
)
def test_a_correct_sampler_passes(graph):
    report = kf.validate(graph, rng=0)
    assert report.passed, report
    assert str(report).endswith("passed all 17 checks")


def failures(graph):
    report = kf.validate(graph, rng=0)
    assert not report.passed
    return [line for line in str(report).splitlines() if line.endswith("FAILED")]


def test_a_sampler_that_ignores_weights_fails(monkeypatch):
    w = nx.to_numpy_array(KARATE)
    flat = kf.as_graph((w > 0) * w[w > 0].mean())
    monkeypatch.setattr(
        validation, "sample_forest", lambda _, q, rng: kf.sample_forest(flat, q, rng=rng)
    )
    assert any("is a root" in line for line in failures(KARATE))


def test_a_sampler_that_stops_too_often_fails(monkeypatch):
    monkeypatch.setattr(
        validation, "sample_forest", lambda graph, q, rng: kf.sample_forest(graph, 1.4 * q, rng=rng)
    )
    failed = "\n".join(failures(KARATE))
    assert all(name in failed for name in ("worst count", "arrows read", "coupled and direct"))


@pytest.mark.parametrize(
    ("estimator", "factor", "name"),
    [("estimate_moments", 1.05, "m_"), ("estimate_spectrum", 2, "F(")],
)
def test_a_biased_estimator_fails(estimator, factor, name, monkeypatch):
    def biased(graph, *args, **options):
        return getattr(kf, estimator)(factor * graph.adjacency, *args, **options)

    monkeypatch.setattr(validation, estimator, biased)
    assert all(line.startswith(name) for line in failures(path(300)))


def test_a_huge_graph_is_refused_before_sampling():
    with pytest.raises(MemoryError, match="1,000,000 nodes"):
        kf.validate(sp.csr_array((10**6, 10**6)))
