"""Ranges and Taylor models of pieces, roots and special functions (proofs/special.md).

As everywhere, they hold at the points where the node is defined. That a root exists is known there.
"""

from __future__ import annotations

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

_BITS = 56  # of an expansion
_CLIPPED = apply("min", apply("max", variable("y"), variable("low")), variable("high"))
# Tuned. These affect speed and sharpness, never the truth of an enclosure.
_QUADRATURE = basis(1, 12)
_OF_THE_RANGE = 8.0 ** -np.arange(20)[:, None]  # distances from a guess at a root, as shares of its range
_OF_THE_GUESS = 8.0 ** -np.arange(14, 18)[:, None]
_SPARE = 8  # how much the slope may fall short of that in the middle of a cell
_EVENLY = np.linspace(0, 1, 17)[1:-1, None]


def range_of(node: Formula, *args: Interval) -> Interval:
    """Enclose a closed or special node, given enclosures of its arguments."""
    ends = np.broadcast_arrays(*(end for arg in args for end in (arg.lo, arg.hi)))
    flat = [Interval(lo.ravel(), hi.ravel()) for lo, hi in zip(ends[0::2], ends[1::2], strict=True)]
    if node.op == "special":
        result = _special_range(node.value, *flat)
    elif node.op == "integral":
        values = [Value(TaylorModel.constant(_QUADRATURE, arg), arg) for arg in flat]
        result = value_of(node, _QUADRATURE, *values).range()
    else:
        leading, parameters = _split(node.value, flat)
        result = (_root_range if node.op == "root" else _piece_range)(node.value, parameters, *leading)
    return Interval(*(np.broadcast_to(end, ends[0].size).reshape(ends[0].shape) for end in (result.lo, result.hi)))


def value_of(node: Formula, terms: Basis, *args: Value) -> Value:
    """Model a closed or special node, given the values of its arguments."""
    bounded = [Value(arg.model, arg.range()) for arg in args]
    if node.op == "special":
        model, bounds = _special_model(node.value, terms, *bounded), range_of(node, bounded[0].range())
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
    both = (first | second).only_if(step.lo <= step.hi)
    lo = np.where(step.lo > 0, first.lo, np.where(step.hi < 0, second.lo, both.lo))
    hi = np.where(step.lo > 0, first.hi, np.where(step.hi < 0, second.hi, both.hi))
    return Interval(lo, hi)


def _needed(closure: Closure, step: Interval) -> list[Formula]:
    """Both pieces, or only the one that applies throughout."""
    first, second = closure.formulas
    return [first] if np.all(step.lo > 0) else [second] if np.all(step.hi < 0) else [first, second]


def _piece_range(closure: Closure, parameters: Mapping[str, Interval], step: Interval) -> Interval:
    pieces = [ranges(piece, parameters) for piece in _needed(closure, step)]
    return _either(step, pieces[0], pieces[-1])


def _piece(closure: Closure, terms: Basis, parameters: Mapping[str, Value], step: Value) -> Value:
    """On a cell that has both pieces, each is within half their difference of their mean."""
    side = step.range()
    pieces = Modeller(terms, parameters)(*_needed(closure, side))
    first, second, half = pieces[0].model, pieces[-1].model, np.array([0.5])
    bounds = _either(side, pieces[0].range(), pieces[-1].range())
    if len(pieces) == 1:
        return Value(first, bounds)
    gap = (first - second).scaled(half).range().only_if(side.lo <= side.hi)
    mean = _with_error((first + second).scaled(half), gap.mag, step.model)
    return Value(first.where(side.lo > 0, second.where(side.hi < 0, mean)), bounds)


def _root_range(closure: Closure, parameters: Mapping[str, Interval], low: Interval, high: Interval) -> Interval:
    """The equation is negative before its root and positive after it, so each sign that is shown is a bound."""

    def narrowed(found: Interval, trials: Array) -> Interval:
        within_range = Interval(trials, trials).max(low).min(high)
        h = ranges(closure.formulas[0], {**parameters, closure.bound: within_range})
        lo = np.maximum(found.lo, np.where(h.hi < 0, trials, -np.inf).max(axis=0))
        hi = np.minimum(found.hi, np.where(h.lo > 0, trials, np.inf).min(axis=0))
        return Interval(lo, np.maximum(lo, hi))  # The ends cross only where there is no root at all.

    *middles, first, last = np.broadcast_arrays(*(x.ball()[0] for x in (*parameters.values(), low, high)))
    guess = solve(closure, sample, dict(zip(parameters, middles, strict=True)), first, last)
    distances = np.vstack([(high.hi - low.lo + 0 * guess) * _OF_THE_RANGE, np.abs(guess) * _OF_THE_GUESS])
    found = narrowed(Interval(low.lo, high.hi), np.vstack([guess - distances, guess + distances]))
    return narrowed(found, found.lo + (found.hi - found.lo) * _EVENLY)


def _root(closure: Closure, terms: Basis, parameters: Mapping[str, Value], low: Value, high: Value) -> Value:
    """For any y within the range, the root is y − h(y)/h′(ξ), with some ξ between the two."""
    boxes = {name: value.range() for name, value in parameters.items()}
    bounds = _root_range(closure, boxes, low.range(), high.range())

    def at(formula: Formula, y: Value) -> TaylorModel:
        return Modeller(terms, {**parameters, closure.bound: y})(formula)[0].model

    # Newton's method on polynomials gives the guess. It need not be right.
    guess = _polynomial_of(TaylorModel.constant(terms, bounds))
    for _ in range(terms.degree.bit_length() + 1):
        better = _polynomial_of(at(newton_step(closure), Value(guess, guess.range())))
        guess = better.where(better.norm < np.inf, guess)
    (y,) = Modeller(terms, {"y": Value(guess, guess.range()), "low": low, "high": high})(_CLIPPED)
    y = Value(y.model, y.range())
    residual = at(closure.formulas[0], y)
    slope, between = slope_in_bound(closure), y.range() | bounds
    distance = (residual.range() / ranges(slope, {**boxes, closure.bound: between})).mag
    # A model of the slope keeps what cancels in it. It serves if the root is within the guessed reach (Lemma 3).
    middle = {name: x.ball()[0] for name, x in {**boxes, closure.bound: y.range()}.items()}
    reach = _SPARE * residual.range().mag / np.abs(sample(slope, middle))
    if not np.all(distance <= reach):
        slopes = at(slope, Value(_with_error(y.model, reach, residual), between)).range()
        step = (residual.range() / slopes).mag
        distance = np.fmin(distance, np.where((slopes.lo > 0) & (step <= reach), step, np.nan))
    return Value(_with_error(y.model, distance, residual), bounds)


def _polynomial_of(model: TaylorModel) -> TaylorModel:
    return TaylorModel(model.support, model.coefficients, np.zeros_like(model.remainder_by_axis))


def _expansion(special: Special, x: Interval) -> tuple[Expansion | None, Array]:
    """One that serves all the intervals within the function's bounds, and its error for each: NaN for the others."""
    least, most = special.bounds
    is_served = (x.lo > least) & (x.hi < most) & (x.lo <= x.hi)
    if not is_served.any():
        return None, np.full(is_served.shape, np.nan)
    expansion = special.expansion(Fraction(x.lo[is_served].min()), Fraction(x.hi[is_served].max()), _BITS)
    return expansion, np.where(is_served, float_above(expansion.error), np.nan)


def _special_range(special: Special, x: Interval) -> Interval:
    expansion, error = _expansion(special, x)
    if expansion is None:
        return Interval(error, error)
    (value,) = fold([expansion.formula], lambda node, *args: operate(node, *args) if args else x, constant)
    return value + Interval(-error, error)


def _special_model(special: Special, terms: Basis, u: Value) -> TaylorModel:
    expansion, error = _expansion(special, u.range())
    model = Modeller(terms, {"t": u})(expansion.formula)[0].model if expansion else u.model
    return model + TaylorModel.constant(terms, Interval(-error, error))
