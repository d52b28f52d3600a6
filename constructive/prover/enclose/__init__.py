"""Rigorous enclosures in float64: intervals, and polynomial models of formulas and networks."""

from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.ranges import enclose_boxes, evaluate
from constructive.prover.enclose.units import hidden

__all__ = ["Interval", "enclose_boxes", "evaluate", "hidden"]
