"""The stacks from which a search sets out: random ones, and one that follows the kinks which the formula names."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np

from constructive.builders.layers.fit import DeepFit, stack_of
from constructive.builders.layers.refine import DeepRefiner
from constructive.builders.layers.stack import Stack, Stacked
from constructive.builders.layers.target import DeepTarget
from constructive.builders.marquardt import Data, Fit
from constructive.builders.units import Array

# All tuned. They affect speed and size, never the truth of a bound.
_SPARE = 4  # units in each layer of a random start, beyond the number of variables
_MOST_KINKS = 4
_PROBES, _MOSTLY = 256, 0.7  # samples that are moved onto the kinks, and the share of them that planes must hold
_KINK_STEPS = 60
_NEAR_KINK = 0.15  # of a switch's size. The fit to it is closest within this, since its zeros are what matters.
_STEEPEST = 1 / 8  # of the range of f over eps: the slope of the steepest unit on a kink
_RATIO, _MOST_RUNGS = 3.0, 6  # from one slope to the next, and the number of slopes
_ASIDE = 0.7  # the units of a pair lie so far to each side of the kink, in their own widths


def starts(refiner: DeepRefiner, layers: int, rng: np.random.Generator) -> Iterator[tuple[Stack, bool]]:
    """Stacks with so many layers, the cheapest first, and whether each has steep units that it must keep."""
    target = refiner.target
    sizes = (target.dimensions, *[_SPARE + target.dimensions] * layers)
    yield random_stack(sizes, rng), False
    if 0 < len(target.switches()) <= _MOST_KINKS:
        planes = _straight_kinks(target)
        yield _across_planes(planes, target, sizes, rng) if len(planes) else _along_kinks(refiner, layers, rng), True
    else:
        yield random_stack(sizes, rng), False


def random_stack(sizes: tuple[int, ...], rng: np.random.Generator) -> Stack:
    """Units that vary gently across the domain. The sizes are the number of inputs, and the width of each layer."""
    return Stack(tuple(_random_layer(below, units, rng) for below, units in itertools.pairwise(sizes)))


def _random_layer(below: int, units: int, rng: np.random.Generator) -> Array:
    return rng.standard_normal((units, below + 1)) / math.sqrt(below + 1)


def _ladders(switches: Array, target: DeepTarget) -> Array:
    """Pairs of ever steeper units about the zeros of each affine function, given as a row of weights and a bias."""
    steepest = max(1.0, _STEEPEST * target.variation)
    slopes = np.geomspace(1, steepest, min(1 + math.ceil(math.log(steepest, _RATIO)), _MOST_RUNGS))
    bias = np.eye(switches.shape[1])[-1]
    return np.array(
        [slope * switch + side * bias for switch in switches for slope in slopes for side in (-_ASIDE, _ASIDE)]
    )


def _straight_kinks(target: DeepTarget) -> Array:
    """A row (normal, bias) for each plane, if a few of them hold nearly all that is seen of the kinks; else none."""
    points, normals = target.on_kinks(np.arange(min(len(target), _PROBES)))
    planes = np.column_stack([normals, -(normals * points).sum(axis=1)])[normals.any(axis=1)]
    planes *= np.sign(planes @ np.sqrt(np.arange(2, planes.shape[1] + 2)))[:, None]  # one sign for each plane
    _, first, counts = np.unique(planes.round(3), axis=0, return_index=True, return_counts=True)
    is_common = counts >= len(planes) / (4 * _MOST_KINKS)
    return planes[first[is_common]] if counts[is_common].sum() > _MOSTLY * len(planes) else planes[:0]


def _across_planes(planes: Array, target: DeepTarget, sizes: tuple[int, ...], rng: np.random.Generator) -> Stack:
    """Straight kinks go into the first layer, where they are cheap to prove, and the others can multiply them."""
    return random_stack(sizes, rng).with_units(0, _ladders(planes, target))


def _along_kinks(refiner: DeepRefiner, layers: int, rng: np.random.Generator) -> Stack:
    """The lower layers compute each switch u, and the last has pairs of ever steeper units about u = 0.

    To the last layer a curved kink is then a straight one. Descent alone is very slow to line up such units.
    Each layer also has some random units, for the rest of f.
    """
    target, n = refiner.target, refiner.target.dimensions
    lower = _fit_to_switches(refiner, layers - 1, rng)
    switches = np.column_stack([lower.coefficients, lower.offsets])
    stack = Stack((*stack_of(lower).layers, _ladders(switches, target)))
    for depth in range(layers):
        stack = stack.with_units(depth, _random_layer(stack.layers[depth].shape[1] - 1, n + 1, rng))
    return stack


def _fit_to_switches(refiner: DeepRefiner, layers: int, rng: np.random.Generator) -> Fit:
    target, n = refiner.target, refiner.target.dimensions
    stack = random_stack((n, *[2 + 2 * n + len(target.switches())] * layers), rng)
    target.cover(stack.size)
    switches = target.switches()
    weights = 1 / (1 + np.square(switches / _NEAR_KINK))
    data = Data(target.points, switches, weights / weights.sum())
    penalty = 0.05 / target.variation
    fit = DeepFit(Stacked(target.stacked.sigmoids, penalty**2), stack, data, np.full(len(stack), penalty))
    return refiner.stepped(fit, _KINK_STEPS)[0]
