import math
from functools import partial

import pytest
from hypothesis import strategies as st

from constructive.theory import metric_laws, run_laws, sup_distance
from constructive.theory.strategies import formulas, networks


def failures(distance, points, *domain, examples=40):
    reports = run_laws(metric_laws(distance, points, *domain), examples)
    assert all(report.status != "undecided" for report in reports)
    return {report.law.name: report.counterexample for report in reports if report.status == "failed"}


@pytest.mark.parametrize(
    ("distance", "broken"),
    [
        (lambda a, b: abs(a - b), set()),
        (lambda a, b: abs(a / 10 - b / 10), set()),
        (lambda a, b: abs(a - b) + 1, {"reflexivity"}),
        (lambda a, b: abs(a // 10 - b // 10), {"positivity"}),
        (lambda a, b: max(a - b, 2 * (b - a)), {"symmetry"}),
        (lambda a, b: (a - b) ** 2, {"triangle"}),
        (lambda a, b: a - b, {"positivity", "symmetry"}),
    ],
)
def test_each_axiom_catches_the_distance_that_breaks_it(distance, broken):
    assert failures(distance, st.integers(-20, 20)).keys() == broken


def test_points_of_the_plane():
    assert not failures(math.dist, st.tuples(st.integers(-9, 9), st.integers(-9, 9)))


def test_formulas_and_networks_together():
    assert not failures(sup_distance, formulas(terms=1) | networks(), examples=15)


def test_two_texts_for_one_function_are_no_counterexample():
    points = st.sampled_from(["abs(x)", "-x"])
    exact = lambda f, g, domain=None: 0  # noqa: E731
    assert not failures(exact, points, {"x": (-1, 0)})
    assert list(failures(exact, points, {"x": (-1, 1)})) == ["positivity"]


def test_a_distance_that_is_too_coarse_decides_nothing():
    coarse = partial(sup_distance, rtol=0.3, atol=0.3)
    points = st.integers(20, 200).map(lambda k: f"sin({k}*x)*x")
    assert metric_laws(coarse, points)[2].run(10).status == "undecided"


def test_a_violation_names_its_sides():
    *_, triangle = metric_laws(lambda a, b: (a - b) ** 2, st.integers())
    assert triangle.judge(0, 1, 2).evidence == "d(f, h) = 4 > d(f, g) + d(g, h) = 2"
