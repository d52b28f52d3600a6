"""Ranges and Taylor models of pieces, roots and special functions (proofs/special.md).

As everywhere, they hold at the points where the node is defined. That a root exists is known there.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from constructive.formula import Formula, sample, variable
from constructive.formula.closed import Closure
from constructive.formula.decimals import float_above
from constructive.formula.derivative import newton_step, slope_in_bound
from constructive.formula.solving import solve
from constructive.formula.special import Expansion, Special
from constructive.formula.tree import apply, fold
from constructive.prover.enclose.basis import Basis, basis
from constructive.prover.enclose.formulas import Modeller, Value
from constructive.prover.enclose.integrals import integral
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.model import TaylorModel, shares
from constructive.prover.enclose.ranges import constant, operate, ranges
from constructive.prover.enclose.rounding import Array

_EXPANSION_BITS = 56  # A special function's expansion errs by about 2 to the minus this.
_CLIPPED = apply("min", apply("max", variable("y"), variable("low")), variable("high"))
# Tuned. These affect speed and sharpness, never the truth of an enclosure.
_RANGE_BASIS = basis(1, 12)  # of the model that gives an integral's range
# A root is bracketed by trials at these distances from a guess, and then at these places within the bracket.
_SHARES_OF_THE_RANGE = 8.0 ** -np.arange(20)[:, None]
_SHARES_OF_THE_GUESS = 8.0 ** -np.arange(14, 18)[:, None]
_SHARES_OF_THE_BRACKET = np.linspace(0, 1, 17)[1:-1, None]
_NEWTON_STEPS_OF_REACH = 8  # A root is looked for within so many times the length of a Newton step from its guess.


def range_of(node: Formula, *args: Interval) -> Interval:
    """Enclose a closed or special node, given enclosures of its arguments."""
    shape = np.broadcast_shapes(*(np.shape(end) for arg in args for end in (arg.lo, arg.hi)))
    flat = [Interval(np.broadcast_to(arg.lo, shape).ravel(), np.broadcast_to(arg.hi, shape).ravel()) for arg in args]
    if node.op == "special":
        result = _special_range(node.value, *flat)
    elif node.op == "integral":
        constants = [Value(TaylorModel.constant(_RANGE_BASIS, arg), arg) for arg in flat]
        result = value_of(node, _RANGE_BASIS, *constants).range()
    else:
        leading, parameters = _split(node.value, flat)
        rule: Any = {"where": _piece_range, "root": _root_range}[node.op]
        result = rule(node.value, parameters, *leading)
    lo, hi = (np.broadcast_to(end, math.prod(shape)).reshape(shape) for end in (result.lo, result.hi))
    return Interval(lo, hi)


def value_of(node: Formula, terms: Basis, *args: Value) -> Value:
    """Model a closed or special node, given the values of its arguments."""
    bounded = [Value(arg.model, arg.range()) for arg in args]
    if node.op == "special":
        model = _special_model(node.value, terms, *bounded)
        bounds = range_of(node, bounded[0].range())
    else:
        leading, parameters = _split(node.value, bounded)
        rule: Any = {"where": _piece, "root": _root, "integral": integral}[node.op]
        model, bounds = rule(node.value, terms, parameters, *leading)
    return Value(model.or_range(bounds, *(arg.model for arg in args)), bounds)


def _split(closure: Closure, args: list[Any]) -> tuple[list[Any], dict[str, Any]]:
    """The leading arguments, and the others by the names of their parameters."""
    count = len(args) - len(closure.parameters)
    return args[:count], dict(zip(closure.parameters, args[count:], strict=True))


def _with_error(model: TaylorModel, error: Array, like: TaylorModel) -> TaylorModel:
    """The model with more remainder, which is put down to the axes along which `like` varies."""
    by_axis = model.remainder_by_axis + error * shares(like.axis_weights())
    coefficients = model.coefficients + np.zeros(by_axis.shape[1])
    return TaylorModel.padded(model.support, coefficients, by_axis, 0.0)


def _either(step: Interval, first: Interval, second: Interval) -> Interval:
    """The first range where the step is 1, the second where it is −1, and their hull where it may be either."""
    both = (first | second).only_if(step.lo <= step.hi)
    lo = np.where(step.lo > 0, first.lo, np.where(step.hi < 0, second.lo, both.lo))
    hi = np.where(step.lo > 0, first.hi, np.where(step.hi < 0, second.hi, both.hi))
    return Interval(lo, hi)


def _pieces_in_use(closure: Closure, step: Interval) -> list[Formula]:
    """Both pieces, or only the one that applies throughout."""
    first, second = closure.formulas
    if np.all(step.lo > 0):
        return [first]
    if np.all(step.hi < 0):
        return [second]
    return [first, second]


def _piece_range(closure: Closure, parameters: Mapping[str, Interval], step: Interval) -> Interval:
    pieces = [ranges(piece, parameters) for piece in _pieces_in_use(closure, step)]
    return _either(step, pieces[0], pieces[-1])


def _piece(closure: Closure, terms: Basis, parameters: Mapping[str, Value], step: Value) -> Value:
    """On a cell that has both pieces, each is within half their difference of their mean."""
    side = step.range()
    pieces = Modeller(terms, parameters)(*_pieces_in_use(closure, side))
    bounds = _either(side, pieces[0].range(), pieces[-1].range())
    if len(pieces) == 1:
        return Value(pieces[0].model, bounds)
    first, second = (piece.model for piece in pieces)
    half = np.array([0.5])
    mean = (first + second).scaled(half)
    half_difference = (first - second).scaled(half).range().only_if(side.lo <= side.hi)
    either = _with_error(mean, half_difference.mag, step.model)
    return Value(first.where(side.lo > 0, second.where(side.hi < 0, either)), bounds)


def _root_range(closure: Closure, parameters: Mapping[str, Interval], low: Interval, high: Interval) -> Interval:
    """The equation is negative before its root and positive after it, so each sign that is shown gives a bound.

    That is Lemma 1. It holds for any trials, and those near a guess at the root give the sharpest bounds.
    """

    def narrowed(bracket: Interval, trials: Array) -> Interval:
        within_range = Interval(trials, trials).max(low).min(high)
        h = ranges(closure.formulas[0], {**parameters, closure.bound: within_range})
        lo = np.maximum(bracket.lo, np.where(h.hi < 0, trials, -np.inf).max(axis=0))
        hi = np.minimum(bracket.hi, np.where(h.lo > 0, trials, np.inf).min(axis=0))
        return Interval(lo, np.maximum(lo, hi))  # The ends cross only where there is no root at all.

    bracket = Interval(low.lo, high.hi)
    bracket = narrowed(bracket, _trials_near_root(closure, parameters, low, high))
    return narrowed(bracket, _trials_within(bracket))


def _trials_near_root(closure: Closure, parameters: Mapping[str, Interval], low: Interval, high: Interval) -> Array:
    """Rows of numbers on both sides of the root that floating point finds for the parameters' midpoints."""
    *midpoints, first, last = np.broadcast_arrays(*(x.ball()[0] for x in (*parameters.values(), low, high)))
    guess = solve(closure, sample, dict(zip(parameters, midpoints, strict=True)), first, last)
    length = np.broadcast_to(high.hi - low.lo, guess.shape)
    distances = np.vstack([length * _SHARES_OF_THE_RANGE, np.abs(guess) * _SHARES_OF_THE_GUESS])
    return np.vstack([guess - distances, guess + distances])


def _trials_within(bracket: Interval) -> Array:
    return bracket.lo + (bracket.hi - bracket.lo) * _SHARES_OF_THE_BRACKET


def _root(closure: Closure, terms: Basis, parameters: Mapping[str, Value], low: Value, high: Value) -> Value:
    """For any y within the range, the root is y − h(y)/m, where m is a mean of h′ between the two (Lemma 2)."""
    equation, slope = closure.formulas[0], slope_in_bound(closure)
    boxes = {name: value.range() for name, value in parameters.items()}
    bounds = _root_range(closure, boxes, low.range(), high.range())

    def model_at(formula: Formula, y: Value) -> TaylorModel:
        return Modeller(terms, {**parameters, closure.bound: y})(formula)[0].model

    # Newton's method on polynomials gives the guess. It need not be right.
    guess = _polynomial_of(TaylorModel.constant(terms, bounds))
    for _ in range(terms.degree.bit_length() + 1):
        better = _polynomial_of(model_at(newton_step(closure), Value(guess, guess.range())))
        guess = better.where(better.norm < np.inf, guess)
    (clipped,) = Modeller(terms, {"y": Value(guess, guess.range()), "low": low, "high": high})(_CLIPPED)
    y = Value(clipped.model, clipped.range())

    residual = model_at(equation, y)
    between = y.range() | bounds
    plain_slopes = ranges(slope, {**boxes, closure.bound: between})
    distance = (residual.range() / plain_slopes).mag

    # A model of the slope keeps what cancels in it. It serves if it shows the root to be within `reach` (Lemma 3).
    midpoints = {name: x.ball()[0] for name, x in {**boxes, closure.bound: y.range()}.items()}
    reach = _NEWTON_STEPS_OF_REACH * residual.range().mag / np.abs(sample(slope, midpoints))
    if not np.all(distance <= reach):
        within_reach = Value(_with_error(y.model, reach, residual), between)
        slopes = model_at(slope, within_reach).range()
        step = (residual.range() / slopes).mag
        is_within_reach = (slopes.lo > 0) & (step <= reach)
        distance = np.fmin(distance, np.where(is_within_reach, step, np.nan))
    return Value(_with_error(y.model, distance, residual), bounds)


def _polynomial_of(model: TaylorModel) -> TaylorModel:
    """The exact model of this model's own polynomial."""
    return TaylorModel(model.support, model.coefficients, np.zeros_like(model.remainder_by_axis))


def _expansion(special: Special, x: Interval) -> tuple[Expansion | None, Array]:
    """One expansion for all the intervals that lie within the function's bounds, and its error on each interval.

    The error is NaN for the other intervals. If there are only those, there is no expansion.
    """
    least, most = special.bounds
    is_within = (x.lo > least) & (x.hi < most)
    if not is_within.any():
        return None, np.full(is_within.shape, np.nan)
    low, high = Fraction(x.lo[is_within].min()), Fraction(x.hi[is_within].max())
    expansion = special.expansion(low, high, _EXPANSION_BITS)
    return expansion, np.where(is_within, float_above(expansion.error), np.nan)


def _special_range(special: Special, x: Interval) -> Interval:
    expansion, error = _expansion(special, x)
    if expansion is None:
        return Interval(error, error)

    def rule(node: Formula, *args: Interval) -> Interval:
        return x if node.op == "variable" else operate(node, *args)

    (value,) = fold([expansion.formula], rule, constant)
    return value + Interval(-error, error)


def _special_model(special: Special, terms: Basis, u: Value) -> TaylorModel:
    expansion, error = _expansion(special, u.range())
    model = Modeller(terms, {"t": u})(expansion.formula)[0].model if expansion else u.model
    return model + TaylorModel.constant(terms, Interval(-error, error))
