"""The builder for sums and ridges: each part of f is fitted in its own few variables."""

from constructive.builders.sums.builder import Summed
from constructive.builders.sums.parts import PartGoal, parts_of

__all__ = ["PartGoal", "Summed", "parts_of"]
