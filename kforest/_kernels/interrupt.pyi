from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T")

class Cancellation:
    requested: bool
    def run(self, task: Callable[..., _T], *arguments: object) -> _T: ...

def check_interrupt() -> None: ...
