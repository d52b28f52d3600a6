"""Enclosures of norms, and of the largest and least value: float64 first, then the checker's precision."""

from __future__ import annotations

import contextlib
import functools
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal

import mpmath
import numpy as np

from constructive import prover
from constructive.api.adapters import problem_of
from constructive.api.adapters.named import setting_of
from constructive.api.adapters.operands import as_operand, common_domain, network_of
from constructive.api.certificate import Certificate
from constructive.api.enclosure import Enclosure, Extremum
from constructive.checker.kernel.functions import enclose_boxes, sqrt
from constructive.checker.kernel.intervals import Interval
from constructive.checker.norms import Supremum, maximise, mean
from constructive.claims.approximant import Approximant
from constructive.claims.claim import errors_of, require_fit
from constructive.claims.defined import require_activations, require_defined
from constructive.claims.domain import NONE, Domain, approximate
from constructive.claims.network import Array
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached, OutOfTime
from constructive.formula import Formula, number, variable
from constructive.formula.decimals import float_below, text_above
from constructive.formula.derivative import has_jumps
from constructive.formula.exact import Singular, expand
from constructive.formula.tree import apply
from constructive.prover import enclose
from constructive.runtime.budget import Deadline, time_limit

Kind = Literal["sup", "inf", "rms"]
Ranges = Mapping[Any, Any] | None
Models = Mapping[str, Any] | None

_FLOAT64_SHARE = 0.75  # of the time
_FLOAT64_RTOL = 2.0**-50  # below this, float64 is not tried
_ROUGH = 2.0**-26
_NEARLY_ZERO = 1e-12  # of the size of f


def sup_norm(
    f: Any,
    domain: Ranges = None,
    *,
    where: Iterable[str] | str = (),
    networks: Models = None,
    rtol: float = 1e-6,
    atol: float = 0,
    timeout: float | None = 60,
) -> Enclosure:
    """Enclose the largest value of |f| on the domain, or raise NotReached.

    The ends are at most max(rtol·upper, atol) apart, so a norm that may be 0 needs `atol`.
    f, `domain` and `where` are as for `approximate`, and `networks` as for `prove`. f may also be a network with one
    output, or a certificate, which gives its network, and its domain if you give none.
    """
    with time_limit(timeout) as deadline:
        return enclose_norm("sup", *_subject(f, domain, where, networks, deadline), rtol, atol, deadline)


def inf_norm(
    f: Any,
    domain: Ranges = None,
    *,
    where: Iterable[str] | str = (),
    networks: Models = None,
    rtol: float = 1e-6,
    atol: float = 0,
    timeout: float | None = 60,
) -> Enclosure:
    """Enclose the least value of |f| on the domain. The arguments are as for `sup_norm`.

    The result is exactly 0 if f is proved to change sign on a box.
    """
    with time_limit(timeout) as deadline:
        return enclose_norm("inf", *_subject(f, domain, where, networks, deadline), rtol, atol, deadline)


def rms_norm(
    f: Any,
    domain: Ranges = None,
    *,
    networks: Models = None,
    rtol: float = 1e-6,
    atol: float = 0,
    timeout: float | None = 60,
) -> Enclosure:
    """Enclose the square root of the mean of f² over a box. The arguments are as for `sup_norm`."""
    with time_limit(timeout) as deadline:
        return enclose_norm("rms", *_subject(f, domain, (), networks, deadline), rtol, atol, deadline)


def maximum(
    f: Any,
    domain: Ranges = None,
    *,
    where: Iterable[str] | str = (),
    networks: Models = None,
    rtol: float = 1e-6,
    atol: float | None = None,
    timeout: float | None = 60,
) -> Extremum:
    """Enclose the largest value of f, with its sign, and give a `point` at which f comes within the enclosure.

    The arguments are as for `sup_norm`, but `atol` has a default, so that a value of 0 can be enclosed. That is the
    median of |f| times min(1e-12, rtol²), or times rtol if f contains the derivative of a kink.
    """
    with time_limit(timeout) as deadline:
        return _extremum(1, *_subject(f, domain, where, networks, deadline), rtol, atol, deadline)


def minimum(
    f: Any,
    domain: Ranges = None,
    *,
    where: Iterable[str] | str = (),
    networks: Models = None,
    rtol: float = 1e-6,
    atol: float | None = None,
    timeout: float | None = 60,
) -> Extremum:
    """Enclose the least value of f, with its sign, and give its `point`. The arguments are as for `maximum`."""
    with time_limit(timeout) as deadline:
        return _extremum(-1, *_subject(f, domain, where, networks, deadline), rtol, atol, deadline)


def _subject(
    f: Any, domain: Ranges, where: Any, models: Models, deadline: Deadline
) -> tuple[Problem, Approximant | None]:
    """f as `enclose_norm` takes it. The norm of a network is its distance from 0."""
    f = as_operand(f, domain)
    if isinstance(f, Certificate) and domain is None:
        domain = f.domain
    networks = NONE
    if models is not None or getattr(domain, "networks", None):
        (domain, networks), where = setting_of(f, domain, where, models), ()
    if not isinstance(f, Approximant | Certificate):
        return problem_of(f, domain, where, deadline, networks), None
    common = common_domain([f], domain, where)
    return problem_of("0", common, networks=networks), network_of(f, common)


def require_tolerances(rtol: Any, atol: Any) -> tuple[float, float]:
    """Both as floats; or InputError, unless they are finite numbers >= 0 and not both 0."""
    for name, value in (("rtol", rtol), ("atol", atol)):
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
            raise InputError(f"{name} must be a finite number >= 0, not {value!r}")
    if not (float(rtol) or float(atol)):
        raise InputError("rtol and atol cannot both be 0")
    return float(rtol), float(atol)


def enclose_norm(
    kind: Kind, problem: Problem, network: Approximant | None, rtol: float, atol: float, deadline: Deadline
) -> Enclosure:
    """Enclose a norm of G − f, or of f if there is no network, to a width of max(rtol·upper, atol)."""
    if kind == "rms" and problem.domain.constraints:
        raise InputError("a root mean square is taken over a box, with no inequalities")
    with _enclosing(f"{kind} norm", problem, network, rtol, atol, deadline) as norm:
        return {"sup": norm.sup, "inf": norm.inf, "rms": norm.rms}[kind]()


def _extremum(
    sign: int, problem: Problem, network: Approximant | None, rtol: float, atol: float | None, deadline: Deadline
) -> Extremum:
    """The largest value of sign·f, times the sign."""
    what = "maximum" if sign > 0 else "minimum"
    with _enclosing(what, problem, network, rtol, 1 if atol is None else atol, deadline) as norm:
        if atol is None:
            # The enclosure of a jump is wider than the jump by about 1e-9 of it, however small the cell.
            share = norm.rtol if has_jumps([norm.difference]) else min(_NEARLY_ZERO, norm.rtol**2)
            norm = replace(norm, atol=(share or _NEARLY_ZERO) * norm.typical_size)
        lower, upper, point = norm.supremum(norm.difference if sign > 0 else -norm.difference, two_sided=False)
    ends = (lower, upper) if sign > 0 else (mpmath.fneg(upper, exact=True), mpmath.fneg(lower, exact=True))
    return Extremum(*ends, dict(zip(problem.domain, point, strict=True)))


@contextlib.contextmanager
def _enclosing(
    what: str, problem: Problem, network: Approximant | None, rtol: float, atol: float, deadline: Deadline
) -> Iterator[_Norm]:
    """Test the arguments, show that f is defined, and add advice if the time runs out."""
    rtol, atol = require_tolerances(rtol, atol)
    if len(problem.formulas) > 1:
        raise InputError(f"a {what} takes one formula, not {len(problem.formulas)}")
    if network is not None:
        require_fit(problem, network)
    # The margin pays for the rounding of the tolerances and of the ends.
    norm = _Norm(problem, network, min(rtol, 0.5) * 0.99, atol * 0.99, deadline)
    try:
        norm.require_defined()
        yield norm
    except OutOfTime:
        advice = "loosen rtol" + ("" if atol else ", or give atol if the value may be zero")
        raise OutOfTime(f"the time ran out before the {what} was enclosed: allow more, {advice}") from None


@dataclass(frozen=True)
class _Norm:
    problem: Problem
    network: Approximant | None
    rtol: float
    atol: float
    deadline: Deadline

    @functools.cached_property
    def difference(self) -> Formula:
        return self.problem.formulas[0] if self.network is None else errors_of(self.problem, self.network)[0]

    @property
    def domain(self) -> Domain:
        return self.problem.domain

    def soon(self) -> Deadline:
        return self.deadline.within(self.deadline.left * _FLOAT64_SHARE)

    @functools.cached_property
    def points(self) -> Array:
        domain = self.domain
        with np.errstate(all="ignore"):
            return domain.low + (domain.high - domain.low) * np.random.default_rng(0).random((256, len(domain)))

    @property
    def typical_size(self) -> float:
        """The median of |f| at some points of the domain, or else 1."""
        sizes = np.abs(self.domain.sample(self.difference, self.points[self.domain.seems_to_hold(self.points)]))
        sizes = sizes[(sizes > 1e-290) & (sizes < math.inf)]
        return float(np.median(sizes)) if sizes.size else 1.0

    @property
    def float64_may_do(self) -> bool:
        """A guess that saves time: whether rounding stays well within the tolerance at some points."""
        domain = self.domain
        if self.network or domain.constraints or len(domain) > 2:
            return self.rtol >= _FLOAT64_RTOL or self.atol > 0
        box = {name: enclose.Interval(x, x) for name, x in zip(domain, self.points[:32].T, strict=True)}
        with np.errstate(all="ignore"):
            values = enclose.evaluate(self.difference, box)
            room = max(self.rtol * np.abs(values.hi).max(), self.atol)
            return bool(np.max(values.hi - values.lo) * 32 <= room < math.inf)

    def require_defined(self) -> None:
        precisely = functools.partial(enclose_boxes, deadline=self.deadline)
        try:
            prover.require_defined(self.problem, self.soon())
        except NotReached:
            require_defined(self.problem, precisely, self.deadline)
        require_activations([self.difference], self.domain, precisely, self.deadline)

    def supremum(self, expression: Formula, two_sided: bool) -> Supremum:
        found = None
        if self.float64_may_do:
            with contextlib.suppress(NotReached):
                found = prover.maximise(
                    self.domain, [expression], self.rtol, self.atol, self.soon(), two_sided=two_sided
                )
                if found.outcome.status == "proved":
                    point = tuple(found.suspects[:1].ravel().tolist())
                    return Supremum(found.outcome.lower[0], found.outcome.upper[0], point)
        if found and has_jumps([expression], ["sign"]) and self.rtol > _ROUGH:  # More bits would not help.
            width = text_above(found.outcome.upper[0] - found.outcome.lower[0], 2)
            raise NotReached(
                f"at a kink, whose slope counts from every side, the enclosure stays {width} wide: loosen rtol or atol"
            )
        return maximise(self.domain, expression, self.rtol, self.atol, self.deadline, two_sided=two_sided)

    def sup(self) -> Enclosure:
        lower, upper, _ = self.supremum(self.difference, two_sided=True)
        return Enclosure(lower, upper)

    def inf(self) -> Enclosure:
        """inf |f| is −sup −|f|. If f is continuous on a box and positive somewhere, it is max(0, −sup −f)."""
        points, side = self.points, 0
        values = self.domain.sample(self.difference, points)
        values = np.nan_to_num(values, nan=0, posinf=0, neginf=0)
        if not (self.domain.constraints or has_jumps([self.difference])):
            signs = {self.sign_at(points[i].tolist()) for i in (values.argmin(), values.argmax())}
            if signs >= {-1, 1}:
                return Enclosure(0, 0)
            side = sum(signs)
        lowered = {1: -self.difference, -1: self.difference, 0: -apply("abs", self.difference)}[side]
        # A rough search comes first: no relative tolerance reaches a least value of 0, but it may be exact.
        rough = max(self.atol, float(np.abs(values).max()) * _ROUGH)
        for rtol, atol in [(max(self.rtol / 2, _ROUGH), rough), (self.rtol / 2, self.atol)][: 1 + self.float64_may_do]:
            with contextlib.suppress(NotReached):
                proof = prover.maximise(self.domain, [lowered], rtol, atol, self.soon(), two_sided=False)
                low, high = max(0.0, -proof.outcome.upper[0]), max(0.0, -proof.outcome.lower[0])
                if not low and any(map(self.vanishes_near, proof.suspects[:1].tolist())):
                    return Enclosure(0, 0)
                if proof.outcome.status == "proved" and high - low <= max(self.rtol * high, self.atol):
                    return Enclosure(low, high)
        *ends, _ = maximise(self.domain, lowered, self.rtol, self.atol, self.deadline, two_sided=False)
        return Enclosure(*(mpmath.fneg(min(end, 0), exact=True) for end in ends[::-1]))

    def sign_at(self, point: list[float]) -> int:
        """The sign of the difference at the nearest point of the box, or 0 if it is not proved."""
        domain, box = self.domain, {}
        for name, x, (start, stop) in zip(domain, point, domain.ends, strict=True):
            box[name] = (apply("min", apply("max", number(x), start), stop),) * 2
        low, high = enclose_boxes(self.difference, [box])[0]
        return 1 if low > 0 else -1 if high < 0 else 0

    def vanishes_near(self, point: list[float]) -> bool:
        """Whether f is exactly 0 at a point of the domain near this one, made of simple rationals and ends."""
        domain = self.domain
        for most in () if self.network or has_jumps([self.difference, *domain.constraints]) else (1, 10, 1000, 10**6):
            at, conditions = {}, list(domain.constraints)
            for name, x, (start, stop) in zip(domain, map(Fraction, point), domain.ends, strict=True):
                choices = (start, stop, number(x.limit_denominator(most)))
                at[name] = min(choices, key=lambda c: abs(approximate(c) - x))
                conditions += [variable(name) - start, stop - variable(name)]
            box = {name: (x, x) for name, x in at.items()}
            with contextlib.suppress(Singular):
                least = {g: enclose_boxes(g, [box])[0][0] for g in conditions}
                inside = all(x > 0 if g in domain.strict else x >= 0 or not expand(g, at) for g, x in least.items())
                if inside and not expand(self.difference, at):
                    return True
        return False

    def rms(self) -> Enclosure:
        """If [a, b] is narrower than max(rtol·b, atol²), then [√a, √b] is narrower than max(rtol·√b, atol)."""
        found, atol = None, Fraction(min(self.atol, 1e150)) ** 2
        if self.float64_may_do:
            with contextlib.suppress(NotReached):
                ends = prover.mean_square(self.domain, self.difference, self.rtol, float_below(atol), self.soon())
                found = Enclosure(*ends)
        found = found or Enclosure(*mean(self.domain, self.difference**2, self.rtol, atol, self.deadline))
        low, high = found.lower._mpf_, found.upper._mpf_
        root = sqrt(Interval(low, high, 128 + max(low[3], high[3])))
        return Enclosure(mpmath.mp.make_mpf(root.lo), mpmath.mp.make_mpf(root.hi))
