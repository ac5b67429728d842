import dataclasses
import json
import os
import stat
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from spectra import mixed_spectrum, signed_spectrum

from kforest._support.atomic import atomic_write
from kforest.spectrum import Spectrum, load_spectrum

VERSION_1 = Path(__file__).parent / "data" / "spectrum-v1.npz"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def assert_same(a, b):
    for field in dataclasses.fields(Spectrum):
        assert_array_equal(getattr(a, field.name), getattr(b, field.name), strict=True)


@pytest.mark.parametrize(
    "s",
    [
        mixed_spectrum(np.pi, measurements="forests"),
        Spectrum.from_eigenvalues([0, 2], laplacian="normalized"),
        Spectrum.from_eigenvalues([-3, -1e-200, 2]),
        signed_spectrum(),
    ],
)
def test_everything_round_trips_at_the_path_given(s, tmp_path):
    s.save(tmp_path / "result")
    assert_same(load_spectrum(tmp_path / "result"), s)
    assert os.listdir(tmp_path) == ["result"]


def test_versions_1_and_2_still_load():
    second = mixed_spectrum(measurements="forests", laplacian="normalized")
    assert_same(load_spectrum(VERSION_1.with_name("spectrum-v2.npz")), second)
    assert_same(load_spectrum(VERSION_1), mixed_spectrum())


@pytest.mark.parametrize("name", ["auto", "roots", "exact"])
def test_files_of_version_0_1_0_give_the_answers_that_it_gave(name, tmp_path):
    answers = json.loads(VERSION_1.with_name("spectrum-v1-answers.json").read_text())[name]
    old, t = load_spectrum(VERSION_1.with_name(f"spectrum-v1-{name}.npz")), answers.pop("t")
    old.save(tmp_path / "again")
    for s in old, load_spectrum(tmp_path / "again"):
        found = {
            "cdf": s.cdf(t),
            "band": s.cdf_interval(t),
            "band_at_99": s.cdf_interval(t, confidence=0.99),
            "count": s.count(0.3, t[2:]),
            "density": s.density(t),
            "eigenvalues": s.eigenvalues([0, 2, 17, -9, -1]),
            "heat_trace": s.heat_trace(t),
            "entropy": s.entropy(),
            "q_min": s.q_min,
        }
        assert (s.method, s.measurements, found.keys()) == (name, "", answers.keys())
        for key, value in found.items():
            np.testing.assert_allclose(value, answers[key], rtol=1e-12, err_msg=key)
        lower, upper = s.interval(Spectrum.entropy)
        assert lower <= answers["entropy"] + 1e-9 <= upper + 2e-9


def test_truncated_files_are_refused(tmp_path):
    data = VERSION_1.read_bytes()
    for size in range(0, len(data), 97):
        (tmp_path / "cut.npz").write_bytes(data[:size])
        with pytest.raises(ValueError, match=r"cut\.npz is damaged"):
            load_spectrum(tmp_path / "cut.npz")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"kforest_spectrum_version": 4}, "version 4.*upgrade"),
        ({"counts": [0, 3, 2, 6]}, "damaged.*counts must ascend"),
        ({"method": np.array({}, dtype=object)}, "damaged.*allow_pickle"),
    ],
)
def test_newer_inconsistent_and_pickled_files_are_refused(changes, words, tmp_path):
    with np.load(VERSION_1) as archive:
        np.savez(tmp_path / "other.npz", **dict(archive) | changes)
    with pytest.raises(ValueError, match=words):
        load_spectrum(tmp_path / "other.npz")


def test_another_archive_is_refused(tmp_path):
    np.savez(tmp_path / "graph.npz", data=[1])
    with pytest.raises(ValueError, match="not one written by"):
        load_spectrum(tmp_path / "graph.npz")


def test_an_interrupted_save_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupted(file, **arrays):
        file.write(b"half")
        raise KeyboardInterrupt

    (tmp_path / "old").write_bytes(b"whole")
    monkeypatch.setattr(np, "savez", interrupted)
    with pytest.raises(KeyboardInterrupt):
        mixed_spectrum().save(tmp_path / "old")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"]


@pytest.mark.parametrize("name", ["missing/out.npz", "."])
def test_an_unwritable_path_is_refused_on_entry(name, tmp_path):
    with pytest.raises(OSError, match=tmp_path.name) as caught, atomic_write(tmp_path / name):
        pytest.fail("the work started")
    assert caught.value.filename == str(tmp_path / name)


@posix_only
def test_links_and_permissions_survive(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(mode=0o600)
    link.symlink_to(target)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"new", 0o600)


@posix_only
def test_a_pipe_is_written_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with atomic_write(tmp_path / "pipe") as file:
            file.write(b"through")
        assert reader.read() == b"through"
