"""What a builder is asked for, and whether the arithmetic leaves any hope of it."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

import numpy as np

from constructive.builders.samples import evaluated, spread
from constructive.builders.units import Array
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.network import Network, ShallowNetwork
from constructive.claims.problem import Problem
from constructive.errors import NotReached
from constructive.formula.decimals import text_above
from constructive.formula.printer import number_text
from constructive.runtime.budget import Deadline

# Yields a network, and is sent the prover's suspects if it is not proved, or None to ask for a smaller one.
Candidates = Generator[ShallowNetwork, Array | None, None]


@dataclass
class BuildGoal:
    """The loop lowers `margin`, the part of eps that sampled error and rounding may fill, if proofs are dear."""

    problem: Problem
    eps: tuple[Fraction, ...]
    precision: Arithmetic
    margin: float

    @property
    def scale(self) -> Array:
        return np.array([float(eps) for eps in self.eps])

    @property
    def roundoff(self) -> float:
        return float(np.finfo(self.precision).eps) / 2

    def rounded(self, array: Array) -> Array:
        """The nearest numbers of the precision; the largest, for what lies beyond it."""
        largest = float(np.finfo(self.precision).max)
        return np.clip(array, -largest, largest).astype(self.precision).astype(np.float64)

    def held(self, network: Network) -> Network:
        """The network with its parameters rounded to the precision."""
        arrays = network.weights, network.biases, network.coefficients, network.offset
        weights, biases, coefficients, offset = map(self.rounded, arrays)
        return Network(weights, biases, coefficients, offset, network.activation)


class Builder(Protocol):
    """`proof_work` is how much work a proof may take before it is better to leave it more room."""

    goal: BuildGoal
    deadline: Deadline
    proof_work: float

    def candidates(self) -> Candidates:
        """Networks that seem to meet the goal. It raises NotReached if it finds none."""

    def closest(self) -> ShallowNetwork | None:
        """The network that came closest, if there was any."""


def require_reachable(goal: BuildGoal) -> None:
    """Raise NotReached if f or the domain overflows the precision, or if rounding alone would fill eps."""
    problem, domain, limits = goal.problem, goal.problem.domain, np.finfo(goal.precision)
    advice = ', or use precision="float64"' if goal.precision == "float32" else ""
    points = spread(domain, 256)
    largest, reach = float(limits.max) / 2**24, np.maximum(np.abs(domain.low), np.abs(domain.high))
    if (np.abs(problem.sample(points)) > largest).any():
        raise NotReached(f"f is too large for {goal.precision}, which overflows: scale it down{advice}")
    if reach.max() > largest:
        raise NotReached(f"the domain is too large for {goal.precision}, which overflows: scale it down{advice}")
    points, values = evaluated(problem, points)
    size = np.abs(values).max(axis=0)
    # proofs/evaluation.md, for a few units that climb f's range without cancelling.
    rise, span = np.ptp(values, axis=0), np.ptp(points, axis=0)
    far = 0.0
    for name, distance, width in zip(domain, reach, span, strict=True):
        if width > 0 and any(name in formula.variables for formula in problem.formulas):
            far = min(far, distance / width) if far else distance / width
    least = goal.roundoff * (4 * size + (24 + (len(domain) + 1) * far) * rise) + 8 * float(limits.tiny)
    if goal.precision == "float64":  # the prover's own rounding comes on top; the factor is from experiment
        least *= 4
    for text, eps, floor in zip(problem.texts, goal.eps, least, strict=True):
        if eps < floor:
            which = f" for {text}" if len(goal.eps) > 1 else ""
            raise NotReached(
                f"eps = {number_text(eps)}{which} is below the rounding of a network in {goal.precision}: "
                f"the smallest that might work is about {text_above(4 * floor, 1)}. Raise eps{advice}"
            )
