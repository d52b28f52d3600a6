import json

import pytest

from constructive.cli import main
from constructive.theory import standard_laws

LAWS = {law.name: law for law in standard_laws()}


@pytest.mark.parametrize("name", LAWS)
def test_true_laws_pass_and_false_ones_are_caught(name):
    law = LAWS[name]
    report = law.run(15 if law.expected == "passed" else 80)
    assert report.as_expected and report.undecided <= 0.05 * report.examples
    assert all(len(text) < 16 for text in report.arguments)


def constant(value):
    return lambda *arguments, **options: value


BROKEN_AXIOMS = {
    "reflexivity": constant(1),
    "positivity": constant(0),
    "symmetry": lambda f, g, **options: len(f),
    "triangle": lambda f, g, **options: (len(f) - len(g)) ** 2,
}
BROKEN = {
    f"{name}-{axiom}": {name.replace("-", "_"): distance}
    for name in ("sup", "rms", "inf", "mean-square")
    for axiom, distance in BROKEN_AXIOMS.items()
}
BROKEN |= {"inf-below-rms": {"inf": constant(100)}, "polynomials-separate": {"polynomials": "cos(k*x)"}}
BROKEN |= {name: {"sup": constant(0)} for name in ("rms-below-sup", "best-polynomial", "sines-stay-apart")}


@pytest.mark.parametrize("name", LAWS)
def test_something_broken_makes_each_law_fail(name):
    laws = standard_laws(**BROKEN.get(name, {"sup": constant(1)}))
    assert next(law for law in laws if law.name == name).run(40).status == "failed"


def run(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main(["laws", *words])
    return stop.value.code, capsys.readouterr()


def test_the_command_prints_counterexamples_and_leaves_no_files(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, output = run(capsys, "separate", "--examples", "60", "--seed", "3")
    assert code == 0 and "failed, as expected" in output.out and "(-1/50, 1/50)" in output.out
    assert not list(tmp_path.iterdir())


def test_the_command_exits_with_1_if_a_law_fails_unexpectedly(capsys, monkeypatch):
    monkeypatch.setattr("constructive.theory.standard_laws", lambda: standard_laws(sup=constant(1)))
    code, output = run(capsys, "sup-reflexivity", "--examples", "5", "--json")
    result = json.loads(output.out)
    assert (code, result["status"], result["laws"][0]["counterexample"]) == (1, "refuted", ["0"])


def test_too_few_draws_to_catch_a_false_law_are_undecided(capsys):
    assert run(capsys, "inf-triangle", "--examples", "1")[0] == 3


def test_an_unknown_law_lists_the_known_ones(capsys):
    code, output = run(capsys, "pythagoras")
    assert code == 2 and "sup-triangle" in output.err
