import dataclasses
import functools
import json
import re

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import constructive as cn
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.formula import vectors
from constructive.plot import plot
from constructive.plot.figure import draw

pytestmark = pytest.mark.filterwarnings("error")

SPIKE = "x^2 + 0.5*exp(-(1e7*(x - 0.3))^2)"
DISC = {"domain": {"x": (-1, 1), "y": (-1, 1)}, "where": "x^2 + y^2 <= 1"}


@functools.cache
def square():
    return cn.approximate("x^2", 0.01)


def zero(inputs, outputs=()):
    return cn.Network(np.zeros((0, inputs)), [], np.zeros((*outputs, 0)), np.zeros(outputs))


def drawn(subject, **options):
    """The axes, after checking that each is labelled and that nothing leaves the page."""
    axes = draw(subject, None, Figure, **options)
    figure = axes[0].figure
    figure.draw_without_rendering()
    assert all(ax.get_xlabel() and ax.get_ylabel() and ax.get_title() for ax in axes)
    used, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert min(used.x0, used.y0, width - used.x1, height - used.y1) > -0.02
    return axes


def heading(axes):
    return axes[0].figure.get_suptitle().replace("\n", " ")


def artist(ax, start):
    found = [handle for handle, text in zip(*ax.get_legend_handles_labels(), strict=True) if text.startswith(start)]
    return found[0] if found else None


def test_one_variable_shows_the_function_the_network_and_each_step():
    cert = cn.approximate("sin(2*pi*x)", 0.2, method="staircase")
    values, neurons, _ = axes = drawn(cert)
    assert heading(axes).startswith("Proved: |G − f| < ε = 0.2 everywhere f = sin(2*pi*x), for x in [0, 1]")
    x, f = artist(values, "f").get_data()
    np.testing.assert_allclose(f, np.sin(2 * np.pi * x), atol=1e-12)
    np.testing.assert_allclose(artist(values, "G").get_ydata(), cert(x), atol=1e-12)
    assert len(neurons.lines) == cert.network.neurons
    total = sum(line.get_ydata() for line in neurons.lines)
    np.testing.assert_allclose(total, cert(neurons.lines[0].get_xdata()) - cert(0), atol=1e-12)


@pytest.mark.parametrize("f", ["sqrt(x)", "abs(x - 1/3)", "abs(x - y)", "x*y + z"])
def test_the_band_holds_the_error_and_stays_under_eps(f):
    cert = cn.approximate(f, 0.05)
    [ax] = drawn(cert, panels="error", variables="x")
    [outline] = artist(ax, "proved").get_paths()
    points = artist(ax, "error").get_xydata()[1:-1]
    points = points[~np.isin(points[:, 0], outline.vertices[:, 0])]
    assert outline.contains_points(points * [1, 1 - 1e-9]).all()
    assert np.abs(outline.vertices[:, 1]).max() < 0.05


def test_the_band_stops_where_the_domain_does():
    error = drawn(cn.approximate("abs(x)", 0.05, {"x": (-1, 1)}, where="x^2 >= 0.04", method="rbf"))[2]
    x = np.concatenate([path.vertices[:, 0] for path in artist(error, "proved").get_paths()])
    assert 0.2 <= np.abs(x).min() < 0.21


def test_a_long_staircase_shows_some_steps_and_says_so():
    cert = cn.approximate("x", 4e-4, method="staircase")
    neurons = drawn(cert)[1]
    assert neurons.get_title() == f"{len(neurons.lines)} of {cert.network.neurons:,} neurons, a curve for each"
    assert len(neurons.lines) < 100 < 1000 < cert.network.neurons


def test_a_refuted_claim_shows_its_witness_and_a_spike_thinner_than_a_pixel():
    verdict = cn.verify(SPIKE, square(), 0.01)
    values, _, error = axes = drawn(verdict)
    assert heading(axes).startswith("Refuted")
    [[x, y]] = artist(error, "witness").get_xydata()
    assert (x,) == verdict.witness and y <= -0.01
    assert np.interp(x, *artist(values, "f").get_data()) > 0.09 + 0.005
    assert artist(error, "proved") is None


def test_a_false_certificate_from_a_file_is_not_drawn_as_proved(tmp_path):
    square().save(path := tmp_path / "square.json")
    assert heading(drawn(cn.load(path))).startswith("Proved")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"function": SPIKE}))
    axes = drawn(cn.load(path))
    assert heading(axes).startswith("Refuted")
    assert artist(axes[2], "witness") and not artist(axes[2], "proved")


def test_what_is_undecided_is_not_drawn_as_proved():
    for axes, start in [
        (drawn(square(), timeout=1e-9), "Claimed, but not proved here"),
        (drawn(cn.verify("x^2", square(), 0.01, timeout=1e-9)), "Undecided, with ε = 0.01"),
        (drawn(cn.verify("x^2", square(), timeout=1e-9)), "Undecided: "),
    ]:
        assert heading(axes).startswith(start)
        assert artist(axes[2], "error") and not artist(axes[2], "proved")


def test_the_checkers_verdicts_are_drawn():
    assert artist(drawn(square().check())[2], "proved")
    boastful = cn.Certificate(dataclasses.replace(square().claim, bound=(1e-9,)))
    assert heading(drawn(boastful.check())).startswith("Refuted")


def test_two_variables_show_maps_with_the_first_variable_across():
    axes = drawn(cn.verify("x + 0*y", zero(2), 3.5, {"x": (2, 3), "y": (0, 1)}))
    assert len(axes) == 6 and (axes[0].get_xlabel(), axes[0].get_ylabel()) == ("x", "y")
    f, g, error = (ax.collections[0].get_array() for ax in axes[:3])
    assert (f[:, 0] == 2).all() and (f[:, -1] == 3).all() and not g.any() and (error == -f).all()
    cells = axes[4].collections[0]
    assert sum(np.ptp(path.vertices, axis=0).prod() for path in cells.get_paths()) == pytest.approx(1)
    assert 3 / 3.5 <= cells.get_array().max() < 1


def test_a_neurons_line_is_where_its_argument_is_zero():
    network = cn.Network([[1, 2], [-3, 0.5], [0, 0]], [-3, 4, 1], [1, 1, 1])
    [ax] = drawn(cn.verify("0", network, 4, {"x": (1, 2), "y": (-1, 3)}), panels="neurons")
    lines = ax.collections[0].get_segments()
    assert len(lines) == 2
    for k, line in enumerate(lines):
        np.testing.assert_allclose(network.arguments(line)[k], 0, atol=1e-12)


def test_gaussians_with_two_outputs_on_a_disc():
    cert = cn.approximate(["exp(-x^2 - y^2)", "x"], [0.05, 0.1], method="rbf", **DISC)
    axes = drawn(cert)
    assert len(axes) == 9 and "ε = 0.05, 0.1" in heading(axes)
    assert np.ma.getmaskarray(axes[0].collections[0].get_array()).mean() == pytest.approx(1 - np.pi / 4, abs=0.02)
    np.testing.assert_array_equal(axes[6].lines[-1].get_xydata(), cert.network.centres)


def test_more_variables_show_slices_through_the_worst_point():
    axes = drawn(cn.verify("x*(1 - y)*sin(pi*z)", zero(3), 1.1))
    assert [ax.get_xlabel() for ax in axes] == list("xyzxyz")
    place = re.search(r"worst point found, \((.*)\)", heading(axes))[1]
    assert [float(x) for x in place.split(",")] == pytest.approx([1, 0, 0.5], abs=0.01)


def test_among_many_outputs_the_refuted_one_is_shown():
    verdict = cn.verify([*["0"] * 7, "x"], zero(1, (8,)), 0.5)
    axes = drawn(verdict, panels="error")
    assert "4 of 8 outputs" in heading(axes) and axes[-1].get_ylabel() == "G[7] − f[7]"
    assert [ax.get_ylabel() for ax in drawn(verdict, panels="error", outputs=2)] == ["G[2] − f[2]"]


@pytest.mark.parametrize(
    ("f", "eps", "options", "count"),
    [
        ("x", 2, {"domain": {"x": (1, 1)}}, 3),
        ("x*y", 9, {"domain": {"x": (2, 2), "y": (0, 1)}}, 3),
        ("0", 1e-300, {"domain": {"x": (0, 1)}}, 3),
        ("x", 1e300, {"domain": {"x": (-1e299, 1e299)}}, 3),
        ("x", 2, {"domain": {"x": (1, "1 + 1e-15")}}, 3),
        ("exp(x)", 1, {"domain": {"x": (0, 1000)}}, 3),
        ("sin(x)/x", 2, {"domain": {"x": (-1, 1)}}, 3),
        ("x", 2, {**DISC, "where": ["x <= y", "y <= x"]}, 6),
        ("0", 1, {"domain": {f"x{j}": (0, 1) for j in range(12)}}, 16),
        ("x" + " + x" * 400, 1, {"domain": {"x": (0, 1)}}, 3),
        ("long_" * 30, 2, {"domain": {"long_" * 30: (0, 1)}}, 3),
    ],
    ids=lambda value: str(value)[:12],
)
def test_odd_problems_are_drawn(f, eps, options, count):
    assert len(drawn(cn.verify(f, zero(len(options["domain"])), eps, **options))) == count


def test_a_users_text_is_never_typeset():
    problem = dataclasses.replace(square().problem, function="$\\frac{$ 50% \x1b[2J <b>")
    cert = cn.Certificate(dataclasses.replace(square().claim, problem=problem))
    assert "$\\frac{$ 50% \\x1b[2J <b>" in heading(drawn(cert))


def test_the_callers_axes_are_used_and_returned():
    figure = Figure()
    given = figure.subplots(2, 2).ravel()
    assert list(square().plot(given[:3])) == list(given[:3])
    assert list(plot(square(), ax=given[3])) == [given[3]] and given[3].get_title() == "Error"
    assert len(figure.axes) == 4 and not figure.get_suptitle()


def test_without_axes_pyplot_gets_a_figure_and_keeps_its_settings():
    backend, settings = matplotlib.get_backend(), matplotlib.rcParams.copy()
    figure = square().plot()[0].figure
    assert pyplot.fignum_exists(figure.number)
    pyplot.close(figure)
    assert (matplotlib.get_backend(), matplotlib.rcParams) == (backend, settings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ax": Figure().subplots(2)}, "needs 3 axes"),
        ({"ax": "picture.png"}, "use save"),
        ({"panels": "eror"}, "panels must be among"),
        ({"panels": "cells"}, "cannot be drawn"),
        ({"outputs": 1}, "outputs must be among 0"),
        ({"variables": ["y"]}, "variables must be among x"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(cn.InputError, match=message):
        plot(square(), **options)


def test_a_bare_network_is_refused_with_the_way_forward():
    with pytest.raises(cn.InputError, match="verify"):
        plot(square().network)


def two_layers(inputs):
    """relu(relu(x₁ − ¼) + relu(xₙ − ½) − ⅛), doubled."""
    first = vectors.affine(vectors.stack(placeholders(inputs)), np.eye(inputs)[[0, -1]], [-0.25, -0.5])
    second = vectors.affine(vectors.activated(first, "relu"), [[1, 1]], [-0.125])
    return DeepNetwork(vectors.affine(vectors.activated(second, "relu"), [[2]], [0]), inputs)


def test_a_deep_network_in_one_variable_shows_its_last_layer():
    cert = cn.verify("2*x^2", two_layers(1), 0.5).certificate
    _, neurons, error = axes = drawn(cert)
    assert heading(axes).startswith("Proved") and artist(error, "proved")
    assert neurons.get_title() == "Last hidden layer: 1 neuron"
    ((x, values),) = (line.get_data() for line in neurons.lines)
    np.testing.assert_allclose(2 * values, cert(x), atol=1e-12)


def test_a_deep_network_in_two_variables_shows_where_each_argument_is_zero():
    neurons = drawn(cn.verify("x*y", two_layers(2), 2), panels="neurons")[0]
    first, second, bent = (curve.get_paths()[0].vertices.T for curve in neurons.collections)
    np.testing.assert_allclose(first[0], 0.25)
    np.testing.assert_allclose(second[1], 0.5)
    np.testing.assert_allclose(np.maximum(bent[0] - 0.25, 0) + np.maximum(bent[1] - 0.5, 0), 0.125, atol=0.003)


@pytest.mark.parametrize("f", ["x", "x + y", "x + y + z"])
def test_a_deep_network_without_neurons_is_drawn(f):
    inputs = f.count("+") + 1
    network = DeepNetwork(vectors.affine(vectors.stack(placeholders(inputs)), [[1] * inputs], [0]), inputs)
    assert heading(drawn(cn.verify(f, network, 0.1))).startswith("Proved")


def test_a_slice_along_which_f_is_flat_does_not_magnify_the_error():
    verdict = cn.verify("x*y + z", cn.approximate("x*y + z + 0.004*(1 - x)*y", 1e-3), 0.01)
    for ax in drawn(verdict, panels="values"):
        gap = np.abs(artist(ax, "f").get_ydata() - artist(ax, "G").get_ydata()).max()
        assert gap < 0.02 * np.ptp(ax.get_ylim())


def test_the_axes_are_a_flat_array_that_a_notebook_does_not_print():
    formatters = pytest.importorskip("IPython.core.formatters")
    axes = square().plot()
    pyplot.close(axes[0].figure)
    assert isinstance(axes, np.ndarray) and axes.shape == (3,) and "Axes" in repr(axes)
    assert formatters.DisplayFormatter().format(axes) == ({}, {})
