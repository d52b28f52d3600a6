"""What a builder is asked for, and whether the arithmetic leaves any hope of it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple, Protocol

import numpy as np

from constructive.builders.samples import evaluated, spread
from constructive.builders.tolerance import Tolerance
from constructive.builders.units import Array
from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.claim import Approximation
from constructive.claims.domain import Domain
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.claims.relative_allowance import TAILS, has_relative_allowance
from constructive.claims.rounding import NotEvaluable
from constructive.errors import NotReached
from constructive.formula.decimals import text_above
from constructive.formula.printer import number_text
from constructive.prover import Grid, allowance_network, estimate_rounding
from constructive.runtime.budget import Deadline

# Yields a network, and is sent the prover's suspects if it is not proved, or None to ask for a smaller one.
Candidates = Generator[Approximant, Array | None, None]

# All tuned. They affect speed and size, never the truth of a bound.
_FLOAT32_ROOM = 1.9e-4  # the tolerance over |f|, from which the bound is made to hold in float32
_FEW_VARIABLES = 4
_POLISHING = 0.35  # of the time that is left, for each step that only makes a good fit better


class Milestone(NamedTuple):
    """A network that a search passed on its way, and its error at the samples, in tolerances."""

    error: float
    network: Approximant


@dataclass
class BuildGoal:
    """|G − f| < eps + rtol·|f|, with the rounding in `precision`. `rtol` is empty if no output has one.

    The inequalities in `require` are to hold too: see `builders.requirements`.

    The loop lowers `margin`, the part of the tolerance that sampled error and rounding may fill, if proofs are dear.
    If it `tries_float32`, a builder may lower `precision` to that, since a bound in it holds in float64 too.
    Copies of a goal share their `milestones`, each of which is much closer to f than the one before.
    """

    problem: Problem
    eps: tuple[Fraction, ...]
    precision: Arithmetic
    margin: float
    rtol: tuple[Fraction, ...] = ()
    require: tuple[str, ...] = ()
    tries_float32: bool = True
    milestones: list[Milestone] = field(default_factory=list)

    @property
    def variables(self) -> int:
        """How many f uses."""
        return _variables_of(self.problem)

    @property
    def is_small(self) -> bool:
        """Whether f has so few variables that it can be searched and proved whole, whatever its structure."""
        return self.variables <= _FEW_VARIABLES

    @functools.cached_property
    def tolerance(self) -> Tolerance:
        """Call it with values of f, a column for each output."""
        return Tolerance(np.array(self.eps, float), np.array(self.rtol, float) if self.rtol else 0.0)

    @functools.cached_property
    def overview(self) -> tuple[Array, Array]:
        """A few points that are spread over the domain, and the values of f there."""
        return evaluated(self.problem, spread(self.problem.domain, 256))

    @functools.cached_property
    def scale(self) -> Array:
        """About the least tolerance of each output."""
        return self.tolerance(self.overview[1]).min(axis=0)

    @functools.cached_property
    def travel(self) -> float:
        """How many tolerances f is seen to move: its total variation in one variable, and its range in several."""
        points, values = self.overview
        if points.shape[1] == 1:
            moves = np.abs(np.diff(values[points[:, 0].argsort()], axis=0)).sum(axis=0)
        else:
            moves = np.ptp(values, axis=0)
        return float((moves / self.tolerance(values).max(axis=0)).max())

    def rounding(self, network: Approximant, points: Array, values: Array) -> Array:
        """The largest share of each output's tolerance that rounding takes at these points, where f has the values."""
        return (self._rounding_on(self.problem.domain, network, points) / self.tolerance(values)).max(axis=0)

    def _rounding_on(self, domain: Domain, network: Approximant, points: Array) -> Array:
        if not (self.rtol and has_relative_allowance(network)):
            return estimate_rounding(domain, network, self.precision)
        try:
            return allowance_network(domain, network, self.precision).sample(points)
        except NotEvaluable:
            return np.full(len(self.eps), np.inf)

    def summands(self, neurons: int) -> int:
        """How many terms the sum of an output will have, if so many neurons are built for this goal."""
        return neurons

    def suits_float32(self) -> bool:
        """Whether the tolerance is wide enough for a bound in float32 to be worth a few neurons."""
        values = self.overview[1]
        return bool((np.abs(values) * _FLOAT32_ROOM <= self.tolerance(values)).all())

    def place(self, point: Array) -> str:
        """The point in words, without digits that are lost beside the length of each range."""
        domain = self.problem.domain
        shown = np.where(np.abs(point) < 1e-12 * (domain.high - domain.low), np.clip(0, domain.low, domain.high), point)
        return ", ".join(f"{name} = {x:.6g}" for name, x in zip(domain, shown, strict=True))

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


class Built(NamedTuple):
    """A claim that is proved, and the cells of its proof."""

    claim: Approximation
    grid: Grid | None


class Builder(Protocol):
    """`proof_work` is how much work a proof may take before it is better to leave it more room."""

    goal: BuildGoal
    deadline: Deadline
    proof_work: float

    def candidates(self) -> Candidates:
        """Networks that seem to meet the goal. It raises NotReached if it finds none."""

    def closest(self) -> Approximant | None:
        """The network that came closest, if there was any."""


@contextlib.contextmanager
def hurried(builder: Builder) -> Iterator[None]:
    """Within this block a builder polishes a fit that is good already, so most of its time is kept for the proof."""
    deadline = builder.deadline
    builder.deadline = deadline.within(_POLISHING * deadline.left)
    try:
        yield
    finally:
        builder.deadline = deadline


def _variables_of(problem: Problem) -> int:
    return len({name for formula in problem.formulas for name in formula.variables})


def first_margin(problem: Problem) -> float:
    """The cost of a proof, and far more that of the check, grows with the variables as the room shrinks."""
    used = _variables_of(problem)
    return 0.98 if used <= 2 else 0.96 if used <= 4 else 0.9


def require_in_range(goal: BuildGoal) -> None:
    """Raise NotReached if f or the domain overflows the precision."""
    problem, domain, limits = goal.problem, goal.problem.domain, np.finfo(goal.precision)
    advice = ', or use precision="float64"' if goal.precision == "float32" else ""
    points = spread(domain, 256)
    largest, reach = float(limits.max) / 2**24, np.maximum(np.abs(domain.low), np.abs(domain.high))
    if (np.abs(problem.sample(points)) > largest).any():
        raise NotReached(f"f is too large for {goal.precision}, which overflows: scale it down{advice}")
    if reach.max() > largest:
        raise NotReached(f"the domain is too large for {goal.precision}, which overflows: scale it down{advice}")


def require_reachable(goal: BuildGoal, has_tails: bool) -> None:
    """Raise NotReached if the rounding of a network alone would fill the tolerance.

    `has_tails` says whether the units will have a relative allowance.
    """
    problem, domain, limits = goal.problem, goal.problem.domain, np.finfo(goal.precision)
    advice = ', or use precision="float64"' if goal.precision == "float32" else ""
    reach = np.maximum(np.abs(domain.low), np.abs(domain.high))
    points, values = goal.overview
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
    for k, text in enumerate(problem.texts):
        which = f" for {text}" if len(goal.eps) > 1 else ""
        if goal.scale[k] >= least[k]:
            continue
        if not (goal.rtol and goal.rtol[k]):
            raise NotReached(
                f"eps = {number_text(goal.eps[k])}{which} is below the rounding of a network in {goal.precision}: "
                f"the smallest that might work is about {text_above(4 * least[k], 1)}. Raise eps{advice}"
            )
        if goal.tolerance(size)[k] < least[k]:
            raise NotReached(
                f"rtol = {number_text(goal.rtol[k])}{which} is below the rounding of a network in {goal.precision}: "
                f"the smallest that might work is about {text_above(4 * least[k] / size[k], 1)}. Raise rtol{advice}"
            )
        floor = least[k]
        if has_tails:
            floor = max(16 * float(TAILS[goal.precision].floor) * size[k], 256 * float(limits.tiny))
        if goal.scale[k] < floor:
            units = "these units" if has_tails else "this activation"
            raise NotReached(
                f"f falls to {np.abs(values[:, k]).min():.1e}{which}, which is lost in the rounding of {units} in"
                f" {goal.precision}. Add an eps of about {text_above(4 * floor, 1)}"
                + (advice if has_tails else ", or use the logistic")
            )
