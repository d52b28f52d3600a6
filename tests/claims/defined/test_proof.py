import pytest
from examples import Patience

from constructive.checker.kernel import functions
from constructive.claims.defined import require_activations, require_defined
from constructive.claims.domain import Domain
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached, OutOfTime
from constructive.formula import vectors
from constructive.prover import enclose

engines = pytest.mark.parametrize("engine", [enclose.enclose_boxes, functions.enclose_boxes], ids=["prover", "checker"])
SQUARE = dict.fromkeys("xy", (-1, 1))

DEFINED = [
    ("sqrt(0.1 - x)", {"x": (0, "0.1")}, ()),
    ("sqrt(sin(x))", {"x": (0, "pi")}, ()),
    ("sqrt(x^2 - 2*x/3 + 1/9)", None, ()),
    ("sqrt(1 - cos(x)) + sqrt(x - sin(x))", None, ()),
    ("sqrt(1 - x^2 - y^2)", SQUARE, "x^2 + y^2 <= 1"),
    ("x", None, "(x - 0.3)^2 + (y - 0.8)^2 <= 1e-6"),
    ("asin(x) + acos(x*y)", SQUARE, ()),
    ("1/(x - y)", None, "x >= y + 0.1"),
    ("x^x + x*log(x) + (1 - x)*log(1 - x)", None, ()),
    ("sin(x)/x", {"x": (-9, 9)}, ()),
    ("tan(x)", {"x": (0, "1.5707")}, ()),
    ("x^(y + 0.1)", None, ()),
]
UNDEFINED = [
    *((text, None, ()) for text in ("1/x", "0*(1/(x - 0.3))", "1/(x^2 - 0.5)", "1/(x - 0.3)^2", "x^-2", "(1/x)^0")),
    *((text, None, ()) for text in ("log(x)", "log2(x)", "log10(x - 0.5)", "log1p(-x)", "tan(2*x)", "x^y", "1/(1/x)")),
    *((text, None, ()) for text in ("sqrt(x - 1e-300)", "(x - 1e-9)^1.5", "asin(x + 1e-30)", "acos(-x - 1e-30)")),
    *(
        (text, None, ())
        for text in ("(x - 0.5)^(y + 1)", "sqrt(sin(x) - x)", "sqrt(x^2 - x/1000)", "sqrt(x*(x - 0.5))")
    ),
    *((text, None, ()) for text in ("sqrt(max(x, 0.5) - 0.6)", "sqrt(x - y)", "1/((2 + y)*(x - 0.5))", "1/sqrt(x)")),
    ("sqrt((x - 0.3123)^2 + (y - 0.7771)^2 - 1e-12)", None, ()),
    ("sqrt((x - 0.8123)^2 - 1e-18)", None, ()),
    ("sqrt(sin(x))", {"x": (0, "3.14159265358979324")}, ()),
    ("sqrt(x^3 - 3*x^2 + 3*x - 1)", None, ()),
    ("x*log(x)", {"x": ("-1e-9", 1)}, ()),
    ("x/sin(x)", {"x": (0, 4)}, ()),
    ("x*sqrt(0.5 - x)/sin(x)", None, ()),
    ("abs(x)/x", {"x": (-1, 1)}, ()),
    ("sqrt(0.999 - x^2 - y^2)", SQUARE, "x^2 + y^2 <= 1"),
    ("sqrt(x^2 + y^2 - 1)", SQUARE, "x^2 + y^2 <= 1"),
    ("1/(x - 0.5)", None, "x <= 0.5"),
    ("x", None, "sqrt(x - 0.5) >= 0"),
    *((f"(1/x + 1)/((1/x)*({pole}))", None, ()) for pole in ("1/0", "1/log(1)", "sin(pi)^-1")),
    ("x", {"x": (0, "1 + sqrt(exp(-1e-90) - 1)")}, ()),
    ("x", {"x": (1, "exp(-1e-90)")}, ()),
    *((text, None, ()) for text in ("1/x + 1/x", "1/tanh(x) - 2/x", "(sin(x)/x - 1)/x^3")),
    ("x", None, "x >= 2"),
    ("x", None, ["x + y >= 1.5", "x + y <= 1.4"]),
]


@engines
@pytest.mark.parametrize(("text", "domain", "where"), DEFINED)
def test_a_formula_that_only_touches_the_edge_of_its_domain_is_defined(text, domain, where, engine):
    assert require_defined(Problem.of(text, domain, where), engine, Patience()) is None


@engines
@pytest.mark.parametrize(("text", "domain", "where"), UNDEFINED)
def test_a_formula_with_an_undefined_point_or_an_empty_domain_is_refused(text, domain, where, engine):
    with pytest.raises((InputError, NotReached)) as refusal:
        require_defined(Problem.of(text, domain, where), engine, Patience(20_000))
    assert refusal.type is not OutOfTime


@engines
def test_a_refusal_names_the_operation_and_the_place(engine):
    with pytest.raises(InputError, match=r"at x = 0\.3: division by zero"):
        require_defined(Problem.of("1 + 1/(x - 0.3)"), engine, Patience())


def test_running_out_of_time_is_not_a_proof():
    with pytest.raises(OutOfTime):
        require_defined(Problem.of("1/(x^2 - x + 0.2501)"), enclose.enclose_boxes, Patience(2))


@engines
@pytest.mark.parametrize("bias", [2.0, 0.5])
def test_an_activation_must_be_defined_on_all_its_arguments(bias, engine):
    hidden = vectors.activated(vectors.affine(vectors.inputs("x"), [[1.0], [0.25]], [2.0, 2.0]), "tanh")
    layer = vectors.activated(vectors.affine(hidden, [[1.0, 0.0], [0.0, -1.0]], [0.0, bias]), "log(t)")
    arguments = vectors.components(layer), Domain({"x": (0, 1)}), engine, Patience()
    if bias > 1:
        assert require_activations(*arguments) is None
    else:
        with pytest.raises(InputError, match=r"in the activation.*logarithm"):
            require_activations(*arguments)


@engines
@pytest.mark.parametrize(
    ("text", "where"),
    [("diff(V, x)", ()), ("x", "V <= 9"), ("x", "diff(V, x) <= 9"), ("x", "diff(log(x), x) <= 9")],
)
def test_a_derivative_or_an_inequality_of_the_domain_hides_no_logarithm(text, where, engine):
    networks = {"V": Network([[1]], [0], [1], 0, "log(t)")}
    problem = Problem.of(text, Domain({"x": (-1, 3)}, where, networks), networks=networks)
    with pytest.raises(InputError, match="logarithm of"):
        require_defined(problem, engine, Patience())


@engines
@pytest.mark.parametrize("text", ["(V(x) - V(1))/(x - 1)", "sin(x - 1)/(x - 1 + V(x) - V(1))"])
def test_an_activation_inside_a_continued_quotient_must_be_defined(text, engine):
    networks = {"V": Network([[1]], [0], [1], 0, "t^1.5")}
    defined, undefined = (Problem.of(text, Domain({"x": (low, 2)}), networks=networks) for low in (0.25, -0.25))
    assert require_activations(defined.formulas, defined.domain, engine, Patience()) is None
    with pytest.raises(InputError, match="in the activation"):
        require_activations(undefined.formulas, undefined.domain, engine, Patience())


def test_arguments_that_overflow_and_an_empty_domain_are_called_that():
    graph = Network([[1e300]], [0], [1], 0, "log(t)").graph("x")
    with pytest.raises(NotReached, match="overflow"):
        require_activations(graph, Domain({"x": (1, 1e10)}), enclose.enclose_boxes, Patience())
    with pytest.raises(InputError, match="the domain is empty"):
        require_defined(Problem.of("x", None, "x >= 2"), enclose.enclose_boxes, Patience())
