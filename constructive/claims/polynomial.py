"""Polynomials with an order of evaluation, as frozen values."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from constructive import limits
from constructive.claims.approximant import Approximant
from constructive.claims.deep_network import placeholders, require_inputs
from constructive.errors import InputError
from constructive.formula import Formula, number
from constructive.formula.sample import Array, sample_vector
from constructive.formula.vectors import entrywise, stack

Basis = Literal["monomial", "chebyshev"]
Powers = tuple[int, ...]  # of a term, one for each input
Factor = Callable[[int], Formula]  # gives the powers of one value

_SHOWN_TERMS = 64


@dataclass(frozen=True, repr=False)
class Polynomial(Approximant):
    """Σᵢ coefficientsᵢ · Πⱼ B(powersᵢⱼ, tⱼ), where tⱼ = (xⱼ − centreⱼ)·scaleⱼ. Several outputs have a row each.

    In the monomial basis B(k, t) = tᵏ. In the other it is the product of C₁, C₂, C₄, … over the binary digits of k,
    where C₁ = t and C₂ₙ = Cₙ² − 2. These are Chebyshev's polynomials for [−2, 2], so their coefficients stay small at
    degrees where those of the monomials would cancel. Both are evaluated by Horner's scheme, without terms that are 0.
    """

    coefficients: tuple[Any, ...]
    powers: tuple[Powers, ...]
    centre: tuple[float, ...]
    scale: tuple[float, ...]
    basis: Basis = "monomial"

    has_allowance = False

    def __post_init__(self) -> None:
        require_inputs(self.inputs)
        if not 0 < len(self.powers) * self.outputs <= limits.TERMS or self.outputs > limits.OUTPUTS:
            raise InputError(
                f"a polynomial has from 1 to {limits.TERMS:,} coefficients and at most {limits.OUTPUTS} outputs"
            )
        if any(len(row) != self.inputs for row in (self.scale, *self.powers)):
            raise InputError(
                "a polynomial's centre, its scale and the powers of each term need one entry for each input"
            )
        if any(not isinstance(row, tuple) or len(row) != len(self.powers) for row in self.rows) or not all(
            isinstance(c, float) and math.isfinite(c) for row in (self.centre, self.scale, *self.rows) for c in row
        ):
            raise InputError("a polynomial needs a finite centre and scale, and a finite coefficient for each term")
        if any(min(term) < 0 or sum(term) > limits.DEGREE for term in self.powers):
            raise InputError(f"the degree of each term must be from 0 to the limit of {limits.DEGREE}")
        if len(set(self.powers)) < len(self.powers):
            raise InputError("the polynomial has the same term twice")

    @property
    def inputs(self) -> int:
        return len(self.centre)

    @property
    def neurons(self) -> int:
        return 0

    @property
    def output_shape(self) -> tuple[int, ...]:
        return (len(self.coefficients),) if self.coefficients and isinstance(self.coefficients[0], tuple) else ()

    @property
    def rows(self) -> tuple[tuple[float, ...], ...]:
        """The coefficients of each output."""
        return self.coefficients if self.output_shape else (self.coefficients,)

    @property
    def terms(self) -> list[dict[Powers, float]]:
        """For each output, the coefficients that are not 0, by their powers."""
        return [{term: c for term, c in zip(self.powers, row, strict=True) if c} for row in self.rows]

    @property
    def degree(self) -> int:
        """The largest total degree of a term."""
        return max((sum(term) for terms in self.terms for term in terms), default=0)

    @property
    def extent(self) -> str:
        count = sum(map(len, self.terms))
        return f"a polynomial of degree {self.degree} in {count:,} term{'s' * (count != 1)}"

    def applied_to(self, x: Sequence[Formula]) -> Formula:
        outputs = self.evaluated(self.terms, x)
        return outputs[0] if len(outputs) == 1 else stack(outputs)

    def evaluated(self, outputs: Sequence[Mapping[Powers, float]], x: Sequence[Formula]) -> list[Formula]:
        """Any sums of terms in this basis, each as a vector with one entry."""
        digits = max((max(term) for terms in outputs for term in terms), default=0).bit_length()
        values = list(map(_shifted, x, self.centre, self.scale))
        if self.basis == "chebyshev":
            values = [value for t in values for value in _doublings(t, digits)]
            outputs = [{_in_binary(term, digits): c for term, c in terms.items()} for terms in outputs]
        factors = list(map(_powers_of, values))
        return [_horner(terms, factors) if terms else _constant(0.0) for terms in outputs]

    def sample(self, points: Array) -> Array:
        x = placeholders(self.inputs)
        return sample_vector(self.applied_to(x), [placeholder.value for placeholder in x], points)

    def _reordered(self, order: list[int]) -> Self:
        centre, scale, *powers = (tuple(row[j] for j in order) for row in (self.centre, self.scale, *self.powers))
        return replace(self, powers=tuple(powers), centre=centre, scale=scale)  # type: ignore[arg-type]

    def texts(self, names: Sequence[str]) -> list[str]:
        """Each output as a sum of its terms, with all the digits of each float; the first terms only, if it is long."""
        variables = list(map(_shifted_text, names, self.centre, self.scale))
        texts = []
        for terms in self.terms:
            products = ["*".join([repr(c), *self._factor_texts(term, variables)]) for term, c in terms.items()]
            text = " + ".join(products[:_SHOWN_TERMS]).replace("+ -", "- ") or "0"
            texts.append(text + " + …" * (len(products) > _SHOWN_TERMS))
        return texts

    def _factor_texts(self, term: Powers, variables: Sequence[str]) -> list[str]:
        pairs = [(variables[j], k) for j, k in self.factors(term)]
        if self.basis == "monomial":
            return [t + f"^{k}" * (k > 1) for t, k in pairs]
        return [f"C{k}{t if t.startswith('(') else f'({t})'}" for t, k in pairs]

    def factors(self, term: Powers) -> list[tuple[int, int]]:
        """The pairs j, k for which the term has the factor tⱼᵏ, or Cₖ(tⱼ)."""
        if self.basis == "monomial":
            return [(j, k) for j, k in enumerate(term) if k]
        return [(j, 1 << digit) for j, k in enumerate(term) for digit in range(k.bit_length()) if k >> digit & 1]

    def __str__(self) -> str:
        return self._around(self.extent)


def _constant(value: float) -> Formula:
    return stack([number(value)])


def _shifted(x: Formula, centre: float, scale: float) -> Formula:
    """(x − centre)·scale, without a step that changes nothing."""
    t = stack([x])
    t = entrywise("sub", t, _constant(centre)) if centre else t
    return t if scale == 1 else entrywise("mul", t, _constant(scale))


def _shifted_text(name: str, centre: float, scale: float) -> str:
    text = f"({name} {'-' if centre > 0 else '+'} {abs(centre)!r})" if centre else name
    return text if scale == 1 else f"({scale!r}*{text})"


def _doublings(t: Formula, count: int) -> list[Formula]:
    """The first so many of C₁, C₂, C₄, …, with the highest first."""
    values = [t]
    while len(values) < count:
        values.append(entrywise("sub", entrywise("mul", values[-1], values[-1]), _constant(2.0)))
    return values[:count][::-1]


def _in_binary(term: Powers, digits: int) -> Powers:
    """The power of each of the `_doublings` of each input, which is 0 or 1."""
    return tuple(k >> digit & 1 for k in term for digit in reversed(range(digits)))


def _powers_of(value: Formula) -> Factor:
    @functools.cache
    def power(k: int) -> Formula:
        return value if k == 1 else entrywise("mul", power(k // 2), power(k - k // 2))

    return power


def _horner(terms: Mapping[Powers, float], factors: Sequence[Factor]) -> Formula:
    """Horner's scheme in the first factor, whose coefficients are polynomials in the others.

    It steps over missing powers, so an even or an odd polynomial is evaluated in the square.
    """
    if not factors:
        return _constant(terms[()])
    by_power: dict[int, dict[Powers, float]] = {}
    for (power, *others), coefficient in terms.items():
        by_power.setdefault(power, {})[tuple(others)] = coefficient
    last, *lower = sorted(by_power, reverse=True)
    total = _horner(by_power[last], factors[1:])
    for power in lower:
        product = entrywise("mul", total, factors[0](last - power))
        total, last = entrywise("add", product, _horner(by_power[power], factors[1:])), power
    return entrywise("mul", total, factors[0](last)) if last else total
