import pytest
from matplotlib.figure import Figure

import constructive as cn
from constructive.plot import convergence
from constructive.theory import neurons_needed


def test_each_name_gets_a_line_of_neurons_against_eps():
    steps = neurons_needed("x", [0.1, 0.02, 1e-30], method="staircase")
    compact = [cn.approximate("x^2", 0.1)]
    ax = Figure().add_subplot()
    assert convergence({"_steps $\\frac{$": steps, "compact": compact}, ax) is ax
    ax.figure.draw_without_rendering()
    assert ax.lines[0].get_xydata().tolist() == [[0.02, steps[1].neurons], [0.1, steps[0].neurons]]
    assert ax.lines[1].get_xydata().tolist() == [[0.1, compact[0].network.neurons]]
    assert [text.get_text() for text in ax.get_legend().texts] == ["_steps $\\frac{$ (1 not reached)", "compact"]


@pytest.mark.parametrize("series", [{}, [], {"a": 1}, {"a": [1]}])
def test_anything_but_named_certificates_is_refused(series):
    with pytest.raises(cn.InputError, match="certificates"):
        convergence(series)
