"""Find where a guard fails, and say so. Nothing here can let a formula pass as defined."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from constructive.claims.defined.boxes import Box, Boxes, Point, centre, is_zero, landmarks
from constructive.claims.defined.guards import AT_A_KINK, Guard
from constructive.claims.domain import Domain, approximate
from constructive.errors import InputError, NotReached
from constructive.formula import Formula, number
from constructive.formula.closed import CLOSED_OPS
from constructive.formula.exact import simplify
from constructive.formula.printer import brief, number_text
from constructive.formula.sample import Array, nearest_float
from constructive.formula.seams import points_in
from constructive.formula.tree import PI, apply, fold, rebuild

_PRECISE_POINTS = 16
# In search of a second root: so many lines through the domain, and shares of the root's range, denser near its ends.
_LINES, _ALONG = 32, np.sin(np.linspace(0, np.pi / 2, 129)) ** 2


@dataclass(frozen=True)
class Faults:
    """Looks for a point of the set at which the guard fails. `names` are the variables that bear on that."""

    boxes: Boxes
    guard: Guard
    formulas: Sequence[Formula]
    names: frozenset[str]
    constraints: Sequence[Formula]

    def look_in(self, box: Box) -> None:
        """Raise the refusal if the guard fails at one of the box's landmarks."""
        for point in landmarks(box, self.names):
            if self._fails_at(point):
                raise self._refusal(point, exactly=True)

    def explain(self, box: Box) -> InputError | NotReached:
        """The error for a box on which the guard could not be shown."""
        middle, ranges = centre(box), self.boxes.domain.ranges
        for unit in (number(1), PI):
            point = dict(middle)
            for name in self.names:
                simple = unit * (approximate(middle[name]) / approximate(unit)).limit_denominator(1000)
                if ranges[name][0] <= approximate(simple) <= ranges[name][1]:
                    point[name] = simplify(simple)
            if self._fails_at(point):
                return self._refusal(point, exactly=True)
        subject = _divisor(self.guard.subject) if self.guard.subject.op == "limit" else self.guard.subject
        wider = {name: _widened(box[name], ranges[name]) for name in box}
        values = [self.boxes.at(subject, point) for point in landmarks(wider, self.names) if self._counts(point)]
        if any(high < 0 for _, high in values) and any(low > 0 for low, _ in values):
            return self._refusal(middle, exactly=False)
        near = place({name: middle[name] for name in middle if name in self.names})
        return NotReached(
            f"cannot tell whether {brief(self.guard.node)} is defined{near and ' near '}{near}: it may meet"
            f" {self.guard.failure}. Rewrite it so that the sign of {brief(subject)} is plain, or shrink the domain"
        )

    def _counts(self, point: Point) -> bool:
        return self.boxes.is_inside(point, self.constraints, closed=True)

    def _fails_at(self, point: Point) -> bool:
        subject = self.guard.subject
        if self.guard.kind == "nonnegative":
            fails = self.boxes.at(subject, point)[1] < 0
        elif self.guard.kind == "nonzero":
            fails = is_zero(subject, point)
        else:
            vanishing = _divisor(subject) if subject.op == "limit" else subject.args[0]
            fails = is_zero(vanishing, point) and not self.guard.is_met_by(*self.boxes.at(subject, point))
        return bool(fails) and self._counts(point)

    def _refusal(self, point: Point, exactly: bool) -> InputError | NotReached:
        error = refusal(self.guard, point, self.formulas, self.boxes.domain, exactly)
        if exactly and not self.boxes.is_inside(point, self.constraints):
            return InputError(f"{error}. A proof covers the boundary of a strict inequality too, so keep away from it")
        return error


def _divisor(limit: Formula) -> Formula:
    return limit.value.at(limit.args[0]).args[1]


def _widened(ends: tuple[Formula, Formula], within: tuple[Fraction, Fraction]) -> tuple[Formula, Formula]:
    low, high = map(approximate, ends)
    reach = 2**16 * (high - low)
    return number(max(low - reach, within[0])), number(min(high + reach, within[1]))


def place(point: Mapping[str, Formula]) -> str:
    """A point as a message gives it."""
    texts = []
    for name, value in point.items():
        long = value.op == "number" and value.value.denominator > 1000
        text = f"{float(value.value):.10g}" if long else number_text(value.value) if value.op == "number" else value
        texts.append(f"{name} = {text}")
    return ", ".join(texts)


@contextlib.contextmanager
def shown_as(name: str, shown: str) -> Iterator[None]:
    """Let a refusal show a variable that the proof has made up by the name that the user knows."""
    word = rf"(?<!\w){re.escape(name)}(?!\w)"
    try:
        yield
    except InputError as error:
        raise InputError(re.sub(word, shown, str(error))) from None
    except NotReached as error:
        raise type(error)(re.sub(word, shown, error.reason), error.bound, advice=error.advice) from None


def refusal(
    guard: Guard, point: Mapping[str, Formula], formulas: Iterable[Formula], domain: Domain, exactly: bool
) -> InputError | NotReached:
    """The error for a guard that fails at a point, or next to it."""
    named = {name: value for name, value in point.items() if name in guard.subject.variables}
    at = f" {'at' if exactly else 'near'} {place(named)}" if named else ""
    fault = f"{brief(guard.node)} is undefined{at}: {guard.failure}"
    if guard.failure == AT_A_KINK:
        kink = f"the kink where {brief(guard.subject)} = 0"
        return InputError(f"a second derivative does not exist{at}, across {kink}. Choose a domain that avoids it")
    is_quotient = not (guard.node.op == "special" or guard.node.op in CLOSED_OPS)
    if guard.kind == "nonnegative" or not is_quotient or not named or not named.keys() <= domain.keys():
        return InputError(fault + (". Choose a domain that avoids it" if named else ""))
    if _seems_to_have_a_limit(formulas, point, domain):
        return NotReached(
            f"{fault}. The formula may have a limit there, but one is proved only for u*log(u) and for a"
            " quotient of analytic functions of one variable at a rational point. Rewrite it, or avoid the point"
        )
    return InputError(f"{fault}, and no finite limit was found there. Choose a domain without that point")


def seems_negative_somewhere(formula: Formula, domain: Domain) -> bool:
    """Whether sampling finds it so, beyond rounding. An argument that it is not would then be in vain."""
    points = np.column_stack(list(points_in(domain.ranges).values()))
    values = np.nan_to_num(domain.sample(formula, points[domain.seems_to_hold(points)]))
    return bool(values.size and values.min() < -1e-9 * np.median(np.abs(values)))


def refuse_a_second_root(root: Formula, h: Formula, y: str, scope: Boxes, box: Box) -> None:
    """Raise InputError if the rising equation is found above 0 and then below, on a line along y through the box."""
    domain = scope.domain
    axis, ranges = domain.names.index(y), {name: (approximate(a), approximate(b)) for name, (a, b) in box.items()}
    corners = np.array(list(itertools.islice(itertools.product(*ranges.values()), _LINES)), float)
    starts = np.vstack([corners, np.column_stack(list(points_in(ranges, _LINES).values()))])
    lines = starts[:, None].repeat(len(_ALONG), axis=1)
    lines[:, :, axis] = domain.low[axis] * (1 - _ALONG) + domain.high[axis] * _ALONG
    points = lines.reshape(-1, len(domain))
    values = np.nan_to_num(domain.sample(h, points)) * domain.seems_to_hold(points)
    values = values.reshape(len(lines), -1)
    falls = np.minimum(np.maximum.accumulate(values, axis=1), -values)
    line, later = np.unravel_index(falls.argmax(), falls.shape)
    if not falls[line, later] > 0:
        return
    earlier = values[line, :later].argmax()
    above, below = (_exact_point(lines[line, k], domain) for k in (earlier, later))
    is_inside = all(scope.is_inside(point, domain.constraints) for point in (above, below))
    if is_inside and scope.at(h, above)[0] > 0 > scope.at(h, below)[1]:
        at = place({name: x for name, x in above.items() if name in root.variables})
        turn = f"between {y} = {lines[line, earlier, axis]:.4g} and {lines[line, later, axis]:.4g}"
        raise InputError(
            f"{brief(root)} is not unique{at and ' at '}{at}: its equation changes sign three times or more,"
            f" once {turn}. Narrow its range"
        )


def _exact_point(floats: Array, domain: Domain) -> Point:
    """The float nearest to an end stands for it."""
    point = {}
    for name, x, (first, last), low, high in zip(domain, floats, domain.ends, domain.low, domain.high, strict=True):
        point[name] = first if x <= low else last if x >= high else number(float(x))
    return point


def _seems_to_have_a_limit(formulas: Iterable[Formula], point: Mapping[str, Formula], domain: Domain) -> bool:
    """Whether values draw together near the point. This picks the message, never the verdict `proved`."""
    centre = np.array([float(approximate(point[name])) for name in domain])
    steps = np.random.default_rng(0).uniform(-1, 1, (256, len(domain))) * (domain.high - domain.low)
    for formula in formulas:
        spreads = []
        for reach in (1e-2, 1e-5):
            near = centre + reach * steps
            near = near[domain.seems_to_hold(near)]
            values = domain.sample(formula, near)
            if not np.isfinite(values).all():  # a zero of high order underflows, and then looks like a pole
                values = np.array([_precisely(formula, domain, x) for x in near[:_PRECISE_POINTS]])
            if not values.size or not np.isfinite(values).all():
                return False
            spreads.append(np.ptp(values))
        if spreads[1] > spreads[0] / 4 + 1e-9:
            return False
    return True


def _precisely(formula: Formula, domain: Domain, point: Array) -> float:
    """The value at a point, computed with numbers that cannot underflow; NaN if there is none."""
    at = dict(zip(domain, map(number, point.tolist()), strict=True))

    def rule(node: Formula, *args: Formula) -> Formula:
        if node.op == "limit":
            return fold([node.value.at(node.args[0])], rule)[0]
        if node.op == "xlogx":
            return args[0] * apply("log", apply("abs", args[0]))
        return at[node.value] if node.op == "variable" else rebuild(node, *args)

    try:
        return nearest_float(approximate(fold([formula], rule)[0]))
    except InputError:
        return np.nan
