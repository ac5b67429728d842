"""Write a file so that it is either replaced whole or left as it was."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` if the block ends without an error.

    A path that cannot be written raises `OSError` on entry, before any work is done.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        # A pipe or a device has no contents to protect, and must not be replaced by a file.
        with open(path, "wb") as file:
            yield file
        return

    target = Path(os.path.realpath(path))
    draft = target.with_name(f".kforest-{os.urandom(8).hex()}.tmp")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with draft.open("wb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
