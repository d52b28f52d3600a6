import itertools

import pytest

from constructive.runtime import budget


@pytest.fixture
def counted_clock(monkeypatch):
    """A clock that moves a millisecond each time it is read, so that timeouts do not depend on the machine."""
    readings = itertools.count()
    monkeypatch.setattr(budget, "time", type("Clock", (), {"monotonic": lambda: next(readings) / 1000}))
