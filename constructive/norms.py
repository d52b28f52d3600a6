"""Enclosures of sup |f|, inf |f| and the root mean square: float64 first, then the checker's precision."""

from __future__ import annotations

import contextlib
import functools
import math
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal

import mpmath
import numpy as np

from constructive import check, enclose, prove
from constructive.adapters import problem_of
from constructive.budget import Deadline
from constructive.check.intervals import Interval, enclose_boxes, sqrt, to_mpf
from constructive.claim import require_fit
from constructive.decimals import text_above, text_below
from constructive.defined import require_defined
from constructive.errors import InputError, NotReached, OutOfTime
from constructive.formula import Formula, number
from constructive.formula.exact import Singular, expand
from constructive.formula.tree import apply
from constructive.network import AnyNetwork, Array
from constructive.problem import Problem

Kind = Literal["sup", "inf", "rms"]
Ranges = Mapping[Any, Any] | None

_FLOAT64_SHARE = 0.75  # of the time
_FLOAT64_RTOL = 2.0**-50  # below this, float64 is not tried


@dataclass(frozen=True, repr=False)
class Enclosure:
    """lower <= the value <= upper. Both are mpmath numbers that keep all their bits, whatever `mp.prec` is."""

    lower: Any
    upper: Any

    def __post_init__(self) -> None:
        for name, end in vars(self).items():
            if isinstance(end, float | int):
                vars(self)[name] = to_mpf(Interval.of(end, 1100).lo)
        if not self.lower <= self.upper:
            raise InputError(f"an enclosure needs lower <= upper, not {self.lower} and {self.upper}")

    def __str__(self) -> str:
        """Both ends rounded outward, with enough digits to show where they part."""
        gap = mpmath.fsub(self.upper, self.lower, prec=53)
        bits = mpmath.mag(self.upper) - mpmath.mag(gap) if gap and self.upper else 50
        digits = 3 + max(0, int(bits * math.log10(2)))
        return f"[{text_below(self.lower, digits)}, {text_above(self.upper, digits)}]"

    def __repr__(self) -> str:
        return f"<Enclosure {self}>"


def sup_norm(
    f: Any,
    domain: Ranges = None,
    *,
    where: Iterable[str] | str = (),
    rtol: float = 1e-6,
    atol: float = 0,
    timeout: float | None = 60,
) -> Enclosure:
    """Enclose the largest value of |f| on the domain, to a width of max(rtol·upper, atol); or raise NotReached."""
    deadline = Deadline.after(timeout)
    return enclose_norm("sup", problem_of(f, domain, where), None, rtol, atol, deadline)


def inf_norm(
    f: Any,
    domain: Ranges = None,
    *,
    where: Iterable[str] | str = (),
    rtol: float = 1e-6,
    atol: float = 0,
    timeout: float | None = 60,
) -> Enclosure:
    """As `sup_norm`, for the least value of |f|. It is exactly 0 if f is proved to change sign on a box."""
    deadline = Deadline.after(timeout)
    return enclose_norm("inf", problem_of(f, domain, where), None, rtol, atol, deadline)


def rms_norm(
    f: Any, domain: Ranges = None, *, rtol: float = 1e-6, atol: float = 0, timeout: float | None = 60
) -> Enclosure:
    """As `sup_norm`, for the root of the mean of f² over a box."""
    deadline = Deadline.after(timeout)
    return enclose_norm("rms", problem_of(f, domain, ()), None, rtol, atol, deadline)


def enclose_norm(
    kind: Kind, problem: Problem, network: AnyNetwork | None, rtol: float, atol: float, deadline: Deadline
) -> Enclosure:
    """Enclose a norm of G − f, or of f if there is no network, to a width of max(rtol·upper, atol)."""
    for name, value in (("rtol", rtol), ("atol", atol)):
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
            raise InputError(f"{name} must be a finite number >= 0, not {value!r}")
    if not (float(rtol) or float(atol)):
        raise InputError("rtol and atol cannot both be 0")
    if len(problem.formulas) > 1:
        raise InputError(f"a norm takes one formula, not {len(problem.formulas)}")
    if kind == "rms" and problem.domain.constraints:
        raise InputError("a root mean square is taken over a box, with no inequalities")
    if network is not None:
        require_fit(problem, network)
    # The margin pays for the rounding of the tolerances and of the ends.
    norm = _Norm(problem, network, min(float(rtol), 0.5) * 0.99, float(atol) * 0.99, deadline)
    try:
        norm.require_defined()
        return {"sup": norm.sup, "inf": norm.inf, "rms": norm.rms}[kind]()
    except OutOfTime:
        advice = "loosen rtol" + ("" if atol else ", or give atol if the value may be zero")
        raise OutOfTime(f"the time ran out before the {kind} norm was enclosed: allow more, {advice}") from None


@dataclass(frozen=True)
class _Norm:
    problem: Problem
    network: AnyNetwork | None
    rtol: float
    atol: float
    deadline: Deadline

    @functools.cached_property
    def difference(self) -> Formula:
        f = self.problem.formulas[0]
        return f if self.network is None else f - self.network.formulas(self.problem.domain.names)[0]

    def of(self, formula: Formula) -> Problem:
        return replace(self.problem, formulas=(formula,))

    def soon(self) -> Deadline:
        return self.deadline.within(self.deadline.left * _FLOAT64_SHARE)

    @functools.cached_property
    def points(self) -> Array:
        domain = self.problem.domain
        with np.errstate(all="ignore"):
            return domain.low + (domain.high - domain.low) * np.random.default_rng(0).random((256, len(domain)))

    @property
    def float64_may_do(self) -> bool:
        """A guess that saves time: whether rounding stays well within the tolerance at some points."""
        domain = self.problem.domain
        if self.network or domain.constraints or len(domain) > 2:
            return self.rtol >= _FLOAT64_RTOL or self.atol > 0
        box = {name: enclose.Interval(x, x) for name, x in zip(domain, self.points[:32].T, strict=True)}
        with np.errstate(all="ignore"):
            values = enclose.evaluate(self.difference, box)
            room = max(self.rtol * np.abs(values.hi).max(), self.atol)
            return bool(np.max(values.hi - values.lo) * 32 <= room < math.inf)

    def require_defined(self) -> None:
        try:
            prove.require_defined(self.problem, self.soon())
        except NotReached:
            require_defined(self.problem, enclose_boxes, self.deadline)
        if self.network is not None:
            check.allowance(self.problem.domain, self.network, "exact", self.deadline)  # the activation is defined

    def sup(self) -> Enclosure:
        if self.float64_may_do:
            with contextlib.suppress(NotReached):
                found = prove.maximise(self.problem, self.network, self.rtol, self.atol, self.soon()).outcome
                if found.status == "proved":
                    return Enclosure(found.lower[0], found.upper[0])
        return Enclosure(*check.maximise(self.of(self.difference), self.rtol, self.atol, self.deadline))

    def inf(self) -> Enclosure:
        """The least |f| is minus the largest −|f|."""
        domain, points = self.problem.domain, self.points
        values = self.problem.sample(points)[:, 0] - (self.network(points).ravel() if self.network else 0)
        values = np.nan_to_num(values, nan=0.0)
        signs = {self.sign_at(map(Fraction, points[i].tolist())) for i in (values.argmin(), values.argmax())}
        if not domain.constraints:
            if signs >= {-1, 1}:
                return Enclosure(0, 0)
            # On a box, inf |f| is the larger of 0 and the least value of ±f, by the sign that f has somewhere.
            side = 1 if 1 in signs else -1 if -1 in signs else None
        else:
            side = None
        lowered = self.difference * -side if side else -apply("abs", self.difference)
        found, rtol = None, self.rtol / 2
        if self.float64_may_do:
            with contextlib.suppress(NotReached):
                if side and self.network:
                    network = replace(
                        self.network, coefficients=-side * self.network.coefficients, offset=-side * self.network.offset
                    )
                    problem = self.of(self.problem.formulas[0] * -side)
                else:
                    problem, network = self.of(lowered), None
                proof = prove.maximise(problem, network, rtol, self.atol, self.soon(), signed=True)
                if proof.outcome.lower[0] >= 0 or any(map(self.vanishes_near, proof.suspects[:1].tolist())):
                    return Enclosure(0, 0)
                if proof.outcome.status == "proved":
                    found = Enclosure(proof.outcome.lower[0], proof.outcome.upper[0])
        found = found or Enclosure(*check.maximise(self.of(lowered), rtol, self.atol, self.deadline, signed=True))
        return Enclosure(*(mpmath.fneg(min(end, 0), exact=True) for end in (found.upper, found.lower)))

    def sign_at(self, point: Iterable[Fraction]) -> int:
        """The sign of the difference at the nearest point of the box, or 0 if it is not proved."""
        low, high = enclose_boxes(self.difference, [{name: (x, x) for name, x in self.clamped(point).items()}])[0]
        return 1 if low > 0 else -1 if high < 0 else 0

    def clamped(self, point: Iterable[Fraction]) -> dict[str, Formula]:
        domain = self.problem.domain
        return {
            name: apply("min", apply("max", number(x), low), high)
            for name, x, (low, high) in zip(domain, point, domain.ends, strict=True)
        }

    def vanishes_near(self, point: list[float]) -> bool:
        """Whether f is exactly 0 at a simple point of the domain that lies near this one."""
        domain = self.problem.domain
        for most in () if self.network else (1, 10, 1000, 10**6):
            at = self.clamped(Fraction(x).limit_denominator(most) for x in point)
            box = {name: (x, x) for name, x in at.items()}
            with contextlib.suppress(Singular):
                if not expand(self.difference, at) and all(
                    enclose_boxes(g, [box])[0][0] >= 0 or not expand(g, at) for g in domain.constraints
                ):
                    return True
        return False

    def rms(self) -> Enclosure:
        """If [a, b] is narrower than max(rtol·b, atol²), then [√a, √b] is narrower than max(rtol·√b, atol)."""
        found, atol = None, min(self.atol, 1e150) ** 2
        if self.float64_may_do:
            with contextlib.suppress(NotReached):
                found = Enclosure(*prove.mean_square(self.problem, self.network, self.rtol, atol, self.soon()))
        found = found or Enclosure(*check.mean(self.of(self.difference**2), self.rtol, atol, self.deadline))
        ends = found.lower._mpf_, found.upper._mpf_
        root = sqrt(Interval(*ends, 128 + max(end[3] for end in ends)))
        return Enclosure(to_mpf(root.lo), to_mpf(root.hi))
