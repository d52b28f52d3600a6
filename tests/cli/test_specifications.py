import json

import pytest


def test_rtol_and_requirements_are_built_shown_and_checked(run):
    code, out, _ = run("build", "exp(9*x)", "--rtol", "0.01", "--require", "diff(G,x)>0", "-o", "g.json", "--json")
    facts = json.loads(out)
    assert (code, facts["eps"], facts["rtol"], facts["require"]) == (0, 0, 0.01, ["diff(G, x) > 0"])
    assert facts["checked"] and facts["bound"] > 0.01 * 8103
    for words in (("check", "g.json"), ("export", "g.json", "-o", "g.c")):
        code, out, _ = run(*words)
        assert code == 0 and "0.01*|f|" in out and "diff(G, x) > 0" in out


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ((), "--eps, --rtol or both"),
        (("--rtol", "0.01"), "add eps"),
        (("--eps", "0.01", "--require", "G<=0.5"), "breaks"),
    ],
)
def test_a_specification_that_cannot_be_met_is_bad_input(run, options, said):
    code, _, err = run("build", "x", *options)
    assert code == 2 and said in err
