"""A strategy that does nothing but argue about signs closes only what is true."""

from types import SimpleNamespace

import pytest
from checking import FOREVER

from constructive.checker.kernel.cells import Plan
from constructive.checker.kernel.ledger import Argue, Stop, advance
from constructive.checker.kernel.proof import Proof
from constructive.claims.claim import Proposition
from constructive.claims.domain import Domain
from constructive.claims.network import Network

NETWORKS = {"R": Network([[1.0]], [0.0], [1.0], activation="relu")}


def argued(text):
    proof = Proof(Proposition.of([text], Domain({"x": (-1, 1)}), NETWORKS), FOREVER)
    (task,) = proof.ledger.open_tasks()
    steps = iter([Argue(96), Stop(None)])
    strategy = SimpleNamespace(
        charge=lambda _: None, plan=lambda _: Plan(1, 64, -999, 99, 0), step=lambda *_: next(steps)
    )
    proof.ledger.record(advance(lambda _: strategy, FOREVER, task))
    return proof.outcome("").status


@pytest.mark.parametrize("text", ["(x - 1/3)^2 >= 0", "exp(x) >= 1 + x", "abs(x*(2 - x^2)) <= 1.1"])
def test_a_true_inequality_is_argued(text):
    assert argued(text) == "proved"


@pytest.mark.parametrize(
    "text",
    [
        "(x - 1/3)^2 > 0",
        "(x - 1/3)^2 >= 1e-400",
        "abs(x - 1/3) <= 1",  # It holds on one side only.
        "abs(x + 1/3) <= 1",
        # These hold at x = −1, and have room to spare from there on but for a jump.
        "x - diff(abs(x), x) >= 0",
        "x + 1 - 2*diff(R, x) >= 0",
        "x + 1.2 - diff(sin(x)*abs(x - 0.5)/x, x)*3 >= 0",
    ],
)
def test_a_false_inequality_is_not(text):
    assert argued(text) == "undecided"
