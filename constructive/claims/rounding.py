"""The error that each operation of a graph may make in floating point (proofs/evaluation.md)."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from constructive.claims.arithmetic import FORMATS, Arithmetic, Format
from constructive.formula import Formula
from constructive.formula.decimals import float_above
from constructive.formula.table import FORMULA_ULPS, LEAST_FORMULA_SIZE, WITH_KERNEL
from constructive.formula.tree import fold, rebuild
from constructive.formula.vectors import Parameters, Rounding, computed, is_vector

CONSTANT_ULPS = 8  # of a constant that is no number of the format, such as a scaler's 1/sqrt(variance)
_GAUSSIAN_ULPS = 7
_ONE_ROUNDING = 1 + Fraction(1, 1024)  # units of roundoff, even by way of a format that has 11 or more further bits


class NotEvaluable(Exception):
    """The format cannot evaluate the graph, for the reason given."""


def as_computed(graphs: Sequence[Formula], arithmetic: Arithmetic, rounds_data: bool = False) -> tuple[Formula, ...]:
    """The graphs with each operation's result free to move by its rounding error; or raise NotEvaluable.

    If it `rounds_data`, the inputs and weights are first rounded to the format. Otherwise they must be numbers of it.
    """
    if arithmetic == "exact":
        return tuple(graphs)
    floats = FORMATS[arithmetic]

    def rule(node: Formula, *args: Formula) -> Formula:
        if not is_vector(node):
            if node.variables and node.op not in ("variable", "component"):
                raise NotEvaluable(f"no rounding is known for {node.op} outside a layer")
            return rebuild(node, *args)
        rounding = _rounding(node, floats, rounds_data)
        return rebuild(node, *args) if rounding is None else computed(rebuild(node, *args), rounding)

    return tuple(fold(graphs, rule))


def _rounding(node: Formula, floats: Format, rounds_data: bool) -> Rounding | None:
    """The error of one vector node, given its computed arguments; None if it is exact."""
    u, tiny = floats.unit_roundoff, floats.least_normal

    def bound(relative: Fraction | int, absolute: Fraction | int, least_size: float = 0.0) -> Rounding:
        return Rounding(
            float_above(Fraction(relative)), least_size, float_above(Fraction(absolute)), float(floats.safe)
        )

    is_exact = not isinstance(node.value, Parameters) or all(map(floats.holds, node.value.arrays))
    if not (is_exact or (rounds_data and node.op == "affine" and all(map(floats.rounds_well, node.value.arrays)))):
        raise NotEvaluable(f"the network's weights are not all {floats.name} numbers")
    if node.op == "affine":  # a sum in any order, in which a weight of 0 adds nothing
        products = int((node.value.weights != 0).sum(axis=1).max(initial=0))
        roundings = products + (1 if is_exact else 2)  # one for the bias, and one for weights that are rounded first
        return bound(gamma(roundings, u), roundings * tiny)
    if node.op == "entrywise":
        return bound(_ONE_ROUNDING * u, tiny)
    if node.op == "gaussians":
        return bound(0, gamma(node.value.centres.shape[1] + 5, u) + _GAUSSIAN_ULPS * u)
    if node.op == "activation" and node.value in WITH_KERNEL:
        named = WITH_KERNEL[node.value]
        return bound(0, named.ulps * u * Fraction(named.size)) if named.ulps else None
    if node.op == "activation":
        return bound(FORMULA_ULPS * u, 0, LEAST_FORMULA_SIZE)
    if node.op != "stack":
        raise NotEvaluable(f"no rounding is known for {node.op}")
    scalars = [entry for entry in node.args if not is_vector(entry)]
    if not all(floats.holds_constant(entry) for entry in scalars if not entry.variables):
        return bound(CONSTANT_ULPS * u, tiny)
    return bound(_ONE_ROUNDING * u, tiny) if rounds_data and any(entry.variables for entry in scalars) else None


def gamma(count: int, u: Fraction) -> Fraction:
    """A bound on the relative error of so many roundings in a row."""
    if 2 * count * u >= 1:
        raise NotEvaluable("a sum has too many terms")
    return count * u / (1 - count * u)
