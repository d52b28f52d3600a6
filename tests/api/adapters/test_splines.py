import numpy as np
import pytest
from scipy import interpolate

import constructive as cn
from constructive.api.adapters import problem_of

KNOTS = np.array([0.1, 0.4, 1, 1.5, 2.25, 3])
HEIGHTS = np.array([1, 0.2, -0.5, 0.25, 0.75, 1])
STEPS = interpolate.PPoly(HEIGHTS[None, :-1], KNOTS)
SPLINES = {
    "cubic": interpolate.CubicSpline(KNOTS, HEIGHTS),
    "pchip": interpolate.PchipInterpolator(KNOTS, HEIGHTS),
    "akima": interpolate.Akima1DInterpolator(KNOTS, HEIGHTS),
    "repeated knots": interpolate.PPoly.from_spline(interpolate.make_interp_spline(KNOTS, HEIGHTS, k=2)),
    "two outputs": interpolate.CubicSpline(KNOTS, np.column_stack([HEIGHTS, KNOTS**2])),
    "steps": STEPS,
    "periodic steps": interpolate.PPoly(STEPS.c, KNOTS, extrapolate="periodic"),
}


@pytest.mark.parametrize("name", SPLINES)
def test_a_spline_keeps_its_values_on_the_range_of_its_knots(name):
    problem, x = problem_of(SPLINES[name]), np.union1d(KNOTS[[0, -1]] if "periodic" in name else KNOTS, [0.2, 1.2, 2.9])
    assert problem.domain == {"x": ("0.1", "3")}
    np.testing.assert_allclose(problem.sample(x[:, None]), SPLINES[name](x).reshape(len(x), -1), atol=1e-14)


@pytest.mark.parametrize("ends", [(-1, 4), (0.4, 1.5), (1.1, 1.2)])
def test_it_takes_any_name_and_range(ends):
    x = np.linspace(*ends, 12)
    np.testing.assert_allclose(problem_of(STEPS, {"T": ends}).sample(x[:, None])[:, 0], STEPS(x))


def test_a_table_gets_a_surrogate_that_is_saved_and_checked(tmp_path):
    cn.approximate(SPLINES["pchip"], 0.01).save(tmp_path / "table.json")
    cert, x = cn.load(tmp_path / "table.json"), np.linspace(0.1, 3, 500)
    assert cert.check().status == "proved"
    assert np.abs(cert(x) - SPLINES["pchip"](x)).max() <= cert.bound


def test_a_cubic_spline_has_the_derivatives_of_its_pieces_until_they_jump():
    spline, domain = SPLINES["cubic"], {"x": (0.1, 3)}
    text = problem_of(spline).function
    top = cn.maximum(f"diff({text}, x, 2)", domain)
    assert top.upper == pytest.approx(spline(KNOTS, 2).max(), rel=1e-5)
    assert cn.sup_norm(f"diff({text}, x, 3)", domain).upper == pytest.approx(np.abs(spline(KNOTS, 3)).max(), rel=1e-5)
    with pytest.raises(cn.InputError, match="jumps by"):
        cn.sup_norm(f"diff({text}, x, 4)", domain)


@pytest.mark.parametrize(
    ("spline", "domain", "said"),
    [
        (SPLINES["akima"], {"x": (0, 3)}, r"within \[0.1, 3\]"),
        (SPLINES["cubic"], {"x": (1, 2), "y": (0, 1)}, "one variable"),
        (interpolate.make_interp_spline(KNOTS, HEIGHTS), None, "PPoly.from_spline"),
        (interpolate.UnivariateSpline(KNOTS, HEIGHTS), None, "splrep"),
        (interpolate.interp1d(KNOTS, HEIGHTS), {"x": (1, 2)}, "np.interp"),
        (interpolate.CubicSpline(KNOTS, HEIGHTS * 1j), None, "real"),
        (interpolate.PPoly(STEPS.c, KNOTS[::-1]), {"x": (1, 2)}, "decrease"),
        (interpolate.PPoly(np.ones((1, 5001)), np.arange(5002.0)), None, "limit of 5,000"),
    ],
)
def test_what_cannot_be_used_is_refused_with_the_reason(spline, domain, said):
    with pytest.raises(cn.InputError, match=said):
        problem_of(spline, domain)
