import numpy as np
import pytest
import sympy as sp
from scipy.interpolate import PPoly

import constructive as cn
from constructive.api.adapters.requirements import requirements_of
from constructive.runtime.budget import NEVER

x = sp.Symbol("x")
# Each is x up to 3/2 and -10 from there on, so G <= f(x + 1) cannot hold on [0, 1].
DROPS = [
    lambda x: np.where(x < 1.5, x, -10),
    sp.Piecewise((x, x < 1.5), (-10, True)),
    PPoly([[1.0, 0.0], [0.0, -10.0]], [0, 1.5, 3]),
]
LINE = cn.Domain({"x": (0, 1)})
SLICE = cn.Domain({"x": (0, 0), "y": (0, 1)})
TRIANGLE = cn.Domain({"x": (0, 1), "y": (0, 1)}, "x + y <= 1")


@pytest.mark.parametrize("f", DROPS)
def test_a_requirement_cannot_reach_a_piece_that_was_left_out(f):
    with pytest.raises(cn.InputError, match="may use f outside"):
        cn.approximate(f, 0.1, LINE, require="G <= f(x + 1)")


def test_text_keeps_its_pieces_beyond_the_domain():
    with pytest.raises(cn.InputError, match="f itself breaks"):
        cn.approximate("where(x < 1.5, x, -10)", 0.1, require="G <= f(x + 1)")


@pytest.mark.parametrize(
    ("text", "domain"),
    [("G < f(-x)", LINE), ("G < f(G)", LINE), ("G(f(2)) < 1", LINE), ("diff(G - f, y, x) < 1", SLICE)],
)
def test_f_is_refused_wherever_it_may_leave_the_box(text, domain):
    with pytest.raises(cn.InputError, match="may use f outside"):
        requirements_of(text, np.sin, domain, NEVER)


@pytest.mark.parametrize(
    ("text", "domain"),
    [
        ("f(1 - x) < G(x + 1) < f(0) + f(x^2) + diff(f, x)", LINE),
        ("G < f(-x) + f(pi)", cn.Domain({"x": ("-pi", "pi")})),
        ("diff(G, x) < diff(f, y)", SLICE),
        ("G < f(x + y, 0)", TRIANGLE),
    ],
)
def test_f_may_be_called_anywhere_in_the_box(text, domain):
    assert requirements_of(text, np.sin, domain, NEVER) == (text,)
