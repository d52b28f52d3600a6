"""Rewrite 0/0 and 0·∞ as operations that have the limit as their value.

The search for such points is a guess; that each is one is shown exactly. See proofs/limits.md.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from constructive import limits
from constructive.formula.derivative import NoDerivative, derivative
from constructive.formula.exact import Singular, expand, simplify
from constructive.formula.pieces import Ranges
from constructive.formula.quotient import HIGHEST_ORDER, MOST_NODES, Quotient, Whole, Zero, common_zero
from constructive.formula.sample import sample
from constructive.formula.tree import (
    ARITHMETIC,
    ONE,
    ZERO,
    Formula,
    apply,
    fold,
    number,
    replaced,
    substitute,
    variable,
    walk,
)

# The order of a zero is found by differentiating, which can double a formula each time. A quotient is differentiated
# whole up to a low order. Beyond it each factor is, apart from its exponent, which may then be of any size.
_LOW_ORDER = 8
_MOST_FACTORS = 64  # of a product that is searched
_HIGHEST_ROOT = 12
_JUST_OUTSIDE = Fraction(1, 10**9)  # of a range: a point of 0/0 so near to it spoils the plain quotient too
_LOGARITHMS = {"log": ONE, "log2": apply("log", 2), "log10": apply("log", 10)}

Factors = list[tuple[Formula, int]]  # a product of integer powers


def continued(node: Formula, ranges: Ranges, absorbed: list[Formula]) -> Formula:
    """The node, whose arguments are continued already. The logarithms that it loses are added to `absorbed`."""
    if node.op == "pow" and node.args[0].variables & node.args[1].variables:
        exponent = _through_log(_factors(node.args[1] * apply("log", node.args[0])), absorbed)
        return node if exponent is None else apply("exp", exponent)
    if node.op in ("mul", "div") and node.variables:
        factors = _factors(node)
        if found := _through_log(factors, absorbed) or _through_zero(factors, ranges) or _in_a_root(factors, ranges):
            return found
    return _over_one_denominator(node, ranges) or node


def _factors(formula: Formula) -> Factors:
    """The formula as a product, with the same value and undefined at the same points."""
    found: Factors = []
    todo = [(formula, 1)]
    for _ in range(2 * _MOST_FACTORS):
        if not todo:
            return found
        node, power = todo.pop()
        # What divides inside a divisor must stay there: 1/(1/x) is undefined at 0.
        if node.op == "mul" or (node.op == "div" and power > 0):
            todo += [(node.args[1], power if node.op == "mul" else -power), (node.args[0], power)]
        elif node.op == "neg":
            todo += [(node.args[0], power), (-ONE, power)]
        elif node.op == "power" and node.value.denominator == 1 and 0 < abs(node.value * power) <= limits.EXPONENT:
            if power < 0 and node.value < 0:
                found.append((node, power))
            else:
                todo.append((node.args[0], power * node.value.numerator))
        else:
            found.append((node, power))
    return [(formula, 1)]


def _product(factors: Iterable[tuple[Formula, int]]) -> Formula:
    parts = [node if power == 1 else node**power for node, power in factors]
    return functools.reduce(operator.mul, parts) if parts else ONE


def _root_of(node: Formula) -> tuple[Formula, Fraction]:
    """b and a > 0 such that |node| = |b|^a."""
    exponent = Fraction(1)
    while node.op in ("abs", "sqrt", "cbrt") or (node.op == "power" and node.value > 0):
        exponent *= node.value or {"abs": Fraction(1), "sqrt": Fraction(1, 2), "cbrt": Fraction(1, 3)}[node.op]
        node = node.args[0]
    return node, exponent


def _through_log(factors: Factors, logs: list[Formula]) -> Formula | None:
    """Rewrite a product with a factor log(v) and factors that vanish with v, through xlogx."""
    for i, (log, times) in enumerate(factors):
        if log.op not in _LOGARITHMS or times != 1 or not log.variables:
            continue
        others = factors[:i] + factors[i + 1 :]
        terms, unmatched = [], []
        # log v is the sum of k·log|part| over v's factors, and u·log|part| is a multiple of xlogx(u).
        inner, outer_power = _root_of(log.args[0])
        for part, power in _factors(inner):
            base, k = _root_of(part)
            for j, (u, count) in enumerate(others):
                root, a = _root_of(u)
                if count > 0 and power > 0 and base.variables and _same_but_for_sign(root, base):
                    rest = _product(others[:j] + others[j + 1 :])
                    terms.append(rest * (k * power / (a * count)) * apply("xlogx", _product([others[j]])))
                    break
            else:
                unmatched.append((part, power))
        if terms:
            if unmatched:
                terms.append(_product(others) * apply("log", apply("abs", _product(unmatched))))
            logs.append(log)
            return outer_power * sum(terms[1:], terms[0]) / _LOGARITHMS[log.op]
    return None


def _same_but_for_sign(a: Formula, b: Formula) -> bool:
    if a is b or a.variables != b.variables:
        return a is b
    try:
        return not expand(a - b) or not expand(a + b)
    except Singular:
        return False


def _through_zero(factors: Factors, ranges: Ranges) -> Formula | None:
    """Gather the factors in one variable into a `limit`, if they have a common zero above and below."""
    for name in sorted({name for node, power in factors if power < 0 for name in node.variables}):
        own: Factors = []
        for node, power in factors:
            if node.variables == {name} and node.op == "limit" and power > 0:
                own += zip(node.value.at(node.args[0]).args, (power, -power), strict=True)
            elif node.variables == {name}:
                own.append((node, power))
        top = _product((node, power) for node, power in own if power > 0)
        bottom = _product((node, -power) for node, power in own if power < 0)
        if not top.variables or not bottom.variables:
            continue
        candidates = {at for node, power in own if power < 0 for at in _guess_zeros(node, name, *ranges[name])}
        zeros = [zero for at in sorted(candidates) if (zero := common_zero(top, bottom, name, at, _LOW_ORDER))]
        others = [(node, power) for node, power in factors if node.variables != {name}]
        found = {zero.at for zero in zeros}
        if missed := {at for at in candidates - found if _cancels(own, name, at)}:
            points = sorted(found | missed)
            divided = _with_zeros_divided_out(own, name, points)
            return _product([*others, *_as_parts_of(top / bottom, divided, points)])
        if zeros:
            return _product([*others, (_limit(top, bottom, name, zeros), 1)])
    return None


def _in_a_root(factors: Factors, ranges: Ranges) -> Formula | None:
    """A quotient such as sin(√x)/√x is analytic in a root w of a linear formula u = kx + c. Continue it in w."""
    for name in sorted({name for node, power in factors if power < 0 for name in node.variables}):
        x, own = variable(name), _product(factor for factor in factors if factor[0].variables == {name})
        roots = {node: a for node in walk([own]) if node.variables and (a := _exponent_of_root(node))}
        if len({node.args[0] for node in roots}) != 1:
            continue
        u, degree = next(iter(roots)).args[0], math.lcm(*(a.denominator for a in roots.values()))
        if degree > _HIGHEST_ROOT or (line := _as_line(u, name)) is None:
            continue
        is_odd_root = all(node.op == "cbrt" for node in roots)
        w = apply("cbrt" if is_odd_root else "sqrt", u) if is_odd_root or degree == 2 else u ** Fraction(1, degree)
        # In this form, x stands for w.
        forms = {node: _product([(x, int(a * degree))]) for node, a in roots.items()}
        forms[x] = x**degree if u is x else (x**degree - line[1]) / line[0]
        ends = sorted(map(Fraction, sample(w, {name: [float(end) for end in ranges[name]]}).tolist()))
        if found := _through_zero(_factors(replaced(own, forms)), {name: (ends[0], ends[1])}):
            others = [factor for factor in factors if factor[0].variables != {name}]
            return _product([*others, (substitute(found, {name: w}), 1)])
    return None


def _exponent_of_root(node: Formula) -> Fraction | None:
    if node.op == "power":
        return node.value if node.value.denominator > 1 else None
    return {"sqrt": Fraction(1, 2), "cbrt": Fraction(1, 3)}.get(node.op)


def _as_line(u: Formula, name: str) -> tuple[Fraction, Fraction] | None:
    """Rationals k and c of moderate size, such that u is k·x + c, with k not 0."""
    parts = walk([u])
    if any(node.op not in ("variable", "number", *ARITHMETIC) or _divides(node) for node in parts):
        return None
    try:
        slope, at_zero = simplify(derivative(u, name)), simplify(u, {name: ZERO})
    except Singular:
        return None
    is_line = slope.op == at_zero.op == "number" and 0 < abs(slope.value) < 1e6 and abs(at_zero.value) < 1e300
    return (slope.value, at_zero.value) if is_line else None


def _limit(top: Formula, bottom: Formula, name: str, zeros: Iterable[Zero]) -> Formula:
    return Formula("limit", (variable(name),), Quotient(top, bottom, name, tuple(zeros)))


def _cancels(factors: Factors, name: str, at: Fraction) -> bool:
    """Whether the divisors vanish at the point, and the other factors to at least the same order."""
    below = sum(-power * _order(node, name, at) for node, power in factors if power < 0)
    return below > 0 and below <= sum(power * _order(node, name, at) for node, power in factors if power > 0)


def _with_zeros_divided_out(factors: Factors, name: str, points: list[Fraction]) -> Factors:
    """The same product, each factor u as (x − p)ᵏ times the limit u/(x − p)ᵏ, with the powers of x − p gathered."""
    distances = {at: variable(name) - at if at else variable(name) for at in points}
    exponents = dict.fromkeys(points, 0)
    result: Factors = []
    for node, power in factors:
        orders = {at: order for at in points if (order := _order(node, name, at))}
        divisor = _product((distances[at], order) for at, order in orders.items())
        zeros = [zero for at, order in orders.items() if (zero := common_zero(node, divisor, name, at, order))]
        if zeros and len(zeros) == len(orders):
            node = _limit(node, divisor, name, zeros)
            for at, order in orders.items():
                exponents[at] += order * power
        result.append((node, power))
    return result + [(distances[at], exponent) for at, exponent in exponents.items() if exponent]


def _as_parts_of(quotient: Formula, factors: Factors, points: list[Fraction]) -> Factors:
    """The same factors, whose limits now know the quotient that they make up, so that it can be shown as typed."""
    limits = tuple((at, _product((_form_at(node, at), power) for node, power in factors)) for at in points)
    whole = Whole(quotient, limits)
    return [
        (Formula("limit", node.args, replace(node.value, part_of=whole)) if node.op == "limit" else node, power)
        for node, power in factors
    ]


def _form_at(factor: Formula, at: Fraction) -> Formula:
    """A formula that has the factor's value at the point, and does not read 0/0 there."""
    if factor.op != "limit":
        return factor
    zero = next((zero for zero in factor.value.zeros if zero.at == at and factor.args[0].op == "variable"), None)
    return apply("div", zero.numerator, zero.denominator) if zero else factor.value.at(factor.args[0])


@functools.lru_cache(maxsize=1024)
def _order(formula: Formula, name: str, at: Fraction) -> int:
    """The order of the first derivative that is not exactly 0 at the point, or of the last that exists; else 0."""
    for order in range(HIGHEST_ORDER + 1):
        try:
            if expand(formula, {name: number(at)}):
                return order
            if formula is ZERO or len(walk([formula])) > MOST_NODES:
                break
            formula = derivative(formula, name)
        except Singular:
            return max(order - 1, 0)
        except NoDerivative:
            break
    return 0


def _over_one_denominator(node: Formula, ranges: Ranges) -> Formula | None:
    """Continue a sum whose poles cancel, such as coth(x) − 1/x, or a quotient of quotients."""
    if node.op not in ("add", "sub", "div") or len(node.variables) != 1 or not _is_small(node):
        return None
    divisors = [[p for p in walk([a]) if p.op == "limit" or _divides(p)] for a in node.args]
    if node.op == "div":
        worthwhile = bool(divisors[0] and node.args[1].variables)
    else:
        worthwhile = all(any(map(_divides, found)) for found in divisors)
    if not worthwhile:
        return None
    top, bottom = fold([node], _fraction)[0]
    return _through_zero(_factors(top / bottom), ranges)


def _is_small(formula: Formula) -> bool:
    todo = [formula]
    for _ in range(_MOST_FACTORS):
        todo += todo.pop().args if todo else ()
    return not todo


def _divides(node: Formula) -> bool:
    return (node.op == "div" or (node.op == "power" and node.value < 0)) and bool(node.args[-1].variables)


def _fraction(node: Formula, *args: tuple[Formula, Formula]) -> tuple[Formula, Formula]:
    """A numerator and a denominator; the denominator is zero wherever the node divides by zero."""
    if node.op == "limit":
        top, bottom = node.value.at(node.args[0]).args
        return top, bottom
    whole_power = node.op == "power" and node.value.denominator == 1 and node.value != 0
    if not (whole_power or node.op in ARITHMETIC) or not node.variables:
        return node, ONE
    (a, b), (c, d) = args[0], args[-1]
    if node.op == "neg":
        return -a, b
    if whole_power:
        k = abs(node.value)
        return (a**k, b**k) if node.value > 0 else (b ** (k + 1), a**k * b)
    if node.op in ("add", "sub"):
        return apply(node.op, a * d, c * b), b * d
    return (a * c, b * d) if node.op == "mul" else (a * d * d, b * c * d)


@functools.lru_cache(maxsize=256)
def _guess_zeros(formula: Formula, name: str, low: Fraction, high: Fraction) -> frozenset[Fraction]:
    """Simple rationals in the range near which the formula seems to vanish."""
    x = np.linspace(float(low), float(high), 1025)
    size = np.abs(sample(formula, {name: x}))
    padded = np.pad(size, 1, "reflect")
    before, after = padded[:-2], padded[2:]
    found = set()
    for i in np.flatnonzero((size <= np.minimum(before, after)) & (2 * size <= np.maximum(before, after)))[:64]:
        near = x[max(i - 1, 0) : i + 2]
        for _ in range(8):
            near = np.linspace(near[0], near[-1], 129)
            best = int(np.argmin(np.abs(sample(formula, {name: near}))))
            guess, near = near[best], near[max(best - 1, 0) : best + 2]
        found |= {Fraction(guess).limit_denominator(10**k) for k in range(7)} | {Fraction(f"{guess:.12g}")}
        found |= {low, high} if i in (0, len(x) - 1) else set()
    reach = (high - low) * _JUST_OUTSIDE
    return frozenset(at for at in found if low - reach <= at <= high + reach)
