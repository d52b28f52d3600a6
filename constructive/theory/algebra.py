"""Exact reasoning, in SymPy, about the span of templates with parameters (proofs/stone-weierstrass.md).

Every identity that is returned has been shown for all values of the parameters. None proves nothing.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import sympy

Expression = Any

_MOST_CANDIDATES = 400


def is_zero(expression: Expression) -> bool:
    """Whether the expression is shown to vanish identically."""
    return bool(expression == 0 or not _terms(expression, ()) or sympy.simplify(expression) == 0)


def _terms(expression: Expression, variables: Sequence[Any]) -> dict[Expression, Expression]:
    """A normal form: the factor, free of the variables, of each product of powers and exponentials."""
    waves = sympy.sin, sympy.cos, sympy.sinh, sympy.cosh
    terms: dict[Expression, Expression] = {}
    for term in sympy.Add.make_args(sympy.expand(expression.rewrite(waves, sympy.exp))):
        factor, shape = term.as_independent(*variables, as_Add=False) if variables else term.as_coeff_Mul()
        shape = sympy.powsimp(shape, combine="exp").replace(
            sympy.exp, lambda u: sympy.exp(sympy.collect(sympy.expand(u), variables, sympy.cancel))
        )
        terms[shape] = terms.get(shape, 0) + factor
    return {shape: factor for shape, factor in terms.items() if factor != 0}


def as_combination(target: Expression, members: Sequence[Expression], variables: Sequence[Any]) -> Expression | None:
    """The target as a linear combination of the members, with factors that are finite for all parameters."""
    wanted = _terms(target, variables)
    forms = {member: _terms(member, variables) for member in dict.fromkeys(members)}
    shapes = set(wanted)
    for _ in range(8):  # only members linked to the target by shared terms can matter
        linked = [member for member, form in forms.items() if form.keys() & shapes]
        shapes.update(*(forms[member] for member in linked))
    unknowns = [sympy.Dummy() for _ in linked]
    equations = [
        sympy.Add(*(c * forms[member].get(shape, 0) for c, member in zip(unknowns, linked, strict=True)))
        - wanted.get(shape, 0)
        for shape in shapes
    ]
    if not unknowns:
        return None if wanted else sympy.S.Zero
    for solution in sympy.linsolve(equations, unknowns):
        factors = [sympy.simplify(c.subs(dict.fromkeys(unknowns, 0))) for c in solution]
        factors = [c.replace(sympy.exp, lambda u: sympy.exp(sympy.factor(u))) for c in factors]
        # The target and the members are real, so the real parts of the factors serve as well.
        if all(c.is_finite for c in factors):
            return sympy.Add(
                *((c if c.is_real else sympy.re(c)) * member for c, member in zip(factors, linked, strict=True))
            )
    return None


def product_in_span(
    first: Expression, second: Expression, templates: Sequence[Expression], variables: Sequence[Any]
) -> Expression | None:
    """An equation that writes first·second, each with parameters of its own, as a combination of members."""
    parameters = sorted(set().union(*(t.free_symbols for t in templates)) - set(variables), key=str)
    p, q = ({k: sympy.Symbol(f"{k}_{i}", **k.assumptions0) for k in parameters} for i in (1, 2))
    product = first.xreplace(p) * second.xreplace(q)
    for guesses in (_sums, _solved):
        members = [m for t in templates for m in guesses(t, product, p, q, variables)]
        combination = as_combination(product, members, variables)
        if combination is not None:
            return sympy.Eq(product, combination, evaluate=False)
    return None


def _is_allowed(value: Expression, parameter: Any) -> bool:
    facts = ("real", "integer", "nonnegative", "positive")
    return all(getattr(value, f"is_{fact}") for fact in facts if getattr(parameter, f"is_{fact}"))


def _sums(
    template: Expression, product: Expression, p: dict[Any, Any], q: dict[Any, Any], variables: Sequence[Any]
) -> Iterator[Expression]:
    """Members whose parameters are sums or differences of those of the factors."""
    own = sorted(template.free_symbols - set(variables), key=str)
    choices = []
    for k in own:
        a, b = (sympy.S.Zero if s[k] not in product.free_symbols else s[k] for s in (p, q))
        values = [a + b, a - b, a + b + 1, a + b + 2, a + b - 1]
        # If k → −k changes at most the sign of the member, a negative k names a member too.
        mirrored = template.xreplace({k: -k}) in (template, -template)
        choices.append([v for v in values if _is_allowed(v, k) or (mirrored and k.is_integer and v.is_integer)])
    for chosen in itertools.islice(itertools.product(*choices), _MOST_CANDIDATES):
        yield template.xreplace(dict(zip(own, chosen, strict=True)))


def _solved(
    template: Expression, product: Expression, p: dict[Any, Any], q: dict[Any, Any], variables: Sequence[Any]
) -> Iterator[Expression]:
    """Members that are a constant multiple of the product, where both are exponentials of polynomials."""
    own = sorted(template.free_symbols - set(variables), key=str)
    exponent = sympy.powsimp(product / template).as_independent(*variables, as_Add=False)[1]
    if not own or exponent.func is not sympy.exp or not exponent.exp.is_polynomial(*variables):
        return
    equations = [c for powers, c in sympy.Poly(exponent.exp, *variables).terms() if any(powers)]
    try:
        solutions = sympy.solve(equations, own, dict=True)
    except NotImplementedError:
        return
    for solution in solutions:
        if solution.keys() == set(own) and all(_is_allowed(solution[k], k) for k in own):
            yield template.xreplace(solution)
