"""A polynomial with given terms in a given form, fitted with its rounding and the requirements in mind."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from constructive.builders.goal import BuildGoal
from constructive.builders.polynomials.fitting import fitted
from constructive.builders.polynomials.forms import Form
from constructive.builders.polynomials.interior import Conditions
from constructive.builders.polynomials.points import Samples
from constructive.builders.requirements import Requirements
from constructive.builders.requirements.adjusting import jets_of
from constructive.builders.requirements.margins import Margins
from constructive.builders.requirements.steps import Model
from constructive.claims.polynomial import Polynomial, Powers
from constructive.formula.sample import Array
from constructive.prover.allowance import rounding_at
from constructive.runtime.budget import Deadline

# All tuned. They affect speed and size, never the truth of a bound.
_PROVERS_OWN = 3  # times the rounding in float64, which the prover's models add to it
_LINEARISATIONS = 5  # of requirements that are not linear in G

Terms = Sequence[Sequence[Powers]]  # of each output


class Trial(NamedTuple):
    """The largest share of the tolerance that is taken in all, and the largest that rounding takes, if it was found."""

    polynomial: Polynomial
    load: float
    rounding: float = 0.0


class Fitter:
    """Fits at the samples, as they are at the time."""

    def __init__(self, goal: BuildGoal, samples: Samples, requirements: Requirements | None) -> None:
        self.goal, self.samples, self._requirements = goal, samples, requirements
        self._margins: tuple[int, Margins] | None = None

    def trial(self, form: Form, terms: Terms, deadline: Deadline) -> Trial:
        """Fit once to learn the rounding and, if that leaves too little room, again within what it leaves."""
        goal, samples = self.goal, self.samples
        samples.provide_for(max(map(len, terms)))
        trials, room = [], samples.tolerances
        for _ in range(2):
            polynomial, required = self._fitted(form, terms, room, deadline)
            errors = np.abs(polynomial.sample(samples.points) - samples.values) / samples.tolerances
            if not (load := float(np.max([errors.max(), required]))) <= goal.margin:
                trials.append(Trial(polynomial, load if load < math.inf else math.inf))
                break
            rounding = self._rounding(polynomial) / samples.tolerances
            trials.append(Trial(polynomial, max(float((errors + rounding).max()), required), float(rounding.max())))
            if trials[-1].load <= goal.margin or rounding.max() >= goal.margin:
                break
            room = samples.tolerances * (1 - rounding / goal.margin)
        return trials[-1] if trials[-1].load <= goal.margin else trials[0]

    def _rounding(self, polynomial: Polynomial) -> Array:
        rounding = rounding_at(self.goal.problem.domain, polynomial, self.goal.precision, self.samples.points)
        return np.nan_to_num(rounding, nan=np.inf) * (_PROVERS_OWN if self.goal.precision == "float64" else 1)

    def _fitted(self, form: Form, terms: Terms, room: Array, deadline: Deadline) -> tuple[Polynomial, float]:
        """The polynomial, and the largest load of a requirement."""
        goal, samples = self.goal, self.samples
        bases = [form.values(own, samples.points) / room[:, [k]] for k, own in enumerate(terms)]
        values = (samples.values / room).T
        if not all(np.isfinite(basis).all() for basis in bases):
            return form.polynomial([{}] * len(terms), self.is_list), math.inf
        if self._requirements is None:
            pairs = zip(bases, values, strict=True)
            rows, load = [fitted(*pair, goal.precision, deadline, hopeless=goal.margin) for pair in pairs], 0.0
        else:
            rows, load = self._required(self._requirements, form, terms, block_diag(*bases), values.ravel(), deadline)
        outputs = [
            {term: c for term, c in zip(own, np.nan_to_num(row).tolist(), strict=True) if c}
            for own, row in zip(terms, rows, strict=True)
        ]
        return form.polynomial(outputs, self.is_list), load

    @property
    def is_list(self) -> bool:
        return not isinstance(self.goal.problem.function, str)

    def _required(
        self, requirements: Requirements, form: Form, terms: Terms, basis: Array, values: Array, deadline: Deadline
    ) -> tuple[list[Array], float]:
        """A requirement may tie the outputs together, so they share one system. Each linearisation adds its rows."""
        if self._margins is None or self._margins[0] != len(self.samples):
            self._margins = len(self.samples), requirements.at(self.samples.points)
        goal, margins = self.goal, self._margins[1]
        every = sorted({term for own in terms for term in own})
        places = [[every.index(term) for term in own] for own in terms]
        of_terms = jets_of(form.vector(every), margins, deadline)
        is_required = np.array(list(map(bool, requirements.sources)))
        jets, conditions = margins.of_f, Conditions(basis[:0], values[:0])
        for _ in range(_LINEARISATIONS):
            slopes, loads = margins.slopes(jets) / margins.scales[:, None], margins.loads(jets)
            columns = Model(margins, slopes, loads.ravel()).columns(of_terms)
            rows = -np.vstack([columns[k, own] for k, own in enumerate(places)]).T
            heights = (loads - (slopes * jets).sum(axis=1)).ravel()
            kept = np.repeat(is_required, loads.shape[1])
            conditions = Conditions(
                np.vstack([conditions.rows, rows[kept]]), np.append(conditions.heights, heights[kept])
            )
            joint = fitted(basis, values, goal.precision, deadline, conditions, goal.margin)
            coefficients = np.split(joint, np.cumsum(list(map(len, terms)))[:-1])
            jets = np.array(
                [coefficients[k] @ row[places[k]] for k, row in zip(requirements.outputs, of_terms, strict=True)]
            )
            load = float(margins.loads(jets)[is_required].max(initial=0))
            if load <= goal.margin or (conditions.heights - conditions.rows @ joint).max() > goal.margin:
                break
        return coefficients, load
