import dataclasses
import pickle
from fractions import Fraction

import mpmath
import oracle
import pytest

from constructive import InputError, Network, NotReached, inf_norm, rms_norm, sup_norm, verify
from constructive.api.enclosure import Enclosure
from constructive.api.norms import enclose_norm
from constructive.claims.problem import Problem
from constructive.formula import parse
from constructive.runtime.budget import Deadline
from constructive.runtime.multiprecision import fraction


def require_tight(found, value, rtol):
    low, high = fraction(found.lower._mpf_), fraction(found.upper._mpf_)
    assert oracle.within(oracle.value(parse(value), {}), low, high)
    assert high - low <= Fraction(rtol) * high


@pytest.mark.parametrize("rtol", [1e-6, 1e-25])
@pytest.mark.parametrize(
    ("norm", "f", "domain", "value"),
    [
        (sup_norm, "x*log(x)", None, "exp(-1)"),
        (sup_norm, "exp(x)", {"x": (0, 1000)}, "exp(1000)"),
        (sup_norm, "expm1(x) - x", {"x": (0, 1e-30)}, "expm1(1e-30) - 1e-30"),
        (inf_norm, "2 + sin(3*x)", {"x": (0, 2)}, "1"),
        (inf_norm, "-2 - sin(3*x)", {"x": (0, 2)}, "1"),
        (inf_norm, "(x - 0.3)^2 + 1e-40", None, "1e-40"),
        (inf_norm, "exp(-x)", {"x": (0, 800)}, "exp(-800)"),
        (rms_norm, "sin(2*pi*x)", None, "sqrt(1/2)"),
        (rms_norm, "x^(1/4)", None, "sqrt(2/3)"),
        (rms_norm, "1e-200*x*y", {"x": (0, 3), "y": (-1, 1)}, "1e-200"),
    ],
)
def test_known_norms(norm, f, domain, value, rtol):
    require_tight(norm(f, domain, rtol=rtol), value, rtol)


@pytest.mark.parametrize(
    ("f", "domain"),
    [("cos(x) - x", None), ("(x-0.3)^2", None), ("sin(x)", {"x": (1, "pi")}), ("1 - 2*exp(-1e12*(x-0.61)^2)", None)],
)
def test_a_proved_zero_is_exactly_zero(f, domain):
    assert inf_norm(f, domain) == Enclosure(0, 0)


def test_a_zero_outside_the_domain_does_not_count():
    require_tight(inf_norm("x", {"x": (-1, 1)}, where="x^2 >= 1/4"), "1/2", 1e-6)
    require_tight(inf_norm("x", {"x": (-1, 1)}, where="x >= 1e-20"), "1e-20", 1e-6)
    require_tight(inf_norm("x - 1/3", {"x": ("1/3 + 1e-30", 1)}), "1e-30", 1e-6)
    require_tight(sup_norm("x*y", where="x + y <= 1"), "1/4", 1e-6)


@pytest.mark.parametrize("rtol", [1e-6, 1e-20])
@pytest.mark.parametrize(
    ("kind", "value"), [("sup", "2 + tanh(1)"), ("inf", "2 - tanh(1)"), ("rms", "sqrt(5 - tanh(1))")]
)
def test_the_distance_to_a_network(kind, value, rtol):
    network = Network([[1.0]], [0.0], [1.0], 3.0, "tanh")
    for f in ("1", "5"):
        require_tight(enclose_norm(kind, Problem.of(f, {"x": (-1, 1)}), network, rtol, 0, Deadline()), value, rtol)


@pytest.mark.parametrize(
    ("norm", "value"), [(sup_norm, "2 + tanh(1)"), (inf_norm, "2 - tanh(1)"), (rms_norm, "sqrt(5 - tanh(1))")]
)
def test_the_norm_of_a_network_or_a_certificate(norm, value):
    network = Network([[1.0]], [0.0], [1.0], 2.0, "tanh")
    require_tight(norm(network, {"x": (-1, 1)}), value, 1e-6)
    require_tight(norm(verify("2", network, 1, {"t": (-1, 1)}).certificate), value, 1e-6)
    with pytest.raises(InputError, match="one output"):
        norm(Network([[1.0]], [0.0], [[1.0], [2.0]]))


def test_a_network_takes_the_default_domain_and_inequalities():
    require_tight(sup_norm(Network([[1, 1]], [0], [1], 0, "tanh")), "tanh(2)", 1e-6)
    require_tight(sup_norm(Network([[1]], [0], [1], 0, "tanh"), where="t <= 1/2"), "tanh(1/2)", 1e-6)


def test_an_absolute_tolerance_reaches_zero():
    for norm in (sup_norm, inf_norm, rms_norm):
        for atol in (1e-9, 1e-30):
            found = norm("cos(x + pi) + cos(x)", atol=atol)
            assert found.lower == 0 <= found.upper <= atol
    with pytest.raises(NotReached, match="atol"):
        sup_norm("cos(x + pi) + cos(x)", timeout=0.2)


def test_an_enclosure_keeps_its_bits_and_prints_outward():
    with mpmath.workprec(4):
        found = pickle.loads(pickle.dumps(inf_norm("1/3 + x^2", rtol=1e-30)))
        low, high = map(Fraction, str(found).strip("[]").split(", "))
        require_tight(rms_norm("x"), "sqrt(1/3)", 1e-6)
    require_tight(found, "1/3", 1e-30)
    assert low <= fraction(found.lower._mpf_) <= fraction(found.upper._mpf_) <= high <= low + Fraction(1, 10**29)
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.lower = 0


@pytest.mark.parametrize(
    ("f", "options", "word"),
    [
        ("x", {"rtol": -1}, "rtol"),
        ("x", {"atol": float("nan")}, "atol"),
        ("x", {"rtol": "small"}, "rtol"),
        ("x", {"rtol": 0}, "both"),
        (["x", "x"], {}, "one formula"),
        ("1/x", {}, "division"),
        ("sqrt(x - 1e-400)", {"rtol": 1e-30}, "negative"),
    ],
)
def test_bad_input_is_named(f, options, word):
    for norm in (sup_norm, inf_norm, rms_norm):
        with pytest.raises(InputError, match=word):
            norm(f, **options)


@pytest.mark.parametrize(
    ("norm", "f", "domain", "where", "value"),
    [
        (sup_norm, "2 - x", {"x": (0, 2)}, "x^2 > x", 1),
        (sup_norm, "2 - x", {"x": (0, 2)}, "x^2 >= x", 2),
        (sup_norm, "2 - x + y", {"x": (0, 2), "y": (0, 1)}, "x^2 > x", 2),
        (inf_norm, "x", {"x": (0, 2)}, "x^2 > x", 1),
        (sup_norm, "x", None, "x < 0.5", 0.5),
    ],
)
def test_a_norm_is_taken_where_a_strict_inequality_holds_as_typed(norm, f, domain, where, value):
    found = norm(f, domain, where=where, timeout=None)
    assert value in found and found.upper - found.lower < 1e-5
