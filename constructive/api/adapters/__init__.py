"""Whatever a user gives as f, as a Problem: text, a Formula, a SymPy expression, a Python function or a spline."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from constructive import limits
from constructive.api.adapters.signatures import default_domain, is_function, is_sympy
from constructive.api.adapters.splines import is_spline, to_formulas
from constructive.claims.approximant import Approximant
from constructive.claims.domain import NONE, Domain, Networks
from constructive.claims.problem import Problem
from constructive.errors import InputError
from constructive.formula import Formula
from constructive.formula.decimals import as_typed
from constructive.formula.printer import to_text
from constructive.runtime.budget import NEVER, Deadline

__all__ = ["domain_of", "inequalities_of", "listed", "outputs_of", "problem_of", "require_symbols"]


def problem_of(
    f: Any,
    domain: Mapping[Any, Any] | None = None,
    where: Any = (),
    deadline: Deadline = NEVER,
    networks: Networks | None = None,
) -> Problem:
    """Everything becomes text and is parsed, so that what is proved is what a certificate says.

    With None for `networks`, neither f nor the domain may call any.
    """
    given = outputs_of(f)
    domain = domain_of(given, domain, where, networks=networks or NONE)
    if networks is None and domain.networks:
        raise InputError(f"this domain calls the network {min(domain.networks)}, which only `prove` and the norms take")
    results = [_text(item, domain, deadline, networks or NONE) for item in given]
    texts = [text for r in results for text in ([r] if isinstance(r, str) else r)] if _is_several(f) else results[0]
    return Problem.of(texts, domain, networks=networks or NONE)


def domain_of(
    functions: Iterable[Any],
    domain: Mapping[Any, Any] | None,
    where: Any = (),
    *,
    compared: bool = False,
    networks: Networks = NONE,
) -> Domain:
    """The given domain with these further inequalities, or the functions' `signatures.default_domain`."""
    where = listed(where)
    inequalities = inequalities_of(where, networks)
    if domain is None:
        result = default_domain(functions, inequalities, networks, compared=compared)
    elif isinstance(domain, Domain) and not (inequalities or networks):
        result = domain
    else:
        networks = {**getattr(domain, "networks", NONE), **networks}
        result = Domain(_ranges(domain), [*getattr(domain, "where", ()), *inequalities], networks)
    require_symbols(where, result)
    return result


def require_symbols(items: Iterable[Any], domain: Domain) -> None:
    """Raise InputError unless the symbols of those items that are SymPy's can stand for the domain's variables."""
    for item in filter(is_sympy, items):
        from constructive.api.adapters.from_sympy import require_usable_symbols

        require_usable_symbols(item, domain)


def outputs_of(f: Any) -> list[Any]:
    """The members of a list, an array or a matrix; else f alone."""
    return list(f.flat if isinstance(f, np.ndarray) else f) if _is_several(f) else [f]


def _is_several(f: Any) -> bool:
    return isinstance(f, list | tuple | np.ndarray) or getattr(f, "is_Matrix", False)


def listed(given: Any) -> list[Any]:
    is_single = isinstance(given, str) or not isinstance(given, Iterable)
    return [] if given is None else [given] if is_single else list(given)


def inequalities_of(where: Any, networks: Collection[str], what: str = "where") -> list[str]:
    """One inequality or several, as texts. `what` is their role: only `where` may be one that is simply true."""
    texts = []
    for item in listed(where):
        if is_sympy(item):
            from constructive.api.adapters.from_sympy import inequalities

            texts += inequalities(item, networks, what, may_be_true=what == "where")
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


def _text(
    item: Any, domain: Domain | None, deadline: Deadline = NEVER, networks: Collection[str] = ()
) -> str | list[str]:
    """A list if the item is a function that returns several values."""
    if isinstance(item, str):
        return item
    if isinstance(item, Formula):
        text = to_text(item, limits.FORMULA_LENGTH, domain)
        if len(text) > limits.FORMULA_LENGTH:
            raise InputError(f"written out, f is longer than the limit of {limits.FORMULA_LENGTH:,} characters")
        return text
    if isinstance(item, Approximant) or hasattr(item, "claim"):
        raise InputError("f must be a formula, not a network or a certificate: `theory.sup_distance` compares two")
    if is_spline(item) and domain is not None:
        found = to_formulas(item, domain)
        return [str(_text(formula, domain)) for formula in found] if isinstance(found, list) else _text(found, domain)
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

        return _text(to_formula(item, domain, networks), domain)
    if isinstance(item, numbers.Real):
        return as_typed(item, "f")
    raise InputError(
        "f must be a formula as text, a SymPy expression, a Python function, a spline or a list of them,"
        f" not {type(item).__name__}"
    )
