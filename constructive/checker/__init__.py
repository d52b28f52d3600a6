"""The checker: a second proof, in mpmath intervals and exact integers, that shares no numerics with the prover."""

from constructive.checker.allowance import allowance
from constructive.checker.claims import check
from constructive.checker.extremes import maximise, mean

__all__ = ["allowance", "check", "maximise", "mean"]
