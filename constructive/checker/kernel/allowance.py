"""How far a graph, evaluated in floating point, can be from exact: the running error bound of proofs/evaluation.md.

Numbers here are arrays of Python integers, in units of 2^−FLOAT_PLACES.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from constructive.checker.kernel.functions import enclose_boxes, evaluate
from constructive.checker.kernel.intervals import FLOAT_PLACES, Unbounded, ceil_shift, fixed_point, floor_shift
from constructive.checker.kernel.vectors import layer_integers, rounding_errors
from constructive.claims.arithmetic import FORMATS, Arithmetic
from constructive.claims.defined import require_activation
from constructive.claims.domain import Domain
from constructive.claims.network import ShallowNetwork
from constructive.claims.relative_allowance import Input, relative_allowance
from constructive.claims.rounding import as_computed
from constructive.claims.slopes import is_saturating_layer, size_and_slope
from constructive.formula import Formula
from constructive.formula.table import WITH_KERNEL
from constructive.formula.tree import fold
from constructive.formula.vectors import Affine, Gaussians
from constructive.runtime.budget import Deadline

_ONE = 1 << FLOAT_PLACES
_SHORT_PLACES = 200  # of the ends of a range that is put to `require_activation`


class Running(NamedTuple):
    """The exact and the computed entries all lie within `radius` of `centre`, and differ by at most `error`."""

    centre: Any
    radius: Any
    error: Any

    @property
    def mag(self) -> Any:
        return abs(self.centre) + self.radius


def allowance(graphs: Sequence[Formula], domain: Domain, arithmetic: Arithmetic, deadline: Deadline) -> list[Fraction]:
    """At least the allowance of each graph on the domain's box, in a floating-point arithmetic.

    Raise NotEvaluable or Unbounded if it is infinite.
    """

    def rule(node: Formula, *args: Running) -> Running:  # a scalar is a vector with one entry
        deadline.enforce()
        if node.op == "variable":
            return _input(domain, domain.names.index(node.value))
        if node.op == "stack":
            return Running(*map(np.concatenate, zip(*args, strict=True)))
        if node.op == "component":
            return Running(*(part[[node.value]] for part in args[0]))
        if node.op == "affine":
            return _affine(node.value, args[0])
        if node.op == "computed":
            own, _ = rounding_errors(node, args[-1].mag, -FLOAT_PLACES)
            return Running(args[0].centre, args[0].radius + own, args[0].error + own)
        if is_saturating_layer(node, domain.names):
            units = _activation(node.value, args[0], deadline)
            return units._replace(error=_capped_for_steep_units(units.error, node, domain))
        if node.op == "activation":
            return _activation(node.value, args[0], deadline)
        if node.op == "gaussians":
            return _gaussians(node.value, args[0], FORMATS[arithmetic].safe)
        raise Unbounded

    return [Fraction(result.error.item(), _ONE) for result in fold(as_computed(graphs, arithmetic), rule)]


def allowance_network(domain: Domain, network: ShallowNetwork, arithmetic: Arithmetic) -> ShallowNetwork:
    """The relative allowance on the domain's box; or raise NotEvaluable or Unbounded."""
    ranges = [_input(domain, axis) for axis in range(len(domain))]
    inputs = [Input(Fraction(x.mag.item(), _ONE), Fraction(x.error.item(), _ONE)) for x in ranges]
    return relative_allowance(network, inputs, arithmetic)


class _End(NamedTuple):
    """An end of a range lies within `bounds`. The float64 that is `nearest` to it stands for it."""

    bounds: tuple[int, int]
    nearest: int

    @property
    def slip(self) -> int:
        return max(abs(bound - self.nearest) for bound in self.bounds)


def _ends(domain: Domain, axis: int) -> list[_End]:
    bounds = [evaluate(end, {}, 256).integers(-FLOAT_PLACES) for end in domain.ends[axis]]
    return list(map(_End, bounds, fixed_point([domain.low[axis], domain.high[axis]])))


def _input(domain: Domain, axis: int) -> Running:
    lower, upper = _ends(domain, axis)
    slip = max(lower.slip, upper.slip)
    low, high = min(lower.bounds), max(upper.bounds)
    centre = (low + high) >> 1
    return Running(*(np.array([part], object) for part in (centre, high - centre + slip, slip)))


def _affine(layer: Affine, v: Running) -> Running:
    (weights, scale), _ = layer_integers(layer)
    centre = floor_shift(weights.dot(v.centre), scale) + fixed_point(layer.biases)
    radius = ceil_shift(abs(weights).dot(v.radius), scale) + 1  # the unit pays for the floor of the centre
    return Running(centre, radius, ceil_shift(abs(weights).dot(v.error), scale))


def _activation(activation: str, z: Running, deadline: Deadline) -> Running:
    if not len(z.centre):
        return z
    low = Fraction(floor_shift((z.centre - z.radius).min(), _SHORT_PLACES - FLOAT_PLACES), 1 << _SHORT_PLACES)
    high = Fraction(ceil_shift((z.centre + z.radius).max(), _SHORT_PLACES - FLOAT_PLACES), 1 << _SHORT_PLACES)
    enclose = functools.partial(enclose_boxes, deadline=deadline)
    require_activation(activation, low, high, enclose, deadline)
    sigma = size_and_slope(activation, low, high, enclose)
    if not math.isfinite(sigma.size + sigma.slope):
        raise Unbounded
    size, slope, flat = fixed_point([sigma.size, sigma.slope, sigma.flat])
    error = np.minimum(ceil_shift(slope * z.error, -FLOAT_PLACES) + flat, 2 * size, dtype=object)
    return Running(centre=np.zeros_like(error), radius=np.full_like(error, size), error=error)


def _capped_for_steep_units(errors: Any, units: Formula, domain: Domain) -> Any:
    """The errors of a first layer, or less by the lemma on steep units, which leaves out each one's largest term."""
    (arguments,) = units.args
    layer, rounding, axes = arguments.args[0].value, arguments.value, range(len(domain))
    gamma, absolute, slope = fixed_point([rounding.relative, rounding.absolute, WITH_KERNEL[units.value].slope])
    slipping = [end for axis in axes for end in _ends(domain, axis) if end.slip]
    if not all(end.nearest for end in slipping):
        return errors
    relative = gamma + max((-(-end.slip * _ONE // abs(end.nearest)) for end in slipping), default=0)
    if 2 * relative > _ONE:
        return errors
    (weights, scale), _ = layer_integers(layer)
    terms = ceil_shift(abs(weights) * np.concatenate([_input(domain, axis).mag for axis in axes]), scale)
    others = terms.sum(axis=1) - terms.max(axis=1, initial=0)
    unscaled = ceil_shift(2 * relative * (others + abs(fixed_point(layer.biases))), -FLOAT_PLACES) + absolute
    return np.minimum(errors, 2 * relative + ceil_shift(slope * unscaled, -FLOAT_PLACES), dtype=object)


def _gaussians(layer: Gaussians, x: Running, safe: int) -> Running:
    widths, distances = fixed_point(layer.widths), x.mag + abs(fixed_point(layer.centres))
    if not ((distances < safe * _ONE) & (distances**2 < safe * widths**2)).all():
        raise Unbounded
    along_axes = -(-x.error * _ONE // widths)  # a Gaussian's slope along an axis is below 1/width
    error = np.minimum(along_axes.sum(axis=1), _ONE, dtype=object)
    return Running(centre=np.zeros_like(error), radius=np.full_like(error, _ONE), error=error)
