"""Proved lower bounds on the least error, from the errors of one polynomial at a few points.

The two theorems are in proofs/best-approximation.md. Any points give a true bound, and good ones give a sharp one.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from constructive.api.enclosure import Enclosure
from constructive.runtime.budget import Deadline
from constructive.theory.minimax.region import Region, sign_at
from constructive.theory.minimax.space import Member, progression
from constructive.theory.minimax.weighting import Ends, Weighted

NO_BOUND = Fraction(0)


class Sample(NamedTuple):
    """Enclosures of the error and of the weight at a point of the domain."""

    x: Fraction
    error: Ends
    weight: Ends


def samples_of(
    error: Weighted, r: Member, points: Sequence[Fraction], region: Region, precision: int, deadline: Deadline
) -> list[Sample]:
    """Those of the points that are proved to lie in the domain, in order."""
    samples = []
    for x in filter(region.holds, sorted(set(points))):
        deadline.enforce()
        (low, high), weight = error.enclose(error.target, x, precision), error.enclose(error.weight, x, precision)
        if not _sign(weight) and sign_at(error.weight, error.name, x) == 0:
            weight = Fraction(0), Fraction(0)
        value = r.exactly(x)
        least, most = sorted(end * value for end in weight)
        samples.append(Sample(x, (low - most, high - least), weight))
    return samples


def lower_bound(samples: Sequence[Sample], powers: Sequence[int], parity: int | None, deadline: Deadline) -> Fraction:
    """No polynomial with these powers errs by less, if the samples are the errors of one of them.

    `parity` is a hint that the samples are mirrored.
    """
    if bound := by_alternation(samples, powers):
        return bound
    # Where the weight or every power is 0, all polynomials have the same error.
    fixed = [_least_size(s.error) for s in samples if not any(s.weight) or (not s.x and powers[0])]
    weighty = [sample for sample in samples if _sign(sample.weight)]
    factors = _annihilating_factors([sample.x for sample in weighty], powers, parity, deadline)
    return max([by_duality(weighty, factors, powers), *fixed])


def by_alternation(samples: Sequence[Sample], powers: Sequence[int]) -> Fraction:
    """De la Vallée Poussin's bound. The powers are among those of x^m·q(x^s), where q has a degree n."""
    lowest, step, exponents = progression(powers)
    samples = sorted(samples, key=lambda sample: sample.x**step)
    if any(a.x**step == b.x**step for a, b in itertools.pairwise(samples)):
        return NO_BOUND
    signs = [_sign(s.error) * _sign(s.weight) * _sign((s.x, s.x)) ** lowest for s in samples]
    changes = sum(a != b for a, b in itertools.pairwise(signs))
    if not all(signs) or changes <= exponents[-1]:
        return NO_BOUND
    return min(_least_size(sample.error) for sample in samples)


def by_duality(samples: Sequence[Sample], factors: Sequence[Fraction], powers: Sequence[int]) -> Fraction:
    """|Σ λᵢ·errorᵢ/weightᵢ| / Σ |λᵢ/weightᵢ|, if the factors λ make the sum of each power at the points exactly 0."""
    pairs = [(factor, sample) for factor, sample in zip(factors, samples, strict=True) if factor]
    if not pairs or any(sum(factor * sample.x**power for factor, sample in pairs) for power in powers):
        return NO_BOUND
    total = size = Enclosure(0, 0)
    for factor, sample in pairs:
        share = factor / Enclosure(*sample.weight)
        total += share * Enclosure(*sample.error)
        size += abs(share)
    return abs(total).ends[0] / size.ends[1]


def _sign(ends: Ends) -> int:
    """The sign of all numbers between the ends, or 0 if they have none in common."""
    return (ends[0] > 0) - (ends[1] < 0)


def _least_size(ends: Ends) -> Fraction:
    return max(ends[0], -ends[1], NO_BOUND)


def _annihilating_factors(
    points: Sequence[Fraction], powers: Sequence[int], parity: int | None, deadline: Deadline
) -> list[Fraction]:
    """A guess at factors for `by_duality`. Mirrored factors dispose of all powers of the other parity."""
    if parity is None:
        return _dependency(points, powers, deadline)
    half = [x for x in points if x >= 0]
    factors = dict(zip(half, _dependency(half, [k for k in powers if k % 2 == parity], deadline), strict=True))
    return [factors.get(x, NO_BOUND) + (-1) ** parity * factors.get(-x, NO_BOUND) for x in points]


def _dependency(points: Sequence[Fraction], powers: Sequence[int], deadline: Deadline) -> list[Fraction]:
    """Factors for which Σ λᵢ·xᵢᵏ = 0 for each power, by Bareiss's elimination in integers; or zeros."""
    denominator = math.lcm(*(x.denominator for x in points))
    # Each row has the powers of a point, and then the combination of the points that the row now stands for.
    rows = [
        [int(x * denominator) ** k for k in powers] + [int(i == j) for j in range(len(points))]
        for i, x in enumerate(points)
    ]
    divisor = 1
    for column in range(len(powers)):
        if (pivot := next((row for row in rows if row[column]), None)) is None:
            continue
        rows.remove(pivot)
        for row in rows:
            deadline.enforce()
            row[:] = [(a * pivot[column] - b * row[column]) // divisor for a, b in zip(row, pivot, strict=True)]
        divisor = pivot[column]
    return [Fraction(c) for c in rows[0][len(powers) :]] if rows else [NO_BOUND] * len(points)
