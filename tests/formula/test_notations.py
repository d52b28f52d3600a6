"""However an expression is spelled, it is read as itself or refused."""

import random

import pytest

from constructive import InputError
from constructive.formula import number, parse, variable
from constructive.formula.parser import as_parsed, comparisons_as_parsed
from constructive.formula.tree import PI, apply

SUM, PRODUCT, POWER, ATOM = range(4)
NUMBERS = {"2": ("2", "0"), "3": ("3", "0"), "0.5": ("5", "-1"), "0.003": ("3", "-3"), "200": ("2", "2")}
NOTATIONS = {
    "NumPy": {
        "variable": ["x[{i}]", "x[:, {i}]", "x[..., {i}]"],
        "number": ["{plain}", "{digits}e{exponent}", "np.float64({plain})"],
        "pi": ["np.pi", "math.pi"],
        "call": ["np.{f}({u})"],
        "pow": ["{a}**{b}", "np.power({u}, {v})"],
    },
    "MATLAB": {
        "variable": ["x({i})", "{name}", "x(:, {i})"],
        "mul": ["{a}.*{b}", "{a}*{b}"],
        "div": ["{a}./{b}"],
        "pow": ["{a}.^{b}"],
    },
    "C": {
        "variable": ["x[{i}]", "{name}", "(float){name}"],
        "number": ["{plain}", "{plain}f", "{plain}L", "{digits}.e{exponent}F", "{digits}E{exponent}"],
        "pi": ["M_PI"],
        "call": ["{f}({u})", "{f}f({u})", "std::{f}({u})"],
        "pow": ["pow({u}, {v})", "powf({u}, {v})"],
    },
    "Fortran": {
        "variable": ["x({i})", "{name}"],
        "number": ["{plain}", "{digits}d{exponent}", "{digits}.D{exponent}", "{plain}_dp", "{plain}_8"],
        "call": ["{upper}({u})", "d{f}({u})"],
        "pow": ["{a}**{b}"],
    },
    "Mathematica": {
        "variable": ["x[[{i}]]", "{name}"],
        "number": ["{plain}", "{digits}*^{exponent}"],
        "pi": ["Pi"],
        "call": ["{title}[{u}]"],
        "exp": ["Exp[{u}]", "(E^{a})"],
        "mul": ["{a} {b}", "{a}*{b}"],
        "pow": ["{a}^{b}", "Power[{u}, {v}]"],
    },
    # A hurried writer leaves out parentheses that only a raised position or a bar stood for.
    "typeset": {
        "number": ["{plain}", "{digits}e{dashed}", "{digits} e{exponent}", "{digits}e {exponent}"],
        "pi": ["π"],
        "call": ["{f}({u})", "{f} {a}"],
        "abs": ["|{u}|"],
        "sqrt": ["√({u})", "√{a}", "√{run}"],
        "exp": ["(e^{a})", "(e^{run})"],
        "sub": ["{a} − {b}", "{a} – {b}"],
        "mul": ["{a}·{b}", "{a} × {b}", "{a} {b}"],
        "div": ["{a}/{b}", "{a} ÷ {b}", "{a}/{run}"],
        "pow": ["{a}^{b}"],
    },
}
COMMON = {"variable": ["{name}"], "number": ["{plain}"], "pi": ["pi"], "call": ["{f}({u})"]}
COMMON |= {"add": ["{a} + {b}"], "sub": ["{a} - {b}"], "mul": ["{a}*{b}"], "div": ["{a}/{b}"]}
BINDING = {"add": (SUM, SUM, PRODUCT), "sub": (SUM, SUM, PRODUCT), "pow": (POWER, ATOM, ATOM)}
BINDING |= dict.fromkeys(("mul", "div"), (PRODUCT, PRODUCT, POWER))


def spelled(rng, notation, depth):
    """A random expression, its text in the notation, and how strongly that text binds."""
    leaves = ["variable", "variable", "number", "pi"]
    op = rng.choice([*BINDING, "mul", "sin", "exp", "sqrt", "abs", *leaves[:1]] if depth else leaves)
    forms = COMMON | notation
    form = rng.choice(forms.get(op, forms["call"]))
    if op == "variable":
        i = rng.choice([1, 2])
        name = "yz"[i - 1]
        return variable(name if "{name}" in form else f"x[{i}]"), form.format(i=i, name=name), ATOM
    if op == "number":
        plain, (digits, exponent) = rng.choice(list(NUMBERS.items()))
        text = form.format(plain=plain, digits=digits, exponent=exponent, dashed=exponent.replace("-", "–"))
        return number(parse(plain).value), text, ATOM
    if op == "pi":
        return PI, form, ATOM
    strength, *needed = BINDING.get(op, (POWER if form.startswith("√") else ATOM, ATOM))
    parts = [spelled(rng, notation, depth - 1) for _ in needed]
    texts = [text for _, text, _ in parts]
    operands = [text if has >= least else f"({text})" for (_, text, has), least in zip(parts, needed, strict=True)]
    last, run, _ = parts[-1]
    if last.op != "mul" or any(sign in run for sign in "·×/÷"):
        run = operands[-1]
    text = form.format(
        f=op, upper=op.upper(), title=op.title(), u=texts[0], v=texts[-1], a=operands[0], b=operands[-1], run=run
    )
    return apply(op, *(formula for formula, _, _ in parts)), text, strength


@pytest.mark.parametrize("notation", NOTATIONS)
def test_every_spelling_gives_the_same_graph_or_a_refusal(notation):
    rng = random.Random(0)
    accepted = 0
    for _ in range(1500):
        try:
            meant, text, _ = spelled(rng, NOTATIONS[notation], rng.randint(1, 3))
            found = parse(text)
        except InputError:
            continue
        assert found is meant, text
        assert parse(as_parsed(text), meant.variables) is meant, text
        accepted += 1
    assert accepted > 200


@pytest.mark.parametrize(
    "text",
    ["x + y\nx - y", "sin(x)\r\ncos(x)", "1.38×10−23*x", "2 · 10-3*x", "6.02×1023*x", "6.674(15)e-11*x", "log[2](x)"],
)
def test_what_pasting_has_made_into_a_product_is_refused(text):
    with pytest.raises(InputError, match="ambiguous"):
        parse(text)


@pytest.mark.parametrize("text", ["x >= 0\ny >= 0", "x <= 1\ny <= 2", "x + y <= 1\n  -x <= 2"])
def test_inequalities_on_two_lines_are_not_one_chain(text):
    with pytest.raises(InputError, match="this line is ambiguous"):
        comparisons_as_parsed(text)


@pytest.mark.parametrize("end", "\r\v\f\x85\u2028\u2029")
def test_every_kind_of_line_break_ends_a_line(end):
    with pytest.raises(InputError, match="this line is ambiguous"):
        parse(f"x^2{end}y")


def test_log_beside_ln_may_have_the_base_ten():
    with pytest.raises(InputError, match="log beside ln"):
        parse("ln(x) + Log(x)")
    with pytest.raises(InputError, match="log beside ln"):
        comparisons_as_parsed("log(x) < ln(x)")
    assert as_parsed("ln(x) + log10(x) + np.log(x)") == "log(x) + log10(x) + log(x)"
    assert as_parsed("ln*log(x)", ["ln", "x"]) == "ln*log(x)"


def test_lines_and_tens_that_have_one_reading_are_read():
    assert as_parsed("2x\n - y*\nx\n") == "2*x - y*x"
    assert as_parsed("1.5×10^3 + 2×10 - 3 + 2.5*10-3 + 2×100 + 1.5(2 + x)") == (
        "1.5*10^3 + 2*10 - 3 + 2.5*10 - 3 + 2*100 + 1.5*(2 + x)"
    )
    assert comparisons_as_parsed("0 <= x\n + y <= 1 and\n-x <= 2\n - y") == "0 <= x + y <= 1 and -x <= 2 - y"
