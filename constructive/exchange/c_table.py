"""A proved table as the body of a C function of t, without a branch."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from constructive.claims.network import Array
from constructive.claims.table import Table

Define = Callable[[str, ArrayLike], str]  # makes a constant array with a label, and returns its name
Spell = Callable[[float], str]


def look_up(table: Table, define: Define, spell: Spell) -> list[str]:
    """Find the piece by exact steps, and apply Horner's rule."""
    edges, rows = table.edges, table.rows
    lines = [
        "/* Only an input outside the domain can lead outside the table. */",
        f"const $T u = ${{name}}__below(${{name}}__above(t, {spell(edges[0])}), {spell(edges[-1])});",
    ]
    if grid := table.grid:
        width, cells = grid
        rows = rows[np.searchsorted(edges[1:-1], np.array(cells) * width, "right")]
        lines += [
            f"const int32_t near = (int32_t)(u * {spell(1 / width)});",
            f"const int32_t cell = near - (u < ($T)near * {spell(width)}), i = cell - ({cells[0]});",
        ]
    else:
        # Past the last piece the starts repeat, and so do the rows.
        steps = (len(rows) - 1).bit_length()
        pieces = np.minimum(np.arange(2**steps), len(rows) - 1)
        starts, rows = define("starts", edges[pieces]) if steps else "", rows[pieces]
        lines += ["int32_t i = 0;", *(f"i += {2**k} * (u >= {starts}[i + {2**k}]);" for k in reversed(range(steps)))]

    def entry(column: Array) -> str:
        return spell(column[0]) if (column == column[0]).all() else define("pieces", column) + "[i]"

    first, *others = map(entry, rows.T[2:])
    if others:
        centre = f"(($T)cell + 0.5$f) * {spell(grid.width)}" if grid and table.is_even else entry(rows[:, 0])
        lines.append(f"const $T s = (u - {centre}) * {entry(rows[:, 1])};")
    lines += [f"$T sum = {first};", *(f"sum = sum * s + {coefficient};" for coefficient in others)]
    return [*lines, "(void)i, (void)u;", "return sum;"]
