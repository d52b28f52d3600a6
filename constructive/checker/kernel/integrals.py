"""The model of an integral, from models of its integrand that have one more axis (proofs/special.md)."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from constructive.checker.kernel.formulas import Modeller, steepest_axis_of
from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.checker.kernel.models import FIELD, Space, TaylorModel, Value, exponent_of
from constructive.formula import variable
from constructive.formula.closed import Closure

_ON_SEGMENT = variable("a") * (1 - variable("s")) + variable("b") * variable("s")
# Tuned. These affect speed and sharpness, never the truth of a model.
_SPARE_BITS = 48  # that a cell's precision has beyond the accuracy that is wanted
_DEEPEST_WITHOUT_MODEL = 6  # halvings of a panel on which the integrand has no model


class _Panel(NamedTuple):
    """Part `number` of the 2^depth equal parts of s ∈ [0, 1], and the integrand's model on it."""

    depth: int
    number: int
    model: TaylorModel | None

    @property
    def log2_error(self) -> float:
        return self.model.log2_remainder - self.depth if self.model else math.inf


def integral(
    closure: Closure, modeller: Modeller, parameters: Mapping[str, Value], a: Value, b: Value
) -> tuple[TaylorModel, Interval]:
    """(b − a) times the integrand's mean over t = a(1 − s) + bs. The last axis is that of s."""
    space, axis = modeller.space, modeller.space.axes
    extended = space._replace(axes=axis + 1)
    variables = {name: _lifted(value, extended) for name, value in parameters.items()}
    ends = {"a": _lifted(a, extended), "b": _lifted(b, extended)}

    def panel(depth: int, number: int) -> _Panel:
        s = TaylorModel(extended, {0: 2 * number + 1, extended.key(axis): 1}, 0, -depth - 1)
        try:
            t = modeller.inner(_ON_SEGMENT, {**ends, "s": Value.of(s)}, extended)
            t = Value(t.model, t.range.within(a.range | b.range))
            g = modeller.inner(closure.formulas[0], {**variables, closure.bound: t}, extended)
        except Unbounded:
            if depth >= _DEEPEST_WITHOUT_MODEL:
                raise
            return _Panel(depth, number, None)
        return _Panel(depth, number, g.model)

    panels, is_sharp = _refined(panel, space)
    mean = functools.reduce(operator.add, (_integrated(part, space) for part in panels))
    if mean.split_axis == axis:  # Only the hint changes: more bits bring more panels, and smaller cells need fewer.
        split_axis = None if is_sharp else steepest_axis_of([*parameters.values(), a, b])
        mean = replace(mean, split_axis=split_axis)
    model = (b.model - a.model) * mean
    return model, model.range()


def _refined(panel: Callable[[int, int], _Panel], space: Space) -> tuple[list[_Panel], bool]:
    """Panels that cover [0, 1], and whether they are as sharp as is wanted. The worst is halved while that helps."""
    panels = [panel(0, 0)]
    is_point = space.axes == 0
    most_panels = space.prec if is_point else space.prec // 2
    wanted_bits = space.prec if is_point else max(space.prec - _SPARE_BITS, space.prec // 2)
    while True:
        worst = max(panels, key=lambda part: (part.log2_error, part.depth))
        if worst.model:
            log2_largest = max(part.model.log2_mag - part.depth for part in panels if part.model)
            is_sharp = worst.log2_error < log2_largest - wanted_bits
            halving_helps = worst.model.split_axis == space.axes
            if is_sharp or not halving_helps or len(panels) >= most_panels:
                return panels, is_sharp
        panels.remove(worst)
        panels += [panel(worst.depth + 1, 2 * worst.number + upper) for upper in (0, 1)]


def _lifted(value: Value, extended: Space) -> Value:
    """The same function in a space with one more axis. The field of the total degree moves up by one."""
    model = value.model
    degree_place = FIELD * model.space.axes
    terms = {}
    for key, c in model.terms.items():
        degree, exponents = divmod(key, 1 << degree_place)
        terms[(degree << (degree_place + FIELD)) + exponents] = c
    return Value(TaylorModel(extended, terms, model.remainder, model.scale, model.split_axis), value.range)


def _integrated(panel: _Panel, space: Space) -> TaylorModel:
    """The panel's width times the mean along the last axis. That of sᵏ is 1/(k + 1), or 0 for an odd k."""
    if panel.model is None:
        raise Unbounded
    model, degree_place = panel.model.at_scale(panel.model.scale - space.prec), FIELD * space.axes
    terms: dict[int, int] = {}
    for key, c in model.terms.items():
        k = exponent_of(key, space.axes)
        if k % 2 == 0:
            degree, exponents = model.space.degree_of(key) - k, key % (1 << degree_place)  # of the other axes
            new_key = (degree << degree_place) + exponents
            terms[new_key] = terms.get(new_key, 0) + c // (k + 1)
    floors = len(model.terms)
    return TaylorModel(space, terms, model.remainder + floors, model.scale - panel.depth, model.split_axis).rounded()
