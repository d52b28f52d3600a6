"""Requirements that f breaks by so much that no network within the tolerance can meet them.

By the mean value theorem a derivative of G equals, somewhere in a window, its divided difference over that window.
The tolerance ties that to the divided difference of f. So a margin that is positive on the whole window, for all
values so near to it, cannot be kept at or below 0.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from constructive.builders.requirements.margins import Jet, Requirements
from constructive.builders.samples import sequence
from constructive.errors import InputError
from constructive.formula.sample import Array

# Tuned. A conflict that is missed ends in NotReached instead.
_CENTRES = 24  # of windows, at the worst points and as many elsewhere
_WIDTHS = 0.5 ** (np.arange(36) / 2)  # of a window, as shares of the ranges
_INSIDE = 7  # points of a window that are tried, besides two corners


def require_compatible(requirements: Requirements, points: Array) -> None:
    """Raise InputError, with a witness, if a requirement is beyond the tolerance at or around one of the points."""
    if not len(points):
        return
    margins = requirements.at(points)
    excesses = np.nan_to_num(margins.values(margins.of_f) / margins.tolerances.max(axis=0), nan=-np.inf)
    depends = np.asarray(margins.slopes(margins.of_f).any(axis=2))
    for number, text in enumerate(requirements.sources):
        if not text:
            continue
        jets = list(itertools.compress(requirements.jets, depends[number]))
        worst = points[np.argsort(-excesses[number], kind="stable")[:_CENTRES]]
        centres = np.vstack([worst, points[:: 1 + len(points) // _CENTRES]])
        if (witness := _conflict(requirements, number, jets, centres)) is not None:
            place = requirements.goal.place(_shown(requirements, jets, witness))
            raise InputError(
                f"f itself breaks the requirement {text} at {place}, by more than the tolerance allows:"
                " relax the requirement, or change the domain"
            )


def _shown(requirements: Requirements, jets: list[Jet], witness: Array) -> Array:
    """The witness; or the place of a pinned value, which fails at every point alike."""
    if jets and not any(arg.variables for jet in jets for arg in jet.args):
        return requirements.at(witness[None]).places[jets[0].args][0]
    return witness


def _conflict(requirements: Requirements, number: int, jets: list[Jet], centres: Array) -> Array | None:
    """The centre of the narrowest window on which this margin must be positive somewhere; the first, of several."""
    domain = requirements.goal.problem.domain
    derivatives = [jet for jet in jets if any(jet.orders) and jet.args == requirements.here]
    orders = np.max([(0,) * len(domain), *(jet.orders for jet in derivatives)], axis=0)
    widths = np.repeat(_WIDTHS[::-1] if derivatives else [0.0], len(centres))[:, None]
    radii = widths * (orders > 0) * (domain.high - domain.low) / 2
    centres = np.clip(np.resize(centres, radii.shape), domain.low + radii, domain.high - radii)
    corners = [-np.ones(len(domain)), np.ones(len(domain))]
    differences = {jet: _difference(requirements, jet, centres, radii) for jet in derivatives}

    # With several derivatives the theorem gives a point for each, and a margin that varies by itself may dip between
    # the points that are tried. So in those cases f's own derivatives must break the margin as well.
    is_plain = len(derivatives) <= 1 and requirements.is_uniform(number)
    conflicts = np.ones(len(centres), bool)
    for offset in [*corners, *(2 * sequence(_INSIDE, len(domain)) - 1)] if derivatives else corners[:1]:
        points = np.clip(centres + offset * radii, domain.low, domain.high)
        margins = requirements.at(points)
        values, slacks = margins.of_f.copy(), margins.tolerances.copy()
        for t, jet in enumerate(requirements.jets):
            place = margins.places[jet.args]
            if jet in differences:
                values[t], slacks[t] = differences[jet]
            else:
                is_inside = ((domain.low <= place) & (place <= domain.high)).all(axis=1) & domain.seems_to_hold(place)
                slacks[t, ~is_inside | any(jet.orders)] = np.inf
        for guess in [values] if is_plain else [values, margins.of_f]:
            slopes = np.abs(margins.slopes(guess)[number])
            conflicts &= margins.values(guess)[number] > np.where(slopes > 0, slopes * slacks, 0).sum(axis=0)
        conflicts &= domain.seems_to_hold(points)
    return centres[conflicts.argmax()] if conflicts.any() else None


def _difference(requirements: Requirements, jet: Jet, centres: Array, radii: Array) -> tuple[Array, Array]:
    """f's divided difference for this derivative over each window, and how far G's may be from it."""
    goal, orders = requirements.goal, np.array(jet.orders)
    domain, steps = goal.problem.domain, 2 * radii / np.maximum(orders, 1)
    total, slack = np.zeros(len(centres)), np.zeros(len(centres))
    for counts in itertools.product(*(range(order + 1) for order in jet.orders)):
        points = np.clip(centres + (counts - orders / 2) * steps, domain.low, domain.high)
        values = np.where(domain.seems_to_hold(points)[:, None], goal.problem.sample(points), np.nan)
        weight = math.prod(map(math.comb, jet.orders, counts))
        total += (-1) ** (sum(jet.orders) - sum(counts)) * weight * values[:, jet.output]
        slack += weight * goal.tolerance(values)[:, jet.output]
    volume = (steps**orders).prod(axis=1)
    return total / volume, slack / volume
