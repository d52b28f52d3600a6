"""The command that finds a best polynomial."""

from __future__ import annotations

import math
from decimal import Context, Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated

from typer import Option

import constructive as cn
from constructive.cli.console import progress, reporting
from constructive.cli.facts import problem_fields
from constructive.cli.options import AsJson, OneFormula, Ranges, Timeout, Where, domain_of, formulas_of, time_left
from constructive.errors import InputError
from constructive.runtime.budget import Deadline
from constructive.runtime.display import Facts

if TYPE_CHECKING:
    from constructive.theory import BestPolynomial

_LEAST_DIGITS = 17  # tell any two float64 numbers apart


def polynomial(
    formula: OneFormula,
    degree: Annotated[str, Option(metavar="N", help="The degree, or a list of the only powers to use, as in 1,3,5.")],
    ranges: Ranges = None,
    where: Where = None,
    weight: Annotated[
        str | None, Option(metavar="W", help='A formula that multiplies the error. "1/f" gives the relative error.')
    ] = None,
    rtol: Annotated[
        float, Option(metavar="R", help="How far apart the bounds on the least error may be, relative to it.")
    ] = 1e-6,
    atol: Annotated[
        float, Option(metavar="A", help="How far apart they may be in any case. Give it if the error may be 0.")
    ] = 0,
    timeout: Timeout = 60,
    as_json: AsJson = False,
) -> None:
    """Find the best polynomial of a degree, and bound its error.

    The bounds are for exact arithmetic. For code whose bound includes its rounding, use build --method polynomial.
    """
    with reporting(as_json) as report:
        deadline = Deadline.after(timeout)
        (formula,) = formulas_of([formula])
        from msgspec import Raw  # a JSON number with all its digits

        from constructive.formula.decimals import text_above, text_below

        with progress("searching"):
            best = cn.best_polynomial(
                formula,
                _degree_of(degree),
                domain_of(ranges),
                weight=weight and weight.strip(),
                where=where,
                rtol=rtol,
                atol=atol,
                timeout=time_left(deadline),
            )
        digits = _digits(best, max(Fraction(rtol) * best.error.ends[1], Fraction(atol)))
        report.add(
            [*best.facts(), *_coefficient_facts(best, digits)],
            status="proved",
            **problem_fields(best.problem),
            weight=best.weight,
            degree=best.degree,
            powers=best.powers,
            lower=Raw(text_below(best.lower, digits)),
            upper=Raw(text_above(best.upper, digits)),
            # Decimal, unlike str, takes an integer of any length.
            coefficients=[f"{Decimal(c.numerator)}/{Decimal(c.denominator)}" for c in best.coefficients],
        )


def _degree_of(text: str) -> int | list[int]:
    try:
        return [int(power) for power in text.strip().removesuffix(",").split(",")] if "," in text else int(text)
    except ValueError:
        raise InputError(f"--degree takes a whole number, or powers such as 1,3,5, not {text.strip()!r}") from None


def _digits(best: BestPolynomial, width: Fraction) -> int:
    """So many that rounding the coefficients moves the polynomial by less than the width, however they cancel."""
    domain = best.problem.domain
    reach = Fraction(max(abs(domain.low[0]), abs(domain.high[0])))
    size = sum(abs(c) * reach**power for power, c in enumerate(best.coefficients))
    ratio = math.ceil(max(size, best.error.ends[1]) / width) if width else 1
    return max(_LEAST_DIGITS, math.ceil(ratio.bit_length() * math.log10(2)) + 2)


def _coefficient_facts(best: BestPolynomial, digits: int) -> Facts:
    name, context = best.problem.domain.names[0], Context(prec=digits)
    facts = [
        (f"{name}^{power}", f"{context.divide(c.numerator, c.denominator): g}")
        for power, c in enumerate(best.coefficients)
        if power in best.powers
    ]
    return [
        *facts,
        ("note", f"the error is that of the exact coefficients, which --json gives; these have {digits} digits"),
    ]
