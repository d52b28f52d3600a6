"""|G − f| < eps + rtol·|f| as inequalities, where G is exact or is computed in floating point."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.inequality import Inequality
from constructive.claims.network import ShallowNetwork
from constructive.claims.relative_allowance import envelope, has_relative_allowance
from constructive.claims.rounding import as_computed
from constructive.errors import InputError
from constructive.formula import Formula, number
from constructive.formula.decimals import positive
from constructive.formula.printer import number_text
from constructive.formula.tree import apply


def tolerances(eps: Sequence[Any], rtol: Sequence[Any]) -> tuple[tuple[Fraction, ...], tuple[Fraction, ...]]:
    """The exact eps and rtol of each output, of which one may be 0 or None. `rtol` is empty if no output has one."""
    relative = tuple(Fraction(0) if _is_nothing(value) else positive(value, "rtol") for value in rtol)
    if max(relative, default=0) >= 1:
        raise InputError(f"rtol must be below 1, not {number_text(max(relative))}: for 1% of |f|, write 0.01")
    if len(eps) != len(relative):
        raise InputError(f"eps and rtol need one entry for each of the {len(rtol)} outputs")
    absolute = []
    for value, r in zip(eps, relative, strict=True):
        if value is None and not r:
            raise InputError("give eps, rtol or both: the error is to stay below eps + rtol*|f|")
        absolute.append(Fraction(0) if r and _is_nothing(value) else positive(value, "eps"))
    return tuple(absolute), relative if any(relative) else ()


def _is_nothing(value: Any) -> bool:
    return value is None or re.fullmatch(r"[+-]?(0+\.?0*|\.0+)(e[+-]?[0-9]+)?", str(value).strip().lower()) is not None


class Output(NamedTuple):
    """Every value that one output of a network may take lies between below − allowance and above + allowance.

    `below` and `above` differ only for an output that has a relative tolerance.
    """

    below: Formula
    above: Formula
    allowance: Fraction = Fraction(0)

    def absolute(self, f: Formula, limit: Fraction, strict: bool) -> Inequality:
        """The error is at most the limit, or below it."""
        if self.below is not self.above:
            raise ValueError("an absolute error needs one expression for both sides")
        return Inequality(self.above - f, limit - self.allowance, two_sided=True, strict=strict)

    def relative(self, f: Formula, eps: Fraction, rtol: Fraction) -> tuple[Inequality, ...]:
        """The error is below eps + rtol·|f|. Unlike a quotient, these sums keep the fast model of a first layer."""
        share = number(rtol) * apply("abs", f)
        errors = self.above - f, f - self.below
        return tuple(Inequality(error - share, eps - self.allowance, strict=True) for error in errors)


def within_tolerance(
    outputs: Sequence[Output], formulas: Sequence[Formula], eps: Sequence[Fraction], rtol: Sequence[Fraction]
) -> tuple[Inequality, ...]:
    """|G − f| < eps + rtol·|f|: one inequality for each output, and after those a second for each that has an rtol."""
    parts = zip(outputs, formulas, eps, rtol or [Fraction(0)] * len(eps), strict=True)
    sides = [output.relative(f, e, r) if r else (output.absolute(f, e, strict=True),) for output, f, e, r in parts]
    return *(first for first, *_ in sides), *(second for _, *rest in sides for second in rest)


def exact_outputs(network: Approximant, names: Sequence[str]) -> list[Output]:
    return [Output(g, g) for g in network.graph(names)]


def computed_outputs(
    network: Approximant,
    names: Sequence[str],
    rtol: Sequence[Fraction],
    arithmetic: Arithmetic,
    allowances: Callable[[], Sequence[Fraction]],
    allowance_network: Callable[[ShallowNetwork], ShallowNetwork],
) -> list[Output]:
    """The outputs in that arithmetic, by the rule that proofs/evaluation.md has for each; or raise NotEvaluable.

    Each engine brings its own allowances, absolute and relative. `rtol` is empty if no output has one.
    """
    graphs = network.graph(names)
    if arithmetic == "exact" or not network.has_allowance:
        return [Output(g, g) for g in as_computed(graphs, arithmetic, rounds_data=True)]
    if not (rtol and has_relative_allowance(network)):
        return list(map(Output, graphs, graphs, allowances()))
    below, above = envelope(network, allowance_network(network))
    outputs = list(map(Output, below.graph(names), above.graph(names)))
    if not all(rtol):
        absolute = map(Output, graphs, graphs, allowances())
        outputs = [first if r else second for r, first, second in zip(rtol, outputs, absolute, strict=True)]
    return outputs
