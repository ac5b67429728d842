"""The file format of a saved spectrum: a NumPy archive with one entry for each field."""

import dataclasses
import os
from typing import Any, TypeVar

import numpy as np

from kforest._support.atomic import atomic_write

T = TypeVar("T")

VERSION = 3
_ADDED_IN = {"measurements": 2}  # an older file leaves these fields at their defaults
_VERSION_ENTRY = "kforest_spectrum_version"


def write(path: str | os.PathLike[str], fields: dict[str, Any]) -> None:
    """Replace `path` by an archive of a spectrum's `fields`."""
    fields = {name: "" if x is None else x for name, x in fields.items()}  # None would be pickled
    with atomic_write(path) as file:
        np.savez(file, **{_VERSION_ENTRY: VERSION, **fields})


def read(path: str | os.PathLike[str], cls: type[T]) -> T:
    """Build a spectrum from the archive at `path`."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                version = archive[_VERSION_ENTRY].item() if _VERSION_ENTRY in archive else None
                if isinstance(version, int) and 1 <= version <= VERSION:
                    names = [field.name for field in dataclasses.fields(cls)]  # type: ignore[arg-type]
                    names = [name for name in names if _ADDED_IN.get(name, 1) <= version]
                    fields: dict[str, Any] = {name: archive[name][()] for name in names}
                    return cls(**fields)
        # zipfile, zlib and NumPy's header parser report damage through a dozen unrelated types.
        except Exception as error:
            raise ValueError(f"{path} is damaged, or is not a saved spectrum: {error}") from error
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this kforest reads up to version "
            f"{VERSION}: upgrade kforest to read it"
        )
    raise ValueError(f"{path} is a NumPy archive, but not one written by Spectrum.save")
