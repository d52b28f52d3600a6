"""Models that are damaged, too large, or name bytes outside their folder."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx_models import PLAIN, helper, model_of, node, onnx

from constructive.errors import InputError
from constructive.exchange import from_onnx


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
