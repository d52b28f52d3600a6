"""The checker: a second proof, in mpmath intervals and exact integers, that shares no numerics with the prover."""

from constructive.check.claims import check

__all__ = ["check"]
