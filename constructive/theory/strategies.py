"""Hypothesis strategies for formulas, domains and networks. Each shrinks towards something easy to read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st

from constructive.claims.domain import Domain
from constructive.claims.network import Network, RBFNetwork
from constructive.errors import InputError

__all__ = ["domains", "formulas", "networks", "rbf_networks"]

# Each is defined on the whole line, and none grows faster than a cube.
_SMOOTH = ("{}", "({})^2", "sin({})", "cos({})", "({})^3", "tanh({})", "atan({})", "exp(-({})^2)", "1/(1 + ({})^2)")
_KINKED = ("abs({})", "max(0, {})")
_FACTORS = ("", "2*", "3*", "0.5*")
_SHIFTS = ("", " - 1", " + 1", " - 0.5")


def _names(variables: str | Sequence[str]) -> tuple[str, ...]:
    names = variables.replace(",", " ").split() if isinstance(variables, str) else list(variables)
    return Domain(dict.fromkeys(names, (0, 1))).names


def _require_counts(**counts: Any) -> None:
    for name, count in counts.items():
        if not isinstance(count, int) or count < 1:
            raise InputError(f"{name} must be a whole number, at least 1, not {count!r}")


def formulas(
    variables: str | Sequence[str] = "x", *, terms: int = 2, depth: int = 1, smooth: bool = False
) -> st.SearchStrategy[str]:
    """Text of formulas that are defined and continuous everywhere; with `smooth`, they have no kinks.

    Each is a sum of up to `terms` terms, in which functions nest up to `depth` deep.
    """
    names = _names(variables)
    _require_counts(terms=terms, depth=depth)
    products = [*names, *(f"{a}*{b}" for i, a in enumerate(names) for b in names[i + 1 :])]
    inner = st.sampled_from([f"{k}{x}{shift}" for shift in _SHIFTS for k in _FACTORS for x in products])
    outer = st.sampled_from(_SMOOTH if smooth else _SMOOTH + _KINKED)
    constants = st.sampled_from(("0", "1", "2", "0.5"))
    kinds, factors, signs = st.integers(0, 5), st.sampled_from(_FACTORS), st.sampled_from((" + ", " - "))

    def term(draw: st.DrawFn, depth: int) -> str:
        if not draw(kinds):
            return draw(constants)
        argument = total(draw, depth - 1) if depth > 1 and draw(st.booleans()) else draw(inner)
        function, factor = draw(outer), draw(factors)
        if argument in names:
            function = function.replace("({})^", "{}^")
        return factor + (f"({argument})" if function == "{}" and argument not in names else function.format(argument))

    def total(draw: st.DrawFn, depth: int) -> str:
        count = draw(st.integers(1, terms))
        return term(draw, depth) + "".join(draw(signs) + term(draw, depth) for _ in range(count - 1))

    @st.composite
    def formula(draw: st.DrawFn) -> str:
        return total(draw, depth)

    return formula()


def _quarters(least: float, most: float) -> st.SearchStrategy[float]:
    return st.integers(round(4 * least), round(4 * most)).map(lambda k: k / 4)


def _arrays(elements: st.SearchStrategy[float], *shape: int) -> st.SearchStrategy[Any]:
    return st.tuples(*[elements] * int(np.prod(shape))).map(lambda values: np.reshape(values, shape))


def domains(variables: str | Sequence[str] = "x") -> st.SearchStrategy[Domain]:
    """Boxes in these variables, with sides from 1/4 to 4 long, within [−4, 8]."""
    lengths = st.sampled_from((1, 2, 0.5, 3, 4, 0.25))
    sides = st.builds(lambda low, length: (low, low + length), _quarters(-4, 4), lengths)
    names = _names(variables)
    return st.tuples(*[sides] * len(names)).map(lambda ranges: Domain(dict(zip(names, ranges, strict=True))))


def networks(inputs: int = 1, *, neurons: int = 3, activation: str = "logistic") -> st.SearchStrategy[Network]:
    """Networks with one output and up to `neurons` neurons, whose parameters are multiples of 1/4."""
    _require_counts(inputs=inputs, neurons=neurons)
    units = st.lists(_arrays(_quarters(-4, 4), inputs + 2), min_size=1, max_size=neurons).map(np.array)
    return st.builds(lambda u, offset: Network(u[:, 2:], u[:, 1], u[:, 0], offset, activation), units, _quarters(-2, 2))


def rbf_networks(inputs: int = 1, *, neurons: int = 3) -> st.SearchStrategy[RBFNetwork]:
    """Gaussian networks with one output and up to `neurons` units, whose parameters are multiples of 1/4."""
    _require_counts(inputs=inputs, neurons=neurons)
    unit = st.tuples(_arrays(_quarters(-2, 2), inputs), _arrays(_quarters(0.25, 2), inputs), _quarters(-4, 4))

    def network(units: list[tuple[Any, Any, float]], offset: float) -> RBFNetwork:
        centres, widths, coefficients = zip(*units, strict=True)
        return RBFNetwork(centres, widths, coefficients, offset)

    return st.builds(network, st.lists(unit, min_size=1, max_size=neurons), _quarters(-2, 2))
