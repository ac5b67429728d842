"""Refuse work that cannot fit in memory, before anything is allocated."""

import contextlib
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# Asking the system takes longer than a small call does, and this much is always there.
_NEGLIGIBLE_BYTES = 2**24
_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def require_memory(n_bytes: float, purpose: str) -> None:
    """Raise MemoryError if `purpose`, a noun phrase, needs more than this process may use."""
    if n_bytes > _NEGLIGIBLE_BYTES and n_bytes > (limit := _memory_limit()):
        raise MemoryError(
            f"{purpose} needs about {n_bytes / 1e9:,.2f} GB of memory, "
            f"and at most {limit / 1e9:,.2f} GB is available"
        )


def has_memory(n_bytes: float) -> bool:
    """Whether optional work fits, with as much again for what the process already holds."""
    return n_bytes <= _NEGLIGIBLE_BYTES or n_bytes <= _memory_limit() / 2


def _memory_limit() -> float:
    """The least of physical memory, the control groups' quotas and the address space left."""
    if sys.platform == "win32":  # Windows does not overcommit: the allocation itself fails at once
        return math.inf
    import resource

    page = os.sysconf("SC_PAGE_SIZE")
    limits = [page * os.sysconf("SC_PHYS_PAGES"), *_cgroup_quotas()]
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        limits.append(address_space - page * (_first_number("/proc/self/statm") or 0))
    return min(limit for limit in limits if limit is not None)


def _cgroup_quotas() -> Iterator[int | None]:
    """The quota of this process's control group and of each above it, in versions 1 and 2.

    A container may see its own group at the top, and no folder for the path that it is told.
    """
    with contextlib.suppress(OSError):
        for line in _MEMBERSHIPS.read_text(errors="surrogateescape").splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                name = "memory.limit_in_bytes" if controllers else "memory.max"
                group = PurePosixPath(path.lstrip("/"))
                for folder in group, *group.parents:
                    yield _first_number(_CGROUPS / controllers / folder / name)


def _first_number(path: str | Path) -> int | None:
    """The number that opens one of Linux's status files, if there is one."""
    with contextlib.suppress(OSError, ValueError):
        return int(Path(path).read_text().split()[0])
    return None
