"""Read an ONNX model by running its nodes on tensors of graph values. A node not understood in full is refused."""

from __future__ import annotations

import functools
import itertools
import json
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from constructive import limits
from constructive.claims.approximant import Approximant
from constructive.errors import InputError
from constructive.exchange import onnx_table
from constructive.exchange.readers import operations, tensors
from constructive.exchange.readers.onnx_operators import OPERATORS, Call, run
from constructive.exchange.readers.onnx_weights import stored_array, type_name
from constructive.exchange.readers.tensors import ANY_BATCH, Reading, Shape, Tensor
from constructive.runtime.extras import require
from constructive.runtime.files import read_limited

_OPSETS = range(7, 30)  # before 7, broadcasting had other rules; later ones may change any operator
_MOST_NODES = 4 * limits.NODES  # many nodes only give a constant or change a shape
_ML = "ai.onnx.ml"


def from_onnx(model: Any) -> Approximant:
    """The network in an ONNX model, given as a path, as bytes or as a ModelProto.

    With a path, weights may be in a data file within the model's folder. No other file is opened.
    """
    onnx = require("onnx", "onnx")
    from google.protobuf.message import DecodeError

    folder = None
    if isinstance(model, str | os.PathLike):
        model, folder = read_limited(model), Path(model).parent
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
        network = _Interpreter(model, folder).network()
    return network.named(_exported_names(model) or network.names)


def _exported_names(model: Any) -> list[str] | None:
    """The variables of the domain, if this is one of our own exports."""
    facts = {entry.key: entry.value for entry in model.metadata_props}
    if model.producer_name != "constructive" or "domain" not in facts:
        return None
    try:
        return list(json.loads(facts["domain"]).keys())
    except (ValueError, AttributeError, RecursionError):
        raise InputError("the domain in the model's metadata is damaged") from None


def _require_plain(model: Any) -> None:
    graph = model.graph
    if not graph.node:
        raise InputError("this is not an ONNX model: it has no nodes")
    if len(graph.node) > _MOST_NODES:
        raise InputError(f"the model has {len(graph.node):,} nodes, more than the limit of {_MOST_NODES:,}")
    if model.functions or graph.sparse_initializer:
        raise InputError("the model has functions or sparse weights, which cannot be read: inline them")
    if len(graph.output) != 1:
        raise InputError(f"the model must have one output tensor, not {len(graph.output)}: concatenate them")


def _opset(model: Any) -> int:
    versions = sorted({opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")})
    if len(versions) != 1 or versions[0] not in _OPSETS:
        raise InputError(f"the model must have one opset from {_OPSETS[0]} to {_OPSETS[-1]}, not {versions}")
    return versions[0]


def _steps(nodes: Iterable[Any]) -> Iterator[list[tuple[int, Any]]]:
    """Each node with its place, alone or with the others of its table."""
    for _, group in itertools.groupby(enumerate(nodes), lambda pair: pair[1].doc_string):
        run = list(group)
        yield from [run] if onnx_table.labelled_activation(run[0][1]) else ([pair] for pair in run)


class _Interpreter:
    """The tensors of a model by name, as its nodes are run in order."""

    def __init__(self, model: Any, folder: Path | None) -> None:
        self.graph, self.folder, self.opset = model.graph, folder, _opset(model)
        self.stored = {tensor.name: tensor for tensor in self.graph.initializer}
        if len(self.stored) < len(self.graph.initializer):
            raise InputError("the model has two initializers of one name")
        self.values: dict[str, Tensor] = {}
        self.reading = Reading()

    def network(self) -> Approximant:
        inputs = [value for value in self.graph.input if value.name not in self.stored]
        try:
            count = self.feed(inputs)
        except ValueError as error:
            raise InputError(f"cannot take the model's input: {error}") from None
        for (index, node), *others in _steps(self.graph.node):
            try:
                if onnx_table.labelled_activation(node):
                    self.look_up([node, *(other for _, other in others)])
                else:
                    self.run(node)
            except (ValueError, TypeError, IndexError, KeyError, ArithmeticError) as error:
                name = f", named {node.name[:80]!r}" if node.name else ""
                raise InputError(f"cannot take node {index} ({node.op_type[:80]!r}{name}): {error}") from None
        network = tensors.network_from(self.values.get(self.graph.output[0].name), count)
        # skl2onnx makes an input of each column of a data frame, and PyTorch one of each argument of `forward`.
        return network.named([name for value in inputs for name in _names(value)]) if len(inputs) > 1 else network

    def feed(self, inputs: list[Any]) -> int:
        """Deal the variables out to the input tensors, in order, and return their number."""
        layouts = [_layout(value) for value in inputs]
        if len({layout.batch for layout in layouts}) != 1:
            raise ValueError("it needs at least one tensor, and all must have the same batch size")
        self.reading.batch = layouts[0].batch
        widths = [math.prod(layout.features) for layout in layouts]
        columns = tensors.split(tensors.points(sum(widths), self.reading), widths, 1)
        for value, layout, part in zip(inputs, layouts, columns, strict=True):
            self.reading.passes_through(type_name(value.type.tensor_type.elem_type))
            order = list(range(1, len(layout.features) + 1))
            if layout.axis is None:
                self.values[value.name] = tensors.reshape(part, layout.features)
            else:
                order.insert(layout.axis, 0)
                rows = tensors.reshape(part, (layout.batch, *layout.features))
                self.values[value.name] = tensors.transpose(rows, order)
        return sum(widths)

    def run(self, node: Any) -> None:
        if node.op_type not in OPERATORS or node.domain not in _domains(node.op_type) or node.overload:
            raise ValueError(_why_unknown(node.op_type))
        schema = _schema(node.op_type, self.opset)
        names, outputs = list(node.input), list(node.output)
        if len(names) not in schema.inputs or not all(names[: schema.inputs.start]):
            raise ValueError("it has the wrong number of inputs")
        args = [self.value(name) if name else None for name in names]
        results = run(node.op_type, Call(args, self.attributes(node, schema), len(outputs), self.reading))
        if any(outputs[len(results) :]) or not outputs:
            raise ValueError("it must have one output: further ones belong to training mode")
        for name, result in zip(outputs, results, strict=False):
            self.require_new(name)
            self.values[name] = result

    def look_up(self, nodes: list[Any]) -> None:
        """Read the nodes of one of our own tables as one activation."""
        for node in nodes:
            self.require_new(node.output[0])
        argument = self.value(nodes[0].input[0])
        activation = onnx_table.activation_of(nodes, lambda name: operations.constant(self.value(name)))
        self.values[nodes[-1].output[0]] = operations.activate(argument, activation)

    def require_new(self, name: str) -> None:
        if name in self.values or name in self.stored:
            raise ValueError("its output must have a new name")

    def value(self, name: str) -> Tensor:
        if name not in self.values:
            if name not in self.stored:
                raise ValueError(f"no earlier node gives its input {name[:80]!r}")
            self.values[name] = array = stored_array(self.stored[name], self.folder)
            self.reading.spend(array.size)
        return self.values[name]

    def attributes(self, node: Any, schema: _Schema) -> dict[str, Any]:
        import onnx

        given = {}
        for attribute in node.attribute:
            name = attribute.name
            if name in given or attribute.ref_attr_name or attribute.type != schema.types.get(name):
                raise ValueError(f"its attribute {name[:80]!r} is unknown, repeated or of the wrong type")
            is_tensor = attribute.type == attribute.TENSOR
            value = onnx.helper.get_attribute_value(attribute)
            given[name] = stored_array(value, self.folder) if is_tensor else value
        if missing := schema.required - given.keys():
            raise ValueError(f"it lacks the attribute {min(missing)}")
        return schema.defaults | given


class _Layout(NamedTuple):
    """An input tensor has `batch` points along `axis`, and the shape `features` for each."""

    batch: int
    axis: int | None
    features: Shape


def _layout(value: Any) -> _Layout:
    shape = [axis.dim_value if axis.dim_value > 0 else None for axis in value.type.tensor_type.shape.dim]
    features = tuple(size for size in shape if size)
    if not shape or shape.count(None) > 1:
        raise ValueError("it must declare its shape, with at most the batch size left open")
    if None in shape:
        return _Layout(ANY_BATCH, shape.index(None), features)
    return _Layout(1, None, features) if len(shape) == 1 else _Layout(features[0], 0, features[1:])


def _names(value: Any) -> list[str]:
    """The names of the variables in an input tensor: its own, or x[0], x[1], … if it has several."""
    width = math.prod(_layout(value).features)
    return [value.name] if width == 1 else [f"{value.name}[{k}]" for k in range(width)]


def _domains(op: str) -> tuple[str, ...]:
    return (_ML,) if op in ("Scaler", "LinearRegressor", "FeatureVectorizer") else ("", "ai.onnx")


def _why_unknown(op: str) -> str:
    if "Quant" in op or "Integer" in op or op.startswith("QLinear"):
        return "quantised models cannot be read: export the model in float32"
    return "this operator cannot be read (docs/imports.md lists those that can)"


class _Schema(NamedTuple):
    """What the specification says of an operator: the numbers of inputs, and the attributes."""

    inputs: range
    types: dict[str, int]
    defaults: dict[str, Any]
    required: set[str]


@functools.cache
def _schema(op: str, opset: int) -> _Schema:
    import onnx

    try:
        schema = onnx.defs.get_schema(op, opset, _domains(op)[0])
    except onnx.defs.SchemaError:
        raise ValueError(f"opset {opset} has no such operator in the installed version of onnx") from None
    attributes: dict[str, Any] = schema.attributes
    return _Schema(
        range(schema.min_input, schema.max_input + 1),
        {name: int(attribute.type) for name, attribute in attributes.items()},
        {name: onnx.helper.get_attribute_value(attribute.default_value) for name, attribute in attributes.items()},
        {name for name, attribute in attributes.items() if attribute.required},
    )
