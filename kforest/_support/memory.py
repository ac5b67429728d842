"""Refuse work that cannot fit in memory, before anything is allocated."""

import contextlib
import math
import os
import sys
from pathlib import Path

# Asking the system takes longer than a small call does, and this much is always there.
_NEGLIGIBLE_BYTES = 2**24


def require_memory(n_bytes: float, purpose: str) -> None:
    """Raise MemoryError if `purpose`, a noun phrase, needs more than this process may use."""
    if n_bytes > _NEGLIGIBLE_BYTES and n_bytes > (limit := _memory_limit()):
        raise MemoryError(
            f"{purpose} needs about {n_bytes / 1e9:,.2f} GB of memory, "
            f"and at most {limit / 1e9:,.2f} GB is available"
        )


def has_memory(n_bytes: float) -> bool:
    return n_bytes <= _NEGLIGIBLE_BYTES or n_bytes <= _memory_limit() / 2


def _memory_limit() -> float:
    """The least of physical memory, a container's quota and the address space left."""
    if sys.platform == "win32":  # Windows does not overcommit: the allocation itself fails at once
        return math.inf
    import resource

    page = os.sysconf("SC_PAGE_SIZE")
    limits = [page * os.sysconf("SC_PHYS_PAGES"), _first_number("/sys/fs/cgroup/memory.max")]
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        limits.append(address_space - page * (_first_number("/proc/self/statm") or 0))
    return min(limit for limit in limits if limit is not None)


def _first_number(path: str) -> int | None:
    """The number that opens one of Linux's status files, if there is one."""
    with contextlib.suppress(OSError, ValueError):
        return int(Path(path).read_text().split()[0])
    return None
