import itertools
import os
import re
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import mpmath
import oracle
import pytest
from conditions import all_hold, is_defined
from flint import arb

import constructive
from constructive.checker.kernel.functions import enclose_boxes as checker_enclosure
from constructive.claims.domain import approximate
from constructive.formula import number, parse, sample, variable
from constructive.formula.table import ACTIVATIONS, FUNCTIONS, PRIMITIVES, SHORTHAND, WITH_KERNEL, sign_of
from constructive.formula.tree import apply
from constructive.prover.enclose import enclose_boxes as prover_enclosure
from constructive.prover.enclose import units

PAGE = Path(__file__).parents[2] / "docs" / "extending.md"


@pytest.mark.parametrize("enclose", [prover_enclosure, checker_enclosure])
@pytest.mark.parametrize("name", PRIMITIVES)
def test_each_primitive_has_an_enclosure_in_each_engine(name, enclose):
    formula = apply(name, variable("x"))
    ((low, high),) = enclose(formula, [{"x": (number(0.375), number(0.375 + 2**-20))}])
    assert low <= float(sample(formula, {"x": 0.375 + 2**-21})) <= high
    assert high - low < 1e-4


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_primitive_is_the_same_function_in_mpmath_and_sympy(name):
    pytest.importorskip("sympy")
    from constructive.api.adapters.to_sympy import to_sympy

    constant = apply(name, Fraction(3, 8))
    expected = pytest.approx(float(sample(constant, {})), rel=1e-14)
    assert float(approximate(constant)) == expected
    assert float(to_sympy([constant])[0]) == expected


@pytest.mark.parametrize("name", PRIMITIVES)
def test_the_exact_values_are_right(name):
    for argument, value in PRIMITIVES[name].values.items():
        ((low, high),) = checker_enclosure(apply(name, argument) - value, [{}])
        assert -mpmath.mpf(1e-15) < low <= 0 <= high < 1e-15


MEANINGS = {name: getattr(arb, name) for name in ("sec", "csc", "cot", "sech", "csch", "coth", "erfc")}
MEANINGS |= {name: getattr(arb, name) for name in ("asinh", "acosh", "atanh")}
MEANINGS |= {
    "pow": lambda u, v: u**v,
    "square": lambda u: u * u,
    "exp2": lambda u: 2**u,
    "hypot": lambda u, v: (u * u + v * v).sqrt(),
    "clip": lambda u, low, high: sorted([low, u, high])[1],
    "relu": lambda u: (u + abs(u)) / 2,
    "sigmoid": lambda u: (1 + (u / 2).tanh()) / 2,
}


def test_each_shorthand_is_the_function_of_its_name():
    for name, row in SHORTHAND.items():
        names = "uvw"[: row.definition.__code__.co_argcount]
        for u in {"acosh": [1.5], "pow": [0.375]}.get(name, [-0.375, 0.875]):
            point = dict(zip(names, map(arb, (u, 0.25, 0.5)), strict=False))
            found = oracle.value(row.definition(*map(variable, names)), point)
            assert abs(found - MEANINGS[name](*point.values())) < 1e-100, name


def test_the_conditions_of_a_primitive_hold_exactly_where_it_is_defined():
    for name, row in PRIMITIVES.items():
        for u in (-1.5, -1, -0.5, 0, 0.5, 1, 1.5):
            formula = apply(name, number(u))
            assert all_hold(row.conditions(number(u))) == is_defined(formula), (name, u)


@pytest.mark.parametrize("form", ["{} + {}", "{} - {}", "{}*{}", "{}/{}", "max({}, {})", "-({}*{})"])
def test_the_sign_of_a_switch_is_kept_when_its_factors_go(form):
    for operands in itertools.permutations(["x", "y", "0", "2", "-3"], 2):
        u = parse(form.format(*operands))
        for point in ({"x": -0.5, "y": -1}, {"x": 0.5, "y": 1}):
            assert is_defined(sign_of(u), point) == is_defined(u, point)
            assert not is_defined(u, point) or oracle.value(sign_of(u), point) == oracle.value(u, point).sgn(), u


def test_exactly_the_activations_with_a_kernel_state_their_own_accuracy():
    assert WITH_KERNEL.keys() == units.KERNELS.keys()


@pytest.mark.parametrize("rows", [[*PRIMITIVES.values(), *SHORTHAND.values()], ACTIVATIONS.values()])
def test_a_spelling_has_one_meaning(rows):
    spellings = [spelling for row in rows for spelling in (row.name, *row.spellings)]
    assert len(set(spellings)) == len(spellings)
    assert all(spelling == spelling.lower() for spelling in spellings)


WITH_THE_NEW_ROWS = """
import runpy
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import constructive as cn
from constructive.claims.rounding import as_computed
from constructive.formula.tree import walk
from constructive.prover import allowance

assert Path(cn.__file__).resolve().is_relative_to(Path.cwd().resolve())
assert cn.prove("SoftPlus(x) > x", {"x": (-2, 2)}).certificate.check().status == "proved"
assert cn.prove("softplus(x) < 2", {"x": (-2, 2)}).status == "refuted"

cn.approximate("softplus(3x)", 0.01, {"x": (-1, 1)}, activation="Elliott").save("new.json")
cert = cn.load("new.json")
assert (cert.function, cert.network.activation) == ("softplus(3*x)", "softsign")
assert cert.check().status == "proved"

x = np.linspace(-1, 1, 201)
assert np.abs(cert(x) - np.log1p(np.exp(3 * x))).max() <= cert.bound
for suffix in ("py", "c", "tex", "v", *(["onnx"] if find_spec("onnx") else [])):
    cert.export(f"new.{suffix}")
assert np.abs(runpy.run_path("new.py")["network"](x).ravel() - np.log1p(np.exp(3 * x))).max() <= cert.bound
assert "softplus" in Path("new.tex").read_text()

# The name changes nothing in the model of rounding, with an allowance or without.
named, spelled = (cn.Network([[3.0]], [1.0], [[2.0]], [0.0], activation=a) for a in ("softsign", "t/(1 + abs(t))"))
assert allowance(cert.domain, named, "float32") == allowance(cert.domain, spelled, "float32") > 0
first, second = (
    [node.value for node in walk(as_computed(network.graph(["x"]), "float32")) if node.op == "computed"]
    for network in (named, spelled)
)
assert first and first == second
"""


def test_the_rows_in_the_manual_are_all_that_a_function_and_an_activation_take(tmp_path):
    shutil.copytree(Path(constructive.__file__).parent, tmp_path / "constructive")
    table = tmp_path / "constructive" / "formula" / "table.py"
    source, page = table.read_text(encoding="utf-8"), PAGE.read_text(encoding="utf-8")
    for kind, opening in (("Shorthand", "_SHORTHAND = (\n"), ("NamedActivation", "_ACTIVATIONS = (\n")):
        (row,) = re.findall(rf"^{kind}\(.*\n", page, re.MULTILINE)
        source = source.replace(opening, opening + row)
    table.write_text(source, encoding="utf-8")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-c", WITH_THE_NEW_ROWS]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
