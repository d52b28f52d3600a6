"""The proof that formulas are defined on a domain, and that the domain is not empty (proofs/defined.md).

The reasoning is exact. Every enclosure comes from the caller, so the prover and the checker each use their own
arithmetic. `faults` only finds the words for a failure; the other modules are trusted.
"""

from constructive.claims.defined.boxes import Box, Boxes, Enclose, IsPositive
from constructive.claims.defined.cover import is_nonnegative_on
from constructive.claims.defined.proof import (
    require_activation,
    require_activations,
    require_defined,
)
from constructive.claims.defined.signs import is_nonnegative

__all__ = [
    "Box",
    "Boxes",
    "Enclose",
    "IsPositive",
    "is_nonnegative",
    "is_nonnegative_on",
    "require_activation",
    "require_activations",
    "require_defined",
]
