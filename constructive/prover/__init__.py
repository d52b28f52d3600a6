"""The prover: branch and bound over Taylor models in float64.

`enclose` models expressions on cells, `subdivision` bounds the models, and `search` and `driver` cover the domain with
cells and draw the verdict. `parts` first takes a sum apart. `steering` makes the choices on which no bound rests.
"""

from constructive.prover.allowance import allowance, allowance_network, estimate_rounding
from constructive.prover.approximations import Certified, certify, claim_of
from constructive.prover.driver import Attempt
from constructive.prover.grid import Grid
from constructive.prover.parts import maximise, prove, require_defined
from constructive.prover.quadrature import mean_square

__all__ = [
    "Attempt",
    "Certified",
    "Grid",
    "allowance",
    "allowance_network",
    "certify",
    "claim_of",
    "estimate_rounding",
    "maximise",
    "mean_square",
    "prove",
    "require_defined",
]
