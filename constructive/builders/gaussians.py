"""The Gaussians that f itself is made of, from which a network of Gaussian units can start."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from constructive.builders.units import Array
from constructive.claims.problem import Problem
from constructive.claims.structure.terms import terms_of
from constructive.formula import Formula
from constructive.formula.tree import apply

_EXACT = 1e-9  # tuned: the most by which an exponent may differ from a quadratic, beside its size
_MOST = 200  # terms that are looked at


class OwnGaussians(NamedTuple):
    """A row for each term exp(−½ Σⱼ (slopeⱼ·(xⱼ − centreⱼ))²), and whether f has no other terms that vary."""

    centres: Array
    slopes: Array
    are_all: bool


def own_gaussians(problem: Problem, points: Array) -> OwnGaussians:
    """The terms of f whose logarithm is, at these points, a quadratic without mixed products that opens downward."""
    middle, radius = points.max(axis=0) / 2 + points.min(axis=0) / 2, np.ptp(points, axis=0) / 2
    radius[radius == 0] = 1.0
    scaled, n = (points - middle) / radius, len(middle)
    powers = np.column_stack([np.square(scaled), scaled, np.ones(len(points))])
    nodes = dict.fromkeys(term.node for f in problem.formulas for term in terms_of(f) if term.node.variables)
    centres, slopes = [], []
    for node in list(nodes)[:_MOST]:
        exponents = problem.domain.sample(_exponent(node), points)
        if not np.isfinite(exponents).all():
            continue
        coefficients, noise = np.linalg.lstsq(powers, exponents)[0], _EXACT * np.abs(exponents).max()
        squares, linear = coefficients[:n], coefficients[n:-1]
        is_flat = np.abs(squares) + np.abs(linear) <= noise
        is_quadratic = np.abs(powers @ coefficients - exponents).max() <= noise
        if is_quadratic and (is_flat | (squares < -noise)).all() and not is_flat.all():
            squares = np.where(is_flat, -1.0, squares)
            centres.append(middle - radius * linear / (2 * squares))
            slopes.append(np.sqrt(-2 * squares) * ~is_flat / radius)
    return OwnGaussians(np.reshape(centres, (-1, n)), np.reshape(slopes, (-1, n)), len(centres) == len(nodes))


def _exponent(node: Formula) -> Formula:
    """The logarithm of the node's size. That of an exponential is taken exactly, since a narrow one underflows."""
    factors = [node]
    logarithms: list[Formula] = []
    while factors and len(logarithms) < _MOST:
        if (factor := factors.pop()).op == "mul":
            factors += factor.args
        else:
            logarithms.append(factor.args[0] if factor.op == "exp" else apply("log", apply("abs", factor)))
    return apply("log", apply("abs", node)) if factors else sum(logarithms[1:], logarithms[0])
