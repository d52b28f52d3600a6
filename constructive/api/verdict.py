"""The answer to a claim about a network's error, with its evidence."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NoReturn

from constructive.claims.claim import Outcome, Status
from constructive.claims.describe import listed, per_output, problem_facts
from constructive.claims.network import AnyNetwork
from constructive.claims.problem import Problem
from constructive.formula.decimals import text_above, text_below
from constructive.formula.printer import number_text
from constructive.runtime.display import Facts, as_html, as_text, harmless

if TYPE_CHECKING:
    from constructive.api.certificate import Certificate


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """Whether |network − f| < eps on the whole domain. It has no truth value: compare `status`.

    `lower`, `upper` and `eps` are floats if f is one formula, and arrays if it is a list.
    """

    problem: Problem
    network: AnyNetwork
    _eps: Sequence[Fraction] | None
    _outcome: Outcome
    _certify: Callable[[], Certificate] | None = None

    @property
    def status(self) -> Status:
        return self._outcome.status

    @property
    def lower(self) -> Any:
        """The largest error is at least this, in exact arithmetic."""
        return per_output(self.problem, self._outcome.lower)

    @property
    def upper(self) -> Any:
        """The largest error is at most this, in exact arithmetic; infinite if no bound is known."""
        return per_output(self.problem, self._outcome.upper)

    @property
    def eps(self) -> Any:
        """None if none was given and no bound was proved."""
        return None if self._eps is None else per_output(self.problem, self._eps)

    @property
    def witness(self) -> tuple[float, ...] | None:
        """If refuted, a point of the domain at which the claim provably fails."""
        return self._outcome.witness if self.status == "refuted" else None

    @property
    def reason(self) -> str:
        return self._outcome.reason

    @functools.cached_property
    def certificate(self) -> Certificate | None:
        """The certificate, if proved."""
        return self._certify() if self._certify and self.status == "proved" else None

    def __bool__(self) -> NoReturn:
        raise TypeError('a Verdict may be undecided, so it is neither true nor false: test .status == "proved"')

    def plot(self, *args: Any, **options: Any) -> Any:
        """Draw f, the network and the error: see `constructive.plot.plot`."""
        from constructive.plot import plot

        return plot(self, *args, **options)

    def findings(self) -> Facts:
        """What was found, as labelled lines; bounds are rounded outward."""
        facts = [("error", self._enclosures())]
        if self.witness is not None:
            pairs = zip(self.problem.domain, self.witness, strict=True)
            facts.append(("witness", ", ".join(f"{name} = {float(x)!r}" for name, x in pairs)))
        return [*facts, *([("reason", self.reason)] if self.reason else []), ("status", self.status)]

    def facts(self) -> Facts:
        """The question and what was found."""
        eps = [] if self._eps is None else [("eps", listed(self._eps, number_text))]
        return [*problem_facts(self.problem), ("network", str(self.network)), *eps, *self.findings()]

    def _enclosures(self) -> str:
        pairs = zip(self._outcome.lower, self._outcome.upper, strict=True)
        return ", ".join(f"[{text_below(lower, 5)}, {text_above(upper, 5)}]" for lower, upper in pairs)

    def __repr__(self) -> str:
        details = "".join(f"; {harmless(value)}" for _, value in self.findings()[1:-1])
        return f"<Verdict: {self.status}; largest error in {self._enclosures()}{details}>"

    def __str__(self) -> str:
        return as_text(self.facts())

    def _repr_html_(self) -> str:
        return as_html(f"Verdict: {self.status}", self.facts())


def undecided(problem: Problem, reason: Exception) -> Outcome:
    """The outcome of work that ended before anything was known."""
    outputs = len(problem.formulas)
    return Outcome("undecided", (0.0,) * outputs, (float("inf"),) * outputs, reason=str(reason))
