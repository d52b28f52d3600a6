"""Approximation theory that runs: distances, laws, closure, Stone–Weierstrass and best approximation.

The Hypothesis strategies are in `constructive.theory.strategies`. See docs/theory.md.
"""

import importlib
from types import ModuleType

from constructive.theory.catalogue import standard_laws
from constructive.theory.closure import approximate_product, combine
from constructive.theory.compactness import EpsilonNet, epsilon_net, least_separation
from constructive.theory.denseness import neurons_needed
from constructive.theory.distances import inf_distance, mean_square_distance, rms_distance, sup_distance
from constructive.theory.existence import BestMember, best_member
from constructive.theory.families import Family
from constructive.theory.laws import Finding, Law, LawReport, at_most, equal, run_laws
from constructive.theory.metrics import metric_laws
from constructive.theory.minimax import BestPolynomial, best_polynomial
from constructive.theory.networks import multiply
from constructive.theory.quotients import difference_quotient, runaway_weights
from constructive.theory.weierstrass import StoneWeierstrass, stone_weierstrass

__all__ = [
    "BestMember",
    "BestPolynomial",
    "EpsilonNet",
    "Family",
    "Finding",
    "Law",
    "LawReport",
    "StoneWeierstrass",
    "approximate_product",
    "at_most",
    "best_member",
    "best_polynomial",
    "combine",
    "difference_quotient",
    "epsilon_net",
    "equal",
    "inf_distance",
    "least_separation",
    "mean_square_distance",
    "metric_laws",
    "multiply",
    "neurons_needed",
    "rms_distance",
    "run_laws",
    "runaway_weights",
    "standard_laws",
    "stone_weierstrass",
    "sup_distance",
]


def __getattr__(name: str) -> ModuleType:
    """`strategies` loads Hypothesis, so it waits until it is asked for."""
    if name != "strategies":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
