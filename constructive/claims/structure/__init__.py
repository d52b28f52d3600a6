"""An expression as a sum of parts that each depend on few linear combinations of the variables (proofs/structure.md).

The reasoning is exact, and both engines use it. `estimates` only guesses; the other modules are trusted.
"""

from constructive.claims.structure.decomposition import Decomposition, Part, decomposed, is_worth_it
from constructive.claims.structure.spans import Span
from constructive.claims.structure.terms import groups_of

__all__ = ["Decomposition", "Part", "Span", "decomposed", "groups_of", "is_worth_it"]
