"""Formulas with roots, integrals, pieces and special functions, each beside its value in python-flint's own terms."""

from fractions import Fraction
from typing import NamedTuple

import oracle
from flint import acb, arb, ctx

from constructive.claims.problem import Problem


class Case(NamedTuple):
    """The formula is defined for x in `span`, and y in [0, 1]. It is smooth there unless it `jumps`."""

    text: str
    span: tuple
    true: object
    jumps: bool = False

    def formula(self, by=""):
        text = f"diff({self.text}, {', '.join(by)})" if by else self.text
        return Problem.of(text, {"x": self.span, "y": (0, 1)}).formulas[0]

    def at(self, x, y, by=""):
        """A derivative is a central difference over 2^−250, which errs far below anything that an engine sees."""
        ctx.prec = oracle.PRECISION
        x, y, h = oracle.ball(x), oracle.ball(y), arb(2) ** -250
        if not by:
            return self.true(x, y)
        dx, dy = (h, 0) if by[0] == "x" else (0, h)
        return (self.at(x + dx, y + dy, by[1:]) - self.at(x - dx, y - dy, by[1:])) / (2 * h)

    def cell(self, rng, share):
        """A centre and a reach for x and for y, as dyadic rationals."""
        box = {}
        for name, (low, high) in (("x", map(Fraction, self.span)), ("y", (Fraction(0), Fraction(1)))):
            reach = (high - low) * Fraction(share) / 2
            box[name] = low + reach + (high - low - 2 * reach) * Fraction(int(rng.integers(1025)), 1024), reach
        return box


def _kepler(mean, eccentricity):
    """Newton's method from π converges for every mean anomaly."""
    anomaly = arb.pi()
    for _ in range(24):
        anomaly = (anomaly - (anomaly - eccentricity * anomaly.sin() - mean) / (1 - eccentricity * anomaly.cos())).mid()
    return anomaly


def _cube_root(x):
    return x.sgn() * abs(x).root(3)


CASES = [
    Case("j0(x)", (-30, 30), lambda x, y: x.bessel_j(0)),
    Case("j1(x + y)", (-4, 12), lambda x, y: (x + y).bessel_j(1)),
    Case("i0(x*y)", (-8, 8), lambda x, y: (x * y).bessel_i(0)),
    Case("i1(x)", (-3, 20), lambda x, y: x.bessel_i(1)),
    Case("j1(x)/x", (-2, 3), lambda x, y: x.bessel_j(1) / x if x != 0 else arb(0.5)),
    Case("lgamma(x + y)", (0.125, 40), lambda x, y: (x + y).lgamma()),
    Case("gamma(x)", (0.25, 6), lambda x, y: x.gamma()),
    Case("ellipk(x*y)", (-20, 0.875), lambda x, y: acb(x * y).elliptic_k().real),
    Case("ellipe(x)", (-3, 0.875), lambda x, y: acb(x).elliptic_e().real),
    Case("lambertw(x + y)", (-0.25, 16), lambda x, y: (x + y).lambertw()),
    Case("erfinv(x)", (-0.875, 0.9375), lambda x, y: x.erfinv()),
    Case("ndtri(x)", (0.0078125, 0.875), lambda x, y: (2 * x - 1).erfinv() * arb(2).sqrt()),
    Case("ndtr(x - y)", (-4, 4), lambda x, y: (-(x - y) / arb(2).sqrt()).erfc() / 2),
    Case("atan2(x, y + 0.5)", (-2, 2), lambda x, y: arb.atan2(x, y + 0.5)),
    Case("atan2(x, y - 1.5)", (-2, 2), lambda x, y: arb.atan2(x, y - 1.5), jumps=True),
    Case("root(E - 0.75*y*sin(E) - x, E, 0, pi)", (0, 3), lambda x, y: _kepler(x, 0.75 * y)),
    Case("root(x - u^2, u, y/2, 3 + y)", (1, 8), lambda x, y: x.sqrt()),
    Case("root(u^3 - x*(1 + y), u, -2, 2)", (-2, 2), lambda x, y: _cube_root(x * (1 + y)), jumps=True),
    Case("root(u + abs(u)/2 - x, u, -4, 2)", (-1, 2), lambda x, y: x / (1 + x.sgn() / 2), jumps=True),
    Case("integral(exp(-t^2), t, y, x)", (-2, 3), lambda x, y: (x.erf() - y.erf()) * arb.pi().sqrt() / 2),
    Case("integral(cos(x*t + y), t, 1, 2)", (0.5, 9), lambda x, y: ((2 * x + y).sin() - (x + y).sin()) / x),
    Case("integral(sin(t)/t, t, 0, 2*x)", (-1, 4), lambda x, y: (2 * x).si()),
    Case("integral(sqrt(t), t, 0, x + y)", (0.125, 2), lambda x, y: (x + y) * (x + y).sqrt() * 2 / 3),
    Case("integral(abs(t - y), t, 0, 1) + x", (0, 1), lambda x, y: y * y - y + 0.5 + x, jumps=True),
    Case("integral(y, t, 0, x) + integral(2, x, x, 1)", (0, 2), lambda x, y: x * y + 2 * (1 - x)),
    Case("integral(root(u^2 - t, u, 0, 3), t, 1, x)", (1, 4), lambda x, y: (x * x.sqrt() - 1) * 2 / 3, jumps=True),
    Case("where(x < y, exp(x), 2 - y)", (-1, 2), lambda x, y: x.exp() if x < y else 2 - y, jumps=True),
    Case("where(0 < x <= 1, sqrt(x) + 3, -y)", (-1, 2), lambda x, y: x.sqrt() + 3 if 0 < x <= 1 else -y, jumps=True),
    Case("(sin(sqrt(x)) - sqrt(x))/(x*sqrt(x))", (0, 4), lambda x, y: -(-x / 4).hypgeom([1], [2, 2.5]) / 6),
]
SMOOTH = [case for case in CASES if not case.jumps]
DERIVED = [(case, "x") for case in SMOOTH] + [(case, "xy") for case in SMOOTH if "y" in case.text]


def name_of(value):
    return getattr(value, "text", value)
