"""Memory quotas, and the limit on BLAS's threads."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from kforest._support import memory
from kforest._support.blas import load_scipy_solvers, one_blas_thread

QUOTA = 10**8


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no control groups")
@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        ("0::/", {"memory.max": QUOTA}),
        ("0::/job/step/task", {"job/memory.max": QUOTA, "job/step/task/memory.max": "max"}),
        (
            "0::/user.slice/a:b",
            {"user.slice/memory.max": 9 * QUOTA, "user.slice/a:b/memory.max": QUOTA},
        ),
        ("5:cpu:/other\n4:memory:/job/step\n0::/", {"memory/job/memory.limit_in_bytes": QUOTA}),
        ("4:memory:/docker/1f3a", {"memory/memory.limit_in_bytes": QUOTA}),
    ],
)
def test_the_least_quota_of_the_groups_above_the_process_counts(
    tmp_path, monkeypatch, memberships, files
):
    others = {"cgroup": memberships, "other/memory.max": 1, "memory/other/memory.limit_in_bytes": 1}
    for name, content in (files | others).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    memory.require_memory(QUOTA, "this")
    with pytest.raises(MemoryError, match=r"at most 0\.10 GB"):
        memory.require_memory(QUOTA + 1, "this")


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_gets_its_threads_back_when_the_first_of_two_threads_ends_first():
    load_scipy_solvers()
    with ThreadPoolExecutor(1) as setter:  # a limit is free to change once its thread has ended
        original = setter.submit(threadpool_limits, 2, "blas").result()
    before, first, second = blas_threads(), one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        during = other.submit(blas_threads).result()
        other.submit(second.__exit__, None, None, None).result()
        after = one.submit(blas_threads).result()
    with ThreadPoolExecutor(1) as setter:
        setter.submit(original.restore_original_limits).result()
    assert (during, after) == ({1}, before)
