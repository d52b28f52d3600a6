"""The checker: a second proof, in mpmath intervals and exact integers, that shares no numerics with the prover."""

from constructive.check.allowance import allowance
from constructive.check.claims import check
from constructive.check.extremes import maximise, mean

__all__ = ["allowance", "check", "maximise", "mean"]
