"""The ways to write a polynomial on a domain, and the terms that f calls for."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from constructive.builders.goal import BuildGoal
from constructive.builders.polynomials.points import Samples
from constructive.claims.deep_network import placeholders
from constructive.claims.polynomial import Basis, Polynomial, Powers
from constructive.formula import Formula
from constructive.formula.sample import Array
from constructive.formula.vectors import stack

# All tuned. They affect speed and size, never the truth of a bound.
_SAFE_POWER = 2.0**40  # the highest power of an input needs no scaling if it is between this and its reciprocal
_NEAR = 4  # lengths of a range: farther from 0 than this, an input is always centred
_ALIKE = 1 / 256  # of the tolerance
_UNEVEN = 1000  # a ratio of tolerances at which the place of the least is worth trying as the centre


class Form(NamedTuple):
    """All of a `Polynomial` but its terms."""

    centre: tuple[float, ...]
    scale: tuple[float, ...]
    basis: Basis

    def polynomial(self, outputs: Sequence[Mapping[Powers, float]], is_list: bool = True) -> Polynomial:
        """The one with these coefficients for each output."""
        powers = sorted({term for terms in outputs for term in terms}, key=lambda term: (sum(term), term[::-1]))
        powers = powers or [(0,) * len(self.centre)]
        rows = tuple(tuple(terms.get(term, 0.0) for term in powers) for terms in outputs)
        return Polynomial(rows if is_list else rows[0], tuple(powers), *self)

    def vector(self, terms: Sequence[Powers]) -> Formula:
        """The terms as a vector in the placeholders."""
        return stack(self.polynomial([{}]).evaluated([{term: 1.0} for term in terms], placeholders(len(self.centre))))

    def values(self, terms: Sequence[Powers], points: Array) -> Array:
        """A row for each point, with the value of each term."""
        values = np.ones((len(terms), len(points)))
        for t, powers in zip(((points - self.centre) * self.scale).T, np.array(terms).T, strict=True):
            for digit in range(int(powers.max()).bit_length()):
                values[powers >> digit & 1 == 1] *= t
                t = t * t - (2 if self.basis == "chebyshev" else 0)
        return values.T


def chebyshev_form(goal: BuildGoal, samples: Samples) -> Form:
    """It maps the samples to [−2, 2], and serves at any degree."""
    low, high = samples.hull
    scale = np.where(high > low, 4 / (high - low), 1)
    return Form(_held(goal, low / 2 + high / 2), _held(goal, scale), "chebyshev")


def monomial_forms(goal: BuildGoal, samples: Samples, degree: int) -> list[Form]:
    """In the inputs as they are, about the middle, and about the place where the tolerance is least."""
    low, high = samples.hull
    middle, tolerances = low / 2 + high / 2, samples.tolerances / samples.tolerances.max(axis=0)
    centres = [np.where(np.abs(middle) <= _NEAR * (high - low), 0, middle), middle]
    if tolerances.min() * _UNEVEN < 1:
        centres.append(samples.points[tolerances.min(axis=1).argmin()])
    forms = []
    for centre in centres:
        exponents = np.frexp(np.maximum(high - centre, centre - low))[1] - 1
        # Scaling by a power of 2 changes no rounding: it only keeps the powers in the range of the format.
        scale = np.where(np.abs(exponents) * degree <= math.log2(_SAFE_POWER), 1.0, 2.0**-exponents)
        forms.append(Form(_held(goal, centre), _held(goal, scale), "monomial"))
    return list(dict.fromkeys(forms))


def _held(goal: BuildGoal, values: Array) -> tuple[float, ...]:
    return tuple((goal.rounded(values) + 0.0).tolist())


class Symmetry(NamedTuple):
    """Mirroring these axes about the centre leaves f alone (parity 0) or negates it (1), but for any constant."""

    axes: tuple[int, ...]
    parity: int
    has_constant: bool = False

    def allows(self, term: Powers) -> bool:
        return sum(term[j] for j in self.axes) % 2 == self.parity or (self.has_constant and not any(term))


def symmetries(goal: BuildGoal, samples: Samples, centre: tuple[float, ...]) -> list[list[Symmetry]]:
    """For each output, those that the samples show: in one variable, or in all at once."""
    domain, (low, high) = goal.problem.domain, samples.hull
    is_centred = (high > low) & (np.abs(low / 2 + high / 2 - centre) <= 2 * goal.roundoff * np.abs(centre))
    found: list[list[Symmetry]] = [[] for _ in goal.eps]
    centred: list[int] = np.flatnonzero(is_centred).tolist()
    for axes in dict.fromkeys([*((j,) for j in centred), tuple(centred)]):
        mirrored = samples.points.copy()
        mirrored[:, axes] = np.clip(2 * np.array(centre) - mirrored, low, high)[:, axes]
        if not axes or domain.seems_to_hold(mirrored).mean() < 0.9:  # points on a boundary may round to either side
            continue
        values, room = goal.problem.sample(mirrored), _ALIKE * samples.tolerances
        room = room + 2.0**-50 * np.abs(values)
        sums = values + samples.values
        for output, own in enumerate(found):
            if (np.abs(values - samples.values) <= room)[:, output].all():
                own.append(Symmetry(axes, 0))
            elif (np.abs(sums) <= room)[:, output].all():
                own.append(Symmetry(axes, 1))
            elif (np.abs(sums - sums[0]) <= room)[:, output].all() and not (goal.rtol and goal.rtol[output]):
                own.append(Symmetry(axes, 1, has_constant=True))
    return found


def groups_of(goal: BuildGoal, output: int) -> list[tuple[int, ...]]:
    """The sets of axes that meet in a summand of f. Under a plain eps on a box, no term need mix others."""
    domain, formula = goal.problem.domain, goal.problem.formulas[output]
    parts = [formula] if goal.rtol or goal.require else _summands(formula)
    free = [(j, name) for j, name in enumerate(domain) if domain.high[j] > domain.low[j]]
    return sorted({tuple(j for j, name in free if name in part.variables) for part in parts})


def _summands(formula: Formula) -> Iterator[Formula]:
    todo, seen = [formula], set[Formula]()
    while todo:
        node = todo.pop()
        is_multiple = node.op in ("mul", "div") and not node.args[1].variables
        if node.op in ("add", "sub", "neg") or is_multiple or (node.op == "mul" and not node.args[0].variables):
            todo += set(node.args) - seen
            seen.update(node.args)
        else:
            yield node


def terms_up_to(degree: int, groups: Sequence[tuple[int, ...]], inputs: int) -> Iterator[Powers]:
    """Each term of at most this degree whose axes lie in one group, once."""
    seen: set[Powers] = set()
    for total, group in itertools.product(range(degree + 1), groups):
        for axes in itertools.combinations_with_replacement(group, total):
            if (term := tuple(map(axes.count, range(inputs)))) not in seen:
                seen.add(term)
                yield term
