import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive.errors import InputError
from constructive.exchange import from_onnx
from constructive.exchange.onnx_reader import _OPERATORS

onnx = pytest.importorskip("onnx")
helper = onnx.helper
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
}


def model_of(nodes, shape=("batch", 2)):
    """A chain of (operator, inputs, attributes), where "." is the value so far."""
    made = [
        helper.make_node(op, [f"v{k}" if name == "." else name for name in inputs], [f"v{k + 1}"], **attributes)
        for k, (op, inputs, attributes) in enumerate(nodes)
    ]
    used = {name for node in made for name in node.input}
    stored = [onnx.numpy_helper.from_array(np.array(v), k) for k, v in (CONSTANTS | INTEGERS).items() if k in used]
    ends = [[helper.make_tensor_value_info(*end)] for end in (("v0", 11, shape), (f"v{len(made)}", 11, None))]
    return helper.make_model(helper.make_graph(made, "g", *ends, stored), opset_imports=[helper.make_opsetid("", 20)])


def node(op, *inputs, **attributes):
    return op, inputs or (".",), attributes


def reference(model, x):
    from onnx.reference import ReferenceEvaluator

    return ReferenceEvaluator(model).run(None, {"v0": x})[0]


PLAIN = [node("Gemm", ".", "c32", "c3", transB=1), node("Tanh"), node("MatMul", ".", "c31"), node("Add", "c", ".")]
operands = st.sampled_from(sorted(CONSTANTS)).flatmap(lambda name: st.permutations([".", name]))
flags, factors = st.sampled_from([0, 1]), st.sampled_from([1.0, -0.25, 3.0])
NODES = st.one_of(
    st.tuples(st.sampled_from(["Add", "Sub", "Mul", "Div", "MatMul", "MatMul"]), operands, st.just({})),
    st.tuples(
        st.just("Gemm"),
        st.builds(lambda pair, c: [*pair, c], operands, st.sampled_from(["c", "c2", "c21", "c3"])),
        st.fixed_dictionaries({"transA": flags, "transB": flags, "alpha": factors, "beta": factors}),
    ),
    st.builds(
        node, st.sampled_from(["Reshape", "Squeeze", "Unsqueeze"]), st.just("."), st.sampled_from(sorted(INTEGERS))
    ),
    st.builds(node, st.sampled_from(["Transpose", "Transpose", "Flatten", "Neg", "Identity"])),
)


@settings(max_examples=1500)
@given(
    st.lists(NODES, max_size=3),
    st.lists(NODES, max_size=2),
    st.sampled_from([("batch", 2), (2, 2), (3, 2), (3, 1), (1, 2)]),
)
def test_a_graph_is_refused_or_read_as_the_reference_runs_it(before, after, shape):
    model = model_of([*before, node("Tanh"), *after], shape)
    x = np.random.default_rng(1).normal(size=[5 if size == "batch" else size for size in shape])
    try:
        network = from_onnx(model)
    except InputError:
        return
    try:
        y = reference(model, x).ravel()
    except (ValueError, TypeError, RuntimeError):
        return  # not valid ONNX, so it has no meaning to get wrong
    ours = network(x).reshape(len(x), -1)
    assert any(np.allclose(y, layout.ravel(), atol=1e-12) for layout in (ours, ours.T))


@pytest.mark.parametrize(
    "middle",
    [
        *(node(op) for op in ("Sigmoid", "Relu", "Atan", "Softplus", "Softsign", "Elu", "LeakyRelu", "HardSigmoid")),
        node("Clip", ".", "", "c"),
        node("Clip", ".", "c"),
        node("LeakyRelu", alpha=0.3),
        node("Gelu", approximate="tanh"),
    ],
    ids=str,
)
def test_activations(middle, points):
    model = model_of([PLAIN[0], middle, *PLAIN[2:]])
    np.testing.assert_allclose(from_onnx(model)(3 * points), reference(model, 3 * points)[:, 0], atol=1e-12)


def test_weights_on_the_left_of_transposed_points(points):
    nodes = [node("Transpose"), node("MatMul", "c32", "."), node("Sub", "c31", "."), node("Tanh")]
    model = model_of([*nodes, node("Gemm", ".", "c32", "c2", transA=1, alpha=0.5, beta=3.0)])
    np.testing.assert_allclose(from_onnx(model)(points), reference(model, points), atol=1e-13)


def test_a_cast_rounds_a_constant_but_not_the_data():
    model = model_of([node("Cast", to=1), node("MatMul", ".", "w"), node("Tanh"), node("MatMul", ".", "c31")])
    model.graph.initializer.append(onnx.numpy_helper.from_array(CONSTANTS["c23"], "wide"))
    model.graph.node.insert(0, helper.make_node("Cast", ["wide"], ["w"], to=1))
    assert (from_onnx(model).weights == CONSTANTS["c23"].astype(np.float32).T).all()


@pytest.mark.parametrize(
    "bad",
    [
        node("Softmax"),
        node("Sigmoid"),
        node("Cast", to=7),
        node("Cast", to=10),
        node("Mul", ".", "."),
        node("Add", ".", "v1"),
        node("Div", "c", "."),
        node("Add", ".", "c31"),
        node("Add", ".", "c3", broadcast=1),
        node("Identity", domain="other"),
        node("MatMul", "c33", "."),
    ],
    ids=str,
)
def test_the_first_node_that_cannot_be_taken_is_named(bad):
    with pytest.raises(InputError, match=rf"node 2 \('{bad[0]}'"):
        from_onnx(model_of([*PLAIN[:2], bad, node("Softmax")]))


def test_external_data_is_not_read(tmp_path):
    onnx.save(model_of(PLAIN), tmp_path / "net.onnx", save_as_external_data=True, size_threshold=0)
    with pytest.raises(InputError, match="another file"):
        from_onnx(tmp_path / "net.onnx")


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("constructive.limits.FILE_SIZE", 50)
    with pytest.raises(InputError, match="limit"):
        from_onnx(model_of(PLAIN).SerializeToString())


RICH = [
    node("Cast", to=11),
    node("Reshape", ".", "pairs"),
    *PLAIN,
    node("Transpose", perm=[1, 0]),
    node("Flatten", axis=0),
]


@settings(max_examples=1000)
@given(st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 255)), max_size=4), st.none() | st.integers(0, 600))
def test_damaged_bytes_give_a_network_or_input_error(edits, length):
    data = bytearray(model_of(RICH).SerializeToString())
    for place, byte in edits:
        data[place % len(data)] = byte
    with contextlib.suppress(InputError):
        assert from_onnx(bytes(data[:length])).neurons > 0


@settings(max_examples=500)
@given(st.data())
def test_damaged_fields_give_a_network_or_input_error(data):
    model = model_of(RICH)
    sizes = st.lists(st.integers(-2, 4) | st.sampled_from([2**31 - 1, 2**62]), max_size=4)
    part = data.draw(st.sampled_from([*model.graph.node, *model.graph.initializer]))
    if isinstance(part, onnx.TensorProto):
        part.dims[:] = data.draw(sizes | st.just(list(part.dims)))
        part.data_type = data.draw(st.integers(0, 30) | st.just(part.data_type))
    else:
        part.op_type = data.draw(
            st.sampled_from(
                [part.op_type, "Constant", "Clip", "Squeeze", "Gemm", "Elu", "Shape", "Gather", "Slice", "Concat"]
            )
        )
        part.input[:] = data.draw(st.lists(st.sampled_from(["", "v0", "v2", "c3", "c32", "pairs"]), max_size=4))
        del part.attribute[:]
        name = data.draw(st.sampled_from(["value", "value_ints", "axes", "axis", "perm", "alpha", "to", "min"]))
        value = data.draw(
            st.none() | st.floats(width=32) | st.integers(-9, 9) | st.text(max_size=2) | sizes.filter(len)
        )
        part.attribute.extend([] if value is None else [helper.make_attribute(name, value)])
    with contextlib.suppress(InputError):
        assert from_onnx(model).neurons > 0


def test_the_defaults_of_attributes_are_those_of_the_specification():
    checked = 0
    for schema in onnx.defs.get_all_schemas():
        for name, ours in _OPERATORS.get(schema.name, (0, {}))[1].items():
            if name in schema.attributes and (default := schema.attributes[name].default_value).name:
                assert onnx.helper.get_attribute_value(default) == ours, (schema.name, name)
                checked += 1
    assert checked >= 14
