"""The builders. They only guess: a network leaves this package with a proof, or not at all."""

from constructive.builders.loop import METHODS, build

__all__ = ["METHODS", "build"]
