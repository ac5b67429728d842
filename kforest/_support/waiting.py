"""Keep Ctrl-C working during a long call that cannot be stopped, such as one into LAPACK."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def interruptibly(call: Callable[[], T], *, daemon: bool = True) -> T:
    """Return `call()`, run in a thread that Ctrl-C abandons. It must release the GIL.

    Unless that is a `daemon`, Python waits for it before it exits.
    """
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    Thread(target=work, daemon=daemon).start()
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()
