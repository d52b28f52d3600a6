"""f as the search sees it: at chosen points, with inputs scaled to [-1, 1] and values in units of `goal.scale`."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.builders.gaussians import own_gaussians
from constructive.builders.goal import BuildGoal
from constructive.builders.kinks import SingularPoint, crossed, nearest_on, singular_points, switches_of
from constructive.builders.marquardt import Fit
from constructive.builders.mesh import Mesh, mesh
from constructive.builders.samples import around, evaluated, spread
from constructive.builders.sigmoid import Profile, profile
from constructive.builders.units import Array, Gaussians, Sigmoids, Units, homogeneous
from constructive.claims.approximant import Approximant
from constructive.claims.network import RBFNetwork, ShallowNetwork
from constructive.claims.relative_allowance import TAILS
from constructive.errors import NotReached
from constructive.formula.table import WITH_KERNEL
from constructive.runtime.budget import Deadline

# All tuned. They affect speed and size, never the truth of a bound.
_POINTS_PER_PARAMETER = 6
_SPIKE_POINTS = 100  # in one variable
_DEEPEST = 1e-3  # a unit that is nowhere larger is priced as if it were so large
_NUDGE = 1e-8  # for a derivative by differences
_AT_ZERO = 1e-11  # of the range: detail at 0 that is finer would be lost in a shift to the middle
_PER_OCTAVE = 5  # samples on each side of a singular point
_CLIMBS = 10  # rounds of the search for the largest errors
_MOVES = 6  # tried from each point in a round


class Parameters(NamedTuple):
    """A network in the target's scaled terms."""

    shape: Array
    coefficients: Array
    offsets: Array


Layer = Fit | Parameters


class Target:
    """The samples that fits are trained on, which only ever grow, and the way back to a real network.

    Variables that f does not use, or that have a single value, are left out of the scaled points.
    `sigmoid` is None for Gaussian units. `variation` is the widest range of an output, in tolerances, and
    `distance` how far the domain lies from the origin, in its own radii. Its `ends` are −1 and 1, unless f has a steep
    root at 0, which then stays at 0. `factors` turn differences from `values` into shares of the tolerance.
    `has_tails` says whether the network will have a relative allowance.
    """

    def __init__(self, goal: BuildGoal, sigmoid: Profile | None, rng: np.random.Generator, deadline: Deadline) -> None:
        self.goal, self._sigmoid, self._rng = goal, sigmoid, rng
        self.units: Units = _sigmoids(sigmoid) if sigmoid else Gaussians()
        problem, domain = goal.problem, goal.problem.domain
        self._scale = goal.scale
        self._eased: Callable[[Array], Array] | None = None
        self.pool_size = min(1000 * len(domain) ** 2, 30_000)  # of the points from which a hunt starts
        self._pool, values = evaluated(problem, spread(domain, self.pool_size))
        self._pool_values = (values / self._scale).T
        low, high = self._pool.min(axis=0), self._pool.max(axis=0)
        used = {name for formula in problem.formulas for name in formula.variables}
        self._axes = np.flatnonzero((high > low) & [name in used for name in domain])
        low, high = low[self._axes], high[self._axes]
        self.dimensions = len(self._axes)
        most = 1500 if self.dimensions == 1 else 40 * self.dimensions
        pieces = mesh(problem, goal.tolerance, self._pool[len(self._pool) // 3], self._axes, most, deadline)
        self._singular = singular_points(goal, pieces) if self.dimensions == 1 and pieces.complete else []
        self._centre, self._radius = low / 2 + high / 2, high / 2 - low / 2
        self.has_steep_root = any(x == 0 and finest < _AT_ZERO * self._radius[0] for x, finest in self._singular)
        if self.has_steep_root:
            self._centre, self._radius = np.zeros(1), np.maximum(-low, high)
        self.ends = (np.concatenate([low, high]).reshape(2, -1) - self._centre) / self._radius
        self.has_tails = bool(goal.rtol) and (sigmoid is None or sigmoid.activation == "logistic")
        ranges = np.ptp(self._pool_values, axis=1, keepdims=True)
        self.variation = max(1.0, float((ranges * self.factors_at(self._pool_values)).min(axis=1).max()))
        self.distance = float(np.abs(self._centre / self._radius).max(initial=0))

        self._raw = np.empty((0, len(domain)))
        self.points, self.values = self._scaled(self._raw), np.empty((len(self._scale), 0))
        self.factors = self.factors_at(self.values)
        self._spread = 0
        self.cover(0)
        self._grade(pieces)
        self._switches = crossed(switches_of(problem.formulas), domain, self._raw)
        self.has_kinks = bool(self._switches)

    def _grade(self, pieces: Mesh) -> None:
        """Train on points that crowd where the pieces of the mesh are short."""
        domain = self.goal.problem.domain
        self.resolved = pieces.complete
        # The pieces of the mesh in scaled terms: the axis, middle and radius of each.
        self.along = np.searchsorted(self._axes, pieces.axes)
        self.middles = (pieces.low / 2 + pieces.high / 2 - self._centre[self.along]) / self._radius[self.along]
        self.radii = (pieces.high / 2 - pieces.low / 2) / self._radius[self.along]
        if self.dimensions == 1:
            self._add(np.unique(pieces.points.reshape(-1, len(domain)), axis=0))
        else:
            # What is rough along one line may be so along all its parallels, so scatter the other coordinates.
            fine = self.radii < 0.1
            on_line = pieces.points[fine].reshape(-1, len(domain))
            scattered, rows = self._drawn(len(on_line)), np.arange(len(on_line))
            columns = np.repeat(pieces.axes[fine], pieces.points.shape[1])
            scattered[rows, columns] = on_line[rows, columns]
            self._add(scattered)

    @property
    def singular(self) -> list[SingularPoint]:
        """The singular points of an f in one variable, in scaled terms."""
        return [SingularPoint((x - self._centre[0]) / self._radius[0], d / self._radius[0]) for x, d in self._singular]

    def crowd_at_singular_points(self) -> None:
        """Train on points on both sides of each, at all distances that matter."""
        for place, finest in self._singular:
            count = math.ceil(_PER_OCTAVE * math.log2(32 * self._radius[0] / finest))
            distances = np.geomspace(finest / 32, self._radius[0], count)
            points = np.tile(self._pool[0], (2 * count + 1, 1))
            points[:, self._axes[0]] = place + np.concatenate([-distances, [0], distances])
            self._add(points)

    def __len__(self) -> int:
        return self.points.shape[1]

    @property
    def span(self) -> float:
        """The largest ratio between two tolerances of one output."""
        rows = np.atleast_2d(self.factors)
        return float((rows.max(axis=1) / rows.min(axis=1)).max())

    def factors_at(self, values: Array) -> Array | float:
        """The `factors` for any values, which have a row for each output."""
        if not self.goal.rtol:
            return 1.0
        factors = (self._scale / self.goal.tolerance(values.T * self._scale)).T
        return factors if self._eased is None else self._eased(factors)

    @contextlib.contextmanager
    def eased(self, power: float, looser: float) -> Iterator[None]:
        """Within this block the tolerance is so much looser at its largest, and its span is raised to this power."""
        least = np.atleast_2d(self.factors).min(axis=1, keepdims=True)
        self._eased = lambda factors: least * (factors / least) ** power / looser
        try:
            self.factors = self.factors_at(self.values)
            yield
        finally:
            self._eased = None
            self.factors = self.factors_at(self.values)

    def errors_of(self, fit: Fit) -> Array:
        """The fit's errors at all the samples, some of which may be newer than it."""
        if fit.errors.shape == self.values.shape:
            return fit.errors
        return (self.values - fit.at(self.points)) * self.factors

    def heights(self, hidden: Array) -> Array:
        """The largest error that a coefficient of 1 makes, for each row of values at the samples: see `Fit.penalty`."""
        if not self.goal.rtol:
            return np.ones(len(hidden))
        rows = np.atleast_2d(self.factors)
        return np.array([[(hidden * row if self.has_tails else row + 0 * hidden).max(axis=1)] for row in rows])

    def swings(self, hidden: Array) -> Array:
        """How much each unit varies beside f, with a coefficient of 1. It is laid out like `heights`."""
        if not self.goal.rtol:
            return (0.01 + np.ptp(hidden, axis=1)) / self.variation
        moving = np.abs(hidden * (1 - hidden) if self._sigmoid else hidden)
        rows = np.atleast_2d(self.factors)
        # A unit that is far out in its tail everywhere would need a huge coefficient, and gains nothing by it.
        return np.array([[(moving * row).max(axis=1) + _DEEPEST * row.min()] for row in rows]) / self.variation

    def on_kinks(self, samples: NDArray[np.intp]) -> tuple[Array, Array]:
        """For each sample, about the nearest point on a kink that f names, and the normal there, in scaled terms."""
        domain = self.goal.problem.domain
        radii = np.zeros(len(domain))
        radii[self._axes] = self._radius
        points, normals = nearest_on(self._switches, domain, self._raw[samples], radii)
        return self._scaled(points)[:-1].T, normals[:, self._axes]

    def own_gaussians(self) -> Array:
        """The shape of the units that are terms of f. Each gets a sample at its centre, or as near as may be."""
        domain = self.goal.problem.domain
        centres, slopes, _ = own_gaussians(self.goal.problem, self.goal.overview[0])
        self._add(np.clip(centres, domain.low, domain.high))
        return self.units.placed(self._scaled(centres)[:-1].T, slopes[:, self._axes] * self._radius)

    def _drawn(self, count: int) -> Array:
        return self._pool[self._rng.integers(len(self._pool), size=count)]

    def _scaled(self, points: Array) -> Array:
        return homogeneous((points[:, self._axes] - self._centre) / self._radius)

    def _add(self, points: Array) -> None:
        """Train on these points of the domain too."""
        self._keep(points[self.goal.problem.domain.seems_to_hold(points)])

    def _keep(self, points: Array) -> None:
        values = self.goal.problem.sample(points) / self._scale
        finite = np.isfinite(values).all(axis=1)
        values = values[finite].T
        if np.abs(values * self.factors_at(values)).max(initial=0) * self.goal.roundoff > 1:
            raise NotReached(f"f has a peak so high that its rounding in {self.goal.precision} exceeds eps")
        self._raw = np.vstack([self._raw, points[finite]])
        self.points = np.hstack([self.points, self._scaled(points[finite])])
        self.values = np.hstack([self.values, values])
        self.factors = self.factors_at(self.values)

    def cover(self, parameters: int) -> None:
        """Have enough evenly spread points for a fit with so many parameters."""
        n = self.dimensions
        if n > 1:
            wanted = max(_POINTS_PER_PARAMETER * parameters, 64 * n) + 48 * min(n, 4) ** 2
        else:  # the mesh gives most of the points
            wanted = max(_POINTS_PER_PARAMETER * parameters // 2, 64)
        if wanted > self._spread:
            count = max(wanted - self._spread, self._spread // 3)
            self._keep(spread(self.goal.problem.domain, count, len(self._pool) + self._spread))
            self._spread += count

    def suspect(self, fit: Fit, suspects: Array, level: float) -> None:
        """Train on the prover's suspects, and all round the first if it is on a spike that the samples missed."""
        self._keep(suspects[:64])
        if not len(suspects) or not self.dimensions or self._errors(fit, suspects[:1])[0] < 1.5 * level:
            return
        domain, centre, rng = self.goal.problem.domain, suspects[0], self._rng
        near = around(domain, suspects[:1], 48)
        errors = self._errors(fit, near)
        distances = np.abs((near - centre)[:, self._axes] / self._radius).max(axis=1)
        width = distances[(errors < 0.7 * errors[0]) & (distances > 0)].min(initial=1.0)
        # Directions of all kinds, and distances evenly spread in their logarithm, thicker on the spike itself.
        moves = rng.standard_normal((_SPIKE_POINTS * min(self.dimensions, 4) ** 2, self.dimensions))
        moves *= width ** (1 - rng.random((len(moves), 1)) ** 3)
        cloud = np.tile(centre, (len(moves), 1))
        cloud[:, self._axes] += moves * self._radius
        self._add(np.clip(cloud, domain.low, domain.high))

    def sharpness(self, fit: Fit, samples: NDArray[np.intp]) -> Array:
        """The gradient of the logarithm of the error at these samples, a row for each, in scaled terms."""
        nudges = np.zeros((self.dimensions, len(self.goal.problem.domain)))
        nudges[np.arange(self.dimensions), self._axes] = _NUDGE * self._radius
        points = self._raw[samples, None, None] + np.array([nudges, -nudges])
        errors = self._errors(fit, points.reshape(-1, nudges.shape[1])).reshape(points.shape[:3])
        return (errors[:, 0] - errors[:, 1]) / (errors.sum(axis=1) + 1e-300) / _NUDGE

    def _errors(self, fit: Fit, points: Array, values: Array | None = None) -> Array:
        """The largest error among the outputs at each point; 0 where f has no value in floating point."""
        if values is None:
            values = (self.goal.problem.sample(points) / self._scale).T
        scaled, step = self._scaled(points), 1 + (1 << 16) // (len(fit) + 1)
        found = np.hstack([fit.at(scaled[:, i : i + step]) for i in range(0, len(points), step)])
        errors = np.abs((values - found) * self.factors_at(values)).max(axis=0)
        return np.where(np.isfinite(errors), errors, 0.0)

    def hunt(self, fit: Fit, level: float) -> float:
        """Climb to the peaks of the error, and train on those above `level`. Returns the highest."""
        domain, rng = self.goal.problem.domain, self._rng
        count = min(16 + 2 * fit.shape.size, 400)
        probes = self._probes(fit)
        points = np.vstack([self._pool, self._raw, probes])
        known = np.hstack([self._pool_values, self.values, (self.goal.problem.sample(probes) / self._scale).T])
        errors = self._errors(fit, points, known)
        # The best of each random group: the highest peak is among them, and so are many others.
        groups = np.resize(rng.permutation(len(points)), (count, -(-len(points) // count)))
        best = groups[np.arange(count), errors[groups].argmax(axis=1)]
        points, errors = points[best], errors[best]
        reach = np.zeros(len(domain))
        reach[self._axes] = self._radius
        steepest = np.abs(self.units.steepness(fit.shape)).max(initial=1)
        widest = 2 * len(self._pool) ** (-1 / max(1, self.dimensions))
        for climb in range(_CLIMBS):
            size = (count, _MOVES, len(domain))
            finest = min(widest / 30, 0.03 / steepest)
            lengths = widest * 0.8**climb * (finest / widest) ** (rng.random((*size[:2], 1)) ** 2)
            # Moves along few axes can follow a face or a crease.
            moves = rng.standard_normal(size) * (rng.random(size) < 1.5 / len(domain))
            trial = np.clip(points[:, None] + lengths * moves * reach, domain.low, domain.high)
            flat = trial.reshape(-1, len(domain))
            found = (self._errors(fit, flat) * domain.seems_to_hold(flat)).reshape(size[:2])
            pick = np.arange(count), found.argmax(axis=1)
            better = found[pick] > errors
            points[better], errors[better] = trial[pick][better], found[pick][better]
        above = np.flatnonzero(errors > level)
        # Climbs that end at the same height have mostly found the same peak.
        self._keep(points[above[np.unique(np.round(np.log(errors[above]), 3), return_index=True)[1]]])
        return float(errors.max())

    def _probes(self, fit: Fit) -> Array:
        """Points where the units vary. A steep one can do harm between any evenly spread points."""
        domain = self.goal.problem.domain
        shape = np.repeat(fit.shape, 16 * self.dimensions, axis=0)
        points = self._drawn(len(shape))
        near = self.units.near(shape, self._scaled(points)[:-1].T, self._rng)
        points[:, self._axes] = self._centre + self._radius * near
        points = np.clip(points, domain.low, domain.high)
        return points[domain.seems_to_hold(points)]

    def network(self, fit: Fit) -> Approximant:
        """The fit in the user's own units, with parameters that the precision holds exactly."""
        return self._one_layer(fit)

    def _one_layer(self, fit: Layer) -> ShallowNetwork:
        problem, rounded = self.goal.problem, self.goal.rounded
        heights, base = fit.coefficients * self._scale[:, None], fit.offsets * self._scale
        if isinstance(problem.function, str):
            heights, base = heights[0], base[0]
        matrix = np.zeros((len(fit.shape), len(problem.domain)))
        if self._sigmoid is None:
            centres, widths = Gaussians().centres_and_widths(fit.shape)
            flat = matrix + 1e12 * np.maximum(1, np.abs(self._pool).max(axis=0))
            matrix[:, self._axes], flat[:, self._axes] = self._centre + self._radius * centres, self._radius * widths
            least = float(np.finfo(self.goal.precision).tiny)
            return RBFNetwork(*map(rounded, (matrix, np.maximum(flat, least), heights, base)))
        slopes, shifts = fit.shape[:, :-1], fit.shape[:, -1]
        matrix[:, self._axes] = rounded(slopes / self._radius)
        # Each bias makes up for the rounding of its weights at a point where the unit is steepest.
        pivots = np.clip(-slopes * (shifts / (1 + np.square(slopes).sum(axis=1)))[:, None], -1, 1)
        places = self._centre + self._radius * pivots
        biases = shifts + (slopes * pivots).sum(axis=1) - (matrix[:, self._axes] * places).sum(axis=1)
        return self.goal.held(self._sigmoid.network(matrix, biases, heights, base))

    def layer_of(self, network: ShallowNetwork) -> Layer:
        """The way back from `network`, which shows what the rounding of its parameters did."""
        heights, base = network.rows
        if isinstance(network, RBFNetwork):
            centres, widths = network.centres[:, self._axes], network.widths[:, self._axes]
            shape = self.units.placed((centres - self._centre) / self._radius, self._radius / widths)
        else:
            sigmoid, weights = profile(network.activation), network.weights[:, self._axes]
            biases = network.biases + weights @ self._centre - sigmoid.centre
            shape = np.column_stack([weights * self._radius, biases]) / sigmoid.width
            heights, base = heights * sigmoid.rise, base + sigmoid.left * heights.sum(axis=1)
        return Parameters(shape, heights / self._scale[:, None], base / self._scale)

    def arguments(self, shape: Array) -> Array:
        """About the size of the terms in each unit's argument, as far as their rounding counts."""
        sizes = np.abs(self.units.steepness(shape)).sum(axis=1) * (1 + self.distance)
        if self.has_tails:
            return 4 * np.minimum(sizes, TAILS[self.goal.precision].cut + 2 * self._biases(shape))
        if self._singular and self._sigmoid is not None and self._sigmoid.activation in WITH_KERNEL:
            return np.minimum(sizes, 8 + 2 * self._biases(shape))
        return sizes

    def _biases(self, shape: Array) -> Array:
        """About the size of each sigmoid's bias in the user's units."""
        if self._sigmoid is None:
            return np.zeros(len(shape))
        return np.abs(shape[:, -1] - shape[:, :-1] @ (self._centre / self._radius))

    def rounding(self, fit: Fit, network: Approximant) -> tuple[Array, float]:
        """Shares of the tolerance: each output's for evaluating the network, and that for rounding its parameters."""
        stride = 1 + len(self) // 256
        values = self.values[:, ::stride].T * self._scale
        return self.goal.rounding(network, self._raw[::stride], values), self.drift(fit, network)

    def drift(self, fit: Fit, network: Approximant) -> float:
        """How far the network is from the fit, since its parameters were rounded."""
        stride = 1 + len(self) // 256
        points, factors = self._raw[::stride], self.factors_at(self.values[:, ::stride])
        found = network.sample(points) / self._scale
        return float(np.abs((found.T - fit.at(self._scaled(points))) * factors).max())


def _sigmoids(sigmoid: Profile) -> Sigmoids:
    if sigmoid.activation in ("logistic", "tanh"):  # as steps from 0 to 1, they are one function
        return Sigmoids(lambda u: 1 / (1 + np.exp(-np.clip(u, -300, 300))), lambda _, step: step - step * step)
    factor = sigmoid.width / sigmoid.rise
    return Sigmoids(sigmoid.step, lambda u, _: factor * sigmoid.slope(sigmoid.centre + sigmoid.width * u))
