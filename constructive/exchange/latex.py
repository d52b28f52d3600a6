"""A network, with all its weights, and its theorem as a LaTeX document."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Sequence

from constructive.claims.claim import Claimant
from constructive.claims.network import Array
from constructive.claims.polynomial import Polynomial
from constructive.exchange.proved import Export, Format, Precision, prepared
from constructive.exchange.writer import Writer
from constructive.formula import Formula
from constructive.formula.activation import activation_text
from constructive.formula.parser import Comparison, parse_as_written, parse_comparisons
from constructive.formula.printer import number_text, to_text
from constructive.formula.tree import E, fold
from constructive.formula.vectors import Affine, Gaussians

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi rho sigma tau phi chi psi omega"
_LETTERS = {*_GREEK.split(), "Gamma", "Delta", "Theta", "Lambda", "Xi", "Sigma", "Phi", "Psi", "Omega"}
_FUNCTIONS = {"log": r"\ln", "log2": r"\log_2", "log10": r"\log_{10}"}
_FUNCTIONS |= {name: rf"\arc{name[1:]}" for name in ("asin", "acos", "atan")}
_OPERATORS = {"add": "+", "sub": "-", "mul": r"\cdot"}
_SIGNS = {"<=": r"\le", ">=": r"\ge", "<": "<", ">": ">"}
_NEXT_LINE = "$\n\n\\quad ${}"  # of a long sum
_LONGEST = 1500  # characters of a formula that is set as mathematics; TeX has limits on width and nesting


def to_latex(
    cert: Claimant, *, name: str = "network", precision: Precision | None = None, timeout: float | None = 60
) -> str:
    """A document for pdflatex that needs only amsmath. Its theorem is about exact arithmetic."""
    with prepared(cert, FORMAT.scope, name, precision, timeout) as job:
        return _write(job)


def _write(job: Export) -> str:
    problem, network = job.claim.problem, job.claim.network
    domain, names = problem.domain, [_name(name) for name in problem.domain]
    point, ranges = f"({', '.join(names)})", zip(names, domain.values(), strict=True)
    conditions = [rf"${_math(low)} \le {name} \le {_math(high)}$" for name, (low, high) in ranges]
    comparisons = (comparison for text in domain.where for comparison in parse_comparisons(text, domain.names))
    conditions += [f"${_comparison(comparison, domain.names)}$" for comparison in job.in_time(comparisons)]
    marks = [f"_{{{k + 1}}}" if network.outputs > 1 else "" for k in range(network.outputs)]
    parts = [rf"\section*{{The certified network {_text(job.name)}}}"]
    parts.append("In exact arithmetic, wherever\n" + ",\n".join(conditions) + ",")
    for k, (mark, text, bound) in job.in_time(enumerate(zip(marks, problem.texts, job.bounds, strict=True))):
        error, eps = f"|G{mark}{point} - f{mark}{point}|", job.claim.eps[k]
        if rtol := job.claim.rtols[k]:
            absolute = f"{_math(number_text(eps))} + " if eps else ""
            error += rf" < {absolute}{_math(number_text(rtol))} \cdot |f{mark}{point}|"
        parts.append(rf"\quad ${error} \le {_decimal(bound)}$ for")
        parts[-1] += f"\n$f{mark}{point} = {_math(text, domain.names)}$."
    if job.claim.require:
        parts.append("These requirements hold there too. In them, the outputs count from 0.")
        parts += [rf"\quad {_text(text)}" for text in job.claim.require]
    parts.append(
        "Each weight or other parameter below, unless it is called exact, stands for the binary64 number nearest to it."
    )
    definitions, outputs = _polynomial(network, names, job) if isinstance(network, Polynomial) else _network(job)
    parts += definitions
    parts += [_equation(f"G{mark}{point}", entry) for mark, entry in zip(marks, outputs, strict=True)]
    preamble = "\\documentclass{article}\n\\usepackage{amsmath}\n\\begin{document}\n\\raggedright"
    return "\n\n".join([preamble, *parts, "\\end{document}\n"])


def _network(job: Export) -> tuple[list[str], list[str]]:
    """The definitions that the outputs need, and the outputs."""
    writer = _Equations(job)
    outputs = writer.write_graph()
    sigmas = [f"The activation ${symbol}$ is ${symbol}(t) = {sigma}$." for symbol, sigma in writer.sigmas.values()]
    return [*sigmas, *writer.equations], outputs


def _polynomial(polynomial: Polynomial, names: list[str], job: Export) -> tuple[list[str], list[str]]:
    """The same for a polynomial, as sums of terms: in exact arithmetic the order of evaluation does not count."""
    definitions, variables = [], list(names)
    for j, (name, centre, scale) in enumerate(zip(names, polynomial.centre, polynomial.scale, strict=True)):
        if centre or scale != 1:
            shifted = name + _signed(-centre) * bool(centre)
            variables[j] = rf"\mathbf{{t}}_{{{j + 1}}}"
            scaled = shifted if scale == 1 else rf"{_decimal(repr(scale))}\,({shifted})"
            definitions.append(_equation(variables[j], scaled))
    if polynomial.basis == "chebyshev":
        definitions.append(r"Let $\mathbf{C}_1(s) = s$ and $\mathbf{C}_{2n}(s) = \mathbf{C}_n(s)^2 - 2$.")

    def factor(variable: str, k: int) -> str:
        if polynomial.basis == "chebyshev":
            return rf"\,\mathbf{{C}}_{{{k}}}({variable})"
        return rf"\,{variable}" + f"^{{{k}}}" * (k > 1)

    outputs = []
    for terms in polynomial.terms:
        products = [
            _signed(c) + "".join(factor(variables[j], k) for j, k in polynomial.factors(term))
            for term, c in job.in_time(terms.items())
        ]
        outputs.append(_NEXT_LINE.join(products).removeprefix(" + ") or "0")
    return definitions, outputs


class _Equations(Writer[list[str]]):
    """A value is the LaTeX of each entry. A vector gets a name if it is neurons, a factor, or shared."""

    def __init__(self, job: Export) -> None:
        super().__init__(job)
        self.equations: list[str] = []
        self.sigmas: dict[str, tuple[str, str]] = {}  # the symbol and the formula of each activation
        self.serial = itertools.count(1)
        self.is_explicit = job.claim.network.has_allowance  # one hidden layer is written out as one sum

    def shared(self, v: list[str]) -> list[str]:
        return v if self.is_explicit or _are_symbols(v) else self.named(v, "Layer")

    def named(self, v: list[str], heading: str) -> list[str]:
        # No variable is set in bold, so none can be taken for a layer.
        k = next(self.serial)
        symbols: list[str] = [_Symbol(rf"\mathbf{{h}}^{{({k})}}_{{{i + 1}}}") for i in range(len(v))]
        self.equations += [rf"\medskip {heading} $\mathbf{{h}}^{{({k})}}$:", *map(_equation, symbols, v)]
        return symbols

    def inputs(self, places: list[int]) -> list[str]:
        return [_Symbol(_name(self.names[place])) for place in places]

    def constants(self, entries: Sequence[Formula]) -> list[str]:
        return self.named([_math(to_text(entry)) for entry in self.job.in_time(entries)], "Exact constants")

    def stack(self, parts: list[list[str]]) -> list[str]:
        return [entry for part in parts for entry in part]

    def affine(self, layer: Affine, v: list[str]) -> list[str]:
        v = self.shared(v)
        rows = self.job.in_time(zip(layer.weights, layer.biases.tolist(), strict=True))
        return [self.weighted(weights, v, bias) for weights, bias in rows]

    def weighted(self, weights: Array, v: list[str], bias: float) -> str:
        terms = [rf"{_signed(w)}\,{entry}" for w, entry in zip(self.job.numbers(weights), v, strict=True) if w]
        # TeX limits the length of a line, and the size of a paragraph.
        if _are_symbols(v):
            separator = "\n" if len(terms) > 1 else ""
            return separator.join([*terms, _signed(bias)]).removeprefix(" + ")
        return _NEXT_LINE.join([_decimal(repr(bias)), *terms])

    def activation(self, activation: str, v: list[str]) -> list[str]:
        symbol = rf"\sigma_{{{len(self.sigmas) + 1}}}" if self.sigmas else r"\sigma"
        text = activation_text(activation) if isinstance(activation, str) else str(activation)  # a table is a formula
        symbol, _ = self.sigmas.setdefault(activation, (symbol, _math(text, ("t",))))
        return self.shared([f"{symbol}({entry})" for entry in v])

    def gaussians(self, layer: Gaussians, v: list[str]) -> list[str]:
        def unit(centres: Array, widths: Array) -> str:
            triples = zip(v, centres.tolist(), widths.tolist(), strict=True)
            squares = " + ".join(f"(({x}{_signed(-c)})/{_decimal(repr(s))})^2" for x, c, s in triples)
            return rf"\exp(-\tfrac12 [{squares}])"

        return list(self.job.in_time(map(unit, layer.centres, layer.widths)))

    def entrywise(self, op: str, left: list[str], right: list[str]) -> list[str]:
        pairs = zip(self.shared(left), self.shared(right), strict=True)
        return [f"{a} {_OPERATORS[op]} {b}" for a, b in pairs]


class _Symbol(str):
    """An entry that is short, and needs no parentheses as a factor."""


def _are_symbols(v: list[str]) -> bool:
    return all(isinstance(entry, _Symbol) for entry in v)


def _equation(symbol: str, entry: str) -> str:
    return rf"\quad ${symbol} = {entry}$"


def _signed(value: float) -> str:
    return (" - " if value < 0 else " + ") + _decimal(repr(abs(float(value))))


def _decimal(text: str) -> str:
    mantissa, _, exponent = text.partition("e")
    return rf"({mantissa} \times 10^{{{int(exponent)}}})" if exponent else mantissa


def _text(text: str) -> str:
    """Any text in typewriter type. No character of it reaches TeX as a command."""
    codes = (
        c if c.isascii() and c.isalnum() else rf"\symbol{{{ord(c)}}}" if c.isascii() else f"[U+{ord(c):X}]"
        for c in text
    )
    return rf"\texttt{{{''.join(codes)}}}"


def _name(name: str) -> str:
    parts = re.fullmatch("(.+?)_?([0-9]*)", name)
    stem, index = parts.groups() if parts else (name, "")
    if len(stem) == 1 and (greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(stem, ""))):
        letter = greek[2].replace("LAMDA", "LAMBDA").lower()
        letter = letter if greek[1] == "SMALL" else letter.capitalize()
        stem = letter if letter in _LETTERS else stem
    symbol = f"\\{stem}" if stem in _LETTERS else stem if re.fullmatch("[A-Za-z]", stem) else _text(stem)
    return f"{{{symbol}}}" + (f"_{{{index}}}" if index else "")


def _math(text: str, names: tuple[str, ...] = ()) -> str:
    """A formula as it was written: as mathematics, or as its text if it is too large for that."""
    if len(text) > _LONGEST or sum(map(text.count, "(/^")) > 60:
        return _verbatim(text)
    return fold([parse_as_written(text, names)], _layout)[0][1]


def _comparison(comparison: Comparison, names: tuple[str, ...]) -> str:
    """The way round that it was typed."""
    left, right = comparison.texts
    return f"{_math(left, names)} {_SIGNS[comparison.relation]} {_math(right, names)}"


def _verbatim(text: str) -> str:
    return "\\allowbreak\n".join(_text(text[start : start + 20]) for start in range(0, len(text), 20))


def _layout(node: Formula, *args: tuple[int, str]) -> tuple[int, str]:
    """How strongly the node binds, and its LaTeX."""

    def operand(index: int, least: int = _SUM) -> str:
        strength, text = args[index]
        return text if strength >= least else rf"\left({text}\right)"

    if node.op == "number":
        text = number_text(node.value)
        return _SUM if node.value < 0 or "/" in text else _ATOM, _decimal(text)
    if node.op in ("variable", "pi") or node is E:
        return _ATOM, "e" if node is E else r"\pi" if node.op == "pi" else _name(node.value)
    if node.op in ("add", "sub"):
        return _SUM, operand(0) + (" + " if node.op == "add" else " - ") + operand(1, _PRODUCT)
    if node.op == "neg":
        return _SUM, "-" + operand(0, _PRODUCT)
    if node.op == "mul":
        return _PRODUCT, operand(0, _PRODUCT) + r" \cdot " + operand(1, _PRODUCT)
    if node.op == "div":
        return _POWER, rf"\frac{{{operand(0)}}}{{{operand(1)}}}"
    if node.op == "pow":
        return _POWER, f"{{{operand(0, _ATOM)}}}^{{{operand(1)}}}"
    if node.op in ("sqrt", "cbrt"):
        return _POWER, r"\sqrt" + "[3]" * (node.op == "cbrt") + f"{{{operand(0)}}}"
    if node.op == "abs":
        return _ATOM, rf"\left|{operand(0)}\right|"
    if node.op == "chain":
        return _SUM, operand(0) + "".join(f" {_SIGNS[sign]} {operand(k)}" for k, sign in enumerate(node.value, 1))
    name = node.value if node.op == "call" else node.op
    if name == "integral":
        return _SUM, rf"\int_{{{operand(2)}}}^{{{operand(3)}}} {operand(0, _PRODUCT)} \, d{operand(1)}"
    if name == "root":
        unknown = rf"{operand(1)} \in \left[{operand(2)}, {operand(3)}\right]"
        return _ATOM, rf"\left(\mathrm{{the}}\ {unknown}\ \mathrm{{with}}\ {operand(0)} = 0\right)"
    if name == "where":
        *conditions, first, second = (text for _, text in args)
        rows = rf"{first} & {', '.join(conditions)} \\ {{}}{second} & \mathrm{{otherwise}}"
        return _POWER, rf"\left\{{\begin{{array}}{{ll}} {rows} \end{{array}}\right."
    function = _FUNCTIONS.get(name, rf"\operatorname{{{name}}}")
    return _POWER, rf"{function}\left({', '.join(text for _, text in args)}\right)"


FORMAT = Format("mathematics", _write)
