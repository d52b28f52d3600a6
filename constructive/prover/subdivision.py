"""Bound polynomials by halving them, which is far cheaper than modelling the halves afresh (proofs/search.md)."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from constructive.prover.enclose.basis import Indices, basis
from constructive.prover.enclose.rounding import Array
from constructive.prover.goal import Goal
from constructive.prover.pieces import Pieces
from constructive.prover.steering import halving
from constructive.prover.steering.peaks import Peaks
from constructive.runtime.budget import Deadline


class Subdivision:
    """Tries to show that the scores of some models stay under the goal's thresholds.

    Model i belongs to cell i // outputs and to output i % outputs. After `run`, `upper[i]` is a proved bound on its
    score, which is under the threshold unless its cell is `given_up`.
    """

    def __init__(self, whole: Pieces, goal: Goal) -> None:
        self.whole, self.goal = whole, goal
        self.outputs = len(goal.thresholds)
        self.upper: Array = np.full(len(whole), -np.inf)
        self.given_up = np.zeros(len(whole) // self.outputs, bool)
        self.peaks = Peaks(whole, goal)
        self.work = 0

    def run(self, deadline: Deadline, skipped: NDArray[np.bool_]) -> None:
        """Settle every cell that can be, but give up those that are `skipped`."""
        whole, goal = self.whole, self.goal
        unhalved = whole.upper(np.abs(whole.polynomial[1:]).sum(axis=0), goal.two_sided)
        thresholds = goal.thresholds_of(whole.owner)
        # With constraints the probes may have seen no value, and then the remainder alone is judged.
        has_room = np.maximum(self.peaks.scores, goal.floor) + 2 * whole.remainder < thresholds
        self.given_up |= skipped
        self._give_up(whole.owner[~(unhalved < thresholds) & ~has_room])
        # Each piece of a cell that is not given up is on a stack, or has been counted in `upper`.
        stacks: list[list[Pieces]] = [[] for _ in range(whole.terms.degree + 1)]
        stacks[whole.terms.degree].append(whole[np.flatnonzero(self._is_pursued(whole))])
        while any(stacks) and not deadline.passed and self.work <= halving.MOST_WORK:
            for halves in self._step(_pop(stacks[halving.next_degree(stacks)])):
                stacks[halves.terms.degree].append(halves)
        for stack in stacks:
            for unfinished in stack:
                self._give_up(unfinished.owner)
        self.upper = np.where(self._is_pursued(whole), self.upper, unhalved)

    def _give_up(self, owners: Indices) -> None:
        self.given_up[owners // self.outputs] = True

    def _is_pursued(self, pieces: Pieces) -> NDArray[np.bool_]:
        return ~self.given_up[pieces.owner // self.outputs]

    def _step(self, pieces: Pieces) -> list[Pieces]:
        """Count the pieces that are settled, and return the halves of the others, unless their cells are given up."""
        self.work += halving.work_of(pieces)
        sizes = np.abs(pieces.polynomial)
        variation = sizes[1:].sum(axis=0)
        thresholds = self.goal.thresholds_of(pieces.owner)
        bounds = pieces.upper(variation, self.goal.two_sided, thresholds)
        settled = bounds < thresholds
        np.maximum.at(self.upper, pieces.owner, np.where(settled, bounds, -np.inf))
        if settled.all():
            return []
        self._give_up(self.peaks.probe(pieces, np.where(settled, -np.inf, bounds - thresholds)))
        self._give_up(pieces.owner[~settled & (halving.is_exhausted(pieces, variation) | ~(bounds < np.inf))])
        alive = ~settled & self._is_pursued(pieces)

        highest = np.maximum(self.peaks.scores[pieces.owner], self.goal.highest_of(pieces.owner))
        room = thresholds - self.whole.remainder[pieces.owner] - highest
        axes, lowers_degree = halving.halvings(pieces, sizes, variation, room, alive)
        variables, degree = pieces.terms.variables, pieces.terms.degree
        groups = [(alive & lowers_degree, degree - 1), (alive & ~lowers_degree, degree)]
        return [pieces.halved(chosen, axes, basis(variables, d)) for chosen, d in groups if chosen.any()]


def _pop(stack: list[Pieces]) -> Pieces:
    """Take about a batch off the top of the stack."""
    most = 2 * halving.BATCH
    taken = [stack.pop()]
    while stack and sum(pieces.coefficients.size for pieces in (*taken, stack[-1])) <= most:
        taken.append(stack.pop())
    pieces = Pieces.joined(taken)
    if pieces.coefficients.size <= most or len(pieces) == 1:
        return pieces
    first_half, second_half = np.array_split(np.arange(len(pieces)), 2)
    stack.append(pieces[first_half])
    return pieces[second_half]
