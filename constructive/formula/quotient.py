"""A quotient in one variable that is continued through its points of 0/0 (proofs/limits.md)."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from fractions import Fraction

from constructive.formula.derivative import NoDerivative, derivative, hold_jumps, times
from constructive.formula.exact import Singular, expand
from constructive.formula.printer import brief, number_text
from constructive.formula.tree import Formula, number, substitute, variable, walk

HIGHEST_ORDER = 128  # of a zero; its factorial must be a float
MOST_NODES = 20_000  # of a derivative


@dataclass(frozen=True)
class Zero:
    """At `at`, both parts of a quotient and their derivatives below `order` are exactly 0.

    `numerator` and `denominator` are the derivatives of that order; `guards` asks that they do not jump at `at`.
    """

    at: Fraction
    order: int
    numerator: Formula
    denominator: Formula


@dataclass(frozen=True)
class Whole:
    """A quotient whose zeros were divided out factor by factor. Each formula of `limits` is for its point."""

    quotient: Formula
    limits: tuple[tuple[Fraction, Formula], ...]


@dataclass(frozen=True)
class Quotient:
    """numerator/denominator, two formulas in one variable, with its limit as the value at each of `zeros`.

    If it only stands for one factor of the quotient that was typed, `part_of` has that. No proof reads it.
    """

    numerator: Formula
    denominator: Formula
    variable: str
    zeros: tuple[Zero, ...]
    part_of: Whole | None = None

    def at(self, u: Formula) -> Formula:
        """The plain quotient, with u for its variable."""
        plain = Formula("div", (self.numerator, self.denominator))
        return plain if u is variable(self.variable) else substitute(plain, {self.variable: u})

    def differentiated(self) -> Quotient:
        """The derivative, continued through the same points. Raise NoDerivative if that cannot be shown."""
        return _differentiated(self)


@functools.lru_cache(maxsize=256)
def _differentiated(quotient: Quotient) -> Quotient:
    """(N/Dᵐ)′ = (N′D − mND′)/Dᵐ⁺¹, so the order of a zero grows by that of D at each step, and does not double."""
    top, base, name = quotient.numerator, quotient.denominator, quotient.variable
    power = Fraction(1)
    if base.op == "power" and base.value.denominator == 1 and base.value > 0:
        base, power = base.args[0], base.value
    top = times(derivative(top, name), base) - times(times(number(power), top), derivative(base, name))
    bottom = base ** (power + 1)
    zeros = []
    for old in quotient.zeros:
        zero = common_zero(top, bottom, name, old.at, min(2 * old.order, HIGHEST_ORDER))
        if zero is None:
            shown = brief(quotient.numerator / quotient.denominator)
            raise NoDerivative(f"cannot show that {shown} has a derivative at {name} = {number_text(old.at)}")
        zeros.append(zero)
    return Quotient(top, bottom, name, tuple(zeros))


def common_zero(top: Formula, bottom: Formula, name: str, at: Fraction, highest_order: int) -> Zero | None:
    """The point as a `Zero`, if exact algebra shows that the top vanishes there as fast as the bottom does."""
    point = {name: number(at)}
    try:
        for order in range(highest_order + 1):
            below, above = expand(bottom, point), expand(top, point)
            if below:
                # The guards can rule out a jump at the point only if a walk comes to its switch.
                may_jump_unseen = hold_jumps(node for node in walk([top, bottom]) if node.variables)
                return Zero(at, order, top, bottom) if order and not may_jump_unseen else None
            if above or len(walk([top, bottom])) > MOST_NODES:
                return None
            top, bottom = derivative(top, name), derivative(bottom, name)
    except (Singular, NoDerivative):
        pass
    return None
