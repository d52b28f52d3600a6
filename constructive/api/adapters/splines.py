"""SciPy's polynomials in pieces, such as a `CubicSpline`, as formulas in one variable."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from constructive import limits
from constructive.claims.domain import Domain
from constructive.errors import InputError
from constructive.formula import Formula, parse, variable
from constructive.formula.decimals import as_typed
from constructive.formula.pieces import Seam, joined
from constructive.formula.tree import ZERO

# SciPy's other classes of splines, and the way from each to one that can be used.
_ADVICE = {
    "BSpline": "convert it with PPoly.from_spline",
    "BPoly": "convert it with PPoly.from_bernstein_basis",
    "UnivariateSpline": "make it with PPoly.from_spline(splrep(x, y, s=s))",
    "interp1d": "use CubicSpline(xp, fp), or lambda x: np.interp(x, xp, fp)",
}


def is_spline(value: object) -> bool:
    """Whether it is of one of SciPy's classes of splines. Nobody can hold one without having imported them."""
    classes = sys.modules.get("scipy.interpolate")
    return classes is not None and isinstance(value, tuple(getattr(classes, name) for name in ("PPoly", *_ADVICE)))


def knot_range(spline: Any) -> tuple[float, float]:
    _require_usable(spline)
    return float(spline.x[0]), float(spline.x[-1])


def to_formulas(spline: Any, domain: Domain) -> Formula | list[Formula]:
    """A list if it has several outputs. Each number means the decimal that Python prints, as in a traced function."""
    _require_usable(spline)
    if len(domain) != 1:
        raise InputError(f"a spline has one variable, but the domain has {len(domain)}: {', '.join(domain)}")
    x, ((low, high),) = variable(domain.names[0]), domain.ranges.values()
    knots = list(map(_number, spline.x))
    if spline.extrapolate is not True and not knots[0].value <= low <= high <= knots[-1].value:
        raise InputError(
            f"this spline does not extrapolate its pieces: keep the domain within [{knots[0]}, {knots[-1]}]"
        )
    # As in SciPy, a knot belongs to the piece after it, and the first and the last piece have no outer end.
    first = sum(knot.value <= low for knot in knots[1:-1])
    last = sum(knot.value <= high for knot in knots[1:-1])
    if last - first >= limits.SPLINE_PIECES:
        raise InputError(f"the spline has more pieces on this domain than the limit of {limits.SPLINE_PIECES:,}")
    seams = [Seam("<", knot) for knot in knots[first + 1 : last + 1]]
    formulas = []
    for c in np.moveaxis(spline.c.reshape(*spline.c.shape[:2], -1), 2, 0):
        pieces = [_horner(c[:, i], _plus(x, -knots[i])) for i in range(first, last + 1)]
        formula = joined(x, pieces, seams)
        starts_anew = spline.extrapolate == "periodic" and high == knots[-1].value
        formulas.append(joined(x, [formula, _number(c[-1, 0])], [Seam("<", knots[-1])]) if starts_anew else formula)
    return formulas if spline.c.ndim > 2 else formulas[0]


def _require_usable(spline: Any) -> None:
    classes = sys.modules["scipy.interpolate"]
    if not isinstance(spline, classes.PPoly):
        advice = next(text for name, text in _ADVICE.items() if isinstance(spline, getattr(classes, name)))
        raise InputError(f"f can be a PPoly, not a {type(spline).__name__}: {advice}")
    if type(spline).__call__ is not classes.PPoly.__call__:
        raise InputError(f"{type(spline).__name__} has a __call__ of its own: give PPoly(f.c, f.x) if that is meant")
    if np.iscomplexobj(spline.c) or not np.isfinite(spline.c).all() or not np.isfinite(spline.x).all():
        raise InputError("the spline's knots and coefficients must be real and finite")
    if not (np.diff(spline.x) >= 0).all():
        raise InputError("the spline's knots must not decrease")


def _number(value: Any) -> Formula:
    return parse(as_typed(float(value), "a number of the spline"), ())


def _plus(u: Formula, constant: Formula) -> Formula:
    return u if constant is ZERO else u + constant if constant.value > 0 else u - -constant


def _horner(coefficients: Sequence[float], t: Formula) -> Formula:
    total, *others = map(_number, coefficients)
    for c in others:
        total = c if total is ZERO else _plus(total * t, c)
    return total
