import json

import numpy as np
import pytest
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

import constructive as cn
from constructive.plot.figure import draw


def drawn(subject, **options):
    """The axes and the heading."""
    axes = draw(subject, None, Figure, **options)
    axes[0].figure.draw_without_rendering()
    return axes, axes[0].figure.get_suptitle().replace("\n", " ")


def line(ax, start):
    (found,) = (line for line in ax.lines if line.get_label().startswith(start))
    return found.get_data()


@pytest.mark.parametrize("claim", ["diff(V, x) > 0.1", "0.1 < diff(V, x)"])
def test_the_margin_is_the_larger_side_less_the_smaller_and_blank_outside_where(claim):
    networks = {"V": cn.Network([[2.0]], [0.0], [1.0], activation="tanh")}
    (ax,), heading = drawn(cn.prove(claim, {"x": (-1, 1)}, where="x >= -0.5", networks=networks))
    x, margin = line(ax, "margin")
    np.testing.assert_allclose(margin, np.where(x >= -0.5, 2 / np.cosh(2 * x) ** 2 - 0.1, np.nan), atol=1e-12)
    assert heading.startswith("Proved") and claim in heading
    assert line(ax, "tightest")[0] == pytest.approx(1, abs=1e-3)


def test_a_map_and_its_slices_pass_through_the_witness():
    verdict = cn.prove("x + 2*y^2 < 1.5", where="x + y <= 1")
    (plane, along_x, along_y), heading = drawn(verdict)
    assert heading.startswith("Refuted")
    (mesh,) = plane.findobj(QuadMesh)[:1]
    colours = mesh.get_array()
    x, y = np.meshgrid(*[np.linspace(0, 1, len(colours))] * 2)
    assert colours.mask[x + y > 1.001].all() and not colours.mask[x + y < 0.999].any()
    np.testing.assert_allclose(colours.compressed(), (1.5 - x - 2 * y**2)[~colours.mask], atol=1e-12)
    x, y = verdict.witness
    np.testing.assert_allclose(np.ravel(line(plane, "witness")), [x, y])
    np.testing.assert_allclose(np.ravel(line(along_x, "witness")), [x, 1.5 - x - 2 * y**2])
    np.testing.assert_allclose(np.ravel(line(along_y, "witness")), [y, 1.5 - x - 2 * y**2])


def test_a_failure_too_thin_for_a_grid_is_drawn():
    (ax,), _ = drawn(cn.prove("exp(-1e14*(x - 0.61803)^2) < 0.5"))
    assert line(ax, "margin")[1].min() <= 0


def test_a_false_certificate_is_not_called_proved(tmp_path):
    (tmp_path / "false.json").write_text(json.dumps({"format": 2, "claim": "x < 0.5", "domain": {"x": ["0", "1"]}}))
    assert drawn(cn.load(tmp_path / "false.json"))[1].startswith("Refuted")
    assert drawn(cn.prove("x^2 >= 0", {"x": (-1, 1)}, where="x <= 0.5").certificate)[1].startswith("Proved")


def test_the_comparison_that_fails_is_never_left_out():
    verdict = cn.prove([*(f"x + y*z < {k}" for k in range(3, 9)), "x + y*z < 1"])
    axes, heading = drawn(verdict, variables="z")
    assert "(4 of 7 comparisons)" in heading and axes[-1].get_title() == "x + y*z < 1"
    assert [ax.get_xlabel() for ax in drawn(verdict, outputs=0)[0]] == ["x", "y", "z"]
    with pytest.raises(cn.InputError, match="only a margin"):
        drawn(verdict, panels="neurons")
