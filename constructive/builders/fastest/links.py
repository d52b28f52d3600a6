"""Links: a logarithm or a root that is taken of an input or of f, so that what is left is easier to fit.

Any builder can work on the linked goal. Its result is then put between the links, and the whole graph is proved.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from constructive.builders.goal import BuildGoal
from constructive.claims import elementary
from constructive.claims.approximant import Approximant
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.domain import Domain
from constructive.claims.problem import Problem
from constructive.formula import Formula, number, variable, vectors
from constructive.formula.sample import Array
from constructive.formula.tree import apply, fold, rebuild, substitute

# All tuned. They affect speed and size, never the truth of a bound.
_WIDE = 3  # the ratio of the ends of a range, from which a link about 0 is worth trying
_NEAR = 2.0 ** -np.arange(10.0, 90.0)  # distances from an end, in widths, at which f is probed
_STEEP = 12  # times the mean slope
_GAPS = 0.25, 8, 256  # from an end to a logarithm's pole, in distances over which f moves by its tolerance
_PROBED = 32  # lines


def constant(value: float, count: int = 1) -> Formula:
    return vectors.stack([number(value)] * count)


def times(v: Formula, factor: float) -> Formula:
    return v if factor == 1 else vectors.entrywise("mul", v, constant(factor, vectors.length(v)))


class InputLink(NamedTuple):
    """The logarithm or the root of (x − origin)·scale."""

    kind: Literal["log", "sqrt"]
    origin: float
    scale: float

    def __call__(self, x: Array) -> Array:
        distance = np.maximum((x - self.origin) * self.scale, 0)
        return np.log(distance) if self.kind == "log" else np.sqrt(distance)

    def inverse(self, s: Formula) -> Formula:
        return (apply("exp", s) if self.kind == "log" else s**2) / number(self.scale) + number(self.origin)

    def applied_to(self, x: Formula) -> Formula:
        v = vectors.stack([x])
        v = vectors.entrywise("sub", v, constant(self.origin)) if self.origin else v
        return vectors.activated(times(v, self.scale), elementary.LOGARITHM if self.kind == "log" else elementary.ROOT)


class OutputLink(NamedTuple):
    """f is `scale` times the exponential, the square or the root of what is fitted, which has these tolerances."""

    kind: Literal["exp", "square", "sqrt"]
    scale: float
    eps: Sequence[float]
    rtol: Sequence[float] = ()

    def inverse(self, f: Formula) -> Formula:
        f = f / number(self.scale)
        return f**2 if self.kind == "sqrt" else apply("log" if self.kind == "exp" else "sqrt", f)

    def applied_to(self, v: Formula) -> Formula:
        if self.kind == "square":
            return times(vectors.entrywise("mul", v, v), self.scale)
        return times(
            vectors.activated(v, elementary.EXPONENTIAL if self.kind == "exp" else elementary.ROOT), self.scale
        )


@dataclass(frozen=True)
class Links:
    """A link or None for each input of the goal, and for its outputs."""

    inputs: tuple[InputLink | None, ...]
    output: OutputLink | None = None

    def __bool__(self) -> bool:
        return any(self.inputs) or self.output is not None

    def points(self, x: Array) -> Array:
        """Rows of points of the goal, as points of the linked goal."""
        return np.column_stack(
            [link(column) if link else column for link, column in zip(self.inputs, x.T, strict=True)]
        )

    def goal(self, goal: BuildGoal) -> BuildGoal:
        """The goal for what stands between the links. Its variables keep their names."""
        if not self:
            return replace(goal, tries_float32=False, milestones=[])
        domain, output = goal.problem.domain, self.output
        ends = np.sort(self.points(np.array([domain.low, domain.high])), axis=0).T.tolist()
        linked = {name: link for name, link in zip(domain, self.inputs, strict=True) if link}
        ranges = {
            name: tuple(pair) if name in linked else domain[name] for name, pair in zip(domain, ends, strict=True)
        }
        inverses = {name: link.inverse(variable(name)) for name, link in linked.items()}
        formulas = [substitute(f, inverses) for f in goal.problem.formulas]
        eps, rtol = goal.eps, goal.rtol
        if output:
            formulas = list(map(output.inverse, formulas))
            eps, rtol = tuple(map(Fraction, output.eps)), tuple(map(Fraction, output.rtol))
        problem = Problem(goal.problem.function, Domain(ranges, domain.where), tuple(formulas))
        return BuildGoal(problem, eps, goal.precision, goal.margin, rtol, tries_float32=False)

    def with_their_error(self, inner: Formula) -> Formula:
        """A graph in the linked inputs, in which each first goes through an activation that errs as its link does."""
        x = zip(self.inputs, placeholders(len(self.inputs)), strict=True)
        return substitute(inner, {p.value: vectors.activated(vectors.stack([p]), "t") for link, p in x if link})

    def around(self, inner: Approximant) -> Approximant:
        """The approximant of the goal, from one of the linked goal."""
        if not self:
            return inner
        x = [link.applied_to(p) if link else p for link, p in zip(self.inputs, placeholders(inner.inputs), strict=True)]
        v = self.output.applied_to(inner.applied_to(x)) if self.output else inner.applied_to(x)
        return DeepNetwork(fold([v], _without_idle_stacks)[0], inner.inputs)


def _without_idle_stacks(node: Formula, *args: Formula) -> Formula:
    return args[0] if node.op == "stack" and len(args) == 1 and vectors.is_vector(args[0]) else rebuild(node, *args)


def input_links(goal: BuildGoal, axis: int) -> list[InputLink]:
    """Those worth trying: about 0 if the range is wide, and about an end at which f is steep."""
    domain, name = goal.problem.domain, goal.problem.domain.names[axis]
    low, high = float(domain.low[axis]), float(domain.high[axis])
    is_used = any(name in formula.variables for formula in goal.problem.formulas)
    if not (is_used and low < high) or any(name in constraint.variables for constraint in domain.constraints):
        return []
    link = functools.partial(_input_link, goal, low, high)
    links = []
    if low * high > 0 and max(low / high, high / low) >= _WIDE:
        links += [link("log", 0.0), link("sqrt", 0.0)]
    for end, width in ((low, high - low), (high, low - high)):
        if (reach := _reach(goal, axis, end, width)) is not None:
            least = 16 * goal.roundoff * abs(end)  # or else the rounding of the input would reach the pole
            links.append(link("sqrt", end))
            links += [link("log", end - math.copysign(max(least, gap * reach), width)) for gap in _GAPS]
    return list(dict.fromkeys(links))


def _input_link(goal: BuildGoal, low: float, high: float, kind: Literal["log", "sqrt"], origin: float) -> InputLink:
    held = float(goal.rounded(np.array(origin)))
    if low < held < high:  # rounding has moved it into the range
        outward = -math.inf if origin <= low else math.inf
        held = float(np.nextafter(*np.array([held, outward], goal.precision)))
    near, far = sorted([abs(high - held), abs(low - held)])
    # The error that is allowed to a logarithm is least about 1, and that of a root is a relative one from 2 on.
    if kind == "log":
        scale = float(goal.rounded(1 / np.sqrt(near) / np.sqrt(far)))
    else:
        scale = 1.0 if 2.0**-2 <= far <= 2.0**40 else 2.0 ** (3 - math.frexp(far)[1])
    return InputLink(kind, held, math.copysign(scale, low / 2 + high / 2 - held))


def _reach(goal: BuildGoal, axis: int, end: float, width: float) -> float | None:
    """The distance from an end over which f moves by its tolerance, if f is far steeper there than on the whole."""
    points, values = goal.overview
    lines = np.repeat(points[None, :: len(points) // _PROBED + 1], 1 + len(_NEAR), axis=0)
    lines[:, :, axis] = end + width * np.append(0, _NEAR)[:, None]
    found = goal.problem.sample(lines.reshape(-1, points.shape[1])).reshape(*lines.shape[:2], -1)
    moves = np.nan_to_num(np.abs(found[1:] - found[0]))
    if not (moves[0] > _STEEP * _NEAR[0] * np.ptp(values, axis=0)).any():
        return None
    is_moved = (moves > goal.tolerance(found[0])).any(axis=(1, 2))
    return abs(width) * float(_NEAR[min(int(is_moved.sum()), len(_NEAR) - 1)])


def output_links(goal: BuildGoal) -> list[OutputLink]:
    """Those that f allows, if it keeps one sign. Each tolerance is about the largest that keeps to the goal's."""
    values = goal.overview[1]
    sign = -1.0 if (values <= 0).all() else 1.0
    least, largest = (sign * values).min(axis=0), (sign * values).max(axis=0)
    if (least < 0).any() or not largest.all():
        return []
    eps, rtol = np.array(goal.eps, float), np.array(goal.rtol or [0] * len(goal.eps), float)
    if not (rtol.all() and least.all()):
        # |√p − f| is at most √|p − f²|, and at most |p − f²|/f.
        squared = tuple((eps * np.maximum(eps, least)).tolist())
        return [OutputLink("sqrt", sign, squared)] if eps.all() and (largest < 2.0**20).all() else []
    # An exponential or a root is allowed a relative error only from 2 on.
    is_fine = least.min() >= 2**12 * goal.roundoff / rtol.min() and largest.max() < 2.0**40
    scale = sign if is_fine else sign * 2.0 ** (math.frexp(least.min())[1] - 3)
    nothing, shares = (0.0,) * len(eps), rtol / (1 + rtol)
    links = [OutputLink("exp", scale, tuple(np.log1p(rtol + eps / largest).tolist()))]
    links.append(OutputLink("square", scale, nothing, tuple((shares / 2).tolist())))
    return links + [OutputLink("sqrt", scale, nothing, tuple((2 * shares).tolist()))] * int(
        largest.max() < 2.0**40 * abs(scale)
    )
