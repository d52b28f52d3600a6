"""A proved table as the body of a C function of t, without a branch."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from constructive.exchange.table import Table

Define = Callable[[str, ArrayLike], str]  # makes a constant array with a label, and returns its name
Spell = Callable[[float], str]

_MOST_REPEATS = 4  # of the rows, on average, in a table with an even grid


def look_up(table: Table, define: Define, spell: Spell) -> list[str]:
    """Find the piece by exact steps, and apply Horner's rule."""
    edges, rows = table.edges, table.rows
    lines = [
        "/* Only an input outside the domain can lead outside the table. */",
        f"const $T u = ${{name}}__below(${{name}}__above(t, {spell(edges[0])}), {spell(edges[-1])});",
    ]
    if grid := _even_grid(table):
        width, cells = grid
        rows = rows[np.searchsorted(edges[1:-1], np.array(cells) * width, "right")]
        lines += [
            f"const int32_t near = (int32_t)(u * {spell(1 / width)});",
            f"const int32_t i = near - (u < ($T)near * {spell(width)}) - ({cells[0]});",
        ]
    else:
        # Past the last piece the starts repeat, and so do the rows.
        steps = (len(rows) - 1).bit_length()
        pieces = np.minimum(np.arange(2**steps), len(rows) - 1)
        starts, rows = define("starts", edges[pieces]) if steps else "", rows[pieces]
        lines += ["int32_t i = 0;", *(f"i += {2**k} * (u >= {starts}[i + {2**k}]);" for k in reversed(range(steps)))]
    centre, scale, first, *others = (
        spell(column[0]) if (column == column[0]).all() else define("pieces", column) + "[i]" for column in rows.T
    )
    if others:
        lines.append(f"const $T s = (u - {centre}) * {scale};")
    lines += [f"$T sum = {first};", *(f"sum = sum * s + {coefficient};" for coefficient in others)]
    return [*lines, "(void)i, (void)u;", "return sum;"]


def _even_grid(table: Table) -> tuple[float, range] | None:
    """A power of two w, and few whole numbers k, such that each float of the table from kw to below (k + 1)w is in
    one piece."""
    low, *inner, high = map(Fraction, table.edges.tolist())
    width = Fraction(2) ** math.frexp(high - low)[1]
    while 2**-100 < width < 2**100 and (high - low) / width <= _MOST_REPEATS * len(table.pieces):
        cells = range(math.floor(low / width), math.floor(high / width) + 1)
        if all(edge % width == 0 for edge in inner) and max(-cells[0], cells[-1]) < 2**22:
            return float(width), cells
        width /= 2
    return None
