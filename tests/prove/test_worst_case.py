import constructive as cn


def test_the_worst_error_of_a_long_staircase_is_enclosed_narrowly():
    f = "exp(-x/2)*cos(3*x)"
    verdict = cn.verify(f, cn.approximate(f, 2e-4, {"x": (0, 4)}, method="staircase"))
    assert verdict.status == "proved"
    assert verdict.lower <= verdict.upper <= 1.0011 * verdict.lower


def test_each_output_is_enclosed_on_its_own_scale():
    f = ["1e-6*sin(3x)*y", "1e3*exp(x*y)"]
    verdict = cn.verify(f, cn.approximate(f, [1e-9, 1]))
    assert (verdict.upper <= 1.0011 * verdict.lower).all()
