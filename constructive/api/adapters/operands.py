"""Functions of any kind, networks and certificates among them, on one domain."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from constructive.api.adapters import domain_of
from constructive.api.certificate import Certificate
from constructive.claims.domain import Domain
from constructive.claims.network import AnyNetwork
from constructive.errors import InputError


def require_exact(*functions: object) -> None:
    """Refuse an imported model whose weights were rounded: only `verify` accounts for that."""
    if any(hasattr(f, "drift") for f in functions):
        raise InputError("this would lose track of the imported model: give its .folded network, or use verify")


def same_set(first: Domain, second: Domain) -> bool:
    """Whether two domains differ at most in the order of their variables."""
    return set(first) == set(second) and first == Domain({name: second[name] for name in first}, second.where)


def common_domain(functions: Sequence[Any], domain: Mapping[Any, Any] | None, where: Any = ()) -> Domain:
    """The domain on which these functions are compared: the given one, a certificate's, or the default."""
    if any(isinstance(f, list | tuple) for f in functions):
        raise InputError("give a function with one output, not a list")
    require_exact(*functions)
    domains = [f.domain for f in functions if isinstance(f, Certificate)]
    if domain is None and domains:
        if not all(same_set(domains[0], other) for other in domains[1:]):
            raise InputError("the certificates have different domains: say which domain to use")
        domain = domains[0]
    return domain_of(functions, domain, where, compared=True)


def network_of(f: Any, domain: Domain) -> AnyNetwork | None:
    """The network of one output that f is or stands for, with its inputs in the domain's order; else None."""
    network = f.network if isinstance(f, Certificate) else f
    if not isinstance(network, AnyNetwork):
        return None
    require_exact(network)
    if network.outputs > 1:
        raise InputError(f"give a function with one output, not {network.outputs}")
    return network.bound_to(domain.names)
