import contextlib
import functools
import math
from fractions import Fraction

import numpy as np
import pytest
import scipy.special
import sympy.abc
import torch

from constructive import InputError, NotReached
from constructive.api.adapters import problem_of
from constructive.formula.tree import walk
from constructive.prover import require_defined
from constructive.prover.enclose import Interval, evaluate
from constructive.runtime.budget import Deadline

LINE, PLANE = {"x": (-2, 2)}, {"x": (-2, 2), "y": (-1, 1)}
DRAWS = np.random.default_rng(0)


def accumulating(x):
    total = 1 * x
    total += 1
    total = np.multiply(total, x, out=total)
    return total + x


@pytest.mark.parametrize(
    "function",
    [
        np.arctan,
        np.sinc,
        scipy.special.erf,
        scipy.special.ndtr,
        np.polynomial.Chebyshev([1, 2, 3]),
        functools.partial(np.polyval, [1, 2, 0.1]),
        lambda x, k=3: np.exp(-k * np.asarray(x) ** 2),
        lambda x: np.dot([1, 2], np.tanh(np.array([0.5, 2]) * x)),
        lambda x: np.float64(2) ** x + np.hypot(x, 1) - abs(-x) / 3,
        lambda x: np.clip(x, 0, np.inf) + x.clip(-1, 1),
        lambda x: (x > 0) * x,
        lambda x: np.where(abs(x) < 1, x**2 / 2, abs(x) - 0.5),
        lambda x: np.where((x > 0) & ~(x > 1), x * (1 - x), np.zeros_like(x)),
        lambda x: np.where(x == 0, 1, np.sin(x) / x),
        lambda x: np.where(x > 0, x * np.log(x), 0),
        lambda x: np.where(x < 0, x, np.where(2 * x < 1, np.sqrt(x / 2), 1 - x)),
        lambda x: np.where(np.sin(3 * x) > 0, np.sin(3 * x), 0),
        lambda x: np.where(x < 5, x, 100),
        lambda x: np.select([x < 0, x < 1], [0 * x, x], 1),
        lambda x: np.select([x < i / 50 for i in range(40)], [(50 * x - i) * (50 * x - i + 1) for i in range(40)]),
        lambda x: 2 * np.sign(x) * x**2 + np.heaviside(x - 1, 0.5) * np.sin(x - 1),
        lambda x: (x < 1) * x + (x >= 1) * x**2,
        lambda x: np.where(x == 0, 1, np.sin(x) / np.where(x == 0, 1, x)),
        lambda x: np.where(x > 0, np.sin(x) / x, 1),
        lambda x: np.select([x < -1, x < 0], [x / np.expm1(-1 + 0 * x), x / np.expm1(x)], 1),
        lambda x: np.interp(x, [-1, 0.1, 1], [0, 1, 0.5]),
        sympy.lambdify(sympy.abc.x, sympy.Piecewise((sympy.abc.x**2, sympy.abc.x < 0), (0, True))),
        lambda x: np.piecewise(x, [x < 1, x < 0], [lambda t: t, 0, 1]),
        lambda x: np.piecewise(x, np.array([x < 0, x >= 0]), [lambda t: -t, lambda t: t * t]),
        lambda x, y: np.where(x > y, x, y),
        lambda x, y: np.where((x > 0) & (y > 0), x * y, 0),
        lambda x, y: np.where(x + y < 1, 1 - x - y, 0),
        lambda x, y: np.where(x * x + y * y < 1, 1 - (x * x + y * y), 0),
    ],
)
def test_the_formula_has_the_values_of_the_function(function):
    planar = getattr(getattr(function, "__code__", None), "co_varnames", ()) == ("x", "y")
    problem = problem_of(function, PLANE if planar else LINE)
    points = np.random.default_rng(0).uniform(problem.domain.low, problem.domain.high, (200, 1 + planar))
    with np.errstate(all="ignore"):
        expected = [float(function(*point)) for point in points]
    found = evaluate(problem.formulas[0], {v: Interval(x, x) for v, x in zip(problem.domain, points.T, strict=True)})
    assert found.lo == pytest.approx(expected, abs=1e-10) == found.hi


def test_a_piece_that_ends_at_a_limit_is_defined():
    problem = problem_of(lambda x: np.where(x > 0, np.sin(x) / x, 1), LINE)
    require_defined(problem, Deadline())
    assert problem.sample(np.array([[-1], [0], [1e-9]])).tolist() == [[1], [1], [1]]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x + 1e17) - 1e17,
        lambda x: np.float32(0.1) * np.sin(x),
        lambda x: np.log(np.exp(1e4 * x) + 1),
        lambda x: scipy.special.erfc(x + 20),
    ],
)
def test_rounding_in_the_function_is_not_taken_for_a_wrong_trace(function):
    assert problem_of(function, LINE).formulas[0].variables == {"x"}


def test_constants_mean_what_was_typed():
    assert problem_of(lambda x: 0.1 * np.sin(np.pi * x) + np.e**x).function == "0.1*sin(pi*x) + exp(x)"


@pytest.mark.parametrize(
    ("constant", "value"),
    [
        (np.float32(1000.1), "1000.0999755859375"),
        (np.float16(0.1), "0.0999755859375"),
        (np.array(0.1, np.float32), "13421773/134217728"),
        (np.array([0.1], np.float32), "13421773/134217728"),
        (np.longdouble(0.1), 0.1),
        (torch.tensor(0.1, requires_grad=True), "13421773/134217728"),
        (torch.tensor([0.1]), "13421773/134217728"),
        (torch.tensor(0.1, dtype=torch.float64), "0.1"),
        (sympy.Float(np.float32(1000.1)), "1000.0999755859375"),
        (sympy.Float(0.1 + 0.2), "0.30000000000000004"),
    ],
)
def test_a_constant_of_another_precision_means_its_value(constant, value):
    (formula,) = problem_of(lambda x: x + constant).formulas
    assert formula.args[1].value == Fraction(value)


@pytest.mark.parametrize("product", [lambda w, p: w @ p, lambda w, p: p @ w, np.dot, lambda w, p: (w * p).sum()])
def test_float32_weights_mean_their_values(product):
    weights = np.array([0.1, 0.7], np.float32)
    (formula,) = problem_of(lambda p: product(weights, p), PLANE).formulas
    assert {node.value for node in walk([formula]) if node.op == "number"} == set(map(Fraction, weights.tolist()))


@pytest.mark.parametrize("caught", [(), Exception])
def test_the_deadline_ends_a_loop(caught):
    def endless(x):
        with contextlib.suppress(caught):
            while True:
                x = np.sin(x)
        return x

    with pytest.raises(NotReached, match="recorded"):
        problem_of(endless, LINE, (), Deadline.after(0.01))


def test_an_update_in_place_leaves_the_argument_alone():
    assert problem_of(accumulating).function == "(1*x + 1)*x + x"


def test_variables_go_by_name_then_by_position_then_as_one_array():
    assert problem_of(lambda y, x: x - y, PLANE).function == "x - y"
    assert problem_of(lambda a, b: a - b, PLANE).function == "x - y"
    assert problem_of(lambda y: y, PLANE).function == "y"
    assert problem_of(lambda p: np.sum(np.sin(p)), PLANE).function == "sin(x) + sin(y)"
    assert problem_of(lambda t, a: t - a).domain.names == ("t", "a")


def test_a_parameter_that_takes_only_a_keyword_gets_its_variable():
    assert problem_of(lambda x, *, y=1: x - y, PLANE).function == "x - y"
    assert problem_of(lambda t, *, a: t - a).domain.names == ("t", "a")
    assert problem_of(functools.partial(lambda x, a, y=0: a * x + y, a=2), PLANE).function == "2*x + y"
    assert problem_of(functools.partial(lambda x, y: x + y, y=2), PLANE).function == "x + 2"
    with pytest.raises(InputError, match="takes y by name"):
        problem_of(lambda t, *, y=1: t - y, PLANE)


def test_the_entries_of_one_array_go_by_name():
    def function(x):
        return x[0] - 2 * x[1] + 3 * x[2]

    assert problem_of(function, dict.fromkeys(["x[1]", "x[2]", "x[0]"], (0, 1))).function == "x[0] - 2*x[1] + 3*x[2]"
    with pytest.raises(InputError, match="only some of the names agree"):
        problem_of(function, dict.fromkeys(["t", "x[0]", "x[1]"], (0, 1)))


def test_a_users_own_ufunc_is_not_taken_for_the_one_of_its_name():
    class Vectorised:
        """It hands itself to its argument, as the result of `numba.vectorize` does."""

        __name__, nin = "tanh", 1

        def __call__(self, x):
            return np.tanh(x) + 1e-7 if isinstance(x, float) else x.__array_ufunc__(self, "__call__", x)

    with pytest.raises(InputError, match="not NumPy's or SciPy's"):
        problem_of(lambda x: Vectorised()(x), LINE)


def scaled_in_place(p):
    q = p.copy()
    q[1] -= 1
    alias = q
    q *= 2
    q[0] += p[1]
    return alias * p


@pytest.mark.parametrize(
    "function",
    [
        lambda p: np.maximum(p, 0),
        lambda p: np.array([1, -2]) @ np.maximum(np.array([[1, 2], [3, -4]]) @ p - 0.5, 0),
        lambda p: np.minimum(np.dot([[1, 2], [3, -4]], p), p[::-1]).sum(),
        lambda p: np.max(np.abs(p)) - p.min(),
        lambda p: np.clip(p, [-1, 0], 0.5) + p.clip(0, 1),
        lambda p: np.where(p > 0, p, np.expm1(p)),
        lambda p: np.select([p < 0], [p**2], 0),
        lambda p: np.maximum(p[0] * np.array([1, -1]), 0.5),
        lambda p: np.linalg.norm(p) + np.mean(p) + np.prod(scipy.special.erf(p)),
        lambda p: np.maximum(np.concatenate([np.cumsum(p), np.diff(p)]), 0),
        scaled_in_place,
    ],
)
def test_one_array_takes_what_single_variables_take(function):
    points = np.random.default_rng(0).uniform([-2, -1], [2, 1], (50, 2))
    expected = np.array([np.ravel(function(point)) for point in points])
    assert problem_of(function, PLANE).sample(points) == pytest.approx(expected, abs=1e-10)


def test_several_results_are_several_outputs():
    assert problem_of(lambda t: np.stack([np.cos(t), t], axis=-1)).function == ("cos(t)", "t")
    assert problem_of([lambda x: (x, 1), "x*y"]).function == ("x", "1", "x*y")


def forgiving(x):
    try:
        return math.exp(x)
    except ValueError:
        return 0


def overwritten(x):
    y = 3 * x
    np.exp(y, out=y)
    return y


def aliased(x):
    y = x
    y += 1
    return x * y


def iterated(x):
    for _ in range(100):
        x = x * (1 - x)
    return x


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (math.cos, "cannot trace cos"),
        (lambda x: math.cos(x), r"math\.cos.*np\.cos"),
        (lambda x: x if x > 0 else 0, "`if`"),
        (lambda x: max(x, 0), r"np\.maximum"),
        (lambda x: np.floor(x), "floor"),
        (lambda x: x % 1, "remainder"),
        (lambda x: round(x), "round"),
        (lambda x: scipy.special.zeta(x), "zeta"),
        (lambda x: scipy.special.jv(2, x), "order 0 or 1"),
        (lambda x: scipy.special.lambertw(x, -1), "branch 0"),
        (lambda x: x - np.mean(x), r"np\.mean"),
        (lambda x: x.sum(), r"\.sum"),
        (lambda x: x * 1j, "real"),
        (lambda x: x * np.nan, "finite"),
        (lambda x: None, "None"),
        (lambda a, b: a, "missing"),
        (forgiving, r"math\.exp"),
        (iterated, "limit"),
        (overwritten, "used again"),
        (lambda x: np.exp(x) if isinstance(x, float) else x, "at x = .* it returns"),
        (lambda x: x + DRAWS.random(), "chance"),
        (aliased, "used again"),
        (lambda x: (x, 1) if isinstance(x, float) else x, "returns 2 values"),
        (lambda x: np.where((x > 0) & x < 0.5, x, 0), "bind tighter"),
        (lambda x: np.hypot(x, 1, 2 * x), "place for its result"),
        (lambda x: np.where(np.logical_and(x > 0, x < 2, x < 1), x, 0), "place for its result"),
        (lambda x: x * ((x >= 0) + (x >= -1)), r"True \+ True"),
        (lambda x: x * ((x >= 0) * (x < 3) + (x >= -1)), r"True \+ True"),
        (lambda x: x + np.full_like(x, 0.5, dtype=int), "floats"),
        (lambda x: np.interp(x, [1, 0], [0, 1]), "increase"),
    ],
)
def test_what_cannot_be_traced_is_named(function, said):
    with pytest.raises(InputError, match=said):
        problem_of(function, LINE)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.where(x < 0.5, x, 1),
        lambda x: np.where(x <= 0.5, x, 1),
        lambda x: np.where(x > -2, 1, 0),
        lambda x: np.where(x < 1, x, x + 2.0**-40),
        lambda x: np.where(np.sin(x) > 0.5, 1, x),
        lambda x: np.piecewise(x, [x <= 0, x > 0], [1, lambda u: u]),
        lambda x: 1 + (x > 0),
        lambda x: np.sign(x) * (x + 1),
        lambda x: np.sign(x) ** 2,
        lambda x: np.exp(np.heaviside(x, 0.25)),
    ],
)
def test_pieces_that_jump_keep_every_value_also_on_their_seams(function):
    x = np.linspace(-2, 2, 17)
    assert (problem_of(function, LINE).sample(x[:, None])[:, 0] == function(x)).all()


@pytest.mark.parametrize(
    ("function", "text"),
    [
        *((getattr(scipy.special, name), f"{name}(x)") for name in ("erfinv", "ndtri", "ellipe", "ellipk", "lambertw")),
        *((getattr(scipy.special, name), f"{name}(x)") for name in ("j0", "j1", "i0", "i1")),
        (scipy.special.gammaln, "lgamma(x)"),
        (scipy.special.gamma, "exp(lgamma(x))"),
        (lambda x: scipy.special.lambertw(2 * x).real, "lambertw(2*x)"),
        (lambda x: scipy.special.jv(1, x) + scipy.special.iv(0, x), "j1(x) + i0(x)"),
        (lambda x: np.arctan2(x, 2), "atan2(x, 2)"),
    ],
)
def test_special_functions_are_traced(function, text):
    assert problem_of(function, {"x": (0.1, 0.9)}).function == text


def test_a_function_is_told_from_a_variable_of_its_name():
    problem = problem_of(lambda x, gamma: gamma * scipy.special.j0(x + 1), {"x": (0, 1), "gamma": (0, 1), "j0": (0, 1)})
    assert problem.function == "gamma*special.j0(x + 1)"
