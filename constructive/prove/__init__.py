"""The prover: subdivision of the domain over polynomial models in float64."""

from constructive.prove.allowance import allowance
from constructive.prove.driver import Proof, certify, claim_of, maximise, prove, require_defined
from constructive.prove.grid import Grid
from constructive.prove.quadrature import mean_square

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
