"""The files that the command writes."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from kforest._support.atomic import atomic_write
from kforest._support.optional import require
from kforest.cli.report import Table, subject
from kforest.spectrum import Spectrum

DATA_FORMATS = "npz", "csv"


class _Rehearsal(Exception):
    """Abandons a write that was begun only to see whether it can be."""


def plot_formats() -> Sequence[str]:
    return list(require("matplotlib.backend_bases").FigureCanvasBase.get_supported_filetypes())


def check(path: Path, formats: Sequence[str], inputs: Mapping[str, str | None]) -> None:
    """Refuse a file that could not be written, or that is one of the `inputs`."""
    if _format(path) not in formats:
        raise ValueError(f"{path}: the name must end in one of .{', .'.join(formats)}")
    for name, source in inputs.items():
        if source and path.exists() and os.path.exists(source) and path.samefile(source):
            raise ValueError(f"{path}: writing there would overwrite the {name}")
    with contextlib.suppress(_Rehearsal), atomic_write(path):
        raise _Rehearsal


def save(path: Path, spectrum: Spectrum, curves: Table) -> None:
    if _format(path) == "npz":
        spectrum.save(path)
        return
    rows = [list(curves), *np.column_stack(list(curves.values())).tolist()]
    with atomic_write(path) as file:
        file.writelines(f"{','.join(map(str, row))}\n".encode() for row in rows)


def plot(path: Path, spectrum: Spectrum, exact: Spectrum | None, *, title: str) -> None:
    # A bare Figure needs no display.
    figure = require("matplotlib.figure").Figure(figsize=(10, 4.2), layout="constrained")
    for ax, log in zip(figure.subplots(1, 2), (False, True), strict=True):
        spectrum.plot(ax, log=log, exact=exact)
    title = "".join(c if c.isprintable() else "?" for c in title)
    figure.suptitle(f"{title}: {subject(spectrum.laplacian)}", parse_math=False, usetex=False)
    with atomic_write(path) as file:
        figure.savefig(file, format=_format(path), dpi=150)


def _format(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")
