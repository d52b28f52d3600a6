"""The search for few units, with the *loads* of the margins in the place of the errors.

Each step linearises the margins in G's jets, which are linear in the coefficients. What is left is weighted least
squares by variable projection, as in `marquardt`, with a row for each margin at each point.
"""

from __future__ import annotations

import functools
import math
from typing import Self, cast

import numpy as np

from constructive.builders.marquardt import Data, Fit, orthonormal
from constructive.builders.minimax import measure, norm
from constructive.builders.refine import Refiner
from constructive.builders.requirements.margins import Margins, Requirements
from constructive.builders.requirements.steps import Model
from constructive.builders.samples import around
from constructive.builders.target import Layer, Parameters, Target
from constructive.builders.units import Array, Gaussians
from constructive.claims.approximant import Approximant
from constructive.claims.network import ShallowNetwork

# All tuned. They affect speed and size, never the truth of a bound.
_WARM_UP = 4  # steps from the fit to f alone
_RETRIES = 4  # of a step that makes things worse, each shorter
_SLIGHT = 0.1  # a change of the loads that rounding may make
_MOST_DOUBLED = 4  # units
_NUDGE = 1e-7  # for a derivative by differences
_BLOCK = 1 << 18  # values of units at a time


class RequiredTarget(Target):
    """A target that goes on from the samples of another, and judges a fit by its loads."""

    def __init__(self, requirements: Requirements, target: Target) -> None:
        vars(self).update(vars(target))
        self.requirements = requirements
        domain = self.goal.problem.domain
        for args, places in requirements.at(self._raw[:1]).places.items():
            if not any(arg.variables for arg in args):  # another requirement may be tight around a fixed place
                self._add(around(domain, np.clip(places, domain.low, domain.high), 16))
        self._margins, self._margins_of = requirements.at(self._raw), len(self)

    @property
    def margins(self) -> Margins:
        """Those at the samples."""
        if self._margins_of != len(self):
            self._margins, self._margins_of = self.requirements.at(self._raw), len(self)
        return self._margins

    def basis(self, shape: Array, margins: Margins) -> Array:
        """Each jet of each unit, and of a constant after them, in the user's units: (jets, units + 1, points)."""
        places = {args: self._scaled(points) for args, points in margins.places.items()}
        jets = self.requirements.jets
        basis = np.zeros((len(jets), len(shape) + 1, margins.of_f.shape[1]))
        for row, jet in zip(basis, jets, strict=True):
            orders = np.array(jet.orders)[self._axes]
            if orders.sum() == sum(jet.orders):  # G is constant along the other axes
                row[:-1], row[-1] = self._derivatives(shape, places[jet.args], orders), not orders.any()
                row *= self._scale[jet.output] / np.prod(self._radius**orders)
        return basis

    def _derivatives(self, shape: Array, points: Array, orders: Array) -> Array:
        if not orders.any():
            return self.units.values(shape, points)
        if self._sigmoid is None:
            return Gaussians().derivatives(shape, points, orders.tolist())
        factors = np.prod(shape[:, :-1] ** orders, axis=1, keepdims=True)
        return factors * self._sigmoid.step_derivative(shape @ points, int(orders.sum()))

    def jets(self, layer: Layer, basis: Array) -> Array:
        outer = np.column_stack([layer.coefficients, layer.offsets])
        return np.array([outer[jet.output] @ row for jet, row in zip(self.requirements.jets, basis, strict=True)])

    def loads(self, layer: Layer, margins: Margins) -> Array:
        return np.maximum(margins.loads(self.jets(layer, self.basis(layer.shape, margins))), 0)

    def errors_of(self, fit: Layer) -> Array:
        if isinstance(fit, RequiredFit) and fit.model.margins is self.margins:
            return fit.errors
        return self.loads(fit, self.margins)

    def _errors(self, fit: Fit, points: Array, values: Array | None = None) -> Array:
        blocks = np.array_split(points, 1 + len(points) * (len(fit) + 1) // _BLOCK)
        return np.hstack([self.loads(fit, self.requirements.at(block)).max(axis=0) for block in blocks])

    def network(self, fit: Fit) -> ShallowNetwork:
        """Rounding can move a pinned value off its pin. A few units are then doubled, to carry what was lost."""
        rounded = network = self._one_layer(fit)
        if self.drift(fit, rounded) < _SLIGHT:
            return rounded
        margins, layer = self.margins, self.layer_of(rounded)
        basis, wanted = self.basis(layer.shape, margins), self.jets(fit, self.basis(fit.shape, margins))
        rows = margins.slopes(wanted) / margins.scales[:, None]
        lost = (rows * (wanted - self.jets(layer, basis))).sum(axis=1).ravel()
        columns = Model(margins, rows, lost).columns(basis[:, :-1])
        doubled: list[int] = []

        def mend(units: list[int]) -> tuple[float, Array]:
            matrix = columns[:, units].reshape(-1, len(lost)).T
            solution = np.linalg.lstsq(matrix, lost)[0]
            return float(np.abs(matrix @ solution - lost).max()), solution.reshape(len(columns), -1)

        left = np.abs(lost).max()
        for _ in range(min(_MOST_DOUBLED, len(fit.shape)) if np.isfinite(left) and np.isfinite(columns).all() else 0):
            doubled.append(min(range(len(fit.shape)), key=lambda unit: mend([*doubled, unit])[0]))
            error, heights = mend(doubled)
            if error < left / 2:
                shape = np.vstack([layer.shape, layer.shape[doubled]])
                network = self._one_layer(Parameters(shape, np.hstack([layer.coefficients, heights]), layer.offsets))
                left = error
            if left < _SLIGHT:
                break
        return network

    def drift(self, fit: Layer, network: Approximant) -> float:
        return float(
            (self.loads(self.layer_of(cast(ShallowNetwork, network)), self.margins) - self.errors_of(fit)).max()
        )


class RequiredFit(Fit):
    """The best coefficients under a `Model`. A requirement may tie the outputs together, so they share one system."""

    def __init__(
        self, target: RequiredTarget, shape: Array, model: Model, penalty: Array, basis: Array | None = None
    ) -> None:
        self.target, self.units, self.shape, self.penalty = target, target.units, shape, penalty
        self.model, outputs = model, len(target.values)
        # The samples only grow, so the first of them are the model's.
        count = model.rows.shape[2]
        values = target.values[:, :count]
        self.data = Data(target.points[:, :count], values, np.ones((1, count)), factors=target.factors_at(values))
        self.basis = target.basis(shape, model.margins) if basis is None else basis
        # The offsets are next to free.
        prices = np.full((outputs, len(shape) + 1), 1e-100)
        prices[:, :-1] = np.reshape(penalty, (-1 if len(shape) else 1, len(shape)))
        self._prices, columns = prices.ravel(), model.columns(self.basis).reshape(prices.size, -1)
        (self._span,), (factor,), (self._inverse,) = orthonormal(columns[None], self._prices)
        self._tail = self._inverse * self._prices
        first = np.linalg.solve(factor.T, self._span @ model.aims)
        rest = model.aims - first @ columns
        again = self._span @ rest - self._tail @ (first * self._prices)
        self._rest, self._outer = rest - again @ self._span, (first + again @ self._inverse).reshape(prices.shape)
        self.coefficients = self._outer[:, :-1]
        self.price = float(np.square(self._outer * prices).sum())
        self.cost = float(self._rest @ self._rest) + self.price

    @property
    def offsets(self) -> Array:
        return self._outer[:, -1]

    @functools.cached_property
    def hidden(self) -> Array:  # type: ignore[override]
        return self.units.values(self.shape, self.data.points)

    @functools.cached_property
    def errors(self) -> Array:
        """The loads, or 0 where they are negative: (margins, points)."""
        return np.maximum(self.model.margins.loads(self.target.jets(self, self.basis)), 0)

    def moved(self, step: Array) -> Self:
        return type(self)(
            self.target, self.units.moved(self.shape, step.reshape(self.shape.shape)), self.model, self.penalty
        )

    def _projected(self, columns: Array) -> tuple[Array, Array, Array]:
        """What the layer cannot already fit of each column, on the rows and on the prices, and its pull on the cost."""
        along = columns @ self._span.T
        rest, tail = columns - along @ self._span, along @ self._tail
        return rest, tail, rest @ self._rest + tail @ (self._outer.ravel() * self._prices)

    def gains_of(self, shape: Array, hidden: Array, penalty: Array) -> Array:
        basis = self.target.basis(shape, self.model.margins)[:, :-1]
        rest, tail, match = self._projected(self.model.columns(basis))
        size = np.square(rest).sum(axis=2) + np.square(tail).sum(axis=2) + np.square(penalty).reshape(-1, len(shape))
        return (np.square(match) / size).sum(axis=0)

    def losses(self) -> Array:
        variances = np.square(self._inverse).sum(axis=0).reshape(self._outer.shape)
        return (np.square(self._outer) / variances).sum(axis=0)[:-1]

    def linearised(self) -> tuple[Array, Array]:
        # A unit's jets depend on its own shape alone, so one nudge of all the units gives a column for each.
        columns = np.empty((*self.shape.shape, self.model.aims.size))
        for coordinate, nudge in enumerate(_NUDGE * np.eye(self.shape.shape[1])):
            nudged = self.target.basis(self.units.moved(self.shape, nudge + 0 * self.shape), self.model.margins)
            change = (nudged - self.basis)[:, :-1] * (
                self.coefficients[self.target.requirements.outputs, :, None] / _NUDGE
            )
            columns[:, coordinate] = self.model.columns(change).sum(axis=0)
        rest, tail, match = self._projected(columns.reshape(self.shape.size, -1))
        return rest @ rest.T + tail @ tail.T, match


class RequiredRefiner(Refiner):
    """Its fits are `RequiredFit`s."""

    target: RequiredTarget

    def charge(self, rows: int, columns: int, points: int) -> None:
        super().charge(rows, columns, 2 * len(self.target.requirements.sources) * points)

    def fit(self, shape: Array, hidden: Array | None = None) -> Fit:
        fit = super().fit(shape, hidden)
        for _ in range(_WARM_UP):
            before, fit = fit, self._newton(fit, 2.0)
            if isinstance(before, RequiredFit) and measure(fit, 2) > 0.9 * measure(before, 2):
                break
        return fit

    def settle(self, fit: Fit, patience: float, eager: float = math.inf, power: float = 2.0) -> Fit:
        """Which rows pull changes from step to step, so even least squares needs a new model for each."""
        return super().settle(fit, patience, eager, max(power, 3.0))

    def _model(self, fit: Fit, power: float) -> Fit:
        return fit

    def _newton(self, fit: Fit, power: float) -> Fit:
        target, margins = self.target, self.target.margins
        is_current = isinstance(fit, RequiredFit) and fit.model.margins is margins
        basis = cast(RequiredFit, fit).basis if is_current else target.basis(fit.shape, margins)
        jets = target.jets(fit, basis)
        before = math.sqrt(norm(np.maximum(margins.loads(jets), 0), power) ** 2 + fit.price)
        hidden = fit.hidden if fit.hidden.shape[1] == len(target) else target.units.values(fit.shape, target.points)
        penalty = self.penalty(fit.shape, hidden, len(fit))
        for caution in 4.0 ** np.arange(_RETRIES):
            self.charge(len(fit) * len(target.values), 2 * len(fit) * len(target.values), len(target))
            trial = RequiredFit(target, fit.shape, Model.near(margins, jets, power, caution), penalty, basis)
            if measure(trial, power) <= 1.01 * before:
                break
        return trial
