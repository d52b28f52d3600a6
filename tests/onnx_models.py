"""Small ONNX models for the reader's tests, which are skipped without onnx."""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
helper = onnx.helper
ReferenceEvaluator = pytest.importorskip("onnx.reference").ReferenceEvaluator
RNG = np.random.default_rng(0)
CONSTANTS = {
    f"c{''.join(map(str, s))}": RNG.uniform(0.5, 1.5, s)
    for s in [(), (2,), (3,), (1, 2), (2, 1), (3, 1), (2, 2), (2, 3), (3, 2), (3, 3)]
}
INTEGERS = {
    "flat": [-1],
    "column": [-1, 1],
    "pairs": [-1, 2],
    "rows": [2, -1],
    "same": [0, -1],
    "first": [0],
    "second": [1],
    "far": [2**31 - 1],
}


def model_of(nodes, shape=("batch", 2), opset=20):
    """A chain of (operator, inputs, attributes), where "." is the value so far."""
    made = [
        helper.make_node(op, [f"v{k}" if name == "." else name for name in inputs], [f"v{k + 1}"], **attributes)
        for k, (op, inputs, attributes) in enumerate(nodes)
    ]
    used = {name for node in made for name in node.input}
    stored = [onnx.numpy_helper.from_array(np.array(v), k) for k, v in (CONSTANTS | INTEGERS).items() if k in used]
    ends = [[helper.make_tensor_value_info(*end)] for end in (("v0", 11, shape), (f"v{len(made)}", 11, None))]
    return helper.make_model(
        helper.make_graph(made, "g", *ends, stored), opset_imports=[helper.make_opsetid("", opset)]
    )


def node(op, *inputs, **attributes):
    return op, inputs or (".",), attributes


def reference(model, x):
    return ReferenceEvaluator(model).run(None, {"v0": x})[0]


PLAIN = [node("Gemm", ".", "c32", "c3", transB=1), node("Tanh"), node("MatMul", ".", "c31"), node("Add", "c", ".")]
