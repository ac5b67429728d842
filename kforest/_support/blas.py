"""Keep the BLAS libraries of NumPy and SciPy from hanging, and out of the samplers' way."""

import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np

from kforest._support.memory import require_memory

_lock = threading.Lock()
_calls: Counter[int] = Counter()  # by thread, as are the limits
_limits: defaultdict[int, ExitStack] = defaultdict(ExitStack)
_shared_limit = ExitStack()


def load_scipy_solvers() -> None:
    """Import SciPy's linear algebra with care: its BLAS hangs if it starts short of memory."""
    if "scipy.linalg" not in sys.modules:
        require_memory(2**28, "loading SciPy's linear algebra")
        from scipy.linalg import cholesky

        # Each BLAS maps its work space at its first call, and keeps it.
        cholesky(np.linalg.cholesky(np.eye(2)))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """On small matrices BLAS's threads gain nothing, and then spin on the cores that sample.

    A limit can be lifted only by the thread that set it. OpenBLAS has one for the whole process,
    so a thread of its own holds that until the last overlapping call ends. MKL and OpenMP have
    one for each thread, so the caller sets its own as well.
    """
    caller = threading.get_ident()
    try:
        with _lock:
            _calls[caller] += 1
            if _calls.total() == 1:
                _start_holding(_controller())
            if _calls[caller] == 1:
                _limits[caller].enter_context(_controller().limit(limits=1, user_api="blas"))
        yield
    finally:
        with _lock:
            _calls[caller] -= 1
            if not _calls[caller]:
                del _calls[caller]
                _limits.pop(caller, ExitStack()).close()
            if not _calls:
                _shared_limit.close()


def _start_holding(controller: Any) -> None:
    """Hold the limit in a new thread, until `_shared_limit` is closed."""
    limited, released = threading.Event(), threading.Event()

    def hold() -> None:
        try:
            with controller.limit(limits=1, user_api="blas"):
                limited.set()
                released.wait()
        finally:
            limited.set()

    holder = threading.Thread(target=hold, name="kforest-blas", daemon=True)
    try:
        holder.start()
        _shared_limit.callback(holder.join)
    finally:
        _shared_limit.callback(released.set)
    limited.wait()


@cache
def _controller() -> Any:
    load_scipy_solvers()
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
