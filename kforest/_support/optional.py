"""Import an optional dependency, or say how to install it."""

import importlib
from types import ModuleType


def require(module: str) -> ModuleType:
    """Import `module`, whose top-level package installs under its own name."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        message = f"this needs {package}, which is not installed: pip install {package}"
        raise ModuleNotFoundError(message, name=package) from None
