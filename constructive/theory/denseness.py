"""Cybenko's theorem as data: how many neurons each ε took (proofs/cybenko.md)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from constructive.api.building import approximate
from constructive.api.certificate import Certificate
from constructive.api.norms import Ranges
from constructive.errors import InputError, NotReached
from constructive.formula.decimals import positive, text_above
from constructive.theory.tables import Table


@dataclass(frozen=True)
class Attempt:
    """A certificate for one eps, or the reason why none was reached."""

    eps: float
    certificate: Certificate | None
    reason: str = ""

    @property
    def neurons(self) -> int | None:
        return self.certificate.network.neurons if self.certificate else None

    @property
    def bound(self) -> float | None:
        """The largest of the outputs' bounds."""
        return float(np.max(self.certificate.bound)) if self.certificate else None

    def cells(self) -> dict[str, str]:
        if not self.certificate:
            return {"eps": f"{self.eps:g}", "neurons": "", "bound": f"not reached: {self.reason}"}
        return {"eps": f"{self.eps:g}", "neurons": str(self.neurons), "bound": text_above(self.bound)}


def neurons_needed(
    f: Any, epsilons: Iterable[Any] = (1e-1, 1e-2, 1e-3), domain: Ranges = None, **options: Any
) -> Table[Attempt]:
    """Approximate f to each eps. The options are `approximate`'s, and the timeout is for each eps."""
    if isinstance(epsilons, str) or not isinstance(epsilons, Iterable):
        raise InputError(f"give a list of values of eps, not {epsilons!r}")
    attempts = []
    for eps in [positive(eps, "eps") for eps in epsilons]:
        try:
            attempts.append(Attempt(float(eps), approximate(f, eps, domain, **options)))
        except NotReached as error:
            attempts.append(Attempt(float(eps), None, str(error)))
    return Table(attempts)
