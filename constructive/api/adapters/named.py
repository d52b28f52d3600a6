"""Claims and formulas that call networks by name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from constructive.api.adapters import domain_of, inequalities_of, listed, require_symbols
from constructive.api.adapters.operands import as_network, certified_domain
from constructive.api.adapters.signatures import is_sympy
from constructive.api.certificate import Certificate
from constructive.claims.approximant import Approximant
from constructive.claims.claim import Proposition, approximation_in
from constructive.claims.domain import Domain, Networks, network_name
from constructive.errors import InputError
from constructive.formula import Formula, parse
from constructive.formula.named import Use, uses
from constructive.formula.parser import parse_comparisons
from constructive.formula.tree import ZERO


def proposition_of(
    claim: Any, domain: Mapping[Any, Any] | None = None, where: Any = (), given: Any = None
) -> Proposition:
    """Inequalities as text or from SymPy. Without a domain, each of their variables runs over [0, 1]."""
    claim, models = listed(claim), _models(given, domain)
    texts = inequalities_of(claim, models, "the claim")
    names = _variables(domain)
    sides = [side for text in texts for c in parse_comparisons(text, names, models) for side in (c.smaller, c.larger)]
    domain, networks = _setting(sides, sides, domain, where, models)
    require_symbols(claim, domain)
    return Proposition.of(texts, domain, networks)


def setting_of(f: Any, domain: Mapping[Any, Any] | None, where: Any, given: Any) -> tuple[Domain, Networks]:
    """The domain of one function, and the networks that it or `where` calls."""
    models, parsed = _models(given, domain), []
    if isinstance(f, str):
        parsed = [parse(f, _variables(domain), models)]
    elif is_sympy(f):
        from sympy.core.function import AppliedUndef

        calls = [call for call in f.atoms(AppliedUndef) if call.name in models]
        parsed = [Formula("named", (ZERO,) * len(call.args), Use(call.name, None)) for call in calls]
    return _setting(parsed if isinstance(f, str) else [f], parsed, domain, where, models)


def _variables(domain: Mapping[Any, Any] | None) -> tuple[str, ...] | None:
    return None if domain is None else domain_of([], domain).names


def _models(given: Any, domain: Mapping[Any, Any] | None) -> dict[str, Any]:
    """The models as they were given, by name, and the networks that the domain already calls."""
    if not isinstance(given, Mapping | None):
        raise InputError(f"networks must map names to networks, as in {{'V': model}}, not a {type(given).__name__}")
    models = {network_name(name): model for name, model in (given or {}).items()}
    if len(models) < len(given or {}):
        raise InputError("networks has a name twice")
    return {**getattr(domain, "networks", {}), **models}


def _setting(
    functions: Sequence[Any], parsed: Sequence[Formula], domain: Any, where: Any, models: Mapping[str, Any]
) -> tuple[Domain, Networks]:
    """Read the models that are called, and no others.

    The default domain is a certificate's. Without one, the networks that stand alone take part in choosing it.
    """
    where, names = listed(where), _variables(domain)
    texts = inequalities_of(where, models)
    called = uses([*parsed, *(c.margin for text in texts for c in parse_comparisons(text, names, models))])
    read = {}
    for name, model in models.items():
        if own := [use for use in called if use.value.name == name]:
            read[name] = _read(name, model, _inputs(own, names))
        elif domain is None:  # Any other spelling would have been taken for a variable.
            raise InputError(f"the network {name} is never called: is its name misspelt? If not, give a domain")
    networks = {name: item.network if isinstance(item, Certificate) else item for name, item in read.items()}
    if domain is None:
        domain = certified_domain(read.values())
    for name, network in getattr(domain, "networks", {}).items():
        if networks.setdefault(name, network) != network or networks[name].names != network.names:
            raise InputError(f"the domain already calls another network {name}: give this one another name")
    alone = [networks[name] for name in dict.fromkeys(use.value.name for use in called if not use.args)]
    return domain_of([*functions, *alone], domain, where, compared=bool(alone), networks=networks), networks


def _inputs(called: Iterable[Formula], variables: Sequence[str] | None) -> int | None:
    """How many inputs the first call has, if that is known."""
    return next((len(use.args) or len(variables or ()) for use in called if use.args or variables), None)


def _read(name: str, model: Any, inputs: int | None) -> Approximant | Certificate:
    try:
        read = as_network(model, inputs)
        if isinstance(read, Certificate):
            approximation_in(read, "called by name")
        return read
    except InputError as error:
        raise InputError(f"the network {name}: {error}") from None
