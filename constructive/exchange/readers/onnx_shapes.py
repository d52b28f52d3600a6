"""Follow a batch of points through the shapes of an ONNX graph.

Each method returns what the operation gives, and raises ValueError if it would mix points or is invalid.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from constructive.claims.network import Array
from constructive.exchange.readers.layers import Layer, Step

Shape = tuple[int, ...]

# The size that stands for a batch of any size. It is a prime above every width, so a shape that fits it
# does so for the right reason.
ANY_BATCH = 2**31 - 1


@dataclass(frozen=True)
class Flow:
    """A tensor that holds `width` values for each of `batch` points, computed from the input by `layers`.

    In memory order it runs point by point, or feature by feature if `transposed`.
    """

    shape: Shape
    batch: int
    width: int
    transposed: bool = False
    layers: tuple[Layer, ...] = ()

    def then(self, *layers: Layer) -> Flow:
        return replace(self, layers=self.layers + layers)

    def has_features_along(self, axis: int) -> bool:
        """Whether moving along this axis, counted from the end, runs through the values of one point."""
        if -axis > len(self.shape) or self.shape[axis] != self.width:
            return False
        stride = math.prod(self.shape[axis:]) // self.width
        return self.width == 1 or stride == (self.batch if self.transposed else 1)

    def reshape(self, shape: Sequence[int]) -> Flow:
        sizes, count = list(shape), self.batch * self.width
        if sizes.count(-1) == 1 and (rest := -math.prod(sizes)) > 0:
            sizes[sizes.index(-1)] = count // rest
        if min(sizes, default=1) < 1 or math.prod(sizes) != count:
            raise ValueError("the new shape does not fit the batch")
        return replace(self, shape=tuple(sizes))

    def transpose(self, order: Sequence[int]) -> Flow:
        if sorted(order) != list(range(len(self.shape))):
            raise ValueError("perm is no permutation of the axes")
        moved = replace(self, shape=tuple(self.shape[axis] for axis in order))
        long = [axis for axis in order if self.shape[axis] > 1]
        if long == sorted(long):
            return moved
        matrix = [self.width, self.batch] if self.transposed else [self.batch, self.width]
        if [size for size in self.shape if size > 1] != matrix:
            raise ValueError("it shuffles the values")
        return replace(moved, transposed=not self.transposed)

    def _mapped(self, axis: int, step: Step) -> Flow:
        if not self.has_features_along(axis) or step.values.shape[1] != self.width or not step.values.size:
            raise ValueError("its constant does not run along the features of a point")
        shape, width = list(self.shape), len(step.values)
        after = math.prod(shape[axis:]) // self.width
        if after not in (1, self.batch):
            raise ValueError("it splits the batch")
        shape[axis] = width
        return Flow(tuple(shape), self.batch, width, after > 1, (*self.layers, step))

    def multiplied(self, matrix: Array, on_the_left: bool, origin: str) -> Flow:
        """matrix @ self if `on_the_left`, else self @ matrix, by NumPy's rules."""
        if matrix.ndim not in (1, 2):
            raise ValueError("its weights are not a matrix")
        axis = -2 if on_the_left and len(self.shape) > 1 else -1
        rows = np.atleast_2d(matrix if on_the_left else matrix.T)
        flow = self._mapped(axis, Step("linear", rows, origin))
        return flow if matrix.ndim == 2 else flow.reshape(np.delete(flow.shape, axis).tolist())

    def by_element(self, step: Step) -> Flow:
        """Combine with a constant that is broadcast by NumPy's rules."""
        constant = step.values
        flow = self.reshape((1,) * (constant.ndim - len(self.shape)) + self.shape)
        long = [axis for axis in range(-constant.ndim, 0) if constant.shape[axis] != 1]
        if len(long) > 1:
            raise ValueError("its constant differs from point to point")
        if long and flow.width == 1:
            copies = Step("linear", np.ones((constant.size, 1)), step.origin)
            flow = flow._mapped(long[0], copies)
        if long and not (flow.has_features_along(long[0]) and constant.size == flow.width):
            raise ValueError("its constant does not run along the features of a point")
        return flow.then(step._replace(values=constant.reshape(-1)))
