import contextlib
import io
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive.claims.network import Network, RBFNetwork
from constructive.errors import InputError
from constructive.exchange import from_npz, read_model

ARRAYS = {"weights": np.arange(6.0).reshape(2, 3).T, "biases": [1, 2, 3], "coefficients": np.float32([0.1, 2, 3])}


def packed(members, method=zipfile.ZIP_STORED):
    """An archive with a fixed date, from arrays or from the raw bytes of members."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, value in members.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), value if isinstance(value, bytes) else npy(value), method)
    return stream.getvalue()


def npy(value):
    np.save(stream := io.BytesIO(), value)
    return stream.getvalue()


def test_both_kinds_of_network(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", **ARRAYS, offset=0.5, activation="max(0, t)")
    assert read_model(tmp_path / "a.npz") == Network(**ARRAYS, offset=0.5, activation="max(0, t)")
    gaussians = {"centres": [[0.0]], "widths": [[2.0]], "coefficients": [[1.0], [2.0]]}
    assert from_npz(packed(gaussians)) == RBFNetwork(**gaussians, offset=[0, 0])


def test_nothing_is_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    with pytest.raises(InputError, match="real numbers"):
        from_npz(packed(ARRAYS | {"biases": np.array([Trap()] * 3)}))
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ofset": 1.0}, "ofset"),
        ({"biases": [1, 2, 2**53 + 1]}, "exactly"),
        ({"biases": [1j, 2, 3]}, "real numbers"),
        ({"activation": "__import__('os')"}, "activation"),
        ({"biases": npy([1.0]).replace(b"(1,), }" + b" " * 12, b"(9999999999999,), }")}, "damaged"),
    ],
)
def test_refusals_name_the_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        from_npz(packed(ARRAYS | change))


def test_an_archive_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("constructive.limits.FILE_SIZE", 10_000)
    with pytest.raises(InputError, match="limit"):
        from_npz(packed(ARRAYS | {"biases": np.zeros(10_000)}, zipfile.ZIP_DEFLATED))


@settings(max_examples=1500)
@given(
    st.sampled_from([None, None, "weights", "activation"]),
    st.sampled_from([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]),
    st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 255) | st.sampled_from(b"0(),'-OUSV[")), max_size=4),
)
def test_damage_gives_a_network_or_input_error(member, method, edits):
    """The archive itself is damaged, or one member of it under a correct checksum."""
    members = ARRAYS | {"activation": "tanh"}
    data = bytearray(npy(members[member]) if member else packed(members, method))
    for place, byte in edits:
        data[place % (80 if member else len(data))] = byte
    with contextlib.suppress(InputError):
        assert from_npz(packed(members | {member: bytes(data)}, method) if member else bytes(data)).neurons == 3
