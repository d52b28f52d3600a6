"""Requirements on a network, which may call f."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

from constructive.api.adapters import inequalities_of, listed, outputs_of, require_symbols
from constructive.claims.defined.boxes import Boxes
from constructive.claims.defined.signs import is_nonnegative
from constructive.claims.domain import Domain
from constructive.errors import InputError
from constructive.formula import Formula
from constructive.formula.named import uses
from constructive.formula.parser import parse_comparisons
from constructive.formula.tree import walk
from constructive.prover.enclose import enclose_boxes
from constructive.runtime.budget import Deadline
from constructive.runtime.display import shortened

_NAMES = "G", "f"


def requirements_of(require: Any, f: Any, domain: Domain, deadline: Deadline) -> tuple[str, ...]:
    """The requirements as texts.

    An f that is not text is read for the domain's box alone: pieces beyond it are left out, and SymPy has simplified
    by what holds in it. So raise InputError for a requirement that may look at such an f outside the box.
    """
    require = listed(require)
    require_symbols(require, domain)
    texts = tuple(inequalities_of(require, _NAMES, "require"))
    if all(isinstance(item, str | Formula | numbers.Real) for item in outputs_of(f)):
        return texts
    for text in texts:
        nodes = walk([comparison.margin for comparison in parse_comparisons(text, domain.names, _NAMES)])
        if not all(_keeps_to_the_box(node, domain, deadline) for node in nodes):
            raise InputError(
                f"{shortened(text)} may use f outside the domain's ranges, but f was read only within them:"
                " give f as text, or keep its arguments in those ranges"
            )
    return texts


def _keeps_to_the_box(node: Formula, domain: Domain, deadline: Deadline) -> bool:
    """False for a call of f that may leave the box, and for a slope of f along a range of one point."""
    if node.op == "diff":
        low, high = domain.ranges[node.args[1].value]
        return low < high or not any(map(_is_f, uses(node.args)))
    if _is_f(node) and len(node.args) == len(domain):
        return not uses(node.args) and _lie_in_the_box(node.args, domain, deadline)
    return True


def _is_f(node: Formula) -> bool:
    return node.op == "named" and node.value.name == "f"


def _lie_in_the_box(point: Sequence[Formula], domain: Domain, deadline: Deadline) -> bool:
    box = Boxes(domain, enclose_boxes, deadline).whole
    sides = zip(domain.extended(point).formulas, domain.ends, strict=True)
    slacks = [slack for x, (low, high) in sides for slack in (x - low, high - x)]
    return all(is_nonnegative(slack, box, enclose_boxes, deadline, domain.constraints) for slack in slacks)
