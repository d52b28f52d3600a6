"""The laws that `constructive laws` runs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from constructive.api.building import approximate
from constructive.claims.domain import Domain
from constructive.formula import Formula, number, variable
from constructive.theory.closure import combine
from constructive.theory.compactness import epsilon_net
from constructive.theory.distances import inf_distance, mean_square_distance, rms_distance, sup_distance
from constructive.theory.families import Family
from constructive.theory.laws import Finding, Law, at_most
from constructive.theory.metrics import metric_laws
from constructive.theory.minimax import best_polynomial
from constructive.theory.networks import multiply
from constructive.theory.quotients import difference_quotient
from constructive.theory.tables import Table

Distance = Callable[..., Any]

_FALSE = ("inf-positivity", "inf-triangle", "mean-square-triangle", "even-polynomials-separate")
_TIMEOUT = 5  # seconds for one distance; a draw that needs more is undecided


def standard_laws(
    *,
    sup: Distance = sup_distance,
    rms: Distance = rms_distance,
    inf: Distance = inf_distance,
    mean_square: Distance = mean_square_distance,
    polynomials: str = "x^k",
) -> Table[Law]:
    """The built-in laws. Four are false on purpose, and are expected to fail.

    The arguments replace what the laws speak of, to see how they fare with something else.
    """
    from constructive.theory.strategies import formulas

    # Laws with the same seed draw the same pairs. Each order of a pair is still computed by itself.
    given = {"sup": sup, "rms": rms, "inf": inf, "mean-square": mean_square}
    options = {"rtol": 4e-6, "atol": 2e-6, "timeout": _TIMEOUT}
    d = {name: functools.lru_cache(4096)(functools.partial(call, **options)) for name, call in given.items()}
    laws = [law for name in d for law in metric_laws(d[name], formulas(terms=1), name=name)]
    pairs = laws[1].cases
    laws += [
        Law(f"{a}-below-{b}", f"{a}(f − g) ≤ {b}(f − g)", pairs, functools.partial(_below, d[a], d[b]))
        for a, b in (("inf", "rms"), ("rms", "sup"))
    ]
    laws += [*_closure(d["sup"]), *_separation(polynomials), *_existence(d["sup"])]
    return Table(replace(law, expected="failed") if law.name in _FALSE else law for law in laws)


def _below(smaller: Distance, larger: Distance, f: Any, g: Any) -> Finding:
    return at_most(smaller(f, g), larger(f, g))


def _fractions(least: int, most: int, denominator: int) -> Any:
    from hypothesis import strategies as st

    return st.integers(least, most).map(lambda k: Fraction(k, denominator))


def _closure(sup: Distance) -> Iterator[Law]:
    from hypothesis import strategies as st

    from constructive.theory.strategies import networks, rbf_networks

    def written(network: Any) -> Formula:
        return network.formulas(["x"])[0]

    certified = functools.cache(lambda f: approximate(f, 0.01))

    def certificates_add(a: Fraction, f: str, b: Fraction, g: str) -> Finding:
        both = combine((a, certified(f)), (b, certified(g)))
        return at_most(sup(both, both.function), Fraction(both.bound))

    rounding, factors = Fraction(1, 10**9), _fractions(-30, 30, 10)
    sigmoids, gaussians = networks(neurons=2), rbf_networks(neurons=2)
    targets = st.sampled_from(("x^2", "sin(3*x)", "exp(x)"))
    yield Law(
        "networks-add",
        "a·f + b·g is a network, up to rounding",
        st.tuples(factors, sigmoids, factors, sigmoids),
        lambda a, f, b, g: at_most(sup(combine((a, f), (b, g)), a * written(f) + b * written(g)), rounding),
    )
    yield Law(
        "certificates-add",
        "the combined certificate bounds the error for a·f + b·g",
        st.tuples(factors, targets, factors, targets),
        certificates_add,
    )
    yield Law(
        "gaussians-multiply",
        "a product of Gaussian networks is one, up to rounding",
        st.tuples(gaussians, gaussians),
        lambda f, g: at_most(sup(multiply(f, g), written(f) * written(g)), rounding),
    )


def _separation(polynomials: str) -> Iterator[Law]:
    from hypothesis import strategies as st

    def separates(family: Family, p: Fraction, q: Fraction) -> Finding:
        if family.separating(p, q):
            return Finding("proved")
        if family.agrees_at(p, q):
            return Finding("violated", "every member has one value at both points")
        return Finding("undecided", f"no member that was tried separates {p} and {q}")

    # Points are drawn as a middle and a gap, so that mirror images are simple draws.
    pairs = st.builds(lambda c, r: (c - r, c + r), _fractions(-10, 10, 20), _fractions(1, 25, 50))
    for name, template in (("polynomials", polynomials), ("even-polynomials", "x^(2*k)")):
        family = Family(template, {"k": "natural"}, {"x": (-1, 1)})
        statement = f"the span of {template} separates the points of [−1, 1]"
        yield Law(f"{name}-separate", statement, pairs, functools.partial(separates, family))


def _existence(sup: Distance) -> Iterator[Law]:
    from hypothesis import strategies as st

    best = functools.cache(lambda f: best_polynomial(f, 2))
    net = functools.cache(lambda: epsilon_net("sin(k*x)", {"k": (0, 4)}, 0.1))
    line, circle, x = Domain({"x": (-4, 4)}), Domain({"x": (0, "2*pi")}), variable("x")

    def cannot_beat(f: str, *moves: Fraction) -> Finding:
        rival = best(f).formula + sum((c * x**k for k, c in enumerate(moves)), number(0))
        return at_most(best(f).lower, sup(f, rival))

    yield Law(
        "best-polynomial",
        "no quadratic is nearer to f than best_polynomial's lower bound",
        st.tuples(st.sampled_from(("exp(x)", "sin(3*x)", "1/(1 + x)")), *[_fractions(-20, 20, 1000)] * 3),
        cannot_beat,
    )
    yield Law(
        "quotients-converge",
        "(σ(x + h) − σ(x − h))/(2h) is within h²/40 of σ′",
        st.tuples(_fractions(16, 512, 256)),
        lambda h: at_most(sup(difference_quotient(h), "exp(-x)/(1 + exp(-x))^2", line), h * h / 40),
    )
    yield Law(
        "net-covers",
        "sin kx with k in [0, 4] is within the radius of its ε-net",
        st.tuples(_fractions(0, 4000, 1000)),
        lambda k: at_most(sup(f"sin({k}*x)", net().near(k=k)), Fraction(net().radius)),
    )
    yield Law(
        "sines-stay-apart",
        "sin jx and sin kx are at least 1 apart on [0, 2π]",
        st.builds(lambda j, gap: (j, j + gap), st.integers(1, 16), st.integers(1, 16)),
        lambda j, k: at_most(1, sup(f"sin({j}*x)", f"sin({k}*x)", circle)),
    )
