"""Read numbers whose decimal mark may be a point or a comma."""

import re
from collections.abc import Sequence

import numpy as np

from kforest._support.typing import FloatArray
from kforest.sources.edges import RowError
from kforest.sources.tables.cells import is_number

_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUP_DIGITS = 3  # a longer run of digits shows that thousands are not marked
_ADVICE = "write the weights without thousands separators"


class Numerals:
    """The first cells that hold a mark decide what it means in the whole file."""

    def __init__(self, delimiter: str, mark: str | None = None) -> None:
        self.delimiter, self.mark = delimiter, mark

    def parse(self, cells: Sequence[str]) -> FloatArray:
        self.mark = self.mark or self._find_mark(cells)
        # Beside decimal commas a point can only group thousands, so it is made to fail.
        swapped = (cell.replace(".", "'").replace(",", ".") for cell in cells)
        values: list[float] = []
        try:
            values.extend(map(float, swapped if self.mark == "," else cells))
        except ValueError:
            cell = cells[len(values)]
            hint = f"; {_ADVICE}, and with one decimal mark" if is_number(cell) else ""
            raise RowError(len(values), f"the weight {cell!r} is not a number{hint}") from None
        return np.array(values)

    def _find_mark(self, cells: Sequence[str]) -> str | None:
        """The decimal mark, if a cell has one. Cells that all look like 1.234 may be in doubt."""
        marked = [cell for cell in cells if "." in cell or "," in cell]
        if not marked:
            return None
        mark = "," if "," in marked[0] else "."
        digits = {len(cell) for cell in cells if cell.isdecimal()}
        if max(digits, default=0) > _GROUP_DIGITS or not all(map(_GROUPED.fullmatch, marked)):
            return mark
        is_foreign = (mark == ",") != (self.delimiter == ";")  # decimal commas go with semicolons
        # A program that pads 1.2 to 1.200 would have padded 950 too.
        is_half_padded = digits and any(cell.endswith("0") for cell in marked)
        may_be_counts = _GROUP_DIGITS in digits and self.delimiter != ","  # 950 beside 1.234
        if is_foreign or is_half_padded or may_be_counts:
            raise RowError(
                cells.index(marked[0]),
                f"the {mark!r} in {marked[0]} could mark decimals or thousands; "
                f"{_ADVICE}, or one of them with a fourth decimal",
            )
        return mark
