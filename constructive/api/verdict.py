"""The answer to a claim, with its evidence."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NoReturn

from constructive.claims.approximant import Approximant
from constructive.claims.claim import Proposition, Question
from constructive.claims.describe import per_output, subject_facts
from constructive.claims.inequality import Inequality, Outcome, Status
from constructive.claims.problem import Problem
from constructive.formula.decimals import float_above, float_below, text_above, text_below
from constructive.runtime.display import Facts, as_html, as_text, harmless

if TYPE_CHECKING:
    from constructive.api.certificate import Certificate


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """Whether a claim holds on the whole domain. Compare its `status`: `bool(verdict)` raises TypeError.

    For a network, `lower` and `upper` enclose the largest error. For an inequality they enclose the worst value of
    left − right, which is the largest for < and <=, and the least for > and >=. They are floats for one formula or
    comparison, and arrays for several.
    """

    subject: Question | Proposition
    outcome: Outcome
    _certify: Callable[[], Certificate] | None = None

    @property
    def problem(self) -> Problem:
        return self.subject.problem

    @property
    def network(self) -> Approximant | None:
        return self.subject.network if isinstance(self.subject, Question) else None

    @property
    def status(self) -> Status:
        """One of "proved", "refuted" and "undecided"."""
        return self.outcome.status

    @property
    def lower(self) -> Any:
        """The worst value is at least this, in exact arithmetic; infinite if no bound is known."""
        return self._shaped(self._enclosures[0])

    @property
    def upper(self) -> Any:
        """The worst value is at most this, in exact arithmetic; infinite if no bound is known."""
        return self._shaped(self._enclosures[1])

    @property
    def _enclosures(self) -> tuple[Sequence[float], Sequence[float]]:
        if isinstance(self.subject, Question):
            return self.outcome.lower, self.outcome.upper
        found = zip(self.subject.inequalities, self.outcome.lower, self.outcome.upper, strict=True)
        ends = []
        for (inequality, least, most), relation in zip(found, self.subject.relations, strict=True):
            low, high = _excess(inequality, least, most, is_proved=self.status == "proved")
            ends.append((low, high) if relation.startswith("<") else (0.0 - high, 0.0 - low))
        lower, upper = zip(*ends, strict=True)
        return lower, upper

    def _shaped(self, values: Sequence[Any]) -> Any:
        is_one_comparison = isinstance(self.subject, Proposition) and len(values) == 1
        return float(values[0]) if is_one_comparison else per_output(self.problem, values)

    @property
    def eps(self) -> Any:
        """The tolerance that was given, or else the one that was certified. It is None if there is neither."""
        return self._shaped(self.subject.eps) if isinstance(self.subject, Question) and self.subject.eps else None

    @property
    def witness(self) -> tuple[float, ...] | None:
        """A point of the domain at which a refuted claim provably fails; None for any other verdict."""
        return self.outcome.witness if self.status == "refuted" else None

    @property
    def reason(self) -> str:
        """Why the claim is not proved, or "" if it is."""
        return self.outcome.reason

    @functools.cached_property
    def certificate(self) -> Certificate | None:
        """The certificate of a proved claim; None for any other verdict."""
        return self._certify() if self._certify and self.status == "proved" else None

    def __bool__(self) -> NoReturn:
        raise TypeError('a Verdict may be undecided, so it is neither true nor false: test .status == "proved"')

    def plot(self, *args: Any, **options: Any) -> Any:
        """Draw f, the network and the error, or the margin of an inequality: see `constructive.plot.plot`."""
        from constructive.plot import plot

        return plot(self, *args, **options)

    def findings(self) -> Facts:
        """What was found, as labelled lines; bounds are rounded outward."""
        facts = [self._measured()]
        if self.witness is not None:
            pairs = zip(self.problem.domain, self.witness, strict=True)
            facts.append(("witness", ", ".join(f"{name} = {float(x)!r}" for name, x in pairs)))
        return [*facts, *([("reason", self.reason)] if self.reason else []), ("status", self.status)]

    def facts(self) -> Facts:
        """The question and what was found."""
        return [*subject_facts(self.subject), *self.findings()]

    def _measured(self) -> tuple[str, str]:
        pairs = zip(*self._enclosures, strict=True)
        enclosures = ", ".join(f"[{text_below(lower, 5)}, {text_above(upper, 5)}]" for lower, upper in pairs)
        return "error" if isinstance(self.subject, Question) else "left - right", enclosures

    def __repr__(self) -> str:
        details = "".join(f"; {harmless(value)}" for _, value in self.findings()[1:-1])
        worst = "largest" if isinstance(self.subject, Question) else "worst"
        return f"<Verdict: {self.status}; {worst} {' in '.join(self._measured())}{details}>"

    def __str__(self) -> str:
        return as_text(self.facts())

    def _repr_html_(self) -> str:
        return as_html(f"Verdict: {self.status}", self.facts())


def _excess(inequality: Inequality, lower: float, upper: float, is_proved: bool) -> tuple[float, float]:
    """Enclose the largest value of the smaller side less the larger, given an enclosure of the largest score."""
    low = float_below(Fraction(lower) - inequality.threshold) if math.isfinite(lower) else lower
    high = float_above(Fraction(upper) - inequality.threshold) if math.isfinite(upper) else upper
    # A bound that is the threshold, rounded up, would show an excess.
    return low, min(high, 0.0) if is_proved else high
