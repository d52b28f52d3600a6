"""The explicit sum and its theorem as a LaTeX document."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator

from constructive.claims.claim import Claimant
from constructive.claims.network import Network, ShallowNetwork
from constructive.exchange.proved import Export, Format, Precision, prepare
from constructive.formula import Formula, parse
from constructive.formula.activation import NAMED
from constructive.formula.printer import number_text, to_text
from constructive.formula.tree import E, fold

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi rho sigma tau phi chi psi omega"
_LETTERS = {*_GREEK.split(), "Gamma", "Delta", "Theta", "Lambda", "Xi", "Sigma", "Phi", "Psi", "Omega"}
_FUNCTIONS = {"log": r"\ln", "log2": r"\log_2", "log10": r"\log_{10}"}
_FUNCTIONS |= {name: rf"\arc{name[1:]}" for name in ("asin", "acos", "atan")}
_LONGEST = 1500  # characters of a formula that is set as mathematics; TeX has limits on width and nesting


def to_latex(
    cert: Claimant, *, name: str = "network", precision: Precision | None = None, timeout: float | None = 60
) -> str:
    """A document for pdflatex that needs only amsmath. Its theorem is about exact arithmetic."""
    return _write(prepare(cert, FORMAT.scope, name, precision, timeout))


def _write(job: Export) -> str:
    problem, network = job.claim.problem, job.claim.network
    domain, names = problem.domain, [_name(name) for name in problem.domain]
    point, ranges = f"({', '.join(names)})", zip(names, domain.values(), strict=True)
    conditions = [rf"${_math(low)} \le {name} \le {_math(high)}$" for name, (low, high) in ranges]
    if all(map(_is_small, job.in_time(domain.constraints))):
        conditions += [rf"${_typeset(g)} \ge 0$" for g in job.in_time(domain.constraints)]
    else:
        conditions += [f"${_verbatim(text)}$" for text in job.in_time(domain.where)]
    marks = [f"_{{{k + 1}}}" if network.outputs > 1 else "" for k in range(network.outputs)]
    parts = [rf"\section*{{The certified network {_text(job.name)}}}"]
    parts.append("In exact arithmetic, wherever\n" + ",\n".join(conditions) + ",")
    for mark, text, bound in job.in_time(zip(marks, problem.texts, job.bounds, strict=True)):
        parts.append(rf"\quad $|G{mark}{point} - f{mark}{point}| \le {_decimal(bound)}$ for")
        parts[-1] += f"\n$f{mark}{point} = {_math(text, domain.names)}$."
    parts.append("Each decimal in the sum below stands for the binary64 number nearest to it.")
    if isinstance(network, Network):
        sigma = _math(NAMED.get(network.activation, network.activation), ("t",))
        parts[-1] += f"\nThe activation is $\\sigma(t) = {sigma}$."
    units = list(job.in_time(_units(network, names)))
    for mark, row, offset in zip(marks, *network.rows, strict=True):
        parts.append(rf"\medskip $G{mark}{point} = {_decimal(repr(float(offset)))}$")
        parts += [rf"\quad ${{}}{_signed(c)}\,{unit}$" for c, unit in zip(job.numbers(row), units, strict=True) if c]
    preamble = "\\documentclass{article}\n\\usepackage{amsmath}\n\\begin{document}\n\\raggedright"
    return "\n\n".join([preamble, *parts, "\\end{document}\n"])


def _units(network: ShallowNetwork, names: list[str]) -> Iterator[str]:
    if isinstance(network, Network):
        sums = (_sum(w.tolist(), names) + _signed(b) for w, b in zip(network.weights, network.biases, strict=True))
        return (rf"\sigma({text.removeprefix(' + ')})" for text in sums)
    squares = (
        " + ".join(f"(({x}{_signed(-c)})/{_decimal(repr(float(s)))})^2" for x, c, s in zip(names, *unit, strict=True))
        for unit in zip(network.centres, network.widths, strict=True)
    )
    return (rf"\exp(-\tfrac12 [{text}])" for text in squares)


def _sum(factors: Iterable[float], terms: list[str]) -> str:
    return "".join(rf"{_signed(c)}\,{term}" for c, term in zip(factors, terms, strict=True) if c)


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
    """A formula as mathematics, or as its text if it is too large for that."""
    formula = parse(text, names)
    return _typeset(formula) if _is_small(formula) else _verbatim(text)


def _is_small(formula: Formula) -> bool:
    # Written out in full, a formula that shares its parts can be exponentially long.
    text = to_text(formula, _LONGEST)
    return len(text) <= _LONGEST and text.count("(") + text.count("/") <= 60


def _typeset(formula: Formula) -> str:
    return fold([formula], _layout)[0][1]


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
    if node.op in ("power", "pow"):
        exponent = operand(1) if node.op == "pow" else _decimal(number_text(node.value))
        return _POWER, f"{{{operand(0, _ATOM)}}}^{{{exponent}}}"
    if node.op in ("sqrt", "cbrt"):
        return _POWER, r"\sqrt" + "[3]" * (node.op == "cbrt") + f"{{{operand(0)}}}"
    if node.op == "abs":
        return _ATOM, rf"\left|{operand(0)}\right|"
    name = node.value if node.op == "call" else node.op
    function = _FUNCTIONS.get(name, rf"\operatorname{{{name}}}")
    return _POWER, rf"{function}\left({', '.join(text for _, text in args)}\right)"


FORMAT = Format("mathematics", _write)
