"""The prover: subdivision of the domain over polynomial models in float64."""

from constructive.prover.allowance import allowance
from constructive.prover.driver import Proof, certify, claim_of, maximise, prove, require_defined
from constructive.prover.grid import Grid
from constructive.prover.quadrature import mean_square

__all__ = [
    "Grid",
    "Proof",
    "allowance",
    "certify",
    "claim_of",
    "maximise",
    "mean_square",
    "prove",
    "require_defined",
]
