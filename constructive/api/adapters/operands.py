"""Functions of any kind, networks and certificates among them, on one domain."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from constructive.api.adapters import domain_of
from constructive.api.certificate import Certificate, load
from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.domain import Domain
from constructive.errors import InputError
from constructive.runtime.files import MODELS, suffix_of
from constructive.runtime.models import library_of

_PICKLES = (".pt", ".pth", ".pkl", ".joblib")  # which `read_model` refuses, with advice


def as_network(given: Any, domain: Any = None, precision: Arithmetic | None = None) -> Approximant | Certificate:
    """A network or a certificate as it is, and a model or a file as what it holds.

    A domain, or their number in its place, says how many inputs a PyTorch module has.
    """
    if isinstance(given, Approximant | Certificate):
        return given
    if isinstance(given, str | os.PathLike) and suffix_of(given) not in (*MODELS, *_PICKLES):
        return load(given)
    from constructive.exchange import read_model

    inputs = len(domain) if isinstance(domain, Mapping) else domain
    return read_model(given, inputs if isinstance(inputs, int) else None, precision)


def as_operand(given: Any, domain: Any = None) -> Any:
    """As `as_network`, where a function will do as well. Text is a formula unless it ends as a file's name does."""
    is_file = isinstance(given, str) and given.lower().endswith((*MODELS, ".json"))
    is_model = isinstance(given, os.PathLike | bytes) or library_of(given)
    return as_network(given, domain) if is_file or is_model else given


def same_set(first: Domain, second: Domain) -> bool:
    """Whether two domains differ at most in the order of their variables."""
    return set(first) == set(second) and first == Domain({name: second[name] for name in first}, second.where)


def common_domain(functions: Sequence[Any], domain: Mapping[Any, Any] | None, where: Any = ()) -> Domain:
    """The domain on which these functions are compared: the given one, a certificate's, or the default."""
    if any(isinstance(f, list | tuple) for f in functions):
        raise InputError("give a function with one output, not a list")
    return domain_of(functions, certified_domain(functions) if domain is None else domain, where, compared=True)


def certified_domain(functions: Iterable[Any]) -> Domain | None:
    """The one domain of the certificates among the functions, if there are any."""
    domains = [f.domain for f in functions if isinstance(f, Certificate)]
    if not all(same_set(domains[0], other) for other in domains[1:]):
        raise InputError("the certificates have different domains: say which domain to use")
    return domains[0] if domains else None


def network_of(f: Any, domain: Domain) -> Approximant | None:
    """The network of one output that f is or stands for, with its inputs in the domain's order; else None."""
    network = f.network if isinstance(f, Certificate) else f
    if not isinstance(network, Approximant):
        return None
    if network.outputs > 1:
        raise InputError(f"give a function with one output, not {network.outputs}")
    return network.bound_to(domain.names)
