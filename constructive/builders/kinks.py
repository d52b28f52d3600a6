"""The kinks that a formula names and, in one variable, all the points at which f is not smooth."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from constructive.builders.goal import BuildGoal
from constructive.builders.mesh import Mesh, roughness
from constructive.builders.units import Array
from constructive.claims.domain import Domain
from constructive.errors import NotReached
from constructive.formula import Formula, seams
from constructive.formula.tree import KINKS, switch, walk

# All tuned. They affect speed and size, never the truth of a bound.
_GRID = 1025  # points at which the switches are watched for a change of sign
_MOST_SWITCHES, _MOST_POINTS = 64, 12
_SMOOTH = 1 / 30  # of the tolerance: a window that is less rough shows no trace of a singular point
_FINE = 2.0**-9  # of the range: a shorter piece of the mesh is searched for a singular point
_LEVELS = 400  # of halving. Only near 0 are there floats for more than 50.
_NEWTON_STEPS, _NUDGE = 3, 1e-7
_FLOATS = 64  # in the narrowest window


class SingularPoint(NamedTuple):
    """f is not smooth at `place`, and that shows, beside the tolerance, down to a distance of `finest`."""

    place: float
    finest: float


def switches_of(formulas: Sequence[Formula]) -> list[Formula]:
    """For each abs, min and max, and each seam between pieces, a formula that is 0 along it."""
    kinks = [switch(node) for node in walk(formulas) if node.variables and node.op in KINKS]
    return list(dict.fromkeys([*kinks, *(seam for formula in formulas for seam in seams.switches(formula))]))


def crossed(switches: Sequence[Formula], domain: Domain, points: Array) -> list[Formula]:
    """Those of the first switches that have both signs at the points."""
    rows = ((formula, domain.sample(formula, points)) for formula in switches[:_MOST_SWITCHES])
    return [formula for formula, row in rows if -np.inf < row.min() < 0 < row.max() < np.inf]


@np.errstate(all="ignore")
def nearest_on(switches: Sequence[Formula], domain: Domain, points: Array, radii: Array) -> tuple[Array, Array]:
    """Newton's method takes each point to the nearest zero of a switch. Distances and normals are in these radii."""
    rows, nudges = np.arange(len(points)), _NUDGE * np.vstack([0 * radii, np.diag(radii)])
    for _ in range(_NEWTON_STEPS):
        nudged = (points[:, None] + nudges).reshape(-1, len(domain))
        values = np.array([domain.sample(formula, nudged).reshape(len(points), -1) for formula in switches])
        gradients = (values[:, :, 1:] - values[:, :, :1]) / _NUDGE
        sizes = np.linalg.norm(gradients, axis=2)
        nearest = np.nan_to_num(np.abs(values[:, :, 0]) / sizes, nan=np.inf).argmin(axis=0)
        normals = np.nan_to_num(gradients[nearest, rows] / sizes[nearest, rows, None], posinf=0, neginf=0)
        distances = np.clip(np.nan_to_num(values[nearest, rows, 0] / sizes[nearest, rows]), -1, 1)
        points = np.clip(points - distances[:, None] * normals * radii, domain.low, domain.high)
    return points, normals


def singular_points(goal: BuildGoal, pieces: Mesh) -> list[SingularPoint]:
    """Those of an f that varies along one axis, in order; none if there are very many.

    Raise NotReached if f is so steep at one that no unit could follow it.
    The mesh closes in on roots and cusps, but not on a kink that falls between two of its pieces.
    """
    if not len(pieces.axes):
        return []
    line = _Line(goal, pieces.points[0, 0], int(pieces.axes[0]))
    order = np.argsort(pieces.low)
    low, high = pieces.low[order], pieces.high[order]
    widths = np.pad(high - low, 1, constant_values=np.inf)
    is_finest = (widths[1:-1] <= 1.5 * np.minimum(widths[:-2], widths[2:])) & (widths[1:-1] < _FINE * line.length)
    named = line.zeros(switches_of(goal.problem.formulas)[:_MOST_SWITCHES])
    if len(named) > 4 * _MOST_POINTS or is_finest.sum() > 4 * _MOST_POINTS:
        return []
    found: list[SingularPoint] = []
    for place in [*named, *map(line.closed_in, low[is_finest], high[is_finest])]:
        line.require_resolved(place)
        finest = line.finest_at(place)
        if finest < _FINE * line.length and all(abs(place - p.place) > 8 * max(finest, p.finest) for p in found):
            found.append(SingularPoint(place, finest))
    return sorted(found) if len(found) <= _MOST_POINTS else []


class _Line:
    """f along one axis, through a point."""

    def __init__(self, goal: BuildGoal, through: Array, axis: int) -> None:
        self._goal, self._through, self._axis = goal, through, axis
        domain = goal.problem.domain
        self._low, self._high = float(domain.low[axis]), float(domain.high[axis])
        self.length = self._high - self._low

    def _points(self, x: Array) -> Array:
        points = np.tile(self._through, (len(x), 1))
        points[:, self._axis] = x
        return points

    def _values(self, formula: Formula, x: Array) -> Array:
        return self._goal.problem.domain.sample(formula, self._points(x))

    def _roughness(self, centres: Array, radii: Array) -> Array:
        low, high = np.maximum(centres - radii, self._low), np.minimum(centres + radii, self._high)
        axes = np.full(len(low), self._axis)
        return np.nan_to_num(roughness(self._goal.problem, self._goal.tolerance, self._through, axes, low, high)[0])

    def zeros(self, switches: Sequence[Formula]) -> list[float]:
        """The places at which a switch changes its sign."""
        zeros: list[float] = []
        for formula in switches:
            x = np.linspace(self._low, self._high, _GRID)
            signs = self._values(formula, x) >= 0
            at = np.flatnonzero(signs[1:] != signs[:-1])
            low, high = x[at], x[at + 1]
            for _ in range(6 if len(at) else 0):  # each round gains eight bits
                x = np.linspace(low, high, 257, axis=1)
                has_changed = (self._values(formula, x.ravel()) >= 0).reshape(x.shape) != signs[at, None]
                first = has_changed.argmax(axis=1)
                low, high = x[np.arange(len(at)), first - 1], x[np.arange(len(at)), first]
            zeros += map(self._snapped, high, high - low)
        return list(dict.fromkeys(zeros))

    def closed_in(self, low: float, high: float) -> float:
        """The singular point in or beside this piece, by halving a window about its roughest part."""
        centre, radius = low / 2 + high / 2, 1.5 * (high - low)
        while radius > max(_FLOATS * np.spacing(abs(centre)), 2.0**-48 * self.length):
            centres = np.clip(centre + radius * np.linspace(-0.75, 0.75, 7), self._low, self._high)
            rough = self._roughness(centres, np.full(len(centres), radius / 2))
            if rough.max() < _SMOOTH / 4:
                break
            centre, radius = float(centres[rough.argmax()]), radius / 2
        return self._snapped(centre, 2 * radius)

    def _snapped(self, place: float, doubt: float) -> float:
        """0 or an end of the range, if that is as good a guess."""
        marks = [x for x in (0.0, self._low, self._high) if self._low <= x <= self._high]
        return next((x for x in marks if abs(x - place) <= doubt), float(place))

    def require_resolved(self, place: float) -> None:
        """The argument of a unit at this place is lost in rounding within a float or two of it."""
        goal = self._goal
        distance = max(4 * goal.roundoff * abs(place), self.length * 0.5**_LEVELS)
        points = self._points(np.clip([place, place - distance, place + distance], self._low, self._high))
        points = points[goal.problem.domain.seems_to_hold(points)]
        values = goal.problem.sample(points)
        if (np.abs(values - values[:1]) > goal.tolerance(values) + goal.tolerance(values[:1])).any():
            raise NotReached(
                f"f is too steep at {goal.place(points[0])} for the rounding of {goal.precision}",
                advice="shift the variable so that this point is 0, or raise eps" if place else "raise eps",
            )

    def finest_at(self, place: float) -> float:
        """The radius of the smallest window about the place on which f is still rough."""
        radii = self.length * 0.5 ** np.arange(1, _LEVELS)
        radii = radii[radii > _FLOATS * np.spacing(abs(place))]
        rough = self._roughness(np.full(len(radii), place), radii)
        # A jump is as rough on the smallest window as on any, and no steeper unit helps with that.
        jump = rough[-1] if len(rough) and rough[-1] < 1 else 0.0
        return float(radii[np.abs(rough - jump) > _SMOOTH].min(initial=self.length))
