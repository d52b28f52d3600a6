"""The arithmetics in which a network may be evaluated."""

from __future__ import annotations

from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from constructive.formula import Formula
from constructive.formula.sample import Array, nearest_float

Arithmetic = Literal["exact", "float64", "float32"]


class Format(NamedTuple):
    """A floating-point format of IEEE 754. Numbers below `safe` are far from overflow."""

    name: str
    unit_roundoff: Fraction
    least_normal: Fraction
    safe: int

    def holds(self, values: Array) -> bool:
        """Whether each value is exactly a number of this format."""
        with np.errstate(all="ignore"):
            return bool((values.astype(self.name, copy=False) == values).all())

    def rounds_well(self, values: Array) -> bool:
        """Whether each value is 0 or in the normal range, where it rounds to within the unit roundoff."""
        sizes = np.abs(values)
        return bool(((sizes == 0) | ((sizes >= float(self.least_normal)) & (sizes < float(self.safe)))).all())

    def holds_constant(self, constant: Formula) -> bool:
        nearest = nearest_float(constant.value) if constant.op == "number" else np.nan
        return bool(nearest == constant.value) and self.holds(np.array(nearest))


FORMATS = {
    "float64": Format("float64", Fraction(1, 2**53), Fraction(1, 2**1022), 2**1000),
    "float32": Format("float32", Fraction(1, 2**24), Fraction(1, 2**126), 2**120),
}
