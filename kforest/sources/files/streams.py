"""What the readers of files share: decoding, errors, and staying open to Ctrl-C."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import BinaryIO

from kforest._support.waiting import interruptibly
from kforest.sources.reading import Reading

OPENING_BYTES = 2**16  # enough to see past the comments with which a format may open
_BRIEF = 1_000_000  # entries, on which no NumPy or SciPy call takes long enough to delay Ctrl-C


class LineError(ValueError):
    """A fault in one line of a file."""

    def __init__(self, number: int, fault: str) -> None:
        super().__init__(f"line {number}: {fault}")


@contextmanager
def parsing(format_name: str) -> Iterator[None]:
    """Parsers raise errors of many kinds on a damaged file; all mean the same to a user."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"cannot be read as {format_name}: {error}") from error


def as_text(stream: BinaryIO) -> io.TextIOWrapper:
    """Decode as UTF-8. Other bytes become escapes, so ids that differ in them stay distinct."""
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="backslashreplace")


def build(graph: Callable[[], Reading], *, n_entries: int) -> Reading:
    """Return ``graph()``, whose long array operations must not keep Ctrl-C waiting."""
    return graph() if n_entries < _BRIEF else interruptibly(partial(copy_context().run, graph))
