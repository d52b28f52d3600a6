"""The candidates for a network that has the neurons of each part of f side by side, in one hidden layer."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from constructive.builders.goal import Builder, BuildGoal, Candidates
from constructive.builders.sums.parts import PartGoal
from constructive.builders.units import Array
from constructive.claims.approximant import Approximant
from constructive.claims.network import Network
from constructive.errors import NotReached
from constructive.prover import certify
from constructive.runtime.budget import Deadline

# All tuned. They affect speed and size, never the truth of a bound.
_USUAL_NEURONS = 8, 20, 40  # of a part that is yet to be built, by its variables, and the last for any more
_SCREENINGS, _SCREENING_WORK = 20, 0.5  # the proofs of one part by itself, and the work for each


@dataclass(eq=False)
class _Part:
    goal: PartGoal
    builder: Builder
    candidates: Candidates
    network: Approximant | None = None


class Summed:
    """A `Builder` around one for each part, which `make` gives. Unless it `shrinks`, it stops at its first proof."""

    def __init__(
        self,
        goal: BuildGoal,
        parts: Sequence[PartGoal],
        make: Callable[[BuildGoal, Deadline], Builder],
        deadline: Deadline,
        shrinks: bool = True,
    ) -> None:
        self.goal, self.deadline, self._shrinks = goal, deadline, shrinks
        self._asked = goal.precision
        self._parts: list[_Part] = []
        for part in parts:
            builder = make(own := replace(part, milestones=[]), deadline)
            self._parts.append(_Part(own, builder, builder.candidates()))
        self.proof_work = max(part.builder.proof_work for part in self._parts)
        rows = np.vstack([part.rows for part in parts])
        self._overlap = np.linalg.matrix_rank(rows) < len(rows)

    def closest(self) -> Network | None:
        """None until the last part, which is the hardest, has been begun."""
        networks = [part.network or part.builder.closest() for part in self._parts]
        return None if None in networks else self._joined(networks)

    def candidates(self) -> Candidates:
        for part in self._parts:
            self._advance(part, None)
        margin = self.goal.margin
        while (suspects := (yield self._whole())) is not None:
            for part in self._parts:
                part.goal.margin *= self.goal.margin / margin
                self._advance(part, suspects)
            margin = self.goal.margin
        shrinking = list(self._parts) if self._shrinks else []
        while shrinking:  # in turn, so that each gets some of the time
            part = shrinking.pop(0)
            proved = part.network
            try:
                self._advance(part, None)
                while (suspects := (yield self._whole())) is not None:
                    self._advance(part, suspects)
                shrinking.append(part)
            except StopIteration:
                part.network = proved

    def _advance(self, part: _Part, suspects: Array | None) -> None:
        """Get the part's next network. The suspects are points of the whole domain."""
        goal, domain = part.goal, part.goal.problem.domain
        others = [other for other in self._parts if other is not part]
        goal.others = sum(_neurons(other) for other in others if set(other.goal.outputs) & set(goal.outputs))
        # Room for float32 is of no use unless every part has it.
        goal.tries_float32 = all(other.network is None or other.goal.precision == "float32" for other in others)
        part.builder.deadline = self.deadline
        images = None if suspects is None else np.clip(suspects @ goal.rows.T, domain.low, domain.high)
        with self._naming(part):
            network = part.candidates.send(images)
            # Parts that overlap need not peak together. Then the proof of the whole has no witness for a part's spike.
            for _ in range(_SCREENINGS if self._overlap else 0):
                attempt, _ = certify(
                    goal.problem, network, goal.eps, "exact", self.deadline, rtol=goal.rtol, most_work=_SCREENING_WORK
                )
                if attempt.outcome.status != "refuted":
                    break
                network = part.candidates.send(attempt.suspects)
        part.network = network

    @contextlib.contextmanager
    def _naming(self, part: _Part) -> Iterator[None]:
        """Let a failure say which part it was."""
        try:
            yield
        except NotReached as failure:
            if len(self._parts) == 1:
                raise
            place = f"part {self._parts.index(part) + 1} of {len(self._parts)}, {part.goal.problem.texts[0]}"
            raise type(failure)(f"{failure.reason} ({place})", advice=failure.advice) from None

    def _whole(self) -> Network:
        in_float32 = all(part.goal.precision == "float32" for part in self._parts)
        self.goal.precision = "float32" if in_float32 else self._asked
        return self._joined([part.network for part in self._parts])

    def _joined(self, networks: Sequence[Approximant | None]) -> Network:
        """The engines take neurons that stand together for those of one part."""
        problem = self.goal.problem
        layers = [part.goal.lifted(network) for part, network in zip(self._parts, networks, strict=True) if network]
        blocks, offsets = [], np.zeros(len(problem.formulas))
        for part, layer in zip(self._parts, layers, strict=True):
            blocks.append(np.zeros((len(offsets), layer.neurons)))
            blocks[-1][part.goal.outputs] = layer.rows[0]
            offsets[part.goal.outputs] += layer.rows[1]
        outputs = 0 if isinstance(problem.function, str) else slice(None)
        weights, biases = np.vstack([a.weights for a in layers]), np.concatenate([a.biases for a in layers])
        return self.goal.held(
            Network(weights, biases, np.hstack(blocks)[outputs], offsets[outputs], layers[0].activation)
        )


def _neurons(part: _Part) -> int:
    if part.network is not None:
        return part.network.neurons
    return _USUAL_NEURONS[min(len(part.goal.span), len(_USUAL_NEURONS)) - 1]
