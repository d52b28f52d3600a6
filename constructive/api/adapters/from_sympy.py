"""A SymPy expression as a formula. Only the objects are read: no text is evaluated."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Collection, Mapping
from fractions import Fraction
from typing import Any

import sympy
from mpmath.libmp import libmpf
from sympy.core.function import AppliedUndef

from constructive.api.adapters.piecewise import (
    ALWAYS,
    NEVER,
    SIGNS,
    Condition,
    Junction,
    Relation,
    continuous,
    with_seams,
)
from constructive.api.adapters.steps import MOST_PIECES
from constructive.claims.domain import NONE, Domain, variable_name
from constructive.claims.inputs import input_order
from constructive.errors import InputError
from constructive.formula import Formula, parse, variable
from constructive.formula.closed import closed, free_name
from constructive.formula.decimals import as_typed
from constructive.formula.named import Use
from constructive.formula.names import OF_NUMBERS, SPECIAL, bessel, call, lambert
from constructive.formula.printer import to_text
from constructive.formula.tree import ONE, PI, ZERO, E, apply
from constructive.runtime.display import shortened
from constructive.runtime.multiprecision import MPMATH_LOCK

_FLOAT64_BITS = 53
_CONSTANTS = {sympy.pi: PI, sympy.E: E, sympy.GoldenRatio: (1 + apply("sqrt", 5)) / 2}
_REWRITTEN: dict[Any, Callable[..., Formula]] = {
    sympy.sinc: lambda u: apply("sin", u) / u,
    sympy.re: lambda u: u,
    sympy.im: lambda u: 0 * u,
    sympy.conjugate: lambda u: u,
    sympy.UnevaluatedExpr: lambda u: u,
    sympy.besselj: functools.partial(bessel, "j"),
    sympy.besseli: functools.partial(bessel, "i"),
    sympy.LambertW: lambert,
    sympy.elliptic_k: functools.partial(call, "ellipk"),
    sympy.elliptic_e: lambda u, m=None: call("ellipe", u) if m is None else _incomplete(u, m, Fraction(1, 2)),
    sympy.elliptic_f: lambda u, m: _incomplete(u, m, Fraction(-1, 2)),
}
_JUNCTIONS = {sympy.And: "and", sympy.Or: "or", sympy.Not: "nor"}


def to_formula(expression: Any, domain: Domain | None, networks: Collection[str] = ()) -> Formula:
    """A Float means the shortest decimal that gives it, or its value if it is shorter than a float64.

    The domain's variables go to a Lambda as they do to a Python function.
    An undefined Function is the network of its name.
    """
    if isinstance(expression, sympy.Lambda) and domain is not None:
        expression = _applied(expression, domain)
    if domain is not None:
        require_usable_symbols(expression, domain)
    try:
        try:
            return _Reader(domain, networks).formula(expression)
        except InputError:
            if not expression.has(sympy.Piecewise, sympy.sign, sympy.Heaviside):
                raise
        # A part may jump where the whole does not, as in sign(x)·x².
        expression = expression.replace(sympy.sign, lambda u: _step(u, -1, 0))
        expression = expression.replace(sympy.Heaviside, lambda u, at_zero: _step(u, 0, at_zero))
        count = math.prod(len(part.args) for part in expression.atoms(sympy.Piecewise))
        if count <= MOST_PIECES and not expression.has(sympy.Integral, sympy.Derivative):
            expression = sympy.piecewise_fold(expression)
        with contextlib.suppress(InputError):
            return _Reader(domain, networks).formula(expression)
        return _Reader(domain, networks, may_jump=True).formula(expression)
    except RecursionError:
        raise InputError("the SymPy expression is nested too deeply") from None


def _applied(function: Any, domain: Domain) -> Any:
    """The body of a Lambda, in the domain's variables. Its parameters' assumptions count even if the body lost them."""
    names = [variable_name(symbol) for symbol in function.variables]
    if set(names) <= set(domain) or len(names) != len(domain):
        require_usable_symbols(sympy.Tuple(*function.variables), domain)
        return function.expr
    if free := function.free_symbols:
        raise InputError(f"the Lambda has the free symbol {min(map(str, free))}: give the domain a range for each name")
    input_order(names, domain.names, "the parameters of the Lambda")  # refuses a name in another's place
    renamed = [sympy.Symbol(name, **old.assumptions0) for name, old in zip(domain, function.variables, strict=True)]
    require_usable_symbols(sympy.Tuple(*renamed), domain)
    return function.expr.xreplace(dict(zip(function.variables, renamed, strict=True)))


def _step(u: Any, below: Any, at_zero: Any) -> Any:
    return sympy.Piecewise((below, u < 0), (1, u > 0), (at_zero, True))


def require_usable_symbols(expression: Any, domain: Domain) -> None:
    """Each symbol must be a variable of its own, unless two differ only in what they assume."""
    seen: dict[str, Any] = {}
    for symbol in getattr(expression, "free_symbols", ()):
        if symbol.is_Symbol and (name := variable_name(symbol)) in domain:
            other = seen.setdefault(name, symbol)
            if other != symbol and (symbol.is_Dummy or str(other) != str(symbol)):
                raise InputError(f"the symbols {other} and {symbol} would both be the variable {name}: rename one")
            domain.require_assumptions(symbol, name)


def _require_sign(t: Any, ends: Any) -> None:
    """The same for the variable of an integral, as far as SymPy can tell from its ends."""
    key = "is_nonnegative" if t.is_nonnegative else "is_nonpositive"
    if t.is_integer or not all(getattr(end, key) for end in ends):
        raise InputError(
            f"what the symbol {t.name} assumes may not hold from {ends[0]} to {ends[1]}:"
            " SymPy may have simplified by that, so make it with no assumption"
        )


def inequalities(relation: Any, networks: Collection[str], what: str, may_be_true: bool) -> list[str]:
    """An inequality, or a conjunction of them, as texts. `what` is its role, for a message."""
    if isinstance(relation, sympy.And):
        return [text for part in relation.args for text in inequalities(part, networks, what, may_be_true)]
    if relation is sympy.true and may_be_true:
        return []
    if relation is sympy.true or relation is sympy.false:
        raise InputError(f"SymPy has already evaluated a part of {what} to {relation}: give it as text")
    if getattr(relation, "rel_op", None) not in ("<", "<=", ">=", ">"):
        raise InputError(f"{what} takes inequalities, each of which must hold, not {shortened(str(relation))}")
    # The domain is not known here, and it might have a variable called gamma.
    sides = [to_text(to_formula(side, None, networks), taken=SPECIAL) for side in (relation.lhs, relation.rhs)]
    return [f" {relation.rel_op} ".join(sides)]


class _Reader:
    """`bound` has the symbols of the integrals that are being read, each with the name that it goes by."""

    def __init__(
        self, domain: Domain | None, networks: Collection[str], may_jump: bool = False, bound: Mapping[Any, str] = NONE
    ) -> None:
        self.domain, self.networks, self.may_jump, self.bound = domain, networks, may_jump, bound
        self.formula = functools.cache(self.read)

    def read(self, node: Any) -> Formula:
        if node in self.bound:
            return variable(self.bound[node])
        if node.is_Symbol:
            name = variable_name(node)
            if name.partition("[")[0] in self.networks:
                raise InputError(f"SymPy takes the symbol {name} for a constant: make it Function({name!r})(x, …)")
            if self.domain is not None and name not in self.domain:
                raise InputError(f"{name} has no range in the domain, which has {', '.join(self.domain)}")
            return variable(name)
        if node.is_Rational:
            return parse(as_typed(Fraction(int(node.p), int(node.q)), "a number"), ())
        if node.is_Float:
            return parse(_decimal(node) if node._prec >= _FLOAT64_BITS else as_typed(node, "a number"), ())
        if node in _CONSTANTS:
            return _CONSTANTS[node]
        if node.is_Add:
            return self.sum(node.args)
        if node.is_Mul or node.is_Pow:
            return self.product(sympy.Mul.make_args(node))
        if isinstance(node, sympy.Derivative):
            return self.derivative(node)
        if isinstance(node, sympy.Subs):
            raise InputError("SymPy's Subs cannot be used: write Derivative(V(2*x), x) in place of V(2*x).diff(x)")
        if isinstance(node, AppliedUndef) and node.args and node.name in self.networks:
            return Formula("named", tuple(map(self.formula, node.args)), Use(node.name, None))
        if isinstance(node, sympy.Poly | sympy.Lambda):
            return self.formula(node.expr)
        if isinstance(node, sympy.Integral):
            return self.integral(node)
        if isinstance(node, sympy.Piecewise):
            return self.piecewise(node)
        return self.function(node)

    def integral(self, node: Any) -> Formula:
        """The last of its limits is the outermost."""
        *inner, outer = node.limits
        if len(outer) != 3 or not outer[0].is_Symbol:
            raise InputError("an Integral needs a variable and both ends, as in Integral(g, (t, 0, x))")
        t, integrand = outer[0], sympy.Integral(node.function, *inner) if inner else node.function
        ends = [self.formula(end) for end in outer[1:]]
        if any(t.assumptions0.get(key) for key in ("integer", "nonnegative", "nonpositive")):
            _require_sign(t, outer[1:])
        others = {self.bound.get(symbol) or variable_name(symbol) for symbol in integrand.free_symbols - {t}}
        name = free_name(variable_name(t.name), {*others, *(self.domain or ()), *self.networks})
        g = _Reader(self.domain, self.networks, self.may_jump, {**self.bound, t: name}).formula(integrand)
        return closed("integral", ends, [g], name)

    def piecewise(self, node: Any) -> Formula:
        pieces = [(self.formula(value), self.condition(condition)) for value, condition in node.args]
        if self.may_jump:
            return with_seams(pieces, self.domain)
        if self.domain is None or self.bound:
            raise InputError("pieces are joined only on a domain")
        return continuous(pieces, self.domain)

    def derivative(self, node: Any) -> Formula:
        along = []
        for x, order in node.variable_count:
            if not (x.is_Symbol and order.is_Integer):
                raise InputError(f"a Derivative needs a variable and a whole order, not {x} and {order}")
            along += [self.formula(x), self.formula(order)] if order > 1 else [self.formula(x)]
        # On a range of one point only the piece at that point would be kept, but a slope depends on those beside it.
        ranges = {} if self.domain is None else self.domain.ranges
        is_at_a_point = any(low == high and variable(name) in along for name, (low, high) in ranges.items())
        reader = _Reader(None, self.networks, True, self.bound) if is_at_a_point else self
        return Formula("call", (reader.formula(node.expr), *along), "diff")

    def sum(self, terms: tuple[Any, ...]) -> Formula:
        total = self.formula(terms[0])
        for term in terms[1:]:
            coefficient, rest = term.as_coeff_mul(rational=False)
            if coefficient.is_negative and coefficient.is_finite:
                total -= self.product((-coefficient, *rest))
            else:
                total += self.formula(term)
        return total

    def product(self, factors: tuple[Any, ...]) -> Formula:
        """SymPy has no division: a negative power becomes one again."""
        above, below = [], []
        for factor in factors:
            if not factor.is_Pow:
                above.append(self.formula(factor))
                continue
            base, exponent = map(self.formula, factor.args)
            if exponent.op == "number" and exponent.value < 0:
                below.append(_power(base, -exponent))
            else:
                above.append(_power(base, exponent))
        first, *others = [factor for factor in above if factor is not ONE] or [ONE]
        if first is -ONE and others:
            first = -others.pop(0)
        top = functools.reduce(operator.mul, others, first)
        return top / functools.reduce(operator.mul, below) if below else top

    def function(self, node: Any) -> Formula:
        kind = type(node)
        # A user's own Function may bear a known name, with another meaning or none.
        genuine = (kind.__module__ or "").startswith(("sympy.functions.", "sympy.codegen.cfunctions"))
        if kind in _REWRITTEN:
            return _REWRITTEN[kind](*map(self.formula, node.args))
        if not genuine or (name := kind.__name__.lower()) not in OF_NUMBERS:
            what = kind.__name__ if node.args else str(node)
            what = f"undefined function {what}" if isinstance(node, AppliedUndef) else what
            raise InputError(f"SymPy's {what} cannot be used: it is not among the operations of real formulas")
        args = [self.formula(arg) for arg in node.args]
        if name == "log" and len(args) == 2:
            return apply("log", args[0]) / apply("log", args[1])
        return call(name, *args)

    def condition(self, node: Any) -> Condition:
        if node is sympy.true or node is sympy.false:
            return ALWAYS if node else NEVER
        if node.is_Relational:
            return Relation(self.formula(node.lhs), self.formula(node.rhs), SIGNS[node.rel_op])
        if isinstance(node, sympy.ITE):
            return self.condition(node.to_nnf())
        if type(node) not in _JUNCTIONS:
            raise InputError(f"a Piecewise takes comparisons joined by &, | and ~, not {shortened(str(node))}")
        return Junction(_JUNCTIONS[type(node)], tuple(map(self.condition, node.args)))


def _incomplete(angle: Formula, m: Formula, exponent: Fraction) -> Formula:
    """An incomplete elliptic integral."""
    t = free_name("t", m.variables)
    return closed("integral", [ZERO, angle], [(1 - m * apply("sin", variable(t)) ** 2) ** exponent], t)


def _power(base: Formula, exponent: Formula) -> Formula:
    return base if exponent is ONE else apply("sqrt", base) if exponent is ONE / 2 else base**exponent


def _decimal(value: Any) -> str:
    """The digits that SymPy shows, or as many more as it takes to give the same Float."""
    binary, precision = value._mpf_, value._prec
    counts = range(libmpf.prec_to_dps(precision), libmpf.repr_dps(precision) + 3)
    with MPMATH_LOCK:  # a large exponent is converted through logarithms
        texts = [libmpf.to_str(binary, digits) for digits in counts]
        return next((text for text in texts if libmpf.from_str(text, precision, "n") == binary), texts[-1])
