"""A network as an ONNX model, with the claim in its metadata.

onnxruntime's optimiser reads a constant of one element as a float32: it drops a division by 1.00000001, or a shift by
1e-60. So the only such operands of arithmetic here are 0 and -0.5, and any other has two elements or depends on x.
"""

from __future__ import annotations

import json
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from constructive.claims.claim import Claimant
from constructive.claims.network import Network, RBFNetwork
from constructive.exchange.proved import Export, Format, Precision, prepare
from constructive.exchange.table import Table, function_for, table_for
from constructive.formula.printer import number_text
from constructive.runtime.extras import require

_OPSET, _IR_VERSION = 13, 7
# The activations that onnxruntime has an operator for, in every version from 1.20.
_DOUBLE = {"logistic": "Sigmoid", "tanh": "Tanh", "ramp": "Clip", "relu": "Relu", "sin(t)": "Sin"}
_OPERATORS = {"float64": _DOUBLE, "float32": _DOUBLE | {"atan": "Atan", "erf": "Erf", "cos(t)": "Cos"}}


def to_onnx(
    cert: Claimant, *, name: str = "network", precision: Precision | None = None, timeout: float | None = 60
) -> Any:
    """An `onnx.ModelProto` from x of shape (points, n) to y of shape (points, m)."""
    return _write(prepare(cert, FORMAT.scope, name, precision, timeout))


class _Graph:
    """Nodes and constants in the making. A value is its name."""

    def __init__(self, precision: Precision) -> None:
        self.onnx, self.precision = require("onnx", "onnx"), precision
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.table_error: Fraction | None = None

    def constant(self, values: ArrayLike, name: str = "", dtype: str = "") -> str:
        name = name or f"c{len(self.constants)}"
        with np.errstate(all="ignore"):
            array = np.asarray(values, dtype or self.precision)
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name

    def axis(self, axis: int) -> str:
        return self.constant([axis], dtype="int64")

    def node(self, op: str, *inputs: str, output: str = "", **attributes: int) -> str:
        output = output or f"v{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(op, inputs, [output], output, **attributes))
        return output

    def gaussians(self, network: RBFNetwork) -> str:
        moved = self.node("Sub", self.node("Unsqueeze", "x", self.axis(1)), self.constant(network.centres, "centres"))
        q = self.node("Div", moved, self.constant(network.widths, "widths"))
        total = self.node("ReduceSum", self.node("Mul", q, q), self.axis(2), keepdims=0)
        return self.node("Exp", self.node("Mul", total, self.constant(-0.5)))

    def sigmoids(self, network: Network, job: Export) -> str:
        weights, biases = self.constant(network.weights, "weights"), self.constant(network.biases, "biases")
        t = self.node("Gemm", "x", weights, biases, transB=1)
        operator = function_for(network.activation, _OPERATORS[self.precision]) if network.neurons else "Clip"
        if operator == "Clip":
            return self.node("Clip", t, self.constant(0), self.constant(1))
        if operator:
            return self.node(operator, t)
        table = table_for(job, network)
        self.table_error = table.tolerance
        return self.look_up(table, t)

    def look_up(self, table: Table, t: str) -> str:
        """The steps of the C code: clamp, bisect, and apply Horner's rule."""
        # Even one piece takes a step, so that its numbers depend on x and are not folded into constants.
        edges, steps = table.edges, max(1, (len(table.pieces) - 1).bit_length())
        t = self.node("Clip", t, self.constant(edges[0]), self.constant(edges[-1]))
        starts = self.constant(np.append(edges[:-1], np.full(2**steps - len(table.pieces), np.inf)))
        index = self.constant(0, dtype="int64")
        for power in reversed(range(steps)):
            further = self.node("Add", index, self.constant(2**power, dtype="int64"))
            reached = self.node("GreaterOrEqual", t, self.node("Gather", starts, further))
            index = self.node("Where", reached, further, index)
        centre, scale, *coefficients = (self.node("Gather", self.constant(c), index) for c in table.rows.T)
        s, total = self.node("Mul", self.node("Sub", t, centre), scale), self.constant(0)
        for coefficient in coefficients:
            total = self.node("Add", self.node("Mul", total, s), coefficient)
        return total


def _padded(network: RBFNetwork) -> RBFNetwork:
    """The same function with at least two units: each further one has the coefficient 0, which adds no rounding."""
    more = [(0, max(0, 2 - network.neurons)), (0, 0)]
    coefficients, offset = network.rows
    centres, widths = np.pad(network.centres, more), np.pad(network.widths, more, constant_values=1)
    return RBFNetwork(centres, widths, np.pad(coefficients, more[::-1]), offset)


def _write(job: Export) -> Any:
    graph, claim, network = _Graph(job.precision), job.claim, job.claim.network
    if isinstance(network, RBFNetwork):
        network = _padded(network)
    units = graph.sigmoids(network, job) if isinstance(network, Network) else graph.gaussians(network)
    outer = map(graph.constant, network.rows, ("coefficients", "offset"))
    graph.node("Gemm", units, *outer, output="y", transB=1)
    helper = graph.onnx.helper
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(job.precision))
    x = helper.make_tensor_value_info("x", kind, ["points", network.inputs])
    y = helper.make_tensor_value_info("y", kind, ["points", network.outputs])
    caveat = f"{job.caveat('the runtime', graph.table_error)} {job.input_note}"
    model = helper.make_model(
        helper.make_graph(graph.nodes, job.name, [x], [y], graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="constructive",
        doc_string="\n".join([*job.statement(), caveat]),
    )
    facts = {
        "function": claim.problem.texts,
        "domain": dict(claim.problem.domain),
        "where": claim.problem.domain.where,
        "eps": list(map(number_text, claim.eps)),
        "bound": job.bounds,
        "sum_of_coefficients": job.gains,
    }
    texts = {key: json.dumps(value) for key, value in facts.items()}
    helper.set_model_props(model, texts | {"arithmetic": claim.arithmetic, "covers": caveat})
    return model


FORMAT = Format("runtime", _write)
