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


def test_a_proof_on_all_cores_is_the_same_every_time(monkeypatch):
    monkeypatch.setattr("constructive.prover.driver._QUOTA", 1e-3)
    monkeypatch.setattr("constructive.runtime.pool.cores", lambda: 2)
    f = "sin(9*x)"
    network = cn.approximate(f, 2e-3, method="staircase").network
    first, second = (cn.verify(f, network, 2e-3) for _ in range(2))
    assert first.status == "proved"
    assert (first.lower, first.upper) == (second.lower, second.upper)
    assert cn.verify(f + " + 0.01*exp(-1e14*(x - 0.3)^2)", network, 2e-3).status == "refuted"
