"""Fit a network to further inequalities, such as a bound on its slope. Like all of `builders`, this only guesses.

`margins` reads each inequality as a formula in some derivatives of G, `conflicts` refuses those that no G within the
tolerance meets, and `fitting` lowers the worst violation with the same steps that lower the error.
"""

from constructive.builders.requirements.conflicts import require_compatible
from constructive.builders.requirements.margins import Requirements

__all__ = ["Requirements", "require_compatible"]
