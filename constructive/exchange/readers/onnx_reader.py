"""Read a network with one hidden layer from ONNX. A node that is not understood in full is refused."""

from __future__ import annotations

import json
import math
import os
from typing import Any

import numpy as np

from constructive import limits
from constructive.claims.approximant import Approximant
from constructive.claims.network import Array
from constructive.errors import InputError
from constructive.exchange.readers import layers as folding
from constructive.exchange.readers.layers import Activation, Step, assemble
from constructive.exchange.readers.onnx_shapes import ANY_BATCH, Flow
from constructive.runtime.extras import require
from constructive.runtime.files import read_limited

_MOST_NODES = 256
_MOST_AXES = 8
_OPSETS = range(7, 30)  # before 7, broadcasting had other rules; later ones may change any operator
_FLOATS = {1: np.float32, 11: np.float64}  # by their numbers in TensorProto.DataType
_INTEGERS = (6, 7)

_PLAIN = {"Sigmoid": "logistic", "Tanh": "tanh", "Atan": "atan", "Erf": "erf", "Relu": folding.RELU}
_PLAIN |= {"Softplus": folding.SOFTPLUS, "Softsign": folding.SOFTSIGN, "Sin": "sin(t)", "Cos": "cos(t)"}

# For each operator: the most inputs, and each attribute with its default. Float attributes are float32.
_OPERATORS: dict[str, tuple[int, dict[str, Any]]] = {
    **{name: (1, {}) for name in (*_PLAIN, "Identity", "Neg")},
    **{name: (2, {}) for name in ("Add", "Sub", "Mul", "Div", "MatMul")},
    "Gemm": (3, {"alpha": 1.0, "beta": 1.0, "transA": 0, "transB": 0}),
    "Scaler": (1, {"offset": [0.0], "scale": [1.0]}),
    "Constant": (0, dict.fromkeys(("value", "value_float", "value_floats", "value_int", "value_ints"))),
    "Cast": (1, {"to": 0, "saturate": 1}),
    "Reshape": (2, {"allowzero": 0}),
    "Flatten": (1, {"axis": 1}),
    "Squeeze": (2, {"axes": None}),
    "Unsqueeze": (2, {"axes": None}),
    "Shape": (1, {"start": 0, "end": _MOST_AXES}),
    "Gather": (2, {"axis": 0}),
    "Slice": (5, {}),
    "Concat": (_MOST_AXES, {"axis": 0}),
    "Transpose": (1, {"perm": None}),
    "Clip": (3, {"min": -math.inf, "max": math.inf}),
    "LeakyRelu": (1, {"alpha": float(np.float32(0.01))}),
    "Gelu": (1, {"approximate": b"none"}),
    "Elu": (1, {"alpha": 1.0}),
    "HardSigmoid": (1, {"alpha": float(np.float32(0.2)), "beta": 0.5}),
}


def from_onnx(model: Any) -> Approximant:
    """The network in an ONNX model, given as a path, as bytes or as a ModelProto.

    It is the function that the graph computes in exact arithmetic from the weights as stored: a Cast of the
    data between float and double is read as no change. No other file is opened.
    """
    onnx = require("onnx", "onnx")
    from google.protobuf.message import DecodeError

    if isinstance(model, str | os.PathLike):
        model = read_limited(model)
    if isinstance(model, bytes):
        if len(model) > limits.FILE_SIZE:
            raise InputError(f"the model is larger than the limit of {limits.FILE_SIZE:,} bytes")
        try:
            model = onnx.ModelProto.FromString(model)
        except DecodeError:
            raise InputError("this is not an ONNX model, or it is damaged") from None
    if not isinstance(model, onnx.ModelProto):
        raise InputError(f"give a path, bytes or an onnx.ModelProto, not {type(model).__name__}")
    _require_plain(model)
    with np.errstate(all="ignore"):
        return _read(model.graph, _input_names(model))


def _input_names(model: Any) -> list[str] | None:
    """The variables of the domain, if this is one of our own exports."""
    facts = {entry.key: entry.value for entry in model.metadata_props}
    if model.producer_name != "constructive" or "domain" not in facts:
        return None
    try:
        return list(json.loads(facts["domain"]).keys())
    except (ValueError, AttributeError, RecursionError):
        raise InputError("the domain in the model's metadata is damaged") from None


def _require_plain(model: Any) -> None:
    versions = [opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")]
    if not model.graph.node:
        raise InputError("this is not an ONNX model: it has no nodes")
    if not versions or not all(version in _OPSETS for version in versions):
        raise InputError(f"the model's opset must be from {_OPSETS[0]} to {_OPSETS[-1]}, not {versions}")
    if model.functions or model.graph.sparse_initializer:
        raise InputError("the model has functions or sparse weights, which cannot be read: inline them")


def _read(graph: Any, names: list[str] | None) -> Approximant:
    stored = {tensor.name: tensor for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in stored]
    if len(stored) < len(graph.initializer):
        raise InputError("the model has two initializers of one name")
    if len(inputs) != 1 or len(graph.output) != 1:
        raise InputError(
            f"the model must have one input and one output tensor, not {len(inputs)} and {len(graph.output)}"
        )
    start = _input(inputs[0])
    values: dict[str, Any] = {inputs[0].name: start}
    handled = 0
    for index, node in enumerate(graph.node):
        origin = f"node {index} ({node.op_type[:80]!r}" + (f", named {node.name[:80]!r})" if node.name else ")")
        try:
            if index >= _MOST_NODES or handled > limits.FILE_SIZE:
                raise ValueError("the graph is past the limit on size")
            options = _options(node)
            for name in filter(None, node.input):
                if name not in values and name not in stored:
                    raise ValueError(f"no earlier node gives its input {name[:80]!r}")
                if name not in values:
                    values[name] = _array(stored[name])
            if len(node.output) != 1 or node.output[0] in values or node.output[0] in stored:
                raise ValueError("it must have one output, with a new name")
            args = [values[name] if name else None for name in node.input]
            handled += sum(arg.nbytes // 4 for arg in args if isinstance(arg, np.ndarray))
            args += [None] * (3 - len(args))
            values[node.output[0]] = _apply(node.op_type, args, options, origin)
        except (ValueError, TypeError, IndexError, OverflowError) as error:
            raise InputError(f"cannot take {origin}: {error}") from None
    result = values.get(graph.output[0].name)
    if not isinstance(result, Flow):
        raise InputError("the model's output is not computed from its input")
    return assemble(result.layers, start.width, names)


def _input(value: Any) -> Flow:
    tensor = value.type.tensor_type
    if tensor.elem_type not in _FLOATS:
        raise InputError("the model's input must be a tensor of float or double")
    shape = tuple(axis.dim_value if axis.dim_value > 0 else ANY_BATCH for axis in tensor.shape.dim)
    if not 0 < len(shape) <= _MOST_AXES or shape.count(ANY_BATCH) > 1:
        raise InputError("the model's input must declare its shape, with at most the batch size left open")
    if shape == (ANY_BATCH,):
        return Flow(shape, ANY_BATCH, 1)
    transposed = shape[-1] == ANY_BATCH
    width = shape[-2] if transposed else shape[-1]
    return Flow(shape, math.prod(shape) // width, width, transposed)


def _array(tensor: Any) -> Any:
    import onnx

    if not isinstance(tensor, onnx.TensorProto):
        raise ValueError("its value is not a tensor")
    if tensor.data_location or tensor.external_data:
        raise ValueError(
            "its weights are in another file. Save the model as one file (in torch.onnx, external_data=False)"
        )
    if tensor.data_type not in (*_FLOATS, *_INTEGERS) or tensor.HasField("segment"):
        raise ValueError("its constants must be float, double, int32 or int64")
    if len(tensor.dims) > _MOST_AXES or min(tensor.dims, default=0) < 0:
        raise ValueError("a constant of it has a negative size or too many axes")
    return onnx.numpy_helper.to_array(tensor)


def _options(node: Any) -> dict[str, Any]:
    import onnx

    domains = ("ai.onnx.ml",) if node.op_type == "Scaler" else ("", "ai.onnx")
    if node.op_type not in _OPERATORS or node.domain not in domains or node.overload:
        raise ValueError("it is no affine map, change of shape or known activation")
    most, defaults = _OPERATORS[node.op_type]
    if len(node.input) > most:
        raise ValueError("it has too many inputs")
    given = {}
    for attribute in node.attribute:
        name = attribute.name
        if name not in defaults or name in given or attribute.ref_attr_name:
            raise ValueError(f"its attribute {name[:80]!r} is unknown or repeated")
        given[name] = value = onnx.helper.get_attribute_value(attribute)
        if value is None or (defaults[name] is not None and type(value) is not type(defaults[name])):
            raise ValueError(f"its attribute {name} has the wrong type")
    return defaults | given


def _apply(op: str, args: list[Any], options: dict[str, Any], origin: str) -> Any:
    """The result of a node: a Flow, or an array if it is constant."""
    x = args[0]
    if op == "Constant":
        return _constant(options)
    if x is None:
        raise ValueError("it lacks an input")
    if op == "Identity":
        return x
    if op == "Shape":
        return np.array(x.shape[options["start"] : options["end"]], np.int64)
    if op in ("Gather", "Slice", "Concat"):
        return _sizes(op, args)
    if op == "Cast":
        if not isinstance(x, Flow) and x.dtype.kind == "i" and (x == ANY_BATCH).any():
            raise ValueError("it computes with the size of the batch")
        if options["to"] not in _FLOATS:
            raise ValueError("only a cast to float or double can be read")
        return x if isinstance(x, Flow) else x.astype(_FLOATS[options["to"]])
    if op == "Transpose":
        return _transposed(x, options["perm"])
    if op in ("Reshape", "Flatten", "Squeeze", "Unsqueeze"):
        return x.reshape(_new_shape(op, x.shape, args[1], options))
    if sum(isinstance(arg, Flow) for arg in args) != 1:
        raise ValueError("exactly one of its inputs must depend on the model's input")
    if op in ("Add", "Sub", "Mul", "Div"):
        return _arithmetic(op, x, args[1], origin)
    if op in ("MatMul", "Gemm"):
        return _product(args, options, origin)
    if not isinstance(x, Flow):
        raise ValueError("its parameters depend on the model's input")
    if op == "Neg":
        return x.then(Step("scale", np.array(-1.0), origin))
    if op == "Scaler":
        offset, scale = (_real(np.array(options[name])) for name in ("offset", "scale"))
        if len(x.shape) > 2 or not x.has_features_along(-1):
            raise ValueError("its input is not a row for each point")
        return x.then(Step("shift", -offset, origin), Step("scale", scale, origin))
    if any(isinstance(layer, Activation) for layer in x.layers):
        raise ValueError("it makes a second hidden layer")
    return x.then(Activation(_activation(op, args, options), origin))


def _constant(options: dict[str, Any]) -> Any:
    ((name, value),) = ((name, value) for name, value in options.items() if value is not None)
    return _array(value) if name == "value" else np.array(value, np.float32 if "float" in name else np.int64)


def _real(value: Any) -> Array:
    if not isinstance(value, np.ndarray) or value.dtype.kind != "f":
        raise ValueError("its parameters must be constants of float or double")
    return value.astype(np.float64, copy=False)


def _integers(value: Any) -> list[int]:
    array = np.asarray(value)
    if array.dtype.kind != "i" or array.ndim != 1 or array.size > _MOST_AXES:
        raise ValueError("its shape or axes must be a short list of constant integers")
    return array.tolist()


def _sizes(op: str, args: list[Any]) -> Any:
    """Pick from or join lists of sizes, as exporters do to work out a shape."""
    if any(isinstance(arg, Flow) for arg in args):
        raise ValueError("it is read only for working out a shape, not on the data")
    if op == "Concat":
        return np.array([size for arg in args if arg is not None for size in _integers(arg)], np.int64)
    sizes = np.array(_integers(args[0]), np.int64)
    if op == "Gather":
        return np.asarray(sizes[np.reshape(_integers(np.atleast_1d(args[1])), np.shape(args[1]))])
    start, end, _, step = (None if arg is None else _integers(arg)[0] for arg in [*args, None, None][1:5])
    if ANY_BATCH in (start, end) or step not in (None, 1):
        raise ValueError("it depends on the size of the batch, or skips entries")
    return sizes[start:end]


def _transposed(x: Any, order: Any = None) -> Any:
    return x.transpose(range(len(x.shape))[::-1] if order is None else _integers(order))


def _new_shape(op: str, shape: tuple[int, ...], operand: Any, options: dict[str, Any]) -> list[int]:
    if op == "Reshape":
        copy = not options["allowzero"]
        return [shape[axis] if copy and size == 0 else size for axis, size in enumerate(_integers(operand))]
    if op == "Flatten":
        if abs(options["axis"]) > len(shape):
            raise ValueError("its axis is out of range")
        return [math.prod(shape[: options["axis"]]), math.prod(shape[options["axis"] :])]
    given = options["axes"] if operand is None else operand
    if op == "Squeeze" and given is None:
        return [size for size in shape if size != 1]
    axes = _integers(given)
    rank = len(shape) + len(axes) * (op == "Unsqueeze")
    chosen = {range(rank)[axis] for axis in axes}
    if len(chosen) < len(axes) or rank > _MOST_AXES:
        raise ValueError("it repeats an axis, or makes too many")
    if op == "Squeeze":
        return [size for axis, size in enumerate(shape) if axis not in chosen]
    sizes = iter(shape)
    return [1 if axis in chosen else next(sizes) for axis in range(rank)]


def _arithmetic(op: str, left: Any, right: Any, origin: str) -> Flow:
    first = isinstance(left, Flow)
    flow, constant = (left, _real(right)) if first else (right, _real(left))
    if op == "Div" and not first:
        raise ValueError("it divides by the data")
    if op == "Sub" and first:
        constant = -constant
    elif op == "Sub":
        flow = flow.then(Step("scale", np.array(-1.0), origin))
    return flow.by_element(Step("scale" if op == "Mul" else "divide" if op == "Div" else "shift", constant, origin))


def _product(args: list[Any], options: dict[str, Any], origin: str) -> Flow:
    """MatMul, which has no options, or Gemm: alpha·A·B + beta·C."""
    a, b, c = args
    if b is None or isinstance(c, Flow) or (options and not len(a.shape) == len(b.shape) == 2):
        raise ValueError("it must multiply the data by a constant matrix")
    a, b = (_transposed(v) if options.get(flag) else v for v, flag in ((a, "transA"), (b, "transB")))
    data_first = isinstance(a, Flow)
    flow: Flow = a if data_first else b
    flow = flow.multiplied(_real(b if data_first else a), not data_first, origin)
    flow = flow.then(Step("scale", np.array(options.get("alpha", 1.0)), origin))
    if c is None or options["beta"] == 0:
        return flow
    if options["beta"] == 1:
        return flow.by_element(Step("shift", _real(c), origin))
    # beta·C need not be a float, so write y + beta·C as (y/beta + C)·beta, each step exact as it stands.
    beta = np.array(options["beta"])
    flow = flow.then(Step("divide", beta, origin)).by_element(Step("shift", _real(c), origin))
    return flow.then(Step("scale", beta, origin))


def _activation(op: str, args: list[Any], options: dict[str, Any]) -> str:
    if op == "Clip":
        ends = zip(("min", "max"), args[1:], strict=True)
        return folding.clamp(*(options[name] if end is None else _real(end).item() for name, end in ends))
    if op == "Gelu":
        return folding.gelu(options["approximate"].decode())
    if op == "HardSigmoid":
        return f"max(0, min(1, {folding.exactly(options['alpha'])}*t + {folding.exactly(options['beta'])}))"
    if op in ("LeakyRelu", "Elu"):
        return (folding.leaky if op == "LeakyRelu" else folding.elu)(options["alpha"])
    return _PLAIN[op]
