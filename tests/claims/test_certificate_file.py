import contextlib
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import constructive as cn
from constructive.claims.certificate_file import decode, encode
from constructive.claims.claim import Approximation
from constructive.claims.problem import Problem

FIXTURES = Path(__file__).parents[1] / "fixtures"
KINDS = [
    "compact",
    "staircase",
    "rbf",
    "outputs",
    "where",
    "limits",
    "float32",
    "exact",
    "constant",
    "tanh",
    "atan",
    "erf",
    "ramp",
    "softsign",
    "format1-products",
    "format1-words",
    "format1-activation",
]
FORMAT_2 = ["format2-layer", "format2-gaussians", "format2-deep", "format2-proposition", "format2-named"]
TEXT = (FIXTURES / "outputs.json").read_text(encoding="utf-8")
CONTENT = json.loads(TEXT)


def edited(**changes):
    return json.dumps(CONTENT | changes).encode()


@pytest.mark.parametrize("kind", KINDS + FORMAT_2)
def test_every_kind_of_certificate_opens_checks_and_saves(kind, tmp_path):
    """These files are never written again: each later version must open them as they are."""
    certificate = cn.load(FIXTURES / f"{kind}.json")
    assert certificate.check().status == "proved"
    certificate.save(tmp_path / "again.json")
    again = cn.load(tmp_path / "again.json")
    assert (again, again.splits) == (certificate, certificate.splits)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=4, max_size=4))
def test_weights_come_back_bit_for_bit_through_any_json_library(numbers):
    w, b, c, offset = numbers
    claim = Approximation(Problem.of("x"), cn.Network([[w]], [b], [c], offset), (Fraction(1, 3),), (0.1,), "exact")
    data = encode(claim, [-1])
    for written in (data, json.dumps(json.loads(data)).encode()):
        found, _ = decode(written)
        arrays = found.network.weights, found.network.biases, found.network.coefficients, found.network.offset
        assert found == claim
        assert b"".join(array.tobytes() for array in arrays) == np.array(numbers).tobytes()


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        json.dumps(CONTENT, indent="\t").encode(),
        json.dumps(CONTENT, sort_keys=True, separators=(",", ":")).encode(),
        edited(format=1.0),
    ],
    ids=["mark", "utf-16", "crlf", "tabs", "sorted", "point"],
)
def test_an_editors_copy_is_the_same_claim(data):
    assert decode(data) == decode(TEXT.encode())
    assert decode(data)[0].problem.domain.names == ("θ", "r")


def test_requirements_come_back_from_a_file_that_ends_its_last_line():
    data = encode(decode(edited(format=2, require=["G[0] < 9"]))[0], ())
    assert decode(data)[0].require == ("G[0] < 9",) and data.endswith(b"}\n")


@pytest.mark.parametrize("empty", [b"[]", b"{}"])
def test_more_containers_than_a_network_could_have_are_refused_unread(empty, monkeypatch):
    monkeypatch.setattr("constructive.limits.NEURONS", 3)
    with pytest.raises(cn.InputError, match="more arrays"):
        decode(b"[" + b",".join([empty] * 9) + b"]")


def test_eps_is_the_decimal_in_the_file():
    data = edited(eps="?").replace(b'"?"', b"0.10000000000000000000001")
    assert decode(data)[0].eps == (Fraction("0.10000000000000000000001"),) * 2


def test_only_the_claim_is_needed():
    needed = {key: CONTENT[key] for key in ("format", "function", "domain", "eps", "bound", "network")}
    assert decode(json.dumps(needed).encode())[0] == decode(TEXT.encode())[0]


@pytest.mark.parametrize("grid", [None, "grid", [], [7], [0] * 999, [-1, -1], [10**30], [0.5]], ids=str)
def test_a_false_grid_changes_nothing(grid):
    assert cn.Certificate(*decode(edited(grid=grid))).check().status == "proved"


def test_the_record_of_limits_is_derived_again():
    false = [{"of": "x", "at": "x = 0", "value": "7"}]
    assert cn.Certificate(*decode(edited(limits=false))).limits == []


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"", "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (TEXT.encode()[:200], "not JSON"),
        (TEXT.encode() + TEXT.encode(), "not JSON"),
        (b"[" * 100_000, "nested"),
        (b"[" + b"[]," * 3_000_000, "limit"),
        (b"[1]", "object"),
        (b'{"format": 3}', "format 3"),
        (b'{"format": 1}', "missing required field"),
        (TEXT.replace('"eps"', '"eps": 9, "eps"').encode(), "'eps' is repeated"),
        (TEXT.replace('"eps"', '"\\u0065ps": 9, "eps"').encode(), "'eps' is repeated"),
        (TEXT.replace('"offset"', '"offset": 9, "offset"').encode(), "'offset' is repeated"),
        (TEXT.replace('"r": [', '"r": ["0", "9"], "r": [').encode(), "'r' is repeated"),
        (edited(Bound=1e-9), "unknown field `Bound`"),
        (edited(format=True), "format"),
        (edited(format=1.5), "format"),
        (edited(network=CONTENT["network"] | {"scale": 2}), "unknown field `scale`"),
        (edited(network=CONTENT["network"] | {"centres": []}), "weights and biases"),
        (edited(network=CONTENT["network"] | {"offset": [float("nan"), 0]}), "NaN"),
        (edited(network=CONTENT["network"] | {"offset": [True, 0]}), "offset"),
        (edited(inputs=["r"]), "inputs"),
        (edited(function="r"), "outputs"),
        (edited(bound=1), "not between 0 and eps"),
        (edited(bound=-1), "not between 0 and eps"),
        (edited(eps=[1]), "each of the 2 outputs"),
        (edited(eps={}), "eps"),
        (edited(arithmetic="float16"), "arithmetic"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_or_two_faced_file_is_refused(data, said):
    with pytest.raises(cn.InputError, match=said):
        decode(data)


def places(value):
    """Each container of a JSON value with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(2, len(value))):
            yield value, key
            yield from places(value[key])


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(["x", "t"]),
    lambda parts: st.lists(parts, max_size=3) | st.dictionaries(st.text(max_size=2), parts, max_size=2),
    max_leaves=4,
)


@settings(max_examples=800)
@given(st.sampled_from(["outputs", "rbf", "where", "constant", *FORMAT_2]), st.integers(0, 999), VALUES, st.booleans())
def test_any_changed_value_gives_a_refusal_or_a_claim_that_saves(kind, place, value, remove):
    content = json.loads((FIXTURES / f"{kind}.json").read_bytes())
    found = list(places(content))
    container, key = found[place % len(found)]
    container[key] = value
    if remove:
        del container[key]
    try:
        claim, splits = decode(json.dumps(content).encode())
    except cn.InputError:
        return
    assert decode(encode(claim, splits))[0] == claim


@settings(max_examples=800)
@given(st.integers(0, len(TEXT)), st.integers(0, 5), st.binary(max_size=4) | st.text('"[]{},:-e9\\ud8').map(str.encode))
def test_any_changed_bytes_give_a_refusal_or_a_claim(start, length, patch):
    data = TEXT.encode()
    with contextlib.suppress(cn.InputError):
        assert isinstance(decode(data[:start] + patch + data[start + length :])[0], Approximation)


def test_format_1_keeps_the_meaning_that_it_was_proved_for():
    products, words, activation = (cn.load(FIXTURES / f"{kind}.json") for kind in KINDS[-3:])
    assert products.function == "x*0 + x*2 + 1*e - 3*x + e^(-0.5)*x^2 + sqrt(x)*(1 - x)"
    assert products.domain["x"] == ("1*e - 2", "0.5^(-0.5)*2^2/5")
    assert (words.function, words.domain.names) == ("1.5*and_ - x", ("and_", "x"))
    assert words.domain.where == ("0.25 <= x*and_*x <= 0.5", "0.1 <= x and x >= and_")
    assert activation.network.activation == "t*1/(1 + abs(t*1))"


def test_only_format_2_has_strict_inequalities():
    old, new = (decode(edited(format=number, where=["r < 1"]))[0] for number in (1, 2))
    assert (old.problem.domain.where, new.problem.domain.where) == (("r <= 1",), ("r < 1",))
    assert json.loads(encode(old, ()))["format"] == 2
    assert decode(encode(new, ()))[0] == new


@pytest.mark.parametrize("text", ["1/2r", "e^2r", "√2r", "|2|r|-1|", "log(r, 2)", "q", "r +", "r 2", "(" * 999])
def test_what_format_1_could_not_mean_is_refused(text):
    with pytest.raises(cn.InputError, match="format 1"):
        decode(edited(function=[text, "r"]))
