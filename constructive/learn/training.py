"""What an estimator keeps between batches: a sample of the rows, the units, and the scatter of all rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from constructive.claims.network import Array, RBFNetwork
from constructive.errors import InputError
from constructive.learn import widths
from constructive.learn.centres import cluster_means, orthogonal_least_squares, random_subset
from constructive.learn.gaussians import OutputLayer, Scatter, Units, fit_output
from constructive.learn.kmeans import distinct

# Tuned constants.
_SAMPLE, _SAMPLE_PER_CENTRE = 5000, 25  # rows on which the units are placed
_CANDIDATES, _CANDIDATES_PER_CENTRE = 500, 3  # for orthogonal least squares
_STRAYS = 0.03  # the share of a stream that may fall outside the known range before the units are placed anew


@dataclass(frozen=True)
class Recipe:
    """An estimator's parameters, with None for "auto"."""

    n_centres: int
    centres: str
    width: float | None
    ridge: float | None
    refine: int
    scale: str | None


@dataclass(frozen=True)
class Scaling:
    """Column by column, (value − origin)/unit."""

    origin: Array
    unit: Array

    @classmethod
    def of(cls, values: Array, kind: str | None) -> Self:
        """A column that is constant, up to rounding, gets a unit so large that it has no effect."""
        low, span = values.min(axis=0), np.ptp(values, axis=0)
        varies = span > 4 * np.spacing(np.abs(low))
        if kind is None and varies.any() and not 1e-50 <= span[varies].max() <= 1e50:
            raise InputError("with scale=None the range of X must be between 1e-50 and 1e50: rescale it")
        fractions = (values - low) / np.where(varies, span, 1)  # squares of these cannot overflow
        unit = {"standard": span * fractions.std(axis=0), "range": span, None: 1.0}[kind]
        return cls(low + span * fractions.mean(axis=0), np.where(varies, unit, 1e12 * (1 + np.abs(low))))

    def __call__(self, values: Array) -> Array:
        return (values - self.origin) / self.unit


def place_units(points: Array, targets: Array, recipe: Recipe, random: np.random.RandomState) -> Units:
    """At most one unit for each distinct point."""
    choices, ridge = distinct(points), recipe.ridge
    count = min(recipe.n_centres, len(choices))
    if recipe.centres in ("random", "ols"):
        centres = random_subset(choices, count, random)
    else:
        centres = cluster_means(points, count, "first" if recipe.centres == "k-means" else "k-means++", random)
    width = recipe.width or widths.likeliest_width(centres, points, targets, ridge)
    units = Units(centres, np.full_like(centres, width))
    if recipe.width is None:
        units = widths.stretch_axes(units, points, targets, ridge)
    if recipe.centres == "ols":
        pool = random_subset(choices, max(_CANDIDATES, _CANDIDATES_PER_CENTRE * count), random)
        candidates = Units(pool, np.broadcast_to(units.widths[0], pool.shape))
        penalty = fit_output(units, points, targets, ridge).ridge
        units = Units(orthogonal_least_squares(candidates, count, points, targets, penalty), units.widths)
    return widths.refine(units, points, targets, ridge, recipe.refine) if recipe.refine else units


class Training:
    """Takes batches of rows, in memory that does not grow with their number.

    The units are placed on a uniform sample of all rows so far: at the first batch, whenever the rows have
    doubled, and when many have left the range that was known. The output layer is exact least squares on the
    batch that led to the placing and all since; rows before it are stood for by the sample of them.
    """

    def __init__(self, recipe: Recipe, inputs: int, outputs: int, random: np.random.RandomState) -> None:
        self.recipe, self.seen = recipe, 0
        self._random = np.random.RandomState(random.randint(2**31 - 1))
        self._X, self._y, self._keys = np.empty((0, inputs)), np.empty((0, outputs)), np.empty(0)
        self._placed_at = self._strays = 0
        self._low, self._high = np.full(inputs, -np.inf), np.full(inputs, np.inf)

    def add(self, X: Array, y: Array) -> None:
        if max(X.max(), -X.min(), y.max(), -y.min()) > 1e200:
            raise InputError("the data must be at most 1e200 in size: rescale them")
        earlier, before = (self._X, self._y), self.seen
        self._sample(X, y)
        self.seen += len(X)
        self._strays += int(((self._low > X) | (self._high < X)).any(axis=1).sum())
        if self.seen >= 2 * self._placed_at or self._strays > _STRAYS * self.seen:
            self._place()
            self._scatter = self._scatter_of(X, y)
            if before:
                self._scatter += self._scatter_of(*earlier).standing_for(before)
        else:
            self._scatter += self._scatter_of(X, y)

    def _sample(self, X: Array, y: Array) -> None:
        """Every row draws a key, and those with the least keys stay, in their order."""
        size, held = max(_SAMPLE, _SAMPLE_PER_CENTRE * self.recipe.n_centres), len(self._keys)
        keys = np.concatenate([self._keys, self._random.random_sample(len(X))])
        stay = np.sort(np.argpartition(keys, min(size, len(keys)) - 1)[:size])
        old, new = stay[stay < held], stay[stay >= held] - held
        self._X, self._y = np.vstack([self._X[old], X[new]]), np.vstack([self._y[old], y[new]])
        self._keys = keys[stay]

    def _place(self) -> None:
        self._inputs = Scaling.of(self._X, self.recipe.scale)
        self._outputs = Scaling.of(self._y, "standard")
        self._units = place_units(self._inputs(self._X), self._outputs(self._y), self.recipe, self._random)
        margin = np.ptp(self._X, axis=0) / 100
        self._low, self._high = self._X.min(axis=0) - margin, self._X.max(axis=0) + margin
        self._placed_at, self._strays = self.seen, 0

    def _scatter_of(self, X: Array, y: Array) -> Scatter:
        parts = (
            Scatter.of(self._units, self._inputs(X[block]), self._outputs(y[block]))
            for block in self._units.blocks(len(X))
        )
        return sum(parts, next(parts))

    def result(self, *, flat: bool) -> tuple[RBFNetwork, float]:
        """The network in the units of the data, with one flat output if asked, and the ridge."""
        layer = OutputLayer(self._scatter, len(self._units.centres), self.recipe.ridge)
        inputs, outputs, rows = self._inputs, self._outputs, 0 if flat else slice(None)
        network = RBFNetwork(
            inputs.origin + inputs.unit * self._units.centres,
            inputs.unit * self._units.widths,
            (outputs.unit * layer.coefficients).T[rows],
            (outputs.origin + outputs.unit * layer.offset)[rows],
        )
        return network, layer.ridge


def predict(network: RBFNetwork, X: Array) -> Array:
    """`network(X)` up to rounding, by matrix products, which is much quicker with many inputs."""
    scaling = Scaling(network.centres.mean(axis=0), network.widths.max(axis=0))
    units = Units(scaling(network.centres), network.widths / scaling.unit)
    if units.cancel:
        return network(X)
    values = np.empty((len(X), *network.offset.shape))
    for block in units.blocks(len(X)):
        values[block] = units(scaling(X[block])) @ network.coefficients.T + network.offset
    return values
