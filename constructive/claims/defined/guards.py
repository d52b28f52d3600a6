"""The conditions under which a formula is defined."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from constructive.formula import Formula
from constructive.formula.closed import CLOSED_OPS, arguments, is_call
from constructive.formula.library import LIBRARY, conditions_of
from constructive.formula.printer import number_text
from constructive.formula.table import PRIMITIVES
from constructive.formula.tree import JUMPS, number, substitute, walk

Kind = Literal["nonnegative", "nonzero", "finite", "inside"]

AT_A_KINK = "the slope jumps at this kink, so there is no second derivative"


@dataclass(frozen=True)
class Guard:
    """`subject` must be of this `kind` for `node` to be defined; `failure` says what happens otherwise.

    The kind `inside` asks that the formulas which the node holds are defined, as `scopes` says.
    With `whole_box` it must be so outside the domain's inequalities too.
    """

    kind: Kind
    subject: Formula
    node: Formula
    failure: str
    whole_box: bool = False

    def is_met_by(self, low: Any, high: Any) -> bool:
        """Whether these ends of an enclosure of the subject show it. NaNs show nothing."""
        if self.kind == "finite":
            return bool(low <= high)
        return bool(low >= 0 if self.kind == "nonnegative" else low > 0 or high < 0)


def guards(formulas: Iterable[Formula], whole_box: bool = False) -> Iterator[Guard]:
    """The formulas are defined where all these hold. Each subject is defined where the earlier ones hold."""
    for node in _parts(list(formulas)):
        if node.op == "limit" or (node.op in CLOSED_OPS and not is_call(node)):
            yield Guard("inside", node, node, "", whole_box)
        for kind, subject, failure in _conditions(node):
            for part in _vanishing_parts(subject) if kind == "nonzero" else [subject]:
                yield Guard(kind, part, node, failure, whole_box)


def _parts(formulas: Sequence[Formula]) -> list[Formula]:
    """As `walk`, but without the ends that a function of the library gives its root: its conditions cover those."""
    nodes, wanted = walk(formulas), set(formulas)
    for node in reversed(nodes):
        if node in wanted:
            wanted.update(arguments(node) if is_call(node) else node.args)
    return [node for node in nodes if node in wanted]


def guards_of_absorbed(absorbed: Iterable[Formula], whole_box: bool = False) -> Iterator[Guard]:
    """An absorbed logarithm keeps all its conditions but the last: its argument may be zero."""
    for node in absorbed:
        for guard in guards([node], whole_box):
            if not (guard.node is node and guard.kind == "nonzero" and node.op != "diff"):
                yield guard


def no_jumps(limit: Formula) -> Iterator[Guard]:
    """The limit exists if the derivatives that it is made of are continuous at its point."""
    for zero in limit.value.zeros:
        for node in walk([zero.numerator, zero.denominator]):
            if node.op in JUMPS:
                switch = substitute(node.args[0], {limit.value.variable: number(zero.at)})
                yield Guard("nonzero", switch, limit, f"a jump at {number_text(zero.at)}", whole_box=True)


def _conditions(node: Formula) -> Iterator[tuple[Kind, Formula, str]]:
    op, u = node.op, node.args[0] if node.args else node
    if op == "div" or (op == "power" and node.value < 0):
        yield "nonzero", node.args[-1], "division by zero"
    if op == "pow" or (op == "power" and node.value.denominator > 1):
        yield "nonnegative", u, "a fractional power of a negative number (cbrt takes one)"
    if op in PRIMITIVES:
        yield from PRIMITIVES[op].conditions(u)
    if op == "special":
        yield from conditions_of(node.value, u)
    if is_call(node):
        yield from LIBRARY[node.value.name].conditions(*arguments(node))
    if op == "diff":
        quotients = [part.value for part in walk([u]) if part.op == "limit"]
        roots = [u, *(quotient.numerator for quotient in quotients)]
        # A sign that only chooses between two pieces is no kink: `extend` has looked at their seam.
        operands = [arg for part in walk(roots) for arg in (arguments(part) if part.op == "where" else part.args)]
        for part in [*operands, *roots]:
            if part.op == "sign" and node.args[1].value in part.variables:
                yield "nonzero", part.args[0], AT_A_KINK
    if op in ("pow", "limit"):
        yield "finite", node, "division by zero" if op == "limit" else "zero to a power that is not positive"


def _vanishing_parts(formula: Formula) -> list[Formula]:
    """Parts of which one is zero wherever the formula is."""
    parts, todo = [], [formula]
    while todo:
        node = todo.pop()
        if _is_never_zero(node):
            continue
        if node.op == "mul":
            todo += node.args
        elif node.op in ("neg", "abs", "sqrt", "cbrt", "power", "div"):
            todo.append(node.args[0])
        else:
            parts.append(node)
    return parts


def _is_never_zero(node: Formula) -> bool:
    return node.op == "exp" or (node.op == "number" and node.value != 0) or (node.op == "power" and node.value <= 0)
