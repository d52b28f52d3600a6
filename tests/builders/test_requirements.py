import json
from fractions import Fraction

import numpy as np
import pytest
import sympy

import constructive as cn
from constructive.builders.goal import BuildGoal
from constructive.builders.requirements import Requirements
from constructive.claims.problem import Problem

LINE = {"x": (-1, 1)}


@pytest.mark.parametrize(
    ("f", "eps", "domain", "require", "options"),
    [
        ("4*(r^-12 - r^-6)", 1e-3, {"r": (0.95, 3)}, ["abs(diff(G - f, r)) <= 0.01"], {}),
        ("4*(r^-12 - r^-6)", 1e-3, {"r": (0.95, 3)}, ["abs(diff(G - f, r)) <= 0.01"], {"method": "rbf"}),
        ("exp(-x^2)", 1e-2, LINE, ["abs(diff(G - f, x, 2)) <= 0.01"], {"activation": "erf"}),
        ("tanh(200*(x - 0.13))", 1e-2, LINE, ["abs(diff(G - f, x)) <= 0.1"], {}),
        ("max(x, 0)", 1e-2, LINE, ["G >= 0", "diff(G, x) >= 0"], {}),
        ("abs(x)", 3e-2, LINE, ["diff(G, x, 2) >= 0"], {}),
        ("x^2", 1e-3, LINE, ["G >= 0", "abs(G(0)) <= 1e-8"], {}),
        ("x + 0.0105*sin(100*x)", 2e-3, {"x": (0, 0.2)}, ["diff(G, x) >= 0"], {}),
        ("sin(2*x) + x^2", 1e-3, LINE, ["-1e-10 <= G(0.5) - f(0.5) <= 1e-10"], {"precision": "float32"}),
        ("exp(3*x)", None, LINE, ["abs(diff(G, x) - diff(f, x)) <= 0.001*abs(diff(f, x))"], {"rtol": 0.01}),
        (["cos(x)", "sin(x)"], 1e-2, {"x": (0, 3)}, ["G[0]^2 + G[1]^2 <= 1", "abs(G(0)[1]) <= 1e-7"], {}),
        ("sin(2*x)", 1e-2, LINE, ["abs(G(x) + G(-x)) <= 1e-5"], {}),
        ("x*y", 1e-2, None, ["diff(G, x) >= 0", "diff(G, x, y) >= 0.9"], {}),
        ("x^2", 0.05, LINE, ["G >= 0", "abs(G(0.5) - 0.25) <= 1e-9"], {"method": "staircase"}),
        ("x*y", 1e-2, None, ["abs(G(0.5, 0.5) - 0.25) <= 1e-9"], {"layers": 2}),
    ],
)
def test_requirements_are_met_saved_and_checked(f, eps, domain, require, options, tmp_path):
    cert = cn.approximate(f, eps, domain, require=require, **options)
    cert.save(tmp_path / "g.json")
    loaded = cn.load(tmp_path / "g.json")
    assert loaded == cert and len(loaded.requirements) >= len(require)
    assert loaded.check().status == "proved"


def test_the_slope_is_right_by_sympy_too():
    x = sympy.Symbol("x")
    cert = cn.approximate("sin(3*x)", 1e-2, require="abs(diff(G - f, x)) <= 1e-3")
    (symbol,) = (g := cert.to_sympy()).free_symbols
    error = sympy.lambdify(x, (g.subs(symbol, x) - sympy.sin(3 * x)).diff(x).evalf(30))
    assert abs(error(np.linspace(0, 1, 500))).max() <= 1e-3


@pytest.mark.parametrize(
    ("f", "require", "breaks_at"),
    [
        ("sin(3*x)", "G >= 0", lambda x: np.sin(3 * x) < -0.01),
        ("sin(3*x)", "diff(G, x) >= 0", lambda x: np.cos(3 * x) < 0),
        ("x^3", "diff(G, x, 2) >= 0", lambda x: x < 0),
        ("-abs(x)", "diff(G, x, 2) >= 0", lambda x: abs(x) < 0.02),
        ("cos(3*x)", "abs(G(0.25)) <= 1e-6", lambda x: x == 0.25),
        ("2*x", "G^2 <= 1", lambda x: abs(x) > 0.51),
        ("x", "f <= 0.5", lambda x: x > 0.5),
    ],
)
def test_what_f_breaks_beyond_the_tolerance_is_refused_with_a_witness(f, require, breaks_at):
    with pytest.raises(cn.InputError, match="f itself breaks") as refusal:
        cn.approximate(f, 0.01, LINE, require=[require])
    assert breaks_at(float(str(refusal.value).split(" at x = ")[1].split(",")[0]))


@pytest.mark.parametrize(
    ("f", "require", "said"),
    [
        ("G*x", "G <= 2", "rename the variable G"),
        ("G[0]^2", "G[0] >= 0", r"rename the variable G\[0\]"),
        ("f[0]^2", "G >= f[0] - 1", r"rename the variable f\[0\]"),
        ("x", "H >= 0", "H"),
        ("x", "G", "inequality|<"),
        ("x", 3, "require"),
        (["x", "x^2"], "G >= -1", r"G\[0\]"),
        ("abs(x - 0.5)", "diff(G, x, 2) <= diff(f, x, 2) + 1", "kink|second derivative"),
    ],
)
def test_a_faulty_requirement_is_refused(f, require, said):
    with pytest.raises(cn.InputError, match=said):
        cn.approximate(f, 0.01, require=require)


def test_a_margin_is_a_formula_in_the_jets_that_it_needs():
    goal = BuildGoal(Problem.of("x*y"), (Fraction(1, 100),), "float64", 1)
    requirements = Requirements(goal, ["diff(x*G(2*x, y), x, y) <= 7"])
    jets = dict.fromkeys(requirements.jets, 0.0)
    values = {(0, 0): 1.0, (0, 1): 2.0, (1, 1): 3.0}
    assert {jet.orders for jet in jets} == set(values)
    margins = requirements.at(np.array([[0.25, 0.5]])).values(np.array([[values[jet.orders]] for jet in jets]))
    assert margins[-1] == 2 + 0.25 * 2 * 3 - 7


@pytest.mark.parametrize(
    ("require", "status"), [("diff(G, x) <= 0", "refuted"), ("abs(G(0.3) - 0.09) <= 1e-15", "refuted")]
)
def test_the_checker_proves_the_requirements_that_the_file_states(require, status, tmp_path):
    cn.approximate("x^2", 0.01).save(path := tmp_path / "g.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"require": ["G <= 2", require]}))
    verdict = cn.load(path).check()
    assert verdict.status == status and verdict.reason.startswith(require[:8])
    with pytest.raises(cn.InputError, match="certificate is false"):
        cn.load(path).export(tmp_path / "g.c")


def test_the_checker_refuses_a_requirement_that_is_undefined(tmp_path):
    cn.approximate("x^2", 0.01).save(path := tmp_path / "g.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"require": ["sqrt(G - 0.5) >= -1"]}))
    with pytest.raises(cn.InputError, match="undefined"):
        cn.load(path).check()
