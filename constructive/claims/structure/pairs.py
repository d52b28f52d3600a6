"""Let a Gaussian unit cancel against a term of f that it nearly equals, which two enclosures apart could not show."""

from __future__ import annotations

import numpy as np

from constructive.claims.domain import Domain
from constructive.claims.structure.terms import Term, terms_of, total
from constructive.formula import Formula, number, variable, vectors
from constructive.formula.exact import Singular, simplify
from constructive.formula.tree import ONE, apply
from constructive.formula.vectors import LayerSum

# Tuned. Any pairing gives the same function.
_SAMPLES = 16
_NEAR = 0.5  # the most by which the exponents of a pair seem to differ


@np.errstate(all="ignore")
def paired(layer: LayerSum, domain: Domain) -> Formula | None:
    """The same sum, with α·exp(p) + β·exp(q) as exp(q)·(α·exp(p − q) + β) and p − q multiplied out; or None."""
    centres, widths = layer.units.value.arrays
    points = domain.low + (domain.high - domain.low) * np.random.default_rng(0).random((_SAMPLES, len(domain)))
    exponents = -0.5 * np.square((points[:, None] - centres) / widths).sum(axis=2)
    terms, is_left = terms_of(layer.rest), np.ones(len(centres), bool)
    for place, (factor, node) in enumerate(terms):
        if node.op != "exp" or not is_left.any():
            continue
        distances = np.abs(exponents - domain.sample(node.args[0], points)[:, None]).max(axis=0)
        unit = int(np.where(is_left, distances, np.inf).argmin())
        if is_left[unit] and distances[unit] < _NEAR:
            try:
                difference = simplify(_exponent(domain, centres[unit].tolist(), widths[unit].tolist()) - node.args[0])
            except Singular:
                return None
            alpha = number(float(layer.coefficients[unit]))
            terms[place], is_left[unit] = Term(ONE, node * (alpha * apply("exp", difference) + factor)), False
    if is_left.all():
        return None
    others = vectors.gaussians(vectors.inputs(domain), centres[is_left], widths[is_left])
    (rest,) = vectors.components(vectors.affine(others, layer.coefficients[None, is_left], [layer.offset]))
    return (rest if is_left.any() else number(layer.offset)) + total(terms)


def _exponent(domain: Domain, centre: list[float], width: list[float]) -> Formula:
    triples = zip(domain, centre, width, strict=True)
    return total(Term(-1 / (2 * number(s) ** 2), (variable(name) - number(c)) ** 2) for name, c, s in triples)
