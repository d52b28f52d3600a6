import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from constructive import prove

CAMPAIGN = Path(__file__).parents[1] / "campaign"


def test_a_short_differential_run_finds_nothing_false():
    command = [sys.executable, CAMPAIGN / "differential.py", "--claims", "600", "--jobs", "1"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    for engine in ("prover", "checker"):
        assert f"{engine} proved" in result.stdout and f"{engine} refuted" in result.stdout


def test_the_differential_run_notices_a_bound_that_is_slightly_too_low(monkeypatch):
    def boastful(*args, honest=prove.prove, **options):
        proof = honest(*args, **options)
        return replace(proof, outcome=replace(proof.outcome, upper=tuple(0.999 * x for x in proof.outcome.upper)))

    monkeypatch.setattr(prove, "prove", boastful)
    trial = runpy.run_path(str(CAMPAIGN / "differential.py"))["trial"]
    assert any("false upper bound" in (trial(0, number)[1] or "") for number in range(20))
