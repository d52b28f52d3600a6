"""Laws, and Hypothesis's attack on them. A law that passes is tested; one that fails is disproved."""

from __future__ import annotations

import contextlib
import math
import numbers
import random
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal

from constructive.api.enclosure import Enclosure
from constructive.claims.network import ShallowNetwork
from constructive.errors import InputError, NotReached
from constructive.runtime.budget import listening, report, showing_progress
from constructive.runtime.display import Facts
from constructive.theory.bounds import as_enclosure
from constructive.theory.tables import Described, Table

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

TOLERANCE = 1e-5


@dataclass(frozen=True)
class Finding:
    """What one draw showed. "supported" is all that enclosures can say for an equality: they overlap and are narrow."""

    status: Literal["proved", "supported", "undecided", "violated"]
    evidence: str = ""

    def __bool__(self) -> bool:
        raise TypeError("a Finding is not true or false: compare its .status")


def at_most(left: Any, right: Any, tolerance: float = TOLERANCE, *, names: tuple[str, str] = ("", "")) -> Finding:
    """Judge left <= right, for enclosures or numbers. `names` label the two sides in the evidence."""
    a, b = as_enclosure(left), as_enclosure(right)
    gap = a - b
    if gap.lower > 0:
        return Finding("violated", _apart(a, b, names))
    return Finding("proved") if gap.upper <= 0 else _overlapping(a, b, tolerance)


def equal(left: Any, right: Any, tolerance: float = TOLERANCE, *, names: tuple[str, str] = ("", "")) -> Finding:
    """Judge left = right, as `at_most` does."""
    a, b = as_enclosure(left), as_enclosure(right)
    gap = a - b
    if 0 not in gap:
        return Finding("violated", _apart(a, b, names) if gap > 0 else _apart(b, a, names[::-1]))
    return Finding("proved") if gap == Enclosure(0, 0) else _overlapping(a, b, tolerance)


def _apart(large: Enclosure, small: Enclosure, names: tuple[str, str]) -> str:
    """Both, with the digits that it takes to see the gap."""
    above, below = large.ends[0], small.ends[1]
    digits = 4 + math.ceil(math.log10(math.ceil(max(abs(above), abs(below)) / (above - below))))
    sides = zip(names, (large, small), strict=True)
    return " > ".join(f"{name} = " * bool(name) + side.text(min(digits, 100)) for name, side in sides)


def _is_narrow(enclosure: Enclosure, tolerance: float) -> bool:
    """The tolerance is absolute below 1 and relative above."""
    low, high = enclosure.ends
    return high - low <= Fraction(tolerance) * max(Fraction(1), abs(high))


def _overlapping(a: Enclosure, b: Enclosure, tolerance: float) -> Finding:
    if _is_narrow(a, tolerance) and _is_narrow(b, tolerance):
        return Finding("supported")
    return Finding("undecided", f"{a} and {b} overlap, but are not both narrower than {tolerance:g}")


@dataclass(frozen=True, repr=False)
class Law:
    """`judge` takes the members of a tuple drawn from `cases`, and returns a Finding.

    If it raises NotReached, the draw is undecided. `expected` is "failed" for a law that is known to be false.
    """

    name: str
    statement: str
    cases: SearchStrategy[tuple[Any, ...]]
    judge: Callable[..., Finding]
    expected: Literal["passed", "failed"] = "passed"

    def __repr__(self) -> str:
        return f"<Law {self.name}: {self.statement}>"

    def cells(self) -> dict[str, str]:
        return {"law": self.name, "statement": self.statement, "is": "true" if self.expected == "passed" else "false"}

    def run(self, examples: int = 200, seed: int = 0) -> LawReport:
        """Judge so many draws, or all there are, then shrink a counterexample if one was among them."""
        for name, value, least in (("examples", examples, 1), ("seed", seed, 0)):
            if not isinstance(value, numbers.Integral) or value < least:
                raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}")
        if self.cases is None:
            raise InputError(f"the law {self.name} has no cases: a copied or pickled report keeps only its wording")
        counts: Counter[str] = Counter()
        last: dict[str, tuple[tuple[Any, ...], str]] = {}

        def judged(case: tuple[Any, ...]) -> str:
            try:
                finding = self.judge(*case)
            except NotReached as error:
                finding = Finding("undecided", str(error))
            if not isinstance(finding, Finding):
                raise InputError(f"a law's judge must return a Finding, as at_most and equal do, not {finding!r}")
            last[finding.status] = case, finding.evidence
            return finding.status

        def count(case: tuple[Any, ...]) -> bool:
            counts[judged(case)] += 1
            return False

        self._search(count, int(examples), int(seed))
        if counts["violated"]:
            # Hypothesis ends by replaying the smallest violation that it found.
            self._search(lambda case: judged(case) == "violated", int(examples), int(seed))
        case, evidence = last.get("violated") or (None, last.get("undecided", ((), ""))[1])
        return LawReport(
            self, counts["proved"], counts["supported"], counts["undecided"], counts["violated"], case, evidence
        )

    def _search(self, condition: Callable[[tuple[Any, ...]], bool], examples: int, seed: int) -> None:
        from hypothesis import HealthCheck, Phase, Verbosity, errors, find, settings

        options = settings(
            max_examples=examples,
            phases=(Phase.generate, Phase.shrink),
            database=None,
            deadline=None,
            derandomize=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        # A violation stays proved even if a timeout keeps it from repeating.
        with contextlib.suppress(errors.NoSuchExample, errors.Unsatisfiable, errors.Flaky):
            find(self.cases, condition, settings=options, random=random.Random(seed))


@dataclass(frozen=True, repr=False)
class LawReport(Described):
    """How many draws had each kind of Finding. `evidence` explains the counterexample, or an undecided draw."""

    _caption = "The test of a law"

    law: Law
    proved: int
    supported: int
    undecided: int
    violated: int
    counterexample: tuple[Any, ...] | None
    evidence: str

    @property
    def examples(self) -> int:
        return self.proved + self.supported + self.undecided + self.violated

    @property
    def status(self) -> Literal["passed", "failed", "undecided"]:
        """To pass, no draw may be a violation and more than half must be decided."""
        return "failed" if self.violated else "passed" if 2 * self.undecided < self.examples else "undecided"

    @property
    def as_expected(self) -> bool:
        return self.status == self.law.expected

    @property
    def arguments(self) -> list[str]:
        """The counterexample as text; networks are written out as formulas."""
        return [_text(item) for item in self.counterexample or ()]

    def __getstate__(self) -> dict[str, Any]:
        """A law's strategy and judge are code that seldom pickles, and the report needs only its wording."""
        code: dict[str, Any] = {"cases": None, "judge": None}
        return vars(self) | {"law": replace(self.law, **code)}

    def __bool__(self) -> bool:
        raise TypeError("a LawReport is not true or false: compare its .status")

    def cells(self) -> dict[str, str]:
        counts = ("examples", "proved", "supported", "undecided", "violated")
        known = self.law.expected == "failed"
        remark = "" if not known else ", as expected" if self.as_expected else ", unexpectedly"
        return {
            "law": self.law.name,
            "result": self.status + remark,
            **{name: str(getattr(self, name)) for name in counts},
            "counterexample": f"({', '.join(self.arguments)}): {self.evidence}" if self.violated else "",
        }

    def facts(self) -> Facts:
        cells = self.cells() | {"law": f"{self.law.name}: {self.law.statement}"}
        cells |= {"reason": "" if self.violated else self.evidence}
        return [(label, text) for label, text in cells.items() if text]


def _text(item: Any) -> str:
    if isinstance(item, ShallowNetwork):
        return "; ".join(map(str, item.formulas(item.variables)))
    return str(item)


def run_laws(laws: Iterable[Law], examples: int = 200, seed: int = 0) -> Table[LawReport]:
    """Run each law."""
    laws, reports = list(laws), list[LawReport]()
    with showing_progress():
        for law in laws:
            report(law.name, len(reports) / len(laws))
            with listening(lambda stage, done: None):  # the proof of each draw is no news
                reports.append(law.run(examples, seed))
    return Table(reports)
