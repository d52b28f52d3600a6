import pytest

from constructive import InputError
from constructive.formula import parse
from constructive.formula.parser import as_parsed


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("a x^2 + b x", "a*x^2 + b*x"),
        ("x^2 y", "x^2*y"),
        ("x²y", "x^2*y"),
        ("t(1 - t)", "t*(1 - t)"),
        ("r(1 - 2r)", "r*(1 - 2*r)"),
        ("x²(1 - x)", "x^2*(1 - x)"),
        ("(a)(b)", "a*b"),
        ("e^(-x)cos(x)", "e^(-x)*cos(x)"),
        ("2e^(-3x)", "2*e^(-3*x)"),
        ("√(x)(1 - x)", "sqrt(x)*(1 - x)"),
        ("2theta", "2*theta"),
        ("2speed + speed^2", "2*speed + speed^2"),
        ("u^2 + 2u", "u^2 + 2*u"),
        ("2x1 + 3x2", "2*x1 + 3*x2"),
        ("2x[0]x[1]", "2*x[0]*x[1]"),
        ("2[1 + x]", "2*(1 + x)"),
        ("Sqrt[2] x", "sqrt(2)*x"),
        ("sin(x)²", "sin(x)^2"),
        ("10⁻³x", "10^(-3)*x"),
        ("⅓x", "1/3*x"),
    ],
)
def test_a_product_with_one_reading_needs_no_sign(typed, meant):
    assert as_parsed(typed) == meant


@pytest.mark.parametrize(
    ("typed", "readings"),
    [
        ("e^-½x²", "e^(-(1/2)*x^2) or e^(-(1/2))*x^2"),
        ("e^-2|x|", "e^(-2*abs(x)) or e^(-2)*abs(x)"),
        ("√x(1-x)", "sqrt(x*(1 - x)) or sqrt(x)*(1 - x)"),
        ("10^-3x", "10^(-3*x) or 10^(-3)*x"),
        ("x^2y", "x^(2*y) or x^2*y"),
        ("e^k cos(x)", "e^(k*cos(x)) or e^k*cos(x)"),
        ("a/b c", "(a)/(b*c) or (a/b)*c"),
        ("1/2(x + 1)", "(1)/(2*(x + 1)) or (1/2)*(x + 1)"),
        ("x(1).^2", "x*1^2 for a product, or a name such as x[1]"),
    ],
)
def test_a_refusal_gives_both_readings(typed, readings):
    with pytest.raises(InputError, match="ambiguous") as refusal:
        parse(typed)
    assert readings in str(refusal.value)


NEVER = [
    *("1.5f*x", "1.f", "1d-3*x", "1.d0", "1D+0", "0x10", "0b1", "1 e-3", "2e - 3", "1e^-3", "1e⁻³", "1_8", "2½"),
    *("1*^-3", "x % 2", "x // 2", "Log[2, x]", "sin x cos x", "t(x)", "x(2)", "x[-1]", "x[t]", "x [0]", "x - [x]"),
    *("(x + 1)[0]", "e(-x)", "ln|x|^2", "x.^2.^3", "2³√x", "sqrt[3](x)", "√[3](x)", "√x√t", "x and t", "not -x"),
]
ONLY_IF_DECLARED = [
    *("2L", "2u", "2f", "1f0", "1j", "2i", "exp(I*x)", "E*x", "1.0_dp", "1.5x10^-3", "M_SQRT2*x", "3x2 + x"),
    *("sinc x", "sinc²(x + 1)", "sgn|x|", "f x", "J0(2*x)", "u(x - 1)", "f^(2)(x + 1)", "(float)x", "Gamma[2]"),
    *("x mod -y", "x if y else z", "30 deg", "x dx", "sinc^2 (x + 1)", "x + x[0]"),
]


@pytest.mark.parametrize("typed", NEVER + ONLY_IF_DECLARED)
def test_another_notation_is_never_read_as_a_product(typed):
    with pytest.raises(InputError):
        parse(typed)


@pytest.mark.parametrize("typed", NEVER)
def test_a_domain_does_not_settle_these(typed):
    with pytest.raises(InputError):
        parse(typed, ["x", "t", "f", "d", "d0", "D", "x10", "b1"])


def test_a_domain_settles_what_is_a_variable():
    assert as_parsed("2L + u(x - 1) + 3x2 + E i", ["L", "u", "x", "x2", "E", "i"]) == "2*L + u*(x - 1) + 3*x2 + E*i"


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("airy(x)", "the functions are abs"),
        ("sinf(x)", "did you mean sin?"),
        ("t(x)", "write out its formula"),
        ("besselj(0, x)", "are j0, j1, i0 and i1"),
    ],
)
@pytest.mark.parametrize("names", [None, ["x"]])
def test_an_unknown_function_gets_a_fitting_hint(typed, hint, names):
    with pytest.raises(InputError, match="unknown function") as refusal:
        parse(typed, names)
    assert hint in str(refusal.value)
