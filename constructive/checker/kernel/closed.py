"""Pieces, roots and special functions, on a box and on a cell (proofs/special.md).

As everywhere, the enclosures hold at the points where the node is defined. That a root exists is known there.
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from constructive.checker.kernel.formulas import Modeller
from constructive.checker.kernel.functions import evaluate, hull
from constructive.checker.kernel.integrals import integral
from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.checker.kernel.models import HIGHEST_DEGREE, Space, TaylorModel, Value
from constructive.formula import Formula, variable
from constructive.formula.closed import Closure
from constructive.formula.derivative import newton_step, slope_in_bound
from constructive.formula.special import Special
from constructive.formula.tree import apply
from constructive.runtime.budget import NEVER
from constructive.runtime.multiprecision import fraction

Enclosures = tuple[TaylorModel | None, Interval]

_CLIPPED = apply("min", apply("max", variable("y"), variable("low")), variable("high"))
_CORRECTION = variable("h") / variable("slope")
_SLOPE_MARGIN = 8  # tuned: the factor by which the slope may fall short of that in the middle of a cell
_TRIALS = (Fraction(1, 2), Fraction(1, 4), Fraction(3, 4))  # tuned: where in its interval a root is looked for


def range_of(node: Formula, args: Sequence[Interval], prec: int) -> Interval:
    """Enclose a closed or special node, given enclosures of its arguments."""
    if node.op == "special":
        formula, error = _expansion(node.value, args[0])
        return evaluate(formula, {"t": args[0]}, prec) + error
    if node.op == "integral":
        bits = max(min(prec, 96), prec - 120)  # Tuned: the cost grows as their cube, and callers have 128 to spare.
        point = Modeller(Space(0, min(bits // 5, HIGHEST_DEGREE), bits), {}, NEVER)
        values = [Value(TaylorModel.constant(point.space, x), x.with_prec(bits)) for x in args]
        _, span = enclosures_of(node, values, point)
        return span.with_prec(prec)
    leading, parameters = _split(node.value, args)
    if node.op == "root":
        return _root_range(node.value, parameters, *leading)
    return hull([evaluate(piece, parameters, prec) for piece in _pieces_that_apply(node.value, *leading)])


def enclosures_of(node: Formula, args: Sequence[Value], modeller: Modeller) -> Enclosures:
    """A model of a closed or special node, if one is found, and an interval."""
    if node.op == "special":
        formula, error = _expansion(node.value, args[0].range)
        model, span = modeller.inner(formula, {"t": args[0]})
        return model + TaylorModel.constant(modeller.space, error), span + error
    leading, parameters = _split(node.value, args)
    rule: Any = {"where": _where, "root": _root, "integral": integral}[node.op]
    return rule(node.value, modeller, parameters, *leading)


def _split(closure: Closure, args: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any]]:
    """The leading arguments, and the others by the names of their parameters."""
    count = len(args) - len(closure.parameters)
    return args[:count], dict(zip(closure.parameters, args[count:], strict=True))


def _expansion(special: Special, x: Interval) -> tuple[Formula, Interval]:
    """An elementary formula in t, and an enclosure of its error on x."""
    least, most = special.bounds
    if not (x.finite and least < fraction(x.lo) and fraction(x.hi) < most):
        raise Unbounded
    formula, error = special.expansion(fraction(x.lo), fraction(x.hi), x.prec - 8)
    return formula, Interval.of(-error, x.prec) | Interval.of(error, x.prec)


def _pieces_that_apply(closure: Closure, step: Interval) -> list[Formula]:
    """Both pieces, or only the one that applies throughout."""
    first, second = closure.formulas
    return [first] if step.sign > 0 else [second] if step.sign < 0 else [first, second]


def _where(closure: Closure, modeller: Modeller, parameters: Mapping[str, Value], step: Value) -> Enclosures:
    """On a cell that has both pieces, the value is the second plus between none and all of their difference."""
    first, *others = (modeller.inner(piece, parameters) for piece in _pieces_that_apply(closure, step.range))
    if not others:
        return first
    (second,) = others
    gap = (first.model - second.model).range()
    share = gap | Interval.of(0, gap.prec)
    model = second.model + TaylorModel.constant(modeller.space, share, step.model.steepest_axis())
    return model, first.range | second.range


def _root_range(closure: Closure, parameters: Mapping[str, Interval], low: Interval, high: Interval) -> Interval:
    """Enclose the root. Its range is narrowed while some trial takes an eighth off it."""
    found = low | high
    if not found.finite:
        raise Unbounded
    for _ in range(4 * found.prec):
        width = found.width()
        for share in _TRIALS:
            trial = (found.lowest() + width * share).lowest()
            in_range = trial.maximum(low).minimum(high)
            with contextlib.suppress(Unbounded):
                found = _narrowed(closure, parameters, found, in_range)
            if (width * Fraction(7, 8) - found.width()).sign > 0:
                break
        else:
            break
    return found


def _narrowed(closure: Closure, parameters: Mapping[str, Interval], found: Interval, y: Interval) -> Interval:
    """What the equation's value at y, which is within its range, adds to an enclosure of the root."""
    h = evaluate(closure.formulas[0], {**parameters, closure.bound: y}, found.prec)
    if h.sign < 0:  # It is negative only before the root,
        found = found.maximum(y.lowest())
    if h.sign > 0:  # and positive only after it.
        found = found.minimum(y.highest())
    with contextlib.suppress(Unbounded):
        slope = evaluate(slope_in_bound(closure), {**parameters, closure.bound: found | y}, found.prec)
        found = (y - h / slope).within(found)
    return found


def _root(closure: Closure, modeller: Modeller, parameters: Mapping[str, Value], low: Value, high: Value) -> Enclosures:
    """For any y within the range, the root is y − h(y)/h′(ξ), with some ξ between the two."""
    space, boxes = modeller.space, {name: value.range for name, value in parameters.items()}
    span = _root_range(closure, boxes, low.range, high.range)
    modeller.work += 2000
    with contextlib.suppress(Unbounded):
        guess = _guess(closure, modeller, parameters, span)
        y = modeller.inner(_CLIPPED, {"y": guess, "low": low, "high": high})
        h = modeller.inner(closure.formulas[0], {**parameters, closure.bound: y})
        reach = _guess_distance(closure, {**boxes, closure.bound: y.range}, h.range)
        near = y.model + TaylorModel.constant(space, reach | -reach, h.model.steepest_axis())
        xi = Value(near, near.range().within(y.range | span))
        slope = modeller.inner(slope_in_bound(closure), {**parameters, closure.bound: xi})
        correction = modeller.inner(_CORRECTION, {"h": h, "slope": slope})
        is_within_reach = slope.range.sign > 0 and (reach - abs(correction.range)).nonnegative  # Lemma 3
        if is_within_reach:
            return y.model - correction.model, span
    return None, span


def _guess_distance(closure: Closure, box: Mapping[str, Interval], h: Interval) -> Interval:
    """A single number that is likely to exceed the distance from y to the root. It need not."""
    middle = {name: ((x.lowest() + x.highest()) / 2).lowest() for name, x in box.items()}
    return abs(h * _SLOPE_MARGIN / evaluate(slope_in_bound(closure), middle, h.prec)).highest()


def _guess(closure: Closure, modeller: Modeller, parameters: Mapping[str, Value], span: Interval) -> Value:
    """A polynomial near the root, by Newton's method with rising degrees. It need not be right."""
    guess = TaylorModel.constant(modeller.space, span)
    for degree in _newton_degrees(modeller.space.degree):
        lower = modeller.space._replace(degree=degree)
        variables = {name: _polynomial_of(value.model, lower) for name, value in parameters.items()}
        variables[closure.bound] = _polynomial_of(guess, lower)
        guess = modeller.inner(newton_step(closure), variables, lower).model
    return _polynomial_of(guess, modeller.space)


def _newton_degrees(degree: int) -> list[int]:
    """Two steps of degree 1, and then degrees that about double, up to half of this one."""
    degrees = []
    while (degree := (degree + 1) // 2) > 1:
        degrees.append(degree)
    return [1, 1, *reversed(degrees)]


def _polynomial_of(model: TaylorModel, space: Space) -> Value:
    """The model's terms up to the space's degree, as a function in its own right."""
    terms = {key: c for key, c in model.terms.items() if key < space.key_bound}
    return Value.of(TaylorModel(space, terms, 0, model.scale))
