"""What a build says when it fails."""

import re
from dataclasses import replace

import numpy as np
import pytest

import constructive as cn
from constructive.builders import last_resort, loop
from constructive.builders.refine import Refiner
from constructive.builders.search import UnitSearch
from constructive.errors import NotReached, OutOfTime
from constructive.prover import certify, maximise

pytestmark = pytest.mark.usefixtures("counted_clock")


def failure(f, eps, timeout=0.4, **options):
    with pytest.raises(NotReached) as caught:
        cn.approximate(f, eps, timeout=timeout, **options)
    return caught.value


def test_a_fit_that_runs_out_gives_its_sampled_error_and_suggests_two_layers():
    error = failure("sin(9*x*y)", 1e-6)
    found = re.search(r"while fitting\. The best fit, with \d+ neurons, has a sampled error of (\S+) \(", str(error))
    assert isinstance(error, OutOfTime)
    assert float(found[1]) <= error.bound[0] < 1.2 * float(found[1])
    assert str(error).endswith(". Try layers=2")


@pytest.mark.parametrize(
    ("f", "options", "ending"),
    [
        ("exp(-90*(x - 0.3)^2 - 70*y^2) + exp(-50*(x - 1)^2 - 60*(y - 1)^2)", {}, 'Try method="rbf", since .*'),
        ("sin(9*a*b) + sin(9*c*d) + h^3", {"layers": 2}, "Try layers=1 .* take sums and ridges apart"),
        ("sin(9*x*y)", {"layers": 2}, r"Raise the timeout, or else eps to about \S+"),
        ("sin(9*x*y) + z^2", {}, r"while fitting \(part 2 of 2, sin\(9\*x\*y\)\)\. .* Try layers=2"),
    ],
)
def test_the_remedy_suits_f_and_the_options(f, options, ending):
    assert re.search(ending + "$", str(failure(f, 1e-6, 0.5, **options)))


def test_a_proof_that_runs_out_is_told_from_a_fit(monkeypatch):
    def endless(problem, network, eps, arithmetic, deadline, **options):
        while not deadline.passed:
            pass
        return certify(problem, network, eps, arithmetic, deadline, **options)

    monkeypatch.setattr(loop, "certify", endless)
    monkeypatch.setattr(last_resort, "claim_of", lambda *_: None)
    assert re.search(r"while proving\. .*\(0\.\d+ times eps\).* Raise the timeout$", str(failure("x*y", 1e-2, 2)))


def test_a_network_too_large_to_bound_keeps_the_bound_of_an_earlier_one(monkeypatch):
    calls = []

    def first_is_hopeless(*arguments, **options):
        calls.append(attempt := maximise(*arguments, **options))
        vague = replace(attempt.outcome, status="undecided", upper=(100.0,))
        return replace(attempt, outcome=vague) if len(calls) == 1 else attempt

    monkeypatch.setattr(last_resort, "maximise", first_is_hopeless)
    assert failure("sin(9*x*y)", 1e-9, 0.5).bound[0] < 0.5


def test_endless_pruning_leaves_time_for_the_proof(monkeypatch):
    def endless(search, *arguments):
        while True:
            search.refiner.charge(0, 0, 0)

    monkeypatch.setattr(UnitSearch, "_without", endless)
    deadlines = []
    monkeypatch.setattr(loop, "certify", lambda *a, **options: deadlines.append(a[4].left) or certify(*a, **options))
    assert np.all(cn.approximate("x*y", 1e-3, timeout=4).bound < 1e-3)
    assert deadlines[0] > 2


@pytest.mark.parametrize(
    ("f", "eps", "domain", "most"),
    [
        ("sin(x)", 2e-4, {"x": (0, 60)}, 110),
        ("sin(x)", 3e-4, {"x": (1000, 1010)}, 40),
        ("sin(x*y)", 2e-5, {"x": (10, 11), "y": (0, 0.5)}, 120),
    ],
)
def test_the_search_ends_soon_after_rounding_has_filled_eps(monkeypatch, f, eps, domain, most):
    sizes, notice = [], Refiner.notice
    monkeypatch.setattr(Refiner, "notice", lambda self, fit: sizes.append(len(fit)) or notice(self, fit))
    monkeypatch.setattr("constructive.builders.staircase.staircases", None)  # No staircase is even begun.
    with pytest.raises(cn.NotReached, match=r'rounding in float32 leaves no room.*Use precision="float64"$'):
        cn.approximate(f, eps, domain, precision="float32")
    assert max(sizes) <= most


def test_many_turns_in_float32_start_from_steps_that_do_not_cancel(monkeypatch):
    monkeypatch.delattr("constructive.builders.search.UnitSearch.grown")
    assert cn.approximate("sin(x)", 1e-3, {"x": (0, 60)}, precision="float32").network.neurons < 40
