"""The prover: subdivision of the domain over polynomial models in float64."""

from constructive.prover.allowance import allowance, estimate_rounding
from constructive.prover.approximations import Certified, certify, claim_of
from constructive.prover.driver import Attempt, maximise, prove, require_defined
from constructive.prover.grid import Grid
from constructive.prover.quadrature import mean_square

__all__ = [
    "Attempt",
    "Certified",
    "Grid",
    "allowance",
    "certify",
    "claim_of",
    "estimate_rounding",
    "maximise",
    "mean_square",
    "prove",
    "require_defined",
]
