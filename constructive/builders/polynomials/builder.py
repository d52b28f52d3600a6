"""The search for the least degree, and then for fewer terms."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from constructive import limits
from constructive.builders.goal import BuildGoal, Candidates
from constructive.builders.polynomials import forms
from constructive.builders.polynomials.fitting import fitted, least_useful
from constructive.builders.polynomials.forms import Form
from constructive.builders.polynomials.points import Samples
from constructive.builders.polynomials.trials import Fitter, Trial
from constructive.builders.requirements import Requirements
from constructive.builders.samples import around
from constructive.claims.polynomial import Polynomial, Powers
from constructive.errors import NotReached
from constructive.formula.decimals import text_above
from constructive.runtime.budget import Deadline, report

# All tuned. They affect speed and size, never the truth of a bound.
_MOST_TERMS = 700  # of one output
_MARGIN = 0.995  # in one variable, where a proof costs little however close it is
_NOISE = 2.0**-48  # of f's largest value: the first guess at the degree takes no tolerance to be smaller
_LITTLE = 1 / 8  # of the tolerance: a form whose rounding takes no more is taken at once
_HUNTS = 12  # for larger errors, before each proof
_NEGLIGIBLE = 0.1  # the share by which the terms that are left out may raise the squared error
_FLOORS = {"float32": 1, "float64": 12}  # units of roundoff of f, below which no polynomial can be proved
_LEAST_TOLERANCE = {"float32": 1e-36, "float64": 1e-100}  # because of underflow, and of the cost of a proof near a zero


class LeastDegree:
    """A `Builder` of polynomials. Each output has its own degree. After the first proof it looks for fewer terms."""

    proof_work = 20.0

    def __init__(self, goal: BuildGoal, requirements: Requirements | None, deadline: Deadline) -> None:
        self.goal, self.deadline = goal, deadline
        goal.margin = _MARGIN if len(goal.problem.domain) == 1 else goal.margin
        self._samples = Samples(goal)
        self._require_room()
        self._fitter = Fitter(goal, self._samples, requirements)
        self._groups = [forms.groups_of(goal, output) for output in range(len(goal.eps))]
        self._symmetries = functools.lru_cache(8)(lambda centre, _: forms.symmetries(goal, self._samples, centre))
        self._closest: Trial | None = None
        self._guesses: list[dict[Powers, float]] = [{} for _ in goal.eps]

    def closest(self) -> Polynomial:
        if self._closest is not None:
            return self._closest.polynomial
        return forms.chebyshev_form(self.goal, self._samples).polynomial(self._guesses, self._fitter.is_list)

    def candidates(self) -> Candidates:
        degrees, sparsest, most_terms = [0] * len(self.goal.eps), False, math.inf
        while True:
            for _ in range(_HUNTS):
                degrees = [self._least_exact_degree(k, degree) for k, degree in enumerate(degrees)]
                trial = self._thinned(self._least_degrees(degrees), sparsest)
                if not self._samples.hunt(trial.polynomial, math.sqrt(self.goal.margin) - trial.load):
                    break
            if (count := sum(map(len, trial.polynomial.terms))) >= most_terms:
                return
            suspects = yield trial.polynomial
            if suspects is None:
                sparsest, most_terms = True, count
            else:
                self._samples.add(np.vstack([around(self.goal.problem.domain, suspects[:4], 40), suspects[:256]]))

    def _require_room(self) -> None:
        goal, samples = self.goal, self._samples
        share = (_FLOORS[goal.precision] * goal.roundoff * np.abs(samples.values) / samples.tolerances).max()
        if share >= 1:
            raise NotReached(
                f"the tolerance is below the rounding of a polynomial in {goal.precision}: the smallest that might work"
                f" is about {text_above(4 * share, 1)} times as large. Raise it{self._other_precision(', or')}"
            )
        if samples.tolerances.min() < (least := _LEAST_TOLERANCE[goal.precision]):
            raise NotReached(f"a polynomial in {goal.precision} needs a tolerance of {least} or more: raise eps")

    def _other_precision(self, joint: str) -> str:
        return f'{joint} use precision="float64"' if self.goal.precision == "float32" else ""

    def _terms(self, form: Form, output: int, degree: int, symmetric: bool = True) -> list[Powers]:
        """Those up to the degree, or one more than the most if they are too many."""
        own = self._symmetries(form.centre, len(self._samples))[output] if symmetric else []
        terms = forms.terms_up_to(degree, self._groups[output], len(form.centre))
        allowed = (term for term in terms if all(symmetry.allows(term) for symmetry in own))
        return list(itertools.islice(allowed, _MOST_TERMS + 1)) or [(0,) * len(form.centre)]

    def _least_exact_degree(self, output: int, start: int) -> int:
        """The least degree from `start` on if there were no rounding and no requirements. None lower need be tried."""
        goal, samples = self.goal, self._samples
        form = forms.chebyshev_form(goal, samples)
        least_load = math.inf

        def fits(degree: int) -> bool | None:
            nonlocal least_load
            report(f"fitting degree {degree}")
            self.deadline.enforce()
            if len(terms := self._terms(form, output, degree)) > _MOST_TERMS:
                return None
            samples.provide_for(len(terms))
            room = np.maximum(samples.tolerances[:, output], _NOISE * np.abs(samples.values[:, output]).max())
            basis, values = form.values(terms, samples.points) / room[:, None], samples.values[:, output] / room
            coefficients = fitted(basis, values, "float64", self.deadline, hopeless=goal.margin, enough=goal.margin)
            load = float(np.abs(values - basis @ coefficients).max())
            if load < least_load:
                least_load = load
                self._guesses[output] = dict(zip(terms, goal.rounded(coefficients).tolist(), strict=True))
            return load <= goal.margin

        if (degree := _least(fits, start, limits.DEGREE)) is None:
            which = f" for {goal.problem.texts[output]}" if len(goal.eps) > 1 else ""
            raise NotReached(
                f"no polynomial of up to {_MOST_TERMS} terms and degree {limits.DEGREE} is near enough{which}",
                advice="where f has a kink or a steep part, a network does better",
            )
        return degree

    def _least_degrees(self, lowest: list[int]) -> Trial:
        """Raise all the degrees until rounding and the requirements fit too, and then lower each as far as it goes."""
        found: dict[tuple[int, ...], Trial] = {}
        obstacle = "the requirements" if self.goal.require else "the tolerance"

        def fits(degrees: Sequence[int]) -> bool | None:
            nonlocal obstacle
            if not (trials := self._trials(degrees)):
                return None
            best = found[tuple(degrees)] = min(trials, key=lambda trial: trial.load)
            if self._closest is None or best.load < self._closest.load:
                self._closest = best
            if best.rounding >= self.goal.margin:
                obstacle = f"the tolerance, since its rounding in {self.goal.precision} takes"
                obstacle += f" {best.rounding:.2g} times that{self._other_precision(';')}"
                return None
            return best.load <= self.goal.margin

        most = min(2 * max(lowest) + 32, limits.DEGREE - max(lowest))
        if (extra := _least(lambda extra: fits([degree + extra for degree in lowest]), 0, most)) is None:
            raise NotReached(f"no polynomial was found that meets {obstacle}", advice=self._advice_at_a_zero())
        degrees = [degree + extra for degree in lowest]
        for k in range(len(degrees)) if len(degrees) > 1 else ():
            while degrees[k] > lowest[k] and fits([degree - (j == k) for j, degree in enumerate(degrees)]):
                degrees[k] -= 1
        return found[tuple(degrees)]

    def _advice_at_a_zero(self) -> str:
        """What to do if the tolerance somewhere is far below the rounding of f's larger values."""
        goal, samples = self.goal, self._samples
        shares = goal.roundoff * np.abs(samples.values).max(axis=0) / samples.tolerances
        if shares.max() < 8:
            return ""
        place = goal.place(samples.points[shares.max(axis=1).argmax()])
        return (
            f"near {place} so small a tolerance needs the variable to be 0 there, and a formula that does not cancel:"
            f" shift the variable, or raise eps to about {text_above(64 * (shares * samples.tolerances).max(), 1)}"
        )

    def _trials(self, degrees: Sequence[int]) -> list[Trial]:
        """A trial of each form, the cheapest first, until one fits with ease."""
        goal, samples, trials = self.goal, self._samples, list[Trial]()
        report(f"fitting degree {max(degrees)} in {goal.precision}")
        # A requirement need not share the symmetry of f.
        for symmetric in (True, False) if goal.require else (True,):
            terms = {
                form: [self._terms(form, output, degree, symmetric) for output, degree in enumerate(degrees)]
                for form in [*forms.monomial_forms(goal, samples, max(degrees)), forms.chebyshev_form(goal, samples)]
            }
            for form in sorted(terms, key=lambda form: (form.basis != "monomial", sum(map(len, terms[form])))):
                if max(map(len, terms[form])) > _MOST_TERMS:
                    continue
                self.deadline.enforce()
                trial = self._fitter.trial(form, terms[form], self.deadline)
                if trial.load <= goal.margin and trial.rounding <= _LITTLE:
                    return [trial]
                trials.append(trial)
        # The monomials are cheaper, and are what people expect, so they have only to fit.
        plain = [trial for trial in trials if trial.load <= goal.margin and trial.polynomial.basis == "monomial"]
        return plain or trials

    def _thinned(self, trial: Trial, sparsest: bool) -> Trial:
        """Without the terms that add next to nothing; or without as many as can go."""
        form = Form(trial.polynomial.centre, trial.polynomial.scale, trial.polynomial.basis)
        for output in range(len(self.goal.eps)):
            trial = self._thinned_output(trial, form, output, sparsest)
        return trial

    def _thinned_output(self, trial: Trial, form: Form, output: int, sparsest: bool) -> Trial:
        samples = self._samples
        terms = [list(own) or [(0,) * len(form.centre)] for own in trial.polynomial.terms]
        room = samples.tolerances[:, output]
        basis = form.values(terms[output], samples.points) / room[:, None]
        order, costs = least_useful(basis, samples.values[:, output] / room)
        trials = {0: trial}

        def fails(dropped: int) -> bool:
            if costs[dropped] > len(samples):
                return True
            kept = [term for j, term in enumerate(terms[output]) if j not in order[:dropped]]
            chosen = [kept if k == output else own for k, own in enumerate(terms)]
            trials[dropped] = self._fitter.trial(form, chosen, self.deadline)
            return trials[dropped].load > self.goal.margin

        if sparsest:
            return trials[(_least(fails, 1, len(order)) or len(order) + 1) - 1]
        # Where the fit is exact the cost is only rounding, so it has a floor.
        idle = int((costs <= (1 + _NEGLIGIBLE) * costs[0] + 1e-8 * len(samples)).sum()) - 1
        return trial if idle < 1 or fails(idle) else trials[idle]


def _least(holds: Callable[[int], bool | None], start: int, most: int) -> int | None:
    """The least number from `start` to `most` for which it holds, by ever longer steps and then by halving.

    None stands for a number that is too large, from `holds`; and for there being no number, in the result.
    """
    below, above = start - 1, start
    while (answer := start <= most and holds(above)) is False:
        if above >= most:
            return None
        below, above = above, min(above + 1 + (above - start) // 2, most)
    while above - below > 1:
        middle = (below + above) // 2
        if (found := holds(middle)) is False:
            below = middle
        else:
            above, answer = middle, found
    return above if answer else None
