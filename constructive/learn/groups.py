"""Finite groups of linear maps, and networks that are invariant under them by their structure."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, eye_array, issparse
from sklearn.utils import check_scalar

from constructive import limits
from constructive.claims.network import Array, Network, RBFNetwork, ShallowNetwork, real_array
from constructive.errors import InputError

MOST_ELEMENTS = 5040
MOST_NUMBERS = 50_000_000  # in all the matrices of a group, or in the units of a symmetrised network


@dataclass(frozen=True, eq=False)
class Symmetry:
    """x ↦ centre + matrix·(x − centre), applied to each row."""

    matrix: csr_array
    centre: Array

    @property
    def shift(self) -> Array:
        """The image of the origin. It is exactly zero where the map only exchanges equal coordinates."""
        return self.centre - self.matrix @ self.centre

    def __call__(self, X: ArrayLike) -> Array:
        points = real_array(X, "X")
        if points.ndim != 2 or points.shape[1] != len(self.centre):
            raise InputError(f"X must have shape (points, {len(self.centre)}), not {points.shape}")
        return points @ self.matrix.T + self.shift


class Group:
    """All products of some square matrices, acting about a centre. Iterating gives the maps, the identity first."""

    def __init__(self, *generators: Any, centre: ArrayLike = 0.0) -> None:
        arrays = [g if issparse(g) else real_array(g, "a generator") for g in generators]
        size = arrays[0].shape[0] if arrays and arrays[0].ndim else 0
        if not size or any(array.shape != (size, size) for array in arrays):
            raise InputError("a group needs one or more generators: square matrices of the same size")
        point = real_array(centre, "centre")
        if point.shape not in ((), (size,)) or not np.isfinite(point).all():
            raise InputError(f"centre must be a finite number or {size} of them, not {centre!r}")
        self.inputs: int = size
        self._maps = [Symmetry(m, point + np.zeros(size)) for m in _products([csr_array(a) for a in arrays])]

    def __len__(self) -> int:
        return len(self._maps)

    def __iter__(self) -> Iterator[Symmetry]:
        return iter(self._maps)

    def __getitem__(self, index: int) -> Symmetry:
        return self._maps[index]

    def __repr__(self) -> str:
        return f"<Group: {len(self)} maps of {self.inputs} inputs>"

    @classmethod
    def permutations(cls, inputs: int) -> Self:
        """Every order of the inputs."""
        order = np.arange(check_scalar(inputs, "inputs", Integral, min_val=1))
        return cls(_reordering(np.roll(order, 1)), _reordering(np.r_[order[1::-1], order[2:]]))

    @classmethod
    def rotations(cls, order: int, centre: ArrayLike = 0.0) -> Self:
        """Turns of the plane by multiples of 2π/order."""
        angle = 2 * math.pi / check_scalar(order, "order", Integral, min_val=1)
        matrix = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        return cls(matrix.round() if 4 % order == 0 else matrix, centre=centre)

    @classmethod
    def shifts(cls, shape: int | Sequence[int]) -> Self:
        """Cyclic shifts of a signal or an image that is stored as one row."""
        pixels = pixel_numbers(shape)
        return cls(*(_reordering(np.roll(pixels, 1, axis)) for axis in range(pixels.ndim)))

    @classmethod
    def square(cls, side: int, *, mirror: bool = True) -> Self:
        """The quarter turns of a square image that is stored as one row, and their mirror images if asked."""
        pixels = pixel_numbers((side, side))
        return cls(*map(_reordering, [np.rot90(pixels), pixels.T] if mirror else [np.rot90(pixels)]))


def pixel_numbers(shape: int | Sequence[int]) -> Any:
    """Each pixel's place in the row that stores an array of this shape."""
    sides = [check_scalar(side, "each side in shape", Integral, min_val=1) for side in np.ravel(shape)]
    if not sides or math.prod(map(int, sides)) > MOST_NUMBERS:
        raise InputError(f"shape must have one side or more, and at most {MOST_NUMBERS:,} pixels, not {shape!r}")
    return np.arange(math.prod(sides)).reshape(sides)


def _reordering(sources: Any) -> csr_array:
    return eye_array(sources.size, format="csr")[sources.ravel()]


def _products(generators: list[csr_array]) -> list[csr_array]:
    """The closure under products. Matrices are told apart by what they make of a few generic vectors."""
    size = generators[0].shape[0]
    left, right = np.random.default_rng(0).standard_normal((2, size, 2))
    found, numbers = [eye_array(size, format="csr")], 0
    marks = np.empty((MOST_ELEMENTS, 4))
    marks[0] = (left.T @ right).ravel()
    undone = [False] * len(generators)
    for element in found:
        for index, generator in enumerate(generators):
            product = generator @ element
            mark = (left.T @ (product @ right)).ravel()
            same = np.abs(marks[: len(found)] - mark).max(axis=1) <= 1e-10 * np.abs(mark).max()
            undone[index] |= same[0]
            if same.any() and np.isfinite(mark).all():
                continue
            numbers += product.nnz
            if len(found) == MOST_ELEMENTS or numbers > MOST_NUMBERS or not np.abs(mark).max() < 1e100:
                raise InputError(
                    f"the generators make no finite group within the limits of {MOST_ELEMENTS:,} maps and "
                    f"{MOST_NUMBERS:,} matrix entries; if they are rounded, give them to full precision"
                )
            marks[len(found)] = mark
            found.append(product)
    if not all(undone):
        raise InputError("the generators make no finite group: one of them has no inverse among their products")
    return found


def symmetrise(network: ShallowNetwork, group: Group) -> ShallowNetwork:
    """The mean of network(g(x)) over the group, as one network with a copy of each unit for each map.

    If the maps only reorder the inputs and change their signs, no unit's parameters are rounded, and the
    result is exactly invariant as a function of real numbers. Otherwise it is so up to that rounding.
    """
    if not isinstance(network, ShallowNetwork):
        raise InputError(f"symmetrise takes a network, such as an estimator's network_, not {network!r}")
    if network.inputs != group.inputs:
        raise InputError(f"the network has {network.inputs} inputs, but the group acts on {group.inputs}")
    most = min(limits.NEURONS, MOST_NUMBERS // network.inputs)
    if network.neurons * len(group) > most:
        raise InputError(f"the result would have {network.neurons * len(group):,} neurons; the limit is {most:,}")
    coefficients = np.tile(network.coefficients / len(group), len(group))
    if isinstance(network, RBFNetwork):
        # The unit composed with the inverse of g has its centre at g(c), and the inverses are the group again.
        centres, widths = [g(network.centres) for g in group], [_carried(network.widths, g.matrix) for g in group]
        return RBFNetwork(np.vstack(centres), np.vstack(widths), coefficients, network.offset).named(network.names)
    weights = np.vstack([network.weights @ g.matrix for g in group])
    biases = np.concatenate([network.biases + network.weights @ g.shift for g in group])
    return Network(weights, biases, coefficients, network.offset, network.activation).named(network.names)


def _carried(widths: Array, matrix: csr_array) -> Array:
    """The widths of the image of a Gaussian, whose covariance A·diag(widths²)·Aᵀ must be diagonal again."""
    if matrix.nnz == widths.shape[1]:
        return widths @ abs(matrix).T
    carried = np.sqrt(widths**2 @ matrix.power(2).T)
    probe = np.random.default_rng(0).standard_normal(widths.shape[1])
    if not np.allclose((probe / carried) @ matrix * widths**2 @ matrix.T / carried, probe, rtol=0, atol=1e-9):
        raise InputError(
            "this group would tilt the Gaussian units, which have a width for each axis. For rotations, "
            "fit round units: scale=None, a number for width, and refine=0"
        )
    return carried
