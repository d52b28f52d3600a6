"""A parsed formula as the engines take it: continued through 0/0 and 0·∞, with its derivatives carried out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from constructive.errors import InputError
from constructive.formula.activation import activation_formula
from constructive.formula.closed import CLOSED_OPS, Body, arguments, is_call, leading
from constructive.formula.continuation import continued
from constructive.formula.derivative import derivative, has_jumps
from constructive.formula.pieces import Ranges
from constructive.formula.printer import brief
from constructive.formula.sample import sample
from constructive.formula.seams import Counts, Jump, largest_jump, points_in, switches
from constructive.formula.tree import Formula, fold, rebuild, walk

# A smaller jump is put down to the rounding of a formula's constants.
_OF_THE_SPREAD, _OF_THE_SIZE = 1e-6, 1e-14
# That does not go for one above this share of the values nearby, unless it is as small as floating point's rounding.
_OF_THE_VALUES_NEARBY, _NOISE_OF_THE_SPREAD = 1e-4, 1e-11
_BESIDE = Fraction(1, 2**20)  # tuned: how far from a single value a jump is looked for


@dataclass(frozen=True)
class Extension:
    """A formula that equals the original where that is defined.

    `absorbed` are the logarithms and `diff` nodes that it no longer has, whose conditions are still to be proved.
    """

    formula: Formula
    absorbed: tuple[Formula, ...]


def extend(formula: Formula, ranges: Ranges, counts: Counts | None = None) -> Extension:
    """Continue u·log u through u = 0, and quotients in one variable through rational points of their range.

    Each `diff` is carried out on its continued operand. The `ranges`, and which points in them `counts`, only guide
    guesses.
    """
    absorbed: list[Formula] = []

    def rule(node: Formula, *args: Formula) -> Formula:
        node = rebuild(node, *args)
        if node.op == "diff":
            _refuse_kinked_layers(node)
            _refuse_jumps(node, ranges, counts)
            absorbed.append(node)
            slope = derivative(args[0], args[1].value, by_piece=True)
            is_in_a_root = any(part.op == "limit" and part.args[0].op != "variable" for part in walk(args))
            return fold([slope], rule)[0] if is_in_a_root else slope  # The root's own slope brings a new 0/0.
        if node.op in CLOSED_OPS:
            return node if is_call(node) else _with_extended_bodies(node, ranges)
        return continued(node, ranges, absorbed)

    return Extension(fold([formula], rule)[0], tuple(absorbed))


def _with_extended_bodies(node: Formula, ranges: Ranges) -> Formula:
    """The equation of a root is also turned round if it seems to fall. That it then rises is proved later."""
    closure = node.value
    inner = {name: _seen_range([u], ranges) for name, u in zip(closure.parameters, arguments(node), strict=True)}
    inner |= {closure.bound: _seen_range(leading(node), ranges)} if closure.bound else {}
    bodies = []
    for body in closure.bodies:
        extension = extend(body.formula, inner)
        bodies.append(Body(extension.formula, (*body.absorbed, *extension.absorbed)))
    node = Formula(node.op, node.args, replace(closure, bodies=tuple(bodies)))
    if node.op == "root" and _seems_to_fall(node, ranges):
        return Formula("root", node.args, replace(closure, bodies=(Body(-bodies[0].formula, bodies[0].absorbed),)))
    return node


def _seen_range(formulas: Sequence[Formula], ranges: Ranges) -> tuple[Fraction, Fraction]:
    if len(formulas) == 1 and formulas[0].op == "variable":
        return ranges[formulas[0].value]
    values = np.concatenate([sample(formula, points_in(ranges, 256)).ravel() for formula in formulas])
    finite = values[np.abs(values) <= 1e300].tolist() or [0]
    return Fraction(min(finite)), Fraction(max(finite))


def _seems_to_fall(root: Formula, ranges: Ranges) -> bool:
    """Whether, at more points than not, the equation goes from above 0 to below."""
    closure, points = root.value, points_in(ranges, 256)
    values = {name: sample(u, points) for name, u in zip(closure.parameters, arguments(root), strict=True)}
    at_low, at_high = (
        sample(closure.formulas[0], {**values, closure.bound: sample(end, points)}) for end in leading(root)
    )
    return bool(np.sum((at_low >= 0) & (at_high <= 0)) > np.sum((at_low <= 0) & (at_high >= 0)))


def _refuse_jumps(diff: Formula, ranges: Ranges, counts: Counts | None) -> None:
    """The derivative is that of each piece, which would say nothing of a jump between two."""
    operand, x = diff.args
    if not any(x.value in switch.variables for switch in switches(operand)):
        return
    low, high = ranges[x.value]
    if low == high:  # The slope at a single value looks to both sides of it, outside the domain.
        reach = _BESIDE * (abs(low) + 1)
        ranges, counts = {**ranges, x.value: (low - reach, high + reach)}, None
    jump = largest_jump(operand, ranges, counts)
    if _exceeds(jump, _NOISE_OF_THE_SPREAD) and not _exceeds(jump, _OF_THE_SPREAD):
        jump = largest_jump(operand, ranges, counts, _OF_THE_VALUES_NEARBY)
    if _exceeds(jump, _NOISE_OF_THE_SPREAD):
        raise InputError(
            f"{brief(operand)} has no derivative by {brief(x)}: it {jump}. Choose a domain on one side of that"
        )


def _exceeds(jump: Jump | None, of_the_spread: float) -> bool:
    if jump is None:
        return False
    return jump.size > of_the_spread * (jump.largest - jump.least) + _OF_THE_SIZE * abs(jump.largest)


def _refuse_kinked_layers(diff: Formula) -> None:
    """Some unit of a layer nearly always has its kink inside the domain, so no search for a place is made."""
    operand, x = diff.args
    for node in walk([operand]):
        if node.op == "activation" and x.value in node.variables and has_jumps([activation_formula(node.value)]):
            raise InputError(
                f"a second derivative by {brief(x)} does not exist across the kinks of this network's activation,"
                " where its slope jumps. Use a first derivative, or a smooth activation such as tanh"
            )
