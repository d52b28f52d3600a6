"""The best member of a family with parameters in a box (proofs/best-approximation.md)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from constructive.api.enclosure import Enclosure
from constructive.api.norms import Ranges
from constructive.builders.samples import around, evaluated, spread
from constructive.claims.network import Array
from constructive.errors import NotReached
from constructive.formula import Formula, sample
from constructive.formula.derivative import derivative
from constructive.formula.tree import substitute
from constructive.prover import maximise, require_defined
from constructive.prover.enclose import Interval, evaluate
from constructive.prover.enclose.rounding import ieee
from constructive.prover.modeller import exact_ends
from constructive.runtime.budget import Deadline, report, time_limit
from constructive.runtime.display import Facts
from constructive.theory.bounds import tolerances
from constructive.theory.compactness import BoxFamily
from constructive.theory.distances import as_problem
from constructive.theory.tables import Described

_ENTRIES = 1 << 15  # cells times points, in one batch
_MOST_CELLS = 1 << 20
_INWARD = 2.0**-40  # tuned: the share of the way to another point by which one leaves a boundary


@dataclass(frozen=True, repr=False)
class BestMember(Described):
    """No member is nearer to the target than `lower`, and this one is within `upper`: the ends of `distance`."""

    _caption = "The best member"

    distance: Enclosure
    parameters: dict[str, Formula]
    formula: Formula

    @property
    def lower(self) -> Any:
        return self.distance.lower

    @property
    def upper(self) -> Any:
        return self.distance.upper

    def facts(self) -> Facts:
        values = ", ".join(f"{name} = {value}" for name, value in self.parameters.items())
        return [("member", str(self.formula)), ("parameters", values), ("least distance", str(self.distance))]


def best_member(
    f: Any,
    template: str,
    parameters: Mapping[str, Any],
    domain: Ranges = None,
    *,
    rtol: float = 1e-3,
    atol: float = 1e-9,
    timeout: float = 60,
) -> BestMember:
    """The member nearest to f in the supremum norm, of a template whose parameters each have a range (low, high).

    The least distance over the whole box is enclosed to within max(rtol·upper, atol); else NotReached. The cost
    grows exponentially with the number of parameters.
    """
    with time_limit(timeout) as deadline:
        family = BoxFamily.of(template, parameters, domain, deadline, f)
        search = _ParameterSearch(f, family, *tolerances(rtol, atol), deadline)
        try:
            with ieee():
                lower = search.run()
        except NotReached as error:
            raise NotReached(str(error), (search.upper,) if search.upper < np.inf else None) from None
    return BestMember(Enclosure(lower, search.upper), search.best, family.member(search.best))


class _ParameterSearch:
    """Branch and bound over the parameters. The error at any points of the domain bounds a distance from below."""

    def __init__(self, f: Any, family: BoxFamily, rtol: float, atol: float, deadline: Deadline) -> None:
        self.family, self.rtol, self.atol, self.deadline = family, rtol, atol, deadline
        self.target = as_problem(f, family.domain, deadline)
        require_defined(self.target, deadline)
        self.error = family.formula - self.target.formulas[0]
        self.slopes = [derivative(self.error, name) for name in family.box]
        self.landmarks = evaluated(self.target, spread(family.domain, 32 * len(family.domain)))[0]
        self.points = self._moved_inside(self.landmarks)
        self.upper = np.inf
        self.best: dict[str, Formula] = {}
        self.seen = np.inf  # the sampled distance of the last member that was polished
        self.peaks, self.weights = self.points[:0], np.empty(0)

    @property
    def enough(self) -> float:
        return self.upper - max(self.rtol * self.upper, self.atol) * (1 - 2.0**-20)

    def run(self) -> float:
        """A lower bound on the least distance that is near enough to `upper`."""
        box = self.family.box
        first, last = exact_ends(box)
        low, high, bounds = first.lo[None], last.hi[None], np.zeros(1)
        starts = spread(box, 64 * len(box))
        self._try(starts[self._distances(starts).argmin()])
        settled, rounds = np.inf, 0
        while True:
            done = bounds >= self.enough
            settled = min(settled, bounds[done].min(initial=np.inf))
            order = np.flatnonzero(~done)[np.argsort(bounds[~done], kind="stable")]
            if not order.size:
                return float(settled)
            if order.size > _MOST_CELLS or self.deadline.passed:
                found = Enclosure(bounds[order[0]], self.upper)
                reason = "the time ran out" if self.deadline.passed else "too many cells are open"
                raise NotReached(f"{reason}, with the least distance in {found}: choose a larger rtol or atol")
            report("searching the parameters", max(0.0, float(bounds[order[0]] / self.upper)))
            now, later = np.split(order, [max(1, _ENTRIES // len(self.points))])
            centres = np.clip(low[now] / 2 + high[now] / 2, box.low, box.high)
            distances, rounds = self._distances(centres), rounds + 1
            if distances.min() < self.enough and (distances.min() < 0.99 * self.seen or rounds % 8 == 0):
                self._try(centres[distances.argmin()])
            found_bounds, axes = self._bound(low[now], high[now])
            cut = np.arange(len(box)) == axes[:, None]
            middle = low[now] / 2 + high[now] / 2
            low = np.vstack([low[later], low[now], np.where(cut, middle, low[now])])
            high = np.vstack([high[later], np.where(cut, middle, high[now]), high[now]])
            bounds = np.concatenate([bounds[later], *[np.fmax(bounds[now], found_bounds)] * 2])

    def _sample(self, formula: Formula, parameters: Array, points: Array) -> Array:
        """A row for each row of parameters, and a column for each point."""
        values = dict(zip(self.family.box, parameters.T[:, :, None], strict=True))
        return sample(formula, values | dict(zip(self.family.domain, points.T, strict=True)))

    def _distances(self, parameters: Array) -> Array:
        return np.nan_to_num(np.abs(self._sample(self.error, parameters, self.points)).max(axis=1), nan=np.inf)

    def _try(self, parameters: Array) -> None:
        """Polish a member by linear programs, prove its distance, and keep it if it is the best so far."""
        domain = self.family.domain
        self.seen = self._distances(parameters[None])[0]
        for _ in range(12):
            parameters, peaks, weights = self._polished(parameters)
            values = self.family.inside(parameters)
            error = substitute(self.error, values)
            proof = maximise(self.target.domain, [error], self.rtol / 8, self.atol / 8, self.deadline, two_sided=True)
            if (upper := proof.outcome.upper[0]) < self.upper:
                self.upper, self.best = upper, values
            sampled = self._distances(parameters[None])[0]
            if sampled <= self.upper and len(weights):
                self.peaks, self.weights = peaks, weights
            if sampled > self.upper or upper - sampled <= max(self.rtol * upper, self.atol) / 3:
                break
            new_points = self._moved_inside(around(domain, proof.suspects[:1], 10))
            self.points = np.unique(np.vstack([self.points, new_points]), axis=0)
        if self.upper == np.inf:
            raise NotReached("the distance of no member could be bounded")

    def _polished(self, parameters: Array) -> tuple[Array, Array, Array]:
        """A local best on the points, and the points and signed weights of the dual solution there."""
        from scipy.optimize import linprog

        box, points = self.family.box, self.points
        span, reach = box.high - box.low, 0.25
        peaks, weights = points[:0], np.empty(0)
        for _ in range(40):
            self.deadline.enforce()
            errors, *slopes = (self._sample(g, parameters[None], points)[0] for g in (self.error, *self.slopes))
            size, rows = np.abs(errors).max(), np.nan_to_num(np.transpose(slopes) * span, posinf=0, neginf=0)
            if not self.atol / 8 < size < np.inf:
                break
            # The unknowns are the step and the new distance, both over the old distance.
            ends = np.clip(np.array([box.low, box.high]) - parameters, -reach * span, reach * span)
            result = linprog(
                np.append(np.zeros(len(box)), 1),
                np.column_stack([np.vstack([rows, -rows]), -np.ones(2 * len(points))]),
                np.append(-errors, errors) / size,
                bounds=[*(ends / np.where(span > 0, span, 1) / size).T, (0, None)],
            )
            if not result.success:
                break
            duals = np.subtract(*result.ineqlin.marginals.reshape(2, -1)[::-1])
            peaks, weights = points[duals != 0], duals[duals != 0]
            if 1 - result.fun < self.rtol / 64:
                break
            trial = np.clip(parameters + result.x[:-1] * size * span, box.low, box.high)
            gain = 1 - self._distances(trial[None])[0] / size
            parameters = trial if gain > 0 else parameters
            reach = 2 * reach if gain > (1 - result.fun) / 2 else np.abs(result.x[:-1]).max() * size / 4
        return parameters, peaks, weights

    def _moved_inside(self, points: Array) -> Array:
        """A point on a strict boundary bounds nothing, so each is replaced by one just inside, if one is found."""
        if not self.family.domain.strict:
            return points
        moved = points.copy()
        for k in np.flatnonzero(self._enclosed_points(points)[1] == 0):
            trials = points[k] + _INWARD * (self.landmarks - points[k])
            moved[k] = next(iter(trials[self._enclosed_points(trials)[1] > 0]), points[k])
        return moved

    def _enclosed_points(self, points: Array) -> tuple[dict[str, Interval], Array]:
        """Enclose each point's nearest in the exact box; and say which of those are proved to be in the domain."""
        domain = self.family.domain
        first, last = exact_ends(domain)
        x = Interval(points, points).max(first).min(last)
        values = {name: Interval(x.lo[:, j], x.hi[:, j]) for j, name in enumerate(domain)}
        inside = np.ones(len(points))
        for constraint in domain.constraints:
            least = evaluate(constraint, values).lo
            inside *= least > 0 if constraint in domain.strict else least >= 0
        return values, inside

    def _bound(self, low: Array, high: Array) -> tuple[Array, Array]:
        """For each cell of parameters, a lower bound on the distance of its members, and the axis to halve."""
        box, count = self.family.box, len(self.weights)
        x, inside = self._enclosed_points(np.vstack([self.peaks, self.points]))
        first, last = exact_ends(box)
        middle = Interval(low / 2 + high / 2, low / 2 + high / 2).max(first).min(last)
        cell = Interval(low, high) | middle

        def enclose(formula: Formula, parameters: Interval) -> Interval:
            columns = {name: Interval(parameters.lo[:, [j]], parameters.hi[:, [j]]) for j, name in enumerate(box)}
            value, shape = evaluate(formula, x | columns), (len(low), len(inside))
            return Interval(np.broadcast_to(value.lo, shape), np.broadcast_to(value.hi, shape))

        weights = self.weights * inside[:count]

        def with_mix(value: Interval) -> Interval:
            """One more column: a weighted mean of the errors at the peaks, which is flat at the best member."""
            total, size = Interval(np.zeros(len(low)), np.zeros(len(low))), Interval(2.0**-500, 2.0**-500)
            for k, weight in enumerate(weights):
                total += Interval(weight, weight) * Interval(value.lo[:, k], value.hi[:, k])
                size += abs(Interval(weight, weight))
            total /= size
            return Interval(np.column_stack([value.lo, total.lo]), np.column_stack([value.hi, total.hi]))

        errors, blame, moves = with_mix(enclose(self.error, middle)), [], cell - middle
        for j, slope in enumerate(self.slopes):
            change = with_mix(enclose(slope, cell)) * Interval(moves.lo[:, [j]], moves.hi[:, [j]])
            errors += change
            blame.append(np.nan_to_num(change.mag[:, :-1].max(axis=1), nan=np.inf, posinf=np.inf))
        errors &= with_mix(enclose(self.error, cell))
        bounds = np.where(np.append(inside, 1) > 0, np.fmax(errors.mig, 0.0), 0.0).max(axis=1)
        widths = np.nan_to_num((high - low) / (last.hi - first.lo))
        known = np.isfinite(np.transpose(blame)).all(axis=1, keepdims=True)
        return bounds, np.where(known, np.transpose(blame), widths).argmax(axis=1)
