"""The command that encloses a norm."""

from __future__ import annotations

import math
from typing import Annotated, Any

from typer import Argument, Option

import constructive as cn
from constructive.cli.console import progress, reporting
from constructive.cli.facts import problem_fields
from constructive.cli.options import AsJson, Ranges, Timeout, Where, domain_of, time_left
from constructive.errors import InputError
from constructive.runtime.budget import Deadline, watching
from constructive.runtime.multiprecision import MPMATH_LOCK


def norm(
    formula: Annotated[str, Argument(metavar="FORMULA")],
    kind: Annotated[str, Option(metavar="K", help="sup of |f|, inf of |f|, or rms.")] = "sup",
    ranges: Ranges = None,
    where: Where = None,
    rtol: Annotated[float, Option(metavar="R", help="The enclosure's relative width.")] = 1e-6,
    atol: Annotated[float, Option(metavar="A", help="Or its width, for a norm that may be 0.")] = 0,
    timeout: Timeout = 60,
    as_json: AsJson = False,
) -> None:
    """Enclose a norm of a formula, at any precision."""
    with reporting(as_json) as report:
        deadline = Deadline.after(timeout)
        if kind not in ("sup", "inf", "rms"):
            raise InputError(f"--kind must be sup, inf or rms, not {kind}")
        from msgspec import Raw  # a JSON number with all its digits

        from constructive.api.adapters import problem_of
        from constructive.claims.describe import problem_facts
        from constructive.formula.decimals import text_above, text_below

        with watching(deadline):
            problem = problem_of(formula.strip(), domain_of(ranges), where)
        with progress("enclosing"):
            enclose = getattr(cn, f"{kind}_norm")
            found = enclose(problem.function, problem.domain, rtol=rtol, atol=atol, timeout=time_left(deadline))
        digits = _digits(found.lower, found.upper, rtol, atol)
        lower, upper = text_below(found.lower, digits), text_above(found.upper, digits)
        report.add(problem_facts(problem), status="proved", kind=kind, **problem_fields(problem))
        report.add([(f"{kind} norm", f"[{lower}, {upper}]")], lower=Raw(lower), upper=Raw(upper))


def _digits(lower: Any, upper: Any, rtol: float, atol: float) -> int:
    """So many that rounding outward hardly widens the enclosure."""
    import mpmath

    width = max(rtol * upper, atol, upper - lower)
    with MPMATH_LOCK:
        return max(4, math.ceil(mpmath.log10(upper / width)) + 4) if upper > 0 and width > 0 else 17
