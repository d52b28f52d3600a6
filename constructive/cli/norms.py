"""The command that encloses a norm."""

from __future__ import annotations

import math
from typing import Annotated, Any

from typer import Option

import constructive as cn
from constructive.cli.console import progress, reporting
from constructive.cli.facts import problem_fields
from constructive.cli.options import (
    AsJson,
    Networks,
    OneFormula,
    Ranges,
    Timeout,
    Where,
    domain_of,
    formulas_of,
    networks_of,
    time_left,
)
from constructive.errors import InputError
from constructive.runtime.budget import Deadline, watching
from constructive.runtime.multiprecision import MPMATH_LOCK

_KINDS = {"sup": "sup_norm", "inf": "inf_norm", "rms": "rms_norm", "max": "maximum", "min": "minimum"}


def norm(
    formula: OneFormula,
    kind: Annotated[
        str,
        Option(
            metavar="K",
            help="sup or inf for the largest or least |f|, rms for the root mean square,"
            " max or min for the largest or least f.",
        ),
    ] = "sup",
    ranges: Ranges = None,
    where: Where = None,
    networks: Networks = None,
    rtol: Annotated[
        float, Option(metavar="R", help="How far apart the two bounds may be, relative to the value.")
    ] = 1e-6,
    atol: Annotated[
        float | None, Option(metavar="A", help="How far apart they may be in any case. Give it if the value may be 0.")
    ] = None,
    timeout: Timeout = 60,
    as_json: AsJson = False,
) -> None:
    """Bound a formula's norm, maximum or minimum from both sides."""
    with reporting(as_json) as report:
        deadline = Deadline.after(timeout)
        (formula,) = formulas_of([formula])
        if kind not in _KINDS:
            raise InputError(f"--kind must be sup, inf, rms, max or min, not {kind}")
        from msgspec import Raw  # a JSON number with all its digits

        from constructive.api.adapters import problem_of
        from constructive.api.adapters.named import setting_of
        from constructive.claims.describe import problem_facts
        from constructive.formula.decimals import text_above, text_below

        with watching(deadline):
            domain, named = setting_of(formula, domain_of(ranges), where, networks_of(networks))
            problem = problem_of(formula, domain, networks=named)
        tolerances = {"rtol": rtol} if atol is None else {"rtol": rtol, "atol": atol}
        with progress("enclosing"):
            enclose = getattr(cn, _KINDS[kind])
            found = enclose(problem.function, domain, networks=named, timeout=time_left(deadline), **tolerances)
        digits = _digits(max(abs(found.lower), abs(found.upper)), found.upper - found.lower, rtol, atol or 0)
        lower, upper = text_below(found.lower, digits), text_above(found.upper, digits)
        report.add(problem_facts(problem), status="proved", kind=kind, **problem_fields(problem))
        report.add([(_KINDS[kind].replace("_", " "), f"[{lower}, {upper}]")], lower=Raw(lower), upper=Raw(upper))
        if isinstance(found, cn.Extremum):
            report.add([("at", found.place)], point=found.point)


def _digits(size: Any, width: Any, rtol: float, atol: float) -> int:
    """So many that rounding outward hardly widens the enclosure."""
    import mpmath

    width = max(rtol * size, atol, width)
    with MPMATH_LOCK:
        return max(4, math.ceil(mpmath.log10(size / width)) + 4) if size > 0 and width > 0 else 17
