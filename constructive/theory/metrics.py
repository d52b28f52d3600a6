"""The metric axioms, as laws for any distance (proofs/metrics.md)."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from constructive.api.certificate import Certificate
from constructive.api.enclosure import Enclosure
from constructive.api.norms import Ranges
from constructive.claims.approximant import Approximant
from constructive.errors import InputError
from constructive.formula import Formula
from constructive.formula.decimals import positive
from constructive.theory.bounds import as_enclosure
from constructive.theory.distances import sup_distance
from constructive.theory.laws import TOLERANCE, Finding, Law, at_most, equal
from constructive.theory.tables import Table

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def metric_laws(
    distance: Callable[..., Any],
    points: SearchStrategy[Any] | None = None,
    domain: Ranges = None,
    *,
    distinct: Callable[[Any, Any], bool] | None = None,
    tolerance: float = TOLERANCE,
    name: str | None = None,
) -> Table[Law]:
    """Reflexivity, positivity, symmetry and the triangle inequality, on what `points` draws (formulas by default).

    `distance(f, g)`, or `distance(f, g, domain)` if a domain is given, returns an enclosure or a number. Integers
    and fractions are exact, and a float is trusted to twelve digits.

    `distinct(f, g)` may be true only if f and g differ. By default, text and networks are functions that must be
    proved to differ somewhere on the domain, and anything else is compared as it stands.
    """
    from hypothesis import strategies as st

    from constructive.theory.strategies import formulas

    tolerance = float(positive(tolerance, "tolerance"))
    if points is None:
        points = formulas([str(variable) for variable in domain or "x"])
    if not callable(distance) or not isinstance(points, st.SearchStrategy):
        raise InputError("give a function of two arguments as the distance, and a Hypothesis strategy for them")

    def d(f: Any, g: Any) -> Enclosure:
        return as_enclosure(distance(f, g) if domain is None else distance(f, g, domain))

    def positivity(f: Any, g: Any) -> Finding:
        found = d(f, g)
        if found.lower > 0:
            return Finding("proved")
        if found.upper < 0:
            return at_most(0, found)
        if not (distinct(f, g) if distinct else _differ(f, g, domain)):
            return equal(found, 0, tolerance)
        if found.upper == 0:
            return Finding("violated", "they differ, but their distance is 0" + " at most" * (found.lower < 0))
        return Finding("undecided", f"they differ, and their distance {found} may be 0")

    axioms: list[tuple[str, str, int, Callable[..., Finding]]] = [
        ("reflexivity", "d(f, f) = 0", 1, lambda f: equal(d(f, f), 0, tolerance, names=("d(f, f)", ""))),
        ("positivity", "d(f, g) > 0 unless f = g", 2, positivity),
        (
            "symmetry",
            "d(f, g) = d(g, f)",
            2,
            lambda f, g: equal(d(f, g), d(g, f), tolerance, names=("d(f, g)", "d(g, f)")),
        ),
        (
            "triangle",
            "d(f, h) ≤ d(f, g) + d(g, h)",
            3,
            lambda f, g, h: at_most(d(f, h), d(f, g) + d(g, h), tolerance, names=("d(f, h)", "d(f, g) + d(g, h)")),
        ),
    ]
    name = name or getattr(distance, "__name__", "").removesuffix("_distance").replace("_", "-")
    prefix = f"{name}-" if name and name != "<lambda>" else ""
    return Table(Law(prefix + axiom, text, st.tuples(*[points] * count), judge) for axiom, text, count, judge in axioms)


def _differ(f: Any, g: Any, domain: Ranges) -> bool:
    if any(
        isinstance(h, str | Formula | Approximant | Certificate) or callable(h) or hasattr(h, "evalf") for h in (f, g)
    ):
        return f is not g and bool(sup_distance(f, g, domain, rtol=0.5).lower > 0)
    return not np.array_equal(f, g)
