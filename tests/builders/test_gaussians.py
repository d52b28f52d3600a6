import numpy as np
import pytest

import constructive as cn
from constructive.builders.gaussians import own_gaussians
from constructive.builders.samples import spread
from constructive.claims.problem import Problem


def found_in(f):
    problem = Problem.of(f, {"x": (0, 4), "y": (-1, 1)})
    with np.errstate(all="ignore"):
        return own_gaussians(problem, spread(problem.domain, 256))


@pytest.mark.parametrize(
    ("f", "centre", "slopes"),
    [
        ("1 - 3*exp(-2*(x - 1)^2 - (y + 0.5)^2/8)", [1, -0.5], [2, 0.5]),
        ("exp(-5e5*(x - 3)^2)*exp(y - y^2/2)", [3, 1], [1000, 1]),  # it underflows nearly everywhere
        ("1/exp(x^2/2 + 2*y^2)", [0, 0], [1, 2]),
    ],
)
def test_a_gaussian_is_read_however_it_is_written(f, centre, slopes):
    found = found_in(f)
    assert found.are_all
    assert np.vstack([found.centres, found.slopes]) == pytest.approx(np.array([centre, slopes]), abs=1e-6)


def test_other_terms_are_left_out():
    found = found_in("exp(-x^2) + exp(-(x - y)^2) + exp(x^2 - y^2) + exp(y - x^2) + x*y")
    assert not found.are_all
    assert found.slopes == pytest.approx(np.array([[2**0.5, 0]]))


def test_a_sum_of_gaussians_in_many_variables_gets_just_those_units():
    rng = np.random.default_rng(0)
    exponents = [" + ".join(f"{rng.integers(1, 18)}*({x} - {rng.random():.2f})^2" for x in "abcduv") for _ in range(3)]
    cert = cn.approximate(" - 2*".join(f"exp(-({q}))" for q in exponents), 1e-2, method="rbf", timeout=None)
    assert cert.network.neurons == 3
    assert cert.check().status == "proved"
