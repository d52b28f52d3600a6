"""Fit a network to further inequalities, such as a bound on its slope. Like all of `builders`, this only guesses.

`margins` reads each inequality as a formula in some derivatives of G, `conflicts` refuses those that no G within the
tolerance meets, and `fitting` lowers the worst violation with the same search that lowers the error.
For the other builders, `adjusting` solves for the last layer alone. Both take the Newton steps of `steps`.
"""

from constructive.builders.requirements.adjusting import Adjusted
from constructive.builders.requirements.conflicts import require_compatible
from constructive.builders.requirements.margins import Requirements

__all__ = ["Adjusted", "Requirements", "require_compatible"]
