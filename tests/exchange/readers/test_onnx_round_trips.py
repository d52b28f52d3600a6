"""Our own ONNX exports, read back."""

import copy

import numpy as np
import pytest
from onnx_models import ReferenceEvaluator, onnx

from constructive.errors import InputError
from constructive.exchange import from_onnx, read_model, to_onnx


@pytest.mark.parametrize("activation", ["tanh", "ramp", "gaussian"])
def test_our_own_exports(activation, echo, points):
    cert = echo(activation)
    network = read_model(to_onnx(cert))
    assert network.names == ("x", "y")
    np.testing.assert_allclose(network(points), cert.network(points), atol=1e-14)


@pytest.mark.parametrize("activation", ["t/(1 + abs(t))", "erf"])
def test_a_table_is_read_as_its_activation_and_is_constant_beyond_its_ends(activation, echo, points):
    model = to_onnx(echo(activation))
    far_and_near = np.vstack([points, 100 * points])
    (expected,) = ReferenceEvaluator(model).run(None, {"x": far_and_near})
    np.testing.assert_allclose(read_model(model)(far_and_near), expected, atol=1e-13)


def test_a_table_that_was_changed_is_refused(echo):
    original = to_onnx(echo("t/(1 + abs(t))"))
    run = [k for k, part in enumerate(original.graph.node) if part.doc_string]
    used = {name for k in run for name in original.graph.node[k].input}
    changed = []
    for k, tensor in enumerate(original.graph.initializer):
        if tensor.name in used:
            changed.append(model := copy.deepcopy(original))
            shifted = onnx.numpy_helper.to_array(tensor) + 30
            model.graph.initializer[k].CopyFrom(onnx.numpy_helper.from_array(np.asarray(shifted), tensor.name))
    for k in run:
        changed.append(model := copy.deepcopy(original))
        model.graph.node[k].op_type = "Div"
    changed.append(model := copy.deepcopy(original))
    for k in run:
        model.graph.node[k].doc_string = model.graph.node[k].doc_string.replace("1 +", "1.000001 +")
    for model in changed:
        with pytest.raises(InputError, match="cannot take node"):
            from_onnx(model)
