"""How far a network in floating point can be from exact: the running error bound of proofs/evaluation.md."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import FORMATS, Arithmetic
from constructive.claims.domain import Domain
from constructive.claims.network import Network, ShallowNetwork
from constructive.claims.relative_allowance import Input, relative_allowance
from constructive.claims.rounding import NotEvaluable, as_computed
from constructive.claims.slopes import is_saturating_layer, size_and_slope
from constructive.errors import NotReached
from constructive.formula import Formula
from constructive.formula.decimals import float_above
from constructive.formula.table import WITH_KERNEL, Slopes
from constructive.formula.tree import fold
from constructive.formula.vectors import Gaussians, inputs, stack
from constructive.prover.enclose import Interval, enclose_boxes, evaluate
from constructive.prover.enclose.ranges import affine_ball, rounding_error
from constructive.prover.enclose.rounding import Array, above, ieee
from constructive.prover.modeller import exact_ends

_LARGEST_ARGUMENT = 1e300  # of an activation; a domain has no larger end
_SAMPLES = 64  # points at which a deep network's rounding is estimated


class Running(NamedTuple):
    """The exact and the computed entries all lie within `radius` of `centre`, and differ by at most `error`."""

    centre: Array
    radius: Array
    error: Array

    @property
    def mag(self) -> Array:
        """A bound, up to its own rounding, on their size."""
        return np.abs(self.centre) + self.radius

    def hull(self) -> tuple[Fraction, Fraction]:
        """A range that holds all entries. Raise NotReached if there is none in float64."""
        entries = Interval.around(self.centre, self.radius)
        if not (entries.mag < _LARGEST_ARGUMENT).all():
            raise NotReached("the arguments of the network's activation overflow float64")
        if not self.centre.size:
            return Fraction(0), Fraction(0)
        return Fraction(entries.lo.min()), Fraction(entries.hi.max())


def allowance(domain: Domain, network: Approximant, arithmetic: Arithmetic) -> Array:
    """How far the network, evaluated in that arithmetic on the domain's box, can be from exact, for each output."""
    try:
        return running_error(domain, network, arithmetic)
    except NotEvaluable:
        return np.full(network.outputs, np.inf)


def running_error(domain: Domain, network: Approximant, arithmetic: Arithmetic) -> Array:
    """The `allowance`. Raise NotEvaluable, which names the cause, if the network cannot run in that arithmetic."""
    if arithmetic == "exact":
        return np.zeros(network.outputs)
    outputs = _running(as_computed(network.graph(domain.names), arithmetic), domain, arithmetic)
    return np.fmin(np.concatenate([output.error for output in outputs]), np.inf)


def allowance_network(domain: Domain, network: ShallowNetwork, arithmetic: Arithmetic) -> ShallowNetwork:
    """The relative allowance on the domain's box; or raise NotEvaluable."""
    with ieee():
        x = _inputs(domain)
        sizes = above(x.mag)
    bounds = [Input(Fraction(size), Fraction(slip)) for size, slip in zip(sizes, x.error, strict=True)]
    return relative_allowance(network, bounds, arithmetic)


def estimate_rounding(domain: Domain, network: Approximant, arithmetic: Arithmetic) -> Array:
    """A guess at how much room each output's rounding needs: its allowance, or its largest bound at some points."""
    if network.has_allowance:
        return allowance(domain, network, arithmetic)
    points = domain.low + (domain.high - domain.low) * np.random.default_rng(0).random((_SAMPLES, len(domain)))
    return np.fmax.reduce(rounding_at(domain, network, arithmetic, points))


def rounding_at(domain: Domain, network: Approximant, arithmetic: Arithmetic, points: Array) -> Array:
    """About the bound on each output's rounding at each point, for a network that has no allowance."""
    shape = len(points), network.outputs
    try:
        outputs = stack(as_computed(network.graph(domain.names), arithmetic, rounds_data=True))
    except NotEvaluable:
        return np.full(shape, np.inf)
    values = evaluate(outputs, {name: Interval(x, x) for name, x in zip(domain, points.T, strict=True)})
    with ieee():
        return np.broadcast_to(values.hi - values.lo, shape) / 2


def activation_range(domain: Domain, network: Network, arithmetic: Arithmetic) -> tuple[Fraction, Fraction, Slopes]:
    """A range that holds every argument of σ, exact or computed in that arithmetic, and the bounds on σ there."""
    try:
        (arguments,) = _running(as_computed(network.units(inputs(domain.names)).args, arithmetic), domain, arithmetic)
    except NotEvaluable as error:
        raise NotReached(str(error)) from None
    low, high = arguments.hull()
    return low, high, size_and_slope(network.activation, low, high, enclose_boxes)


def argument_range(domain: Domain, network: Network, error: Array | float = 0.0) -> tuple[Fraction, Fraction]:
    """Enclose every w·x + b on the domain's box, widened by `error`."""
    (arguments,) = _running(network.units(inputs(domain.names)).args, domain, "float64")
    return arguments._replace(radius=above(arguments.radius + error)).hull()


def _running(graphs: Sequence[Formula], domain: Domain, arithmetic: Arithmetic) -> list[Running]:
    """The running bound of each graph, in which a scalar is a vector with one entry."""

    def rule(node: Formula, *args: Running) -> Running:
        if node.op == "variable":
            return _entry(_inputs(domain), domain.names.index(node.value))
        if node.op == "stack":
            return Running(*map(np.concatenate, zip(*args, strict=True)))
        if node.op == "component":
            return _entry(args[0], node.value)
        if node.op == "affine":
            centre, radius, error = args[0]
            return Running(*affine_ball(node.value, centre, radius), above(np.abs(node.value.weights) @ error))
        if node.op == "computed":
            own = rounding_error(node, args[-1].mag)
            return Running(args[0].centre, above(args[0].radius + own), above(args[0].error + own))
        if is_saturating_layer(node, domain.names):
            units = _activation(node.value, args[0])
            return units._replace(error=np.fmin(units.error, _steep_error(node, domain)))
        if node.op == "activation":
            return _activation(node.value, args[0])
        if node.op == "gaussians":
            return _gaussians(node.value, args[0], float(FORMATS[arithmetic].safe))
        raise NotEvaluable(f"no rule bounds {node.op} on the whole box")

    with ieee():
        return fold(graphs, rule)


def _activation(activation: str, z: Running) -> Running:
    if not (z.mag < _LARGEST_ARGUMENT / 10).all():
        raise NotEvaluable("the activation's arguments may overflow")
    if not z.centre.size:
        return z
    sigma = size_and_slope(activation, *z.hull(), enclose_boxes)
    error = above(np.minimum(sigma.slope * z.error + sigma.flat, 2 * sigma.size))
    return Running(np.zeros_like(error), np.full_like(error, sigma.size), error)


def _steep_error(units: Formula, domain: Domain) -> Array:
    """The errors of a first layer by the lemma on steep units, in which each unit's largest term does not count."""
    (arguments,) = units.args
    weights, biases = arguments.args[0].value.arrays
    rounding = arguments.value
    terms = np.abs(weights) * _inputs(domain).mag
    all_but_largest = np.sort(terms, axis=1)[:, :-1].sum(axis=1)
    rho = above(rounding.relative + _relative_slip(domain))
    # The argument's error is a factor near 1, which moves σ by at most 2ρ, and then a shift.
    shift = 2 * rho * (all_but_largest + np.abs(biases)) + rounding.absolute
    error = above(2 * rho + WITH_KERNEL[units.value].slope * shift)
    return np.where(rho <= 0.5, error, np.inf)


def _gaussians(layer: Gaussians, x: Running, safe: float) -> Running:
    distances = x.mag + np.abs(layer.centres)
    if not (above(np.maximum(distances, (distances / layer.widths) ** 2)) < safe).all():
        raise NotEvaluable("a Gaussian's exponent may overflow")
    # The slope along an axis is below 1/width.
    error = above(np.minimum((x.error / layer.widths).sum(axis=1), 1.0))
    return Running(np.zeros_like(error), np.ones_like(error), error)


def _entry(vector: Running, index: int) -> Running:
    return Running(*(part[index : index + 1] for part in vector))


@functools.lru_cache(maxsize=64)
def _inputs(domain: Domain) -> Running:
    lows, highs = exact_ends(domain)
    slips = _slips(domain).max(axis=0)
    centre, radius = (lows | highs).ball()
    return Running(centre, above(radius + slips), above(slips))


@functools.lru_cache(maxsize=64)
def _relative_slip(domain: Domain) -> float:
    """The largest slip of an end, as a share of the float that stands for it."""
    slips = _slips(domain)
    shares = np.where(slips > 0, slips / np.abs([domain.low, domain.high]), 0.0)
    return float(above(shares.max()))


def _slips(domain: Domain) -> Array:
    """The float64 nearest to an end stands for that end, and so errs by the distance between them: (2, inputs)."""
    slips = np.zeros((2, len(domain)))
    for side, (enclosures, nearest) in enumerate(zip(exact_ends(domain), (domain.low, domain.high), strict=True)):
        for axis, x in enumerate(nearest.tolist()):
            end = domain.ends[axis][side]
            if end.op == "number":
                slips[side, axis] = float_above(abs(end.value - Fraction(x)))
            else:
                slips[side, axis] = max(x - enclosures.lo[axis], enclosures.hi[axis] - x)
    return slips
