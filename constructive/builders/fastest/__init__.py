"""The search for the certified form that is cheapest to run (docs/methods.md).

`links` change the variables and f, `ratios` and `tables` fit forms in the new ones, and `contest` keeps the cheapest.
"""

from constructive.builders.fastest.contest import Fastest

__all__ = ["Fastest"]
