"""Where the parts of an expression seem to be least and largest. No proof rests on these guesses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from constructive.claims.domain import Domain
from constructive.claims.structure.decomposition import Decomposition, Part
from constructive.formula.sample import Array, sample_vector
from constructive.formula.tree import walk
from constructive.formula.vectors import length, split_layer, stack

# All tuned.
_VALUES = 2_000_000  # of units, in the first look at a part
_STARTS = 24  # of climbs, in each direction
_CLIMBS, _MOVES = 14, 8
_SWEEPS = 200


class Estimate(NamedTuple):
    """The least and the largest value that was seen of a part, and a point of its box for each."""

    values: tuple[float, float]
    points: Array


@np.errstate(all="ignore")
def estimated(part: Part, known: Sequence[Sequence[float]] = ()) -> Estimate:
    """Sample the part, at the `known` points too, and climb from the most extreme samples."""
    domain, rng = part.domain, np.random.default_rng(0)
    vector, sides = stack([part.expression]), domain.high - domain.low
    count = int(np.clip(_VALUES // sum(map(length, walk([vector]))), 256, 2048 * len(domain)))
    unit = np.clip(rng.uniform(-0.05, 1.05, (count, len(domain))), 0, 1)
    points = np.vstack([domain.low + sides * unit, np.reshape(known, (-1, len(domain)))])
    points = np.clip(np.vstack([points, _near_neurons(part, points, rng)]), domain.low, domain.high)

    def values_at(points: Array) -> Array:
        values = sample_vector(vector, domain.names, points.reshape(-1, len(domain)))
        return values.reshape(points.shape[:-1])

    values = values_at(points)
    order = np.argsort(np.where(np.isfinite(values), values, 0.0))
    starts, signs = np.concatenate([order[:_STARTS], order[-_STARTS:]]), np.repeat([-1.0, 1.0], _STARTS)
    points, scores, rows = points[starts], np.nan_to_num(signs * values[starts]), np.arange(2 * _STARTS)
    for climb in range(_CLIMBS):
        steps = count ** (-1 / len(domain)) * 0.7**climb * 1e-4 ** (rng.random((len(rows), _MOVES, 1)) ** 3)
        moves = steps * sides * rng.standard_normal((len(rows), _MOVES, len(domain)))
        trials = np.clip(points[:, None] + moves, domain.low, domain.high)
        found = np.nan_to_num(signs[:, None] * values_at(trials), nan=-np.inf, posinf=-np.inf)
        best = found.argmax(axis=1)
        is_better = found[rows, best] > scores
        points[is_better], scores[is_better] = trials[rows, best][is_better], found[rows, best][is_better]
    least, largest = scores[:_STARTS].argmax(), _STARTS + scores[_STARTS:].argmax()
    return Estimate((-float(scores[least]), float(scores[largest])), points[[least, largest]])


def _near_neurons(part: Part, points: Array, rng: np.random.Generator) -> Array:
    """Points at which the neurons are in mid-step, since a steep one can hide between any others."""
    layer = split_layer(part.expression, part.domain.names)
    if layer is None or layer.units.op != "activation":
        return points[:0]
    weights, biases = layer.units.args[0].value.arrays
    units = np.arange(len(points)) % len(biases)
    shortfalls = 3 * rng.standard_normal(len(points)) - biases[units] - (weights[units] * points).sum(axis=1)
    return points + np.nan_to_num(weights[units] * (shortfalls / np.square(weights[units]).sum(axis=1))[:, None])


@np.errstate(all="ignore")
def lifted(domain: Domain, decomposition: Decomposition, images: Sequence[Sequence[float]]) -> Array:
    """A point of the domain whose image in each part is near the given one, by projecting onto each form in turn."""
    forms = np.vstack([part.span.matrix(len(domain)) for part in decomposition.parts])
    wanted, sides = np.concatenate(images), domain.high - domain.low
    point = domain.low / 2 + domain.high / 2
    for _ in range(_SWEEPS):
        before = point
        for form, value in zip(forms, wanted, strict=True):
            shortfall = value - form @ point
            direction = np.sign(form * shortfall)
            room = np.where(direction > 0, domain.high - point, point - domain.low) * direction
            share = np.nan_to_num(shortfall / (form @ room))
            point = np.clip(point + min(share, 1.0) * room, domain.low, domain.high)
        if (np.abs(point - before) <= 1e-16 * sides).all():
            break
    return point
