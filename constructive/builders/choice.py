"""Which builders to try for a goal, and in which order."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

from constructive.builders.compact import Compact
from constructive.builders.gaussians import own_gaussians
from constructive.builders.goal import Builder, BuildGoal, require_reachable
from constructive.builders.plain import Plain
from constructive.builders.ramps import Ramps, suits_ramps
from constructive.builders.requirements import Adjusted, Requirements
from constructive.builders.sigmoid import Profile, profile
from constructive.builders.sums import PartGoal, Summed, parts_of
from constructive.runtime.budget import Deadline

_FOR_STAIRCASE = 0.15  # tuned: of the time, in case the compact search does not end


@dataclass(frozen=True)
class Options:
    """What the user chose, beside the goal. `sigmoid` is None for a method that has none."""

    method: str
    sigmoid: Profile | None
    layers: int
    smallest: bool
    seed: int
    requirements: Requirements | None

    @property
    def has_tails(self) -> bool:
        """Whether the units will have a relative allowance."""
        return self.layers == 1 and (self.sigmoid is None or self.sigmoid.activation == "logistic")

    def adjusted(self, builder: Builder) -> Builder:
        """The builder, made to meet requirements of which it knows nothing."""
        return builder if self.requirements is None else Adjusted(builder, self.requirements)


def builders_for(goal: BuildGoal, options: Options, deadline: Deadline) -> list[Builder]:
    """Those to try, in order. Each has a copy of the goal."""
    sigmoid, seed, requirements, sturdy = options.sigmoid, options.seed, options.requirements, not options.smallest
    if options.method == "polynomial":
        from constructive.builders.polynomials.builder import LeastDegree

        return [LeastDegree(replace(goal), requirements, deadline)]
    if options.method == "fastest":
        from constructive.builders.fastest import Fastest

        return [Fastest(replace(goal), functools.partial(_rivals, options), deadline)]
    if sigmoid is None:
        return [Compact(replace(goal), None, seed, deadline, sturdy, requirements)]
    if options.layers > 1:
        from constructive.builders.layers import Layered

        return [options.adjusted(Layered(replace(goal), sigmoid, options.layers, seed, deadline))]

    # Only the search of the whole moves its units to meet requirements.
    parts = [] if requirements and goal.is_small else parts_of(goal, options.has_tails, deadline)
    # Parts may share units and trade their errors, which a search of the whole can find in few variables.
    tries_whole = not parts or (len(parts) > 1 and goal.is_small) or requirements is not None

    def by_parts(make: Callable[[BuildGoal, Deadline], Builder], until: Deadline) -> Builder:
        return options.adjusted(Summed(replace(goal), parts, make, until, shrinks=not tries_whole))

    def plain(own: BuildGoal, until: Deadline) -> Builder:
        own.margin = min(own.margin, 0.9)
        return Plain(own, sigmoid.activation, until)

    def compact(own: BuildGoal, until: Deadline) -> Builder:
        if suits_ramps(own, sigmoid, until):
            return Ramps(own, sigmoid, until, sturdy)
        return Compact(own, sigmoid, seed, until, sturdy)

    staircase = by_parts(plain, deadline) if parts else options.adjusted(plain(replace(goal), deadline))
    if options.method == "staircase":
        return [staircase]
    # Only in one variable is a staircase quick enough to be worth some of the time.
    is_of_lines = max((len(part.span) for part in parts), default=goal.variables) <= 1
    sooner = deadline.within((1 - _FOR_STAIRCASE * is_of_lines) * deadline.left)
    builders = [by_parts(compact, sooner)] if parts else []
    if requirements is None and suits_ramps(goal, sigmoid, sooner):
        builders.append(Ramps(replace(goal), sigmoid, sooner, sturdy))
    if tries_whole:
        builders.append(Compact(replace(goal), sigmoid, seed, sooner, sturdy, requirements))
    return [*builders, staircase]


def _rivals(options: Options, goal: BuildGoal, layers: int, deadline: Deadline) -> list[Builder]:
    """The builders of a polynomial, or of a small network with so many hidden layers, for the method fastest."""
    if not layers:
        return builders_for(goal, replace(options, method="polynomial"), deadline)
    require_reachable(goal, has_tails=layers == 1)
    builders = builders_for(
        goal, replace(options, method="compact", sigmoid=profile("logistic"), layers=layers), deadline
    )
    return builders[:-1] if layers == 1 else builders  # without the staircase


def alternative_to(goal: BuildGoal, options: Options, deadline: Deadline) -> str:
    """The option most likely to help if the fit stays far from f, or nothing."""
    if options.method == "fastest":
        return ""
    if options.method in ("staircase", "polynomial"):
        return 'method="compact"'
    if options.method == "compact" and goal.variables > 1 and _is_of_gaussians(goal):
        return 'method="rbf", since f is a sum of Gaussians'
    parts: list[PartGoal] = parts_of(goal, options.has_tails, deadline)
    if parts and (not goal.is_small or all(len(part.span) == 1 for part in parts)):
        is_apart = options.layers == 1 and options.method == "compact"
        return "" if is_apart else 'layers=1 and method="compact", which take sums and ridges apart'
    if options.layers > 1 or goal.variables < 2:
        return ""
    return "layers=2" if options.method == "compact" else 'method="compact" with layers=2'


def _is_of_gaussians(goal: BuildGoal) -> bool:
    return own_gaussians(goal.problem, goal.overview[0]).are_all
