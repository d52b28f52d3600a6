import contextlib
import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import constructive as cn
from constructive import theory
from constructive.errors import InputError
from constructive.exchange import from_onnx, read_model, to_onnx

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
        node("ReduceSum"),
        node("ReduceMean", ".", "first"),
        node("Gather", ".", "first"),
        node("Slice", ".", "first", "second"),
        node("Concat", ".", ".", axis=0),
        node("Reshape", ".", "rows"),
        node("QuantizeLinear", ".", "c"),
        node("Cast", to=7),
        node("Cast", to=10),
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
        assert from_onnx(bytes(data[:length])).outputs > 0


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
        assert from_onnx(model).outputs > 0


def random_graph(rng):
    """A graph of branches on tensors of shape (batch, width), all of it valid."""
    nodes, stored, widths = [], [], {"v0": 2}

    def fixed(values):
        stored.append(onnx.numpy_helper.from_array(np.asarray(values), f"c{len(stored)}"))
        return stored[-1].name

    def emit(op, *inputs, outputs=1, **attributes):
        nodes.append(helper.make_node(op, inputs, [f"n{len(nodes)}_{k}" for k in range(outputs)], **attributes))
        return nodes[-1].output[-1]

    def normal(*shape):
        return fixed(rng.normal(size=shape))

    def step(x, n):
        m = int(rng.integers(1, 5))
        y = str(rng.choice([name for name, width in widths.items() if width in (1, n)]))
        other, z = str(rng.choice([y, normal(n), normal()])), str(rng.choice(list(widths)))
        pair = rng.permutation([x, other]).tolist()
        start, end, stride = *rng.integers(-6, 6, 2).tolist(), int(rng.choice([1, 2, -1]))
        count = len(range(n)[max(start, -n) : end : stride])
        unary = ["Relu", "Tanh", "Sigmoid", "Sin", "Abs", "Neg", "Softplus", "Elu", "Selu", "Mish", "HardSwish"]
        options = {"alpha": float(rng.choice([1, 0.5])), "beta": float(rng.choice([1, 0, -2]))}
        choices = [
            lambda: (emit(str(rng.choice(unary)), x), n),
            lambda: (emit(str(rng.choice(["Add", "Sub", "Mul", "Min", "Max"])), *pair), n),
            lambda: (emit(str(rng.choice(["Sum", "Mean", "Max"])), x, y, other), n),
            lambda: (emit("Div", pair[0], emit("Add", emit("Abs", pair[1]), fixed(0.7))), n),
            lambda: (emit("Pow", emit("Tanh", x), fixed(float(m))), n),
            lambda: (emit("MatMul", x, normal(n, m)), m),
            lambda: (emit("Gemm", x, normal(n, n), other, transB=m % 2, **options), n),
            lambda: (emit("Concat", x, z, axis=-1), n + widths[z]),
            lambda: (emit("Gather", x, fixed(rng.integers(-n, n, m)), axis=1), m),
            lambda: (emit("Slice", x, *(fixed([v]) for v in (max(start, -n), end, 1, stride))), count),
            lambda: (emit("Split", x, fixed([n // 2, n - n // 2]), axis=1, outputs=2), n - n // 2),
            lambda: (emit(str(rng.choice(["ReduceSum", "ReduceMean"])), x, fixed([-1])), 1),
            lambda: (emit("PRelu", x, normal(n)), n),
            lambda: (emit("BatchNormalization", x, *(normal(n) for _ in "sbm"), fixed(rng.uniform(1, 2, n))), n),
            lambda: (emit("Transpose", emit("MatMul", normal(m, n), emit("Transpose", x))), m),
            lambda: (emit("Flatten", emit("Mul", emit("Unsqueeze", x, fixed([1])), normal(2, 1))), 2 * n),
        ]
        return choices[rng.integers(len(choices))]()

    for _ in range(10):
        name, width = step(*list(widths.items())[-rng.integers(1, min(3, len(widths)) + 1)])
        if 0 < width <= 12:
            widths[name] = width
    last = emit("Concat", *widths, axis=1)
    shape = ["batch" if rng.random() < 0.5 else 4, 2]
    ends = [[helper.make_tensor_value_info(*end)] for end in (("v0", 11, shape), (last, 11, None))]
    return helper.make_model(helper.make_graph(nodes, "g", *ends, stored), opset_imports=[helper.make_opsetid("", 20)])


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_are_read_as_the_reference_runs_them(seed, points):
    rng = np.random.default_rng(seed)
    for _ in range(50):
        model, x = random_graph(rng), points[:4]
        np.testing.assert_allclose(from_onnx(model)(x), reference(model, x), atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize(
    ("opset", "nodes", "expected"),
    [
        (9, [node("Slice", starts=[1], ends=[2], axes=[1])], lambda x: x[:, 1]),
        (9, [node("Clip", max=0.5)], lambda x: np.minimum(x, 0.5)),
        (11, [node("ReduceSum", axes=[1], keepdims=0)], lambda x: x.sum(1)),
        (13, [node("Slice", ".", "first", "far")], lambda x: x),
        (13, [node("Slice", ".", "second", "far", "second")], lambda x: x[:, 1]),
        (13, [node("Shape"), node("Cast", to=7), node("Reshape", "v0", ".")], lambda x: x),
        (24, [node("Cast", to=11, round_mode="up")], lambda x: x),
        (24, [node("Swish", alpha=2.0)], lambda x: x / (1 + np.exp(-2 * x))),
    ],
)
def test_each_opset_has_its_own_forms(opset, nodes, expected, points):
    if opset > onnx.defs.onnx_opset_version():
        pytest.skip("this onnx is too old")
    np.testing.assert_allclose(from_onnx(model_of(nodes, opset=opset))(points), expected(points), atol=1e-15)


def test_the_least_precise_type_counts():
    assert from_onnx(model_of(PLAIN)).computes_in == "float64"
    assert from_onnx(model_of([*PLAIN, node("Cast", to=1), node("Cast", to=11)])).computes_in == "float32"
    with pytest.raises(InputError, match="float16"):
        from_onnx(model_of([*PLAIN, node("Cast", to=10)]))


@pytest.fixture
def in_two_files(tmp_path):
    """The path of a model with a data file, after these facts about its weights were changed."""

    def in_two_files(**facts):
        path = tmp_path / "folder" / "net.onnx"
        path.parent.mkdir()
        onnx.save(model_of(PLAIN), path, save_as_external_data=True, size_threshold=0, location="net.onnx.data")
        (tmp_path / "outside").write_bytes(path.with_name("net.onnx.data").read_bytes())
        path.with_name("link").symlink_to(tmp_path / "outside")
        model = onnx.load(path, load_external_data=False)
        for entry in (entry for tensor in model.graph.initializer for entry in tensor.external_data):
            entry.value = facts.get(entry.key, entry.value).format(folder=path.parent)
        path.write_bytes(model.SerializeToString())
        return path

    return in_two_files


def test_weights_in_a_data_file_of_the_folder(in_two_files):
    path = in_two_files()
    assert from_onnx(path) == from_onnx(model_of(PLAIN))
    with pytest.raises(InputError, match="give the model's path"):
        from_onnx(path.read_bytes())


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        *(
            ({"location": name}, "model's folder, or leads out")
            for name in ("../outside", "link", "{folder}/net.onnx.data")
        ),
        ({"location": "gone.data"}, "'gone.data' is missing"),
        *(({key: value}, "offset and length") for key in ("offset", "length") for value in ("-8", "9" * 15)),
    ],
)
def test_no_other_bytes_are_read(facts, cause, in_two_files):
    with pytest.raises(InputError, match=cause):
        from_onnx(in_two_files(**facts))


@pytest.mark.parametrize(
    "nodes",
    [[node("Concat", ".", ".", axis=1)] * 40, [node("Tanh")] * 20_000, [node("Tanh")] * 4_001],
    ids=["width", "nodes", "operations"],
)
def test_a_graph_past_a_limit_is_refused(nodes):
    with pytest.raises(InputError, match="limit"):
        from_onnx(model_of(nodes))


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


def test_a_model_is_taken_wherever_a_network_is(tmp_path):
    model, path = model_of(PLAIN), tmp_path / "net.onnx"
    onnx.save(model, path)
    norm = cn.sup_norm(from_onnx(model))
    for given_as in (model, path, str(path), path.read_bytes()):
        assert cn.sup_norm(given_as) == norm
        assert abs(theory.sup_distance("0", given_as).upper - norm.upper) < 1e-4
    with pytest.raises(InputError, match="not int"):
        cn.verify("x", 3)
    with pytest.raises(InputError, match="Pickles"):
        cn.verify("x", tmp_path / "net.pt")


def test_batch_normalisation_is_covered_in_both_orders():
    """The centre is far larger than the result, so x·s + (bias − centre·s) cancels."""
    stored = {"s": [1.1], "b": [0.0], "m": [1000.3], "v": [0.7]}
    model = model_of([node("BatchNormalization", ".", *stored, epsilon=0.0)], ("batch", 1))
    model.graph.input[0].type.tensor_type.elem_type = 1
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.float32(v), k) for k, v in stored.items())
    network, x = from_onnx(model), np.linspace(1000, 1001, 9999, dtype=np.float32)
    s, _, m, v = (np.float32(value[0]) for value in stored.values())
    seen = np.abs(x * (s / np.sqrt(v)) - m * (s / np.sqrt(v)) - network(x.astype(float))).max()
    f, domain = str(network.formulas(["x"])[0]), {"x": (1000, 1001)}
    assert cn.verify(f, model, seen, domain, timeout=0.5).status != "proved"
    assert cn.verify(f, model, 100 * seen, domain).status == "proved"
