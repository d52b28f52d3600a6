"""Products in int64 against Python's integers, at the sizes at which a wrap would come first."""

import itertools

import numpy as np
import pytest

from constructive.checker.kernel.arrays import MACHINE_PREC, dtype_for, product, shifted

PRECISIONS = [16, 17, MACHINE_PREC - 1, MACHINE_PREC, MACHINE_PREC + 1, 90]


def dot(a, b):
    return (a * b).sum(axis=1)


def extremes(prec):
    """The largest entries, and those whose limbs have the largest sum or lie on each side of a carry."""
    most, limb = 2 << prec, 1 << prec // 2
    return [sign * size for size in (most, most - 1, most - limb, limb, limb - 1, 1, 0) for sign in (1, -1)]


@pytest.mark.parametrize("summands", [1, 3, 1 << 14, (1 << 14) + 1, 1 << 16])
@pytest.mark.parametrize("prec", PRECISIONS[:4])
def test_a_sum_of_extreme_products_is_exact(prec, summands):
    pairs = list(itertools.product(extremes(prec)[: 14 if summands < 9 else 4], repeat=2))
    a, b = (np.tile(np.array(factors, dtype_for(prec)), (summands, 1)) for factors in zip(*pairs, strict=True))
    found = product(dot, a, b, prec, summands)
    assert found.dtype == np.int64
    assert found.tolist() == [summands * x * y >> prec for x, y in pairs]


@pytest.mark.parametrize("prec", PRECISIONS)
def test_a_matrix_product_is_the_floor_of_the_exact_one(prec):
    rng = np.random.default_rng(80)

    def matrix(rows, columns):
        return [
            [(int.from_bytes(rng.bytes(16)) % (4 << prec)) - (2 << prec) for _ in range(columns)] for _ in range(rows)
        ]

    a, b = matrix(5, 40), matrix(40, 7)
    wanted = [[sum(x * y[j] for x, y in zip(row, b, strict=True)) >> prec for j in range(7)] for row in a]
    assert product(np.matmul, np.array(a, dtype_for(prec)), np.array(b, dtype_for(prec)), prec, 40).tolist() == wanted


@pytest.mark.parametrize("dtype", [np.int64, object])
@pytest.mark.parametrize("places", [15, 1, 0, -1, -45, -63, -64, -65, -128, -(1 << 17)])
def test_a_shift_is_a_floor_however_far_it_goes(places, dtype):
    values = extremes(MACHINE_PREC)
    wanted = [x << places if places >= 0 else x >> -places for x in values]
    assert shifted(np.array(values, dtype), places).tolist() == wanted
