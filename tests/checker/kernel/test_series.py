import contextlib
import itertools
from fractions import Fraction

import oracle
import pytest
from checking import between, holds
from flint import arb

from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.checker.kernel.series import taylor


@pytest.mark.parametrize("degree", [0, 1, 4])
@pytest.mark.parametrize("op", ["exp", "sin", "cos", "log", "atan", "asin", "erf"])
def test_a_function_is_within_the_error_of_its_series(op, degree):
    compared = 0
    for centre, reach in itertools.product((0, 0.5, 0.75), (2**-9, 0.125)):
        with contextlib.suppress(Unbounded):
            span = between(centre - reach, centre + reach, 64)
            coefficients, error = taylor(op, Fraction(0), Interval.of(centre, 64), span, degree)
            for step in (-reach, reach):
                found = sum((a * step**k for k, a in enumerate(coefficients)), error)
                assert holds(found, oracle.FUNCTIONS[op](arb(centre + step)))
                compared += 1
    assert compared >= 8
