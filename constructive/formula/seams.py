"""Where a formula in pieces jumps, and by how much, as far as sampling can tell. No proof rests on this."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from constructive.formula.closed import opened, switch_of
from constructive.formula.pieces import Ranges
from constructive.formula.sample import Array, nearest_float, sample
from constructive.formula.tree import Formula, walk

_POINTS = 2048
_HALVINGS = 60
_NEARBY = 1 / 32  # of the box, along each axis
_ZOOMS = 4.0 ** -np.arange(1, 24)  # of the box, around the point that comes nearest to a seam

Counts = Callable[[Array], Any]  # which rows of points belong to the domain


class Jump(NamedTuple):
    """The size of a formula's largest jump, its place, and the least and largest values that were seen anywhere."""

    size: float
    place: dict[str, float]
    least: float
    largest: float

    def __str__(self) -> str:
        place = ", ".join(f"{name} = {x + 0.0:.10g}" for name, x in self.place.items())
        return f"jumps by {self.size:.3g} at {place}"


def points_in(ranges: Ranges, count: int = _POINTS) -> dict[str, Array]:
    """Points of the box, some of them on its faces. In one variable they are in order."""
    unit = np.clip(np.random.default_rng(0).uniform(-0.05, 1.05, (len(ranges), count)), 0, 1)
    unit = np.sort(unit) if len(ranges) == 1 else unit
    ends = [map(nearest_float, pair) for pair in ranges.values()]
    return {name: low * (1 - u) + high * u for name, (low, high), u in zip(ranges, ends, unit, strict=True)}


def switches(formula: Formula) -> list[Formula]:
    """The switch of every `where` in the formula and in its pieces."""
    found, todo = {}, [formula]
    while todo:
        for node in walk([todo.pop()]):
            if node.op == "where" and node not in found:
                found[node] = switch_of(node)
                todo += [body.formula for body in opened(node)]
    return list(dict.fromkeys(found.values()))


@np.errstate(all="ignore")
def largest_jump(formula: Formula, ranges: Ranges, counts: Counts | None = None, share: float = 0) -> Jump | None:
    """None if no seam was found. A jump of at most this `share` of the formula's size nearby counts as 0."""
    if not (seams := switches(formula)):
        return None
    box = _Box(ranges, np.array(list(points_in(ranges).values())))
    a, b = map(np.hstack, zip(*(box.pairs_across(seam, 1 + _POINTS // 4 // len(seams)) for seam in seams), strict=True))
    sizes = np.nan_to_num(np.abs(box.at(formula, a) - box.at(formula, b)))
    if not sizes.size:
        return None
    sizes *= counts(a.T) & counts(b.T) if counts else 1
    if share:
        sizes *= sizes > share * box.size_near(formula, a)
    place = dict(zip(ranges, (a / 2 + b / 2)[:, sizes.argmax()].tolist(), strict=True))
    values = box.at(formula, box.points[:, counts(box.points.T)] if counts else box.points)
    finite = values[np.isfinite(values)].tolist() or [0.0]
    return Jump(float(sizes.max()), place, min(finite), max(finite))


class _Box(NamedTuple):
    """`points` has a column for each of some points of the box."""

    ranges: Ranges
    points: Array

    def at(self, formula: Formula, points: Array) -> Array:
        return sample(formula, dict(zip(self.ranges, points, strict=True)))

    def clipped(self, points: Array) -> Array:
        return points.clip(self.points.min(axis=1, keepdims=True), self.points.max(axis=1, keepdims=True))

    def size_near(self, formula: Formula, points: Array) -> Array:
        """The largest size of the formula a short step away from each point."""
        steps = np.diag(_NEARBY * np.ptp(self.points, axis=1))
        values = [self.at(formula, self.clipped(points + step[:, None])) for step in (*steps, *-steps)]
        return np.asarray(np.fmax.reduce(np.abs(values), initial=0))

    def pairs_across(self, switch: Formula, most: int) -> tuple[Array, Array]:
        """The first and the second points of some pairs that lie close together, with the seam between them."""
        if (level := _level(switch)) is not None:
            return self._pairs_at(list(self.ranges).index(min(switch.variables)), level, most)
        is_first = self.at(switch, self.points) >= 0
        crossed = np.flatnonzero(is_first[1:] != is_first[:-1])[:most]
        a, b = (self.points[:, crossed], self.points[:, crossed + 1]) if crossed.size else self._into_a_sliver(switch)
        side = self.at(switch, a) >= 0
        for _ in range(_HALVINGS if a.size else 0):
            middle = a / 2 + b / 2
            is_like_a = (self.at(switch, middle) >= 0) == side
            a, b = np.where(is_like_a, middle, a), np.where(is_like_a, b, middle)
        return a, b

    def _pairs_at(self, axis: int, level: float, most: int) -> tuple[Array, Array]:
        """Each side is paired with the level itself, which may have a piece of its own."""
        chosen = self.points[:, : most if len(self.ranges) > 1 else 1]
        below, on, above = (chosen.copy() for _ in range(3))
        below[axis], on[axis], above[axis] = np.nextafter(level, -np.inf), level, np.nextafter(level, np.inf)
        return self.clipped(np.hstack([below, on])), self.clipped(np.hstack([on, above]))

    def _into_a_sliver(self, switch: Formula) -> tuple[Array, Array]:
        """One pair or none, if all the points lie on one side: close in on where the switch comes nearest to 0."""
        values = self.at(switch, self.points)
        side = bool((values >= 0).any())
        best = self.points[:, [np.fmin(np.abs(values), np.inf).argmin()]]
        steps = np.ptp(self.points, axis=1, keepdims=True) * np.random.default_rng(0).uniform(-1, 1, (len(best), 64))
        for zoom in _ZOOMS:
            near = np.hstack([best, self.clipped(best + zoom * steps)])
            values = self.at(switch, near)
            if (is_beyond := values < 0 if side else values >= 0).any():
                return best, near[:, [is_beyond.argmax()]]
            best = near[:, [np.fmin(np.abs(values), np.inf).argmin()]]
        return best[:, :0], best[:, :0]


def _level(switch: Formula) -> float | None:
    """The number, if the switch compares a variable with one."""
    if switch.op == "sub" and {arg.op for arg in switch.args} == {"variable", "number"}:
        return next(nearest_float(arg.value) for arg in switch.args if arg.op == "number")
    return 0.0 if switch.op == "variable" else None
