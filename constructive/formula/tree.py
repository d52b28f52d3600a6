"""The expression tree. Equal subexpressions are one object, so a formula is a graph walked once.

| op | args | value | meaning |
|---|---|---|---|
| number, variable, pi | | Fraction, name, None | |
| neg, add, sub, mul, div, min, max | 1 or 2 | | |
| power | u | Fraction a | u^a; u >= 0 unless a is an integer; u != 0 if a < 0; u^0 = 1 |
| pow | u, v | | u^v for u > 0, and 0 for u = 0 and v > 0 |
| a name in `table.FUNCTIONS` | u | | |
| sign | u | | the derivative of abs: either of ±1 at u = 0, the same one wherever the node is used |
| xlogx | u | | u log|u|, and 0 at u = 0 |
| limit | u | Quotient | a quotient in one variable, continued through its points of 0/0, at u |
| special | u | Special | a Bessel function, a derivative of lgamma or an elliptic integral |
| root, integral, where | see `closed` | Closure | |
| step | u | | 1 for u >= 0, and else −1: it says which piece of a `where` applies |

`sign`, `xlogx` and `limit` are made by `derivative` and `extend`, never by the parser. No engine sees these:

| op | args | value | meaning | replaced by |
|---|---|---|---|---|
| call | any | a name | shorthand, in `parser.parse_as_written` alone | `names.expanded` |
| chain | its sides | its signs | a condition of `where`, likewise | `names.expanded` |
| named | any | Use | an output of a network that is called by name | `named.resolved` |
| diff | u, a variable | | the partial derivative | `extend.extend` |
"""

from __future__ import annotations

import operator
import struct
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeVar

from constructive import limits
from constructive.errors import InputError
from constructive.runtime.budget import tick

T = TypeVar("T")

ARITHMETIC: dict[str, Callable[..., Any]] = {
    "neg": operator.neg,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
}
JUMPS = ("sign", "step")
KINKS = ("abs", "min", "max", *JUMPS)  # the operations that are smooth on each side of a *switch* = 0
# Rational arithmetic is carried out at once while its result is this short: such a number prints,
# as a decimal or a ratio, within limits.DIGITS.
_FOLDED_BITS = limits.DIGITS // 2

_nodes: weakref.WeakValueDictionary[tuple[Any, ...], Formula] = weakref.WeakValueDictionary()
_lock = threading.RLock()


class Formula:
    """An immutable expression. Two formulas are equal exactly when they are the same object."""

    __slots__ = ("__weakref__", "args", "op", "value", "variables")
    op: str
    args: tuple[Formula, ...]
    value: Any
    variables: frozenset[str]

    def __new__(cls, op: str, args: tuple[Formula, ...] = (), value: Any = None) -> Formula:
        tick()
        key = (op, args, value)
        with _lock:
            node = _nodes.get(key)
            if node is None:
                node = _nodes[key] = super().__new__(cls)
                names = frozenset([value]) if op == "variable" else _variables_of(args)
                if len(names) > limits.VARIABLES:
                    raise InputError(f"the formula has more variables than the limit of {limits.VARIABLES}")
                for slot, content in (("op", op), ("args", args), ("value", value), ("variables", names)):
                    object.__setattr__(node, slot, content)
        return node

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Formula cannot be changed")

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a flat list, since a long sum is deeper than Python's stack."""
        index = {node: i for i, node in enumerate(walk([self]))}
        return _from_steps, ([(n.op, [index[a] for a in n.args], n.value) for n in index],)

    def __str__(self) -> str:
        from constructive.formula.printer import to_text

        return to_text(self)

    def __repr__(self) -> str:
        return f"Formula({str(self)!r})"

    def __neg__(self) -> Formula:
        return apply("neg", self)

    def __add__(self, other: Operand) -> Formula:
        return apply("add", self, other)

    def __radd__(self, other: Operand) -> Formula:
        return apply("add", other, self)

    def __sub__(self, other: Operand) -> Formula:
        return apply("sub", self, other)

    def __rsub__(self, other: Operand) -> Formula:
        return apply("sub", other, self)

    def __mul__(self, other: Operand) -> Formula:
        return apply("mul", self, other)

    def __rmul__(self, other: Operand) -> Formula:
        return apply("mul", other, self)

    def __truediv__(self, other: Operand) -> Formula:
        return apply("div", self, other)

    def __rtruediv__(self, other: Operand) -> Formula:
        return apply("div", other, self)

    def __pow__(self, other: Operand) -> Formula:
        return apply("pow", self, other)


Operand = Formula | Fraction | int


def _variables_of(args: tuple[Formula, ...]) -> frozenset[str]:
    """A set is larger than its node, so a node shares that of an argument where it can."""
    names = args[0].variables if args else frozenset()
    for arg in args:
        if not arg.variables <= names:
            names = arg.variables if names <= arg.variables else names | arg.variables
    return names


def _from_steps(steps: list[tuple[str, list[int], Any]]) -> Formula:
    nodes: list[Formula] = []
    for op, args, value in steps:
        nodes.append(Formula(op, tuple(nodes[i] for i in args), value))
    return nodes[-1]


def number(value: Fraction | int | float) -> Formula:
    """The exact value; a float means its binary value."""
    return Formula("number", (), exact_value(value))


def exact_value(value: Fraction | int | float) -> Fraction:
    """`Fraction(value)`, which alone would read a subnormal float as 0 in a process that flushes them."""
    if isinstance(value, float) and abs(value) < sys.float_info.min:
        sign, mantissa = divmod(int.from_bytes(struct.pack(">d", value)), 1 << 63)
        return Fraction(-mantissa if sign else mantissa, 1 << 1074)
    return Fraction(value)


def variable(name: str) -> Formula:
    return Formula("variable", (), name)


ZERO, ONE, PI = number(0), number(1), Formula("pi")
E = Formula("exp", (ONE,))


def bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def apply(op: str, *operands: Operand) -> Formula:
    """The operation on its operands. Arithmetic on rationals is done exactly; nothing is simplified."""
    args = tuple(a if isinstance(a, Formula) else number(a) for a in operands)
    if op == "pow" and args[0] is E:
        return Formula("exp", args[1:])
    if op == "pow" and args[1].op == "number":
        return _power(args[0], args[1].value)
    if op in ARITHMETIC and all(a.op == "number" for a in args) and not (op == "div" and args[1] is ZERO):
        result = ARITHMETIC[op](*(a.value for a in args))
        if op == "neg" or bits(result) <= _FOLDED_BITS:
            return number(result)
    return Formula(op, args)


def _power(base: Formula, exponent: Fraction) -> Formula:
    if abs(exponent) > limits.EXPONENT:
        raise InputError(f"an exponent is too large: the limit is {limits.EXPONENT:,}")
    if base.op == "number" and exponent.denominator == 1:
        defined = base is not ZERO or exponent >= 0
        if defined and bits(base.value) * abs(exponent) <= _FOLDED_BITS:
            return number(base.value**exponent.numerator)
    return Formula("power", (base,), exponent)


def walk(roots: Iterable[Formula], *, into_constants: bool = True) -> list[Formula]:
    """Every distinct subexpression once, each after its arguments; but for the parts of constants, if so asked."""
    done: dict[Formula, None] = {}
    todo = [(root, False) for root in roots][::-1]
    while todo:
        node, ready = todo.pop()
        if ready:
            tick()
            done[node] = None
        elif node not in done:
            tick()
            todo.append((node, True))
            if into_constants or node.variables:
                todo.extend([(a, False) for a in node.args[::-1]])
    return list(done)


def fold(roots: Sequence[Formula], rule: Callable[..., T], constant: Callable[[Formula], T] | None = None) -> list[T]:
    """Evaluate from the leaves up by `rule(node, *values of its arguments)`, dropping values once used.

    `constant`, if given, evaluates each largest part that has no variable.
    """
    nodes = walk(roots, into_constants=constant is None)
    whole = {node for node in nodes if not node.variables} if constant else ()
    last_user: dict[Formula, Formula | None] = {a: node for node in nodes if node not in whole for a in node.args}
    last_user.update(dict.fromkeys(roots))
    values: dict[Formula, T] = {}
    for node in nodes:
        tick()
        if constant and node in whole:
            values[node] = constant(node)
            continue
        values[node] = rule(node, *[values[a] for a in node.args])
        for a in node.args:
            if last_user[a] is node:
                values.pop(a, None)
    return [values[root] for root in roots]


def rebuild(node: Formula, *args: Formula) -> Formula:
    """The same operation on other arguments."""
    if args == node.args:
        return node
    if node.op == "power":
        return args[0] ** node.value
    return Formula(node.op, args, node.value) if node.value is not None else apply(node.op, *args)


def substitute(formula: Formula, replacements: dict[str, Formula]) -> Formula:
    """Put formulas in the place of variables."""

    def rule(node: Formula, *args: Formula) -> Formula:
        if node.op == "diff" and args != node.args:
            raise InputError("a formula that holds diff cannot be given other arguments: write out the derivative")
        return replacements.get(node.value, node) if node.op == "variable" else rebuild(node, *args)

    return fold([formula], rule)[0]


def replaced(formula: Formula, replacements: Mapping[Formula, Formula]) -> Formula:
    """Put formulas in the place of subexpressions. Where one of those holds another, the outer one counts."""
    return fold([formula], lambda node, *args: replacements.get(node) or rebuild(node, *args))[0]


def switch(kink: Formula) -> Formula:
    """abs(u), min(u, v) and max(u, v) equal u where this is >= 0, and −u or v where it is <= 0. A jump is ±1."""
    u, v = kink.args[0], kink.args[-1]
    return {"abs": u, "sign": u, "step": u, "max": u - v, "min": v - u}[kink.op]
