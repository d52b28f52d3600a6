"""From text to formulas and comparisons, and back to the text as it was parsed. `grammar` has the rules."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from constructive.errors import InputError
from constructive.formula.closed import CLOSED_OPS
from constructive.formula.comparisons import Chain
from constructive.formula.grammar import Reader
from constructive.formula.names import expanded
from constructive.formula.printer import brief, to_text
from constructive.formula.scope import Vocabulary
from constructive.formula.tree import Formula, variable, walk

Names = Collection[str] | None  # the only variables that a text may use, or None for any


@dataclass(frozen=True)
class Comparison:
    """smaller < larger if `strict`, else smaller <= larger. It prints as parsed, the way round that it was typed."""

    smaller: Formula
    larger: Formula
    strict: bool
    _written: Chain | None = field(default=None, compare=False, repr=False)
    _taken: frozenset[str] = field(default=frozenset(), compare=False, repr=False)  # the other names that it may meet

    @property
    def margin(self) -> Formula:
        """The formula that is >= 0, or > 0 if `strict`, exactly where the comparison holds."""
        return self.larger - self.smaller

    @property
    def relation(self) -> str:
        """The sign, as typed."""
        return self._written.signs[0] if self._written else "<" if self.strict else "<="

    @property
    def texts(self) -> list[str]:
        """The left side and the right, as typed."""
        left, right = self._written.sides if self._written else (self.smaller, self.larger)
        taken = self._taken | left.variables | right.variables
        return [to_text(side, taken=taken) for side in (left, right)]

    def __str__(self) -> str:
        return f" {self.relation} ".join(self.texts)


def parse(text: str, names: Names = None, networks: Collection[str] = ()) -> Formula:
    """The formula that the text denotes, in the operations that the engines know, and `named` and `diff`."""
    return _formula(text, _vocabulary(names, networks))[1]


def parse_as_written(text: str, names: Names = None, networks: Collection[str] = ()) -> Formula:
    """The formula for showing: its size is that of the text.

    Arithmetic on numbers is not carried out, every power is a `pow`, and no number is negative. Shorthand,
    and min or max of three or more, is `Formula("call", args, name)`. `names.expanded` makes it what `parse` gives.
    """
    return _formula(text, _vocabulary(names, networks))[0]


def as_parsed(text: str, names: Names = None, networks: Collection[str] = ()) -> str:
    """The text in the printer's spelling, with every product and every reach explicit, and without its header."""
    return _printed(text, _vocabulary(names, networks))


def declared_inputs(text: str) -> tuple[str, ...]:
    """The names in a header such as `f(y, x) =`, in their order. Empty if the text has no such header."""
    return Reader(text, Vocabulary()).header() if "=" in text or "＝" in text else ()


def variables_beside(text: str, parameters: Collection[str]) -> frozenset[str]:
    """The other variables of a template. Its parameters are known to be variables, whatever they are called."""
    with _within_the_stack():
        written = Reader(text, Vocabulary(parameters=frozenset(parameters))).formula()
    return expanded([written])[0].variables - set(parameters)


def parse_comparisons(text: str, names: Names = None, networks: Collection[str] = ()) -> list[Comparison]:
    """The comparisons, all of which must hold, in a text such as `1 <= x^2 + y^2 < 4 and x > 0`."""
    found, taken = [], frozenset([*(names or ()), *networks])
    for chain in _chains(text, _vocabulary(names, networks)):
        values = pairwise(expanded(chain.sides))
        for sign, sides, (left, right) in zip(chain.signs, pairwise(chain.sides), values, strict=True):
            smaller, larger = (left, right) if sign.startswith("<") else (right, left)
            found.append(Comparison(smaller, larger, sign in ("<", ">"), Chain(list(sides), [sign]), taken))
    return found


def parse_inequality(text: str, names: Names = None, networks: Collection[str] = ()) -> list[Formula]:
    """The margin of each comparison in the text."""
    return [comparison.margin for comparison in parse_comparisons(text, names, networks)]


def comparisons_as_parsed(text: str, names: Names = None, networks: Collection[str] = ()) -> str:
    """What `as_parsed` is for a formula."""
    printed = " and ".join(map(_chain_text, _chains(text, _vocabulary(names, networks))))
    return _if_it_reads_back(printed, text, lambda either: parse_comparisons(either, names, networks))


def is_variable_name(name: str) -> bool:
    """Whether the text, as it stands, reads as one variable."""
    try:
        return parse(name, [name]) is variable(name)
    except InputError:
        return False


def require_elementary(formula: Formula, role: str) -> Formula:
    """The parsed formula, unless it holds an operation that only a formula with a domain can have."""
    for node in walk([formula]):
        if node.op == "diff":
            raise InputError(f"{role} cannot hold diff: write out the derivative")
        if node.op in CLOSED_OPS or node.op == "special":
            raise InputError(f"{role} takes only elementary functions, not {brief(node)}")
    return formula


def _vocabulary(names: Names, networks: Collection[str]) -> Vocabulary:
    return Vocabulary(None if names is None else frozenset(names), frozenset(networks))


@functools.lru_cache(maxsize=256)
def _formula(text: str, vocabulary: Vocabulary) -> tuple[Formula, Formula]:
    """The formula as written, and expanded."""
    with _within_the_stack():
        written = Reader(text, vocabulary).formula()
    return written, expanded([written])[0]


@functools.lru_cache(maxsize=256)
def _printed(text: str, vocabulary: Vocabulary) -> str:
    written, _ = _formula(text, vocabulary)
    return _if_it_reads_back(to_text(written), text, lambda either: _formula(either, vocabulary)[1])


@functools.lru_cache(maxsize=256)
def _chains(text: str, vocabulary: Vocabulary) -> list[Chain]:
    with _within_the_stack():
        return Reader(text, vocabulary).comparisons()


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
