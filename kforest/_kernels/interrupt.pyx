"""Let a running kernel be stopped: by Ctrl-C in the main thread, by a flag in the others."""

from contextvars import ContextVar

from cpython.exc cimport PyErr_CheckSignals


class Cancellation:
    """Once `requested` is set, the kernels of the tasks run through it raise at their next poll."""

    requested = False

    def run(self, task, *arguments):
        token = _current.set(self)
        try:
            poll()
            return task(*arguments)
        finally:
            _current.reset(token)


_current = ContextVar("cancellation", default=Cancellation())


def check_interrupt():
    """`poll`, for a long loop in Python."""
    poll()


cdef int poll() except -1 nogil:
    with gil:
        PyErr_CheckSignals()
        if _current.get().requested:
            raise InterruptedError("the call that started this task has ended")
    return 0
