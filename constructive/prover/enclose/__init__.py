"""Rigorous enclosures in float64: intervals, and Taylor models of formulas and networks."""

from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.ranges import enclose_boxes, evaluate
from constructive.prover.enclose.units import activation_values

__all__ = ["Interval", "activation_values", "enclose_boxes", "evaluate"]
