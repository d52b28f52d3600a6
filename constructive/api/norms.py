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

from constructive import checker, prover
from constructive.api.adapters import problem_of
from constructive.api.adapters.operands import common_domain, network_of
from constructive.api.certificate import Certificate
from constructive.api.enclosure import Enclosure
from constructive.checker.intervals import Interval, enclose_boxes, sqrt, to_mpf
from constructive.claims.claim import require_fit
from constructive.claims.defined import require_defined
from constructive.claims.domain import approximate
from constructive.claims.network import AnyNetwork, Array
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached, OutOfTime
from constructive.formula import Formula, number, variable
from constructive.formula.decimals import float_below
from constructive.formula.exact import Singular, expand
from constructive.formula.tree import apply
from constructive.prover import enclose
from constructive.runtime.budget import Deadline

Kind = Literal["sup", "inf", "rms"]
Ranges = Mapping[Any, Any] | None

_FLOAT64_SHARE = 0.75  # of the time
_FLOAT64_RTOL = 2.0**-50  # below this, float64 is not tried
_ROUGH = 2.0**-26


def sup_norm(
    f: Any,
    domain: Ranges = None,
    *,
    where: Iterable[str] | str = (),
    rtol: float = 1e-6,
    atol: float = 0,
    timeout: float | None = 60,
) -> Enclosure:
    """Enclose the largest value of |f| on the domain, to a width of max(rtol·upper, atol); or raise NotReached.

    f may also be a network, or a certificate, which stands for its network and brings its domain.
    """
    deadline = Deadline.after(timeout)
    return enclose_norm("sup", *_subject(f, domain, where, deadline), rtol, atol, deadline)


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
    return enclose_norm("inf", *_subject(f, domain, where, deadline), rtol, atol, deadline)


def rms_norm(
    f: Any, domain: Ranges = None, *, rtol: float = 1e-6, atol: float = 0, timeout: float | None = 60
) -> Enclosure:
    """As `sup_norm`, for the root of the mean of f² over a box."""
    deadline = Deadline.after(timeout)
    return enclose_norm("rms", *_subject(f, domain, (), deadline), rtol, atol, deadline)


def _subject(f: Any, domain: Ranges, where: Any, deadline: Deadline) -> tuple[Problem, AnyNetwork | None]:
    """f as `enclose_norm` takes it. The norm of a network is its distance from 0."""
    if not isinstance(f, AnyNetwork | Certificate):
        return problem_of(f, domain, where, deadline), None
    common = common_domain([f], domain, where)
    return problem_of("0", common), network_of(f, common)


def require_tolerances(rtol: Any, atol: Any) -> tuple[float, float]:
    """Both as floats; or InputError, unless they are finite numbers >= 0 and not both 0."""
    for name, value in (("rtol", rtol), ("atol", atol)):
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
            raise InputError(f"{name} must be a finite number >= 0, not {value!r}")
    if not (float(rtol) or float(atol)):
        raise InputError("rtol and atol cannot both be 0")
    return float(rtol), float(atol)


def enclose_norm(
    kind: Kind, problem: Problem, network: AnyNetwork | None, rtol: float, atol: float, deadline: Deadline
) -> Enclosure:
    """Enclose a norm of G − f, or of f if there is no network, to a width of max(rtol·upper, atol)."""
    rtol, atol = require_tolerances(rtol, atol)
    if len(problem.formulas) > 1:
        raise InputError(f"a norm takes one formula, not {len(problem.formulas)}")
    if kind == "rms" and problem.domain.constraints:
        raise InputError("a root mean square is taken over a box, with no inequalities")
    if network is not None:
        require_fit(problem, network)
    # The margin pays for the rounding of the tolerances and of the ends.
    norm = _Norm(problem, network, min(rtol, 0.5) * 0.99, atol * 0.99, deadline)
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
            prover.require_defined(self.problem, self.soon())
        except NotReached:
            require_defined(self.problem, functools.partial(enclose_boxes, deadline=self.deadline), self.deadline)
        if self.network is not None:
            checker.allowance(self.problem.domain, self.network, "exact", self.deadline)  # the activation is defined

    def sup(self) -> Enclosure:
        if self.float64_may_do:
            with contextlib.suppress(NotReached):
                found = prover.maximise(self.problem, self.network, self.rtol, self.atol, self.soon()).outcome
                if found.status == "proved":
                    return Enclosure(found.lower[0], found.upper[0])
        return Enclosure(*checker.maximise(self.of(self.difference), self.rtol, self.atol, self.deadline))

    def inf(self) -> Enclosure:
        """inf |f| is minus the supremum of −|f|; on a box, of −f if f is positive somewhere, but at least 0."""
        points, side = self.points, 0
        values = self.problem.sample(points)[:, 0] - (self.network(points).ravel() if self.network else 0)
        values = np.nan_to_num(values, nan=0, posinf=0, neginf=0)
        if not self.problem.domain.constraints:
            signs = {self.sign_at(points[i].tolist()) for i in (values.argmin(), values.argmax())}
            if signs >= {-1, 1}:
                return Enclosure(0, 0)
            side = sum(signs)
        lowered = self.of(self.difference * -side if side else -apply("abs", self.difference))
        problem, network = lowered, None
        if side and self.network:
            problem, network = self.of(self.problem.formulas[0] * -side), self.network
            network = replace(network, coefficients=-side * network.coefficients, offset=-side * network.offset)
        # A rough search comes first: no relative tolerance reaches a least value of 0, but it may be exact.
        rough = max(self.atol, float(np.abs(values).max()) * _ROUGH)
        for rtol, atol in [(max(self.rtol / 2, _ROUGH), rough), (self.rtol / 2, self.atol)][: 1 + self.float64_may_do]:
            with contextlib.suppress(NotReached):
                proof = prover.maximise(problem, network, rtol, atol, self.soon(), signed=True)
                low, high = max(0.0, -proof.outcome.upper[0]), max(0.0, -proof.outcome.lower[0])
                if not low and any(map(self.vanishes_near, proof.suspects[:1].tolist())):
                    return Enclosure(0, 0)
                if proof.outcome.status == "proved" and high - low <= max(self.rtol * high, self.atol):
                    return Enclosure(low, high)
        ends = checker.maximise(lowered, self.rtol, self.atol, self.deadline, signed=True)
        return Enclosure(*(mpmath.fneg(min(end, 0), exact=True) for end in ends[::-1]))

    def sign_at(self, point: list[float]) -> int:
        """The sign of the difference at the nearest point of the box, or 0 if it is not proved."""
        domain, box = self.problem.domain, {}
        for name, x, (start, stop) in zip(domain, point, domain.ends, strict=True):
            box[name] = (apply("min", apply("max", number(x), start), stop),) * 2
        low, high = enclose_boxes(self.difference, [box])[0]
        return 1 if low > 0 else -1 if high < 0 else 0

    def vanishes_near(self, point: list[float]) -> bool:
        """Whether f is exactly 0 at a point of the domain near this one, made of simple rationals and ends."""
        domain = self.problem.domain
        for most in () if self.network else (1, 10, 1000, 10**6):
            at, conditions = {}, list(domain.constraints)
            for name, x, (start, stop) in zip(domain, map(Fraction, point), domain.ends, strict=True):
                choices = (start, stop, number(x.limit_denominator(most)))
                at[name] = min(choices, key=lambda c: abs(approximate(c) - x))
                conditions += [variable(name) - start, stop - variable(name)]
            box = {name: (x, x) for name, x in at.items()}
            with contextlib.suppress(Singular):
                inside = all(enclose_boxes(g, [box])[0][0] >= 0 or not expand(g, at) for g in conditions)
                if inside and not expand(self.difference, at):
                    return True
        return False

    def rms(self) -> Enclosure:
        """If [a, b] is narrower than max(rtol·b, atol²), then [√a, √b] is narrower than max(rtol·√b, atol)."""
        found, atol = None, Fraction(min(self.atol, 1e150)) ** 2
        if self.float64_may_do:
            with contextlib.suppress(NotReached):
                ends = prover.mean_square(self.problem, self.network, self.rtol, float_below(atol), self.soon())
                found = Enclosure(*ends)
        found = found or Enclosure(*checker.mean(self.of(self.difference**2), self.rtol, atol, self.deadline))
        low, high = found.lower._mpf_, found.upper._mpf_
        root = sqrt(Interval(low, high, 128 + max(low[3], high[3])))
        return Enclosure(to_mpf(root.lo), to_mpf(root.hi))
