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


class Jump(NamedTuple):
    """The size of a formula's largest jump, its place, and the largest size that the formula was seen to have."""

    size: float
    place: dict[str, float]
    scale: float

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
def largest_jump(formula: Formula, ranges: Ranges, counts: Callable[[Array], Any] | None = None) -> Jump | None:
    """None if no seam was found. `counts` says which rows of points belong to the domain."""
    if not (seams := switches(formula)):
        return None
    points = np.array(list(points_in(ranges).values()))

    def at(part: Formula, x: Array) -> Array:
        return sample(part, dict(zip(ranges, x, strict=True)))

    firsts, seconds = [], []
    for switch in seams:
        is_first = at(switch, points) >= 0
        crossed = np.flatnonzero(is_first[1:] != is_first[:-1])[: 1 + 4 * _POINTS // len(seams) // 16]
        a, b, side = points[:, crossed], points[:, crossed + 1], is_first[crossed]
        if is_level := switch.op == "sub" and {arg.op for arg in switch.args} == {"variable", "number"}:
            level = next(nearest_float(arg.value) for arg in switch.args if arg.op == "number")
            axis, b = list(ranges).index(min(switch.variables)), a.copy()
            a[axis], b[axis] = np.nextafter(level, -np.inf), np.nextafter(level, np.inf)
        for _ in range(_HALVINGS if crossed.size and not is_level else 0):
            middle = a / 2 + b / 2
            is_like_a = (at(switch, middle) >= 0) == side
            a, b = np.where(is_like_a, middle, a), np.where(is_like_a, b, middle)
        firsts.append(a)
        seconds.append(b)
    a, b = np.hstack(firsts), np.hstack(seconds)
    sizes = np.nan_to_num(np.abs(at(formula, a) - at(formula, b))) * (counts(a.T) & counts(b.T) if counts else 1)
    if not sizes.size:
        return None
    place = dict(zip(ranges, (a / 2 + b / 2)[:, sizes.argmax()].tolist(), strict=True))
    return Jump(float(sizes.max()), place, float(np.nan_to_num(np.abs(at(formula, points)), posinf=0).max()))
