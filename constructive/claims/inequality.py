"""The one kind of statement that the prover and the checker prove, and what an attempt at it finds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from constructive.formula import Formula

Status = Literal["proved", "refuted", "undecided"]


@dataclass(frozen=True)
class Inequality:
    """score <= threshold at every point of a domain, or score < threshold if it is `strict`.

    The *score* is the expression, or its absolute value if the inequality is `two_sided`. That form lets one
    model of the expression serve both signs.
    """

    expression: Formula
    threshold: Fraction
    two_sided: bool = False
    strict: bool = False

    @classmethod
    def between(cls, smaller: Formula, larger: Formula, strict: bool = False) -> Inequality:
        """smaller <= larger. Its score less its threshold is exactly smaller − larger."""
        if smaller.op == "abs" and larger.op == "number" and larger.value > 0:
            return cls(smaller.args[0], larger.value, two_sided=True, strict=strict)
        if larger.op == "number":
            return cls(smaller, larger.value, strict=strict)
        if smaller.op == "number":
            return cls(-larger, -smaller.value, strict=strict)
        return cls(smaller - larger, Fraction(0), strict=strict)

    @property
    def signs(self) -> tuple[int, ...]:
        """The score is the largest of sign·expression over these."""
        return (-1, 1) if self.two_sided else (1,)

    def tightened(self, room: Fraction) -> Inequality:
        """The inequality that leaves so much room under this one's threshold."""
        return replace(self, threshold=self.threshold - room)


@dataclass(frozen=True)
class Outcome:
    """`lower` and `upper` enclose the supremum of each inequality's score, in exact arithmetic.

    If refuted, `witness` is a point of the domain at which one of the inequalities provably fails. A float of it that
    lies just outside its range stands for the end.
    """

    status: Status
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    witness: tuple[float, ...] | None = None
    reason: str = ""

    @classmethod
    def unknown(cls, inequalities: tuple[Inequality, ...], reason: str) -> Outcome:
        """The outcome of work that ended before anything was known."""
        lower = tuple(0.0 if inequality.two_sided else float("-inf") for inequality in inequalities)
        return cls("undecided", lower, (float("inf"),) * len(inequalities), reason=reason)
