"""The benchmarks' runner reports a part that fails, and goes on."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("tabulate")

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"

# Each takes the place of the real part of that name.
PARTS = {
    "files": "import os; os._exit(3)",
    "peers": """
from benchmarks.harness import Table
def rows():
    yield {"cell": "before"}
    import a_peer_that_is_not_installed
def tables(settings):
    yield Table("First.", rows())
    yield Table("Second.", [{"cell": "after"}])
""",
    "small": """
from benchmarks.harness import Table
def tables(settings):
    yield Table("Sound.", [{"cell": "whole"}])
""",
}


@pytest.fixture
def bench(tmp_path):
    shutil.copytree(BENCHMARKS, tmp_path / "benchmarks")
    for name, source in PARTS.items():
        (tmp_path / "benchmarks" / f"{name}.py").write_text(source)
    return lambda *names: subprocess.run(
        [sys.executable, "-m", "benchmarks", *names],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )


def test_a_sound_part_succeeds(bench):
    done = bench("small")
    assert (done.returncode, done.stderr) == (0, "")
    assert "small took" in done.stdout


def test_failures_cost_no_other_table(bench, tmp_path):
    done = bench("files", "peers", "small")
    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        "FAILED files: its process crashed or was killed",
        "FAILED peers: ModuleNotFoundError: No module named 'a_peer_that_is_not_installed'",
    ]
    saved = {path.stem: path.read_text() for path in tmp_path.glob("build/bench/*.rst")}
    assert all(word in saved["peers"] for word in ("before", "Failed", "after"))
    assert "whole" in saved["small"]
