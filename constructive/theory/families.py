"""Families of functions: the span of templates with parameters."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from constructive.api.adapters import problem_of
from constructive.api.norms import Ranges
from constructive.claims.domain import Domain
from constructive.claims.problem import Problem, require_same_order
from constructive.errors import InputError, NotReached
from constructive.formula import Formula, parse
from constructive.formula.decimals import as_typed
from constructive.formula.parser import declared_inputs, require_elementary, variables_beside
from constructive.formula.tree import ONE, ZERO, fold, rebuild, substitute
from constructive.prover import require_defined
from constructive.runtime.budget import Deadline
from constructive.theory.bounds import enclose_constant

_HALF = Fraction(1, 2)
# What SymPy may assume of each kind of parameter, and the values that are tried first.
_KINDS: dict[str, tuple[dict[str, bool], Sequence[Fraction | int]]] = {
    "natural": ({"integer": True, "nonnegative": True}, range(64)),
    "integer": ({"integer": True}, sorted(range(-32, 33), key=lambda k: (abs(k), -k))),
    "positive": ({"positive": True}, [1, 2, _HALF, 3, _HALF**2, 4, 8, 16]),
    "real": ({"real": True}, [0, 1, -1, 2, -2, _HALF, -_HALF, 3, -3, 4, 8, 16]),
}
_TRIED = 32  # members


def instance(template: Formula, parameters: dict[str, Formula]) -> Formula:
    """The template at these parameters, without the 1·u, u¹ and u ± 0 that they leave behind."""

    def tidied(node: Formula, *args: Formula) -> Formula:
        if node.op == "mul" and args[0] in (ONE, -ONE):
            return args[1] if args[0] is ONE else -args[1]
        neutral = {"add": ZERO, "sub": ZERO, "mul": ONE, "div": ONE}.get(node.op)
        if (node.op == "power" and node.value == 1) or (neutral and args[1] is neutral):
            return args[0]
        return rebuild(node, *args)

    return fold([substitute(template, parameters)], tidied)[0]


class Family:
    """All linear combinations of some templates, with any values of their parameters, on a domain.

    `parameters` maps each name to "natural" (0, 1, 2, …), "integer", "positive" or "real". The even polynomials
    on [−1, 1] are `Family("x^(2*k)", {"k": "natural"}, {"x": (-1, 1)})`. Every member must be continuous there.
    """

    def __init__(
        self, templates: str | Sequence[str], parameters: Mapping[str, str] | None = None, domain: Ranges = None
    ) -> None:
        texts: list[Any] = list(templates) if isinstance(templates, list | tuple) else [templates]
        if not texts or not all(isinstance(text, str) for text in texts):
            raise InputError(f"give one formula or several, as text, not {templates!r}")
        if not isinstance(parameters, Mapping | None) or any(str(k) not in _KINDS for k in (parameters or {}).values()):
            raise InputError(f"parameters must map each name to one of {', '.join(_KINDS)}, not {parameters!r}")
        self.parameters = dict(parameters or {})
        headers = [tuple(name for name in declared_inputs(text) if name not in self.parameters) for text in texts]
        if domain is None:
            used = {name for text in texts for name in variables_beside(text, self.parameters)}
            domain = Domain.unit(used, first=itertools.chain(*sorted(headers, key=len, reverse=True)))
        self.domain = problem_of("0", domain).domain
        if shared := set(self.parameters) & set(self.domain):
            raise InputError(f"{min(shared)} cannot be both a parameter and a variable of the domain")
        for header in headers:
            require_same_order(tuple(name for name in header if name in self.domain), self.domain)
        names = [*self.domain, *self.parameters]
        self.templates = tuple(require_elementary(parse(text, names), "a template") for text in texts)

    def __repr__(self) -> str:
        kinds = "".join(f", {name} {kind}" for name, kind in self.parameters.items())
        return f"<Family: the span of {', '.join(map(str, self.templates))}{kinds}, for {self.domain}>"

    def members(self) -> Iterator[Formula]:
        """The templates at simple values of their parameters, the simplest first. They need not be all."""
        tried = [_KINDS[kind][1] for kind in self.parameters.values()]
        seen = set()
        for total in range(sum(map(len, tried)) + 1):
            for picks in itertools.combinations_with_replacement(range(len(tried)), total):
                if all(picks.count(j) < len(values) for j, values in enumerate(tried)):
                    at = {
                        name: parse(str(values[picks.count(j)]))
                        for j, (name, values) in enumerate(zip(self.parameters, tried, strict=True))
                    }
                    for member in (instance(template, at) for template in self.templates):
                        if member not in seen:
                            seen.add(member)
                            yield member

    @functools.cached_property
    def first_members(self) -> tuple[Formula, ...]:
        """The first few members, each proved to be defined on the domain."""
        members = tuple(itertools.islice(self.members(), max(_TRIED, len(self.templates))))
        require_defined(Problem(tuple(map(str, members)), self.domain, members), Deadline.after(60))
        return members

    def symbolic(self) -> tuple[list[Any], list[Any]]:
        """The templates in SymPy, and the symbols of the domain's variables."""
        import sympy

        from constructive.api.adapters.to_sympy import to_sympy

        variables = [sympy.Symbol(name, real=True) for name in self.domain]
        parameters = [sympy.Symbol(name, **_KINDS[kind][0]) for name, kind in self.parameters.items()]
        return to_sympy(self.templates, variables + parameters), variables

    def separating(self, p: Any, q: Any) -> Formula | None:
        """A member that is proved to differ at the two points, or None if none of the first few is.

        A point has a number or a constant formula for each variable; in one variable it may be just that.
        """
        first, second = self._point(p), self._point(q)
        for member in self.first_members:
            try:
                if 0 not in enclose_constant(substitute(member, first) - substitute(member, second)):
                    return member
            except NotReached:
                continue
        return None

    def values_at(self, point: dict[str, Formula]) -> list[Any]:
        """The templates at a point, in SymPy, with their parameters left free."""
        from constructive.api.adapters.to_sympy import to_sympy

        templates, variables = self.symbolic()
        at = dict(zip(variables, to_sympy(list(point.values())), strict=True))
        return [template.xreplace(at) for template in templates]

    def agrees_at(self, p: Any, q: Any) -> bool:
        """Whether every member is shown to have one value at both points."""
        from constructive.theory.algebra import is_zero

        first, second = (self.values_at(self._point(point)) for point in (p, q))
        return all(is_zero(a - b) for a, b in zip(first, second, strict=True))

    def _point(self, point: Any) -> dict[str, Formula]:
        values = [point] if isinstance(point, str) or not isinstance(point, Iterable) else list(point)
        if len(values) != len(self.domain):
            raise InputError(f"a point needs a value for each of {', '.join(self.domain)}, not {point!r}")
        at = {name: parse(as_typed(value, name), ()) for name, value in zip(self.domain, values, strict=True)}
        if any(enclose_constant(slack).upper < 0 for slack in self.slacks(at)):
            raise InputError(f"the point {point!r} is outside the domain, {self.domain}")
        return at

    def slacks(self, point: dict[str, Formula]) -> list[Formula]:
        """Constants that are all >= 0 exactly if the point is in the domain."""
        sides = zip(point.values(), self.domain.ends, strict=True)
        slacks = [slack for x, (low, high) in sides for slack in (x - low, high - x)]
        return slacks + [substitute(constraint, point) for constraint in self.domain.constraints]
