"""Approximate values of constants, such as the ends of a range. They pick floats and guide guesses.

No proof that a formula is defined, or that an inequality holds, rests on them.
"""

from __future__ import annotations

import functools
from fractions import Fraction
from typing import Any

from constructive.errors import InputError
from constructive.formula import Formula, sample
from constructive.formula.closed import CLOSED_OPS, arguments, is_call
from constructive.formula.special import Special
from constructive.formula.table import PRIMITIVES
from constructive.formula.tree import ARITHMETIC, fold
from constructive.runtime.multiprecision import MPMATH_LOCK, fraction

_PRECISIONS = (200, 400, 800, 1600, 3200)
_AGREEMENT = Fraction(1, 2**100)


def approximate(constant: Formula) -> Fraction:
    """The constant itself if it is rational, else to about 100 bits or more (53 with a root or an integral)."""
    return constant.value if constant.op == "number" else _irrational(constant)


@functools.lru_cache(maxsize=256)
def _irrational(constant: Formula) -> Fraction:
    """Terms may cancel, so the precision is doubled until that changes little."""
    value = _computed(constant, _PRECISIONS[0])
    for precision in _PRECISIONS[1:]:
        try:
            better = _computed(constant, precision)
        except InputError:  # Rounding can push an argument just out of its function's domain.
            break
        if abs(better - value) <= _AGREEMENT * abs(better):
            break
        value = better
    return value


def _computed(constant: Formula, precision: int) -> Fraction:
    import mpmath

    mp = mpmath.MPContext()
    mp.prec = precision
    operations = ARITHMETIC | {"min": min, "max": max, "pow": mp.power, "pi": lambda: +mp.pi}

    def rule(node: Formula, *args: Any) -> Any:
        if node.op in ("number", "power"):
            value = mp.mpf(node.value.numerator) / node.value.denominator
            result = args[0] ** value if args else value
        elif node.op == "special":
            result = _special(mp, node.value, *args)
        elif is_call(node):
            result = _of_the_library(mp, node.value.name, *args[-len(arguments(node)) :])
        elif node.op in CLOSED_OPS or node.op == "step":
            result = mp.mpf(float(sample(node, {})))
        elif node.op in operations:
            result = operations[node.op](*args)
        else:
            special = PRIMITIVES[node.op].in_mpmath
            result = special(mp, *args) if special else getattr(mp, node.op)(*args)
        if not isinstance(result, mp.mpf) or not abs(result) < 2**1100:
            raise InputError(f"{constant} is not a finite real number")
        return result

    try:
        with MPMATH_LOCK:
            result = fold([constant], rule)[0]
    except ZeroDivisionError:
        raise InputError(f"{constant} divides by zero") from None
    except ValueError:  # mpmath's word for a pole
        raise InputError(f"{constant} is not a finite real number") from None
    return fraction(mp.chop(result, mp.ldexp(1, -1100))._mpf_)


def _special(mp: Any, special: Special, u: Any) -> Any:
    if special.family == "lgamma":
        return mp.psi(special.order - 1, u) if special.order else mp.loggamma(u)
    if special.family == "K":
        return mp.ellipk(u)
    return (mp.besselj if special.family == "J" else mp.besseli)(special.order, u)


def _of_the_library(mp: Any, name: str, *args: Any) -> Any:
    if name == "ndtri":
        return mp.sqrt(2) * mp.erfinv(2 * args[0] - 1)
    return getattr(mp, name)(*args)
