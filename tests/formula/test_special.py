import math
from fractions import Fraction

import numpy as np
import oracle
import pytest
from closed_forms import CASES, DERIVED, name_of
from flint import acb, arb

from constructive.formula import sample, variable
from constructive.formula.special import Special
from constructive.formula.tree import walk


def true_value(special, x):
    if special.family == "lgamma":
        return acb(x).polygamma(special.order - 1).real if special.order else x.lgamma()
    if special.family == "K":
        return acb(x).elliptic_k().real
    return x.bessel_j(special.order) if special.family == "J" else x.bessel_i(special.order)


SPANS = [(Special(family, order), -reach, reach) for family in "JI" for order in range(5) for reach in (1, 7, 40)]
SPANS += [(Special("lgamma", order), Fraction(1, 2**20), high) for order in range(5) for high in (1, 10**6)]
SPANS += [(Special("K"), *span) for span in [(0, Fraction(1, 2)), (-(10**30), -1), (0, 1 - Fraction(1, 2**60))]]


@pytest.mark.parametrize(("special", "low", "high"), SPANS, ids=str)
@pytest.mark.parametrize("bits", [3, 20, 100])
def test_an_expansion_is_within_its_error_which_is_as_small_as_asked(special, low, high, bits):
    formula, error = special.expansion(Fraction(low), Fraction(high), bits)
    assert error <= Fraction(16, 2**bits)
    for x in (Fraction(low), low + Fraction(high - low) / 3, Fraction(high)):
        assert abs(oracle.value(formula, {"t": x}) - true_value(special, oracle.ball(x))) < oracle.ball(error)


@pytest.mark.parametrize(("low", "high"), [(-7.5, 1), (-1, 7.5), (0, 0.5)])
def test_the_error_of_a_bessel_function_is_at_least_that_of_the_lemma(low, high):
    reach = Fraction(max(-low, high))
    for special in (Special(family, order) for family in "JI" for order in (0, 1, 9)):
        formula, error = special.expansion(Fraction(low), Fraction(high), 20)
        points = 4 * sum(node.op == "mul" and node.args[0] is variable("t") for node in walk([formula]))
        first = points - special.order
        growth = math.exp(reach) if special.family == "I" else 1
        assert first > reach and error >= 4 * growth * (reach / 2) ** first / math.factorial(first)


@pytest.mark.parametrize(("case", "by"), [(case, "") for case in CASES] + DERIVED, ids=name_of)
def test_samples_are_near_the_true_values(case, by):
    x = np.linspace(*case.span, 8)[1:]
    true = [float(case.at(arb(point), 0.375, by)) for point in x]
    np.testing.assert_allclose(sample(case.formula(by), {"x": x, "y": 0.375}), true, rtol=1e-8, atol=1e-11)
