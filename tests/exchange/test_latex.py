import re
import subprocess

import pytest

from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.network import Network
from constructive.exchange import export, to_latex
from constructive.formula import vectors
from constructive.formula.tree import apply


@pytest.fixture
def typeset(program, tmp_path):
    def typeset(cert):
        export(cert, tmp_path / "net.tex", name="my_net")
        command = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "net.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-1000:]

    return typeset


@pytest.mark.parametrize("activation", ["logistic", "gaussian", "log2(2 + abs(t))^2/9 - cbrt(9 + t)*1e-7"])
def test_the_document_compiles(activation, echo, typeset):
    typeset(echo(activation))


def test_any_name_and_a_long_formula_compile(certified, typeset):
    names = ["θ", "x_1", "a_b_c", "input", "ж", "alpha2"]
    f = " + ".join(f"{name}/{k + 1000}" for k in range(60) for name in names)
    domain = dict.fromkeys(names, (0, "pi/4"))
    typeset(certified(f, Network([[1e-20] * 6], [0], [1e-30]), 1, domain, "θ <= x_1"))


def test_the_sum_has_every_weight_in_full(fitted):
    cert = fitted("exp(x)", 1e-2)
    terms = re.findall(r"\$\{\} ([+-]) ([0-9.]+)\\,\\sigma\(([0-9.]+)\\,\{x\} ([+-]) ([0-9.]+)\)", to_latex(cert))
    found = [(float(s + c), float(w), float(t + b)) for s, c, w, t, b in terms]
    network = cert.network
    assert found == list(zip(network.coefficients, network.weights[:, 0], network.biases, strict=True))


def test_parentheses_keep_the_meaning(certified):
    text = to_latex(certified("(-x)^2 - (x - 1)*(-2)", Network([[0]], [0], [0]), 5))
    assert r"{\left(-{x}\right)}^{2} - \left({x} - 1\right) \cdot \left(-2\right)" in text


def test_nested_shorthand_is_not_written_out(certified, typeset):
    nested = "asinh(" * 30 + "x" + ")" * 30
    network = Network([[1]], [0], [1e-3], 0, nested.replace("x", "t"))
    cert = certified(nested, network, 2, {"x": (0, nested.replace("x", "1"))}, f"{nested} >= -1", "exact")
    assert len(to_latex(cert)) < 20_000
    typeset(cert)


def test_formulas_and_conditions_are_shown_as_written(certified):
    text = to_latex(certified("sigmoid(2*3*x) + 2^3/8", Network([[0]], [0], [0]), 5, where="1/2 > x^2 >= 0"))
    assert r"\operatorname{sigmoid}\left(2 \cdot 3 \cdot {x}\right) + \frac{{2}^{3}}{8}" in text
    assert r"$\frac{1}{2} > {{x}}^{2}$" in text and r"${{x}}^{2} \ge 0$" in text


def test_a_deep_network_is_stated_layer_by_layer(certified, typeset):
    x = vectors.stack(placeholders(1))
    scaled = vectors.entrywise("mul", x, vectors.stack([apply("sqrt", 2)]))
    first = vectors.activated(vectors.affine(scaled, [[0.1]], [-2]), "tanh")
    second = vectors.activated(vectors.entrywise("sub", first, x), "relu")
    cert = certified("0", DeepNetwork(vectors.affine(second, [[3]], [0.5]), 1), 9)
    text = to_latex(cert).replace(r"\mathbf{h}", "h")
    assert re.findall(r"\\quad \$([hG].*)\$", text) == [
        r"h^{(1)}_{1} = \sqrt{2}",
        r"h^{(2)}_{1} = {x} \cdot h^{(1)}_{1}",
        r"h^{(3)}_{1} = \sigma(0.1\,h^{(2)}_{1} - 2.0)",
        r"h^{(4)}_{1} = \sigma_{2}(h^{(3)}_{1} - {x})",
        r"G({x}) = 3.0\,h^{(4)}_{1} + 0.5",
    ]
    assert r"\sigma_{2}(t) = \operatorname{max}\left(0, {t}\right)" in text
    typeset(cert)
