"""A bound on a network's rounding that is small wherever its terms are small (proofs/evaluation.md).

The logistic and the Gaussian can be computed with an error that is relative to their value. The rounding of
Σ αᵢ·unitᵢ is then at most Σ λᵢ|αᵢ|·unitᵢ plus a constant, which is itself a network with the same units.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import FORMATS, Arithmetic, Format
from constructive.claims.network import Network, RBFNetwork, ShallowNetwork
from constructive.claims.rounding import NotEvaluable, gamma
from constructive.formula.decimals import float_above

# An implementation computes a unit whose argument is t to within (ULPS + ULPS_PER_ARGUMENT·min(|t|, cut))·u times
# its value, plus the floor. The cut and the floor are those of its format.
ULPS, ULPS_PER_ARGUMENT = 8, 2
_GAUSSIAN_SLOPE = 25  # above √(2·cut) + 1/2 in both formats


class Tail(NamedTuple):
    """Where a unit may be taken for 0: exp(1 − cut) is below `floor`."""

    cut: int
    floor: Fraction


TAILS = {"float32": Tail(71, Fraction(1, 2**100)), "float64": Tail(279, Fraction(1, 2**400))}


class Input(NamedTuple):
    """An input is at most `size` in absolute value, and the float that stands for it is within `slip` of it."""

    size: Fraction
    slip: Fraction


def has_relative_allowance(network: Approximant) -> TypeGuard[ShallowNetwork]:
    """Whether it has one hidden layer, of units whose tails keep their relative accuracy."""
    return isinstance(network, RBFNetwork) or (isinstance(network, Network) and network.activation == "logistic")


def relative_allowance(network: ShallowNetwork, inputs: Sequence[Input], arithmetic: Arithmetic) -> ShallowNetwork:
    """A network A such that the computed value is within A(x) of the exact one, at every x; or raise NotEvaluable."""
    floats, tail = FORMATS[arithmetic], TAILS[arithmetic]
    u = floats.unit_roundoff
    if not all(floats.holds(array) for array in vars(network).values() if isinstance(array, np.ndarray)):
        raise NotEvaluable(f"the network's weights are not all {floats.name} numbers")
    sizes, slips = (np.array(column, object) for column in zip(*inputs, strict=True))
    if isinstance(network, Network):
        arguments, errors = _logistic_arguments(network, sizes, slips, floats)
    else:
        arguments, errors = _gaussian_arguments(network, sizes, slips, floats)
    if not (2 * errors < 1).all():
        raise NotEvaluable(f"the units are too steep for {floats.name}")
    # An error of e in its argument multiplies a unit by at most exp(e), which is below 1/(1 − e).
    unit_factors = (1 + (ULPS + ULPS_PER_ARGUMENT * (arguments + 1)) * u) / (1 - errors)

    coefficients, offset = abs(_exact(network.coefficients)), abs(_exact(network.offset))
    gains = coefficients.sum(axis=-1)
    if not np.all(4 * gains + offset < floats.safe):
        raise NotEvaluable(f"the network's sum may overflow {floats.name}")
    summing = gamma(network.neurons + 1, u)
    shares = unit_factors * (1 + summing) - 1
    constant = summing * offset + 8 * tail.floor * gains + (network.neurons + 1) * floats.least_normal
    return dataclasses.replace(network, coefficients=_above(shares * coefficients), offset=_above(constant))


def envelope(network: ShallowNetwork, allowance: ShallowNetwork) -> tuple[ShallowNetwork, ShallowNetwork]:
    """Networks that are at most G − A and at least G + A. The units are positive, so coefficients round outward."""

    def moved(sign: int) -> ShallowNetwork:
        parts: dict[str, Any] = {
            name: sign * _above(sign * _exact(getattr(network, name)) + _exact(getattr(allowance, name)))
            for name in ("coefficients", "offset")
        }
        return dataclasses.replace(network, **parts)

    return moved(-1), moved(1)


def _logistic_arguments(network: Network, sizes: Any, slips: Any, floats: Format) -> tuple[Any, Any]:
    """For each unit, bounds on |w·x + b| and on its error, at the points where that is within the cut."""
    cut, weights, biases = TAILS[floats.name].cut, abs(_exact(network.weights)), abs(_exact(network.biases))
    terms = weights * sizes
    total = terms.sum(axis=1)
    if not (total + biases < floats.safe).all():
        raise NotEvaluable(f"the activation's arguments may overflow {floats.name}")
    # The largest term is at most the argument plus the bias and the other terms, all in absolute value.
    others = total - terms.max(axis=1)
    within_cut = np.minimum(total, cut + biases + 2 * others)
    roundings = network.inputs + 1
    errors = gamma(roundings, floats.unit_roundoff) * (within_cut + biases) + roundings * floats.least_normal
    return np.minimum(total + biases, cut), errors + weights.dot(slips)


def _gaussian_arguments(network: RBFNetwork, sizes: Any, slips: Any, floats: Format) -> tuple[Any, Any]:
    """For each unit, bounds on ½Σ((x − c)/s)² and on its error, at the points where that is within the cut."""
    widths, distances = _exact(network.widths), sizes + abs(_exact(network.centres))
    squares = (distances / widths) ** 2
    if not (np.maximum(distances, squares) < floats.safe).all():
        raise NotEvaluable(f"a Gaussian's exponent may overflow {floats.name}")
    exponents = np.minimum(squares.sum(axis=1) / 2, TAILS[floats.name].cut)
    u = floats.unit_roundoff
    errors = gamma(network.inputs + 5, u) * exponents + u  # the last u pays for underflow
    return exponents, errors + _GAUSSIAN_SLOPE * (slips / widths).sum(axis=1)


def _exact(array: Any) -> Any:
    return np.vectorize(Fraction, otypes=[object])(array)


def _above(array: Any) -> Any:
    return np.vectorize(float_above, otypes=[float])(array)
