import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy

from constructive import Domain, InputError, limits


def test_the_ends_are_exact_and_their_floats_are_the_nearest():
    domain = Domain({"y": (0.1, "pi/2"), "x": np.array([-1, 2])})
    assert dict(domain) == {"y": ("0.1", "pi/2"), "x": ("-1", "2")}
    assert domain.ends[0][0].value == Fraction(1, 10)
    assert (domain.low.tolist(), domain.high.tolist()) == ([0.1, -1], [math.pi / 2, 2])


def test_the_default_order_is_natural():
    assert Domain.unit(["x", "y", "z"], first=["z"]).names == ("z", "x", "y")
    assert Domain.unit(["y", "x10", "x2", "x"]).names == ("x", "x2", "x10", "y")


def test_order_and_inequalities_tell_domains_apart():
    domain = Domain({"x": (0, 1), "y": (0, 1)}, "x < y")
    assert domain.where == ("x < y",)
    assert domain == pickle.loads(pickle.dumps(domain)) == Domain({"x": ("0.0", 1), "y": (0, 1)}, ["y>x"])
    assert domain != Domain({"x": (0, 1), "y": (0, 1)}, "x <= y")
    assert domain != Domain({"y": (0, 1), "x": (0, 1)}, "x < y")
    assert domain != Domain({"x": (0, 1), "y": (0, 1)})
    assert domain.seems_to_hold(np.array([[0, 1], [1, 0], [0, 2]])).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("ranges", "said"),
    [
        ((0, 1), "must map"),
        ({}, "must map"),
        ({"x": 1}, "pair"),
        ({"x": "01"}, "pair"),
        ({"x": b"01"}, "pair"),
        ({"x": np.array(1)}, "pair"),
        ({"x": (0, 1, 2)}, "pair"),
        ({"x": (None, 1)}, "lower end of x"),
        ({"x": ("pi", 3)}, "reversed"),
        ({"x": ("0.10000000000000000001", 0.1)}, "reversed"),
        ({"x": (0, math.inf)}, "finite"),
        ({"x": (0, math.nan)}, "finite"),
        ({"x": (0, "1/0")}, "finite"),
        ({"x": (0, "sqrt(-1)")}, "real"),
        ({"x": (0, "exp(exp(exp(9)))")}, "finite"),
        ({"x": (0, "1e400")}, "1e300"),
        ({"x": (0, 10**5000)}, "limit"),
        ({"x": (0, "y")}, "constant"),
        ({"e": (0, 1)}, "cannot name"),
        ({"a b": (0, 1)}, "cannot name"),
        ({"x1": (0, 1), "x₁": (0, 1)}, "twice"),
        ({f"x{i}": (0, 1) for i in range(limits.VARIABLES + 1)}, "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_domain_is_refused_with_the_cause(ranges, said):
    with pytest.raises(InputError, match=said):
        Domain(ranges)


def test_strict_inequalities_are_known_as_such():
    domain = Domain({"x": (0, 1), "y": (0, 1)}, ["0 < x <= y", "y >= 0.5 and 1 > y"])
    assert [g in domain.strict for g in domain.constraints] == [True, False, False, True]
    assert Domain(domain, domain.where) == domain


def test_a_range_must_keep_to_what_its_symbol_assumes():
    x = sympy.Symbol("x", positive=True)
    assert Domain({x: (1, 2)}).names == ("x",)
    with pytest.raises(InputError, match="assumed to be nonnegative"):
        Domain({x: (-1, 2)})
