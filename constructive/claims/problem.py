"""What is to be approximated: one formula or several, on a domain."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from constructive import limits
from constructive.claims.domain import NONE, Domain, Networks, inequalities, used
from constructive.errors import InputError
from constructive.formula import Formula, parse
from constructive.formula.named import resolved
from constructive.formula.parser import as_parsed, declared_inputs, parse_inequality
from constructive.formula.printer import to_text
from constructive.formula.sample import Array


@dataclass(frozen=True)
class Problem:
    """`function` is the text as it was parsed, and `formulas` its continuous extension, one for each output.

    `absorbed` are the logarithms and derivatives that the extension took away, whose conditions must still hold.
    `networks` are those that the text or the domain calls by name.
    That f is defined on the domain is not yet known: see `constructive.claims.defined`.
    """

    function: str | tuple[str, ...]
    domain: Domain
    formulas: tuple[Formula, ...]
    absorbed: tuple[Formula, ...] = ()
    networks: Networks = field(default_factory=dict, compare=False)

    @classmethod
    def of(
        cls,
        function: str | Formula | Sequence[str | Formula],
        domain: Mapping[str, Any] | None = None,
        where: Iterable[str] | str = (),
        networks: Networks = NONE,
    ) -> Problem:
        """Read the formulas. Without a domain, each of their variables runs over [0, 1], a header's first.

        The texts can call `networks` only if the domain is given, as a `Domain`.
        """
        given = [function] if isinstance(function, str | Formula) else list(function)
        if not 0 < len(given) <= limits.OUTPUTS:
            raise InputError(f"give between 1 and {limits.OUTPUTS} formulas (the limit), not {len(given)}")
        where = inequalities(where)
        headers = [declared_inputs(f) for f in given if isinstance(f, str)]
        if domain is None:
            parsed = [parse(f) if isinstance(f, str) else f for f in given]
            parsed += [g for text in where for g in parse_inequality(text)]
            first = [name for header in sorted(headers, key=len, reverse=True) for name in header]
            domain = Domain.unit({name for f in parsed for name in f.variables}, where, first)
        elif not isinstance(domain, Domain) or where:
            domain = Domain(domain, [*getattr(domain, "where", ()), *where])
        formulas = [parse(f, domain.names, networks) if isinstance(f, str) else f for f in given]
        if unknown := set().union(*headers, *(f.variables for f in formulas)) - set(domain):
            raise InputError(f"{min(unknown)} has no range in the domain, which has {', '.join(domain)}")
        for header in headers:
            require_same_order(header, domain)
        texts = tuple(
            as_parsed(f, domain.names, networks) if isinstance(f, str) else to_text(f, None, domain) for f in given
        )
        named = {**domain.networks, **used(networks, formulas)}
        text = texts[0] if isinstance(function, str | Formula) else texts
        return cls(text, domain, *domain.extended(resolved(f, networks, domain.names) for f in formulas), named)

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.function,) if isinstance(self.function, str) else self.function

    def sample(self, points: Array) -> Array:
        """Approximate values of f, a row for each point and a column for each output."""
        return np.stack([self.domain.sample(f, points) for f in self.formulas], axis=1)


def require_same_order(header: tuple[str, ...], domain: Domain) -> None:
    """A point is given by position, so two orders of the inputs would give it two values."""
    ordered = tuple(name for name in domain if name in header)
    if ordered != header:
        raise InputError(
            f"the order of the inputs is ambiguous: a header has ({', '.join(header)}), but the domain or another"
            f" header has ({', '.join(ordered)}). Write them in one order, or leave out the header"
        )
