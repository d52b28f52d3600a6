"""The model of an integral, from models of its integrand that have one more axis (proofs/special.md)."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from constructive.checker.kernel.formulas import Modeller, Value
from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.checker.kernel.models import FIELD, Space, TaylorModel, exponent_of
from constructive.formula import variable
from constructive.formula.closed import Closure

_ALONG = variable("a") * (1 - variable("s")) + variable("b") * variable("s")
# Tuned. These affect speed and sharpness, never the truth of a model.
_SPARE_BITS = 48  # that a cell's precision has beyond the accuracy that is wanted
_BLIND_DEPTH = 6  # to which a panel is halved though it has no model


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
    """(b − a) times the integrand's mean over t = a(1 − s) + bs. The worst panel is halved while that helps."""
    space, axis = modeller.space, modeller.space.axes
    wide = space._replace(axes=axis + 1)
    variables = {name: _lifted(value, wide) for name, value in parameters.items()}
    ends = {"a": _lifted(a, wide), "b": _lifted(b, wide)}

    def panel(depth: int, number: int) -> _Panel:
        s = TaylorModel(wide, {0: 2 * number + 1, wide.key(axis): 1}, 0, -depth - 1)
        try:
            t = modeller.inner(_ALONG, {**ends, "s": Value(s, s.range())}, wide)
            t = Value(t.model, t.range.within(a.range | b.range))
            g = modeller.inner(closure.formulas[0], {**variables, closure.bound: t}, wide)
        except Unbounded:
            if depth >= _BLIND_DEPTH:
                raise
            return _Panel(depth, number, None)
        return _Panel(depth, number, g.model)

    panels = [panel(0, 0)]
    most_panels = space.prec // 2 if axis else space.prec
    bits = max(space.prec - _SPARE_BITS, space.prec // 2) if axis else space.prec
    while True:
        worst = max(panels, key=lambda part: (part.log2_error, part.depth))
        if worst.model:
            is_sharp = worst.log2_error < max(part.model.log2_mag - part.depth for part in panels if part.model) - bits
            if is_sharp or worst.model.split_axis != axis or len(panels) >= most_panels:
                break
        panels.remove(worst)
        panels += [panel(worst.depth + 1, 2 * worst.number + upper) for upper in (0, 1)]
    mean = functools.reduce(operator.add, (_integrated(part, space) for part in panels))
    if mean.split_axis == axis:  # Only the hint changes: more bits bring more panels, and smaller cells need fewer.
        varying = (value.model.steepest_axis() for value in (*parameters.values(), a, b) if not is_sharp)
        mean = replace(mean, split_axis=next((j for j in varying if j is not None), None))
    model = (b.model - a.model) * mean
    return model, model.range()


def _lifted(value: Value, wide: Space) -> Value:
    """The same function in a space with one more axis. The field of the total degree moves up by one."""
    model = value.model
    degree_place = FIELD * model.space.axes
    terms = {}
    for key, c in model.terms.items():
        degree, exponents = divmod(key, 1 << degree_place)
        terms[(degree << (degree_place + FIELD)) + exponents] = c
    return Value(TaylorModel(wide, terms, model.remainder, model.scale, model.split_axis), value.range)


def _integrated(panel: _Panel, space: Space) -> TaylorModel:
    """The panel's width times the mean along the last axis. That of sᵏ is 1/(k + 1), or 0 for an odd k."""
    if panel.model is None:
        raise Unbounded
    model, degree_place = panel.model.at_scale(panel.model.scale - space.prec), FIELD * space.axes
    terms: dict[int, int] = {}
    for key, c in model.terms.items():
        k = exponent_of(key, space.axes)
        if k % 2 == 0:
            other_axes = ((model.space.degree_of(key) - k) << degree_place) + key % (1 << degree_place)
            terms[other_axes] = terms.get(other_axes, 0) + c // (k + 1)
    floors = len(model.terms)
    return TaylorModel(space, terms, model.remainder + floors, model.scale - panel.depth, model.split_axis).rounded()
