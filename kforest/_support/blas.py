"""Keep the BLAS libraries of NumPy and SciPy from hanging, and out of the samplers' way."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np

from kforest._support.memory import require_memory

_lock = threading.Lock()
_limit = ExitStack()
_n_holders = 0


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

    The limit holds for the whole process, so it is lifted when the last overlapping call ends.
    """
    global _n_holders
    with _lock:
        if _n_holders == 0:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _n_holders += 1
    try:
        yield
    finally:
        with _lock:
            _n_holders -= 1
            if _n_holders == 0:
                _limit.close()


@cache
def _controller() -> Any:
    load_scipy_solvers()
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
