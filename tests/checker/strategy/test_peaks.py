from fractions import Fraction

from checking import peak, polynomial
from hypothesis import given
from hypothesis import strategies as st

from constructive.checker.kernel.models import Space, TaylorModel
from constructive.checker.strategy import peaks

SPACE = Space(2, 3, 256)
X, Y = SPACE.key(0), SPACE.key(1)


@given(st.integers(2**69, 2**70), st.integers(2**69, 2**70), st.sampled_from([8, 30, 60]))
def test_a_peak_is_closed_in_to_the_slack(a, b, digits):
    line = Space(1, 2, 256)
    f, slack = TaylorModel(line, {line.key(0): a, 2 * line.key(0): -b}), 2 ** (70 - digits)
    found, true = peak(f, [], (1,), 0, slack), Fraction(a * a, 4 * b)
    assert true <= found.upper <= true + 2 * slack
    assert polynomial(f, found.point) >= true - 2 * slack


def test_a_curved_boundary_costs_few_pieces():
    disc = TaylorModel(SPACE, {0: 1, 2 * X: -1, 2 * Y: -1})
    found = peak(TaylorModel(SPACE, {X: 3 << 40, Y: 4 << 40}), [disc], (1,), (5 << 40) + (1 << 24), 1 << 20)
    assert 5 << 40 <= found.upper <= (5 << 40) + (1 << 24)
    assert not found.crowded


def test_giving_up_still_bounds_the_open_pieces(monkeypatch):
    monkeypatch.setattr(peaks, "_MOST_NUMBERS", 20)
    ridge = TaylorModel(SPACE, {0: 2**40, 2 * X: -(2**40), X + Y: 2**41, 2 * Y: -(2**40)})
    found = peak(ridge, [], (1,), 0, 1)
    assert found.crowded and found.upper >= 2**40
