"""Exact arguments that u >= 0, for where u touches 0 and no enclosure can show it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from constructive.claims.defined.boxes import Box, Enclose
from constructive.formula import Formula
from constructive.formula.closed import every_node, is_call
from constructive.formula.derivative import NoDerivative, derivative
from constructive.formula.exact import Singular, collect, expand, is_sum_of_squares, simplify
from constructive.formula.tree import ZERO
from constructive.runtime.budget import Deadline

_DEPTH = 5  # of arguments within arguments


def is_nonnegative(
    u: Formula, box: Box, enclose: Enclose, deadline: Deadline, constraints: Sequence[Formula] = (), depth: int = _DEPTH
) -> bool:
    """Whether u >= 0 is shown at the points of the box where the constraints are >= 0. There u must be defined."""
    return _Signs(box, enclose, deadline).is_nonnegative(u, constraints, depth)


def has_the_sign_of_its_parts(u: Formula, box: Box, enclose: Enclose, strictly: bool) -> bool:
    """Whether u >= 0, or u > 0 if `strictly`, follows from how it is made, wherever it is defined in the box.

    This needs no enclosure of u itself, which has none if intervals cannot keep some divisor from 0.
    """

    @functools.cache
    def holds(u: Formula, strictly: bool, depth: int) -> bool:
        ((low, _),) = enclose(u, [box])
        if low > 0 or (low == 0 and not strictly):
            return True
        if u.op in ("sqrt", "abs") or (u.op == "power" and u.value.numerator % 2 == 0):
            return not strictly or (depth > 0 and holds(u.args[0], True, depth - 1))
        if depth == 0 or u.op not in ("add", "mul", "div"):
            return u.op == "exp"
        # A divisor is not 0 where u is defined, and a sum needs only one term that is not 0.
        ways = {
            "mul": [(strictly, strictly)],
            "div": [(strictly, False)],
            "add": [(strictly, False), (False, strictly)],
        }
        return any(holds(u.args[0], a, depth - 1) and holds(u.args[1], b, depth - 1) for a, b in ways[u.op])

    return holds(u, strictly, 2 * _DEPTH)


@dataclass(frozen=True)
class _Signs:
    box: Box
    enclose: Enclose
    deadline: Deadline

    def is_nonnegative(self, u: Formula, constraints: Sequence[Formula], depth: int) -> bool:
        self.deadline.enforce()
        ((low, high),) = self.enclose(u, [self.box])
        if low >= 0:
            return True
        if depth == 0 or not high >= 0:  # NaN, a possible pole, ends the argument too
            return False
        keeps_signs = u.op in ("mul", "div", "add", "min")
        if keeps_signs and all(self.is_nonnegative(part, constraints, depth - 1) for part in u.args):
            return True
        try:
            return self.follows_by_algebra(u, constraints, depth) or self.rises_from_a_face(u, depth)
        except (Singular, NoDerivative):
            return False

    def follows_by_algebra(self, u: Formula, constraints: Sequence[Formula], depth: int) -> bool:
        """u is a sum of squares, or λg + rest with λ > 0, a constraint g >= 0 and rest >= 0."""
        terms = expand(u)
        if collect(terms).op == "number":
            return collect(terms).value >= 0
        if is_sum_of_squares(terms):
            return True
        for g in constraints:
            multiples = {terms[term] / c for term, c in expand(g).items() if term and term in terms}
            for r in (r for r in multiples if r > 0):
                others = [other for other in constraints if other is not g]
                if self.is_nonnegative(simplify(u - r * g), others, depth - 1):
                    return True
        return False

    def rises_from_a_face(self, u: Formula, depth: int) -> bool:
        """u >= 0 on one face of the box, and it does not fall from there to the opposite face."""
        if any(node.op == "root" and not is_call(node) for node in every_node([u])):
            return False  # On the way to a face, outside the domain's inequalities, the root need not exist.
        for name in sorted(u.variables):
            low, high = self.box[name]
            for end, slope in ((low, derivative(u, name)), (high, -derivative(u, name))):
                face = simplify(u, {name: end})
                # Only a face on which u vanishes is worth a deeper argument about the slope.
                if self.is_nonnegative(slope, (), depth - 1 if face is ZERO else 0):
                    return self.is_nonnegative(face, (), depth)
        return False
