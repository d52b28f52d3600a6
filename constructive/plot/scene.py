"""What a picture shows: sampled values, and apart from them, what is proved."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from constructive import prover
from constructive.builders.samples import spread
from constructive.claims.approximant import Approximant
from constructive.claims.claim import Approximation, Question
from constructive.claims.describe import tolerance_text
from constructive.claims.domain import Domain
from constructive.claims.inequality import Outcome, Status
from constructive.claims.network import Array, Network, RBFNetwork, ShallowNetwork
from constructive.claims.problem import Problem
from constructive.claims.tolerance import exact_outputs, within_tolerance
from constructive.errors import InputError, NotReached
from constructive.formula import Formula
from constructive.formula.decimals import float_above
from constructive.formula.printer import number_text
from constructive.formula.sample import sample_vector
from constructive.formula.tree import walk
from constructive.formula.vectors import stack
from constructive.plot.style import LARGEST
from constructive.runtime.budget import Deadline, watching

_UNITS = 40_000_000  # values of hidden units that one panel may cost


@dataclass(frozen=True, eq=False)
class Scene:
    """`grid` is None unless the prover has just bounded the error below eps on each of its cells.

    With an `rtol` there is no grid, and errors are shown as shares of the tolerance.
    """

    problem: Problem
    network: Approximant
    eps: Array | None
    status: Status
    finding: str
    witness: tuple[float, ...] | None
    suspects: Array
    grid: prover.Grid | None
    rtol: Array | None = None

    @property
    def domain(self) -> Domain:
        return self.problem.domain

    @property
    def free(self) -> list[int]:
        """The variables whose range is more than a point."""
        return np.flatnonzero(self.domain.low < self.domain.high).tolist()

    def named(self, letter: str, output: int) -> str:
        """f or G, with the output's index if there are several."""
        return letter if self.network.outputs == 1 else f"{letter}[{output}]"

    def difference(self, output: int) -> str:
        difference = f"{self.named('G', output)} − {self.named('f', output)}"
        return difference if self.rtol is None else f"({difference}) / tolerance"

    def errors(self, f: Array, g: Array) -> Array:
        """The values of `difference`, a column for each output."""
        return g - f if self.rtol is None or self.eps is None else (g - f) / (self.eps + self.rtol * np.abs(f))

    @property
    def band(self) -> Array | None:
        """What the `errors` are claimed to stay within."""
        return self.eps if self.rtol is None else np.ones(len(self.rtol))

    @property
    def band_name(self) -> str:
        return "ε" if self.rtol is None else "1"

    def affordable(self, points: int) -> int:
        """So many points, or fewer for a very large network."""
        return max(1, min(points, _UNITS // max(1, self.network.neurons)))

    def sample(self, points: Array) -> tuple[Array, Array]:
        """f and G in floating point, a column for each output; NaN outside the domain and where they overflow."""
        inside = self.domain.seems_to_hold(points)
        if self.witness is not None:  # it is proved to be inside, whatever rounding suggests
            inside |= (points == self.witness).all(axis=1)
        values = np.full((2, len(points), self.network.outputs), np.nan)
        values[0, inside] = self.problem.sample(points[inside])
        values[1, inside] = self.network.sample(points[inside])
        f, g = np.where(np.abs(values) <= LARGEST, values, np.nan)
        return f, g

    def badness(self, points: Array) -> Array:
        """The sampled size of each output's error, in units of the tolerance; −1 where there is none."""
        f, g = self.sample(points)
        return np.nan_to_num(np.abs(self.errors(f, g)) / (1 if self.band is None else self.band), nan=-1)

    def along(self, point: Array, axis: int, places: Array) -> Array:
        """Copies of the point, moved to these places on one axis."""
        points = np.tile(point, (len(places), 1))
        points[:, axis] = places
        return points

    @functools.cached_property
    def _spread(self) -> Array:
        try:
            return spread(self.domain, self.affordable(2000))
        except NotReached:
            return self.domain.low[None]

    @functools.cached_property
    def spans(self) -> Array:
        """How far each output of f moves over the whole domain, by samples; NaN if they found no value."""
        f = self.sample(self._spread)[0]
        return np.fmax.reduce(f) - np.fmin.reduce(f)

    @functools.cached_property
    def worst(self) -> Array:
        """The witness, or else the point with the largest error that sampling and the prover's hints found."""
        if self.witness is not None:
            return np.array(self.witness)
        domain = self.domain
        points = np.vstack([self.suspects, self._spread])
        best = points[self.badness(points).max(axis=1).argmax()]
        for axis in self.free * 2:
            places = np.linspace(domain.low[axis], domain.high[axis], self.affordable(4000) // 32)
            points = self.along(best, axis, np.append(best[axis], places))
            best = points[self.badness(points).max(axis=1).argmax()]
        return best

    @functools.cached_property
    def layers(self) -> list[Formula]:
        """The activation nodes of the network, each after those that feed it."""
        return [node for node in walk(self.network.graph(self.domain.names)) if node.op == "activation"]

    def entries(self, vector: Formula, rows: NDArray[np.intp], points: Array) -> Array:
        """Values inside the network: a row for each of these entries of the vector, and a column for each point."""
        some = stack(Formula("component", (vector,), row) for row in rows.tolist())
        values = sample_vector(some, self.domain.names, points).T
        return np.where(np.abs(values) <= LARGEST, values, np.nan)


def picked(neurons: int, most: int) -> tuple[NDArray[np.intp], str]:
    """The indices of at most so many of the neurons, evenly spread, and words that say how many."""
    rows = np.linspace(0, neurons - 1, min(most, neurons)).round().astype(np.intp)
    return rows, f"{len(rows)} of " * (len(rows) < neurons) + f"{neurons:,} neuron{'s' * (neurons != 1)}"


def some_neurons(whole: ShallowNetwork, most: int) -> tuple[ShallowNetwork, str]:
    """A network of the neurons that are `picked`."""
    rows, count = picked(whole.neurons, most)
    outer = whole.coefficients[..., rows], whole.offset
    if isinstance(whole, Network):
        return Network(whole.weights[rows], whole.biases[rows], *outer, whole.activation), count
    return RBFNetwork(whole.centres[rows], whole.widths[rows], *outer), count


def scene_of(subject: object, deadline: Deadline, with_cells: bool) -> Scene:
    """A certificate may come from a file, so it counts as proved only if the proof succeeds again here."""
    # A certificate holds a claim, and a verdict a subject and an outcome.
    held: Any = subject
    about = getattr(held, "claim", None) or getattr(held, "subject", None)
    if isinstance(about, Approximation):
        return _of_claim(about, deadline)
    if isinstance(about, Question):
        return _of_verdict(about, held.outcome, deadline, with_cells)
    raise InputError(
        f"give a Certificate or a Verdict to draw, not {type(subject).__name__}; verify(f, network) gives a Verdict"
    )


def _attempt(question: Question, eps: Sequence[Fraction], deadline: Deadline) -> prover.Attempt:
    """At the tolerance, in exact arithmetic. Its cells bound the error only if that is absolute."""
    problem, network = question.problem, question.network
    inequalities = within_tolerance(exact_outputs(network, problem.domain.names), problem.formulas, eps, question.rtol)
    try:
        with watching(deadline):
            prover.require_defined(problem, deadline)
            attempt = prover.prove(problem.domain, inequalities, deadline)
            return replace(attempt, grid=None) if question.rtol else attempt
    except NotReached as error:
        return prover.Attempt(Outcome.unknown(inequalities, str(error)), np.empty((0, network.inputs)))


def _of_claim(claim: Approximation, deadline: Deadline) -> Scene:
    attempt, statement = _attempt(claim.question, claim.eps, deadline), _statement(claim.eps, claim.rtol)
    outcome, eps = attempt.outcome, np.array([float_above(tolerance) for tolerance in claim.eps])
    finding = {
        "proved": f"Proved: {statement} everywhere",
        "refuted": f"Refuted: {statement} fails at the witness",
        "undecided": f"Claimed, but not proved here: {statement} ({outcome.reason})",
    }[outcome.status]
    grid = attempt.grid if outcome.status == "proved" else None
    rtol = np.array(claim.rtol, float) if claim.rtol else None
    return Scene(
        claim.problem, claim.network, eps, outcome.status, finding, outcome.witness, attempt.suspects, grid, rtol
    )


def _of_verdict(question: Question, outcome: Outcome, deadline: Deadline, with_cells: bool) -> Scene:
    problem, network, eps = question.problem, question.network, question.eps
    suspects, grid = np.empty((0, network.inputs)), None
    if outcome.status == "proved" and eps is not None:
        finding = f"Proved: {_statement(eps, question.rtol)} everywhere"
        if with_cells:
            attempt = _attempt(question, eps, deadline)
            suspects, grid = attempt.suspects, attempt.grid if attempt.outcome.status == "proved" else None
    else:
        # The checker also refutes a bound that is false although eps holds, so the reason is left to say which.
        given = "" if eps is None else f", with {_tolerance(eps, question.rtol)}"
        finding = f"{outcome.status.capitalize()}{given}: {outcome.reason}"
    band = None if eps is None else np.array(eps, float)
    rtol = np.array(question.rtol, float) if question.rtol else None
    return Scene(problem, network, band, outcome.status, finding, outcome.witness, suspects, grid, rtol)


def _statement(eps: Sequence[Fraction], rtol: Sequence[Fraction]) -> str:
    return f"|G − f| < {_tolerance(eps, rtol)}"


def _tolerance(eps: Sequence[Fraction], rtol: Sequence[Fraction]) -> str:
    return ", ".join(map(tolerance_text, eps, rtol)) if rtol else f"ε = {', '.join(map(number_text, eps))}"
