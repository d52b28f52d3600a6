"""Claims with derivatives and networks by name. Each bound is known in closed form."""

import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sympy

import constructive as cn

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format2-named.json"
LINE, SQUARE = {"x": (-1, 1)}, {"x": (-1, 1), "y": (-1, 1)}
NETWORKS = {
    "T": cn.Network([[2.0]], [0.0], [1.0], activation="tanh"),  # tanh(2x)
    "R": cn.Network([[1.0], [1.0]], [0.0, -0.5], [2.0, -3.0], activation="relu"),  # its slopes are 0, 2 and −1
    "B": cn.RBFNetwork([[0.0, 0.0]], [[1.0, 0.5]], [1.0]),  # exp(−x²/2 − 2y²)
    "K": cn.Network([[1.0, 0.0], [0.0, 3.0]], [0.0, 0.0], [[1.0, 0.0], [0.0, 1.0]], [0, 0], "sin(t)"),  # sin x, sin 3y
}


def verdicts(claim, domain, tmp_path, **options):
    """The prover's verdict, and the checker's on the same claim as a file."""
    verdict = cn.prove(claim, domain, networks=NETWORKS, **options)
    cn.Certificate(verdict.subject).save(tmp_path / "claim.json")
    return verdict, cn.load(tmp_path / "claim.json").check()


@pytest.mark.parametrize(
    ("expression", "domain", "where", "largest"),
    [
        ("diff(T, x)", LINE, (), 2),
        ("-diff(T, x)", LINE, (), -2 / math.cosh(2) ** 2),
        ("diff(T, x, 2)", LINE, (), 16 / 27**0.5),
        ("diff(T(T(x)), x)", LINE, (), 4),
        ("diff(T(x*y), y)", SQUARE, (), 2),
        ("(T - T(0))/x", LINE, (), 2),
        ("diff(R, x)", LINE, (), 2),
        ("-diff(R(T), x)", LINE, (), 1.5),
        ("-diff(B, x, 2) - diff(B, y, 2)", SQUARE, (), 5),
        ("diff(B, x, y)", SQUARE, (), 2 / math.e),
        ("diff(B, x)", {"x": (-1, -1), "y": (-1, 1)}, (), math.exp(-0.5)),
        ("diff(K[0], x) + diff(K[1], y)", SQUARE, (), 4),
        ("diff(K(y, x)[1], x)", SQUARE, (), 3),
        ("x", LINE, "T <= 0.5", math.atanh(0.5) / 2),
        ("x", LINE, "diff(T, x) >= 1", math.acosh(2**0.5) / 2),
        ("-diff(sin(x)/x, x, 2)", LINE, (), 1 / 3),
        ("diff((1 - cos(x))/x^2, x, 4)", LINE, (), 1 / 30),
        ("diff(abs(x - y) + x, x)", SQUARE, (), 2),
        ("diff(abs(x)^3, x, 2)", {"x": (-1, -0.5)}, (), 6),
        ("diff(abs(y)*x^2, x, 2)", SQUARE, (), 2),
    ],
)
def test_both_engines_find_the_largest_value_to_a_hundredth(expression, domain, where, largest, tmp_path):
    for verdict in verdicts(f"{expression} < {largest + 0.01}", domain, tmp_path, where=where):
        assert verdict.status == "proved" and verdict.lower - 1e-12 <= -0.01 <= verdict.upper + 1e-12
    for verdict in verdicts(f"{largest - 0.01} > {expression}", domain, tmp_path, where=where):
        assert verdict.status == "refuted" and verdict.lower - 1e-12 <= -0.01 <= verdict.upper + 1e-12


@pytest.mark.parametrize(
    ("claim", "domain"), [("diff(abs(x), x) > 0", {"x": (0, 1)}), ("diff(R, x) > 1", {"x": (0, 0)})]
)
def test_a_claim_that_fails_only_from_one_side_of_a_kink_is_neither_proved_nor_refuted(claim, domain, tmp_path):
    verdict = cn.prove(claim, domain, networks=NETWORKS, timeout=0.5)
    assert verdict.status == cn.Certificate(verdict.subject).check(timeout=0.5).status == "undecided"


@pytest.mark.parametrize("claim", ["diff(relu(x) - relu(-x), x) > 0.9", "abs(diff(abs(x), x)) > 0.9"])
def test_the_sides_of_one_kink_are_taken_together(claim, tmp_path):
    assert [verdict.status for verdict in verdicts(claim, LINE, tmp_path)] == ["proved", "proved"]


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("x^2 >= 0", "proved"),
        ("exp(x) >= 1 + x", "proved"),
        ("diff(x^3, x) >= 0", "proved"),
        ("diff(abs(x), x) >= -1", "proved"),
        ("diff(R + x, x) <= 3", "proved"),
        ("diff(R(x/4), x) >= 0", "proved"),
        ("x^2 > 0", "refuted"),
        ("x^2 >= 1e-400", "refuted"),
        ("exp(x) >= 1 + x + 1e-30", "refuted"),
    ],
)
def test_a_tie_is_settled_exactly(claim, status, monkeypatch, tmp_path):
    monkeypatch.setattr("constructive.api.proving._TIE_SECONDS", 60)
    verdict, checked = verdicts(claim, LINE, tmp_path)
    assert verdict.status == checked.status == status
    assert status == "proved" or abs(verdict.witness[0]) < 1e-14


def test_a_tie_that_is_not_settled_is_named_with_a_way_round_it(monkeypatch):
    monkeypatch.setattr("constructive.api.proving._TIE_SECONDS", 1e-9)
    verdict = cn.prove("cosh(x - 0.25) >= 1", LINE)
    assert verdict.status == "undecided" and "tightest near x = 0.25" in verdict.reason
    assert cn.prove("cosh(x - 0.25) >= 1", LINE, where=verdict.reason.split('"')[1]).status == "proved"


@pytest.mark.parametrize(
    ("claim", "where", "said"),
    [
        ("diff(abs(x), x, 2) < 1", (), "does not exist at x = 0, across the kink"),
        ("x*diff(x*abs(x), x, 2) < 9", (), "across the kink"),
        ("diff(T(abs(x)), x, 2) < 9", (), "across the kink"),
        ("x < 2", "diff(abs(x), x, 2) < 1", "across the kink"),
        ("diff(sin(x)*abs(x - 0.5)/x, x, 2) < 9", (), "at x = 0.5"),
        ("diff(R, x, 2) < 1", (), "kinks of this network's activation"),
        ("diff(log(x - 2), x) < 0", (), "the logarithm of a negative number"),
        ("x < 2", "diff(log(x - 2), x) < 0", "the logarithm of a negative number"),
        ("diff(sqrt(x + 1), x) > 0", (), "undefined at x = -1"),
        ("T(log(x)) < 2", (), r"log\(x\) is undefined"),
        ("T = 1", (), "not an equation"),
        ("B < 2", (), "B takes 2 arguments"),
    ],
)
def test_what_has_no_value_is_refused_with_the_cause(claim, where, said):
    with pytest.raises(cn.InputError, match=said):
        cn.prove(claim, LINE, where=where, networks=NETWORKS)


@pytest.mark.parametrize(
    ("networks", "domain", "said"),
    [
        (NETWORKS["T"], LINE, "must map names to networks"),
        ({"sin": NETWORKS["T"]}, LINE, "cannot name a network"),
        ({"T": NETWORKS["T"]}, {"x": (0, 1), "T": (0, 1)}, "both a network and a variable"),
        ({"T": "absent.json"}, LINE, "the network T: cannot read"),
        ({"T": FIXTURE}, LINE, "proves an inequality"),
        ({"t": NETWORKS["T"]}, None, "t is never called"),
    ],
)
def test_bad_networks_are_refused_with_the_cause(networks, domain, said):
    with pytest.raises(cn.InputError, match=said):
        cn.prove("T < 2", domain, networks=networks)


def test_a_name_alone_takes_its_inputs_by_name_and_arguments_go_by_position(tmp_path):
    networks = {"B": NETWORKS["B"].named(["y", "x"])}
    verdict = cn.prove("diff(B, x, 2) > -1.01", SQUARE, networks=networks)
    cn.Certificate(verdict.subject).save(tmp_path / "named.json")
    assert verdict.status == cn.load(tmp_path / "named.json").check().status == "refuted"
    assert cn.prove("diff(B(x, y), x, 2) > -1.01", SQUARE, networks=networks).status == "proved"


def test_a_certificate_brings_its_domain():
    left, right = (cn.verify("0", NETWORKS["T"], 2, {"x": ends}).certificate for ends in ((-1, 1), (0, 1)))
    for claim in ("G > -0.5", "G(x) > -0.5"):
        assert cn.prove(claim, networks={"G": left}).status == "refuted"
        assert cn.prove(claim, {"x": (0, 1)}, networks={"G": left}).status == "proved"
    assert cn.minimum("G", networks={"G": left}).point == {"x": -1}
    with pytest.raises(cn.InputError, match="different domains"):
        cn.prove("G < H + 1", networks={"G": left, "H": right})


def test_a_domain_keeps_the_networks_that_cut_it():
    domain = cn.prove("x < 1", LINE, where="T <= 0", networks=NETWORKS).certificate.domain
    assert cn.prove("x + T < 0.01", domain).status == "proved"
    assert 1 in cn.maximum("x + 1", domain)
    with pytest.raises(cn.InputError, match="already calls another network T"):
        cn.prove("T < 1", domain, networks={"T": NETWORKS["R"]})
    with pytest.raises(cn.InputError, match="calls the network T"):
        cn.approximate("x", 0.1, domain)


def test_sympy_calls_a_network_as_an_undefined_function():
    x, t = sympy.Symbol("x"), sympy.Function("T")
    assert cn.prove(sympy.Derivative(t(2 * x), x) < 4.01, LINE, networks=NETWORKS).status == "proved"
    assert cn.prove(sympy.Derivative(t(2 * x), x) < 3.99, LINE, networks=NETWORKS).status == "refuted"
    assert 2 in cn.maximum(t(x).diff(x), LINE, networks=NETWORKS)
    relation = cn.prove("diff(T, x) > 0", LINE, networks=NETWORKS).certificate.to_sympy().doit()
    assert relation.gts.subs(dict.fromkeys(relation.free_symbols, 0)) == 2
    for claim, said in ((t(2 * x).diff(x) < 9, "write Derivative"), (sympy.Symbol("T") < 9, "for a constant")):
        with pytest.raises(cn.InputError, match=said):
            cn.prove(claim, LINE, networks=NETWORKS)


def test_a_verdict_and_its_tasks_can_travel():
    class Pickling(ThreadPoolExecutor):
        def submit(self, *task):
            return super().submit(*pickle.loads(pickle.dumps(task)))

    verdict = cn.prove("diff(R(B), y) + diff(sin(x)/x, x) < 3", SQUARE, where="T(x) < 0.5", networks=NETWORKS)
    with Pickling(2) as executor:
        assert pickle.loads(pickle.dumps(verdict)).certificate.check(executor=executor).status == "proved"


def edited(change, tmp_path):
    content = json.loads(FIXTURE.read_bytes())
    change(content["networks"])
    (tmp_path / "edited.json").write_text(json.dumps(content))
    return cn.load(tmp_path / "edited.json")


@pytest.mark.parametrize(
    "change",
    [lambda networks: networks["V"].update(inputs=["x", "y"]), lambda networks: networks["W"].update(offset=9.0)],
)
def test_a_saved_claim_is_about_the_networks_in_its_file(change, tmp_path):
    assert edited(change, tmp_path).check().status == "refuted"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda networks: networks.pop("K"), "K"),
        (lambda networks: networks.update(U=networks["V"]), "does not call"),
        (lambda networks: networks.update({"\N{FULLWIDTH LATIN CAPITAL LETTER V}": networks["W"]}), "does not call"),
        (lambda networks: networks.update(x=networks["V"]), "both a network and a variable"),
        (lambda networks: networks["V"].update(inputs=3), "`inputs` says 3"),
        (lambda networks: networks["K"].update(inputs=1), "x2"),
    ],
)
def test_a_file_whose_networks_do_not_fit_its_claim_is_refused(change, said, tmp_path):
    with pytest.raises(cn.InputError, match=said):
        edited(change, tmp_path)
