import math
from fractions import Fraction

import pytest
from hypothesis import strategies as st

import constructive as cn
from constructive.api.enclosure import Enclosure
from constructive.theory import Finding, Law, at_most, equal, run_laws

WHOLE = st.tuples(st.integers(0, 1000))


@pytest.mark.parametrize(
    ("left", "right", "ordered", "same"),
    [
        (1, 2, "proved", "violated"),
        (2, 1, "violated", "violated"),
        (Fraction(1, 3), Fraction(1, 3), "proved", "proved"),
        (0.1 + 0.2, 0.3, "supported", "supported"),
        (Enclosure(1, 1 + 1e-9), Enclosure(1 - 1e-9, 1), "supported", "supported"),
        (Enclosure(1, 2), Enclosure(0, 1), "undecided", "undecided"),
    ],
)
def test_only_separate_enclosures_violate(left, right, ordered, same):
    assert (at_most(left, right).status, equal(left, right).status) == (ordered, same)


def test_a_counterexample_is_shrunk_and_every_draw_is_counted():
    report = Law("small", "n ≤ 16", WHOLE, lambda n: at_most(n, 16)).run(50)
    assert (report.status, report.counterexample, report.examples) == ("failed", (17,), 50)
    assert report.evidence == "17 > 16" and not report.as_expected


def out_of_time(n):
    if n > 3:
        raise cn.NotReached("the time ran out")
    return Finding("proved")


@pytest.mark.parametrize("judge", [out_of_time, lambda n: at_most(Enclosure(0, 2), 1), lambda n: equal(math.nan, 0)])
def test_a_run_made_mostly_of_undecided_draws_does_not_pass(judge):
    report = Law("vague", "", WHOLE, judge).run(50)
    assert report.status == "undecided" and report.undecided > 25 and report.evidence in str(report)


def test_a_run_without_draws_does_not_pass():
    assert Law("empty", "", WHOLE.filter(lambda case: False), lambda n: equal(n, n)).run(5).status == "undecided"


def test_the_seed_fixes_the_draws():
    def draws(seed):
        seen = []
        Law("any", "", WHOLE, lambda n: seen.append(n) or Finding("proved")).run(20, seed)
        return seen

    assert draws(1) == draws(1) != draws(2)


def test_reports_show_text_as_text_and_have_no_truth_value():
    reports = run_laws([Law("<b>", "", WHOLE, lambda n: at_most(0, n))], 5)
    assert "passed" in repr(reports) and "&lt;b&gt;" in reports._repr_html_()
    with pytest.raises(TypeError):
        bool(reports[0])


def test_bad_input():
    with pytest.raises(cn.InputError, match="examples"):
        Law("", "", WHOLE, equal).run(0)
    with pytest.raises(cn.InputError, match="Finding"):
        Law("", "", WHOLE, lambda n: True).run(1)
