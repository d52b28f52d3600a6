"""A network as an ONNX model, with the claim in its metadata."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from constructive.activation import activation_formula
from constructive.exchange.folding import RELU
from constructive.exchange.proved import Export, Format, Precision, prepare
from constructive.exchange.table import Table, table_for
from constructive.extras import require
from constructive.formula import Formula
from constructive.formula.printer import number_text
from constructive.formula.sample import nearest_float
from constructive.formula.tree import fold, walk
from constructive.network import Network, RBFNetwork

if TYPE_CHECKING:
    from constructive.certificate import Certificate

_OPSET, _IR_VERSION = 13, 7
_NAMED = {"logistic": "Sigmoid", "tanh": "Tanh", RELU: "Relu"}
# The operations that onnxruntime has for double, and those that it has for float. Each is its ONNX name in lower case.
_DOUBLE = {"neg", "add", "sub", "mul", "div", "pow", "min", "max", "abs", "sqrt", "exp", "log", "sin", "cos", "tanh"}
_AVAILABLE = {"float64": _DOUBLE, "float32": _DOUBLE | {"tan", "asin", "acos", "atan", "sinh", "cosh", "erf"}}


def to_onnx(
    cert: Certificate, *, name: str = "network", precision: Precision | None = None, timeout: float | None = 60
) -> Any:
    """An `onnx.ModelProto` from x of shape (points, n) to y of shape (points, m)."""
    return _write(prepare(cert, FORMAT.scope, name, precision, timeout))


class _Graph:
    """Nodes and constants in the making. A value is its name."""

    def __init__(self, precision: Precision) -> None:
        self.onnx, self.precision = require("onnx", "onnx"), precision
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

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
        if network.activation in _NAMED:
            return self.node(_NAMED[network.activation], t)
        if network.activation == "ramp" or not network.neurons:
            return self.node("Clip", t, self.constant(0), self.constant(1))
        sigma = activation_formula(network.activation)
        needed = {node.op for node in walk([sigma])} - {"number", "pi", "variable", "power"}
        if sigma.variables and needed <= _AVAILABLE[self.precision]:
            return self.formula(sigma, t)
        return self.look_up(table_for(job, network), t)

    def formula(self, sigma: Formula, t: str) -> str:
        def rule(node: Formula, *args: str) -> str:
            if node.op == "variable":
                return t
            if node.op in ("number", "pi"):
                return self.constant(math.pi if node.op == "pi" else nearest_float(node.value))
            if node.op == "power":
                return self.node("Pow", *args, self.constant(float(node.value)))
            return self.node(node.op.capitalize(), *args)

        return fold([sigma], rule)[0]

    def look_up(self, table: Table, t: str) -> str:
        """The steps of the C code: clamp, bisect, and apply Horner's rule."""
        edges, steps = table.edges, (len(table.pieces) - 1).bit_length()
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


def _write(job: Export) -> Any:
    graph, claim, network = _Graph(job.precision), job.claim, job.claim.network
    units = graph.sigmoids(network, job) if isinstance(network, Network) else graph.gaussians(network)
    outer = map(graph.constant, network.rows, ("coefficients", "offset"))
    graph.node("Gemm", units, *outer, output="y", transB=1)
    helper = graph.onnx.helper
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(job.precision))
    x = helper.make_tensor_value_info("x", kind, ["points", network.inputs])
    y = helper.make_tensor_value_info("y", kind, ["points", network.outputs])
    caveat = job.caveat("the runtime")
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
