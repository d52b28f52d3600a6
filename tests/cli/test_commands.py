import contextlib
import json
import math
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import constructive as cn
from constructive.claims.inequality import Outcome
from constructive.cli.console import Report

FIXTURES = Path(__file__).parents[1] / "fixtures"
BUILD = ("build", "x^2", "--eps", "0.05", "-o", "out.json")


def test_build_proves_checks_and_saves(run):
    code, out, err = run("build", "-cos(x)", "--domain", "x=-1:pi/2", "--eps", "0.02", "-o", "out.json", "--json")
    result, saved = json.loads(out), cn.load("out.json")
    assert (code, err, result["status"], result["checked"]) == (0, "", "proved", True)
    assert (saved.function, saved.bound) == ("-cos(x)", result["bound"])
    assert result["domain"] == {"x": ["-1", "pi/2"]}


def test_the_printed_bound_is_rounded_up(run):
    code, out, _ = run(*BUILD, "x", "--eps", "0.01", "--no-check")
    printed = dict(line.split(None, 1) for line in out.splitlines())
    assert (code, printed["check"], printed["eps"]) == (0, "skipped", "0.05, 0.01")
    assert all(map(Decimal.__ge__, map(Decimal, printed["bound"].split(",")), cn.load("out.json").bound))


def checker_says(monkeypatch, status, reason):
    monkeypatch.setattr("constructive.checker.check", lambda *_: Outcome(status, (1.0,), (2.0,), (0.0,), reason))


def test_a_check_that_runs_out_of_time_leaves_the_proof_standing(run, monkeypatch):
    checker_says(monkeypatch, "undecided", "the time ran out")
    code, out, err = run(*BUILD)
    assert (code, cn.load("out.json").function) == (0, "x^2")
    assert "the time ran out" in out and "constructive check out.json" in err


def test_a_check_that_disagrees_saves_nothing(run, monkeypatch):
    checker_says(monkeypatch, "refuted", "")
    code, out, err = run(*BUILD)
    assert (code, out, Path("out.json").read_text()) == (3, "", "kept")
    assert "bug" in err


def test_a_crash_does_not_read_as_a_verdict(run, monkeypatch):
    monkeypatch.setattr(cn, "load", lambda path: 1 / 0)
    assert run("check", "sine.json")[0] == 70


def test_running_out_of_time_gives_the_best_bound(run):
    code, out, err = run("build", "sin(300*x*y)", "--eps", "1e-6", "--timeout", "1", "-o", "out.json", "--json")
    assert (code, json.loads(out)["status"], Path("out.json").read_text()) == (3, "undecided", "kept")
    assert json.loads(out)["best_bound"] > 1e-6 and "best bound" in err


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ((*BUILD, "sin(x"), "expected )"),
        ((*BUILD, "1/(x - 0.5)"), "0.5"),
        ((*BUILD, "\x1b[2J"), "\\x1b"),
        ((*BUILD, "--domain", "x=1:0"), "reversed"),
        ((*BUILD, "--domain", "x=0,1"), "NAME=LO:HI"),
        ((*BUILD, "--domain", "x=0:1", "--domain", "x=0:2"), "twice"),
        ((*BUILD, "--where", "-x>1"), "empty"),
        ((*BUILD, "--timeout", "nan"), "timeout"),
        ((*BUILD, "--timeout", "soon"), "timeout"),
        ((*BUILD, "--epsilon", "1"), "--epsilon"),
        ((*BUILD, "--plot", "out.json"), "twice"),
        ((*BUILD, "--plot", "out.doc"), ".png"),
        (("build", "x", "--eps", "-1"), "eps"),
        (("build", "x"), "--eps"),
        ((*BUILD, "--eps", "0.1"), "since there is one formula"),
        ((*BUILD, "--domain", "x=0:2", "y=0:1"), "--domain before each range"),
        (("prove", "x < 3", "-d", "x=0:2"), "--domain before each range"),
        ((*BUILD, "+", "1"), "in quotes"),
        (("norm", "sine.json"), "is a file"),
        (("verify", "x", "--network", "G=sine.json"), "the file alone"),
        (("check", "absent.json"), "absent.json"),
        (("check", "caf\udce9.json"), "caf\\udce9.json"),
        (("check", "out.json"), "out.json is not a valid certificate"),
        (("verify", "x*y", "--network", "sine.json"), "y has no range"),
        (("verify", "x", "--network", "absent.npz"), "absent.npz"),
        (("norm", "x", "--kind", "l1"), "sup, inf, rms, max or min"),
        (("export", "sine.json", "-o", "out.json"), ".c"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_message_and_loses_nothing(run, words, said):
    code, out, err = run(*words, "--json")
    assert (code, json.loads(out)["status"], Path("out.json").read_text()) == (2, "error", "kept")
    assert said in err and "\x1b" not in err
    assert sorted(os.listdir()) == ["out.json", "sine.json"]


@pytest.mark.parametrize("words", [("x", "x^2", "--eps", "0.1", "0.01"), ("--eps", "0.1", "0.01", "x", "x^2")])
def test_a_second_value_of_an_option_is_not_taken_for_a_formula(run, words):
    code, _, err = run("build", *words)
    assert code == 2 and "0.01 stands alone: write its option before it" in err


def test_a_constant_formula_is_built_and_an_unknown_suffix_is_pointed_out(run):
    code, _, err = run("build", "x^2", "(0.2)", "--eps", "0.1", "--no-check", "-o", "square.h")
    assert (code, cn.load("square.h").function) == (0, ["x^2", "0.2"])
    assert "square.h holds the certificate as JSON" in err


def test_advice_names_options_and_not_keyword_arguments(run, monkeypatch):
    advice = 'Try method="compact" with layers=2, or where="x^2 >= 0.1"'
    said = 'Try --method compact with --layers 2, or --where "x^2 >= 0.1"'
    monkeypatch.setattr(cn, "approximate", Mock(side_effect=cn.NotReached(advice)))
    assert said in run(*BUILD)[2]
    np.savez("model.npz", weights=[[1.0]], biases=[0.0], coefficients=[1.0], activation="ramp")
    code, out, _ = run("verify", "x^2", "--network", "model.npz", "--precision", "float32", "--eps", "0.25000001")
    assert code == 3 and "--precision exact" in out


def test_the_list_of_commands_cuts_no_summary_short(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    commands = run("--help")[1].partition("Commands:")[2]
    assert "polynomial" in commands and "..." not in commands


def test_an_output_that_cannot_be_written_is_reported_before_the_work(run, monkeypatch):
    monkeypatch.setattr(cn, "approximate", None)
    code, _, err = run("build", "x", "--eps", "0.1", "-o", "absent/out.json")
    assert code == 2 and "no folder absent" in err


@pytest.mark.parametrize(
    ("function", "code", "status"), [("sin(2*pi*x)", 0, "proved"), ("sin(x)", 1, "refuted"), ("1/x", 2, "error")]
)
def test_check_prints_the_claim_whatever_becomes_of_it(run, function, code, status):
    Path("in.json").write_text(json.dumps(json.loads(Path("sine.json").read_text()) | {"function": function}))
    plain, as_json = run("check", "in.json"), run("check", "in.json", "--json")
    assert plain[0] == as_json[0] == code
    assert plain[1].startswith(f"function  {function}\ndomain    x in [0, 1]\n")
    assert json.loads(as_json[1]).items() >= {"function": function, "eps": 0.01, "status": status}.items()


def test_verify_exits_by_its_verdict_and_saves_only_a_proof(run):
    question = ("verify", "sin(2*pi*x)", "--network", "sine.json", "-o", "out.json", "--json")
    code, out, _ = run(*question, "--eps", "1e-9")
    assert (code, len(json.loads(out)["witness"])) == (1, 1)
    code, out, _ = run(*question, "--eps", "0.02", "--timeout", "1e-9")
    assert (code, json.loads(out)["upper"], Path("out.json").read_text()) == (3, None, "kept")
    assert (run(*question, "--eps", "0.02")[0], cn.load("out.json").eps) == (0, 0.02)


def test_verify_finds_the_largest_error_of_a_model(run):
    np.savez("model.npz", weights=[[1.0]], biases=[0.0], coefficients=[1.0], offset=0.0, activation="ramp")
    code, out, _ = run("verify", "x^2", "--network", "model.npz", "--json")
    assert code == 0 and json.loads(out)["arithmetic"] == "exact"
    assert 0.249 < json.loads(out)["lower"] <= 0.25 <= json.loads(out)["upper"] < 0.251


def test_prove_gives_a_certificate_that_check_accepts_or_a_witness(run):
    code, out, _ = run("prove", "-x y >= -1.5", "x < 3", "--domain", "x=0:1", "--domain", "y=0:1", "-o", "out.json")
    assert code == 0 and "claim     -x*y >= -1.5" in out and "saved     out.json" in out
    code, out, _ = run("check", "out.json", "--json")
    assert (code, json.loads(out)["claim"]) == (0, ["-x*y >= -1.5", "x < 3"])
    code, out, _ = run("prove", "x*(1 - x) <= 0.2", "--json")
    (x,) = json.loads(out)["witness"]
    assert code == 1 and x * (1 - x) > 0.2
    assert (
        run("prove", "x^2")[0]
        == run("prove", "x < 2", "-o", "out.c")[0]
        == run("export", "out.json", "-o", "a.c")[0]
        == 2
    )


def test_prove_calls_networks_by_name_and_draws_any_verdict(run):
    slope = ("--network", "G=sine.json", "--plot", "margin.svg", "--json", "-o", "out.json")
    code, out, _ = run("prove", "diff(G, x) > -5", *slope)
    (x,) = json.loads(out)["witness"]
    assert code == 1 and 2 * math.pi * math.cos(2 * math.pi * x) < -4.5
    assert "<svg" in Path("margin.svg").read_text(encoding="utf-8") and Path("out.json").read_text() == "kept"
    assert run("prove", "diff(G, x) > -5", "--where", "abs(G) >= 0.9", *slope)[0] == 0
    Path("sine.json").unlink()
    code, out, _ = run("check", "out.json", "--json")
    assert (code, list(json.loads(out)["networks"])) == (0, ["G"])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ((), "If G is a network, pass it by name"),
        (("--network", "sine.json"), "a name and a file"),
        (("--network", "G=sine.json", "--network", "G=sine.json"), "twice"),
        (("--network", "G=sine.json", "-o", "sine.json"), "sine.json"),
        (("--network", "G=sine.json", "--plot", "margin.txt"), ".png"),
    ],
)
def test_prove_refuses_bad_networks_and_leaves_their_files(run, words, said):
    code, _, err = run("prove", "diff(G, x) > -9", *words)
    assert code == 2 and said in err
    assert Path("sine.json").read_bytes() == (FIXTURES / "compact.json").read_bytes()


@pytest.mark.parametrize(("kind", "value", "place"), [("max", -1, 0.25), ("min", -3, 0.75)])
def test_norm_gives_a_signed_extremum_and_its_place(run, kind, value, place):
    result = json.loads(run("norm", "sin(2*pi*x) - 2", "--kind", kind, "--json")[1])
    assert result["lower"] <= value <= result["upper"] < result["lower"] + 4e-6
    named = json.loads(run("norm", "G - 2", "--kind", kind, "--network", "G=sine.json", "--json")[1])
    assert named["lower"] == pytest.approx(value, abs=cn.load("sine.json").bound + 4e-6)
    assert [named["point"]["x"], result["point"]["x"]] == pytest.approx([place, place], abs=0.02)


def test_norm_prints_as_many_digits_as_it_was_asked_for(run):
    code, out, _ = run("norm", "-exp(x)", "--rtol", "1e-30", "--json")
    result, e = json.loads(out, parse_float=Decimal), Decimal("2.718281828459045235360287471352662497757")
    assert code == 0 and result["lower"] <= e <= result["upper"]
    assert result["upper"] - result["lower"] < 3e-30
    result = json.loads(run("norm", "x", "--kind", "rms", "--json")[1])
    assert result["lower"] == pytest.approx(1 / math.sqrt(3), rel=2e-6)


def test_export_and_plot_write_their_files(run):
    assert run("export", "sine.json", "-o", "sine.c", "--name", "wave")[0] == 0
    assert "void wave(" in Path("sine.c").read_text(encoding="utf-8")
    assert run("plot", "sine.json", "-o", "sine.png")[0] == 0
    assert Path("sine.png").read_bytes().startswith(b"\x89PNG")


def test_a_terminal_gets_a_bar_and_a_narrow_encoding_does_no_harm(tmp_path):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    words = [sys.executable, "-O", "-m", "constructive", "check", FIXTURES / "outputs.json"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "TERM": "xterm"}
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # which is how Linux reports the end
            while block := os.read(ours, 4096):
                shown += block
        out = process.stdout.read()
    os.close(ours)
    assert process.returncode == 0 and b"checking" in shown
    assert out.startswith(b"function  cos(\\u03b8)\n")


VERIFY = ("verify", "sin(2*pi*x)", "--network", "sine.json", "--eps", "0.02")
MARKS = {".c": b"void network(", ".py": b"def network(", ".tex": b"\\", ".v": b"Require", ".C": b"void network("}
MARKS |= {".onnx": b"\x12\x0cconstructive", ".png": b"\x89PNG", ".svg": b"<svg", ".pdf": b"%PDF"}


@pytest.mark.parametrize("command", [BUILD[:4], VERIFY], ids=["build", "verify"])
@pytest.mark.parametrize("suffix", MARKS)
def test_the_suffix_of_the_output_chooses_what_is_written(run, command, suffix):
    if suffix == ".onnx":
        pytest.importorskip("onnx")
    path = Path(f"result{suffix}")
    path.write_text("older")
    code, out, _ = run(*command, "-o", str(path), "--json")
    assert (code, json.loads(out)["saved"]) == (0, str(path))
    assert MARKS[suffix] in path.read_bytes() and not path.read_bytes().startswith(b"{")
    assert sorted(os.listdir()) == ["out.json", str(path), "sine.json"]


@pytest.mark.parametrize("command", [BUILD[:4], VERIFY], ids=["build", "verify"])
@pytest.mark.parametrize(
    ("error", "code"),
    [(cn.NotReached("late"), 3), (cn.InputError("full"), 2), (KeyboardInterrupt(), 130), (EOFError(), 70)],
    ids=repr,
)
def test_an_export_that_fails_loses_neither_the_old_file_nor_the_proof(run, monkeypatch, command, error, code):
    monkeypatch.setattr(cn.Certificate, "export", Mock(side_effect=error))
    Path("sine.c").write_text("older")
    before = Path("sine.json").read_bytes()
    found, _, err = run(*command, "-o", "sine.c")
    (spare,) = Path().glob("sine-*.json")
    assert (found, Path("sine.c").read_text(), Path("sine.json").read_bytes()) == (code, "older", before)
    assert spare.name in err and cn.load(spare).check().status == "proved"


def test_a_proof_outlasts_the_loss_of_its_folder(run, monkeypatch, tmp_path):
    os.mkdir("gone")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("constructive.cli.building._recheck", lambda *_: os.rmdir("gone") or "")
    code, out, _ = run(*BUILD[:4], "-o", "gone/out.json", "--json")
    assert (code, cn.load(json.loads(out)["spare"]).function) == (2, "x^2")


def test_an_export_whose_check_did_not_finish_has_a_certificate_beside_it(run, monkeypatch):
    checker_says(monkeypatch, "undecided", "the time ran out")
    code, out, err = run(*BUILD[:4], "-o", "square.c", "--json")
    spare = json.loads(out)["spare"]
    assert (code, cn.load(spare).function) == (0, "x^2")
    assert f"constructive check {spare}" in err and Path("square.c").exists()


@pytest.mark.parametrize(("name", "said"), [("model.npz", ".json"), ("model.onnx", "[onnx]")])
def test_a_format_that_cannot_be_written_is_refused_before_the_work(run, monkeypatch, name, said):
    monkeypatch.setattr(cn, "approximate", None)
    monkeypatch.setitem(sys.modules, "onnx", None)
    code, _, err = run(*BUILD[:4], "-o", name)
    assert code == 2 and said in err


@pytest.mark.parametrize("command", [BUILD[:4], VERIFY], ids=["build", "verify"])
def test_the_certificate_is_saved_before_anything_is_printed(run, monkeypatch, command):
    seen = []
    monkeypatch.setattr(Report, "add", lambda *_, **__: seen.append(Path("out.json").read_text()))
    run(*command, "-o", "out.json")
    assert seen[0].startswith("{")
