import numpy as np
import pytest

from constructive.builders.marquardt import Data, Fit
from constructive.builders.minimax import newton, norm, thinned, worst
from constructive.builders.units import Sigmoids, homogeneous

X = np.linspace(-1, 1, 1001)
LINE = Sigmoids(lambda z: z, lambda z, _: np.ones_like(z))


def line_through(values, shared):
    points, shape, penalty = homogeneous(X[:, None]), np.array([[1.0, 0.0]]), np.array([1e-12])
    fit = Fit(LINE, shape, Data(points, values, np.ones((1, len(X)))), penalty)
    for power in np.repeat(np.geomspace(3, 128, 12), 5):
        fit = Fit(LINE, shape, newton(points, values, fit.errors, power, shared), penalty)
    return fit


@pytest.mark.parametrize("shared", [False, True])
def test_newton_steps_approach_the_least_largest_error(shared):
    # The best lines for x² and x³ err by 1/2 and 1/4; least squares errs by 2/3 and 2/5.
    assert worst(line_through(np.array([X**2, X**3]), shared)) == pytest.approx(0.5, rel=0.03)


def test_a_thinned_model_has_few_points_and_nearly_the_same_solution():
    fit = line_through(np.array([np.exp(X)]), False)
    model = thinned(fit)
    assert model.hidden.size < 0.5 * fit.hidden.size
    assert model.coefficients == pytest.approx(fit.coefficients, rel=1e-4)


def test_high_norms_neither_overflow_nor_vanish():
    for size in (1e-200, 1e200):
        assert norm(np.array([size, -size]), 64) / size == pytest.approx(1)
