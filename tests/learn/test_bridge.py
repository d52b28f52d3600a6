import numpy as np
import pytest

from constructive import InputError, NotReached
from constructive.learn import study

SMALL = {"samples": 60, "n_centres": 12, "widths": ["auto"], "trials": 3}


def test_the_proved_error_encloses_a_dense_search_in_the_users_units():
    found = study("sin(t/100)", {"t": (300, 900)}, noise=0.01, **SMALL)
    t = np.linspace(300, 900, 20_001)
    largest = np.abs(found.selection.model.predict(t[:, None]) - np.sin(t / 100)).max()
    assert found.verdict.status == "proved"
    assert 0.99 * found.verdict.upper < largest <= found.verdict.upper
    assert found.selection.mse == pytest.approx(1e-4, rel=0.7)
    assert "mean squared error" in str(found)
    assert "worst-case error" in found._repr_html_()


def test_the_proof_sees_a_spike_that_cross_validation_misses():
    found = study("x^2 + exp(-1e9*(x - 0.3)^2)", **SMALL)
    assert found.selection.mse < 1e-6
    assert found.verdict.lower > 0.99


def test_several_outputs_on_a_disc():
    found = study(["x*y", "x + y"], {"x": (-1, 1), "y": (-1, 1)}, where="x^2 + y^2 <= 1", **SMALL)
    assert (np.square(found.X).sum(axis=1) <= 1).all()
    assert found.y.shape == (60, 2)
    assert (found.verdict.upper < 0.05).all()


def test_an_undefined_function_and_a_set_too_thin_to_sample():
    with pytest.raises(InputError, match="log"):
        study("log(x - 0.5)")
    with pytest.raises(NotReached, match="smaller box"):
        study("x", where="x <= 1e-12")
