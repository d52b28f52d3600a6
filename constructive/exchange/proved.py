"""The claim that an export states. It is proved afresh, since a loaded certificate may be false."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import FORMATS, Arithmetic
from constructive.claims.claim import Approximation, Claimant, approximation_in
from constructive.claims.describe import tolerance_text
from constructive.claims.network import Array, ShallowNetwork
from constructive.claims.relative_allowance import has_relative_allowance
from constructive.errors import InputError, NotReached
from constructive.formula.decimals import text_above
from constructive.formula.printer import number_text
from constructive.formula.tree import walk
from constructive.formula.vectors import Parameters, is_vector
from constructive.prover import certify, require_defined
from constructive.prover.enclose.rounding import above
from constructive.runtime.budget import Deadline, time_limit

Precision = Literal["float32", "float64"]
# What a format's bound speaks of: our own code, rounding included; code that leans on another library,
# with room for rounding where eps has it; or the exact network.
Scope = Literal["code", "runtime", "mathematics"]
T = TypeVar("T")

_BLOCK = 4096  # numbers written between two looks at the clock


@dataclass(frozen=True)
class Export:
    """A claim that has just been proved, and how to write it.

    The weights are exact in `precision`, unless the proof `rounds_data`.
    """

    claim: Approximation
    name: str
    precision: Precision
    deadline: Deadline

    @property
    def unit(self) -> float:
        """The unit roundoff."""
        return float(np.finfo(self.precision).eps) / 2

    @property
    def rounds_data(self) -> bool:
        """Whether the proof lets the code round the inputs and weights to its precision."""
        return not self.claim.network.has_allowance

    @property
    def bounds(self) -> list[str]:
        """Each bound as a short decimal, rounded up; but still below eps, if that is the whole tolerance."""
        return [
            next(text for digits in itertools.count(4) if Fraction(text := text_above(bound, digits)) < eps or rtol)
            for bound, eps, rtol in zip(self.claim.bound, self.claim.eps, self.claim.rtols, strict=True)
        ]

    @property
    def needs_tails(self) -> bool:
        """Whether the proof takes each unit's error to be relative to its value (proofs/evaluation.md)."""
        return bool(self.claim.rtol) and has_relative_allowance(self.claim.network)

    @property
    def gains(self) -> list[str]:
        """Σ|α| for each output of a shallow network, rounded up. A deep network has no such figures."""
        network = self.claim.network
        if not isinstance(network, ShallowNetwork):
            return []
        return [text_above(gain) for gain in above(abs(network.rows[0]).sum(axis=1)).tolist()]

    def in_time(self, items: Iterable[T]) -> Iterator[T]:
        """The items, for as long as the deadline allows."""
        for item in items:
            self.deadline.enforce()
            yield item

    def numbers(self, values: Array) -> Iterator[float]:
        """The numbers of an array, row by row, for as long as the deadline allows."""
        flat = values.ravel()
        for start in self.in_time(range(0, flat.size, _BLOCK)):
            yield from flat[start : start + _BLOCK].tolist()

    def lines(self, values: Array, spell: Callable[[float], str]) -> str:
        """The numbers of an array as indented lines of source, four to a line, each followed by a comma."""
        words, lines = map(spell, self.numbers(values)), []
        while line := ", ".join(itertools.islice(words, 4)):
            lines.append(f"    {line},\n")
        return "".join(lines)

    def statement(self) -> list[str]:
        """The claim, a paragraph for each part. It holds the user's text."""
        problem = self.claim.problem
        lines = [f"Inputs, in order: {problem.domain}"]
        for k, (text, bound, eps) in enumerate(zip(problem.texts, self.bounds, self.claim.eps, strict=True)):
            lines.append(f"Output {k} approximates {text}")
            if rtol := self.claim.rtols[k]:
                limit = f"below {tolerance_text(eps, rtol)}, where f is that formula, and so at most {bound}"
            else:
                limit = f"at most {bound}, below eps = {number_text(eps)}"
            lines.append(f"Its error is {limit}, on the whole domain.")
        if self.claim.require:
            lines.append("In exact arithmetic, with G for the network and f for the formula, these hold there too:")
        return [*lines, *self.claim.require]

    @property
    def input_note(self) -> str:
        """What the bound leaves out where the code takes points of its own precision only."""
        if self.rounds_data and self.claim.arithmetic != "exact":
            return f"The bound includes the rounding of a point of the domain to {self.precision}."
        return (
            f"The bound is at the {self.precision} point that is passed in. If you round a point to {self.precision}"
            " first, the change that this makes in the function is not included."
        )


class Format(NamedTuple):
    scope: Scope
    write: Callable[[Export], Any]


def comment(paragraphs: Iterable[str], prefix: str) -> str:
    """Lines that each begin with the prefix, and cannot open or close a comment or string of C, Python or Coq."""
    lines = []
    for paragraph in paragraphs:
        text = "".join(c if c.isprintable() and c not in '\\"?' else " " for c in paragraph)
        text = re.sub(r"(?<=\*)(?=[/)])|(?<=[/(])(?=\*)", " ", " ".join(text.split()))
        lines += textwrap.wrap(text, 100, break_on_hyphens=False) or [""]
    return "\n".join((prefix + line).rstrip() for line in lines)


@contextlib.contextmanager
def prepared(
    cert: Claimant, scope: Scope, name: str, precision: Precision | None, timeout: float | None
) -> Iterator[Export]:
    """Prove the claim for a format, which the block then writes within the same timeout."""
    claim = approximation_in(cert, "exported")
    if not isinstance(name, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,47}", name):
        raise InputError(f"the name must be up to 48 ASCII letters, digits and _, a letter first, not {name!r}")
    if precision not in (None, "float32", "float64"):
        raise InputError(f"precision must be float32 or float64, not {precision!r}")
    with time_limit(timeout) as deadline:
        yield _proved(claim, scope, name, precision, deadline)


def _proved(claim: Approximation, scope: Scope, name: str, precision: Precision | None, deadline: Deadline) -> Export:
    """Raise InputError if the claim is false, and NotReached if it cannot be carried over."""
    chosen: Precision = precision or ("float32" if claim.arithmetic == "float32" else "float64")
    given = claim.network.bound_to(claim.problem.domain.names)
    network = _in_float32(given) if chosen == "float32" else given
    if claim.require and chosen == "float32" and not _is_exact_in(chosen, network):
        raise NotReached(
            'the requirements are proved for weights that float32 would round. Build it with precision="float32"'
        )
    tries: list[Arithmetic] = [chosen]
    if claim.arithmetic == "exact" and chosen == "float64" and scope != "code":
        tries = ["exact"] if scope == "mathematics" else [chosen, "exact"]
    require_defined(claim.problem, deadline)
    prove = functools.partial(certify, deadline=deadline, rtol=claim.rtol, require=claim.require, spare=0)
    for arithmetic in tries:
        own = arithmetic == claim.arithmetic and network == given
        # The certificate's bound is kept if it holds for the same weights. Otherwise there is a new one, below eps.
        if network == given and all(claim.bound) and not claim.rtol:
            outcome = prove(claim.problem, network, tuple(map(Fraction, claim.bound)), arithmetic).attempt.outcome
            if outcome.status == "proved":
                return Export(dataclasses.replace(claim, network=given, arithmetic=arithmetic), name, chosen, deadline)
            if own:
                continue
        attempt, new = prove(claim.problem, network, claim.eps, arithmetic)
        outcome = attempt.outcome
        if new is not None:
            return Export(new, name, chosen, deadline)
    reason = outcome.reason
    if outcome.status != "undecided" and not (claim.rtol or claim.require):
        reason = "error and rounding reach its bound" if own else "the error and the rounding together reach eps"
    if own and outcome.status == "refuted":
        raise InputError(f"the certificate is false: {reason}, so it cannot be exported")
    if not own and not deadline.passed:
        can_rebuild = chosen == "float32" and (isinstance(network, ShallowNetwork) or not network.neurons)
        reason += '. Build it with precision="float32"' if can_rebuild else ". Verify it with a larger eps"
    raise NotReached(f"the bound could not be proved for this network in {chosen}: {reason}")


def _is_exact_in(precision: Precision, network: Approximant) -> bool:
    """Whether every weight and every constant of the network is a number of the precision."""
    floats, nodes = FORMATS[precision], walk(network.graph(network.variables))
    weights = (array for node in nodes if isinstance(node.value, Parameters) for array in node.value.arrays)
    entries = (entry for node in nodes if node.op == "stack" for entry in node.args)
    constants = (entry for entry in entries if not entry.variables and not is_vector(entry))
    return all(map(floats.holds, weights)) and all(map(floats.holds_constant, constants))


def _in_float32(network: Approximant) -> Approximant:
    """An allowance needs weights that are numbers of the format. The proof of a deep network rounds them itself."""
    if not isinstance(network, ShallowNetwork):
        return network
    arrays = {name: value for name, value in vars(network).items() if isinstance(value, np.ndarray)}
    with np.errstate(all="ignore"):
        rounded: dict[str, Any] = {name: array.astype(np.float32) for name, array in arrays.items()}
    try:
        return dataclasses.replace(network, **rounded)
    except InputError:
        raise NotReached('a weight is beyond the range of float32. Build it with precision="float32"') from None
