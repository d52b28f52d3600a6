import math

import numpy as np
import oracle
import pytest
from examples import floats, hard_floats
from flint import arb
from hypothesis import given

from constructive.prover.enclose import kernels, tables
from constructive.prover.enclose.rounding import U, ieee

UNDERFLOW = 2.0**-1020


def check_kernel(name, points):
    with ieee():
        values = getattr(kernels, name)(np.array(points))
    for x, y in zip(points, values.tolist(), strict=True):
        try:
            true = oracle.FUNCTIONS[name](arb(x))
        except oracle.Undefined:
            assert not math.isfinite(y), (name, x)
            continue
        if math.isinf(y):
            assert true * math.copysign(1, y) > 2.0**1022, (name, x)
        else:
            assert oracle.near(true, y, kernels.ERRORS[name] * abs(arb(y)) + UNDERFLOW), (name, x)


@pytest.mark.parametrize("name", kernels.ERRORS)
def test_a_kernel_is_within_its_stated_error(name):
    rng = np.random.default_rng(2)
    seams = np.arange(-200, 200) / 32 + rng.normal(size=400) * 1e-9  # where one table entry gives way to the next
    check_kernel(name, np.concatenate([hard_floats(rng, 150), seams]).tolist())


@given(floats)
def test_every_kernel_is_within_its_stated_error_at_any_float(x):
    for name in kernels.ERRORS:
        check_kernel(name, [x])


@pytest.mark.parametrize("name", kernels.ERRORS)
def test_nan_gives_nan(name):
    with ieee():
        assert np.isnan(getattr(kernels, name)(np.array([np.nan]))).all()


@pytest.mark.parametrize("quarter_turns", [0, 1])
def test_the_sine_is_within_the_error_that_it_returns(quarter_turns):
    rng = np.random.default_rng(3)
    turns = np.rint(2 ** rng.uniform(0, 52, 600))
    # These multiples of π/2 are the closest to floats, so that their reduction cancels the most.
    multiples = [float(k * arb.pi() / 2) for k in (*turns, 29, 58, 29 * 2**10, 204551, 409102, 818204, 9206271)]
    points = np.concatenate([hard_floats(rng, 150), multiples, turns * 1.1])
    with ieee():
        values, errors = kernels.sine(points, quarter_turns)
    for x, y, error in zip(points.tolist(), values, errors, strict=True):
        assert oracle.near(arb(x).cos() if quarter_turns else arb(x).sin(), y, arb(error) + UNDERFLOW), x
        assert error <= (9 if abs(x) < 1e6 else 12 * abs(x)) * U


def test_the_tables_are_within_one_rounding():
    entries = [(arb(2) ** (arb(j) / 256), y) for j, y in enumerate(tables.powers_of_two())]
    entries += [((arb(j) / 16).atan(), y) for j, y in enumerate(tables.arctangents())]
    entries += [((arb(j) / 16).erf(), y) for j, y in enumerate(tables.erf_series()[0])]
    for count in (3, 7, 13):
        for (k, j), y in np.ndenumerate(tables.chebyshev_values(count)):
            entries.append(((arb(k * (2 * j + 1)) / (2 * count)).cos_pi(), y))
    for true, y in entries:
        assert oracle.near(true, y, U * abs(y) + 1e-38)
    for true, constant in ((arb.pi(), tables.PI), (arb(2).log(), tables.LOG_2), (arb(10).log(), tables.LOG_10)):
        assert oracle.near(true, constant, 1e-60)
