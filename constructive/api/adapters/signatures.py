"""The inputs that each way of giving f has, and the default domain on which several functions agree."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from constructive.api.adapters.splines import is_spline, knot_range
from constructive.claims.approximant import Approximant
from constructive.claims.domain import NONE, Domain, Networks, variable_name
from constructive.errors import InputError
from constructive.formula import Formula, parse
from constructive.formula.parser import declared_inputs, parse_inequality
from constructive.runtime.budget import tick

_GATHERING = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


@dataclass(frozen=True)
class _Signature:
    """The inputs of one function. Those of a formula have no order, unless a header declares one.

    A function or a network can take other names, by position. One that is "nameless", such as np.sin, must.
    """

    kind: Literal["formula", "header", "function", "network", "nameless"]
    names: tuple[str, ...]


def is_sympy(value: object) -> bool:
    """Nobody can hold a SymPy object without having imported SymPy."""
    return "sympy" in sys.modules and isinstance(value, sys.modules["sympy"].Basic)


def is_lambda(value: object) -> bool:
    """Whether it is a SymPy Lambda."""
    return is_sympy(value) and isinstance(value, sys.modules["sympy"].Lambda)


def is_function(value: object) -> bool:
    return callable(value) and not is_sympy(value)


def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """The parameters that can each take a variable, if the function says what they are called.

    One that `functools.partial` has fixed keeps its value.
    """
    if isinstance(function, np.ufunc):
        return []
    try:
        declared = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    fixed = function.keywords if isinstance(function, functools.partial) else {}
    return [p for p in declared if p.kind not in _GATHERING and p.name not in fixed]


def default_domain(
    given: Iterable[Any], inequalities: Sequence[str], networks: Networks = NONE, *, compared: bool = False
) -> Domain:
    """[0, 1] for each variable, in the declared order if there is one, and else in natural order.

    A spline has the range of its knots instead.
    One function, or the formulas between them, must have all the variables: a parameter's name never adds one.
    Functions that are `compared` with each other may also be matched by position, where that has one reading.
    """
    given = list(given)
    signatures = [_signature(item) for item in given]
    written = {name for s in signatures if s.kind == "formula" for name in s.names}
    written |= {name for text in inequalities for g in parse_inequality(text, None, networks) for name in g.variables}
    declared = [s for s in signatures if s.kind in ("header", "function", "network")]
    # A network goes first, so that what is proved of it takes its points in the same order.
    declared.sort(key=lambda s: (-len(s.names), s.kind != "network"))
    _require_one_order([s.names for s in declared if s.kind != "network"])

    everything = written.union(*(s.names for s in declared))
    first = declared[0].names if declared else ()
    names: Sequence[str] | None
    if not everything:
        names = max((s.names for s in signatures), key=len, default=()) or ["x"]
    elif everything in (written, set(first)):
        names = [*first, *_natural(everything - set(first))]
    else:
        names = _matched_by_position(declared, written) if compared else None
    if names is None:
        lists = [s.names for s in declared] + ([tuple(_natural(written))] if written else [])
        shown = " and ".join(f"({', '.join(names)})" for names in dict.fromkeys(lists))
        raise InputError(
            f"the inputs are called {shown}, which may or may not be the same variables:"
            " use the same names throughout, or give a domain"
        )
    ranges = {knot_range(item) for item in given if is_spline(item)}
    if len(ranges) > 1:
        raise InputError("the splines have different ranges: give a domain")
    return Domain(dict.fromkeys(names, min(ranges, default=(0, 1))), inequalities, networks)


def _signature(item: Any) -> _Signature:
    if isinstance(item, Approximant):
        # The label of a column, such as "flow rate", need not be a name that a variable can have.
        with contextlib.suppress(InputError):
            if item.names:
                return _Signature("network", tuple(map(variable_name, item.names)))
        return _Signature("nameless", item.named(None).variables)
    if is_spline(item):
        return _Signature("nameless", ("x",))
    if is_function(item):
        if required := tuple(p.name for p in parameters(item) if p.default is p.empty):
            return _Signature("function", required)
        return _Signature("nameless", ("x", "y", "z")[: item.nin if isinstance(item, np.ufunc) else 1])
    if is_sympy(item):
        free = _natural(map(variable_name, _free_symbols(item)))
        if is_lambda(item):
            return _Signature("function", (*map(variable_name, item.variables), *free))
        return _Signature("formula", tuple(free))
    if isinstance(item, str):
        used, header = parse(item).variables, declared_inputs(item)
        if header:
            return _Signature("header", (*header, *_natural(used - set(header))))
        return _Signature("formula", tuple(used))
    return _Signature("formula", tuple(item.variables) if isinstance(item, Formula) else ())


def _free_symbols(expression: Any) -> set[Any]:
    """SymPy's own search cannot be interrupted, and visits a shared part again each time that it is used."""
    found, seen, todo = set(), set(), [expression]
    while todo:
        tick()
        node = todo.pop()
        if id(node) not in seen:
            seen.add(id(node))
            if node.is_Add or node.is_Mul or node.is_Pow or isinstance(node, sys.modules["sympy"].Function):
                todo += node.args
            else:
                found |= node.free_symbols
    return found


def _natural(names: Iterable[str]) -> Sequence[str]:
    distinct = set(names)
    return Domain.unit(distinct).names if distinct else ()


def _require_one_order(lists: Sequence[tuple[str, ...]]) -> None:
    """With (x, y) against (y, x), matching by name and matching by position would give different answers."""
    for names in lists[1:]:
        if [name for name in lists[0] if name in names] != [name for name in names if name in lists[0]]:
            raise InputError(
                f"one function takes ({', '.join(lists[0])}) and another ({', '.join(names)}): write them in one"
                " order, or give a domain, whose variables go to the parameters of the same names"
            )


def _matched_by_position(declared: Sequence[_Signature], written: set[str]) -> Sequence[str] | None:
    """The names to use, if the functions that have other names can take them in only one way."""
    fixed = [s.names for s in declared if s.kind == "header"]
    covering = [s.names for s in declared if written.union(*fixed) <= set(s.names)]
    if len(written) == 1 and all(len(s.names) == 1 for s in declared):
        covering.append(tuple(written))
    for names in covering:
        others = [s for s in declared if not set(s.names) <= set(names)]
        if all(s.kind != "header" and len(s.names) == len(names) for s in others):
            return names
    return None
