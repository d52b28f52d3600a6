"""Each requirement as a *margin*: a formula in the point and in some values and derivatives of G, to be kept <= 0."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import operator
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from constructive.builders.goal import BuildGoal
from constructive.claims.claim import as_function, requirements_on
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.formula import Formula, number, variable
from constructive.formula.derivative import derivative
from constructive.formula.extend import extend
from constructive.formula.named import Formulas, resolved
from constructive.formula.parser import parse_comparisons
from constructive.formula.sample import Array, sample
from constructive.formula.tree import ZERO, apply, fold, rebuild, substitute

_MOST_TERMS = 2000  # of a Taylor polynomial that stands for G
_ROOMY = 100  # tuned: a margin's scale is at most so many times the change that the tolerance stands for


class Jet(NamedTuple):
    """A partial derivative of one output of G, of these orders along the axes, at the point that `args` give."""

    output: int
    args: tuple[Formula, ...]
    orders: tuple[int, ...]

    def of(self, formula: Formula, names: Sequence[str]) -> Formula:
        """That derivative of another function, in the variables of these names."""
        for name, order in zip(names, self.orders, strict=True):
            for _ in range(order):
                formula = derivative(formula, name)
        return formula


class _Unknown:
    """A `Function` that stands for G: its Taylor polynomial about a frozen copy of its arguments.

    The coefficients are new variables, the jets. Derivatives are taken first, and the copies are `thawed` afterwards.
    """

    def __init__(self, inputs: int, outputs: int, order: int) -> None:
        if math.comb(inputs + order, order) > _MOST_TERMS:
            raise InputError(f"a requirement has a derivative of order {order}, too high for {inputs} variables")
        self.inputs, self._outputs = inputs, outputs
        axes = itertools.combinations_with_replacement(range(inputs + 1), order)
        self._orders = [tuple(map(chosen.count, range(inputs))) for chosen in axes]
        self.jets: dict[Jet, Formula] = {}
        self._copies: dict[Formula, Formula] = {}

    def jet(self, jet: Jet) -> Formula:
        return self.jets.setdefault(jet, variable(f"G#{len(self.jets)}"))

    def graph(self, names: Sequence[str]) -> Sequence[Formula]:
        return self.outputs_at([variable(name) for name in names])

    def outputs_at(self, x: Sequence[Formula]) -> Sequence[Formula]:
        steps = [arg - self._copies.setdefault(arg, variable(f"x#{len(self._copies)}")) for arg in x]

        def term(output: int, orders: tuple[int, ...]) -> Formula:
            factors = (step / (j + 1) for step, order in zip(steps, orders, strict=True) for j in range(order))
            return functools.reduce(operator.mul, factors, self.jet(Jet(output, tuple(x), orders)))

        return [sum((term(output, orders) for orders in self._orders), ZERO) for output in range(self._outputs)]

    def thawed(self, formula: Formula) -> Formula:
        """The formula without the terms that vanish once each copy equals its argument."""
        copies = set(self._copies.values())

        def rule(node: Formula, *args: Formula) -> Formula:
            is_step = node in copies or (node.op == "sub" and node.args[1] in copies)
            has_zero_factor = (node.op == "mul" and ZERO in args) or (node.op in ("div", "neg") and args[0] is ZERO)
            if is_step or has_zero_factor or (node.op == "power" and node.value > 0 and args[0] is ZERO):
                return ZERO
            if node.op == "add" and ZERO in args:
                return args[0] if args[1] is ZERO else args[1]
            return rebuild(node, *args)

        return fold([formula], rule)[0]


def _order(node: Formula, *orders: int) -> int:
    """How often a parsed formula differentiates G, or −1 if it does not hold G."""
    order = max((0 if node.op == "named" and node.value.name == "G" else -1, *orders))
    return order + 1 if node.op == "diff" and order >= 0 else order


class Requirements:
    """The margins of the goal's tolerance and of its requirements.

    `texts` has the requirements as they were understood, and `sources` the text of each margin, which is empty for the
    tolerance. `without_network` has the parts that are free of G, which must be defined.
    """

    def __init__(self, goal: BuildGoal, texts: Sequence[str]) -> None:
        problem, domain = goal.problem, goal.problem.domain
        self.goal, f = goal, as_function(problem)
        stand_in = Formulas((ZERO,) * len(goal.eps), domain.names)  # f itself may jump, and have no derivative
        self.texts = requirements_on(stand_in, problem, texts).problem.texts
        comparisons = [parse_comparisons(text, domain.names, ("G", "f"))[0] for text in self.texts]
        parsed = [side for c in comparisons for side in (c.smaller, c.larger)]
        unknown = _Unknown(len(domain), len(goal.eps), max(0, *fold(parsed, _order)))
        sides = [resolved(side, {"G": unknown, "f": f}, domain.names) for side in parsed]
        ranges = dict.fromkeys(set().union(*(side.variables for side in sides)), (Fraction(0),) * 2) | domain.ranges
        extensions = [extend(side, ranges) for side in sides]
        sides = [unknown.thawed(extension.formula) for extension in extensions]

        self.here = tuple(map(variable, domain.names))
        pairs = []
        for k, formula in enumerate(problem.formulas):
            error = unknown.jet(Jet(k, self.here, (0,) * len(domain))) - formula
            relative = number(goal.rtol[k]) * apply("abs", formula) if goal.rtol else ZERO
            pairs.append(("", apply("abs", error), number(goal.eps[k]) + relative))
        pairs += zip(self.texts, sides[0::2], sides[1::2], strict=True)
        margins = [(text, part - larger) for text, smaller, larger in pairs for part in _branches(smaller)]
        self.sources = [text for text, _ in margins]

        used = set().union(*(margin.variables for _, margin in margins))
        self.jets = {jet: name.value for jet, name in unknown.jets.items() if name.value in used}
        self.outputs = [jet.output for jet in self.jets]
        # An argument that holds G itself is taken at f, which is near enough for a guess.
        at_f = {name.value: f.outputs_at(jet.args)[jet.output] for jet, name in unknown.jets.items()}
        self._places = {
            jet.args: domain.extended(_settled(unknown.thawed(arg), at_f) for arg in jet.args).formulas
            for jet in self.jets
        }
        self._known: dict[Formula, Formula] = {}  # the parts that are free of G, and the variables that stand for them
        self._margins = [self._hoisted(margin) for _, margin in margins]
        self._slopes = [[derivative(g, name, by_piece=True) for name in self.jets.values()] for g in self._margins]
        absorbed = [node for e in extensions for node in e.absorbed if node.variables <= set(domain)]
        self.without_network = Problem(self.texts, domain, tuple(self._known), tuple(absorbed))

    @functools.cached_property
    def inverse_lengths(self) -> Array:
        """One over the length of each range; or 0 if f is constant along it, as G then is."""
        problem, domain = self.goal.problem, self.goal.problem.domain
        used = [any(name in f.variables for f in problem.formulas) for name in domain]
        return 1 / np.where(used & (domain.high > domain.low), domain.high - domain.low, np.inf)

    def is_uniform(self, number: int) -> bool:
        """Whether this margin depends on the point only through G."""
        return self._margins[number].variables <= set(self.jets.values())

    def _hoisted(self, margin: Formula) -> Formula:
        """The margin with a variable for each part that is free of G, which need be sampled only once."""
        unknowns = set(self.jets.values())

        def known(part: Formula) -> Formula:
            if part.op == "number" or part.variables & unknowns:
                return part
            return self._known.setdefault(part, variable(f"f#{len(self._known)}"))

        def rule(node: Formula, *args: Formula) -> Formula:
            return rebuild(node, *map(known, args)) if node.variables & unknowns else node

        return known(fold([margin], rule)[0])

    def at(self, points: Array) -> Margins:
        domain = self.goal.problem.domain
        known = {name.value: domain.sample(part, points) for part, name in self._known.items()}
        places = {
            args: np.column_stack([domain.sample(arg, points) for arg in formulas])
            for args, formulas in self._places.items()
        }
        return Margins(self, self._margins, self._slopes, known, places)

    def of_f(self, jet: Jet, points: Array) -> Array:
        """That derivative of f at the points, or 0 where it has none."""
        domain, formula = self.goal.problem.domain, self.goal.problem.formulas[jet.output]
        with contextlib.suppress(NotReached):
            return _finite(domain.sample(jet.of(formula, domain.names), points))
        return np.zeros(len(points))


def _settled(formula: Formula, replacements: dict[str, Formula]) -> Formula:
    while formula.variables & replacements.keys():
        formula = substitute(formula, replacements)
    return formula


def _branches(smaller: Formula) -> list[Formula]:
    """Smooth formulas whose largest is this one."""
    if smaller.op == "abs":
        return [smaller.args[0], -smaller.args[0]]
    return [branch for arg in smaller.args for branch in _branches(arg)] if smaller.op == "max" else [smaller]


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0.0)


class Margins:
    """The margins at some points. Values of the jets are (jets, points), and `places` says where each is taken."""

    def __init__(
        self,
        requirements: Requirements,
        margins: list[Formula],
        slopes: list[list[Formula]],
        known: dict[str, Array],
        places: dict[tuple[Formula, ...], Array],
    ) -> None:
        self.requirements, self.places = requirements, places
        self._margins, self._slopes, self._known = margins, slopes, known

    def _sample(self, formula: Formula, jets: Array) -> Array:
        values = self._known | dict(zip(self.requirements.jets.values(), jets, strict=True))
        return sample(formula, {name: values[name] for name in formula.variables}) + np.zeros(jets.shape[1])

    def values(self, jets: Array) -> Array:
        """(margins, points)."""
        return np.array([self._sample(margin, jets) for margin in self._margins])

    def slopes(self, jets: Array) -> Array:
        """The derivative of each margin by each jet: (margins, jets, points)."""
        slopes = np.zeros((len(self._margins), *jets.shape))
        for i, t in np.ndindex(slopes.shape[:2]):
            if self._slopes[i][t] is not ZERO:
                slopes[i, t] = _finite(self._sample(self._slopes[i][t], jets))
        return slopes

    @functools.cached_property
    def of_f(self) -> Array:
        """The jets if G were f."""
        return np.array([self.requirements.of_f(jet, self.places[jet.args]) for jet in self.requirements.jets])

    @functools.cached_property
    def tolerances(self) -> Array:
        """The tolerance of each jet's output, at its place."""
        goal = self.requirements.goal
        allowed = {args: goal.tolerance(_finite(goal.problem.sample(at))) for args, at in self.places.items()}
        return np.array([allowed[jet.args][:, jet.output] for jet in self.requirements.jets])

    @functools.cached_property
    def scales(self) -> Array:
        """How far below 0 each margin can hope to be: by the room that f leaves, or that the tolerance can make."""
        requirements = self.requirements
        per_length = [[np.prod(requirements.inverse_lengths**jet.orders)] for jet in requirements.jets]
        rooms, slopes = -_finite(self.values(self.of_f)), self.slopes(self.of_f) * self.tolerances * per_length
        reach = np.abs(slopes).sum(axis=1)
        scales = np.where(reach > 0, np.clip(rooms, reach, _ROOMY * reach), rooms)

        # Two margins that pull one derivative in opposite directions, at about one place, share the band between them.
        kinds = [(jet.output, jet.orders) for jet in requirements.jets]
        directions = np.array([[own == kind for own in kinds] for kind in set(kinds)]) @ (slopes / reach[:, None])
        places = np.array([self.places[jet.args] for jet in requirements.jets]) * requirements.inverse_lengths
        centres = np.einsum("itp,tpn->ipn", np.abs(slopes) / reach[:, None], places)
        for i, j in itertools.permutations(range(len(rooms)), 2):
            apart = np.square(centres[i] - centres[j]).sum(axis=1)
            half_width = (rooms[i] + rooms[j] * reach[i] / reach[j]) / 2 + reach[i] * apart
            is_band = (np.abs(directions[i] + directions[j]).sum(axis=0) < 1e-9) & (half_width > 0)
            if requirements.sources[i]:
                scales[i] = np.where(is_band, np.minimum(scales[i], half_width), scales[i])
        # Where nothing can make room, the margin is left to the prover.
        return np.where(scales > 0, scales, np.inf)

    def loads(self, jets: Array) -> Array:
        """Each margin in units of its scale, plus 1. For the tolerance, that is the signed error over it."""
        return np.where(np.isfinite(self.scales), _finite(1 + self.values(jets) / self.scales), 0.0)
