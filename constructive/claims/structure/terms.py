"""The terms of a sum, gathered by the linear forms that they depend on."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from types import MappingProxyType
from typing import NamedTuple

from constructive.claims.structure.spans import Form, Span
from constructive.formula import Formula, number, variable
from constructive.formula.derivative import times
from constructive.formula.tree import ONE, ZERO, fold, walk

# Past these a sum is left whole, which costs only speed.
_MOST_TERMS = 50_000
_MOST_SPANS = 256


class Term(NamedTuple):
    factor: Formula  # a constant
    node: Formula


class _Dependence(NamedTuple):
    """A node is linear·x plus a function of the forms in `inner`. `linear` has only the coefficients other than 0."""

    linear: dict[int, Fraction]
    inner: Span


def terms_of(formula: Formula, whole: Iterable[Formula] = ()) -> list[Term]:
    """The formula as Σ factor·node, with constant factors multiplied out. The nodes in `whole` are not taken apart."""
    terms: list[Term] = []
    todo, whole = [Term(ONE, formula)], set(whole)
    while todo:
        if len(terms) > _MOST_TERMS:
            return [Term(ONE, formula)]
        factor, node = todo.pop()
        op = node.op if node.variables and node not in whole else ""
        if op in ("add", "sub"):
            todo += [Term(factor if op == "add" else -factor, node.args[1]), Term(factor, node.args[0])]
        elif op == "neg":
            todo.append(Term(-factor, node.args[0]))
        elif op == "mul" and not node.args[0].variables:
            todo.append(Term(times(factor, node.args[0]), node.args[1]))
        elif op in ("mul", "div") and not node.args[1].variables:
            todo.append(Term(factor * node.args[1] if op == "mul" else factor / node.args[1], node.args[0]))
        else:
            terms.append(Term(factor, node))
    return terms


def total(terms: Iterable[Term]) -> Formula:
    result = ZERO
    for factor, node in terms:
        if result is ZERO:
            result = times(factor, node)
        else:
            result = result - node if factor is -ONE else result + times(factor, node)
    return result


@functools.lru_cache(maxsize=64)
def groups_of(formula: Formula, names: tuple[str, ...]) -> Mapping[Span, Formula]:
    """Formulas that add up to this one, each under the span of the forms that it depends on.

    No span lies in another. Only a constant has the empty span.
    """
    nodes = walk([formula], into_constants=False)
    rule, nothing = functools.partial(_dependence, names), _Dependence({}, Span())
    dependence = dict(zip(nodes, fold(nodes, rule, lambda _: nothing), strict=True))

    def span_of(node: Formula) -> Span:
        return _span(dependence[node], len(names))

    terms: list[Term] = []
    linear: list[Term] = []
    for term in terms_of(formula, whole=(node for node in nodes if not dependence[node].inner)):
        is_linear = term.factor.op == "number" and not dependence[term.node].inner
        (linear if is_linear else terms).append(term)
    spans = [span_of(node) for _, node in terms]
    if len(set(spans)) > _MOST_SPANS:
        return MappingProxyType({span_of(formula): formula})
    slopes: dict[int, Fraction] = {}
    for factor, node in linear:
        slopes = _plus(slopes, factor.value, dependence[node].linear)
    at_origin = Span().restricted(total(linear), names)
    pieces = _linear_pieces(slopes, set(spans), names)
    terms += [*(Term(ONE, piece) for piece in pieces.values()), *[Term(ONE, at_origin)] * (at_origin is not ZERO)]
    spans += [*pieces, Span()]

    homes = homes_of(spans[: len(terms)] or [Span()])
    groups: dict[Span, list[Term]] = {home: [] for home in homes.values()}
    for span, term in zip(spans, terms, strict=False):
        groups[homes[span]].append(term)
    return MappingProxyType({span: formula if len(groups) == 1 else total(group) for span, group in groups.items()})


def homes_of(spans: Iterable[Span]) -> dict[Span, Span]:
    """For each span, one of the largest that holds it."""
    homes: dict[Span, Span] = {}
    largest: list[Span] = []
    for span in sorted(dict.fromkeys(spans), key=len, reverse=True):
        homes[span] = next((home for home in largest if span <= home), span)
        largest += [span] * (homes[span] is span)
    return homes


def _linear_pieces(slopes: dict[int, Fraction], spans: set[Span], names: Sequence[str]) -> dict[Span, Formula]:
    """A linear form as a sum: each variable that other terms have by itself goes to them, and the rest stays one."""
    count = len(names)

    def has_a_home(piece: dict[int, Fraction]) -> bool:
        return any(not any(span.residual(_form(piece, count))) for span in spans)

    alone = [] if has_a_home(slopes) else [j for j in slopes if has_a_home({j: slopes[j]})]
    pieces = [*({j: slopes[j]} for j in alone), {j: c for j, c in slopes.items() if j not in alone}]
    return {
        Span().extended(_form(piece, count)): total(Term(number(c), variable(names[j])) for j, c in piece.items())
        for piece in pieces
        if piece
    }


def _dependence(names: tuple[str, ...], node: Formula, *args: _Dependence) -> _Dependence:
    if node.op == "variable":
        return _Dependence({names.index(node.value): Fraction(1)}, Span())
    if node.op in ("add", "sub"):
        sign = Fraction(1 if node.op == "add" else -1)
        return _Dependence(_plus(args[0].linear, sign, args[1].linear), args[0].inner | args[1].inner)
    if scaling := _scaling(node):
        factor, place = scaling
        return _Dependence(_plus({}, factor, args[place].linear), args[place].inner)
    return _Dependence({}, functools.reduce(Span.__or__, (_span(arg, len(names)) for arg in args)))


def _scaling(node: Formula) -> tuple[Fraction, int] | None:
    """A rational factor and the place of the argument, if the node is their product."""
    if node.op == "neg":
        return Fraction(-1), 0
    if node.op == "mul" and node.args[0].op == "number":
        return node.args[0].value, 1
    if node.op in ("mul", "div") and node.args[1].op == "number" and node.args[1] is not ZERO:
        return (node.args[1].value if node.op == "mul" else 1 / node.args[1].value), 0
    return None


def _plus(a: dict[int, Fraction], factor: Fraction, b: dict[int, Fraction]) -> dict[int, Fraction]:
    return {j: c for j in sorted(a.keys() | b.keys()) if (c := a.get(j, 0) + factor * b.get(j, 0))} if b else a


def _form(linear: dict[int, Fraction], count: int) -> Form:
    return tuple(linear.get(j, Fraction(0)) for j in range(count))


def _span(dependence: _Dependence, count: int) -> Span:
    return dependence.inner.extended(_form(dependence.linear, count)) if dependence.linear else dependence.inner
