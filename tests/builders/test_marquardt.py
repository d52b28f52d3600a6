import numpy as np
import pytest

from constructive.builders.marquardt import Data, Fit, improve
from constructive.builders.units import Gaussians, homogeneous

UNITS = Gaussians()


def example(groups, count=5):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (200, 2))
    data = Data(homogeneous(x), np.array([np.sin(3 * x[:, 0]), x.prod(axis=1)]), rng.uniform(1, 2, (groups, 200)))
    shape = UNITS.placed(rng.uniform(-1, 1, (count, 2)), rng.uniform(1, 2, (count, 2)))
    return Fit(UNITS, shape, data, np.full(count, 0.3))


@pytest.mark.parametrize("groups", [1, 2])
def test_coefficients_solve_the_penalised_problem(groups):
    fit, cost = example(groups), 0
    for k, values in enumerate(fit.data.values):
        roots = np.sqrt(fit.data.weights[k % groups])
        matrix = np.vstack([np.vstack([fit.hidden, np.ones(200)]).T * roots[:, None], 0.3 * np.eye(5, 6)])
        solution, rest, *_ = np.linalg.lstsq(matrix, np.append(values * roots, np.zeros(5)))
        assert np.append(fit.coefficients[k], fit.offsets[k]) == pytest.approx(solution)
        cost += rest[0]
    assert fit.cost == pytest.approx(cost)


@pytest.mark.parametrize("groups", [1, 2])
def test_gains_and_losses_are_the_changes_in_cost(groups):
    fit = example(groups)
    fewer = Fit(UNITS, fit.shape[1:], fit.data, fit.penalty[1:])
    assert fit.losses()[0] == pytest.approx(fewer.cost - fit.cost)
    assert fewer.gains(fit.hidden[:1], fit.penalty[:1])[0] == pytest.approx(fewer.cost - fit.cost)


@pytest.mark.parametrize("groups", [1, 2])
def test_the_descent_is_half_the_negated_gradient(groups):
    fit = example(groups)
    step = np.random.default_rng(1).standard_normal(fit.shape.shape)
    ahead, behind = (Fit(UNITS, UNITS.moved(fit.shape, h * step), fit.data, fit.penalty) for h in (1e-6, -1e-6))
    assert fit.linearised()[1] @ step.ravel() == pytest.approx((behind.cost - ahead.cost) / 4e-6, rel=1e-5)


def test_steps_recover_the_units_that_made_the_data():
    points = homogeneous(np.linspace(-1, 1, 100)[:, None])
    truth = UNITS.placed(np.array([[-0.4], [0.5]]), np.array([[5.0], [3.0]]))
    data = Data(points, np.array([[2.0, -1.0]]) @ UNITS.values(truth, points), np.ones((1, 100)))
    fit, damping = Fit(UNITS, truth + 0.5, data, np.full(2, 1e-12)), 1.0
    for _ in range(30):
        fit, damping = improve(fit, damping)
    assert fit.shape == pytest.approx(truth, abs=1e-8)


def test_no_step_is_taken_unless_it_is_safe():
    fit = example(1)
    assert improve(fit)[0].cost < fit.cost
    assert improve(fit, safe=lambda _: False)[0] is fit


def test_nearly_dependent_units_fit_to_full_precision():
    x = np.linspace(-1, 1, 300)
    shape = UNITS.placed(np.linspace(-3, 3, 40)[:, None], np.full((40, 1), 1.5))
    data = Data(homogeneous(x[:, None]), np.exp(x)[None], np.ones((1, 300)))
    assert np.abs(Fit(UNITS, shape, data, np.full(40, 1e-14)).errors).max() < 1e-12
