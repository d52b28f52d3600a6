"""The neurons of a network on a cell. Each is a function of w·x, so one series in one variable describes it.

See "Neurons" in proofs/checker.md.
"""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from constructive.checker.intervals import Interval, Unbounded, atan, evaluate, exp, shifted
from constructive.checker.models import MASK, Model, Space, monomials
from constructive.checker.taylor import Expansion, Value
from constructive.claims.network import Array, Network
from constructive.formula.activation import activation_formula

_LONGEST = 20  # degree of a series that is to be shortened
_BLOCK = 256  # neurons at a time, which bounds the memory and the time between looks at the deadline


def exact(values: Array) -> tuple[Any, int]:
    """An array of Python integers, and the scale <= 0 at which they equal the floats."""
    bits = np.ascontiguousarray(values, np.float64).view(np.int64)  # IEEE 754: sign, 11 of exponent, 52 of fraction
    biased = bits >> 52 & 2047
    mantissas = (bits & (1 << 52) - 1 | (biased > 0).astype(np.int64) << 52) * np.where(bits < 0, -1, 1)
    exponents = np.where(mantissas, np.maximum(biased, 1) - 1075, 0)
    scale = int(exponents.min(initial=0))
    return mantissas.astype(object) << (exponents - scale).astype(object), scale


class Unit(NamedTuple):
    """σ(z) is within `rest` of Σ series[k]·τ^k, where τ = direction·s is in [−1, 1]; all in units of 2^−prec."""

    neuron: int
    series: list[int]
    rest: int
    direction: list[int]


class Layer:
    """Σ αᵢ σ(wᵢ·x + bᵢ), for one output."""

    def __init__(self, network: Network, output: int) -> None:
        self.activation = network.activation
        self.rows, self.scale = exact(np.column_stack([network.weights, network.biases]))
        alphas, self.alpha_scale = exact(network.rows[0][output])
        self.alphas: list[int] = alphas.tolist()
        self.steepest = math.frexp(np.abs(network.weights).max(initial=1))[1]

    def expand(
        self, live: Sequence[int], cell: Expansion, negligible: int, useless: int
    ) -> tuple[Model, Model, list[int]]:
        """The sum of the neurons in `live`, as two models, and the neurons in the second.

        The first has those that need no second look: its radius is about 2^negligible at most. A neuron that
        errs by more than 2^useless gets a rough enclosure.
        """
        space, prec = cell.space, cell.space.prec
        # x = centre + reach·s ± slip, at a scale so fine that the slip hardly moves w·x.
        places = prec + self.steepest
        xs = [value.model.at_scale(-places) for value in cell.variables.values()]
        centre = np.array([*(x.terms.get(0, 0) for x in xs), 1 << places], object)
        reach = np.array([x.terms.get(space.key(j), 0) for j, x in enumerate(xs)], object)
        slip = np.array([x.radius for x in xs], object)
        shift = places - self.scale - prec
        small = shifted(1, negligible - self.alpha_scale + prec) // max(1, len(self.alphas))
        large = shifted(1, useless - self.alpha_scale + prec)
        done, rough, left = Model(space, {}), Model(space, {}), []
        for start in range(0, len(live), _BLOCK):
            cell.deadline.enforce()
            block = live[start : start + _BLOCK]
            rows = self.rows[block]
            middles, slopes = rows.dot(centre) >> shift, rows[:, :-1] * reach >> shift
            slips = (abs(rows[:, :-1]).dot(slip) >> shift) + space.axes + 2
            groups: tuple[list[Unit], list[Unit]] = [], []
            for i, c, v, e in zip(block, middles.tolist(), slopes.tolist(), slips.tolist(), strict=True):
                if alpha := abs(self.alphas[i]):
                    unit = self._unit(i, c, v, e, cell, small // alpha, large // alpha)
                    groups[unit.rest * alpha > small].append(unit)
            done += self._sum(groups[0], cell)
            rough += self._sum(groups[1], cell)
            left += [unit.neuron for unit in groups[1]]
        return (done + rough, Model(space, {}), []) if rough.blur <= negligible else (done, rough, left)

    def _unit(self, i: int, c: int, v: list[int], e: int, cell: Expansion, small: int, large: int) -> Unit:
        """The neuron whose argument is c + v·s ± e."""
        prec, reach = cell.space.prec, sum(map(abs, v))
        direction = [(abs(x) << prec) // reach * (1 if x > 0 else -1) if x else 0 for x in v]
        e += len(v) * ((reach >> prec) + 1)  # now the argument is c + reach·τ ± e
        # In several variables a long series, shortened, pays: its error is that of a cell half as wide.
        degree = cell.space.degree
        line = Space(1, min(degree * len(v), max(degree, _LONGEST)), prec)
        if self.activation == "logistic":
            series, rest = logistic(c, reach, e, line, small, large)
        elif self.activation == "tanh":  # tanh z = 2σ(2z) − 1
            series, rest = logistic(2 * c, 2 * reach, 2 * e, line, small // 2, large)
            series, rest = [2 * series[0] - (1 << prec), *(2 * a for a in series[1:])], 2 * rest
        elif self.activation == "atan":
            series, rest = arctangent(c, reach, e, line)
        else:
            try:
                series, rest = self._any(c, reach, e, line, cell, small)
            except Unbounded:
                raise Unbounded(max(range(len(v)), key=lambda j: abs(v[j])) if reach else None) from None
        rest += economise(series, degree)
        cell.work += 3 if len(series) == 1 else 40 + math.comb(len(v) + len(series), len(v)) // 4
        return Unit(i, series, rest, direction)

    def _any(self, c: int, reach: int, e: int, line: Space, cell: Expansion, small: int) -> tuple[list[int], int]:
        prec = line.prec
        z = Model(line, {0: c, line.key(0): reach}, e, -prec)
        sigma, model = activation_formula(self.activation), None
        with contextlib.suppress(Unbounded):  # a plain interval serves where the neuron is saturated
            model = Model.constant(line, evaluate(sigma, {"t": z.range()}, prec))
        if model is None or model.blur + prec >= small.bit_length():
            inner = Expansion(line, {"t": Value(z, z.range())}, cell.deadline)
            model = inner(sigma).model
            cell.work += inner.work
        cell.work += 100
        if model.magnitude > 1 << 16:
            raise Unbounded
        model = model.at_scale(-prec)
        series = [0] * (1 + (max(model.terms, default=0) & MASK))
        for key, a in model.terms.items():
            series[key & MASK] = a
        return series, model.radius

    def _sum(self, units: list[Unit], cell: Expansion) -> Model:
        """Σ α·series(direction·s), multiplied out exactly."""
        space, prec = cell.space, cell.space.prec
        if not units:
            return Model(space, {})
        top = max(len(unit.series) for unit in units) - 1
        terms = {0: sum(self.alphas[unit.neuron] * unit.series[0] for unit in units) << prec * top}
        if curved := [unit for unit in units if len(unit.series) > 1]:
            series = np.array([unit.series + [0] * (top + 1 - len(unit.series)) for unit in curved], object).T
            series *= np.array([self.alphas[unit.neuron] for unit in curved], object)
            directions = np.array([unit.direction for unit in curved], object).T
            powers = np.ones((1, len(curved)), object)
            for k in range(1, top + 1):
                keys, parents, axes, counts = monomials(space.axes, k)
                powers = powers[parents] * directions[axes]
                sums = powers.dot(series[k]).tolist()
                for key, count, total in zip(keys, counts, sums, strict=True):
                    terms[key] = count * total << prec * (top - k)
        rests = [abs(self.alphas[unit.neuron]) * unit.rest for unit in units]
        shares = [sum(r * abs(u.direction[j]) for r, u in zip(rests, units, strict=True)) for j in range(space.axes)]
        blame = shares.index(max(shares)) if any(shares) else None
        return Model(space, terms, sum(rests) << prec * top, self.alpha_scale - prec * (top + 1), blame).rounded()


def economise(series: list[int], degree: int) -> int:
    """Shorten a series in place, by taking off multiples of Chebyshev polynomials; return how far it moves."""
    moved = 0
    while (k := len(series) - 1) > degree:
        multiple = series[k] >> k - 1
        series[:] = [a - multiple * t for a, t in zip(series, _chebyshev(k), strict=True)]
        moved += abs(multiple) + series.pop()
    return moved


@functools.cache
def _chebyshev(k: int) -> list[int]:
    if k < 2:
        return [0] * k + [1]
    return [2 * a - b for a, b in zip([0, *_chebyshev(k - 1)], [*_chebyshev(k - 2), 0, 0], strict=True)]


def logistic(c: int, reach: int, e: int, space: Space, small: int, large: int) -> tuple[list[int], int]:
    """A series in τ for the logistic function of c + reach·τ ± e, and its error; in units of 2^−prec.

    The series is a constant if that errs by at most `small`, or if a longer one would be rough and err by over `large`.
    """
    prec, degree = space.prec, space.degree
    one, near = 1 << prec, max(0, abs(c) - reach - e)
    # σ is within exp(−near) <= 2^(−1.44·near) of 0 or 1.
    half_tail = (one >> (near * 36 // 25 >> prec) + 1) + 1
    flat = [one - half_tail if c > 0 else half_tail], half_tail
    if half_tail <= small:
        return flat
    pole = math.isqrt(near * near + (986 << 2 * prec) // 100)  # at most the distance to ±iπ
    rest = (reach ** (degree + 1) << prec) // pole**degree // max(4 * one, 2 * near) + 1
    if rest >= min(half_tail, max(large, one >> 10)) or near >> prec > prec:
        return flat
    low, high = exp(Interval.scaled(-abs(c), -abs(c), -prec, prec + 8)).integers(-prec)
    y = (one << prec) // (one + low) if c > 0 else (low << prec) // (one + low)
    powers = [y]
    for _ in range(degree):
        powers.append(powers[-1] * y >> prec)
    series, factor = [], 1
    for k, row in enumerate(_derivatives(degree)):
        series.append((sum(map(operator.mul, row, powers)) * factor >> prec * k) // math.factorial(k))
        factor *= reach
    # y^j is off by at most j·(high − low + 2), and the sizes in row k sum to at most 2^k·k!.
    growth = (max(one, 2 * reach) ** degree >> prec * degree) + 1
    rounding = (degree + 1) * ((degree + 1) * (high - low + 2) * growth + 2)
    return series, rest + rounding + e // 4 + 1


def arctangent(c: int, reach: int, e: int, space: Space) -> tuple[list[int], int]:
    """As `logistic`, for atan. Its k-th term is −Im(wᵏ)/k, with w = −reach/(c − i)."""
    prec, degree = space.prec, space.degree
    one, near = 1 << prec, max(0, abs(c) - reach)
    rest = (reach ** (degree + 1) << prec) // math.isqrt(near * near + one * one) ** (degree + 1) // (degree + 1) + 1
    if rest >= 2 * one:
        return [0], 2 * one
    low, high = atan(Interval.scaled(c, c, -prec, prec + 8)).integers(-prec)
    series, real, imaginary, below = [low], 1, 0, 1
    for k in range(1, degree + 1):
        real, imaginary = reach * (imaginary * one - real * c), -reach * (real * one + imaginary * c)
        below *= c * c + one * one
        series.append((-imaginary << prec) // (k * below))
    return series, rest + high - low + degree + e


@functools.cache
def _derivatives(degree: int) -> list[list[int]]:
    """Row k has the k-th derivative of σ as a polynomial in σ, from σ¹ up; as σ′ = σ − σ²."""
    rows = [[1]]
    for _ in range(degree):
        slopes = [j * a for j, a in enumerate(rows[-1], 1)]
        rows.append(list(map(operator.sub, [*slopes, 0], [0, *slopes])))
    return rows
