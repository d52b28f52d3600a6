import ast
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from constructive import best_polynomial, prover
from constructive.claims.inequality import Inequality
from constructive.claims.tolerance import Output
from constructive.formula import number
from constructive.formula.derivative import derivative, slope_in_bound
from constructive.formula.vectors import stack

CAMPAIGN = Path(__file__).parents[1] / "campaign"


@pytest.mark.parametrize(("script", "claims"), [("differential.py", "480"), ("derivatives.py", "108")])
def test_a_short_run_finds_nothing_false(script, claims):
    command = [sys.executable, CAMPAIGN / script, "--claims", claims, "--jobs", "1"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    for engine in ("prover", "checker"):
        assert f"{engine} proved" in result.stdout and f"{engine} refuted" in result.stdout


@pytest.fixture
def faults(monkeypatch):
    """What a script reports on its first problems, one after another, with these of its constants changed."""
    monkeypatch.syspath_prepend(CAMPAIGN)

    def faults(script, problems, counts=None, **constants):
        for name, value in constants.items():
            monkeypatch.setattr(f"{script}.{name}", value)
        for k in range(problems):
            counted, fault = import_module(script).trial(0, k)
            if counts is not None:
                counts.update(counted)
            if fault:
                yield fault

    return faults


def test_a_few_certificates_keep_to_their_specifications(faults):
    counts = Counter()
    assert list(faults("specifications", 8, counts)) == []
    assert counts["certificates"] >= 3 and counts["tightened claims: checker refuted"]


def test_a_few_best_polynomials_keep_to_their_bounds(faults):
    counts = Counter()
    assert list(faults("best_polynomials", 20, counts)) == []
    assert counts["lower bounds that met a rival"] >= 10


@pytest.mark.parametrize(("factor", "complaint"), [(0.9999, "false upper bound"), (1.0001, "false lower bound")])
def test_the_run_of_best_polynomials_notices_an_error_that_is_slightly_off(factor, complaint, faults):
    def off(*args, **options):
        best = best_polynomial(*args, **options)
        return replace(best, error=best.error * factor)

    assert any(complaint in fault for fault in faults("best_polynomials", 5, best_polynomial=off))


def lax_share(output, f, eps, rtol, honest=Output.relative):
    return honest(output, f, eps, rtol * Fraction(11, 10))


def lax_requirement(smaller, larger, strict, honest=Inequality.between):
    return honest(smaller, larger + Fraction(1, 10**4), strict)


def coarsest(kernel, *_):
    return kernel.core.least_grade, Fraction(0)


@pytest.mark.parametrize(
    ("target", "fault", "method", "share", "complaint"),
    [
        ("claims.tolerance.Output.relative", lax_share, "polynomial", 1e-3, "false proof"),
        ("claims.inequality.Inequality.between", lax_requirement, "polynomial", 1e-3, "false proof"),
        ("claims.rounding._rounding", lambda *_: None, "polynomial", 2e-6, "false proof"),
        ("exchange.c_kernels.Kernel.graded", coarsest, "compact", 1e-4, "C errs"),
    ],
)
def test_the_run_of_specifications_notices_a_fault(target, fault, method, share, complaint, faults, monkeypatch):
    """Both engines are given the same wrong claim, or the C has too short a kernel, so only flint can tell."""
    if "C" in complaint and not shutil.which("cc"):
        pytest.skip("cc is not installed")
    monkeypatch.setattr(f"constructive.{target}", fault)
    easy = {"METHODS": [{"method": method, "precision": "float32"}], "SHAPES": ["exp(x)"], "RANGES": [(0, 1)]}
    found = faults("specifications", 20, **easy, SHARES=[share], FINE_SHARES={"float32": []})
    assert any(complaint in fault for fault in found)


def test_the_differential_run_notices_a_polynomial_whose_graph_is_slightly_wrong(faults, monkeypatch):
    monkeypatch.setattr("constructive.claims.polynomial._constant", lambda value: stack([number(0.9375 * value)]))
    found = faults("differential", 20, FORMS=1, STRUCTURED=0, CLOSED=0, CLAIMS=3, CHECKED=0)
    assert any("FALSE" in fault for fault in found)


def test_the_differential_run_notices_a_bound_that_is_slightly_too_low(monkeypatch):
    def boastful(*args, honest=prover.prove, **options):
        proof = honest(*args, **options)
        return replace(proof, outcome=replace(proof.outcome, upper=tuple(0.999 * x for x in proof.outcome.upper)))

    monkeypatch.setattr(prover, "prove", boastful)
    trial = runpy.run_path(str(CAMPAIGN / "differential.py"))["trial"]
    assert any("false upper bound" in (trial(0, k)[1] or "") for k in range(20))


def test_the_differential_run_notices_a_deep_network_that_is_proved_without_its_rounding(monkeypatch):
    monkeypatch.setattr("constructive.claims.rounding._rounding", lambda *_: None)
    monkeypatch.syspath_prepend(CAMPAIGN)
    monkeypatch.setattr("differential.CLOSED", 0)
    monkeypatch.setattr("differential.FORMS", 0)
    assert any("FALSE" in (import_module("differential").trial(0, k)[1] or "") for k in range(150))


def test_the_differential_run_notices_parts_that_are_proved_without_their_slip(monkeypatch):
    """Both engines are given the same wrong parts, so only flint can tell."""
    monkeypatch.setattr("constructive.claims.structure.decomposition._slip", lambda *_: Fraction(0))
    monkeypatch.syspath_prepend(CAMPAIGN)
    for name, value in {"STRUCTURED": 1, "CLOSED": 0, "CLAIMS": 3, "CHECKED": 0}.items():
        monkeypatch.setattr(f"differential.{name}", value)
    assert any("FALSE" in (import_module("differential").trial(0, k)[1] or "") for k in range(60))


def test_the_run_with_derivatives_notices_a_chain_rule_that_is_slightly_wrong(monkeypatch):
    """Both engines are given the same wrong formula, so only flint can tell."""
    monkeypatch.setattr(
        "constructive.formula.extend.derivative", lambda *args, **by: derivative(*args, **by) * Fraction(999, 1000)
    )
    trial = runpy.run_path(str(CAMPAIGN / "derivatives.py"))["trial"]
    assert any("FALSE" in (trial(0, k)[1] or "") for k in range(10))


@pytest.mark.parametrize(
    ("script", "target", "fault"),
    [
        ("differential", "prover.enclose.closed._with_error", lambda model, *_: model.scaled(np.array([0.999]))),
        ("derivatives", "formula.derivative.slope_in_bound", lambda root: slope_in_bound(root) * Fraction(999, 1000)),
    ],
)
def test_the_runs_notice_a_root_that_is_slightly_wrong(script, target, fault, monkeypatch):
    monkeypatch.syspath_prepend(CAMPAIGN)
    monkeypatch.setattr(f"constructive.{target}", fault)
    monkeypatch.setattr("examples.twins", lambda *_, **__: ("root(w^3 - 1.1 - x^2, w, 0, 2)", "cbrt(1.1 + x^2)"))
    for name, value in {"CLOSED": 1, "CHECKED": 0}.items():
        monkeypatch.setattr(f"differential.{name}", value)
    assert any("FALSE" in (import_module(script).trial(0, k)[1] or "") for k in range(10))


@pytest.fixture(scope="module")
def tools():
    """The campaign's modules, which import one another as a script's neighbours do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(CAMPAIGN)
        return SimpleNamespace(inventory=import_module("inventory"), mutations=import_module("mutations"))


@pytest.fixture(scope="module")
def inventories(tools):
    return [tools.inventory.Inventory(CAMPAIGN.parent, name) for name in tools.inventory.record_names(CAMPAIGN.parent)]


def test_no_mutant_is_lost_and_the_records_name_only_what_exists(inventories):
    assert [complaint for inventory in inventories for complaint in inventory.complaints()] == []
    keys = [mutant.key for inventory in inventories for mutant in inventory.matching([""])]
    assert len(set(keys)) == len(keys) >= 699
    modules = [module for inventory in inventories for module in inventory.mutants]
    assert len(set(modules)) == len(modules)


def renamed(text):
    """The module with new names for all its locals, parameters and private things."""
    tree, names = ast.parse(text), {}

    def rename(node, local):
        if not local and isinstance(node, ast.FunctionDef | ast.Lambda):
            local = {part.arg for part in ast.walk(node) if isinstance(part, ast.arg)}
            local |= {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and type(part.ctx) is ast.Store}
        for field in ("id", "arg", "attr", "name"):
            name = getattr(node, field, None) or ""
            if (name.startswith("_") and not name.endswith("__")) or (field in ("id", "arg") and name in local):
                setattr(node, field, names.setdefault(name, f"v{len(names)}"))
        for child in ast.iter_child_nodes(node):
            rename(child, local)

    rename(tree, set())
    return ast.unparse(tree)


def test_renaming_changes_neither_the_number_of_mutants_nor_their_tags(tools, inventories):
    for inventory, module, found in ((i, *item) for i in inventories for item in i.mutants.items()):
        text = ast.unparse(ast.parse(inventory.path(module).read_text("utf-8")))
        assert renamed(text) != text or not found
        settings = inventory.primitives, inventory.rules(module)
        before, after = (
            [(mutant.position, mutant.tag) for mutant in tools.mutations.mutants(module, t, *settings)]
            for t in (text, renamed(text))
        )
        assert before == after, module


@pytest.mark.parametrize(
    ("statement", "faults"),
    [
        ("return a + b - c", ["return a + b", "return a - c", "return b - c"]),
        ("return a[b + c]", []),
        ("return a * K", ["return a", "return 0 * (a * K)"]),
        ("return up(a)", ["return a", "return down(a)"]),
        ("return a.lo", ["return a.hi"]),
        ("return -(-a >> b)", ["return --a >> b"]),
        ("return (a >> b) + 1", ["return a >> b", "return 1"]),
        ("return K.make(a, b, c, a.d)", ["return K.make(a, b, c, 0.0)"]),
        ("return [a, b]", ["return [b]", "return [a]"]),
        ("a += b", ["pass"]),
        ("a.append(b)", ["pass"]),
        ("a[b] = c", ["pass"]),
        ("a = b", []),
    ],
)
def test_each_kind_of_fault_is_made(tools, statement, faults):
    primitives = tools.mutations.Primitives(["rounding.up"], [["rounding.down", "rounding.up"]], ["lo", "hi"])
    text = f"from constructive.rounding import K, up\ndef f(a, b, c):\n    {statement}"
    made = [tools.mutations.mutated(text, mutant) for mutant in tools.mutations.mutants("m", text, primitives)]
    assert [program.splitlines()[-1].strip() for program in made] == faults
    # A mutant that lacked a name would be caught for the wrong reason.
    assert all("import down" in program for program in made if "down(" in program)


@pytest.mark.parametrize(
    ("rule", "statement", "faults"),
    [
        ("dropped_refusals", "if a: raise b", ["if False: raise b"]),
        ("dropped_refusals", "if a: return 'no'", ["if False: return 'no'"]),
        ("dropped_refusals", "if a: return f'{b}'", ["if False: return f'{b}'"]),
        ("dropped_refusals", "if a: return b", []),
        ("dropped_conditions", "return a and b", ["return b", "return a"]),
        ("dropped_conditions", "return a and b and c", ["return b and c", "return a and c", "return a and b"]),
        ("dropped_conditions", "if a and b: raise c", []),
        ("dropped_conditions", "return a or b", []),
        ("wrong_signs", "return -a / b", ["return b / -a", "return a / b"]),
        ("wrong_signs", "return a[-1]", []),
    ],
)
def test_each_further_kind_of_fault_is_made_only_on_request(tools, rule, statement, faults):
    text, primitives = f"def f(a, b, c):\n    {statement}", tools.mutations.Primitives([], [], [])
    made = [tools.mutations.mutated(text, mutant) for mutant in tools.mutations.mutants("m", text, primitives, [rule])]
    assert [" ".join(program.partition("\n")[2].split()) for program in made] == faults
    assert list(tools.mutations.mutants("m", text, primitives)) == []


RECORD = "campaign/records/toy.toml"
TOY = {
    "constructive/__init__.py": "",
    "constructive/rounding.py": "def up(x):\n    return x\ndef down(x):\n    return x\n",
    "constructive/core/sums.py": (
        "import functools\n"
        "@functools.cache\n"
        "def top(x, error):\n    return x + error\n"
        "def low(x):\n    return x.lo, x.hi\n"
        "def wait(todo):\n    while todo:\n        todo.pop()\n"
        "def guess(a, b):\n    return a + b\n"
    ),
    "tests/core/test_sums.py": (
        "from constructive.core.sums import top, wait\n"
        "def test_that_fills_the_cache():\n    top(5, 1)\n"
        "def test_top():\n    assert top(5, 1) >= 5\n"
        "def test_wait():\n    wait([1])\n"
    ),
    "pyproject.toml": "",
    RECORD: (
        'trusted = ["core"]\n[exempt]\n"core/sums.guess" = "It steers."\n[tests]\n[primitives]\n'
        'outward = ["rounding.up"]\nopposites = [["rounding.down", "rounding.up"]]\nends = ["lo", "hi"]\n'
        '[counts]\n"core/sums" = 5\n'
    ),
}


def edit(path, old, new):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(path.read_text().replace(old, new) if old else new)


def excuse(toy, mutant):
    edit(toy / RECORD, "", TOY[RECORD] + f'[[sound]]\nreason = ""\nmutants = ["{mutant.name}"]\n')


@pytest.fixture
def toy(tmp_path):
    for name, text in TOY.items():
        edit(tmp_path / name, "", text)
    (tmp_path / "docs").mkdir()
    return tmp_path


@pytest.mark.parametrize(
    ("file", "old", "new", "complaint"),
    [
        ("constructive/core/sums.py", "todo.pop()", "break", "fell from 5 to 4"),
        ("constructive/core/sums.py", "guess", "estimate", "core/sums.guess, which does not exist"),
        ("constructive/core/sums.py", "x + error", "2 * x + error", "which is not a mutant"),
        ("constructive/core/sums.py", ".lo", ".inf", "the attribute lo"),
        ("constructive/rounding.py", "up", "ceiling", "rounding.up, which does not exist"),
        ("constructive/core/inner/new.py", "", "x = 1", "core/inner/new is trusted, but missing"),
        ("constructive/core/new.py", "", "print()", "core/new has no tests"),
        (RECORD, '["core"]', '["kernel"]', "kernel, which is neither"),
        (RECORD, '["core"]', '["rounding"]', "core/sums, which is not a trusted module"),
        (RECORD, "[tests]", '[tests]\ncore = ["test_gone"]', "test_gone.py, which does not exist"),
        (RECORD, "[tests]", '[further_rules]\nwrong_signs = ["gone"]\n[tests]', "gone, which is neither"),
        (RECORD, "core/sums.guess", "core/sums", "fell from 5 to 0"),
    ],
)
def test_a_record_that_no_longer_fits_the_code_is_a_failure(tools, toy, file, old, new, complaint):
    excuse(toy, tools.inventory.Inventory(toy, "toy").mutants["core/sums"][0])
    assert list(tools.inventory.Inventory(toy, "toy").complaints()) == []
    edit(toy / file, old, new)
    assert any(complaint in line for line in tools.inventory.Inventory(toy, "toy").complaints())


def test_a_further_rule_applies_to_the_modules_that_the_record_names(tools, toy):
    for name in ("one", "other"):
        edit(toy / f"constructive/core/{name}.py", "", "x = -y")
    edit(toy / RECORD, "[tests]", '[further_rules]\nwrong_signs = ["core/one"]\n[tests]')
    assert [mutant.module for mutant in tools.inventory.Inventory(toy, "toy").matching(["unsign"])] == ["core/one"]


def test_a_survivor_keeps_its_entry_when_a_variable_is_renamed(tools, toy):
    excuse(toy, tools.inventory.Inventory(toy, "toy").mutants["core/sums"][0])
    edit(toy / "constructive/core/sums.py", "error", "remainder")
    inventory = tools.inventory.Inventory(toy, "toy")
    assert list(inventory.complaints()) == []
    inventory.record()
    assert "drop remainder after x" in (toy / RECORD).read_text()


def test_one_record_is_rewritten_and_the_others_are_left_alone(toy):
    for script in CAMPAIGN.glob("*.py"):
        shutil.copy(script, toy / "campaign")
    outdated, other = TOY[RECORD].replace("= 5", "= 9"), toy / "campaign/records/other.toml"
    for path in (toy / RECORD, other):
        edit(path, "", outdated)
    subprocess.run([sys.executable, toy / "campaign/mutate.py", "--record", "--only", "toy"], check=True)
    assert (toy / RECORD).read_text() == TOY[RECORD] and other.read_text() == outdated


@pytest.mark.skipif(sys.platform != "linux", reason="the trials fork, and limit their memory")
def test_a_run_tells_the_fates_of_mutants_apart(tools, toy):
    for script in CAMPAIGN.glob("*.py"):
        shutil.copy(script, toy / "campaign")

    def run(part):
        command = [sys.executable, toy / "campaign/mutate.py", "--jobs", "1", part]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert not result.stderr
        return result.returncode, [line.split()[0] for line in result.stdout.splitlines()[:-1]]

    survivor, victim, *_ = tools.inventory.Inventory(toy, "toy").mutants["core/sums"]
    excuse(toy, victim)
    assert run("sums") == (1, ["UNEXPLAINED", "OUTDATED", "UNEXPLAINED", "UNEXPLAINED", "stalled"])
    excuse(toy, survivor)
    assert run("top") == (0, ["sound", "caught"])
