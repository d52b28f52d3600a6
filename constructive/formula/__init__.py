"""Formulas: the expression tree, its grammar and printer, and exact algebra on it. Nothing here rounds,
except `sample`, on which no proof rests."""

from constructive.formula.parser import parse
from constructive.formula.sample import sample
from constructive.formula.tree import Formula, number, variable

__all__ = ["Formula", "number", "parse", "sample", "variable"]
