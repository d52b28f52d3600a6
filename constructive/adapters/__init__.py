"""Whatever a user gives as f, as a Problem: text, a Formula, a SymPy expression or a Python function."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from constructive import limits
from constructive.decimals import as_typed
from constructive.domain import Domain
from constructive.errors import InputError
from constructive.formula import Formula, parse
from constructive.formula.parser import parse_inequality
from constructive.formula.printer import to_text
from constructive.problem import Problem

__all__ = ["problem_of"]


def problem_of(f: Any, domain: Mapping[Any, Any] | None = None, where: Any = ()) -> Problem:
    """Everything becomes text and is parsed, so that what is proved is what a certificate says."""
    several = isinstance(f, list | tuple | np.ndarray) or getattr(f, "is_Matrix", False)
    given = list(f.flat if isinstance(f, np.ndarray) else f) if several else [f]
    inequalities = _inequalities(where)
    if domain is None:
        domain = _default_domain(given, inequalities)
    elif not isinstance(domain, Domain) or inequalities:
        domain = Domain(_ranges(domain), [*getattr(domain, "where", ()), *inequalities])
    results = [_text(item, domain) for item in given]
    if not several:
        return Problem.of(results[0], domain)
    return Problem.of([text for r in results for text in ([r] if isinstance(r, str) else r)], domain)


def _is_sympy(value: object) -> bool:
    """Nobody can hold a SymPy object without having imported SymPy."""
    return "sympy" in sys.modules and isinstance(value, sys.modules["sympy"].Basic)


def _is_function(value: object) -> bool:
    return callable(value) and not _is_sympy(value)


def _inequalities(where: Any) -> list[str]:
    single = isinstance(where, str) or not isinstance(where, Iterable)
    texts = []
    for item in () if where is None else [where] if single else where:
        if _is_sympy(item):
            from constructive.adapters.from_sympy import inequalities

            texts += inequalities(item)
        elif isinstance(item, str):
            texts.append(item)
        else:
            raise InputError(f"where must hold inequalities such as 'x^2 + y^2 <= 1', not {item!r}")
    return texts


def _ranges(domain: Any) -> Any:
    """The domain with SymPy's constants and intervals as text. `Domain` refuses what is malformed."""
    if "sympy" not in sys.modules or not isinstance(domain, Mapping):
        return domain
    ranges = {}
    for name, pair in domain.items():
        ends = pair.args[:2] if _is_sympy(pair) and pair.is_Interval else pair
        if isinstance(ends, list | tuple):
            ends = tuple(_text(end, None) if _is_sympy(end) else end for end in ends)
        ranges[name] = ends
    return ranges


def _default_domain(given: list[Any], inequalities: list[str]) -> Domain:
    """[0, 1] for each variable: a function's parameters as they stand, the rest in natural order."""
    first: list[str] = []
    names = {name for text in inequalities for g in parse_inequality(text) for name in g.variables}
    for item in given:
        if _is_function(item):
            from constructive.adapters.tracing import parameters

            first += parameters(item)
        elif _is_sympy(item):
            first += map(str, item.variables if item.is_Function and callable(item) else ())  # a Lambda
            names |= {str(symbol) for symbol in item.free_symbols}
        elif isinstance(item, str | Formula):
            names |= (parse(item) if isinstance(item, str) else item).variables
    if not first:
        return Domain.unit(names, inequalities)
    return Domain(dict.fromkeys([*first, *(Domain.unit(names) if names else ())], (0, 1)), inequalities)


def _text(item: Any, domain: Domain | None) -> str | list[str]:
    """A list if the item is a function that returns several values."""
    if isinstance(item, str):
        return item
    if isinstance(item, Formula):
        text = to_text(item, limits.FORMULA_LENGTH)
        if len(text) > limits.FORMULA_LENGTH:
            raise InputError(f"written out, f is longer than the limit of {limits.FORMULA_LENGTH:,} characters")
        return text
    if _is_function(item) and domain is not None:
        from constructive.adapters.tracing import trace

        traced = trace(item, domain)
        return [str(_text(f, domain)) for f in traced] if isinstance(traced, list) else _text(traced, domain)
    if _is_sympy(item):
        from constructive.adapters.from_sympy import to_formula

        return _text(to_formula(item, domain), domain)
    if isinstance(item, numbers.Real):
        return as_typed(item, "f")
    raise InputError(
        "f must be a formula as text, a SymPy expression, a Python function or a list of them,"
        f" not {type(item).__name__}"
    )
