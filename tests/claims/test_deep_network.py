import numpy as np
import pytest

from constructive import InputError, limits
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.formula import vectors

HIDDEN = vectors.affine(vectors.stack(placeholders(2)), np.ones((4, 2)), np.zeros(4))
OUTPUT = vectors.affine(vectors.activated(HIDDEN, "tanh"), np.ones((3, 4)), np.zeros(3))


@pytest.mark.parametrize(
    ("limit", "count", "said"),
    [
        ("VARIABLES", 2, "2 inputs"),
        ("NODES", 4, "4 operations"),
        ("WEIGHTS", 20, "20 weights"),
        ("OUTPUTS", 3, "3 outputs"),
        ("WIDTH", 4, "4 values in one layer"),
    ],
)
def test_a_network_may_reach_each_limit_but_not_pass_it(limit, count, said, monkeypatch):
    monkeypatch.setattr(limits, limit, count)
    assert DeepNetwork(OUTPUT, 2).neurons == 4
    monkeypatch.setattr(limits, limit, count - 1)
    with pytest.raises(InputError, match=said):
        DeepNetwork(OUTPUT, 2)


def test_an_activation_is_read_when_the_network_is_made():
    with pytest.raises(InputError, match="activation"):
        DeepNetwork(vectors.activated(HIDDEN, "swish"), 2)
