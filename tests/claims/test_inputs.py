import collections
import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
import torch

import constructive as cn
from constructive import theory
from constructive.learn import Group, symmetrise

F, XY, YX = "x + 10*y^2", {"x": (0, 1), "y": (0, 2)}, {"y": (0, 2), "x": (0, 1)}
x, y, t = sympy.symbols("x y t")


@pytest.fixture(scope="module")
def cert():
    return cn.approximate(F, 0.01, XY)


@pytest.mark.parametrize(
    ("points", "shape"),
    [
        (pd.DataFrame({"y": [0.9], "x": [0.2]}), (1,)),
        (pd.DataFrame({"note": ["a"], " y": [0.9], "x": [0.2]}), (1,)),
        (pd.DataFrame([[0.2, 0.9]]), (1,)),
        (pd.Series({"y": 0.9, "x": 0.2}), ()),
        (pd.Series([0.2, 0.9]), ()),
        ([pd.Series({"y": 0.9, "x": 0.2}), {"x": 0.2, "y": 0.9}], (2,)),
        ({y: [0.9] * 3, x: 0.2}, (3,)),
        (np.array([(0.9, 0.2)], [("y", float), ("x", float)]), (1,)),
        (np.array([(0.9, 0.2)], [("y", float), ("x", float)])[0], ()),
        (collections.namedtuple("Point", "y x")(0.9, 0.2), ()),
        (torch.tensor([[0.2, 0.9]], requires_grad=True), (1,)),
        (list(torch.tensor([0.2, 0.9], requires_grad=True)), ()),
    ],
)
def test_points_are_read_by_name(cert, points, shape):
    for function in (cert, cert.network, pickle.loads(pickle.dumps(cert.network)), cert.network.without_offset()):
        assert np.shape(function(points)) == shape
        assert function(points) == pytest.approx(8.3, abs=0.01)


@pytest.mark.parametrize(
    ("points", "said"),
    [
        (pd.DataFrame({"x": [0.2], "Y": [0.9]}), "no label y"),
        (pd.Series({"a": 0.2, "b": 0.9}), "no label x"),
        (pd.DataFrame([[0, 0, 1]], columns=["x", "y", "y"]), "more than one label y"),
        ({"x": [0, 1], "y": [0, 1, 1]}, "one shape"),
    ],
)
def test_wrong_labels_are_named(cert, points, said):
    with pytest.raises(cn.InputError, match=said):
        cert(points)


def test_one_input_takes_a_column_or_its_label():
    frame = pd.DataFrame({"s": [9.0, 9.0], "t": [0.25, 0.5]}, index=["first", "second"])
    for function in (cn.approximate("t^2", 1e-3), cn.best_polynomial("t^2", 2)):
        assert function(frame) == pytest.approx([0.0625, 0.25], abs=1e-3) == function(frame["t"])
        assert function(frame.loc["second"]) == pytest.approx(0.25, abs=1e-3)


def test_a_network_without_names_takes_columns_as_they_stand():
    network = cn.Network(torch.tensor([[1.0, 0.0]], requires_grad=True), [0], torch.ones(1).bfloat16(), 0, "t")
    assert network(pd.DataFrame({"y": [3], "x": [4]})) == 3
    with pytest.raises(cn.InputError, match="no names"):
        network({"x": 1, "y": 2})
    with pytest.raises(cn.InputError, match="2 different names"):
        network.named(["x", "x"])


def test_a_certificate_and_its_network_keep_their_names_on_a_domain_in_another_order(cert):
    for g in (cert, cert.network, cert.check().network):
        verdict = cn.verify(F, g, 0.011, YX)
        assert verdict.status == "proved"
        assert verdict.certificate([0.9, 0.2]) == pytest.approx(8.3, abs=0.01)
        assert theory.sup_distance(g, F, YX, rtol=0.01) < 0.011
    swapped = verdict.certificate
    assert cn.verify(F, swapped.network, 0.011).status == "proved"
    assert theory.sup_distance(cert, swapped, atol=1e-3) <= 1e-3
    assert cn.sup_norm(cert, {"y": (0, 0), "x": (0, 1)}) < 1.01
    for expression in (swapped.to_sympy(), swapped.network.to_sympy(), swapped.network.to_sympy([x, y])):
        assert float(expression.subs({x: 0.2, y: 0.9})) == pytest.approx(8.3, abs=0.01)


def test_sums_and_products_go_by_name(cert):
    other = cn.approximate("y", 0.01, YX)
    both = theory.combine((1, cert), (2, other))
    assert both.check().status == "proved"
    for total in (both, theory.combine((2, other.network), (1, cert.network))):
        assert total({"x": 0.2, "y": 0.9}) == pytest.approx(10.1, abs=0.03)
    bump = cn.RBFNetwork([[0.0, 1.0]], [[1.0, 2.0]], [1.0])
    f, g, point = bump.named([x, y]), bump.named([y, x]), {"x": 0.2, "y": 0.9}
    assert theory.multiply(f, g)(point) == pytest.approx(f(point) * g(point))
    assert symmetrise(g, Group.permutations(2)).names == ("y", "x")


def test_other_names_go_by_position_unless_that_is_ambiguous(cert):
    assert cn.verify("a + 10*b^2", cert, 0.011, {"a": (0, 1), "b": (0, 2)}).status == "proved"
    assert cn.verify(lambda b, a: b + 10 * a**2, cert.network, 0.011).status == "proved"
    with pytest.raises(cn.InputError, match="only some of the names agree"):
        cn.verify("y + z", cert, 1, {"y": (0, 1), "z": (0, 1)})
    with pytest.raises(cn.InputError, match="give a domain"):
        cn.verify("b + 10*a^2", cert.network, 1)


def test_names_that_differ_in_case_go_by_position_only_if_they_are_in_their_places():
    first = cn.Network([[1.0, 0.0]], [0.0], [1.0], activation="ramp")
    box = {"t": (0, 1), "x": (0, 1)}
    assert cn.verify("t", first.named(["T", "X"]), 0.01, box).status == "proved"
    assert cn.verify("T", first.named(["T", "t"]), 0.01, {"T": (0, 1), "u": (0, 1)}).status == "proved"
    for f, network in [("t", first.named(["X", "T"])), ("t", first.named(["X", "time"])), (lambda X, T: X, first)]:
        with pytest.raises(cn.InputError, match="differ only in case"):
            cn.verify(f, network, 0.01, box)


def test_an_estimator_hands_the_names_of_its_columns_to_its_network():
    frame = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["y", "x"])
    model = cn.RBFRegressor(20).fit(frame, frame["x"] - 2 * frame["y"])
    assert cn.verify("x - 2*y", model.network_, 0.1, {"x": (0, 1), "y": (0, 1)}).status == "proved"
    assert model.network_(frame[["x", "y"]]) == pytest.approx(model.predict(frame))
