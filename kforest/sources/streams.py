"""What the readers of files share: decoding, and staying open to Ctrl-C."""

import io
from collections.abc import Callable
from typing import BinaryIO

from kforest._support.waiting import interruptibly
from kforest.graph import Graph

_BRIEF = 1_000_000  # entries that any NumPy or SciPy call gets through in a blink


def as_text(stream: BinaryIO) -> io.TextIOWrapper:
    """Decode as UTF-8. Other bytes become escapes, so ids that differ in them stay distinct."""
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="backslashreplace")


def build(graph: Callable[[], Graph], *, n_entries: int) -> Graph:
    """Return ``graph()``, whose long array operations must not keep Ctrl-C waiting."""
    return graph() if n_entries < _BRIEF else interruptibly(graph)
