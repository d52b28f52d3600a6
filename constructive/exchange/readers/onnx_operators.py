"""What each operator of ONNX means, by its specification in `onnx.defs`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from constructive.exchange.readers import activations, operations, tensors
from constructive.exchange.readers.onnx_weights import type_name
from constructive.exchange.readers.operations import activate, add, constant, multiply
from constructive.exchange.readers.tensors import Data, Reading, Tensor, grows_with_batch


class Call(NamedTuple):
    """A node's inputs, its attributes with their defaults, and its number of outputs."""

    args: list[Any]
    attributes: dict[str, Any]
    outputs: int
    reading: Reading

    @property
    def x(self) -> Tensor:
        return self.args[0]

    def operand(self, place: int, name: str = "") -> Any:
        """An optional input or None. Early opsets give some as an attribute, which has this name."""
        if place < len(self.args) and self.args[place] is not None:
            return self.args[place]
        return self.attributes.get(name)

    def integers(self, place: int, name: str = "") -> list[int]:
        """An operand that is a list of integers, which is empty if it is not given."""
        given = self.operand(place, name)
        array = constant([] if given is None else given)
        if array.ndim > 1 or (array.size and array.dtype.kind != "i"):
            raise ValueError("its shape or axes must be a list of integers")
        return array.ravel().tolist()


class _Above(NamedTuple):
    """The condition x > threshold, which is read only as a part of PyTorch's Softplus."""

    x: Any
    threshold: Tensor


def run(op: str, call: Call) -> list[Any]:
    """The outputs of a node."""
    if op != "Where" and any(isinstance(arg, _Above) for arg in call.args):
        raise ValueError("it computes with the result of a comparison")
    if op not in _MOVES:
        given = [arg for arg in call.args if arg is not None]
        if all(isinstance(arg, np.ndarray) for arg in given):
            if op in _FOLDED:
                return [_folded(op, given, call.reading)]
            # Other operations may round in several ways, so they stay in the graph.
            call.args[0] = tensors.as_data(call.x, call.reading)
        for arg in given:
            if isinstance(arg, np.ndarray) and arg.dtype.kind != "f" and not _takes_integers(op, arg):
                raise ValueError("it computes with integers, or with the size of the batch")
    result = OPERATORS[op](call)
    results = result if isinstance(result, list) else [result]
    for tensor in results:
        if isinstance(tensor, Data | np.ndarray):
            call.reading.spend(tensor.places.size if isinstance(tensor, Data) else tensor.size)
    return results


def _takes_integers(op: str, arg: Any) -> bool:
    return (op == "Pow" or op.startswith("Reduce")) and not grows_with_batch(arg)


# IEEE 754 fixes the results of these, so on constants they are carried out as a runtime would.
_FOLDED: dict[str, Any] = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}
_FOLDED |= {"Neg": np.negative, "Abs": np.abs, "Sqrt": np.sqrt, "Equal": np.equal, "Where": np.where}


def _folded(op: str, args: list[Any], reading: Reading) -> Tensor:
    reading.spend(math.prod(np.broadcast_shapes(*(arg.shape for arg in args))))
    if args[0].dtype.kind != "i":
        return np.asarray(_FOLDED[op](*args))
    if op in ("Add", "Sub") and any(map(grows_with_batch, args)):
        raise ValueError("it computes with the size of the batch")
    if op == "Equal" and any(map(grows_with_batch, args)) and not any((arg <= 0).all() for arg in args):
        raise ValueError("it depends on the size of the batch")
    if op != "Div":
        return np.asarray(_FOLDED[op](*args))
    if not args[1].all() or (any(map(grows_with_batch, args)) and (args[0] % args[1]).any()):
        raise ValueError("it divides by zero, or computes with the size of the batch")
    # A quotient of integers is rounded towards zero.
    return np.asarray((args[0] - np.fmod(*args)) // args[1])


def _constant(call: Call) -> Tensor:
    given = {name: value for name, value in call.attributes.items() if value is not None}
    if len(given) != 1 or any("string" in name or "sparse" in name for name in given):
        raise ValueError("it must have one dense value, made of numbers")
    ((name, value),) = given.items()
    return value if name == "value" else np.array(value, np.float32 if "float" in name else np.int64)


def _filled(call: Call) -> Tensor:
    value = call.attributes["value"]
    value = np.zeros((), np.float32) if value is None else value.reshape(())
    return tensors.expand(value, call.integers(0), call.reading)


def _cast(x: Tensor, dtype: str) -> Tensor:
    """The rounding of computed values is covered by the bound of the node before, in the least precise type."""
    if isinstance(x, Data):
        x.reading.passes_through(dtype)
        return x
    if x.dtype.kind == "i" and dtype.startswith("float") and grows_with_batch(x):
        raise ValueError("it computes with the size of the batch")
    if dtype.startswith("int") and not (abs(x) < np.iinfo(dtype).max).all():
        raise ValueError(f"its input does not fit in {dtype}")
    return x.astype(dtype)


def _cast_like(call: Call) -> Tensor:
    model = call.args[1]
    if not isinstance(model, Data):
        return _cast(call.x, model.dtype.name)
    if len(call.reading.types) > 1 and not isinstance(call.x, Data):
        raise ValueError("it casts a constant to the type of data that has several: use Cast")
    return _cast(call.x, call.reading.arithmetic)


def _reshape(call: Call) -> Tensor:
    copies = not call.attributes.get("allowzero")
    sizes = [call.x.shape[axis] if copies and size == 0 else size for axis, size in enumerate(call.integers(1))]
    return tensors.reshape(call.x, sizes)


def _flatten(call: Call) -> Tensor:
    shape, axis = call.x.shape, call.attributes["axis"]
    if abs(axis) > len(shape):
        raise ValueError("its axis is out of range")
    return tensors.reshape(call.x, [math.prod(shape[:axis]), math.prod(shape[axis:])])


def _squeeze(call: Call) -> Tensor:
    shape = call.x.shape
    axes = {range(len(shape))[axis] for axis in call.integers(1, "axes")}
    if call.operand(1, "axes") is None:
        axes = {axis for axis, size in enumerate(shape) if size == 1}
    return tensors.reshape(call.x, [size for axis, size in enumerate(shape) if axis not in axes])


def _shape(call: Call) -> Tensor:
    return np.array(call.x.shape[call.attributes.get("start") : call.attributes.get("end")], np.int64)


def _slice(call: Call) -> Tensor:
    x, starts, ends = call.x, call.integers(1, "starts"), call.integers(2, "ends")
    axes, steps = call.integers(3, "axes") or range(len(starts)), call.integers(4) or [1] * len(starts)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        # Unlike Python, ONNX moves a start before the first entry up to it, whatever the direction.
        x = tensors.sliced(x, axis, slice(0 if start < -x.shape[axis] else start, end, step))
    return x


def _gather_nd(call: Call) -> Tensor:
    indices = constant(call.args[1])
    if call.attributes.get("batch_dims") or indices.shape[-1] != 1:
        raise ValueError("it is read only with indices along the first axis")
    return tensors.take(call.x, indices[..., 0], 0)


def _split(call: Call) -> list[Tensor]:
    axis = call.attributes["axis"]
    size = call.x.shape[tensors.feature_axis(call.x, axis)]
    most = math.ceil(size / call.outputs)
    sizes = call.integers(1, "split") or [most] * (call.outputs - 1) + [size - most * (call.outputs - 1)]
    if len(sizes) != call.outputs:
        raise ValueError("it must have an output for each part")
    return tensors.split(call.x, sizes, axis)


def _gemm(call: Call) -> Tensor:
    options, (a, b) = call.attributes, call.args[:2]
    if not a.ndim == b.ndim == 2:
        raise ValueError("it must multiply two matrices")
    a, b = (tensors.transpose(x) if options[flag] else x for x, flag in ((a, "transA"), (b, "transB")))
    return operations.gemm(a, b, call.operand(2), options["alpha"], options["beta"])


def _reduction(operation: Callable[..., Tensor], call: Call) -> Tensor:
    axes = call.integers(1, "axes")
    if not axes and call.attributes.get("noop_with_empty_axes"):
        return call.x
    return operation(call.x, axes or range(call.x.ndim), bool(call.attributes["keepdims"]))


def _feature_vectorizer(call: Call) -> Tensor:
    """skl2onnx joins the columns of a data frame with it."""
    call.reading.passes_through("float32")
    if [x.shape[1:] for x in call.args] != [(width,) for width in call.attributes["inputdimensions"] or ()]:
        raise ValueError("it pads or cuts its inputs")
    return tensors.concatenate(call.args, 1)


def _scaler(call: Call) -> Tensor:
    call.reading.passes_through("float32")  # the type of its output, whatever the input
    moved = operations.subtract(call.x, np.array(call.attributes["offset"] or 0.0))
    return multiply(moved, np.array(call.attributes["scale"] or 1.0))


def _linear_regressor(call: Call) -> Tensor:
    options = call.attributes
    call.reading.passes_through("float32")
    if options["post_transform"] != b"NONE":
        raise ValueError("it transforms its output")
    weights = np.array(options["coefficients"], float).reshape(options["targets"], -1)
    return operations.linear(call.x, weights, options["intercepts"] or 0.0)


def _batch_norm(call: Call) -> Tensor:
    if call.attributes.get("training_mode") or call.outputs > 1:
        raise ValueError("it is in training mode: call .eval() before you export")
    if not call.attributes.get("spatial", 1):
        raise ValueError("it is not spatial")
    x, scale, bias, centre, variance = call.args
    return operations.batch_norm(x, scale, bias, centre, variance, call.attributes["epsilon"])


def _dropout(call: Call) -> Tensor:
    if call.operand(2) is not None and constant(call.operand(2)).any():
        raise ValueError("it is in training mode: call .eval() before you export")
    return call.x


def _clip(call: Call) -> Tensor:
    # Before opset 11 the ends default to the largest float32, far above the sizes at which anything is proved.
    low, high = call.operand(1, "min"), call.operand(2, "max")
    largest = float(np.finfo(np.float32).max)
    return operations.clip(
        call.x, *(None if type(end) is float and abs(end) == largest else end for end in (low, high))
    )


def _where(call: Call) -> Tensor:
    """PyTorch writes its Softplus as: x where beta·x > threshold, and else Softplus(beta·x)/beta."""
    condition, x, otherwise = call.args
    if isinstance(condition, _Above) and all(isinstance(part, Data) for part in (condition.x, x, otherwise)):
        scaled, threshold = condition.x, constant(condition.threshold).item()
        vector = scaled.flat()
        factor = vector.args[1].args[0] if vector is not x.flat() and vector.op == "entrywise" else None
        beta = float(factor.value) if factor and factor.op == "number" else 1.0
        if _same(multiply(x, beta), scaled) and _same(operations.softplus(x, beta, math.inf), otherwise):
            return operations.softplus(x, beta, threshold)
    raise ValueError("it chooses between values, which is read only as a part of PyTorch's Softplus")


def _same(a: Data, b: Any) -> bool:
    return (a.shape, a.axis, a.flat()) == (b.shape, b.axis, b.flat())


def _activation(formula: Callable[..., str], *names: str) -> Callable[[Call], Tensor]:
    """The operator that applies the formula for these attributes."""
    return lambda call: activate(call.x, formula(*(call.attributes[name] for name in names)))


def _plain(formula: str) -> Callable[[Call], Tensor]:
    return lambda call: activate(call.x, formula)


def _on_inputs(operation: Callable[..., Any]) -> Callable[[Call], Any]:
    return lambda call: operation(*call.args)


# The operators that do no arithmetic, and so take constants as they take data.
_MOVES: dict[str, Callable[[Call], Any]] = {
    "Cast": lambda call: _cast(call.x, type_name(call.attributes["to"])),
    "CastLike": _cast_like,
    "Concat": lambda call: tensors.concatenate([x for x in call.args if x is not None], call.attributes["axis"]),
    "Constant": _constant,
    "ConstantOfShape": _filled,
    "Dropout": _dropout,
    "Expand": lambda call: tensors.expand(call.x, call.integers(1), call.reading),
    "Flatten": _flatten,
    "Gather": lambda call: tensors.take(call.x, constant(call.args[1]), call.attributes["axis"]),
    "GatherND": _gather_nd,
    "Identity": lambda call: call.x,
    "Reshape": _reshape,
    "Shape": _shape,
    "Slice": _slice,
    "Split": _split,
    "Squeeze": _squeeze,
    "Transpose": lambda call: tensors.transpose(call.x, call.attributes["perm"]),
    "Unsqueeze": lambda call: tensors.unsqueeze(call.x, call.integers(1, "axes")),
}


def _compare(call: Call) -> Tensor:
    raise ValueError("it compares values that the model computes")


OPERATORS: dict[str, Callable[[Call], Any]] = {
    **_MOVES,
    **{name.capitalize(): _plain(formula) for name, formula in activations.PLAIN.items()},
    "Add": _on_inputs(add),
    "BatchNormalization": _batch_norm,
    "Celu": _activation(lambda alpha: activations.elu(alpha, width=alpha), "alpha"),
    "Clip": _clip,
    "Div": _on_inputs(operations.divide),
    "Elu": _activation(activations.elu, "alpha"),
    "Equal": _compare,
    "FeatureVectorizer": _feature_vectorizer,
    "Gelu": _activation(lambda kind: activations.gelu(kind.decode()), "approximate"),
    "Gemm": _gemm,
    "Greater": _on_inputs(_Above),
    "HardSigmoid": _activation(activations.hard_sigmoid, "alpha", "beta"),
    "HardSwish": _plain(activations.HARD_SWISH),
    "LeakyRelu": _activation(activations.leaky, "alpha"),
    "LinearRegressor": _linear_regressor,
    "MatMul": _on_inputs(operations.matmul),
    "Max": lambda call: functools.reduce(operations.maximum, _data_first(call)),
    "Mean": lambda call: operations.divide(operations.sum_of(call.args), len(call.args)),
    "Min": lambda call: functools.reduce(operations.minimum, _data_first(call)),
    "Mish": _on_inputs(operations.mish),
    "Mul": _on_inputs(multiply),
    "Neg": lambda call: multiply(call.x, -1),
    "PRelu": _on_inputs(operations.leaky_relu),
    "Pow": _on_inputs(operations.power),
    "ReduceMean": functools.partial(_reduction, operations.mean),
    "ReduceSum": functools.partial(_reduction, operations.total),
    "Scaler": _scaler,
    "Selu": _activation(activations.elu, "alpha", "gamma"),
    "Softplus": _plain(activations.SOFTPLUS),
    "Softsign": _plain(activations.SOFTSIGN),
    "Sub": _on_inputs(operations.subtract),
    "Sum": lambda call: operations.sum_of(call.args),
    "Swish": lambda call: multiply(call.x, activate(multiply(call.x, call.attributes["alpha"]), "logistic")),
    "Where": _where,
}


def _data_first(call: Call) -> list[Tensor]:
    return sorted(call.args, key=lambda x: not isinstance(x, Data))
