"""Exact values: a formula as a polynomial, with rational coefficients, in the parts that have no exact value.

Every rule is an identity wherever the formula is defined. A result of zero is a proof; any other result
that is not a plain number proves nothing.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from fractions import Fraction

from constructive import limits
from constructive.formula.closed import CLOSED_OPS, arguments, is_call, opened
from constructive.formula.library import LIBRARY
from constructive.formula.table import PRIMITIVES
from constructive.formula.tree import ONE, PI, ZERO, E, Formula, apply, bits, fold, number, rebuild
from constructive.runtime.budget import tick

Term = frozenset[tuple[Formula, int]]  # a product of integer powers
Polynomial = dict[Term, Fraction]

_CONSTANT: Term = frozenset()
_PI: Term = frozenset([(PI, 1)])
# Larger products and powers stay unexpanded, which costs only completeness.
_MOST_TERMS, _MOST_BITS, _MOST_PARTS = 2_000, 100_000, 40

_SINE_BY_SIXTHS: dict[int, Fraction | int] = {0: 0, 1: Fraction(1, 2), 3: 1, 5: Fraction(1, 2)}


class Singular(Exception):
    """The formula divides by zero, takes the logarithm of zero or meets a jump."""


def expand(formula: Formula, at: Mapping[str, Formula] | None = None) -> Polynomial:
    """The formula multiplied out, with constants in the place of the variables in `at`."""

    def rule(node: Formula, *args: Polynomial) -> Polynomial:
        if at and node.op == "variable" and node.value in at:
            return expand(at[node.value])
        return _rule(node, *args)

    return fold([formula], rule)[0]


def simplify(formula: Formula, at: Mapping[str, Formula] | None = None) -> Formula:
    """`expand` as a formula: a number, where the value is seen to be rational."""
    return collect(expand(formula, at))


def collect(polynomial: Polynomial) -> Formula:
    """A formula for the polynomial; equal polynomials give the same one."""
    terms = []
    for term, coefficient in polynomial.items():
        product = number(coefficient)
        for part, power in sorted(term, key=lambda factor: id(factor[0])):
            factor = part if power == 1 else Formula("power", (part,), Fraction(power))
            product = factor if product is ONE else product * factor
        terms.append((sorted((id(part), power) for part, power in term), product))
    first, *others = [product for _, product in sorted(terms, key=lambda pair: pair[0])] or [ZERO]
    return sum(others, first)


def is_sum_of_squares(polynomial: Polynomial) -> bool:
    """Whether it is a quadratic in its parts that is never negative, as completing the squares shows."""
    matrix: dict[tuple[Formula, Formula], Fraction] = defaultdict(Fraction)
    for term, coefficient in polynomial.items():
        if any(power < 0 for _, power in term) or sum(power for _, power in term) > 2:
            return False
        a, b, *_ = [part for part, power in term for _ in range(power)] + [ONE, ONE]
        matrix[a, b] += coefficient
        matrix[b, a] += coefficient
    parts = list({a: None for a, _ in matrix})
    if len(parts) > _MOST_PARTS:
        return False
    while parts:
        pivot = parts.pop()
        square = matrix[pivot, pivot]
        if square < 0 or (not square and any(matrix[pivot, a] for a in parts)):
            return False
        for a, b in itertools.product(parts, repeat=2) if square else ():
            matrix[a, b] -= matrix[pivot, a] * matrix[pivot, b] / square
    return True


def _constant(value: Fraction | int) -> Polynomial:
    return {_CONSTANT: Fraction(value)} if value else {}


def _opaque(node: Formula, power: int = 1) -> Polynomial:
    return _constant(node.value**power) if node.op == "number" else {frozenset([(node, power)]): Fraction(1)}


def _rational(a: Polynomial, unit: Term = _CONSTANT) -> Fraction | None:
    """q, if the polynomial is q times the unit."""
    return a.get(unit, Fraction(0)) if a.keys() <= {unit} else None


def _add(a: Polynomial, b: Polynomial, sign: int) -> Polynomial:
    total = dict(a)
    for term, coefficient in b.items():
        total[term] = total.get(term, 0) + sign * coefficient
        if not total[term]:
            del total[term]
    return total


def _size(a: Polynomial) -> int:
    return max(map(bits, a.values()), default=0)


def _multiply(a: Polynomial, b: Polynomial) -> Polynomial:
    if len(a) * len(b) > _MOST_TERMS or _size(a) + _size(b) > _MOST_BITS:
        return _opaque(Formula("mul", (collect(a), collect(b))))
    total: Polynomial = {}
    for left, p in a.items():
        for right, q in b.items():
            tick()
            powers = Counter(dict(left))
            powers.update(dict(right))
            term = frozenset(factor for factor in powers.items() if factor[1])
            total[term] = total.get(term, 0) + p * q
    return {term: coefficient for term, coefficient in total.items() if coefficient}


def _power(a: Polynomial, exponent: Fraction) -> Polynomial:
    if not a and exponent < 0:
        raise Singular
    if not a or not exponent:
        return _constant(not exponent)
    if abs(exponent.numerator) * _size(a) <= _MOST_BITS:
        k = exponent.numerator
        if exponent.denominator > 1:
            root = _root(_rational(a), exponent.denominator)
            if root is not None:
                return _constant(root**k)
        elif len(a) == 1:
            return {frozenset((part, power * k) for part, power in term): c**k for term, c in a.items()}
        elif k == 1:
            return a
        elif 1 < k <= 64:
            half = _power(a, Fraction(k // 2))
            return _multiply(_multiply(half, half), a if k % 2 else _constant(1))
        elif k < 0:
            return _opaque(collect(a), k)
    return _opaque(Formula("power", (collect(a),), exponent))


def _root(value: Fraction | None, degree: int) -> Fraction | None:
    """The rational root of a positive number, if one is found."""
    if value is None or value <= 0 or bits(value) > 1000 or degree > 1000:
        return None
    top, bottom = (math.isqrt(n) if degree == 2 else round(n ** (1 / degree)) for n in value.as_integer_ratio())
    return Fraction(top, bottom) if Fraction(top, bottom) ** degree == value else None


def _rule(node: Formula, *args: Polynomial) -> Polynomial:
    op = node.op
    if op == "neg":
        return _add({}, args[0], -1)
    if op in ("add", "sub"):
        return _add(args[0], args[1], 1 if op == "add" else -1)
    if op in ("mul", "div"):
        return _multiply(args[0], args[1] if op == "mul" else _power(args[1], Fraction(-1)))
    if op in ("power", "sqrt"):
        return _power(args[0], node.value if op == "power" else Fraction(1, 2))
    if op in ("min", "max") and (gap := _rational(_add(args[0], args[1], -1))) is not None:
        return args[(gap > 0) == (op == "min")]
    if op == "pow" and (exponent := _rational(args[1])) is not None:
        return _power(args[0], exponent)
    if op in ("sin", "cos") and (turns := _rational(args[0], _PI)) is not None:
        sixths = (6 * turns + (3 if op == "cos" else 0)) % 12
        if sixths.denominator == 1 and int(sixths % 6) in _SINE_BY_SIXTHS:
            return _constant(Fraction(_SINE_BY_SIXTHS[int(sixths % 6)]) * (1 if sixths < 6 else -1))
    return _function(node, *map(collect, args))


def _function(node: Formula, *args: Formula) -> Polynomial:
    op, u = node.op, args[0] if args else node
    if primitive := PRIMITIVES.get(op):
        if u is primitive.singular_at:
            raise Singular
        if u in primitive.values:
            return expand(primitive.values[u])
    if op == "special" and (value := node.value.exact_value(u)):
        return expand(value)
    if op in CLOSED_OPS:
        return _closed(rebuild(node, *args))
    if op == "exp" and u.op == "number" and u.value.denominator == 1 and abs(u.value) <= limits.EXPONENT:
        return _opaque(E, u.value.numerator)
    if op == "log" and u.op == "exp":
        return expand(u.args[0])
    if op == "log" and u.op == "power" and u.args[0] is E:
        return _constant(u.value)
    if u.op == "number":
        sign = (u.value > 0) - (u.value < 0)
        if op in ("abs", "sign"):
            return _constant(abs(u.value) if op == "abs" else sign)
        for zero in node.value.zeros if op == "limit" else ():
            if zero.at == u.value:
                return expand(zero.numerator / zero.denominator, {node.value.variable: u})
        if op == "step":
            return _constant(sign or 1)
        if op == "cbrt" and (root := _root(abs(u.value), 3) if sign else Fraction(0)) is not None:
            return _constant(sign * root)
        if op == "pow" and u is ONE:
            return _constant(1)
    return _opaque(rebuild(node, *args) if op != "pow" else apply("pow", *args))


def _closed(node: Formula) -> Polynomial:
    if node.op == "where" and node.args[0].op == "number":
        first, second = opened(node)
        return expand(first.formula if node.args[0] is ONE else second.formula)
    if node.op == "integral" and node.args[0] is node.args[1]:
        return _constant(0)
    if is_call(node) and (value := LIBRARY[node.value.name].values.get(arguments(node)[0])):
        return expand(value)
    return _opaque(node)
