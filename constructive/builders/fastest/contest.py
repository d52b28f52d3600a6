"""The contest of the forms: each is fitted, and the cheapest goes to the prover."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from constructive.builders.fastest import tables
from constructive.builders.fastest.links import InputLink, Links, OutputLink, input_links, output_links
from constructive.builders.fastest.ratios import Ratios
from constructive.builders.goal import Builder, BuildGoal, Candidates
from constructive.claims.approximant import Approximant
from constructive.claims.cost import cost_of
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.errors import NotReached, OutOfTime
from constructive.formula import vectors
from constructive.formula.decimals import text_above
from constructive.runtime.budget import Deadline

# The builders of a method, given the number of hidden layers, or 0 for a polynomial.
Others = Callable[[BuildGoal, int, Deadline], list[Builder]]

# All tuned. They affect speed and size, never the truth of a bound.
_MARGINS = 0.96, 0.93, 0.9  # by the number of variables. What is left shortens the proofs, and lets kernels be coarse.
_FOR_LINKS = 0.98  # multiplies the margin, for their rounding
_UNSEEN = 0.8  # multiplies it again for a network, whose builder does not see the error of its inputs' links
_FLOOR = 2  # units of roundoff of f
_MOST_PROBES = 24
_WORTH = 70  # operations that are worth an error that is e times smaller
_FINALISTS = 3  # choices of links, beside none at all
# Operations in float32, below which another builder seldom comes where no rational function is cheap. They are for a
# polynomial of a high degree, one layer and two; in one variable, and in more.
_HOPED = (100, 120, math.inf), (math.inf, 200, 720)
_SETBACKS = 2  # proofs that stay open or show no new point, before a form gives way to the next
_SHARES = 0.5, 0.4  # of the time that is left: for the rational functions, and for each network that has a rival


@dataclass
class _Entry:
    """A form in the contest, with its latest approximant of the linked goal."""

    links: Links
    goal: BuildGoal
    source: Candidates
    inner: Approximant
    setbacks: int = 0

    @property
    def approximant(self) -> Approximant:
        return self.links.around(self.inner)


class Fastest:
    """The `Builder` of whichever form takes the fewest operations."""

    def __init__(self, goal: BuildGoal, others: Others, deadline: Deadline) -> None:
        self.goal, self.deadline, self._others = goal, deadline, others
        goal.margin = min(goal.margin, _MARGINS[min(max(goal.variables, 1), len(_MARGINS)) - 1])
        _require_room(goal)
        self.proof_work = 1.5 * len(goal.problem.domain) ** 2
        self._plain = Links((None,) * len(goal.problem.domain))
        self._best_links = self._plain
        self._entries: list[_Entry] = []
        self._builders: list[Builder] = []  # those without links
        self._last: Approximant | None = None

    def closest(self) -> Approximant | None:
        return self._last or next(filter(None, (builder.closest() for builder in self._builders[::-1])), None)

    def candidates(self) -> Candidates:
        if not self.goal.require:  # only the other builders can fit to requirements
            self._enter_ratios_and_tables()
        stages = [layers for layers in range(3) if self._hoped(layers) < math.inf or (self.goal.require and not layers)]
        while True:
            while stages and (not self._entries or self._least() > self._hoped(stages[0])):
                self._enter_others(stages.pop(0), is_last=not stages)
            if not self._entries:
                self.deadline.enforce()
                raise NotReached("no polynomial, rational function, table or network was found near enough")
            entry, margin = min(self._entries, key=self._cost), self.goal.margin
            self._last = entry.approximant
            if (suspects := (yield self._last)) is None:
                return
            self._mend(entry, suspects, self.goal.margin / margin)

    def _mend(self, entry: _Entry, suspects: np.ndarray, easing: float) -> None:
        """Refit a form that was not proved. If the loop has eased the margin, that is for this form alone."""
        self.goal.margin /= easing
        entry.goal.margin *= easing
        entry.setbacks += easing < 1
        try:
            if entry.setbacks >= _SETBACKS and len(self._entries) > 1:
                raise NotReached("its proof does not close")
            domain = entry.goal.problem.domain
            entry.inner = entry.source.send(entry.links.points(suspects).clip(domain.low, domain.high))
        except NotReached:
            self._entries = [other for other in self._entries if other is not entry]

    def _cost(self, entry: _Entry) -> tuple[int, int]:
        return cost_of(entry.approximant.graph(self.goal.problem.domain.names), self.goal.precision)

    def _least(self) -> float:
        """The fewest operations so far."""
        return min((self._cost(entry)[0] for entry in self._entries), default=math.inf)

    def _hoped(self, layers: int) -> float:
        """The fewest operations that another builder can be hoped to reach."""
        return _HOPED[self.goal.variables > 1][layers] * (2 if layers and self.goal.precision == "float64" else 1)

    def _linked(self, links: Links) -> BuildGoal:
        goal = links.goal(self.goal)
        goal.margin *= _FOR_LINKS if links else 1
        return goal

    def _enter(self, links: Links, goal: BuildGoal, source: Candidates) -> bool:
        with contextlib.suppress(NotReached):
            self._entries.append(_Entry(links, goal, source, next(source)))
            return True
        return False

    def _enter_others(self, layers: int, is_last: bool) -> None:
        """A polynomial of any degree, or a network."""
        has_rival = self._entries or not is_last
        deadline = self.deadline.within(_SHARES[1] * self.deadline.left) if has_rival else self.deadline
        for links in dict.fromkeys([self._best_links if layers else self._plain, self._plain]):
            with contextlib.suppress(NotReached):
                goal = self._linked(links)
                goal.margin *= _UNSEEN if any(links.inputs) else 1
                for builder in self._others(goal, layers, deadline):
                    self._builders += [builder] * (not links)
                    if self._enter(links, builder.goal, builder.candidates()):
                        builder.deadline = self.deadline
                        return

    def _enter_ratios_and_tables(self) -> None:
        deadline = self.deadline.within(_SHARES[0] * self.deadline.left)
        if len(self._plain.inputs) == 1:
            goal = self._linked(self._plain)
            self._enter(self._plain, goal, tables.candidates(goal, self.deadline))
        entered = []
        with contextlib.suppress(OutOfTime):
            finalists = self._finalists(deadline)
            self._best_links = finalists[0][0] if finalists else self._plain
            for (links, ratios), is_rational in itertools.product(finalists, (True, False)):
                entered.append(ratios)
                if starts := ratios.climbed(is_rational, self._least() - self._operations(links)):
                    # Each form has a margin of its own.
                    own = ratios.copy()
                    self._enter(links, own.goal, own.candidates(starts))
                    entered.append(own)
        for ratios in entered:
            ratios.deadline = self.deadline
        if len(self._plain.inputs) == 1 and self._best_links and self._least() > _HOPED[0][0]:
            goal = self._linked(self._best_links)
            self._enter(self._best_links, goal, tables.candidates(goal, self.deadline))

    def _operations(self, links: Links) -> int:
        """Those of the links themselves."""
        x = vectors.stack(placeholders(len(links.inputs)))
        whole = links.around(DeepNetwork(x, len(links.inputs))).graph(self.goal.problem.domain.names)
        return cost_of(whole, self.goal.precision).operations

    def _finalists(self, deadline: Deadline) -> list[tuple[Links, Ratios]]:
        """The links under which a probe errs least, each better than all that are cheaper; and no links at all."""
        probes: dict[Links, tuple[float, Ratios]] = {}

        def probed(links: Links) -> float:
            if links not in probes:
                try:
                    ratios = Ratios(self._linked(links), links, deadline)
                except NotReached:
                    deadline.enforce()
                    return math.inf
                probes[links] = ratios.probe(), ratios
            return probes[links][0]

        def merit(links: Links) -> float:
            """The less the better: a link has to gain something for its operations."""
            return probed(links) * math.exp(self._operations(links) / _WORTH)

        inputs = [[None, *input_links(self.goal, axis)] for axis in range(len(self._plain.inputs))]
        _explore(inputs, [None, *output_links(self.goal)], merit)
        front: list[Links] = []
        for links in sorted(probes, key=lambda links: (self._operations(links), probed(links))):
            if not front or merit(links) < merit(front[-1]):
                front.append(links)
        chosen = dict.fromkeys([*front[::-1][:_FINALISTS], self._plain])
        return [(links, probes[links][1]) for links in chosen if links in probes]


def _require_room(goal: BuildGoal) -> None:
    values = goal.overview[1]
    if (share := float((_FLOOR * goal.roundoff * np.abs(values) / goal.tolerance(values)).max())) >= 1:
        advice = ', or use precision="float64"' * (goal.precision == "float32")
        raise NotReached(
            f"the tolerance is below the rounding of any form in {goal.precision}: the smallest that might work is"
            f" about {text_above(4 * share, 1)} times as large. Raise it{advice}"
        )


def _explore(
    inputs: list[list[InputLink | None]], outputs: list[OutputLink | None], merit: Callable[[Links], float]
) -> None:
    """Ask for the merit of every choice of links or, if they are many, of one change at a time from the best so far."""
    if math.prod(map(len, inputs)) * len(outputs) <= _MOST_PROBES:
        for choice, output in itertools.product(itertools.product(*inputs), outputs):
            merit(Links(choice, output))
        return
    # A product of powers gains from its logarithms only when it has them all, and those come first among the options.
    logarithms = tuple(next(filter(None, options), None) for options in inputs)
    for start in ((None,) * len(inputs), logarithms):
        best = Links(start)
        for _ in range(2):
            best = min((replace(best, output=output) for output in outputs), key=merit)
            for j, options in enumerate(inputs):
                changed = (replace(best, inputs=(*best.inputs[:j], link, *best.inputs[j + 1 :])) for link in options)
                best = min(changed, key=merit)
