"""From text to formulas and comparisons, and back to the text as it was parsed. `grammar` has the rules."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from constructive.errors import InputError
from constructive.formula.grammar import Chain, Reader
from constructive.formula.names import expanded
from constructive.formula.printer import to_text
from constructive.formula.tree import Formula, variable

Names = Collection[str] | None  # the only variables that a text may use, or None for any


@dataclass(frozen=True)
class Comparison:
    """smaller < larger if `strict`, else smaller <= larger. It prints as parsed, the way round that it was typed."""

    smaller: Formula
    larger: Formula
    strict: bool
    _written: Chain | None = field(default=None, compare=False, repr=False)

    @property
    def margin(self) -> Formula:
        """The formula that is >= 0, or > 0 if `strict`, exactly where the comparison holds."""
        return self.larger - self.smaller

    def __str__(self) -> str:
        return _chain_text(self._written or Chain([self.smaller, self.larger], ["<" if self.strict else "<="]))


def parse(text: str, names: Names = None) -> Formula:
    """The formula that the text denotes, in the operations that the engines know."""
    return _formula(text, _frozen(names))[1]


def parse_as_written(text: str, names: Names = None) -> Formula:
    """The formula for showing: its size is that of the text.

    Arithmetic on numbers is not carried out, every power is a `pow`, and no number is negative. Shorthand,
    and min or max of three or more, is `Formula("call", args, name)`. `names.expanded` makes it what `parse` gives.
    """
    return _formula(text, _frozen(names))[0]


def as_parsed(text: str, names: Names = None) -> str:
    """The text in the printer's spelling, with every product and every reach explicit, and without its header."""
    return _printed(text, _frozen(names))


def declared_inputs(text: str) -> tuple[str, ...]:
    """The names in a header such as `f(y, x) =`, in their order. Empty if the text has no such header."""
    return Reader(text, None).header() if "=" in text or "＝" in text else ()


def variables_beside(text: str, parameters: Collection[str]) -> frozenset[str]:
    """The other variables of a template. Its parameters are known to be variables, whatever they are called."""
    with _within_the_stack():
        return Reader(text, None, frozenset(parameters)).formula().variables - set(parameters)


def parse_comparisons(text: str, names: Names = None) -> list[Comparison]:
    """The comparisons, all of which must hold, in a text such as `1 <= x^2 + y^2 < 4 and x > 0`."""
    found = []
    for chain in _chains(text, _frozen(names)):
        values = pairwise(expanded(chain.sides))
        for sign, sides, (left, right) in zip(chain.signs, pairwise(chain.sides), values, strict=True):
            smaller, larger = (left, right) if sign.startswith("<") else (right, left)
            found.append(Comparison(smaller, larger, sign in ("<", ">"), Chain(list(sides), [sign])))
    return found


def parse_inequality(text: str, names: Names = None) -> list[Formula]:
    """The margin of each comparison in the text."""
    return [comparison.margin for comparison in parse_comparisons(text, names)]


def comparisons_as_parsed(text: str, names: Names = None) -> str:
    """What `as_parsed` is for a formula."""
    printed = " and ".join(map(_chain_text, _chains(text, _frozen(names))))
    return _if_it_reads_back(printed, text, lambda either: parse_comparisons(either, names))


def is_variable_name(name: str) -> bool:
    """Whether the text, as it stands, reads as one variable."""
    try:
        return parse(name, [name]) is variable(name)
    except InputError:
        return False


def _frozen(names: Names) -> frozenset[str] | None:
    return None if names is None else frozenset(names)


@functools.lru_cache(maxsize=256)
def _formula(text: str, names: frozenset[str] | None) -> tuple[Formula, Formula]:
    """The formula as written, and expanded."""
    with _within_the_stack():
        written = Reader(text, names).formula()
    return written, expanded([written])[0]


@functools.lru_cache(maxsize=256)
def _printed(text: str, names: frozenset[str] | None) -> str:
    return _if_it_reads_back(to_text(parse_as_written(text, names)), text, lambda either: parse(either, names))


@functools.lru_cache(maxsize=256)
def _chains(text: str, names: frozenset[str] | None) -> list[Chain]:
    with _within_the_stack():
        return Reader(text, names).comparisons()


@contextlib.contextmanager
def _within_the_stack() -> Iterator[None]:
    try:
        yield
    except RecursionError:  # the caller had already used much of Python's stack
        raise InputError("the formula is nested too deeply") from None


def _chain_text(chain: Chain) -> str:
    first, *others = map(to_text, chain.sides)
    return first + "".join(f" {sign} {side}" for sign, side in zip(chain.signs, others, strict=True))


def _if_it_reads_back(printed: str, typed: str, read: Callable[[str], object]) -> str:
    """A saved claim must open again, so a text stays as typed if spelling it out would take it past a limit."""
    with contextlib.suppress(InputError):
        if printed == typed or read(printed) == read(typed):
            return printed
    return typed
