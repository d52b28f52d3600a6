"""Tensors whose entries are values of a graph, and the operations that only move entries about.

A reader runs a model on such tensors. Each operation raises ValueError if it is invalid or would mix points.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from constructive import limits
from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.deep_network import DeepNetwork, placeholders, require_inputs, simplest
from constructive.errors import InputError
from constructive.formula import Formula, number, vectors

Shape = tuple[int, ...]

# The size that stands for a batch of any size. It is a prime above every width, so a size is a multiple of it
# only if it grows with the batch.
ANY_BATCH = 1_000_000_007
MIXES_POINTS = "it mixes the points of a batch, or treats them differently"

_WORK = 4 * limits.WEIGHTS  # a matrix may be stored, transposed, made a layer and then given its biases
_NUMBER_COST = 32  # of an exact number, in weights


@dataclass
class Reading:
    """What the tensors of one model share: the size of the batch, the types of the data, and the work done."""

    batch: int = ANY_BATCH
    types: set[str] = field(default_factory=set)
    work: int = 0
    depends_on_type: bool = False  # whether a copy of the model in another type would be read as another function

    @property
    def arithmetic(self) -> Arithmetic:
        """The least precise type that the data has passed through."""
        return "float32" if "float32" in self.types else "float64"

    def passes_through(self, dtype: str) -> None:
        if dtype not in ("float32", "float64"):
            raise ValueError(f"it computes in {dtype}, but only float32 and float64 can be read")
        self.types.add(dtype)

    def spend(self, count: int) -> None:
        """Call this before so many numbers are allocated."""
        self.work += count
        if count > limits.WEIGHTS or self.work > _WORK:
            raise ValueError(f"the model is past the limit of {limits.WEIGHTS:,} weights")

    def constants(self, values: NDArray[Any]) -> list[Formula]:
        require_width(values.size)
        self.spend(_NUMBER_COST * values.size)
        if not np.isfinite(values).all():
            raise ValueError("a constant of it is not finite")
        return [number(value) for value in values.ravel().tolist()]


@dataclass(frozen=True, eq=False)
class Data:
    """A tensor that the model computes. For one point, its entries are those of `vector` at `places`.

    Along `axis` the points of the batch follow one another. There is no such axis if the batch is a single point,
    or if the tensor is the same for all points.
    """

    vector: Formula
    length: int  # of the vector
    places: NDArray[np.intp]
    axis: int | None
    reading: Reading

    @property
    def shape(self) -> Shape:
        return tuple(size * self.reading.batch if k == self.axis else size for k, size in enumerate(self.places.shape))

    @property
    def ndim(self) -> int:
        return self.places.ndim

    def holding(self, vector: Formula) -> Data:
        """A tensor of this shape, whose entries are those of the vector in order."""
        return Data(vector, self.places.size, in_order(self.places.shape), self.axis, self.reading)

    def flat(self) -> Formula:
        """The vector of the entries, in order."""
        vector, places = self.vector, self.places.ravel()
        if places.size == self.length and (places == np.arange(self.length)).all():
            return vector
        require_width(places.size)
        if vector.op == "stack":
            vector, places = _without_unused_parts(vector, places)
            if not any(map(vectors.is_vector, vector.args)):
                self.reading.spend(places.size)
                return vectors.stack(vector.args[k] for k in places)
            if np.array_equal(places, np.arange(vectors.length(vector))):
                return vector.args[0] if len(vector.args) == 1 else vector
        if vector.op == "affine":
            self.reading.spend(places.size * vector.value.weights.shape[1])
            return vectors.affine(vector.args[0], vector.value.weights[places], vector.value.biases[places])
        self.reading.spend(places.size * vectors.length(vector))
        return vectors.affine(vector, places[:, None] == np.arange(vectors.length(vector)), np.zeros(places.size))


Tensor = Data | NDArray[Any]  # an array is a constant


def _without_unused_parts(stack: Formula, places: NDArray[np.intp]) -> tuple[Formula, NDArray[np.intp]]:
    """The stack of the parts that the places lie in, and the places in that."""
    lengths = [vectors.length(part) for part in stack.args]
    owners = np.repeat(np.arange(len(lengths)), lengths)
    used = np.unique(owners[places])
    new_places = np.cumsum(np.isin(owners, used)) - 1
    return vectors.stack(stack.args[k] for k in used), new_places[places]


def in_order(shape: Sequence[int]) -> NDArray[np.intp]:
    require_width(math.prod(shape))
    return np.arange(math.prod(shape)).reshape(shape)


def require_width(count: int) -> None:
    if count > limits.WIDTH:
        raise ValueError(f"it has {count:,} values in one layer, more than the limit of {limits.WIDTH:,}")


def grows_with_batch(sizes: Any) -> bool:
    return any(size and size % ANY_BATCH == 0 for size in np.ravel(sizes).tolist())


def points(inputs: int, reading: Reading) -> Data:
    """A model's input, of shape (points, inputs)."""
    require_inputs(inputs)
    axis = 0 if reading.batch > 1 else None
    return Data(vectors.stack(placeholders(inputs)), inputs, in_order((1, inputs)), axis, reading)


def network_from(output: Any, inputs: int) -> Approximant:
    """The network that computes a model's output."""
    if not isinstance(output, Data) or not output.places.size:
        raise InputError("the model's output is not computed from its input")
    try:
        vector = output.flat()
    except ValueError as error:
        raise InputError(f"cannot take the model's output: {error}") from None
    return simplest(DeepNetwork(vector, inputs)).computing_in(output.reading.arithmetic)


def as_data(x: Tensor, reading: Reading) -> Data:
    if isinstance(x, Data):
        return x
    return Data(vectors.stack(reading.constants(x)), x.size, in_order(x.shape), None, reading)


def feature_axis(x: Tensor, axis: int) -> int:
    """The axis counted from the front. It must run through values of one point."""
    if not -x.ndim <= axis < x.ndim:
        raise ValueError(f"its axis {axis} is out of range")
    if isinstance(x, Data) and axis % x.ndim == x.axis:
        raise ValueError(MIXES_POINTS)
    return axis % x.ndim


def reshape(x: Tensor, shape: Sequence[int]) -> Tensor:
    sizes, count = list(shape), math.prod(x.shape)
    if sizes.count(-1) == 1 and (rest := -math.prod(sizes)) > 0:
        sizes[sizes.index(-1)] = count // rest
    if min(sizes, default=0) < 0 or math.prod(sizes) != count:
        raise ValueError("the new shape does not fit its input")
    if not isinstance(x, Data):
        return x.reshape(sizes)
    if x.axis is None:
        return replace(x, places=x.places.reshape(sizes))
    # The points still follow one another along an axis that has as many entries before it as the old one had.
    before = math.prod(x.shape[: x.axis])
    for axis, size in enumerate(sizes):
        if math.prod(sizes[:axis]) == before and size % x.reading.batch == 0:
            sizes[axis] //= x.reading.batch
            return replace(x, places=x.places.reshape(sizes), axis=axis)
    raise ValueError(MIXES_POINTS)


def unsqueeze(x: Tensor, axes: Sequence[int]) -> Tensor:
    rank = x.ndim + len(axes)
    new, sizes = {range(rank)[axis] for axis in axes}, iter(x.shape)
    if len(new) < len(axes):
        raise ValueError("it repeats an axis")
    return reshape(x, [1 if axis in new else next(sizes) for axis in range(rank)])


def transpose(x: Tensor, order: Sequence[int] | None = None) -> Tensor:
    order = [range(x.ndim)[axis] for axis in (range(x.ndim)[::-1] if order is None else order)]
    if not isinstance(x, Data):
        return x.transpose(order)
    return replace(x, places=x.places.transpose(order), axis=None if x.axis is None else order.index(x.axis))


def swap_axes(x: Tensor, first: int, second: int) -> Tensor:
    order = list(range(x.ndim))
    order[first], order[second] = order[second], order[first]
    return transpose(x, order)


def take(x: Tensor, indices: Any, axis: int) -> Tensor:
    """As `numpy.take`."""
    axis, indices = feature_axis(x, axis), np.asarray(indices)
    if indices.dtype.kind != "i":
        raise ValueError("its indices must be constant integers")
    if indices.size * math.prod(np.delete(_entries(x).shape, axis).tolist()) > limits.WEIGHTS:
        raise ValueError(f"its result is past the limit of {limits.WEIGHTS:,} weights")
    taken = np.asarray(np.take(_entries(x), indices, axis))
    if not isinstance(x, Data):
        return taken
    require_width(taken.size)
    if x.axis is not None and x.axis > axis:
        return replace(x, places=taken, axis=x.axis + indices.ndim - 1)
    return replace(x, places=taken)


def sliced(x: Tensor, axis: int, part: slice) -> Tensor:
    size = x.shape[axis]
    if grows_with_batch(size) and range(size)[part] == range(size):
        return x
    if any(grows_with_batch(end or 0) for end in (part.start, part.stop, part.step)):
        raise ValueError("it depends on the size of the batch")
    if range(size)[part] == range(size):
        return x
    feature_axis(x, axis)
    return take(x, np.arange(*part.indices(size)), axis)


def split(x: Tensor, sizes: Sequence[int], axis: int) -> list[Tensor]:
    if min(sizes) < 0 or sum(sizes) != x.shape[feature_axis(x, axis)]:
        raise ValueError("the parts do not add up to the whole")
    ends = np.cumsum(sizes).tolist()
    return [take(x, np.arange(end - size, end), axis) for size, end in zip(sizes, ends, strict=True)]


def _entries(x: Tensor) -> NDArray[Any]:
    return x.places if isinstance(x, Data) else x


def _for_one_point(x: Tensor, axis: int | None) -> Tensor:
    """x, fit to be combined with a tensor of as many axes whose points run along `axis`."""
    if axis is None or (isinstance(x, Data) and x.axis == axis):
        return x
    if isinstance(x, Data) and x.axis is not None:
        raise ValueError(MIXES_POINTS)
    # An exporter repeats a constant for each point of a batch of fixed size.
    first = np.take(_entries(x), [0], axis)
    if not (_entries(x) == first).all():
        raise ValueError(MIXES_POINTS)
    return replace(x, places=first) if isinstance(x, Data) else first


def _leader(tensors: Sequence[Tensor]) -> Data | None:
    """One of the tensors that has an axis of points, or else any that is no constant."""
    return max((x for x in tensors if isinstance(x, Data)), key=lambda x: x.axis is not None, default=None)


def broadcast(*tensors: Tensor) -> list[Tensor]:
    """The tensors in their common shape, by NumPy's rules. Beside data, a constant has the shape of one point."""
    shape = np.broadcast_shapes(*(x.shape for x in tensors))
    padded = [x if x.ndim == len(shape) else unsqueeze(x, range(len(shape) - x.ndim)) for x in tensors]
    leader = _leader(padded)
    if leader is None:
        return [np.broadcast_to(_entries(x), shape) for x in padded]
    local = tuple(size // leader.reading.batch if k == leader.axis else size for k, size in enumerate(shape))
    fitted = [_for_one_point(x, leader.axis) for x in padded]
    require_width(math.prod(local))
    return [
        replace(x, places=np.broadcast_to(x.places, local), axis=leader.axis)
        if isinstance(x, Data)
        else np.broadcast_to(x, local)
        for x in fitted
    ]


def expand(x: Tensor, shape: Sequence[int], reading: Reading) -> Tensor:
    """x broadcast with a tensor of this shape."""
    axes = [axis for axis, size in enumerate(shape) if grows_with_batch(size)]
    if len(axes) > 1:
        raise ValueError(MIXES_POINTS)
    if not axes:
        reading.spend(math.prod(shape))
        return broadcast(x, np.broadcast_to(0.0, shape))[0]
    local = [size // ANY_BATCH if axis in axes else size for axis, size in enumerate(shape)]
    data = as_data(x, reading)
    return broadcast(data, replace(data, places=in_order(local), axis=axes[0]))[0]


def concatenate(tensors: Sequence[Tensor], axis: int) -> Tensor:
    if sum(_entries(x).size for x in tensors) > limits.WEIGHTS:
        raise ValueError(f"its result is past the limit of {limits.WEIGHTS:,} weights")
    leader = _leader(tensors)
    if leader is None:
        return np.concatenate([_entries(x) for x in tensors], axis)
    axis = feature_axis(leader, axis)
    if len({(x.ndim, x.shape[:axis], x.shape[axis + 1 :]) for x in tensors}) > 1:
        raise ValueError("the shapes of its inputs do not fit")
    parts = [as_data(_for_one_point(x, leader.axis), leader.reading) for x in tensors]
    require_width(sum(part.places.size for part in parts))
    if all(part.vector is parts[0].vector for part in parts):
        return replace(parts[0], places=np.concatenate([part.places for part in parts], axis), axis=leader.axis)
    entries: list[Formula] = []
    places, start = [], 0
    for part in (part for part in parts if part.places.size):
        vector = part.flat()
        entries += vector.args if vector.op == "stack" else [vector]
        places.append(start + in_order(part.places.shape))
        start += part.places.size
    return Data(vectors.stack(entries), start, np.concatenate(places, axis), leader.axis, leader.reading)


def stacked(tensors: Sequence[Tensor], axis: int) -> Tensor:
    """As `numpy.stack`."""
    return concatenate([unsqueeze(x, [axis]) for x in tensors], axis)
