"""A model is read as the function that ONNX's reference runs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx_models import CONSTANTS, INTEGERS, PLAIN, helper, model_of, node, onnx, reference

import constructive as cn
from constructive import theory
from constructive.claims.rounding import as_computed
from constructive.errors import InputError
from constructive.exchange import from_onnx
from constructive.formula.tree import walk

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


def test_a_square_may_err_by_a_last_place():
    """onnxruntime calls `pow` for a vector of exponents, and that is not always rounded to nearest."""
    model = model_of([node("Pow", ".", "twos")])
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(2, 2.0), "twos"))
    network = from_onnx(model)
    assert network([[3.0, -0.5]]).tolist() == [[9.0, 0.25]]
    nodes = walk(as_computed(network.graph(["x", "y"]), "float64"))
    assert sum(part.value.relative for part in nodes if part.op == "computed") >= 2.0**-52


def test_the_entries_of_several_input_tensors_go_by_name():
    text = """<ir_version: 8, opset_import: ["": 13]> g(double[N, 2] x, double[N, 1] u) => (double[N, 2] y) {
        y = Sub(x, u)
    }"""
    model = onnx.parser.parse_model(text)
    assert from_onnx(model).names == ("x[0]", "x[1]", "u")
    domain = {"u": (0, 1), "x[0]": (0, 1), "x[1]": (0, 1)}
    for ranges in (domain, None):
        assert cn.verify(["x[0] - u", "x[1] - u"], model, 1e-9, ranges).status == "proved"
    with pytest.raises(cn.InputError, match="only some of the names agree"):
        cn.verify(["a - u", "b - u"], model, 1e-9, dict.fromkeys("uab", (0, 1)))
