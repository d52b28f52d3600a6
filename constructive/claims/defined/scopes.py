"""The formulas inside a node must be defined where it uses them, and a root must exist and be the only one.

Each such place is a domain of its own, a *scope*, which may be empty. See proofs/defined.md.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from constructive.claims.defined.boxes import Boxes, centre, rational_above, rational_below
from constructive.claims.defined.cover import FEW_BOXES, MOST_BOXES, establish, first_left, is_nonnegative_on
from constructive.claims.defined.faults import place, refuse_a_second_root, seems_negative_somewhere, shown_as
from constructive.claims.defined.guards import Guard, guards, guards_of_absorbed, no_jumps
from constructive.claims.domain import Domain
from constructive.errors import InputError, NotReached, OutOfTime
from constructive.formula import Formula, number, variable
from constructive.formula.closed import CLOSED_OPS, Body, free_name, leading, opened, switch_of
from constructive.formula.derivative import derivative, has_jumps, is_analytic
from constructive.formula.printer import brief
from constructive.formula.tree import ZERO, apply, substitute, walk

_LARGEST_END = 1e300
_HALVINGS = 10  # of the box, in search of finite bounds on an end
_SOME_BOXES = 200
_NO_CHANGE = "its equation has the same sign at both ends, so between them there is no root, or it is not unique"


def require(wanted: Iterable[Guard], boxes: Boxes, formulas: Sequence[Formula]) -> None:
    """Return only if the guards are met on the whole domain. A message may look at the `formulas` that have them."""
    for guard in dict.fromkeys(wanted):
        if guard.kind != "inside":
            establish(guard, boxes, formulas)
            continue
        outside = replace(boxes, domain=boxes.domain.cut_by([])) if guard.whole_box else boxes
        if guard.node.op == "limit":
            _require_quotient(guard.node, outside, formulas)
        else:
            {"where": _require_pieces, "integral": _require_integral, "root": _require_root}[guard.node.op](
                guard.node, outside
            )


def _guards_of(body: Body) -> list[Guard]:
    return [*guards_of_absorbed(body.absorbed), *guards([body.formula])]


def _require_quotient(limit: Formula, boxes: Boxes, formulas: Sequence[Formula]) -> None:
    """Both parts must be defined all the way from the argument to each point of 0/0."""
    quotient, u = limit.value, limit.args[0]
    points = [zero.at for zero in quotient.zeros]
    if boxes.domain.constraints:  # The rest of the box does not count, as where the quotient is one piece.
        t = free_name(quotient.variable, boxes.domain)
        with shown_as(t, quotient.variable):
            for point in points:
                _require_between(t, number(point), u, [Body(part) for part in quotient.at(variable(t)).args], boxes)
        require(no_jumps(limit), boxes, formulas)
        return
    low, high = _bounds(u, boxes)
    first, _ = _in_order(low, number(min(points)), boxes)
    _, last = _in_order(number(max(points)), high, boxes)
    if not (u is variable(quotient.variable) and first is low and last is high):
        boxes = replace(boxes, domain=Domain({quotient.variable: (str(first), str(last))}))
        formulas = [quotient.numerator, quotient.denominator]
    require([*guards([quotient.numerator, quotient.denominator], whole_box=True), *no_jumps(limit)], boxes, formulas)


def _require_pieces(node: Formula, boxes: Boxes) -> None:
    """Each piece must be defined on its own side of the seam, and on the seam."""
    domain, switch = boxes.domain, switch_of(node)
    for body, side in zip(opened(node), (switch, -switch), strict=True):
        strict = domain.strict if side is switch else {*domain.strict, side}
        scope = domain.cut_by([*domain.constraints, side], strict)
        require(_guards_of(body), replace(boxes, domain=scope), [body.formula])


def _require_integral(node: Formula, boxes: Boxes) -> None:
    (a, b), t = leading(node), free_name(node.value.bound, boxes.domain)
    _require_between(t, a, b, opened(node, variable(t)), boxes)


def _require_between(t: str, a: Formula, b: Formula, bodies: Sequence[Body], boxes: Boxes) -> None:
    """The bodies must be defined for each t between the ends, whichever of those is the lower."""
    if wanted := [guard for body in bodies for guard in _guards_of(body)]:
        for scope in filter(None, [_between(t, a, b, boxes), _between(t, b, a, boxes)]):
            require(wanted, scope, [body.formula for body in bodies])


def _require_root(node: Formula, boxes: Boxes) -> None:
    """The equation h must be continuous, at most 0 at the lower end, at least 0 at the upper, and 0 only once."""
    (low, high), y = leading(node), free_name(node.value.bound, boxes.domain)
    if has_jumps(node.value.formulas):
        raise InputError(f"the equation of {brief(node)} may jump: it must be written without pieces or atan2")
    establish(Guard("nonnegative", high - low, node, "its lower end is above its upper end"), boxes, [])
    scope = _between(y, low, high, boxes)
    if scope is None:
        raise NotReached(f"cannot tell whether the ends of {brief(node)} are in order")
    (body,) = opened(node, variable(y))
    require(_guards_of(body), scope, [body.formula])
    h = body.formula
    at_low, at_high = substitute(h, {y: low}), substitute(h, {y: high})
    try:
        establish(Guard("nonnegative", -at_low, node, _NO_CHANGE), boxes, [])
        establish(Guard("nonnegative", at_high, node, _NO_CHANGE), boxes, [])
    except InputError:  # The product tells whether the signs are the same, or the wrong way round.
        establish(Guard("nonnegative", -(at_low * at_high), node, _NO_CHANGE), boxes, [])
        raise NotReached(
            f"the equation of {brief(node)} rises in some parts of the domain's box and falls in others:"
            " take each part by itself"
        ) from None
    try:
        _require_one_zero(node, h, y, at_high - at_low, scope, boxes)
    except OutOfTime:
        raise OutOfTime(f"the time ran out before {brief(node)} was shown to be unique: narrow its range") from None


def _require_one_zero(node: Formula, h: Formula, y: str, rise: Formula, scope: Boxes, boxes: Boxes) -> None:
    """Either h rises at each of its zeros, or it is analytic, never falls, and has a `rise` from end to end."""
    slope, domain = derivative(h, y), scope.domain
    zeros = replace(scope, domain=domain.cut_by([*domain.constraints, h, -h], domain.strict))
    rises = Guard("nonzero", apply("max", slope, ZERO), node, "")
    if not first_left(rises, zeros.whole, zeros, FEW_BOXES, lambda _: None):
        return
    refuse_a_second_root(node, h, y, scope, scope.whole)
    may_never_fall = is_analytic(h, y) and not seems_negative_somewhere(slope, domain)
    if may_never_fall and is_nonnegative_on(slope, scope.whole, scope, _SOME_BOXES):
        establish(Guard("nonzero", rise, node, "its equation is 0 on the whole range"), boxes, [])
    elif _is_defined(slope, scope) and scope.is_positive and scope.is_positive(slope, zeros.domain):
        return
    elif left := first_left(rises, zeros.whole, zeros, MOST_BOXES, lambda _: None):
        refuse_a_second_root(node, h, y, scope, left)
        raise NotReached(
            f"cannot show that {brief(node)} is unique: near {place(centre(left))}, its equation may be 0 with a slope"
            f" of 0 in {y}. Narrow its range, or shrink the domain"
        )


def _is_defined(formula: Formula, boxes: Boxes) -> bool:
    try:
        require(guards([formula]), boxes, [])
    except (InputError, NotReached):
        return False
    return True


def _between(name: str, a: Formula, b: Formula, boxes: Boxes) -> Boxes | None:
    """The domain with one more variable, which runs from a up to b. None if a is plainly above b throughout."""
    domain, t = boxes.domain, variable(name)
    low, high = _bounds(a, boxes)[0], _bounds(b, boxes)[1]
    if _is_below(high, low, boxes):
        return None
    low, high = _in_order(low, high, boxes)
    constraints = [*domain.constraints, *([] if low is a else [t - a]), *([] if high is b else [b - t])]
    return replace(boxes, domain=Domain({**domain, name: (str(low), str(high))}).cut_by(constraints, domain.strict))


def _is_below(a: Formula, b: Formula, boxes: Boxes) -> bool:
    """Whether one constant is shown to be less than another."""
    return bool(a.value < b.value if a.op == b.op == "number" else boxes.at(b - a, {})[0] > 0)


def _in_order(a: Formula, b: Formula, boxes: Boxes) -> tuple[Formula, Formula]:
    """The lesser and the greater of two constants, also if they are too close to tell apart."""
    if a is b or _is_below(a, b, boxes):
        return a, b
    return (b, a) if _is_below(b, a, boxes) else (apply("min", a, b), apply("max", a, b))


def _bounds(u: Formula, boxes: Boxes) -> tuple[Formula, Formula]:
    """Constants between which u stays on the domain."""
    if u.op == "variable":
        return boxes.whole[u.value]
    if not u.variables and not any(node.op in CLOSED_OPS or node.op == "special" for node in walk([u])):
        return u, u
    parts = [boxes.whole]
    for _ in range(_HALVINGS):
        outside = boxes.are_outside(parts, boxes.domain.constraints)
        parts = [part for part, is_outside in zip(parts, outside, strict=True) if not is_outside]
        ends = boxes.enclose(u, parts) if parts else [(0, 0)]
        if all(-_LARGEST_END < low <= high < _LARGEST_END for low, high in ends):
            lows, highs = zip(*ends, strict=True)
            return number(rational_below(min(lows))), number(rational_above(max(highs)))
        parts = [half for part in parts for half in boxes.halves(part, u.variables | boxes.constrained) or [part]]
    raise NotReached(f"cannot bound {brief(u)} on the domain: shrink the domain")
