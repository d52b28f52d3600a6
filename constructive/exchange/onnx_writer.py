"""A network as an ONNX model, with the claim in its metadata.

onnxruntime's optimiser reads a constant of one element as a float32: it drops a division by 1.00000001, or a shift by
1e-60. So the only such operands of arithmetic here are 0 and -0.5, and any other has two elements or depends on x.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from constructive.claims import elementary
from constructive.claims.claim import Claimant
from constructive.claims.table import Table
from constructive.exchange import onnx_table
from constructive.exchange.activations import Activations
from constructive.exchange.proved import Export, Format, Precision, prepared
from constructive.exchange.writer import Writer, as_floats
from constructive.formula import Formula
from constructive.formula.printer import number_text
from constructive.formula.vectors import Affine, Gaussians
from constructive.runtime.extras import require

_OPSET, _IR_VERSION = 13, 7
# The activations that onnxruntime has an operator for, in every version from 1.20.
_DOUBLE = {"logistic": "Sigmoid", "tanh": "Tanh", "ramp": "Clip", "relu": "Relu", "sin(t)": "Sin"}
_DOUBLE |= {elementary.RECIPROCAL: "Reciprocal", elementary.LOGARITHM: "Log", elementary.ROOT: "Sqrt", "exp(t)": "Exp"}
_FLOORS = {"Reciprocal": elementary.FLOOR, "Log": elementary.FLOOR, "Sqrt": 0.0}  # of their arguments
_OPERATORS = {"float64": _DOUBLE, "float32": _DOUBLE | {"atan": "Atan", "erf": "Erf", "cos(t)": "Cos"}}


def to_onnx(
    cert: Claimant, *, name: str = "network", precision: Precision | None = None, timeout: float | None = 60
) -> Any:
    """An `onnx.ModelProto` from x of shape (points, n) to y of shape (points, m)."""
    with prepared(cert, FORMAT.scope, name, precision, timeout) as job:
        return _write(job)


class _Graph(Writer[str]):
    """Nodes and initializers in the making. A value is its name, and has a row for each point."""

    def __init__(self, job: Export) -> None:
        super().__init__(job)
        self.onnx = require("onnx", "onnx")
        self.activations = Activations(job, _OPERATORS[job.precision])
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self.operators: dict[str, str] = {}  # the operator that makes each value

    def constant(self, values: ArrayLike, label: str = "c", dtype: str = "") -> str:
        name = f"{label}{len(self.initializers)}"
        with np.errstate(all="ignore"):
            array = np.asarray(values, dtype or self.job.precision)
        self.initializers.append(self.onnx.numpy_helper.from_array(array, name))
        return name

    def integers(self, *values: int) -> str:
        return self.constant(values, dtype="int64")

    def node(self, op: str, *inputs: str, **attributes: int) -> str:
        output = f"v{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(op, inputs, [output], output, **attributes))
        self.operators[output] = op
        return output

    def write_output(self) -> None:
        """Write the graph, and call its last value y."""
        if self.write_graph() == "x":
            self.node("Identity", "x")
        self.nodes[-1].output[0] = "y"

    def inputs(self, places: list[int]) -> str:
        return "x" if self.are_all_inputs(places) else self.node("Gather", "x", self.integers(*places), axis=1)

    def constants(self, entries: Sequence[Formula]) -> str:
        """0·x + c is exact, has a row for each point, and is no constant to the optimiser."""
        return self.affine(Affine(np.zeros((len(entries), len(self.names))), as_floats(entries)), "x")

    def stack(self, parts: list[str]) -> str:
        return self.node("Concat", *parts, axis=1)

    def affine(self, layer: Affine, v: str) -> str:
        weights, biases = self.constant(layer.weights, "weights"), self.constant(layer.biases, "biases")
        return self.node("Gemm", v, weights, biases, transB=1)

    def entrywise(self, op: str, left: str, right: str) -> str:
        return self.node(op.capitalize(), left, right)

    def gaussians(self, layer: Gaussians, v: str) -> str:
        # A single number is written twice, for the optimiser's sake, and the second unit is then dropped.
        copies = 2 if layer.centres.size == 1 else 1
        centres = self.constant(np.tile(layer.centres, (copies, 1)), "centres")
        widths = self.constant(np.tile(layer.widths, (copies, 1)), "widths")
        q = self.node("Div", self.node("Sub", self.node("Unsqueeze", v, self.integers(1)), centres), widths)
        total = self.node("ReduceSum", self.node("Mul", q, q), self.integers(2), keepdims=0)
        units = self.node("Exp", self.node("Mul", total, self.constant(-0.5)))
        return units if copies == 1 else self.node("Gather", units, self.integers(0), axis=1)

    def logistic(self, v: str) -> str:
        """1/(1 + exp(−t)). The Sigmoid of onnxruntime has no relative accuracy in its lower tail."""
        return self.node("Reciprocal", self.node("Add", self.node("Exp", self.node("Neg", v)), self.constant(1)))

    def activation(self, activation: str, v: str) -> str:
        way = self.activations.way(activation)
        if way == "Sigmoid" and self.job.needs_tails:
            return self.logistic(v)
        if not isinstance(way, Table):
            v = self.node("Max", v, self.constant(_FLOORS[way])) if way in _FLOORS else v
            return self.ramp(v) if way == "Clip" else self.node(way, v)
        first = len(self.nodes)
        values = onnx_table.look_up(self, way, v)
        for node in self.nodes[first:] if isinstance(activation, str) else ():  # a table of its own has no short name
            node.doc_string = onnx_table.label(first, activation)
        return values

    def ramp(self, v: str) -> str:
        # onnxruntime fuses a Relu with a Clip that follows it, and fails to load the model if they are of doubles.
        if self.operators.get(v) == "Relu":
            return self.node("Min", v, self.constant(1))
        return self.node("Clip", v, self.constant(0), self.constant(1))


def _write(job: Export) -> Any:
    graph, claim, network = _Graph(job), job.claim, job.claim.network
    graph.write_output()
    helper = graph.onnx.helper
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(job.precision))
    x = helper.make_tensor_value_info("x", kind, ["points", network.inputs])
    y = helper.make_tensor_value_info("y", kind, ["points", network.outputs])
    caveat = f"{graph.activations.caveat('the runtime')} {job.input_note}"
    model = helper.make_model(
        helper.make_graph(graph.nodes, job.name, [x], [y], graph.initializers),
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
    }
    if claim.rtol:
        facts["rtol"] = list(map(number_text, claim.rtol))
    if claim.require:
        facts["require"] = claim.require
    if job.gains:
        facts["sum_of_coefficients"] = job.gains
    texts = {key: json.dumps(value) for key, value in facts.items()}
    helper.set_model_props(model, texts | {"arithmetic": claim.arithmetic, "covers": caveat})
    return model


FORMAT = Format("runtime", _write)
