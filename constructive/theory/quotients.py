"""Networks of a fixed size are not a closed set (proofs/best-approximation.md)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from constructive.api.adapters.operands import common_domain
from constructive.api.enclosure import Enclosure
from constructive.api.norms import Ranges
from constructive.claims.network import Network
from constructive.errors import InputError
from constructive.formula.activation import activation_formula
from constructive.formula.decimals import positive
from constructive.formula.derivative import derivative
from constructive.formula.tree import substitute, variable
from constructive.theory.distances import sup_distance
from constructive.theory.tables import Table


@dataclass(frozen=True)
class Quotient:
    """A difference quotient of σ, and its distance from σ′."""

    h: float
    network: Network
    distance: Enclosure

    @property
    def weight(self) -> float:
        """The size of its two coefficients."""
        return float(self.network.coefficients[0])

    def cells(self) -> dict[str, str]:
        return {"h": f"{self.h:g}", "weight": f"{self.weight:g}", "distance from σ′": str(self.distance)}


def difference_quotient(h: Any, activation: str = "logistic") -> Network:
    """(σ(x + h) − σ(x − h))/(2h), a network of two neurons."""
    step = float(positive(h, "a step"))
    return Network([[1], [1]], [step, -step], [0.5 / step, -0.5 / step], 0, activation)


def runaway_weights(
    steps: Iterable[Any] = (1, 0.1, 0.01, 0.001),
    domain: Ranges = None,
    *,
    activation: str = "logistic",
    timeout: float = 60,
) -> Table[Quotient]:
    """The difference quotient at each step: networks that near σ′ as their weights blow up, on [−4, 4] by default.

    For the logistic σ no network is σ′, so these networks are not a closed set and hold no best approximation.
    """
    box = common_domain([], domain or {"x": (-4, 4)})
    if len(box) > 1 or isinstance(steps, str) or not isinstance(steps, Iterable):
        raise InputError("give a list of steps, and a domain in one variable")
    slope = substitute(derivative(activation_formula(activation), "t"), {"t": variable(box.names[0])})
    rows = []
    for network in [difference_quotient(h, activation) for h in steps]:
        distance = sup_distance(network, slope, box, rtol=1e-3, atol=0, timeout=timeout)
        rows.append(Quotient(float(network.biases[0]), network, distance))
    return Table(rows)
