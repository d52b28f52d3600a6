"""Polynomials and rational functions with few terms: raise the degree until one fits, then thin its terms out."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from constructive.builders.fastest.links import Links
from constructive.builders.fastest.quotients import Data, Quotient, Term
from constructive.builders.goal import BuildGoal, Candidates
from constructive.builders.polynomials import forms
from constructive.builders.polynomials.forms import Form
from constructive.builders.polynomials.points import Samples
from constructive.builders.samples import around, spread
from constructive.claims import elementary
from constructive.claims.approximant import Approximant
from constructive.claims.cost import cost_of
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.polynomial import Polynomial
from constructive.errors import NotReached
from constructive.formula import Formula, vectors
from constructive.formula.sample import Array
from constructive.prover.allowance import rounding_at
from constructive.runtime.budget import Deadline, report

# All tuned. They affect speed and size, never the truth of a bound.
_MOST_TERMS, _MOST_DEGREE = 260, 24
_PROBED_TERMS = 10, 30, 40  # by the number of variables, and the last for any more
_STALLED = 3  # degrees in a row that bring little
_ROUNDINGS = 16, 80  # units of roundoff in the price of strain, without links on the inputs and with them
_FOR_PROOFS = 1e-6, 2e-3  # are added to that price, in one variable and in more
_HUNTS, _SCANNED = 10, 20_000
_PARINGS, _TRIED = 12, 4  # terms that may go after thinning, and those that are tried for each
_THINNED_TO = 1.1  # times the margin is the promise at which thinning stops
_SPARE = 0.5  # the share of the terms that thinning may be hoped to remove, in several variables


class _Guess(NamedTuple):
    """What `Samples.hunt` needs to know of an approximant."""

    approximant: Approximant
    powers: Sequence[Term]

    def sample(self, points: Array) -> Array:
        return self.approximant.sample(points)


class Ratios:
    """The fits to a goal that has these links around it. A polynomial is a rational function with a constant Q."""

    def __init__(self, goal: BuildGoal, links: Links, deadline: Deadline) -> None:
        self._links = links
        self.goal, self.deadline, self._samples = goal, deadline, Samples(goal)
        self._outputs, self._inputs = range(len(goal.eps)), len(goal.problem.domain)
        self._constant: Term = True, (0,) * self._inputs
        low, high = self._samples.hull
        self._middle = self._forms(_MOST_DEGREE // 2, nearest=low / 2 + high / 2)[0]
        self._symmetries = forms.symmetries(goal, self._samples, self._middle.centre)
        self._groups = [forms.groups_of(goal, output) for output in self._outputs]

    def copy(self) -> Ratios:
        """One with a margin of its own. The samples are shared."""
        other = copy.copy(self)
        other.goal = replace(self.goal)
        return other

    def _forms(self, degree: int, nearest: Array) -> list[Form]:
        found = forms.monomial_forms(self.goal, self._samples, degree)
        return sorted(found, key=lambda form: float(np.abs(form.centre - nearest).sum()))

    def _data(self, form: Form, output: int) -> Data:
        samples = self._samples
        values, room = samples.values[:, output], samples.tolerances[:, output]
        price = _ROUNDINGS[any(self._links.inputs)] * self.goal.roundoff * np.abs(values) / room
        price += _FOR_PROOFS[self._inputs > 1]
        return Data(form, samples.points, values, room, price)

    def _terms(self, output: int, degree: int, is_rational: bool, is_symmetric: bool = True) -> tuple[Term, ...]:
        """Those of P and of Q up to the degree, or more than the most if they are too many."""
        groups, symmetries = self._groups[output], self._symmetries[output] if is_symmetric else []
        groups = [tuple(sorted(set().union(*groups)))] if is_rational else groups
        every = list(itertools.islice(forms.terms_up_to(degree, groups, self._inputs), 4 * _MOST_TERMS))
        # Where f is a constant plus an odd function, P is an odd function plus a multiple of Q.
        above = [t for t in every if all(s.allows(t) or (s.has_constant and is_rational) for s in symmetries)]
        even = [s._replace(parity=0) for s in symmetries]
        below = [(True, t) for t in every if all(s.allows(t) for s in even)] if is_rational else [self._constant]
        return *((False, t) for t in above or every[:1]), *below

    def probe(self) -> float:
        """The typical error of a rational function of a set size, by which goals can be compared."""
        size, worst = _PROBED_TERMS[min(self.goal.variables, len(_PROBED_TERMS)) - 1], 0.0
        for output in self._outputs:
            degree = next((d for d in range(1, 9) if len(self._terms(output, d, True, False)) >= size), 1)
            start = Quotient.of(
                self._data(self._middle, output), self._terms(output, degree, True), {self._constant: 1}
            )
            worst = max(worst, start.fitted(self.deadline).typical)
        return worst

    def climbed(self, is_rational: bool, most_operations: float) -> list[Quotient] | None:
        """For each output a fit of the least degree that seems to do, unless that is sure to cost too much."""
        most_terms = most_operations / 2 / (1 - _SPARE if self._inputs > 1 else 0.75) + 2
        fits = []
        for output in self._outputs:
            if (fit := self._climbed(output, is_rational, most_terms)) is None:
                return None
            fits.append(fit)
            most_terms -= len(fit.terms) - 1
        return fits

    def _climbed(self, output: int, is_rational: bool, most_terms: float, start: int = 0) -> Quotient | None:
        known, last, least, stalled = {self._constant: 1.0}, None, math.inf, 0
        for degree in range(max(start, is_rational), _MOST_DEGREE + 1):
            terms = self._terms(output, degree, is_rational)
            if len(terms) > min(most_terms, _MOST_TERMS) or stalled > _STALLED:
                break
            if terms == last:
                continue
            report(f"fitting a {'rational function' if is_rational else 'polynomial'} of degree {degree}")
            self.deadline.enforce()
            self._samples.provide_for(len(terms) // 2)
            fit = Quotient.of(self._data(self._middle, output), terms, known)
            if not fit.load < math.inf:  # a new point shows a pole
                fit = Quotient.of(fit.data, terms, {self._constant: 1})
            fit = fit.fitted(self.deadline)
            if fit.promise <= self.goal.margin or (
                fit.promise <= 1.5 * self.goal.margin and self._fits(fit.levelled(self.goal.margin, self.deadline))
            ):
                return fit
            stalled = stalled + 1 if fit.typical > 0.9 * least else 0
            known, last, least = fit.known, terms, min(least, fit.typical)
        return None

    def _fits(self, fit: Quotient) -> bool:
        return fit.load <= self.goal.margin

    def candidates(self, starts: list[Quotient]) -> Candidates:
        """Approximants that seem to meet the goal, from fits that `climbed` gave. Raise NotReached if there is none."""
        paths = [self._best_path(output, start) for output, start in enumerate(starts)]
        while True:
            for _ in range(_HUNTS):
                paths = [self._mended(output, path) for output, path in enumerate(paths)]
                fits = [path[-1] for path in paths]
                approximant = self._approximant(fits)
                guess = _Guess(approximant, max((fit.terms for fit in fits), key=len))
                room = math.sqrt(self.goal.margin) - self._samples.shares(cast(Polynomial, guess)).max()
                if not any([self._samples.hunt(cast(Polynomial, guess), room / 2), *map(self._finds_strain, fits)]):
                    break
            if (suspects := (yield approximant)) is None:
                return
            self._samples.add(np.vstack([around(self.goal.problem.domain, suspects[:4], 40), suspects[:256]]))

    def _finds_strain(self, fit: Quotient) -> bool:
        """Add points at which Q cancels more than at any sample. A pole may hide there behind a zero of P."""
        if not fit.is_rational:
            return False
        terms = [powers for is_below, powers in fit.terms if is_below]

        def shares(points: Array) -> Array:
            parts = fit.data.form.values(terms, points) * fit.coefficients[fit.is_below]
            return np.asarray(parts.sum(axis=1) / np.abs(parts).sum(axis=1))

        domain, known = self.goal.problem.domain, shares(fit.data.points)
        points = spread(domain, _SCANNED, len(self._samples))
        points = np.vstack([points, around(domain, fit.data.points[np.argsort(known)[:8]], 10)])
        found = shares(points)
        worse = np.argsort(found)[: min(32, int((found < 0.7 * known.min()).sum()))]
        if len(worse):
            self._samples.add(points[worse])
        return len(worse) > 0

    def _best_path(self, output: int, start: Quotient) -> list[Quotient]:
        """The cheapest of the paths of thinning in each form."""
        degree, paths = max(sum(powers) for _, powers in start.terms), list[list[Quotient]]()
        for form in self._forms(degree, np.array(self._middle.centre)):
            if paths and (len(start.terms) > _MOST_TERMS // 3 or (self._symmetries[output] and self._inputs == 1)):
                break
            path = self._thinned(start if form == start.data.form else self._in_form(output, start, form))
            if path := self._cut_back(output, path):
                paths.append(path)
        if not paths:
            return [start]
        return self._pared(output, min(paths, key=lambda path: self._operations(path[-1])))

    def _pared(self, output: int, path: list[Quotient]) -> list[Quotient]:
        """The path on from a fit that does, a term at a time, with the full test for each."""
        for _ in range(_PARINGS):
            if len(path[-1].terms) <= 2:
                break
            fit = path[-1].fitted(self.deadline, steps=3)
            trials = [fit.without([term], self.deadline) for term in fit.least_useful()[0][:_TRIED]]
            hopeful = sorted((t for t in trials if t.promise < 1.1 * self.goal.margin), key=lambda t: t.promise)
            if not (found := next(filter(None, (self._finished(output, trial) for trial in hopeful[:2])), None)):
                break
            path = [*path, found]
        return path

    def _in_form(self, output: int, fit: Quotient, form: Form) -> Quotient:
        """The same function in terms about another centre."""
        terms = self._terms(output, max(sum(powers) for _, powers in fit.terms), fit.is_rational, is_symmetric=False)
        new = Quotient.of(replace(fit.data, form=form), terms, {})
        below, q = new.basis[:, new.is_below], fit.q
        sizes = np.abs(below).max(axis=0)
        new.coefficients[new.is_below] = np.linalg.lstsq(below / sizes / q[:, None], q / q)[0] / sizes
        return new.fitted(self.deadline, steps=1)

    def _thinned(self, fit: Quotient) -> list[Quotient]:
        """Fits by least squares with ever fewer terms, for as long as they may do."""
        path, limit = [fit], _THINNED_TO * self.goal.margin
        while len(fit.terms) > 2 and fit.load < math.inf:
            report(f"thinning {len(fit.terms)} terms")
            order, typicals = fit.least_useful()
            # Far from the limit, terms go in batches.
            hoped = typicals[0] + (limit * fit.typical / max(fit.promise, 1e-300) - typicals[0]) / 4
            count = min(max(1, int((typicals <= hoped).sum()) - 1), 1 + len(fit.terms) // 8)
            for dropped in [order[:count]] * (count > 1) + [[term] for term in order[:_TRIED]]:
                trial = fit.without(dropped, self.deadline)
                if trial.promise <= limit:
                    break
            else:
                break
            path.append(fit := trial)
        return path

    def _cut_back(self, output: int, path: list[Quotient]) -> list[Quotient]:
        """The path up to the last fit that can be made to do at the present samples, which is so made."""
        end, step = len(path), 1
        while end:
            if (fit := self._finished(output, path[end - 1])) is not None:
                return [*path[: end - 1], fit]
            end, step = max(end - step // 2 - 1, end > 1), step + 1
        return []

    def _mended(self, output: int, path: list[Quotient]) -> list[Quotient]:
        """A path whose last fit does at the present samples, from a higher degree if need be."""
        for _ in range(_STALLED):
            if shorter := self._cut_back(output, path):
                return shorter
            first = path[0]
            degree = max(sum(powers) for _, powers in first.terms)
            if (start := self._climbed(output, first.is_rational, math.inf, degree + 1)) is None:
                break
            path = self._thinned(start)
        raise NotReached("no polynomial or rational function of a low degree is near enough")

    def _finished(self, output: int, fit: Quotient) -> Quotient | None:
        """The fit with its errors levelled, if they and its rounding then stay within the margin."""
        goal, data = self.goal, self._data(fit.data.form, output)
        fit = Quotient.of(data, fit.terms, fit.known).levelled(goal.margin, self.deadline)
        for is_last in (False, True):
            if not self._fits(fit):
                break
            fit = self._held(fit)
            approximant = DeepNetwork(self._links.with_their_error(_graph(fit)), self._inputs)
            rounding = rounding_at(goal.problem.domain, approximant, goal.precision, data.points)[:, 0]
            rounding = rounding * (3 if goal.precision == "float64" else 1)  # the prover's own comes on top
            if (np.abs(fit.errors) * fit.data.room + rounding <= goal.margin * data.room).all():
                return fit
            room = data.room - 1.25 * rounding / goal.margin
            if is_last or not (room > 0).all():
                break
            fit = replace(fit, data=replace(data, room=room)).levelled(0.99 * goal.margin, self.deadline)
        return None

    def _held(self, fit: Quotient) -> Quotient:
        """With numbers of the precision. A constant Q is 1, and any other stays below 1/2.

        Then its reciprocal is above 2, where the error that it is allowed is a relative one.
        """
        largest = fit.q.max()
        if not fit.is_rational and self._constant in fit.terms:
            return replace(fit, coefficients=self.goal.rounded(fit.coefficients / largest))
        return replace(fit, coefficients=self.goal.rounded(np.ldexp(fit.coefficients, -math.frexp(largest)[1] - 1)))

    def _operations(self, fit: Quotient) -> int:
        return cost_of([_graph(fit)], self.goal.precision).operations

    def _approximant(self, fits: Sequence[Quotient]) -> Approximant:
        form = fits[0].data.form
        if all(fit.data.form == form and _parts(fit)[1] == {self._constant[1]: 1} for fit in fits):
            return form.polynomial([_parts(fit)[0] for fit in fits], not isinstance(self.goal.problem.function, str))
        outputs = list(map(_graph, fits))
        return DeepNetwork(outputs[0] if len(outputs) == 1 else vectors.stack(outputs), self._inputs)


def _parts(fit: Quotient) -> list[dict[tuple[int, ...], float]]:
    """The coefficients of P and of Q that are not 0."""
    return [{powers: c for (below, powers), c in fit.known.items() if below == side and c} for side in (False, True)]


def _graph(fit: Quotient) -> Formula:
    form, (above, below) = fit.data.form, _parts(fit)
    p, q = form.polynomial([{}]).evaluated([above, below], placeholders(len(form.centre)))
    return vectors.entrywise("mul", p, vectors.activated(q, elementary.RECIPROCAL)) if q.variables else p
