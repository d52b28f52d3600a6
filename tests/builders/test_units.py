import numpy as np
import pytest
from scipy.special import expit

from constructive.builders.units import Gaussians, Sigmoids, homogeneous
from constructive.claims.network import RBFNetwork

KINDS = [Sigmoids(expit, lambda _, value: value * (1 - value)), Gaussians()]


@pytest.mark.parametrize("units", KINDS)
def test_slopes_are_the_derivatives_along_a_step(units):
    rng = np.random.default_rng(0)
    shape = units.placed(rng.uniform(-1, 1, (4, 3)), 3 * rng.standard_normal((4, 3)))
    points, step = homogeneous(rng.uniform(-1, 1, (50, 3))), rng.standard_normal(shape.shape)
    ahead, behind = (units.values(units.moved(shape, h * step), points) for h in (1e-6, -1e-6))
    slopes = units.slopes(shape, points, units.values(shape, points))
    assert np.einsum("ijk,ij->ik", slopes, step) == pytest.approx((ahead - behind) / 2e-6, abs=1e-7)


@pytest.mark.parametrize("units", KINDS)
def test_points_near_a_steep_unit_are_where_it_varies(units):
    rng = np.random.default_rng(0)
    shape = units.placed(np.array([[0.3, -0.2]]), np.array([[1e6, -3e6]]))
    near = units.near(np.repeat(shape, 200, axis=0), rng.uniform(-1, 1, (200, 2)), rng)
    values = units.values(shape, homogeneous(near))
    assert np.mean((values > 0.01) & (values < 0.99)) > 0.7


def test_gaussians_are_those_of_the_network_even_when_flat():
    units, points = Gaussians(), np.random.default_rng(0).uniform(-1, 1, (50, 2))
    shape = np.array([[2.0, 1.0, -3.0, 0.5], [0.0, 0.7, 1.0, 0.0]])
    network = RBFNetwork(*units.centres_and_widths(shape), [1, 1])
    assert units.values(shape, homogeneous(points)) == pytest.approx(network.hidden(points), abs=1e-11)
