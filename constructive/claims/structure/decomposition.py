"""The parts of an expression, and the inequalities on them from which one on the whole follows."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.claims.defined import Boxes, require_activation, require_activations, require_defined
from constructive.claims.domain import Domain
from constructive.claims.inequality import Inequality
from constructive.claims.problem import Problem
from constructive.claims.slopes import size_and_slope
from constructive.claims.structure.pairs import paired
from constructive.claims.structure.spans import Span
from constructive.claims.structure.terms import groups_of, homes_of
from constructive.errors import InputError, NotReached
from constructive.formula import Formula, number, variable, vectors
from constructive.formula.sample import Array
from constructive.formula.tree import ZERO, apply, exact_value
from constructive.formula.vectors import LayerSum, split_layer

# Tuned. These decide whether an expression is taken apart, and which part a neuron joins. Every choice is sound.
_GROWTH = 6  # of the cost of a proof, with each variable
_ALIGNED = 1e-6  # the most of a neuron's weights that may lie outside its part's span
_MOST_SUPPORTS = 256


class Part(NamedTuple):
    """An expression in the new variables of a span, and the box of their ranges."""

    span: Span
    domain: Domain
    expression: Formula


@dataclass(frozen=True)
class Decomposition:
    """At each point of the domain, the expression is within `slip` of the sum of the parts, each at its image.

    Each part is defined on all of its box.
    """

    parts: tuple[Part, ...]
    slip: Fraction

    @np.errstate(all="ignore")
    def has_room(self, whole: Inequality, ranges: Sequence[tuple[float, float]]) -> bool:
        """Whether the inequality would follow if these were the parts' least and largest values."""
        lowest, highest = np.sum(ranges, axis=0).tolist()
        return bool((max(highest, -lowest) if whole.two_sided else highest) < whole.threshold - self.slip)

    def shared_out(self, whole: Inequality, ranges: Sequence[tuple[float, float]]) -> list[Inequality]:
        """An inequality for each part, such that together they give the whole one, whatever the `ranges` are.

        Those are guesses at the parts' least and largest values. What room they leave is shared equally.
        """
        lows, highs = ([exact_value(float(pair[k])) for pair in ranges] for k in (0, 1))
        above = (whole.threshold - self.slip - sum(highs)) / len(self.parts)
        below = (whole.threshold - self.slip + sum(lows)) / len(self.parts)
        inequalities = []
        for part, low, high in zip(self.parts, lows, highs, strict=True):
            low, high = low - below, high + above
            if whole.two_sided:
                middle = (low + high) / 2
                centred = part.expression - middle if middle else part.expression
                inequalities.append(replace(whole, expression=centred, threshold=high - middle))
            else:
                inequalities.append(replace(whole, expression=part.expression, threshold=high))
        return inequalities


def is_worth_it(spans: Sequence[Span], variables: int) -> bool:
    """Whether problems in these spans, all together, are likely to be easier than one in so many variables."""
    return all(spans) and sum(_GROWTH ** len(span) for span in spans) < _GROWTH**variables


def decomposed(expression: Formula, boxes: Boxes) -> Decomposition | None:
    """The parts of an expression that is defined on the domain of the boxes, or None if it is better left whole."""
    try:
        found = _decomposed(expression, boxes)
        for _, domain, part in found.parts if found else ():
            require_defined(Problem("", domain, (part,)), boxes.enclose, boxes.deadline, boxes.is_positive)
            require_activations([part], domain, boxes.enclose, boxes.deadline)
    except (InputError, NotReached):  # A part's box may reach beyond the image of the domain.
        boxes.deadline.enforce()
        return None
    return found


def _decomposed(expression: Formula, boxes: Boxes) -> Decomposition | None:
    domain, names = boxes.domain, boxes.domain.names
    if len(names) == 1 or domain.constraints:
        return None
    layer = split_layer(expression, names)
    if layer and layer.units.op == "gaussians":
        rewritten = paired(layer, domain)
        whole = Span.of_axes(range(len(names)), len(names))
        return Decomposition((Part(whole, domain, rewritten),), Fraction(0)) if rewritten else None
    groups = groups_of(layer.rest if layer else expression, names)
    if any(len(span) == len(names) for span in groups):
        return None
    neurons = _neurons_by_span(layer, list(groups), domain) if layer else {}
    if neurons is None:
        return None
    homes = homes_of([*groups, *neurons])
    spans = list(dict.fromkeys(homes.values()))
    if not is_worth_it(spans, len(names)):
        return None

    parts: list[Part] = []
    slip = Fraction(0)
    for span in spans:
        formulas = [formula for own, formula in groups.items() if homes[own] == span]
        formulas += [number(layer.offset)] if layer and not parts else []
        part = span.restricted(sum(formulas[1:], formulas[0]) if formulas else ZERO, names)
        if layer and (chosen := [i for own, some in neurons.items() if homes[own] == span for i in some]):
            part = _neurons_in(span, layer, chosen, names) + part
            slip += _slip(span, layer, chosen, boxes)
        parts.append(Part(span, span.domain_in(domain), part))
    return Decomposition(tuple(parts), slip)


def _neurons_in(span: Span, layer: LayerSum, chosen: list[int], names: Sequence[str]) -> Formula:
    """The sum of these neurons, each with the combination of the rows that agrees with its weights at the pivots."""
    weights, biases = layer.units.args[0].value.arrays
    inputs = vectors.inputs(names[pivot] for pivot in span.pivots)
    arguments = vectors.affine(inputs, weights[np.ix_(chosen, span.pivots)], biases[chosen])
    units = vectors.activated(arguments, layer.units.value)
    return vectors.components(vectors.affine(units, layer.coefficients[None, chosen], [0.0]))[0]


def _slip(span: Span, layer: LayerSum, chosen: list[int], boxes: Boxes) -> Fraction:
    """How far that sum is from the neurons' own: each argument moves by its residual times x."""
    weights, biases = layer.units.args[0].value.arrays
    if _is_of_axes(span) and not np.delete(weights[chosen].view(np.int64) << 1, span.pivots, axis=1).any():
        return Fraction(0)  # Their bits show that all the other weights are 0.
    sizes = [_size_above(name, boxes) for name in boxes.domain]

    def reach(form: Iterable[Fraction]) -> Fraction:
        return sum((abs(c) * size for c, size in zip(form, sizes, strict=True) if c), Fraction(0))

    alphas, moves, farthest = [], [], Fraction(0)
    for i in chosen:
        row = tuple(map(exact_value, weights[i].tolist()))
        alphas.append(abs(exact_value(float(layer.coefficients[i]))))
        moves.append(reach(span.residual(row)))
        farthest = max(farthest, reach(row) + moves[-1] + abs(exact_value(float(biases[i]))))
    require_activation(layer.units.value, -farthest, farthest, boxes.enclose, boxes.deadline)
    _, slope, _, flat = size_and_slope(layer.units.value, -farthest, farthest, boxes.enclose)
    if not slope + flat < math.inf:
        raise NotReached("the activation has no bound on its slope")
    return sum(
        (alpha * (Fraction(slope) * move + Fraction(flat)) for alpha, move in zip(alphas, moves, strict=True)),
        Fraction(0),
    )


def _size_above(name: str, boxes: Boxes) -> Fraction:
    """A bound on a variable's size. Twice a float that is near to a bound is one too."""
    ((_, high),) = boxes.enclose(apply("abs", variable(name)), [boxes.whole])
    if not high < math.inf:
        raise NotReached("an end of the domain cannot be enclosed")
    return 2 * Fraction(max(float(high), sys.float_info.min))


def _is_of_axes(span: Span) -> bool:
    return all(sum(map(bool, row)) == 1 for row in span.rows)


@np.errstate(all="ignore")
def _neurons_by_span(layer: LayerSum, spans: list[Span], domain: Domain) -> dict[Span, list[int]] | None:
    """Put each neuron that counts in one of the spans, or else in that of its own variables. None if that is no use."""
    weights, _ = layer.units.args[0].value.arrays
    sizes = np.maximum(np.abs(domain.low), np.abs(domain.high))
    outside = np.array([np.abs(_residuals(span, weights)) @ sizes for span in spans])
    fits = outside <= _ALIGNED * (np.abs(weights) @ sizes)
    found: dict[Span, list[int]] = {}
    last = 0
    for i in np.flatnonzero(layer.coefficients.view(np.int64) << 1).tolist():
        # A builder puts the neurons of a part together, so a neuron that fits in two goes with the one before.
        last = last if fits[last, i] and outside[last, i] <= outside[:, i].min() else int(outside[:, i].argmin())
        span = spans[last] if fits[last, i] and spans[last] else _own_axes(tuple((weights[i] != 0).tolist()))
        found.setdefault(span, []).append(i)
        if len(span) == len(domain) or len(found) > _MOST_SUPPORTS:
            return None
    return found


@functools.lru_cache(maxsize=_MOST_SUPPORTS)
def _own_axes(is_used: tuple[bool, ...]) -> Span:
    return Span.of_axes(np.flatnonzero(is_used).tolist(), len(is_used))


def _residuals(span: Span, weights: Array) -> NDArray[np.float64]:
    return weights - weights[:, span.pivots] @ span.matrix(weights.shape[1])
