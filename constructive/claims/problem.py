"""What is to be approximated: one formula or several, on a domain."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from constructive import limits
from constructive.claims.domain import Domain, inequalities
from constructive.errors import InputError
from constructive.formula import Formula, parse
from constructive.formula.extend import extend
from constructive.formula.parser import as_parsed, declared_inputs, parse_inequality
from constructive.formula.sample import Array


@dataclass(frozen=True)
class Problem:
    """`function` is the text as it was parsed, and `formulas` its continuous extension, one for each output.

    `logs` are the logarithms that the extension absorbed, whose arguments must still be >= 0.
    That f is defined on the domain is not yet known: see `constructive.claims.defined`.
    """

    function: str | tuple[str, ...]
    domain: Domain
    formulas: tuple[Formula, ...]
    logs: tuple[Formula, ...] = ()

    @classmethod
    def of(
        cls,
        function: str | Formula | Sequence[str | Formula],
        domain: Mapping[str, Any] | None = None,
        where: Iterable[str] | str = (),
    ) -> Problem:
        """Read the formulas. Without a domain, each of their variables runs over [0, 1], a header's first."""
        given = [function] if isinstance(function, str | Formula) else list(function)
        if not 0 < len(given) <= limits.OUTPUTS:
            raise InputError(f"give between 1 and {limits.OUTPUTS} formulas (the limit), not {len(given)}")
        where = inequalities(where)
        headers = [declared_inputs(f) for f in given if isinstance(f, str)]
        if domain is None:
            used = [parse(f) if isinstance(f, str) else f for f in given]
            used += [g for text in where for g in parse_inequality(text)]
            first = [name for header in sorted(headers, key=len, reverse=True) for name in header]
            domain = Domain.unit({name for f in used for name in f.variables}, where, first)
        elif not isinstance(domain, Domain) or where:
            domain = Domain(domain, [*getattr(domain, "where", ()), *where])
        formulas = [parse(f, domain.names) if isinstance(f, str) else f for f in given]
        if unknown := set().union(*headers, *(f.variables for f in formulas)) - set(domain):
            raise InputError(f"{min(unknown)} has no range in the domain, which has {', '.join(domain)}")
        for header in headers:
            require_same_order(header, domain)
        texts = tuple(as_parsed(f, domain.names) if isinstance(f, str) else str(f) for f in given)
        extensions = [extend(f, domain.ranges) for f in formulas]
        return cls(
            texts[0] if isinstance(function, str | Formula) else texts,
            domain,
            tuple(e.formula for e in extensions),
            tuple(log for e in extensions for log in e.logs),
        )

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
