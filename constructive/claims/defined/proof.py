"""That a domain is in order and has a point, and that formulas and activations are defined on it."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Sequence
from fractions import Fraction

from constructive.claims.defined.boxes import (
    Box,
    Boxes,
    Enclose,
    IsPositive,
    centre,
    landmarks,
    rational_above,
    rational_below,
)
from constructive.claims.defined.cover import BATCH, MOST_BOXES
from constructive.claims.defined.guards import guards, guards_of_absorbed
from constructive.claims.defined.scopes import require
from constructive.claims.defined.signs import is_nonnegative
from constructive.claims.domain import Domain
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.formula import Formula
from constructive.formula.activation import Activation, activation_formula
from constructive.formula.printer import brief
from constructive.formula.table import WITH_KERNEL
from constructive.formula.tree import walk
from constructive.formula.vectors import length
from constructive.runtime.budget import Deadline

_LARGEST_ARGUMENT = 1e300  # of an activation


def require_defined(
    problem: Problem, enclose: Enclose, deadline: Deadline, is_positive: IsPositive | None = None
) -> None:
    """Return only if the domain has a point and every formula is defined at all of them.

    Raise InputError for a fault that is certain, and NotReached where neither can be shown.
    """
    domain = problem.domain
    boxes = Boxes(domain, enclose, deadline, is_positive)
    require(guards(itertools.chain(*domain.ends), whole_box=True), boxes, problem.formulas)
    for name, (low, high) in boxes.whole.items():
        _require_order(name, low, high, boxes)
    require(guards_of_absorbed(domain.absorbed, whole_box=True), boxes, problem.formulas)
    require(guards(domain.constraints, whole_box=True), boxes, problem.formulas)
    require_activations([*domain.absorbed, *domain.constraints], domain, enclose, deadline)
    if domain.constraints:
        _require_a_point(boxes)
    require([*guards_of_absorbed(problem.absorbed), *guards(problem.formulas)], boxes, problem.formulas)
    require_activations(problem.absorbed, domain, enclose, deadline)


def require_activations(formulas: Sequence[Formula], domain: Domain, enclose: Enclose, deadline: Deadline) -> None:
    """Return only if each activation in the formulas is defined on all its arguments, on the domain's whole box."""
    for node in filter(_has_a_partial_activation, walk(formulas)):
        ((least, most),) = enclose(node.args[0], [Boxes(domain, enclose, deadline).whole])
        if not -_LARGEST_ARGUMENT < least <= most < _LARGEST_ARGUMENT:
            raise NotReached("the arguments of the network's activation overflow float64")
        low, high = rational_below(least), rational_above(most)
        if node.op == "activation":
            require_activation(node.value, low, high, enclose, deadline)
        else:  # The parts of a quotient are used all the way from its argument to each point of 0/0.
            quotient = node.value
            ends = [low, high, *(zero.at for zero in quotient.zeros)]
            scope = Domain({quotient.variable: (min(ends), max(ends))})
            require_activations([quotient.numerator, quotient.denominator], scope, enclose, deadline)


def _has_a_partial_activation(node: Formula) -> bool:
    """Whether it is a layer whose activation may be undefined somewhere, or a continued quotient that holds one."""
    if node.op == "limit":
        return any(map(_has_a_partial_activation, walk([node.value.numerator, node.value.denominator])))
    return node.op == "activation" and length(node) > 0 and _is_partial(node.value)


def require_activation(
    activation: Activation, low: Fraction, high: Fraction, enclose: Enclose, deadline: Deadline
) -> None:
    """Return only if the activation is defined from `low` to `high`."""
    if _is_partial(activation):
        try:
            problem = Problem("σ", Domain({"t": (low, high)}), (activation_formula(activation),))
            require_defined(problem, enclose, deadline)
        except InputError as error:
            raise InputError(f"in the activation, {error}") from None


def _is_partial(activation: Activation) -> bool:
    """Whether it may be undefined somewhere. Those that have a kernel are defined everywhere."""
    return activation not in WITH_KERNEL and any(guards([activation_formula(activation)]))


def _require_order(name: str, low: Formula, high: Formula, boxes: Boxes) -> None:
    if low.op == high.op == "number":
        return  # `Domain` compares rational ends exactly
    if is_nonnegative(high - low, boxes.whole, boxes.enclose, boxes.deadline, depth=1):
        return
    if boxes.at(high - low, {})[1] < 0:
        raise InputError(f"the range of {name} is reversed: its lower end {low} is above {high}")
    raise NotReached(f"cannot tell whether the lower end of {name}, {brief(low)}, is below {brief(high)}")


def _require_a_point(boxes: Boxes) -> None:
    """A claim about an empty set would be true, and not what anyone meant."""
    domain, constraints = boxes.domain, boxes.domain.constraints
    names = boxes.constrained
    todo = deque([boxes.whole])
    for _ in range(MOST_BOXES // BATCH // 4):
        boxes.deadline.enforce()
        batch = [todo.popleft() for _ in range(min(BATCH, len(todo)))]
        batch = [box for box, outside in zip(batch, boxes.are_outside(batch, constraints), strict=True) if not outside]
        if batch and _has_a_point(batch, names, boxes):
            return
        halves = [boxes.halves(box, names) for box in batch]
        if not all(halves):
            break
        todo.extend(itertools.chain(*halves))
        if not todo:
            raise InputError(f"the domain is empty: no point has {domain}")
    raise NotReached(f"no point was found with {domain}: the set is empty or too thin")


def _has_a_point(batch: list[Box], names: frozenset[str], boxes: Boxes) -> bool:
    """Whether the middle of one of the boxes, or a corner of the first, is shown to be in the set."""
    constraints = boxes.domain.constraints
    middles: list[Box] = [{name: (x, x) for name, x in centre(box).items()} for box in batch]
    met = [[boxes.meets(g, low) for low, _ in boxes.enclose(g, middles)] for g in constraints]
    if any(map(all, zip(*met, strict=True))):
        return True
    return any(boxes.is_inside(point, constraints) for point in landmarks(batch[0], names))
