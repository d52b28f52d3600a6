"""Whatever a user gives as f, as a Problem: text, a Formula, a SymPy expression or a Python function."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from constructive import limits
from constructive.api.adapters.signatures import default_domain, is_function, is_sympy
from constructive.claims.approximant import Approximant
from constructive.claims.claim import Proposition
from constructive.claims.domain import Domain
from constructive.claims.problem import Problem
from constructive.errors import InputError
from constructive.formula import Formula
from constructive.formula.decimals import as_typed
from constructive.formula.parser import parse_comparisons
from constructive.formula.printer import to_text
from constructive.runtime.budget import NEVER, Deadline

__all__ = ["domain_of", "outputs_of", "problem_of", "proposition_of"]


def problem_of(f: Any, domain: Mapping[Any, Any] | None = None, where: Any = (), deadline: Deadline = NEVER) -> Problem:
    """Everything becomes text and is parsed, so that what is proved is what a certificate says."""
    given = outputs_of(f)
    domain = domain_of(given, domain, where)
    results = [_text(item, domain, deadline) for item in given]
    if not _is_several(f):
        return Problem.of(results[0], domain)
    return Problem.of([text for r in results for text in ([r] if isinstance(r, str) else r)], domain)


def proposition_of(claim: Any, domain: Mapping[Any, Any] | None = None, where: Any = ()) -> Proposition:
    """Inequalities as text or from SymPy. Without a domain, each of their variables runs over [0, 1]."""
    claim = _listed(claim)
    texts = _inequalities(claim, "the claim", may_be_true=False)
    sides = (
        [side for text in texts for c in parse_comparisons(text) for side in (c.smaller, c.larger)]
        if domain is None
        else []
    )
    domain = domain_of(sides, domain, where)
    for relation in filter(is_sympy, claim):
        from constructive.api.adapters.from_sympy import require_assumptions

        require_assumptions(relation, domain)
    return Proposition.of(texts, domain)


def domain_of(
    functions: Iterable[Any], domain: Mapping[Any, Any] | None, where: Any = (), *, compared: bool = False
) -> Domain:
    """The given domain with these further inequalities, or the functions' `signatures.default_domain`."""
    inequalities = _inequalities(where)
    if domain is None:
        return default_domain(functions, inequalities, compared=compared)
    if isinstance(domain, Domain) and not inequalities:
        return domain
    return Domain(_ranges(domain), [*getattr(domain, "where", ()), *inequalities])


def outputs_of(f: Any) -> list[Any]:
    """The members of a list, an array or a matrix; else f alone."""
    return list(f.flat if isinstance(f, np.ndarray) else f) if _is_several(f) else [f]


def _is_several(f: Any) -> bool:
    return isinstance(f, list | tuple | np.ndarray) or getattr(f, "is_Matrix", False)


def _listed(given: Any) -> list[Any]:
    is_single = isinstance(given, str) or not isinstance(given, Iterable)
    return [] if given is None else [given] if is_single else list(given)


def _inequalities(where: Any, what: str = "where", may_be_true: bool = True) -> list[str]:
    texts = []
    for item in _listed(where):
        if is_sympy(item):
            from constructive.api.adapters.from_sympy import inequalities

            texts += inequalities(item, what, may_be_true)
        elif isinstance(item, str):
            texts.append(item)
        else:
            raise InputError(f"{what} must hold inequalities such as 'x^2 + y^2 <= 1', not {item!r}")
    return texts


def _ranges(domain: Any) -> Any:
    """The domain with SymPy's constants and intervals as text. `Domain` refuses what is malformed."""
    if "sympy" not in sys.modules or not isinstance(domain, Mapping):
        return domain
    ranges = {}
    for name, pair in domain.items():
        ends = pair.args[:2] if is_sympy(pair) and pair.is_Interval else pair
        if isinstance(ends, list | tuple):
            ends = tuple(_text(end, None) if is_sympy(end) else end for end in ends)
        ranges[name] = ends
    return ranges


def _text(item: Any, domain: Domain | None, deadline: Deadline = NEVER) -> str | list[str]:
    """A list if the item is a function that returns several values."""
    if isinstance(item, str):
        return item
    if isinstance(item, Formula):
        text = to_text(item, limits.FORMULA_LENGTH)
        if len(text) > limits.FORMULA_LENGTH:
            raise InputError(f"written out, f is longer than the limit of {limits.FORMULA_LENGTH:,} characters")
        return text
    if isinstance(item, Approximant) or hasattr(item, "claim"):
        raise InputError("f must be a formula, not a network or a certificate: `theory.sup_distance` compares two")
    if is_function(item) and domain is not None:
        from constructive.api.adapters.tracing import require_agreement, trace

        traced = trace(item, domain, deadline)
        formulas = traced if isinstance(traced, list) else [traced]
        # The text comes first, since it refuses at once a record that is too long to test.
        texts = [str(_text(formula, domain)) for formula in formulas]
        require_agreement(item, formulas, domain, deadline)
        return texts if isinstance(traced, list) else texts[0]
    if is_sympy(item):
        from constructive.api.adapters.from_sympy import to_formula

        return _text(to_formula(item, domain), domain)
    if isinstance(item, numbers.Real):
        return as_typed(item, "f")
    raise InputError(
        "f must be a formula as text, a SymPy expression, a Python function or a list of them,"
        f" not {type(item).__name__}"
    )
