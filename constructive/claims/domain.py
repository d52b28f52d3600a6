"""The compact set on which a claim is made: a box with exact ends, cut by inequalities."""

from __future__ import annotations

import contextlib
import copy
import itertools
import math
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive import limits
from constructive.claims.constants import approximate as approximate
from constructive.errors import InputError
from constructive.formula import Formula, parse, sample
from constructive.formula.closed import CLOSED_OPS, is_call
from constructive.formula.decimals import as_typed
from constructive.formula.extend import extend
from constructive.formula.named import resolved, uses
from constructive.formula.names import CALLABLE, UNRESERVED
from constructive.formula.parser import as_parsed, comparisons_as_parsed, is_variable_name, parse_comparisons
from constructive.formula.pieces import reached
from constructive.formula.sample import Array, nearest_float
from constructive.formula.tokens import plain_name, tokens
from constructive.formula.tree import walk

if TYPE_CHECKING:
    from constructive.claims.approximant import Approximant

Networks = Mapping[str, "Approximant"]
NONE: Mapping[str, Any] = MappingProxyType({})


class Extended(NamedTuple):
    formulas: tuple[Formula, ...]
    absorbed: tuple[Formula, ...]


def used(networks: Networks, parsed: Iterable[Formula]) -> dict[str, Approximant]:
    """Those of the networks that the formulas call."""
    called = {use.value.name for use in uses(parsed)} if networks else ()
    return {name: network for name, network in networks.items() if name in called}


class Domain(Mapping[str, tuple[str, str]]):
    """Maps each input's name to the text of its two ends, in the order of the network's inputs.

    A plain dict such as {"x": (0, "pi")} does wherever a domain is asked for, and `cert.domain` gives one of these.

    `ends` has them as exact constants, `low` and `high` as the nearest floats. The set is the part of
    that box where every formula of `constraints` is >= 0. Those in `strict` were typed with < or >: a proof
    covers their boundary, but a witness must make them > 0. `where` has the inequalities. All text is as parsed.
    `networks` are those that the inequalities call by name, and `absorbed` is as for a `Problem`.
    """

    def __init__(self, ranges: Mapping[str, Any], where: Iterable[str] | str = (), networks: Networks = NONE) -> None:
        if not isinstance(ranges, Mapping) or not ranges:
            raise InputError(
                f"the domain must map each variable to its range, as in {{'x': (0, 1)}}, not {reprlib.repr(ranges)}"
            )
        if len(ranges) > limits.VARIABLES:
            raise InputError(f"the domain has more variables than the limit of {limits.VARIABLES}")
        typed = {variable_name(name): _range(str(name), pair) for name, pair in ranges.items()}
        if len(typed) < len(ranges):
            raise InputError("the domain names a variable twice")
        self.names = tuple(typed)
        self.ends = tuple((_end(name, low), _end(name, high)) for name, (low, high) in typed.items())
        self._texts = {name: (as_parsed(low, ()), as_parsed(high, ())) for name, (low, high) in typed.items()}
        self.ranges = {name: (approximate(a), approximate(b)) for name, (a, b) in zip(self, self.ends, strict=True)}
        for name, (low, high) in self.ranges.items():
            if low > high:
                first, second = self[name]
                raise InputError(f"the range of {name} is reversed: its lower end {first} is above {second}")
        # For a positive x, SymPy makes x > 0 true and sign(x) 1. The symbol may then be left only among these keys.
        for key, name in zip(ranges, self.names, strict=True):
            self.require_assumptions(key, name)
        ends = np.array([[nearest_float(end) for end in pair] for pair in self.ranges.values()]).T.copy()
        if not (np.abs(ends) <= 1e300).all():
            raise InputError("the ends of the domain must be finite, and at most 1e300 in size")
        ends.flags.writeable = False
        self.low: Array = ends[0]
        self.high: Array = ends[1]
        if shared := set(networks) & {name.partition("[")[0] for name in self.names}:
            raise InputError(f"{min(shared)} names both a network and a variable of the domain")
        self.where = tuple(comparisons_as_parsed(text, self.names, networks) for text in inequalities(where))
        comparisons = [c for text in self.where for c in parse_comparisons(text, self.names, networks)]
        margins = [comparison.margin for comparison in comparisons]
        self.networks = used(networks, margins)
        margins = [resolved(margin, networks, self.names) for margin in margins]
        is_plain = not any(node.op == "diff" or node.op in CLOSED_OPS for node in walk(margins))
        self.constraints: tuple[Formula, ...] = ()  # They themselves are read on the whole box.
        self.constraints, self.absorbed = Extended(tuple(margins), ()) if is_plain else self.extended(margins)
        self.strict = frozenset(g for g, c in zip(self.constraints, comparisons, strict=True) if c.strict)

    def require_assumptions(self, symbol: object, name: str) -> None:
        """SymPy has simplified by what a symbol assumes, so that must hold on the range of its variable."""
        low, high = self.ranges[name]
        broken = {"integer": low < high or low.denominator > 1, "nonnegative": low < 0, "nonpositive": high > 0}
        for assumption, is_broken in broken.items():
            if is_broken and getattr(symbol, "assumptions0", NONE).get(assumption):
                raise InputError(
                    f"the symbol {name} is assumed to be {assumption}, but runs from {' to '.join(self[name])}:"
                    " SymPy may have simplified by that, so make it with no assumption"
                )

    def extended(self, formulas: Iterable[Formula]) -> Extended:
        """The formulas as the engines take them: continued on this domain, with their derivatives carried out."""
        is_exact = [low.op == high.op == "number" for low, high in self.ends]
        exact_ranges = dict(itertools.compress(self.ranges.items(), is_exact))
        extensions = [extend(reached(formula, exact_ranges), self.ranges, self.seems_to_hold) for formula in formulas]
        return Extended(tuple(e.formula for e in extensions), tuple(node for e in extensions for node in e.absorbed))

    def cut_by(self, constraints: Sequence[Formula], strict: Iterable[Formula] = ()) -> Domain:
        """The same box with these constraints in the place of its own. It is for proofs, and has no text for them."""
        domain = copy.copy(self)
        domain.where, domain.constraints, domain.strict = (), tuple(constraints), frozenset(strict)
        return domain

    @classmethod
    def unit(cls, names: Iterable[str], where: Iterable[str] | str = (), first: Iterable[str] = ()) -> Domain:
        """[0, 1] for each name: those of `first` as they stand, then the rest in natural order (x2 before x10)."""

        def natural(name: str) -> list[Any]:
            return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]

        ordered = [*first, *sorted(sorted(names), key=natural)]
        return cls(dict.fromkeys(ordered or ["x"], (0, 1)), where)

    def __getitem__(self, name: str) -> tuple[str, str]:
        return self._texts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)

    def _meaning(self) -> tuple[object, ...]:
        return self.names, self.ends, self.constraints, self.strict

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Domain):
            return self._meaning() == other._meaning()
        return super().__eq__(other)

    def __hash__(self) -> int:
        return hash(self._meaning())

    def __str__(self) -> str:
        box = ", ".join(f"{name} in [{low}, {high}]" for name, (low, high) in self.items())
        return box + (f" where {' and '.join(self.where)}" if self.where else "")

    def __repr__(self) -> str:
        return f"Domain({self._texts!r}" + (f", where={list(self.where)!r})" if self.where else ")")

    def sample(self, formula: Formula, points: Array) -> Array:
        """Approximate values of a formula at each row of `points`."""
        return sample(formula, dict(zip(self.names, points.T, strict=True)))

    def seems_to_hold(self, points: Array) -> NDArray[np.bool_]:
        """Which rows lie in the set, as far as plain floating point can tell."""
        inside = np.asarray(((self.low <= points) & (points <= self.high)).all(axis=1))
        for constraint in self.constraints:
            inside &= self.sample(constraint, points) >= 0
        return inside


def inequalities(where: Iterable[str] | str) -> list[str]:
    """One inequality or several, as a list of texts."""
    single = isinstance(where, str) or not isinstance(where, Iterable)
    return [str(text) for text in ([where] if single else where)]


def variable_name(typed: object) -> str:
    """The plain spelling of a name or symbol. Raise InputError if a formula could not use it."""
    name = plain_name(str(typed).strip())
    with contextlib.suppress(InputError):
        first, *others = tokens(name)
        if len(others) == 1 and not first.qualified and is_variable_name(first.text):
            return first.text
    raise InputError(f"{name!r} cannot name a variable: use a name such as x, x1, x[0] or theta, but not e or pi")


def network_name(typed: object) -> str:
    """The plain spelling of a network's name. Raise InputError if a claim could not call it so."""
    with contextlib.suppress(InputError):
        name = variable_name(typed)
        if "[" not in name and name.lower() not in CALLABLE and name.lower() not in UNRESERVED:
            return name
    raise InputError(f"{str(typed)!r} cannot name a network: use a name such as V or u, but not e, pi or a function's")


def _range(name: str, pair: Any) -> tuple[str, str]:
    if isinstance(pair, np.ndarray) and pair.ndim:
        pair = list(pair)
    if not isinstance(pair, list | tuple) or len(pair) != 2:
        raise InputError(f"the range of {name} must be a pair (low, high), not {reprlib.repr(pair)}")
    return as_typed(pair[0], f"the lower end of {name}"), as_typed(pair[1], f"the upper end of {name}")


def _end(name: str, text: str) -> Formula:
    try:
        end = parse(text, ())
    except InputError as error:
        raise InputError(f"the ends of the range of {name} must be finite constants: {error}") from None
    for node in walk([end]):
        if node.op in CLOSED_OPS and not is_call(node):
            raise InputError(f"an end of the range of {name} cannot hold {node.op}: put it in where= instead")
    if end.op != "number" and not math.isfinite(sample(end, {})):
        raise InputError(f"the end {text} of the range of {name} is not a finite number")
    return end
